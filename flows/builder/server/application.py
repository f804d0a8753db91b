"""The public web server of one library. It changes nothing, and has no page for staff."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import parse_qsl, unquote, urlsplit

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from flows.builder.server.files import file_response
from flows.runtime.listening import answering, listen
from flows.runtime.stopping import until_stopped
from tasks.builder.folders import LibraryFolders
from tasks.builder.web.oai.protocol import OAI, Repository
from tasks.builder.web.rendering import Templates
from tasks.common.errors import Fault
from tasks.items.folders.known import KnownFolders

_DEFAULT_PORT, _LONGEST_FORM = 8000, 8192
_HEADERS = {
    # An item may be withdrawn at any time, so whatever is kept must be asked about again.
    "Cache-Control": "no-cache",
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Headers": "*",
    "Access-Control-Expose-Headers": "Accept-Ranges, Content-Range",
    "X-Content-Type-Options": "nosniff",
    "Vary": "Accept",
}
_OF_A_PAGE = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'"
}
_WORTH_COMPRESSING = (".html", ".css", ".js", ".json", ".xml", "/", f"/{OAI}")
_log = logging.getLogger("stackroom")


class _Site:
    """Answers under the path of `base_url`, and at the root for a proxy that takes that path off."""

    def __init__(self, folders: KnownFolders, owner: LibraryFolders) -> None:
        library, self._folders, self._database = owner.library, folders, owner.catalogue.database
        self._web, self._repository = library.web, Repository(owner.catalogue)
        self._templates, self._base = Templates.of(library), unquote(urlsplit(library.settings.base_url).path)

    async def answer(self, request: Request) -> Response:
        form = b""
        async for chunk in request.stream():
            if len(form := form + chunk) > _LONGEST_FORM:
                return PlainTextResponse("The request is too long.", 413)
        try:
            response = await run_in_threadpool(self._respond, request, form)
        except Exception as error:  # noqa: BLE001 - the public gets neither paths nor a traceback
            fault = Fault.of(error)
            _log.error("%s", fault.trace or f"{fault.message} {fault.remedy}")
            response = PlainTextResponse(
                "The library cannot be reached just now.", 503, {"Retry-After": "60"}
            )
        is_page = response.headers.get("Content-Type", "").startswith("text/html")
        response.headers.update(_HEADERS | (_OF_A_PAGE if is_page else {}))
        return response

    def _respond(self, request: Request, form: bytes) -> Response:
        whole: str = request.scope["path"]
        if f"{whole}/" == self._base:
            return RedirectResponse(urlsplit(self._templates.settings.base_url).path, 301)
        path = whole.removeprefix(self._base if whole.startswith(self._base) else "/")
        if request.method == "OPTIONS":
            return Response(status_code=204)
        if path == OAI:
            query = form if request.method == "POST" else request.scope["query_string"]
            arguments = parse_qsl(query.decode(errors="replace"), keep_blank_values=True)
            return Response(self._harvest(arguments), media_type="text/xml")
        if request.method == "POST":
            return Response(status_code=405, headers={"Allow": "GET, HEAD"})
        return file_response(request, self._web, path) or self._not_found(path)

    def _harvest(self, arguments: list[tuple[str, str]]) -> bytes:
        """A ledger that was rebuilt or restored is another file, and an old one may list what has gone."""
        self._database.close()
        self._folders.examine()
        self._folders.check()
        return self._repository.answer(arguments)

    def _not_found(self, path: str) -> Response:
        return HTMLResponse(self._templates.render(f"{path}.missing", "missing.html", is_front=not path), 404)


@contextmanager
def serving(folders: KnownFolders, owner: LibraryFolders, host: str, port: int | None) -> Iterator[str]:
    """Serve a library's site for as long as this lasts. Yields the address of its front page."""
    base, site = urlsplit(owner.library.settings.base_url), _Site(folders, owner)
    if port is None:
        port = base.port if base.hostname in ("localhost", "127.0.0.1") and base.port else _DEFAULT_PORT
    routes = [Route("/{path:path}", site.answer, methods=["GET", "HEAD", "POST", "OPTIONS"])]
    application = Starlette(routes=routes, middleware=[Middleware(_Compressing, compresslevel=5)])
    with listen(host, port, "the site") as listener, answering(application, listener) as address:
        yield address + base.path


class _Compressing(GZipMiddleware):
    """Compresses pages and records, and leaves downloads with their length and their ranges."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_worth_it = scope.get("method") != "HEAD" and scope.get("path", "").endswith(_WORTH_COMPRESSING)
        await (super().__call__ if is_worth_it else self.app)(scope, receive, send)


def serve(folders: KnownFolders, owner: LibraryFolders, host: str, port: int | None) -> None:
    """Serve a library's site until a signal comes."""
    with until_stopped() as stack:
        address = stack.enter_context(serving(folders, owner, host, port))
        _log.warning("The library is at %s, and OAI-PMH at %s%s. Ctrl-C stops.", address, address, OAI)
        if not (owner.library.web / "index.html").exists():
            _log.warning(
                "It has no front page yet: `stackroom builder feeds` writes it once an item is public."
            )
        threading.Event().wait()

"""Who may ask the desk, under what name, and from which page."""

import secrets
import socket
from base64 import b64decode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlencode, urlsplit

from fastapi import HTTPException, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from flows.desk.sessions import Sessions, plain_name
from tasks.common.errors import UsageError
from tasks.common.settings.desk import DeskSettings

TOKEN, SESSION = "stackroom_token", "stackroom_session"
HEALTH, SIGN_IN, SIGN_OUT = "/health", "/sign-in", "/sign-out"
# Every other form must carry the digests of what its page showed.
DECIDE_NOTHING = (SIGN_IN, SIGN_OUT, "/repackage")
LARGEST_FORM = 1 << 20
_FOR_SCRIPTS = (".csv", ".json", "/metrics", "/file")
_POLICY = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'"
_NO_FRAMES = "frame-ancestors 'none'"


def _address(text: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        address = ip_address(text)
        return getattr(address, "ipv4_mapped", None) or address
    return None


def _host_name(authority: str) -> str:
    with suppress(ValueError):
        return (urlsplit(f"//{authority.rpartition('://')[2]}").hostname or "").rstrip(".")
    return ""


def peer_of(request: Request) -> str:
    """The address that a request came from."""
    return request.client.host if request.client else ""


def _wants_a_page(request: Request) -> bool:
    """Whether a person is asking, in a browser. Some scripts' libraries also say that they take HTML."""
    is_data = request.scope["path"].endswith(_FOR_SCRIPTS) and TOKEN not in request.cookies
    return "text/html" in request.headers.get("accept", "") and not is_data


def _to_sign_in(request: Request) -> Response:
    if request.method != "POST":
        asked, query = request.url.components, {}
    else:
        asked, query = urlsplit(""), {"why": "form"}
        with suppress(ValueError):
            asked = urlsplit(request.headers.get("referer", ""))
    back = f"{asked.path}?{asked.query}" if asked.query else asked.path
    return RedirectResponse(f"{SIGN_IN}?{urlencode({'back': back} | query)}", 303)


class _NotSignedInError(Exception):
    """A person must go to the sign-in page."""


class Guard:
    """Middleware that finds out who is asking, and refuses requests that may not be answered."""

    def __init__(self, settings: DeskSettings, address: str) -> None:
        """`address` is the one that the desk listens on."""
        self._settings, self._is_private = settings, ip_address(address).is_loopback
        if settings.user_header and not settings.proxies:
            raise UsageError(
                "With desk.user_header alone, anyone could send that header.",
                "Set desk.proxies to the addresses of the proxy.",
            )
        if not (self._is_private or settings.passwords or settings.user_header):
            raise UsageError(
                f"On {address} other machines could reach the desk, and it has no way to tell who they are.",
                "Set desk.passwords, or desk.user_header and desk.proxies; or leave out --host.",
            )
        self._names = set(map(_host_name, settings.names))
        self._own_names = {"localhost", settings.host.lower(), socket.gethostname().lower()}
        self._readers = set(map(plain_name, settings.readers))
        # A misspelt name would leave its owner free to do everything.
        unknown = self._readers - set(map(plain_name, settings.passwords))
        if unknown and not settings.user_header:
            raise UsageError(
                f"desk.readers names {', '.join(sorted(unknown))}, and desk.passwords does not.",
                "Correct the name, or give it a password.",
            )

    async def __call__(self, request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        request.state.token = request.cookies.get(TOKEN) or secrets.token_urlsafe(32)
        request.state.user, request.state.has_session, request.state.may_act = None, False, False
        try:
            # A probe has no password, and asks by an address that we may not know.
            if request.scope["path"] != HEALTH:
                self._check_host(request)
                self._admit(request)
                self._check_origin(request)
        except _NotSignedInError:
            return _to_sign_in(request)
        except HTTPException as refusal:
            return PlainTextResponse(refusal.detail, refusal.status_code, refusal.headers)
        response = await answer(request)
        if not request.cookies.get(TOKEN):
            response.set_cookie(TOKEN, request.state.token, httponly=True, samesite="lax")
        # A browser's PDF viewer does not start under the full policy.
        is_pdf = response.headers.get("content-type") == "application/pdf"
        response.headers["Content-Security-Policy"] = _NO_FRAMES if is_pdf else f"{_POLICY}; {_NO_FRAMES}"
        response.headers.update({"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"})
        response.headers.setdefault("Cache-Control", "private, no-cache")
        return response

    def _check_host(self, request: Request) -> None:
        """Another site can point its own name at this machine, but cannot make a browser send ours."""
        name = _host_name(request.headers.get("host", ""))
        address = _address(name)
        if not (
            name in self._names | self._own_names
            or (address and (address.is_loopback or not self._is_private))
        ):
            raise HTTPException(400, "The desk does not answer to that name. Add it to desk.names.")

    def _admit(self, request: Request) -> None:
        """Notes who is asking, and whether they may change anything. Raises if they may not ask."""
        settings, state, path = self._settings, request.state, request.scope["path"]
        state.user = self._named_by_proxy(request)
        if not state.user and settings.passwords:
            sessions: Sessions = request.app.state.desk.sessions
            state.user = sessions.user_of(request.cookies.get(SESSION, ""))
            state.has_session = state.user is not None
            if not state.user and (path in (SIGN_IN, SIGN_OUT) or path.startswith("/static/")):
                return
            state.user = state.user or self._named_by_script(request, sessions)
        if not state.user and settings.user_header:
            raise HTTPException(403, "Open the desk through its proxy, which says who you are.")
        state.may_act = plain_name(state.user or "") not in self._readers

    def _named_by_proxy(self, request: Request) -> str | None:
        settings, address = self._settings, _address(peer_of(request))
        if settings.user_header and address and any(address in ip_network(one) for one in settings.proxies):
            named = request.headers.getlist(settings.user_header)
            if len(named) == 1 and named[0].strip():
                return named[0].encode("latin-1").decode(errors="replace").strip()
        return None

    def _named_by_script(self, request: Request, sessions: Sessions) -> str:
        """By HTTP Basic. A browser would go on sending that after its user had signed out."""
        if _wants_a_page(request):
            raise _NotSignedInError
        scheme, _, coded = request.headers.get("authorization", "").partition(" ")
        with suppress(ValueError):
            name, _, given = b64decode(coded).decode().partition(":")
            if scheme.lower() == "basic" and (user := sessions.check_password(name, given, peer_of(request))):
                return user
        challenge = {"WWW-Authenticate": 'Basic realm="stackroom desk", charset="UTF-8"'}
        is_a_picture = request.headers.get("accept", "").startswith("image/")
        raise HTTPException(401, "Sign in with your name and password.", None if is_a_picture else challenge)

    def _check_origin(self, request: Request) -> None:
        """Cookies are shared with every other port of a host, so the token alone is not enough."""
        if request.method in ("GET", "HEAD"):
            return
        origin = request.headers.get("origin")
        if (
            origin
            and origin.partition("://")[2] != request.headers["host"]
            and _host_name(origin) not in self._names
        ):
            raise HTTPException(403, "That form came from another site.")
        length = request.headers.get("content-length", "0")
        if "transfer-encoding" in request.headers or not length.isdecimal() or int(length) > LARGEST_FORM:
            raise HTTPException(413, "That form is too large.")


async def check_form(request: Request) -> None:
    """Refuses a form without its token, from a reader, or that does not say what its page showed."""
    if request.method in ("GET", "HEAD"):
        return
    form, path = await request.form(), request.scope["path"]
    given, expected = form.get("token"), request.cookies.get(TOKEN)
    if not (
        expected and isinstance(given, str) and secrets.compare_digest(given.encode(), expected.encode())
    ):
        raise HTTPException(403, "That form is out of date, or cookies are off. Reload its page.")
    if not (request.state.may_act or path in (SIGN_IN, SIGN_OUT)):
        raise HTTPException(403, "Your account may read the desk, but not change anything.")
    if not (form.get("shown") or path in DECIDE_NOTHING):
        raise HTTPException(400, "That form does not say what its page showed. Reload the page.")

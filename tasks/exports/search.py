"""Records from Elasticsearch: a scroll in slices, and the media of each page by their ids."""

import os
import re
import ssl
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, urlsplit

import msgspec

from tasks.common.errors import RUN_AGAIN, BlockedError, StackroomError, UsageError
from tasks.common.processes.batches import batched
from tasks.common.storage import Location
from tasks.exports import queries
from tasks.exports.links import spellings
from tasks.exports.mapper import Harvest, Mapper, Recipe
from tasks.exports.mapping import MEDIA, SPECIMEN
from tasks.exports.programs import compiled, heading
from tasks.exports.records import UnreadableError
from tasks.exports.settings import ExportSettings
from tasks.exports.where import Condition

if TYPE_CHECKING:
    from elasticsearch import Elasticsearch

Reply = TypeVar("Reply")

RECORDS_A_STEP = 3000
_PORTS = {"http": 80, "https": 443}
_MEDIA_AT_ONCE = 500
_KEEP_ALIVE = "10m"
_REQUEST_SECONDS = 300
_WORTH_RETRYING = (408, 429, 500, 502, 503, 504)


@dataclass(frozen=True)
class Server:
    url: str
    specimen_index: str
    media_index: str
    page_size: int
    ca_file: str | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)

    @classmethod
    def at(cls, address: str, settings: ExportSettings) -> "Server":
        try:
            parts = urlsplit(address.strip().rstrip("/"))
            # The client insists on a port.
            host = parts.netloc if parts.port else f"{parts.netloc}:{_PORTS[parts.scheme]}"
            is_address = parts.scheme in _PORTS and parts.hostname and not re.search(r"\s", parts.geturl())
        except (ValueError, KeyError):
            is_address = False
        if not is_address:
            raise UsageError(f"{address!r:.200} is not a server's address.", "Write it as http://host:9200.")
        password, key = (
            secret.get_secret_value() if secret else None for secret in (settings.password, settings.api_key)
        )
        return cls(
            f"{parts.scheme}://{host}{parts.path}",
            settings.specimen_index,
            settings.media_index,
            settings.page_size,
            settings.ca_file if parts.scheme == "https" else None,
            settings.username,
            password,
            key,
        )

    def index(self, target: str) -> str:
        return self.media_index if target == MEDIA else self.specimen_index


@dataclass(frozen=True)
class Cursor:
    """How far one slice has been read."""

    slice: int
    slices: int
    scroll: str | None = None
    total: int = 0
    read: int = 0
    is_done: bool = False


class _Hit(msgspec.Struct, rename={"id": "_id", "source": "_source"}):
    id: str
    source: msgspec.Raw = msgspec.Raw()
    found: bool = True
    error: Any = None


class _Hits(msgspec.Struct):
    hits: list[_Hit]
    total: dict[str, Any]


class _Page(msgspec.Struct, rename={"scroll": "_scroll_id", "shards": "_shards"}):
    hits: _Hits
    shards: dict[str, Any]
    scroll: str | None = None
    timed_out: bool = False


class _Documents(msgspec.Struct):
    docs: list[_Hit]


class _Count(msgspec.Struct):
    count: int


class _Fields(msgspec.Struct):
    fields: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Search:
    server: Server
    recipe: Recipe
    query: queries.Query
    expected: int

    @classmethod
    def prepare(cls, server: Server, recipe: Recipe) -> "Search":
        index = server.index(recipe.target)
        query = {"bool": {"filter": [_narrowing(server, index, condition) for condition in recipe.where]}}
        counted = _ask(server, _Count, lambda client: client.count(index=index, query=query))
        return cls(server, recipe, query, counted.count)

    def step(self, scratch: Location, cursor: Cursor) -> tuple[Cursor, Harvest]:
        """Reads some pages. The first step is short, so that the caller soon knows which scroll to end."""
        mapper, fetched, looked_up = Mapper(self.recipe, scratch, fetches_media=True), set[str](), set[str]()
        enough = cursor.read + (RECORDS_A_STEP if cursor.scroll else 1)
        try:
            while not cursor.is_done and cursor.read < enough:
                page = self._page(cursor)
                cursor = replace(cursor, scroll=page.scroll or cursor.scroll)
                cursor = self._after(cursor, page)
                for hit in page.hits.hits:
                    with self._naming(hit):
                        mapper.add_record(hit.source)
                links = mapper.wanted_media() - fetched
                missing = links - self._fetch_media(mapper, links)
                respelt = {one for link in missing for one in spellings(link)}
                self._fetch_media(mapper, respelt - links - fetched)
                fetched |= links
                mentioned = {one for doi in mapper.mentioned() for one in spellings(doi)}
                self._look_up(mapper, mentioned - looked_up)
                looked_up |= mentioned
            return cursor, mapper.finish()
        except BaseException:
            self.end(cursor)
            raise

    def end(self, cursor: Cursor) -> None:
        if cursor.scroll:
            with suppress(StackroomError):  # it lapses by itself
                _ask(self.server, dict, lambda client: client.clear_scroll(scroll_id=cursor.scroll))

    def _page(self, cursor: Cursor) -> _Page:
        if cursor.scroll:
            return _ask(
                self.server, _Page, lambda client: client.scroll(scroll_id=cursor.scroll, scroll=_KEEP_ALIVE)
            )
        recipe = self.recipe
        asked: dict[str, Any] = {
            "index": self.server.index(recipe.target),
            "query": self.query,
            # Whole, so that terms with no column are reported. The server is slow to filter a record.
            "source": True
            if any(product.is_darwin_core for product in recipe.products)
            else queries.wanted_keys(compiled(recipe.products, recipe.target).shape, recipe.where),
            "slice": {"id": cursor.slice, "max": cursor.slices} if cursor.slices > 1 else None,
            "size": self.server.page_size,
            "sort": ["_doc"],
            "scroll": _KEEP_ALIVE,
            "allow_partial_search_results": False,
        }
        return _ask(self.server, _Page, lambda client: client.search(**asked))

    def _after(self, cursor: Cursor, page: _Page) -> Cursor:
        total = cursor.total if cursor.read else int(page.hits.total["value"])
        read, shards = cursor.read + len(page.hits.hits), page.shards
        if page.timed_out:
            fault = "timed out"
        elif shards.get("failed") or shards["successful"] + shards.get("skipped", 0) < shards["total"]:
            fault = f"was answered by {shards['successful']} of {shards['total']} shards"
        elif read > total or (read < total and not page.hits.hits):
            fault = f"gave {read:,} of {total:,} records"
        else:
            return replace(cursor, total=total, read=read, is_done=read == total)
        raise StackroomError(f"The search at {self.server.url} {fault}.", f"Check its health. {RUN_AGAIN}")

    def _fetch_media(self, mapper: Mapper, ids: set[str]) -> set[str]:
        """Returns the ids that were found."""
        found = set()
        for hit in self._documents(self.server.media_index, ids):
            found.add(hit.id)
            with self._naming(hit):
                mapper.add_media(hit.source)
        return found

    def _look_up(self, mapper: Mapper, ids: set[str]) -> None:
        """The records that relationships name may be withdrawn, and the search may not meet them."""
        if self.recipe.target == MEDIA:
            for hit in self._documents(self.server.specimen_index, ids, [*heading(SPECIMEN).children]):
                with self._naming(hit):
                    mapper.add_linked(hit.source)
            return
        keys = [*heading(MEDIA).children]
        for index, is_media in ((self.server.specimen_index, False), (self.server.media_index, True)):
            for hit in self._documents(index, ids, keys):
                mapper.add_heading(hit.source, is_media)

    def _documents(self, index: str, ids: set[str], keys: list[str] | None = None) -> Iterator[_Hit]:
        for some in batched(sorted(ids), _MEDIA_AT_ONCE):
            for document in self._get(index, some, keys):
                if document.error:
                    kind = document.error.get("type", "")
                    name = "media" if index == self.server.media_index else "specimen"
                    raise (BlockedError if kind.startswith(("index_not", "illegal")) else StackroomError)(
                        f"The {name} index {index} failed: {document.error.get('reason')}.",
                        "Check its name and its health.",
                    )
                if document.found:
                    yield document

    def _get(self, index: str, ids: Sequence[str], keys: list[str] | None) -> list[_Hit]:
        return _ask(
            self.server, _Documents, lambda client: client.mget(index=index, ids=ids, source_includes=keys)
        ).docs

    @contextmanager
    def _naming(self, hit: _Hit) -> Iterator[None]:
        try:
            yield
        except UnreadableError as error:
            raise BlockedError(f"The record {hit.id} {error}.", "Correct it in the index.") from None


def _narrowing(server: Server, index: str, condition: Condition) -> queries.Query:
    # `field_caps` would name the fields in the body, where only Elasticsearch 8.5 and later look for them.
    path = f"/{quote(index, safe=',*')}/_field_caps"
    names = {"fields": ",".join([*queries.parents(condition), condition.field, f"{condition.field}.*"])}
    types = _ask(server, _Fields, lambda client: client.perform_request("GET", path, params=names)).fields
    if condition.field not in types:
        raise UsageError(
            f"The index {index} has no field {condition.field}.", "Check its spelling and its path."
        )
    return queries.narrowing(condition, types)


@lru_cache(maxsize=4)
def _client(server: Server) -> "Elasticsearch":
    from elasticsearch import Elasticsearch, JsonSerializer

    class Undecoded(JsonSerializer):
        def loads(self, data: bytes) -> bytes:
            return data

    if server.ca_file:
        _check_certificates(server.ca_file)
    secured: dict[str, Any] = {"ca_certs": server.ca_file} if server.ca_file else {}
    return Elasticsearch(
        server.url,
        api_key=server.api_key,
        basic_auth=(server.username, server.password or "")
        if server.username and not server.api_key
        else None,
        request_timeout=_REQUEST_SECONDS,
        # A scroll moves on even if its answer is lost, so asking again would skip a page.
        max_retries=0,
        serializers={"application/json": Undecoded()},
        **secured,
    )


def _check_certificates(file: str) -> None:
    """The client would report a bad file as a server that is down."""
    try:
        ssl.create_default_context(cafile=None if os.path.isdir(file) else file)
    except OSError as error:
        raise UsageError(
            f"The certificates in {file} cannot be read: {error.strerror}.",
            "Set exports.ca_file to a PEM file that every worker has.",
        ) from None


def _ask(server: Server, reply: type[Reply], request: Callable[["Elasticsearch"], Any]) -> Reply:
    from elasticsearch import ApiError, TransportError, UnsupportedProductError

    try:
        return msgspec.json.decode(request(_client(server)).body, type=reply)
    except (UnsupportedProductError, msgspec.DecodeError, TypeError):
        raise UsageError(
            f"{server.url} does not answer as Elasticsearch 8 or 9.", "Check the address."
        ) from None
    except ApiError as error:
        raise _refusal(server, error.meta.status, error.body) from None
    except TransportError as error:
        reason = error.errors[0] if error.errors else error.message
        raise StackroomError(
            f"Cannot reach Elasticsearch at {server.url}: {reason}.", "Check the address, and that it is up."
        ) from None


def _refusal(server: Server, status: int, body: Any) -> StackroomError:
    reason = "no reason"
    with suppress(msgspec.DecodeError, TypeError, LookupError):
        error = msgspec.json.decode(body)["error"]
        reason = (error.get("root_cause") or [error])[0]["reason"] if isinstance(error, dict) else error
    message = f"Elasticsearch at {server.url} answered {status}: {reason!s:.300}."
    if status in (401, 403):
        return UsageError(message, "Check exports.username and exports.password, or exports.api_key.")
    if status in _WORTH_RETRYING or "No search context" in str(reason):
        return StackroomError(message, f"Check its health. {RUN_AGAIN}")
    return UsageError(message, "Check the address, the names of the indices and the conditions.")

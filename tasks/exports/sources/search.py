"""Records from Elasticsearch: a scroll in slices, and the media of each page by their ids."""

import math
import os
import re
import ssl
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self, TypeVar
from urllib.parse import quote, urlsplit

import msgspec

from tasks.common.errors import RUN_AGAIN, BlockedError, StackroomError, UsageError
from tasks.common.processes.batches import batched
from tasks.common.storage import Location
from tasks.common.text import plural
from tasks.exports.mapping.compiled import compiled, header_shape
from tasks.exports.mapping.decoding import UnreadableError
from tasks.exports.mapping.mapper import MapOutput, Mapper
from tasks.exports.mapping.table_mappings import MEDIA, SPECIMEN
from tasks.exports.selection.links import spellings
from tasks.exports.selection.where import FieldCondition
from tasks.exports.settings import ExportSettings
from tasks.exports.sources import queries
from tasks.exports.sources.source import Partition, Source, SourceSize
from tasks.exports.spec import ExportSpec

if TYPE_CHECKING:
    from elasticsearch import Elasticsearch

Reply = TypeVar("Reply")

RECORDS_PER_STEP = 3000
_MOST_SLICES = 32  # each keeps a context on every shard, and a node allows 500
_PORTS = {"http": 80, "https": 443}
_MEDIA_AT_ONCE = 500
_KEEP_ALIVE = "10m"
_REQUEST_SECONDS = 300
_WORTH_RETRYING = (408, 429, 500, 502, 503, 504)


@dataclass(frozen=True)
class SearchServer:
    """The address of an Elasticsearch server, its indices and the credentials for it."""

    url: str
    specimen_index: str
    media_index: str
    page_size: int
    ca_file: str | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)

    @classmethod
    def at(cls, address: str, settings: ExportSettings) -> "SearchServer":
        """Return the server at an address, with the indices and credentials of the settings."""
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
        """Return the index of specimens or of media."""
        return self.media_index if target == MEDIA else self.specimen_index


@dataclass(frozen=True)
class SearchSlice(Partition):
    """One of a scroll's `slices`, and how many of its `total` records have been `read`."""

    number: int
    slices: int
    scroll: str | None = None
    total: int = 0
    read: int = 0

    def __str__(self) -> str:
        return f"slice {self.number + 1} of {self.slices} of the search"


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
class SearchSource(Source[SearchSlice]):
    """A search server. Once it is prepared it has the `query`, and how many records are `expected`."""

    refuses_unknown_fields = True

    server: SearchServer
    query: queries.Query = field(default_factory=dict)
    expected: int = 0

    def prepare(self, spec: ExportSpec) -> Self:
        index = self.server.index(spec.target)
        query = {"bool": {"filter": [_narrowing(self.server, index, condition) for condition in spec.where]}}
        counted = _ask(self.server, _Count, lambda client: client.count(index=index, query=query))
        return replace(self, query=query, expected=counted.count)

    @property
    def size(self) -> SourceSize:
        return SourceSize(records=self.expected)

    def describe(self) -> str:
        return f"{self.server.url} has {plural(self.expected, 'record')} for it"

    def split(self, workers: int) -> list[SearchSlice]:
        # Two to a worker: one is mapped while the server answers the other.
        slices = max(1, min(2 * workers, _MOST_SLICES, math.ceil(self.expected / self.server.page_size)))
        return [SearchSlice(number, slices) for number in range(slices)]

    def read(
        self, spec: ExportSpec, scratch: Location, partition: SearchSlice
    ) -> tuple[SearchSlice, MapOutput]:
        """Read some pages. The first step is short, so that the flow soon knows which scroll to close."""
        mapper, fetched, looked_up = Mapper(spec, scratch, fetches_media=True), set[str](), set[str]()
        enough = partition.read + (RECORDS_PER_STEP if partition.scroll else 1)
        try:
            while not partition.is_done and partition.read < enough:
                page = self._page(spec, partition)
                partition = replace(partition, scroll=page.scroll or partition.scroll)
                partition = self._after(partition, page)
                for hit in page.hits.hits:
                    with self._naming(hit):
                        mapper.add_record(hit.source)
                links = mapper.wanted_media() - fetched
                missing = links - self._fetch_media(mapper, links)
                respelt = {one for link in missing for one in spellings(link)}
                self._fetch_media(mapper, respelt - links - fetched)
                fetched |= links
                mentioned = {one for doi in mapper.mentioned() for one in spellings(doi)}
                self._look_up(spec, mapper, mentioned - looked_up)
                looked_up |= mentioned
            return partition, mapper.finish()
        except BaseException:
            self.close(partition)
            raise

    def close(self, partition: SearchSlice) -> None:
        if partition.scroll:
            with suppress(StackroomError):  # it lapses by itself
                _ask(self.server, dict, lambda client: client.clear_scroll(scroll_id=partition.scroll))

    def _page(self, spec: ExportSpec, partition: SearchSlice) -> _Page:
        if partition.scroll:
            return _ask(
                self.server,
                _Page,
                lambda client: client.scroll(scroll_id=partition.scroll, scroll=_KEEP_ALIVE),
            )
        asked: dict[str, Any] = {
            "index": self.server.index(spec.target),
            "query": self.query,
            # Whole, so that terms with no column are reported. The server is slow to filter a record.
            "source": True
            if spec.has_darwin_core or spec.sensitivity
            else queries.wanted_keys(compiled(spec.products, spec.target).shape, spec.where),
            "slice": {"id": partition.number, "max": partition.slices} if partition.slices > 1 else None,
            "size": self.server.page_size,
            "sort": ["_doc"],
            "scroll": _KEEP_ALIVE,
            "allow_partial_search_results": False,
        }
        return _ask(self.server, _Page, lambda client: client.search(**asked))

    def _after(self, partition: SearchSlice, page: _Page) -> SearchSlice:
        total = partition.total if partition.read else int(page.hits.total["value"])
        read, shards = partition.read + len(page.hits.hits), page.shards
        if page.timed_out:
            fault = "timed out"
        elif shards.get("failed") or shards["successful"] + shards.get("skipped", 0) < shards["total"]:
            fault = f"was answered by {shards['successful']} of {shards['total']} shards"
        elif read > total or (read < total and not page.hits.hits):
            fault = f"gave {read:,} of {total:,} records"
        else:
            return replace(partition, total=total, read=read, is_done=read == total)
        raise StackroomError(f"The search at {self.server.url} {fault}.", f"Check its health. {RUN_AGAIN}")

    def _fetch_media(self, mapper: Mapper, ids: set[str]) -> set[str]:
        """Return the ids that were found."""
        found = set()
        for hit in self._documents(self.server.media_index, ids):
            found.add(hit.id)
            with self._naming(hit):
                mapper.add_media(hit.source)
        return found

    def _look_up(self, spec: ExportSpec, mapper: Mapper, ids: set[str]) -> None:
        """Fetch the records that relationships name: they may be withdrawn, and the search may miss them."""
        if spec.target == MEDIA:
            for hit in self._documents(self.server.specimen_index, ids, [*header_shape(SPECIMEN).children]):
                with self._naming(hit):
                    mapper.add_linked(hit.source)
            return
        keys = [*header_shape(MEDIA).children]
        for index, is_media in ((self.server.specimen_index, False), (self.server.media_index, True)):
            for hit in self._documents(index, ids, keys):
                mapper.add_header(hit.source, is_media)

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


def _narrowing(server: SearchServer, index: str, condition: FieldCondition) -> queries.Query:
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
def _client(server: SearchServer) -> "Elasticsearch":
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
    """Refuse a bad file of certificates, which the client would report as a server that is down."""
    try:
        ssl.create_default_context(cafile=None if os.path.isdir(file) else file)
    except OSError as error:
        raise UsageError(
            f"The certificates in {file} cannot be read: {error.strerror}.",
            "Set exports.ca_file to a PEM file that every worker has.",
        ) from None


def _ask(server: SearchServer, reply: type[Reply], request: Callable[["Elasticsearch"], Any]) -> Reply:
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


def _refusal(server: SearchServer, status: int, body: Any) -> StackroomError:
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

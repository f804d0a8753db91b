"""Keeps the search index in step with the web.

`index.json` lists the segments, and is the only file that ever changes. New segments are written first, then
that list, and then all that it does not name is deleted. To take an item out, its segment is made again.
"""

import io
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

import msgspec

from tasks.builder.catalogue import Catalogue, aggregations
from tasks.builder.catalogue.schema import volumes
from tasks.builder.web.search.entries import PackedEntry, SearchEntry, stamp_of
from tasks.builder.web.search.segments import (
    FOLDER,
    SMALL_BYTES,
    DamagedSegmentError,
    Segment,
    SegmentReader,
    write_segment,
)
from tasks.common.processes.batches import batched
from tasks.common.storage import LocalLocation, Location
from tasks.common.storage.staging import Staging

FORMAT = 1
LIST = f"{FOLDER}/index.json"
# Larger segments make a search cheaper, and a withdrawal dearer. This is about 8,000 pages.
FULL_BYTES = 16_000_000
# New entries are merged with a segment up to so many times their size, so each is rewritten only a few times.
_MERGE_RATIO = 3
_IDS_AT_ONCE = 5_000

Changes = Mapping[str, PackedEntry | None]
"""By their ids, the entries that items should have, and None for the items that should have none."""


class _Collection(msgspec.Struct):
    name: str
    parents: list[str]


class _List(msgspec.Struct):
    format: int
    segments: list[Segment]
    collections: dict[str, _Collection]


class SearchIndex:
    """A library's search index. The caller holds the lock on the web folder."""

    def __init__(self, web: Location, catalogue: Catalogue) -> None:
        self._web, self._catalogue = web, catalogue

    def update(self, changes: Changes) -> None:
        """Make these changes, and take over the catalogue's names and nesting of the aggregations."""
        if listed := self._read_list():
            with suppress(DamagedSegmentError):
                self._change(listed, listed.segments, changes)
                return
        listed = self._mended()
        self._change(listed, listed.segments, changes)

    def mend(self) -> None:
        """Remove what is damaged, outdated or not online, and make the items due that are then missing."""
        self._mended()

    def _mended(self) -> _List:
        listed, sound, stamps = self._read_list(), [], dict[str, str]()
        for segment in listed.segments if listed else ():
            with suppress(DamagedSegmentError):
                (reader := SegmentReader(self._web, segment)).check()
                stamps |= {item: stamp for item, (stamp, _) in reader.items().items()}
                sound.append(segment)
        lacking = []
        for volume in self._catalogue.select(volumes.c.online):
            if stamps.get(volume.id) == stamp_of(volume):
                del stamps[volume.id]
            elif not volume.web_due:
                lacking.append(volume.id)
        self._make_due(lacking)
        listed = self._change(listed, sound, dict.fromkeys(stamps))
        kept = {segment.name for segment in listed.segments}
        for file in (self._web / FOLDER).walk():
            if file.relative.partition("/")[0] not in kept and f"{FOLDER}/{file.relative}" != LIST:
                file.location.delete()
        return listed

    def _make_due(self, ids: list[str]) -> None:
        due = {"web_due": True, "done": False, "revision": volumes.c.revision + 1}
        for some in batched(ids, _IDS_AT_ONCE):
            with self._catalogue.writing() as transaction:
                chosen = self._catalogue.ours, transaction.among(volumes.c.id, some)
                transaction.execute(volumes.update().where(*chosen).values(due))

    def _read_list(self) -> _List | None:
        try:
            listed = msgspec.json.decode((self._web / LIST).read_bytes(), type=_List)
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            return None
        return listed if listed.format == FORMAT else None

    def _change(self, before: _List | None, segments: list[Segment], changes: Changes) -> _List:
        segments = _Rewriting(Staging(self._web), segments).carry_out(changes)
        codes = {code for segment in segments for code in segment.codes}
        listed = _List(FORMAT, sorted(segments, key=lambda one: one.first), self._collections(codes))
        if listed != before:
            Staging(self._web).put(LIST, io.BytesIO(msgspec.json.encode(listed)))
        folder = self._web / FOLDER
        if unlisted := set(folder.folders()) - {segment.name for segment in segments}:
            for name in unlisted:
                (folder / name).delete_tree()
            if isinstance(folder, LocalLocation):
                folder.sync()
        return listed

    def _collections(self, codes: set[str]) -> dict[str, _Collection]:
        """Return these aggregations and those above them. The name of any other is not public."""
        with self._catalogue.database.reading() as transaction:
            known = aggregations.read_all(transaction, self._catalogue.name)
        found, pending = dict[str, _Collection](), list(codes)
        while pending:
            if (code := pending.pop()) not in found and (one := known.get(code.upper())):
                found[code] = _Collection(one.name, [parent.lower() for parent in one.parents])
                pending += found[code].parents
        return dict(sorted(found.items()))


class _Rewriting:
    """One update's work on the segments. It never holds much more than one segment's entries."""

    def __init__(self, staging: Staging, segments: Iterable[Segment]) -> None:
        self._staging = staging
        self._kept = [SegmentReader(staging.root, one) for one in sorted(segments, key=lambda one: one.size)]
        self._written: list[Segment] = []
        self._waiting: list[SearchEntry] = []
        self._waiting_bytes = 0

    def carry_out(self, changes: Changes) -> list[Segment]:
        """Write the segments that these changes call for, and return all that the index should list."""
        digests = {reader: _digests(reader, changes) for reader in self._kept}
        indexed = {item: digest for some in digests.values() for item, digest in some.items()}
        changed = {item: new for item, new in changes.items() if indexed.get(item) != (new and new.digest)}
        for reader in (one for one, some in digests.items() if not changed.keys().isdisjoint(some)):
            self._add(entry for entry in self._take_apart(reader) if entry.id not in changed)
        self._add(new.unpack() for new in changed.values() if new)
        while self._waiting and self._kept and self._should_merge(self._kept[0].segment):
            self._add(self._take_apart(self._kept[0]))
        self._write()
        return [*(reader.segment for reader in self._kept), *self._written]

    def _should_merge(self, segment: Segment) -> bool:
        # One that has only lost a few items counts as full.
        most = min(_MERGE_RATIO * self._waiting_bytes, FULL_BYTES * 3 // 4)
        return segment.size <= max(most, SMALL_BYTES)

    def _take_apart(self, reader: SegmentReader) -> list[SearchEntry]:
        self._kept.remove(reader)
        return reader.entries()

    def _add(self, entries: Iterable[SearchEntry]) -> None:
        for entry in entries:
            self._waiting.append(entry)
            self._waiting_bytes += entry.size
            if self._waiting_bytes >= FULL_BYTES:
                self._write()

    def _write(self) -> None:
        if self._waiting:
            self._written.append(write_segment(self._staging, self._waiting))
        self._waiting, self._waiting_bytes = [], 0


def _digests(reader: SegmentReader, ids: Collection[str]) -> dict[str, str]:
    """Return the digests of those of these items that a segment has."""
    if not any(reader.segment.first <= item <= reader.segment.last for item in ids):
        return {}
    return {item: digest for item, (_, digest) in reader.items().items() if item in ids}

"""Which rows, and which exports of Kitodo or Goobi, have become which items.

Each item keeps its own record, so the register only saves reading them all. What it lacks is found there.
It has digests and no words, so that a purged item leaves none behind.
"""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec

from tasks.builder import names
from tasks.builder.catalogue import Catalogue
from tasks.builder.catalogue.volume import Volume
from tasks.builder.files.inventory import read_inventory
from tasks.builder.identifiers import BIBID, FIRST_VID, Key, parse_key
from tasks.builder.intake.dfg.records import WorkRecord, read_work
from tasks.builder.intake.moving import THREADS
from tasks.builder.intake.processing import delivered_name, packages_in
from tasks.builder.intake.sheets.paths import as_excel_saves, without_extension
from tasks.builder.intake.sheets.planning import identifier_of
from tasks.builder.intake.sheets.records import RowRecord, read_record
from tasks.builder.intake.sheets.values import plain
from tasks.builder.library import Library, read_stored
from tasks.common.errors import BlockedError
from tasks.common.processes.batches import in_threads
from tasks.common.storage import Location
from tasks.common.storage.base import RECORDS
from tasks.common.text import digest

FORMAT = 1
_DIGEST_LENGTH, _LAST_VID = 16, 99_999
_OF_A_ROW = ("identifier", "path", "stem", "likeness", "serial")
_ANY_PLACE = "*"
CLOSED_BY_AN_ANCHOR = "closed"
"""The mark of every export whose record has an anchor that limits access."""


class Marks(msgspec.Struct, frozen=True, array_like=True):
    """What a row can be found by. `likeness` is of its file's name, title and date. Any may be empty."""

    identifier: str = ""
    path: str = ""
    stem: str = ""
    likeness: str = ""
    serial: str = ""
    work: tuple[str, ...] = ()
    """Those of an export, which has no others but `serial`."""

    @classmethod
    def of(cls, record: RowRecord) -> "Marks":
        """Return the marks of a row."""
        path = as_excel_saves(record.path or record.get("identifier"))
        stem = as_excel_saves(without_extension(path))
        likeness = f"{posixpath.basename(stem)}\n{plain(record.get('title'))}\n{record.get('date')}"
        texts = (identifier_of(record), path, stem, likeness, plain(record.get("serial")))
        return cls(
            **{name: text and _mark(text) for name, text in zip(_OF_A_ROW, texts, strict=True)}, work=()
        )

    @classmethod
    def of_work(cls, record: WorkRecord) -> "Marks":
        """Return the marks of an export."""
        marks = (*_of_identifiers(record, record.place, _ANY_PLACE), *cls.of_scans(record))
        marks += (*cls.of_names(record.names), *([CLOSED_BY_AN_ANCHOR] if record.closed_by else []))
        return cls(serial=record.series and _mark("series", record.series), work=tuple(sorted(marks)))

    @staticmethod
    def of_scans(record: WorkRecord) -> list[str]:
        """Return the marks of an export's pages."""
        return list(map(_mark, record.scans))

    @staticmethod
    def of_names(known_as: Sequence[str]) -> list[str]:
        """Return the marks of the names by which an anchor and its volumes know each other."""
        return [_mark("name", name) for name in known_as]

    @staticmethod
    def sought_by(record: WorkRecord) -> list[str]:
        """Return the marks of the exports that share an identifier with this one, and may be the same.

        All of a newspaper's issues may share one, so those of other days are not looked at.
        """
        places = (record.place, "") if record.place and record.scans else (_ANY_PLACE,)
        return _of_identifiers(record, *places)


def _mark(*texts: str) -> str:
    return digest(*texts)[:_DIGEST_LENGTH]


def _of_identifiers(record: WorkRecord, *places: str) -> list[str]:
    pairs = ((scheme, text) for scheme, texts in record.identifiers.items() for text in texts)
    return [_mark(*pair, place) for pair in pairs for place in places]


class _Stored(msgspec.Struct):
    format: int
    items: dict[str, Marks] = {}


@dataclass(frozen=True)
class KnownItem:
    """An item that a row has made, or is making. `record` is its newest row, and `loaded` the one in force.

    `folder` has its files, and `waiting` and `refused` are its packages in processing and in failures.
    """

    key: Key
    volume: Volume | None
    record: RowRecord
    loaded: RowRecord | None
    folder: Location
    waiting: Sequence[Location]
    refused: Sequence[Location]

    @property
    def is_alive(self) -> bool:
        """Whether the library has it, or is about to."""
        return bool(self.waiting or (self.volume and not self.volume.deleted))

    @cached_property
    def md5s(self) -> dict[str, int]:
        """Those of the files that were delivered for it, each with its size."""
        inventory = read_inventory(self.folder / names.INVENTORY)
        facts = (*inventory.files.values(), *inventory.archived.values())
        found = {one.md5_as_delivered or one.md5: one.size for one in facts if one.size and not one.source}
        ours = (names.DELIVERED_ROW, *names.FAILURE_FILES)
        files = (file for package in (*self.waiting, *self.refused) for file in package.walk())
        return found | {file.location.md5(): file.size for file in files if not file.name.endswith(ours)}

    @cached_property
    def sizes(self) -> set[int]:
        """Those of the same files."""
        return set(self.md5s.values())


class Register:
    """The rows of one library. Its user holds the lock on the resources folder if it saves."""

    def __init__(self, library: Library, catalogue: Catalogue) -> None:
        self._library, self._catalogue = library, catalogue
        self._file = library.resources / f"{RECORDS}/rows.json"
        self._known: dict[Key, KnownItem | None] = {}
        self._waiting = _packages_by_item([folder.processing for folder in library.folders])
        self._refused = _packages_by_item([folder.failures for folder in library.folders])
        self._marks, self._has_changed = self._read(), False
        self._items = defaultdict[tuple[str, str], dict[str, None]](dict)
        for item, marks in self._marks.items():
            self._index(item, marks)
        present = {*catalogue.ids(), *map(str, self._waiting), *map(str, self._refused)}
        lacking = sorted(filter(None, map(parse_key, present - self._marks.keys())))
        for key, marks in zip(lacking, in_threads(self._stored_marks, lacking, THREADS), strict=True):
            self.enter_marks(key, marks)
        self._in_the_catalogue, self._new_bibids = catalogue.bibids(), set[str]()
        self._last_numbers: dict[str, int] = {}
        self._last_vids = dict.fromkeys(self._in_the_catalogue, 0)
        self._last_vids |= {bibid: int(vid) for bibid, vid in (one.split("_") for one in sorted(self._marks))}

    def _read(self) -> dict[str, Marks]:
        stored = read_stored(self._file, _Stored, FORMAT)
        return stored.items if stored else {}

    def _index(self, item: str, marks: Marks) -> None:
        for name in _OF_A_ROW:
            if mark := getattr(marks, name):
                self._items[name, mark][item] = None
        for mark in marks.work:
            self._items["work", mark][item] = None

    def enter(self, key: Key, record: RowRecord) -> None:
        """Note an item's newest row."""
        self.enter_marks(key, Marks.of(record))

    def enter_marks(self, key: Key, marks: Marks) -> None:
        """Note what an item can be found by."""
        if self._marks.get(str(key)) != marks:
            self._marks[str(key)], self._has_changed = marks, True
            self._index(str(key), marks)

    def save(self) -> None:
        """Store what was entered. That comes before any file moves, so that a rerun gives the same BibIDs."""
        if self._has_changed:
            self._file.write_bytes(msgspec.json.encode(_Stored(FORMAT, self._marks)))
        if self._new_bibids:
            self._catalogue.keep_bibids(self._new_bibids)
        self._has_changed, self._new_bibids = False, set()

    def marks_of(self, key: Key) -> Marks:
        """Return the marks of an item's row."""
        return self._marks[str(key)]

    def with_mark(self, name: str, mark: str) -> list[Key]:
        """Return the items whose rows have this mark."""
        items = self._items.get((name, mark), ())
        return [Key(*item.split("_")) for item in items if getattr(self._marks[item], name) == mark]

    def known(self, key: Key) -> KnownItem | None:
        """Return what the library has of an item. None if no row made it, or it was only given its BibID."""
        if key not in self._known:
            self._known[key] = self._look_up(key, self._catalogue.find(key))
        return self._known[key]

    def with_work_mark(self, mark: str) -> list[Key]:
        """Return the items whose exports have this mark."""
        items = self._items.get(("work", mark), ())
        return [Key(*item.split("_")) for item in items if mark in self._marks[item].work]

    def work_of(self, key: Key) -> WorkRecord | None:
        """Return the record of the export that made an item, even one that has been deleted."""
        record = read_work(self._library.folder_of(key) / names.WORK)
        return record or (read_work(self._deleted[key] / names.WORK) if key in self._deleted else None)

    def _stored_marks(self, key: Key) -> Marks:
        if found := self._look_up(key, None):
            return Marks.of(found.record)
        return Marks.of_work(work) if (work := self.work_of(key)) else Marks()

    def _look_up(self, key: Key, volume: Volume | None) -> KnownItem | None:
        folder = self._library.folder_of(key)
        if (loaded := read_record(folder / names.ROW)) is None and key in self._deleted:
            folder = self._deleted[key]
            loaded = read_record(folder / names.ROW)
        waiting, refused = self._waiting.get(key, []), self._refused.get(key, [])
        sent = {package: read_record(package / names.DELIVERED_ROW) for package in (*waiting, *refused)}
        records = [one for one in (loaded, *sent.values()) if one and one.item == str(key)]
        if not records:
            return None
        newest = max(records, key=lambda record: record.received)
        return KnownItem(key, volume, newest, loaded, folder, waiting, [one for one in refused if sent[one]])

    @cached_property
    def _deleted(self) -> dict[Key, Location]:
        root = self._library.deleted
        return {key: root / name for name in root.folders() if (key := parse_key(name.rpartition("_")[0]))}

    def is_only_reserved(self, key: Key) -> bool:
        """Return whether nothing has come of an item but its identifier, as after a kill."""
        return self.known(key) is None and key not in self._waiting and self._catalogue.find(key) is None

    def note_package(self, key: Key, package: Location) -> None:
        """Note that an item has another package in processing."""
        self._waiting.setdefault(key, []).append(package)
        self._known.pop(key, None)

    def packages_of(self, key: Key) -> list[str]:
        """Return the names of an item's packages in processing."""
        return [package.name for package in self._waiting.get(key, [])]

    def serials(self) -> dict[str, str]:
        """Return the BibID of each serial, by its mark. A BibID is the serial's that has most of it."""
        counts = Counter(
            (item.partition("_")[0], one.serial) for item, one in self._marks.items() if one.serial
        )
        found, seen = dict[str, str](), set[str]()
        for (bibid, serial), _ in counts.most_common():
            if bibid not in seen:
                found.setdefault(serial, bibid)
            seen.add(bibid)
        return found

    def new_key(self, prefix: str, bibid: str = "") -> Key:
        """Return the next volume of a title, or with no `bibid` the first of a new title under `prefix`."""
        if bibid:
            if self._last_vids[bibid] == _LAST_VID:
                raise BlockedError(f"No VID is left under {bibid}.", "Give the serial another name.")
            self._last_vids[bibid] += 1
            return Key(bibid, f"{self._last_vids[bibid]:05}")
        if prefix not in self._last_numbers:
            self._last_numbers[prefix] = max(self._numbers_under(prefix), default=0)
        self._last_numbers[prefix] += 1
        if not BIBID.fullmatch(bibid := f"{prefix}{self._last_numbers[prefix]:0{10 - len(prefix)}}"):
            raise BlockedError(f"No BibID is left under {prefix}.", "Set another sheet_prefix.")
        self._last_vids[bibid] = 1
        self._new_bibids.add(bibid)
        return Key(bibid, FIRST_VID)

    def _numbers_under(self, prefix: str) -> Iterator[int]:
        rests = (bibid.removeprefix(prefix) for bibid in self._last_vids)
        return (int(rest) for rest in rests if rest.isdecimal())


def _packages_by_item(roots: Sequence[Location]) -> dict[Key, list[Location]]:
    found: dict[Key, list[Location]] = {}
    for root in dict.fromkeys(roots):
        for name in packages_in(root):
            if key := parse_key(delivered_name(name)):
                found.setdefault(key, []).append(root / name)
    return found

"""Puts FTP files where they belong, beside whatever versions of them are there already."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from tasks.common.findings import Finding
from tasks.common.formats.pdf import PdfReader
from tasks.common.storage import Entry, Location, transfer
from tasks.common.storage.deleting import Deletion, delete_files
from tasks.common.storage.local import TEMPORARY_SUFFIX
from tasks.common.storage.markers import must_be_mounted, rename_into
from tasks.newspapers import findings, layout
from tasks.newspapers.names import Unit
from tasks.newspapers.routing import Route
from tasks.newspapers.uploads import is_being_written

_TEMPORARY = re.compile(rf"-\d+(\.\w+){re.escape(TEMPORARY_SUFFIX)}$")

Shelf = tuple[Location, str]


@dataclass(frozen=True)
class SortingOrder:
    sorted: Location
    review: Location
    reader: PdfReader
    move: bool
    dry_run: bool

    def shelf(self, route: Route) -> Shelf:
        return (self.review if route.finding else self.sorted) / route.folder, version_key(route.name)


class Bundle(NamedTuple):
    """Files that could claim the same name, so one thread takes them in turn, and what is there already."""

    files: list[tuple[Entry, list[Route]]]
    shelves: dict[Shelf, list[Entry]]

    def __str__(self) -> str:
        return str(self.files[0][0].location)


@dataclass
class Sorted:
    """In a dry run `planned` has each page as its unit would then hold it.

    `arriving` has the files that were left alone, because they are still being written.
    """

    transferred: int = 0
    already_there: int = 0
    duplicates: int = 0
    bytes: int = 0
    findings: list[Finding] = field(default_factory=list)
    planned: list[tuple[Unit, Entry]] = field(default_factory=list)
    arriving: list[Entry] = field(default_factory=list)


def version_key(name: str) -> str:
    """The same for a file, its duplicates and their temporary names, on any file system."""
    if name.endswith(TEMPORARY_SUFFIX):
        name = _TEMPORARY.sub(r"\1", name)
    return transfer.original_name(name).casefold()


def list_shelves(wanted: tuple[Location, Collection[str]]) -> dict[Shelf, list[Entry]]:
    folder, keys = wanted
    shelves = defaultdict(list)
    for entry in folder.walk(lambda name: version_key(name) in keys):
        if "/" not in entry.relative:
            shelves[folder, version_key(entry.name)].append(entry)
    return dict(shelves)


def is_in_place(order: SortingOrder, bundle: Bundle) -> bool:
    """Whether listings alone show that there is nothing to do, which is what makes a rerun cheap."""
    (entry, routes), *others = bundle.files
    shelves = [bundle.shelves.get(order.shelf(route), []) for route in routes]
    return not (order.move or others) and all(
        len(shelf) == 1 and not _is_temporary(shelf[0]) and transfer.is_known_copy(entry, shelf[0])
        for shelf in shelves
    )


def _is_temporary(entry: Entry) -> bool:
    return entry.name.endswith(TEMPORARY_SUFFIX)


class _Version:
    """A file whose MD5 and validity are found out only if they come to matter."""

    def __init__(self, location: Location, reader: PdfReader) -> None:
        self.location, self._reader = location, reader

    @cached_property
    def md5(self) -> str:
        return self.location.md5()

    @cached_property
    def is_valid(self) -> bool:
        with self.location.open() as file:
            return self._reader.inspect(file).problem is None


def sort_bundle(order: SortingOrder, bundle: Bundle) -> Sorted:
    return _Sorter(order, bundle).sort()


class _Sorter:
    def __init__(self, order: SortingOrder, bundle: Bundle) -> None:
        self._order, self._bundle, self._result = order, bundle, Sorted()
        self._shelves: dict[Shelf, dict[str, _Version]] = defaultdict(dict)
        for shelf, entries in bundle.shelves.items():
            for entry in entries:
                if not _is_temporary(entry):
                    self._shelves[shelf][entry.name] = _Version(entry.location, order.reader)
                elif not order.dry_run:
                    entry.location.delete()

    def sort(self) -> Sorted:
        for entry, routes in self._bundle.files:
            try:
                if is_being_written(entry):
                    self._result.arriving.append(entry)
                else:
                    self._sort_file(entry, routes)
            except FileNotFoundError:
                # A worker that died after moving the file never got to say so.
                moved = self._order.move and self._shelves[self._order.shelf(routes[-1])]
                if not moved or entry.location.exists():
                    raise
                self._result.transferred += 1
        return self._result

    def _sort_file(self, entry: Entry, routes: list[Route]) -> None:
        order, source = self._order, _Version(entry.location, self._order.reader)
        holders, written, renamed = [], 0, False
        # Whatever folder a SIP lies in, it is never taken apart.
        move = order.move and f"/{layout.STREAMS}" not in str(entry.location)
        for route in routes:
            folder, _ = shelf = order.shelf(route)
            versions = self._shelves[shelf]
            if versions and (holder := self._holder(source, route, versions)):
                holders.append(holder.location)
                continue
            if versions and not self._make_way(source, route, versions):
                continue
            target = folder / transfer.duplicate_name(route.name, _spelt_as(route.name, versions))
            if not order.dry_run:
                may_rename = move and route is routes[-1] and not _is_among(entry.location, holders)
                renamed = may_rename and self._rename(entry.location, target, holders)
                if not renamed:
                    transfer.copy(entry.location, target)
            elif route.unit:
                self._result.planned.append((route.unit, entry._replace(relative=target.name)))
            self._result.duplicates += target.name != route.name
            versions[target.name] = source if order.dry_run else _Version(target, order.reader)
            holders.append(target)
            written += 1
        if move and holders and not (renamed or order.dry_run or _is_among(entry.location, holders)):
            delete_files([Deletion(entry.location, holders)])
        self._result.transferred += bool(written)
        self._result.already_there += not written
        self._result.bytes += written * entry.size

    @staticmethod
    def _rename(source: Location, target: Location, other_copies: list[Location]) -> bool:
        for copy in other_copies:
            transfer.make_durable(copy)
            must_be_mounted(copy)
        return rename_into(source, target)

    def _holder(self, source: _Version, route: Route, versions: dict[str, _Version]) -> _Version | None:
        """The file that already has the source's bytes: on the shelf, or set aside from it earlier."""
        held = next((version for version in versions.values() if version.md5 == source.md5), None)
        return held or next(
            (old for old in self._set_aside(route.folder, route.name) if old.md5 == source.md5), None
        )

    def _set_aside(self, folder: str, name: str) -> list[_Version]:
        return self._versions(self._order.review / f"{layout.SUPERSEDED}/{folder}", name)

    def _versions(self, folder: Location, name: str) -> list[_Version]:
        return [_Version(entry.location, self._order.reader) for entry in transfer.versions_of(name, folder)]

    def _make_way(self, source: _Version, route: Route, versions: dict[str, _Version]) -> bool:
        """Sets aside what the source supersedes. False if it only stands in, and the real page is there."""
        stand_ins = set()
        if route.understudy:
            folder, name = route.understudy
            originals = self._versions(self._order.sorted / folder, name) + self._set_aside(folder, name)
            stand_ins = {
                name for name, old in versions.items() if old.md5 in {item.md5 for item in originals}
            }
            if route.stands_in and stand_ins != versions.keys():
                return False
        for name, old in list(versions.items()):
            displaced = name in stand_ins and not route.stands_in
            if displaced or (route.unit and not old.is_valid and source.is_valid):
                aside = self._order.review / f"{layout.SUPERSEDED}/{route.folder}"
                if not self._order.dry_run:
                    transfer.clear_temporaries(
                        aside, lambda other: version_key(other) == version_key(route.name)
                    )
                    delete_files([Deletion(old.location, [transfer.keep_copy(old.location, aside, name)])])
                del versions[name]
                self._result.findings.append(findings.SUPERSEDED.about(aside / name))
        return True


def _spelt_as(name: str, versions: Collection[str]) -> set[str]:
    """The taken names; one that differs from `name` only in case takes it too, as it would on a share."""
    return {*versions, *(name for other in versions if other.casefold() == name.casefold())}


def _is_among(location: Location, others: Collection[Location]) -> bool:
    return any(location.is_same_file(other) for other in others)

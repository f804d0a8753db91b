"""Puts FTP files where they belong, beside whatever versions of them are there already."""

import io
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from tasks.common.findings import Finding
from tasks.common.formats.pdf import PdfReader
from tasks.common.storage import Entry, LocalLocation, Location, transfer
from tasks.common.storage.deleting import Deletion, delete_files
from tasks.common.storage.local import TEMPORARY_SUFFIX
from tasks.common.storage.markers import must_be_mounted, rename_into
from tasks.common.storage.staging import Staging
from tasks.common.summary import Summary
from tasks.common.text import lines_to_bytes, timestamp
from tasks.items.preservation.replicated import Replicated
from tasks.newspapers import findings, layout
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.sorting.routing import Route, Router
from tasks.newspapers.sorting.uploads import is_being_written
from tasks.newspapers.sorting.zips import BadZipError, ZippedFile

_TEMPORARY = re.compile(rf"-\d+(\.\w+){re.escape(TEMPORARY_SUFFIX)}$")

# A folder, and the `version_key` that the versions of one page have in it.
VersionGroup = tuple[Location, str]


@dataclass(frozen=True)
class SortingConfig:
    """What one sorting run was asked to do. Nothing is moved from the FTP folder's paths in `linked`.

    A move that `awaits_replicas` only copies, and leaves all deleting to its caller.
    """

    sorted: Location
    review: Location
    reader: PdfReader
    move: bool
    dry_run: bool
    linked: tuple[str, ...] = ()
    awaits_replicas: bool = False

    def version_group(self, route: Route) -> VersionGroup:
        """Return the folder that a route leads to, and the key that the file's versions have there."""
        return self.root_of(route) / route.folder, version_key(route.name)

    def root_of(self, route: Route) -> Location:
        """Return the root that a route's folder is in."""
        return self.review if route.finding else self.sorted


class VersionsWanted(NamedTuple):
    """Folders below a root, each with the version keys to look for there."""

    root: Location
    keys: dict[str, set[str]]


class FilesToSort(NamedTuple):
    """Files that could claim the same name, so one thread takes them in turn, and what is there already."""

    files: list[tuple[Entry, list[Route]]]
    version_groups: dict[VersionGroup, list[Entry]]

    def __str__(self) -> str:
        return str(self.files[0][0].location)


@dataclass
class SortResult:
    """What became of the files that could claim one name.

    In a dry run `planned` has each page as its issue would then hold it.

    `arriving` has the files that were left alone, because they are still being written. `to_delete` has
    the objects on S3 that a move has yet to delete, which is done for a whole batch at once. `unzipped`
    has the files in zips that a move has copied, and `damaged` says why any could not be unpacked.
    """

    transferred: int = 0
    already_there: int = 0
    duplicates: int = 0
    bytes: int = 0
    findings: list[Finding] = field(default_factory=list)
    planned: list[tuple[IssueKey, Entry]] = field(default_factory=list)
    arriving: list[Entry] = field(default_factory=list)
    to_delete: list[Deletion] = field(default_factory=list)
    unzipped: list[Deletion] = field(default_factory=list)
    damaged: dict[Entry, str] = field(default_factory=dict)


def version_key(name: str) -> str:
    """Return what a file, its duplicates and their temporary names have in common, on any file system."""
    if name.endswith(TEMPORARY_SUFFIX):
        name = _TEMPORARY.sub(r"\1", name)
    return transfer.original_name(name).casefold()


def folders_to_list(batch: Iterable[FilesToSort], config: SortingConfig) -> list[VersionsWanted]:
    """Return the listings that routed files need: one for each folder on disk, and one for a root on S3."""
    keys: dict[Location, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for route in (route for to_sort in batch for _, routes in to_sort.files for route in routes):
        keys[config.root_of(route)][route.folder].add(version_key(route.name))
    wanted = []
    for root, folders in keys.items():
        shares = (
            [{name: some} for name, some in folders.items()] if isinstance(root, LocalLocation) else [folders]
        )
        wanted += [VersionsWanted(root, dict(share)) for share in shares]
    return wanted


def list_versions(wanted: VersionsWanted) -> dict[VersionGroup, list[Entry]]:
    """List the files that have the wanted version keys."""
    version_groups = defaultdict(list)
    for name, entries in wanted.root.walk_each(wanted.keys).items():
        folder = wanted.root / name
        for entry in entries:
            if "/" not in entry.relative and (key := version_key(entry.name)) in wanted.keys[name]:
                version_groups[folder, key].append(entry)
    return dict(version_groups)


def route_files(
    config: SortingConfig, router: Router, delivered: Collection[str], files: Iterable[Entry]
) -> FilesToSort:
    """Route files that could claim the same name. The versions that they will meet are still to be listed."""
    routed = [(file, router.routes(file.relative, delivered)) for file in files]
    return FilesToSort(routed, {config.version_group(route): [] for _, routes in routed for route in routes})


def is_in_place(config: SortingConfig, to_sort: FilesToSort) -> bool:
    """Return whether listings alone show that there is nothing to do, which makes a rerun cheap."""
    (entry, routes), *others = to_sort.files
    version_groups = [to_sort.version_groups.get(config.version_group(route), []) for route in routes]
    return not (config.move or others) and all(
        len(version_group) == 1
        and not _is_temporary(version_group[0])
        and transfer.is_known_copy(entry, version_group[0])
        for version_group in version_groups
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

    def must_unpack(self) -> None:
        """Raise BadZipError if it is damaged in its zip, which a dry run would not otherwise find."""
        if isinstance(self.location, ZippedFile):
            self.location.md5()

    @cached_property
    def is_valid(self) -> bool:
        with self.location.open() as file:
            return self._reader.inspect(file).problem is None


def delete_moved(result: SortResult) -> SortResult:
    """Delete the sources that sorting left to be deleted."""
    # Deleting the whole batch may have got this far.
    delete_files([deletion for deletion in result.to_delete if deletion.source.exists()])
    return result


def delete_replicated(replicated: Replicated, deletion: Deletion) -> None:
    """Delete a source that sorting has copied, if the replicas have it."""
    if deletion.source.exists():  # or else a worker died after deleting it
        replicated.must_have(deletion.source)
        delete_files([deletion])


def sort_files(config: SortingConfig, to_sort: FilesToSort) -> SortResult:
    """Copy or move files to their folders. One that differs from a file there gets a duplicate's name."""
    return _Sorter(config, to_sort).sort()


class _Sorter:
    def __init__(self, config: SortingConfig, to_sort: FilesToSort) -> None:
        self._config, self._to_sort, self._result = config, to_sort, SortResult()
        self._version_groups: dict[VersionGroup, dict[str, _Version]] = defaultdict(dict)
        for version_group, entries in to_sort.version_groups.items():
            for entry in entries:
                if not _is_temporary(entry):
                    self._version_groups[version_group][entry.name] = _Version(entry.location, config.reader)
                elif not config.dry_run:
                    entry.location.delete()

    def sort(self) -> SortResult:
        for entry, routes in self._to_sort.files:
            try:
                if is_being_written(entry):
                    self._result.arriving.append(entry)
                else:
                    self._sort_file(entry, routes)
            except BadZipError as error:
                self._result.damaged[entry] = error.message
            except FileNotFoundError:
                # A worker that died after moving the file never got to say so.
                moved = self._config.move and self._version_groups[self._config.version_group(routes[-1])]
                if not moved or entry.location.exists():
                    raise
                self._result.transferred += 1
        return self._result

    def _sort_file(self, entry: Entry, routes: list[Route]) -> None:
        config, source = self._config, _Version(entry.location, self._config.reader)
        holders, written, renamed = [], 0, False
        move = self._may_move(entry, routes)
        for route in routes:
            folder, _ = version_group = config.version_group(route)
            versions = self._version_groups[version_group]
            if versions and (holder := self._holder(source, route, versions)):
                holders.append(holder.location)
                continue
            if versions and not self._make_way(source, route, versions):
                continue
            target = folder / transfer.duplicate_name(route.name, _spelt_as(route.name, versions))
            if not config.dry_run:
                may_rename = move and route is routes[-1] and not _is_among(entry.location, holders)
                renamed = (
                    may_rename
                    and not config.awaits_replicas
                    and self._rename(entry.location, target, holders)
                )
                if not renamed:
                    transfer.copy_listed(entry, target)
            elif route.issue:
                source.must_unpack()
                self._result.planned.append((route.issue, entry._replace(relative=target.name)))
            self._result.duplicates += target.name != route.name
            versions[target.name] = source if config.dry_run else _Version(target, config.reader)
            holders.append(target)
            written += 1
        if move and holders and not (renamed or config.dry_run or _is_among(entry.location, holders)):
            self._delete(entry, holders)
        self._result.transferred += bool(written)
        self._result.already_there += not written
        self._result.bytes += written * entry.size

    def _may_move(self, entry: Entry, routes: list[Route]) -> bool:
        """Return whether a move takes a file: not from a SIP or a link, nor while it awaits its paper."""
        is_protected = f"/{layout.STREAMS}" in str(entry.location) or entry.relative.startswith(
            self._config.linked
        )
        return self._config.move and not is_protected and routes[0].finding is not findings.PARENT_NOT_FOUND

    def _delete(self, source: Entry, holders: list[Location]) -> None:
        if isinstance(source.location, ZippedFile):
            self._result.unzipped.append(Deletion(source.location, holders))
        # A further file of the same name may yet set a holder aside.
        elif self._config.awaits_replicas or (source.tag and len(self._to_sort.files) == 1):
            self._result.to_delete.append(Deletion(source.location, holders))
        else:
            delete_files([Deletion(source.location, holders)])

    @staticmethod
    def _rename(source: Location, target: Location, other_copies: list[Location]) -> bool:
        for copy in other_copies:
            transfer.make_durable(copy)
            must_be_mounted(copy)
        return rename_into(source, target)

    def _holder(self, source: _Version, route: Route, versions: dict[str, _Version]) -> _Version | None:
        """Return the file that already has the source's bytes: in its folder, or set aside from it."""
        held = next((version for version in versions.values() if version.md5 == source.md5), None)
        return held or next(
            (old for old in self._set_aside(route.folder, route.name) if old.md5 == source.md5), None
        )

    def _set_aside(self, folder: str, name: str) -> list[_Version]:
        return self._versions(self._config.review / f"{layout.SUPERSEDED}/{folder}", name)

    def _versions(self, folder: Location, name: str) -> list[_Version]:
        return [_Version(entry.location, self._config.reader) for entry in transfer.versions_of(name, folder)]

    def _make_way(self, source: _Version, route: Route, versions: dict[str, _Version]) -> bool:
        """Set aside what the source supersedes. Return False if it stands in for a page that is there."""
        stand_ins = set()
        if route.stand_in_file:
            folder, name = route.stand_in_file
            originals = self._versions(self._config.sorted / folder, name) + self._set_aside(folder, name)
            stand_ins = {
                name for name, old in versions.items() if old.md5 in {item.md5 for item in originals}
            }
            if route.stands_in and stand_ins != versions.keys():
                return False
        for name, old in list(versions.items()):
            displaced = name in stand_ins and not route.stands_in
            if displaced or (route.issue and not old.is_valid and source.is_valid):
                aside = self._config.review / f"{layout.SUPERSEDED}/{route.folder}"
                if not self._config.dry_run:
                    transfer.clear_temporaries(
                        aside, lambda other: version_key(other) == version_key(route.name)
                    )
                    self._move_aside(old.location, transfer.keep_copy(old.location, aside, name))
                del versions[name]
                self._result.findings.append(findings.SUPERSEDED.about(aside / name))
        return True

    def _move_aside(self, old: Location, copy: Location) -> None:
        """Delete a superseded file. A zip that it came from now has its copy where it was set aside."""
        delete_files([Deletion(old, [copy])])
        self._result.unzipped = [
            one._replace(copies=[copy if holder == old else holder for holder in one.copies])
            for one in self._result.unzipped
        ]


def _spelt_as(name: str, versions: Collection[str]) -> set[str]:
    """Return the taken names. One that differs from `name` only in case takes it too, as on a share."""
    return {*versions, *(name for other in versions if other.casefold() == name.casefold())}


def _is_among(location: Location, others: Collection[Location]) -> bool:
    return any(location.is_same_file(other) for other in others)


def write_sorting_log(summary: Summary, ftp: Location, target: Location) -> None:
    """Leave a log of the run in the sorted folder."""
    now = timestamp()
    lines = [f"INFO {now} Sorted {ftp} into {target}."]
    lines += [f"INFO {name.replace('_', ' ')}: {count}" for name, count in summary.counts.items()]
    for level, items in (("WARNING", summary.findings), ("ERROR", summary.failures + summary.stopped)):
        lines += [f"{level} {item.code} {item.subject}: {item.message}" for item in items]
    staging = Staging(target)
    staging.put(f"Pre-Process-Processor_{now}.log", io.BytesIO(lines_to_bytes(lines)))
    staging.recover()

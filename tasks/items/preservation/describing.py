"""Describes the files of an Item's working copy, and stores those whose bytes an object lacks.

A file that differs from its record is never taken. The version keeps the recorded bytes if the object has
them, and otherwise goes without.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from tasks.common.errors import RUN_AGAIN, BlockedError, StackroomError
from tasks.common.findings import Finding, FindingKind
from tasks.common.processes.batches import in_threads
from tasks.common.storage import Entry
from tasks.items import findings
from tasks.items.preservation.checksums import ABSENT, MD5, SHA512, Checksums, read_checksums, unfaithful
from tasks.items.preservation.records.description import (
    Description,
    FileDescription,
    FolderDescription,
    logical_path,
)
from tasks.items.preservation.replicas.inventory import Inventory
from tasks.items.preservation.replicas.objects import StoredObject
from tasks.items.preservation.working.damage import THREADS
from tasks.items.preservation.working.formats import Format, identify
from tasks.items.preservation.working.holdings import KeptFolder, Places, Recorded

_FLAGS: dict[str, FindingKind] = {
    kind.code: kind for kind in (findings.EMPTY_FILE, findings.WRONG_FORMAT, findings.INVALID_FILE)
}


class _Wanted(NamedTuple):
    """A file that is there or should be. `before` is the one at its path in the last version."""

    label: str
    path: str
    logical_path: str
    entry: Entry | None
    recorded: Recorded | None
    before: FileDescription | None


class Describer:
    """Describes one Item's folders. With a `target`, new bytes go into its next version as they are read."""

    def __init__(
        self, last: Description, inventory: Inventory, places: Places, target: StoredObject | None
    ) -> None:
        self._last, self._inventory, self._places, self._target = last, inventory, places, target
        self._known = {file.sha512: file for file in last.files}
        self._md5s = {checksums.md5 for checksums in inventory.content.values()}
        self._derived: set[str] = set()
        self.new_content: dict[str, Checksums] = {}
        self.lacking: list[Finding] = []
        self.has_rejected = False

    def describe(self, folders: Sequence[KeptFolder]) -> dict[str, FolderDescription]:
        """Return the description of each folder that has or should have files, by its label."""
        taken, wanted, carried = set[str](), list[_Wanted](), dict[str, FolderDescription]()
        for folder in folders:
            if as_before := self._as_before_if_away(folder):
                carried[folder.label] = as_before
                taken.update(file.logical_path.casefold() for file in as_before.files)
            else:
                wanted += self._wanted_of(folder, taken)
        # Files with one MD5 go in turn, so that the first is stored and the others are only compared.
        groups = defaultdict(list)
        for one in wanted:
            groups[one.recorded.md5 if one.recorded else one.entry and one.entry.size].append(one)
        described: dict[str, FileDescription | None] = {}
        for has_a_record in (True, False):
            chosen = [group for group in groups.values() if bool(group[0].recorded) == has_a_record]
            for results in in_threads(self._describe_alike, chosen, THREADS):
                described |= results
        by_label = defaultdict(list)
        for one in wanted:
            by_label[one.label].append((one, described[one.logical_path]))
        made = {one.label: self._folder(one, by_label[one.label]) for one in folders if by_label[one.label]}
        return dict(sorted((made | carried).items()))

    def _as_before_if_away(self, folder: KeptFolder) -> FolderDescription | None:
        """An archive that is not mounted must not keep a change of access from the replicas."""
        try:
            self._places.must_be_mounted(folder.folder)
        except BlockedError:
            if not (folder.md5s or folder.generation or self._places.root_of(folder.folder)):
                return None
            before = self._last.folders.get(folder.label)
            if before and folder.generation and before.generation == folder.generation:
                return before
            raise
        return None

    def _wanted_of(self, folder: KeptFolder, taken: set[str]) -> Iterator[_Wanted]:
        expected, listing = self._last.expected_in(folder), folder.listing()
        copied = self._last.folders.get(folder.label)
        before = {file.path: file for file in copied.files} if copied else {}
        self._derived.update(posixpath.basename(path) for path, one in expected.items() if one.is_derived)
        for path in sorted({*expected, *listing}):
            taken.add((name := logical_path(folder.label, path, taken)).casefold())
            yield _Wanted(folder.label, path, name, listing.get(path), expected.get(path), before.get(path))

    def _folder(
        self, folder: KeptFolder, results: Sequence[tuple[_Wanted, FileDescription | None]]
    ) -> FolderDescription:
        files = [self._with_its_flag(one, file) for one, file in results if file]
        lacking = [one.path for one, file in results if one.recorded and not file]
        if not folder.is_changing:
            self.lacking += [findings.NOT_COPIED.about(folder.folder / path) for path in lacking]
        restore_to = folder.place_to_restore([file.path for file in files])
        before = self._last.folders.get(folder.label)
        is_gone = folder.may_be_removed and not (lacking or any(one.entry for one, _ in results))
        if is_gone and before and before.place == str(folder.folder) and set(files) <= set(before.files):
            # Its markers went with it, and say what state it was in.
            return before
        return FolderDescription(
            str(folder.folder),
            str(restore_to),
            folder.generation,
            [*folder.written_last],
            files,
            lacking,
            folder.is_shared,
        )

    def _with_its_flag(self, wanted: _Wanted, file: FileDescription) -> FileDescription:
        """Markers are empty by design, and so is the text that we made of a blank page."""
        is_ours = not wanted.recorded or posixpath.basename(wanted.path) in self._derived
        return replace(file, flag="", message="") if is_ours and not file.size else file

    def _describe_alike(self, group: Sequence[_Wanted]) -> dict[str, FileDescription | None]:
        found = {one.logical_path: self._describe(one) for one in group}
        # The same bytes in another of the Item's folders stand in for a damaged file.
        sound = next(filter(None, found.values()), None)
        for one in (one for one in group if one.recorded and not found[one.logical_path]):
            if twin := sound or self._stored_with(one.recorded):
                found[one.logical_path] = replace(twin, path=one.path, logical_path=one.logical_path)
        return found

    def _stored_with(self, recorded: Recorded | None) -> FileDescription | None:
        return next((file for file in self._last.files if recorded and file.md5 == recorded.md5), None)

    def _describe(self, wanted: _Wanted) -> FileDescription | None:
        entry, before, md5 = wanted.entry, wanted.before, wanted.recorded.md5 if wanted.recorded else ""
        is_untouched = (
            entry
            and before
            and (entry.size, entry.modified, entry.tag) == (before.size, before.modified, before.tag)
        )
        if before and (before.md5 == md5 if md5 else is_untouched):
            return replace(before, logical_path=wanted.logical_path)
        try:
            read = entry and self._read(wanted, entry, md5)
        except ABSENT:
            if entry and entry.location.exists():
                raise
            return None
        if not (entry and read):
            return None
        checksums, size = read
        if before and before.sha512 == checksums.sha512:
            return replace(before, logical_path=wanted.logical_path)
        twin = self._known.get(checksums.sha512)
        if twin and size and posixpath.basename(twin.path) == posixpath.basename(wanted.path):
            its_format = Format(twin.puid, twin.format, twin.flag, twin.message)
        else:
            its_format = identify(entry.location, wanted.path, size)
        file = FileDescription(
            wanted.path, wanted.logical_path, size, entry.modified, entry.tag, *checksums, *its_format
        )
        self._known[file.sha512] = file
        return file

    def _read(self, wanted: _Wanted, entry: Entry, md5: str) -> tuple[Checksums, int] | None:
        """Return a file's checksums and size once it is stored, or None if it differs from its record."""
        seen = None
        if self._target is None or not md5 or md5 in self._md5s:
            # Two files can be made to have one MD5, so only the SHA-512 shows that the bytes are there.
            seen, size = read_checksums(entry.location, MD5, SHA512)
            if md5 and seen.md5 != md5:
                return None
            if self._target is None or seen.sha512 in self._inventory.paths or seen.sha512 in self._known:
                return seen, size
        path = f"v{self._inventory.head + 1}/content/{wanted.logical_path}"
        checksums, size = read_checksums(copy := self._target.add(path, entry.location), MD5, SHA512)
        if checksums == seen if seen else checksums.md5 == md5:
            self._target.accept(path, size)
            self.new_content[path] = checksums
            self._md5s.add(checksums.md5)
            return checksums, size
        copy.delete()
        self.has_rejected = True
        if read_checksums(entry.location, MD5)[0].md5 == (seen.md5 if seen else md5):
            raise unfaithful(copy)
        if not md5:
            raise StackroomError(f"{entry.location} changed while it was being copied.", RUN_AGAIN)
        return None


def flags_of(description: Description) -> list[Finding]:
    """Return a finding for each file that is empty, misnamed or invalid, in whichever folders."""
    flagged = {
        (posixpath.basename(file.path), file.sha512): _FLAGS[file.flag].about(
            f"{folder.place}/{file.path}", file.message
        )
        for folder in description.folders.values()
        for file in folder.files
        if file.flag
    }
    return list(flagged.values())

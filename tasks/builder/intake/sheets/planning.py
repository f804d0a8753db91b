"""Gives each row of a batch its files, and finds what is wrong without asking the library."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from tasks.builder import findings, names
from tasks.builder.identifiers import Key
from tasks.builder.intake.checksums.batches import BatchChecksums, may_state_checksums
from tasks.builder.intake.checksums.computing import checksum
from tasks.builder.intake.moving import unsafe_paths
from tasks.builder.intake.sheets.access import limits_access
from tasks.builder.intake.sheets.batches import Batch
from tasks.builder.intake.sheets.paths import as_excel_saves, is_outside, with_folders_above
from tasks.builder.intake.sheets.reading import Row
from tasks.builder.intake.sheets.records import RowRecord
from tasks.builder.intake.sheets.values import plain, without_zeros
from tasks.common.findings import Finding, FindingKind
from tasks.common.storage import Entry, LocalLocation
from tasks.common.text import digest, printable

_MOST_NAMED = 5


@dataclass
class PlannedRow:
    """A row with its `files`, by their paths from `folder`, which is from the inbound one.

    `named` are those that it names, unless it names the folder. `key` is its item, once that is known, and
    `rivals` are those that it may be about. If it `may_be_a_correction` of the only one, it can close that.
    A row that `is_for_a_package` is not used, since its folder has a METS.
    """

    row: Row
    folder: str = ""
    files: list[Entry] = field(default_factory=list)
    named: list[str] = field(default_factory=list)
    faults: list[Finding] = field(default_factory=list)
    key: Key | None = None
    rivals: list[Key] = field(default_factory=list)
    may_be_a_correction: bool = False
    is_for_a_package: bool = False
    _md5s: dict[str, str] = field(default_factory=dict)

    @property
    def record(self) -> RowRecord:
        """What the row says."""
        return self.row.record

    @property
    def digest(self) -> str:
        """The same for the same row, wherever it stands in the sheet."""
        return digest(self.record.path, self.record.cells, self.record.unclear, self.row.item, self.row.fault)

    @property
    def paths(self) -> list[str]:
        """Its folder, or else its files, from the inbound folder."""
        named = [posixpath.join(self.folder, name) for name in self.named]
        return named or [self.folder] if self.files else []

    @cached_property
    def content(self) -> list[Entry]:
        """Its files, less the empty ones."""
        return [file for file in self.files if file.size]

    def md5_of(self, file: Entry) -> str:
        """Return the MD5 of one of its files, which is read only once."""
        if file.relative not in self._md5s:
            self._md5s[file.relative] = file.location.md5()
        return self._md5s[file.relative]

    @property
    def package_note(self) -> Finding:
        """The warning about a row that `is_for_a_package`."""
        message = "It is not used, since its folder has a METS or a BibID of its own."
        return findings.ROW_WARNING.about(self.row.subject, message)

    def refuse(self, kind: FindingKind, message: str) -> None:
        """Give the row a fault, so that it stays where it is."""
        self.faults.append(kind.about(self.row.subject, printable(message)))


@dataclass
class BatchPlan:
    """The rows of a batch, the files that none names, and the `checksums` that came with it in `lists`."""

    batch: Batch
    rows: list[PlannedRow]
    unnamed: list[Entry]
    lists: list[Entry]
    checksums: BatchChecksums
    origins: frozenset[str] = frozenset()
    """Those of its rows' items, once they are known."""

    def sheet_faults(self) -> Iterator[Finding]:
        """Yield a fault for each checksum of the sheet itself that differs."""
        for sheet in self.batch.sheets:
            for stated in self.checksums.about("", [sheet.relative]):
                with sheet.location.open() as file:
                    if checksum(file, stated.algorithm) != stated.value:
                        message = f"Its checksum is not the one in {stated.source}."
                        yield findings.CHECKSUM_DIFFERS.about(sheet.relative, message)

    def unnamed_findings(self) -> Iterator[Finding]:
        """Yield a finding for each folder that has files which no row names."""
        by_folder = defaultdict(list)
        for file in self.unnamed:
            by_folder[posixpath.dirname(file.relative)].append(printable(file.name))
        for folder, files in by_folder.items():
            message = f"No row of {self.batch.name} names {names.listing(files)}."
            yield findings.NOT_IN_SHEET.about(printable(folder or "."), message)


def plan_batch(
    batch: Batch, with_checksums: bool, taken: Collection[str] = (), passed_over: Collection[str] = ()
) -> BatchPlan:
    """Return the plan of a batch whose sheet could be read.

    An earlier poll has `taken` the files of some cells, and `passed_over` others, which those cannot mean.
    """
    entries = {batch.within(file.relative): file for file in batch.files}
    rows, users = [PlannedRow(row) for row in batch.sheet.rows], defaultdict[str, list[PlannedRow]](list)
    same_cells = dict[str, list[PlannedRow]]()
    for planned in rows:
        cell = planned.record.path
        if planned.row.fault:
            planned.refuse(findings.BAD_ROW, planned.row.fault)
        # Thousands of rows may name one folder of thousands of files.
        if cell in same_cells:
            same_cells[cell].append(planned)
            continue
        for path in _find_files(batch, planned, entries, passed_over if cell in taken else ()):
            users[path].append(planned)
        if cell and planned.files:
            same_cells[cell] = [planned]
    _refuse_overlaps(rows, [*same_cells.values(), *users.values()])
    others = [one for path, one in entries.items() if path not in users and not names.is_junk(one.name)]
    lists = list(filter(may_state_checksums, others))
    candidates = [*batch.above, *batch.sheets, *lists] if with_checksums else []
    checksums = BatchChecksums(batch.listing, candidates)
    for planned in rows:
        for fault in dict.fromkeys(fault for path in planned.paths for fault in checksums.above(path)):
            planned.refuse(findings.KINDS[fault.code], f"{fault.subject}: {fault.message}")
    listed = {one.relative for one in lists}
    return BatchPlan(batch, rows, [one for one in others if one.relative not in listed], lists, checksums)


def _find_files(
    batch: Batch, planned: PlannedRow, entries: dict[str, Entry], passed_over: Collection[str]
) -> list[str]:
    """Give a row its files, and return their paths from the sheet's folder."""
    record, finder = planned.record, batch.finder
    if is_outside(record.path):
        planned.refuse(findings.BAD_ROW, f"{record.path:.200} is not below the sheet's folder.")
        return []
    if not (record.path or record.get("identifier") or planned.row.item):
        planned.refuse(findings.BAD_ROW, "It names no folder or file.")
        return []
    try:
        found, missing = finder.find(record.path or record.get("identifier"), passed_over)
    except ValueError as error:
        planned.refuse(findings.BAD_ROW, str(error))
        return []
    paths = [one for path in found for one in finder.below[path] if one in entries]
    folders = list(filter(finder.is_folder, found))
    if foreign := batch.foreign_folders(planned.row):
        _refuse_foreign(batch, planned, foreign, has_own_files=bool(paths))
    elif found and missing:
        planned.refuse(findings.ROW_FILES_MISSING, f"There is no {names.listing(missing)}.")
    elif folders and len(found) > 1:
        planned.refuse(findings.BAD_ROW, "It names more than one folder, or a folder and files.")
    elif found:
        folder = folders[0] if folders else posixpath.commonpath([posixpath.dirname(one) for one in found])
        start = len(folder) + bool(folder)
        if not folders:
            planned.named = [path[start:] for path in found]
            paths = list(dict.fromkeys([*paths, *(one for path in found for one in finder.sidecars(path))]))
        planned.folder = batch.whole(folder)
        planned.files = [entries[path]._replace(relative=path[start:]) for path in paths]
        for problem in _unusable(planned):
            planned.refuse(findings.BAD_ROW, problem)
    return paths


def _refuse_foreign(batch: Batch, planned: PlannedRow, folders: Sequence[str], has_own_files: bool) -> None:
    if folders[0] in batch.closed:
        planned.refuse(findings.BAD_ROW, f"{folders[0]} cannot be listed. Change its permissions.")
    elif has_own_files or folders[0] in batch.batches or limits_access(planned.record, date.today()):
        what = "a sheet" if folders[0] in batch.batches else "a METS or a BibID"
        planned.refuse(findings.BAD_ROW, f"{folders[0]} has {what} of its own. Take out that, or this row.")
    else:
        planned.is_for_a_package = True


def _unusable(planned: PlannedRow) -> Iterator[str]:
    first = planned.files[0]
    if planned.named:
        on_disk = (file for file in planned.files if isinstance(file.location, LocalLocation))
        yield from (f"{file.relative} is a link." for file in on_disk if os.path.islink(str(file.location)))
    else:
        folder = first.location
        for _ in with_folders_above(first.relative):
            folder = folder.parent
        yield from (f"{one.subject}: {one.message}" for one in unsafe_paths(folder)[:_MOST_NAMED])
    for name in (name for name in planned.named if name != printable(name)):
        yield f"{name} is not UTF-8, or has a control character. Rename it."
    for file in planned.files:
        if file.relative.lower() in (names.DELIVERED_ROW, names.ROW):
            yield f"{file.relative} has the name of a record of ours. Rename it."


def identifier_of(record: RowRecord) -> str:
    """Return a row's identifier in a form that is the same however it was typed or saved."""
    return without_zeros(plain(record.get("identifier")))


def _refuse_overlaps(rows: Sequence[PlannedRow], sharing_files: Sequence[list[PlannedRow]]) -> None:
    groups = defaultdict[tuple[str, str, str], list[PlannedRow]](list)
    for planned in rows:
        record = planned.record
        if identifier := identifier_of(record):
            groups["the same identifier", identifier, plain(record.get("serial"))].append(planned)
        elif record.path and not (planned.files or planned.row.item):
            groups["the same name", as_excel_saves(record.path), plain(record.get("serial"))].append(planned)
    for group in sharing_files:
        refuse_together(group, "some of the same files")
    for (what, _, _), group in groups.items():
        refuse_together(group, what)


def refuse_together(rows: Sequence[PlannedRow], what: str) -> None:
    """Give a fault to each of several rows that have something which only one may have."""
    numbers = ", ".join(str(one.record.row) for one in rows[:_MOST_NAMED]) + (
        "…" if rows[_MOST_NAMED:] else ""
    )
    for planned in rows if len(rows) > 1 else ():
        if not any(fault.code == findings.ROWS_OVERLAP.code for fault in planned.faults):
            planned.refuse(findings.ROWS_OVERLAP, f"Rows {numbers} have {what}.")

"""Finds the folders that have a metadata sheet."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from tasks.builder import names
from tasks.builder.intake.inbound import Delivery
from tasks.builder.intake.sheets.access import limits_access
from tasks.builder.intake.sheets.paths import PathFinder, with_folders_above
from tasks.builder.intake.sheets.reading import Row, Sheet, read_sheets
from tasks.common.errors import StackroomError
from tasks.common.storage import Entry
from tasks.common.text import digest, printable


@dataclass
class Batch:
    """A folder with a metadata sheet. All paths are from the inbound folder, and `path` is empty for that.

    `files` are those below it that are in no package or other batch. `packages` and `batches` are the folders
    of those, and `closed` the folders that could not be listed. `above` are the files in no package that lie
    in the folders above it, and `listing` all that the inbound folder has.
    """

    path: str
    sheets: list[Entry]
    listing: Sequence[Entry]
    files: list[Entry] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    batches: list[str] = field(default_factory=list)
    closed: list[str] = field(default_factory=list)
    above: list[Entry] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The path of its sheet."""
        return printable(self.sheets[0].relative)

    @cached_property
    def delivery(self) -> Delivery:
        """All of it as one delivery, since it is ready as a whole or not at all."""
        content = (file for file in self.files if not names.is_junk(file.name))
        return Delivery(self.path, self.name, (*self.sheets, *content))

    @cached_property
    def sheet(self) -> Sheet:
        """What its sheet says."""
        return read_sheets(self.sheets)

    @property
    def version(self) -> str:
        """A digest that differs once its sheet has been saved again."""
        return digest([sheet.version for sheet in self.sheets])

    @property
    def is_as_listed(self) -> bool:
        """Whether its sheet has not been saved again since the inbound folder was listed."""
        now = (sheet.location.stat() for sheet in self.sheets)
        return all(
            one and one.version[1:] == sheet.version[1:] for one, sheet in zip(now, self.sheets, strict=True)
        )

    @cached_property
    def finder(self) -> PathFinder:
        """Its files. The folders that are not its own are there too, each with one file that has no name."""
        content = (file.relative for file in self.files if not names.is_junk(file.name))
        others = (f"{path}/" for path in (*self.packages, *self.batches, *self.closed))
        return PathFinder(map(self.within, (*content, *others)))

    def within(self, path: str) -> str:
        """Return a path from the sheet's folder."""
        return path.removeprefix(f"{self.path}/") if self.path else path

    def whole(self, path: str) -> str:
        """Return a path from the inbound folder, given one from the sheet's."""
        return posixpath.join(self.path, path).rstrip("/")

    def foreign_folders(self, row: Row) -> list[str]:
        """Return the packages, batches and closed folders that a row names, or names a part of."""
        if not self._foreign:
            return []
        named = row.record.path or row.record.get("identifier")
        found = set[str]()
        for cell in (named, *with_folders_above(named)[:-1]):
            try:
                paths = self.finder.find(cell)[0]
            except ValueError:
                continue
            for path in paths:
                inside = self.finder.below[path] if cell == named else [f"{path}/"]
                found |= self._foreign.intersection(inside)
        return sorted(map(self.whole, found))

    @cached_property
    def _foreign(self) -> set[str]:
        return {f"{self.within(path)}/" for path in (*self.packages, *self.batches, *self.closed)}


def find_batches(
    files: Sequence[Entry], packages: Sequence[Delivery], closed: Sequence[str] = ()
) -> tuple[list[Batch], list[Entry]]:
    """Return the batches among an inbound folder's files, oldest first, and the files that are in nothing."""
    taken = {file.relative for package in packages for file in package.files}
    loose = [file for file in files if file.relative not in taken]
    by_folder, batches = defaultdict[str, list[Entry]](list), dict[str, Batch]()
    for file in loose:
        by_folder[folder := posixpath.dirname(file.relative)].append(file)
        if names.is_sheet(file.name):
            batches.setdefault(folder, Batch(folder, [], files)).sheets.append(file)

    def folders_above(path: str) -> list[str]:
        return ["", *with_folders_above(path)[:-1]] if path else []

    def batch_of(path: str) -> Batch | None:
        return next((batches[one] for one in reversed(folders_above(path)) if one in batches), None)

    strays = []
    for file in (file for file in loose if not names.is_sheet(file.name)):
        if batch := batch_of(file.relative):
            batch.files.append(file)
        elif not names.is_junk(file.name):
            strays.append(file)
    for kind, paths in (
        ("packages", [one.path for one in packages]),
        ("batches", batches),
        ("closed", closed),
    ):
        for path in paths:
            if batch := batch_of(path):
                getattr(batch, kind).append(path)
    for batch in batches.values():
        batch.above = [file for folder in folders_above(batch.path) for file in by_folder[folder]]
    return sorted(batches.values(), key=lambda one: (one.sheets[0].changed, one.path)), strays


def checksum_files(batches: Sequence[Batch], strays: Sequence[Entry]) -> list[Entry]:
    """Return the files that may have packages' checksums: strays, and those above them in a batch."""
    found = list(strays)
    for batch in batches:
        folders = {posixpath.dirname(one) for path in batch.packages for one in with_folders_above(path)}
        found += [one for one in (*batch.sheets, *batch.files) if posixpath.dirname(one.relative) in folders]
    return found


def held_back(batches: Sequence[Batch]) -> set[str]:
    """Return the batches that a row above them names, and the packages whose access such a row limits."""
    held = set[str]()
    for batch in (batch for batch in batches if batch.packages or batch.batches):
        inner = set(batch.batches)
        try:
            rows = batch.sheet.rows
        except (OSError, StackroomError):  # taking the batch tells of it
            held.update(batch.packages, inner)
            continue
        for row in rows:
            named = batch.foreign_folders(row)
            held |= set(named) if limits_access(row.record, date.today()) else inner.intersection(named)
    return held - {""}

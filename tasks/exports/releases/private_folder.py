"""What an export keeps away from the served folder: lists that name records, and old releases."""

import re
from array import array
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from tasks.common.settings import Settings
from tasks.common.storage import Location
from tasks.common.text import digest
from tasks.exports.releases.release import RECORD_FILE, Release, read_release
from tasks.exports.settings import ExportSettings
from tasks.items.folders.checking import Locate

FIXES, CHANGES, INDEX = "fixes.csv", "changes.csv", "index.parquet"
HISTORY = "versions.parquet"
_WITHDRAWN = "withdrawn"


def private_root(settings: Settings, locate: Locate) -> Location:
    """Return the folder that has a private folder for each folder of exports."""
    if folder := ExportSettings.of(settings).private_folder:
        return locate(folder)
    return locate(settings.artifacts_folder) / "exports"


@dataclass(frozen=True)
class PrivateFolder:
    """What is kept of the file called `name` away from the served folder: lists, and earlier releases."""

    folder: Location
    name: str

    @classmethod
    def of(cls, root: Location, file: Location) -> "PrivateFolder":
        """Return a file's private folder. It is named after the served one, with a digest of its place."""
        served = file.parent.canonical().rstrip("/")
        label = re.sub(r"[^A-Za-z0-9]+", "-", served.rpartition("/")[2])[:40]
        return cls(root / f"{label}-{digest(served)[:12]}", file.name)

    def report(self, kind: str) -> Location:
        """Return the last run's list of fixes or of changes."""
        return self.folder / f"{self.name}.{kind}"

    @property
    def report_names(self) -> list[str]:
        """The names of the files that the last run leaves in the folder."""
        return [self.report(kind).name for kind in (FIXES, CHANGES, _WITHDRAWN)]

    @property
    def releases(self) -> Location:
        """The folder that has a folder for each release."""
        return self.folder / f"{self.name}.releases"

    def folder_of(self, number: int) -> Location:
        """Return the folder of one release. It has the file itself once another has replaced it."""
        return self.releases / str(number)

    def _numbers(self) -> list[int]:
        return sorted(int(name) for name in self.releases.folders() if name.isdecimal())

    def kept(self) -> dict[int, Release]:
        """Return the releases that can be published again, by number."""
        found = {number: read_release(self.folder_of(number)) for number in self._numbers()}
        return {number: release for number, release in found.items() if release}

    def prune(self, current: Release, keep: int) -> None:
        """Keep so many besides the current one: that which it replaced, and then the newest."""
        others = [number for number in self.kept() if number != current.number]
        others.sort(key=lambda number: (number == current.previous, number), reverse=True)
        for number in set(self._numbers()) - {current.number, *others[:keep]}:
            # The record goes first, so that a half-deleted release is not offered.
            (self.folder_of(number) / RECORD_FILE).delete()
            self.folder_of(number).delete_tree()

    def inherit(self, folder_name: str) -> None:
        """Copy the releases that were kept while the served folder was in another place."""
        for entry in PrivateFolder(self.folder.parent / folder_name, self.name).releases.walk():
            copy(entry.location, self.releases / entry.relative)

    def note_withdrawn(self, dois: Iterable[int], number: int | None = None) -> None:
        """Store what the source has withdrawn, for the last run or for the release of that `number`."""
        file = self._withdrawn(number)
        if data := array("Q", dois).tobytes():
            file.write_bytes(data)
        else:
            file.delete()

    def withdrawn_since(self, number: int) -> set[int]:
        """Return the `doi_number`s that the source had withdrawn at a later release, or at the last run."""
        found = set[int]()
        for later in (None, *(one for one in self._numbers() if one > number)):
            with suppress(FileNotFoundError):
                found.update(array("Q", self._withdrawn(later).read_bytes()))
        return found

    def _withdrawn(self, number: int | None) -> Location:
        return self.report(_WITHDRAWN) if number is None else self.folder_of(number) / _WITHDRAWN


def copy(source: Location, target: Location) -> None:
    """Copy a file, whole or not at all."""
    with source.open() as file:
        target.write(file)

"""Remembers which FTP files were copied, so that a rerun can tell from the listings that nothing is new.

Sizes and times cannot show that: a folder that is renamed into place brings files with their old times. So
`<sorted>/.stackroom/sources/` has each day's files by inode. It only saves work, and may be lost.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date

from tasks.common.processes.batches import batched
from tasks.common.storage import Entry, LocalLocation, Location
from tasks.common.storage.base import RECORDS
from tasks.common.storage.transfer import original_name
from tasks.common.text import digest
from tasks.newspapers.naming.names import compact
from tasks.newspapers.naming.scheme import NamingScheme

FORMAT = 1
_DAYS_LISTED_AT_ONCE = 31


class SortedSources:
    """The files of one FTP folder. An object on S3 needs no remembering, since no rename can bring it."""

    def __init__(
        self, ftp: Location, sorted_root: Location, days: Mapping[date | None, Iterable[Entry]]
    ) -> None:
        self._folder = sorted_root / f"{RECORDS}/sources/{digest(ftp)}"
        self._days = days if isinstance(ftp, LocalLocation) and isinstance(sorted_root, LocalLocation) else {}
        self._before = {day: self._read(day) for day in self._days}
        self._known = set[str]().union(*self._before.values())

    def _file(self, day: date | None) -> Location:
        return self._folder / f"{compact(day) if day else 'undated'}.json"

    def _read(self, day: date | None) -> set[str]:
        with suppress(FileNotFoundError, ValueError, TypeError, KeyError):
            return set(json.loads(self._file(day).read_bytes())["files"])
        return set()

    def has(self, file: Entry) -> bool:
        """Return whether a file may be judged by listings: it is on S3, or an earlier run sorted it."""
        return bool(file.tag) or self.remembers(file)

    def remembers(self, file: Entry) -> bool:
        """Return whether an earlier run sorted this very file."""
        return _identity(file) in self._known

    def remember(self, sorted_paths: set[str]) -> None:
        """Store the files with these paths below the FTP folder, in place of what their days had."""
        for day, files in self._days.items():
            now = {_identity(file) for file in files if file.relative in sorted_paths}
            if now != self._before[day]:
                self._file(day).write_bytes(json.dumps({"format": FORMAT, "files": sorted(now)}).encode())


def sorted_before(
    ftp: Location, sorted_root: Location, days: Mapping[date | None, list[Entry]], scheme: NamingScheme
) -> set[str]:
    """Return the paths of the FTP files that an earlier run sorted, as far as listings show."""
    sources, found = SortedSources(ftp, sorted_root, days), set()
    sorted_days = set(sorted_root.folders())
    unknown = {}
    for day, files in days.items():
        found |= {file.relative for file in files if sources.remembers(file)}
        if day and compact(day) in sorted_days and not all(file.relative in found for file in files):
            unknown[compact(day)] = files
    for some in batched(sorted(unknown), _DAYS_LISTED_AT_ONCE):
        for name, listed in sorted_root.walk_each(some).items():
            copies = {(original_name(copy.name), copy.size) for copy in listed}
            found |= {
                file.relative
                for file in unknown[name]
                if (scheme.sorted_name(file.relative), file.size) in copies
            }
    return found


def _identity(file: Entry) -> str:
    return f"{file.inode}:{file.changed}:{file.relative}"

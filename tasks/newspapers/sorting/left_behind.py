"""What sorting left in an FTP folder, kept for packaging, which may run later or elsewhere.

<sorted>/.stackroom/left-behind/<id>.json   one for each FTP folder and collection, while anything is left
<sorted>/.stackroom/last-sorted             names the FTP folder, whenever sorting has added files
"""

import json
import os
from dataclasses import dataclass, field
from typing import NamedTuple

from tasks.common.errors import BlockedError
from tasks.common.storage import Location
from tasks.common.storage.base import RECORDS
from tasks.common.text import digest
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.naming.strays import Stray

FORMAT = 1
_FOLDER, _STAMP = f"{RECORDS}/left-behind", f"{RECORDS}/last-sorted"


class UnsortedPage(NamedTuple):
    """A page of an issue that was not sorted, and since when, in nanoseconds since 1970."""

    place: str
    since: int


@dataclass
class LeftBehind:
    """What sorting left in one FTP folder.

    `unfinished` has the issues that sorting has not taken all of.

    `links` has each link or bad zip in which any page may lie, and the issues that were sorted while it was
    there.
    """

    location: Location
    files: list[Stray] = field(default_factory=list)
    unfinished: dict[IssueKey, UnsortedPage] = field(default_factory=dict)
    links: dict[str, set[IssueKey]] = field(default_factory=dict)

    @classmethod
    def of(cls, sorted_root: Location, ftp: Location, collection: str) -> "LeftBehind":
        """Read what the last sorting left. A damaged file reads as empty, since it will be replaced."""
        location = sorted_root / f"{_FOLDER}/{digest(ftp, collection)}.json"
        try:
            return cls._read(location)
        except (FileNotFoundError, BlockedError):
            return cls(location)

    @classmethod
    def in_all(cls, sorted_root: Location, newest: "LeftBehind | None" = None) -> list["LeftBehind"]:
        """Read what is left in every FTP folder. `newest` is this run's, which a dry run has not stored."""
        stored = (sorted_root / _FOLDER).walk(lambda name: name.endswith(".json"))
        others = (file.location for file in stored if not newest or file.name != newest.location.name)
        return [*map(cls._read, others), *filter(None, [newest])]

    @classmethod
    def _read(cls, location: Location) -> "LeftBehind":
        try:
            fields = json.loads(location.read_bytes())
            unfinished = {
                IssueKey.of(issue): UnsortedPage(*page) for issue, page in fields["unfinished"].items()
            }
            links = {link: set(map(IssueKey.of, issues)) for link, issues in fields.get("links", {}).items()}
            return cls(location, [Stray(*file) for file in fields["files"]], unfinished, links)
        except (ValueError, TypeError, KeyError, AttributeError):
            raise BlockedError(f"{location} is damaged.", "Sort again, which writes it anew.") from None

    def store(self) -> None:
        """Write the file if it has changed, or delete it if nothing is left."""
        unfinished = {str(issue): page for issue, page in sorted(self.unfinished.items())}
        links = {link: sorted(map(str, issues)) for link, issues in self.links.items()}
        fields = {"format": FORMAT, "files": self.files, "unfinished": unfinished, "links": links}
        data = json.dumps(fields).encode()
        try:
            stored = self.location.read_bytes()
        except FileNotFoundError:
            stored = None
        if not (self.files or unfinished or links):
            if stored is not None:
                self.location.delete()
        elif data != stored:
            self.location.write_bytes(data)


def note_sorting(sorted_root: Location, ftp: Location) -> None:
    """Stamp the sorted folder with the time, and the FTP folder that it was filled from."""
    (sorted_root / _STAMP).write_bytes(os.fsencode(str(ftp)))


def last_sorted_from(sorted_root: Location) -> str:
    """Return the FTP folder that sorting last took files from, or ""."""
    stamp = sorted_root / _STAMP
    return os.fsdecode(stamp.read_bytes()) if stamp.exists() else ""


def last_sorted(sorted_root: Location) -> int:
    """Return when sorting last added files, by the folder's own clock in nanoseconds since 1970.

    Files no newer than this are whole copies.
    """
    stamp = (sorted_root / _STAMP).stat()
    return stamp.changed if stamp else 0

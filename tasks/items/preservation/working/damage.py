"""Finds damage in a working copy, tells it from a person's edit, and sets bad bytes aside."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from tasks.common.findings import Finding
from tasks.common.formats.safe_xml import BadXmlError, parse
from tasks.common.processes.batches import in_threads
from tasks.common.storage import Entry, Location
from tasks.common.storage.deleting import Deletion, delete_files
from tasks.common.storage.transfer import keep_copy
from tasks.common.text import digest
from tasks.items import findings
from tasks.items.preservation.checksums import Checksums, Reading, check
from tasks.items.preservation.working import formats
from tasks.items.preservation.working.holdings import KeptFolder, Places, Recorded

THREADS = 4
_COMPRESSED = (
    ".jpg",
    ".jpeg",
    ".jp2",
    ".png",
    ".gif",
    ".webp",
    ".pdf",
    ".zip",
    ".gz",
    ".docx",
    ".xlsx",
    ".mp4",
)
_TEXT_BYTES_READ = 16 << 20


class BadFile(NamedTuple):
    """A file of a working copy that is missing, or differs from its record."""

    folder: KeptFolder
    path: str
    recorded: Recorded
    reading: Reading

    @property
    def location(self) -> Location:
        """Where it is, or should be."""
        return self.folder.folder / self.path

    def finding(self) -> Finding:
        """Return what is wrong with it."""
        if self.reading.is_missing:
            return findings.FILE_MISSING.about(self.location)
        message = f"Its MD5 is {self.reading.found}, not {self.recorded.md5 or 'that of a sound file'}."
        return findings.CHECKSUM_MISMATCH.about(self.location, message)


def check_folder(
    folder: KeptFolder, expected: Mapping[str, Recorded], places: Places
) -> tuple[list[BadFile], list[Reading]]:
    """Read the expected files of a folder, and return the bad ones and all the readings. An outage raises."""
    paths = list(expected)
    readings = in_threads(
        lambda path: check(folder.folder / path, Checksums(expected[path].md5)), paths, THREADS
    )
    bad = [
        BadFile(folder, path, expected[path], one)
        for path, one in zip(paths, readings, strict=True)
        if not one.is_sound
    ]
    # An export's folder may have been a passing one, and what it lacks is only reported.
    if bad and not ((root := places.root_of(folder.folder)) and root.is_public):
        places.must_be_mounted(folder.folder)
    return bad, readings


def may_be_an_edit(file: Entry, recorded: Recorded) -> bool:
    """Return whether a file that differs from its record may be a new version that someone put there.

    It may if it is a sound file of its kind, and its size or its time allows that it was saved anew.
    """
    ending = formats.extension(file.relative)
    is_untouched = recorded.modified is not None and file.modified <= recorded.modified
    if (is_untouched and file.size == recorded.size) or is_too_alike_for_an_edit(
        file.relative, file.size, recorded.size
    ):
        return False
    if not file.size:
        return ending == ".txt" and not is_untouched
    if ending in formats.TEXTS and not _is_sound_text(file, ending):
        return False
    return not formats.identify(file.location, file.relative, file.size).flag


def is_too_alike_for_an_edit(name: str, size: int, recorded_size: int | None) -> bool:
    """Return whether a changed file is compressed and has kept its size, as no edited one does."""
    return size == recorded_size and formats.extension(name) in _COMPRESSED


def _is_sound_text(file: Entry, ending: str) -> bool:
    with file.location.stream() as content:
        data = content.read(_TEXT_BYTES_READ)
    if ending == ".xml" and len(data) == file.size:
        try:
            parse(data)
        except BadXmlError:
            return False
    return data.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" not in data


def damaged_folder(places: Places, item: str) -> Location:
    """Return where the bad bytes of an Item's working copy are kept."""
    name = re.sub(r"[^\w.-]+", "-", item, flags=re.ASCII)[-80:]
    return places.locate(places.settings.artifacts_folder) / f"damaged/{digest(item)[:8]}-{name}"


def time_stamp() -> str:
    """Return the present time, as the name of a folder."""
    return f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%fZ}"


def set_aside(file: Location, folder: Location) -> Location:
    """Move a bad file into a folder, and return where it now is."""
    if file.rename_to(folder / file.name):
        return folder / file.name
    kept = keep_copy(file, folder, file.name)
    delete_files([Deletion(file, [kept], were_found=True)])
    return kept

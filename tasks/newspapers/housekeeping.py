"""Emptying the FTP folder, and making test folders from SIPs that were really loaded."""

import re
from typing import NamedTuple

from tasks.common.dates import DateRange
from tasks.common.storage import Entry, Location
from tasks.common.storage.transfer import clear_temporaries, copy, delete_if_copied
from tasks.newspapers import layout
from tasks.newspapers.names import compact_date, parse_page_name

_LOAD = re.compile(r"(?:^|/)(\w{3,6})_([0-9]{8})/content/(mets\.xml|streams/[^/]+)$", re.ASCII)


class Deletion(NamedTuple):
    """With a `copy`, the file goes only if that still holds its bytes."""

    file: Entry
    copy: Location | None

    def __str__(self) -> str:
        return str(self.file.location)


class Copies(NamedTuple):
    folder: Location
    files: list[Entry]

    def __str__(self) -> str:
        return str(self.folder)


def pages_in(folder: Location, days: DateRange) -> list[Entry]:
    """The well-named PDFs in range, but never the streams of a SIP that lies in the folder."""
    found = folder.walk(lambda name: bool((page := parse_page_name(name)) and page.day in days))
    return [entry for entry in found if f"/{layout.STREAMS}" not in str(entry.location)]


def ingested_streams(sip: Location) -> dict[str, Location]:
    """The streams by the MD5 of what they hold today, not of what mets.xml once said."""
    if not (sip / layout.DONE).exists():
        return {}
    return {entry.location.md5(): entry.location for entry in (sip / layout.STREAMS.rstrip("/")).walk()}


def md5(file: Location) -> str:
    return file.md5()


def delete(dry_run: bool, deletion: Deletion) -> None:
    source = deletion.file.location
    if dry_run:
        return
    if deletion.copy is None:
        source.delete()
    elif source.exists():
        delete_if_copied(source, [deletion.copy])


def test_structure_copies(source: Location, target: Location, days: DateRange) -> list[Copies]:
    copies: dict[Location, list[Entry]] = {}
    for entry in source.walk(lambda name: name == "mets.xml" or parse_page_name(name) is not None):
        match = _LOAD.search(f"{source.name}/{entry.relative}")
        if match and (day := compact_date(match[2])) and day in days:
            code, digits = match[1], match[2]
            for folder in (f"groupByDateAndName/{digits}/{code}", f"rosettaIngest/{digits}/{code}_{digits}"):
                copies.setdefault(target / folder, []).append(entry)
    return [Copies(folder, files) for folder, files in copies.items()]


def fill_test_folder(dry_run: bool, work: Copies) -> list[int]:
    """The size of each file that was copied. None is overwritten."""
    folder, files = work
    sizes, present = [], {entry.relative for entry in folder.walk()}
    if not dry_run:
        clear_temporaries(folder)
    for file in files:
        if file.name not in present:
            if not dry_run:
                copy(file.location, folder / file.name)
            present.add(file.name)
            sizes.append(file.size)
    return sizes

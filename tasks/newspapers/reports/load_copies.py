"""Makes test folders from SIPs that were really loaded."""

import re
from typing import NamedTuple

from tasks.common.dates import DateRange
from tasks.common.storage import Entry, Location
from tasks.common.storage.transfer import clear_temporaries, copy
from tasks.newspapers.naming.names import compact_date
from tasks.newspapers.naming.scheme import default_scheme

_LOAD = re.compile(r"(?:^|/)(\w{3,6})_([0-9]{8})/content/(mets\.xml|streams/[^/]+)$", re.ASCII)


class FolderToFill(NamedTuple):
    """A test folder, and the files to copy into it."""

    folder: Location
    files: list[Entry]

    def __str__(self) -> str:
        return str(self.folder)


def test_structure_copies(source: Location, target: Location, days: DateRange) -> list[FolderToFill]:
    """Return the two test folders of each load of these days."""
    copies: dict[Location, list[Entry]] = {}
    for entry in source.walk(lambda name: name == "mets.xml" or default_scheme().page(name) is not None):
        match = _LOAD.search(f"{source.name}/{entry.relative}")
        if match and (day := compact_date(match[2])) and day in days:
            code, digits = match[1], match[2]
            for folder in (f"groupByDateAndName/{digits}/{code}", f"rosettaIngest/{digits}/{code}_{digits}"):
                copies.setdefault(target / folder, []).append(entry)
    return [FolderToFill(folder, files) for folder, files in copies.items()]


def fill_test_folder(dry_run: bool, work: FolderToFill) -> list[int]:
    """Copy the files that a test folder lacks, and return the size of each."""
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

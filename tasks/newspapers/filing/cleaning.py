"""Emptying the FTP folder: finds where else each page's bytes are, and deletes it on that proof."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from tasks.common.dates import DateRange
from tasks.common.storage import Entry, Location
from tasks.common.storage.deleting import Deletion, delete_files
from tasks.common.storage.markers import walk_source
from tasks.common.storage.transfer import original_name
from tasks.newspapers import layout
from tasks.newspapers.naming.names import is_pdf, parse_page_name
from tasks.newspapers.sorting.uploads import is_being_written


class CopySearch(NamedTuple):
    """Pages of one day, and the folders that may hold their copies. With `only_ingested` these are SIPs."""

    pages: Sequence[Entry]
    folders: Sequence[Location]
    only_ingested: bool

    def __str__(self) -> str:
        return str(self.pages[0].location)


class PageAndCopy(NamedTuple):
    """An FTP file, and another file with its bytes if there is one."""

    page: Entry
    copy: Location | None
    is_arriving: bool = False


def pages_in(folder: Location, days: DateRange) -> list[Entry]:
    """The well-named PDFs in range, but never the streams of a SIP that lies in the folder."""
    found = walk_source(folder, lambda name: bool((page := parse_page_name(name)) and page.day in days))
    return [entry for entry in found if f"/{layout.STREAMS}" not in str(entry.location)]


def find_copies(search: CopySearch) -> list[PageAndCopy]:
    """Goes by the MD5 of what each file holds today, not by what a mets.xml once said."""
    by_size: dict[int, list[Entry]] = defaultdict(list)
    for folder in search.folders:
        if not search.only_ingested or (folder / layout.DONE).exists():
            for entry in folder.walk(is_pdf):
                by_size[entry.size].append(entry)
    md5_of = cache(lambda file: file.location.md5())

    def find(page: Entry) -> PageAndCopy:
        if is_being_written(page):
            return PageAndCopy(page, None, is_arriving=True)
        likeliest_first = sorted(by_size[page.size], key=lambda one: original_name(one.name) != page.name)
        same = (one.location for one in likeliest_first if md5_of(one) == md5_of(page))
        return PageAndCopy(page, next((copy for copy in same if not copy.is_same_place(page.location)), None))

    return [*map(find, search.pages)]


def delete_page(found: PageAndCopy) -> None:
    """One that has no copy is only passed to this once the user has asked to lose it."""
    source = found.page.location
    if source.exists():  # or else a worker died after deleting it
        copies = [found.copy] if found.copy else []
        delete_files([Deletion(source, copies, is_unwanted=not copies, were_found=True)])

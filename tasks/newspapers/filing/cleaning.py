"""Emptying the FTP folder: finds where else each page's bytes are, and deletes it on that proof."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import cache
from typing import NamedTuple

from tasks.common.dates import DateRange
from tasks.common.processes.batches import batched
from tasks.common.storage import Entry, Location
from tasks.common.storage.base import RECORDS
from tasks.common.storage.deleting import Deletion, delete_files
from tasks.common.storage.transfer import original_name
from tasks.items.folders.checking import Locate
from tasks.items.preservation.replicated import Replicated
from tasks.newspapers import layout
from tasks.newspapers.history.packaging_record import PackagingRecord
from tasks.newspapers.naming.names import compact, is_pdf
from tasks.newspapers.naming.scheme import NamingScheme
from tasks.newspapers.sorting.delivery import Delivery
from tasks.newspapers.sorting.uploads import is_being_written
from tasks.newspapers.sorting.zips import BadZipError

_PAGES_PER_SEARCH = 500


class CopySearch(NamedTuple):
    """One search for the copies of some FTP pages.

    Pages of one day, and the folders that may hold their copies. With `only_ingested` these are SIPs.
    """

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

    @property
    def deletion(self) -> Deletion:
        """What deleting it rests on. With no copy, that is the user's wish to lose it."""
        copies = [self.copy] if self.copy else []
        return Deletion(self.page.location, copies, is_unwanted=not copies, were_found=True)

    def may_be_deleted(self, even_without_copy: bool) -> bool:
        """Return whether the page has a copy, or is whole and the user has asked to lose it."""
        return bool(self.copy or (even_without_copy and not self.is_arriving))


def pages_in(delivery: Delivery, scheme: NamingScheme, days: DateRange) -> list[Entry]:
    """Return the well-named PDFs of these days, but never a SIP's streams or what lies behind a link."""
    return [
        file
        for file in delivery.files
        if is_pdf(file.name) and (page := scheme.read(file.relative)) and page.day in days
        if f"/{layout.STREAMS}" not in str(file.location) and not file.relative.startswith(delivery.linked)
    ]


def sips_by_day(locate: Locate, places: Mapping[str, Location], days: DateRange) -> dict[date, set[Location]]:
    """Return the SIP folders of each day: in ready, in filed and in review."""
    found: dict[date, set[Location]] = defaultdict(set)
    listers = {"ready": layout.ready_sips, "filed": layout.filed_sips, "review": layout.review_sips}
    for role in listers.keys() & places.keys():
        for issue, paths in listers[role](places[role], days).items():
            found[issue.day].update(places[role] / path for path in paths)
    if root := places.get("records") or (places["ready"] / RECORDS if "ready" in places else None):
        for issue in (records := PackagingRecord(root)).packaged_issues(days):
            found[issue.day].update(locate(sip.filed_at) for sip in records.packaged(issue) if sip.filed_at)
    return found


def plan_searches(
    scheme: NamingScheme,
    only_ingested: bool,
    places: Mapping[str, Location],
    pages: Sequence[Entry],
    sips: Mapping[date, set[Location]],
) -> Iterator[CopySearch]:
    """Yield searches that cover all the pages, each in the folders of its own day."""
    by_day = defaultdict(list)
    for page in pages:
        by_day[scheme.day_of(page.relative) or date.min].append(page)
    dated = [places["sorted"]] if "sorted" in places else []
    if review := places.get("review"):
        dated += [review / name for name in (layout.UNKNOWN_TITLE, layout.NO_PARENT, *layout.SET_ASIDE)]
    for day, its_pages in by_day.items():
        folders = sorted(sips.get(day, ()), key=str)
        if not only_ingested:
            folders += [root / compact(day) for root in dated]
        for some in batched(its_pages, _PAGES_PER_SEARCH):
            yield CopySearch(some, folders, only_ingested)


def find_copies(search: CopySearch) -> list[PageAndCopy]:
    """Find a copy of each page, by the MD5 that files have today and not by what a mets.xml says."""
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
        try:
            return PageAndCopy(
                page, next((one for one in same if not one.is_same_place(page.location)), None)
            )
        except BadZipError:
            return PageAndCopy(page, None)

    return [*map(find, search.pages)]


def delete_page(replicated: Replicated, found: PageAndCopy) -> None:
    """Delete a page if its copy still stands. One with no copy comes here only if the user wants it lost."""
    source = found.page.location
    if source.exists():  # or else a worker died after deleting it
        if found.copy:
            replicated.must_have(source)
        delete_files([found.deletion])

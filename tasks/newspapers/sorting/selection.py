"""Which FTP files a run sorts, and which issues must wait because some of their pages were not sorted."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date

from tasks.common.dates import DateRange
from tasks.common.storage import Entry
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.naming.strays import Stray
from tasks.newspapers.sorting.copying import version_key
from tasks.newspapers.sorting.ftp_listing import FtpListing
from tasks.newspapers.sorting.left_behind import LeftBehind, UnsortedPage
from tasks.newspapers.sorting.routing import Router
from tasks.newspapers.sorting.uploads import has_stalled, last_written


@dataclass(frozen=True)
class FileSelection:
    """The PDFs within a run's dates.

    `groups` and `by_day` both have those to sort; files that could claim the same name share a group.
    `too_new` has those that have not settled. `delivered` is for `Router.routes`.
    """

    groups: list[list[Entry]]
    by_day: dict[date | None, list[Entry]]
    too_new: list[Entry]
    delivered: set[str]

    @property
    def in_range(self) -> int:
        """How many files have a date in the range, whether or not they are still too new."""
        return sum(map(len, self.groups)) + len(self.too_new)


def select_files(
    files: Sequence[Entry], router: Router, days: DateRange, settled_before: int | None
) -> FileSelection:
    """Choose the files to sort: those of these days, or of no date, that have settled."""
    stood_in_for = tuple({code for item in router.supplements.values() for code in item.stands_in_for})
    groups, too_new, delivered = defaultdict(list), [], set()
    by_day: dict[date | None, list[Entry]] = defaultdict(list)
    for file in files:
        name, day = router.scheme.sorted_name(file.relative), router.scheme.day_of(file.relative)
        if name.upper().startswith(stood_in_for):
            delivered.add(name.casefold())
        if day and day not in days:
            continue
        if settled_before and last_written(file) > settled_before:
            too_new.append(file)
        else:
            groups[version_key(name)].append(file)
            by_day[day].append(file)
    return FileSelection(list(groups.values()), by_day, too_new, delivered)


@dataclass
class UnfinishedIssues:
    """The issues of which some page is still arriving, failed or was not reached.

    `pages` has such a page of each. Those in `waiting` are not packaged by this run. The others have only a
    `stalled` upload, and go to review rather than wait for ever.
    """

    router: Router
    pages: dict[IssueKey, UnsortedPage] = field(default_factory=dict)
    waiting: set[IssueKey] = field(default_factory=set)
    stalled: set[str] = field(default_factory=set)
    damaged: list[Entry] = field(default_factory=list)
    """The files that are damaged in their zips, which hold their issues as strays."""

    def note_being_written(self, file: Entry) -> None:
        """Note a file that sorting found open, and whether its upload has stalled."""
        if has_stalled(file.changed):
            self.stalled.add(file.relative)

    def add(self, file: Entry, page: str | None = None) -> None:
        """Hold back a file's issues. `page` is the path of a page of them, if the file's own is not."""
        for issue in self.router.issues_of(page or file.relative):
            if file.relative not in self.stalled:
                self.waiting.add(issue)
                self.pages[issue] = UnsortedPage(str(file.location), time.time_ns())
            self.pages.setdefault(issue, UnsortedPage(str(file.location), file.changed))

    def store_before_copying(self, left: LeftBehind, files: Iterable[Entry]) -> None:
        """Store these files' issues as unfinished, so that what a killed run half sorts is not packaged."""
        now = time.time_ns()
        for file in files:
            for issue in self.router.issues_of(file.relative):
                left.unfinished.setdefault(issue, UnsortedPage(str(file.location), now))
        left.unfinished |= self.pages
        left.store()

    def left_behind(
        self, before: LeftBehind, listing: FtpListing, days: DateRange, sorted_issues: Iterable[IssueKey]
    ) -> LeftBehind:
        """Return what is left in the FTP folder now that these days are sorted."""
        other_days = {issue: page for issue, page in before.unfinished.items() if issue.day not in days}
        files = [*listing.bearing_on(days), *listing.abandoned(before.files), *map(Stray.of, self.damaged)]
        # After --move an issue has no file here, so it keeps the doubt that it was sorted under.
        issues = {*sorted_issues, *before.unfinished}
        links = {link: issues | before.links.get(link, set()) for link in listing.hidden.unknown}
        for file in listing.delivery.unlistable_zips:
            day, place = self.router.scheme.day_of(file.relative), str(file.location)
            beside = {issue for issue in issues if day in (None, issue.day)}
            links[place] = beside | before.links.get(place, set())
        return LeftBehind(before.location, files, other_days | self.pages, links)

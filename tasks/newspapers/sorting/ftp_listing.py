"""What is in the FTP folder, and what arrives there while a run is looking."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from functools import cache, cached_property

from tasks.common.dates import DateRange
from tasks.common.storage import Entry
from tasks.newspapers.checks.lengths import WEEKS_COMPARED
from tasks.newspapers.naming.names import is_pdf
from tasks.newspapers.naming.scheme import NamingScheme
from tasks.newspapers.naming.strays import Stray, readings
from tasks.newspapers.sorting.delivery import Delivery
from tasks.newspapers.sorting.links import HiddenByLinks
from tasks.newspapers.sorting.uploads import (
    FRESH_SECONDS,
    STALLED_SECONDS,
    final_name,
    is_temporary,
    seconds_since,
)
from tasks.newspapers.sorting.zips import is_zip


def _is_to_be_sorted(file: Entry) -> bool:
    return is_pdf(file.name) and not is_temporary(file.relative)


class FtpListing:
    """One listing of the FTP folder.

    `pdfs` are by the date in their names, and `others` are all the files that sorting never takes.

    `sorted_before` has the paths of PDFs outside the run's dates that an earlier run took. `hidden` is
    what the folder's links hide.
    """

    def __init__(
        self, list_files: Callable[[], Delivery], scheme: NamingScheme, watch_seconds: float
    ) -> None:
        self._list_files, self._scheme, self._watch_seconds = list_files, scheme, watch_seconds
        self.delivery, self._listed = list_files(), time.monotonic()
        self._files = self.delivery.files
        self.pdfs: dict[date | None, list[Entry]] = defaultdict(list)
        self.others: list[Entry] = []
        self.sorted_before: set[str] = set()
        self.hidden = HiddenByLinks()
        for file in self._files:
            (self.pdfs[scheme.day_of(file.relative)] if _is_to_be_sorted(file) else self.others).append(file)
        self._age = seconds_since(max((file.changed for file in self._files), default=0))
        self._loose_pdfs = cache(self._find_loose_pdfs)

    @property
    def all_pdfs(self) -> list[Entry]:
        """Every file that counts as a PDF."""
        others = {file.relative for file in self.others}
        return [file for file in self._files if file.relative not in others]

    def outside(self, days: DateRange) -> dict[date | None, list[Entry]]:
        """Return the PDFs of other days than these, by day."""
        return {day: files for day, files in self.pdfs.items() if day and day not in days}

    @cached_property
    def arriving(self) -> list[tuple[Entry, str]]:
        """The files that came or grew after the listing, each with the path of a page of its issue.

        It is asked after sorting, so that the time which that took counts as watching.
        """
        if not self._watch_seconds or self._age > STALLED_SECONDS:
            return list(self._with_page_paths(self._unnamed_uploads()))
        if self._age < FRESH_SECONDS:
            time.sleep(max(0, self._listed + self._watch_seconds - time.monotonic()))
        before = {file.version for file in self._files}
        changed = [file for file in self._list_files().files if file.version not in before]
        return list(self._with_page_paths([*changed, *self._unnamed_uploads()]))

    def uploads_since(self, nanoseconds: int) -> list[tuple[Entry, str]]:
        """Return the uploads that changed after a moment, each with the path of a page of its issue."""
        recent = (file for file in self.others if file.changed > nanoseconds)
        return list(self._with_page_paths(recent))

    def _unnamed_uploads(self) -> list[Entry]:
        return [
            file
            for file in self.others
            if seconds_since(file.changed) < STALLED_SECONDS
            and not final_name(file.name)
            and file.name.startswith(".")
            and is_temporary(file.relative)
        ]

    def _with_page_paths(self, files: Iterable[Entry]) -> Iterator[tuple[Entry, str]]:
        for file in files:
            if _is_to_be_sorted(file):
                yield file, file.relative
            elif is_zip(file.name):
                if self._newest_pdf:
                    yield file, self._newest_pdf
            elif is_temporary(file.relative):
                name = final_name(file.name)
                if path := file.relative.removesuffix(file.name) + name if name else self._newest_pdf:
                    yield file, path

    @cached_property
    def _newest_pdf(self) -> str | None:
        """The path of the latest PDF, which an upload whose name says nothing is taken to follow."""
        pdfs = (file for files in self.pdfs.values() for file in files)
        newest = max(pdfs, key=lambda file: file.changed, default=None)
        return newest.relative if newest and seconds_since(newest.changed) < STALLED_SECONDS else None

    def bearing_on(self, days: DateRange) -> list[Stray]:
        """Return the files that sorting these days leaves, and that their issues' checks may need."""
        reach = timedelta(weeks=WEEKS_COMPARED)
        found = list(self.named_others)
        for day, files in self.outside(days).items():
            is_just_before = day is not None and timedelta() < days.first - day <= reach
            found += files if is_just_before else self._loose_pdfs(day)
        left = (Stray.of(file) for file in found if file.relative not in self.sorted_before)
        return sorted([*left, *self.hidden.files, *self.delivery.strays_in_bad_zips(self._scheme)])

    def abandoned(self, earlier: Iterable[Stray]) -> list[Stray]:
        """Return the uploads among these that have gone, though their page has not come."""
        if not (uploads := [file for file in earlier if file.is_an_upload]):
            return []
        here = {
            self._final_name(file.relative)
            for file in self._files
            if _is_to_be_sorted(file) or is_temporary(file.relative)
        }
        gone = (file for file in uploads if (name := self._final_name(file.place)) and name not in here)
        return [Stray(file.place, 0, 0) for file in gone]

    def _final_name(self, path: str) -> str | None:
        folder, _, name = path.rpartition("/")
        final = final_name(name)
        return final and self._scheme.sorted_name(f"{folder}/{final}")

    @cached_property
    def named_others(self) -> list[Entry]:
        """The `others` that are named like pages, less the checksums and pictures that come beside one."""
        if not self.others:
            return []
        stems = {self._stem(file.relative) for files in self.pdfs.values() for file in files}
        return [
            file
            for file in self.others
            if (is_temporary(file.relative) or self._stem(file.relative) not in stems)
            and readings(file.relative, self._scheme)
        ]

    def _stem(self, path: str) -> str:
        """Return what a page's name shares with those of its checksum and its picture."""
        page = self._scheme.sorted_name(re.sub(r"(?i)(\.pdf)?\.[^./]*$", ".pdf", path))
        return page.partition(".")[0] if self._scheme.is_default else page

    def _find_loose_pdfs(self, day: date | None) -> list[Entry]:
        """Return a day's PDFs that are misnamed, or whose title has no first page on that day."""
        files = [file for file in self.pdfs[day] if file.relative not in self.sorted_before]
        pages = [self._scheme.read(file.relative) for file in files]
        begun = {page.code for page in pages if page and page.number == 1}
        return [file for file, page in zip(files, pages, strict=True) if not page or page.code not in begun]

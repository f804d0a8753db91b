"""The facts from outside an issue's folder that its checks need: stray files, and the title's other issues.

An issue is looked for in the FTP folder, the sorted folder and the records alike, so the facts are the same
whichever issue is packaged first.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, lru_cache, partial
from typing import NamedTuple, TypeVar

from cachetools import LRUCache

from tasks.common.dates import DateRange
from tasks.common.errors import BlockedError
from tasks.common.processes.sandbox import UnparsableError
from tasks.common.storage import Entry, LocalLocation, locate
from tasks.common.text import digest
from tasks.newspapers.checks.lengths import WEEKS_COMPARED, Extent, extent_of
from tasks.newspapers.findings import COPIED_ISSUE
from tasks.newspapers.history.packaging_record import IssueRecord
from tasks.newspapers.history.record_reader import RecordReader
from tasks.newspapers.naming.names import IssueKey, compact, compact_date, is_pdf
from tasks.newspapers.naming.scheme import NamingScheme
from tasks.newspapers.naming.strays import (
    Stray,
    Strays,
    Suspect,
    codes_of,
    is_mistyped_code,
    mistakable,
    suspects,
)
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.packaging.fates import IGNORED
from tasks.newspapers.packaging.sip.verdicts import Facts, FileFacts
from tasks.newspapers.packaging.survey import IssueSurvey
from tasks.newspapers.review.unsorted import UnsortedGroup
from tasks.newspapers.sorting.left_behind import LeftBehind, UnsortedPage
from tasks.newspapers.sorting.links import hidden_in

Item = TypeVar("Item")
Key = TypeVar("Key")

# How many days back other issues are compared. A copy from further back is found by its front page.
_SAME_WEEKDAY = range(7, 7 * WEEKS_COMPARED + 1, 7)
_COMPARED = sorted({*range(1, 36), *_SAME_WEEKDAY})
_AROUND = [days for days in range(-7 * WEEKS_COMPARED, 7 * WEEKS_COMPARED + 1) if days]
_ISSUES_REMEMBERED = 20_000

# An issue's number, and its year or "".
IssueNumber = tuple[int, str]


@dataclass(frozen=True)
class Surroundings:
    """What lies outside one issue's folder and bears on its checks.

    `earlier` has the issues of the same weekday, and `md5s` those of each stray PDF by its place.

    `alike` has the MD5s of the pages of other issues that share any with this one. `links` are those behind
    which any of its pages may lie. `same_number` has the other dates whose files name one of its numbers.
    """

    strays: Sequence[Suspect] = ()
    unsorted: UnsortedPage | None = None
    earlier: Sequence[Extent] = ()
    links: Sequence[str] = ()
    same_number: Mapping[IssueNumber, Sequence[date]] = field(default_factory=dict)
    md5s: Mapping[str, str] = field(default_factory=dict)
    alike: Mapping[IssueKey, Collection[str]] = field(default_factory=dict)

    @property
    def fingerprint(self) -> str:
        """A digest of what is known without reading a page."""
        extents = [sorted(extent.items()) for extent in self.earlier]
        numbers = map(str, sorted(self.same_number.items()))
        return digest([one.file for one in self.strays], self.unsorted, extents, *self.links, *numbers)


class _IssueSummary(NamedTuple):
    """What the checks need of another issue.

    `md5s` are those on record. Of an issue with no record, `samples` are its first and middle files.

    `loose` has its files if it has no first page. `numbers` are the issue numbers in its names.
    """

    exists: bool
    extent: Extent
    md5s: frozenset[str]
    samples: Sequence[Stray]
    loose: Sequence[Stray]
    numbers: frozenset[IssueNumber]


class OtherIssues:
    """Finds each issue's surroundings. Another issue is looked up once in a run, and only when needed.

    `planned` has the pages that a dry run of sorting would have put in each issue's folder.
    """

    def __init__(
        self,
        config: PackagingConfig,
        reader: RecordReader,
        left: Sequence[LeftBehind],
        groups: Iterable[UnsortedGroup],
        planned: Mapping[IssueKey, list[Entry]],
    ) -> None:
        self._reader, self._planned = reader, planned
        self._config, self._left, self._unsorted_groups = config, left, list(groups)
        self.unfinished = {issue: page for one in left for issue, page in one.unfinished.items()}
        self._summaries = LRUCache[IssueKey, _IssueSummary](_ISSUES_REMEMBERED)
        self._looking_up = threading.Lock()
        self._codes: dict[date, frozenset[str]] = {}
        self._has_a_first_page = lru_cache(_ISSUES_REMEMBERED)(self._look_for_a_first_page)
        self._read_md5 = lru_cache(_ISSUES_REMEMBERED)(self._md5_of_file)
        self._just_read: dict[Stray, FileFacts] = {}

    def look_ahead(self, read: Sequence[tuple[IssueSurvey, Facts]]) -> None:
        """Look up together what the checks of a batch will need, which on S3 saves most requests."""
        self._just_read = {
            Stray.of(entry): facts[key] for survey, facts in read for key, entry in survey.files.items()
        }
        issues = [survey.issue for survey, _ in read]
        self._list_codes({issue.day for issue in issues})
        self._summaries_of([*{other for issue in issues for other in self._earlier(issue, _COMPARED)}])

    def may_release(self, issue: IssueKey, record: IssueRecord) -> bool:
        """Return whether an unchanged issue is held for something outside it that may have changed."""
        if any(COPIED_ISSUE.code in outcome.reasons for outcome in record.outcomes):
            return True
        if not record.surroundings:
            return False
        return (
            record.surroundings != self._by_name(issue, (self._config.source / str(issue)).walk()).fingerprint
        )

    def _by_name(self, issue: IssueKey, folder: Iterable[Entry]) -> Surroundings:
        """Return what listings and records show. `folder` has the issue's own files."""
        beside = (Stray.of(file) for file in folder if not is_pdf(file.name))
        scheme, codes = self._config.scheme, codes_of(issue, self._config.supplements)
        hidden = hidden_in(self._config.source / str(issue), scheme)
        inserts = (code for code, one in self._config.supplements.items() if issue.code in one.parents)
        files = [
            *self._strays.near(issue.day),
            *(
                file
                for code in {issue.code, *inserts}
                for file in self._in_ftp.get(IssueKey(issue.day, code), ())
            ),
            *self._loose_near(issue, codes),
            *beside,
            *hidden.files,
        ]
        found = [one for file in sorted(set(files)) for one in suspects(file, issue.day, codes, scheme)]
        earlier = [summary.extent for _, summary in self._before(issue, _SAME_WEEKDAY)]
        links = {link for one in self._left for link, issues in one.links.items() if issue in issues}
        links |= set(hidden.unknown)
        return Surroundings(
            found, self.unfinished.get(issue), earlier, sorted(links), self._same_number(issue)
        )

    def _same_number(self, issue: IssueKey) -> dict[IssueNumber, list[date]]:
        """Return the dates around an issue on which its title has files with one of its issue numbers."""
        if not self._config.scheme.has("issue"):
            return {}
        own, found = self._summaries_of([issue])[issue].numbers, defaultdict(list)
        for other, summary in sorted(self._before(issue, _AROUND), key=lambda one: one[0]):
            for number in own & summary.numbers:
                found[number].append(other.day)
        return dict(found)

    def of(self, survey: IssueSurvey, facts: Facts) -> Surroundings:
        """Return an issue's surroundings."""
        known = self._by_name(survey.issue, survey.sources)
        sizes = {file.size for file in facts.values()}
        md5s = {one.file.place: self._md5(one.file) for one in known.strays if one.file.size in sizes}
        return replace(known, md5s=md5s, alike=self._alike(survey, facts))

    def _alike(self, survey: IssueSurvey, facts: Facts) -> dict[IssueKey, Collection[str]]:
        issue, md5s = survey.issue, {file.md5 for file in facts.values()}
        sizes = {file.size for file in facts.values()}
        others = dict(self._before(issue, _COMPARED))
        for front in {facts[job.pages[0].key].md5 for job in survey.jobs if job.pages}:
            other = self._config.records.with_front_page(front)
            # Sister papers may share a day's front page, but a code in other letter case is no sister.
            if (
                other
                and other != issue
                and (other.day != issue.day or other.code.upper() == issue.code.upper())
            ):
                others |= self._summaries_of([other])
        alike: dict[IssueKey, Collection[str]] = {}
        for other, summary in others.items():
            if not md5s.isdisjoint(summary.md5s):
                alike[other] = summary.md5s
            elif any(file.size in sizes and self._md5(file) in {"", *md5s} for file in summary.samples):
                # In this order, since --move records a page before it deletes it.
                in_sorted = {*map(self._md5, self._files([other])[other])}
                alike[other] = {*in_sorted, *self._recorded([other])[other].values()}
        return alike

    def _before(self, issue: IssueKey, days: Iterable[int]) -> Iterator[tuple[IssueKey, _IssueSummary]]:
        summaries = self._summaries_of(self._earlier(issue, days))
        return ((other, summary) for other, summary in summaries.items() if summary.exists)

    def _earlier(self, issue: IssueKey, days: Iterable[int]) -> list[IssueKey]:
        """Return the title's issues that there may be, so many days before this one, or after if negative."""
        ordinals = (issue.day.toordinal() - back for back in days)
        earlier = (date.fromordinal(one) for one in ordinals if 0 < one <= date.max.toordinal())
        others = [IssueKey(day, issue.code) for day in earlier if day in self._all_days]
        if isinstance(self._config.source, LocalLocation):
            # On S3, asking about each day would cost more than looking them all up together.
            others = [other for other in others if other.code in self._codes_on(other.day)]
        return others

    def _loose_near(self, issue: IssueKey, codes: Collection[str]) -> Iterator[Stray]:
        """Yield the files of issues with no first page, whose date or code may be a slip for this one's."""
        days = (day for key in mistakable(issue.day) for day in self._days.get(key, ()) if day != issue.day)
        others = [IssueKey(day, code) for day in days for code in self._codes_on(day) & {issue.code, *codes}]
        others += [
            IssueKey(issue.day, code)
            for code in self._codes_on(issue.day) - {issue.code}
            if is_mistyped_code(code, issue.code) or code.upper() == issue.code.upper()
        ]
        for other in others:
            if not self._has_a_first_page(other):
                yield from self._summaries_of([other])[other].loose

    def _look_for_a_first_page(self, issue: IssueKey) -> bool:
        """Return whether a page 1 is sorted: far quicker than looking the issue up, and nearly always so."""
        return bool((self._config.source / str(issue)).walk(lambda name: name.endswith("-001.pdf")))

    def _summaries_of(self, issues: Sequence[IssueKey]) -> dict[IssueKey, _IssueSummary]:
        # One at a time, since the issues of a batch mostly want the same ones.
        with self._looking_up:
            found = {issue: self._summaries[issue] for issue in issues if issue in self._summaries}
            if new := [issue for issue in issues if issue not in found]:
                files, recorded = self._files(new), self._recorded(new)
                counts = self._page_counts(files, recorded)
                found |= {one: self._summarise(one, files[one], recorded[one], counts) for one in new}
                self._summaries.update(found)
        return {issue: found[issue] for issue in issues}

    def _summarise(
        self,
        issue: IssueKey,
        files: Sequence[Stray],
        recorded: Mapping[str, str],
        page_counts: Mapping[str, int],
    ) -> _IssueSummary:
        by_name = {name: Stray(f"{self._config.source}/{issue}/{name}", 0, 0) for name in recorded}
        scheme = self._config.scheme
        by_name |= (listed := {scheme.sorted_name(file.place): file for file in files})
        named = {name: parts for name in by_name if (parts := scheme.parts(name))}
        pages = [parts.page for parts in named.values()]
        last_pages = (
            parts.page._replace(number=page_counts.get(name, 0)) if parts.is_whole else parts.page
            for name, parts in named.items()
        )
        samples = [file for name, file in listed.items() if name not in recorded]
        return _IssueSummary(
            bool(by_name),
            extent_of(page for page in last_pages if page.code == issue.code),
            frozenset(recorded.values()),
            samples[:1] + samples[len(samples) // 2 :][:1],
            [] if any(page.number == 1 for page in pages) else list(by_name.values()),
            frozenset(
                (int(one.issue), one.year)
                for one in named.values()
                if one.issue and one.page.code == issue.code
            ),
        )

    def _page_counts(
        self, files: Mapping[IssueKey, Sequence[Stray]], recorded: Mapping[IssueKey, Collection[str]]
    ) -> dict[str, int]:
        """Return how many pages each file that is a whole issue has, by its name."""
        scheme = self._config.scheme
        if not scheme.has_whole_issues:
            return {}
        records = self._reader.read(recorded).values()
        counts = {name: count for record in records for name, count in record.page_counts.items()}
        for issue, file in ((one, file) for one in files for file in files[one]):
            name = scheme.sorted_name(file.place)
            if name not in recorded[issue] and (parts := scheme.parts(name)) and parts.is_whole:
                counts[name] = self._count_pages(file)
        return counts

    def _count_pages(self, file: Stray) -> int:
        """Return a file's number of pages, or 0 if it is damaged or has gone."""
        if facts := self._just_read.get(file):
            return 0 if facts.pdf.problem else facts.pdf.pages
        with suppress(OSError, UnparsableError):
            if (location := locate(file.place, self._config.access)).exists():
                with location.open() as opened:
                    return self._config.reader.page_count(opened) or 0
        return 0

    def days_of(self, code: str, days: DateRange) -> list[date]:
        """Return the days on which a title has an issue anywhere."""
        self._list_codes(wanted := [day for day in self._all_days if day in days])
        return sorted(day for day in wanted if code in self._codes_on(day))

    def _files(self, issues: Sequence[IssueKey]) -> dict[IssueKey, list[Stray]]:
        listed, found = self._config.source.walk_each([str(issue) for issue in issues]), {}
        for issue in issues:
            pdfs = [file for file in listed[str(issue)] if is_pdf(file.name)] + self._planned.get(issue, [])
            found[issue] = sorted(
                [*map(Stray.of, pdfs), *self._in_ftp.get(issue, ())], key=lambda file: file.name
            )
        return found

    def _recorded(self, issues: Sequence[IssueKey]) -> dict[IssueKey, dict[str, str]]:
        """Return the recorded MD5s of each issue's pages by name."""
        records, found = self._config.records, {issue: dict[str, str]() for issue in issues}
        read = {issue: record for issue, record in self._reader.read(issues).items() if record.files}
        for issue, record in read.items():
            taken = {key: md5 for key, (md5, fate, _) in record.files.items() if fate != IGNORED}
            found[issue] = {
                key.removesuffix(f" ({md5})").rpartition("/")[2]: md5 for key, md5 in taken.items()
            }
        for issue, ids in records.sip_ids([issue for issue in issues if issue not in read]).items():
            # A damaged record stops its own issue, and need not stop the next thirteen.
            with suppress(BlockedError):
                sips = records.packaged(issue) if ids else []
                found[issue] = {name: md5 for sip in sips for name, md5 in sip.streams.items()}
        return found

    def _md5(self, file: Stray) -> str:
        return facts.md5 if (facts := self._just_read.get(file)) else self._read_md5(file)

    def _md5_of_file(self, file: Stray) -> str:
        """Return a file's MD5, or "" if it has gone or is somewhere that only sorting can reach."""
        try:
            location = locate(file.place, self._config.access)
            return location.md5() if location.exists() else ""  # opening a pipe would never return
        except OSError:
            return ""

    def _codes_on(self, day: date) -> frozenset[str]:
        self._list_codes([day])
        return self._codes[day]

    def _list_codes(self, days: Collection[date]) -> None:
        if new := {compact(day): day for day in days if day not in self._codes}:
            in_sorted = self._config.source.folders_in_each(new)
            recorded = self._config.records.codes_on(new.values())
            for name, day in new.items():
                self._codes[day] = frozenset(
                    [*in_sorted[name], *recorded[day], *self._codes_in_ftp.get(day, ())]
                )

    @cached_property
    def _all_days(self) -> set[date]:
        """Every day that has an issue anywhere."""
        in_sorted = filter(None, map(compact_date, self._config.source.folders()))
        return {*in_sorted, *self._config.records.days(), *self._codes_in_ftp}

    @cached_property
    def _days(self) -> dict[str, list[date]]:
        """Those days by MMdd."""
        return _grouped(self._all_days, lambda day: f"{day:%m%d}")

    @cached_property
    def _in_ftp(self) -> dict[IssueKey, list[Stray]]:
        """The well-named PDFs that were not sorted."""
        files = (file for one in self._left for file in one.files)
        return {
            issue: files
            for issue, files in _grouped(files, partial(_issue_of, self._config.scheme)).items()
            if issue
        }

    @cached_property
    def _codes_in_ftp(self) -> dict[date, list[str]]:
        by_day = _grouped([*self._in_ftp, *self._planned], lambda issue: issue.day)
        return {day: [issue.code for issue in issues] for day, issues in by_day.items()}

    @cached_property
    def _strays(self) -> Strays:
        scheme = self._config.scheme
        files = [file for one in self._left for file in one.files if not _issue_of(scheme, file)]
        for group in self._unsorted_groups:
            pages = [scheme.page(name) for name in group.files]
            # With a first page it is an issue of another title, unless only the letter case differs.
            is_an_issue = group.issue and group.issue.code.isupper() and not group.issues
            if not (is_an_issue and any(page and page.number == 1 for page in pages)):
                files += [Stray.of(group.files[name]) for name in group.unsettled]
        return Strays(files, scheme)


def _issue_of(scheme: NamingScheme, file: Stray) -> IssueKey | None:
    page = None if file.is_an_upload else scheme.read(file.place)
    return IssueKey(page.day, page.code) if page else None


def _grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)

"""The facts from outside an issue's folder that its checks need: stray files, and the title's other issues.

An issue is looked for in the FTP folder, the sorted folder and the records alike, so the facts are the same
whichever issue is packaged first.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeVar

from tasks.common.errors import BlockedError
from tasks.common.storage import Entry, locate
from tasks.common.text import digest
from tasks.newspapers.checks.lengths import WEEKS_COMPARED, Extent, extent_of
from tasks.newspapers.findings import COPIED_ISSUE
from tasks.newspapers.history.packaging_record import IssueRecord
from tasks.newspapers.naming.names import IssueKey, compact, compact_date, is_pdf, parse_page_name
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
from tasks.newspapers.packaging.sip.verdicts import Facts
from tasks.newspapers.packaging.survey import IssueSurvey
from tasks.newspapers.review.unsorted import UnsortedGroup
from tasks.newspapers.sorting.left_behind import LeftBehind, UnsortedPage
from tasks.newspapers.sorting.links import hidden_in

Item = TypeVar("Item")
Key = TypeVar("Key")

# A copy of an issue from further back is found by its front page, in the records.
_DAYS_COMPARED = 35
_ISSUES_REMEMBERED = 20_000


@dataclass(frozen=True)
class Surroundings:
    """What lies outside one issue's folder and bears on its checks.

    `earlier` has the issues of the same weekday, and `md5s` those of each stray PDF by its place.

    `alike` has the MD5s of the pages of other issues that share any with this one. `links` are those behind
    which any of its pages may lie.
    """

    strays: Sequence[Suspect] = ()
    unsorted: UnsortedPage | None = None
    earlier: Sequence[Extent] = ()
    links: Sequence[str] = ()
    md5s: Mapping[str, str] = field(default_factory=dict)
    alike: Mapping[IssueKey, Collection[str]] = field(default_factory=dict)

    @property
    def fingerprint(self) -> str:
        """A digest of what is known without reading a page."""
        extents = [sorted(extent.items()) for extent in self.earlier]
        return digest([suspect.file for suspect in self.strays], self.unsorted, extents, *self.links)


class _IssueSummary(NamedTuple):
    """What the checks need of another issue.

    `md5s` are those on record. Of an issue with no record, `samples` are its first and middle files.

    `loose` has its files if it has no first page.
    """

    extent: Extent
    md5s: frozenset[str]
    samples: Sequence[Stray]
    loose: Sequence[Stray]


class OtherIssues:
    """Finds each issue's surroundings. Another issue is looked up once in a run, and only when needed.

    `planned` has the pages that a dry run of sorting would have put in each issue's folder.
    """

    def __init__(
        self,
        config: PackagingConfig,
        left: Sequence[LeftBehind],
        groups: Iterable[UnsortedGroup],
        planned: Mapping[IssueKey, list[Entry]],
    ) -> None:
        self._planned = planned
        self._config, self._left, self._unsorted_groups = config, left, list(groups)
        self.unfinished = {issue: page for one in left for issue, page in one.unfinished.items()}
        self._summary_of = lru_cache(_ISSUES_REMEMBERED)(self._look_up)
        self._codes_on = lru_cache(_ISSUES_REMEMBERED)(self._list_codes)
        self._has_a_first_page = lru_cache(_ISSUES_REMEMBERED)(self._look_for_a_first_page)
        self._md5 = lru_cache(_ISSUES_REMEMBERED)(self._read_md5)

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
        codes, hidden = codes_of(issue, self._config.supplements), hidden_in(self._config.source / str(issue))
        files = [
            *self._strays.near(issue.day),
            *self._in_ftp.get(issue, ()),
            *self._loose_near(issue, codes),
            *beside,
            *hidden.files,
        ]
        found = [one for file in sorted(set(files)) for one in suspects(file, issue.day, codes)]
        earlier = [summary.extent for _, summary in self._before(issue, range(7, 7 * WEEKS_COMPARED + 1, 7))]
        links = {link for one in self._left for link, issues in one.links.items() if issue in issues}
        return Surroundings(found, self.unfinished.get(issue), earlier, sorted({*links, *hidden.unknown}))

    def of(self, survey: IssueSurvey, facts: Facts) -> Surroundings:
        """Return an issue's surroundings."""
        known = self._by_name(survey.issue, survey.sources)
        sizes = {file.size for file in facts.values()}
        md5s = {one.file.place: self._md5(one.file) for one in known.strays if one.file.size in sizes}
        return replace(known, md5s=md5s, alike=self._alike(survey, facts))

    def _alike(self, survey: IssueSurvey, facts: Facts) -> dict[IssueKey, Collection[str]]:
        issue, md5s = survey.issue, {file.md5 for file in facts.values()}
        sizes = {file.size for file in facts.values()}
        back = {*range(1, _DAYS_COMPARED + 1), *range(7, 7 * WEEKS_COMPARED + 1, 7)}
        others = dict(self._before(issue, sorted(back)))
        for front in {facts[job.pages[0].key].md5 for job in survey.jobs if job.pages}:
            if (other := self._config.records.with_front_page(front)) and other.day != issue.day:
                others[other] = self._summary_of(other)
        alike: dict[IssueKey, Collection[str]] = {}
        for other, summary in others.items():
            if not md5s.isdisjoint(summary.md5s):
                alike[other] = summary.md5s
            elif any(file.size in sizes and self._md5(file) in {"", *md5s} for file in summary.samples):
                # In this order, since --move records a page before it deletes it.
                alike[other] = {*map(self._md5, self._files(other)), *self._recorded(other).values()}
        return alike

    def _before(self, issue: IssueKey, days: Iterable[int]) -> Iterator[tuple[IssueKey, _IssueSummary]]:
        for back in days:
            if back < issue.day.toordinal() and issue.code in self._codes_on(
                day := issue.day - timedelta(back)
            ):
                yield (other := IssueKey(day, issue.code)), self._summary_of(other)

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
                yield from self._summary_of(other).loose

    def _look_for_a_first_page(self, issue: IssueKey) -> bool:
        """Return whether a page 1 is sorted: far quicker than looking the issue up, and nearly always so."""
        return bool((self._config.source / str(issue)).walk(lambda name: name.endswith("-001.pdf")))

    def _look_up(self, issue: IssueKey) -> _IssueSummary:
        files, recorded = self._files(issue), self._recorded(issue)
        by_name = {name: Stray(f"{self._config.source}/{issue}/{name}", 0, 0) for name in recorded}
        by_name |= {file.name: file for file in files}
        pages = [page for name in by_name if (page := parse_page_name(name))]
        samples = [file for file in files if file.name not in recorded]
        return _IssueSummary(
            extent_of(page for page in pages if page.code == issue.code),
            frozenset(recorded.values()),
            samples[:1] + samples[len(samples) // 2 :][:1],
            [] if any(page.number == 1 for page in pages) else list(by_name.values()),
        )

    def _files(self, issue: IssueKey) -> list[Stray]:
        in_sorted = map(
            Stray.of, (self._config.source / str(issue)).walk(is_pdf) + self._planned.get(issue, [])
        )
        return sorted([*in_sorted, *self._in_ftp.get(issue, ())], key=lambda file: file.name)

    def _recorded(self, issue: IssueKey) -> dict[str, str]:
        """Return the recorded MD5s of an issue's pages by name."""
        records = self._config.records
        # A damaged record stops its own issue, and need not stop the next thirteen.
        with suppress(BlockedError):
            if (record := records.issue(issue)) and record.files:
                taken = {key: md5 for key, (md5, fate, _) in record.files.items() if fate != IGNORED}
                return {key.removesuffix(f" ({md5})").rpartition("/")[2]: md5 for key, md5 in taken.items()}
            return {name: md5 for sip in records.packaged(issue) for name, md5 in sip.streams.items()}
        return {}

    def _read_md5(self, file: Stray) -> str:
        """Return a file's MD5, or "" if it has gone or is somewhere that only sorting can reach."""
        try:
            location = locate(file.place, self._config.access)
            return location.md5() if location.exists() else ""  # opening a pipe would never return
        except OSError:
            return ""

    def _list_codes(self, day: date) -> frozenset[str]:
        in_sorted = (self._config.source / compact(day)).folders()
        return frozenset([*in_sorted, *self._config.records.codes_on(day), *self._codes_in_ftp.get(day, ())])

    @cached_property
    def _days(self) -> dict[str, list[date]]:
        """Every day that has an issue anywhere, by MMdd."""
        in_sorted = filter(None, map(compact_date, self._config.source.folders()))
        days = {*in_sorted, *self._config.records.days(), *self._codes_in_ftp}
        return _grouped(days, lambda day: f"{day:%m%d}")

    @cached_property
    def _in_ftp(self) -> dict[IssueKey, list[Stray]]:
        """The well-named PDFs that were not sorted."""
        files = (file for one in self._left for file in one.files)
        return {issue: files for issue, files in _grouped(files, _issue_of).items() if issue}

    @cached_property
    def _codes_in_ftp(self) -> dict[date, list[str]]:
        by_day = _grouped([*self._in_ftp, *self._planned], lambda issue: issue.day)
        return {day: [issue.code for issue in issues] for day, issues in by_day.items()}

    @cached_property
    def _strays(self) -> Strays:
        files = [file for one in self._left for file in one.files if not _issue_of(file)]
        for group in self._unsorted_groups:
            pages = [parse_page_name(name) for name in group.files]
            # With a first page it is an issue of another title, unless only the letter case differs.
            is_an_issue = group.issue and group.issue.code.isupper() and not group.issues
            if not (is_an_issue and any(page and page.number == 1 for page in pages)):
                files += [Stray.of(group.files[name]) for name in group.unsettled]
        return Strays(files)


def _issue_of(file: Stray) -> IssueKey | None:
    page = None if file.is_an_upload else parse_page_name(file.name)
    return IssueKey(page.day, page.code) if page else None


def _grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)

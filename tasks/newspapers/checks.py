"""Whether a job's pages make a sound SIP. Every check runs, so that all problems show at once."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tasks.common.findings import FindingKind
from tasks.common.pdf import PdfFacts
from tasks.newspapers import findings
from tasks.newspapers.decisions import Effects
from tasks.newspapers.jobs import Job, Page
from tasks.newspapers.names import PageName, renumbered
from tasks.newspapers.rules import Option, Rule
from tasks.newspapers.sheet.titles import BLANK_ROW


class FileFacts(NamedTuple):
    """What reading a file showed. `modified` is in nanoseconds since 1970."""

    size: int
    md5: str
    modified: int
    pdf: PdfFacts


class Problem(NamedTuple):
    kind: FindingKind
    files: tuple[str, ...] = ()
    detail: str = ""

    @property
    def message(self) -> str:
        return self.detail or self.kind.meaning


class Gap(NamedTuple):
    """`is_filled` is None until someone accepts the gap or has sheets put in it."""

    before: Page | None
    after: Page
    expected: int
    is_filled: bool | None

    @property
    def is_settled(self) -> bool:
        return self.is_filled is not None

    @property
    def missing(self) -> range:
        return range(self.expected, self.after.id.number)

    @property
    def pages(self) -> str:
        letters, missing = self.after.id.letters, self.missing
        return f"{letters}{self.expected}" + (f" to {letters}{missing[-1]}" if len(missing) > 1 else "")

    def __str__(self) -> str:
        if not self.missing:
            return f"The numbers start at {self.after.id.label}."
        start = "Pages {} are" if len(self.missing) > 1 else "Page {} is"
        return f"{start.format(self.pages)} missing from section {self.after.id.section}."


@dataclass
class Verdict:
    """Files are named by their keys."""

    streams: list[Page] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    invalid: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    superseded: list[str] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    differs_from: list[str] = field(default_factory=list)

    @property
    def sheets(self) -> dict[str, list[str]]:
        """The names of the sheets that fill gaps, by the page that follows them."""
        return {
            gap.after.key: [renumbered(gap.after.name, number) for number in gap.missing]
            for gap in self.gaps
            if gap.is_filled
        }

    def files_with(self, *kinds: FindingKind) -> list[str]:
        return [key for problem in self.problems if problem.kind in kinds for key in problem.files]


def check(
    job: Job,
    facts: Mapping[str, FileFacts],
    unrecognised: Sequence[str],
    not_pdfs: Sequence[str],
    decided: Effects,
) -> Verdict:
    if job.failure:
        return Verdict(problems=[Problem(job.failure)])
    wanted = [page for page in job.pages if page.key not in decided.rejected]
    rejected = [page.key for page in job.pages if page.key in decided.rejected]
    verdict = Verdict(superseded=rejected + _superseded(wanted, facts))
    problems = verdict.problems
    problems += [Problem(findings.INVALID_PAGE_FILENAME, (key,)) for key in unrecognised]
    if not_pdfs and Rule.NON_PDF_FILE_IS_ERROR in job.switches:
        problems.append(Problem(findings.INCOMPREHENSIBLE_FILE, tuple(not_pdfs)))
    if job.row == BLANK_ROW:
        problems.append(Problem(findings.NO_MATCHING_SIP_DEFINITION))
    strays = [page for page in job.ignored if page.id.section not in job.editions]
    if strays and Rule.REQUIRED_ALL_SECTIONS_IN_SIP in job.switches:
        sections = "+".join(sorted({page.id.section for page in strays}))
        detail = f"Section {sections} is not in the row's section_codes."
        problems.append(Problem(findings.UNPROCESSABLE_FILES, tuple(page.key for page in strays), detail))
    _check_files(job, facts, verdict, decided)
    if Rule.MISSING_SEQUENCE_IS_ERROR in job.switches:
        _check_gaps(job, facts, verdict, decided)
    if Rule.MANUAL in job.switches and not decided.approved:
        problems.append(Problem(findings.MANUAL_PROCESSING_REQUIRED))
    if not verdict.streams:
        problems.append(Problem(findings.NO_MATCHING_SIP_DEFINITION, detail="The SIP would have no pages."))
    return verdict


def wants_thumbnail_page(job: Job, verdict: Verdict) -> bool:
    return (
        bool(job.pages)
        and Option.GENERATE_PROCESSED_PDF_THUMBNAILS_PAGE in job.switches
        and (bool(verdict.problems) or Option.ALWAYS_GENERATE_THUMBNAIL_PAGE in job.switches)
    )


def _superseded(pages: Sequence[Page], facts: Mapping[str, FileFacts]) -> list[str]:
    """Empty or invalid files whose page was sent again, and is now valid."""
    resent: dict[PageName, int] = {}
    for page in pages:
        if not facts[page.key].pdf.problem:
            resent[page.id] = max(resent.get(page.id, 0), facts[page.key].modified)
    return [
        page.key
        for page in pages
        if facts[page.key].pdf.problem and page.id in resent and resent[page.id] >= facts[page.key].modified
    ]


def _check_files(job: Job, facts: Mapping[str, FileFacts], verdict: Verdict, decided: Effects) -> None:
    first_seen: dict[PageName, Page] = {}
    superseded = set(verdict.superseded)
    for page in job.pages:
        if page.key in superseded:
            continue
        file, problem = facts[page.key], None
        if (first := first_seen.setdefault(page.id, page)) is not page:
            problem = Problem(findings.DUPLICATE_FILE, (page.key,), f"It is the same page as {first.key}.")
        else:
            verdict.streams.append(page)
            by_rule = file.size == 0 and Rule.ZERO_LENGTH_PDF_REPLACED_WITH_PAGE_UNAVAILABLE in job.switches
            if by_rule or page.key in decided.unavailable:
                verdict.replaced.append(page.key)
            if page.key in decided.unavailable or page.key in decided.accepted:
                continue
            if file.size == 0:
                problem = Problem(findings.FILE_OF_LENGTH_ZERO, (page.key,))
            elif file.pdf.problem:
                problem = Problem(findings.INVALID_PDF, (page.key,), f"Not a valid PDF: {file.pdf.problem}.")
        if problem:
            verdict.problems.append(problem)
            verdict.invalid.append(page.key)


def gaps(pages: Sequence[PageName], editions: Collection[str] = ()) -> Iterator[tuple[int, int]]:
    """The position of each page that has an unexpected number, and the number that was expected."""
    previous = None
    for position, page in enumerate(pages):
        expected = 1
        if previous and previous.letters == page.letters:
            both_editions = previous.section in editions and page.section in editions
            if previous.section == page.section or both_editions:
                expected = previous.number + 1
        if page.number != expected:
            yield position, expected
        previous = page


def starts_a_wrap(page: PageName, position: int) -> bool:
    """Wraps and other inserts are numbered from 400 or 401, 500 or 501, and so on."""
    return position > 0 and page.number >= 400 and page.number % 100 in (0, 1)


def _check_gaps(job: Job, facts: Mapping[str, FileFacts], verdict: Verdict, decided: Effects) -> None:
    own = [page for page in verdict.streams if page.rank == 0]
    wraps_allowed = Rule.NUMERIC_STARTS_IN_HUNDREDS_NOT_CONSIDERED_SEQUENCE_SKIPS in job.switches
    after_gap, missing = [], []
    for position, expected in gaps([page.id for page in own], job.editions):
        page = own[position]
        if wraps_allowed and starts_a_wrap(page.id, position):
            continue
        gap = Gap(
            own[position - 1] if position else None, page, expected, decided.gaps.get((page.id, expected))
        )
        if gap.is_settled:
            verdict.gaps.append(gap)
            continue
        after_gap.append(page.key)
        excused = (
            Rule.MISSING_SEQUENCE_DOUBLE_WIDE_IS_IGNORED in job.switches
            and page.id.number == expected + 1
            and position > 0
            and _one_is_a_spread(facts[own[position - 1].key].pdf, facts[page.key].pdf)
        )
        if not excused:
            verdict.gaps.append(gap)
            missing.append(f"{gap.pages} before {page.name}")
    if missing:
        detail = f"Expected page {'; '.join(missing)}."
        verdict.problems.append(Problem(findings.MISSING_SEQUENCE_FILES, tuple(after_gap), detail))


def _one_is_a_spread(previous: PdfFacts, this: PdfFacts) -> bool:
    def near(numerator: int, denominator: int, tenths: int) -> bool:
        # In whole numbers, since floats blur "strictly within 0.1".
        return abs(10 * numerator - tenths * denominator) < denominator

    return (
        not (previous.problem or this.problem)
        and near(previous.height, this.height, 10)
        and (near(previous.width, this.width, 20) or near(previous.width, this.width, 5))
    )

"""Which of a job's files make its SIP, and what is wrong with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tasks.common.findings import FindingKind
from tasks.common.formats.pdf import PdfFacts
from tasks.common.gate import Problem
from tasks.newspapers.naming.names import PageName
from tasks.newspapers.naming.scheme import NamingScheme, default_scheme
from tasks.newspapers.packaging.sip.jobs import SipJob
from tasks.newspapers.packaging.sip.page_file import PageFile
from tasks.newspapers.packaging.sip.sequence import Gap, PageSequence, parts
from tasks.newspapers.review.decisions import DecisionEffects
from tasks.newspapers.sheet.rules import Option, Rule
from tasks.newspapers.sheet.supplements import Supplements


class FileFacts(NamedTuple):
    """What reading a file showed. `modified` is in nanoseconds since 1970.

    A sound file of several pages has a digest of each in `page_digests`, which is empty for a blank one.
    """

    size: int
    md5: str
    modified: int
    pdf: PdfFacts
    page_digests: tuple[str, ...] = ()

    @property
    def is_blank(self) -> bool:
        """Whether nothing is printed on any of its pages."""
        return self.pdf.is_blank and not any(self.page_digests)


Facts = Mapping[str, FileFacts]


@dataclass
class SipVerdict:
    """The pages of one SIP, and what its checks found.

    Files are named by their keys. `problems` hold the SIP back, and `notes` do not.

    `beside_spreads` has the pages that follow a number which a spread stands for.
    """

    streams: list[PageFile] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)
    invalid: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    superseded: list[str] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    beside_spreads: list[str] = field(default_factory=list)
    differs_from: list[str] = field(default_factory=list)
    scheme: NamingScheme = field(default_factory=default_scheme)

    @property
    def sheets(self) -> dict[str, list[str]]:
        """The names of the sheets that fill gaps, by the page that follows them."""
        return {
            gap.after.key: [self.scheme.renumbered(gap.after.name, number) for number in gap.missing]
            for gap in self.gaps
            if gap.is_filled
        }

    def files_with(self, *kinds: FindingKind) -> list[str]:
        """Return the files that have a problem of these kinds."""
        return [key for problem in self.problems if problem.kind in kinds for key in problem.files]


def lay_out(job: SipJob, facts: Facts, decided: DecisionEffects, supplements: Supplements) -> SipVerdict:
    """Return the pages that the SIP would have, and its gaps, before any check."""
    # Editions that are named apart share their PageNames, and a choice within one is none within another.
    chosen = {
        page.id for page in job.pages if page.key in decided.chosen and page.key not in decided.rejected
    }
    rejected = [page.key for page in job.pages if page.key in decided.rejected and page.id in chosen]
    wanted = [page for page in job.pages if page.key not in rejected]
    verdict = SipVerdict(superseded=rejected + _superseded(wanted, facts), scheme=job.scheme)
    superseded, first = set(verdict.superseded), dict[PageName, PageFile]()
    for page in job.pages:
        if page.key not in superseded:
            first.setdefault(page.id, page)
    verdict.streams = list(first.values())
    by_rule = Rule.ZERO_LENGTH_PDF_REPLACED_WITH_PAGE_UNAVAILABLE in job.switches
    verdict.replaced = [
        page.key
        for page in verdict.streams
        if (by_rule and facts[page.key].size == 0) or page.key in decided.unavailable
    ]
    if job.switches >= {Rule.MISSING_SEQUENCE_IS_ERROR, Rule.IS_MULTI_PDF_FILES}:
        pdfs = {page.key: facts[page.key].pdf for page in verdict.streams}
        for part in parts(verdict.streams, supplements):
            for whole, rest in PageSequence(job, part, pdfs).gaps():
                _add_gap(verdict, whole, rest, decided)
    return verdict


def _add_gap(verdict: SipVerdict, whole: Gap, rest: Gap | None, decided: DecisionEffects) -> None:
    # A decision names its first missing number, and settles the gap from there.
    for gap in filter(None, (rest, whole)):
        if (is_filled := decided.gaps.get((gap.after.id, gap.expected))) is not None:
            verdict.gaps.append(gap._replace(is_filled=is_filled))
            return
    if rest:
        verdict.gaps.append(rest)
    else:
        verdict.beside_spreads.append(whole.after.key)


def wants_thumbnail_page(job: SipJob, verdict: SipVerdict) -> bool:
    """Return whether the SIP gets a thumbnail page."""
    return (
        bool(job.pages)
        and Option.GENERATE_PROCESSED_PDF_THUMBNAILS_PAGE in job.switches
        and (bool(verdict.problems) or Option.ALWAYS_GENERATE_THUMBNAIL_PAGE in job.switches)
    )


def _superseded(pages: Sequence[PageFile], facts: Facts) -> list[str]:
    """Return the empty or invalid files whose page was sent again, and is now valid."""
    resent: dict[PageName, int] = {}
    for page in pages:
        if not facts[page.key].pdf.problem:
            resent[page.id] = max(resent.get(page.id, 0), facts[page.key].modified)
    return [
        page.key
        for page in pages
        if facts[page.key].pdf.problem and page.id in resent and resent[page.id] >= facts[page.key].modified
    ]

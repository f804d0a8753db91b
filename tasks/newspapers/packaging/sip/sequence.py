"""Gaps in the numbering of pages."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from tasks.common.formats.pdf import PdfFacts
from tasks.newspapers.naming.names import PageName
from tasks.newspapers.packaging.sip.jobs import SipJob
from tasks.newspapers.packaging.sip.page_file import PageFile
from tasks.newspapers.sheet.rules import Rule
from tasks.newspapers.sheet.supplements import Supplements

FIRST_OF_A_WRAP = 400


class Gap(NamedTuple):
    """A break in the page numbers, between two pages.

    `is_filled` is None until someone accepts the gap or has sheets put in it.
    """

    before: PageFile | None
    after: PageFile
    missing: range
    is_filled: bool | None = None

    @property
    def expected(self) -> int:
        return self.missing.start

    @property
    def is_settled(self) -> bool:
        return self.is_filled is not None

    @property
    def pages(self) -> str:
        letters, missing = self.after.id.letters, self.missing
        return f"{letters}{self.expected}" + (f" to {letters}{missing[-1]}" if len(missing) > 1 else "")

    def __str__(self) -> str:
        page = self.after.id
        if not self.missing:
            return f"The numbers start at {page.label}."
        start = "Pages {} are" if len(self.missing) > 1 else "Page {} is"
        part = f"the insert {page.code}" if self.after.rank else f"section {page.section}"
        part = part if self.after.rank or page.section else "the paper"
        return f"{start.format(self.pages)} missing from {part}."


def gaps(pages: Sequence[PageName], editions: Collection[str] = ()) -> Iterator[tuple[int, int]]:
    """Yield the position of each page that has an unexpected number, and the number that was expected."""
    previous = None
    for position, page in enumerate(pages):
        expected = previous.number + 1 if previous and _run_on(previous, page, editions) else 1
        if page.number != expected:
            yield position, expected
        previous = page


def _run_on(one: PageName, other: PageName, editions: Collection[str]) -> bool:
    """Return whether two pages are numbered in one series."""
    both_editions = one.section in editions and other.section in editions
    return one.letters == other.letters and (one.section == other.section or both_editions)


def starts_a_wrap(page: PageName, position: int) -> bool:
    """Return whether a page starts a wrap or other insert, numbered from 400 or 401, 500 or 501..."""
    return position > 0 and page.number >= FIRST_OF_A_WRAP and page.number % 100 in (0, 1)


def parts(pages: Sequence[PageFile], supplements: Supplements) -> list[list[PageFile]]:
    """Return the paper's own pages, and those of each insert. An insert's stand-in counts as the insert."""
    stand_ins = {code: other for other, insert in supplements.items() for code in insert.stands_in_for}
    found = defaultdict(list)
    for page in pages:
        found[stand_ins.get(page.id.code, page.id.code) if page.rank else ""].append(page)
    return list(found.values())


class PageSequence:
    """The pages of one part of a SIP, in order, with what their files showed."""

    def __init__(self, job: SipJob, pages: Sequence[PageFile], pdfs: Mapping[str, PdfFacts]) -> None:
        self._job, self._pages, self._pdfs = job, pages, pdfs
        breaks = gaps([page.id for page in pages], job.editions)
        if Rule.NUMERIC_STARTS_IN_HUNDREDS_NOT_CONSIDERED_SEQUENCE_SKIPS in job.switches:
            breaks = (one for one in breaks if not starts_a_wrap(pages[one[0]].id, one[0]))
        self._breaks = dict(breaks)

    def gaps(self) -> Iterator[tuple[Gap, Gap | None]]:
        """Yield each break in the numbers, and what is left of it once spreads have their second number."""
        for position, expected in self._breaks.items():
            page, before = self._pages[position], self._pages[position - 1] if position else None
            whole = rest = range(expected, page.id.number)
            if before and _run_on(before.id, page.id, self._job.editions):
                start = expected + self.pages_after(position - 1)
                rest = range(start, page.id.number - self._stands_for_the_one_before(position))
            yield Gap(before, page, whole), Gap(before, page, rest) if rest or not whole else None

    def pages_after(self, position: int) -> int:
        """Return how many of the numbers after its own a file stands for."""
        page = self._pages[position]
        named, pdf = page.parts.last - page.id.number, self._pdfs[page.key]
        if named and not pdf.problem and named == pdf.pages - 1:
            return named
        return int(self._is_a_spread(position) and not self._stands_for_the_one_before(position))

    def _stands_for_the_one_before(self, position: int) -> bool:
        """Return whether a spread covers the number before its own.

        A spread is an even page and the next, unless the only gap beside it is on its other side.
        """
        page = self._pages[position]
        has_room_before, has_room_after = (self._follows_a_gap(at) for at in (position, position + 1))
        if not has_room_before or page.parts.last > page.id.number:
            return False
        return self._is_a_spread(position) and (page.id.number % 2 == 1 or not has_room_after)

    def _follows_a_gap(self, position: int) -> bool:
        return self._breaks.get(position, 1) > 1

    def _is_a_spread(self, position: int) -> bool:
        """Return whether a page is twice as wide as another, and not upright like one beside a half cover."""
        page = self._pages[position]
        pdf = self._pdfs[page.key]
        is_allowed = Rule.MISSING_SEQUENCE_DOUBLE_WIDE_IS_IGNORED in self._job.switches
        if not is_allowed or pdf.problem or 10 * pdf.width < 9 * pdf.height:
            return False
        others = (self._pdfs[one.key] for one in self._pages if _run_on(one.id, page.id, self._job.editions))
        return any(_is_twice_as_wide(pdf, other) for other in others if not other.problem)


def _is_twice_as_wide(pdf: PdfFacts, other: PdfFacts) -> bool:
    # Within a tenth, in whole numbers, since floats blur "strictly within".
    return (
        abs(10 * pdf.height - 10 * other.height) < other.height
        and abs(10 * pdf.width - 20 * other.width) < 2 * other.width
    )

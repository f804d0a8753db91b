"""Whether an issue is unusually short, going by the page counts of earlier ones."""

import statistics
from collections.abc import Iterable, Mapping, Sequence

from tasks.newspapers.naming.names import PageName
from tasks.newspapers.packaging.sip.sequence import FIRST_OF_A_WRAP

WEEKS_COMPARED = 13
FEWEST_COMPARED = 4
# Among this many that never varied, any fewer pages are unusual.
_STEADY = 10
_LOWEST_SHARE, _DEVIATIONS = 0.7, 4


# The last page number of each series, by its section and letters.
Extent = Mapping[tuple[str, str], int]


def extent_of(pages: Iterable[PageName]) -> Extent:
    """Return the last page number of each series.

    Last numbers, unlike counts of files, are the same with spreads, gaps and second versions.
    """
    extent: dict[tuple[str, str], int] = {}
    for page in (page for page in pages if page.number < FIRST_OF_A_WRAP):
        extent[page.section, page.letters] = max(page.number, extent.get((page.section, page.letters), 0))
    return extent


def is_unusually_short(pages: int, earlier: Sequence[int]) -> bool:
    """Return whether an issue of so many pages is suspiciously short.

    `earlier` has the counts of the same weekday, and may itself have issues that were cut short.

    A press adds and drops whole sheets of two or four pages, but an upload stops anywhere. So a count that
    the title's sheets do not give is unusual if it is a little short, and any other if it is far too low.
    """
    if len(earlier) < FEWEST_COMPARED or pages >= max(earlier):
        return False
    usual, odd = statistics.median_low(earlier), sum(count % 2 for count in earlier)
    # One odd count may have been a fault, and two are the title's way.
    if pages % 2 and odd < 2:
        return True
    if earlier.count(pages) > 1:
        return False
    if pages < min(earlier):
        is_steady = len(earlier) >= _STEADY and min(earlier) == max(earlier)
        if is_steady or (pages % 4 and not any(count % 4 for count in earlier)):
            return True
    deviation = statistics.fmean(sorted(abs(count - usual) for count in earlier)[:-1])
    return pages < min(usual * _LOWEST_SHARE, usual - _DEVIATIONS * deviation) or 2 * pages < usual

"""Pages whose number lies so far beyond the others that it is more likely wrong than the gap is real."""

from collections import defaultdict
from collections.abc import Iterable

from tasks.newspapers.naming.scheme import NamingScheme

# A shorter gap is as likely to be a lost page or spread.
FEWEST_SKIPPED = 4


def far_pages(names: Iterable[str], scheme: NamingScheme) -> list[str]:
    """Return the names of the pages that follow a long gap, and that no page follows closely."""
    sections: dict[tuple[str, str, str], dict[int, str]] = defaultdict(dict)
    for name in names:
        if page := scheme.page(name):
            sections[page.code, page.section, page.letters][page.number] = name
    return [
        name
        for pages in sections.values()
        for number, name in sorted(pages.items())
        if number > FEWEST_SKIPPED
        and not any(number - skipped in pages for skipped in range(1, FEWEST_SKIPPED + 1))
        and not (number + 1 in pages or number + 2 in pages)
    ]

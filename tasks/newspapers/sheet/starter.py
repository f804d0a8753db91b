"""A first spreadsheet for a publisher, from the names of its files."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from tasks.common.formats.tables import Table
from tasks.newspapers.naming.names import NameParts
from tasks.newspapers.sheet.rules import ProcessingType

_COLUMNS = [
    *("MMSID", "title_parent", "processing_type", "title_code", "supplement_title_codes"),
    *("edition_codes", "section_codes", "Access", "Magazine"),
]
_ADVICE = (
    "# Fill in MMSID (as text), title_parent and Access. For a supplement, list its code in its paper's row."
)


def starter_sheet(names: Iterable[NameParts]) -> Table:
    """Return a row for each title. Its sections come in the order of how many pages they have."""
    sections = defaultdict[str, Counter[str]](Counter)
    for parts in names:
        sections[parts.page.code][parts.page.section] += 1
    rows = []
    for code, counts in sorted(sections.items()):
        listed = "+".join(section for section, _ in counts.most_common() if section)
        rows.append(["", code, ProcessingType.PARENT_GROUPING.value, code, "", "", listed, "", "0"])
    table = Table(list(_COLUMNS), list(enumerate(rows, 1)))
    table.comments.append(_ADVICE)
    return table

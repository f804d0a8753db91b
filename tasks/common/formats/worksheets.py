"""A worksheet as Excel shows it, from one that openpyxl has opened read-only."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple
from xml.parsers import expat

from tasks.common.errors import UsageError

EXCEL_DIGITS = 15
_NOT_CODES = re.compile(r'"[^"]*"|\[[^\]]*\]|\\.')
_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')
_BYTES_AT_ONCE, _LONGEST_FORMULA = 1 << 20, 16 << 10
# Zeros with text before them, such as 00000 or "HB-"0000.
_PADDED = re.compile(r'((?:"[^"]*"|\\.)*)(0+)(?:;@)?')


def check_calculated(sheet: Any, name: object) -> None:
    """Refuse formulas that have no stored result, as a script writes them. They would be read as empty."""
    with sheet._get_source() as xml:  # openpyxl gives either formulas or results
        piece = b""
        while more := xml.read(_BYTES_AT_ONCE):
            if _UNCALCULATED.search(piece := piece[-_LONGEST_FORMULA:] + more):
                raise UsageError(
                    f"{name} has formulas that were never calculated.",
                    "Open it in a spreadsheet program, and save it again.",
                )


class Layout(NamedTuple):
    """What a worksheet shows besides its values. Rows are numbered from 1, and columns from 0."""

    hidden: set[int]
    """The rows that are hidden or filtered out."""
    merged: dict[int, dict[int, int]]
    """By their first row and then their column, the last row of the cells that are merged downwards."""


def layout_of(sheet: Any) -> Layout:
    """Return a worksheet's hidden rows and merged cells."""
    from openpyxl.utils import range_boundaries

    layout, number = Layout(set(), {}), 0

    def note(tag: str, attributes: dict[str, str]) -> None:
        nonlocal number
        if (name := tag.rpartition(":")[2]) == "row":
            number = int(attributes.get("r", number + 1))
            if attributes.get("hidden") in ("1", "true"):
                layout.hidden.add(number)
        elif name == "mergeCell":
            left, top, _, bottom = range_boundaries(attributes["ref"])
            if left and top and bottom and bottom > top:
                layout.merged.setdefault(top, {})[left - 1] = bottom

    parser = expat.ParserCreate()
    parser.StartElementHandler = note
    with sheet._get_source() as xml:  # read-only, openpyxl does not tell
        parser.ParseFile(xml)
    return layout


def fill_merged(rows: Iterable[tuple[int, list[str]]], layout: Layout) -> None:
    """Repeat a merged cell in each of these rows that it spans. A workbook has it only in the first."""
    spanning = dict[int, tuple[int, str]]()
    for number, cells in rows:
        spanning = {column: (last, text) for column, (last, text) in spanning.items() if last >= number}
        for column, (_, text) in spanning.items():
            cells += [""] * (column + 1 - len(cells))
            cells[column] = text
        for column, last in layout.merged.get(number, {}).items():
            if column < len(cells) and cells[column]:
                spanning[column] = last, cells[column]


def notes_by_row(sheet: Any) -> dict[int, list[str]]:
    """Return the texts of the notes and comments that are attached to each row's cells."""
    from openpyxl.comments.comment_sheet import CommentSheet
    from openpyxl.packaging.relationship import get_dependents, get_rels_path
    from openpyxl.utils import coordinate_to_tuple
    from openpyxl.xml.constants import COMMENTS_NS
    from openpyxl.xml.functions import fromstring

    # Read-only, openpyxl leaves them out. These are the steps of its other reader.
    archive, listing = sheet.parent._archive, get_rels_path(sheet._worksheet_path)  # type: ignore[no-untyped-call]
    notes = dict[int, list[str]]()
    for part in get_dependents(archive, listing).find(COMMENTS_NS) if listing in archive.namelist() else ():
        parsed = CommentSheet.from_tree(fromstring(archive.read(part.target)))
        for cell, note in parsed.comments if parsed else ():
            notes.setdefault(coordinate_to_tuple(cell)[0], []).append(note.text)
    return notes


def as_shown(cell: Any) -> str:
    """Return a cell of openpyxl's with the zeros, and as much of a date, as its format shows."""
    value = cell.value
    if value is None or isinstance(value, str):
        return (value or "").replace("_x000D_", "")  # a workbook's spelling of a pasted carriage return
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        if value % 1 == 0 and (padded := _PADDED.fullmatch(cell.number_format or "")):
            return re.sub(r'"|\\(.)', r"\1", padded[1]) + f"{int(value):0{len(padded[2])}d}"
        return format(Decimal(f"{value:.{EXCEL_DIGITS}g}"), "f")
    if isinstance(value, date):
        has_time = isinstance(value, datetime) and value.time() != time()
        return value.isoformat()[: None if has_time else _length_shown(cell.number_format)]
    return str(value)


@lru_cache(maxsize=64)
def _length_shown(number_format: str) -> int:
    """Return how much of a date its format shows. Excel stores "Apr 1999" as the first of that month."""
    codes = _NOT_CODES.sub("", number_format).lower()
    if "d" in codes or "y" not in codes:
        return len("1999-04-03")
    return len("1999-04") if "m" in codes else len("1999")

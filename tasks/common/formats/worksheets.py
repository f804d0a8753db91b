"""A worksheet as Excel shows it, from one that openpyxl has opened read-only."""

import re
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Any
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


def hidden_rows(sheet: Any) -> set[int]:
    """Return the numbers of the rows that are hidden or filtered out."""
    hidden, number = set[int](), 0

    def note(tag: str, attributes: dict[str, str]) -> None:
        nonlocal number
        if tag.rpartition(":")[2] == "row":
            number = int(attributes.get("r", number + 1))
            if attributes.get("hidden") in ("1", "true"):
                hidden.add(number)

    parser = expat.ParserCreate()
    parser.StartElementHandler = note
    with sheet._get_source() as xml:  # read-only, openpyxl does not tell
        parser.ParseFile(xml)
    return hidden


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

"""The rows of the tables in spreadsheets and documents, as text. Runs in the sandbox."""

import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from tasks.builder.xml_files import local_name
from tasks.common.formats.safe_xml import Element

Rows = Iterator[list[str]]

_SSN_FORMAT = re.compile(r'000\W+00\W+0000"?$')
_TABLES, _ROWS = ("{*}table", "{*}Table", "{*}tbl"), ("{*}tr", "{*}table-row", "{*}row", "{*}Row")
_CELLS = {"td", "th", "tc", "table-cell", "covered-table-cell", "cell", "Cell", "entry"}
_SPANS = ("colspan", "number-columns-repeated")
_WIDEST_SPAN = 256


class Cell(NamedTuple):
    """What a cell shows, and whether its format makes that a Social Security number."""

    text: str
    is_formatted: bool = False


def in_markup(root: Element) -> Iterator[Rows]:
    """Yield each table of HTML, Word, OpenDocument, TEI or EAD."""
    for table in root.iter(*_TABLES):
        yield (_cells(row) for row in table.iter(*_ROWS) if next(row.iterancestors(*_TABLES)) is table)


def _cells(row: Element) -> list[str]:
    cells = []
    for cell in (one for one in row if local_name(one) in _CELLS):
        spans = [value for name, value in cell.items() if name.endswith(_SPANS)]
        span = int(spans[0]) if spans and re.fullmatch("[0-9]{1,9}", spans[0]) else 1
        cells += ["".join(cell.itertext())] * min(span, _WIDEST_SPAN)
    return cells


def in_workbook(file: IO[bytes]) -> Iterator[Iterator[list[Cell]]]:
    """Yield each sheet of an Excel workbook."""
    import openpyxl

    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True):
        sheet.reset_dimensions()  # some programs state them wrongly
        yield ([_shown(cell) for cell in row] for row in sheet.iter_rows())


def _shown(cell: Any) -> Cell:
    """Excel has a format that shows a number of nine digits as a Social Security number."""
    if isinstance(cell.value, int) and _SSN_FORMAT.match(cell.number_format or ""):
        digits = f"{cell.value:09}"
        return Cell(f"{digits[:3]}-{digits[3:5]}-{digits[5:]}", is_formatted=True)
    return Cell("" if cell.value is None else str(cell.value))

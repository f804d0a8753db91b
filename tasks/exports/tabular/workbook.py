"""Reads a sheet of an xlsx workbook as Excel shows it."""

from collections.abc import Container, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tasks.common.errors import UsageError
from tasks.common.formats.tables import HEADER_WITHIN, MOST_COLUMNS, reading_workbook
from tasks.common.formats.worksheets import as_shown, check_calculated
from tasks.exports.tabular.sheet import Header, Sheet, blocks_of, find_header
from tasks.exports.tabular.spellings import EXCEL, EXCEL_1904


def open_workbook(path: Path, name: str, chosen: str, known: Container[str], stack: ExitStack) -> Sheet:
    """Return the `chosen` sheet, or else the visible one with the most known headings."""
    import openpyxl

    with reading_workbook(name):
        book = openpyxl.load_workbook(stack.enter_context(path.open("rb")), read_only=True, data_only=True)
        stack.callback(book.close)
        sheets = {
            sheet.title: sheet
            for sheet in book.worksheets
            if (sheet.title.casefold() == chosen.casefold() if chosen else sheet.sheet_state == "visible")
        }
        starts = {title: list(islice(_rows(sheet, name), HEADER_WITHIN)) for title, sheet in sheets.items()}
    headers = {title: find_header(rows, known) for title, rows in starts.items() if any(map(any, rows))}
    if not headers:
        what = f"no sheet {chosen} with a table" if chosen else "no table"
        raise UsageError(f"{name} has {what}.", f"Its sheets are {', '.join(book.sheetnames)}.")
    title = _the_one(name, {title: starts[title][at.position] for title, at in headers.items()}, headers)
    with reading_workbook(name):
        check_calculated(sheets[title], name)
    first, header = headers[title].position + 1, starts[title][headers[title].position]
    rows = islice(enumerate(_rows(sheets[title], name), 1), first, None)
    # A cell to the right of the last heading is in a column with no name, which one more stands for.
    width = len(header)
    whole = (
        (at, [*islice(chain(row, [""] * width), width), "".join(row[width:])]) for at, row in rows if row
    )
    sheet = Sheet(name, [*header, ""], blocks_of(whole), EXCEL_1904 if book.epoch.year == 1904 else EXCEL)
    if others := [other for other in headers if other != title]:
        sheet.notes.append(f"Of {name}, the sheet {title} was read, and not {', '.join(others)}.")
    return sheet


def _the_one(name: str, headings: dict[str, list[str]], headers: dict[str, Header]) -> str:
    best = max(headers, key=lambda title: headers[title][:2])
    alike = [
        title
        for title, own in headings.items()
        if len(set(filter(None, own)) & set(headings[best])) * 4 >= headers[best].filled * 3
    ]
    if len(alike) > 1:
        raise UsageError(
            f"{name} has this table on several sheets: {', '.join(alike)}.",
            f"Put the records on one sheet, or name one, as in {name}#{best}.",
        )
    return best


def _rows(sheet: Any, name: str) -> Iterator[list[str]]:
    """Yield every row, without the empty cells at its end."""
    sheet.reset_dimensions()
    rows = sheet.iter_rows()
    while True:
        with reading_workbook(name):
            some = [[*map(as_shown, row[: MOST_COLUMNS + 1])] for row in islice(rows, HEADER_WITHIN)]
        if not some:
            return
        for cells in some:
            while cells and not cells[-1]:
                cells.pop()
            yield cells

"""Tables as people keep them: CSV with any usual separator, or an Excel workbook."""

import csv
import functools
import io
import json
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import chain

from tasks.common.errors import UsageError
from tasks.common.formats.worksheets import (
    EXCEL_DIGITS,
    as_shown,
    check_calculated,
    fill_merged,
    layout_of,
    notes_by_row,
)
from tasks.common.storage import Location
from tasks.common.text import decode, printable

LARGEST_FILE = 20 << 20
LARGEST_WORKBOOK = 200 << 20  # once unpacked
MOST_ROWS = 50_000
MOST_COLUMNS = 500
HEADER_WITHIN = 100
ERROR_VALUE = re.compile(r"#(N/A|NAME\?|(REF|VALUE|NUM|NULL|DIV/0|SPILL)!)")  # what a failed formula shows
_FORMULA_STARTS = ("=", "+", "-", "@", "\t")
_SEPARATORS = "|\t;,"

Cells = list[str]
HeaderTest = Callable[[Cells], bool]


@dataclass
class Table:
    """A header, the rows under it, and the remarks among them.

    Rows are numbered as in the user's editor, and are as long as they were written. `hidden` has the
    numbers of those that a workbook of records does not show, and `notes` what is attached to their cells.
    """

    columns: Cells
    rows: list[tuple[int, Cells]]
    comments: list[str] = field(default_factory=list)
    hidden: set[int] = field(default_factory=set)
    notes: dict[int, list[str]] = field(default_factory=dict)


@functools.lru_cache(maxsize=4 * MOST_COLUMNS)
def column_key(name: str) -> str:
    """Return a column's name in a form that is the same for `title_code`, `Title Code` and `TITLE-CODE`."""
    return re.sub(r"[\W_]+", "", name.casefold())


def read_input(location: Location) -> bytes:
    """Return the bytes of a file that a user named, such as a spreadsheet."""
    entry = location.stat()
    if entry is None:
        raise UsageError(f"There is no file {location}.", "Check its name.")
    if entry.size > LARGEST_FILE:
        raise UsageError(f"{location} is over {LARGEST_FILE >> 20} MiB.", "Check that it is the right file.")
    return location.read_bytes()


def read_json(text: str) -> object:
    """Parse JSON. Numbers stay as they were written, so that a long one is neither rounded nor repaired."""
    try:
        return json.loads(text, parse_float=str, parse_int=str, object_pairs_hook=_with_no_key_twice)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _with_no_key_twice(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Refuse a repeated key, or a row that was copied and not renamed would replace its original."""
    if len(members := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"one object has {key!r:.80} twice")
    return members


def check_size(rows: int, columns: int, source: object) -> None:
    """Raise UsageError if a table has too many rows or columns."""
    if rows > MOST_ROWS or columns > MOST_COLUMNS:
        raise UsageError(
            f"{source} has over {MOST_ROWS:,} rows or {MOST_COLUMNS} columns.", "Remove what is not needed."
        )


def is_workbook(data: bytes) -> bool:
    """Return whether a file starts as an Excel workbook does, new or old."""
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_table(data: bytes, source: object, is_header: HeaderTest, of_records: bool = False) -> Table | None:
    """Return the table under the first row that `is_header` accepts, or None if there is no such row.

    A table `of_records` has no remarks, since a title may start with #. Its cells are read as Excel shows
    them, and its rows are numbered as Excel does.
    """
    if is_workbook(data):
        return _read_workbook(data, source, is_header, of_records)
    lines = list(io.StringIO(decode(data, source), newline=None))
    for separator in _SEPARATORS:
        if (start := _header_line(lines, separator, is_header)) is not None:
            above = [(0, [line]) for line in lines[:start] if _is_comment(line)]
            records = _records(lines, start, separator, source, of_records)
            return _table(chain(above, records), source, is_header, of_records)
    return None


def _header_line(lines: list[str], separator: str, is_header: HeaderTest) -> int | None:
    """Return the line on which the header starts. A heading may be wrapped, so this goes by record."""
    # A first column may be headed "#".
    shown = ("" if _is_comment(line) and line[:2] != f"#{separator}" else line for line in lines)
    reader, start, tries = csv.reader(shown, delimiter=separator, skipinitialspace=True), 0, 0
    with suppress(csv.Error):
        for cells in reader:
            if cells and is_header(cells[:MOST_COLUMNS]):
                return start
            start, tries = reader.line_num, tries + bool(cells)
            if tries > HEADER_WITHIN or start > MOST_ROWS:
                break
    return None


def _is_comment(text: str) -> bool:
    # A row that starts with a damaged cell is not a remark.
    return (text := text.lstrip()).startswith("#") and not ERROR_VALUE.match(text)


def _records(
    lines: list[str], start: int, separator: str, source: object, of_records: bool
) -> Iterator[tuple[int, Cells]]:
    header, blank = lines[start], f" \n{separator}"
    # In the pipe format a quote is text, unless a spreadsheet program quoted the header too.
    quote = '"' if separator != "|" or '"' in header else None
    read = functools.partial(
        csv.reader, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
    )
    # Excel opens that format as if it had commas, and pads each row with them when it saves.
    if separator == "|" and header.endswith((",\n", ";\n")):
        lines = [line.rstrip(header[-2:]) + "\n" for line in lines]
    rest = iter(lines[start:])
    numbered = enumerate(rest, start + 1)
    further = rest if of_records else (text for _, text in numbered)
    for number, line in numbered:
        if number > start + 1 and not of_records and _is_comment(line):
            yield number, [line]
        elif line.strip(blank):
            try:
                # The reader draws further lines only while a quoted cell is open.
                yield number, next(read(chain([line], further)))
            except csv.Error as error:
                raise UsageError(
                    f"{source}, row {number}: a double quote is misplaced, or a cell is too long ({error}).",
                    'Put the whole cell in quotes, and write a quote inside it as "".',
                ) from None


def _table(
    records: Iterable[tuple[int, Cells]], source: object, is_header: HeaderTest, of_records: bool
) -> Table | None:
    table = Table([], [])
    for number, raw in records:
        cells = [cell.strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if not table.columns and number - len(table.comments) > HEADER_WITHIN * 10:
            break
        may_be_a_remark = cells and not of_records and _is_comment(cells[0])
        if may_be_a_remark and (table.columns or cells[0] != "#" or not is_header(cells)):
            table.comments.append(" ".join(cells))
        elif not table.columns:
            table.columns = cells if is_header(cells) else []
        elif cells and cells != table.columns:
            table.rows.append((number, cells))
        check_size(max(len(table.rows), len(table.comments)), len(cells), source)
    return table if table.columns else None


@contextmanager
def reading_workbook(source: object) -> Iterator[None]:
    """Silence openpyxl's warnings, and turn whatever it raises into a UsageError about this file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except UsageError:
        raise
    except Exception as error:  # noqa: BLE001 - openpyxl raises anything at all on a damaged file
        raise UsageError(
            f"{source} cannot be read as an xlsx workbook: {error}.",
            "Save it as .xlsx, without a password, or as CSV.",
        ) from None


def _read_workbook(data: bytes, source: object, is_header: HeaderTest, of_records: bool) -> Table | None:
    import openpyxl

    with reading_workbook(source):
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > LARGEST_WORKBOOK:
            raise ValueError(f"it unpacks to over {LARGEST_WORKBOOK >> 20} MiB")
        tables = {}
        for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()
                rows = (
                    _shown_rows(sheet.iter_rows())
                    if of_records
                    else _sheet_rows(sheet.iter_rows(values_only=True))
                )
                if table := _table(rows, source, is_header, of_records):
                    tables[sheet.title] = table
                    if of_records:
                        check_calculated(sheet, source)
                        fill_merged(table.rows, layout := layout_of(sheet))
                        table.hidden, table.notes = layout.hidden, notes_by_row(sheet)
    if len(tables) > 1:
        raise UsageError(
            f"{source} has this table on several sheets: {', '.join(tables)}.", "Hide or delete all but one."
        )
    return next(iter(tables.values()), None)


def _sheet_rows(rows: Iterable[Sequence[object]]) -> Iterator[tuple[int, Cells]]:
    for number, row in enumerate(rows, 1):
        # Formatting a whole row or column leaves thousands of empty cells.
        filled = len(row) - row.count(None)
        near = row[:MOST_COLUMNS] if filled else ()
        yield number, [*map(_cell_text, near if len(near) - near.count(None) == filled else row)]


def _shown_rows(rows: Iterable[Sequence[object]]) -> Iterator[tuple[int, Cells]]:
    return ((number, [*map(as_shown, row[: MOST_COLUMNS + 1])]) for number, row in enumerate(rows, 1))


def _cell_text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float):
        # Excel keeps 15 digits of a number, so a longer one is shown as the approximation that it is.
        return f"{value:.{EXCEL_DIGITS}G}"
    # That is how a workbook spells the carriage return of a pasted line break.
    return "" if value is None else str(value).replace("_x000D_", "")


def workbook_bytes(rows: Iterable[Sequence[str]]) -> bytes:
    """Return an xlsx file. Every column is text, so Excel neither rounds nor evaluates what is in it."""
    import openpyxl

    workbook = openpyxl.Workbook()
    sheet = workbook.worksheets[0]
    for row_number, row in enumerate(rows, 1):
        for column_number, text in enumerate(row, 1):
            cell = sheet.cell(row_number, column_number, "\n".join(map(printable, text.split("\n"))))
            cell.data_type, cell.number_format = "s", "@"
            sheet.column_dimensions[cell.column_letter].number_format = "@"
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


def csv_lines(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Yield CSV lines, with an apostrophe before whatever a spreadsheet program would take for a formula."""
    for row in rows:
        yield (",".join(map(_csv_cell, map(str, row))) or ('""' if row else "")) + "\r\n"


@functools.lru_cache(maxsize=256)  # most cells of a long report repeat one of the rows just before
def _csv_cell(text: str) -> str:
    if not text.isprintable():
        text = printable(text)  # which leaves no line break
    if text.startswith(_FORMULA_STARTS):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text


def unguarded(cell: str) -> str:
    """Return a cell that `csv_lines` wrote, without the apostrophe that keeps it from being a formula."""
    return cell[1:] if cell.startswith("'") and cell.startswith(_FORMULA_STARTS, 1) else cell


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """Return a CSV file, with the BOM that Excel needs."""
    return "".join(csv_lines(rows)).encode("utf-8-sig")

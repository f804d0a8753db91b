"""Reads a metadata sheet into rows."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from tasks.builder import findings
from tasks.builder.identifiers import Key, parse_key
from tasks.builder.intake.sheets import columns
from tasks.builder.intake.sheets.access import CELL_NOTE, is_about_access, may_limit_access
from tasks.builder.intake.sheets.records import RowRecord
from tasks.builder.intake.sheets.values import iso_day
from tasks.builder.xml_files import xml_safe
from tasks.common.errors import UsageError
from tasks.common.findings import Finding
from tasks.common.formats.tables import ERROR_VALUE, Table, is_workbook, read_input, read_table, unguarded
from tasks.common.storage import Entry
from tasks.common.text import printable

_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d")
_ON_ONE_LINE = ("title", "identifier", "serial", "type", "date")


@dataclass(frozen=True, slots=True)
class Row:
    """A row as it was read. `item` is the one that it names, and `fault` says why it cannot be used."""

    record: RowRecord
    item: Key | None = None
    fault: str = ""

    @property
    def subject(self) -> str:
        """What its findings are about."""
        return f"{self.record.sheet}, row {self.record.row}"


@dataclass(frozen=True, slots=True)
class Sheet:
    """A batch's rows, the headings that are `unknown`, and what was found about the sheet as a whole."""

    rows: list[Row] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def read_sheets(files: Sequence[Entry]) -> Sheet:
    """Read the sheet of one folder. It may be there in several forms, if they agree."""
    first, *others = sheets = [_read_sheet(file) for file in files]
    if faults := [fault for sheet in sheets for fault in findings.faults(sheet.findings)]:
        return Sheet(findings=faults)
    if any(_content(other) != _content(first) for other in others):
        message = f"{' and '.join(printable(file.name) for file in files)} do not say the same."
        return _unreadable(files[0], message, "Keep the right one, and take the other out of the folder.")
    return first


def _content(sheet: Sheet) -> list[object]:
    return [
        (row.record.path, row.record.cells, row.record.unclear, row.item, row.fault) for row in sheet.rows
    ]


def _unreadable(file: Entry, message: str, remedy: str = "") -> Sheet:
    kind = findings.SHEET_UNREADABLE
    return Sheet(findings=[Finding(kind.code, printable(file.relative), message, remedy or kind.remedy)])


def _read_sheet(file: Entry) -> Sheet:
    name = printable(file.relative)
    try:
        data = read_input(file.location)
        table = read_table(data, printable(file.name), columns.is_header, of_records=True)
    except UsageError as error:
        return _unreadable(file, error.message, error.remedy)
    except PermissionError:
        return _unreadable(file, "The builder may not read it.", "Change its permissions.")
    if table is None:
        return _unreadable(file, "No row has the headings folder (or file) and title.")
    if not table.rows:
        return _unreadable(file, "It has no rows under its headings.", "Add a row for each item.")
    if is_workbook(data):
        table.columns += [""] * (max(len(cells) for _, cells in table.rows) - len(table.columns))
    known = _columns_of(table)
    headings = [" ".join(text.split()) or f"column {at}" for at, text in enumerate(table.columns, 1)]
    rows = [_row(name, number, cells, headings, known, table) for number, cells in table.rows]
    used = [at for at in known.unknown if table.columns[at] or any(_column(table, at))]
    sheet = Sheet(rows, [headings[at] for at in used])
    if sheet.unknown:
        message = f"Not understood, and not published: {printable(', '.join(sheet.unknown))}."
        sheet.findings.append(findings.UNKNOWN_COLUMNS.about(name, message))
    return sheet


def _column(table: Table, position: int) -> list[str]:
    return [cells[position] for _, cells in table.rows if position < len(cells) and cells[position]]


def _columns_of(table: Table) -> columns.Columns:
    """Some headings have a second meaning, which only their cells give away."""
    known = columns.read_headings(table.columns)
    for name, [first, *_] in list(known.fields.items()):
        cells = _column(table, first)
        is_shared = columns.heading_key(table.columns[first]) in columns.OFTEN_SHARED
        is_a_number = name in ("serial", "bibid") and cells and all(map(str.isdecimal, cells))
        if is_a_number or (is_shared and len(set(cells)) < len(cells)):
            known.unknown.extend(known.fields.pop(name))
    return known


def _row(
    sheet: str, number: int, given: list[str], headings: list[str], known: columns.Columns, table: Table
) -> Row:
    texts = [unicodedata.normalize("NFC", xml_safe(unguarded(cell))).strip() for cell in given]
    texts += [""] * (len(headings) - len(texts))
    cells = {
        name: "\n".join(texts[at] for at in positions if texts[at] or name == "access")
        for name, positions in known.fields.items()
    }
    fault = _fault(cells, number in table.hidden, has_more_cells=len(given) > len(headings))
    cells |= {name: " ".join(cells[name].split()) for name in _ON_ONE_LINE if name in cells}
    if day := iso_day(cells.get("date", "")):
        cells["date"] = day
    folder, file, item = (cells.pop(name, "") for name in ("folder", "file", "bibid"))
    if item and not parse_key(item):
        fault = fault or f"{item!r:.60} under bibid is not like ITEM000001_00001."
    others = [(headings[at], texts[at]) for at in known.unknown]
    others += [(CELL_NOTE, xml_safe(note).strip()) for note in table.notes.get(number, ())]
    unclear = [one for one in others if may_limit_access(*one)]
    record = RowRecord(
        sheet=sheet,
        row=number,
        path=_path(folder.replace("\\", "/"), file.replace("\\", "/")),
        cells=cells,
        unclear=unclear,
        unpublished=[one for one in others if one[1] and one not in unclear],
        states_access=bool({"access", "embargo"} & cells.keys())
        or any(is_about_access(one) for one, _ in others),
    )
    return Row(record, parse_key(item), fault)


def _path(folder: str, file: str) -> str:
    folder = folder.rstrip("/") or folder
    if not (folder and file) or file.lower().startswith(f"{folder.lower()}/"):
        return (file or folder).replace("\n", "; ")
    return "; ".join(f"{folder}/{one.strip()}" for one in re.split("[;|\n]", file) if one.strip())


def _fault(cells: dict[str, str], is_hidden: bool, has_more_cells: bool) -> str:
    if is_hidden:
        return "It is hidden or filtered out. Show it, or delete it."
    if has_more_cells:
        return "It has more cells than there are headings. Put a cell that holds the separator in quotes."
    for name, cell in cells.items():
        if ERROR_VALUE.fullmatch(cell) and name not in ("access", "embargo"):
            return f"Its {name} is {cell}, the result of a broken formula."
    if _ROUNDED.fullmatch(identifier := cells.get("identifier", "")):
        return f"A spreadsheet has rounded its identifier to {identifier}. Format the column as text."
    return ""

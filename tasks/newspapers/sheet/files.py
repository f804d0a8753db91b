"""The spreadsheet's file formats: CSV, xlsx and the JSON form."""

import json
import re
from collections.abc import Iterator

from tasks.common.errors import UsageError
from tasks.common.formats.tables import (
    Cells,
    Table,
    check_size,
    column_key,
    is_workbook,
    read_input,
    read_json,
    read_table,
    workbook_bytes,
)
from tasks.common.storage import Location
from tasks.common.text import decode

# A title above a header may start with a bracket too: "[Draft] Titles".
_JSON_START = re.compile(r"\s*(\{|\[\s*([\[\]{\"/]|$))")
_JSON_SHAPE = 'It must be a list of objects like {"row-0001": {"title_code": "DOM", ...}}.'


def _is_header(cells: Cells) -> bool:
    return {"titlecode", "processingtype"} <= {column_key(cell) for cell in cells}


def read_sheet(location: Location) -> Table:
    """Read the titles spreadsheet. Its format is told from the content, since extensions are often wrong."""
    data = read_input(location)
    if not is_workbook(data) and _JSON_START.match(text := decode(data, location)):
        table: Table | None = _from_json(text, location)
    else:
        table = read_table(data, location, _is_header)
    if table is None or (table.rows and not _is_header(table.columns)):
        raise UsageError(
            f"{location} has no header row with the columns title_code and processing_type.",
            "Check that it is the titles spreadsheet, saved as xlsx, or as CSV or JSON in UTF-8.",
        )
    return table


def _from_json(text: str, source: Location) -> Table:
    try:
        document = read_json(text)
    except ValueError as error:
        raise UsageError(f"{source} is not valid JSON: {error}.", _JSON_SHAPE) from None
    table, rows = Table([], []), []
    for key, value in _members(document, source):
        if column_key(key) == "comments" and isinstance(value, list):
            table.comments += [str(line) for line in value]
        elif column_key(key) == "columnnames" and isinstance(value, list):
            table.columns = [str(name).strip() for name in value]
        elif isinstance(value, dict) and not any(isinstance(cell, list | dict) for cell in value.values()):
            rows.append(
                {name.strip(): "" if cell is None else str(cell).strip() for name, cell in value.items()}
            )
        else:
            raise UsageError(f"{source}: {key!r} is not a row of text cells.", _JSON_SHAPE)
    names = {column_key(name): name for row in rows for name in row}
    listed = {column_key(name) for name in table.columns}
    table.columns += [name for key, name in names.items() if key not in listed]
    check_size(len(rows), len(table.columns), source)
    columns = [(name, column_key(name)) for name in table.columns]
    for number, row in enumerate(rows, 1):
        by_key = {column_key(name): cell for name, cell in row.items()}
        if any(row.values()):
            table.rows.append((number, [row.get(name, by_key.get(key, "")) for name, key in columns]))
    return table


def _members(document: object, source: Location) -> Iterator[tuple[str, object]]:
    if not isinstance(document, list) or not all(isinstance(item, dict) for item in document):
        raise UsageError(f"{source} is not a list of objects.", _JSON_SHAPE)
    for item in document:
        yield from [("row", item)] if _is_header(list(item)) else item.items()


def sheet_bytes(table: Table, name: str) -> bytes:
    """Return the table in the format that `name` ends with."""
    rows = [cells + [""] * (len(table.columns) - len(cells)) for _, cells in table.rows]
    comments = [line if line.lstrip().startswith("#") else f"# {line}" for line in table.comments]
    match name.rpartition(".")[2].lower():
        case "json":
            return _to_json(table, rows)
        case "xlsx":
            return workbook_bytes([*([line] for line in comments), table.columns, *rows])
        case "csv":
            for number, cells in [(0, table.columns), *table.rows]:
                if any(character in cell for cell in cells for character in "|\r\n"):
                    raise UsageError(
                        f"Row {number} has a | or a line break in a cell, which this CSV cannot hold.",
                        "Take it out, or convert to JSON or xlsx.",
                    )
            lines = [
                *(" ".join(line.splitlines()) for line in comments),
                *map("|".join, [table.columns, *rows]),
            ]
            text = "".join(line + "\n" for line in lines)
            # Without a BOM, Excel misreads accents.
            return text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace")
    raise UsageError(f"Cannot tell a format from the name {name}.", "End it in .csv, .json or .xlsx.")


def _to_json(table: Table, rows: list[Cells]) -> bytes:
    names = [name or f"column_{number}" for number, name in enumerate(table.columns, 1)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"Two columns are named {repeated[0]}, which JSON cannot hold.", "Rename one.")
    document: list[object] = [{"COMMENTS": table.comments}, {"COLUMN_NAMES": names}]
    document += [{f"row-{n:04}": dict(zip(names, cells, strict=True))} for n, cells in enumerate(rows, 1)]
    # JSON may not have a BOM, so accents are escaped to leave no doubt about the encoding.
    return json.dumps(document, indent=4).encode() + b"\n"

"""Records as JSON or CSV. Both stream, so a list of any length takes flat memory."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain
from typing import Any

Record = Mapping[str, Any]


def to_json(value: object, indent: int | None = None) -> str:
    """Return JSON text, with times in ISO 8601."""
    return json.dumps(value, indent=indent, default=lambda time: time.isoformat(timespec="seconds"))


def cell(value: object, exact: bool = False) -> str | int:
    """Return a value as a table shows it. An `exact` time has its seconds and zone."""
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds") if exact else f"{value.astimezone():%Y-%m-%d %H:%M}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return value if isinstance(value, int) else "" if value is None else str(value)


def json_array(records: Iterable[Record]) -> Iterator[str]:
    """Yield the pieces of a JSON array.

    Nothing comes before the first record is there, so an early error leaves no half of an array.
    """
    opening = "["
    for record in records:
        yield f"{opening}\n{to_json(record)}"
        opening = ","
    yield "[]\n" if opening == "[" else "\n]\n"


def csv_text(columns: Sequence[str], records: Iterable[Record]) -> Iterator[str]:
    """Yield the lines of a CSV file with these columns."""
    from tasks.common.formats.tables import csv_lines

    rows = ([cell(record.get(name), exact=True) for name in columns] for record in records)
    return csv_lines(chain([columns], rows))

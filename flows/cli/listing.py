"""Records as a table, JSON or CSV. JSON and CSV stream, so a list of any length takes flat memory."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain
from typing import Any

import click

from flows.cli.options import together

Record = Mapping[str, Any]

formats = together(
    click.option("--json", "form", flag_value="json", help="Print JSON."),
    click.option("--csv", "form", flag_value="csv", help="Print CSV."),
)


def to_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, default=lambda time: time.isoformat(timespec="seconds"))


def print_json_array(records: Iterable[Record]) -> None:
    """Nothing is printed before the first record is there, so an early error leaves no half of an array."""
    opening = "["
    for record in records:
        print(opening, to_json(record), sep="\n", end="")
        opening = ","
    print("[]" if opening == "[" else "\n]")


def print_csv(columns: Sequence[str], records: Iterable[Record]) -> None:
    from tasks.common.tables import csv_lines

    rows: Iterator[list[object]] = (
        [cell(record.get(name), exact=True) for name in columns] for record in records
    )
    sys.stdout.writelines(csv_lines(chain([columns], rows)))


def print_table(records: Iterable[Record], indent: str = "") -> None:
    from flows.cli.terminal import aligned

    if rows := [
        {name.replace("_", " "): cell(value) for name, value in record.items()} for record in records
    ]:
        print(*(indent + line for line in aligned(rows)), sep="\n")


def cell(value: object, exact: bool = False) -> str | int:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds") if exact else f"{value.astimezone():%Y-%m-%d %H:%M}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return value if isinstance(value, int) else "" if value is None else str(value)

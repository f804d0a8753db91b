"""Prints records as a table, JSON or CSV."""

import sys
from collections.abc import Iterable, Sequence
from itertools import takewhile

import click

from flows.cli.options import together
from tasks.common.formats.listings import Record, cell, csv_text, json_array
from tasks.common.processes.pipes import output_is_read

formats = together(
    click.option("--json", "form", flag_value="json", help="Print JSON."),
    click.option("--csv", "form", flag_value="csv", help="Print CSV."),
)


def _print_while_read(lines: Iterable[str]) -> None:
    sys.stdout.writelines(takewhile(lambda _: output_is_read(), lines))


def print_json_array(records: Iterable[Record]) -> None:
    """Print records as one JSON array."""
    _print_while_read(json_array(records))


def print_csv(columns: Sequence[str], records: Iterable[Record]) -> None:
    """Print records as CSV."""
    _print_while_read(csv_text(columns, records))


def print_table(records: Iterable[Record], indent: str = "") -> None:
    """Print records as aligned columns."""
    from flows.cli.terminal import aligned

    if rows := [
        {name.replace("_", " "): cell(value) for name, value in record.items()} for record in records
    ]:
        print(*(indent + line for line in aligned(rows)), sep="\n")


def print_records(form: str | None, columns: Sequence[str], records: Iterable[Record]) -> None:
    """Print records in the form that a flag chose. JSON has every field of a record, not only the columns."""
    if form == "json":
        print_json_array(records)
    elif form == "csv":
        print_csv(columns, records)
    else:
        print_table({name: record[name] for name in columns} for record in records)

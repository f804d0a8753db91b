"""Volume, issue and number, counted on from values that the spreadsheet last knew."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from tasks.common.dates import parse_date
from tasks.newspapers.sheet.titles import TitleRow

_PARTS = ("volume", "issue", "number")
_MONTHS = {"monthly": 1, "yearly": 12}


def numbering(row: TitleRow, day: date) -> dict[str, int]:
    """Return each part that the row can count to `day`: its previous value plus the whole periods since."""
    values = {}
    for part in _counted(row):
        with suppress(ValueError):
            value, since, period = _counter(row, part)
            months = (day.year - since.year) * 12 + day.month - since.month - (day.day < since.day)
            values[part] = value + months // period
    return {part: value for part, value in values.items() if value > 0}


def numbering_mistakes(row: TitleRow) -> Iterator[str]:
    """Yield why a row's volume, issue or number cannot be counted."""
    for part in _counted(row):
        try:
            _counter(row, part)
        except ValueError as error:
            yield f"Its {part} cannot be counted: {error}."


def _counted(row: TitleRow) -> list[str]:
    return [part for part in _PARTS if row[f"has_{part}_md"] == "1"]


def _counter(row: TitleRow, part: str) -> tuple[int, date, int]:
    value, frequency = row[f"previous_{part}"], row[f"previous_{part}_frequency"].lower()
    if not value.isdecimal():
        raise ValueError(f"previous_{part} is not a whole number")
    if frequency not in _MONTHS:
        raise ValueError(f"previous_{part}_frequency is not Monthly or Yearly")
    return int(value), parse_date(row[f"previous_{part}_date"]), _MONTHS[frequency]

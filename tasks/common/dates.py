"""Dates as people type them, and ranges of days."""

import re
from dataclasses import dataclass
from datetime import date, datetime

from dateutil import parser

from tasks.common.errors import UsageError

_LONGEST_DATE = 60


@dataclass(frozen=True, slots=True)
class DateRange:
    """Both ends are included."""

    first: date = date.min
    last: date = date.max

    def __post_init__(self) -> None:
        if self.first > self.last:
            raise UsageError(
                f"The starting date {self.first} is after the ending date {self.last}.",
                "Give both dates, the earlier one first.",
            )

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last


def parse_date(text: str) -> date:
    """Reads any spelling that names one whole day, and raises ValueError for the rest."""
    text = text.strip()
    year_first = bool(re.match(r"\d{4}", text))
    try:
        if len(text) > _LONGEST_DATE or re.fullmatch(r"\d{1,7}(\.\d*)?", text):
            raise ValueError(text)
        # Readings differ where the order of day and month is open, or a part came from the default.
        readings = {
            parser.parse(text, default=default, dayfirst=day_first and not year_first, ignoretz=True).date()
            for default, day_first in ((datetime(2000, 1, 1), True), (datetime(2004, 3, 3), False))
        }
    except (ValueError, OverflowError):
        raise ValueError(f"{text[:_LONGEST_DATE]!r} is not a date; write it as yyyy-mm-dd") from None
    if len(readings) > 1:
        raise ValueError(f"{text!r} could mean more than one day; write it as yyyy-mm-dd")
    return readings.pop()

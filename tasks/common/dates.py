"""Dates as people type them, and ranges of days."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date, datetime

from dateutil import parser

from tasks.common.errors import UsageError

_LONGEST_DATE = 60
_YEARS_AHEAD = 15
_DASHES = "[\u2010-\u2015\u2212]"
# An XML date with its time zone, and yyyyMMdd from a column of decimals.
_WITH_A_TAIL = re.compile(r"(\d{4}-\d\d-\d\d)(?:Z|[+-]\d\d:\d\d)|(\d{8})[.,]0+")


@dataclass(frozen=True, slots=True)
class DateRange:
    """A range of days, with both ends included."""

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
    typed = text.strip()
    if re.fullmatch(r"[0-9]{5}([.,][0-9]+)?", typed):
        raise ValueError(f"{typed:.60} may be a spreadsheet's count of days; write it as yyyy-mm-dd")
    text = re.sub(_DASHES, "-", unicodedata.normalize("NFKC", typed[:_LONGEST_DATE]))
    if found := _WITH_A_TAIL.fullmatch(text):
        text = found[1] or found[2]
    year_first, may_be_short_iso = bool(re.match(r"\d{4}", text)), bool(re.fullmatch(r"\d\d-\d\d-\d\d", text))
    try:
        if len(typed) > _LONGEST_DATE or re.fullmatch(r"\d{1,7}(\.\d*)?", text):
            raise ValueError(text)
        # Readings differ where the order of day and month is open, or a part came from the default.
        day, *others = {
            parser.parse(text, default=datetime(2000, 1, 1), dayfirst=not year_first, ignoretz=True).date(),
            parser.parse(
                text, default=datetime(2004, 3, 20), yearfirst=may_be_short_iso, ignoretz=True
            ).date(),
        }
    except (ValueError, ArithmeticError):
        raise ValueError(f"{typed[:_LONGEST_DATE]!r} is not a date; write it as yyyy-mm-dd") from None
    # Excel shortens this century's years, but the parser would take a library's 65 for 2065.
    if others or (f"{day.year:04}" not in text and day.year > date.today().year + _YEARS_AHEAD):
        raise ValueError(f"{typed!r} could mean more than one day; write it as yyyy-mm-dd")
    return day

"""Reads ISO 8601 dates as Darwin Core uses them: a year, a month, a day, a moment, or a range of those."""

import re
from calendar import monthrange
from datetime import UTC, date, datetime, timedelta

Span = tuple[date, date]
"""The first and the last day that a date can mean."""

_POINT = re.compile(
    r"(?P<year>\d{4})(?:-(?P<month>\d\d)|-(?P<ordinal>\d{3}))?"
    r"|(?P<day>\d{4}-\d\d-\d\d|\d{8}|\d{4}-W\d\d-\d)(?P<time>[T ]\d\d[\d:.,]*(?:Z|[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)
_SHORT_END = re.compile(r"(\d\d-)?\d\d|\d\d:[\d:.]+(Z|[+-][\d:]+)?", re.ASCII)
_YEAR = re.compile(r"(?<!\d)[12]\d{3}(?!\d)", re.ASCII)
_A_DAY = len("1999-04-03")
_NOT_ISO = "is not an ISO 8601 date, such as 1999-04-03"


def span_of(text: str) -> Span:
    """Return the days that a date covers. Raises ValueError with what is wrong, to follow the text."""
    if len(text) == _A_DAY and text[4] == text[7] == "-":
        try:
            day = date.fromisoformat(text)
        except ValueError:
            pass  # the reason is found below
        else:
            return day, day
    start, is_range, end = text.strip().partition("/")
    first, last = _point(start)
    if is_range:
        # 2007-11-13/15 leaves out what the end shares with the start.
        if "-" in start and _SHORT_END.fullmatch(end):
            end = (start[:11] if ":" in end else start[:10][: -len(end)]) + end
        last = _point(end)[1]
        if last < first:
            raise ValueError("ends before it begins")
    return first, last


def _point(text: str) -> Span:
    if not (found := _POINT.fullmatch(text)):
        raise ValueError(_NOT_ISO)
    try:
        if found["day"]:
            day = datetime.fromisoformat(text.replace("T24:00", "T00:00")).date()
            return day, day
        year = int(found["year"])
        if found["ordinal"]:
            day = date(year, 1, 1) + timedelta(int(found["ordinal"]) - 1)
            if day.year != year:
                raise ValueError
            return day, day
        if found["month"]:
            month = int(found["month"])
            return date(year, month, 1), date(year, month, monthrange(year, month)[1])
        return date(year, 1, 1), date(year, 12, 31)
    except (ValueError, OverflowError):
        raise ValueError("is not in the calendar") from None


def recency(text: str | None) -> date:
    """Return a day to order dates by. Of another spelling the year counts.

    No date is the oldest, and so is one in the future, such as the 9999 that stands for unknown.
    """
    try:
        day = span_of(text or "")[0]
    except ValueError:
        day = date(max(map(int, _YEAR.findall(text or "")), default=1), 1, 1)
    return day if day <= datetime.now(UTC).date() + timedelta(1) else date.min

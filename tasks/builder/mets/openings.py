"""The day on which an item opens, from a date that may name only a month, a season or a year."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

from dateutil import parser

from tasks.common.dates import parse_date

_LONGEST = 200
_YEAR = re.compile(r"(?<![0-9])[1-9][0-9]{3}(?![0-9])")
_ISO = r"[0-9]{4}(?:-?[0-9]{2}){0,2}(?:T[0-9:.+Z-]+)?"
# A DCMI period, and an interval of ISO 8601 or as people type it.
_START = re.compile(
    rf".*\bstart\s*=\s*([^;]+).*|({_ISO})\s*(?:/|--?|\u2013|to)\s*(?:{_ISO}|\.\.|open|present)?",
    re.IGNORECASE | re.DOTALL,
)
_NO_START = re.compile(r"(?!.*\bstart\s*=).*\bend\s*=|(\.\.)?/", re.IGNORECASE)
_AFTER = re.compile(r"\b(after|through|end of|nach|après)\b", re.IGNORECASE)
_YEAR_OR_MONTH = ("%Y", "%Y-%m", "%m-%Y", "%B-%Y", "%b-%Y", "%Y-%B", "%Y-%b")
_LAST_MONTH_OF = {"spring": 6, "summer": 9}


def opening_day(text: str) -> date | None:
    """Return the day from which an item is available. None if the text names no year, or only when that ends.

    A bare year or month counts from its first day, since that is how repositories date what is already open.
    """
    if _NO_START.match(text := text[:_LONGEST]):
        return None
    if period := _START.fullmatch(text):
        text = (period[1] or period[2]).strip()
    with suppress(ValueError):
        return parse_date(text)
    for form in _YEAR_OR_MONTH:
        with suppress(ValueError):
            return datetime.strptime(re.sub(r"\W+", "-", text).strip("-"), form).date()
    last = last_day(text)
    return last + timedelta(1) if last and last < date.max and _AFTER.search(text) else last


def last_day(text: str) -> date | None:
    """Return the latest day that a text may mean. None if it names no year."""
    years = [int(year) for year in _YEAR.findall(text[:_LONGEST])]
    if not years:
        return None
    end, days = datetime(max(years), 12, 31), []
    if len(years) == 1:
        for season, month in _LAST_MONTH_OF.items():
            if season in text.lower():
                return date(end.year, month, 30)
        for dayfirst in {False, not re.search("[0-9]{4}[-/.][0-9]", text)}:
            with suppress(ValueError, ArithmeticError):
                days.append(
                    parser.parse(text[:_LONGEST], default=end, ignoretz=True, fuzzy=True, dayfirst=dayfirst)
                )
    return max((day for day in days if day.year == end.year), default=end).date()

"""Which titles' usual issues did not come, going by the dates of those that did."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from tasks.newspapers.naming.names import IssueKey

LOOK_BACK = timedelta(140)
_WEEK = timedelta(7)
_WEEKS_COMPARED, _USUALLY = 4, 3
_RARER_THAN_WEEKLY = 12


class LateTitle(NamedTuple):
    """A title, the days whose issues did not come, and the day of its latest."""

    code: str
    days: list[date]
    last: date


def late_titles(issues: Iterable[IssueKey], today: date) -> list[LateTitle]:
    """Return the titles that have missed their usual day.

    Today's issues count only once another title's has come, since the daily run may be still to start.
    """
    arrived = defaultdict(set)
    for issue in issues:
        if today - LOOK_BACK <= issue.day <= today:
            arrived[issue.code].add(issue.day)
    until = today if any(today in days for days in arrived.values()) else today - timedelta(1)
    found = (
        LateTitle(code, [*_by_weekday(days, until)] or [*_by_interval(sorted(days), until)], max(days))
        for code, days in sorted(arrived.items())
    )
    return [late for late in found if late.days]


def _by_weekday(days: set[date], until: date) -> Iterator[date]:
    for day in (until - timedelta(back) for back in reversed(range(7))):
        earlier = sum(day - weeks * _WEEK in days for weeks in range(1, _WEEKS_COMPARED + 1))
        if earlier >= _USUALLY and day not in days:
            yield day


def _by_interval(days: list[date], until: date) -> Iterator[date]:
    """Yield when a fortnightly or monthly was due. It has a week's grace, and is given up after two more."""
    if len(days) >= _USUALLY:
        usual = timedelta(statistics.median_low((later - earlier).days for earlier, later in pairwise(days)))
        due = days[-1] + usual
        if usual.days >= _RARER_THAN_WEEKLY and due + _WEEK <= until < due + 2 * usual:
            yield due

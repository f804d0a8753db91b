"""Which titles' usual issues did not come, going by the dates of those that did."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from tasks.common.dates import DateRange
from tasks.newspapers.naming.names import IssueKey

LOOK_BACK = timedelta(140)
_WEEK = timedelta(7)
_WEEKS_COMPARED, _USUALLY = 4, 3
_RARER_THAN_WEEKLY = 12
_WORKING_DAYS = 5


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


def missed_days(arrived: Collection[date], period: DateRange, stated: Collection[int] = ()) -> list[date]:
    """Return the days of a period on which a title's issue was due, and did not come.

    `arrived` has its days in and around the period, and `stated` the weekdays that its rows name. Nothing is
    due before its first issue.
    """
    if not (days := sorted(arrived)):
        return []
    intervals = [(later - earlier).days for earlier, later in pairwise(days)]
    is_rare = intervals and statistics.median_low(intervals) >= _RARER_THAN_WEEKLY
    if is_rare and (len(days) >= _USUALLY or not stated):
        due = _due_at_intervals(days, timedelta(statistics.median_low(intervals)), period.last)
    else:
        weekdays = _usual_weekdays(days) or set(stated)
        span = range((period.last - days[0]).days + 1)
        due = (day for later in span if (day := days[0] + timedelta(later)).weekday() in weekdays)
    return [day for day in due if day in period and day not in arrived]


def _usual_weekdays(days: list[date]) -> set[int]:
    """Return the weekdays on which a title came in at least half the weeks in which it came at all."""
    weeks, counts = len({day.isocalendar()[:2] for day in days}), Counter(day.weekday() for day in days)
    usual = {weekday for weekday, count in counts.items() if count >= max(2, weeks / 2)}
    # A daily that has only just begun has not yet come twice on every weekday.
    is_a_new_daily = weeks < _USUALLY and len(counts) >= _WORKING_DAYS - 1
    return {*usual, *range(_WORKING_DAYS)} if is_a_new_daily else usual


def _due_at_intervals(days: list[date], usual: timedelta, until: date) -> Iterator[date]:
    for earlier, later in pairwise([*days, until + usual / 2 - _WEEK]):
        due = earlier + usual
        while due + usual / 2 <= later:
            yield due
            due += usual

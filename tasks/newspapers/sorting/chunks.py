"""Divides years of deliveries into chunks of days, which are sorted and packaged one at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta

from tasks.common.dates import DateRange
from tasks.common.storage import Entry

_DAYS_PER_CHUNK = 31


@dataclass
class Chunk:
    """A range of days, and their files."""

    days: DateRange
    files: list[Entry] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.days.first} to {self.days.last}"


def chunks(days: DateRange, files: Mapping[date, list[Entry]], most_files: int) -> Iterator[Chunk]:
    """Yield chunks, newest first, that cover every day of the range. A day is never divided."""
    last, taken, count = days.last, list[Entry](), 0
    for day in sorted(files, reverse=True):
        if count and (count == _DAYS_PER_CHUNK or len(taken) + len(files[day]) > most_files):
            yield Chunk(DateRange(day + timedelta(1), last), taken)
            last, taken, count = day, [], 0
        taken, count = taken + files[day], count + 1
    yield Chunk(DateRange(days.first, last), taken)

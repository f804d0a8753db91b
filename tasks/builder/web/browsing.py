"""The pages for browsing: one for each subject and creator, lists of those, and the serials' calendars.

A large library has very many, so a page is written only when its items have changed.
"""

import calendar
import io
import itertools
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import sqlalchemy as sa

from tasks.builder.catalogue import Catalogue, of_title
from tasks.builder.catalogue.schema import listings, volume_values, volumes
from tasks.builder.web.addresses import (
    BROWSE,
    HEADING_KINDS,
    HeadingKind,
    calendar_page,
    heading_page,
    sort_key,
)
from tasks.builder.web.public_items import BY_TITLE, Group, ListedItem, PublicItems
from tasks.builder.web.rendering import Templates
from tasks.common.processes.batches import batched
from tasks.common.storage.staging import Staging
from tasks.common.text import digest, to_json

COLLECTIONS = f"{BROWSE}/collections.html"
_WRITTEN, _FORMAT = f"{BROWSE}/written.json", 1
_CARDS, _HEADINGS_PER_PAGE = 96, 2000
_IS_AN_ISSUE = listings.c.serial != ""
_YEAR = sa.func.substr(listings.c.issued, 1, 4)
# Together these change whenever an item of a page comes, goes or is changed.
_STATE = (sa.func.count(), sa.func.sum(volumes.c.revision), sa.func.max(listings.c.changed))
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


class _Page(NamedTuple):
    """A page's template, a digest of what it shows, and a function that reads that."""

    template: str
    state: str
    values: Callable[[], dict[str, Any]]


class _Year(NamedTuple):
    """A year of a serial, which is empty for its undated issues, with the serial's `name` in that year."""

    year: str
    name: str
    total: int
    state: str


@dataclass(slots=True)
class Heading:
    """A subject or a creator, in each of its `spellings`."""

    page: str
    spellings: list[str] = field(default_factory=list)
    total: int = 0
    state: str = ""

    @property
    def name(self) -> str:
        """The spelling that is shown."""
        return self.spellings[0]

    @property
    def initial(self) -> str:
        """The letter that it is listed under."""
        first = sort_key(self.name)[:1]
        return first.upper() if first.isalpha() else "0\u20139"


class Month(NamedTuple):
    """A month of a calendar. Each week has seven days, with their issues; a day outside the month is 0."""

    name: str
    weeks: list[list[tuple[int, list[ListedItem]]]]


class Browsing:
    """Writes a library's pages for browsing. The caller holds the lock on the web folder."""

    def __init__(self, catalogue: Catalogue, templates: Templates, staging: Staging) -> None:
        self._catalogue, self._public = catalogue, PublicItems(catalogue)
        self._templates, self._staging = templates, staging

    def write(self) -> None:
        """Write the pages that are missing or outdated, and remove all others."""
        pages = dict(itertools.chain(self._calendars(), *map(self._of_headings, HEADING_KINDS)))
        there = {f"{BROWSE}/{file.relative}": file.location for file in (self._staging.root / BROWSE).walk()}
        written = self._read_states()
        current = {
            name: page.state
            for name, page in pages.items()
            if name in there and written.get(name) == page.state
        }
        # First, or after a kill a page that has been rewritten could pass for its earlier self.
        if current != written:
            self._write_states(current)
        for name in there.keys() - {*pages, _WRITTEN, COLLECTIONS}:
            there[name].delete()
        for name in (name for name in pages if name not in current):
            self._templates.publish(self._staging, name, pages[name].template, **pages[name].values())
        if len(current) < len(pages):
            self._write_states({name: page.state for name, page in pages.items()})

    def _read_states(self) -> dict[str, str]:
        with suppress(FileNotFoundError, ValueError, TypeError, KeyError):
            stored = json.loads((self._staging.root / _WRITTEN).read_bytes())
            if stored["format"] == _FORMAT:
                return dict(stored["pages"])
        return {}

    def _write_states(self, states: Mapping[str, str]) -> None:
        self._staging.put(_WRITTEN, io.BytesIO(to_json({"format": _FORMAT, "pages": states})))

    def _of_headings(self, kind: HeadingKind) -> Iterator[tuple[str, _Page]]:
        headings = self._headings(kind)
        for heading in headings:
            yield heading.page, _Page("heading.html", heading.state, partial(self._heading, kind, heading))
        parts = {
            f"{BROWSE}/{kind.plural}{f'-{number}' if number > 1 else ''}.html": some
            for number, some in enumerate([*batched(headings, _HEADINGS_PER_PAGE)] or [[]], 1)
        }
        firsts = [(name, some[0].name) for name, some in parts.items() if some]
        look = self._catalogue.state().web_settings
        for name, some in parts.items():
            state = digest(look, firsts, len(headings), [(one.name, one.total) for one in some])
            values = {"kind": kind, "headings": some, "parts": firsts, "total": len(headings)}
            yield name, _Page("headings.html", state, values.copy)

    def _headings(self, kind: HeadingKind) -> list[Heading]:
        values = volume_values.c
        its = (
            (values.library == volumes.c.library)
            & (values.item == volumes.c.id)
            & (values.field == kind.field)
        )
        query = self._public.select(values.value, *_STATE).join(volume_values, its)
        found: dict[str, Heading] = {}
        for value, total, *state in self._public.rows(query.group_by(values.value).order_by(values.value)):
            heading = found.setdefault(page := heading_page(kind, value), Heading(page))
            heading.spellings.append(value)
            heading.total += total
            heading.state = digest(heading.state, value, total, str(state))[:16]
        return sorted(found.values(), key=lambda one: (sort_key(one.name), one.page))

    def _heading(self, kind: HeadingKind, heading: Heading) -> dict[str, Any]:
        values = volume_values.c
        having = sa.select(values.item).where(
            values.library == self._catalogue.name,
            values.field == kind.field,
            values.value.in_(heading.spellings),
        )
        items = self._public.listed(*BY_TITLE, where=volumes.c.id.in_(having))
        return {
            "kind": kind,
            "heading": heading,
            "first": [*itertools.islice(items, _CARDS)],
            "others": items,
        }

    @cached_property
    def _years(self) -> dict[str, list[_Year]]:
        """The years of each serial, by its BibID."""
        bibid = sa.func.substr(volumes.c.id, 1, 10)
        query = self._public.select(bibid, _YEAR, sa.func.max(listings.c.serial), *_STATE).where(_IS_AN_ISSUE)
        found = defaultdict(list)
        for title, year, name, total, *state in self._public.rows(
            query.group_by(bibid, _YEAR).order_by(bibid, _YEAR)
        ):
            found[title].append(_Year(year, name, total, str(state)))
        return found

    def serials(self) -> list[Group]:
        """Return the newspapers and journals, by name."""
        groups = (
            Group(
                rows[-1].name,
                calendar_page(bibid),
                sum(row.total for row in rows),
                self._public.cover(of_title(bibid)),
            )
            for bibid, rows in self._years.items()
        )
        return sorted(groups, key=lambda group: sort_key(group.name))

    def _calendars(self) -> Iterator[tuple[str, _Page]]:
        for bibid, rows in self._years.items():
            years = [(year, calendar_page(bibid, year)) for year, *_ in rows]
            for year, name, *state in rows:
                values = partial(self._calendar, bibid, year, name=name, years=years)
                yield (
                    calendar_page(bibid, year),
                    (page := _Page("calendar.html", digest(years, year, str(state)), values)),
                )
            yield calendar_page(bibid), page

    def _calendar(self, bibid: str, year: str, **values: object) -> dict[str, Any]:
        chosen = of_title(bibid) & _IS_AN_ISSUE & (year == _YEAR)
        issues = list(self._public.listed(listings.c.issued, volumes.c.id, where=chosen))
        return {"year": year, "issues": issues, "months": _months(year, issues), **values}


def _months(year: str, issues: Sequence[ListedItem]) -> list[Month]:
    """Return the months of a year in which an issue has a day."""
    by_day = defaultdict(list)
    for issue in issues:
        if issue.issued.count("-") == 2:
            by_day[tuple(map(int, issue.issued.split("-")[1:]))].append(issue)
    return [
        Month(
            _MONTHS[month - 1],
            [
                [(day, by_day.get((month, day), [])) for day in week]
                for week in calendar.Calendar().monthdayscalendar(int(year), month)
            ],
        )
        for month in sorted({month for month, _ in by_day})
    ]

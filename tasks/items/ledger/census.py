"""One pass over every Item: how many are in each state and of each type, and which come first.

A state is worked out, not stored, so without this a page would read the whole ledger to find ten Items.
"""

import heapq
import time
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import chain, groupby, islice

import sqlalchemy as sa

from tasks.items.components.definition import Component
from tasks.items.ledger.conditions import Conditions, State
from tasks.items.ledger.database import Database
from tasks.items.ledger.editing import next_change
from tasks.items.ledger.monitor import Selection, select_ids
from tasks.items.ledger.schema import items

# Past so many, the Items of a group lie close enough together to be found by reading on.
MOST_IDS = 20_000
_ROWS_AT_ONCE = 2000
_CHECKED_AT_ONCE = 100
_ANY = ""

Group = tuple[str, ...]


@dataclass
class Census:
    """The counts of Items by type and state.

    `oldest_wait` has, for each component, when the longest-unchanged of its due Items last changed.
    """

    taken: datetime = field(default_factory=lambda: datetime.now(UTC))
    seconds: float = 0
    total: int = 0
    next_change: int = 0
    oldest_wait: dict[str, float] = field(default_factory=dict)
    _counts: Counter[Group] = field(default_factory=Counter)
    _texts: list[tuple[str, str]] = field(default_factory=list)
    _first_ids: dict[Group, list[str]] = field(default_factory=lambda: defaultdict(list))

    @property
    def types(self) -> dict[str, int]:
        """How many Items there are of each type."""
        return {group[0]: count for group, count in sorted(self._counts.items()) if len(group) == 1}

    def states(self, component: str) -> dict[State, int]:
        """Return how many Items are in each state with a component."""
        return {state: self._counts[component, state] for state in State}

    def add(self, rows: Sequence[tuple[str, ...]], names: Sequence[str]) -> None:
        """Count a page of Items.

        Each row has an id, its types, when it changed, and its state with each named component.
        """
        alike = defaultdict(list)
        for row in rows:
            alike[row[1], *row[3:]].append(row)
        found: dict[Group, list[str]] = defaultdict(list)
        for (types, *states), its_rows in alike.items():
            groups: set[Group] = {(name,) for name in types.split()}
            for name, state in zip(names, states, strict=True):
                groups |= {(name, state), (name, _ANY), (_ANY, state)} if state else set()
                if state == State.DUE:
                    oldest = min(float(row[2]) for row in its_rows)
                    self.oldest_wait[name] = min(oldest, self.oldest_wait.get(name, oldest))
            for group in groups:
                found[group] += [row[0] for row in its_rows]
        self.total += len(rows)
        text = "\n".join(row[0] for row in rows)
        self._texts.append((text, text.casefold()))
        for group, ids in found.items():
            self._first_ids[group] += sorted(ids)[: max(0, MOST_IDS - self._counts[group])]
            self._counts[group] += len(ids)

    def group_for(self, selection: Selection) -> Group | None:
        """Return the smallest group that has every selected Item, or None if an index finds them."""
        component = selection.only_with.name if selection.only_with else _ANY
        if selection.cause or (not component and selection.state in (State.HELD, State.FAILED)):
            return None
        groups: list[Group] = [(name,) for name in selection.types]
        groups += [(component, selection.state or _ANY)] if component or selection.state else []
        return min(groups, key=self._counts.__getitem__, default=None)

    def first(self, database: Database, selection: Selection, most: int) -> list[str]:
        """Return the first ids of a selection.

        Each is checked against the ledger as it now is. One that has joined its group since is missed.
        """
        if selection.search and not selection.cause and not self._is_whole(self.group_for(selection)):
            pages = _checked(database, selection, self._containing(database, selection))
        elif (group := self.group_for(selection)) is not None:
            pages = self._of_group(database, selection, group, most)
        else:
            pages = select_ids(database, selection, most)
        return list(islice(chain.from_iterable(pages), most))

    def _is_whole(self, group: Group | None) -> bool:
        return group is not None and self._counts[group] <= MOST_IDS

    def _of_group(
        self, database: Database, selection: Selection, group: Group, size: int
    ) -> Iterator[list[str]]:
        known, wanted = self._first_ids.get(group, []), selection.search.casefold()
        later = islice(known, bisect_right(known, selection.after), None)
        yield from _checked(database, selection, (item for item in later if wanted in item.casefold()))
        if not self._is_whole(group):
            yield from select_ids(database, replace(selection, after=max(selection.after, known[-1])), size)

    def _containing(self, database: Database, selection: Selection) -> Iterator[str]:
        """Yield the ids that contain the search text, among those counted and those made since.

        A database takes ten times as long to look.
        """
        wanted = selection.search.casefold()
        with database.reading() as transaction:
            since = sorted(
                transaction.connection.scalars(
                    sa.select(items.c.id).where(items.c.change >= self.next_change)
                )
            )
        counted = chain.from_iterable(ids.split("\n") for ids, folded in self._texts if wanted in folded)
        every = (item for item, _ in groupby(heapq.merge(counted, since)))
        return (item for item in every if item > selection.after and wanted in item.casefold())


def _checked(database: Database, selection: Selection, candidates: Iterator[str]) -> Iterator[list[str]]:
    while ids := list(islice(candidates, _CHECKED_AT_ONCE)):
        yield from select_ids(database, replace(selection, ids=ids))


def take_census(database: Database, components: Sequence[Component]) -> Census:
    """Count every Item, a page at a time."""
    census, started, after = Census(), time.monotonic(), ""
    with database.reading() as transaction:
        census.next_change = next_change(transaction)
    while True:
        with database.reading() as transaction:
            now = transaction.now()
            states = [Conditions(transaction, component, now).state() for component in components]
            query = sa.select(items.c.id, items.c.types, items.c.modified, *states)
            query = query.where(~items.c.deleted, items.c.id > after).order_by(items.c.id)
            rows = transaction.tuples(query.limit(_ROWS_AT_ONCE))
        census.add(rows, [component.name for component in components])
        if len(rows) < _ROWS_AT_ONCE:
            census.seconds = time.monotonic() - started
            return census
        after = rows[-1][0]

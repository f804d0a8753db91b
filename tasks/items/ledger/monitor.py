"""Where everything is, and why an Item is waiting."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from tasks.items.components.definition import Component
from tasks.items.ledger.attention import Cause, failing
from tasks.items.ledger.conditions import Conditions, State, Test, has_event, has_type
from tasks.items.ledger.database import Database, Transaction
from tasks.items.ledger.outages import pause_of
from tasks.items.ledger.schema import HAS_CAUSE, IS_ASIDE, claims, items, newest
from tasks.items.model import FAILURE, moment

PAGE = 1000
_LAST_CHARACTER = "\U0010ffff"


@dataclass(frozen=True)
class Selection:
    """Filters for Items.

    All that is given must hold. `state` is with any of `components`, or else with `only_with`.

    `search` is part of an id. The Items in `found_by_title` match it too.
    """

    ids: Sequence[str] = ()
    search: str = ""
    types: Sequence[str] = ()
    succeeded: Sequence[str] = ()
    failed: Sequence[str] = ()
    without: Sequence[str] = ()
    state: State | None = None
    components: Sequence[Component] = ()
    only_with: Component | None = None
    after: str = ""
    prefix: str = ""
    cause: Cause | None = None
    with_held: bool = False
    """Whether a `cause` also selects the Items that are on hold."""
    found_by_title: Collection[str] = ()

    def tests(self, transaction: Transaction) -> Iterator[Test]:
        """Yield the filters as SQL."""
        yield ~items.c.deleted
        if self.ids:
            yield transaction.among(items.c.id, self.ids)
        if self.search:
            # SQLite's LIKE ignores letter case as it is, and takes a third of the time without lower().
            contains = items.c.id.contains if transaction.is_sqlite else items.c.id.icontains
            by_id = contains(self.search, autoescape=True)
            yield by_id | transaction.among(items.c.id, self.found_by_title) if self.found_by_title else by_id
        if self.prefix:
            yield (items.c.id >= self.prefix) & (items.c.id < self.prefix + _LAST_CHARACTER)
        if self.cause:
            yield items.c.id.in_(failing(self.cause)) & (sa.true() if self.with_held else ~items.c.held)
        yield from map(has_type, self.types)
        yield from (has_event(name, newest.c.outcome != FAILURE) for name in self.succeeded)
        yield from (has_event(name, newest.c.outcome == FAILURE) for name in self.failed)
        yield from (~has_event(name) for name in self.without)
        now = transaction.now()
        if self.only_with:
            state = Conditions(transaction, self.only_with, now).state()
            yield state == self.state.value if self.state else state.is_not(None)
        elif self.state is State.HELD:
            yield IS_ASIDE
        elif self.state is State.FAILED:
            # Pipelines fail Items too, and they are not components.
            yield items.c.id.in_(sa.select(newest.c.item).where(HAS_CAUSE))
        elif self.state:
            states = (Conditions(transaction, component, now).state() for component in self.components)
            yield sa.or_(sa.false(), *(state == self.state.value for state in states))


def select_ids(database: Database, selection: Selection, size: int = PAGE) -> Iterator[list[str]]:
    """Yield the ids of the selected Items.

    Pages in id order. No transaction is open between them, so the caller may change what it gets.
    """
    after = selection.after
    while True:
        with database.reading() as transaction:
            query = sa.select(items.c.id).where(items.c.id > after, *selection.tests(transaction))
            ids = list(transaction.connection.scalars(query.order_by(items.c.id).limit(size)))
        if ids:
            yield ids
        if len(ids) < size:
            return
        after = ids[-1]


def contents_since(database: Database, change: int) -> Iterator[tuple[str, int, str]]:
    """The id, change number and JSON content of each Item that was edited at or after this change."""
    order, after = (items.c.change, items.c.id), (change, "")
    while True:
        query = sa.select(items.c.id, items.c.change, items.c.content).where(sa.tuple_(*order) > after)
        with database.reading() as transaction:
            rows = transaction.tuples(query.order_by(*order).limit(PAGE))
        yield from rows
        if len(rows) < PAGE:
            return
        after = rows[-1][1], rows[-1][0]


def is_known_event(transaction: Transaction, name: str) -> bool:
    """Return whether any Item has an event of this name."""
    return transaction.scalar(sa.select(newest.c.name).where(newest.c.name == name).limit(1)) is not None


def states_of(
    transaction: Transaction, ids: Sequence[str], components: Sequence[Component]
) -> dict[str, dict[str, State]]:
    """Return each Item's state with each component that it is in scope of."""
    now = transaction.now()
    columns = [Conditions(transaction, component, now).state() for component in components]
    rows = transaction.execute(sa.select(items.c.id, *columns).where(transaction.among(items.c.id, ids)))
    return {
        item: {
            component.name: State(state) for component, state in zip(components, states, strict=True) if state
        }
        for item, *states in rows
    }


def explain(transaction: Transaction, item: str, component: Component) -> tuple[State | None, list[str]]:
    """The Item's state with this component, and every reason why it is not being worked on."""
    now = transaction.now()
    conditions = Conditions(transaction, component, now)
    listed = [*conditions.scope(), *conditions.prerequisites()]
    query = sa.select(conditions.state(), items.c.held, *(condition.holds for condition in listed))
    name, held, *holding = transaction.execute(query.where(items.c.id == item)).one()
    state = State(name) if name else None
    if state in (State.DONE, State.RUNNING):
        return state, []
    if state in (State.FAILED, State.PARKED):
        or_else = " or a new revision" if component.repeats else ""
        return state, [f"{component.name} failed, and waits for a restart{or_else}"]
    reasons = [condition.otherwise for condition, holds in zip(listed, holding, strict=True) if not holds]
    if state is None:
        return state, reasons[:1]
    if held:
        reasons.append("it is on hold")
    its_claim = sa.select(claims).where(claims.c.item == item, claims.c.component == component.name)
    claim = transaction.execute(its_claim).first()
    if claim and claim.errors and state in (State.RETRYING, State.DUE):
        next_try = f"after {when(claim.not_before)}" if state is State.RETRYING else "by the next run"
        reasons.append(f"error {claim.errors}, to be retried {next_try}: {claim.error}")
    elif claim and state is State.WAITING and not reasons:
        next_try = when(claim.not_before) if claim.not_before > now else "the next run"
        reasons.append(f"the component put it off until {next_try}")
    if pause := pause_of(transaction, component.name):
        reasons.append(f"{component.name} is paused until {when(pause.until)}: {pause.error}")
    return state, reasons


def when(seconds: float) -> str:
    """Return a time of the ledger as text."""
    return f"{moment(seconds):%Y-%m-%d %H:%M:%S} UTC"

"""A component's trigger as SQL. The same conditions select, claim, count and explain, so they agree.

Each look-up is a scalar subquery, which neither planner will turn into a scan of a whole table.
"""

from collections.abc import Iterator
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

from tasks.items.components.definition import Component
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.leases import live_holders
from tasks.items.ledger.schema import claims, items, newest
from tasks.items.model import FAILURE, SUCCESS

Test = sa.ColumnElement[bool]


class State(StrEnum):
    """Where an Item stands with one component."""

    DUE = "due"
    RUNNING = "running"
    RETRYING = "retrying"
    WAITING = "waiting"
    HELD = "held"
    FAILED = "failed"
    PARKED = "parked"
    DONE = "done"


class Condition(NamedTuple):
    """One test of a trigger, and what to say of an Item that fails it."""

    holds: Test
    otherwise: str


def _look_up(table: sa.Table, test: sa.ColumnElement[Any], key: Test) -> Test:
    """The test on the Item's row of this key, and false if it has no such row."""
    query = sa.select(test).select_from(table).where(table.c.item == items.c.id, key)
    return sa.func.coalesce(query.correlate(items).scalar_subquery(), sa.false(), type_=sa.Boolean)


def has_event(name: str, test: Test | None = None) -> Test:
    """Whether the newest event of this name exists and passes the test."""
    return _look_up(newest, sa.true() if test is None else test, newest.c.name == name)


def has_type(name: str) -> Test:
    """Return the test that an Item has this type."""
    return items.c.types.contains(f" {name} ", autoescape=True)


_SUCCEEDED, _FAILED = newest.c.outcome == SUCCESS, newest.c.outcome == FAILURE
_UP_TO_DATE = newest.c.revision >= items.c.revision


class Conditions:
    """The SQL tests of one component's trigger, at one moment."""

    def __init__(self, transaction: Transaction, component: Component, now: float) -> None:
        self._transaction, self._component, self._now = transaction, component, now
        self._trigger, self._name = component.trigger, component.name

    def scope(self) -> list[Condition]:
        """Return the conditions that make an Item this component's business at all."""
        trigger = self._trigger
        found = [Condition(has_type(name), f"types: it is not a {name}") for name in trigger.types]
        if trigger.items:
            is_listed = self._transaction.among(items.c.id, trigger.items)
            found.append(Condition(is_listed, "items: it is not in the list"))
        for name in (name for name in trigger.future if name != self._name):
            found.append(
                Condition(~has_event(name, newest.c.lasting), f"future: {name} has happened for good")
            )
        return found

    def prerequisites(self) -> Iterator[Condition]:
        """Yield the conditions that an Item in scope may have to wait for."""
        trigger = self._trigger
        if trigger.stored_files:
            yield Condition(items.c.files_sequence.is_not(None), "stored_files: it has none")
        for name in trigger.past_successful:
            yield Condition(has_event(name, _SUCCEEDED), f"past_successful: {name} has not succeeded")
            if self._component.repeats and not trigger.accept_older:
                # A pipeline renews its events with its own changes, and never runs because of another's.
                is_stale = has_event(name, _SUCCEEDED & ~_UP_TO_DATE & ~newest.c.from_pipeline)
                if name not in (*trigger.old, *trigger.outdated, self._name):
                    yield Condition(~is_stale, f"past_successful: {name} succeeded on an earlier revision")
        for name in trigger.past_failed:
            yield Condition(has_event(name, _FAILED), f"past_failed: {name} has not failed")
        for name in trigger.up_to_date:
            yield Condition(has_event(name, _UP_TO_DATE), f"up_to_date: {name} is absent or outdated")
        for name in trigger.outdated:
            yield Condition(has_event(name, ~_UP_TO_DATE), f"outdated: {name} is absent or up to date")
        for name in (name for name in trigger.future if name != self._name):
            yield Condition(~has_event(name), f"future: {name} has happened")
        for name in (name for name in trigger.old if name != self._name):
            yield Condition(~has_event(name, _UP_TO_DATE), f"old: {name} is up to date")

    def has_result(self) -> Test:
        """Whether the component's own event stands in the way of another."""
        if not self._component.repeats:
            return has_event(self._name)
        current = _UP_TO_DATE
        if days := self._component.settings.every_days:
            current &= newest.c.ended > self._now - days * 86_400
        if self._trigger.stored_files:
            current &= newest.c.sequence > sa.func.coalesce(items.c.files_sequence, 0)
        return has_event(self._name, current)

    def _claim(self, value: sa.ColumnElement[Any]) -> Test:
        return _look_up(claims, value, claims.c.component == self._name)

    def _is_put_off(self) -> Test:
        return (claims.c.revision == items.c.revision) & (claims.c.not_before > self._now)

    def are_met(self) -> Test:
        """Return the test that all prerequisites hold."""
        return sa.and_(sa.true(), *(condition.holds for condition in self.prerequisites()))

    def due(self, holder: str) -> Test:
        """Return the test that the run with this lease may claim an Item now."""
        declined = (claims.c.revision == items.c.revision) & (claims.c.declined_by == holder)
        return sa.and_(
            sa.true() if self._trigger.even_if_held else ~items.c.deleted & ~items.c.held,
            *(condition.holds for condition in self.scope()),
            sa.true() if self._trigger.every_run else ~self.has_result(),
            self.are_met(),
            ~self._claim(claims.c.holder.is_not(None) | self._is_put_off() | declined),
        )

    def state(self) -> sa.ColumnElement[str | None]:
        """Return an Item's state as SQL. It is null for an Item outside the scope."""
        is_alive = self._transaction.among(claims.c.holder, live_holders(self._transaction, self._name))
        result = sa.case(
            (has_event(self._name, _SUCCEEDED), State.DONE.value),
            (self._claim(claims.c.parked), State.PARKED.value),
            else_=State.FAILED.value,
        )
        was_declined = (
            (claims.c.revision == items.c.revision)
            & claims.c.declined_by.is_not(None)
            & (claims.c.errors == 0)
        )
        put_off = sa.case((self._claim(claims.c.errors > 0), State.RETRYING.value), else_=State.WAITING.value)
        return sa.case(
            (~sa.and_(sa.true(), *(condition.holds for condition in self.scope())), sa.null()),
            (self.has_result(), result),
            (self._claim(is_alive), State.RUNNING.value),
            (items.c.held, State.HELD.value),
            (~self.are_met(), State.WAITING.value),
            (self._claim(self._is_put_off() | was_declined), put_off),
            else_=State.DUE.value,
        )

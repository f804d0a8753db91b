"""Tells an outage from bad Items: in an outage, Items that never failed before fail one after another."""

from typing import NamedTuple

import sqlalchemy as sa

from tasks.items.components.definition import Component
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.schema import claims, components


class Pause(NamedTuple):
    """Until when a component is paused, and the error that paused it."""

    until: float
    error: str


class CircuitBreaker:
    """A circuit breaker, which pauses a component after a streak of errors.

    Items that have failed before never add to the streak, so they cannot starve the others.
    """

    def __init__(self, transaction: Transaction, component: Component, now: float) -> None:
        self._transaction, self._component, self._now = transaction, component, now
        query = sa.select(components.c.streak).where(components.c.name == component.name)
        self._streak = self._stored = transaction.scalar(query) or 0
        self._tripped_by: str | None = None

    def worked(self) -> None:
        """Note a result, which ends the streak."""
        self._streak, self._tripped_by = 0, None

    def excuses(self, error: str, is_first_error: bool) -> bool:
        """Notes an error. True if it is put down to an outage, and so is not charged to its Item."""
        limit = self._component.settings.pause_after
        self._streak += is_first_error
        if is_first_error and self._streak % limit == 0:
            self._tripped_by = error
        return self._streak >= limit

    def save(self) -> str | None:
        """Store the streak, and return the error that has just paused the component, if one has."""
        if self._streak != self._stored or self._tripped_by:
            values: dict[str, object] = {"streak": self._streak}
            if self._tripped_by:
                values |= {
                    "paused_until": self._now + self._component.settings.pause_seconds,
                    "error": self._tripped_by,
                }
            insert = self._transaction.upsert(components).values(
                {"name": self._component.name, "paused_until": 0} | values
            )
            self._transaction.execute(insert.on_conflict_do_update(index_elements=["name"], set_=values))
        return self._tripped_by


def pause_of(transaction: Transaction, name: str) -> Pause | None:
    """Return a component's pause, if it is paused now."""
    query = sa.select(components.c.paused_until, components.c.error)
    row = transaction.execute(
        query.where(components.c.name == name, components.c.paused_until > transaction.now())
    ).first()
    return Pause(*row) if row else None


def resume(transaction: Transaction, name: str) -> None:
    """Lifts the pause, and every Item's backoff."""
    put_off = (claims.c.component == name) & (claims.c.not_before > transaction.now())
    ids = transaction.lock_items(
        transaction.connection.scalars(sa.select(claims.c.item).where(put_off)).all()
    )
    transaction.execute(
        claims.update().where(transaction.among(claims.c.item, ids), put_off).values(not_before=0)
    )
    transaction.execute(components.update().where(components.c.name == name).values(paused_until=0))

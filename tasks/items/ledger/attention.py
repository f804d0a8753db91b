"""What has failed, by cause, and what the pipelines did lately. Each is answered from an index."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from tasks.items.ledger.database import Transaction
from tasks.items.ledger.schema import FROM_PIPELINE, HAS_CAUSE, IS_ASIDE, items, newest
from tasks.items.model import SUCCESS, moment

MOST_COUNTED = 1000


class Cause(NamedTuple):
    """An event that failed, and the code of its first finding if it has one."""

    event: str
    code: str


class RecentItems(NamedTuple):
    """How many Items had an event lately, and the latest of them. `total` stops at MOST_COUNTED."""

    total: int
    latest: list[tuple[str, datetime]]


def failing(cause: Cause) -> sa.Select[str]:
    """Return a query for the Items that have failed for a cause."""
    return sa.select(newest.c.item).where(
        HAS_CAUSE, newest.c.name == cause.event, newest.c.cause == cause.code
    )


def causes(
    transaction: Transaction, *events: str, with_held: bool = False, prefix: str = ""
) -> dict[Cause, int]:
    """Return how many Items each cause holds back, of those whose ids start with `prefix`.

    Those on hold are left out unless asked for. With no `events`, every event's causes are counted.
    """
    aside = sa.select(items.c.id).where(IS_ASIDE, items.c.deleted if with_held else sa.true())
    query = sa.select(newest.c.name, newest.c.cause, sa.func.count()).where(HAS_CAUSE)
    query = query.where(newest.c.name.in_(events)) if events else query
    query = query.where(sa.func.substr(newest.c.item, 1, len(prefix)) == prefix) if prefix else query
    query = query.where(newest.c.item.not_in(aside)).group_by(newest.c.name, newest.c.cause)
    return {Cause(name, code): count for name, code, count in transaction.execute(query)}


def held_count(transaction: Transaction) -> int:
    """Return how many Items are on hold."""
    return transaction.scalar(sa.select(sa.func.count()).where(IS_ASIDE, ~items.c.deleted)) or 0


def lately(transaction: Transaction, event: str, since: float, shown: int) -> RecentItems:
    """Return the Items at which a pipeline has succeeded with an event since a time."""
    recent = sa.select(newest.c.item, newest.c.ended).where(
        FROM_PIPELINE, newest.c.name == event, newest.c.ended > since, newest.c.outcome == SUCCESS
    )
    rows = transaction.tuples(recent.order_by(newest.c.ended.desc()).limit(MOST_COUNTED))
    return RecentItems(len(rows), [(item, moment(ended)) for item, ended in rows[:shown]])


def ids_between(transaction: Transaction, first: str, last: str) -> Iterator[str]:
    """Return the ids from `first` up to, but not including, `last`."""
    query = sa.select(items.c.id).where(items.c.id >= first, items.c.id < last, ~items.c.deleted)
    return (item for (item,) in transaction.tuples(query))

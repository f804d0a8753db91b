"""Which Items are purged. Pipelines ask, so that a delivery does not bring one back."""

from collections.abc import Collection

import sqlalchemy as sa

from tasks.items.ledger.database import Transaction
from tasks.items.ledger.schema import events, items, purges
from tasks.items.model import PURGED, RELEASED

_LAST_PURGE_OR_RELEASE = (
    sa.select(events.c.name)
    .where(events.c.item == items.c.id, events.c.name.in_([PURGED, RELEASED]))
    .order_by(events.c.sequence.desc())
    .limit(1)
    .correlate(items)
    .scalar_subquery()
)
IS_PURGED = (
    items.c.held
    & items.c.id.in_(sa.select(purges.c.item))
    & _LAST_PURGE_OR_RELEASE.is_not_distinct_from(PURGED)
)
"""Whether an Item was purged, and is still under the hold that keeps it from coming back."""


def purged_among(transaction: Transaction, ids: Collection[str]) -> set[str]:
    """Return those of these Items that were purged and have not been released since."""
    query = sa.select(items.c.id).where(transaction.among(items.c.id, ids), IS_PURGED)
    return {item for (item,) in transaction.tuples(query)}


def purged_ids(transaction: Transaction, prefix: str = "") -> list[str]:
    """Return the Items with this prefix that were purged and have not been released since."""
    query = sa.select(items.c.id).where(IS_PURGED).order_by(items.c.id)
    return [item for (item,) in transaction.tuples(query) if item.startswith(prefix)]

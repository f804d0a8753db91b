"""What the public has been told of each item, and when that last changed.

An item that leaves the web keeps its row, emptied but for its aggregations, so that harvesters learn of it.
"""

import time
from dataclasses import asdict, dataclass, field

import sqlalchemy as sa

from tasks.builder.catalogue.schema import listings, memberships
from tasks.items.ledger.database import Transaction


@dataclass(frozen=True, slots=True)
class Listing:
    """An item's ISO date, the title of its `serial`, a large `picture` of it, and its description."""

    issued: str = ""
    serial: str = ""
    picture: str = ""
    fields: dict[str, list[str]] = field(default_factory=dict)


def read(transaction: Transaction, library: str, item: str) -> Listing | None:
    """Return an item's listing, or None if it has never been on the web."""
    query = sa.select(*listings.c["issued", "serial", "picture", "fields"])
    row = transaction.execute(query.where(listings.c.library == library, listings.c.item == item)).first()
    return Listing(*row) if row else None


def store(transaction: Transaction, library: str, item: str, listing: Listing) -> None:
    """Store an item's listing as of now, with every aggregation that it may have been harvested in."""
    links = sa.select(memberships.c.code).where(memberships.c.library == library, memberships.c.item == item)
    earlier = sa.select(listings.c.sets).where(listings.c.library == library, listings.c.item == item)
    codes = {*transaction.connection.scalars(links), *(transaction.scalar(earlier) or "").split()}
    sets = "".join(f" {code} " for code in sorted(codes))
    changes = asdict(listing) | {"changed": time.time(), "sets": sets}
    insert = transaction.upsert(listings).values(library=library, item=item, **changes)
    transaction.execute(insert.on_conflict_do_update(index_elements=listings.primary_key, set_=changes))

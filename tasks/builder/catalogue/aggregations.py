"""Collections and institutions: their links to items, and the values that they can be browsed by."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from tasks.builder.catalogue.schema import aggregations, browse_values, memberships, volume_values, volumes
from tasks.builder.identifiers import WHOLE_LIBRARY, is_institution
from tasks.common.errors import UsageError
from tasks.items.ledger.database import Transaction

BROWSE_FIELDS = (
    *("creator", "publisher", "publication_place", "subject", "genre", "language", "type"),
    *("spatial_standard", "country", "state", "county", "city", "temporal_subject", "source", "holding"),
)


@dataclass(frozen=True, slots=True)
class Aggregation:
    """A collection or an institution.

    Its feeds show it as it was after `built` changes, when it had `listed` public items.
    """

    code: str
    name: str
    type: str
    parents: list[str]
    changes: int
    built: int
    listed: int | None
    withdrawal: int

    @property
    def lists_a_withdrawn_item(self) -> bool:
        """Whether its public lists were built before an item was withdrawn from it."""
        return self.built < self.withdrawal and self.listed is not None


def read_all(transaction: Transaction, library: str) -> dict[str, Aggregation]:
    """Return a library's aggregations by their codes."""
    query = (
        sa.select(*aggregations.c[1:]).where(aggregations.c.library == library).order_by(aggregations.c.code)
    )
    return {row.code: Aggregation(*row) for row in transaction.execute(query)}


def ensure(transaction: Transaction, library: str, codes: Collection[str]) -> None:
    """Create those of these aggregations that the library lacks."""
    for code in codes:
        kind = "Institution" if is_institution(code) else "Collection"
        insert = transaction.upsert(aggregations).values(
            library=library, code=code, name=code, type=kind, parents=[], changes=0, built=0
        )
        transaction.execute(insert.on_conflict_do_nothing())


def _ancestors(codes: Collection[str], known: Mapping[str, Aggregation]) -> set[str]:
    found, pending = set[str](), list(codes)
    while pending:
        new = set(known[pending.pop()].parents) - found
        found |= new
        pending += new
    return found


def with_parts(transaction: Transaction, library: str, code: str) -> list[str]:
    """Return an aggregation's code, and the codes of all those below it."""
    known = read_all(transaction, library)
    return [one for one in known if one == code or code in _ancestors([one], known)]


def link(transaction: Transaction, library: str, item: str, codes: Sequence[str]) -> None:
    """Make an item a member of these aggregations and those above them, and of no other."""
    ensure(transaction, library, codes)
    implied = _ancestors(codes, read_all(transaction, library)) - set(codes)
    transaction.execute(
        memberships.delete().where(memberships.c.library == library, memberships.c.item == item)
    )
    rows = [(library, item, code, code in implied) for code in (*codes, *implied)]
    transaction.insert_rows(memberships, memberships.c.keys(), rows)


def touch(transaction: Transaction, library: str, item: str) -> None:
    """Mark the feeds that list an item for rebuilding."""
    query = sa.select(memberships.c.code).where(memberships.c.library == library, memberships.c.item == item)
    mark_changed(transaction, library, transaction.connection.scalars(query).all())


def mark_changed(transaction: Transaction, library: str, codes: Collection[str]) -> None:
    """Mark the feeds of these aggregations, and the whole library's, for rebuilding."""
    ensure(transaction, library, [WHOLE_LIBRARY])
    chosen = transaction.among(aggregations.c.code, [WHOLE_LIBRARY, *codes])
    update = aggregations.update().where(aggregations.c.library == library, chosen)
    transaction.execute(update.values(changes=aggregations.c.changes + 1))


def note_withdrawal(transaction: Transaction, library: str) -> None:
    """Note that the lists show something that may no longer be public."""
    change(transaction, library, WHOLE_LIBRARY, withdrawal=aggregations.c.changes)


def change(transaction: Transaction, library: str, code: str, **values: object) -> None:
    """Change columns of one aggregation's row."""
    update = aggregations.update().where(aggregations.c.library == library, aggregations.c.code == code)
    transaction.execute(update.values(values))


def describe(
    transaction: Transaction, library: str, code: str, name: str | None, parents: Sequence[str] | None
) -> None:
    """Give an aggregation a name or parents. Raises UsageError if it would be a part of itself."""
    ensure(transaction, library, [code, *(parents or ())])
    known = read_all(transaction, library)
    affected = {code, *_ancestors([code], known)}
    if name:
        change(transaction, library, code, name=name)
    if parents is not None:
        above = {*parents, *_ancestors(parents, known)}
        if code in above:
            raise UsageError(f"{code} would be a part of itself.", "Give other parents.")
        change(transaction, library, code, parents=list(parents))
        relink(transaction, library)
        affected |= above
    mark_changed(transaction, library, affected)


def relink(transaction: Transaction, library: str) -> int:
    """Link each item to the aggregations above its own. Return how many such links there are."""
    known, ours = read_all(transaction, library), memberships.c.library == library
    transaction.execute(memberships.delete().where(ours, memberships.c.implied))
    for code in known:
        for ancestor in _ancestors([code], known):
            members = sa.select(memberships.c.library, memberships.c.item, sa.literal(ancestor), sa.true())
            insert = transaction.upsert(memberships).from_select(
                memberships.c.keys(), members.where(ours, memberships.c.code == code, ~memberships.c.implied)
            )
            transaction.execute(insert.on_conflict_do_nothing())
    return transaction.scalar(sa.select(sa.func.count()).where(ours, memberships.c.implied)) or 0


def count_browse_values(transaction: Transaction, library: str, code: str) -> int:
    """Store how many of an aggregation's public items have each value, and return how many values."""
    values, stored = volume_values.c, (browse_values.c.library == library) & (browse_values.c.code == code)
    query = (
        sa.select(values.library, sa.literal(code), values.field, values.value, sa.func.count())
        .join(volumes, (volumes.c.library == values.library) & (volumes.c.id == values.item))
        .where(values.library == library, volumes.c.online)
        .group_by(values.library, values.field, values.value)
    )
    transaction.execute(browse_values.delete().where(stored))
    transaction.execute(
        browse_values.insert().from_select(browse_values.c.keys(), within(query, library, code))
    )
    return transaction.scalar(sa.select(sa.func.count()).where(stored)) or 0


Query = sa.Select[*tuple[Any, ...]]


def within(query: Query, library: str, code: str) -> Query:
    """Narrow a query of volumes to one aggregation."""
    members = sa.select(memberships.c.item).where(
        memberships.c.library == library, memberships.c.code == code
    )
    return query if code == WHOLE_LIBRARY else query.where(volumes.c.id.in_(members))

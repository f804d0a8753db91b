"""The ledger's account of each Item's copies: what is due, who is at work on it, and what came of it."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

import sqlalchemy as sa

from tasks.common.findings import Finding
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.leases import drop_dead_holders
from tasks.items.ledger.purged import IS_PURGED
from tasks.items.ledger.schema import (
    HAS_CAUSE,
    copies,
    formats,
    holders,
    items,
    newest,
    objects,
)
from tasks.items.ledger.uncopied import WORKING_COPY
from tasks.items.model import FIXITY, MOST_FINDINGS
from tasks.items.preservation.records.description import FileDescription
from tasks.items.preservation.replicas.inventory import INSTALLATION

WORK = "preservation"
# Damage that could not be repaired is looked at, and alerted, this often.
SECONDS_BETWEEN_TRIES = 86_400
_NEW_OBJECT = {
    "changes": 1,
    "copied": 0,
    "version": 0,
    "digest": "",
    "fingerprint": "",
    "bytes": 0,
    "tried": 0,
}


class CopyState(NamedTuple):
    """A row of `copies`, less its key."""

    version: int = 0
    written: float = 0
    audited: float = 0
    damage: str | None = None


@dataclass(frozen=True)
class ObjectState:
    """An Item's row of `objects`, with its copies by their replicas' ids."""

    item: str
    changes: int
    copied: int
    version: int
    digest: str
    is_lacking: bool
    copies: Mapping[str, CopyState]

    def version_in(self, replica: str) -> int:
        """Return the version that a replica has on record, or 0."""
        return self.copies.get(replica, CopyState()).version


def findings_json(found: Sequence[Finding]) -> str | None:
    """Return findings as a column has them. It is null for none."""
    return json.dumps([asdict(one) for one in found[:MOST_FINDINGS]]) if found else None


def findings_in(text: str | None) -> list[Finding]:
    """Return the findings of a column."""
    return [Finding(**fields) for fields in json.loads(text or "[]")]


def add_objects(transaction: Transaction, ids: Collection[str]) -> None:
    """Give a row of `objects` to each of these Items that has none."""
    rows = [(item, *_NEW_OBJECT.values()) for item in sorted(ids)]
    transaction.insert_rows(objects, ["item", *_NEW_OBJECT], rows, replace=False)


def claim(transaction: Transaction, ids: Collection[str], lease: str) -> dict[str, ObjectState]:
    """Claim those of these Items that no other run is at work on, and return how they stand."""
    # With their locks, a change is either in what is read next, or finds the row to mark.
    transaction.lock_items(ids)
    add_objects(transaction, ids)
    drop_dead_holders(transaction, WORK)
    is_free = objects.c.holder.is_(None) | objects.c.holder.not_in(sa.select(holders.c.id))
    taking = objects.update().where(transaction.among(objects.c.item, ids), is_free).values(holder=lease)
    taken = transaction.tuples(
        taking.returning(
            *objects.c["item", "changes", "copied", "version", "digest"], objects.c.lacking.is_not(None)
        )
    )
    its_copies: dict[str, dict[str, CopyState]] = defaultdict(dict)
    for item, replica, *state in transaction.tuples(
        sa.select(copies).where(transaction.among(copies.c.item, ids))
    ):
        its_copies[item][replica] = CopyState(*state)
    return {row[0]: ObjectState(*row, its_copies[row[0]]) for row in taken}  # type: ignore[call-arg]


def changed_since(transaction: Transaction, state: ObjectState) -> bool:
    """Return whether an Item has changed since it was claimed."""
    return bool(
        transaction.scalar(sa.select(objects.c.changes).where(objects.c.item == state.item)) != state.changes
    )


def release(transaction: Transaction, ids: Collection[str], lease: str) -> None:
    """Give up a lease's claims on these Items."""
    ours = transaction.among(objects.c.item, ids) & (objects.c.holder == lease)
    transaction.execute(objects.update().where(ours).values(holder=None))


def set_object(transaction: Transaction, item: str, **values: object) -> None:
    """Change columns of an Item's row of `objects`."""
    transaction.execute(objects.update().where(objects.c.item == item).values(values))


def set_copy(transaction: Transaction, item: str, replica: str, **values: object) -> None:
    """Change columns of a copy's row, which is made if there is none."""
    insert = transaction.upsert(copies).values(
        CopyState()._asdict() | values | {"item": item, "replica": replica}
    )
    transaction.execute(insert.on_conflict_do_update(index_elements=copies.primary_key, set_=values))


def set_formats(
    transaction: Transaction, item: str, files: Iterable[FileDescription], flags: Sequence[Finding]
) -> None:
    """Store how many files of each format an Item has. The same bytes in two folders count once."""
    counts, sizes = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for file in {file.sha512: file for file in files}.values():
        counts[file.puid, file.format] += 1
        sizes[file.puid, file.format] += file.size
    transaction.execute(formats.delete().where(formats.c.item == item))
    transaction.insert_rows(
        formats, formats.c.keys(), [(item, *key, counts[key], sizes[key]) for key in counts]
    )
    set_object(transaction, item, flags=findings_json(flags), bytes=sizes.total())


def forget(transaction: Transaction, item: str) -> None:
    """Take an Item's object, copies and formats off the record."""
    for table in (copies, formats):
        transaction.execute(table.delete().where(table.c.item == item))
    set_object(transaction, item, **_NEW_OBJECT, lacking=None, flags=None)


def is_current_in(replica: str) -> sa.ColumnElement[bool]:
    """Return the test that a replica has the version that is on record of an object."""
    version = sa.select(copies.c.version).where(copies.c.item == objects.c.item, copies.c.replica == replica)
    return sa.func.coalesce(version.correlate(objects).scalar_subquery(), 0) == objects.c.version


def has_copies_of(transaction: Transaction, item: str, fingerprint: str, replicas: Collection[str]) -> bool:
    """Return whether the version on record of an object has this fingerprint, and is in these replicas."""
    tests = objects.c.item == item, objects.c.fingerprint == fingerprint, *map(is_current_in, replicas)
    return bool(transaction.scalar(sa.select(sa.exists().where(*tests))))


FAILED_THE_AUDIT = sa.select(newest.c.item).where(HAS_CAUSE, newest.c.name == FIXITY)
"""The Items whose newest fixity event is a failure, which an index answers."""
FAILED_AT = (
    sa.select(newest.c.ended)
    .where(newest.c.item == items.c.id, newest.c.name == FIXITY)
    .correlate(items)
    .scalar_subquery()
)
WITH_OBJECTS = items.outerjoin(objects, objects.c.item == items.c.id)


def due_for_copying(transaction: Transaction, replicas: Collection[str], retry_all: bool) -> sa.Select[str]:
    """Return a query for the Items that one of these replicas lacks the latest state of."""
    is_due = sa.or_(
        objects.c.item.is_(None),
        objects.c.changes != objects.c.copied,
        objects.c.lacking.is_not(None)
        & (sa.true() if retry_all else objects.c.tried < transaction.now() - SECONDS_BETWEEN_TRIES),
        *(~is_current_in(replica) for replica in replicas),
    )
    return sa.select(items.c.id).select_from(WITH_OBJECTS).where(is_due, ~IS_PURGED)


class DueAudit(NamedTuple):
    """An Item with the copies of it that are due, the oldest of their checks, and the size of one copy."""

    audited: float
    item: str
    copies: tuple[str, ...]
    bytes: int


def due_for_audit(
    transaction: Transaction,
    wanted: Collection[str],
    before: float,
    retry_before: float,
    *only: sa.ColumnElement[bool],
) -> list[DueAudit]:
    """Return the Items with a `wanted` copy that was last read `before` a time, oldest check first.

    A copy that is damaged is due from `retry_before` on. So is one that the fixity component has failed.
    """
    audited, found = sa.func.coalesce(copies.c.audited, 0), dict[str, DueAudit]()
    is_due = (audited < before) | (copies.c.damage.is_not(None) & (audited < retry_before))
    has_failed_since = items.c.id.in_(FAILED_THE_AUDIT) & (audited < FAILED_AT)
    working = WITH_OBJECTS.outerjoin(
        copies, (copies.c.item == items.c.id) & (copies.c.replica == WORKING_COPY)
    )
    in_working, in_replicas = (
        sa.select(items.c.id, sa.literal(WORKING_COPY), audited)
        .select_from(working)
        .where(~items.c.deleted, is_due | has_failed_since, ~IS_PURGED, *only),
        sa.select(copies.c.item, copies.c.replica, audited).where(
            is_due,
            transaction.among(copies.c.replica, set(wanted) - {WORKING_COPY}),
            copies.c.item.in_(sa.select(items.c.id).where(*only).correlate(None)) if only else sa.true(),
        ),
    )
    queries = [in_working, in_replicas] if WORKING_COPY in wanted else [in_replicas]
    for item, replica, when in (row for query in queries for row in transaction.tuples(query)):
        known = found.get(item, DueAudit(when, item, (), 0))
        found[item] = known._replace(audited=min(when, known.audited), copies=(*known.copies, replica))
    sizes = sa.select(*objects.c["item", "bytes"]).where(transaction.among(objects.c.item, found))
    for item, size in transaction.tuples(sizes):
        found[item] = found[item]._replace(bytes=size)
    return sorted(found.values(), key=lambda one: (one.audited, one.item == INSTALLATION, one.item))

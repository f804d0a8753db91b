"""Gives a lost or older ledger what the replicas know."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import Enum

import sqlalchemy as sa

from tasks.common.errors import UsageError
from tasks.items.folders import rows
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.schema import events, folder_sets, folders, identity, items, objects, purges, replicas
from tasks.items.preservation.describing import flags_of
from tasks.items.preservation.purging import mark_purged_items
from tasks.items.preservation.records import snapshots, state
from tasks.items.preservation.records.description import Description
from tasks.items.preservation.replicas.known import enter_replica
from tasks.items.preservation.replicas.root import Replica
from tasks.items.preservation.restoring import FoundObject
from tasks.items.preservation.working.holdings import Collections, Places


class Recovery(Enum):
    """What a restore made of one object."""

    ENTERED = "the ledger lacked the Item, or some of its history"
    KNOWN = "the ledger had the same"
    OUTDATED = "the ledger has gone on since the copy"
    DIVERGED = "each has events that the other lacks, and the ledger's stay"
    PURGED = "a replica that was away still has it"


def must_fit(transaction: Transaction, installation: Description) -> None:
    """Refuse a ledger that has begun other work. Its Items could have the same ids as the replicas'."""
    theirs = {row["id"] for row in installation.catalogue[folder_sets.name]}
    is_theirs = snapshots.ledger_id(transaction) == installation.catalogue[identity.name][0]["id"]
    if not is_theirs and (
        rows.read_sets(transaction).keys() - theirs or transaction.scalar(sa.select(replicas.c.id))
    ):
        raise UsageError(
            "This ledger is not the replicas', and has work of its own.",
            "Restore into a new one: move it away, or set ledger or STACKROOM_HOME to another place.",
        )


def enter_object(transaction: Transaction, found: FoundObject, collections: Collections) -> Recovery:
    """Enter an Item as a replica has it, unless the ledger knows better."""
    item = found.description.id
    purged_at = transaction.scalar(sa.select(sa.func.max(purges.c.time)).where(purges.c.item == item))
    if purged_at and datetime.fromisoformat(found.begun).timestamp() < purged_at:
        return Recovery.PURGED
    transaction.lock_items([item])
    own = {
        table.name: snapshots.read_rows(transaction, table, key == item)
        for key in (items.c.id, events.c.item)
        for table in [key.table]
    }
    ours, theirs = set(snapshots.changes_in(own)), set(snapshots.changes_in(found.rows))
    newer = own[items.name][0]["revision"] - found.rows[items.name][0]["revision"] if own[items.name] else -1
    if not ours <= theirs or (ours == theirs and newer > 0):
        recovery = Recovery.OUTDATED if theirs <= ours else Recovery.DIVERGED
    elif ours == theirs and not newer:
        recovery = (
            Recovery.KNOWN
            if own[items.name][0]["files"] == found.rows[items.name][0]["files"]
            else Recovery.OUTDATED
        )
    else:
        recovery = Recovery.ENTERED
        snapshots.enter_item(transaction, found.rows, found.description.catalogue, collections)
    if recovery is not Recovery.OUTDATED:
        enter_version(transaction, found, is_current=recovery is not Recovery.DIVERGED)
    return recovery


def enter_version(transaction: Transaction, found: FoundObject, is_current: bool) -> None:
    """Put on record that the replicas have this version of an object."""
    item, description = found.description.id, found.description
    state.add_objects(transaction, [item])
    if (transaction.scalar(sa.select(objects.c.version).where(objects.c.item == item)) or 0) >= found.version:
        return
    changes = {"changes": 1, "copied": int(is_current)}
    state.set_object(
        transaction,
        item,
        version=found.version,
        digest=found.digest,
        fingerprint=found.fingerprint,
        **changes,
    )
    state.set_formats(transaction, item, description.files, flags_of(description))
    for replica in found.has_it:
        state.set_copy(
            transaction,
            item,
            replica,
            version=found.version,
            written=datetime.fromisoformat(found.created).timestamp(),
        )


def forget_lost_markers(transaction: Transaction, places: Places) -> None:
    """Let the known folders that are gone be made anew, with their decision logs."""
    lost = {str(root.location) for root in places.roots if root.marker and not root.marker.exists()}
    rows.lock(transaction)
    for row in (row for row in rows.read_folders(transaction, folders.c.is_current) if row.place in lost):
        transaction.execute(folders.update().where(folders.c.id == row.id).values(position=0))
        transaction.execute(
            folder_sets.update().where(folder_sets.c.log_folder == row.id).values(log_folder="")
        )


def finish(
    transaction: Transaction,
    installation: FoundObject,
    at_hand: Sequence[Replica],
    recovered: Mapping[str, Recovery],
    collections: Collections,
) -> None:
    """Make the ledger the replicas' own, which lets other runs use it."""
    catalogue = installation.description.catalogue
    for holdings in collections.pipelines:
        holdings.after_restore(transaction)
    mark_purged_items(
        transaction, [item for item, recovery in recovered.items() if recovery is not Recovery.PURGED]
    )
    snapshots.take_identity(transaction, catalogue[identity.name][0]["id"])
    snapshots.enter_rows(transaction, catalogue, [replicas], replace=False)
    for replica in at_hand:
        enter_replica(transaction, replica)
    enter_version(transaction, installation, is_current=True)

"""Gives a lost or older ledger what the replicas know."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import Enum
from typing import Any

import sqlalchemy as sa

from tasks.common.errors import UsageError
from tasks.items.folders import rows
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.history import Agent, NewEvent, append
from tasks.items.ledger.interventions import Intervention, set_held
from tasks.items.ledger.schema import (
    copies,
    events,
    folder_sets,
    folders,
    identity,
    items,
    objects,
    purges,
    replicas,
)
from tasks.items.model import DIVERGED, RELEASED, SUCCESS, moment, report_json
from tasks.items.preservation.describing import flags_of
from tasks.items.preservation.records import snapshots, state
from tasks.items.preservation.records.description import Description
from tasks.items.preservation.replicas.known import enter_replica
from tasks.items.preservation.replicas.root import Replica
from tasks.items.preservation.restoring import FoundObject
from tasks.items.preservation.working.holdings import Collections, Places

Row = Mapping[str, Any]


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


def enter_object(
    transaction: Transaction, agent: Agent, found: FoundObject, collections: Collections
) -> Recovery:
    """Enter an Item as a replica has it, unless the ledger knows better.

    It is held if a change that could not be entered may have closed it.
    """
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
    ours, theirs = snapshots.changes_in(own), snapshots.changes_in(found.rows)
    our_row, [their_row] = next(iter(own[items.name]), None), found.rows[items.name]
    recovery = _compare(our_row, set(ours), their_row, set(theirs))
    if recovery is Recovery.ENTERED:
        snapshots.enter_item(transaction, found.rows, found.description.catalogue, collections)
        ours = theirs
    if recovery is not Recovery.OUTDATED:
        enter_version(transaction, found, recovery)
    if not (lacking := [row for key, row in (theirs | found.elsewhere).items() if key not in ours]):
        return recovery
    # A rebuild brings back what people decided and what is stored, under other events of the pipelines.
    is_in_doubt = (
        bool(found.elsewhere.keys() - ours.keys())
        or not all(row["agent_version"] for row in lacking)
        or any(
            json.loads(one[name]) != json.loads(their_row[name])
            for one in own[items.name]
            for name in ("content", "files")
        )
    )
    _record_divergence(transaction, agent, item, lacking, is_in_doubt)
    return recovery


def _compare(our_row: Row | None, ours: set[str], their_row: Row, theirs: set[str]) -> Recovery:
    """Say how the ledger's row and events of an Item stand to a replica's."""
    if our_row is None or ours < theirs:
        return Recovery.ENTERED
    if ours != theirs:
        return Recovery.OUTDATED if theirs < ours else Recovery.DIVERGED
    if our_row["revision"] < their_row["revision"]:
        return Recovery.ENTERED
    is_the_same = all(our_row[name] == their_row[name] for name in ("revision", "files"))
    return Recovery.KNOWN if is_the_same else Recovery.OUTDATED


def _record_divergence(
    transaction: Transaction, agent: Agent, item: str, lacking: Sequence[Row], is_in_doubt: bool
) -> None:
    """Keep events that have no place in an Item's history in the report of one that has."""
    told = ", ".join(f"{row['name']} by {row['agent']} on {moment(row['ended']):%Y-%m-%d}" for row in lacking)
    now, report = (
        transaction.now(),
        report_json(f"A replica also had: {told}.", events=lacking, held=is_in_doubt),
    )
    revision = transaction.scalar(sa.select(items.c.revision).where(items.c.id == item))
    append(transaction, agent, [NewEvent(item, DIVERGED, SUCCESS, revision, now, now, report, lasting=True)])
    if is_in_doubt:
        set_held(transaction, [item], Intervention(agent, "Its histories diverged."), held=True)


def held_for_diverging(transaction: Transaction) -> list[str]:
    """Return the Items that a restore has held since their histories diverged, and nobody has released."""
    held = events.c.item.in_(sa.select(items.c.id).where(items.c.held))
    found = snapshots.read_rows(transaction, events, held, events.c.name.in_([DIVERGED, RELEASED]))
    last = {
        row["item"]: row for row in found if row["name"] == RELEASED or json.loads(row["report"]).get("held")
    }
    return [item for item, row in last.items() if row["name"] == DIVERGED]


def enter_version(transaction: Transaction, found: FoundObject, recovery: Recovery) -> None:
    """Put on record that the replicas have this version of an object."""
    item, description = found.description.id, found.description
    state.add_objects(transaction, [item])
    version, digest = transaction.execute(
        sa.select(*objects.c["version", "digest"]).where(objects.c.item == item)
    ).one()
    if digest == found.digest or (version >= found.version and recovery is not Recovery.ENTERED):
        return
    # The others may have the same number for a version of another branch.
    transaction.execute(copies.update().where(copies.c.item == item).values(version=0))
    changes = {"changes": 1, "copied": int(recovery is not Recovery.DIVERGED)}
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
    collections: Collections,
) -> None:
    """Make the ledger the replicas' own, which lets other runs use it."""
    catalogue = installation.description.catalogue
    for holdings in collections.pipelines:
        holdings.after_restore(transaction)
    snapshots.take_identity(transaction, catalogue[identity.name][0]["id"])
    snapshots.enter_rows(transaction, catalogue, [replicas], replace=False)
    for replica in at_hand:
        enter_replica(transaction, replica)
    enter_version(transaction, installation, Recovery.ENTERED)

"""A purge for a legal takedown: its record in the ledger, and its way to every copy."""

import json
import uuid
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from tasks.common.storage.deleting import Deletion, delete_files
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.editing import apply_updates
from tasks.items.ledger.history import Agent, NewEvent, append, read_items
from tasks.items.ledger.interventions import Intervention, set_held
from tasks.items.ledger.purged import purged_ids
from tasks.items.ledger.schema import events, items, purges
from tasks.items.model import PURGED, SUCCESS, ItemUpdate, report_json
from tasks.items.preservation.records import state
from tasks.items.preservation.records.snapshots import enter_rows, read_rows
from tasks.items.preservation.replicas.root import Replica
from tasks.items.preservation.working.holdings import KeptFolder


def record_purge(transaction: Transaction, item: str, by: Intervention) -> None:
    """Enter a purge, and take the Item's object off the record. From now on no replica may keep it."""
    row = {
        "id": str(uuid.uuid4()),
        "item": item,
        "time": transaction.now(),
        "agent": by.agent.name,
        "reason": by.reason,
    }
    transaction.execute(purges.insert(), row)
    _mark(transaction, row)
    state.forget(transaction, item)


def catch_up_purges(transaction: Transaction) -> list[str]:
    """Give each purge both its row and its event, after a restore. Returns the Items that stay purged.

    The rows come from the replicas, and the events may come from the decision logs alone.
    """
    recorded = {
        row["id"]: row for row in read_rows(transaction, events, events.c.name == PURGED, events.c.lasting)
    }
    rows = [
        {name: event[name] for name in ("id", "item", "agent")}
        | {"time": event["ended"], "reason": json.loads(event["report"]).get("note", "")}
        for event in recorded.values()
    ]
    enter_rows(transaction, {purges.name: rows}, [purges], replace=False)
    for purge in read_rows(transaction, purges):
        if purge["id"] not in recorded:
            _mark(transaction, purge)
    standing = purged_ids(transaction)
    for item in standing:
        state.forget(transaction, item)
    return standing


def _mark(transaction: Transaction, purge: Mapping[str, Any]) -> None:
    item, agent = purge["item"], Agent(purge["agent"])
    apply_updates(transaction, agent, [ItemUpdate(item)])
    revision = read_items(transaction, [item])[item].revision
    # The hold keeps a delivery that is sent again from bringing it back.
    set_held(transaction, [item], Intervention(agent, "It was purged."), held=True)
    times = purge["time"], purge["time"]
    append(
        transaction,
        agent,
        [NewEvent(item, PURGED, SUCCESS, revision, *times, report_json(purge["reason"]), lasting=True)],
        [purge["id"]],
    )


def forget_files(transaction: Transaction, item: str) -> None:
    """Take a purged Item's stored files off the record, once they are gone."""
    transaction.execute(items.update().where(items.c.id == item).values(files="{}", files_sequence=None))


def erase_folder(folder: KeptFolder) -> int:
    """Delete an Item's files in a working folder, with the storage's earlier versions. Returns how many."""
    files = sorted(folder.listing().items(), key=lambda named: named[0] not in folder.written_last)

    def remove() -> None:
        for _, file in files:
            file.location.erase()
        if folder.others is None:
            folder.folder.erase_tree()

    delete_files([Deletion(file.location, is_unwanted=True) for _, file in files], remove)
    return len(files)


def carry_out_purges(replica: Replica, purged: Mapping[str, str]) -> None:
    """Erase the objects of these purges, but for those that a replica has had."""
    for purge in purged.keys() - set(replica.marker.purges):
        (folder := replica.folder_of(purged[purge])).erase_tree()
        folder.parent.prune(up_to=replica.root)


def purged_items(transaction: Transaction) -> dict[str, str]:
    """Return the Item of each purge, by the purge's id."""
    return dict(transaction.tuples(sa.select(*purges.c["id", "item"])))

"""A purge for a legal takedown: its record in the ledger, and its way to every copy."""

from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from tasks.common.storage.deleting import Deletion, delete_files
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.editing import apply_updates
from tasks.items.ledger.history import Agent, NewEvent, append, histories, read_items
from tasks.items.ledger.interventions import Intervention, set_held
from tasks.items.ledger.schema import items, purges
from tasks.items.model import PURGED, SUCCESS, ItemUpdate, report_json
from tasks.items.preservation.records import state
from tasks.items.preservation.records.snapshots import read_rows
from tasks.items.preservation.replicas.root import Replica
from tasks.items.preservation.working.holdings import KeptFolder


def record_purge(transaction: Transaction, item: str, by: Intervention) -> None:
    """Enter a purge, and take the Item's object off the record. From now on no replica may keep it."""
    transaction.lock("purges")
    number = (transaction.scalar(sa.select(sa.func.max(purges.c.number))) or 0) + 1
    row = {
        "number": number,
        "item": item,
        "time": transaction.now(),
        "agent": by.agent.name,
        "reason": by.reason,
    }
    transaction.execute(purges.insert(), row)
    _mark(transaction, row)
    state.forget(transaction, item)


def mark_purged_items(transaction: Transaction, spared: Iterable[str]) -> None:
    """Give each purged Item its event and its hold, after a restore. The `spared` have come back since."""
    for purge in read_rows(transaction, purges, ~transaction.among(purges.c.item, spared)):
        if not any(
            event.name == PURGED for event in histories(transaction, [purge["item"]]).get(purge["item"], [])
        ):
            _mark(transaction, purge)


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


def carry_out_purges(replica: Replica, purged: list[str]) -> Replica:
    """Erase the objects of the purges that a replica has not had yet. `purged` has all, in order."""
    if len(purged) <= replica.marker.purges:
        return replica
    for item in purged[replica.marker.purges :]:
        (folder := replica.folder_of(item)).erase_tree()
        folder.parent.prune(up_to=replica.root)
    return replica.with_purges(len(purged))


def purged_items(transaction: Transaction) -> list[str]:
    """Return the Item of each purge, in their order."""
    return [row["item"] for row in read_rows(transaction, purges)]

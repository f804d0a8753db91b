"""Marks Items as due for copying to the replicas, in the transaction that changes them."""

from collections.abc import Collection

from tasks.items.ledger.database import Transaction
from tasks.items.ledger.schema import copies, objects

WORKING_COPY = ""
"""In place of a replica's id: the files in the pipelines' own folders."""


def note_changes(transaction: Transaction, ids: Collection[str], is_urgent: bool = True) -> None:
    """Make Items due for copying. Urgent ones are copied as the run ends, and the others on the schedule."""
    if ids:
        changed = objects.update().where(transaction.among(objects.c.item, ids))
        transaction.execute(changed.values(changes=objects.c.changes + 1))
        if is_urgent:
            transaction.changed.update(ids)


def note_other_files(transaction: Transaction, ids: Collection[str]) -> None:
    """Make Items whose stored files have moved or changed due for the audit too."""
    if ids:
        working = transaction.among(copies.c.item, ids) & (copies.c.replica == WORKING_COPY)
        transaction.execute(copies.update().where(working).values(audited=0))
        note_changes(transaction, ids)

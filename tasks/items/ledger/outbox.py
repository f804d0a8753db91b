"""Queues what must also be kept beside a collection, in the transaction that records it.

`tasks.items.folders.decision_log` writes the queue out, so a kill between the two loses nothing.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from tasks.items.ledger.database import Transaction
from tasks.items.ledger.schema import events, folder_sets, items, unsaved
from tasks.items.model import DELETED, HELD, RELEASED, RESTARTED

EVENT = "event"
LogEntry = Mapping[str, Any]

_HOLDS = events.c.name.in_([HELD, RELEASED])
# What people did. A restart names events by their numbers, which a rebuilt history does not keep.
_DECISIONS = sa.or_(
    events.c.lasting & ~events.c.from_pipeline & events.c.name.not_in([RESTARTED, DELETED]),
    events.c.from_pipeline & (events.c.agent_version == ""),
)


def queue(transaction: Transaction, folder_set: str, entries: Iterable[LogEntry | None]) -> None:
    """Adds entries for a set's decision log. None only says that its markers must move on."""
    rows = [(folder_set, entry and json.dumps(entry)) for entry in entries]
    transaction.insert_rows(unsaved, ["folder_set", "entry"], rows)


def queue_for(transaction: Transaction, prefix: str, entry: LogEntry) -> None:
    """Adds an entry for each set of folders whose Items' ids have this prefix."""
    query = sa.select(folder_sets.c.id).where(folder_sets.c.prefix == prefix)
    for (folder_set,) in transaction.tuples(query):
        queue(transaction, folder_set, [entry])


def queue_events(transaction: Transaction, new: Mapping[str, str], by_people: bool) -> None:
    """Notes events that were just appended. `new` has each one's Item by the event's id."""
    for folder_set, prefix in transaction.tuples(sa.select(*folder_sets.c["id", "prefix"])):
        if ours := {event: item for event, item in new.items() if item.startswith(prefix)}:
            queue(transaction, folder_set, [None])
            if by_people:
                chosen = transaction.among(events.c.item, set(ours.values()))
                queue_decisions(transaction, folder_set, chosen & transaction.among(events.c.id, ours))


def queue_decisions(transaction: Transaction, folder_set: str, *only: sa.ColumnElement[bool]) -> None:
    """Queues the decisions about a set's Items. Beside a public file, only the fact of a hold is kept."""
    prefix, is_public = transaction.execute(
        sa.select(*folder_sets.c["prefix", "is_public"]).where(folder_sets.c.id == folder_set)
    ).one()
    query = (
        sa.select(events, items.c.types)
        .join(items, items.c.id == events.c.item)
        .where(starting_with(events.c.item, prefix), _HOLDS if is_public else _DECISIONS, *only)
        .order_by(*events.primary_key)
    )
    rows = transaction.execute(query).all()
    queue(transaction, folder_set, [_entry(transaction, row._asdict(), prefix, is_public) for row in rows])


def _entry(transaction: Transaction, event: dict[str, Any], prefix: str, is_public: bool) -> LogEntry:
    report = {} if is_public else json.loads(event["report"])
    entry = {name: event[name] for name in ("id", "name", "outcome", "lasting", "from_pipeline", "ended")}
    entry |= {"kind": EVENT, "item": event["item"].removeprefix(prefix), "types": event["types"].split()}
    entry |= {"agent": "unknown" if is_public else event["agent"], "report": report}
    if "undoes" in report:
        undone = (events.c.item == event["item"]) & (events.c.sequence == report["undoes"])
        entry["undoes"] = transaction.scalar(sa.select(events.c.id).where(undone))
    return entry


def starting_with(column: sa.ColumnElement[str], prefix: str) -> sa.ColumnElement[bool]:
    """Ids with a prefix that ends in a slash, as a range that an index can answer."""
    return (column >= prefix) & (column < prefix[:-1] + "0")


def waiting(transaction: Transaction, folder_sets: Collection[str] | None = None) -> list[str]:
    """The sets of folders that have something queued."""
    query = sa.select(unsaved.c.folder_set).distinct()
    if folder_sets is not None:
        query = query.where(transaction.among(unsaved.c.folder_set, folder_sets))
    return [folder_set for (folder_set,) in transaction.tuples(query)]

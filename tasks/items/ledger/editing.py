"""Creating and changing Items, with the events that go with a change."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from tasks.items.ledger.database import Transaction
from tasks.items.ledger.history import LAST_SEQUENCE, Agent, NewEvent, append
from tasks.items.ledger.schema import claims, events, items, newest
from tasks.items.ledger.uncopied import note_changes, note_other_files
from tasks.items.model import IdempotentEvent, ItemUpdate, checked_id, checked_name, stored_json

# Changes to a claim's row: giving it up, and taking back the attempt that starting it counted.
FREED = {"holder": None, "token": claims.c.token + 1, "started": False}
REFUNDED = {"attempts": claims.c.attempts - sa.cast(claims.c.started, sa.Integer), "started": False}


def next_change(transaction: Transaction) -> int:
    """Return the number of the next change to an Item."""
    return (transaction.scalar(sa.select(sa.func.max(items.c.change))) or 0) + 1


def revoke(transaction: Transaction, ids: Collection[str], *only: sa.ColumnElement[bool]) -> None:
    """Ends claims, so that their results are refused. The attempt is not held against the Item."""
    transaction.execute(
        claims.update()
        .where(transaction.among(claims.c.item, ids), claims.c.holder.is_not(None), *only)
        .values(FREED | REFUNDED)
    )


def apply_updates(transaction: Transaction, agent: Agent, updates: Sequence[ItemUpdate]) -> None:
    """Create or change Items, and append the events that their histories lack."""
    ids = sorted({checked_id(update.id) for update in updates})
    if not ids:
        return
    now, change = transaction.now(), next_change(transaction)
    # Revision 0 marks a row that this transaction made.
    blank = [(identifier, " ", 0, change, now, False, True, "{}", "{}", None) for identifier in ids]
    transaction.insert_rows(items, items.c.keys(), blank, replace=False)
    transaction.lock_items(ids)
    query = sa.select(items, LAST_SEQUENCE.label("last")).where(transaction.among(items.c.id, ids))
    before = {row.id: row._asdict() for row in transaction.execute(query)}
    after = {identifier: dict(row) for identifier, row in before.items()}
    for update in updates:
        _merge(after[update.id], update)
    edited, refiled = [], []
    for identifier, row in after.items():
        old = before[identifier]
        if any(row[name] != old[name] for name in ("types", "content", "deleted")):
            row |= {"revision": old["revision"] + 1, "change": change, "modified": now}
            edited.append(identifier)
        if row["files"] != old["files"]:
            row["files_sequence"] = None if row["files"] == "{}" else row["last"]
            refiled.append(identifier)
    changed = [itemgetter(*items.c.keys())(after[identifier]) for identifier in {*edited, *refiled}]
    transaction.insert_rows(items, items.c.keys(), changed, replace=True)
    transaction.execute(claims.update().where(transaction.among(claims.c.item, edited)).values(edits=0))
    # Work under way has the old list, and would report files as lost that were only moved.
    revoke(transaction, refiled)
    # All of them, since a pipeline also keeps files and rows of which the Item says nothing.
    note_changes(transaction, ids)
    note_other_files(transaction, refiled)
    append(transaction, agent, _news(transaction, updates, after, now))


def _merge(row: dict[str, Any], update: ItemUpdate) -> None:
    types = sorted({*row["types"].split(), *map(checked_name, update.types)})
    row |= {"types": " ".join(["", *types, ""]), "deleted": False}
    if update.content:
        row["content"] = stored_json(json.loads(row["content"]) | dict(update.content), "An Item's content")
    if update.files:
        files = json.loads(row["files"]) | dict(update.files)
        row["files"] = stored_json({label: kept for label, kept in files.items() if kept}, "A list of files")


def _news(
    transaction: Transaction, updates: Sequence[ItemUpdate], rows: Mapping[str, Mapping[str, Any]], now: float
) -> list[NewEvent]:
    """A lasting event is known if history has it anywhere; another, if it is the newest and up to date."""
    ids = [update.id for update in updates if update.new_events]
    counts = sa.select(newest.c.sequence).where(
        newest.c.item == events.c.item, newest.c.name == events.c.name
    )
    query = sa.select(*events.c["item", "revision", "name", "report", "outcome", "lasting"]).where(
        transaction.among(events.c.item, ids),
        events.c.lasting | (events.c.sequence == counts.scalar_subquery()),
    )
    known = defaultdict(set)
    for item, revision, *facts in transaction.execute(query):
        if (new_event := IdempotentEvent(*facts)).lasting or revision == rows[item]["revision"]:
            known[item].add(new_event)
    news = []
    for update in updates:
        for new_event in update.new_events:
            if new_event not in known[update.id]:
                known[update.id].add(new_event)
                name, report, outcome, lasting = new_event
                news.append(
                    NewEvent(
                        update.id, name, outcome, rows[update.id]["revision"], now, now, report, lasting, True
                    )
                )
    return news

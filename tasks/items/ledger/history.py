"""Appending events, and reading Items and their histories back."""

import json
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from tasks.items.ledger import outbox
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.schema import events, items, newest
from tasks.items.ledger.uncopied import note_changes
from tasks.items.model import FAILURE, FIXITY, RESTARTED, Event, Item, ItemRow, cause_of, moment

LAST_SEQUENCE = sa.func.coalesce(
    sa.select(sa.func.max(events.c.sequence)).where(events.c.item == items.c.id).scalar_subquery(), 0
)


class Agent(NamedTuple):
    """Who records events. A person has no `version`. `run` is the Prefect flow run."""

    name: str
    version: str = ""
    run: str | None = None


class NewEvent(NamedTuple):
    """An event that is about to be appended."""

    item: str
    name: str
    outcome: str
    revision: int
    started: float
    ended: float
    report: str = "{}"
    lasting: bool = False
    from_pipeline: bool = False


def append(
    transaction: Transaction, agent: Agent, new: Sequence[NewEvent], event_ids: Sequence[str] = ()
) -> None:
    """Adds events. The caller holds the Items' locks, and nothing in `items` is written.

    `event_ids` are for events that are being restored.
    """
    if not new:
        return
    ids = {event.item for event in new}
    query = sa.select(items.c.id, LAST_SEQUENCE).where(transaction.among(items.c.id, ids))
    last: dict[str, int] = dict(transaction.tuples(query))
    rows, counting, worth_keeping = [], [], {}
    for event, identifier in zip(new, event_ids or _random_uuids(len(new)), strict=True):
        if event.lasting or event.from_pipeline:
            worth_keeping[identifier] = event.item
        sequence = last[event.item] = last[event.item] + 1
        rows.append((*event, sequence, identifier, *agent))
        counting.append(
            (
                event.item,
                event.name,
                sequence,
                event.outcome,
                event.revision,
                event.lasting,
                event.from_pipeline,
                event.ended,
                cause_of(json.loads(event.report)) if event.outcome == FAILURE else None,
            )
        )
    transaction.insert_rows(
        events, (*NewEvent._fields, "sequence", "id", "agent", "agent_version", "run"), rows
    )
    transaction.insert_rows(newest, newest.c.keys(), counting, replace=True)
    note_changes(
        transaction, {event.item for event in new if not is_a_passed_audit(event)}, not agent.version
    )
    if worth_keeping:
        outbox.queue_events(transaction, worth_keeping, by_people=not agent.version)


def is_a_passed_audit(event: NewEvent | Event) -> bool:
    """Return whether an event only says that nothing has changed, which makes no new version of an Item."""
    return event.name == FIXITY and event.outcome != FAILURE


def _random_uuids(count: int) -> Iterator[str]:
    """They share all but their last digits, since making each afresh would cost as much as storing it."""
    start = str(uuid.uuid4())
    return (f"{start[:-6]}{(int(start[-6:], 16) + number) % 16**6:06x}" for number in range(count))


def item_rows(
    transaction: Transaction, ids: Collection[str], with_deleted: bool = False
) -> dict[str, ItemRow]:
    """Return the rows of the Items that exist. Deleted ones come only `with_deleted`, and as if held."""
    its_events: dict[str, list[Any]] = defaultdict(list)
    columns = newest.c["item", "name", "sequence", "outcome", "revision", "ended"]
    query = sa.select(*columns).where(transaction.among(newest.c.item, ids))
    for item, name, sequence, outcome, revision, ended in transaction.tuples(query):
        its_events[item].append((name, sequence, outcome, revision, ended))
    is_held = items.c.held | items.c.deleted if with_deleted else items.c.held
    query = sa.select(*items.c["id", "types", "revision", "modified"], is_held, *items.c["content", "files"])
    query = query.where(transaction.among(items.c.id, ids), sa.true() if with_deleted else ~items.c.deleted)
    return {row[0]: (*row, its_events[row[0]]) for row in transaction.tuples(query)}  # type: ignore[misc]


def read_items(transaction: Transaction, ids: Collection[str]) -> dict[str, Item]:
    """Return those of the Items that exist and are not deleted, by id."""
    return {identifier: Item.of(row) for identifier, row in item_rows(transaction, ids).items()}


def histories(transaction: Transaction, ids: Iterable[str]) -> dict[str, list[Event]]:
    """Return each Item's events, oldest first."""
    query = sa.select(events).where(transaction.among(events.c.item, ids)).order_by(*events.primary_key)
    rows = [(row, json.loads(row.report)) for row in transaction.execute(query)]
    superseded = {
        (row.item, sequence)
        for row, report in rows
        if row.name == RESTARTED
        for sequence in report["supersedes"]
    }
    found = defaultdict(list)
    for row, report in rows:
        times = {"started": moment(row.started), "ended": moment(row.ended)}
        fields: dict[str, Any] = (
            row._asdict() | times | {"report": report, "superseded": (row.item, row.sequence) in superseded}
        )
        found[row.item].append(Event(**fields))
    return found

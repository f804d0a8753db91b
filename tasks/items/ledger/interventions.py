"""What people do to Items: hold, release, restart, delete, or record an event. Each leaves its own event."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from tasks.items.ledger.database import Transaction
from tasks.items.ledger.editing import revoke
from tasks.items.ledger.history import Agent, NewEvent, append, histories
from tasks.items.ledger.schema import claims, items, newest
from tasks.items.model import (
    DELETED,
    FAILURE,
    HELD,
    RELEASED,
    RESTARTED,
    SUCCESS,
    Event,
    cause_of,
    report_json,
    stays_after_a_restart,
)


class Intervention(NamedTuple):
    """Who is changing Items, and why. With `preview`, it says what it would do and changes nothing."""

    agent: Agent
    reason: str = ""
    preview: bool = False


Changed = dict[str, str]
"""What was done, in words, by the id of each Item that it was done to."""


def set_held(transaction: Transaction, ids: Sequence[str], by: Intervention, held: bool) -> Changed:
    """Put Items on hold, or release them."""
    revisions = _living(transaction, ids, by, items.c.held != held)
    if not by.preview:
        transaction.execute(items.update().where(transaction.among(items.c.id, revisions)).values(held=held))
        if held:
            revoke(transaction, revisions, ~claims.c.started)
        _leave_events(transaction, revisions, by, HELD if held else RELEASED)
    return dict.fromkeys(revisions, HELD if held else RELEASED)


def delete(transaction: Transaction, ids: Sequence[str], by: Intervention) -> Changed:
    """Mark Items as deleted. The row and the history stay, so that nothing can take their place unnoticed."""
    revisions = _living(transaction, ids, by)
    if not by.preview:
        transaction.execute(
            items.update().where(transaction.among(items.c.id, revisions)).values(deleted=True)
        )
        revoke(transaction, revisions)
        _leave_events(transaction, revisions, by, DELETED)
    return dict.fromkeys(revisions, DELETED)


def record(
    transaction: Transaction, ids: Sequence[str], by: Intervention, name: str, outcome: str
) -> Changed:
    """Add an event by hand to each Item's history."""
    revisions = _living(transaction, ids, by)
    if not by.preview:
        # A component at work on this very event would add a second result.
        revoke(transaction, revisions, claims.c.component == name)
        _leave_events(transaction, revisions, by, name, outcome, lasting=False)
    return dict.fromkeys(revisions, f"{name}: {outcome}")


def state_facts(transaction: Transaction, item: str, agent: Agent, name: str, reports: Sequence[str]) -> None:
    """Append events that no restart undoes, such as a librarian's decisions."""
    now = transaction.now()
    for revision in _living(transaction, [item], Intervention(agent)).values():
        news = [NewEvent(item, name, SUCCESS, revision, now, now, report, lasting=True) for report in reports]
        append(transaction, agent, news)


def restart(
    transaction: Transaction,
    ids: Sequence[str],
    by: Intervention,
    start: str | None,
    not_restarted: Collection[str] = (),
) -> Changed:
    """Supersede an event and those after it. Pipelines' events stay on Items of the types `not_restarted`."""
    revisions = _living(transaction, ids, by)
    in_force = {
        item: [event for event in history if not event.superseded]
        for item, history in histories(transaction, revisions).items()
    }
    types = transaction.execute(
        sa.select(items.c.id, items.c.types).where(transaction.among(items.c.id, revisions))
    )
    undone = {
        item: events
        for item, its in types.all()
        if (events := to_supersede(in_force.get(item, []), start, its.split(), not_restarted))
    }
    unfinished = sa.select(claims.c.item, claims.c.component).where(
        transaction.among(claims.c.item, revisions),
        (claims.c.errors > 0) | claims.c.holder.is_not(None),
        claims.c.component == start if start else sa.true(),
    )
    changed = {item: f"resets the attempts of {name}" for item, name in transaction.execute(unfinished)}
    for item, events in undone.items():
        changed[item] = "supersedes " + ", ".join(f"{event.name} (#{event.sequence})" for event in events)
    if by.preview or not changed:
        return changed
    now, news, counting = transaction.now(), [], dict[tuple[str, str], Event]()
    for item in changed:
        sequences = [event.sequence for event in undone.get(item, [])]
        point = start or (_first_failure(in_force[item]) if sequences else None)
        report = report_json(by.reason, start=point, supersedes=sequences)
        news.append(NewEvent(item, RESTARTED, SUCCESS, revisions[item], now, now, report, lasting=True))
        counting |= {
            (item, event.name): event for event in in_force.get(item, []) if event.sequence not in sequences
        }
    transaction.execute(newest.delete().where(transaction.among(newest.c.item, changed)))
    rows = [
        (
            *key,
            event.sequence,
            event.outcome,
            event.revision,
            event.lasting,
            event.from_pipeline,
            event.ended.timestamp(),
            cause_of(event.report) if event.outcome == FAILURE else None,
        )
        for key, event in counting.items()
    ]
    transaction.insert_rows(newest, newest.c.keys(), rows)
    revoke(transaction, changed)
    clean = {"attempts": 0, "errors": 0, "error": None, "not_before": 0, "edits": 0, "declined_by": None}
    transaction.execute(claims.update().where(transaction.among(claims.c.item, changed)).values(clean))
    append(transaction, by.agent, news)
    return changed


def to_supersede(
    in_force: Sequence[Event], start: str | None, types: Collection[str], not_restarted: Collection[str]
) -> list[Event]:
    """Return the events that a restart undoes.

    The chosen event and all later ones. Its earlier namesakes go too, or one would take its place.
    """
    undoable = [event for event in in_force if not stays_after_a_restart(event, types, not_restarted)]
    name = start or _first_failure(in_force)
    named = [event for event in in_force if event.name == name]
    if not named:
        return []
    point = named[-1].sequence if start else _start_of_failures(named)
    return [event for event in undoable if event.sequence >= point or event.name == name]


def _first_failure(in_force: Sequence[Event]) -> str | None:
    """The name of the earliest failure that has not since been put right."""
    by_name: dict[str, list[Event]] = {}
    for event in in_force:
        by_name.setdefault(event.name, []).append(event)
    failing = {
        name: _start_of_failures(named) for name, named in by_name.items() if named[-1].outcome == FAILURE
    }
    return min(failing, key=failing.__getitem__, default=None)


def _start_of_failures(named: Sequence[Event]) -> int:
    last_success = max((event.sequence for event in named if event.outcome == SUCCESS), default=0)
    return next(event.sequence for event in named if event.sequence > last_success)


def _living(
    transaction: Transaction, ids: Sequence[str], by: Intervention, *only: sa.ColumnElement[bool]
) -> dict[str, int]:
    """Locks the Items, and gives their revisions."""
    if not by.preview:
        transaction.lock_items(ids)
    query = sa.select(items.c.id, items.c.revision).where(
        transaction.among(items.c.id, ids), ~items.c.deleted, *only
    )
    return dict(transaction.execute(query.order_by(items.c.id)).all())


def _leave_events(
    transaction: Transaction,
    revisions: dict[str, int],
    by: Intervention,
    name: str,
    outcome: str = SUCCESS,
    lasting: bool = True,
) -> None:
    now, report = transaction.now(), report_json(by.reason)
    news = [
        NewEvent(item, name, outcome, seen, now, now, report, lasting) for item, seen in revisions.items()
    ]
    append(transaction, by.agent, news)

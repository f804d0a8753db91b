"""Gives a ledger back the holds and decisions that its decision log has and it lacks."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from tasks.common.processes.batches import batched
from tasks.items.folders.decision_log import DecisionLog
from tasks.items.ledger import Ledger
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.editing import apply_updates
from tasks.items.ledger.history import Agent, NewEvent, append, histories, read_items
from tasks.items.ledger.outbox import EVENT
from tasks.items.ledger.schema import items
from tasks.items.model import HELD, RELEASED, Event, ItemUpdate

_ITEMS_AT_ONCE = 500

_Entry = dict[str, Any]


def replay_events(ledger: Ledger, prefix: str, log: DecisionLog) -> tuple[int, int]:
    """Add the logged events that the ledger lacks.

    Returns how many holds, and how many other decisions, it brought back.
    """
    logged: dict[str, dict[str, _Entry]] = defaultdict(dict)
    for entry in log.entries(EVENT, outdated_too=True):
        logged[prefix + entry["item"]][entry["id"]] = entry
    holds = others = 0
    for ids in batched(sorted(logged), _ITEMS_AT_ONCE):
        with ledger.database.writing() as transaction:
            transaction.lock_items(ids)
            pasts = histories(transaction, ids)
            for item in ids:
                past, entries = pasts.get(item, []), logged[item]
                known = {event.id for event in past}
                if missing := [entry for entry in entries.values() if entry["id"] not in known]:
                    _restore(transaction, ledger.agent, item, missing)
                    holds += _restore_hold(transaction, item, past, entries, missing)
                    others += sum(entry["name"] not in (HELD, RELEASED) for entry in missing)
    return holds, others


def _restore(transaction: Transaction, agent: Agent, item: str, missing: Sequence[_Entry]) -> None:
    apply_updates(transaction, agent, [ItemUpdate(item, missing[-1]["types"])])
    revision = read_items(transaction, [item])[item].revision
    for entry in missing:
        report, ended = entry["report"], entry["ended"]
        if "undoes" in entry:
            # The decision may have another number in this history than in the one that was lost.
            numbers = {event.id: event.sequence for event in histories(transaction, [item])[item]}
            report = report | {"undoes": numbers.get(entry["undoes"])}
        text, kind = json.dumps(report, sort_keys=True), (entry["lasting"], entry["from_pipeline"])
        event = NewEvent(item, entry["name"], entry["outcome"], revision, ended, ended, text, *kind)
        append(transaction, Agent(entry["agent"]), [event], [entry["id"]])


def _restore_hold(
    transaction: Transaction,
    item: str,
    past: Sequence[Event],
    logged: dict[str, _Entry],
    missing: Sequence[_Entry],
) -> bool:
    """Whether the log left it on hold. Where the log and the older ledger have both moved on, a hold wins."""
    if not any(entry["name"] in (HELD, RELEASED) for entry in missing):
        return False
    # By time, since a file that was put back may be older than those that were read without it.
    in_order = sorted(logged.values(), key=lambda entry: entry["ended"])
    changes = [entry["name"] for entry in in_order if entry["name"] in (HELD, RELEASED)]
    since = [event.name for event in past if event.name in (HELD, RELEASED) and event.id not in logged]
    held = HELD in (changes[-1], *since[-1:])
    transaction.execute(items.update().where(items.c.id == item).values(held=held))
    return held

"""Items as the records that the commands print and the desk shows."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from tasks.common.formats.listings import Record
from tasks.items.components.definition import Component
from tasks.items.ledger import Ledger, monitor
from tasks.items.ledger.census import Census
from tasks.items.ledger.conditions import State
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.history import read_items
from tasks.items.ledger.leases import live_holders
from tasks.items.ledger.outages import pause_of
from tasks.items.model import FAILURE, Event, Item, finding_lines, moment

COUNT_COLUMNS = ("name", *(state.value for state in State), "oldest_wait")
COMPONENT_COLUMNS = (*COUNT_COLUMNS, "active_runs", "paused_until", "paused_by", "version", "description")
EVENT_COLUMNS = (
    *("item", "sequence", "id", "name", "outcome", "revision", "superseded"),
    *("agent", "agent_version", "started", "ended", "note", "findings", "run"),
)


def _basics(item: Item) -> dict[str, Any]:
    in_order = sorted(item.events.items(), key=lambda pair: pair[1].sequence)
    fields = {name: getattr(item, name) for name in ("id", "types", "revision", "modified", "held")}
    return fields | {"events": {name: event._asdict() for name, event in in_order}}


def listed(ledger: Ledger, selection: monitor.Selection) -> Iterator[Record]:
    """Yield a record for each selected Item."""
    for ids in monitor.select_ids(ledger.database, selection):
        yield from records_of(ledger, ids, selection.components)


def records_of(ledger: Ledger, ids: Sequence[str], components: Sequence[Component]) -> list[Record]:
    """Return a record for each of these Items, with its state for each component."""
    with ledger.database.reading() as transaction:
        found, states = read_items(transaction, ids), monitor.states_of(transaction, ids, components)
    return [_basics(found[item]) | {"components": states[item]} for item in ids if item in found]


def csv_columns(components: Sequence[Component]) -> list[str]:
    """Return the columns of a list of Items as CSV."""
    names = [f"component:{component.name}" for component in components]
    return ["id", "types", "revision", "modified", "held", "last_event", "failed", *names]


def flat(record: Record) -> Record:
    """Return an Item's record with the columns that CSV needs."""
    events = record["events"]
    failed = [name for name, event in events.items() if event["outcome"] == FAILURE]
    states = {f"component:{name}": state for name, state in record["components"].items()}
    return {**record, "last_event": next(reversed(events), ""), "failed": failed, **states}


def flat_event(event: Event) -> Record:
    """Return an event as a row of CSV."""
    found = finding_lines(event.report)
    return asdict(event) | {"note": event.report.get("note"), "findings": " | ".join(found)}


def detailed(ledger: Ledger, item: Item, history: Sequence[Event], components: Sequence[Component]) -> Record:
    """Return all that is known of an Item, with why each component is not at work on it."""
    with ledger.database.reading() as transaction:
        explained = {
            component.name: monitor.explain(transaction, item.id, component) for component in components
        }
    return _basics(item) | {
        "content": item.content,
        "files": {label: stored._asdict() for label, stored in item.files.items()},
        "components": {
            name: {"state": state, "reasons": reasons} for name, (state, reasons) in explained.items()
        },
        "history": [asdict(event) for event in history],
    }


def of_component(transaction: Transaction, component: Component, census: Census) -> Record:
    """Return a component's record: its counts, pause, trigger and settings."""
    name = component.name
    oldest, pause = census.oldest_wait.get(name), pause_of(transaction, name)
    return {
        "name": name,
        "oldest_wait": None if oldest is None else moment(oldest),
        "active_runs": len(live_holders(transaction, name)),
        **{state.value: count for state, count in census.states(name).items()},
        "paused_until": pause and moment(pause.until),
        "paused_by": pause and pause.error,
        "version": component.version,
        "description": component.description,
        "trigger": {key: value for key, value in asdict(component.trigger).items() if value},
        "settings": component.settings.model_dump(),
    }

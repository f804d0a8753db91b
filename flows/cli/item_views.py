"""Items as the records that `stackroom items` prints."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from flows.cli.listing import Record, cell, print_table
from tasks.common.text import plural, printable
from tasks.items.component import Component
from tasks.items.ledger import Ledger, monitor
from tasks.items.ledger.conditions import State
from tasks.items.ledger.history import read_items
from tasks.items.model import FAILURE, Event, Item, finding_lines

EVENT_COLUMNS = (
    *("item", "sequence", "id", "name", "outcome", "revision", "superseded"),
    *("agent", "agent_version", "started", "ended", "note", "findings", "run"),
)
_UNREMARKABLE = (State.DONE, State.WAITING, State.HELD)


def _basics(item: Item) -> dict[str, Any]:
    in_order = sorted(item.events.items(), key=lambda pair: pair[1].sequence)
    fields = {name: getattr(item, name) for name in ("id", "types", "revision", "modified", "held")}
    return fields | {"events": {name: event._asdict() for name, event in in_order}}


def listed(ledger: Ledger, selection: monitor.Selection) -> Iterator[Record]:
    for ids in monitor.select_ids(ledger.database, selection):
        with ledger.database.reading() as transaction:
            found, states = (
                read_items(transaction, ids),
                monitor.states_of(transaction, ids, selection.components),
            )
        yield from (_basics(found[item]) | {"components": states[item]} for item in ids if item in found)


def csv_columns(components: Sequence[Component]) -> list[str]:
    names = [f"component:{component.name}" for component in components]
    return ["id", "types", "revision", "modified", "held", "last_event", "failed", *names]


def flat(record: Record) -> Record:
    events = record["events"]
    failed = [name for name, event in events.items() if event["outcome"] == FAILURE]
    states = {f"component:{name}": state for name, state in record["components"].items()}
    return {**record, "last_event": next(reversed(events), ""), "failed": failed, **states}


def brief(record: Record) -> Record:
    row = {name: value for name, value in flat(record).items() if name in ("id", "revision", "modified")}
    events = [
        f"{name} (failed)" if event["outcome"] == FAILURE else name
        for name, event in record["events"].items()
    ]
    now = [f"{name} {state}" for name, state in record["components"].items() if state not in _UNREMARKABLE]
    return row | {"events": events, "now": ["on hold"] * record["held"] + now}


def flat_event(event: Event) -> Record:
    found = finding_lines(event.report)
    return asdict(event) | {"note": event.report.get("note"), "findings": " | ".join(found)}


def detailed(ledger: Ledger, item: Item, history: Sequence[Event], components: Sequence[Component]) -> Record:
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


def print_detailed(record: Record) -> None:
    lines = [
        record["id"] + (" (on hold)" if record["held"] else ""),
        f"  {cell(record['types'])}; revision {record['revision']}, modified {cell(record['modified'])}",
    ]
    lines += [
        f"  {key}: {cell(value)!s:.300}" for key, value in record["content"].items() if not _is_nested(value)
    ]
    lines += [
        f"  {plural(len(kept['md5s']), 'file')} in {kept['folder']}" for kept in record["files"].values()
    ]
    print(*map(printable, lines), "", "History", sep="\n")
    print_table(map(_history_row, record["history"]), "  ")
    for event in record["history"]:
        if record["events"].get(event["name"], {}).get("sequence") == event["sequence"]:
            _print_findings(event)
    print("\nComponents")
    rows = (
        {"name": name, "state": found["state"] or "not for it", "why": "; ".join(found["reasons"])}
        for name, found in record["components"].items()
    )
    print_table(rows, "  ")


def _is_nested(value: object) -> bool:
    return isinstance(value, dict) or (
        isinstance(value, list) and any(isinstance(part, dict) for part in value)
    )


def _history_row(event: Record) -> Record:
    report = event["report"]
    undone = (
        [f"Supersedes #{', #'.join(map(str, report['supersedes']))}."] if report.get("supersedes") else []
    )
    return {
        "#": event["sequence"],
        "when": event["ended"],
        "event": event["name"],
        "outcome": event["outcome"] + (", superseded" if event["superseded"] else ""),
        "revision": event["revision"],
        "by": event["agent"],
        "note": " ".join([*undone, report.get("note", "")]).strip(),
    }


def _print_findings(event: Record) -> None:
    if found := event["report"].get("findings"):
        total = event["report"]["total"]
        print(
            f"\nFindings of {event['name']}"
            + (f" (the first {len(found)} of {total:,})" if total > len(found) else "")
        )
        lines = [f"  {line}" for line in finding_lines(event["report"])]
        lines += dict.fromkeys(f"  -> {item['remedy']}" for item in found)
        print(*map(printable, lines), sep="\n")

"""Items as `stackroom items` prints them for people."""

from flows.cli.listing import print_table
from tasks.common.formats.listings import Record, cell
from tasks.common.text import plural, printable
from tasks.items import views
from tasks.items.ledger.conditions import State
from tasks.items.model import FAILURE, finding_lines

_UNREMARKABLE = (State.DONE, State.WAITING, State.HELD)


def brief(record: Record) -> Record:
    """Return the columns that the table of Items shows."""
    row = {
        name: value for name, value in views.flat(record).items() if name in ("id", "revision", "modified")
    }
    events = [
        f"{name} (failed)" if event["outcome"] == FAILURE else name
        for name, event in record["events"].items()
    ]
    now = [f"{name} {state}" for name, state in record["components"].items() if state not in _UNREMARKABLE]
    return row | {"events": events, "now": ["on hold"] * record["held"] + now}


def print_detailed(record: Record) -> None:
    """Print an Item, its history and what it waits for."""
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

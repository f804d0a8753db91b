"""What `stackroom items` does."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import click

from flows.cli import listing, running, terminal
from flows.items.commands import views as item_views
from flows.pipelines import load_settings, parts, types_not_restarted
from flows.runtime.folders import save_holds
from flows.runtime.locations import Locator
from flows.runtime.run import finish_work_outside_a_run
from tasks.common.errors import UsageError
from tasks.common.formats.listings import to_json
from tasks.common.processes.batches import batched
from tasks.common.summary import Summary
from tasks.common.text import plural, printable
from tasks.common.user import user_name
from tasks.items import views
from tasks.items.components.registry import Registry, load_components
from tasks.items.ledger import Ledger, interventions, monitor, open_ledger
from tasks.items.ledger.conditions import State
from tasks.items.ledger.history import Agent, histories
from tasks.items.ledger.interventions import Changed, Intervention
from tasks.items.model import FAILURE, SUCCESS, Event, Item, checked_name, event_name
from tasks.items.preservation.records.premis import write_premis

_ROWS_IN_A_TABLE = 100
_ROWS_IN_A_PREVIEW = 20


def registered() -> Registry:
    """Return the components, and warn of each module that could not be loaded."""
    registry = load_components(load_settings())
    for problem in registry.problems:
        print(printable(f"Warning: {problem.subject}: {problem.message} {problem.remedy}"), file=sys.stderr)
    return registry


def _selection(ledger: Ledger, flags: dict[str, Any]) -> monitor.Selection:
    registry = registered()
    with ledger.database.reading() as transaction:
        for name in map(checked_name, (*flags["succeeded"], *flags["failed"], *flags["without"])):
            if name not in registry.components and not monitor.is_known_event(transaction, name):
                print(f"Warning: no Item has an event named {name}.", file=sys.stderr)
    return monitor.Selection(
        ids=[item.id for item in ledger.existing(flags["ids"])],
        search=printable(flags["search"]),
        types=[*map(checked_name, flags["types"])],
        succeeded=[*map(checked_name, flags["succeeded"])],
        failed=[*map(checked_name, flags["failed"])],
        without=[*map(checked_name, flags["without"])],
        state=State(flags["state"]) if flags["state"] else None,
        components=list(registry.components.values()),
        only_with=registry.get(flags["component"]) if flags["component"] else None,
        after=printable(flags.get("after", "")),
    )


def list_items(limit: int | None, form: str | None, **flags: Any) -> None:
    """Print the Items that the filters select."""
    with open_ledger(load_settings()) as ledger:
        selection = _selection(ledger, flags)
        records = views.listed(ledger, selection)
        if form == "json":
            listing.print_json_array(islice(records, limit))
        elif form == "csv":
            columns = views.csv_columns(selection.components)
            listing.print_csv(columns, map(views.flat, islice(records, limit)))
        else:
            shown = list(islice(records, limit or _ROWS_IN_A_TABLE))
            listing.print_table(map(item_views.brief, shown))
            more = f"; for more, add --after {shown[-1]['id']}" if next(records, None) else ""
            print(f"{plural(len(shown), 'Item')}{more}.")


def show(item: str, event: str | None, form: str | None) -> None:
    """Print one Item with its history."""
    with open_ledger(load_settings()) as ledger:
        [found] = ledger.existing([item])
        history = [past for past in ledger.history(found.id) if not event or past.name == checked_name(event)]
        if form == "premis":
            write_premis(sys.stdout.buffer, [(found, history)])
        elif form == "csv":
            listing.print_csv(views.EVENT_COLUMNS, map(views.flat_event, history))
        else:
            record = views.detailed(ledger, found, history, list(registered().components.values()))
            if form == "json":
                print(to_json(record, indent=1))
            else:
                item_views.print_detailed(record)


def export(**flags: Any) -> None:
    """Print the selected Items' histories as PREMIS."""
    with open_ledger(load_settings()) as ledger:

        def with_histories(ids: list[str]) -> Iterator[tuple[Item, list[Event]]]:
            found = ledger.items(ids)
            with ledger.database.reading() as transaction:
                pasts = histories(transaction, ids)
            return ((found[item], pasts.get(item, [])) for item in ids if item in found)

        pages = monitor.select_ids(ledger.database, _selection(ledger, flags))
        if (first := next(pages, None)) is None:
            raise UsageError(
                "No Item matches, and a PREMIS document needs one.", "See `stackroom items list`."
            )
        write_premis(sys.stdout.buffer, chain.from_iterable(map(with_histories, chain([first], pages))))


def _action(verb: str, flags: dict[str, Any]) -> Callable[..., Changed]:
    if verb == "restart":
        # What was asked for is that failure, not an earlier one of something else.
        start = (
            flags["start"]
            or flags["component"]
            or (flags["failed"][0] if len(flags["failed"]) == 1 else None)
        )
        return partial(
            interventions.restart,
            start=checked_name(start) if start else None,
            not_restarted=types_not_restarted(),
        )
    if verb == "record":
        outcome = FAILURE if flags["failure"] else SUCCESS
        return partial(interventions.record, name=event_name(flags["event"]), outcome=outcome)
    return interventions.delete if verb == "delete" else partial(interventions.set_held, held=verb == "hold")


def intervene(verb: str, form: str | None, dry_run: bool, **flags: Any) -> int:
    """Restart, hold, release, delete or record an event on the selected Items."""
    filters = ("ids", "search", "types", "succeeded", "failed", "without", "component", "state", "everything")
    if not any(flags[name] for name in filters):
        raise UsageError(f"Nothing says which Items to {verb}.", "Give an ID, a filter, or --all.")
    action, started = _action(verb, flags), time.monotonic()
    agent = Agent(printable(flags["by"] or user_name()))
    with open_ledger(load_settings()) as ledger:
        database = ledger.database

        def apply(pages: Iterator[Sequence[str]], preview: bool) -> Changed:
            changed: Changed = {}
            for ids in pages:
                with database.reading() if preview else database.writing() as transaction:
                    changed |= action(transaction, ids, Intervention(agent, flags["reason"], preview))
            return changed

        pages: Iterator[Sequence[str]] = monitor.select_ids(database, _selection(ledger, flags))
        if not (dry_run or flags["yes"] or flags["ids"]) and _can_ask():
            # Only what was shown is changed, whatever comes to match while the question is open.
            pages = batched(_confirmed(verb, apply(pages, preview=True)), monitor.PAGE)
        changed = apply(pages, dry_run)
        summary = Summary(f"items-{verb}", dry_run)
        if not dry_run:
            _follow_up(ledger, summary, list(changed) if verb in ("restart", "release") else [])
    summary.seconds = round(time.monotonic() - started, 2)
    summary.rows = [{"id": item, "change": change} for item, change in sorted(changed.items())]
    summary.count(items=len(changed))
    if verb == "restart" and not changed:
        summary.notes.append("Nothing has failed or has that event. --from EVENT restarts from any event.")
    if form == "csv":
        listing.print_csv(["id", "change"], summary.rows)
    else:
        terminal.show_summary(summary, form == "json")
    return summary.exit_status


def _follow_up(ledger: Ledger, summary: Summary, restarted: Sequence[str]) -> None:
    """Save the change beside the collections, and let each pipeline take up what was restarted."""
    running.choose_engine()
    settings = load_settings()
    save_holds(ledger, Locator(settings.s3), settings, summary)
    with terminal.attached(as_json=True, chatty=False):
        for after_restart in parts("after_restart") if restarted else ():
            summary.absorb(after_restart(ledger, restarted))
        summary.absorb(finish_work_outside_a_run(settings, ledger))


def _can_ask() -> bool:
    return sys.stdin.isatty()


def _confirmed(verb: str, preview: Changed) -> list[str]:
    for item, change in islice(preview.items(), _ROWS_IN_A_PREVIEW):
        print(f"{item}  {change}", file=sys.stderr)
    question = f"{verb.capitalize()} {plural(len(preview), 'Item')}?"
    if preview and not click.confirm(question, err=True):
        raise UsageError("Nothing was changed.", "Answer y to go ahead.")
    return list(preview)

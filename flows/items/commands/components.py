"""`stackroom components`."""

from typing import Any

import click

from flows.cli import listing, options
from flows.cli.options import together
from flows.pipelines import load_settings
from tasks.common.formats.listings import cell


@click.group()
def components() -> None:
    """Steps that run by themselves on whichever Items are due."""


@components.command("list")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@listing.formats
def list_components(names: tuple[str, ...], form: str | None) -> None:
    """Count each component's Items by state."""
    from flows.items.commands.actions import registered
    from tasks.common.text import printable
    from tasks.items import views
    from tasks.items.ledger import open_ledger
    from tasks.items.ledger.census import take_census

    registry = registered()
    chosen = list(map(registry.get, dict.fromkeys(names or registry.components)))
    with open_ledger(load_settings()) as ledger:
        census = take_census(ledger.database, chosen)
        with ledger.database.reading() as transaction:
            records = [views.of_component(transaction, component, census) for component in chosen]
    listing.print_records(form, views.COMPONENT_COLUMNS if form else views.COUNT_COLUMNS, records)
    if form is None:
        for record in (record for record in records if record["paused_until"]):
            until = cell(record["paused_until"])
            print(printable(f"{record['name']} is paused until {until}: {record['paused_by']}"))


@components.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@together(
    click.option("--concurrency", type=int, metavar="N", help="Items worked on at once."),
    click.option("--queue-length", type=int, metavar="N", help="Items claimed ahead of the work."),
    click.option("--run-seconds", type=float, metavar="SECONDS", help="Start no Item after this long."),
    click.option("--join", is_flag=True, help="Work beside a run that is already active."),
    click.option("--resume", is_flag=True, help="Lift a pause, and retry at once what is backing off."),
    options.dry_run,
    options.cluster,
    click.option("--verbose", is_flag=True, help="Log each error, with its traceback."),
    options.json_option,
)
def run(names: tuple[str, ...], as_json: bool, **flags: Any) -> int:
    """Work through what is due, for the components named or for all in turn."""
    from flows.cli.running import flow_summary, show
    from flows.items.commands.actions import registered
    from flows.runtime.stopping import STOPPED_BY_A_SIGNAL
    from tasks.common.summary import combined

    registry, summaries = registered(), {}
    for name in [registry.get(name).name for name in names or registry.components]:
        summaries[name] = summary = flow_summary(
            "flows.items:run_component", as_json, component=name, **flags
        )
        if any(item.message == STOPPED_BY_A_SIGNAL for item in summary.stopped):
            break
    whole = combined("component", summaries)
    whole.failures += [] if names else registry.problems
    return show(whole, as_json)

"""`stackroom items`: the flags. `item_commands.py` does the work, so that --help imports no database."""

from typing import Any

import click

from flows.cli import options
from flows.cli.listing import formats
from flows.cli.options import together

STATES = ("due", "running", "retrying", "waiting", "held", "failed", "parked", "done")


def _events(flag: str, help: str) -> options.Decorator:
    return click.option(flag, multiple=True, metavar="EVENT", help=help)


filters = together(
    click.argument("ids", nargs=-1, metavar="[ID]..."),
    click.option("--search", metavar="TEXT", default="", help="The id contains this, in any letter case."),
    click.option("--type", "types", multiple=True, metavar="TYPE", help="The Item has this type."),
    _events("--succeeded", "The newest event of this name succeeded."),
    _events("--failed", "The newest event of this name failed."),
    _events("--without", "There is no event of this name."),
    click.option("--component", metavar="NAME", help="The Item is of this component's types."),
    click.option(
        "--state",
        type=click.Choice(STATES, case_sensitive=False),
        help="Its state with that component, or with any.",
    ),
)
intervention = together(
    filters,
    click.option("--all", "everything", is_flag=True, help="Take every Item, when no ID or filter is given."),
    options.reason,
    options.by,
    options.dry_run,
    click.option("--yes", is_flag=True, help="Do not ask before changing what a filter selects."),
    formats,
)


def _commands() -> Any:
    from flows.items.commands import actions

    return actions


@click.group()
def items() -> None:
    """Where everything is, and why it is waiting."""


@items.command("list")
@filters
@click.option(
    "--limit", type=click.IntRange(1), help="At most this many.  [default: 100 in a table, else all]"
)
@click.option("--after", metavar="ID", default="", help="Start after this id.")
@formats
def list_items(**flags: Any) -> None:
    """List Items, in order of id."""
    _commands().list_items(**flags)


@items.command()
@click.argument("item", metavar="ID")
@click.option("--event", metavar="EVENT", help="Only the events of this name.")
@formats
@click.option("--premis", "form", flag_value="premis", help="Print the history as PREMIS 3.")
def show(**flags: Any) -> None:
    """Show an Item's history, and what keeps it waiting."""
    _commands().show(**flags)


@items.command()
@filters
def export(**flags: Any) -> None:
    """Print the histories of many Items as one PREMIS 3 document."""
    _commands().export(**flags)


@items.command()
@click.option(
    "--from",
    "start",
    metavar="EVENT",
    help="[default: that of --component or --failed, else the earliest failure]",
)
@intervention
def restart(**flags: Any) -> int:
    """Supersede an event and those after it, so that their work is done again."""
    return int(_commands().intervene("restart", **flags))


@items.command()
@intervention
def hold(**flags: Any) -> int:
    """Keep every component and pipeline from starting on Items."""
    return int(_commands().intervene("hold", **flags))


@items.command()
@intervention
def release(**flags: Any) -> int:
    """Lift a hold."""
    return int(_commands().intervene("release", **flags))


@items.command()
@click.argument("event")
@click.option("--failure", is_flag=True, help="Record it as a failure.")
@intervention
def record(**flags: Any) -> int:
    """Add an event by hand, such as an approval."""
    return int(_commands().intervene("record", **flags))


@items.command()
@intervention
def delete(**flags: Any) -> int:
    """Take Items out of every list and queue. Their files and history stay."""
    return int(_commands().intervene("delete", **flags))


@items.command()
@click.option("--afresh", is_flag=True, help="Send every Item again.")
@click.option("--configset", metavar="DIR", help="Instead, write the configset to make the core from.")
@options.json_option
def index(afresh: bool, configset: str | None, as_json: bool) -> int:
    """Bring the Solr index up to date."""
    if not configset:
        return options.perform("flows.items:update_index", as_json, afresh=afresh)
    from flows.cli.configsets import write_configsets
    from tasks.items.search.index import CONFIGSET

    return write_configsets("items-index", CONFIGSET, configset, {"items": configset}, as_json)

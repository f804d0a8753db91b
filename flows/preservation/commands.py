"""`stackroom preservation`."""

import sys
from pkgutil import resolve_name
from typing import Any

import click

from flows.cli import listing, options
from flows.cli.options import perform

_items = click.argument("items", nargs=-1, metavar="[ITEM]...")
_version = click.option(
    "--version", type=int, metavar="N", help="An earlier version; `status ITEM` lists them."
)


@click.group()
def preservation() -> None:
    """Verified replicas of every Item, their repair, and recovery from them."""


@preservation.command()
@_items
@click.option(
    "--adopt", multiple=True, metavar="LOCATION", help="Fill this replica anew: it is gone for good."
)
@options.dry_run
@options.runtime
def copy(as_json: bool, **fields: Any) -> int:
    """Give every replica what has changed, and read it back."""
    return perform("flows.preservation:copy_to_replicas", as_json, **fields)


@preservation.command()
@_items
@click.option("--all", "everything", is_flag=True, help="Read every copy, whether or not it is due.")
@click.option("--seconds", type=float, help="Start no Item after this long.")
@click.option(
    "--bytes", "most_bytes", metavar="SIZE", help="Start no Item once this much is read, such as 500GB."
)
@options.dry_run
@options.runtime
def audit(as_json: bool, **fields: Any) -> int:
    """Read the copies that are due, oldest check first, and repair what is bad."""
    return perform("flows.preservation:audit_copies", as_json, **fields)


@preservation.command()
@_items
@click.option("--items", "only", flag_value="", default=None, help="List every Item.")
@click.option("--at-risk", "only", flag_value="at_risk", help="List the Items that are at risk.")
@click.option(
    "--flagged", "only", flag_value="flagged", help="List the Items with an empty, misnamed or invalid file."
)
@listing.formats
def status(items: tuple[str, ...], only: str | None, form: str | None) -> None:
    """Say how many verified copies there are, what is at risk, and which formats are held."""
    resolve_name("flows.preservation.views:show_status")(items, only, form)


@preservation.command()
@_items
@click.option("--all", "everything", is_flag=True, help="The ledger, and the files of every Item.")
@options.location(
    "--from", "source", help="With --all: the replica to read.  [default: those of the settings]"
)
@_version
@options.location("--out", help="Write one Item into this new folder instead.")
@options.dry_run
@options.runtime
def restore(as_json: bool, **fields: Any) -> int:
    """Bring back some Items, an earlier version of one, or everything."""
    return perform("flows.preservation:restore_items", as_json, **fields)


@preservation.command()
@click.argument("item")
@options.location("--out", required=True, help="A new folder, which becomes the bag.")
@_version
@options.runtime
def bag(as_json: bool, **fields: Any) -> int:
    """Write an Item as a BagIt bag."""
    return perform("flows.preservation:write_bag", as_json, **fields)


@preservation.command()
@click.argument("item")
@click.option("--by", metavar="NAME", required=True, help="Who answers for it.")
@click.option("--reason", required=True, help="Why, such as a court's reference. It is kept for good.")
@click.option("--confirm", metavar="ITEM", help="The Item's id again, in place of typing it when asked.")
@options.dry_run
@options.runtime
def purge(as_json: bool, confirm: str | None, **fields: Any) -> int:
    """Destroy every copy and version of an Item, for a legal takedown."""
    if confirm is None and not fields["dry_run"]:
        click.echo(
            "This destroys every copy of the Item for good.\nType its id to go on: ", nl=False, err=True
        )
        confirm = sys.stdin.readline()
    return perform("flows.preservation:purge_item", as_json, confirm=confirm, **fields)

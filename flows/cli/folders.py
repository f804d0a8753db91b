"""`stackroom folders` and `stackroom rebuild`."""

from typing import Any

import click

from flows.cli import newspapers, options
from flows.cli.options import location, perform, together

_places = together(
    newspapers.sorted_root,
    newspapers.ready,
    newspapers.review,
    newspapers.filed,
    location("--library", help="The root of a whole set-up of the builder."),
    location("--out", help="A folder that exports are published in."),
)


@click.group(invoke_without_command=True)
@together(_places, options.json_option)
@click.pass_context
def folders(context: click.Context, /, **flags: Any) -> int | None:
    """Show each folder, and whether it is the known one. Exits 1 if one would stop a run.

    With no flag, it shows those of the settings and all that the ledger knows.
    """
    return None if context.invoked_subcommand else perform("folders:show_folders", **flags)


@folders.command()
@together(click.argument("roles", nargs=-1, required=True, metavar="ROLE..."), _places, options.json_option)
@click.pass_context
def adopt(context: click.Context, /, **flags: Any) -> int:
    """Make a new, moved or restored folder the known one.

    \b
    ROLE is sorted, ready, review, filed or records;
    resources, web, archive, deleted, processing or failures; or exports.
    """
    before = context.parent.params if context.parent else {}
    flags = {name: value or before.get(name) for name, value in flags.items()}
    return perform("folders:adopt_folders", **flags)


@click.command()
@together(_places, options.runtime)
def rebuild(**flags: Any) -> int:
    """Catch a lost or older ledger up from the folders.

    With no flag, it takes those of the settings and all that the ledger knows.
    """
    return perform("folders:rebuild_ledger", **flags)

"""`stackroom folders` and `stackroom rebuild`."""

from typing import Any

import click

from flows.cli import options
from flows.cli.options import location, perform, together
from flows.pipelines import folder_flags, pipelines

_places = together(*(location(f"--{flag}", help=text) for flag, text in folder_flags().items()))
_ROLES = "\n".join(f"  {one.name}: {', '.join(one.folder_roles)}" for one in pipelines() if one.folder_roles)


@click.group(invoke_without_command=True)
@together(_places, options.json_option)
@click.pass_context
def folders(context: click.Context, /, **flags: Any) -> int | None:
    """Show each folder, and whether it is the known one. Exits 1 if one would stop a run.

    With no flag, it shows those of the settings and all that the ledger knows.
    """
    return None if context.invoked_subcommand else perform("flows.folders:show_folders", **flags)


@folders.command(epilog=f"\b\nThe roles are:\n{_ROLES}")
@together(click.argument("roles", nargs=-1, required=True, metavar="ROLE..."), _places, options.json_option)
@click.pass_context
def adopt(context: click.Context, /, **flags: Any) -> int:
    """Make a new, moved or restored folder the known one."""
    before = context.parent.params if context.parent else {}
    flags = {name: value or before.get(name) for name, value in flags.items()}
    return perform("flows.folders:adopt_folders", **flags)


@click.command()
@together(_places, options.runtime)
def rebuild(**flags: Any) -> int:
    """Catch a lost or older ledger up from the folders.

    With no flag, it takes those of the settings and all that the ledger knows.
    """
    return perform("flows.folders:rebuild_ledger", **flags)

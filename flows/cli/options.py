"""Flags that several commands share, and the way from flags to a flow."""

from collections.abc import Callable
from datetime import date
from typing import Any

import click

from tasks.common.text import split_list
from tasks.common.user import user_name

Decorator = Callable[[Any], Any]


class DayType(click.ParamType):  # type: ignore[type-arg]
    """A flag's date, in any spelling that names one day."""

    name = "date"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> date:
        from tasks.common.dates import parse_date

        try:
            return parse_date(str(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)


class ListType(click.ParamType):  # type: ignore[type-arg]
    """A flag's list, with commas between its items."""

    name = "list"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[str]:
        return split_list(value) if isinstance(value, str) else list(value)


DAY, LIST = DayType(), ListType()


def together(*decorators: Decorator) -> Decorator:
    """Return one decorator that applies these, so that flags appear in the order given."""

    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def location(*names: str, help: str, required: bool = False) -> Decorator:
    """Return a flag that takes a path or an s3:// address."""
    return click.option(*names, metavar="LOCATION", help=help, required=required)


json_option = click.option("--json", "as_json", is_flag=True, help="Print the summary alone, as JSON.")
by = click.option("--by", metavar="NAME", default=user_name, help="Who.  [default: your user name]")
reason = click.option("--reason", default="", help="Why; it is kept in the history.")
dry_run = click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
settle = click.option(
    "--settle",
    type=click.FloatRange(0),
    default=0,
    metavar="SECONDS",
    help="Leave files that were written this recently.  [default: 0]",
)
even_without_copy = click.option(
    "--even-without-copy", is_flag=True, help="Also delete FTP files whose bytes are nowhere else."
)
spreadsheet = location("--spreadsheet", help="The titles spreadsheet: CSV, xlsx or JSON.")
supplements = location("--supplements", help="The supplement table, in place of the built-in one.")
cluster = together(
    click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask scheduler."),
    click.option("--workers", type=int, metavar="N", help="Local Dask workers; 0 works in process."),
)
verbose = click.option("--verbose", is_flag=True, help="Log each file.")
runtime = together(
    cluster,
    click.option(
        "--threads", type=int, metavar="N", help="File operations at once; raise it for slow shares."
    ),
    verbose,
    click.option("--timings", is_flag=True, help="Log how long each step took."),
    json_option,
)


def perform(flow: str, as_json: bool, **fields: Any) -> int:
    """Run the flow named as `module:name`, show its summary, and return the exit status."""
    from flows.cli.running import flow_summary, show

    return show(flow_summary(flow, as_json, **fields), as_json)

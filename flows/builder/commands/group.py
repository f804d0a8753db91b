"""`stackroom builder`."""

from typing import Any

import click

from flows.cli import listing, options
from flows.cli.options import LIST, perform, together

_library = options.location("--library", help="The root of a whole set-up.  [default: the settings]")
_running = together(_library, options.runtime)
_settle = click.option(
    "--settle",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="Leave packages that were written this recently; 0 takes them at once.  [default: 900]",
)
# The four schedules take the same flags, so that one line of a script can serve them all.
_scheduled = together(_running, click.option("--settle", type=float, hidden=True, expose_value=False))
_signed = together(options.reason, options.by, _running)
_items = click.argument("items", nargs=-1, required=True, metavar="ITEM...")


def _views() -> Any:
    from flows.builder.commands import views

    return views


@click.group()
def builder() -> None:
    """Load METS packages into the archive, the catalogue, Solr and the web."""


@builder.command()
@together(
    _settle, click.option("--most", type=int, metavar="N", help="Take no more packages than this."), _running
)
def poll(**flags: Any) -> int:
    """Load the packages that are ready, and complete pending work."""
    return perform("flows.builder:poll", **flags)


@builder.command()
@_scheduled
def feeds(**flags: Any) -> int:
    """Rebuild the lists, feeds and site maps that have changed."""
    return perform("flows.builder:update_feeds", **flags)


@builder.command("start-of-day")
@_scheduled
def start_of_day(**flags: Any) -> int:
    """Expire logs, rebuild every feed, and read FDA reports."""
    return perform("flows.builder:start_of_day", **flags)


@builder.command("end-of-day")
@_scheduled
def end_of_day(**flags: Any) -> int:
    """Recompute aggregations, and optimise a Solr core."""
    return perform("flows.builder:end_of_day", **flags)


@builder.command()
@click.argument("package")
@together(options.location("--schemas", help="A folder of XSDs to check against as well."), _running)
def check(**flags: Any) -> int:
    """List every fault of a package before it is delivered.

    PACKAGE may also be a folder of packages, or one with a metadata.csv or metadata.xlsx. Exit status 1
    means that a package or a row would be refused.
    """
    return perform("flows.builder:check_package", **flags)


@builder.command()
@click.argument("folder")
@together(
    click.option("--csv", is_flag=True, help="Write metadata.csv, and not metadata.xlsx."), options.runtime
)
def template(**flags: Any) -> int:
    """Write a sheet to fill in, with a row for each folder or file."""
    return perform("flows.builder.checking:write_template", **flags)


@builder.command("set")
@together(
    _items,
    click.option("--visibility", metavar="public|private|MASK", help="Who may see it."),
    click.option("--dark/--no-dark", default=None, help="Hide its files from everyone."),
    click.option("--aggregations", type=LIST, help="All its aggregations, with commas between."),
    click.option("--add", type=LIST, help="Aggregations to put it in."),
    click.option("--remove", type=LIST, help="Aggregations to take it out of."),
    click.option("--thumbnail", metavar="NAME", help="Its main thumbnail."),
    click.option("--born-digital/--no-born-digital", default=None, help="It was never on paper."),
    click.option("--marc-feed/--no-marc-feed", default=None, help="Have its title in the MarcXML feed."),
    click.option("--milestone", type=int, metavar="1-4", help="The milestone that it has reached."),
    click.option("--clear-ssn", is_flag=True, help="The flagged texts have been read, and may be public."),
    click.option("--accept", type=LIST, metavar="CODES", help="Let its holds of these kinds go."),
    click.option("--embargo", metavar="DATE|none", help="The day on which its embargo lifts."),
    click.option("--withdraw", multiple=True, metavar="FILE", help="Keep this file from the public."),
    click.option(
        "--withdraw-page", "withdraw_pages", multiple=True, type=int, metavar="N", help="Or this page."
    ),
    click.option("--restore", multiple=True, metavar="FILE", help="Show a withdrawn file again."),
    click.option("--restore-page", "restore_pages", multiple=True, type=int, metavar="N", help="Or a page."),
    click.option("--digest", "shown", type=LIST, help="Act only on what `show` gave these digests for."),
    _signed,
)
def set_items(**flags: Any) -> int:
    """Change items' access or aggregations, with effect at once."""
    return perform("flows.builder:change_items", **flags)


@builder.command()
@together(_items, _signed)
def flag(**flags: Any) -> int:
    """Have the next poll work on files that were put in a resource folder."""
    return perform("flows.builder:change_items", flag=True, **flags)


@builder.command()
@click.argument("packages", nargs=-1, metavar="[PACKAGE]...")
@together(
    click.option("--all", "everything", is_flag=True, help="Retry all that were not dismissed."), _signed
)
def retry(**flags: Any) -> int:
    """Send packages in failures to the next poll."""
    return perform("flows.builder:retry_packages", **flags)


@builder.command()
@click.argument("packages", nargs=-1, required=True, metavar="PACKAGE...")
@_signed
def dismiss(**flags: Any) -> int:
    """Take refused packages off the desk's list. Nothing is deleted."""
    return perform("flows.builder.editing:dismiss_packages", **flags)


@builder.command()
@click.argument("code")
@together(
    click.option("--name", help="What its pages and feeds call it."),
    click.option("--parents", type=LIST, help="The aggregations that it is a part of."),
    _running,
)
def aggregation(**flags: Any) -> int:
    """Name a collection or institution, or put it under others."""
    return perform("flows.builder.editing:describe_aggregation", **flags)


@builder.command()
@together(
    click.option("--afresh", is_flag=True, help="Send every item again."),
    click.option("--configsets", metavar="DIR", help="Instead, write the configsets to make the cores from."),
    _running,
)
def index(configsets: str | None, **flags: Any) -> int:
    """Bring the Solr cores up to date."""
    if not configsets:
        return perform("flows.builder:index_items", **flags)
    from flows.cli.configsets import write_configsets
    from tasks.builder.web.solr import CONFIGSETS

    cores = {name: f"{configsets}/{name}" for name in ("documents", "pages")}
    return write_configsets("builder-index", CONFIGSETS, configsets, cores, flags["as_json"])


@builder.command()
@together(
    click.option("--all", "everything", is_flag=True, help="Halt the other three schedules too."), _library
)
@options.json_option
def pause(everything: bool, **flags: Any) -> int:
    """Let the packages under way finish, and start no more."""
    return int(_views().set_operation("NO_BUILDING" if everything else "PAUSE", **flags))


@builder.command()
@together(_library, options.json_option)
def abort(**flags: Any) -> int:
    """Stop after the pages under way, and halt every schedule."""
    return int(_views().set_operation("ABORT", **flags))


@builder.command()
@together(_library, options.json_option)
def resume(**flags: Any) -> int:
    """Lift a pause or an abort."""
    return int(_views().set_operation("STANDARD", **flags))


@builder.command()
@together(
    click.option("--host", default="127.0.0.1", help="0.0.0.0 lets other machines in.  [default: 127.0.0.1]"),
    click.option("--port", type=click.IntRange(0, 65_535), help="0 takes a free one.  [default: 8000]"),
    _library,
)
def serve(**flags: Any) -> int:
    """Serve the public site, with OAI-PMH at /oai."""
    return int(_views().serve_site(**flags))


@builder.command("list")
@together(
    click.option("--aggregation", metavar="CODE", help="Only the items in this one."),
    click.option("--incomplete", is_flag=True, help="Only those with pending work."),
    click.option("--ssn", is_flag=True, help="Only those that are flagged for a Social Security number."),
    click.option("--withheld", is_flag=True, help="Only those that await review, for that or another cause."),
    click.option("--rows", is_flag=True, help="Only those from a metadata sheet, each with its row."),
    _library,
    listing.formats,
)
def list_items(**flags: Any) -> None:
    """List the catalogue."""
    _views().list_items(**flags)


@builder.command()
@together(click.argument("item"), _library, options.json_option)
def show(**flags: Any) -> None:
    """Show an item's record, why it is not online, and its pending work."""
    _views().show_item(**flags)


@builder.command()
@together(
    click.argument("words", nargs=-1, required=True),
    click.option("--pages/--items", default=None, help="Search one core alone."),
    click.option("--aggregation", metavar="CODE", help="Only the items in this one."),
    click.option("--restricted", is_flag=True, help="Also items that only some networks may see."),
    click.option(
        "--most", type=click.IntRange(1, 1000), default=20, metavar="N", help="Of each.  [default: 20]"
    ),
    _library,
    listing.formats,
)
def search(**flags: Any) -> None:
    """Find the items and pages that have all these words."""
    _views().search(**flags)


@builder.command()
@together(click.argument("code", default="ALL"), click.option("--field", help="Such as subject."), _library)
@listing.formats
def browse(**flags: Any) -> None:
    """List the values that an aggregation can be browsed by."""
    _views().browse(**flags)


@builder.command()
@together(
    click.argument("item", required=False),
    click.option("--day", type=options.DAY, help="[default: today, or every day for an item]"),
    _library,
    listing.formats,
)
def log(**flags: Any) -> None:
    """Show the log, with the details that the published one leaves out."""
    _views().show_log(**flags)


@builder.command("fda-reports")
@together(_library, listing.formats)
def fda_reports(**flags: Any) -> None:
    """List the reports that the Florida Digital Archive has sent."""
    _views().list_reports(**flags)

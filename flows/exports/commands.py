"""`stackroom export`."""

import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import click

from flows.cli import options
from flows.cli.options import location, perform, together
from flows.pipelines import load_settings
from tasks.common.errors import StackroomError

_PRODUCTS = {
    "doi-list": "List the records' DOIs, as gzipped CSV.",
    "dwca": "Make a Darwin Core Archive.",
    "dwc-dp": "Make a Darwin Core Data Package.",
}
_GIVEN_DATABASE = "(the database that was given)"
_table_flags = together(
    location(
        "--table", help="The records: CSV, TSV, xlsx or a Darwin Core Archive; or a database's address."
    ),
    click.option("--query", metavar="SQL", help="The SELECT that gives the records of a database."),
    location("--media", help="The records' media: a table, or openDS records for --specimens."),
    click.option("--media-query", metavar="SQL", help="The SELECT that gives the media."),
    location("--identifications", help="A table of the records' identifications."),
    click.option("--identifications-query", metavar="SQL", help="The SELECT that gives the identifications."),
)
_record_flags = together(
    _table_flags,
    location("--columns", help="The mapping of a table's columns, as `export columns` starts it."),
    location("--specimens", help="openDS specimens as JSON Lines, plain or gzip, in place of a table."),
    click.option("--elasticsearch", metavar="URL", help="Read openDS records from this server."),
    click.option(
        "--where",
        multiple=True,
        metavar="CONDITION",
        help="Only records with FIELD=VALUE, FIELD!=VALUE, FIELD>=LEAST or FIELD=LEAST..MOST. "
        "Repeat it to narrow.",
    ),
    location("--sensitive", help="A table of taxa, under the heading name, whose places are protected."),
    click.option("--sensitive-where", multiple=True, metavar="CONDITION", help="Protect these records too."),
    location("--last-release", help="The archive that IPT published, to compare a first export with."),
    location("--eml", help="The dataset's own eml.xml."),
)
_run_flags = together(
    location("--scratch", help="For work in progress; the workers must reach it too."),
    options.cluster,
    options.verbose,
    options.json_option,
)
_flags = together(
    click.argument("more", nargs=-1, metavar="[PRODUCT]..."),
    _record_flags,
    click.option(
        "--target",
        type=click.Choice(["specimen", "media"], case_sensitive=False),
        help="What a DOI list lists.  [default: specimen]",
    ),
    location("--out", help="The file, or a folder for several products.", required=True),
    click.option("--strict", is_flag=True, help="Publish nothing if a check fails."),
    click.option(
        "--scheduled", is_flag=True, help="Nobody is watching: refuse any folder but the known one."
    ),
    click.option("--force", is_flag=True, help="Replace the last release even if that is held back."),
    _run_flags,
)


@click.group()
def export() -> None:
    """Specimen records to files for GBIF and other harvesters."""


def _add_command(product: str, purpose: str) -> None:
    @export.command(product, help=f"{purpose}\n\nName further products to make them in the same pass.")
    @_flags
    def command(more: tuple[str, ...], **flags: Any) -> int:
        return _perform_without_secrets("export_specimens", products=[product, *more], **flags)


for _product, _purpose in _PRODUCTS.items():
    _add_command(_product, _purpose)


@export.command()
@_record_flags
@location("--out", help="The folder for the fix list and the report.  [default: export-check]")
@click.option("--strict", is_flag=True, help="Exit with status 1 if a check fails.")
@_run_flags
def check(**flags: Any) -> int:
    """Check records and publish nothing: write a fix list, and a report with a map."""
    return _perform_without_secrets("check_export", **flags)


@export.command()
@_table_flags
@location("--out", help="The mapping, as .csv or .xlsx.  [default: columns.csv]")
@options.json_option
def columns(**flags: Any) -> int:
    """Start a mapping of a table's columns to Darwin Core, to correct in a spreadsheet."""
    return _perform_without_secrets("write_starter_mapping", **flags)


def _perform_without_secrets(flow: str, as_json: bool, **flags: Any) -> int:
    """Run a flow with the secrets of its addresses in the settings, since Prefect stores its parameters."""
    from pydantic import SecretStr

    from tasks.common.settings import using_settings
    from tasks.exports.settings import ExportSettings, is_database_address

    settings = load_settings()
    table, given = ExportSettings.of(settings), dict[str, object]()
    if is_database_address(address := flags["table"] or ""):
        flags["table"] = _GIVEN_DATABASE
        given["databases"] = table.databases | {_GIVEN_DATABASE: SecretStr(address)}
    if "@" in (address := flags.get("elasticsearch") or ""):
        scheme, separator, rest = address.rpartition("://")
        credentials, _, host = rest.rpartition("@")
        name, _, password = map(unquote, credentials.partition(":"))
        flags["elasticsearch"] = scheme + separator + host
        given["username"] = name or table.username
        given["password"] = SecretStr(password) if password else table.password
    with using_settings(settings.with_tables(table.model_copy(update=given))) if given else nullcontext():
        return perform(f"flows.exports:{flow}", as_json, **flags)


@export.command()
@click.argument("file", metavar="LOCATION")
@click.option("--shown", metavar="DIGEST", help="As the hold printed it. Any other hold is then refused.")
@click.option("--take-back", is_flag=True, help="Withdraw an allowance that no run has used.")
@together(options.reason, options.by, options.json_option)
def allow(as_json: bool, shown: str | None, **flags: Any) -> int:
    """Let the next run publish an export that was held back."""
    return perform("flows.exports:allow_export", as_json, shown=None if shown is None else [shown], **flags)


@export.command()
@click.argument("file", metavar="LOCATION")
@options.json_option
def releases(as_json: bool, **flags: Any) -> int:
    """List an export's published release, and the earlier ones that are kept."""
    return perform("flows.exports.rolling_back:list_releases", as_json, **flags)


@export.command()
@click.argument("file", metavar="LOCATION")
@click.option("--to", type=click.IntRange(1), metavar="NUMBER", help="[default: the release before]")
@click.option("--force", is_flag=True, help="Even if it has records that were withdrawn since.")
@together(options.reason, options.by, options.json_option)
def rollback(as_json: bool, **flags: Any) -> int:
    """Publish an earlier release again: of a file, or of a folder's products."""
    return perform("flows.exports.rolling_back:roll_back_export", as_json, **flags)


@export.command()
@together(options.cluster, options.verbose, options.json_option)
def job(as_json: bool, **flags: Any) -> int:
    """Run one job of DiSSCo's exporter backend, as the environment describes it."""
    from flows.cli.running import flow_summary, show
    from tasks.common.settings import using_settings
    from tasks.exports.dissco.backend import Backend
    from tasks.exports.dissco.variables import JobVariables

    given, is_done = JobVariables(), False
    backend = Backend.of(given)
    _tell(backend.running)
    try:
        settings = load_settings()
        if not (os.environ.get("STACKROOM_HOME") or _can_be_made(settings.home_folder)):
            # The backend's pod can write only to its scratch space.
            settings = settings.model_copy(update={"home": given.scratch / "stackroom"})
        # A pod sees all the node's cores, but a job has half of one, and memory for one process.
        if flags["workers"] is None and not (flags["scheduler"] or settings.scheduler):
            flags["workers"] = settings.workers or 0
        with using_settings(settings):
            summary = flow_summary("flows.exports.job:export_job", as_json, **flags)
        is_done = summary.status == "done"
    finally:
        if not is_done:
            _tell(backend.failed)
    return show(summary, as_json)


def _tell(call: Callable[[], None]) -> None:
    try:
        call()
    except StackroomError as error:
        print(f"The backend was not told that the job is {call.__name__}. {error.message}", file=sys.stderr)


def _can_be_made(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return True

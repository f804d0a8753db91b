"""`stackroom newspapers`: a subcommand for each operation."""

from typing import Any

import click

from flows.cli import options
from flows.cli.options import DAY, LIST, location, perform, together
from tasks.common.errors import ExitStatus

ftp = location("--ftp", help="The folder that the publisher delivers to.")
sorted_root = location("--sorted", help="The root of the <yyyyMMdd>/<code>/ folders.")
ready = location("--ready", help="The root that Rosetta takes SIPs from.")
review = location("--review", help="The root for whatever needs a librarian.")
filed = location("--filed", help="The root that ingested SIPs are filed in.")
publisher = click.option("--publisher", metavar="NAME", help="One of the settings' publishers.")
naming = click.option(
    "--naming",
    metavar="SCHEME",
    multiple=True,
    callback=lambda _, __, given: "|".join(given) if given else None,
    help="A built-in scheme, such as stuff, or a pattern; may be repeated.  [default: fairfax]",
)
titles = together(publisher, naming, options.spreadsheet, options.supplements)
move = click.option("--move", is_flag=True, help="Delete each source once it has a verified copy.")
create = click.option(
    "--create/--no-create", default=True, help="Create missing output roots.  [default: create]"
)
at_once = click.option(
    "--thumbnail-pages", type=int, metavar="N", help="Thumbnail pages at once.  [default: 8]"
)
processing = together(
    click.option("--types", type=LIST, help="Processing types, with commas.  [default: all]"),
    click.option("--rules", type=LIST, help="Rules that override the spreadsheet's."),
    click.option("--options", type=LIST, help="Options that override the spreadsheet's."),
    location("--previous-issues", help="The last number and date of each title whose issues are counted."),
    click.option("--marker", metavar="NAME", help="The empty file that shows a SIP to be complete."),
    at_once,
)
signed = together(
    click.option("--reason", required=True, help="Why; it is kept in the history."),
    options.by,
    options.dry_run,
    options.runtime,
)


def dates(first: str = "", last: str = "", required: bool = False) -> options.Decorator:
    """Return the --from and --to options. `first` and `last` are added to their help."""
    return together(
        click.option(
            "--from", "first_day", type=DAY, required=required, help=f"The earliest date in a name.{first}"
        ),
        click.option(
            "--to", "last_day", type=DAY, required=required, help=f"The latest date in a name.{last}"
        ),
    )


up_to_today = dates("  [default: 2015-01-01]", "  [default: today]")
paused = click.option(
    "--rosetta-is-paused", is_flag=True, help="Rosetta reads nothing now, so a SIP may be taken back."
)
transfer = together(up_to_today, move, options.settle, create, options.dry_run, options.runtime)


@click.group()
def newspapers() -> None:
    """Newspaper page PDFs to Rosetta SIPs.

    Folders and the spreadsheet can be set once, under [newspapers] in stackroom.toml.
    """


@newspapers.command()
@together(ftp, sorted_root, ready, review, filed, titles, processing, transfer)
def run(**flags: Any) -> int:
    """Sort a delivery, then package it."""
    return perform("flows.newspapers:sort_and_package", **flags)


@newspapers.command()
@click.option("--chunk-pages", type=int, metavar="N", help="Pages in one chunk.  [default: 20000]")
@together(ftp, sorted_root, ready, review, filed, titles, processing, transfer)
def backlog(**flags: Any) -> int:
    """Sort and package years of pages, in chunks that give way to the daily run."""
    return perform("flows.newspapers:work_through_backlog", **flags)


@newspapers.command()
@together(ftp, sorted_root, review, titles, transfer)
def sort(**flags: Any) -> int:
    """Sort pages into a folder for each title and day."""
    return perform("flows.newspapers:sort_pages", **flags)


@newspapers.command()
@together(sorted_root, ready, review, filed, titles, processing, paused, transfer)
def package(**flags: Any) -> int:
    """Make the sorted issues into SIPs, ready or for review."""
    return perform("flows.newspapers:package_issues", **flags)


@newspapers.command("review")
@together(click.argument("item", metavar="[ID]", required=False), options.json_option)
def show_review(item: str | None, as_json: bool) -> None:
    """List what is in review, or show what one issue needs and what was decided."""
    from flows.cli.running import choose_engine

    choose_engine()
    from flows.newspapers.commands import review_views

    review_views.show(item, as_json) if item else review_views.list_cases(as_json)


@newspapers.command()
@click.argument("kind", type=str.lower, metavar="DECISION")
@click.argument("items", nargs=-1, metavar="[ID]...")
@together(
    click.option(
        "--all", "everything", is_flag=True, help="Take all the collection's issues that this settles."
    ),
    click.option("--cause", type=str.upper, metavar="CODE", help="Settle only findings with this code."),
    click.option("--file", metavar="NAME", help="Only this file; for a gap, the page after it."),
    click.option("--name", metavar="NAME", help="For rename: the right name."),
    click.option("--mmsid", help="For set-title: the catalogue record."),
    click.option("--title", help="For set-title: the paper's name."),
    click.option("--access", help="For set-title: the access policy.  [default: the row's]"),
    click.option("--magazine/--newspaper", default=None, help="For set-title: the kind of SIP."),
    click.option(
        "--digest",
        "shown",
        multiple=True,
        metavar="DIGEST",
        help="What `review` printed for the issue; if that has changed, nothing is decided. One for each.",
    ),
    paused,
    publisher,
    signed,
)
def decide(shown: tuple[str, ...], **flags: Any) -> int:
    """Settle issues in review, and rebuild them. An ID is like newspapers/20210305/DOM.

    \b
    DECISION is accept, accept-gap, accept-pdf, choose-version, page-unavailable,
    rename, leave-out, set-title, approve or replace-sip.
    """
    return perform("flows.newspapers:decide_issues", shown=list(shown) or None, **flags)


@newspapers.command()
@together(click.argument("item", metavar="ID"), click.argument("number", type=int), paused, signed)
def undo(**flags: Any) -> int:
    """Undo the decision with this number, and rebuild the issue."""
    return perform("flows.newspapers:undo_decision", **flags)


@newspapers.command()
@together(publisher, ready, filed, up_to_today, move)
@click.option("--without-done", is_flag=True, help="Take SIPs that Rosetta has not marked `done` too.")
@together(create, options.dry_run, options.runtime)
def file(**flags: Any) -> int:
    """Take the SIPs that Rosetta has ingested to storage."""
    return perform("flows.newspapers:file_ingested", **flags)


@newspapers.command()
@together(
    ftp,
    sorted_root,
    ready,
    review,
    titles,
    dates(),
    location("--out", help="Write the list as CSV."),
    options.runtime,
)
def reconcile(**flags: Any) -> int:
    """Say what became of every file in --ftp, or in --sorted."""
    return perform("flows.newspapers:reconcile", **flags)


@newspapers.command("clean-ftp")
@together(publisher, naming, ftp, dates(required=True))
@click.option("--only-ingested", is_flag=True, help="Delete only files whose MD5 is in an ingested SIP.")
@together(options.even_without_copy, sorted_root, review, ready, filed)
@together(click.option("--yes", is_flag=True, help="Do not ask."), options.dry_run, options.runtime)
def clean_ftp(yes: bool, **flags: Any) -> int:
    """Delete a range of dates from the FTP folder. A file whose bytes are nowhere else is kept."""
    from flows.newspapers.commands.confirming import confirm_cleaning

    asked = not (yes or flags["dry_run"])
    answer = confirm_cleaning(flags) if asked else "confirm"
    return perform("flows.newspapers.upkeep.cleaning:clean_ftp", confirm=answer, **flags)


@newspapers.command()
@together(click.argument("spreadsheet", required=False), publisher, naming, options.json_option)
def check(as_json: bool, **flags: Any) -> int:
    """List a spreadsheet's mistakes. Exits 2 if any would stop packaging."""
    from flows.cli.running import flow_summary, show

    summary = flow_summary("flows.newspapers.upkeep.sheets:check_sheet", as_json, **flags)
    return show(summary, as_json) or (
        ExitStatus.WRONG_CALL if summary.counts.get("errors") else ExitStatus.DONE
    )


@newspapers.command()
@together(click.argument("spreadsheet"), click.argument("out"))
@click.option("--overwrite", is_flag=True, help="Replace OUT if it exists.")
@together(options.dry_run, options.json_option)
def convert(**flags: Any) -> int:
    """Write a spreadsheet again as .csv, .json or .xlsx."""
    return perform("flows.newspapers.upkeep.sheets:convert_sheet", **flags)


@newspapers.command()
@together(click.argument("folder"), publisher, naming, options.spreadsheet)
@together(location("--out", help="Write a starter spreadsheet."), options.dry_run, options.json_option)
def names(**flags: Any) -> int:
    """Show how each name in a folder is read. With no scheme, propose one and a starter spreadsheet."""
    return perform("flows.newspapers.upkeep.setting_up:read_names", **flags)


@newspapers.command()
@together(titles, ready, dates(), options.runtime)
def compare(**flags: Any) -> int:
    """Show which past issues a changed spreadsheet or scheme would have packaged differently."""
    return perform("flows.newspapers.upkeep.setting_up:compare_with_past", **flags)


@newspapers.command()
@together(titles, ftp, ready, dates("  [default: 30 days before]", "  [default: today]"))
@together(location("--out", help="Write the list as CSV."), location("--letter", help="Write a letter."))
@together(options.dry_run, options.json_option)
def claims(**flags: Any) -> int:
    """List a publisher's missing and damaged issues, pages and files."""
    return perform("flows.newspapers.upkeep.claiming:write_claims", **flags)


@newspapers.command("list")
@together(click.argument("folder"), titles, dates(), options.runtime)
def list_files(**flags: Any) -> int:
    """List a folder's PDFs, with known and unknown codes."""
    return perform("flows.newspapers.upkeep.reporting:report", reports=["list"], **flags)


@newspapers.command()
@together(click.argument("folder"), titles, dates(), options.runtime)
def audit(**flags: Any) -> int:
    """Count pages by day and title, with gaps and duplicates."""
    return perform("flows.newspapers.upkeep.reporting:report", reports=["audit"], **flags)


@newspapers.command()
@together(click.argument("folder"), publisher, naming, dates(), options.runtime)
def metadata(**flags: Any) -> int:
    """Print each PDF's metadata and text."""
    return perform("flows.newspapers.upkeep.reporting:report", reports=["metadata"], **flags)


@newspapers.command()
@together(click.argument("folder"), location("--out", help="The folder for the pages."))
@click.option("--options", type=LIST, help="General options, such as search_subdirectories.")
@together(at_once, dates(), create, options.dry_run, options.runtime)
def thumbnails(**flags: Any) -> int:
    """Make one JPEG of all the PDFs in a folder."""
    return perform("flows.newspapers.upkeep.housekeeping:make_thumbnail_pages", **flags)


@newspapers.command("test-structures")
@together(click.argument("folder"), location("--out", help="The root for the copies.", required=True))
@together(up_to_today, create, options.dry_run, options.runtime)
def test_structures(**flags: Any) -> int:
    """Copy production loads into folders for testing."""
    return perform("flows.newspapers.upkeep.housekeeping:copy_to_test_structures", **flags)


@newspapers.command("rebuild-record")
@together(publisher, ready, filed, dates())
@click.option(
    "--accept-changes", is_flag=True, help="Have the fixity audit take edited SIPs as they now are."
)
@together(options.dry_run, options.runtime)
def rebuild_record(**flags: Any) -> int:
    """Rebuild the record of packaged SIPs from the filed folder."""
    return perform("flows.newspapers.upkeep.record_keeping:rebuild_record", **flags)


@newspapers.command()
@together(
    click.argument("day", type=DAY, metavar="DATE"),
    click.argument("code"),
    publisher,
    ready,
    options.dry_run,
    options.json_option,
)
def forget(**flags: Any) -> int:
    """Let an issue that was packaged be packaged again."""
    return perform("flows.newspapers.upkeep.record_keeping:forget_issue", **flags)

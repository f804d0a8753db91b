"""The builder's commands that need no flow: reading, searching, serving, and the operator's flag."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date

from flows.cli import listing, running
from flows.pipelines import load_settings
from flows.runtime.locations import Locator
from tasks.builder.catalogue import Catalogue, Operation, aggregations, queries
from tasks.builder.catalogue.log import BuilderLog
from tasks.builder.folders import LibraryFolders
from tasks.builder.gate.item_summary import details_of, row_of, summary_of
from tasks.builder.identifiers import key_of
from tasks.builder.library import Library, find_library
from tasks.builder.settings import BuilderSettings
from tasks.builder.web.searching import SolrSearch
from tasks.builder.web.solr import Cores
from tasks.common.errors import UsageError
from tasks.common.formats.listings import cell, to_json
from tasks.common.summary import Summary
from tasks.common.text import plural, printable
from tasks.items.folders.known import KnownFolders
from tasks.items.ledger import open_ledger
from tasks.items.model import moment
from tasks.items.preservation.records.status import damaged_items

_LISTED = ("id", "title", "type", "pages", "access", "aggregations", "done", "damaged")
_WITH_ROWS = ("id", "identifier", "folder_or_file", "title", "access", "sheet", "row")
_FLAGS = {
    Operation.STANDARD: "The builder runs as usual.",
    Operation.PAUSE: "Packages under way finish, and polls then do nothing.",
    Operation.NO_BUILDING: "Packages under way finish, and no schedule then runs.",
    Operation.ABORT: "Pages under way finish, and no schedule then runs.",
}


@contextmanager
def _checked(root: str | None) -> Iterator[tuple[KnownFolders, LibraryFolders]]:
    settings = load_settings()
    if settings.s3.credentials_block:
        running.configure_prefect()
    locate = Locator(settings.s3)
    library = find_library(BuilderSettings.of(settings), root, locate)
    with open_ledger(settings) as ledger:
        folders = KnownFolders(owner := LibraryFolders(ledger, library, ["resources"], root), locate)
        folders.check()
        owner.must_exist(folders.verdict)
        folders.identify()
        yield folders, owner


@contextmanager
def _opened(root: str | None) -> Iterator[tuple[Library, Catalogue]]:
    with _checked(root) as (_, owner):
        yield owner.library, owner.catalogue


def serve_site(host: str, port: int | None, library: str | None) -> int:
    """Serve the public site until a signal comes, and return the exit status."""
    from flows.builder.server.application import serve

    def work() -> None:
        with _checked(library) as (folders, owner):
            serve(folders, owner, host, port)

    return running.finish(work, as_json=False)


def set_operation(name: str, library: str | None, as_json: bool) -> int:
    """Set the operator's flag, and return the exit status."""
    operation = Operation[name]
    with _checked(library) as (folders, owner):
        owner.catalogue.set_operation(operation)
        BuilderLog(owner.catalogue).write(f"{operation}.")
        folders.claim()
    return running.show(Summary("builder-operation", notes=[f"{operation}. {_FLAGS[operation]}"]), as_json)


def list_items(
    library: str | None,
    aggregation: str | None,
    incomplete: bool,
    ssn: bool,
    withheld: bool,
    rows: bool,
    form: str | None,
) -> None:
    """Print the catalogue's items."""
    with _opened(library) as (folders, catalogue):
        code = queries.aggregation_code(catalogue, aggregation)
        found = queries.volumes_in(catalogue, code, incomplete=incomplete, with_ssn=ssn)
        with catalogue.database.reading() as transaction:
            damaged = damaged_items(transaction, catalogue.item_id(""))
        records = (
            summary_of(volume, catalogue) | {"damaged": catalogue.item_id(volume.id) in damaged}
            for volume in found
        )
        columns: Sequence[str] = _LISTED
        if withheld:
            columns, records = (*_LISTED, "awaits_review"), (one for one in records if one["awaits_review"])
        if rows:
            columns = _WITH_ROWS
            records = (one | row for one in records if (row := row_of(folders, key_of(str(one["id"])))))
        listing.print_records(form, columns, records)


def show_item(item: str, library: str | None, as_json: bool) -> None:
    """Print an item's record, its holds and its pending work."""
    key = key_of(item)
    with _opened(library) as (found, catalogue):
        if (volume := catalogue.get(key)) is None:
            raise UsageError(f"The catalogue has no {key}.", "See `stackroom builder list`.")
        record = details_of(volume, catalogue, found)
    if as_json:
        print(to_json(record, indent=1))
        return
    pending, holds = record.pop("owed"), record.pop("holds")
    record["not_online_because"] = " ".join(record["not_online_because"])
    record |= {"milestones": list(volume.milestones), "serial": [label for label, _ in volume.serial]}
    record["history"] = f"stackroom items show {record['history']}"
    for name, value in record.items():
        if (text := cell(value)) != "":
            print(printable(f"{name.replace('_', ' '):18} {text}"))
    for hold in holds:
        lines = [f"{hold['code']} in {hold['subject']} (digest {hold['digest']}): {hold['message']}"]
        lines += [f"    {line}" for line in (*hold["matches"], hold["note"]) if line]
        print("", *map(printable, lines), f"  -> {hold['remedy']}", sep="\n")
    for finding in pending:
        print(
            "", printable(f"{finding['code']}: {finding['message']}"), f"  -> {finding['remedy']}", sep="\n"
        )


def search(
    words: Sequence[str],
    pages: bool | None,
    aggregation: str | None,
    restricted: bool,
    most: int,
    library: str | None,
    form: str | None,
) -> None:
    """Print the items and pages that have all the words."""
    records, totals = [], []
    with _opened(library) as (found, catalogue):
        search = SolrSearch(
            Cores.of(found.settings), catalogue, queries.aggregation_code(catalogue, aggregation), restricted
        )
        for of_pages in (False, True) if pages is None else (pages,):
            total, hits = search.find(" ".join(words), of_pages, most)
            records += hits
            totals.append(plural(total, "page" if of_pages else "item"))
    columns = (
        ("item", "page", "label", "title", "match", "url") if form else ("item", "page", "title", "match")
    )
    listing.print_records(form, columns, records)
    if form is None:
        print(f"Found {' and '.join(totals)}.")


def browse(code: str, field: str | None, library: str | None, form: str | None) -> None:
    """Print the values that an aggregation can be browsed by."""
    if field and field not in aggregations.BROWSE_FIELDS:
        raise UsageError(
            f"{field!r:.60} is no field.", f"Use one of {', '.join(aggregations.BROWSE_FIELDS)}."
        )
    with _opened(library) as (_, catalogue):
        rows = queries.browse_rows(catalogue, queries.aggregation_code(catalogue, code), field)
        listing.print_records(form, ("field", "value", "items"), rows)


def list_reports(library: str | None, form: str | None) -> None:
    """Print the reports from the Florida Digital Archive."""
    columns = ("date", "type", "package", "item", "ieid", "account", "project", "warnings", "message")
    with _opened(library) as (_, catalogue):
        listing.print_records(form, columns, queries.fda_report_rows(catalogue, columns))


def show_log(item: str | None, day: date | None, library: str | None, form: str | None) -> None:
    """Print the log of a day or of an item, with its details."""
    key, columns = (
        key_of(item) if item else None,
        ("time", "item", "kind", "package_class", "message", "detail"),
    )
    with _opened(library) as (_, catalogue):
        entries = BuilderLog(catalogue).entries(day or (None if key else date.today()), key)
        fields = ("id", "parent", *columns)
        listing.print_records(
            form,
            columns,
            ({name: getattr(row, name) for name in fields} | {"time": moment(row.time)} for row in entries),
        )

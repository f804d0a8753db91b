"""The builder's commands that need no flow: reading the catalogue, searching, and the operator's flag."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import date
from typing import Any

import sqlalchemy as sa

from flows.cli import listing, running
from flows.pipelines import load_settings
from flows.runtime.locations import Locator
from tasks.builder import findings, names, review
from tasks.builder.catalogue import Catalogue, Operation, aggregations
from tasks.builder.catalogue.holds import as_finding
from tasks.builder.catalogue.log import Log
from tasks.builder.catalogue.schema import browse_values, fda_reports, memberships, volumes
from tasks.builder.catalogue.volume import Volume
from tasks.builder.files.withdrawing import hidden_files
from tasks.builder.folders import LibraryFolders
from tasks.builder.identifiers import WHOLE_LIBRARY, code_of, key_of
from tasks.builder.library import Library, find_library
from tasks.builder.settings import BuilderSettings
from tasks.builder.solr import MATCH_END, MATCH_START, Cores
from tasks.builder.stored import StoredItem, UnusableFolderError
from tasks.common.errors import UsageError
from tasks.common.formats.listings import cell, to_json
from tasks.common.summary import Summary
from tasks.common.text import plural, printable, suggestion
from tasks.items.folders.known import KnownFolders
from tasks.items.ledger import open_ledger
from tasks.items.model import moment

_LISTED = ("id", "title", "type", "pages", "access", "aggregations", "done")
_DESCRIPTION = ("id", "title", "byline", "type", "pages", "files", "kilobytes", "main_thumbnail")
_KIND = ("aggregations", "serial", "text_searchable", "born_digital")
_STANDING = ("visibility", "dark", "ssn_file", "online", "done", "archive")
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


def set_operation(name: str, library: str | None, as_json: bool) -> int:
    operation = Operation[name]
    with _checked(library) as (folders, owner):
        owner.catalogue.set_operation(operation)
        Log(owner.catalogue).write(f"{operation}.")
        folders.claim()
    return running.show(Summary("builder-operation", notes=[f"{operation}. {_FLAGS[operation]}"]), as_json)


def _record(volume: Volume, catalogue: Catalogue) -> dict[str, Any]:
    owed = volume.debts()
    if volume.solr_due and catalogue.settings.solr_documents:
        owed.append(findings.SOLR_OWED.about(volume.id))
    return {name: getattr(volume, name) for name in _DESCRIPTION + _KIND + _STANDING} | {
        "access": review.access_of(volume, catalogue.settings),
        "embargo_until": volume.embargo_until or None,
        "awaits_review": sorted({hold["code"] for hold in volume.open_holds(catalogue.settings)}),
        "withdrawn": sorted(hidden_files(volume.withdrawn), key=names.natural_order),
        "additional_work": bool(volume.flags or volume.records_due),
        "milestone": len(volume.milestones),
        "milestones": {name: moment(seconds) for name, seconds in volume.milestones.items()},
        "created": moment(volume.created),
        "saved": moment(volume.saved),
        "made_public": volume.made_public and moment(volume.made_public),
        "history": catalogue.item_id(volume.id),
        "owed": [asdict(finding) for finding in owed],
    }


def _known_code(catalogue: Catalogue, text: str) -> str:
    with catalogue.database.reading() as transaction:
        known = {WHOLE_LIBRARY, *aggregations.read_all(transaction, catalogue.name)}
    if (code := text.strip().upper()) not in known:
        raise UsageError(f"There is no aggregation {code}.{suggestion(code, known)}", "Give its code.")
    return code


def list_items(
    library: str | None,
    aggregation: str | None,
    incomplete: bool,
    ssn: bool,
    withheld: bool,
    form: str | None,
) -> None:
    with _opened(library) as (_, catalogue):
        conditions = [
            ~volumes.c.deleted,
            *([~volumes.c.done] * incomplete),
            *([volumes.c.ssn_file != ""] * ssn),
        ]
        if aggregation and (code := _known_code(catalogue, aggregation)) != WHOLE_LIBRARY:
            linked = (memberships.c.library == catalogue.name, memberships.c.item == volumes.c.id)
            conditions.append(sa.exists().where(*linked, memberships.c.code == code))
        records = (_record(volume, catalogue) for volume in catalogue.select(*conditions))
        if withheld:
            listing.print_records(
                form, (*_LISTED, "awaits_review"), (one for one in records if one["awaits_review"])
            )
        else:
            listing.print_records(form, _LISTED, records)


def _holds(library: Library, volume: Volume) -> Iterator[dict[str, Any]]:
    if not (holds := volume.open_holds(library.settings)):
        return
    try:
        item, problem = StoredItem(volume.key, library.folder_of(volume.key)), ""
    except UnusableFolderError as error:
        item, problem = None, str(error)
    for hold in holds:
        lines, note = review.matches_of(library, item, hold) if item else review.Matches([], problem)
        yield asdict(as_finding(hold)) | {"digest": hold["digest"], "matches": lines, "note": note}


def show_item(item: str, library: str | None, as_json: bool) -> None:
    key = key_of(item)
    with _opened(library) as (found, catalogue):
        if (volume := catalogue.get(key)) is None:
            raise UsageError(f"The catalogue has no {key}.", "See `stackroom builder list`.")
        record: dict[str, Any] = _record(volume, catalogue) | {"folder": str(found.folder_of(key))}
        record["not_online_because"] = review.why_not_online(volume, found.settings, catalogue.is_held(key))
    record |= {"digest": review.digest_of(volume), "holds": list(_holds(found, volume))}
    record["page"] = str(found.web / key.page) if volume.online else None
    if as_json:
        print(to_json(record, indent=1))
        return
    owed, holds = record.pop("owed"), record.pop("holds")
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
    for finding in owed:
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
    records, totals = [], []
    with _opened(library) as (found, catalogue):
        cores, filters = Cores.of(found.settings), [] if restricted else ["restricted_access:false"]
        if aggregation and (code := _known_code(catalogue, aggregation)) != WHOLE_LIBRARY:
            with catalogue.database.reading() as transaction:
                codes = aggregations.with_parts(transaction, catalogue.name, code_of(code))
            filters.append("{!terms f=aggregations}" + ",".join(codes))
        for of_pages in (False, True) if pages is None else (pages,):
            total, hits = cores.search(" ".join(words), pages=of_pages, filters=filters, most=most)
            for hit in hits:
                volume = catalogue.get(key_of(hit["did"]))
                # Solr may be behind the catalogue.
                if volume and (volume.is_indexed if restricted else volume.is_public)(found.settings):
                    records.append(_hit(found, volume, hit))
                else:
                    total -= 1
            totals.append(plural(total, "page" if of_pages else "item"))
    columns = (
        ("item", "page", "label", "title", "match", "url") if form else ("item", "page", "title", "match")
    )
    listing.print_records(form, columns, records)
    if form is None:
        print(f"Found {' and '.join(totals)}.")


def _hit(library: Library, volume: Volume, hit: dict[str, Any]) -> dict[str, Any]:
    page = hit.get("pageorder")
    return {
        "item": volume.id,
        "page": page,
        "label": hit.get("pagename"),
        "title": volume.title,
        "match": hit["snippet"].replace(MATCH_START, "[").replace(MATCH_END, "]"),
        "url": library.settings.base_url + volume.key.page + (f"#page-{page}" if page else ""),
    }


def browse(code: str, field: str | None, library: str | None, form: str | None) -> None:
    if field and field not in aggregations.BROWSE_FIELDS:
        raise UsageError(
            f"{field!r:.60} is no field.", f"Use one of {', '.join(aggregations.BROWSE_FIELDS)}."
        )
    with _opened(library) as (_, catalogue):
        table = browse_values.c
        query = sa.select(table.field, table.value, table.total.label("items")).order_by(
            table.field, table.value
        )
        query = query.where(table.library == catalogue.name, table.code == _known_code(catalogue, code))
        _print_rows(catalogue, query.where(table.field == field) if field else query, form)


def list_reports(library: str | None, form: str | None) -> None:
    with _opened(library) as (_, catalogue):
        table = fda_reports.c
        query = sa.select(
            *table["date", "type", "package", "item", "ieid", "account", "project", "warnings", "message"]
        )
        _print_rows(
            catalogue, query.where(table.library == catalogue.name).order_by(table.date, table.digest), form
        )


def _print_rows(catalogue: Catalogue, query: aggregations.Query, form: str | None) -> None:
    with catalogue.database.reading() as transaction:
        rows = transaction.execute(query)
        listing.print_records(form, list(rows.keys()), (row._asdict() for row in rows))


def show_log(item: str | None, day: date | None, library: str | None, form: str | None) -> None:
    key, columns = (
        key_of(item) if item else None,
        ("time", "item", "kind", "package_class", "message", "detail"),
    )
    with _opened(library) as (_, catalogue):
        entries = Log(catalogue).entries(day or (None if key else date.today()), key)
        fields = ("id", "parent", *columns)
        listing.print_records(
            form,
            columns,
            ({name: getattr(row, name) for name in fields} | {"time": moment(row.time)} for row in entries),
        )

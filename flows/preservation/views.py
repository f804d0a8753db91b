"""`stackroom preservation status`, which needs no flow."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from rich.filesize import decimal

from flows.cli import listing, running
from flows.pipelines import load_settings
from flows.runtime.locations import Locator
from tasks.common.errors import StackroomError
from tasks.common.findings import Finding
from tasks.common.formats.listings import to_json
from tasks.common.settings import Settings
from tasks.common.storage import locate
from tasks.common.text import plural, printable
from tasks.items.ledger import Ledger, open_ledger
from tasks.items.preservation.fixity import audit_days
from tasks.items.preservation.records.status import ONE_COPY, SET_A_REPLICA, Status
from tasks.items.preservation.replicas.known import find_replicas
from tasks.items.preservation.replicas.objects import ObjectCopies, StoredObject
from tasks.items.preservation.settings import PreservationSettings

ITEM_COLUMNS = ("item", "verified_copies", "oldest_read", "version", "bytes", "risk")


def status_of(settings: Settings, ledger: Ledger) -> Status:
    """Return what the ledger knows of the copies in the replicas that are set."""
    places = [printable(locate(text)) for text in PreservationSettings.of(settings).replicas]
    return Status(ledger.database, places, audit_days(settings))


def replicas_away(settings: Settings, ledger: Ledger) -> list[str]:
    """Return why each replica that cannot be used cannot."""
    roots = [*map(Locator(settings.s3), PreservationSettings.of(settings).replicas)]
    try:
        return [
            f"{fault.message} {fault.remedy}" for fault in find_replicas(ledger.database, roots).away.values()
        ]
    except StackroomError as error:
        return [str(error)]


def versions_of(settings: Settings, ledger: Ledger, item: str) -> list[dict[str, Any]]:
    """Return an Item's versions, as the replicas at hand have them."""
    roots = [*map(Locator(settings.s3), PreservationSettings.of(settings).replicas)]
    stored = [StoredObject(one, one.folder_of(item)) for one in find_replicas(ledger.database, roots).at_hand]
    return [
        {"version": number, "made": datetime.fromisoformat(version.created), "what": version.message}
        for number, version in enumerate(ObjectCopies(item, stored).inventory.versions, 1)
    ]


def show_status(ids: Sequence[str], only: str | None, form: str | None) -> None:
    """Print the figures for the whole installation, a list of Items, or some Items in full."""
    settings = load_settings()
    if settings.s3.credentials_block:
        running.configure_prefect()
    with open_ledger(settings) as ledger:
        status = status_of(settings, ledger)
        named = [item.id for item in ledger.existing(ids)]
        if named and form != "csv":
            _show_items(
                named,
                [
                    one | {"versions": versions_of(settings, ledger, one["item"])}
                    for one in status.of_items(named)
                ],
                form,
            )
        elif only == "flagged" and form != "json":
            flagged = (
                {"item": one["item"], **asdict(flag)}
                for one in status.of_items(named, only)
                for flag in one["flagged_files"]
            )
            listing.print_records(form, ("item", "code", "subject", "message"), flagged)
        elif only is not None or form == "csv":
            listing.print_records(form, ITEM_COLUMNS, map(_plain, status.of_items(named, only or "")))
        elif form:
            print(to_json(status.overview() | {"replicas_away": replicas_away(settings, ledger)}, indent=1))
        else:
            _print_overview(status.overview(), replicas_away(settings, ledger))


def _plain(record: dict[str, Any]) -> dict[str, Any]:
    return record | {name: [*map(asdict, record[name])] for name in ("damage", "flagged_files")}


def _print_overview(overview: dict[str, Any], away: Iterable[str]) -> None:
    print(f"{plural(overview['items'], 'Item')}, {decimal(overview['bytes'])}.")
    print(*map(printable, away if overview["replicas"] else [f"{ONE_COPY} {SET_A_REPLICA}"]), "", sep="\n")
    by_copies = overview["items_by_verified_copies"].items()
    tables = [
        [{"verified_copies": number, "items": count} for number, count in by_copies],
        overview["copies"],
        [one | {"bytes": decimal(one["bytes"])} for one in overview["formats"]],
    ]
    for table in filter(None, tables):
        listing.print_table(table)
        print()
    risks = ", ".join(f"{count:,} {risk}" for risk, count in overview["at_risk"].items())
    print(
        f"At risk: {risks}. --at-risk lists them."
        if risks
        else "No Item is damaged, or behind in a replica or the audit."
    )
    if flagged := overview["items_with_flagged_files"]:
        print(f"With an empty, misnamed or invalid file: {plural(flagged, 'Item')}. --flagged lists them.")


def _show_items(ids: Sequence[str], records: Sequence[dict[str, Any]], form: str | None) -> None:
    if form:
        listing.print_json_array(map(_plain, records))
        return
    for record in records:
        print(
            printable(
                f"{record['item']}: {record['verified_copies']} verified, {record['risk'] or 'no risk'}."
            )
        )
        for table in filter(None, (record["copies"], record["versions"])):
            print()
            listing.print_table(table, indent="  ")
        found: list[Finding] = [*record["damage"], *record["flagged_files"]]
        for one in found:
            print(
                "", printable(f"  {one.code} {one.subject}: {one.message}"), f"    -> {one.remedy}", sep="\n"
            )
    for item in set(ids) - {record["item"] for record in records}:
        print(printable(f"{item} was purged. `stackroom items show` says by whom and why."))

"""Turns a request, and the settings behind it, into locations and tables."""

from collections.abc import Mapping
from functools import lru_cache

from flows.newspapers.requests import Titled
from flows.runtime.folders import examine_folders
from flows.runtime.locations import prepare_outputs
from flows.runtime.request import Request
from flows.runtime.run import Run
from tasks.common.errors import UsageError
from tasks.common.findings import Finding
from tasks.common.formats.tables import Table
from tasks.common.storage import Entry, Location
from tasks.common.storage.base import RECORDS
from tasks.items.folders.known import KnownFolders
from tasks.items.folders.owner import Use
from tasks.newspapers.history.collection import ROLES, CollectionFolders
from tasks.newspapers.history.packaging_record import PackagingRecord
from tasks.newspapers.settings import NewspaperSettings
from tasks.newspapers.sheet.files import read_sheet
from tasks.newspapers.sheet.mistakes import find_mistakes, refuse_errors
from tasks.newspapers.sheet.supplements import Supplements, load_supplements
from tasks.newspapers.sheet.titles import Titles, rows_of


def optional(run: Run, request: Request, name: str) -> Location | None:
    text = getattr(request, name, None)
    text = getattr(NewspaperSettings.of(run.settings), name) if text is None else text
    return None if text is None else run.locate(text)


def required(run: Run, request: Request, name: str) -> Location:
    location = optional(run, request, name)
    if location is None:
        raise UsageError(f"--{name} is missing.", f"Give it, or set newspapers.{name} in stackroom.toml.")
    return location


def records_for(run: Run, request: Request, ready: Location) -> PackagingRecord:
    return PackagingRecord(optional(run, request, "records") or ready / RECORDS)


def title_codes(run: Run, request: Titled) -> Titles:
    """The spreadsheet for operations that use no MMSID, and so need not refuse a damaged one."""
    return Titles(rows_of(read_sheet(required(run, request, "spreadsheet"))))


@lru_cache(maxsize=8)
def _checked_sheet(
    location: Location, as_listed: Entry | None, suffix: str | None
) -> tuple[Table, list[Finding]]:
    """The desk asks for each page, and `as_listed` changes with the file."""
    table = read_sheet(location)
    return table, find_mistakes(table, suffix)


def checked_titles(run: Run, request: Titled) -> Titles:
    location = required(run, request, "spreadsheet")
    table, mistakes = _checked_sheet(
        location, location.stat(), NewspaperSettings.of(run.settings).mmsid_suffix
    )
    refuse_errors(mistakes, location)
    run.summary.findings += mistakes
    return Titles(rows_of(table))


def supplements(run: Run, request: Titled) -> Supplements:
    return load_supplements(optional(run, request, "supplements"))


def known_folders(
    run: Run,
    request: Request,
    keep: str = "",
    read: str = "",
    take: str = "",
    create: bool = False,
    instead: Mapping[str, Location] | None = None,
) -> KnownFolders:
    """Stops the run unless its folders are the known ones. The roles in each use are parted by spaces."""
    places = {role: place for role in ROLES if (place := optional(run, request, role))} | dict(instead or {})
    uses = {
        role: use
        for roles, use in ((keep, Use.KEEP), (read, Use.READ), (take, Use.TAKE))
        for role in roles.split()
    }
    flagged = tuple(role for role in ROLES if role != "ftp" and getattr(request, role, None))
    ledger = run.task("open the ledger", lambda: run.ledger)
    collection = CollectionFolders(
        ledger, NewspaperSettings.of(run.settings).collection, places, uses, flagged
    )
    folders = examine_folders(run, collection)
    folders.check()
    # The records are ours alone, so making them takes no flag.
    prepare_outputs(run.summary, *(places[role] for role in keep.split() if role != "records"), create=create)
    run.folders.claim(folders)
    return folders


def outside(source: Location, *roots: Location | None) -> tuple[str, ...]:
    """The path prefixes below `source` that are other roots, and so are not its input."""
    return tuple(f"{path}/" for root in roots if root and (path := root.path_within(source)))

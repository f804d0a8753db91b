"""Turns a request, and the settings behind it, into locations and tables."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from flows.runtime.folders import examine_folders
from flows.runtime.locations import prepare_outputs, source_folder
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
from tasks.newspapers.history.issue_ledger import IssueLedger
from tasks.newspapers.history.packaging_record import PackagingRecord
from tasks.newspapers.naming.scheme import STANDARD_SCHEME, NamingScheme
from tasks.newspapers.settings import NewspaperSettings
from tasks.newspapers.sheet.files import read_sheet
from tasks.newspapers.sheet.mistakes import find_mistakes, refuse_errors
from tasks.newspapers.sheet.supplements import Supplements, load_supplements
from tasks.newspapers.sheet.titles import Titles, rows_of


@dataclass(frozen=True)
class Inputs:
    """The folders and tables of one run: those that its request names, or else those of `settings`."""

    run: Run
    request: Request
    settings: NewspaperSettings

    @classmethod
    def of(cls, run: Run, request: Request) -> Self:
        """Return the inputs under the run's own settings."""
        return cls(run, request, NewspaperSettings.of(run.settings))

    @property
    def scheme(self) -> NamingScheme:
        """How the publisher names its files."""
        return STANDARD_SCHEME

    def optional(self, name: str) -> Location | None:
        """Return the location with this name, such as `filed`, if it is given."""
        text = getattr(self.request, name, None)
        text = getattr(self.settings, name) if text is None else text
        return None if text is None else self.run.locate(text)

    def required(self, name: str) -> Location:
        """Return the location with this name. Raises UsageError if it is not given."""
        if (location := self.optional(name)) is None:
            raise UsageError(f"--{name} is missing.", f"Give it, or set newspapers.{name} in stackroom.toml.")
        return location

    def source(self, name: str) -> Location:
        """Return a required folder that the run reads, and so must exist."""
        return source_folder(self.run.summary, self.required(name))

    def records(self, ready: Location) -> PackagingRecord:
        """Return the packaging record, which is in the ready folder unless it is set apart."""
        return PackagingRecord(self.optional("records") or ready / RECORDS)

    def history(self, neighbours: Collection[str] = ()) -> IssueLedger:
        """Open the collection's part of the ledger."""
        return IssueLedger(self.run.ledger, self.run.summary, self.settings.collection, neighbours)

    def unchecked_titles(self) -> Titles:
        """Read the spreadsheet for an operation that uses no MMSID, and so need not refuse a damaged one."""
        return Titles(rows_of(read_sheet(self.required("spreadsheet"))))

    def checked_titles(self) -> Titles:
        """Read the spreadsheet. Its warnings go to the summary, and its errors raise UsageError."""
        location = self.required("spreadsheet")
        table, mistakes = _checked_sheet(location, location.stat(), self.settings.mmsid_suffix)
        refuse_errors(mistakes, location)
        self.run.summary.findings += mistakes
        return Titles(rows_of(table))

    def supplements(self) -> Supplements:
        """Read the supplement table."""
        return load_supplements(self.optional("supplements"))

    def check_folders(
        self,
        keep: str = "",
        read: str = "",
        take: str = "",
        create: bool = False,
        ready: Location | None = None,
    ) -> KnownFolders:
        """Stop the run unless its folders are the known ones.

        Each argument lists roles, with spaces: the run writes to those in `keep`, only reads those in `read`,
        and takes others' deliveries from those in `take`. `ready` outranks the request's.
        """
        places = {role: place for role in ROLES if (place := self.optional(role))}
        if ready:
            places["ready"] = ready
        by_use = (keep, Use.KEEP), (read, Use.READ), (take, Use.TAKE)
        uses = {role: use for roles, use in by_use for role in roles.split()}
        flagged = tuple(role for role in ROLES if role != "ftp" and getattr(self.request, role, None))
        run = self.run
        folders = examine_folders(
            run, CollectionFolders(run.ledger, self.settings.collection, places, uses, flagged)
        )
        folders.check()
        # The records are ours alone, so making them takes no flag.
        prepare_outputs(
            run.summary, *(places[role] for role in keep.split() if role != "records"), create=create
        )
        run.folders.claim(folders)
        return folders


@lru_cache(maxsize=8)
def _checked_sheet(
    location: Location, as_listed: Entry | None, suffix: str | None
) -> tuple[Table, list[Finding]]:
    """Read and check a spreadsheet once for many pages of the desk. `as_listed` changes with the file."""
    table = read_sheet(location)
    return table, find_mistakes(table, suffix)

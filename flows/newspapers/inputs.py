"""Turns a request, and the settings behind it, into locations and tables."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache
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
from tasks.newspapers.naming.scheme import NamingScheme, load_scheme
from tasks.newspapers.settings import NewspaperSettings
from tasks.newspapers.sheet.files import read_sheet
from tasks.newspapers.sheet.mistakes import find_mistakes, refuse_errors
from tasks.newspapers.sheet.supplements import Supplements, supplements_of
from tasks.newspapers.sheet.titles import Titles, rows_of

# Flags that say where one publisher's files are, and flags that could be right for only one.
_PLACING_FLAGS, _OWN_FLAGS = ("ftp", "sorted"), ("spreadsheet", "naming", "review")


@dataclass(frozen=True)
class Inputs:
    """The folders and tables of one run: those that its request names, or else those of `settings`."""

    run: Run
    request: Request
    settings: NewspaperSettings

    @classmethod
    def of(cls, run: Run, request: Request) -> Self:
        """Return the inputs of the publisher that the request names, or else of `[newspapers]` itself."""
        settings = NewspaperSettings.of(run.settings)
        name = getattr(request, "publisher", None)
        return cls._with_flags(run, request, settings.publisher(name) if name else settings)

    @classmethod
    def of_each(cls, run: Run, request: Request) -> dict[str, Self]:
        """Return the inputs of every publisher that the request is about, by name."""
        publishers = NewspaperSettings.of(run.settings).each_publisher()
        if any(getattr(request, flag, None) for flag in ("publisher", *_PLACING_FLAGS)):
            inputs = cls.of(run, request)
            return {getattr(request, "publisher", None) or inputs.settings.collection: inputs}
        for flag in _OWN_FLAGS if len(publishers) > 1 else ():
            if getattr(request, flag, None):
                raise _which_publisher(f"--{flag} is for one publisher.", publishers)
        return {name: cls._with_flags(run, request, settings) for name, settings in publishers.items()}

    @classmethod
    def of_one(cls, run: Run, request: Request) -> Self:
        """Return the inputs of the one publisher that the request is about. Raises UsageError for several."""
        publishers = cls.of_each(run, request)
        if len(publishers) > 1:
            raise _which_publisher("This is for one publisher, and there are several.", publishers)
        return next(iter(publishers.values()))

    @classmethod
    def _with_flags(cls, run: Run, request: Request, settings: NewspaperSettings) -> Self:
        flags = request.model_dump(include={"naming", "marker"}, exclude_none=True)
        return cls(run, request, settings.model_copy(update=flags))

    @cached_property
    def scheme(self) -> NamingScheme:
        """How the publisher names its files."""
        return load_scheme(self.settings.naming)

    def scheme_for(self, titles: Titles) -> NamingScheme:
        """Return the scheme, which gives title codes as the spreadsheet spells them."""
        return self.scheme.with_codes(titles.spellings)

    def not_input(self) -> list[Location]:
        """Return the folders whose files are no delivery of this publisher's: ours, and other publishers'."""
        ours = [root for name in ("sorted", "review", "ready", "filed") if (root := self.optional(name))]
        publishers = NewspaperSettings.of(self.run.settings).each_publisher().values()
        others = [one for one in publishers if one.collection != self.settings.collection]
        places = (
            self.run.locate(text) for one in others for text in (one.ftp, one.sorted, one.review) if text
        )
        ftp = self.optional("ftp")
        return ours + [place for place in places if not (ftp and (ftp == place or ftp.path_within(place)))]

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
        table, mistakes = _checked_sheet(location, location.stat(), self.settings.mmsid_suffix, self.scheme)
        refuse_errors(mistakes, location)
        self.run.summary.findings += mistakes
        return Titles(rows_of(table))

    def supplements(self, titles: Titles) -> Supplements:
        """Return the supplements of the spreadsheet and of the supplement table."""
        return supplements_of(titles, self.optional("supplements"), self.scheme.is_default)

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


def _which_publisher(message: str, names: Collection[str]) -> UsageError:
    return UsageError(message, f"Give --publisher with one of {', '.join(names)}.")


@lru_cache(maxsize=32)
def _checked_sheet(
    location: Location, as_listed: Entry | None, suffix: str | None, scheme: NamingScheme
) -> tuple[Table, list[Finding]]:
    """Read and check a spreadsheet once for many pages of the desk. `as_listed` changes with the file."""
    table = read_sheet(location)
    return table, find_mistakes(table, suffix, scheme)

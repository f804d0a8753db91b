"""The parameters of the newspaper flows. Prefect's forms show these descriptions."""

from datetime import date, timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from flows.runtime.request import Day, Request, Shown, WritingRequest
from tasks.common.dates import DateRange
from tasks.items.signature import Who, Why
from tasks.newspapers.review.decisions import DecisionKind
from tasks.newspapers.settings import Marker

EARLIEST_DAY = date(2015, 1, 1)
SCHEDULED_SETTLE_SECONDS = 120
MOST_ISSUES = 10_000
CLAIMED_DAYS = 30

Ftp = Annotated[str | None, Field(description="The folder that the publisher delivers to.")]
Sorted = Annotated[str | None, Field(description="The root of the `<yyyyMMdd>/<code>/` folders.")]
Ready = Annotated[str | None, Field(description="The root that Rosetta takes SIPs from.")]
Review = Annotated[str | None, Field(description="The root for whatever needs a librarian.")]
Filed = Annotated[str | None, Field(description="The root that ingested SIPs are filed in.")]
RosettaIsPaused = Annotated[bool, Field(description="Rosetta reads nothing now, so SIPs may be taken back.")]
Create = Annotated[bool, Field(description="Create output roots that are missing.")]
Move = Annotated[bool, Field(description="Delete each source once it has a verified copy.")]


class DatedRequest(Request):
    """A request for a range of dates."""

    first_day: Day | None = None
    """The earliest date in a name to take."""
    last_day: Day | None = None
    """The latest date in a name to take."""

    @property
    def days(self) -> DateRange:
        """The dates for operations that write: from 2015 to today, unless told otherwise."""
        return DateRange(self.first_day or EARLIEST_DAY, self.last_day or date.today())

    @property
    def given_days(self) -> DateRange:
        return DateRange(self.first_day or date.min, self.last_day or date.max)


class PublisherRequest(Request):
    """A request that may be for one of the settings' publishers."""

    publisher: str | None = None
    """One publisher of the settings. Without it the work is for all."""


class NamedRequest(PublisherRequest):
    """A request that says how files are named."""

    naming: str | None = Field(default=None, max_length=10_000)
    """A built-in naming scheme, such as stuff, or patterns with | between them."""


class SheetRequest(NamedRequest):
    """A request that names the titles spreadsheet."""

    spreadsheet: str | None = None
    """The titles spreadsheet: CSV, xlsx or JSON."""


class TitledRequest(SheetRequest):
    """A request that also names the supplement table."""

    supplements: str | None = None
    """The supplement table, as JSON."""


class _Transfer(DatedRequest, TitledRequest, WritingRequest):
    sorted: Sorted = None
    review: Review = None
    move: Move = False
    create: Create = True
    settle: float = Field(default=SCHEDULED_SETTLE_SECONDS, ge=0, le=10**9)
    """Leave files that were written in the last so many seconds."""


class SortRequest(_Transfer):
    """Sort an FTP folder."""

    ftp: Ftp = None


class PackageRequest(_Transfer):
    """Package the sorted issues."""

    ready: Ready = None
    filed: Filed = None
    types: list[str] | None = None
    """The processing types to try."""
    rules: list[str] | None = None
    """Processing rules that override the spreadsheet's."""
    options: list[str] | None = None
    """Processing options that override the spreadsheet's."""
    previous_issues: str | None = None
    """The file with the last number and date of each title whose issues are counted."""
    marker: Marker | None = None
    """The name of the empty file that shows a SIP to be complete."""
    rosetta_is_paused: RosettaIsPaused = False
    as_fairfax: bool = False
    """Let pages be copies and MMSIDs be text, as Fairfax does, unless `rules` say otherwise."""
    thumbnail_pages: int = Field(default=8, ge=1)
    """How many thumbnail pages may be made at once."""


class RunRequest(SortRequest, PackageRequest):
    """Sort an FTP folder, then package it. Folders left empty come from the settings."""

    recent_days: int | None = Field(default=None, ge=1, le=36_500)
    """With no earliest date, take only so many days before today."""

    @property
    def days(self) -> DateRange:
        if self.first_day or not self.recent_days:
            return super().days
        return DateRange(date.today() - timedelta(self.recent_days), self.last_day or date.today())


class BacklogRequest(RunRequest):
    """Sort and package a long range of dates in chunks. Folders left empty come from the settings."""

    chunk_pages: int = Field(default=20_000, ge=1)
    """The pages of one chunk. Another run waits for no more than one."""


class FileRequest(DatedRequest, PublisherRequest, WritingRequest):
    """File the SIPs that Rosetta has ingested."""

    ready: Ready = None
    filed: Filed = None
    move: Move = False
    create: Create = True
    without_done: bool = False
    """Take every SIP, whether or not Rosetta has put a `done` file in it."""


class RebuildRequest(DatedRequest, PublisherRequest, WritingRequest):
    """Rebuild the packaging record from the filed folder."""

    ready: Ready = None
    filed: Filed = None
    accept_changes: bool = False
    """Have the fixity audit take these SIPs as they now are, after someone edited them on purpose."""


class ForgetRequest(PublisherRequest, WritingRequest):
    """Let an issue be packaged again."""

    day: Day
    """The issue's date."""
    code: str = Field(pattern=r"^[^\W_]+$")
    """The issue's title code."""
    ready: Ready = None


def _is_given(reason: str) -> str:
    if not reason:
        raise ValueError("it may not be empty")
    return reason


class _Signed(WritingRequest):
    reason: Annotated[Why, AfterValidator(_is_given)]
    by: Who
    shown: Shown = None


class DecideRequest(_Signed, PublisherRequest):
    """Decide about issues in review."""

    kind: DecisionKind
    """What is decided."""
    items: list[str] = Field(default_factory=list, max_length=MOST_ISSUES)
    """The issues, each like newspapers/20210305/DOM."""
    everything: bool = False
    """Take every issue of the collection that is held back for something which this decision settles."""
    cause: str | None = None
    """Settle only findings with this code."""
    file: str | None = None
    """The one file that is meant; for a gap, the page after it."""
    offer: str | None = None
    """The desk's mark for the answer that it showed. If the files have changed since, nothing is decided."""
    name: str | None = None
    """The file's right name."""
    mmsid: str | None = Field(default=None, max_length=100)
    """The catalogue record."""
    title: str | None = Field(default=None, max_length=500)
    """The paper's name."""
    access: str | None = Field(default=None, max_length=100)
    """Rosetta's access policy, if not the row's."""
    magazine: bool | None = None
    """Whether it is a magazine, if not as the row says."""
    rosetta_is_paused: RosettaIsPaused = False


class UndoRequest(_Signed):
    """Undo a decision."""

    item: str
    """The issue, like newspapers/20210305/DOM."""
    number: int
    """The decision's number in its history."""
    rosetta_is_paused: RosettaIsPaused = False


class RepackageRequest(WritingRequest):
    """Package some issues again."""

    items: list[str] = Field(min_length=1, max_length=MOST_ISSUES)
    """The issues, each like newspapers/20210305/DOM."""


class ReportRequest(DatedRequest, TitledRequest):
    """Report on a folder of PDFs."""

    folder: str
    """The folder of PDFs to report on."""
    reports: list[Literal["list", "audit", "metadata"]] = Field(min_length=1)
    """The reports to make."""


class ReconcileRequest(DatedRequest, TitledRequest):
    """Account for every input file. Folders left empty come from the settings."""

    ftp: Ftp = None
    sorted: Sorted = None
    ready: Ready = None
    review: Review = None
    out: str | None = None
    """Where to write the list of files, as CSV."""


class CleanRequest(NamedRequest, WritingRequest):
    """Delete a range of dates from the FTP folder."""

    first_day: Day
    """The earliest date to delete."""
    last_day: Day
    """The latest date to delete."""
    confirm: str = ""
    """Type `confirm`: the files are deleted for good."""
    only_ingested: bool = False
    """Delete only files whose MD5 is in a SIP that Rosetta has ingested."""
    even_without_copy: bool = False
    """Also delete files whose bytes are nowhere else. They are lost for good."""
    ftp: Ftp = None
    sorted: Sorted = None
    review: Review = None
    ready: Ready = None
    filed: Filed = None


class StructuresRequest(DatedRequest, WritingRequest):
    """Copy production loads into test folders."""

    folder: str
    """The folder that holds <code>_<yyyyMMdd> loads."""
    out: str
    """The root for the two test structures."""
    create: Create = True


class ThumbnailsRequest(DatedRequest, WritingRequest):
    """Make thumbnail pages of a folder of PDFs."""

    folder: str
    """The folder of PDFs."""
    out: str | None = None
    """Where the pages go, unless they are saved beside the PDFs."""
    options: list[str] = Field(default_factory=list)
    """General processing options, such as search_subdirectories."""
    thumbnail_pages: int = Field(default=8, ge=1)
    """How many thumbnail pages may be made at once."""
    create: Create = True


class CheckRequest(SheetRequest):
    """List a spreadsheet's mistakes."""


class ConvertRequest(SheetRequest, WritingRequest):
    """Write a spreadsheet in another format."""

    out: str
    """The file to write; its name ends in .csv, .json or .xlsx."""
    overwrite: bool = False
    """Replace that file if it exists."""


class NamesRequest(SheetRequest, WritingRequest):
    """Show how the names in a folder are read."""

    folder: str
    """The publisher's folder."""
    out: str | None = None
    """Where to write a starter spreadsheet; its name ends in .csv, .json or .xlsx."""


class CompareRequest(DatedRequest, TitledRequest):
    """Show which past issues a spreadsheet or a naming scheme would have packaged differently."""

    ready: Ready = None


class ClaimsRequest(DatedRequest, TitledRequest, WritingRequest):
    """List what a publisher has not delivered whole. The period is the last 30 days unless it is given."""

    ftp: Ftp = None
    ready: Ready = None
    out: str | None = None
    """Where to write the list, as CSV."""
    letter: str | None = None
    """Where to write a letter to the publisher, as plain text."""

    @property
    def days(self) -> DateRange:
        last = self.last_day or date.today()
        return DateRange(self.first_day or date.fromordinal(max(last.toordinal() - CLAIMED_DAYS, 1)), last)

"""The parameters of the builder's flows."""

from pydantic import Field

from flows.runtime.request import Request, Shown
from tasks.common.settings.section import LONGEST_SECONDS
from tasks.common.user import user_name
from tasks.items.signature import Who, Why


class LibraryRequest(Request):
    """Work on the library."""

    library: str | None = None
    """The root of a whole set-up, in place of the folders in the settings."""


class PollRequest(LibraryRequest):
    """Load the packages that are ready."""

    settle: float | None = Field(default=None, ge=0, le=LONGEST_SECONDS)
    """Leave packages that were written this many seconds ago or less. 0 takes them at once."""
    most: int | None = Field(default=None, ge=1)
    """Take no more than this many packages."""


class ReindexRequest(LibraryRequest):
    """Bring the Solr cores up to date."""

    afresh: bool = False
    """Send every item again."""


class PackageCheckRequest(LibraryRequest):
    """The parameters of `check_package`."""

    package: str
    """A package's folder, a folder of packages, a batch with a sheet, or a METS that stands alone."""
    schemas: str | None = None
    """A folder with mets.xsd and the MODS schema, to check against as well."""


class TemplateRequest(Request):
    """The parameters of `write_template`."""

    folder: str
    """The folder of scans, in which the sheet is written."""
    csv: bool = False
    """Write metadata.csv, and not metadata.xlsx."""


class SignedRequest(LibraryRequest):
    """The parameters of a change for which the history records who made it, and why."""

    by: Who = Field(default_factory=user_name)
    reason: Why = ""


class ChangeRequest(SignedRequest):
    """Change items. What is left empty or None stays as it is."""

    items: list[str] = Field(min_length=1, max_length=10_000)
    """The items to change, each like UF00079945_00073."""
    visibility: str | None = None
    """public, private, or a mask of IP ranges."""
    dark: bool | None = None
    """Whether its files are hidden from everyone."""
    aggregations: list[str] | None = None
    """All its aggregations."""
    add: list[str] = Field(default_factory=list)
    """Aggregations to put it in."""
    remove: list[str] = Field(default_factory=list)
    """Aggregations to take it out of."""
    thumbnail: str | None = None
    """The file name or address of its main thumbnail."""
    born_digital: bool | None = None
    """Whether it was never on paper."""
    marc_feed: bool | None = None
    """Whether its title is in the MarcXML feed."""
    milestone: int | None = Field(default=None, ge=1, le=4)
    """The milestone that it has reached."""
    clear_ssn: bool = False
    """Say that someone has read the flagged texts, and that they may be public."""
    accept: list[str] = Field(default_factory=list)
    """The codes of other holds to let go, such as RESTRICTED."""
    embargo: str | None = None
    """The day on which its embargo lifts, or `none`."""
    withdraw: list[str] = Field(default_factory=list)
    """Files to keep from the public, each with all that shows the same."""
    withdraw_pages: list[int] = Field(default_factory=list)
    """Pages to keep from the public, counted from 1."""
    restore: list[str] = Field(default_factory=list)
    """Withdrawn files to show again."""
    restore_pages: list[int] = Field(default_factory=list)
    """Withdrawn pages to show again."""
    shown: Shown = None
    flag: bool = False
    """Have the next poll run the item steps in its resource folder."""


class AggregationRequest(LibraryRequest):
    """The parameters of `describe_aggregation`."""

    code: str
    """The aggregation's code."""
    name: str | None = Field(default=None, max_length=500)
    """What its pages and feeds call it."""
    parents: list[str] | None = None
    """The aggregations that it is a part of."""


class DismissRequest(SignedRequest):
    """The parameters of `dismiss_packages`."""

    packages: list[str] = Field(min_length=1)
    """The names of folders in failures."""
    shown: Shown = None


class RetryRequest(SignedRequest):
    """Send refused packages to the next poll."""

    packages: list[str] = Field(default_factory=list)
    """The names of folders in failures."""
    everything: bool = False
    """Retry all of them, but for those that were dismissed."""
    shown: Shown = None

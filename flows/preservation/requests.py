"""The parameters of the preservation flows."""

from pydantic import ByteSize, Field

from flows.runtime.request import Request, WritingRequest
from tasks.items.signature import Who, Why


class CopyRequest(WritingRequest):
    """What to copy to the replicas."""

    items: list[str] = Field(default_factory=list)
    """The ids of the Items to copy. With none, all that have changed."""
    adopt: list[str] = Field(default_factory=list)
    """Replicas that are gone for good, and are to be filled anew."""
    scheduled: bool = False
    """Try damaged files again only once a day."""


class AuditRequest(WritingRequest):
    """What to audit, and how much."""

    items: list[str] = Field(default_factory=list)
    """The ids of the Items to audit now. With none, those that are due."""
    everything: bool = False
    """Audit every Item, whether or not it is due."""
    seconds: float | None = Field(default=None, gt=0, le=10**8)
    """Start no Item after this long."""
    most_bytes: ByteSize | None = Field(default=None, gt=0)
    """Start no Item once this much has been read, such as 500GB."""
    scheduled: bool = False
    """Keep to the budget of the settings, and fail only for damage that is new."""


class RestoreRequest(WritingRequest):
    """What to bring back, and from where."""

    items: list[str] = Field(default_factory=list)
    """The ids of the Items whose files are to be put back."""
    everything: bool = False
    """Bring back the ledger and the files of every Item."""
    source: str | None = None
    """A replica to read, besides those of the settings. Only with `everything`."""
    version: int | None = Field(default=None, ge=1)
    """An earlier version of one Item. It needs `out`."""
    out: str | None = None
    """A new folder to write one Item into, in place of its working folders."""


class BagRequest(Request):
    """Which Item to write as a bag, and where."""

    item: str
    """The Item's id."""
    out: str
    """A new folder, which becomes the bag."""
    version: int | None = Field(default=None, ge=1)
    """An earlier version in the replicas."""


class PurgeRequest(WritingRequest):
    """Which Item to destroy, on whose word."""

    item: str
    """The Item's id."""
    by: Who
    reason: Why = Field(min_length=1)
    confirm: str = ""
    """The Item's id again."""

"""The parameters of the flows over known folders."""

from pydantic import Field

from flows.runtime.request import Request


class FoldersRequest(Request):
    """With no folder named, it is for those of the settings and all that the ledger knows."""

    sorted: str | None = None
    """The newspapers' root of the <yyyyMMdd>/<code>/ folders."""
    ready: str | None = None
    """The root that Rosetta takes SIPs from."""
    review: str | None = None
    """The root for whatever needs a librarian."""
    filed: str | None = None
    """The root that ingested SIPs are filed in."""
    library: str | None = None
    """The root of a whole set-up of the builder."""
    out: str | None = None
    """A folder that exports are published in."""


class AdoptRequest(FoldersRequest):
    roles: list[str] = Field(min_length=1)
    """The roles whose folders are to be the known ones from now on, such as ready or archive."""

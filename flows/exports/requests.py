"""The export flows' parameters."""

from typing import Literal

from pydantic import Field

from flows.runtime.request import Request, Shown
from tasks.common.user import user_name
from tasks.exports.settings import MOST_CONDITIONS, Address, DatasetSettings
from tasks.items.signature import Who, Why


class ExportRequest(Request):
    """Asks for records to be exported and published."""

    products: list[str] = Field(min_length=1)
    """Any of doi-list, dwca and dwc-dp. They are made in one pass over the source."""
    out: str
    """The file, or a folder for several products. A report of counts goes beside each file."""
    specimens: str | None = None
    """A JSON Lines file of openDS specimens, plain or gzip."""
    media: str | None = None
    """A file of the media that they link to."""
    elasticsearch: Address | None = None
    """The address of a server to read, in place of files. Credentials come from the settings."""
    where: list[str] = Field(default=[], max_length=MOST_CONDITIONS)
    """Conditions that must all hold: FIELD=VALUE in any letter case, or FIELD= for a field with none."""
    target: Literal["specimen", "media"] = "specimen"
    """The kind of record that a DOI list has."""
    eml: str | None = None
    """The dataset's own eml.xml. Without it, one is built from the settings and the records."""
    title: str = ""
    """The title of the EML that is built, in place of exports.title."""
    abstract: str = ""
    """Its abstract, in place of exports.abstract."""
    licence: str = ""
    """Its licence, in place of exports.licence: CC0-1.0, CC-BY-4.0 or CC-BY-NC-4.0."""
    strict: bool = False
    """Publish nothing if a check fails."""
    scheduled: bool = False
    """Nobody is watching, so a folder that is not the known one is refused."""
    force: bool = False
    """Replace the last release even if the comparison with it would hold this one back."""
    scratch: str | None = None
    """Where the workers leave their parts. They and the flow must both reach it."""

    @classmethod
    def of(cls, dataset: DatasetSettings) -> "ExportRequest":
        """Return the request by which a dataset of the settings is exported on its schedule."""
        return cls(**dataset.model_dump(exclude={"cron"}), scheduled=True)


class AllowRequest(Request):
    """Asks for an export that is held back to be let through by its next run."""

    file: str
    """The location of the export that was held back."""
    by: Who = Field(default_factory=user_name)
    reason: Why = ""
    shown: Shown = None
    take_back: bool = False
    """Withdraw an allowance that no run has used yet."""


class ReleasesRequest(Request):
    """Asks which releases of an export there are."""

    file: str
    """The location of the export, or the folder of several products."""


class RollBackRequest(Request):
    """Asks for an earlier release to be published again."""

    file: str
    """The location of the export, or the folder of several products."""
    to: int | None = Field(default=None, ge=1)
    """The number of a kept release. Without it, the newest publication is undone."""
    force: bool = False
    """Go back even to a release that has records which have since been withdrawn."""
    by: Who = Field(default_factory=user_name)
    reason: Why = ""


class JobRequest(Request):
    """Asks for one DiSSCo job. The environment describes it, since that holds secrets."""

"""The export flows' parameters."""

from typing import Literal

from pydantic import Field

from flows.runtime.request import Request, Shown
from tasks.common.settings.exports import MOST_CONDITIONS, Address, DatasetSettings
from tasks.common.user import user_name
from tasks.items.signature import Who, Why


class ExportRequest(Request):
    products: list[str] = Field(min_length=1)
    """Any of doi-list, dwca and dwc-dp. They are made in one pass over the source."""
    out: str
    """The file, or a folder for several products. Reports go beside each file."""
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
    """The dataset's own eml.xml. Without it, a small one is generated."""
    strict: bool = False
    """Publish nothing if a check fails."""
    scheduled: bool = False
    """Hold back a release that loses or renames too many specimens, until someone allows it."""
    scratch: str | None = None
    """Where the workers leave their parts. They and the flow must both reach it."""

    @classmethod
    def of(cls, dataset: DatasetSettings) -> "ExportRequest":
        return cls(**dataset.model_dump(exclude={"cron"}), scheduled=True)


class AllowRequest(Request):
    file: str
    """The location of the export that was held back."""
    by: Who = Field(default_factory=user_name)
    reason: Why = ""
    shown: Shown = None


class JobRequest(Request):
    """The job is described by the process's environment variables, which hold secrets."""

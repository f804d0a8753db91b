"""The export flows' parameters."""

from typing import Literal

from pydantic import Field

from flows.runtime.request import Request, Shown
from tasks.common.user import user_name
from tasks.exports.settings import MOST_CONDITIONS, Address, DatasetSettings, TableName
from tasks.items.signature import Who, Why


class TablesRequest(Request):
    """Names a collection's own tables."""

    table: TableName | None = None
    """A CSV, TSV or xlsx file, or a Darwin Core Archive. With a query, a database in exports.databases."""
    query: str | None = None
    """The SELECT that gives the records."""
    media: str | None = None
    """A table of the records' media. For openDS specimens, a JSON Lines file of them."""
    media_query: str | None = None
    """The SELECT that gives the media."""
    identifications: str | None = None
    """A table of the records' identifications."""
    identifications_query: str | None = None
    """The SELECT that gives the identifications."""


class RecordsRequest(TablesRequest):
    """Names a source, the records that are wanted of it, and what describes them."""

    columns: str | None = None
    """The mapping of a table's columns to Darwin Core terms."""
    specimens: str | None = None
    """A JSON Lines file of openDS specimens, plain or gzip, in place of a table."""
    elasticsearch: Address | None = None
    """The address of a server to read, in place of files. Credentials come from the settings."""
    where: list[str] = Field(default=[], max_length=MOST_CONDITIONS)
    """Conditions that must all hold: FIELD=VALUE, FIELD!=VALUE, FIELD>=LEAST or FIELD=LEAST..MOST."""
    sensitive: str | None = None
    """A table of the taxa, under the heading name, whose places are protected."""
    sensitive_where: list[str] = Field(default=[], max_length=MOST_CONDITIONS)
    """Conditions of which any marks a record as sensitive."""
    last_release: str | None = None
    """The archive that was published before, as by IPT. A first export is compared with it."""
    eml: str | None = None
    """The dataset's own eml.xml. Without it, one is built from the settings and the records."""
    title: str = ""
    """The title of the EML that is built, in place of exports.title."""
    abstract: str = ""
    """Its abstract, in place of exports.abstract."""
    licence: str = ""
    """Its licence, in place of exports.licence: CC0-1.0, CC-BY-4.0 or CC-BY-NC-4.0."""
    scratch: str | None = None
    """Where the workers leave their parts. They and the flow must both reach it."""


class ExportRequest(RecordsRequest):
    """Asks for records to be exported and published."""

    products: list[str] = Field(min_length=1)
    """Any of doi-list, dwca and dwc-dp. They are made in one pass over the source."""
    out: str
    """The file, or a folder for several products. A report of counts goes beside each file."""
    target: Literal["specimen", "media"] = "specimen"
    """The kind of record that a DOI list has."""
    strict: bool = False
    """Publish nothing if a check fails."""
    scheduled: bool = False
    """Nobody is watching, so a folder that is not the known one is refused."""
    force: bool = False
    """Replace the last release even if the comparison with it would hold this one back."""

    @classmethod
    def of(cls, dataset: DatasetSettings) -> "ExportRequest":
        """Return the request by which a dataset of the settings is exported on its schedule."""
        return cls(**dataset.model_dump(exclude={"cron"}), scheduled=True)


class CheckRequest(RecordsRequest):
    """Asks for records to be checked, and for nothing to be published."""

    out: str = "export-check"
    """The folder for the fix list and the report. It is not for the public."""
    strict: bool = False
    """Fail if a check does."""


class ColumnsRequest(TablesRequest):
    """Asks for a starter mapping of a table's columns."""

    out: str = "columns.csv"
    """The mapping to write, as CSV or xlsx. One that exists is never replaced."""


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

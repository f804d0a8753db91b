"""The `[exports]` table."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr
from pydantic_settings import NoDecode

from tasks.common.settings import PipelineSettings
from tasks.common.settings.section import Names, Section, listed

MOST_CONDITIONS = 100


def _without_secret(address: str) -> str:
    """Refuse an address with a password, since Prefect stores a flow's parameters."""
    if "@" in address:
        raise ValueError("put the user and password in exports.username and exports.password")
    return address


def _without_password(table: str) -> str:
    """Refuse a database's address that may hold a secret, for the same reason."""
    if is_database_address(table) and re.search(r"://[^/]*:.*@|\?", table):
        raise ValueError("put the address in exports.databases, and give its name here")
    return table


def is_database_address(table: str) -> bool:
    """Return whether a table is named by an address of SQLAlchemy's, and so is no file."""
    return "://" in table and not table.lower().startswith(("s3://", "file://"))


TableName = Annotated[str, AfterValidator(_without_password)]
Address = Annotated[str, AfterValidator(_without_secret)]
_OneOrMore = Annotated[list[str], NoDecode, listed(lambda text: [text])]
# It names a deployment, and Prefect forbids these characters there.
_DatasetName = Annotated[str, Field(pattern="^[^/%&<>]+$")]


class DatasetSettings(Section):
    """An export that `stackroom serve` runs on a schedule."""

    products: Names = Field(default=["dwca"], min_length=1)
    specimens: str | None = None
    media: str | None = None
    elasticsearch: Address | None = None
    table: TableName | None = None
    query: str | None = None
    media_query: str | None = None
    identifications: str | None = None
    identifications_query: str | None = None
    columns: str | None = None
    where: _OneOrMore = Field(default=[], max_length=MOST_CONDITIONS)
    sensitive: str | None = None
    sensitive_where: _OneOrMore = Field(default=[], max_length=MOST_CONDITIONS)
    last_release: str | None = None
    eml: str | None = None
    title: str = ""
    abstract: str = ""
    licence: str = ""
    out: str
    strict: bool = False
    cron: str = "0 2 * * *"


class ExportSettings(PipelineSettings):
    """The sources' servers, the publisher's details, and the datasets that are exported on a schedule."""

    table = "exports"

    username: str | None = None
    password: SecretStr | None = None
    api_key: SecretStr | None = None
    ca_file: str | None = None
    specimen_index: str = Field(default="digital-specimen", min_length=1)
    media_index: str = Field(default="digital-media", min_length=1)
    page_size: int = Field(default=300, ge=1, le=10_000)
    databases: dict[str, SecretStr] = {}
    sensitive: str | None = None
    sensitive_grid: float = Field(default=0.1, ge=0.01, le=10)
    public_folder: str | None = None
    public_url: str | None = Field(default=None, pattern=r"^https?://[^\s?#@]+$")
    scratch: str | None = None
    memory_mb: int = Field(default=256, ge=128)
    hold_above: float = Field(default=0.1, ge=0, le=1)
    private_folder: str | None = None
    keep_releases: int = Field(default=3, ge=1)
    publisher: str | None = Field(default=None, pattern=r"\S")
    contact_name: str | None = Field(default=None, pattern=r"\S")
    contact_email: str | None = Field(default=None, pattern=r"^[^@\s]+@[^@\s]+$")
    title: str = ""
    abstract: str = ""
    licence: str = ""
    profile: str = Field(
        default="https://dwc-prerelease.rs.tdwg.org/dwc-dp/1.0_DEV/dwc-dp-profile.json",
        pattern=r"^https?://\S+$",
    )
    schema_folder: str | None = None
    datasets: dict[_DatasetName, DatasetSettings] = {}

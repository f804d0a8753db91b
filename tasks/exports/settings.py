"""The `[exports]` table."""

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
    where: _OneOrMore = Field(default=[], max_length=MOST_CONDITIONS)
    eml: str | None = None
    title: str = ""
    abstract: str = ""
    licence: str = ""
    out: str
    strict: bool = False
    cron: str = "0 2 * * *"


class ExportSettings(PipelineSettings):
    """The search server, the publisher's details, and the datasets that are exported on a schedule."""

    table = "exports"

    username: str | None = None
    password: SecretStr | None = None
    api_key: SecretStr | None = None
    ca_file: str | None = None
    specimen_index: str = Field(default="digital-specimen", min_length=1)
    media_index: str = Field(default="digital-media", min_length=1)
    page_size: int = Field(default=300, ge=1, le=10_000)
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

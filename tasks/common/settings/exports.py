"""The `[exports]` table."""

from pydantic import Field, SecretStr

from tasks.common.settings.section import Names, Section


class DatasetSettings(Section):
    """An export that `stackroom serve` runs on a schedule."""

    products: Names = ["dwca"]
    specimens: str | None = None
    media: str | None = None
    elasticsearch: str | None = None
    where: list[str] = []
    eml: str | None = None
    out: str
    strict: bool = False
    cron: str = "0 2 * * *"


class ExportSettings(Section):
    username: str | None = None
    password: SecretStr | None = None
    api_key: SecretStr | None = None
    ca_file: str | None = None
    specimen_index: str = "digital-specimen"
    media_index: str = "digital-media"
    page_size: int = Field(default=300, ge=1, le=10_000)
    scratch: str | None = None
    memory_mb: int = Field(default=256, ge=128)
    hold_above: float = Field(default=0.1, ge=0, le=1)
    publisher: str = Field(default="Not stated", pattern=r"\S")
    profile: str = Field(
        default="http://rs.tdwg.org/dwc-dp/1.0/dwc-dp-profile.json", pattern=r"^https?://\S+$"
    )
    schema_folder: str | None = None
    datasets: dict[str, DatasetSettings] = {}

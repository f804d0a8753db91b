"""The `[builder]` table."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from tasks.common.settings import PipelineSettings
from tasks.common.settings.section import LONGEST_SECONDS, Section

_SCHEDULE = r"^\s*\S+(\s+\S+){4}\s*$"


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression ({error})") from None
    return text


def _prefixes(value: object) -> object:
    parts = re.split("[|,;]", value) if isinstance(value, str) else value
    return (
        [str(part).strip().upper() for part in parts if str(part).strip()]
        if isinstance(parts, list)
        else parts
    )


def _web_address(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", text.strip(), re.IGNORECASE):
        raise ValueError("write it like https://collections.example.org/")
    return text.strip().rstrip("/") + "/"


def _colour(text: str) -> str:
    from PIL import ImageColor

    text = text.strip()
    try:
        red, green, blue, *_ = ImageColor.getrgb(f"#{text}" if re.fullmatch("[0-9A-Fa-f]{6}", text) else text)
        return f"#{bytes((red, green, blue)).hex()}"
    except ValueError:
        raise ValueError("write it like #17323b, or give a name such as navy") from None


def _logo(text: str) -> str:
    if text and not text.lower().endswith((".svg", ".png", ".jpg", ".jpeg", ".webp", ".gif")):
        raise ValueError("give an SVG, PNG, JPEG, WebP or GIF file")
    return text


Colour = Annotated[str, AfterValidator(_colour)]
Pattern = Annotated[str, AfterValidator(_pattern)]


class InboundRules(Section):
    """What one inbound folder allows."""

    perform_checksum: bool = True
    archive_tiffs: bool = True
    archive_all_files: bool = True
    allow_deletes: bool = True
    allow_folders_no_metadata: bool = True
    allow_metadata_updates: bool = True
    bibid_prefixes: Annotated[list[str], BeforeValidator(_prefixes)] = []
    new_item_prefix: str | None = Field(default=None, pattern=r"^[A-Za-z]{2}[A-Za-z0-9]{0,4}$")
    sheet_prefix: str | None = Field(default=None, pattern=r"^[A-Za-z]{2}[A-Za-z0-9]{0,4}$")


class InboundSettings(InboundRules):
    """One `[[builder.folders]]` table: an inbound folder's places and rules."""

    name: str
    inbound: str
    processing: str
    failures: str


class BuilderSettings(PipelineSettings):
    """The library's folders, site, derivatives and schedules."""

    table = "builder"

    library: str | None = None
    folders: list[InboundSettings] = []
    archive: str | None = None
    resources: str | None = None
    deleted: str | None = None
    fda: str | None = None
    web: str | None = None
    schemas: str | None = None

    system_name: str = "Digital Collections"
    system_abbreviation: str = "DC"
    base_url: Annotated[str, AfterValidator(_web_address)] = "http://localhost:8000/"
    institution: str = ""
    institution_code: str = ""
    institution_place: str = ""
    cataloguing_source: str = ""
    introduction: str = ""
    logo: Annotated[str, AfterValidator(_logo)] = ""
    colour: Colour = "#17323b"
    accent_colour: Colour = "#14566b"
    theme: str = ""
    contact_email: str = Field(default="", pattern=r"^(\S+@\S+\.\S+)?$")
    oai_namespace: str = Field(default="", pattern=r"^[A-Za-z0-9.-]*$")

    settle_seconds: float = Field(default=900, ge=0, le=LONGEST_SECONDS)
    update_settle_seconds: float = Field(default=60, ge=0, le=LONGEST_SECONDS)
    packages_a_poll: int | None = Field(default=None, ge=1)
    screenings_a_poll: int = Field(default=200, ge=1)
    tilings_a_poll: int = Field(default=500, ge=1)
    poll_seconds: float = Field(default=60, ge=10, le=LONGEST_SECONDS)
    feeds_seconds: float = Field(default=600, ge=10, le=LONGEST_SECONDS)
    start_of_day: str = Field(default="0 4 * * *", pattern=_SCHEDULE)
    end_of_day: str = Field(default="0 23 * * *", pattern=_SCHEDULE)
    log_days: int = Field(default=10, ge=1, le=3660)
    marc_feed: bool = True
    ssn_withholds: bool = True
    omit_from_archive: Pattern = r"(.*?)\.(QC\.jpg)"
    delete_after_archive: Pattern = r"(.*?)\.(tiff?|QC\.jpg)"
    never_downloads: Pattern = (
        r"(.*?)\.(jpg|tiff?|jp2|jpx|bmp|jpeg|gif|png|txt|pro|mets|db|xml|bak|job)|qc_error\.html"
    )

    thumbnail_width: int = Field(default=150, ge=1, le=65_500)
    thumbnail_height: int = Field(default=300, ge=1, le=65_500)
    jpeg_width: int = Field(default=630, ge=1, le=65_500)
    jpeg_height: int = Field(default=1000, ge=1, le=65_500)
    jp2_layers: int = Field(default=25, ge=1, le=100)
    htj2k: bool = False
    convert_office: bool = True
    libreoffice: str = "soffice"
    ocr: bool = True
    tesseract: str = "tesseract"
    ocr_language: str = Field(default="eng", pattern=r"^\w+(\+\w+)*$")
    ocr_models: dict[str, Annotated[str, Field(pattern=r"^\w+(\+\w+)*$")]] = {}

    most_pixels: int = Field(default=300_000_000, ge=1)
    most_pages: int = Field(default=10_000, ge=1)
    step_seconds: float = Field(default=600, gt=0, le=86_400)
    step_memory_mb: int = Field(default=6144, ge=256)

    solr_documents: SecretStr | None = None
    solr_pages: SecretStr | None = None
    solr_restricted_text: bool = False
    notify_privacy: SecretStr | None = None
    notify_errors: SecretStr | None = None

    @model_validator(mode="after")
    def _both_cores_or_neither(self) -> Self:
        if (self.solr_documents is None) != (self.solr_pages is None):
            raise ValueError("set both solr_documents and solr_pages, or neither")
        return self

    @property
    def is_set_up(self) -> bool:
        """Whether the settings name a library."""
        return bool(self.library or self.resources)

    def marked_folders(self) -> list[tuple[str, str]]:
        return [(self.resources or f"{self.library}/resources", "builder")] if self.is_set_up else []

    def unaudited_files(self, component: str) -> str:
        if self.archive != "":
            return ""
        return (
            f'builder.archive is "", so {component} checks no master that was loaded without an '
            "archive. Set one, and load those items again, to have them checked."
        )

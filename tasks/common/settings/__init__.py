"""The one settings model: `stackroom.toml`, then `STACKROOM_*` variables. Flags override both."""

import os
import re
import shlex
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from tasks.common.errors import UsageError
from tasks.common.settings.builder import BuilderSettings
from tasks.common.settings.desk import DeskSettings
from tasks.common.settings.exports import ExportSettings
from tasks.common.settings.section import LONGEST_SECONDS, Names, Section, TimeZone, listed
from tasks.common.settings.variables import as_meant, ours
from tasks.common.text import decode

FILE_NAME = "stackroom.toml"
MOST_THREADS = 2000
MOST_WORKERS = 256
# An example that is copied from a web page brings no-break spaces, which TOML refuses outside a text.
_BEFORE_A_VALUE = re.compile("^[^\n\"']+", re.MULTILINE)


class S3Settings(Section):
    endpoint_url: str | None = None
    region: str | None = None
    credentials_block: str | None = None


class PdfSettings(Section):
    """How PDFs are checked. The fields are those of `PdfReader`."""

    timeout_seconds: float = Field(default=60, gt=0, le=86_400)
    memory_mb: int = Field(default=4096, ge=256)
    decode_streams: bool = False
    validator: Annotated[tuple[str, ...], NoDecode, listed(shlex.split)] = ()
    validator_pass_pattern: str | None = Field(default=None, min_length=1)

    @field_validator("validator_pass_pattern")
    @classmethod
    def _is_a_pattern(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"give a regular expression ({error})") from None
        return pattern


class ItemSettings(Section):
    modules: Names = []
    solr: SecretStr | None = None


class ComponentSettings(Section):
    concurrency: int = Field(default=1, ge=1, le=MOST_WORKERS)
    queue_length: int = Field(default=1000, ge=1, le=10_000)
    max_findings: int = Field(default=100, ge=1, le=10_000)
    interval_seconds: float = Field(default=300, ge=10, le=LONGEST_SECONDS)
    run_seconds: float = Field(default=3600, gt=0, le=LONGEST_SECONDS)
    timeout_seconds: float = Field(default=3600, gt=0, le=LONGEST_SECONDS)
    every_days: float | None = Field(default=None, gt=0, le=36_500)
    attempts: int = Field(default=5, ge=1)
    backoff_seconds: float = Field(default=60, ge=0, le=LONGEST_SECONDS)
    pause_after: int = Field(default=5, ge=1)
    pause_seconds: float = Field(default=300, ge=0, le=LONGEST_SECONDS)
    rounds: int = Field(default=10, ge=1)
    scheduled: bool = True


class DelayAlertSettings(Section):
    days: float = Field(default=20, ge=0, le=36_500)
    since: str = "delivered"
    until: str = "filed"
    notify: SecretStr | None = None


class AlertSettings(Section):
    block: str | None = None
    webhook: SecretStr | None = None


class NewspaperSettings(Section):
    collection: str = Field(default="newspapers", pattern=r"^[\w.-]{1,64}$")
    ftp: str | None = None
    sorted: str | None = None
    ready: str | None = None
    review: str | None = None
    filed: str | None = None
    records: str | None = None
    spreadsheet: str | None = None
    supplements: str | None = None
    page_unavailable: str | None = None
    types: Names = [
        "parent_grouping_with_edition",
        "parent_grouping",
        "supplement_grouping",
        "create_sip_for_folder",
    ]
    rules: Names = []
    options: Names = []
    unlabelled_editions: Names = ["TAB", "NEL", "MEX"]
    mmsid_suffix: str | None = Field(default=None, pattern=r"^\d{4,}$")
    watch_seconds: float = Field(default=2.5, ge=0, le=600)
    run_cron: str = "0 6 * * *"
    file_cron: str = "0 22 * * *"
    run_days: int | None = Field(default=None, ge=1, le=36_500)
    move: bool = False


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="STACKROOM_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True
    )

    home: Path = Field(default_factory=lambda: user_data_path("stackroom"))
    artifacts: str | None = None
    scheduler: str | None = None
    workers: int | None = Field(default=None, ge=0, le=MOST_WORKERS)
    threads: int | None = Field(default=None, ge=1, le=MOST_THREADS)
    most_workers: int = Field(default=1, ge=1, le=MOST_THREADS)
    worker_wait_seconds: float = Field(default=300, gt=0)
    ledger: SecretStr | None = None
    lease_seconds: float = Field(default=60, ge=1, le=86_400)
    time_zone: TimeZone = ZoneInfo("UTC")
    s3: S3Settings = S3Settings()
    pdf: PdfSettings = PdfSettings()
    newspapers: NewspaperSettings = NewspaperSettings()
    builder: BuilderSettings = BuilderSettings()
    exports: ExportSettings = ExportSettings()
    desk: DeskSettings = DeskSettings()
    items: ItemSettings = ItemSettings()
    components: dict[str, ComponentSettings] = {}
    alerts: AlertSettings = AlertSettings()
    delay_alert: DelayAlertSettings = DelayAlertSettings()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        assert isinstance(env_settings, EnvSettingsSource)
        env_settings.env_vars = ours(env_settings.env_vars, settings_cls)
        # The file's values arrive as constructor arguments, and the environment outranks them.
        return env_settings, init_settings

    @property
    def home_folder(self) -> Path:
        return _path(self.home).absolute()


def _path(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # Path's own method raises for an unknown ~user


def settings_file() -> Path | None:
    if named := as_meant(os.environ.get("STACKROOM_CONFIG", "")):
        return _path(named)
    home = _path(as_meant(os.environ.get("STACKROOM_HOME", "")) or user_data_path("stackroom"))
    return next((path for path in (Path(FILE_NAME), home / FILE_NAME) if path.is_file()), None)


_in_force: ContextVar[Settings | None] = ContextVar("settings", default=None)


@contextmanager
def using_settings(settings: Settings) -> Iterator[None]:
    token = _in_force.set(settings)
    try:
        yield
    finally:
        _in_force.reset(token)


def load_settings() -> Settings:
    if in_force := _in_force.get():
        return in_force
    path = settings_file()
    remedy = f"Correct it in {path or FILE_NAME} or the STACKROOM_ variable; docs/settings.md lists them all."
    try:
        return Settings(**_read(path) if path else {})
    except ValidationError as error:
        raise UsageError(f"A setting is wrong. {explain(error)}", remedy) from None
    except SettingsError as error:
        raise UsageError(f"A setting is wrong: {error}.", remedy) from None


def explain(error: ValidationError) -> str:
    """Names each wrong field but not its value, which may be a secret."""
    return " ".join(
        f"{'.'.join(map(str, problem['loc']))}: "
        f"{'no such name' if problem['type'] == 'extra_forbidden' else problem['msg']}."
        for problem in error.errors()
    )


def _read(path: Path) -> dict[str, Any]:
    try:
        text = re.sub("\r\n?", "\n", decode(path.read_bytes(), path))
        return _plain_keys(
            tomllib.loads(_BEFORE_A_VALUE.sub(lambda found: found[0].replace("\xa0", " "), text))
        )
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Check STACKROOM_CONFIG.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{path} is not valid TOML: {error}.",
            "Put text in straight quotes, and a path with backslashes in single ones.",
        ) from None


def _plain_keys(table: dict[str, Any]) -> dict[str, Any]:
    plain: dict[str, Any] = {}
    for key, value in table.items():
        if (name := key.lower().replace("-", "_").lstrip("_")) in plain:
            raise ValueError(f"{name} is there twice, in different spellings")
        plain[name] = _plain_values(value)
    return plain


def _plain_values(value: object) -> object:
    if isinstance(value, list):
        return [*map(_plain_values, value)]
    return _plain_keys(value) if isinstance(value, dict) else value

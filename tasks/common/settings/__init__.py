"""The one settings model: `stackroom.toml`, then `STACKROOM_*` variables. Flags override both."""

import os
import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, cast
from zoneinfo import ZoneInfo

from platformdirs import user_data_path
from pydantic import Field, PrivateAttr, SecretStr, ValidationError, create_model, field_validator
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from tasks.common.errors import UsageError
from tasks.common.formats.pdf import PdfReader
from tasks.common.settings.desk import DeskSettings
from tasks.common.settings.section import LONGEST_SECONDS, Names, Section, TimeZone, listed
from tasks.common.settings.variables import as_meant, ours
from tasks.common.text import decode

FILE_NAME = "stackroom.toml"
MOST_THREADS = 2000
MOST_WORKERS = 256
# An example that is copied from a web page brings no-break spaces, which TOML refuses outside a text.
_BEFORE_A_VALUE = re.compile("^[^\n\"']+", re.MULTILINE)


class S3Settings(Section):
    """The `[s3]` table."""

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

    @property
    def reader(self) -> PdfReader:
        """A reader with these settings."""
        return PdfReader(**self.model_dump())


class ItemSettings(Section):
    """The `[items]` table."""

    modules: Names = []
    solr: SecretStr | None = None


class ComponentSettings(Section):
    """A `[components.NAME]` table."""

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
    """The `[delay_alert]` table."""

    days: float = Field(default=20, ge=0, le=36_500)
    since: str = "delivered"
    until: str = "filed"
    notify: SecretStr | None = None


class AlertSettings(Section):
    """The `[alerts]` table."""

    block: str | None = None
    webhook: SecretStr | None = None


class PipelineSettings(Section):
    """A pipeline's own table. A subclass names it in `table`, and gives every setting a default."""

    table: ClassVar[str]

    @classmethod
    def of(cls, settings: "Settings") -> Self:
        """Return this table of the settings."""
        return cast(Self, settings.tables[cls.table])

    def marked_folders(self) -> list[tuple[str, str]]:
        """Return the folders whose markers tell if the ledger is behind, each with its marker's name."""
        return []

    def own_components(self) -> list[str]:
        """Return `module:function` for each component that is turned on. The function takes the settings."""
        return []

    def unaudited_files(self, component: str) -> str:
        """Return a note for a component that reads stored files, if these settings keep some from it."""
        return ""


class Settings(BaseSettings):
    """The settings that all pipelines share, and in `tables` those of each pipeline."""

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
    desk: DeskSettings = DeskSettings()
    items: ItemSettings = ItemSettings()
    components: dict[str, ComponentSettings] = {}
    alerts: AlertSettings = AlertSettings()
    delay_alert: DelayAlertSettings = DelayAlertSettings()
    _tables: dict[str, PipelineSettings] = PrivateAttr(default_factory=dict)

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
        """The absolute path of `home`."""
        return _path(self.home).absolute()

    @property
    def artifacts_folder(self) -> str:
        """Where summaries and private reports are kept."""
        return self.artifacts or str(self.home_folder / "artifacts")

    @property
    def tables(self) -> Mapping[str, PipelineSettings]:
        """The pipelines' tables by name. `PipelineSettings.of` gives one with its type."""
        return self._tables

    def with_tables(self, *tables: PipelineSettings) -> Self:
        """Return a copy that has these tables in place of their namesakes."""
        copy = self.model_copy()
        copy._tables = self._tables | {table.table: table for table in tables}
        return copy


def _path(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # Path's own method raises for an unknown ~user


def settings_file() -> Path | None:
    """Return the file that STACKROOM_CONFIG names, or else the one in the current or home folder."""
    if named := as_meant(os.environ.get("STACKROOM_CONFIG", "")):
        return _path(named)
    home = _path(as_meant(os.environ.get("STACKROOM_HOME", "")) or user_data_path("stackroom"))
    return next((path for path in (Path(FILE_NAME), home / FILE_NAME) if path.is_file()), None)


_in_force: ContextVar[Settings | None] = ContextVar("settings", default=None)


@contextmanager
def using_settings(settings: Settings) -> Iterator[None]:
    """Have these settings stand in for the file and the variables while the context lasts."""
    token = _in_force.set(settings)
    try:
        yield
    finally:
        _in_force.reset(token)


def read_settings(tables: tuple[type[PipelineSettings], ...] = ()) -> Settings:
    """Read the settings, with these tables of pipelines. If none is given, theirs are passed over.

    Flows call `flows.pipelines.load_settings`, which gives all of them.
    """
    if in_force := _in_force.get():
        return in_force
    path = settings_file()
    values = _read(path) if path else {}
    if not tables:
        values = {
            name: value
            for name, value in values.items()
            if name in Settings.model_fields or not isinstance(value, dict)
        }
    remedy = f"Correct it in {path or FILE_NAME} or the STACKROOM_ variable; see docs/reference/settings.md."
    try:
        found = _model_with(tables)(**values)
    except ValidationError as error:
        raise UsageError(f"A setting is wrong. {explain(error)}", remedy) from None
    except SettingsError as error:
        raise UsageError(f"A setting is wrong: {error}.", remedy) from None
    # A model that was made on the spot could not be sent to a worker.
    shared = {name: getattr(found, name) for name in Settings.model_fields}
    settings = Settings.model_construct(found.model_fields_set & shared.keys(), **shared)
    return settings.with_tables(*(getattr(found, table.table) for table in tables))


@cache
def _model_with(tables: tuple[type[PipelineSettings], ...]) -> type[Settings]:
    fields: dict[str, Any] = {table.table: (table, table()) for table in tables}
    return create_model("Settings", __base__=Settings, **fields)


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

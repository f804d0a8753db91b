"""The `[newspapers]` table."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field

from tasks.common.errors import UsageError
from tasks.common.settings import PipelineSettings
from tasks.common.settings.section import Names, Section
from tasks.common.text import printable, suggestion

MARKER = "ready-for-ingestion-FOLDER-COMPLETED"
LONGEST_EMBARGO = 100_000
_COLLECTION = r"^[\w.-]{1,64}$"
# Each publisher has a subfolder of these, since its files can be read only by its own scheme.
_DIVIDED = ("sorted", "review")


def _can_be_a_marker(name: str) -> str:
    is_taken = name.lower() in ("done", "content", "mets.xml", "post-ingestion-folder-completed")
    if is_taken or not re.fullmatch(r"\w[\w.-]{0,99}", name, re.ASCII):
        raise ValueError("give a file's name of letters, digits, dots and dashes, other than done or content")
    return name


def _as_text(ids: object) -> object:
    return [str(one) for one in ids] if isinstance(ids, list) else str(ids)


Marker = Annotated[str, AfterValidator(_can_be_a_marker)]
_InCapitals = Annotated[str, AfterValidator(str.upper)]
_Capitals = Annotated[Names, AfterValidator(lambda names: [name.upper() for name in names])]


class SchemeSettings(Section):
    """A naming scheme in full: its patterns, and what else goes with the publisher's names."""

    patterns: Annotated[list[str], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)] = []
    front_letters: _Capitals = []
    last_letters: _Capitals = []
    ignore_words: _Capitals = []
    date_shifts: dict[_InCapitals, Annotated[int, Field(ge=-366, le=366)]] = {}


# A built-in scheme's name, a pattern, several of either, or a table.
Naming = str | list[str] | SchemeSettings


class PublisherSettings(Section):
    """A `[newspapers.publishers.NAME]` table. What it leaves out comes from `[newspapers]`."""

    ftp: str
    spreadsheet: str | None = None
    naming: Naming | None = None
    collection: str | None = Field(default=None, pattern=_COLLECTION)
    sorted: str | None = None
    ready: str | None = None
    review: str | None = None
    filed: str | None = None
    records: str | None = None
    supplements: str | None = None
    previous_issues: str | None = None
    marker: Marker | None = None
    types: Names | None = None
    rules: Names | None = None
    options: Names | None = None


class NewspaperSettings(PipelineSettings):
    """The newspapers' folders, spreadsheet and schedules, and those of each further publisher."""

    table = "newspapers"

    collection: str = Field(default="newspapers", pattern=_COLLECTION)
    ftp: str | None = None
    sorted: str | None = None
    ready: str | None = None
    review: str | None = None
    filed: str | None = None
    records: str | None = None
    spreadsheet: str | None = None
    naming: Naming | None = None
    supplements: str | None = None
    previous_issues: str | None = None
    page_unavailable: str | None = None
    marker: Marker = MARKER
    types: Names = [
        "parent_grouping_with_edition",
        "parent_grouping",
        "supplement_grouping",
        "supplement_with_date_and_issue",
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
    builder_inbound: str | None = None
    builder_collection: str = "Newspapers"
    embargo_days: int = Field(default=90, ge=0, le=LONGEST_EMBARGO)
    open_policies: Annotated[Names, BeforeValidator(_as_text)] = []
    language: str = ""
    publishers: dict[Annotated[str, Field(pattern=r"^\w[\w.]{0,63}$")], PublisherSettings] = {}

    def each_publisher(self) -> dict[str, Self]:
        """Return each publisher's settings in full, by name.

        This table is itself one, named by its collection, if it has an FTP folder or there is no other.
        """
        found = {self.collection: self} if not self.publishers or (self.ftp and self.spreadsheet) else {}
        for name, own in self.publishers.items():
            folders = {
                role: f"{root.rstrip('/')}/{name}" for role in _DIVIDED if (root := getattr(self, role))
            }
            given = {key: value for key, value in own if value is not None}
            settings = self.model_copy(update={"collection": name, **folders, **given, "publishers": {}})
            if name in found or any(settings.collection == other.collection for other in found.values()):
                raise UsageError(
                    f"Two publishers are the collection {settings.collection}.", "Give one another name."
                )
            found[name] = settings
        return found

    def publisher(self, name: str) -> Self:
        """Return one publisher's settings. Raises UsageError for an unknown name."""
        known = self.each_publisher()
        # The settings' keys are read in small letters, and with underscores for dashes.
        if found := known.get(name) or known.get(name.lower().replace("-", "_")):
            return found
        raise UsageError(
            f"There is no publisher {printable(name):.80}.{suggestion(name, known)}",
            f"Choose from {', '.join(known)}, or add [newspapers.publishers.NAME] to stackroom.toml.",
        )

    def of_collection(self, collection: str) -> Self | None:
        """Return the settings of the publisher whose Items are this collection, if there is one."""
        return next(
            (one for one in (*self.each_publisher().values(), self) if one.collection == collection), None
        )

    def own_components(self) -> list[str]:
        return ["tasks.newspapers.handing_over.component:hand_over_for"] if self.builder_inbound else []

    def marked_folders(self) -> list[tuple[str, str]]:
        publishers = self.each_publisher().values()
        return [(one.ready, f"newspapers.{one.collection}") for one in publishers if one.ready]

"""The `[newspapers]` table."""

from pydantic import Field

from tasks.common.settings import PipelineSettings
from tasks.common.settings.section import Names


class NewspaperSettings(PipelineSettings):
    """The newspapers' folders, spreadsheet and schedules."""

    table = "newspapers"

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

    def marked_folders(self) -> list[tuple[str, str]]:
        return [(self.ready, f"newspapers.{self.collection}")] if self.ready else []

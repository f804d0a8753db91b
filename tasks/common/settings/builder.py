"""The `[builder]` table."""

from tasks.common.settings.section import Section


class BuilderSettings(Section):
    library: str | None = None

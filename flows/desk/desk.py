"""What every page works with."""

from contextlib import AbstractContextManager
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from prefect.settings import get_current_settings

from flows.desk.census_cache import CensusCache
from flows.desk.jobs import DeskJobs
from flows.desk.sessions import Sessions
from flows.desk.titles import TitleIndex
from flows.runtime.locations import Locator
from flows.runtime.run import Run, read_only_run
from tasks.common.errors import UsageError
from tasks.common.settings import Settings
from tasks.items.components.registry import load_components
from tasks.items.ledger import Ledger
from tasks.items.ledger.census import take_census
from tasks.items.model import Item

_PREFECT_OF_SERVE = "http://127.0.0.1:4200"


class Desk:
    """The settings, ledger, components and jobs that every page shares."""

    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self.settings, self.ledger, self.database = settings, ledger, ledger.database
        self.locate = Locator(settings.s3)
        self.registry = load_components(settings)
        self.components = list(self.registry.components.values())
        self.census = CensusCache(lambda: take_census(self.database, self.components))
        self.jobs, self.sessions = DeskJobs(), Sessions(settings.desk)
        self.titles = TitleIndex(self.database)
        self.prefect_url = (
            settings.desk.prefect_url or get_current_settings().ui_url or _PREFECT_OF_SERVE
        ).rstrip("/")

    def read_only_run(self) -> AbstractContextManager[Run]:
        """Start a run that only reads."""
        return read_only_run(self.settings, self.ledger)

    def item(self, text: str) -> Item:
        """Return the Item with this id, or answer 404."""
        try:
            return self.ledger.existing([text])[0]
        except UsageError as error:
            raise HTTPException(404, str(error)) from None


def _desk_of(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk_of)]

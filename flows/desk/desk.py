"""What every page works with."""

import threading
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Annotated

from cachetools import TTLCache
from fastapi import Depends, HTTPException, Request
from prefect.settings import get_current_settings

from flows.desk.counting import Counting
from flows.desk.jobs import Jobs
from flows.desk.sessions import Sessions
from flows.desk.titles import TitleIndex
from flows.runtime.credentials import s3_access
from flows.runtime.run import Run, looking
from tasks.common.errors import UsageError
from tasks.common.settings import Settings
from tasks.common.storage import Entry, Location, S3Access, is_s3, locate
from tasks.items.ledger import Ledger
from tasks.items.ledger.census import take_census
from tasks.items.model import Item
from tasks.items.registry import load_components

_PREFECT_OF_SERVE = "http://127.0.0.1:4200"


class Desk:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self.settings, self.ledger, self.database = settings, ledger, ledger.database
        self.registry = load_components(settings)
        self.components = list(self.registry.components.values())
        self.counting = Counting(lambda: take_census(self.database, self.components))
        self.jobs, self.sessions = Jobs(), Sessions(settings.desk)
        self.titles = TitleIndex(self.database)
        # The pages of issues that were shown lately, so that each picture need not look for them again.
        self.shown: TTLCache[str, dict[str, Entry]] = TTLCache(64, 120)
        self.shown_lock = threading.Lock()
        self.prefect_url = (
            settings.desk.prefect_url or get_current_settings().ui_url or _PREFECT_OF_SERVE
        ).rstrip("/")

    @cached_property
    def _access(self) -> S3Access:
        return s3_access(self.settings.s3)

    def locate(self, text: str) -> Location:
        return locate(text, self._access if is_s3(text) else None)

    def looking(self) -> AbstractContextManager[Run]:
        return looking(self.settings, self.ledger)

    def item(self, text: str) -> Item:
        try:
            return self.ledger.existing([text])[0]
        except UsageError as error:
            raise HTTPException(404, str(error)) from None


def _desk_of(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk_of)]

"""The ledger: Items, their append-only histories, and who is working on what. SQLite or PostgreSQL."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from importlib.metadata import version
from typing import Any

from tasks.common.errors import UsageError
from tasks.common.settings import Settings, read_settings
from tasks.common.storage import S3Access, locate
from tasks.items.ledger import interventions, monitor
from tasks.items.ledger.database import Database
from tasks.items.ledger.editing import apply_updates
from tasks.items.ledger.history import Agent, histories, read_items
from tasks.items.model import (
    FAILURE,
    SUCCESS,
    Event,
    Item,
    ItemUpdate,
    StoredFolder,
    checked_id,
    event_name,
    listed,
)

FILE_NAME = "ledger.sqlite"
_SUGGESTIONS = 5


class Ledger:
    """Items and their histories. Safe to share between threads."""

    def __init__(self, database: Database, run: str | None = None, access: S3Access | None = None) -> None:
        self.database, self.agent = database, Agent("stackroom", version("stackroom"), run)
        self._access = access

    def put(self, id: str, types: Iterable[str] = (), content: Mapping[str, Any] | None = None) -> None:
        """Creates an Item, or adds these types and sets these keys. Its revision rises if that changes it."""
        self.update([ItemUpdate(id, listed(types), content or {})])

    def add_files(self, id: str, folder: str | os.PathLike[str], label: str = "files") -> None:
        """Record a folder's files as an Item's stored files, which are audited and replicated."""
        if not self.get(id):
            raise UsageError(f"There is no Item {id}.", "Create it with `put` first.")
        place = locate(folder, self._access)
        if not (md5s := {file.relative: file.location.md5() for file in place.walk()}):
            raise UsageError(f"{place} has no files.", "Give a folder, and check that it is mounted.")
        self.update([ItemUpdate(id, files={label: StoredFolder(str(place), md5s)})])

    def get(self, id: str) -> Item | None:
        """Return the Item with this id, or None."""
        return self.items([checked_id(id)]).get(id)

    def history(self, id: str) -> list[Event]:
        """Return an Item's events, oldest first."""
        with self.database.reading() as transaction:
            return histories(transaction, [checked_id(id)]).get(id, [])

    def record(
        self, id: str, name: str, *, success: bool = True, note: str = "", agent: str = "program"
    ) -> None:
        """Add an event to an Item's history."""
        by, outcome = interventions.Intervention(Agent(agent), note), SUCCESS if success else FAILURE
        with self.database.writing() as transaction:
            if not interventions.record(transaction, [checked_id(id)], by, event_name(name), outcome):
                raise UsageError(f"There is no Item {id}.", "Create it with `put` first.")

    def update(self, updates: Sequence[ItemUpdate], by: Agent | None = None) -> None:
        """Apply a pipeline's updates in one transaction."""
        if updates:
            with self.database.writing() as transaction:
                apply_updates(transaction, by or self.agent, updates)

    def items(self, ids: Collection[str]) -> dict[str, Item]:
        """Return the Items that have these ids, by id."""
        with self.database.reading() as transaction:
            return read_items(transaction, ids)

    def existing(self, texts: Sequence[str]) -> list[Item]:
        """The Items that a person named. Raises UsageError for one that is not there."""
        ids = [checked_id(text.strip()) for text in texts]
        found = self.items(ids)
        for missing in (item for item in ids if item not in found):
            if self.history(missing):
                raise UsageError(
                    f"The Item {missing} was deleted.", "It returns if a pipeline meets it again."
                )
            like = next(
                monitor.select_ids(self.database, monitor.Selection(search=missing), _SUGGESTIONS), []
            )
            remedy = f"Did you mean {' or '.join(like)}?" if like else "See `stackroom items list`."
            raise UsageError(f"There is no Item {missing}.", remedy)
        return [found[item] for item in ids]


def ledger_address(settings: Settings) -> str:
    """Return the ledger's file or PostgreSQL address."""
    return settings.ledger.get_secret_value() if settings.ledger else str(settings.home_folder / FILE_NAME)


@contextmanager
def open_ledger(settings: Settings | None = None, run: str | None = None) -> Iterator[Ledger]:
    """Open the ledger of the settings, and create or upgrade it if need be."""
    settings = settings or read_settings()
    with closing(Database(ledger_address(settings))) as database:
        database.migrate()
        yield Ledger(database, run, S3Access(settings.s3.endpoint_url, settings.s3.region))

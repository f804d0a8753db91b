"""How far the work on one item has come, so that a rerun goes on from there."""

import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

import msgspec

from tasks.builder.catalogue import Catalogue
from tasks.builder.derivatives.viewing.work_area import PENDING
from tasks.builder.identifiers import Key, parse_key
from tasks.builder.intake.moving import THREADS
from tasks.builder.library import FORMAT, Library, refuse_newer
from tasks.builder.loading.outcome import Outcome
from tasks.common.processes.batches import in_threads
from tasks.common.storage import LocalLocation, Location

_NAME = "journal.json"


@dataclass
class JournalState:
    """What a journal stores.

    `package` is the folder's name in processing, and `outcome` is noted just before it is published.
    """

    fingerprint: str
    package: str
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    day: date = field(default_factory=date.today)
    deposits: list[str] = field(default_factory=list)
    holding: str = ""
    outcome: Outcome | None = None
    format: int = FORMAT


class _Header(msgspec.Struct):
    format: int = 1


class LoadJournal:
    """The journal of one package's load, in the item's work folder. It goes on from an interrupted one."""

    def __init__(self, library: Library, key: Key, fingerprint: str, package: str) -> None:
        self.folder = library.work_folder / str(key)
        earlier = _read(self.folder)
        self.notes = (
            earlier if earlier and earlier.fingerprint == fingerprint else JournalState(fingerprint, package)
        )
        # An abandoned load's deposits are audited with the next one's.
        self.notes.deposits = earlier.deposits if earlier else []

    def save(self) -> None:
        """Write the journal."""
        (self.folder / _NAME).write_bytes(msgspec.json.encode(self.notes))

    def close(self) -> None:
        """Delete the journal and its work folder, once the load is complete."""
        _clear(self.folder)


def _read(folder: Location) -> JournalState | None:
    try:
        data = (folder / _NAME).read_bytes()
    except FileNotFoundError:
        return None
    refuse_newer(folder / _NAME, msgspec.json.decode(data, type=_Header).format)
    return msgspec.json.decode(data, type=JournalState)


def _clear(folder: Location) -> None:
    """The journal goes last, so that a rerun still knows the rest for leftovers."""
    if isinstance(folder, LocalLocation):
        in_threads(lambda name: (folder / name).delete_tree(), folder.folders(), THREADS)
        folder.delete_tree()
    else:
        folder.delete_each([file for file in folder.walk() if file.relative != _NAME])
        (folder / _NAME).delete()


def _work_folders(library: Library) -> Iterator[tuple[Key, Location]]:
    return (
        (key, library.work_folder / name)
        for name in library.work_folder.folders_in_use()
        if (key := parse_key(name))
    )


def has_unfinished_work(library: Library) -> bool:
    """Return whether any load has begun to write and has not been closed, or any item waits for tiles."""
    return bool(library.work_folder.walk(lambda name: name in (_NAME, PENDING)))


def clear_finished(library: Library, catalogue: Catalogue) -> None:
    """Delete the journals of loads that are complete.

    Call it before any package is claimed, or one that is sent again would pass for the one that was loaded.
    """
    for key, folder in _work_folders(library):
        if (notes := _read(folder)) and (volume := catalogue.find(key)) and volume.load == notes.token:
            places = (folder.processing / notes.package for folder in library.folders if notes.package)
            if not any(place.is_folder() for place in places):
                _clear(folder)


def clear_abandoned(library: Library, days: int) -> None:
    """Delete the work folders in which the finished pages of a failed package have waited so many days."""
    for _, folder in _work_folders(library):
        newest = max((file.changed for file in folder.walk()), default=0) / 1e9
        if time.time() - newest > days * 86_400 and not _read(folder):
            folder.delete_tree()

"""Moves a package or a resource folder whole. Where that takes many steps, a rerun finishes them."""

import json
import os
import uuid
from collections.abc import Callable, Iterable, Sequence

from tasks.common.batches import in_threads
from tasks.common.errors import BlockedError
from tasks.common.storage import Entry, LocalLocation, Location, Write
from tasks.common.storage.base import RECORDS
from tasks.common.storage.transfer import clear_temporaries, copy, delete_if_copied
from tasks.common.text import to_json

THREADS = 8

Listing = dict[str, str]


def listing(entries: Iterable[Entry]) -> Listing:
    """Changes when a file is written again, but not when it is linked or its folder is renamed."""
    return {entry.relative: f"{entry.size}:{entry.tag or entry.modified}" for entry in entries}


def links_in(folder: Location) -> list[str]:
    """Links and whatever else is neither a file nor a folder."""
    if not isinstance(folder, LocalLocation):
        return []
    paths = (
        os.path.join(at, name) for at, folders, files in os.walk(folder.path) for name in folders + files
    )
    return sorted(
        os.path.relpath(path, folder.path)
        for path in paths
        if os.path.islink(path) or not (os.path.isfile(path) or os.path.isdir(path))
    )


class Mover:
    """Its intents are kept under `root`, whose lock the caller holds."""

    def __init__(self, root: Location, locate: Callable[[str], Location]) -> None:
        self._intents, self._locate = root / f"{RECORDS}/moves", locate

    def move_folder(self, source: Location, target: Location) -> None:
        target.prune()
        if source.rename_to(target):
            target.parent.sync()
        elif links := links_in(source):
            raise BlockedError(
                f"{source / links[0]} is a link, so its folder cannot be moved.", "Put the file in its place."
            )
        else:
            self.move_files(source, source.walk(), target)
            source.prune()

    def move_files(self, source: Location, files: Sequence[Entry], target: Location) -> None:
        intent = self._intents / f"{uuid.uuid4().hex}.json"
        intent.write_bytes(to_json({"source": str(source), "target": str(target), "files": listing(files)}))
        in_threads(lambda file: _move(file, target / file.relative), files, THREADS)
        intent.delete()

    def recover(self) -> None:
        for intent in self._intents.walk():
            if intent.name.endswith(".json"):
                self._finish(**json.loads(intent.location.read_bytes()))
            intent.location.delete()

    def _finish(self, source: str, target: str, files: Listing) -> None:
        origin, destination = self._locate(source), self._locate(target)
        clear_temporaries(destination)
        # A file that was sent again since belongs to the next delivery.
        left = [one for one in origin.walk() if listing([one]).items() <= files.items()]
        in_threads(lambda file: _move(file, destination / file.relative), left, THREADS)


def _move(file: Entry, target: Location) -> None:
    target.delete()
    if not file.location.rename_to(target):
        if not file.location.clone_to(target):
            copy(file.location, target, Write.REPLACE)
        delete_if_copied(file.location, [target])

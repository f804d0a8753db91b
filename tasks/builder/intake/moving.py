"""Moves a package or a resource folder whole. Where that takes many steps, a rerun finishes them."""

import json
import os
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from tasks.builder import findings
from tasks.builder.library import FORMAT, refuse_newer
from tasks.common.errors import BlockedError, Fault
from tasks.common.findings import Finding
from tasks.common.processes.batches import attempt, in_threads
from tasks.common.storage import Entry, LocalLocation, Location, Write
from tasks.common.storage.base import OUR_FOLDERS, RECORDS
from tasks.common.storage.deleting import Deletion, delete_files
from tasks.common.storage.markers import rename_into
from tasks.common.storage.transfer import clear_temporaries, copy
from tasks.common.text import printable, to_json

THREADS = 8

Listing = dict[str, str]


def listing(entries: Iterable[Entry]) -> Listing:
    """Return a mark for each file that changes when it is written, but not when it is linked or moved."""
    return {entry.relative: f"{entry.size}:{entry.tag or entry.modified}" for entry in entries}


def _unlisted_in(folder: Location) -> list[str]:
    """What a listing would pass over or follow: links, devices, and folders with the names of our own."""
    if not isinstance(folder, LocalLocation):
        return []
    paths = (Path(at, name) for at, folders, files in os.walk(folder.path) for name in folders + files)
    return sorted(
        str(path.relative_to(folder.path))
        for path in paths
        if path.is_symlink() or not (path.is_file() or (path.is_dir() and path.name not in OUR_FOLDERS))
    )


def unsafe_paths(folder: Location) -> list[Finding]:
    """Return a fault for each link, device or reserved folder name in a folder."""
    message = f"It is a link, a device, or a folder called {' or '.join(OUR_FOLDERS)}."
    return [findings.UNSAFE_PATH.about(printable(path), message) for path in _unlisted_in(folder)]


def intents_under(root: Location) -> Location:
    """Return the folder in which moves are noted until they are finished."""
    return root / f"{RECORDS}/moves"


class Mover:
    """Moves folders and files. Its intents are kept under `root`, whose lock the caller holds."""

    def __init__(self, root: Location, locate: Callable[[str], Location]) -> None:
        self._intents, self._locate = intents_under(root), locate

    def move_folder(self, source: Location, target: Location) -> None:
        """Move a folder by one rename where that is possible, and otherwise file by file."""
        target.prune()
        if rename_into(source, target):
            target.parent.sync()
        elif unsafe := unsafe_paths(source):
            raise BlockedError(
                f"{source} cannot be moved because of {unsafe[0].subject}. {unsafe[0].message}",
                unsafe[0].remedy,
            )
        else:
            self.move_files(source, source.walk(), target)
            source.prune()

    def move_files(
        self, source: Location, files: Sequence[Entry], target: Location, texts: Mapping[str, str] = {}
    ) -> None:
        """Move files, after noting an intent from which `recover` can finish the move.

        `texts` are files of our own, by name, that are written beside them.
        """
        intent = self._intents / f"{uuid.uuid4().hex}.json"
        noted = {"format": FORMAT, "source": str(source), "target": str(target), "files": listing(files)}
        if texts:
            noted["texts"] = dict(texts)
        intent.write_bytes(to_json(noted))
        _write_all(texts, target)
        _move_all(files, target)
        intent.delete()

    def recover(self) -> dict[str, Fault]:
        """Finish the interrupted moves. Return the folders still half moved, each with what is in the way."""
        stuck: dict[str, Fault] = {}
        for intent in self._intents.walk():
            if intent.name.endswith(".json"):
                noted = json.loads(intent.location.read_bytes())
                refuse_newer(intent.location, noted.pop("format", 1))
                if isinstance(fault := attempt(lambda given: self._finish(**given), noted)[0], Fault):
                    stuck |= {noted["source"]: fault, noted["target"]: fault}
                    continue
            intent.location.delete()
        return stuck

    def _finish(self, source: str, target: str, files: Listing, texts: Mapping[str, str] = {}) -> None:
        origin, destination = self._locate(source), self._locate(target)
        clear_temporaries(destination)
        _write_all(texts, destination)
        # A file that was sent again since belongs to the next delivery.
        left = [one for one in origin.walk() if listing([one]).items() <= files.items()]
        _move_all(left, destination)


def _write_all(texts: Mapping[str, str], folder: Location) -> None:
    for name, text in texts.items():
        (folder / name).write_bytes(text.encode())


def _move_all(files: Sequence[Entry], folder: Location) -> None:
    copied = in_threads(lambda file: _rename_or_copy(file.location, folder / file.relative), files, THREADS)
    delete_files([deletion for deletion in copied if deletion])


def _rename_or_copy(source: Location, target: Location) -> Deletion | None:
    """Return the delete that finishes the move, unless the file was renamed.

    `target` is in a folder that this move makes, so whatever is there is an earlier try's.
    """
    if not source.is_same_place(target):
        if isinstance(target, LocalLocation):
            target.delete()
        if rename_into(source, target):
            return None
        if not source.clone_to(target):
            copy(source, target, Write.REPLACE)
    return Deletion(source, [target])

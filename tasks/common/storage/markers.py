"""The small file by which a folder of ours says what it is: `.stackroom/markers/<owner>.json`."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path

from tasks.common.errors import BlockedError
from tasks.common.storage.base import RECORDS, Entry, Location, NameFilter, OnClosed, OnPassedOver
from tasks.common.storage.local import LocalLocation
from tasks.common.text import to_json

FORMAT = 1
MARKERS = f"{RECORDS}/markers"


@dataclass(frozen=True, slots=True)
class Marker:
    """A folder's role, whose it is, and how far the ledger had come when it was last written to.

    `folder_set` and `folder` are ids in the ledger. `roles` are those of the whole set, and `decisions` the
    numbers of the first and last file of its decision log. A `guest` leaves the folder free for any other
    use. No other folder of ours may lie in one that `is_exclusive`.
    """

    pipeline: str
    name: str
    role: str
    folder_set: str
    folder: str
    position: int
    roles: list[str]
    decisions: list[int]
    is_guest: bool
    is_exclusive: bool

    def __str__(self) -> str:
        return f"the {self.role} folder of {self.name or self.pipeline}"


def marker_file(root: Location, owner: str) -> Location:
    """Where a root keeps the marker of one of its owners."""
    return root / f"{MARKERS}/{owner}.json"


def read_marker(file: Location) -> Marker | None:
    """Read a marker. None if it is absent or damaged: either way the folder has to be adopted."""
    try:
        fields = dict(json.loads(file.read_bytes()))
        if fields.pop("format") > FORMAT:
            raise BlockedError(f"{file} was written by a newer stackroom.", "Upgrade this one.")
        return Marker(**fields)
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError, KeyError):
        return None


def read_markers(root: Location) -> dict[str, Marker]:
    """All the markers of a root, by owner."""
    files = (root / MARKERS).walk(lambda name: name.endswith(".json"))
    found = {file.name.removesuffix(".json"): read_marker(file.location) for file in files}
    return {owner: marker for owner, marker in found.items() if marker}


def write_marker(file: Location, marker: Marker) -> None:
    """Replaces the file whole."""
    file.write_bytes(to_json({"format": FORMAT, **asdict(marker)}))


def must_be_mounted(file: Location) -> None:
    """Raises BlockedError unless a marked folder has this file. Under a dropped mount it would be hidden."""
    if isinstance(file, LocalLocation) and not any(
        (above / MARKERS).is_dir() for above in Path(file.path).parents
    ):
        raise BlockedError(
            f"The folder that {file} is in went away during the run.",
            "Mount it again, then run the same command again.",
        )


def rename_into(source: Location, target: Location) -> bool:
    """Like `rename_to`, for a user's file or folder that goes into one of our marked folders."""
    must_be_mounted(target)
    if not source.rename_to(target):
        return False
    try:
        must_be_mounted(target)
    except BlockedError:
        target.rename_to(source)
        raise
    return True


def walk_source(
    source: Location,
    keep: NameFilter | None = None,
    on_closed: OnClosed | None = None,
    but_for: Collection[str] = (),
    on_passed_over: OnPassedOver | None = None,
) -> list[Entry]:
    """Lists a folder to take files from, less any folder of ours inside it whose role is not in `but_for`.

    A marker shows under every path that leads to it, so this also holds for a second mount.
    """
    with_records: set[str] = set()
    passed_over: list[str] = []
    files = source.walk(keep, on_closed, with_records.add, passed_over.append if on_passed_over else None)
    ours = tuple(
        f"{path}/"
        for path in with_records
        if any(not (one.is_guest or one.role in but_for) for one in read_markers(source / path).values())
    )
    for path in sorted(passed_over):
        if on_passed_over and not path.startswith(ours):
            on_passed_over(path)
    return [file for file in files if not file.relative.startswith(ours)] if ours else files

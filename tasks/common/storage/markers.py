"""The small file by which a folder of ours says what it is: `.stackroom/markers/<owner>.json`."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass

from tasks.common.errors import BlockedError
from tasks.common.storage.base import RECORDS, Entry, Location, NameFilter, OnClosed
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
    """None if it is absent or damaged: either way the folder has to be adopted."""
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


def walk_source(
    source: Location,
    keep: NameFilter | None = None,
    on_closed: OnClosed | None = None,
    but_for: Collection[str] = (),
) -> list[Entry]:
    """Lists a folder to take files from, less any folder of ours inside it whose role is not in `but_for`.

    A marker shows under every path that leads to it, so this also holds for a second mount.
    """
    with_records: set[str] = set()
    files = source.walk(keep, on_closed, with_records.add)
    ours = tuple(
        f"{path}/"
        for path in with_records
        if any(not (one.is_guest or one.role in but_for) for one in read_markers(source / path).values())
    )
    return [file for file in files if not file.relative.startswith(ours)] if ours else files

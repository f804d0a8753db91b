"""A replica's storage root, and the marker by which it is known.

OCFL allows no folder of ours in a root, so the marker is a file at its top and nothing is staged there.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from tasks.common.errors import BlockedError
from tasks.common.storage import Location
from tasks.common.storage.transfer import clear_temporaries
from tasks.common.text import to_json
from tasks.items.preservation.checksums import ABSENT
from tasks.items.preservation.replicas.inventory import LAYOUT, TUPLE_SIZE, TUPLES, object_path

FORMAT = 1
MARKER, DECLARATION = "stackroom-replica.json", "0=ocfl_1.1"
_EXTENSIONS = "extensions"


@dataclass(frozen=True)
class ReplicaMarker:
    """The ids of a replica, of the ledger that it belongs to, and of the purges that have reached it."""

    replica: str
    ledger: str
    purges: tuple[str, ...] = ()


def read_marker(root: Location) -> ReplicaMarker | None:
    """Return a root's marker, or None if it is absent or damaged."""
    try:
        fields = dict(json.loads((root / MARKER).read_bytes()))
        if fields.pop("format") > FORMAT:
            raise BlockedError(f"{root} was written by a newer stackroom.", "Upgrade this one.")
        return ReplicaMarker(fields["replica"], fields["ledger"], tuple(map(str, fields["purges"])))
    except (*ABSENT, ValueError, TypeError, KeyError):
        return None


def _own_files() -> dict[str, bytes]:
    layout = {"extension": LAYOUT, "description": "Folders from the SHA-256 of an object's id, then the id."}
    config = {
        "extensionName": LAYOUT,
        "digestAlgorithm": "sha256",
        "tupleSize": TUPLE_SIZE,
        "numberOfTuples": TUPLES,
    }
    return {
        DECLARATION: b"ocfl_1.1\n",
        "ocfl_layout.json": to_json(layout),
        f"{_EXTENSIONS}/{LAYOUT}/config.json": to_json(config),
        "README.txt": Path(__file__).with_name("README.txt").read_bytes(),
    }


@dataclass(frozen=True)
class Replica:
    """A replica that is in its place."""

    root: Location
    marker: ReplicaMarker

    def __str__(self) -> str:
        return str(self.root)

    @property
    def id(self) -> str:
        """Its id in the ledger."""
        return self.marker.replica

    def folder_of(self, item: str) -> Location:
        """Return the folder of an Item's object."""
        return self.root / object_path(item)

    def branches(self) -> list[str]:
        """Return the folders at its top that objects lie below."""
        return [name for name in self.root.folders() if len(name) == TUPLE_SIZE]

    def has_its_own_files(self) -> bool:
        """Return whether it has a sound marker, and is declared a storage root."""
        return read_marker(self.root) is not None and (self.root / DECLARATION).exists()

    def write_own_files(self) -> None:
        """Write the marker and the files that make it a storage root, where they are missing or damaged."""
        files = {MARKER: to_json({"format": FORMAT, **asdict(self.marker)}), **_own_files()}
        for name, data in files.items():
            if not (self.root / name).exists() or (self.root / name).read_bytes() != data:
                (self.root / name).write_bytes(data)
                clear_temporaries(self.root / _EXTENSIONS)

    def must_be_there(self) -> None:
        """Raise if it has gone since it was opened. Under a dropped mount, all would look lost."""
        if not (self.root / MARKER).exists():
            raise BlockedError(f"The replica {self} went away during the run.", "Mount it, then run again.")

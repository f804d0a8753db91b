"""An OCFL 1.1 inventory, and where an Item's object lies in a storage root."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote, unquote

from tasks.items.preservation.checksums import Checksums

INSTALLATION = ""
"""In place of an Item's id: the object with what belongs to no one Item."""
DECLARATION, INVENTORY, SIDECAR = "0=ocfl_object_1.1", "inventory.json", "inventory.json.sha512"
LAYOUT = "0003-hash-and-id-n-tuple-storage-layout"
TUPLES, TUPLE_SIZE = 3, 3
_LONGEST_FOLDER_NAME = 100
_ITEM_PREFIX, _INSTALLATION_ID = "stackroom:item/", "stackroom:installation"
_USER = {"name": "stackroom", "address": "urn:stackroom"}


def object_id(item: str) -> str:
    """Return the id of an Item's object, which OCFL wants to be a URI."""
    return _ITEM_PREFIX + quote(item) if item else _INSTALLATION_ID


def object_path(item: str) -> str:
    """Return the folder of an Item's object below a storage root, by the layout extension's rule."""
    identifier = object_id(item)
    digest = hashlib.sha256(identifier.encode()).hexdigest()
    name = re.sub("[^A-Za-z0-9_-]", lambda found: f"%{ord(found[0]):02x}", identifier)
    name = name if len(name) <= _LONGEST_FOLDER_NAME else f"{name[:_LONGEST_FOLDER_NAME]}-{digest}"
    return "/".join([*(digest[at * TUPLE_SIZE : (at + 1) * TUPLE_SIZE] for at in range(TUPLES)), name])


def version_of(path: str) -> int:
    """Return the number of the version that a path in an object belongs to, or 0."""
    found = re.match(r"v([1-9][0-9]{0,8})/", path)
    return int(found[1]) if found else 0


class Version(NamedTuple):
    """One version of an object. `state` has the SHA-512 of each file by its logical path."""

    created: str
    message: str
    state: Mapping[str, str]


@dataclass(frozen=True)
class Inventory:
    """An object's versions, and the checksums of each stored file by its path in the object.

    Its bytes follow from that alone, so the inventory of any earlier version can be written again.
    """

    item: str
    versions: tuple[Version, ...] = ()
    content: Mapping[str, Checksums] = field(default_factory=dict)

    @classmethod
    def parse(cls, data: bytes) -> "Inventory":
        """Read an inventory that we wrote. Raises ValueError, TypeError or KeyError for any other."""
        document = json.loads(data)
        md5s, sha512s = _by_path(document["fixity"]["md5"]), _by_path(document["manifest"])
        listed = (document["versions"][f"v{number + 1}"] for number in range(len(document["versions"])))
        if any(not version_of(path) or ".." in path.split("/") for path in sha512s):
            raise ValueError("a path leads out of its version")
        return cls(
            "" if document["id"] == _INSTALLATION_ID else unquote(document["id"].removeprefix(_ITEM_PREFIX)),
            tuple(Version(one["created"], one["message"], _by_path(one["state"])) for one in listed),
            {path: Checksums(md5s[path], sha512) for path, sha512 in sha512s.items()},
        )

    @property
    def head(self) -> int:
        """The number of the newest version, or 0 for an object that has none yet."""
        return len(self.versions)

    @property
    def state(self) -> Mapping[str, str]:
        """The files of the newest version."""
        return self.versions[-1].state if self.versions else {}

    @cached_property
    def paths(self) -> dict[str, str]:
        """The path of each stored file, by its SHA-512."""
        return {checksums.sha512: path for path, checksums in self.content.items()}

    def up_to(self, number: int) -> "Inventory":
        """Return the inventory as it was at this version."""
        if number >= self.head:
            return self
        content = {path: one for path, one in self.content.items() if version_of(path) <= number}
        return Inventory(self.item, self.versions[:number], content)

    def with_version(self, version: Version, new_content: Mapping[str, Checksums]) -> "Inventory":
        """Return the inventory with one more version."""
        return Inventory(self.item, (*self.versions, version), {**self.content, **new_content})

    def continues(self, earlier: "Inventory") -> bool:
        """Return whether this is the other inventory, or the other with further versions."""
        return self.versions[: earlier.head] == earlier.versions

    @cached_property
    def data(self) -> bytes:
        """The bytes of its inventory.json."""
        document = {
            "id": object_id(self.item),
            "type": "https://ocfl.io/1.1/spec/#inventory",
            "digestAlgorithm": "sha512",
            "head": f"v{self.head}",
            "manifest": _by_digest((path, one.sha512) for path, one in self.content.items()),
            "versions": {
                f"v{number}": {
                    "created": created,
                    "message": message,
                    "user": _USER,
                    "state": _by_digest(state.items()),
                }
                for number, (created, message, state) in enumerate(self.versions, 1)
            },
            "fixity": {"md5": _by_digest((path, one.md5) for path, one in self.content.items())},
        }
        return json.dumps(document, indent=1).encode() + b"\n"

    @cached_property
    def digest(self) -> str:
        """The SHA-512 of its inventory.json."""
        return hashlib.sha512(self.data).hexdigest()

    @property
    def sidecar(self) -> bytes:
        """The bytes of the file beside inventory.json that has its digest."""
        return f"{self.digest} {INVENTORY}\n".encode()


def _by_digest(files: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for path, digest in sorted(files):
        grouped[digest].append(path)
    return dict(grouped)


def _by_path(grouped: Mapping[str, list[str]]) -> dict[str, str]:
    return {path: digest for digest, paths in grouped.items() for path in paths}

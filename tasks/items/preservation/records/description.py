"""item.json: what an Item is, who may see it, and where each of its files belongs."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from itertools import count
from typing import Any

from tasks.common.errors import BlockedError
from tasks.common.storage.base import OUR_FOLDERS
from tasks.common.storage.local import TEMPORARY_SUFFIX
from tasks.common.text import printable
from tasks.items.preservation.checksums import Checksums
from tasks.items.preservation.working.holdings import KeptFolder, Recorded, Rows

FORMAT = 1
DESCRIPTION, HISTORY, PREMIS = "item.json", "history.json", "premis.xml"
_LONGEST_NAME = 240


@dataclass(frozen=True, slots=True)
class FileDescription:
    """One file. `path` is below its folder, `logical_path` is its name in the object, and `tag` its ETag."""

    path: str
    logical_path: str
    size: int
    modified: int
    tag: str
    md5: str
    sha512: str
    puid: str
    format: str
    flag: str
    message: str

    @property
    def checksums(self) -> Checksums:
        """Its digests."""
        return Checksums(self.md5, self.sha512)


@dataclass(frozen=True, slots=True)
class FolderDescription:
    """One working folder as it was copied. The fields are `KeptFolder`'s; `lacking` were too damaged."""

    place: str
    restore_to: str
    generation: str
    written_last: list[str]
    files: list[FileDescription]
    lacking: list[str]
    is_shared: bool


@dataclass(frozen=True)
class Description:
    """An Item at one version. `catalogue` has its pipeline's rows, and `history` a digest of its events."""

    id: str
    types: list[str] = field(default_factory=list)
    content: Mapping[str, Any] = field(default_factory=dict)
    held: bool = False
    deleted: bool = False
    catalogue: Rows = field(default_factory=dict)
    folders: Mapping[str, FolderDescription] = field(default_factory=dict)
    history: str = ""

    @classmethod
    def parse(cls, data: bytes) -> "Description":
        """Read an item.json."""
        fields = read_document(data)
        fields["folders"] = {
            label: FolderDescription(
                **folder | {"files": [FileDescription(**file) for file in folder["files"]]}
            )
            for label, folder in fields["folders"].items()
        }
        return cls(**fields)

    def to_bytes(self) -> bytes:
        """Return it as it is stored."""
        return document_bytes(asdict(self))

    @property
    def fingerprint(self) -> str:
        """The SHA-512 of its bytes. An Item has changed if this has."""
        return Checksums.of_bytes(self.to_bytes()).sha512

    @property
    def files(self) -> Iterator[FileDescription]:
        """The files of all its folders."""
        return (file for folder in self.folders.values() for file in folder.files)

    def expected_in(self, folder: KeptFolder) -> dict[str, Recorded]:
        """Return the files that a working folder must have: as copied, unless a pipeline has changed it."""
        copied = self.folders.get(folder.label)
        recorded, files = folder.recorded(), copied.files if copied else []
        if copied and folder.generation and folder.generation == copied.generation:
            derived = {path for path, one in recorded.items() if one.is_derived}
            # Its own list of files is a file too, and may be what is damaged.
            recorded = {path: one for path, one in recorded.items() if path in copied.lacking}
            recorded |= {file.path: Recorded(file.md5, is_derived=file.path in derived) for file in files}
        for file in files:
            if (one := recorded.get(file.path)) and one.md5 == file.md5:
                recorded[file.path] = one._replace(size=file.size, modified=file.modified)
        return recorded


def document_bytes(fields: Mapping[str, Any]) -> bytes:
    """Return one of an object's JSON files. A name's bytes that are not UTF-8 become escapes."""
    text = json.dumps({"format": FORMAT, **fields}, indent=1, ensure_ascii=False)
    return text.encode(errors="backslashreplace") + b"\n"


def read_document(data: bytes) -> dict[str, Any]:
    """Return the fields of one of an object's JSON files."""
    fields = dict(json.loads(data))
    if fields.pop("format") > FORMAT:
        raise BlockedError("A replica was written by a newer stackroom.", "Upgrade this one.")
    return fields


def logical_path(label: str, path: str, taken: Collection[str]) -> str:
    """Return a file's name in an object: its own, unless some storage could not hold that.

    `taken` has the names that were given so far, in lower case.
    """
    plain = "/".join(map(_storable, ("files", label.replace("/", "_"), *path.split("/"))))
    choices = (f"{plain}~{number}" if number else plain for number in count())
    return next(choice for choice in choices if choice.casefold() not in taken)


def _storable(name: str) -> str:
    name = printable(name).replace("\\", "_").encode()[-_LONGEST_NAME:].decode(errors="ignore")
    is_special = name in ("", ".", "..", "lost+found", "System Volume Information", *OUR_FOLDERS)
    return f"{name}_" if is_special or name.endswith(TEMPORARY_SUFFIX) or name != name.rstrip() else name

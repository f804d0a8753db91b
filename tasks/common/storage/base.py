"""The storage interface. `tests/common/test_storage.py` is its contract."""

import hashlib
import io
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from enum import Enum
from typing import BinaryIO, NamedTuple, Self

from tasks.common.errors import BlockedError

STAGING = ".staging"
LOCKS = "locks"
RECORDS = ".stackroom"
OUR_FOLDERS = (STAGING, RECORDS)
DELIVERING = ".stackroom-delivering"
"""A file that shows its folder to be incomplete, while one pipeline delivers to another."""
CHUNK_BYTES = 1 << 20

NameFilter = Callable[[str], bool]
# Is told the relative path of a folder that this user may not list.
OnClosed = Callable[[str, PermissionError], None]
# Is told the relative path of a folder inside that has records of ours.
OnRecords = Callable[[str], None]
# Is told the relative path of a link to a folder or to nothing, or of a pipe or device.
OnPassedOver = Callable[[str], None]


class Write(Enum):
    """How a file is stored."""

    REPLACE = "whole or not at all, even after a power cut"
    CREATE = "whole or not at all, and never over another: raises FileExistsError"
    STAGE = "directly, since it is in a folder that nobody else sees until it is published"


class Entry(NamedTuple):
    """A file as it was listed. Times are nanoseconds since 1970.

    `modified` is carried over by a copy. `changed` is when this file itself was last written or
    renamed. Equal `tag`s, where a backend gives them, mean equal bytes.
    """

    location: "Location"
    relative: str
    size: int
    modified: int
    changed: int
    tag: str = ""
    inode: int = 0

    @property
    def name(self) -> str:
        return self.relative.rpartition("/")[2]

    @property
    def version(self) -> tuple[str, int, int | str]:
        """Differs whenever the file has been written again, or another has taken its place."""
        return self.relative, self.size, self.tag or f"{self.modified}:{self.changed}:{self.inode}"

    def is_tagged(self, md5: str) -> bool:
        """Return whether the ETag is this MD5. Under KMS or after a multipart upload it never is."""
        return self.tag.strip('"') == md5

    def has_md5(self, md5: str) -> bool:
        """Return whether the file has this MD5. It is read only if the listing does not tell."""
        return self.is_tagged(md5) or self.location.md5() == md5


class ArchivedError(BlockedError):
    """An object is in an archive storage class, such as Glacier, and cannot be read until it is restored."""


class Location(ABC):
    """A file or folder. Small and picklable: locations travel to workers, contents do not."""

    __slots__ = ()

    @abstractmethod
    def __str__(self) -> str: ...

    @abstractmethod
    def _child(self, relative: str) -> Self: ...

    @property
    @abstractmethod
    def parent(self) -> Self: ...

    @abstractmethod
    def stat(self) -> Entry | None:
        """Return this file's entry, or None if it is not a file."""

    @abstractmethod
    def is_folder(self) -> bool:
        """Return whether this is a folder that exists."""

    @abstractmethod
    def folders(self) -> list[str]:
        """The names of the folders directly in this one, sorted."""

    @abstractmethod
    def is_empty(self) -> bool:
        """Whether this folder is absent, or holds nothing at all."""

    @abstractmethod
    def _walk(
        self,
        keep: NameFilter | None,
        on_closed: OnClosed | None,
        on_records: OnRecords | None,
        on_passed_over: OnPassedOver | None,
    ) -> Iterable[Entry]: ...

    @abstractmethod
    def open(self) -> AbstractContextManager[BinaryIO]:
        """A real file that bears the modified time. It is a fault if it changes while open."""

    @abstractmethod
    def stream(self, start: int = 0, expected: int | None = None) -> AbstractContextManager[BinaryIO]:
        """The bytes from `start` on, to be read once and in order.

        A server sends ahead of its reader, so it is asked for the `expected` number, and then as needed.
        """

    @abstractmethod
    def write(self, content: BinaryIO, mode: Write = Write.REPLACE, *, modified: int | None = None) -> None:
        """Store a file's content here, with this modified time if one is given."""

    @abstractmethod
    def sync(self) -> None:
        """Returns once this file, or this folder's list of names, would survive a power cut."""

    @abstractmethod
    def delete(self) -> None:
        """Deletes this file, if it exists."""

    @abstractmethod
    def delete_tree(self) -> None:
        """Delete this folder and all that is in it."""

    def erase_tree(self) -> None:
        """Delete this folder, and the earlier versions that the storage keeps of what was in it."""
        self.delete_tree()

    def erase(self) -> None:
        """Delete this file, and the earlier versions that the storage keeps of it."""
        self.delete()

    @abstractmethod
    def make_folder(self) -> None:
        """Make this folder and its parents, if they are missing."""

    @abstractmethod
    def prune(self, up_to: "Location | None" = None) -> None:
        """Removes empty folders at and below this one, then empty parents below `up_to`."""

    @abstractmethod
    def rename_to(self, target: "Location") -> bool:
        """Moves a file or folder in one step, never over another. False where that cannot be done."""

    @abstractmethod
    def clone_to(self, target: "Location") -> bool:
        """Gives a file a second name without reading it. False where that cannot be done.

        The two may share their bytes, so this is only for a file that is about to be deleted.
        """

    @abstractmethod
    def canonical(self) -> str:
        """The same text for every way of naming this place."""

    def __truediv__(self, relative: str) -> Self:
        if not {"", ".", ".."}.isdisjoint(relative.split("/")):
            raise BlockedError(f"{relative!r} is not a name that can be used inside {self}.", "Rename it.")
        return self._child(relative)

    @property
    def name(self) -> str:
        return str(self).rpartition("/")[2]

    def exists(self) -> bool:
        """Return whether this is a file that exists."""
        return self.stat() is not None

    def walk(
        self,
        keep: NameFilter | None = None,
        on_closed: OnClosed | None = None,
        on_records: OnRecords | None = None,
        on_passed_over: OnPassedOver | None = None,
    ) -> list[Entry]:
        """The files at any depth whose name passes `keep`, in byte order, without our working folders.

        A folder inside that cannot be listed is a fault, unless `on_closed` takes it.
        """
        return in_byte_order(self._walk(keep, on_closed, on_records, on_passed_over))

    def walk_each(self, folders: Collection[str]) -> dict[str, list[Entry]]:
        """Return what `walk` gives for each of these folders below this one, none of which lies in another.

        On S3 neighbours share their requests.
        """
        return {folder: (self / folder).walk() for folder in folders}

    def folders_in_use(self) -> list[str]:
        """Return what `folders` gives, but on S3 only those that have a file. It lists all that they hold.

        A console marks an empty folder with a key, and some services go on listing one for a while.
        """
        return self.folders()

    def folders_in_each(self, folders: Collection[str]) -> dict[str, list[str]]:
        """Return what `folders` gives for each of these folders below this one."""
        return {folder: (self / folder).folders() for folder in folders}

    def stat_each(self, files: Collection[str]) -> dict[str, Entry]:
        """Return the entries of those of these files below this folder that exist, as a listing has them."""
        return {file: entry for file in files if (entry := (self / file).stat())}

    def delete_each(self, files: Sequence[Entry]) -> None:
        """Delete listed files below this folder. On S3 one that has changed since is kept, and is a fault."""
        for file in files:
            file.location.delete()

    def copy_from(self, source: Entry, mode: Write, modified: int | None = None) -> str | None:
        """Have the server copy a listed file here, and return the copy's tag; None where that cannot be done.

        It cannot if the source has changed since. Without `modified` the copy has the source's metadata.
        """
        return None

    def stored_md5(self) -> str | None:
        """Return the MD5 that is stored beside this file, if there is one. The file is not read."""
        return None

    def is_served_as(self, name: str) -> bool:
        """Return whether this file has just the headers that `write` gives one of that name.

        A copy by the server keeps them, and not every service can be told otherwise. On disk there are none.
        """
        return True

    def read_bytes(self) -> bytes:
        """Return this file's content."""
        with self.open() as file:
            return file.read()

    def write_bytes(self, data: bytes, mode: Write = Write.REPLACE) -> None:
        """Store these bytes here."""
        self.write(io.BytesIO(data), mode)

    def md5(self) -> str:
        """Return this file's MD5, in hexadecimal."""
        with self.open() as file:
            return md5_of(file)

    def is_same_file(self, other: "Location") -> bool:
        """Return whether both name the same bytes, as two hard links do."""
        return self.canonical() == other.canonical()

    def is_same_place(self, other: "Location") -> bool:
        """Whether deleting one would delete the other. Two hard links are one file in two places."""
        return self.canonical() == other.canonical()

    def path_within(self, folder: "Location") -> str | None:
        """This location's path below `folder`, or None if it is not below it."""
        prefix = folder.canonical().rstrip("/") + "/"
        mine = self.canonical()
        return mine[len(prefix) :] if mine.startswith(prefix) else None


def in_byte_order(files: Iterable[Entry]) -> list[Entry]:
    """Return listed files in the order of their paths' bytes."""
    return sorted(files, key=lambda entry: entry.relative.encode(errors="surrogateescape"))


def stamp_of(file: BinaryIO) -> tuple[int, int]:
    """Return an open file's size and modified time, which differ once it has been written to."""
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns


def md5_of(file: BinaryIO) -> str:
    """Return the MD5 of an open file, read from its start."""
    file.seek(0)
    md5 = hashlib.md5(usedforsecurity=False)
    while chunk := file.read(CHUNK_BYTES):
        md5.update(chunk)
    return md5.hexdigest()

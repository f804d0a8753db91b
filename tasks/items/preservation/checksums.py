"""Reading files for their checksums, and copying them only when those are right."""

import errno
import hashlib
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from tasks.common.errors import BlockedError, StackroomError
from tasks.common.storage import Location, Write
from tasks.common.storage.base import CHUNK_BYTES, ArchivedError
from tasks.common.storage.transfer import modified_time

MD5, SHA512 = "md5", "sha512"
ABSENT = (FileNotFoundError, NotADirectoryError, IsADirectoryError)


class Checksums(NamedTuple):
    """A file's digests in hexadecimal. One that is not known is empty."""

    md5: str = ""
    sha512: str = ""

    @classmethod
    def of_bytes(cls, data: bytes) -> "Checksums":
        """Return both digests of these bytes."""
        return cls(hashlib.md5(data, usedforsecurity=False).hexdigest(), hashlib.sha512(data).hexdigest())


class Reading(NamedTuple):
    """What came of checking a file. One that `is_archived` was judged by its stored checksum alone."""

    is_sound: bool
    is_missing: bool = False
    is_archived: bool = False
    size: int = 0
    found: str = ""


def read_checksums(file: Location, *algorithms: str) -> tuple[Checksums, int]:
    """Read a file once, and return these digests and its size."""
    hashes, size = {name: hashlib.new(name, usedforsecurity=False) for name in algorithms}, 0
    with file.stream() as content:
        while chunk := content.read(CHUNK_BYTES):
            size += len(chunk)
            for one in hashes.values():
                one.update(chunk)
    return Checksums(**{name: one.hexdigest() for name, one in hashes.items()}), size


def check(file: Location, expected: Checksums) -> Reading:
    """Read a file, and compare it with the strongest digest that is known. An outage raises."""
    algorithm = SHA512 if expected.sha512 else MD5
    try:
        checksums, size = read_checksums(file, algorithm)
    except ABSENT:
        return Reading(False, is_missing=True)
    except ArchivedError:
        if not (expected.md5 and (stored := file.stored_md5())):
            raise
        return Reading(stored == expected.md5, is_archived=True, found=stored)
    except OSError as error:
        # A bad sector spoils one file, and leaves it to be seen. A share that hangs does not.
        if error.errno != errno.EIO or not file.exists():
            raise
        return Reading(False, found="unreadable")
    found = getattr(checksums, algorithm)
    return Reading(found == getattr(expected, algorithm), size=size, found=found)


def first_sound(files: Iterable[Location], expected: Checksums) -> Location | None:
    """Return the first of these files that can be read now, and has the expected bytes."""
    for file in files:
        with suppress(StackroomError, OSError):
            if (reading := check(file, expected)).is_sound and not reading.is_archived:
                return file
    return None


def write_copy(source: Location, target: Location, mode: Write, modified: int | None = None) -> None:
    """Copy a file to stable storage, from which the next read then comes."""
    with source.open() as file:
        target.write(file, mode, modified=modified or modified_time(file))
    target.sync()


def copy_sound(source: Location, target: Location, expected: Checksums, modified: int | None = None) -> None:
    """Put a copy of a file that was found sound in the target's place, and read it back."""
    write_copy(source, target, Write.REPLACE, modified)
    if not check(target, expected).is_sound:
        target.delete()
        raise unfaithful(target)


def unfaithful(copy: Location) -> BlockedError:
    """Return the error for a copy that does not read back as it was written."""
    return BlockedError(f"{copy} did not read back as it was written.", "Check that storage, then run again.")

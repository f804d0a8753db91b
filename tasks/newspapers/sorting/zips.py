"""Zips in the FTP folder. Each file in one is read where it lies, so no path in a zip is ever written to."""

import io
import os
import re
import shutil
import stat
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, BinaryIO, NoReturn

from tasks.common.errors import RUN_AGAIN, BlockedError, StackroomError
from tasks.common.storage import Entry, Location
from tasks.common.storage.base import CHUNK_BYTES
from tasks.common.storage.deleting import Deletion, delete_files
from tasks.common.text import printable
from tasks.items.preservation.replicated import Replicated
from tasks.newspapers.naming.names import is_litter

MOST_ENTRIES = 20_000
MOST_BYTES, MOST_BYTES_IN_A_FILE = 50 << 30, 4 << 30
# PDFs hardly shrink. A small zip may do as it likes, since it cannot fill a disk.
MOST_TIMES_LARGER, _ANY_RATIO_UP_TO = 100, 64 << 20
_LARGEST_INDEX = 8 << 20
_LONGEST_NAME = 200
# A file's own header ends with the lengths of its name and its extra field.
_HEADER = struct.Struct("<4s22xHH")
_AS_A_ZIP = re.compile(r"\.zip(\.[^./]*)?$", re.IGNORECASE)


class BadZipError(BlockedError):
    """A zip, or a file in one, cannot be unpacked. The message says why."""

    def __init__(self, message: str, remedy: str = "Ask the publisher to send it again.") -> None:
        super().__init__(message, remedy)


def is_zip(name: str) -> bool:
    """Return whether a name is that of a zip."""
    return name[-4:].lower() == ".zip" and not is_litter(name)


def is_named_as_a_zip(path: str) -> bool:
    """Return whether a path ends like a zip's, or like that of one which is being uploaded."""
    return _AS_A_ZIP.search(path) is not None


@dataclass(frozen=True)
class ZippedFile(Location):
    """A file in a zip as that was listed. It can be read, and goes only when the whole zip does."""

    archive: Entry
    path: str
    info: zipfile.ZipInfo = field(compare=False)
    files_in_zip: int

    def __str__(self) -> str:
        return f"{self.archive.location}/{self.path}"

    def canonical(self) -> str:
        return f"{self.archive.location.canonical()}/{self.path}"

    @property
    def entry(self) -> Entry:
        """The file as if its zip were a folder. It has the zip's times."""
        archive = self.archive
        path, size = f"{archive.relative}/{self.path}", self.info.file_size
        return Entry(self, path, size, archive.modified, archive.changed, "", archive.inode)

    def stat(self) -> Entry | None:
        now = self.archive.location.stat()
        return self.entry if now and now.version[1:] == self.archive.version[1:] else None

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with tempfile.TemporaryFile(buffering=0) as file:
            try:
                self._unpack(file)
            except (zipfile.BadZipFile, zlib.error, struct.error, EOFError) as error:
                if self.stat() is None:
                    raise StackroomError(
                        f"{self.archive.location} changed during the run.", RUN_AGAIN
                    ) from None
                raise BadZipError(
                    f"{self} is damaged in its zip: {str(error) or 'it is cut short'}."
                ) from None
            os.utime(file.fileno(), ns=(self.archive.modified, self.archive.modified))
            file.seek(0)
            yield file

    def _unpack(self, file: BinaryIO) -> None:
        """Unpack from the file's own header: reading the zip's index for each takes quadratic time."""
        info = self.info
        with self.archive.location.stream(info.header_offset, info.compress_size + 1024) as packed:
            signature, *lengths = _HEADER.unpack(packed.read(_HEADER.size))
            if signature != b"PK\x03\x04":
                raise zipfile.BadZipFile("its header is missing")
            packed.read(sum(lengths))
            # This reads no more than the size that the index states, and checks the CRC.
            unpacked, buffered = zipfile.ZipExtFile(packed, "r", info), io.BufferedWriter(file)
            shutil.copyfileobj(unpacked, buffered, CHUNK_BYTES)
            buffered.detach()
        if file.tell() != info.file_size:
            raise zipfile.BadZipFile("it is not of the size that the zip states")

    def is_folder(self) -> bool:
        return False

    def rename_to(self, target: Location) -> bool:
        return False

    def clone_to(self, target: Location) -> bool:
        return False

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise BlockedError(f"{self} is in a zip, and can only be read.", "Unpack the zip.")

    _child = _walk = folders = is_empty = stream = write = sync = _refuse
    delete = delete_tree = make_folder = prune = _refuse
    parent = property(_refuse)


class _Ranges(io.RawIOBase):
    """A file that is read by ranges, so that listing a zip on S3 fetches only its index."""

    def __init__(self, file: Entry) -> None:
        self._file, self._position = file, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._file.size)[whence]
        if position < 0:
            raise OSError("before the start of the file")
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        left = max(self._file.size - self._position, 0)
        if (size := left if size < 0 else min(size, left)) > _LARGEST_INDEX:
            raise BadZipError(f"Its index is over {_LARGEST_INDEX >> 20} MiB.")
        if not size:
            return b""
        with self._file.location.stream(self._position, size) as stream:
            data = stream.read(size)
        self._position += len(data)
        return data


def _index(archive: Entry) -> list[zipfile.ZipInfo]:
    try:
        with zipfile.ZipFile(_Ranges(archive)) as opened:
            return opened.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, struct.error):
        raise BadZipError("It is not a whole zip.") from None


def paths_in(archive: Entry) -> list[str] | None:
    """Return the paths that a bad zip lists, or None if there is no telling what it holds."""
    try:
        names = [re.split(r"[/\\]", info.filename) for info in _index(archive)]
    except (BadZipError, FileNotFoundError):
        return None
    paths = ["/".join(name for name in path if name.strip(".")) for path in names]
    return None if any(map(is_zip, paths)) or not is_zip(archive.name) else paths


@lru_cache(maxsize=64)
def files_in(archive: Entry) -> list[Entry]:
    """Return the files in a zip, less a file browser's litter. Raises BadZipError if any cannot be taken."""
    _must_be_within_limits(archive, infos := _index(archive))
    by_path: dict[str, zipfile.ZipInfo] = {}
    for info in infos:
        path = _safe_path(info)
        if not (info.filename.endswith(("/", "\\")) or is_litter(path.rpartition("/")[2])):
            _must_be_readable(info, path)
            if by_path.setdefault(path, info) is not info:
                raise BadZipError(f"It has two files named {printable(path):.200}.")
    return [ZippedFile(archive, path, info, len(by_path)).entry for path, info in sorted(by_path.items())]


def _must_be_within_limits(archive: Entry, infos: Sequence[zipfile.ZipInfo]) -> None:
    total = sum(info.file_size for info in infos)
    if len(infos) > MOST_ENTRIES:
        raise BadZipError(f"It has over {MOST_ENTRIES:,} entries.")
    if total > MOST_BYTES or any(info.file_size > MOST_BYTES_IN_A_FILE for info in infos):
        limits = f"{MOST_BYTES >> 30} GiB, or has a file of over {MOST_BYTES_IN_A_FILE >> 30} GiB"
        raise BadZipError(f"It unpacks to over {limits}.")
    if total > max(_ANY_RATIO_UP_TO, MOST_TIMES_LARGER * archive.size):
        raise BadZipError(f"It unpacks to over {MOST_TIMES_LARGER} times its size.")


def _safe_path(info: zipfile.ZipInfo) -> str:
    path = info.filename.replace("\\", "/")
    if ".." in path.split("/") or re.match("/|[A-Za-z]:", path) or stat.S_ISLNK(info.external_attr >> 16):
        raise BadZipError(f"Its entry {printable(info.filename):.200} leads out of it.")
    return "/".join(name for name in path.split("/") if name not in ("", "."))


def _must_be_readable(info: zipfile.ZipInfo, path: str) -> None:
    name = path.rpartition("/")[2]
    problems = {
        "needs a password": info.flag_bits & 1,
        "is packed by a method other than deflate": info.compress_type
        not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED),
        "is itself a zip": is_zip(name),
        f"has no name, or one of over {_LONGEST_NAME} bytes": not 0 < len(name.encode()) <= _LONGEST_NAME,
        "lies before the zip's start": info.header_offset < 0,
    }
    for problem, is_so in problems.items():
        if is_so:
            raise BadZipError(f"Its file {printable(path):.200} {problem}.")


def whole_zips(deletions: Iterable[Deletion]) -> list[list[Deletion]]:
    """Return, for each zip of which every file is among these, the deletions of its files."""
    by_zip: dict[tuple[Entry, int], dict[str, Deletion]] = {}
    for deletion in deletions:
        if isinstance(source := deletion.source, ZippedFile):
            by_zip.setdefault((source.archive, source.files_in_zip), {})[source.path] = deletion
    return [list(files.values()) for (_, count), files in by_zip.items() if len(files) == count]


def zip_of(files: Sequence[Deletion]) -> Entry:
    """Return the zip that one of `whole_zips` is about."""
    source = files[0].source
    assert isinstance(source, ZippedFile)
    return source.archive


def delete_zip(replicated: Replicated, files: Sequence[Deletion]) -> None:
    """Delete one of `whole_zips`, once each of its files is proven to have a copy."""
    archive = zip_of(files).location
    if archive.exists():  # or else a worker died after deleting it
        for file in (file for file in files if file.copies):
            replicated.must_have(file.source)
        delete_files(files, lambda: delete_files([Deletion(archive, is_unwanted=True)]))

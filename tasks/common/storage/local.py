"""Storage in folders: a local disk or a mounted share."""

import errno
import io
import itertools
import logging
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from tasks.common.errors import StackroomError
from tasks.common.storage.base import (
    CHUNK_BYTES,
    OUR_FOLDERS,
    RECORDS,
    Entry,
    Location,
    NameFilter,
    OnClosed,
    OnPassedOver,
    OnRecords,
    Write,
    stamp_of,
)

TEMPORARY_SUFFIX = ".tmpcopy"
_ABSENT = (FileNotFoundError, NotADirectoryError)
_LONGEST_STEM = 225
# A volume has one at its top, which only the system may list.
_SYSTEM_FOLDERS = ("lost+found", "System Volume Information")
_log = logging.getLogger("stackroom")


@dataclass(frozen=True, slots=True)
class LocalLocation(Location):
    """A file or folder on a disk or a mounted share."""

    path: str

    def __str__(self) -> str:
        return self.path

    def __reduce__(self) -> tuple[type["LocalLocation"], tuple[str]]:
        return LocalLocation, (self.path,)

    def _child(self, relative: str) -> "LocalLocation":
        return LocalLocation(f"{self.path.rstrip('/')}/{relative}")

    @property
    def parent(self) -> "LocalLocation":
        return LocalLocation(os.path.dirname(self.path))

    def stat(self) -> Entry | None:
        try:
            status = os.stat(self.path)
        except _ABSENT:
            return None
        return _entry(self.path, self.name, status) if stat.S_ISREG(status.st_mode) else None

    def is_folder(self) -> bool:
        try:
            return stat.S_ISDIR(os.stat(self.path).st_mode)
        except _ABSENT:  # and no other error: a folder that cannot be looked at is not known to be gone
            return False

    def folders(self) -> list[str]:
        return sorted(child.name for child in _children(self.path) if child.is_dir())

    def is_empty(self) -> bool:
        return not any(_children(self.path))

    def _walk(
        self,
        keep: NameFilter | None,
        on_closed: OnClosed | None,
        on_records: OnRecords | None,
        on_passed_over: OnPassedOver | None,
    ) -> Iterator[Entry]:
        pending = [(self.path, "")]
        while pending:
            path, prefix = pending.pop()
            try:
                for child in _children(path):
                    if child.is_dir(follow_symlinks=False):
                        if child.name not in OUR_FOLDERS:
                            pending.append((child.path, f"{prefix}{child.name}/"))
                        elif child.name == RECORDS and prefix and on_records:
                            on_records(prefix.rstrip("/"))
                    elif not child.is_file():
                        if on_passed_over:
                            on_passed_over(prefix + child.name)
                        else:
                            _log.warning("Passed over %s: it is a linked folder, or not a file.", child.path)
                    elif keep is None or keep(child.name):
                        with suppress(FileNotFoundError):
                            yield _entry(child.path, prefix + child.name, child.stat())
            except PermissionError as error:
                if not (on_closed and prefix):
                    raise
                on_closed(prefix.rstrip("/"), error)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with open(self.path, "rb", buffering=0) as file:
            before = stamp_of(file)
            yield file
            after = stamp_of(file)
        if before != after:
            raise StackroomError(
                f"{self} changed while it was being read.", "Run again once its upload ends, or use --settle."
            )

    @contextmanager
    def stream(self, start: int = 0, expected: int | None = None) -> Iterator[BinaryIO]:
        with open(self.path, "rb", buffering=CHUNK_BYTES) as file:
            file.seek(start)
            yield file

    def write(self, content: BinaryIO, mode: Write = Write.REPLACE, *, modified: int | None = None) -> None:
        staged = mode is Write.STAGE
        path, descriptor, passed_over = self._create(staged)
        try:
            try:
                _pour(content, descriptor)
                if modified is not None:
                    os.utime(descriptor, ns=(modified, modified))
                if mode is Write.REPLACE:
                    os.fsync(descriptor)
                else:
                    # Starts the disk writing now, so that a later sync finds little to do.
                    _leave_cache(descriptor)
            finally:
                os.close(descriptor)
            if mode is Write.CREATE:
                self._must_be_free()
            if not staged:
                os.rename(path, self.path)
        except BaseException as error:
            with suppress(OSError):
                os.unlink(path)
            if isinstance(error, OSError) and error.errno and error.filename is None:
                error.filename = self.path
            raise
        if mode is Write.REPLACE:
            for left in passed_over:
                with suppress(OSError):
                    os.unlink(left)
            self.parent.sync()

    def _create(self, staged: bool) -> tuple[str, int, list[str]]:
        """Create a temporary file. Return its path, its descriptor, and those that killed writes left."""
        passed_over: list[str] = []
        folder, name = os.path.split(self.path)
        stem, extension = os.path.splitext(name)
        stem = os.fsencode(stem)[:_LONGEST_STEM].decode(errors="ignore")
        flags = os.O_WRONLY | os.O_CREAT | (os.O_TRUNC if staged else os.O_EXCL)
        for number in itertools.count():
            path = self.path if staged else f"{folder}/{stem}-{number}{extension}{TEMPORARY_SUFFIX}"
            try:
                return path, os.open(path, flags, 0o666), passed_over
            except FileExistsError:
                passed_over.append(path)
            except FileNotFoundError:
                self.parent.make_folder()
                return path, os.open(path, flags, 0o666), passed_over
        raise AssertionError("unreachable")

    def _must_be_free(self) -> None:
        if os.path.lexists(self.path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), self.path)

    def sync(self) -> None:
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
            # A copy that is verified next is then read from the disk, not from memory.
            _leave_cache(descriptor)
        except OSError as error:
            # Some shares cannot sync a folder; they write its names through anyway.
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                raise
        finally:
            os.close(descriptor)

    def delete(self) -> None:
        with suppress(*_ABSENT):
            os.unlink(self.path)

    def delete_tree(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.path)

    def make_folder(self) -> None:
        os.makedirs(self.path, exist_ok=True)

    def prune(self, up_to: Location | None = None) -> None:
        for folder, _, files in os.walk(self.path, topdown=False):
            if not files:
                with suppress(OSError):
                    os.rmdir(folder)
        parent = self.parent
        with suppress(OSError):
            while up_to is not None and parent.path_within(up_to):
                os.rmdir(parent.path)
                parent = parent.parent

    def rename_to(self, target: Location) -> bool:
        # Renaming a link would move the link and leave the bytes behind.
        if not isinstance(target, LocalLocation) or os.path.islink(self.path):
            return False
        target._must_be_free()
        target.parent.make_folder()
        try:
            os.rename(self.path, target.path)
        except OSError as error:
            if error.errno == errno.EXDEV:
                return False
            raise
        return True

    def clone_to(self, target: Location) -> bool:
        if not isinstance(target, LocalLocation) or os.path.islink(self.path):
            return False
        target.parent.make_folder()
        try:
            os.link(self.path, target.path)
        except OSError:
            return False
        return True

    def canonical(self) -> str:
        return os.path.realpath(self.path)

    def is_same_file(self, other: Location) -> bool:
        try:
            return isinstance(other, LocalLocation) and os.path.samefile(self.path, other.path)
        except _ABSENT:
            return False

    def is_same_place(self, other: Location) -> bool:
        if not isinstance(other, LocalLocation):
            return False
        one, two = LocalLocation(self.canonical()), LocalLocation(other.canonical())
        if one == two:
            return True
        try:
            mine, theirs = os.stat(one.path), os.stat(two.path)
        except _ABSENT:
            return one.name == two.name and one.parent.is_same_place(two.parent)
        if not os.path.samestat(mine, theirs):
            return False
        if stat.S_ISDIR(mine.st_mode) or mine.st_nlink == 1:
            return True
        return one.name.casefold() == two.name.casefold() and one.parent.is_same_file(two.parent)

    def path_within(self, folder: Location) -> str | None:
        if not isinstance(folder, LocalLocation):
            return None
        # A second mount of a folder has another path, and the same device and inode.
        mine = Path(self.canonical())
        is_it = (above for above in mine.parents if folder.is_same_file(LocalLocation(str(above))))
        if (spelt := Location.path_within(self, folder)) is None and (above := next(is_it, None)):
            return str(mine.relative_to(above))
        return spelt


def _children(path: str) -> Iterator[os.DirEntry[str]]:
    with suppress(*_ABSENT), os.scandir(path) as children:
        yield from (child for child in children if child.name not in _SYSTEM_FOLDERS)


def _entry(path: str, relative: str, status: os.stat_result) -> Entry:
    times = status.st_mtime_ns, status.st_ctime_ns
    return Entry(LocalLocation(path), relative, status.st_size, *times, "", status.st_ino)


def _leave_cache(descriptor: int) -> None:
    """Drops the pages that are on disk, and starts writing the others."""
    if hasattr(os, "posix_fadvise"):
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def _pour(content: BinaryIO, descriptor: int) -> None:
    if sys.platform == "linux" and isinstance(content, io.FileIO):
        # XFS and Btrfs share the blocks until either file changes, and a share copies on its server.
        offset = 0
        with suppress(OSError):  # between file systems it is refused; a real fault recurs below
            while copied := os.copy_file_range(content.fileno(), descriptor, 1 << 30, offset):
                offset += copied
        while sent := os.sendfile(descriptor, content.fileno(), offset, 1 << 30):
            offset += sent
        return
    content.seek(0)
    with io.BufferedWriter(io.FileIO(descriptor, "w", closefd=False)) as file:
        shutil.copyfileobj(content, file, CHUNK_BYTES)

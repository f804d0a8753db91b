"""Finds out whether a program has a file open: for writing, as an upload has, or at all."""

import fcntl
import os
import signal
import threading
from contextlib import suppress
from enum import Enum

import psutil
from cachetools import TTLCache, cached

from tasks.common.storage.base import Location
from tasks.common.storage.local import LocalLocation

# On these the kernel knows of every writer. NFS and SMB also refuse a lease for reasons of their own.
_LOCAL_FILE_SYSTEMS = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay"}


class Writers(Enum):
    """Whether a file is open for writing."""

    NONE = "nobody has it open"
    SOME = "a program has it open"
    UNKNOWN = "no program that this user can see has it open, but another user's or host's may"


def writers_of(file: Location) -> Writers:
    """Asks the kernel, or else looks through the processes. An object on S3 only ever appears whole."""
    if not isinstance(file, LocalLocation):
        return Writers.NONE
    descriptor = os.open(file.path, os.O_RDONLY)
    try:
        status = os.fstat(descriptor)
        if _is_local(status.st_dev, file) and (answer := _ask_for_a_lease(descriptor)):
            return answer
    finally:
        os.close(descriptor)
    return Writers.SOME if (status.st_dev, status.st_ino) in _open_for_writing() else Writers.UNKNOWN


def is_seen_open(file: Location) -> bool:
    """Whether a program on this host has a file open in any way. False also if that cannot be told."""
    if not isinstance(file, LocalLocation):
        return False
    with open(file.path, "rb") as opened:
        is_local = _is_local(os.fstat(opened.fileno()).st_dev, file)
        return is_local and _ask_for_a_lease(opened.fileno(), fcntl.F_WRLCK) is Writers.SOME


def _ask_for_a_lease(descriptor: int, lease: int = fcntl.F_RDLCK) -> Writers | None:
    """Linux refuses a read lease while the file has a writer, and a write lease while it has a reader too.

    Only its owner, or root, may ask.
    """
    try:
        # A writer that comes now is announced by a signal, and the usual SIGIO would end this process.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, lease)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return Writers.SOME
    except OSError:
        return None
    return Writers.NONE


@cached(TTLCache(64, 60), key=lambda device, file: device, lock=threading.Lock())
def _is_local(device: int, file: LocalLocation) -> bool:
    path = file.canonical()
    kinds = {mount.mountpoint.rstrip("/") + "/": mount.fstype for mount in psutil.disk_partitions(all=True)}
    nearest = max(filter(path.startswith, kinds), key=len, default="")
    return kinds.get(nearest) in _LOCAL_FILE_SYSTEMS


# Looking through every process takes far longer than moving a page.
@cached(TTLCache(1, 0.5), lock=threading.Lock())
def _open_for_writing() -> set[tuple[int, int]]:
    found = set()
    for process in psutil.process_iter(["open_files"]):
        for file in process.info["open_files"] or ():
            if getattr(file, "mode", "w") != "r":  # only Linux gives the mode
                with suppress(OSError):
                    status = os.stat(file.path)
                    found.add((status.st_dev, status.st_ino))
    return found

"""Telling a live holder of a lease or a scratch folder from a dead one: by heartbeat, or by its process."""

import os
import shutil
import socket
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

from tasks.common.errors import StackroomError
from tasks.common.text import digest

_HEARTBEATS_PER_LEASE = 4


@cache
def this_host() -> str:
    """Return a name for this host.

    Equal only where process ids mean the same: one boot of one machine, and one container on it.
    """
    name = socket.gethostname()
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{name} {boot} {os.readlink('/proc/self/ns/pid')}"
    return name


def is_known_dead(host: str, pid: int) -> bool:
    """Return whether a process ran on this host and has ended."""
    try:
        return host == this_host() and psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def scratch_path() -> str:
    """A free name in the temporary folder. What a killed process leaves there, a later one clears."""
    return f"{_cleared_scratch_stem(tempfile.gettempdir())}{os.getpid()}-{uuid.uuid4().hex[:12]}"


@cache
def _cleared_scratch_stem(temporary: str) -> Path:
    stem = Path(temporary, f"stackroom-{digest(this_host())[:12]}-")
    for folder in stem.parent.glob(f"{stem.name}*"):
        pid = folder.name.removeprefix(stem.name).partition("-")[0]
        if pid.isdecimal() and is_known_dead(this_host(), int(pid)):
            shutil.rmtree(folder, ignore_errors=True)
    return stem


@contextmanager
def scratch_folder() -> Iterator[str]:
    """Make a private temporary folder, and remove it afterwards."""
    os.mkdir(path := scratch_path(), 0o700)
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


@contextmanager
def heartbeat(renew: Callable[[], object], lease_seconds: float) -> Iterator[None]:
    """Call `renew` from a thread, several times in each lease, while the context lasts."""
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(lease_seconds / _HEARTBEATS_PER_LEASE):
            # The holder finds out for itself, before its next write, if the lease has gone.
            with suppress(StackroomError, OSError):
                renew()

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()

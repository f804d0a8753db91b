"""Telling a live lease holder from a dead one: a heartbeat, or a look at the process if it is ours to see."""

import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

from tasks.common.errors import StackroomError

_BEATS_A_LEASE = 4


@cache
def this_host() -> str:
    """Equal only where process ids mean the same: one boot of one machine, and one container on it."""
    name = socket.gethostname()
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{name} {boot} {os.readlink('/proc/self/ns/pid')}"
    return name


def is_known_dead(host: str, pid: int) -> bool:
    try:
        return host == this_host() and psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


@contextmanager
def heartbeat(renew: Callable[[], object], lease_seconds: float) -> Iterator[None]:
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(lease_seconds / _BEATS_A_LEASE):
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

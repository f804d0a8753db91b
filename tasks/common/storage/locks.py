"""One run at a time writes under a root. The lock is in the root, so it binds every host alike."""

import fcntl
import json
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from tasks.common.errors import RUN_AGAIN, BlockedError, StackroomError
from tasks.common.processes.liveness import heartbeat, is_known_dead, this_host
from tasks.common.storage.base import LOCKS, STAGING, Entry, Location
from tasks.common.storage.local import LocalLocation
from tasks.common.text import to_json

# Nobody takes a lease that was seen this lately, so a run need not ask S3 at every step.
_LOOKS_PER_LEASE = 10


@contextmanager
def lock_roots(
    roots: Iterable[Location], lease_seconds: float, wait: Callable[[Location], None]
) -> Iterator[Callable[[], None]]:
    """Calls `wait` for as long as another run holds a root. Yields a check that raises once one is lost."""
    leases = []
    with ExitStack() as held:
        # Always in the same order, so that two runs cannot each hold what the other needs.
        for name, root in sorted({root.canonical(): root for root in roots}.items()):
            if isinstance(root, LocalLocation):
                held.enter_context(_kernel_lock(Path(name, STAGING, "lock"), partial(wait, root)))
            else:
                leases.append(lease := _Lease(root, lease_seconds))
                held.enter_context(lease.held(partial(wait, root)))

        def check() -> None:
            for lease in leases:
                lease.check()

        yield check


@contextmanager
def _kernel_lock(path: Path, wait: Callable[[], None]) -> Iterator[None]:
    while (descriptor := _try_lock(path)) is None:
        wait()
    try:
        yield
    finally:
        with suppress(OSError):  # the next holder removes it
            path.unlink()
        os.close(descriptor)
        with suppress(OSError):
            path.parent.rmdir()


def _try_lock(path: Path) -> int | None:
    with ExitStack() as failed, suppress(BlockingIOError, FileNotFoundError):
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        failed.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Its last holder may have removed the file between our opening and locking it.
        if os.path.samestat(os.fstat(descriptor), path.stat()):
            failed.pop_all()
            return descriptor
    return None


class _Lease:
    """On S3: write an object of our own, then list. Whoever finds no other holds the root.

    The holder keeps rewriting its object, and one that stays the same for its lease is deleted by whoever
    waits. Each side times that on its own clock, so hosts' clocks need not agree.
    """

    def __init__(self, root: Location, seconds: float) -> None:
        self._root, self._seconds = root, seconds
        self._folder = root / f"{STAGING}/{LOCKS}"
        self._ours = self._folder / uuid.uuid4().hex
        self._written_at, self._seen_at = 0.0, (0.0, 0.0)
        self._first_seen: dict[tuple[str, float], float] = {}

    @contextmanager
    def held(self, wait: Callable[[], None]) -> Iterator[None]:
        try:
            # A root is nearly always free. Whoever has had to wait looks before it writes again.
            while not self._try():
                wait()
                while self._others():
                    wait()
            with heartbeat(self._renew, self._seconds):
                yield
        finally:
            with suppress(StackroomError):  # it lapses by itself
                self._ours.delete()

    def check(self) -> None:
        now = time.monotonic(), time.time()
        # The first clock stands still while a machine sleeps, and the second can be set back.
        since_seen = max(abs(one - other) for one, other in zip(now, self._seen_at, strict=True))
        must_look = since_seen > self._seconds / _LOOKS_PER_LEASE
        if now[0] - self._written_at > self._seconds or (must_look and not self._ours.exists()):
            raise BlockedError(f"This run stalled, and lost its lock on {self._root}.", RUN_AGAIN)
        if must_look:
            self._seen_at = now

    def _try(self) -> bool:
        self._seen_at = time.monotonic(), time.time()
        self._write()
        if others := self._others():
            self._ours.delete()
        return not others

    def _renew(self) -> None:
        self.check()
        self._write(self._written_at + self._seconds)

    def _write(self, deadline: float = float("inf")) -> None:
        started = time.monotonic()
        holder = {"host": this_host(), "pid": os.getpid(), "seconds": self._seconds, "beat": started}
        self._ours.write_bytes(to_json(holder))
        # A write that lands late may bring back an object that was already given up for dead.
        if time.monotonic() < deadline:
            self._written_at = started

    def _others(self) -> list[Entry]:
        found = [entry for entry in self._folder.walk() if entry.location != self._ours]
        return [entry for entry in found if not self._clear_if_dead(entry)]

    def _clear_if_dead(self, entry: Entry) -> bool:
        try:
            holder = json.loads(entry.location.read_bytes())
        except FileNotFoundError:
            return True
        silence = time.monotonic() - self._first_seen.setdefault(
            (entry.name, holder["beat"]), time.monotonic()
        )
        if dead := silence > holder["seconds"] or is_known_dead(holder["host"], holder["pid"]):
            entry.location.delete()
        return bool(dead)

"""One run at a time writes under a root. The lock is the kernel's, so a killed run never leaves it held."""

import fcntl
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tasks.common.storage.base import STAGING, Location
from tasks.common.storage.local import LocalLocation
from tasks.common.text import digest


@contextmanager
def lock_roots(roots: Iterable[Location], home: Path, wait: Callable[[Location], None]) -> Iterator[None]:
    """Calls `wait` for as long as another run holds a root. S3 roots are locked on this machine only."""
    with ExitStack() as held:
        # Always in the same order, so that two runs cannot each hold what the other needs.
        for name, root in sorted({root.canonical(): root for root in roots}.items()):
            on_disk = isinstance(root, LocalLocation)
            path = Path(name, STAGING, "lock") if on_disk else home / "locks" / digest(name)
            while (descriptor := _try_lock(path)) is None:
                wait(root)
            held.callback(_release, path, descriptor)
        yield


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


def _release(path: Path, descriptor: int) -> None:
    path.unlink(missing_ok=True)
    os.close(descriptor)
    with suppress(OSError):
        path.parent.rmdir()

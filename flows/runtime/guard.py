"""The locks and known folders that a run holds."""

import logging
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from flows.runtime import policies
from flows.runtime.orchestration import task
from tasks.common.errors import StackroomError
from tasks.common.storage import Location
from tasks.common.storage.locks import lock_roots

if TYPE_CHECKING:
    from tasks.items.folders.known import KnownFolders

_log = logging.getLogger("stackroom")


class FolderGuard:
    """Locks and claims a run's folders, and watches them until it ends. A dry run takes none."""

    def __init__(self, lease_seconds: float, stop: threading.Event, dry_run: bool) -> None:
        self._lease_seconds, self._stop, self._dry_run = lease_seconds, stop, dry_run
        self._locked: set[Location] = set()
        self._lock_checks: list[Callable[[], None]] = []
        self._claimed: dict[str, KnownFolders] = {}

    def claim(self, folders: "KnownFolders") -> None:
        """Mark folders that have passed their check as this ledger's."""
        if not self._dry_run:
            _claim(folders)
            self._claimed[folders.verdict.set_id] = folders

    def save_decisions(self) -> None:
        """Write the ledger's new decisions to the logs of the claimed folders."""
        for folders in list(self._claimed.values()):
            folders.save()

    @contextmanager
    def lock(self, *roots: Location) -> Iterator[None]:
        """Hold the roots' locks, after waiting for any other run that has them."""
        announced: set[Location] = set()
        wanted = set() if self._dry_run else set(roots) - self._locked

        def wait(root: Location) -> None:
            if root not in announced:
                announced.add(root)
                _log.warning("Waiting for another run to finish with %s.", root)
            # At random, or two runs that step back for each other would do so for ever.
            if self._stop.wait(random.uniform(*policies.LOCK_POLL_SECONDS)):
                raise StackroomError(f"Stopped while waiting for {root}.", "Run the same command again.")

        with lock_roots(wanted, self._lease_seconds, wait) as check:
            self._lock_checks.append(check)
            self._locked |= wanted
            try:
                yield
            finally:
                self._lock_checks.remove(check)
                self._locked -= wanted

    def check(self) -> None:
        """Raise if the run has lost a lock, or one of its folders has gone away."""
        for check in self._lock_checks:
            check()
        for folders in list(self._claimed.values()):
            folders.must_still_be_there()


@task("claim the folders")
def _claim(folders: "KnownFolders") -> None:
    """Write the folders' markers, and enter them in the ledger."""
    folders.claim()

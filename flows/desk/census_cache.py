"""Keeps a census at hand: a fresh one where that is quick, otherwise the last while the next is taken."""

import logging
import threading
import time
from collections.abc import Callable

from tasks.common.errors import StackroomError
from tasks.items.ledger.census import Census

QUICK_SECONDS = 0.25
# So that counting takes no more than a tenth of the time, however often pages are asked for.
_RESTS = 10
_log = logging.getLogger("stackroom")


class CensusCache:
    """The desk's latest census of the ledger."""

    def __init__(self, take: Callable[[], Census]) -> None:
        self._take, self._lock = take, threading.Lock()
        self._last: Census | None = None
        self._counter: threading.Thread | None = None
        self._due_at = 0.0

    def current(self, wait: bool = False) -> Census | None:
        """Return the latest census. None while the first count of a large ledger is under way."""
        if self._last and self._last.seconds < QUICK_SECONDS:
            self._last = self._take()
            return self._last
        with self._lock:
            if time.monotonic() > self._due_at and not (self._counter and self._counter.is_alive()):
                self._counter = threading.Thread(target=self._count, daemon=True)
                self._counter.start()
        if self._counter and not self._last:
            self._counter.join(None if wait else 8 * QUICK_SECONDS)
        return self._last

    def expire(self) -> None:
        """Have the next page take a new census."""
        self._due_at = 0

    def _count(self) -> None:
        try:
            self._last = self._take()
            self._due_at = time.monotonic() + _RESTS * self._last.seconds
        except StackroomError as error:
            _log.warning("%s", error)

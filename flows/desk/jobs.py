"""The flows that people start at the desk. One may wait long for a lock, so none holds up its page."""

import contextvars
import logging
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from cachetools import LRUCache

from flows.desk.part import View
from tasks.common.errors import BlockedError, Fault, UsageError
from tasks.common.summary import Summary, summary_of

MOST_AT_ONCE = 32
_KEPT = 200
_log = logging.getLogger("stackroom")


@dataclass
class DeskJob:
    """One flow that was started here and, once it has ended, its result."""

    id: str = field(default_factory=lambda: secrets.token_hex(8))
    ended: threading.Event = field(default_factory=threading.Event)
    summary: Summary | None = None
    details: View | None = None
    fault: Fault | None = None
    was_a_wrong_call: bool = False


class DeskJobs:
    """Runs jobs in threads, and remembers the latest."""

    def __init__(self) -> None:
        self._jobs, self._lock = LRUCache[str, DeskJob](_KEPT), threading.Lock()
        self._turns = threading.Semaphore(MOST_AT_ONCE)

    def get(self, job: str) -> DeskJob | None:
        """Return the job with this id, if it is still remembered."""
        with self._lock:
            return self._jobs.get(job)

    def start(self, work: Callable[[], Summary], details: Callable[[], View | None] | None = None) -> DeskJob:
        """Start work in a thread, or refuse if too much is waiting."""
        if not self._turns.acquire(blocking=False):
            raise BlockedError("Too much work is waiting for another run to end.", "Try again once it has.")
        job = DeskJob()
        with self._lock:
            self._jobs[job.id] = job
        # Not joined at exit: a flow may be ended at any moment, and the next run finishes its work.
        threading.Thread(
            target=contextvars.copy_context().run, args=(self._do, job, work, details), daemon=True
        ).start()
        return job

    def _do(
        self, job: DeskJob, work: Callable[[], Summary], details: Callable[[], View | None] | None
    ) -> None:
        try:
            job.summary = summary_of(work)
            job.details = details() if details else None
        except Exception as error:  # noqa: BLE001 - its page gets a remedy, not a traceback
            job.fault, job.was_a_wrong_call = Fault.of(error), isinstance(error, UsageError)
            if job.fault.trace:
                _log.error("%s", job.fault.trace)
        finally:
            self._turns.release()
            job.ended.set()

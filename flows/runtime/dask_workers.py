"""Hands batches to Dask as plain futures, in a bounded window, and gathers their results."""

import math
import pickle
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from distributed import Client, Future, KilledWorker
from distributed.client import ClosedClientError

from flows.runtime import policies
from tasks.common.errors import KILLED_ITS_WORKER, RUN_AGAIN, Fault
from tasks.common.processes.batches import batched, function_name, run_pickled_batch
from tasks.common.settings import Settings

TimedResults = list[tuple[Any, float]]
Submit = Callable[[Sequence[Any]], "Future[bytes]"]

_WORKER_COUNT_SECONDS = 1.0
# A finished result is waited for this long at a time, since it is lost if its worker dies.
_FETCH_SECONDS = 60.0
_NO_WORKERS = Fault("The Dask scheduler has no workers.", "Start some, then run again.", False)


class DaskWorkers:
    """The workers of one Dask cluster. Safe to use from several threads."""

    def __init__(self, client: Client, settings: Settings) -> None:
        self._client, self._settings = client, settings
        self._one_suspect = threading.Lock()
        self._no_workers_since: float | None = None
        self._threads: int | None = None
        self._count_again_at = 0.0
        self._in_flight, self._batch_done = 0, threading.Condition()

    def count(self) -> int:
        """Return how many batches the workers can run at once."""
        # An autoscaler sees only what has been submitted, so work is cut for the most that it may start.
        least = self._settings.most_workers if self._settings.scheduler else 1
        return max(self._worker_threads() or 0, least)

    def map(
        self, function: Callable[[Any], Any], items: Sequence[Any], concurrency: int, priority: int
    ) -> TimedResults:
        """Return each item's result or fault, with the seconds that it took."""
        workers = self.count()
        threads = max(1, concurrency // workers)
        window = concurrency if concurrency < workers else policies.FUTURES_PER_WORKER * workers
        size = min(math.ceil(len(items) / workers), max(policies.MAX_ITEMS_PER_FUTURE, threads))

        def submit(batch: Sequence[Any]) -> "Future[bytes]":
            with self._batch_done:
                while self._in_flight >= window and not self._has_lost_its_workers():
                    self._batch_done.wait(1)
                self._in_flight += 1
            try:
                # The key names the step in Dask's dashboard.
                key = f"{function_name(function)}-{uuid.uuid4().hex}"
                work = pickle.dumps((function, batch))
                future = self._client.submit(run_pickled_batch, work, threads, key=key, priority=priority)
            except BaseException:
                self._release(None)
                raise
            future.add_done_callback(self._release)
            return future

        batches = list(batched(items, size))
        try:
            futures = [submit(batch) for batch in batches]
        except Exception as error:  # noqa: BLE001 - Dask raises a bare Exception once its scheduler is gone
            return [(_dask_fault(error), 0.0)] * len(items)
        return [
            result
            for batch, future in zip(batches, futures, strict=True)
            for result in self._gather(future, batch, submit)
        ]

    def _release(self, future: object) -> None:
        with self._batch_done:
            self._in_flight -= 1
            self._batch_done.notify_all()

    def _gather(
        self, future: "Future[bytes]", batch: Sequence[Any], submit: Submit, is_alone: bool = False
    ) -> TimedResults:
        while True:
            try:
                return self._fetch(future)
            except TimeoutError:
                if not self._has_lost_its_workers():
                    continue
                with suppress(ClosedClientError):  # as it is once its scheduler has been gone for a while
                    future.cancel()
                fault = _NO_WORKERS
            except KilledWorker:
                if not is_alone:
                    # Dask blames all that was waiting on a dead worker, so suspects are tried one at a time.
                    with self._one_suspect:
                        return [self._gather(submit([one]), [one], submit, True)[0] for one in batch]
                fault = KILLED_ITS_WORKER
            except (Exception, CancelledError) as error:  # noqa: BLE001 - a worker can raise anything
                fault = _dask_fault(error)
            return [(fault, 0.0)] * len(batch)

    def _fetch(self, future: "Future[bytes]") -> TimedResults:
        """Raises TimeoutError each second. Dask's own timeout would break off a result that is on its way."""
        with self._batch_done:
            if not self._batch_done.wait_for(future.done, 1):
                raise TimeoutError
        results: TimedResults = pickle.loads(future.result(timeout=_FETCH_SECONDS))
        return results

    def _worker_threads(self) -> int | None:
        """Return the cluster's threads, or None if the scheduler is gone, which submitting will report.

        The count is kept for a while, since asking costs as much as a future.
        """
        if time.monotonic() >= self._count_again_at:
            try:
                self._threads = sum(self._client.nthreads().values())
            except (OSError, AttributeError):
                self._threads = None
            self._count_again_at = time.monotonic() + _WORKER_COUNT_SECONDS
        return self._threads

    def _has_lost_its_workers(self) -> bool:
        """Whether the scheduler has had no workers for longer than an autoscaler should need."""
        threads = self._worker_threads()
        if threads is None:
            return True
        if threads:
            self._no_workers_since = None
            return False
        self._no_workers_since = self._no_workers_since or time.monotonic()
        return time.monotonic() - self._no_workers_since > self._settings.worker_wait_seconds


def _dask_fault(error: BaseException) -> Fault:
    remedy = "Check that the scheduler is up and that the workers have this version of stackroom."
    return Fault(f"Dask did not do the work ({type(error).__name__}: {error}).", f"{remedy} {RUN_AGAIN}")

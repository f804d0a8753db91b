"""Maps a function over items: in this process for a small job, on Dask for the rest."""

import contextvars
import logging
import math
import os
import pickle
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from flows.runtime import policies
from tasks.common.batches import allow_many_open_files, attempt, batched, run_pickled_batch
from tasks.common.errors import RUN_AGAIN, Fault
from tasks.common.settings import Settings
from tasks.common.storage import Entry

if TYPE_CHECKING:
    from distributed import Client
    from distributed import Future as DaskFuture

Item = TypeVar("Item")
Result = TypeVar("Result")
Timed = list[tuple[Any, float]]

KILLED_ITS_WORKER = Fault(
    "It killed the Dask worker each time.", "Check the workers' memory and logs.", False
)
_log = logging.getLogger("stackroom")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Compute:
    """Safe to call from several threads. A fault takes the place of its own item's result and no other."""

    def __init__(self, settings: Settings, timings: bool = False) -> None:
        self._settings, self._timings = settings, timings
        self._stack, self._lock = ExitStack(), threading.Lock()
        self._one_suspect = threading.Lock()
        self._client: Client | None = None
        self._files_expected = 0.0
        self._no_workers_since: float | None = None
        self._counted: int | None = None
        self._count_again_at = 0.0
        self._in_flight, self._batch_done = 0, threading.Condition()
        self.threads_a_worker = policies.THREADS_A_WORKER_ON_DISK
        self.priority = 0
        # A cluster that starts half way through a stage costs more than it saves, so one lot stands for all.
        self.lots_to_come = 0
        self._starting: Future[None] | None = None
        allow_many_open_files()

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self._settings.threads or self.threads_a_worker * cores())

    def connect(self) -> None:
        """Joins the scheduler or starts the workers that were asked for. Otherwise `expect` decides."""
        if self._client is not None:
            return
        if self._settings.scheduler:
            from flows.runtime.cluster import remote_client

            self._client = self._stack.enter_context(remote_client(self._settings.scheduler))
            _log.info("Working on the Dask scheduler at %s.", self._settings.scheduler)
        elif self._settings.workers:
            self._start_local(self._settings.workers)

    def expect(self, files: float, wait: bool = True) -> None:
        """Announces real work. A local cluster starts once there has been enough to repay it.

        Without `wait`, work goes on in process until the cluster is up.
        """
        with self._lock:
            self._files_expected += files
            workers = min(cores(), self._settings.threads or cores())
            in_all = self._files_expected + files * self.lots_to_come
            worthwhile = in_all >= policies.FILES_THAT_REPAY_A_CLUSTER and workers > 1
            if worthwhile and not (self._client or self._starting) and self._settings.workers is None:
                self._starting = _in_background(partial(self._start_local, workers))
        if wait and self._starting:
            self._starting.result()

    def expect_pages(self, pages: Iterable[Entry]) -> None:
        """Announces files that are to be copied or hashed. On S3 each keeps the interpreter busy."""
        on_disk = self.threads_a_worker == policies.THREADS_A_WORKER_ON_DISK
        least = 1 / policies.MOST_PAGES_A_FILE if on_disk else 1
        self.expect(sum(max(least, page.size / policies.PAGE_BYTES_A_FILE) for page in pages), wait=False)

    def _start_local(self, workers: int) -> None:
        from flows.runtime.cluster import local_client

        self._client = self._stack.enter_context(local_client(workers, self._settings.home_folder))
        _log.info("Working on %d local Dask workers.", workers)

    def dismiss(self) -> None:
        """Lets the workers go, and waits until their memory is free. No more may be mapped."""
        if self._starting:
            self._starting.exception()
        self._stack.close()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self.dismiss()

    @property
    def worker_count(self) -> int:
        """0 while work is done in process."""
        return 0 if self._client is None else self._slots()

    @property
    def width(self) -> int:
        """How many items can be under way at once."""
        return self._settings.threads or self.threads_a_worker * self._slots()

    def _slots(self) -> int:
        if self._client is None:
            return cores()
        # An autoscaler sees only what has been submitted, so work is cut for the most that it may start.
        least = self._settings.most_workers if self._settings.scheduler else 1
        return max(self._worker_threads(self._client) or 0, least)

    def _worker_threads(self, client: "Client") -> int | None:
        """None if the scheduler is gone, which submitting will report. Asking costs as much as a future."""
        if time.monotonic() >= self._count_again_at:
            try:
                self._counted = sum(client.nthreads().values())
            except (OSError, AttributeError):
                self._counted = None
            self._count_again_at = time.monotonic() + policies.WORKER_COUNT_SECONDS
        return self._counted

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result | Fault]:
        if not items:
            return []
        if self._client is None:
            timed: Timed = list(self._pool.map(partial(attempt, function), items))
        else:
            timed = self._on_dask(self._client, function, items)
        if self._timings:
            for item, (_, seconds) in zip(items, timed, strict=True):
                _log.info("%s took %.1f ms: %.200s", _name(function), seconds * 1000, item)
        return [result for result, _ in timed]

    def call(self, function: Callable[[Item], Result], item: Item) -> Result | Fault:
        """One long piece of work. In process it takes the caller's thread, so callers set the concurrency."""
        return attempt(function, item)[0] if self._client is None else self.map(function, [item])[0]

    def _on_dask(self, client: "Client", function: Callable[[Item], Result], items: Sequence[Item]) -> Timed:
        slots, width = self._slots(), self.width
        threads = max(1, width // slots)
        window = width if width < slots else policies.BATCHES_A_WORKER * slots
        size = min(math.ceil(len(items) / slots), max(policies.LARGEST_BATCH, threads))

        def submit(batch: Sequence[Item]) -> "DaskFuture[bytes]":
            with self._batch_done:
                while self._in_flight >= window and not self._is_deserted(client):
                    self._batch_done.wait(1)
                self._in_flight += 1
            try:
                # The key names the step in Dask's dashboard.
                key = f"{_name(function)}-{uuid.uuid4().hex}"
                work = pickle.dumps((function, batch))
                future = client.submit(run_pickled_batch, work, threads, key=key, priority=self.priority)
            except BaseException:
                self._release(None)
                raise
            future.add_done_callback(self._release)
            return future

        batches = list(batched(items, size))
        try:
            futures = [submit(batch) for batch in batches]
        except Exception as error:  # noqa: BLE001 - Dask raises a bare Exception once its scheduler is gone
            return [(_lost(error), 0.0)] * len(items)
        return [
            result
            for batch, future in zip(batches, futures, strict=True)
            for result in self._gather(client, future, batch, submit)
        ]

    def _release(self, future: object) -> None:
        with self._batch_done:
            self._in_flight -= 1
            self._batch_done.notify_all()

    def _gather(
        self,
        client: "Client",
        future: "DaskFuture[bytes]",
        batch: Sequence[Item],
        submit: Callable[[Sequence[Item]], "DaskFuture[bytes]"],
        is_alone: bool = False,
    ) -> Timed:
        from distributed import KilledWorker

        while True:
            try:
                return self._fetch(future)
            except TimeoutError:
                if not self._is_deserted(client):
                    continue
                future.cancel()
                fault = Fault("The Dask scheduler has no workers.", "Start some, then run again.", False)
            except KilledWorker:
                if not is_alone:
                    # Dask blames all that was waiting on a dead worker, so suspects are tried one at a time.
                    with self._one_suspect:
                        return [self._gather(client, submit([one]), [one], submit, True)[0] for one in batch]
                fault = KILLED_ITS_WORKER
            except (Exception, CancelledError) as error:  # noqa: BLE001 - a worker can raise anything
                fault = _lost(error)
            return [(fault, 0.0)] * len(batch)

    def _fetch(self, future: "DaskFuture[bytes]") -> Timed:
        """Raises TimeoutError each second. Dask's own timeout would break off a result that is on its way."""
        with self._batch_done:
            if not self._batch_done.wait_for(future.done, 1):
                raise TimeoutError
        timed: Timed = pickle.loads(future.result(timeout=policies.FETCH_SECONDS))
        return timed

    def _is_deserted(self, client: "Client") -> bool:
        """Whether the scheduler has had no workers for longer than an autoscaler should need."""
        threads = self._worker_threads(client)
        if threads is None:
            return True
        if threads:
            self._no_workers_since = None
            return False
        self._no_workers_since = self._no_workers_since or time.monotonic()
        return time.monotonic() - self._no_workers_since > self._settings.worker_wait_seconds


def _in_background(work: Callable[[], None]) -> Future[None]:
    thread = ThreadPoolExecutor(1)
    future = thread.submit(contextvars.copy_context().run, work)
    thread.shutdown(wait=False)
    return future


def _name(function: Callable[..., object]) -> str:
    return getattr(function, "func", function).__name__


def _lost(error: BaseException) -> Fault:
    remedy = (
        f"Check that the scheduler is up and that the workers have this version of stackroom. {RUN_AGAIN}"
    )
    return Fault(f"Dask did not do the work ({type(error).__name__}: {error}).", remedy)

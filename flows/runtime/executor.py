"""The one executor. All parallel work goes through it: on threads for a small job, on Dask for the rest."""

import contextvars
import logging
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from flows.runtime import policies
from flows.runtime.orchestration import Task
from flows.runtime.stage import Stage
from tasks.common.errors import Fault
from tasks.common.processes.batches import allow_many_open_files, attempt, function_name
from tasks.common.settings import Settings
from tasks.common.storage import Entry, Location

if TYPE_CHECKING:
    from flows.runtime.dask_workers import DaskWorkers

Unit = TypeVar("Unit")
Result = TypeVar("Result")

_MAX_BACKGROUND_THREADS = 1024
_log = logging.getLogger("stackroom")


def cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class InterruptedWorkError(Exception):
    """`Executor.map_singly` was told to stop between two units."""


class Executor:
    """Runs functions on the workers. A fault takes the place of its own unit's result, and of no other.

    It is safe to call from several threads. Of two Dask futures, that of higher `priority` starts first.
    """

    def __init__(self, settings: Settings, timings: bool = False) -> None:
        self._settings, self._timings = settings, timings
        self._stack, self._lock = ExitStack(), threading.Lock()
        self._dask: DaskWorkers | None = None
        self._starting: Future[None] | None = None
        self._files_expected = 0.0
        self._background = ThreadPoolExecutor(_MAX_BACKGROUND_THREADS)
        self._singles, self._single_done = 0, threading.Condition()
        self.threads_per_worker = policies.THREADS_PER_WORKER_ON_DISK
        self.priority = 0
        # A cluster that starts half way through a stage costs more than it saves, so a batch stands for all.
        self.batches_to_come = 0
        allow_many_open_files()

    def run_batches(
        self,
        task: Task[[Sequence[Unit]], Sequence[Result | Fault]],
        units: Sequence[Unit],
        *,
        on_result: Callable[[Unit, Result], None] | None = None,
        batch_size: int | None = None,
        label: Callable[[Unit], object] = str,
        stop_file: Location | None = None,
        before_retry: Callable[[], None] | None = None,
        batches_at_once: int = policies.BATCHES_AT_ONCE,
    ) -> None:
        """Run one task over all the units, a batch at a time, with progress, stopping and retries.

        The task returns a result or a fault for each unit, and usually gets them from `map`. `on_result`
        receives the results in order. A retry takes only the units that met a system fault; those that fail
        for good, or are stopped, go to the run's summary under their `label`. The default `batch_size`
        suits units that are files.
        """
        if not units:
            return
        self.connect()
        for_files = policies.FILES_PER_BATCH, self.concurrency, policies.FILES_PER_WORKER * self.worker_count
        size = batch_size or max(for_files)
        Stage(self, task, on_result, size, label, stop_file, before_retry, batches_at_once).process(units)

    def map(self, function: Callable[[Unit], Result], units: Sequence[Unit]) -> list[Result | Fault]:
        """Run a function on the workers for each of many quick units, and return the results in order."""
        if not units:
            return []
        if self._dask is None:
            timed = list(self._threads.map(partial(attempt, function), units))
        else:
            timed = self._dask.map(function, units, self.concurrency, self.priority)
        if self._timings:
            for unit, (_, seconds) in zip(units, timed, strict=True):
                _log.info("%s took %.1f ms: %.200s", function_name(function), seconds * 1000, unit)
        return [result for result, _ in timed]

    def map_singly(
        self, function: Callable[[Unit], Result], units: Sequence[Unit], reason_to_stop: Callable[[], str]
    ) -> list[Result | Fault]:
        """Like `map`, for slow units that differ too much to be batched. Callers share the workers.

        Raises InterruptedWorkError, once the units under way are done, if `reason_to_stop` gives one.
        """
        futures, reason = [], ""
        for unit in units:
            with self._single_done:
                while self._singles >= (policies.FUTURES_PER_WORKER * self.worker_count or cores()):
                    self._single_done.wait(1)
                if reason := reason_to_stop():
                    break
                self._singles += 1
            futures.append(self.submit(function, unit))
            futures[-1].add_done_callback(self._end_single)
        results = [future.result() for future in futures]
        if reason:
            raise InterruptedWorkError(reason)
        return results

    def _end_single(self, future: object) -> None:
        with self._single_done:
            self._singles -= 1
            self._single_done.notify()

    def call(self, function: Callable[[Unit], Result], unit: Unit) -> Result | Fault:
        """Run one long piece of work and wait for it. Without Dask it takes the caller's thread."""
        return attempt(function, unit)[0] if self._dask is None else self.map(function, [unit])[0]

    def submit(self, function: Callable[[Unit], Result], unit: Unit) -> Future[Result | Fault]:
        """Start one long piece of work. The caller decides how many run at once."""
        return self.in_background(lambda: self.call(function, unit))

    def in_background(self, work: Callable[[], Result]) -> Future[Result]:
        """Run code of the flow itself in another thread, as part of the same run."""
        return self._background.submit(contextvars.copy_context().run, work)

    def connect(self) -> None:
        """Join the scheduler, or start the workers that were asked for. Otherwise `expect` decides."""
        if self._dask is None and (self._settings.scheduler or self._settings.workers):
            self._start_dask(self._settings.workers or 0)

    def expect(self, files: float, wait: bool = True) -> None:
        """Announce work, as a number of files. A local cluster starts once there is enough to repay it.

        Without `wait`, work goes on in process until the cluster is up.
        """
        with self._lock:
            self._files_expected += files
            workers = min(cores(), self._settings.threads or cores())
            in_all = self._files_expected + files * self.batches_to_come
            is_worthwhile = in_all >= policies.FILES_THAT_REPAY_A_CLUSTER and workers > 1
            is_free_to_choose = self._settings.workers is None and not self._settings.scheduler
            if is_worthwhile and is_free_to_choose and not self._starting:
                self._starting = self.in_background(partial(self._start_dask, workers))
        if wait and self._starting:
            self._starting.result()

    def expect_copies(self, files: Iterable[Entry]) -> None:
        """Announce files that are to be copied or hashed. On S3 each keeps the interpreter busy."""
        is_on_disk = self.threads_per_worker == policies.THREADS_PER_WORKER_ON_DISK
        least = policies.LEAST_WEIGHT_OF_A_COPY if is_on_disk else 1
        self.expect(sum(max(least, file.size / policies.COPIED_BYTES_PER_FILE) for file in files), wait=False)

    def _start_dask(self, workers: int) -> None:
        from flows.runtime import cluster, dask_workers

        if address := self._settings.scheduler:
            client = self._stack.enter_context(cluster.remote_client(address))
            _log.info("Working on the Dask scheduler at %s.", address)
        else:
            client = self._stack.enter_context(cluster.local_client(workers, self._settings.home_folder))
            _log.info("Working on %d local Dask workers.", workers)
        self._dask = dask_workers.DaskWorkers(client, self._settings)

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self._settings.threads or self.threads_per_worker * cores())

    @property
    def worker_count(self) -> int:
        """How many Dask workers there are: 0 while work is done in process."""
        return self._dask.count() if self._dask else 0

    @property
    def concurrency(self) -> int:
        """How many units can be under way at once."""
        return self._settings.threads or self.threads_per_worker * (self.worker_count or cores())

    def release_workers(self) -> None:
        """Let the Dask workers go, and wait until their memory is free. No more may be mapped."""
        if self._starting:
            self._starting.exception()
        self._stack.close()

    def close(self) -> None:
        """End the executor. It does not wait for threads, so that an abort is quick."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._background.shutdown(wait=False)
        self.release_workers()

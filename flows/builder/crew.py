"""Shares the workers among the packages that are being loaded at once."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from flows.runtime import policies
from flows.runtime.executor import cores
from flows.runtime.run import Run
from tasks.common.errors import BlockedError, Fault, StackroomError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Thirty pages repay a local cluster.
_FILES_A_PAGE = policies.FILES_THAT_REPAY_A_CLUSTER // 30
_MOST_AT_ONCE = 1024


class InterruptedWorkError(Exception):
    """A signal or the operator stopped the work between two pages. Finished pages are kept."""


class Crew:
    """`reason_to_stop` is asked before each page, and is empty while work may go on."""

    def __init__(self, run: Run, reason_to_stop: Callable[[], str]) -> None:
        self._compute, self._reason_to_stop = run.executor, reason_to_stop
        self._busy, self._freed = 0, threading.Condition()
        self._pool = ThreadPoolExecutor(_MOST_AT_ONCE)
        run.cleanup.callback(self._pool.shutdown, wait=False)

    def __call__(
        self, function: Callable[[Item], Result], items: Sequence[Item], *, slow: bool = False
    ) -> list[Result]:
        self._compute.connect()
        results = self._singly(function, items) if slow else self._compute.map(function, items)
        for fault in (result for result in results if isinstance(result, Fault)):
            error = StackroomError if fault.worth_retrying else BlockedError
            raise error(fault.message, fault.remedy)
        return [result for result in results if not isinstance(result, Fault)]

    def _singly(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result | Fault]:
        """Pages differ too much to be batched. They begin in process, and move to Dask once it is up."""
        self._compute.expect(_FILES_A_PAGE * len(items), wait=False)
        futures: list[Future[Result | Fault]] = []
        reason = ""
        for item in items:
            with self._freed:
                while self._busy >= (policies.FUTURES_PER_WORKER * self._compute.worker_count or cores()):
                    self._freed.wait(1)
                if reason := self._reason_to_stop():
                    break
                self._busy += 1
            futures.append(self._pool.submit(partial(self._compute.call, function, item)))
            futures[-1].add_done_callback(self._free)
        results = [future.result() for future in futures]
        if reason:
            raise InterruptedWorkError(reason)
        return results

    def _free(self, future: object) -> None:
        with self._freed:
            self._busy -= 1
            self._freed.notify()

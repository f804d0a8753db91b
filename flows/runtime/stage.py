"""Works through a stage's units in lots, a Prefect task to a lot, with progress, stopping and retries."""

import contextvars
import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from flows.runtime import policies, recording
from flows.runtime.run import Run
from flows.runtime.stopping import STOPPED_BY_A_SIGNAL
from tasks.common.batches import batched
from tasks.common.errors import RUN_AGAIN, Fault, StackroomError
from tasks.common.findings import FindingKind
from tasks.common.storage import Location

Unit = TypeVar("Unit")
Result = TypeVar("Result")

_log = logging.getLogger("stackroom")
STOPPED = FindingKind("stopped", STOPPED_BY_A_SIGNAL, RUN_AGAIN)


@dataclass
class Stage(Generic[Unit, Result]):
    """`work` returns a result or a fault for each unit of a lot; `take` receives the results in order."""

    run: Run
    name: str
    work: Callable[[Sequence[Unit]], Sequence[Result | Fault]]
    take: Callable[[Unit, Result], None]
    lot_size: int
    label: Callable[[Unit], object] = str
    stop_file: Location | None = None
    before_retry: Callable[[], None] | None = None
    lots_at_once: int = policies.LOTS_AT_ONCE

    def process(self, units: Sequence[Unit]) -> None:
        if not units:
            return
        self.run.compute.connect()
        for delay in (*policies.RETRY_DELAYS, None):
            again = []
            for unit, fault in self._try(units):
                retry = fault.worth_retrying and delay is not None and not self.run.stop.is_set()
                _log.info("%s %s: %s", "Will retry" if retry else "Failed", self.label(unit), fault.message)
                if fault.trace:
                    _log.debug("%s", fault.trace)
                if retry:
                    again.append(unit)
                else:
                    self.run.summary.fail(self.label(unit), fault)
            if not (units := again):
                return
            self.run.stop.wait(delay)
            if self.before_retry:
                self.run.task(f"prepare to {self.name} again", self.before_retry)

    def _try(self, units: Sequence[Unit]) -> list[tuple[Unit, Fault]]:
        faults: list[tuple[Unit, Fault]] = []
        artifact = recording.ProgressArtifact(self.name)
        with self.run.display.progress(self.name, len(units)) as show:
            for done, (unit, result) in enumerate(self._results(units), 1):
                if isinstance(result, Fault):
                    faults.append((unit, result))
                else:
                    self.take(unit, result)
                show(done)
                artifact.show(done, len(units))
        return faults

    def _results(self, units: Sequence[Unit]) -> Iterator[tuple[Unit, Result | Fault]]:
        # An abort must not wait for the lots under way, so the pool is never joined.
        pool = ThreadPoolExecutor(self.lots_at_once)
        running: deque[tuple[Sequence[Unit], Future[Sequence[Result | Fault]]]] = deque()
        lots = list(batched(units, self.lot_size))
        try:
            for number, lot in enumerate(lots, 1):
                self.run.compute.lots_to_come = len(lots) - number
                if len(running) == self.lots_at_once:
                    oldest, future = running.popleft()
                    yield from zip(oldest, future.result(), strict=True)
                if self._may_start(lot):
                    running.append((lot, pool.submit(contextvars.copy_context().run, self._work_on, lot)))
            for lot, future in running:
                yield from zip(lot, future.result(), strict=True)
        finally:
            pool.shutdown(wait=False)

    def _may_start(self, lot: Sequence[Unit]) -> bool:
        if self.run.stop.is_set():
            reason = STOPPED.meaning
        elif self.stop_file and self.stop_file.exists():
            reason = f"{self.stop_file} exists; remove it first."
        else:
            return True
        self.run.summary.stopped += [STOPPED.about(self.label(unit), reason) for unit in lot]
        return False

    def _work_on(self, lot: Sequence[Unit]) -> Sequence[Result | Fault]:
        detail = str(self.label(lot[0])) + (f" and {len(lot) - 1} more" if len(lot) > 1 else "")
        try:
            self.run.check_locks()
            return recording.as_task(self.name, detail, partial(self.work, lot))
        except (StackroomError, OSError) as error:
            return [Fault.of(error)] * len(lot)


def map_stage(
    run: Run,
    name: str,
    function: Callable[[Unit], Result],
    units: Sequence[Unit],
    take: Callable[[Unit, Result], None],
) -> None:
    """A stage that is one function, run on the workers for each file."""
    run.compute.expect(len(units))
    Stage(run, name, partial(run.compute.map, function), take, files_a_lot(run)).process(units)


def files_a_lot(run: Run) -> int:
    run.compute.connect()
    return max(policies.FILES_A_LOT, run.compute.width, policies.FILES_A_WORKER * run.compute.worker_count)

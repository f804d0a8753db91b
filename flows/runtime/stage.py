"""How `Executor.run_batches` works through its units."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from flows.runtime.orchestration import RunContext, Task, current_run
from flows.runtime.stopping import STOPPED
from tasks.common.errors import Fault, StackroomError
from tasks.common.processes.batches import batched
from tasks.common.storage import Location
from tasks.common.text import printable

if TYPE_CHECKING:
    from flows.runtime.executor import Executor

Unit = TypeVar("Unit")
Result = TypeVar("Result")

_log = logging.getLogger("stackroom")


class UnitsFailedError(Exception):
    """Ends an attempt in which units failed, so that Prefect shows the task as retrying or failed."""


@dataclass
class Stage(Generic[Unit, Result]):
    """One task over many units. Its fields are the arguments of `Executor.run_batches`."""

    executor: "Executor"
    task: Task[[Sequence[Unit]], Sequence[Result | Fault]]
    on_result: Callable[[Unit, Result], None] | None
    batch_size: int
    label: Callable[[Unit], object]
    stop_file: Location | None
    before_retry: Callable[[], None] | None
    batches_at_once: int
    _run: RunContext = field(default_factory=current_run.get)
    _to_retry: list[tuple[Unit, Fault]] = field(default_factory=list)
    _failed: list[tuple[Unit, Fault]] = field(default_factory=list)

    def process(self, units: Sequence[Unit]) -> None:
        """Run the task, and add the units that failed to the summary."""
        try:
            with suppress(UnitsFailedError):
                self.task.run(partial(self._attempt, units), self._should_retry)
        finally:
            for unit, fault in self._failed + self._to_retry:
                self._run.summary.fail(self.label(unit), fault)

    def _should_retry(self, error: BaseException) -> bool:
        return isinstance(error, UnitsFailedError) and bool(self._to_retry)

    def _attempt(self, units: Sequence[Unit]) -> None:
        if self._to_retry:
            _log.info("Trying %d again.", len(self._to_retry))
            if self.before_retry:
                self.before_retry()
            units, self._to_retry = [unit for unit, _ in self._to_retry], []
        with self._run.progress(self.task.name, len(units)) as show:
            for done, (unit, result) in enumerate(self._results(units), 1):
                if isinstance(result, Fault):
                    self._note_fault(unit, result)
                elif self.on_result:
                    self.on_result(unit, result)
                show(done)
        if faults := self._to_retry + self._failed:
            unit, fault = faults[0]
            raise UnitsFailedError(printable(f"{len(faults)} failed. {self.label(unit)}: {fault.message}"))

    def _note_fault(self, unit: Unit, fault: Fault) -> None:
        _log.info("Failed %s: %s", self.label(unit), fault.message)
        if fault.trace:
            _log.debug("%s", fault.trace)
        (self._to_retry if fault.worth_retrying else self._failed).append((unit, fault))

    def _results(self, units: Sequence[Unit]) -> Iterator[tuple[Unit, Result | Fault]]:
        running: deque[tuple[Sequence[Unit], Future[Sequence[Result | Fault]]]] = deque()
        batches = list(batched(units, self.batch_size))
        for number, batch in enumerate(batches, 1):
            self.executor.batches_to_come = len(batches) - number
            if len(running) == self.batches_at_once:
                oldest, future = running.popleft()
                yield from zip(oldest, future.result(), strict=True)
            if reason := self._reason_to_stop():
                self._run.summary.stopped += [STOPPED.about(self.label(unit), reason) for unit in batch]
            else:
                running.append((batch, self.executor.in_background(partial(self._work_on, batch))))
        for batch, future in running:
            yield from zip(batch, future.result(), strict=True)

    def _reason_to_stop(self) -> str:
        if self._run.stop.is_set():
            return STOPPED.meaning
        if self.stop_file and self.stop_file.exists():
            return f"{self.stop_file} exists; remove it first."
        return ""

    def _work_on(self, batch: Sequence[Unit]) -> Sequence[Result | Fault]:
        try:
            self._run.check_folders()
            return self.task.function(batch)
        except (StackroomError, OSError) as error:
            return [Fault.of(error)] * len(batch)

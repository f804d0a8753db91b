"""TO DELETE: declare the step with @task, and give it to `run.executor.run_batches`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from flows.runtime import policies
from flows.runtime.orchestration import task
from flows.runtime.run import Run
from tasks.common.errors import Fault
from tasks.common.storage import Location

Unit = TypeVar("Unit")
Result = TypeVar("Result")


@dataclass
class Stage(Generic[Unit, Result]):
    run: Run
    name: str
    work: Callable[[Sequence[Unit]], Sequence[Result | Fault]]
    take: Callable[[Unit, Result], None]
    lot_size: int | None
    label: Callable[[Unit], object] = str
    stop_file: Location | None = None
    before_retry: Callable[[], None] | None = None
    lots_at_once: int = policies.BATCHES_AT_ONCE

    def process(self, units: Sequence[Unit]) -> None:
        self.run.executor.run_batches(
            task(self.name)(self.work),
            units,
            on_result=self.take,
            batch_size=self.lot_size,
            label=self.label,
            stop_file=self.stop_file,
            before_retry=task("recover")(self.before_retry) if self.before_retry else None,
            batches_at_once=self.lots_at_once,
        )


def map_stage(
    run: Run,
    name: str,
    function: Callable[[Unit], Result],
    units: Sequence[Unit],
    take: Callable[[Unit, Result], None],
) -> None:
    run.executor.expect(len(units))
    Stage(run, name, partial(run.executor.map, function), take, None).process(units)


def files_a_lot(run: Run) -> int | None:
    return None

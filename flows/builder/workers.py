"""The run's executor, in the form in which a load uses it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from flows.runtime import policies
from flows.runtime.executor import Executor
from tasks.common.errors import Fault

Unit = TypeVar("Unit")
Result = TypeVar("Result")

# Pages are worked on in the sandbox's processes, and so use every core without a local cluster. Starting one
# costs as much as three pages, so it is left to loads in which that is not felt.
FILES_PER_PAGE = policies.FILES_THAT_REPAY_A_CLUSTER // 300


@dataclass(frozen=True)
class ExecutorWorkers:
    """Implements `Workers`. `reason_to_stop` is asked before each page, and is empty while work may go on."""

    executor: Executor
    reason_to_stop: Callable[[], str] = lambda: ""

    def map(self, function: Callable[[Unit], Result], units: Sequence[Unit]) -> list[Result]:
        """Run quick units in batches."""
        self.executor.connect()
        return _results(self.executor.map(function, units))

    def map_singly(self, function: Callable[[Unit], Result], units: Sequence[Unit]) -> list[Result]:
        """Run pages one by one. They begin in process, and move to Dask once it is up."""
        self.executor.connect()
        self.executor.expect(FILES_PER_PAGE * len(units), wait=False)
        return _results(self.executor.map_singly(function, units, self.reason_to_stop))


def _results(outcomes: Sequence[Result | Fault]) -> list[Result]:
    results = []
    for outcome in outcomes:
        if isinstance(outcome, Fault):
            raise outcome.as_error()
        results.append(outcome)
    return results

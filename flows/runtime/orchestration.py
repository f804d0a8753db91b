"""`@flow` and `@task`, and the choice of the engine that runs them.

The engine is Prefect, unless a command has found that no API can be set and has called `leave_out_prefect`.
Importing Prefect would take half of a small run.
"""

import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Concatenate, Generic, ParamSpec, TypeVar

from flows.runtime.display import Display
from flows.runtime.engine import Engine
from flows.runtime.retries import SYSTEM_FAULTS, RetryPolicy, is_transient
from tasks.common.summary import Summary

if TYPE_CHECKING:
    from prefect import Flow

Arguments = ParamSpec("Arguments")
Rest = ParamSpec("Rest")
First = TypeVar("First")
Result = TypeVar("Result", covariant=True)
Value = TypeVar("Value")

_engine: Engine | None = None


def engine() -> Engine:
    """Return the engine of this process."""
    global _engine
    if _engine is None:
        from flows.runtime.prefect_engine import PrefectEngine

        _engine = PrefectEngine()
    return _engine


def leave_out_prefect() -> None:
    """Have this process run unrecorded, unless it has already declared a flow with Prefect."""
    global _engine
    _engine = _engine or Engine()


def flow(*, name: str) -> Callable[[Callable[Arguments, Value]], "Flow[Arguments, Value]"]:
    """Declare a Prefect flow. Run it with `engine().run_flow`."""
    return partial(engine().declare_flow, name)


@dataclass(frozen=True)
class RunContext:
    """What a task needs of the run that it is part of.

    `check_folders` raises if the run has lost a lock, or one of its folders has gone away.
    """

    summary: Summary
    stop: threading.Event
    display: Display
    check_folders: Callable[[], None]

    @contextmanager
    def progress(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        """Show progress on the terminal and in Prefect. Yields a function that takes how many are done."""
        record = engine().record_progress(title) if total else None
        with self.display.progress(title, total) as show:

            def advance(done: int) -> None:
                show(min(done, total))
                if record:
                    record(min(done, total), total)

            yield advance


current_run: ContextVar[RunContext] = ContextVar("run")


@dataclass(frozen=True)
class Task(Generic[Arguments, Result]):
    """A step of a flow, which runs in the flow's process. Prefect shows it by name, with its retries."""

    name: str
    description: str
    retry: RetryPolicy
    function: Callable[Arguments, Result]

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        def attempt() -> Result:
            current_run.get().check_folders()
            return self.function(*args, **kwargs)

        return self.run(attempt, is_transient)

    def run(self, attempt: Callable[[], Value], should_retry: Callable[[BaseException], bool]) -> Value:
        """Run `attempt` as this task. It is not retried once the run has been told to stop."""
        stop = current_run.get().stop
        return engine().run_task(
            self.name,
            self.description,
            attempt,
            self.retry,
            lambda error: should_retry(error) and not stop.is_set(),
        )

    def bind(self: "Task[Concatenate[First, Rest], Value]", first: First) -> "Task[Rest, Value]":
        """Return this task with its first argument filled in."""
        return Task(self.name, self.description, self.retry, partial(self.function, first))

    def __get__(
        self: "Task[Concatenate[First, Rest], Value]", instance: First, owner: type
    ) -> "Task[Rest, Value]":
        return self.bind(instance)


def task(
    name: str, retry: RetryPolicy = SYSTEM_FAULTS
) -> Callable[[Callable[Arguments, Value]], Task[Arguments, Value]]:
    """Declare a function or method as a task. One that takes a batch is given to `Executor.run_batches`."""
    return lambda function: Task(name, inspect.getdoc(function) or "", retry, function)

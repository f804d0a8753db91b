"""One run of a flow: how it starts, what it is given, and how it ends."""

import io
import logging
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from functools import cached_property

from flows.pipelines import load_settings, parts
from flows.runtime import policies
from flows.runtime.display import Display, current_display
from flows.runtime.engine import UNRECORDED
from flows.runtime.executor import Executor
from flows.runtime.guard import FolderGuard
from flows.runtime.locations import Locator
from flows.runtime.orchestration import RunContext, current_run, engine, task
from flows.runtime.request import Request, WritingRequest
from flows.runtime.stopping import stop_on_signal
from tasks.common.errors import Fault, StackroomError, UsageError
from tasks.common.settings import Settings
from tasks.common.storage import LocalLocation, Location
from tasks.common.storage.locks import lock_roots
from tasks.common.storage.staging import Staging
from tasks.common.summary import IncompleteRunError, Summary
from tasks.common.text import printable, to_json
from tasks.items.ledger import Ledger, open_ledger

_log = logging.getLogger("stackroom")


class Run:
    """The services of one run. `stop` is set by a signal, and `cleanup` is closed when the run ends."""

    def __init__(
        self, settings: Settings, summary: Summary, stop: threading.Event, timings: bool = False
    ) -> None:
        self.settings, self.summary, self.stop = settings, summary, stop
        self.executor = Executor(settings, timings)
        self.locate = Locator(settings.s3, on_s3=self._use_more_threads)
        self.folders = FolderGuard(settings.lease_seconds, stop, summary.dry_run)
        self.context = RunContext(summary, stop, current_display.get() or Display(), self.folders.check)
        self.cleanup = ExitStack()
        self.stores_its_summary = True

    @cached_property
    def ledger(self) -> Ledger:
        """The ledger, which is opened when it is first needed."""
        return _open_ledger(self)

    def report(self, lines: Iterable[str]) -> None:
        """Print a report's lines or, where there is no terminal, add them to the summary."""
        safe = [printable(line) for line in lines]
        if not self.context.display.report(safe):
            self.summary.report += safe

    def _use_more_threads(self) -> None:
        self.executor.threads_per_worker = policies.THREADS_PER_WORKER_ON_S3


@task("open the ledger")
def _open_ledger(run: Run) -> Ledger:
    """Connect to the ledger, and create or upgrade it."""
    ledger = run.cleanup.enter_context(open_ledger(run.settings, run.summary.flow_run_id))
    for check in parts("before_work"):
        check(run, ledger)
    return ledger


@contextmanager
def _as_current(run: Run) -> Iterator[Run]:
    token = current_run.set(run.context)
    try:
        with run.cleanup, closing(run.executor):
            yield run
    finally:
        current_run.reset(token)


@contextmanager
def read_only_run(settings: Settings, ledger: Ledger) -> Iterator[Run]:
    """Start a run that only reads, for a page or a listing. It leaves no summary."""
    run = Run(settings, Summary("look", dry_run=True), threading.Event())
    run.ledger = ledger
    with _as_current(run):
        yield run


@contextmanager
def start_run(operation: str, request: Request) -> Iterator[Run]:
    """Start the run of a flow, and store its summary at the end.

    Raises IncompleteRunError if any work failed or was stopped. A scheduled run that a signal stopped is
    handed back to Prefect instead.
    """
    settings, started, clock = _settings_for(request), datetime.now(UTC), time.monotonic()
    summary = Summary(operation, isinstance(request, WritingRequest) and request.dry_run, started.isoformat())
    summary.flow_run_id = engine().flow_run_id()
    if not summary.flow_run_id:
        summary.notes.append(UNRECORDED)
    _log.setLevel(logging.DEBUG if request.verbose else logging.INFO)
    with stop_on_signal() as stop, engine().recording_logs():
        with _as_current(Run(settings, summary, stop, request.timings)) as run:
            artifacts = run.locate(settings.artifacts_folder)
            try:
                yield run
            except UsageError:
                raise
            except (StackroomError, OSError) as error:
                summary.fail(operation, Fault.of(error))
            except Exception as error:
                # What stops this run may be taking Dask and the databases away as well.
                if not stop.is_set():
                    raise
                summary.fail(operation, Fault.of(error))
            finally:
                _save_decisions(run)
            if "ledger" in vars(run) and not (summary.dry_run or stop.is_set()):
                _after_work(run)
        summary.seconds = round(time.monotonic() - clock, 2)
        summary.put_in_order()
        if run.stores_its_summary:
            _store(summary, artifacts / f"{operation}/{started:%Y-%m-%dT%H%M%SZ}-{uuid.uuid4().hex[:8]}.json")
        counts = ", ".join(f"{name} {count}" for name, count in summary.counts.items())
        _log.info("%s: %s", summary.status, counts)
        engine().record_summary(summary)
    if summary.status != "done":
        if stop.is_set():
            engine().reschedule()
        raise IncompleteRunError(summary)


def _after_work(run: Run) -> None:
    for finish in parts("after_work"):
        finish(run)


def finish_work_outside_a_run(settings: Settings, ledger: Ledger) -> Summary:
    """Do what follows any run, for a change that a command or the desk has made to the ledger directly."""
    run = Run(settings, Summary("change"), threading.Event())
    run.ledger = ledger
    with _as_current(run):
        _after_work(run)
    return run.summary


def _settings_for(request: Request) -> Settings:
    flags = request.model_dump(include={"scheduler", "workers", "threads"}, exclude_none=True)
    if "workers" in flags:
        flags.setdefault("scheduler", None)  # asking for local workers outranks a scheduler in the settings
    return load_settings().model_copy(update=flags)


def _save_decisions(run: Run) -> None:
    try:
        run.folders.save_decisions()
    except (StackroomError, OSError) as error:
        run.summary.fail("the decision log", Fault.of(error))


def _store(summary: Summary, location: Location) -> None:
    try:
        summary.stored_at = str(location)
        content, staging = to_json(summary.as_json()), Staging(location.parent)
        if isinstance(location, LocalLocation):
            # No later run writes this name, so what a kill leaves has to lie where the next one clears.
            with lock_roots([staging.root], 0, lambda _: time.sleep(policies.LOCK_POLL_SECONDS[0])):
                staging.put(location.name, io.BytesIO(content))
                staging.recover()
        else:
            location.write_bytes(content)
    except (StackroomError, OSError) as error:
        summary.stored_at = None
        summary.fail("the summary", Fault.of(error))

"""One run of an operation: its settings, locations, workers and summary."""

import io
import logging
import random
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from flows.runtime import policies, recording
from flows.runtime.compute import Compute
from flows.runtime.credentials import s3_access
from flows.runtime.display import Display, current_display
from flows.runtime.request import Request, WritingRequest
from flows.runtime.stopping import stop_on_signal
from tasks.common.errors import Fault, StackroomError, UsageError
from tasks.common.pdf import PdfReader
from tasks.common.settings import Settings, load_settings
from tasks.common.storage import LocalLocation, Location, S3Access, is_s3, locate
from tasks.common.storage.locks import lock_roots
from tasks.common.storage.staging import Staging
from tasks.common.summary import IncompleteRunError, Summary
from tasks.common.text import printable, to_json

if TYPE_CHECKING:
    from tasks.items.folders.known import KnownFolders
    from tasks.items.ledger import Ledger

Result = TypeVar("Result")

_log = logging.getLogger("stackroom")


@dataclass
class Run:
    settings: Settings
    summary: Summary
    compute: Compute
    stop: threading.Event
    display: Display = field(default_factory=lambda: current_display.get() or Display())
    cleanup: ExitStack = field(default_factory=ExitStack)
    stores_its_summary: bool = True
    _locked: set[Location] = field(default_factory=set)
    _lock_checks: list[Callable[[], None]] = field(default_factory=list)
    _claimed: "dict[str, KnownFolders]" = field(default_factory=dict)

    @cached_property
    def ledger(self) -> "Ledger":
        from tasks.items.ledger import open_ledger

        return self.cleanup.enter_context(open_ledger(self.settings, self.summary.flow_run_id))

    @cached_property
    def access(self) -> S3Access:
        return s3_access(self.settings.s3)

    @property
    def reader(self) -> PdfReader:
        return PdfReader(**self.settings.pdf.model_dump())

    def locate(self, text: str) -> Location:
        if not is_s3(text):
            return locate(text)
        self.compute.threads_a_worker = policies.THREADS_A_WORKER_ON_S3
        return locate(text, self.access)

    def source(self, location: Location) -> Location:
        """A folder to read. On S3 an empty prefix is all that a move leaves, so it is no error."""
        if not _is_folder(location):
            if isinstance(location, LocalLocation):
                raise UsageError(f"There is no folder {location}.", "Check its name, and that it is mounted.")
            self.summary.notes.append(f"There is nothing under {location}.")
        return location

    def outputs(self, *roots: Location, create: bool) -> None:
        missing = [root for root in roots if not _is_folder(root) and isinstance(root, LocalLocation)]
        for root in missing:
            if root.exists():
                raise UsageError(f"{root} is a file.", "Give a folder.")
            if not create:
                raise UsageError(f"There is no folder {root}.", "Create it, or allow that (-c or --create).")
        for root in [] if self.summary.dry_run else missing:
            root.make_folder()

    def claim(self, folders: "KnownFolders") -> None:
        """Claims roots that have been checked. They are watched until the run ends, and then saved to."""
        if not self.summary.dry_run:
            self.task("claim the folders", folders.claim)
            self._claimed[folders.verdict.set_id] = folders

    def save_decisions(self) -> None:
        """Writes what the ledger has gained beside the collections that this run works on."""
        for folders in list(self._claimed.values()):
            folders.save()

    @contextmanager
    def lock(self, *roots: Location) -> Iterator[None]:
        announced: set[Location] = set()
        wanted = set() if self.summary.dry_run else set(roots) - self._locked

        def wait(root: Location) -> None:
            if root not in announced:
                announced.add(root)
                _log.warning("Waiting for another run to finish with %s.", root)
            # At random, or two runs that step back for each other would do so for ever.
            if self.stop.wait(random.uniform(*policies.LOCK_POLL_SECONDS)):
                raise StackroomError(f"Stopped while waiting for {root}.", "Run the same command again.")

        with lock_roots(wanted, self.settings.lease_seconds, wait) as check:
            self._lock_checks.append(check)
            self._locked |= wanted
            try:
                yield
            finally:
                self._lock_checks.remove(check)
                self._locked -= wanted

    def check_locks(self) -> None:
        """Raises if the run has lost a lock, or one of its folders has gone away."""
        for check in self._lock_checks:
            check()
        for folders in list(self._claimed.values()):
            folders.must_still_be_there()

    def task(self, name: str, work: Callable[[], Result]) -> Result:
        """A step of the flow that the whole run depends on, tried again after a system fault."""

        def checked() -> Result:
            self.check_locks()
            return work()

        for delay in policies.RETRY_DELAYS:
            try:
                return recording.as_task(name, "", checked)
            except (StackroomError, OSError) as error:
                if not Fault.of(error).worth_retrying or self.stop.wait(delay):
                    raise
        return recording.as_task(name, "", checked)

    def report(self, lines: Iterable[str]) -> None:
        safe = [printable(line) for line in lines]
        if not self.display.report(safe):
            self.summary.report += safe


def _is_folder(location: Location) -> bool:
    try:
        return location.is_folder()
    except StackroomError as error:
        # A missing bucket or refused credentials are a wrong setting; an outage is not.
        raise error if error.worth_retrying else UsageError(error.message, error.remedy) from None


@contextmanager
def looking(settings: Settings, ledger: "Ledger") -> Iterator[Run]:
    """A run that only reads, for a page or a listing. It leaves no summary."""
    run = Run(settings, Summary("look", dry_run=True), Compute(settings), threading.Event())
    run.ledger = ledger
    try:
        yield run
    finally:
        run.compute.close()


@contextmanager
def start_run(operation: str, request: Request) -> Iterator[Run]:
    """Raises IncompleteRunError at the end if any work failed or was stopped."""
    flags = request.model_dump(include={"scheduler", "workers", "threads"}, exclude_none=True)
    # Asking for local workers outranks a scheduler in the settings.
    settings = load_settings().model_copy(update=({"scheduler": None} if "workers" in flags else {}) | flags)
    started, clock = datetime.now(UTC), time.monotonic()
    summary = Summary(operation, isinstance(request, WritingRequest) and request.dry_run, started.isoformat())
    summary.flow_run_id = recording.flow_run_id()
    if not summary.flow_run_id:
        summary.notes.append(recording.UNRECORDED)
    _log.setLevel(logging.DEBUG if request.verbose else logging.INFO)
    with stop_on_signal() as stop, recording.logs_to_prefect():
        run = Run(settings, summary, Compute(settings, request.timings), stop)
        artifacts = run.locate(settings.artifacts or str(settings.home_folder / "artifacts"))
        try:
            yield run
        except UsageError:
            raise
        except (StackroomError, OSError) as error:
            summary.fail(operation, Fault.of(error))
        finally:
            _save_decisions(run)
            run.compute.close()
            run.cleanup.close()
        summary.seconds = round(time.monotonic() - clock, 2)
        summary.put_in_order()
        if run.stores_its_summary:
            _store(summary, artifacts / f"{operation}/{started:%Y-%m-%dT%H%M%SZ}-{uuid.uuid4().hex[:8]}.json")
        _log.info(
            "%s: %s", summary.status, ", ".join(f"{name} {count}" for name, count in summary.counts.items())
        )
        recording.publish(summary)
    if summary.status != "done":
        raise IncompleteRunError(summary)


def _save_decisions(run: Run) -> None:
    try:
        run.save_decisions()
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

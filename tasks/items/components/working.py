"""What a worker does with a batch of claimed Items.

The component runs in a helper process, which can be ended when an Item's time is up. The helper adds each
outcome to a journal at once, so a crash costs the one Item that caused it.
"""

import atexit
import io
import os
import pickle
import shutil
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from tasks.common.errors import Fault, StackroomError
from tasks.common.findings import Finding
from tasks.common.processes.helper import Helper, HelperEndedError, limit_time
from tasks.common.processes.liveness import scratch_path
from tasks.common.processes.pipes import outlast_readers
from tasks.common.settings import Settings
from tasks.common.storage import S3Access
from tasks.items.components.context import Context, clear_scratch, stage_outputs
from tasks.items.components.definition import Component, Later, Result
from tasks.items.components.outcomes import Claim, Crash, Done, Outcome, Unfinished
from tasks.items.components.registry import load_components
from tasks.items.model import FAILURE, SUCCESS, Item, ItemRow, report_json, stored_json
from tasks.items.preservation.working.holdings import Collections

_LOADING_SECONDS = 600
_IDLE_SECONDS = 30
_LOADED = b"+"
_MEND = "Correct the component, or what it depends on. --verbose shows the traceback."


@dataclass(frozen=True)
class ComponentJob:
    """What a worker needs to run a component. A batch starts no further Item after `batch_seconds`."""

    run: str
    component: str
    settings: Settings
    access: S3Access
    timeout_seconds: float
    batch_seconds: float
    collections: Collections | None = None


class Batch(NamedTuple):
    """Claimed Items for one worker. The Items stay pickled on their way through the worker."""

    order: ComponentJob
    items: bytes

    @classmethod
    def of(cls, order: ComponentJob, claims: Sequence[Claim]) -> "Batch":
        """Return the batch of these claims."""
        return cls(order, pickle.dumps([(claim.token, claim.row) for claim in claims]))

    def __str__(self) -> str:
        return self.order.component


class Journal(NamedTuple):
    """The outcomes that a helper process wrote down for a batch.

    `ending` is what befell the Item after the last one that was written down.
    """

    written: bytes
    ending: Fault | None
    seconds: float

    def outcomes(self, count: int) -> list[Outcome]:
        """Return an outcome for each of the batch's Items."""
        found: list[Outcome] = []
        stream = io.BytesIO(self.written)
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                entry = pickle.load(stream)
                found.append(Done._make(entry) if isinstance(entry, tuple) else entry)
        found += [self.ending] if self.ending else []
        return (found + [Unfinished.NOT_STARTED] * count)[:count]


_idle: list[tuple[str, float, Helper]] = []
_idle_lock = threading.Lock()


def work_on(batch: Batch) -> Journal:
    """Run a component on a batch.

    Raises if the component cannot be loaded here, which is no fault of any Item.
    """
    order = batch.order
    helper = _take_idle(order.run)
    scratch = scratch_path()
    started, problem, ending = time.monotonic(), None, None
    with tempfile.TemporaryFile() as file:
        end_of_batch = file.write(pickle.dumps((batch, scratch)))
        file.flush()
        is_stuck = _watch(file, end_of_batch, order.timeout_seconds)
        try:
            working = helper or Helper(quiet=False)
            problem = working.call(_work, file, seconds=_LOADING_SECONDS, give_up=is_stuck)
            with _idle_lock:
                _idle.append((order.run, time.monotonic(), working))
        except HelperEndedError as error:
            shutil.rmtree(scratch, ignore_errors=True)
            ending = _ending(error, order)
        written = os.pread(file.fileno(), os.fstat(file.fileno()).st_size, end_of_batch)
    if written:
        return Journal(written.removeprefix(_LOADED), ending, time.monotonic() - started)
    if helper and ending:  # it died while it was idle
        return work_on(batch)
    raise StackroomError(
        f"A worker cannot load {order.component}: {problem or (ending and ending.message)}",
        "Install the component's package on every worker.",
    )


def _watch(journal: BinaryIO, empty_size: int, timeout: float) -> Callable[[], bool]:
    """A second guard, for a component whose own use of alarms has cancelled the helper's."""
    first_seen: dict[int, float] = {}

    def is_stuck() -> bool:
        size, now = os.fstat(journal.fileno()).st_size, time.monotonic()
        return now - first_seen.setdefault(size, now) > (timeout if size > empty_size else _LOADING_SECONDS)

    return is_stuck


def _ending(error: HelperEndedError, order: ComponentJob) -> Fault:
    if error.timed_out:
        return Fault(
            f"It did not finish in {order.timeout_seconds:g} seconds, and was ended.",
            f"Raise components.{order.component}.timeout_seconds if it needs longer.",
        )
    return Crash(f"The component's process died ({error}).", "Check the Item's files, and the memory.")


def _take_idle(run: str) -> Helper | None:
    """A helper serves one run, so a new run gets the component's code and settings afresh."""
    with _idle_lock:
        for entry in list(_idle):
            its_run, since, helper = entry
            if its_run == run:
                _idle.remove(entry)
                return helper
            if time.monotonic() - since > _IDLE_SECONDS:
                _idle.remove(entry)
                helper.close()
    return None


@atexit.register
def close_helpers(run: str | None = None) -> None:
    """End the idle helper processes of a run, or of all runs."""
    with _idle_lock:
        for entry in [entry for entry in _idle if run in (None, entry[0])]:
            _idle.remove(entry)
            entry[2].close()


_loaded: dict[str, Component] = {}


def _work(file: BinaryIO) -> str | None:
    """Runs in the helper. Returns why the component could not be loaded."""
    outlast_readers()
    (order, items), scratch = pickle.loads(file.read())
    if order.component not in _loaded:
        try:
            _loaded[order.component] = load_components(order.settings).get(order.component)
        except StackroomError as error:
            return error.message
    component, journal = _loaded[order.component], file.fileno()
    takes_context, deadline = component.takes_context, time.monotonic() + order.batch_seconds
    os.write(journal, _LOADED)
    for token, row in pickle.loads(items):
        limit_time(order.timeout_seconds)
        context = (
            Context(order.access, scratch, (component.name, row[0], token), order.collections)
            if takes_context
            else None
        )
        outcome = _attempt(component, row, context)
        # A plain tuple is read back several times faster than one that names its class.
        os.write(journal, pickle.dumps(tuple(outcome) if isinstance(outcome, Done) else outcome))
        # After an error the run decides whether it is an outage, before more Items meet it.
        if isinstance(outcome, Fault) or time.monotonic() > deadline:
            break
    return None


def _attempt(component: Component, row: ItemRow, context: Context | None) -> Outcome:
    started = time.time()
    try:
        result = component.function(Item.of(row), context) if context else component.function(Item.of(row))
        if isinstance(result, Later):
            return Later(result.seconds)
        outputs = stage_outputs(context) if context else ()
        if result is None:
            return Done(SUCCESS, started, time.time(), outputs=outputs)
        return _done(result, started, component.settings.max_findings)._replace(outputs=outputs)
    except (StackroomError, OSError) as error:
        known = Fault.of(error)
        return Fault(known.message, known.remedy, trace=traceback.format_exc())
    except BaseException as error:  # noqa: BLE001 - it is the user's code, and may even call sys.exit
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{os.path.basename(frame.filename)}, line {frame.lineno}"
        return Fault(f"{type(error).__name__}: {error} ({where}).", _MEND, trace=traceback.format_exc())
    finally:
        if context:
            clear_scratch(context)


def _done(result: object, started: float, most: int) -> Done:
    if not isinstance(result, Result):
        raise StackroomError(f"It returned a {type(result).__name__}.", "Return a Result, Later or None.")
    failures = list(result.failures)
    found = [*failures, *result.warnings]
    if not all(isinstance(finding, Finding) for finding in found):
        raise StackroomError("A failure or warning is not a Finding.", "Give a list of Findings.")
    # Plain text, whatever was given: history cannot be corrected, and the run lacks the user's classes.
    found = [Finding(*map(_plain, (one.code, one.subject, one.message, one.remedy))) for one in found]
    report = report_json(_plain(result.note), found, most)
    changes = stored_json(result.changes, "Result.changes")
    return Done(FAILURE if failures else SUCCESS, started, time.time(), report, changes, found[:most])


def _plain(value: object) -> str:
    return "" if value is None else str.__str__(str(value))

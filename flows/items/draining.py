"""One run of a component: hands its queue to the workers in batches, and settles what comes back."""

import logging
import math
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace

from flows.items.queue import Queue
from flows.preservation.holdings import read_collections
from flows.runtime import policies
from flows.runtime.executor import cores
from flows.runtime.orchestration import task
from flows.runtime.retries import NO_RETRY
from flows.runtime.run import Run
from flows.runtime.stopping import STOPPED
from tasks.common.errors import KILLED_ITS_WORKER, Fault
from tasks.common.findings import Finding
from tasks.common.settings import ItemSettings
from tasks.common.text import plural
from tasks.items.components.definition import Component
from tasks.items.components.outcomes import Claim, Done, Outcome, Unfinished
from tasks.items.components.registry import module_paths
from tasks.items.components.working import Batch, ComponentJob, Journal, close_helpers, work_on
from tasks.items.ledger import monitor, outages
from tasks.items.ledger.claiming import Claimer
from tasks.items.ledger.settling import Settled
from tasks.items.search.index import Index

# A batch doubles while it stays quick, so slow Items go singly and quick ones by the thousand.
_QUICK_BATCH_SECONDS = 1.0
_LONGEST_BATCH_SECONDS = 5.0
_LARGE_BATCH = 100
_MAX_BATCH = 1000
_log = logging.getLogger("stackroom")
_COUNTS = ("succeeded", "failed", "declined", "parked", "refused", "interrupted")


class ComponentRun:
    """One run of a component over the Items that are due."""

    def __init__(self, run: Run, component: Component, claimer: Claimer, index: Index | None) -> None:
        self._run, self._component, self._claimer, self._settings = (
            run,
            component,
            claimer,
            component.settings,
        )
        self._queue = Queue(run, component, claimer, index, self._before_a_pass, self._must_stop)
        self._running: dict[Future[Journal | Fault], list[Claim]] = {}
        self._unsettled: list[tuple[list[Claim], list[Outcome]]] = []
        self._deadline = time.monotonic() + self._settings.run_seconds
        self._halted, self._batch_size, self._done = False, 1, 0
        # Workers need neither the ledger's password nor Solr's.
        theirs = run.settings.model_copy(
            update={"ledger": None, "items": ItemSettings(modules=module_paths(run.settings))}
        )
        limits = (
            self._settings.timeout_seconds,
            min(_LONGEST_BATCH_SECONDS, self._settings.run_seconds),
        )
        collections = read_collections(run) if component.trigger.stored_files else None
        self._order = ComponentJob(
            claimer.lease.id, component.name, theirs, run.locate.s3_access, *limits, collections
        )

    def drain(self) -> None:
        """Work until no Item is due, the time is up, or the run is stopped."""
        name = self._component.name
        try:
            # Each component is a task of its own name. The ledger schedules the retries of its Items.
            task(name, NO_RETRY)(self._work_through)()
        finally:
            close_helpers(self._order.run)
        unstarted = list(self._queue.claims)
        self._claimer.settle(unstarted, [Unfinished.NOT_STARTED] * len(unstarted))
        if self._must_stop():
            self._run.summary.count(not_started=self._claimer.count_due())
        if self._run.stop.is_set():
            self._run.summary.stopped.append(STOPPED.about(f"the rest of {name}", STOPPED.meaning))
        elif self._must_stop() and not self._halted:
            self._run.summary.notes.append(
                f"The time of {name} is up. The next run takes what was not started."
            )

    def _work_through(self) -> None:
        name, total = self._component.name, self._claimer.count_due()
        _log.info("%s due for %s.", plural(total, "Item"), name)
        with self._run.context.progress(name, total) as show:
            while self._step():
                show(min(self._done, total - 1))
            if not self._must_stop():
                show(total)

    def _step(self) -> bool:
        """False once nothing is left to do."""
        self._fill_free_places()
        to_settle, self._unsettled = self._unsettled, []
        for batch, outcomes in to_settle:
            self._settle(batch, outcomes)
        for future in wait(self._running, timeout=1, return_when=FIRST_COMPLETED).done:
            batch = self._running.pop(future)
            outcomes = self._outcomes(batch, future.result())
            # A large batch takes as long to record as to do, so the next one starts first.
            if len(batch) >= _LARGE_BATCH and isinstance(outcomes[-1], Done):
                self._unsettled.append((batch, outcomes))
            else:
                self._settle(batch, outcomes)
            to_settle.append((batch, outcomes))
        return bool(self._running or to_settle)

    def _fill_free_places(self) -> None:
        while len(self._running) < self._settings.concurrency and not self._must_stop():
            batches = [*self._running.values(), *(batch for batch, _ in self._unsettled)]
            self._queue.refill({claim.item for batch in batches for claim in batch})
            if self._must_stop() or not (batch := self._next_batch()):
                return
            self._use_workers(len(batch))
            self._queue.note_progress()
            if batch := self._claimer.start(batch):
                self._running[self._run.executor.submit(work_on, Batch.of(self._order, batch))] = batch

    def _must_stop(self) -> bool:
        return self._halted or self._run.stop.is_set() or time.monotonic() > self._deadline

    def _before_a_pass(self) -> None:
        self._report(self._claimer.take_over())
        with self._run.ledger.database.reading() as transaction:
            pause = outages.pause_of(transaction, self._component.name)
        if pause and not self._halted:
            self._pause(f"until {monitor.when(pause.until)}", pause.error)

    def _use_workers(self, count: int) -> None:
        self._run.executor.connect()
        # One at a time leaves nothing to spread, and a worker a core would hold back more than that at once.
        if 1 < self._settings.concurrency <= cores():
            self._run.executor.expect(count, wait=False)

    def _next_batch(self) -> list[Claim]:
        """An Item that was under way at a death runs by itself, so that a second death is its own."""
        waiting = self._queue.claims
        if not waiting or any(batch[0].alone for batch in self._running.values()):
            return []
        if waiting[0].alone:
            return [] if self._running or self._unsettled else [waiting.popleft()]
        free = self._settings.concurrency - len(self._running)
        size, batch = min(self._batch_size, math.ceil(len(waiting) / free)), list[Claim]()
        while waiting and len(batch) < size and not waiting[0].alone:
            batch.append(waiting.popleft())
        return batch

    def _outcomes(self, batch: Sequence[Claim], journal: Journal | Fault) -> list[Outcome]:
        if journal == KILLED_ITS_WORKER:
            return [Unfinished.INTERRUPTED] * len(batch)
        if isinstance(journal, Fault):  # the workers are at fault, and no Item is
            self._run.summary.fail(self._component.name, journal)
            self._halted = True
            return [Unfinished.NOT_STARTED] * len(batch)
        outcomes = journal.outcomes(len(batch))
        is_quick = journal.seconds < _QUICK_BATCH_SECONDS
        if any(isinstance(outcome, Fault) for outcome in outcomes):
            self._batch_size = 1
        elif is_quick and len(batch) >= self._batch_size:
            self._batch_size = min(2 * self._batch_size, _MAX_BATCH)
        elif not is_quick:
            self._batch_size = max(1, int(len(batch) * _QUICK_BATCH_SECONDS / journal.seconds))
        return outcomes

    def _settle(self, batch: Sequence[Claim], outcomes: Sequence[Outcome]) -> None:
        settled = self._claimer.settle(batch, outcomes, requeue=True)
        if unstarted := set(settled.unstarted):
            self._queue.claims.extendleft(claim for claim in reversed(batch) if claim.item in unstarted)
        self._done += len(batch) - len(unstarted)
        self._queue.note_progress()
        self._report(settled)

    def _report(self, settled: Settled) -> None:
        """The summary lists only so many findings; the ledger has them all."""
        summary = self._run.summary
        summary.count(**{name: count for name in _COUNTS if (count := getattr(settled, name))})
        summary.count(errors=len(settled.errors))
        for item, fault in settled.errors:
            _log.info("Error in %s: %s", item, fault.message)
            _log.debug("%s", fault.trace)
            if len(summary.failures) < policies.MAX_FINDINGS_IN_A_SUMMARY:
                summary.fail(item, fault)
        for item, finding in settled.findings[
            : max(0, policies.MAX_FINDINGS_IN_A_SUMMARY - len(summary.findings))
        ]:
            subject = item if finding.subject in ("", item) else f"{item}: {finding.subject}"
            summary.findings.append(replace(finding, subject=subject))
        if settled.pause:
            self._pause(f"for {self._settings.pause_seconds:g} seconds", settled.pause)

    def _pause(self, length: str, error: str) -> None:
        name, self._halted = self._component.name, True
        message = f"It is paused {length}, after a streak of errors. The last: {error}"
        remedy = (
            f"Mend the cause. It goes on by itself, or now with `stackroom components run {name} --resume`."
        )
        self._run.summary.stopped.append(Finding("stopped", name, message, remedy))

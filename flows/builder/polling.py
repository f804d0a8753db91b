"""The poll: takes the packages that are ready, and completes the items that need more work."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import islice
from typing import TypeVar

from flows.builder.requests import LibraryRequest, PollRequest
from flows.builder.site import Site, folders_of, library_today, open_site
from flows.builder.tiling import tile_pages
from flows.builder.workers import ExecutorWorkers
from flows.preservation.hooks import replicate
from flows.runtime import policies
from flows.runtime.executor import InterruptedWorkError, cores
from flows.runtime.orchestration import Task, flow, task
from flows.runtime.run import start_run
from flows.runtime.stopping import STOPPED, STOPPED_BY_A_SIGNAL
from tasks.builder.catalogue import Catalogue, Operation, queries
from tasks.builder.catalogue.volume import Volume
from tasks.builder.derivatives import programs
from tasks.builder.findings import located
from tasks.builder.folders import ROLES
from tasks.builder.gate import rescreening
from tasks.builder.identifiers import Key
from tasks.builder.idle import find_idle
from tasks.builder.intake.claiming import claim_ready, next_batch
from tasks.builder.intake.dfg.assigning import ExportAssigner
from tasks.builder.intake.moving import Mover
from tasks.builder.intake.processing import ClaimedPackage, in_processing
from tasks.builder.intake.sheets.taking import BatchTaker
from tasks.builder.loading import journal
from tasks.builder.loading.handling import Handler
from tasks.builder.loading.inputs import LoadContext
from tasks.builder.loading.reading import read_claimed
from tasks.builder.loading.refreshing import refresh
from tasks.builder.loading.results import HELD, HandlingResult
from tasks.builder.mets.document import PackageClass
from tasks.common.errors import BlockedError, Fault
from tasks.common.processes.batches import attempt, batched
from tasks.common.storage.staging import Staging
from tasks.common.summary import Summary
from tasks.common.text import plural
from tasks.items.preservation.settings import PreservationSettings

Unit = TypeVar("Unit")

# Items go on the web after each batch, so a backlog appears as it is worked off.
_PACKAGES_PER_BATCH = 48
_MOST_AT_ONCE = 16
_log = logging.getLogger("stackroom")


@dataclass(frozen=True, slots=True)
class _Stopped:
    """A signal or the operator stopped the work on a package. Its finished pages are kept."""

    reason: str


# None is the result of a delete that has been put off until the loads of its batch are done.
_Results = Sequence[HandlingResult | _Stopped | Fault | None]


@flow(name="builder-poll")
def poll(request: PollRequest) -> Summary:
    """Load the packages that are ready, carry out deletes, and complete the items that need work."""
    with start_run("builder-poll", request) as run:
        run.summary.count(
            loaded=0, refused=0, deleted=0, refreshed=0, waiting=0, pages_made=0, pages_reused=0
        )
        if idle := find_idle(folders_of(run, request, ROLES), library_today(run)):
            run.summary.findings += idle.strays
            _report_incomplete_items(idle.catalogue, run.summary)
        elif not (site := open_site(run, request, ROLES)).is_halted(Operation.PAUSE):
            _Poll(site).carry_out(request)
        run.stores_its_summary = not run.summary.is_empty
    return run.summary


def screen_a_batch(site: Site, request: LibraryRequest) -> None:
    """Screen as many of the items that await it as a poll would, unless polls are paused."""
    if site.catalogue.has_any(*rescreening.UNSCREENED) and site.catalogue.operation is Operation.STANDARD:
        _Poll(open_site(site.run, request, ROLES)).screen_only()


class _Poll:
    def __init__(self, site: Site) -> None:
        self._site, self._run, self._summary = site, site.run, site.summary
        self._library, self._catalogue = site.library, site.catalogue
        self._workers = ExecutorWorkers(site.run.executor, partial(self._reason_to_stop, Operation.ABORT))
        self._mover = Mover(site.library.resources, site.run.locate)
        preservation = partial(replicate, site.run), PreservationSettings.of(site.run.settings).clamd
        self._context = LoadContext(
            site.library, site.catalogue, self._workers, site.run.folders.check, *preservation
        )
        self._handler = Handler(self._context, self._mover)
        self._roots = [self._library.resources, *(folder.processing for folder in self._library.folders)]
        if self._library.archive:
            self._roots.append(self._library.archive)
        # Items with a package that is still in processing. Nothing may overtake it.
        self._blocked: set[str] = set()
        self._half_moved: dict[str, Fault] = {}

    def carry_out(self, request: PollRequest) -> None:
        started = date.today()
        with self._run.folders.lock(*self._roots):
            self._recover()
            journal.clear_finished(self._library, self._catalogue)
            loaded = self._load_all(self._claim(request))
            self._complete_all()
            self._screen_some()
            self._site.catch_up()
            self._site.unlist_the_withdrawn()
            self._tile(loaded)
            self._site.report_solr()
            _report_incomplete_items(self._catalogue, self._summary)
            self._site.log.write_faults(self._summary.failures)
            with self._site.web():
                self._site.publish_logs(started)
                self._clear_staging()
        if self._summary.rows and not (self._summary.flow_run_id or "site_maps" in self._summary.counts):
            self._summary.notes.append(
                "`stackroom builder feeds` brings the lists, feeds and site maps up to date."
            )

    def screen_only(self) -> None:
        """Screen one batch, and take no package."""
        with self._run.folders.lock(*self._roots):
            self._recover()
            self._blocked |= {one.item for folder in self._library.folders for one in in_processing(folder)}
            self._screen_some()

    @task("finish what was interrupted")
    def _recover(self) -> None:
        """Finish the moves and publications that an earlier run left half done."""
        self._half_moved = self._mover.recover()
        with self._site.web():
            self._clear_staging()

    def _clear_staging(self) -> None:
        # Needs the lock on the web folder too: its holder may be staging a page among the resource folders.
        for root in self._roots:
            Staging(root).recover()

    @task("take packages")
    def _claim(self, request: PollRequest) -> list[ClaimedPackage]:
        """Move the packages that are ready from inbound to processing."""
        settings, summary = self._library.settings, self._summary
        settle = settings.settle_seconds if request.settle is None else request.settle
        most, claimed = request.most or settings.packages_a_poll, list[ClaimedPackage]()
        self._half_moved = self._mover.recover()
        taker = BatchTaker(self._library, self._catalogue, self._mover, summary)
        for folder in self._library.folders:
            room = None if most is None else most - len(claimed)
            claims = claim_ready(
                folder,
                self._mover,
                settings,
                settle_seconds=settle,
                room=room,
                half_moved=self._half_moved,
                taker=taker,
            )
            claimed += claims.in_processing
            self._half_moved = claims.half_moved
            summary.count(waiting=claims.arriving + claims.deferred)
            summary.findings += claims.strays
            for subject, fault in claims.faults:
                summary.fail(subject, fault)
            if claims.arriving:
                summary.notes.append(
                    f"{plural(claims.arriving, 'package')} in {folder.inbound} may still be arriving."
                    f" A poll takes what no program has open, once it has not changed for {settle:g} seconds"
                    " (--settle)."
                )
        if taker.closed:
            self._site.catch_up(taker.closed)
        for place, fault in self._half_moved.items():
            summary.fail(place, fault)
        assigner = ExportAssigner(self._library, self._catalogue, summary)
        claimed = assigner.assign_all(claimed, self._half_moved)
        if assigner.closed:
            self._site.catch_up(assigner.closed)
        return claimed

    def _load_all(self, packages: list[ClaimedPackage]) -> list[Key]:
        loaded: list[Key] = []
        while packages:
            batch, later = next_batch(packages, self._blocked, _PACKAGES_PER_BATCH)
            self._summary.count(waiting=len(packages) - len(batch) - len(later))
            self._blocked |= {package.item for package in batch}
            deletes: list[ClaimedPackage] = []
            keys = self._run_each(self._load.bind(deletes), batch)
            keys += self._run_each(self._delete, sorted(deletes, key=lambda one: one.item), at_once=1)
            self._site.catch_up(keys)
            loaded += keys
            packages = later
        return loaded

    @task("load packages")
    def _load(self, deletes: list[ClaimedPackage], packages: Sequence[ClaimedPackage]) -> _Results:
        """Check each package, and load or refuse it. One that asks for a delete is put off."""
        return self._attempt(partial(self._handle, put_off=deletes), packages)

    @task("delete items")
    def _delete(self, packages: Sequence[ClaimedPackage]) -> _Results:
        """Carry out the packages that ask for a delete."""
        return self._attempt(self._handle, packages)

    def _handle(
        self, claimed: ClaimedPackage, put_off: list[ClaimedPackage] | None = None
    ) -> HandlingResult | None:
        if fault := self._half_moved.get(str(claimed.location)):
            raise BlockedError(f"It is only partly moved. {fault.message}", fault.remedy)
        package = read_claimed(self._context, claimed)
        if package.package_class is PackageClass.DELETE and put_off is not None:
            put_off.append(claimed)
            return None
        handled = self._handler.handle(claimed, package)
        if handled.result != HELD and not handled.kept_because:
            self._blocked.discard(claimed.item)
        return handled

    def _complete_all(self) -> None:
        installed: set[str] = set()
        has_asked, just_done = False, {row["package"] for row in self._summary.rows}
        for page in self._catalogue.pages(queries.MAY_NEED_WORK):
            if not has_asked and any(volume.owed for volume in page):
                [installed], has_asked = self._workers.map(programs.installed, [self._library.settings]), True
            due = [
                volume
                for volume in page
                if volume.id not in self._blocked
                and volume.needs_work(set() if volume.id in just_done else installed)
            ]
            if keys := self._run_each(self._complete, due):
                self._site.catch_up(keys)

    @task("complete items")
    def _complete(self, volumes: Sequence[Volume]) -> _Results:
        """Work on the items that staff have flagged or changed, or whose missing program is now there."""
        return self._attempt(partial(refresh, self._context), volumes)

    def _screen_some(self) -> None:
        if not self._catalogue.has_any(*rescreening.UNSCREENED):
            return
        chosen = rescreening.next_batch(self._library, self._catalogue, self._blocked)
        for batch in batched(chosen, _PACKAGES_PER_BATCH):
            self._run_each(self._screen, batch)
            self._site.catch_up([volume.key for volume in batch])
        self._summary.count(unscreened=self._catalogue.count(*rescreening.UNSCREENED))

    @task("screen items")
    def _screen(self, volumes: Sequence[Volume]) -> _Results:
        """Put the items that were loaded before today's checks through them."""
        return self._attempt(partial(refresh, self._context), volumes)

    def _tile(self, loaded: Collection[Key]) -> None:
        """Tile all that this poll's packages lack, and then some pages of other items."""
        if not self._summary.stopped:
            is_paused = self._catalogue.operation is not Operation.STANDARD
            most = 0 if is_paused else self._library.settings.tilings_a_poll
            tile_pages(self._site, loaded, most, self._workers.reason_to_stop)

    def _run_each(
        self, step: Task[[Sequence[Unit]], _Results], units: Sequence[Unit], at_once: int = 0
    ) -> list[Key]:
        """Run a task on a few packages or items at a time, and return the items that changed."""
        executor, keys = self._run.executor, list[Key]()

        def record(unit: Unit, result: HandlingResult | _Stopped | None) -> None:
            if isinstance(result, _Stopped):
                self._summary.stopped.append(STOPPED.about(_label(unit), result.reason))
            elif result:
                self._record(result)
                if result.key and result.changes_the_outputs:
                    keys.append(result.key)

        executor.connect()
        executor.run_batches(
            step,
            units,
            on_result=record,
            batch_size=1,
            label=_label,
            before_retry=self._recover,
            batches_at_once=at_once or min(_MOST_AT_ONCE, 1 + (executor.worker_count or cores())),
        )
        return keys

    def _attempt(self, work: Callable[[Unit], HandlingResult | None], units: Sequence[Unit]) -> _Results:
        """Work on each unit in this process; its files and pages go to the workers."""

        def unless_stopped(unit: Unit) -> HandlingResult | _Stopped | None:
            try:
                reason = self._reason_to_stop(Operation.PAUSE, Operation.ABORT, Operation.NO_BUILDING)
                return _Stopped(reason) if reason else work(unit)
            except InterruptedWorkError as error:
                return _Stopped(str(error))

        return [attempt(unless_stopped, unit)[0] for unit in units]

    def _reason_to_stop(self, *flags: Operation) -> str:
        if self._run.stop.is_set():
            return STOPPED_BY_A_SIGNAL
        operation = self._catalogue.operation
        return f"{operation}; run `stackroom builder resume` first." if operation in flags else ""

    def _record(self, handled: HandlingResult) -> None:
        _log.info("%s: %s", handled.name, handled.result)
        self._summary.count(**{handled.result: 1}, **handled.counts)
        self._summary.findings += located(handled.findings, handled.name)
        if handled.kept_because:
            self._summary.fail(handled.name, handled.kept_because)
        self._summary.rows.append(
            {
                "package": handled.name,
                "class": handled.package_class.value,
                "result": handled.result,
                "detail": handled.detail,
            }
        )


def _report_incomplete_items(catalogue: Catalogue, summary: Summary) -> None:
    summary.count(incomplete=catalogue.count(queries.INCOMPLETE))
    for volume in islice(catalogue.select(queries.BLOCKED), policies.MAX_FINDINGS_IN_A_SUMMARY):
        summary.findings += volume.blockers()


def _label(unit: object) -> str:
    return unit.id if isinstance(unit, Volume) else str(unit)

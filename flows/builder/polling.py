"""The poll: takes the packages that are ready, and completes the items that need more work."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import TypeVar

import sqlalchemy as sa

from flows.builder.crew import Crew, InterruptedWorkError
from flows.builder.requests import LibraryRequest, PollRequest
from flows.builder.site import Site, open_site
from flows.runtime import policies
from flows.runtime.executor import cores
from flows.runtime.old_stage import Stage
from flows.runtime.orchestration import flow
from flows.runtime.run import start_run
from flows.runtime.stopping import STOPPED_BY_A_SIGNAL
from tasks.builder import handling, intake, journal, rescreening
from tasks.builder.catalogue import Operation
from tasks.builder.catalogue.schema import volumes
from tasks.builder.catalogue.volume import Volume
from tasks.builder.files import programs
from tasks.builder.folders import ROLES
from tasks.builder.handling import Handled, Handler
from tasks.builder.identifiers import FIRST_VID, Key, parse_key
from tasks.builder.intake import Claimed
from tasks.builder.loading import Builder
from tasks.builder.mets.document import PackageClass
from tasks.builder.moving import Mover
from tasks.common.errors import RUN_AGAIN, BlockedError, Fault
from tasks.common.findings import Finding
from tasks.common.processes.batches import attempt, batched
from tasks.common.storage.staging import Staging
from tasks.common.summary import Summary
from tasks.common.text import plural

Unit = TypeVar("Unit")

# Items go on the web after each wave of this many packages, so a backlog appears as it is worked off.
_PACKAGES_A_WAVE = 48
_MOST_AT_ONCE = 16
_log = logging.getLogger("stackroom")


@dataclass(frozen=True, slots=True)
class _Stopped:
    reason: str


@dataclass(frozen=True, slots=True)
class _Later:
    """A delete waits until the loads of its wave are done."""


@flow(name="builder-poll")
def poll(request: PollRequest) -> Summary:
    """Loads the packages that are ready, carries out deletes, and completes the items that need work."""
    with start_run("builder-poll", request) as run:
        site = open_site(run, request, ROLES)
        run.summary.count(
            loaded=0, refused=0, deleted=0, refreshed=0, waiting=0, pages_made=0, pages_reused=0
        )
        if not site.is_halted(Operation.PAUSE):
            _Poll(site, request).carry_out()
        run.stores_its_summary = not run.summary.is_empty
    return run.summary


def screen_a_batch(site: Site, request: LibraryRequest) -> None:
    """Screens as many of the items that await it as a poll would, unless polls are paused."""
    if site.catalogue.has_any(*rescreening.UNSCREENED) and site.catalogue.operation is Operation.STANDARD:
        _Poll(open_site(site.run, request, ROLES), PollRequest()).screen_only()


class _Poll:
    def __init__(self, site: Site, request: PollRequest) -> None:
        self._site, self._run, self._summary, self._request = site, site.run, site.summary, request
        self._library, self._catalogue = site.library, site.catalogue
        self._crew = Crew(site.run, partial(self._reason_to_stop, Operation.ABORT))
        self._mover = Mover(site.library.resources, site.run.locate)
        self._handler = Handler(
            Builder(site.library, site.catalogue, self._crew, site.run.folders.check), self._mover
        )
        self._roots = [self._library.resources, *(folder.processing for folder in self._library.folders)]
        self._roots += [self._library.archive] if self._library.archive else []
        # Items with a package that is still in processing. Nothing may overtake it.
        self._behind: set[str] = set()
        self._half_moved: dict[str, Fault] = {}

    def carry_out(self) -> None:
        run, started = self._run, date.today()
        with run.folders.lock(*self._roots):
            run.task("finish what was interrupted", self._recover)
            journal.clear_finished(self._library, self._catalogue)
            for wave in self._waves(run.task("take packages", self._claim)):
                self._load(wave)
            self._complete_items()
            self._screen_a_batch()
            self._site.catch_up()
            self._site.unlist_the_withdrawn()
            self._site.report_solr()
            self._report_debts()
            self._log_faults()
            with self._site.web():
                self._site.publish_logs(started)
                self._clear_staging()
        if self._summary.rows and not (self._summary.flow_run_id or "site_maps" in self._summary.counts):
            self._summary.notes.append(
                "`stackroom builder feeds` brings the lists, feeds and site maps up to date."
            )

    def screen_only(self) -> None:
        """Screens one batch, and takes no package."""
        with self._run.folders.lock(*self._roots):
            self._run.task("finish what was interrupted", self._recover)
            waiting = (one for folder in self._library.folders for one in intake.in_processing(folder))
            self._behind |= set(map(_item_of, waiting))
            self._screen_a_batch()

    def _screen_a_batch(self) -> None:
        """Puts items that were loaded before today's checks through them."""
        if not self._catalogue.has_any(*rescreening.UNSCREENED):
            return
        batch = rescreening.next_batch(self._library, self._catalogue, self._behind)
        for some in batched(batch, _PACKAGES_A_WAVE):
            self._stage("screen", self._handler.refresh, some)
            self._site.catch_up([volume.key for volume in some])
        self._summary.count(unscreened=self._catalogue.count(*rescreening.UNSCREENED))

    def _reason_to_stop(self, *flags: Operation) -> str:
        if self._run.stop.is_set():
            return STOPPED_BY_A_SIGNAL
        operation = self._catalogue.operation
        return f"{operation}; run `stackroom builder resume` first." if operation in flags else ""

    def _recover(self) -> None:
        self._half_moved = self._mover.recover()
        with self._site.web():
            self._clear_staging()

    def _clear_staging(self) -> None:
        """Needs the web folder too: whoever holds that may be staging a page among the resource folders."""
        for root in self._roots:
            Staging(root).recover()

    def _claim(self) -> list[Claimed]:
        settings = self._library.settings
        settle = settings.settle_seconds if self._request.settle is None else self._request.settle
        most, claimed = self._request.most or settings.packages_a_poll, list[Claimed]()
        self._half_moved = self._mover.recover()
        for folder in self._library.folders:
            found, taken = intake.survey(folder, settle, settings), intake.packages_in(folder.processing)
            ready = found.ready[: most and max(0, most - len(claimed) - len(taken))]
            for delivery in ready:
                if delivery.path and str(folder.inbound / delivery.path) in self._half_moved:
                    continue
                result, _ = attempt(partial(intake.claim, folder, mover=self._mover, taken=taken), delivery)
                if isinstance(result, Fault):
                    self._summary.fail(delivery.name, result)
                    self._half_moved = self._mover.recover()
            intake.tidy(folder, ready, settle)
            self._summary.count(waiting=len(found.waiting) + len(found.ready) - len(ready))
            self._summary.findings += found.strays
            for closed, fault in found.closed.items():
                self._summary.fail(closed, fault)
            if found.waiting:
                self._summary.notes.append(
                    f"{plural(len(found.waiting), 'package')} in {folder.inbound} may still be arriving."
                    f" A poll takes what no program has open, once it has not changed for {settle:g} seconds"
                    " (--settle)."
                )
            claimed += intake.in_processing(folder)
        for place, fault in self._half_moved.items():
            self._summary.fail(place, fault)
        return claimed

    def _waves(self, packages: list[Claimed]) -> Iterator[list[Claimed]]:
        """No two packages of a wave are for one item."""
        while packages:
            wave, later = dict[str, Claimed](), []
            for package in packages:
                if (item := _item_of(package)) in self._behind:
                    self._summary.count(waiting=1)
                elif item in wave or len(wave) == _PACKAGES_A_WAVE:
                    later.append(package)
                else:
                    wave[item] = package
            yield list(wave.values())
            packages = later

    def _load(self, wave: list[Claimed]) -> None:
        self._behind |= set(map(_item_of, wave))
        deletes, keys = list[Claimed](), list[Key]()

        def load(claimed: Claimed, deleting: bool = False) -> Handled | _Later:
            if fault := self._half_moved.get(str(claimed.location)):
                raise BlockedError(f"It is only partly moved. {fault.message}", fault.remedy)
            package = self._handler.read(claimed)
            if package.package_class is PackageClass.DELETE and not deleting:
                deletes.append(claimed)
                return _Later()
            handled = self._handler.handle(claimed, package)
            if handled.result != handling.HELD:
                self._behind.discard(_item_of(claimed))
            return handled

        keys += self._stage("load", load, wave)
        keys += self._stage("delete", partial(load, deleting=True), sorted(deletes, key=_item_of), at_once=1)
        self._site.catch_up(keys)

    def _stage(
        self, name: str, work: Callable[[Unit], Handled | _Later], units: Sequence[Unit], at_once: int = 0
    ) -> list[Key]:
        """Returns the items that changed."""
        keys: list[Key] = []

        def one(unit: Unit) -> Handled | _Later | _Stopped:
            try:
                reason = self._reason_to_stop(Operation.PAUSE, Operation.ABORT, Operation.NO_BUILDING)
                return _Stopped(reason) if reason else work(unit)
            except InterruptedWorkError as error:
                return _Stopped(str(error))

        def take(unit: Unit, result: Handled | _Later | _Stopped) -> None:
            if isinstance(result, _Stopped):
                self._summary.stopped.append(Finding("stopped", _label(unit), result.reason, RUN_AGAIN))
            elif isinstance(result, Handled):
                self._take(result)
                keys.extend([result.key] if result.key and result.result != handling.REFUSED else [])

        self._run.executor.connect()
        width = at_once or min(_MOST_AT_ONCE, 1 + (self._run.executor.worker_count or cores()))
        Stage(
            self._run,
            name,
            lambda lot: [attempt(one, unit)[0] for unit in lot],
            take,
            1,
            _label,
            before_retry=self._recover,
            lots_at_once=width,
        ).process(units)
        return keys

    def _take(self, handled: Handled) -> None:
        _log.info("%s: %s", handled.name, handled.result)
        self._summary.count(**{handled.result: 1}, **handled.counts)
        self._summary.findings += handling.located(handled.findings, handled.name)
        self._summary.rows.append(
            {
                "package": handled.name,
                "class": handled.package_class.value,
                "result": handled.result,
                "detail": handled.detail,
            }
        )

    def _complete_items(self) -> None:
        installed: set[str] | None = None
        just_done = {row["package"] for row in self._summary.rows}
        for page in self._catalogue.pages(volumes.c.done == sa.false(), ~volumes.c.deleted, _MAY_NEED_WORK):
            if installed is None and any(volume.owed for volume in page):
                [installed] = self._crew(programs.installed, [self._library.settings])
            due = [
                volume
                for volume in page
                if volume.id not in self._behind
                and _needs_work(volume, set() if volume.id in just_done else installed)
            ]
            if keys := self._stage("complete", self._handler.refresh, due):
                self._site.catch_up(keys)

    def _report_debts(self) -> None:
        self._summary.count(incomplete=self._catalogue.count(volumes.c.done == sa.false()))
        stuck = self._catalogue.select(volumes.c.done == sa.false(), _HAS_DEBTS)
        for volume, _ in zip(stuck, range(policies.MAX_FINDINGS_IN_A_SUMMARY), strict=False):
            self._summary.findings += volume.debts()

    def _log_faults(self) -> None:
        for failure in list(self._summary.failures):
            key = parse_key(intake.delivered_name(failure.subject.rpartition(" ")[2]))
            detail = f"{failure.subject}: {failure.message}"
            self._site.log.write(
                "A system fault; the next poll tries again.", key, detail=detail, failed=True
            )


_IS_OWED = sa.cast(volumes.c.owed, sa.Text) != "[]"
_HAS_DEBTS = _IS_OWED | (volumes.c.attention != "")
_MAY_NEED_WORK = (volumes.c.flags > 0) | ((volumes.c.attention == "") & (volumes.c.records_due | _IS_OWED))


def _needs_work(volume: Volume, installed: set[str] | None) -> bool:
    return bool(volume.flags or volume.records_due) or any(
        set(one) <= (installed or set()) for one in volume.owed
    )


def _item_of(package: Claimed) -> str:
    return str(parse_key(package.name) or parse_key(f"{package.name}_{FIRST_VID}") or package.name)


def _label(unit: object) -> str:
    return unit.id if isinstance(unit, Volume) else str(unit)

"""Packaging: from the folders of titles and days to SIPs, ready or for review."""

import logging
import threading
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from flows.newspapers import inputs
from flows.newspapers.history import History
from flows.newspapers.listing import Part
from flows.newspapers.ordering import order_for
from flows.newspapers.requests import PackageRequest, RunRequest
from flows.newspapers.sorting import sort
from flows.newspapers.thumbnails import draw_pages
from flows.runtime import policies
from flows.runtime.locations import source_folder
from flows.runtime.old_stage import Stage
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from tasks.common.dates import DateRange
from tasks.common.errors import Fault
from tasks.common.processes.batches import attempt, in_threads
from tasks.common.storage import Entry, Location, Write
from tasks.common.summary import Summary
from tasks.items.model import Item, StoredFolder
from tasks.newspapers import findings, layout, unsorted
from tasks.newspapers.decisions import DECIDED, Decided
from tasks.newspapers.issues import kept_sips, was_restarted
from tasks.newspapers.left_behind import LeftBehind
from tasks.newspapers.names import Unit, compact_date, unit_of_sip
from tasks.newspapers.packaging.assemble import thumbnail_page
from tasks.newspapers.packaging.carry_out import carry_out
from tasks.newspapers.packaging.decide import Plan, decide
from tasks.newspapers.packaging.order import PackagingOrder
from tasks.newspapers.packaging.pages import page_work, read_page
from tasks.newspapers.packaging.surroundings import OtherIssues
from tasks.newspapers.packaging.survey import Assignment, Survey, survey
from tasks.newspapers.records import UnitRecord
from tasks.newspapers.routing import Router
from tasks.newspapers.sheet.titles import Titles
from tasks.newspapers.thumbnail_pages import ThumbnailPage
from tasks.newspapers.uploads import STALLED_SECONDS, seconds_since
from tasks.newspapers.verdicts import Facts, FileFacts

_log = logging.getLogger("stackroom")
_READERS = 16
_PLACES = ("sorted", "ready", "review", "filed", "records", "spreadsheet", "supplements", "page_unavailable")


@flow(name="newspapers-package")
def package_issues(request: PackageRequest) -> Summary:
    """Makes each sorted issue into SIPs: ready for Rosetta, or for review."""
    with start_run("newspapers-package", request) as run:
        titles = inputs.checked_titles(run, request)
        order = order_for(run, request, request.settle, sorts=False)
        Packaging(run, request, order, titles).package()
    return run.summary


@flow(name="newspapers-run")
def sort_and_package(request: RunRequest) -> Summary:
    """Takes a delivery from the FTP folder to SIPs: sorts the pages, then packages the issues."""
    with start_run("newspapers-run", request) as run:
        Delivery.prepare(run, request).take(request)
    return run.summary


@dataclass
class Delivery:
    run: Run
    titles: Titles
    order: PackagingOrder

    @classmethod
    def prepare(cls, run: Run, request: RunRequest) -> "Delivery":
        # What sorting has just copied is whole, however new; it names the issues that must wait.
        titles = inputs.checked_titles(run, request)
        source_folder(run.summary, inputs.required(run, request, "ftp"))
        return cls(run, titles, order_for(run, request, settle=0, sorts=True))

    def take(self, request: RunRequest, part: Part | None = None) -> None:
        run, order = self.run, self.order
        # All at once, so that a backlog cannot come between sorting and packaging.
        with run.folders.lock(order.source, order.ready.root, order.review.root):
            sorting = sort(run, request, self.titles, order.neighbours, part)
            held, planned, left = sorting.incomplete, sorting.planned, sorting.left
            del sorting
            Packaging(run, request, order, self.titles, planned, left).package(held)


def sorted_units(run: Run, source: Location, days: DateRange, ours: Collection[str] = ()) -> set[Unit]:
    units = set()
    for name in source.folders():
        if (day := compact_date(name)) is None:
            if not name.startswith(".") and not any(path.startswith(f"{name}/") for path in ours):
                run.summary.findings.append(findings.NOT_IN_AN_ISSUE_FOLDER.about(source / name))
        elif day in days:
            units |= {Unit(day, code) for code in (source / name).folders()}
    return units


@dataclass
class Packaging:
    """`planned` has the pages that a dry run of sorting would have added to each unit.

    `left` is what this run's sorting left behind.
    """

    run: Run
    request: PackageRequest
    order: PackagingOrder
    titles: Titles
    planned: Mapping[Unit, list[Entry]] = field(default_factory=dict)
    left: LeftBehind | None = None
    in_ready: dict[Unit, list[str]] = field(default_factory=dict)
    in_review: dict[Unit, list[str]] = field(default_factory=dict)
    piles: dict[str, unsorted.Pile] = field(default_factory=dict)
    adopted: dict[Unit, unsorted.Adopted] = field(default_factory=dict)
    drawing: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self._history = History(self.run, self.order.neighbours)

    def package(self, held: Collection[Unit] = (), only: set[Unit] | None = None) -> None:
        run, order, ready, review = self.run, self.order, self.order.ready.root, self.order.review.root
        run.summary.count(sips_made_ready=0, sips_made_for_review=0, sips_unchanged=0)
        with run.folders.lock(ready, review):
            run.task("look at the output folders", self.prepare)
            units = run.task("list the issues", self._units) if only is None else only
            unfinished = self.others.unfinished.items()
            held = {
                *held,
                *(unit for unit, page in unfinished if seconds_since(page.since) < STALLED_SECONDS),
            }
            for unit in units.intersection(held):
                run.summary.findings.append(
                    findings.STILL_ARRIVING.about(unit, "Not all its pages were sorted.")
                )
            self._history.note_arriving(held)
            _log.info("Packaging %d issue folders from %s.", len(units), order.source)
            run.executor.connect()
            workers = run.executor.worker_count
            lot_size = max(
                policies.FOLDERS_PER_BATCH,
                run.executor.concurrency // 8,
                policies.FOLDERS_PER_WORKER * workers,
            )
            stage = Stage(
                run, "package", self.work, self.take, lot_size, str, ready / layout.STOP, self.prepare
            )
            stage.process(sorted(units.difference(held)))
            run.task("clear staging", self.recover)

    def _units(self) -> set[Unit]:
        order, days = self.order, self.request.days
        if not order.dry_run:
            self._history.remember({name: inputs.optional(self.run, self.request, name) for name in _PLACES})
            self._history.note_cleared(order, self._history.in_review())
        ours = inputs.outside(order.source, order.ready.root, order.review.root, order.filed)
        units = sorted_units(self.run, order.source, days, ours)
        units |= self.planned.keys() | {unit for unit in self.adopted if unit.day in days}
        # After --move, an issue in review may have no folder left in the source.
        units |= self._ours_among(self.in_review.keys() - units)
        # So may one whose SIP is to be recalled, or whose run was interrupted before the ledger heard of it.
        only_in_ready = self._history.items(self.in_ready.keys() - units)
        return units | {
            unit
            for unit, item in only_in_ready.items()
            if DECIDED in item.events
            or not {path.partition("/")[2] for path in self.in_ready[unit]}
            <= set(item.content.get("ready", []))
        }

    def _ours_among(self, units: set[Unit]) -> set[Unit]:
        """Another collection may share the review folder. A record that names none goes by the title."""
        items, order = self._history.items(units), self.order
        owners = in_threads(order.records.collection_of, strange := [*units - items.keys()], _READERS)
        theirs = {
            unit
            for unit, owner in zip(strange, owners, strict=True)
            if owner != order.collection and (owner in order.neighbours or unit.code not in self.titles.codes)
        }
        if order.neighbours:
            theirs |= {unit for unit in items if order.records.collection_of(unit) in order.neighbours}
        return units - theirs

    def recover(self) -> None:
        def was_filed(target: Location) -> bool:
            unit = unit_of_sip(target.name)
            sips = self.order.records.packaged(unit) if unit else []
            return any(sip.name == target.name and sip.filed_at for sip in sips)

        if not self.order.dry_run:
            self.order.ready.recover(was_filed)
            self.order.review.recover()

    def prepare(self) -> None:
        self.recover()
        self.look_around()

    def look_around(self) -> None:
        order, router = self.order, Router(self.titles.codes, self.order.supplements)
        self.in_ready = layout.ready_sips(order.ready.root, self.request.days)
        self.in_review = layout.review_sips(order.review.root, self.request.days)
        self.piles = self._history.piles(order, router)
        self.adopted = unsorted.adoptions(self.piles)
        left = LeftBehind.in_all(order.source, self.left)
        self.others = OtherIssues(order, left, self.piles.values(), self.planned)

    def plan(self, found: Survey, facts: Facts) -> Plan:
        return decide(self.order, found, facts, self.others.of(found, facts))

    def work(self, lot: Sequence[Unit]) -> list[UnitRecord | Fault]:
        items = self._history.items(lot)
        free = [unit for unit in lot if not self._history.is_held(items.get(unit))]
        results = self._package(free, items)
        if not self.order.dry_run:
            self._record(results, items)
        return [results.get(unit, UnitRecord()) for unit in lot]

    def _record(self, results: dict[Unit, UnitRecord | Fault], items: Mapping[Unit, Item]) -> None:
        issues, updates = self._history.issues, []
        outdated = self._history.with_other_findings(results, items)
        news = {
            unit: record
            for unit, record in results.items()
            if isinstance(record, UnitRecord)
            and (unit in outdated or issues.is_news(record, items.get(unit)))
        }
        asked = [(unit, record.ready_seen) for unit, record in news.items()]
        find = partial(kept_sips, self.order.records, self.order.ready.root, self.order.access)
        for unit, sips in zip(news, self.run.executor.map(find, asked), strict=True):
            if isinstance(sips, Fault):
                results[unit] = sips
            else:
                updates.append(issues.packaged(unit, news[unit], items.get(unit), sips, self.order.flags))
        self._history.write(updates)

    def assignments(self, lot: Sequence[Unit], items: Mapping[Unit, Item]) -> list[Assignment]:
        decided, issues = self._history.decisions(items.values()), self._history.issues
        return [
            Assignment(
                unit,
                self.titles.rows_for(unit),
                self.in_ready.get(unit, []),
                self.in_review.get(unit, []),
                self.planned.get(unit, []),
                was_restarted(items.get(unit)),
                decided.get(issues.id(unit), Decided()).joined(adopted.decided),
                adopted,
                self._stored(items.get(unit)),
            )
            for unit in lot
            for adopted in [self.adopted.get(unit, unsorted.NOTHING)]
        ]

    def _stored(self, item: Item | None) -> dict[str, StoredFolder]:
        """The Item's SIPs that were made in this set of folders, and not in a trial elsewhere."""
        ours = tuple(f"{place}/" for _, place in self.order.places)
        return {name: one for name, one in item.files.items() if one.folder.startswith(ours)} if item else {}

    def _package(self, lot: Sequence[Unit], items: Mapping[Unit, Item]) -> dict[Unit, UnitRecord | Fault]:
        compute, order = self.run.executor, self.order
        surveyed = self._survey(self.assignments(lot, items))
        results = {
            unit: found for unit, found in zip(lot, surveyed, strict=True) if not isinstance(found, Survey)
        }
        plans = self._read_and_decide([found for found in surveyed if isinstance(found, Survey)], results)
        if order.dry_run:
            results |= {plan.found.unit: plan.record for plan in plans}
        else:
            plans = self._draw_thumbnails(plans, results)
            self.run.folders.check()
            done = compute.map(partial(carry_out, order), plans)
            results |= {plan.found.unit: record for plan, record in zip(plans, done, strict=True)}
        return results

    def _survey(self, assignments: Sequence[Assignment]) -> list[Survey | UnitRecord | Fault]:
        look = partial(survey, self.order)
        surveyed = list(self.run.executor.map(look, assignments))
        again = {
            position: assignment._replace(afresh=True)
            for position, (assignment, found) in enumerate(zip(assignments, surveyed, strict=True))
            if isinstance(found, UnitRecord) and self.others.may_release(assignment.unit, found)
        }
        for position, found in zip(again, self.run.executor.map(look, [*again.values()]), strict=True):
            surveyed[position] = found
        return surveyed

    def _read_and_decide(self, surveys: list[Survey], failed: dict[Unit, UnitRecord | Fault]) -> list[Plan]:
        pages = [work for found in surveys for work in page_work(found, self.order.dry_run)]
        self.run.executor.expect_copies(file for found in surveys for file in found.files.values())
        read = iter(self.run.executor.map(partial(read_page, self.order.reader), pages))
        whole = []
        for found in surveys:
            facts: dict[str, FileFacts] = {}
            for key, result in zip(found.files, read, strict=False):
                if isinstance(result, Fault):
                    failed[found.unit] = result
                else:
                    _log.debug("Read %s/%s: %s", found.unit, key, result.pdf.problem or f"MD5 {result.md5}")
                    facts[key] = result
            if found.unit not in failed:
                whole.append((found, facts))
        threads = min(_READERS, self.run.executor.concurrency)
        planned = in_threads(partial(attempt, lambda both: self.plan(*both)), whole, threads)
        plans = []
        for (found, _), (plan, _) in zip(whole, planned, strict=True):
            if isinstance(plan, Fault):
                failed[found.unit] = plan
            else:
                plans.append(plan)
        return plans

    def _draw_thumbnails(self, plans: list[Plan], failed: dict[Unit, UnitRecord | Fault]) -> list[Plan]:
        units, pages = [], []
        for plan in plans:
            for build in plan.builds:
                if target := thumbnail_page(build):
                    pdfs = [plan.found.files[page.key].location for page in build.job.pages]
                    units.append(plan.found.unit)
                    pages.append(ThumbnailPage(target, target.name, pdfs, Write.STAGE))
        if pages:
            with self.drawing:
                drawn = draw_pages(self.run, self.request.thumbnail_pages, pages)
            failed |= {unit: fault for unit, fault in zip(units, drawn, strict=True) if fault}
        return [plan for plan in plans if plan.found.unit not in failed]

    def take(self, unit: Unit, record: UnitRecord) -> None:
        summary = self.run.summary
        summary.findings += record.findings
        for outcome in record.outcomes:
            state = "review" if outcome.reasons else "ready"
            if outcome.action == "unchanged":
                summary.count(sips_unchanged=1)
            else:
                summary.count(**{"sips_made_for_review" if outcome.reasons else "sips_made_ready": 1})
                summary.count(pages_packaged=outcome.pages, bytes_packaged=outcome.bytes)
                _log.info("%s: %s in %s, %s", unit, outcome.action, state, outcome.path)
            if outcome.reasons or outcome.action != "unchanged":
                summary.rows.append(
                    {
                        "in": state,
                        "folder": outcome.path,
                        "action": outcome.action,
                        "pages": outcome.pages,
                        "bytes": outcome.bytes,
                        "reasons": ", ".join(outcome.reasons),
                    }
                )

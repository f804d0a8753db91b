"""Packaging: from the folders of titles and days to SIPs, ready or for review."""

import logging
import threading
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from flows.newspapers import inputs
from flows.newspapers.daily.configuring import packaging_config
from flows.newspapers.daily.listing import ListingPart
from flows.newspapers.daily.sorting import sort
from flows.newspapers.daily.thumbnails import draw_pages
from flows.newspapers.history import IssueLedger
from flows.newspapers.requests import PackageRequest, RunRequest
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
from tasks.newspapers import findings, layout
from tasks.newspapers.history.issue_items import kept_sips, was_restarted
from tasks.newspapers.history.packaging_record import IssueRecord
from tasks.newspapers.naming.names import IssueKey, compact_date, issue_of_sip
from tasks.newspapers.packaging.assemble import thumbnail_page
from tasks.newspapers.packaging.carry_out import carry_out
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.packaging.pages import page_work, read_page
from tasks.newspapers.packaging.planning import PackagingPlan, plan_issue
from tasks.newspapers.packaging.sip.verdicts import Facts, FileFacts
from tasks.newspapers.packaging.surroundings import OtherIssues
from tasks.newspapers.packaging.survey import Assignment, IssueSurvey, survey_issue
from tasks.newspapers.reports.thumbnail_pages import ThumbnailPage
from tasks.newspapers.review import unsorted
from tasks.newspapers.review.decisions import DECIDED, DecisionHistory
from tasks.newspapers.sheet.titles import Titles
from tasks.newspapers.sorting.left_behind import LeftBehind
from tasks.newspapers.sorting.routing import Router
from tasks.newspapers.sorting.uploads import STALLED_SECONDS, seconds_since

_log = logging.getLogger("stackroom")
_READERS = 16
_PLACES = ("sorted", "ready", "review", "filed", "records", "spreadsheet", "supplements", "page_unavailable")


@flow(name="newspapers-package")
def package_issues(request: PackageRequest) -> Summary:
    """Makes each sorted issue into SIPs: ready for Rosetta, or for review."""
    with start_run("newspapers-package", request) as run:
        titles = inputs.checked_titles(run, request)
        config = packaging_config(run, request, request.settle, sorts=False)
        Packaging(run, request, config, titles).package()
    return run.summary


@flow(name="newspapers-run")
def sort_and_package(request: RunRequest) -> Summary:
    """Takes a delivery from the FTP folder to SIPs: sorts the pages, then packages the issues."""
    with start_run("newspapers-run", request) as run:
        DeliveryRun.prepare(run, request).take(request)
    return run.summary


@dataclass
class DeliveryRun:
    run: Run
    titles: Titles
    config: PackagingConfig

    @classmethod
    def prepare(cls, run: Run, request: RunRequest) -> "DeliveryRun":
        # What sorting has just copied is whole, however new; it names the issues that must wait.
        titles = inputs.checked_titles(run, request)
        source_folder(run.summary, inputs.required(run, request, "ftp"))
        return cls(run, titles, packaging_config(run, request, settle=0, sorts=True))

    def take(self, request: RunRequest, part: ListingPart | None = None) -> None:
        run, config = self.run, self.config
        # All at once, so that a backlog cannot come between sorting and packaging.
        with run.folders.lock(config.source, config.ready.root, config.review.root):
            sorting = sort(run, request, self.titles, config.neighbours, part)
            held, planned, left = sorting.incomplete, sorting.planned, sorting.left
            del sorting
            Packaging(run, request, config, self.titles, planned, left).package(held)


def sorted_issues(run: Run, source: Location, days: DateRange, ours: Collection[str] = ()) -> set[IssueKey]:
    issues = set()
    for name in source.folders():
        if (day := compact_date(name)) is None:
            if not name.startswith(".") and not any(path.startswith(f"{name}/") for path in ours):
                run.summary.findings.append(findings.NOT_IN_AN_ISSUE_FOLDER.about(source / name))
        elif day in days:
            issues |= {IssueKey(day, code) for code in (source / name).folders()}
    return issues


@dataclass
class Packaging:
    """`planned` has the pages that a dry run of sorting would have added to each unit.

    `left` is what this run's sorting left behind.
    """

    run: Run
    request: PackageRequest
    config: PackagingConfig
    titles: Titles
    planned: Mapping[IssueKey, list[Entry]] = field(default_factory=dict)
    left: LeftBehind | None = None
    in_ready: dict[IssueKey, list[str]] = field(default_factory=dict)
    in_review: dict[IssueKey, list[str]] = field(default_factory=dict)
    groups: dict[str, unsorted.UnsortedGroup] = field(default_factory=dict)
    adopted: dict[IssueKey, unsorted.Adopted] = field(default_factory=dict)
    drawing: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self._history = IssueLedger(self.run, self.config.neighbours)

    def package(self, held: Collection[IssueKey] = (), only: set[IssueKey] | None = None) -> None:
        run, config, ready, review = self.run, self.config, self.config.ready.root, self.config.review.root
        run.summary.count(sips_made_ready=0, sips_made_for_review=0, sips_unchanged=0)
        with run.folders.lock(ready, review):
            run.task("look at the output folders", self.prepare)
            issues = run.task("list the issues", self._issues) if only is None else only
            unfinished = self.others.unfinished.items()
            held = {
                *held,
                *(issue for issue, page in unfinished if seconds_since(page.since) < STALLED_SECONDS),
            }
            for issue in issues.intersection(held):
                run.summary.findings.append(
                    findings.STILL_ARRIVING.about(issue, "Not all its pages were sorted.")
                )
            self._history.note_arriving(held)
            _log.info("Packaging %d issue folders from %s.", len(issues), config.source)
            run.executor.connect()
            workers = run.executor.worker_count
            batch_size = max(
                policies.FOLDERS_PER_BATCH,
                run.executor.concurrency // 8,
                policies.FOLDERS_PER_WORKER * workers,
            )
            stage = Stage(
                run, "package", self.work, self.take, batch_size, str, ready / layout.STOP, self.prepare
            )
            stage.process(sorted(issues.difference(held)))
            run.task("clear staging", self.recover)

    def _issues(self) -> set[IssueKey]:
        config, days = self.config, self.request.days
        if not config.dry_run:
            self._history.remember({name: inputs.optional(self.run, self.request, name) for name in _PLACES})
            self._history.note_cleared(config, self._history.in_review())
        ours = inputs.outside(config.source, config.ready.root, config.review.root, config.filed)
        issues = sorted_issues(self.run, config.source, days, ours)
        issues |= self.planned.keys() | {issue for issue in self.adopted if issue.day in days}
        # After --move, an issue in review may have no folder left in the source.
        issues |= self._ours_among(self.in_review.keys() - issues)
        # So may one whose SIP is to be recalled, or whose run was interrupted before the ledger heard of it.
        only_in_ready = self._history.items(self.in_ready.keys() - issues)
        return issues | {
            issue
            for issue, item in only_in_ready.items()
            if DECIDED in item.events
            or not {path.partition("/")[2] for path in self.in_ready[issue]}
            <= set(item.content.get("ready", []))
        }

    def _ours_among(self, issues: set[IssueKey]) -> set[IssueKey]:
        """Another collection may share the review folder. A record that names none goes by the title."""
        items, config = self._history.items(issues), self.config
        owners = in_threads(config.records.collection_of, strange := [*issues - items.keys()], _READERS)
        theirs = {
            issue
            for issue, owner in zip(strange, owners, strict=True)
            if owner != config.collection
            and (owner in config.neighbours or issue.code not in self.titles.codes)
        }
        if config.neighbours:
            theirs |= {issue for issue in items if config.records.collection_of(issue) in config.neighbours}
        return issues - theirs

    def recover(self) -> None:
        def was_filed(target: Location) -> bool:
            issue = issue_of_sip(target.name)
            sips = self.config.records.packaged(issue) if issue else []
            return any(sip.name == target.name and sip.filed_at for sip in sips)

        if not self.config.dry_run:
            self.config.ready.recover(was_filed)
            self.config.review.recover()

    def prepare(self) -> None:
        self.recover()
        self.look_around()

    def look_around(self) -> None:
        config, router = self.config, Router(self.titles.codes, self.config.supplements)
        self.in_ready = layout.ready_sips(config.ready.root, self.request.days)
        self.in_review = layout.review_sips(config.review.root, self.request.days)
        self.groups = self._history.groups(config, router)
        self.adopted = unsorted.adoptions(self.groups)
        left = LeftBehind.in_all(config.source, self.left)
        self.others = OtherIssues(config, left, self.groups.values(), self.planned)

    def plan(self, found: IssueSurvey, facts: Facts) -> PackagingPlan:
        return plan_issue(self.config, found, facts, self.others.of(found, facts))

    def work(self, batch: Sequence[IssueKey]) -> list[IssueRecord | Fault]:
        items = self._history.items(batch)
        free = [issue for issue in batch if not self._history.is_held(items.get(issue))]
        results = self._package(free, items)
        if not self.config.dry_run:
            self._record(results, items)
        return [results.get(issue, IssueRecord()) for issue in batch]

    def _record(self, results: dict[IssueKey, IssueRecord | Fault], items: Mapping[IssueKey, Item]) -> None:
        issue_updates, updates = self._history.issue_updates, []
        outdated = self._history.with_other_findings(results, items)
        news = {
            issue: record
            for issue, record in results.items()
            if isinstance(record, IssueRecord)
            and (issue in outdated or issue_updates.is_news(record, items.get(issue)))
        }
        asked = [(issue, record.ready_seen) for issue, record in news.items()]
        find = partial(kept_sips, self.config.records, self.config.ready.root, self.config.access)
        for issue, sips in zip(news, self.run.executor.map(find, asked), strict=True):
            if isinstance(sips, Fault):
                results[issue] = sips
            else:
                updates.append(
                    issue_updates.packaged(issue, news[issue], items.get(issue), sips, self.config.flags)
                )
        self._history.write(updates)

    def assignments(self, batch: Sequence[IssueKey], items: Mapping[IssueKey, Item]) -> list[Assignment]:
        decided, issue_updates = self._history.decisions(items.values()), self._history.issue_updates
        return [
            Assignment(
                issue,
                self.titles.rows_for(issue),
                self.in_ready.get(issue, []),
                self.in_review.get(issue, []),
                self.planned.get(issue, []),
                was_restarted(items.get(issue)),
                decided.get(issue_updates.id(issue), DecisionHistory()).joined(adopted.decided),
                adopted,
                self._stored(items.get(issue)),
            )
            for issue in batch
            for adopted in [self.adopted.get(issue, unsorted.NOTHING)]
        ]

    def _stored(self, item: Item | None) -> dict[str, StoredFolder]:
        """The Item's SIPs that were made in this set of folders, and not in a trial elsewhere."""
        ours = tuple(f"{place}/" for _, place in self.config.places)
        return {name: one for name, one in item.files.items() if one.folder.startswith(ours)} if item else {}

    def _package(
        self, batch: Sequence[IssueKey], items: Mapping[IssueKey, Item]
    ) -> dict[IssueKey, IssueRecord | Fault]:
        compute, config = self.run.executor, self.config
        surveyed = self._survey(self.assignments(batch, items))
        results = {
            issue: found
            for issue, found in zip(batch, surveyed, strict=True)
            if not isinstance(found, IssueSurvey)
        }
        plans = self._read_and_decide(
            [found for found in surveyed if isinstance(found, IssueSurvey)], results
        )
        if config.dry_run:
            results |= {plan.survey.issue: plan.record for plan in plans}
        else:
            plans = self._draw_thumbnails(plans, results)
            self.run.folders.check()
            done = compute.map(partial(carry_out, config), plans)
            results |= {plan.survey.issue: record for plan, record in zip(plans, done, strict=True)}
        return results

    def _survey(self, assignments: Sequence[Assignment]) -> list[IssueSurvey | IssueRecord | Fault]:
        look = partial(survey_issue, self.config)
        surveyed = list(self.run.executor.map(look, assignments))
        again = {
            position: assignment._replace(afresh=True)
            for position, (assignment, found) in enumerate(zip(assignments, surveyed, strict=True))
            if isinstance(found, IssueRecord) and self.others.may_release(assignment.issue, found)
        }
        for position, found in zip(again, self.run.executor.map(look, [*again.values()]), strict=True):
            surveyed[position] = found
        return surveyed

    def _read_and_decide(
        self, surveys: list[IssueSurvey], failed: dict[IssueKey, IssueRecord | Fault]
    ) -> list[PackagingPlan]:
        pages = [work for found in surveys for work in page_work(found, self.config.dry_run)]
        self.run.executor.expect_copies(file for found in surveys for file in found.files.values())
        read = iter(self.run.executor.map(partial(read_page, self.config.reader), pages))
        whole = []
        for found in surveys:
            facts: dict[str, FileFacts] = {}
            for key, result in zip(found.files, read, strict=False):
                if isinstance(result, Fault):
                    failed[found.issue] = result
                else:
                    _log.debug("Read %s/%s: %s", found.issue, key, result.pdf.problem or f"MD5 {result.md5}")
                    facts[key] = result
            if found.issue not in failed:
                whole.append((found, facts))
        threads = min(_READERS, self.run.executor.concurrency)
        planned = in_threads(partial(attempt, lambda both: self.plan(*both)), whole, threads)
        plans = []
        for (found, _), (plan, _) in zip(whole, planned, strict=True):
            if isinstance(plan, Fault):
                failed[found.issue] = plan
            else:
                plans.append(plan)
        return plans

    def _draw_thumbnails(
        self, plans: list[PackagingPlan], failed: dict[IssueKey, IssueRecord | Fault]
    ) -> list[PackagingPlan]:
        issues, pages = [], []
        for plan in plans:
            for build in plan.builds:
                if target := thumbnail_page(build):
                    pdfs = [plan.survey.files[page.key].location for page in build.job.pages]
                    issues.append(plan.survey.issue)
                    pages.append(ThumbnailPage(target, target.name, pdfs, Write.STAGE))
        if pages:
            with self.drawing:
                drawn = draw_pages(self.run, self.request.thumbnail_pages, pages)
            failed |= {issue: fault for issue, fault in zip(issues, drawn, strict=True) if fault}
        return [plan for plan in plans if plan.survey.issue not in failed]

    def take(self, issue: IssueKey, record: IssueRecord) -> None:
        summary = self.run.summary
        summary.findings += record.findings
        for outcome in record.outcomes:
            state = "review" if outcome.reasons else "ready"
            if outcome.action == "unchanged":
                summary.count(sips_unchanged=1)
            else:
                summary.count(**{"sips_made_for_review" if outcome.reasons else "sips_made_ready": 1})
                summary.count(pages_packaged=outcome.pages, bytes_packaged=outcome.bytes)
                _log.info("%s: %s in %s, %s", issue, outcome.action, state, outcome.path)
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

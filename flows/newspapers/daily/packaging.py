"""Packaging: from the folders of titles and days to SIPs, ready or for review."""

import logging
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from flows.newspapers.daily.configuring import packaging_config
from flows.newspapers.daily.listing import ListingPart
from flows.newspapers.daily.sorting import SortedDelivery, sort
from flows.newspapers.daily.thumbnails import draw_pages
from flows.newspapers.inputs import Inputs
from flows.newspapers.publishers import for_each_publisher
from flows.newspapers.requests import PackageRequest, RunRequest
from flows.preservation.hooks import has_replicas, replicate
from flows.runtime import policies
from flows.runtime.orchestration import flow, task
from flows.runtime.run import start_run
from tasks.common.errors import Fault
from tasks.common.processes.batches import batched
from tasks.common.storage import LocalLocation, Write
from tasks.common.summary import Summary
from tasks.items.model import Item
from tasks.items.preservation.replicated import Replicated
from tasks.newspapers import findings, layout
from tasks.newspapers.history.issue_items import KeptSip, kept_sips
from tasks.newspapers.history.packaging_record import IssueRecord
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.packaging.assemble import thumbnail_page
from tasks.newspapers.packaging.assignment import Assignment
from tasks.newspapers.packaging.carry_out import carry_out, note_direct_writing, recover_staging
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.packaging.overview import Overview, look_at_folders, sorted_issues
from tasks.newspapers.packaging.pages import page_work, read_page
from tasks.newspapers.packaging.planning import PackagingPlan
from tasks.newspapers.packaging.sip.verdicts import Facts, FileFacts
from tasks.newspapers.packaging.survey import IssueSurvey, survey_issue
from tasks.newspapers.reports.thumbnail_pages import ThumbnailPage
from tasks.newspapers.sheet.titles import Titles

_log = logging.getLogger("stackroom")
_PLACES = (
    "sorted",
    "ready",
    "review",
    "filed",
    "records",
    "spreadsheet",
    "supplements",
    "page_unavailable",
    "previous_issues",
)
_NOTHING_SORTED = SortedDelivery()


@flow(name="newspapers-package")
def package_issues(request: PackageRequest) -> Summary:
    """Makes each sorted issue into SIPs: ready for Rosetta, or for review."""
    with start_run("newspapers-package", request) as run:
        for_each_publisher(run, request, partial(_package, request))
    return run.summary


def _package(request: PackageRequest, inputs: Inputs) -> None:
    titles = inputs.checked_titles()
    config = packaging_config(inputs, request, titles, request.settle, sorts=False)
    Packaging(inputs, request, config, titles).package()


@flow(name="newspapers-run")
def sort_and_package(request: RunRequest) -> Summary:
    """Takes a delivery from the FTP folder to SIPs: sorts the pages, then packages the issues."""
    with start_run("newspapers-run", request) as run:
        for_each_publisher(
            run, request, lambda inputs: DeliveryRun.prepare(inputs, request).sort_and_package(request)
        )
    return run.summary


@dataclass(frozen=True)
class DeliveryRun:
    """A run that both sorts and packages, with its spreadsheet and folders checked."""

    inputs: Inputs
    titles: Titles
    config: PackagingConfig

    @classmethod
    def prepare(cls, inputs: Inputs, request: RunRequest) -> Self:
        """Check the spreadsheet and the folders."""
        titles = inputs.checked_titles()
        inputs.source("ftp")
        # What sorting has just copied is whole, however new; it names the issues that must wait.
        return cls(inputs, titles, packaging_config(inputs, request, titles, settle=0, sorts=True))

    def sort_and_package(self, request: RunRequest, part: ListingPart | None = None) -> None:
        """Sort and package the request's days, from the whole FTP folder or a part of its listing."""
        inputs, config = self.inputs, self.config
        # All at once, so that a backlog cannot come between sorting and packaging.
        with inputs.run.folders.lock(config.source, config.ready.root, config.review.root):
            delivery = sort(inputs, request, self.titles, config.neighbours, part)
            Packaging(inputs, request, config, self.titles, delivery).package()


class Packaging:
    """The steps of packaging the issues of a request's days."""

    def __init__(
        self,
        inputs: Inputs,
        request: PackageRequest,
        config: PackagingConfig,
        titles: Titles,
        delivery: SortedDelivery = _NOTHING_SORTED,
    ) -> None:
        self.run, self.config, self.history = inputs.run, config, inputs.history(config.neighbours)
        self._inputs, self._request, self._titles, self._delivery = inputs, request, titles, delivery
        self._drawing = threading.Lock()

    def package(self, only: set[IssueKey] | None = None) -> None:
        """Package every issue of these days that is whole, or `only` some."""
        run, executor, ready = self.run, self.run.executor, self.config.ready.root
        run.summary.count(sips_made_ready=0, sips_made_for_review=0, sips_unchanged=0)
        with run.folders.lock(ready, self.config.review.root):
            self._prepare()
            issues = self._list_issues() if only is None else only
            waiting = {*self._delivery.waiting, *self._overview.still_arriving()}
            for issue in issues & waiting:
                run.summary.findings.append(
                    findings.STILL_ARRIVING.about(issue, "Not all its pages were sorted.")
                )
            self.history.note_arriving(waiting)
            _log.info("Packaging %d issue folders from %s.", len(issues), self.config.source)
            self._number(issues)
            to_survey = self._pass_over_unchanged(sorted(issues - waiting))
            executor.connect()
            for_workers = policies.FOLDERS_PER_WORKER * executor.worker_count
            executor.run_batches(
                self._package_batch,
                to_survey,
                on_result=self._add_to_summary,
                batch_size=max(policies.FOLDERS_PER_BATCH, executor.concurrency // 8, for_workers),
                stop_file=ready / layout.STOP,
                before_retry=self._prepare,
            )
            if to_survey:
                self._tidy_up(to_survey)

    def look_at_folders(self) -> Overview:
        """Return what the folders hold for these days."""
        planned, left = self._delivery.planned, self._delivery.left
        return look_at_folders(self.config, self._titles, self.history, self._request.days, planned, left)

    @task("look at the output folders")
    def _prepare(self) -> None:
        """Finish what an interrupted run left, then list the ready and review folders."""
        recover_staging(self.config)
        self._overview = self.look_at_folders()

    def _number(self, issues: set[IssueKey]) -> None:
        if self.config.previous_issues:
            self._count_out_numbers(issues)

    @task("number the issues")
    def _count_out_numbers(self, issues: set[IssueKey]) -> None:
        """Give the next numbers to the issues that the file of previous issues counts."""
        self._overview.number_issues(issues | self._delivery.to_come)

    @task("list the issues")
    def _list_issues(self) -> set[IssueKey]:
        """Find the issues to package, and take those whose files were deleted off the review list."""
        config, inputs = self.config, self._inputs
        if not config.dry_run:
            self.history.remember(inputs.settings, {name: inputs.optional(name) for name in _PLACES})
            self.history.note_cleared(config, self.history.in_review())
        ours = layout.roots_within(
            config.source, config.ready.root, config.review.root, config.filed, *inputs.not_input()
        )
        in_sorted, misnamed = sorted_issues(config.source, self._request.days, ours)
        self.run.summary.findings += misnamed
        return self._overview.issues_to_package(in_sorted)

    @task("package")
    def _package_batch(self, batch: Sequence[IssueKey]) -> list[IssueRecord | Fault]:
        """Survey, read, check and write the issues that are not on hold, and tell the ledger."""
        items = self.history.items(batch)
        free = [issue for issue in batch if not self.history.is_held(items.get(issue))]
        results, first_sips = self._package(free, items)
        if not self.config.dry_run:
            self._record(results, items, first_sips)
        return [results.get(issue, IssueRecord()) for issue in batch]

    @task("tidy up")
    def _tidy_up(self, surveyed: Sequence[IssueKey]) -> None:
        """Remove the staged folders of issues that failed, and renew the copies of the records."""
        recover_staging(self.config)
        if not self.config.dry_run:
            self._overview.reader.renew_copies(surveyed)

    def _pass_over_unchanged(self, issues: list[IssueKey]) -> list[IssueKey]:
        """Count the issues on S3 that need no work, and return the others. On disk a survey is as cheap."""
        if all(isinstance(root, LocalLocation) for root in (self.config.source, self.config.ready.root)):
            return issues
        others = []
        for some in batched(issues, policies.FOLDERS_LISTED_TOGETHER):
            unchanged = {} if self.run.stop.is_set() else self._find_unchanged(some)
            for issue, record in unchanged.items():
                self._add_to_summary(issue, record)
            others += [issue for issue in some if issue not in unchanged]
        return others

    @task("find unchanged issues")
    def _find_unchanged(self, issues: Sequence[IssueKey]) -> dict[IssueKey, IssueRecord]:
        """Compare the listings of many issues' folders with their records."""
        return self._overview.unchanged_among(issues)

    def _package(
        self, batch: Sequence[IssueKey], items: Mapping[IssueKey, Item]
    ) -> tuple[dict[IssueKey, IssueRecord | Fault], dict[IssueKey, list[KeptSip]]]:
        executor, config, first_sips = self.run.executor, self.config, {}
        surveyed = self._survey(self._overview.assignments(batch, items))
        results = {
            issue: survey
            for issue, survey in zip(batch, surveyed, strict=True)
            if not isinstance(survey, IssueSurvey)
        }
        plans = self._read_and_plan(
            [survey for survey in surveyed if isinstance(survey, IssueSurvey)], results
        )
        if config.dry_run:
            results |= {plan.survey.issue: plan.record for plan in plans}
        else:
            plans = self._draw_thumbnails(plans, results)
            note_direct_writing(config, plans)
            replicated = self._replicate([plan.survey.issue for plan in plans if plan.survey.sources], items)
            self.run.folders.check()
            for plan, done in zip(
                plans, executor.map(partial(carry_out, config, replicated), plans), strict=True
            ):
                results[plan.survey.issue] = done if isinstance(done, Fault) else done.record
                if not isinstance(done, Fault):
                    self._overview.reader.note_stored(done.record)
                    if done.kept_because:
                        self.run.summary.fail(plan.survey.issue, done.kept_because)
                    if done.first_sips is not None:
                        first_sips[plan.survey.issue] = done.first_sips
        return results, first_sips

    def _replicate(self, issues: Sequence[IssueKey], items: Mapping[IssueKey, Item]) -> Replicated:
        """Copy issues' sorted pages to any replicas, before a move deletes them."""
        if not (issues and self.config.move and has_replicas(self.run)):
            return Replicated()
        updates = self.history.issue_updates
        self.history.write([updates.found_sorted(issue) for issue in issues if issue not in items])
        return replicate(self.run, [*map(updates.id, issues)])

    def _survey(self, assignments: Sequence[Assignment]) -> list[IssueSurvey | IssueRecord | Fault]:
        look = partial(survey_issue, self.config)
        surveyed = list(self.run.executor.map(look, assignments))
        again = {
            position: assignment._replace(afresh=True)
            for position, (assignment, survey) in enumerate(zip(assignments, surveyed, strict=True))
            if isinstance(survey, IssueRecord) and self._overview.others.may_release(assignment.issue, survey)
        }
        for position, survey in zip(again, self.run.executor.map(look, [*again.values()]), strict=True):
            surveyed[position] = survey
        return surveyed

    def _read_and_plan(
        self, surveys: list[IssueSurvey], failed: dict[IssueKey, IssueRecord | Fault]
    ) -> list[PackagingPlan]:
        pages = [work for survey in surveys for work in page_work(survey, self.config.dry_run)]
        self.run.executor.expect_copies(file for survey in surveys for file in survey.files.values())
        read = iter(
            self.run.executor.map(
                partial(read_page, self.config.reader, self.config.clamd),
                pages,
            )
        )
        whole: list[tuple[IssueSurvey, Facts]] = []
        for survey in surveys:
            facts: dict[str, FileFacts] = {}
            for key, result in zip(survey.files, read, strict=False):
                if isinstance(result, Fault):
                    failed[survey.issue] = result
                else:
                    _log.debug("Read %s/%s: %s", survey.issue, key, result.pdf.problem or f"MD5 {result.md5}")
                    facts[key] = result
            if survey.issue not in failed:
                whole.append((survey, facts))
        planned = self._overview.plan_each(whole, self.run.executor.concurrency)
        plans = []
        for (survey, _), plan in zip(whole, planned, strict=True):
            if isinstance(plan, Fault):
                failed[survey.issue] = plan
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
            with self._drawing:
                drawn = draw_pages(self.run, self._request.thumbnail_pages, pages)
            failed |= {issue: fault for issue, fault in zip(issues, drawn, strict=True) if fault}
        return [plan for plan in plans if plan.survey.issue not in failed]

    def _add_to_summary(self, issue: IssueKey, record: IssueRecord) -> None:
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

    def _record(
        self,
        results: dict[IssueKey, IssueRecord | Fault],
        items: Mapping[IssueKey, Item],
        first_sips: Mapping[IssueKey, list[KeptSip]],
    ) -> None:
        config, news, updates = self.config, self.history.news(results, items), []
        asked = [(issue, record.ready_seen) for issue, record in news.items() if issue not in first_sips]
        find = partial(kept_sips, config.records, config.ready.root, config.access)
        packaged = self.history.issue_updates.packaged
        found = dict(zip((issue for issue, _ in asked), self.run.executor.map(find, asked), strict=True))
        for issue in news:
            if isinstance(sips := found[issue] if issue in found else first_sips[issue], Fault):
                results[issue] = sips
            else:
                updates.append(packaged(issue, news[issue], items.get(issue), sips, config.flags))
        self.history.write(updates)

"""One look at all of a collection's folders: which issues to package, and what each one's survey is given."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from tasks.common.dates import DateRange
from tasks.common.errors import Fault
from tasks.common.findings import Finding
from tasks.common.processes.batches import attempt, in_threads
from tasks.common.storage import Entry, Location
from tasks.items.model import Item
from tasks.newspapers import findings, layout
from tasks.newspapers.history.issue_items import was_restarted
from tasks.newspapers.history.issue_ledger import IssueLedger
from tasks.newspapers.history.issue_numbers import IssueNumbers
from tasks.newspapers.history.packaging_record import IssueRecord
from tasks.newspapers.history.record_reader import RecordReader
from tasks.newspapers.naming.names import IssueKey, compact_date
from tasks.newspapers.packaging.assignment import Assignment
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.packaging.planning import PackagingPlan, plan_issue
from tasks.newspapers.packaging.sip.verdicts import Facts
from tasks.newspapers.packaging.surroundings import OtherIssues
from tasks.newspapers.packaging.survey import IssueSurvey
from tasks.newspapers.packaging.unchanged import unchanged_issues
from tasks.newspapers.review import unsorted
from tasks.newspapers.review.decisions import DECIDED, DecisionHistory
from tasks.newspapers.review.unsorted import AdoptedFiles, UnsortedGroup
from tasks.newspapers.review.unsorted_items import current_groups
from tasks.newspapers.sheet.titles import Titles
from tasks.newspapers.sorting.left_behind import LeftBehind
from tasks.newspapers.sorting.routing import Router
from tasks.newspapers.sorting.uploads import has_stalled

_READERS = 16


@dataclass(frozen=True)
class Overview:
    """What the folders hold for some days.

    `in_ready` and `in_review` have the paths of each issue's SIPs, and `adopted` the unsorted files that
    decisions give it. `planned` has the pages that a dry run of sorting would have added.
    """

    config: PackagingConfig
    titles: Titles
    history: IssueLedger
    days: DateRange
    planned: Mapping[IssueKey, list[Entry]]
    in_ready: Mapping[IssueKey, list[str]]
    in_review: Mapping[IssueKey, list[str]]
    unsorted_groups: Mapping[str, UnsortedGroup]
    adopted: Mapping[IssueKey, AdoptedFiles]
    others: OtherIssues
    reader: RecordReader
    numbers: IssueNumbers

    def issues_to_package(self, in_sorted: set[IssueKey]) -> set[IssueKey]:
        """Return the issues in the sorted folder, and those with no folder there that may yet need work."""
        issues = in_sorted | self.planned.keys() | {issue for issue in self.adopted if issue.day in self.days}
        # After --move, an issue in review may have no folder left in the source.
        issues |= self._ours_among(self.in_review.keys() - issues)
        # So may one whose SIP is to be recalled, or whose run was interrupted before the ledger heard of it.
        for issue, item in self.history.items(self.in_ready.keys() - issues).items():
            names = {path.partition("/")[2] for path in self.in_ready[issue]}
            if DECIDED in item.events or not names <= set(item.content.get("ready", [])):
                issues.add(issue)
        return issues

    def _ours_among(self, issues: set[IssueKey]) -> set[IssueKey]:
        """Leave out the issues of other collections. A record that names none goes by the title."""
        items, config = self.history.items(issues), self.config
        owners = in_threads(config.records.collection_of, unknown := [*issues - items.keys()], _READERS)
        theirs = {
            issue
            for issue, owner in zip(unknown, owners, strict=True)
            if owner != config.collection
            and (owner in config.neighbours or issue.code not in self.titles.codes)
        }
        if config.neighbours:
            theirs |= {issue for issue in items if config.records.collection_of(issue) in config.neighbours}
        return issues - theirs

    def number_issues(self, issues: Collection[IssueKey]) -> None:
        """Number those of these issues that are counted, and any of their titles' earlier ones that wait."""
        counted = [issue for issue in issues if self.numbers.is_counted(issue)]
        for code in {issue.code for issue in counted}:
            own = {issue.day for issue in counted if issue.code == code}
            self.numbers.count_out(code, {*own, *self.others.days_of(code, DateRange(last=max(own)))})

    def still_arriving(self) -> set[IssueKey]:
        """Return the issues that any sorting left unfinished, unless their upload has stalled."""
        return {issue for issue, page in self.others.unfinished.items() if not has_stalled(page.since)}

    def assignments(self, issues: Sequence[IssueKey], items: Mapping[IssueKey, Item]) -> list[Assignment]:
        """Return what the survey of each issue is given."""
        decided, assignments = self.history.decisions(items.values()), []
        # SIPs that were made in a trial elsewhere do not count.
        ours = tuple(f"{place}/" for _, place in self.config.places)
        for issue in issues:
            item, adopted = items.get(issue), self.adopted.get(issue, unsorted.NOTHING)
            own_decisions = decided.get(self.history.issue_updates.id(issue), DecisionHistory())
            stored = item.files if item else {}
            assignment = Assignment(
                issue=issue,
                rows=self.titles.rows_for(issue),
                in_ready=self.in_ready.get(issue, []),
                in_review=self.in_review.get(issue, []),
                planned=self.planned.get(issue, []),
                afresh=was_restarted(item),
                decided=own_decisions.joined(adopted.decided),
                adopted=adopted,
                stored={name: sip for name, sip in stored.items() if sip.folder.startswith(ours)},
                counted_issue=self.numbers.of(issue),
            )
            assignments.append(assignment)
        return assignments

    def unchanged_among(self, issues: Sequence[IssueKey]) -> dict[IssueKey, IssueRecord]:
        """Return the records of those that listings show to need no work, and that the ledger has in full."""
        items = self.history.items(issues)
        known = [issue for issue in issues if issue in items and not items[issue].held]
        records = unchanged_issues(self.config, self.reader, self.assignments(known, items))
        news = self.history.news(records, items)
        return {issue: record for issue, record in records.items() if issue not in news}

    def plan(self, survey: IssueSurvey, facts: Facts) -> PackagingPlan:
        """Check an issue among the others, and plan its SIPs."""
        return plan_issue(self.config, survey, facts, self.others.of(survey, facts))

    def plan_each(
        self, read: Sequence[tuple[IssueSurvey, Facts]], threads: int
    ) -> list[PackagingPlan | Fault]:
        """Plan several issues in this process, since they share what is looked up about their neighbours."""
        # A fault here comes again for the issues that it concerns.
        attempt(self.others.look_ahead, read)
        timed = in_threads(partial(attempt, lambda both: self.plan(*both)), read, min(_READERS, threads))
        return [plan for plan, _ in timed]


def look_at_folders(
    config: PackagingConfig,
    titles: Titles,
    history: IssueLedger,
    days: DateRange,
    planned: Mapping[IssueKey, list[Entry]],
    just_left: LeftBehind | None,
) -> Overview:
    """List the ready and review folders. `just_left` is what this run's own sorting left behind."""
    in_ready, in_review = (
        layout.ready_sips(config.ready.root, days),
        layout.review_sips(config.review.root, days),
    )
    groups = current_groups(history, config, Router(titles.codes, config.supplements, config.scheme))
    reader, left = RecordReader(config.records), LeftBehind.in_all(config.source, just_left)
    others = OtherIssues(config, reader, left, groups.values(), planned)
    adopted, numbers = unsorted.adoptions(groups), IssueNumbers(config, titles)
    return Overview(
        config, titles, history, days, planned, in_ready, in_review, groups, adopted, others, reader, numbers
    )


def sorted_issues(
    source: Location, days: DateRange, ours: Collection[str] = ()
) -> tuple[set[IssueKey], list[Finding]]:
    """Return the issues in the sorted folder, and a finding for each folder that is not named by a date."""
    wanted, misnamed = {}, []
    for name in source.folders():
        if (day := compact_date(name)) is None:
            if not name.startswith(".") and not any(path.startswith(f"{name}/") for path in ours):
                misnamed.append(findings.NOT_IN_AN_ISSUE_FOLDER.about(source / name))
        elif day in days:
            wanted[name] = day
    codes = source.folders_in_each(wanted)
    return {IssueKey(day, code) for name, day in wanted.items() for code in codes[name]}, misnamed

"""An issue, or a pile of unsorted files, as it now stands: its files, its questions and its decisions."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from flows.newspapers import inputs
from flows.newspapers.daily.configuring import packaging_config
from flows.newspapers.daily.packaging import Packaging
from flows.newspapers.requests import PackageRequest
from flows.runtime.run import Run
from tasks.common.errors import StackroomError, UsageError
from tasks.common.formats.pdf import PdfReader
from tasks.common.processes.batches import in_threads
from tasks.common.storage import Entry
from tasks.items.ledger import setups
from tasks.items.model import Item
from tasks.newspapers.history import issue_items
from tasks.newspapers.history.collection import PIPELINE
from tasks.newspapers.history.issue_items import is_a_case
from tasks.newspapers.history.packaging_record import IssueRecord
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.packaging.pages import PageWork, read_page
from tasks.newspapers.packaging.planning import PackagingPlan, type_of
from tasks.newspapers.packaging.sip.verdicts import FileFacts
from tasks.newspapers.packaging.survey import IssueSurvey, survey_issue
from tasks.newspapers.review import unsorted
from tasks.newspapers.review.decisions import (
    Decision,
    DecisionEffects,
    DecisionHistory,
    FileVersion,
    read_decisions,
)
from tasks.newspapers.review.questions import ReviewQuestion, about_unsorted_group, current_effects, questions
from tasks.newspapers.review.shown import case_digest
from tasks.newspapers.settings import NewspaperSettings

Result = TypeVar("Result")

_READERS = 8


@lru_cache(maxsize=20_000)
def _facts(reader: PdfReader, file: Entry) -> FileFacts:
    """An Entry changes with its file, so a second look at an issue checks no page again."""
    return read_page(reader, PageWork(file.location, True, []))


@dataclass(frozen=True)
class PackagingSetup:
    """How an issue was packaged: in its collection's folders, with the flags of the run that judged it."""

    collection: str
    types: tuple[str, ...] | None = None
    rules: tuple[str, ...] | None = None
    options: tuple[str, ...] | None = None

    @classmethod
    def of(cls, run: Run, item: Item) -> "PackagingSetup":
        if not is_a_case(item):
            raise UsageError(f"{item.id} is not a newspaper issue.", "See `stackroom newspapers review`.")
        judged = [event for event in run.ledger.history(item.id) if event.name == issue_items.PACKAGED]
        flags: dict[str, Any] = judged[-1].report.get("flags", {}) if judged else {}
        if "types" in flags:
            flags["types"] = sorted(
                {*flags["types"], *filter(None, map(type_of, item.content.get("review", [])))}
            )
        return cls(item.id.partition("/")[0], **{name: tuple(names) for name, names in flags.items()})

    def packaging(
        self, run: Run, issues: Sequence[IssueKey], dry_run: bool, rosetta_is_paused: bool = False
    ) -> Packaging:
        """A dry run shows the issue as its decisions leave it, whether or not Rosetta is paused."""
        run = self.in_its_folders(run)
        days = sorted(issue.day for issue in issues) or [date.today()]
        flags: dict[str, Any] = {"types": self.types, "rules": self.rules, "options": self.options}
        flags["rosetta_is_paused"] = rosetta_is_paused or dry_run
        request = PackageRequest(first_day=days[0], last_day=days[-1], dry_run=dry_run, create=False, **flags)
        config = packaging_config(run, request, settle=0, sorts=False)
        return Packaging(run, request, config, inputs.checked_titles(run, request))

    def in_its_folders(self, run: Run) -> Run:
        """Those of the settings if they name them all, since the last run may have been a trial elsewhere."""
        remembered, its = (
            setups.recall(run.ledger.database, PIPELINE).get(self.collection),
            NewspaperSettings.of(run.settings),
        )
        is_set = (
            its.sorted
            and its.ready
            and its.review
            and its.spreadsheet
            and run.locate(its.spreadsheet).exists()
        )
        if its.collection == self.collection and (is_set or remembered is None):
            return run
        if remembered is None:
            raise UsageError(
                f"The ledger does not know the folders of the collection {self.collection}.",
                "Run `stackroom newspapers package` for it once.",
            )
        own = copy.copy(run)
        own.settings = run.settings.with_tables(NewspaperSettings(**remembered))
        return own


@dataclass
class ReviewCase:
    """`plan` is a dry run of an issue, if any of its pages are left. `effects` has every file's MD5."""

    item: Item
    setup: PackagingSetup
    packaging: Packaging
    issue: IssueKey | None
    files: dict[str, Entry] = field(default_factory=dict)
    facts: dict[str, FileFacts] = field(default_factory=dict)
    decided: DecisionHistory = field(default_factory=DecisionHistory)
    effects: DecisionEffects = field(default_factory=DecisionEffects)
    plan: PackagingPlan | None = None
    group: unsorted.UnsortedGroup | None = None

    @cached_property
    def questions(self) -> list[ReviewQuestion]:
        if self.group:
            return about_unsorted_group(self.group, self.effects)
        return questions(self.plan) if self.plan else []

    @property
    def digest(self) -> str:
        """The digest of its findings and files, which a decision carries to say what its maker saw."""
        if self.group:
            return case_digest(self.item.id, self.group.findings, len(self.group.files))
        record = self.plan.record if self.plan else IssueRecord()
        return case_digest(self.item.id, record.findings, issue_items.pages_digest(record))

    @property
    def is_unsorted(self) -> bool:
        return unsorted.TYPE in self.item.types

    @property
    def decisions(self) -> list[tuple[Decision, str]]:
        """Newest first, each with whether it stands, has lapsed or was undone."""
        lapsed = {decision.made.id for decision in self.effects.lapsed}
        found = [(one, "lapsed" if one.made.id in lapsed else "stands") for one in self.decided.decisions]
        found += [(one, "undone") for one in self.decided.undone]
        return sorted(found, key=lambda pair: (pair[0].made.when, pair[0].made.number), reverse=True)

    def _read(self, files: dict[str, Entry]) -> None:
        reader = self.packaging.config.reader
        read = in_threads(lambda file: _facts(reader, file), list(files.values()), _READERS)
        self.files, self.facts = files, dict(zip(files, read, strict=True))


def issues_concerned(item: Item, decided: DecisionHistory) -> set[IssueKey]:
    """Those that these decisions of an Item's own bear on."""
    if unsorted.TYPE in item.types:
        return {IssueKey.of(issue) for part in decided for decision in part for issue in decision.issues}
    return {issue} if (issue := issue_items.issue_of(item)) else set()


class CaseOpener:
    """Opens any of these Items. The folders are listed once for all that were packaged alike."""

    def __init__(self, run: Run, items: Iterable[Item]) -> None:
        self._run, self._issues = run, [issue for item in items if (issue := issue_items.issue_of(item))]
        self._looked: dict[PackagingSetup, Packaging] = {}

    def open(self, item: Item) -> ReviewCase:
        setup = PackagingSetup.of(self._run, item)
        if setup not in self._looked:
            packaging = setup.packaging(self._run, self._issues, dry_run=True)
            packaging.look_around()
            self._looked[setup] = packaging
        return _filled_in(self._run, ReviewCase(item, setup, self._looked[setup], issue_items.issue_of(item)))

    def act_on(
        self,
        item: str,
        act: Callable[[ReviewCase], Result],
        may_be_a_repeat: Callable[[DecisionHistory], bool],
    ) -> Result:
        """Opens an Item's case and acts on it. A repeat that fails is tried again under the folders' lock.

        A case is read with no lock, so that a decision need not wait for a long run. But a second click
        then reads it while the first is rebuilding it, and finds files gone, or new folders with old
        decisions. The lock waits for that rebuild.
        """
        run = self._run
        try:
            return act(self.open(*run.ledger.existing([item])))
        except (StackroomError, OSError):
            if not may_be_a_repeat(read_decisions(run.ledger.history(item))):
                raise
        config = PackagingSetup.of(run, *run.ledger.existing([item])).packaging(run, [], dry_run=True).config
        with run.folders.lock(config.ready.root, config.review.root):
            return act(open_case(run, *run.ledger.existing([item])))


def open_case(run: Run, item: Item) -> ReviewCase:
    return CaseOpener(run, [item]).open(item)


def _filled_in(run: Run, case: ReviewCase) -> ReviewCase:
    item, issue, packaging = case.item, case.issue, case.packaging
    if case.is_unsorted:
        case.decided = read_decisions(run.ledger.history(item.id))
        if group := packaging.groups.get(item.id.partition("/")[2]):
            case._read(group.files)
            versions = {name: FileVersion(name, facts.md5) for name, facts in case.facts.items()}
            case.group, case.effects = group, replace(group.effects, files=versions)
    elif issue:
        [assignment] = packaging.assignments([issue], {issue: item})
        case.decided = assignment.decided
        if isinstance(found := survey_issue(packaging.config, assignment._replace(afresh=True)), IssueSurvey):
            case._read(found.files)
            case.plan = packaging.plan(found, case.facts)
            case.effects = current_effects(case.plan)
    return case

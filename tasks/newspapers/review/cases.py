"""An issue, or a group of unsorted files, as it now stands: its files, its questions and its decisions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any, Self

from tasks.common.errors import UsageError
from tasks.common.formats.pdf import PdfReader
from tasks.common.processes.batches import in_threads
from tasks.common.storage import Entry
from tasks.common.text import plural
from tasks.items.folders.checking import Locate
from tasks.items.ledger import Ledger, setups
from tasks.items.model import Item
from tasks.newspapers import layout
from tasks.newspapers.history import issue_items
from tasks.newspapers.history.collection import PIPELINE
from tasks.newspapers.history.issue_items import PACKAGED, is_a_case
from tasks.newspapers.history.packaging_record import IssueRecord
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.packaging.overview import Overview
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
from tasks.newspapers.review.unsorted import UnsortedGroup
from tasks.newspapers.settings import NewspaperSettings

_READERS = 8
_GO_WITH_THE_FILES = ("naming", "marker", "previous_issues")


@dataclass(frozen=True)
class PackagingSetup:
    """How an issue was packaged: in its collection's folders, with the flags of the run that judged it."""

    collection: str
    types: tuple[str, ...] | None = None
    rules: tuple[str, ...] | None = None
    options: tuple[str, ...] | None = None

    @classmethod
    def of(cls, ledger: Ledger, item: Item) -> Self:
        """Return the setup that an Item's history shows. Raises UsageError for another pipeline's Item."""
        if not is_a_case(item):
            raise UsageError(f"{item.id} is not a newspaper issue.", "See `stackroom newspapers review`.")
        judged = [event for event in ledger.history(item.id) if event.name == PACKAGED]
        flags: dict[str, Any] = judged[-1].report.get("flags", {}) if judged else {}
        if "types" in flags:
            flags["types"] = sorted(
                {*flags["types"], *filter(None, map(type_of, item.content.get("review", [])))}
            )
        return cls(item.id.partition("/")[0], **{name: tuple(names) for name, names in flags.items()})

    def settings(self, ledger: Ledger, current: NewspaperSettings, locate: Locate) -> NewspaperSettings:
        """Return the collection's settings: the `current` ones, or those that its last run used.

        The current ones win if they name all the folders, since the last run may have been a trial elsewhere.
        """
        remembered = setups.recall(ledger.database, PIPELINE).get(self.collection)
        current = current.of_collection(self.collection) or current
        has_folders = current.sorted and current.ready and current.review
        is_complete = has_folders and current.spreadsheet and locate(current.spreadsheet).exists()
        if current.collection == self.collection and (is_complete or remembered is None):
            # Files can be read only by the scheme that they were sorted by, which may have been a flag.
            given = {key: value for key, value in (remembered or {}).items() if key in _GO_WITH_THE_FILES}
            return NewspaperSettings(**given | current.model_dump(exclude_defaults=True))
        if remembered is None:
            raise UsageError(
                f"The ledger does not know the folders of the collection {self.collection}.",
                "Run `stackroom newspapers package` for it once.",
            )
        return NewspaperSettings(**remembered)


@dataclass(frozen=True)
class ReviewCase:
    """An issue, or a group of unsorted files, read afresh for a person to decide about.

    `plan` is a dry run of an issue, if any of its pages are left. `effects` has every file's MD5.
    """

    item: Item
    setup: PackagingSetup
    overview: Overview
    issue: IssueKey | None
    decided: DecisionHistory = field(default_factory=DecisionHistory)
    files: dict[str, Entry] = field(default_factory=dict)
    facts: dict[str, FileFacts] = field(default_factory=dict)
    effects: DecisionEffects = field(default_factory=DecisionEffects)
    plan: PackagingPlan | None = None
    unsorted_group: UnsortedGroup | None = None

    @cached_property
    def questions(self) -> list[ReviewQuestion]:
        """What a librarian is asked to decide."""
        if self.unsorted_group:
            return about_unsorted_group(self.unsorted_group, self.effects)
        return questions(self.plan) if self.plan else []

    @property
    def digest(self) -> str:
        """The digest of its findings and files, which a decision carries to say what its maker saw."""
        if self.unsorted_group:
            return case_digest(self.item.id, self.unsorted_group.findings, len(self.unsorted_group.files))
        record = self.plan.record if self.plan else IssueRecord()
        return case_digest(self.item.id, record.findings, issue_items.pages_digest(record))

    @property
    def is_unsorted(self) -> bool:
        """Whether it is about files that sorting could give to no issue."""
        return unsorted.TYPE in self.item.types

    @property
    def decisions(self) -> list[tuple[Decision, str]]:
        """Its decisions, newest first, each with whether it stands, has lapsed or was undone."""
        lapsed = {decision.made.id for decision in self.effects.lapsed}
        found = [(one, "lapsed" if one.made.id in lapsed else "stands") for one in self.decided.decisions]
        found += [(one, "undone") for one in self.decided.undone]
        return sorted(found, key=lambda pair: (pair[0].made.when, pair[0].made.number), reverse=True)


def read_case(item: Item, setup: PackagingSetup, overview: Overview) -> ReviewCase:
    """Read an Item's files and decisions, and check an issue again."""
    config, case = overview.config, ReviewCase(item, setup, overview, issue_items.issue_of(item))
    if case.is_unsorted:
        case = replace(case, decided=read_decisions(overview.history.ledger.history(item.id)))
        if group := overview.unsorted_groups.get(item.id.partition("/")[2]):
            facts = _read_pages(config, group.files)
            versions = {name: FileVersion(name, file.md5) for name, file in facts.items()}
            effects = replace(group.effects, files=versions)
            return replace(case, files=group.files, facts=facts, effects=effects, unsorted_group=group)
    elif case.issue:
        [assignment] = overview.assignments([case.issue], {case.issue: item})
        case = replace(case, decided=assignment.decided)
        if isinstance(survey := survey_issue(config, assignment._replace(afresh=True)), IssueSurvey):
            plan = overview.plan(survey, facts := _read_pages(config, survey.files))
            return replace(case, files=survey.files, facts=facts, effects=current_effects(plan), plan=plan)
    return case


def _read_pages(config: PackagingConfig, files: Mapping[str, Entry]) -> dict[str, FileFacts]:
    return dict(
        zip(
            files,
            in_threads(partial(_facts, config.reader, config.clamd), list(files.values()), _READERS),
            strict=True,
        )
    )


@lru_cache(maxsize=20_000)
def _facts(reader: PdfReader, clamd: str | None, file: Entry) -> FileFacts:
    """Read a page. An Entry changes with its file, so a second look at an issue checks no page again."""
    return read_page(reader, clamd, PageWork(file.location, True, []))


def issues_concerned(item: Item, decided: DecisionHistory) -> set[IssueKey]:
    """Return the issues that these decisions of an Item's own bear on."""
    if unsorted.TYPE in item.types:
        return {IssueKey.of(issue) for part in decided for decision in part for issue in decision.issues}
    return {issue} if (issue := issue_items.issue_of(item)) else set()


def why_unpackaged(case: ReviewCase) -> str:
    """Return what still keeps unsorted files out of every issue, if anything. Packaging sorts nothing."""
    if not (case.unsorted_group and case.unsorted_group.unsettled):
        return ""
    start = f"{case.item.id}: {plural(len(case.unsorted_group.unsettled), 'file')} not packaged."
    if case.unsorted_group.issue and case.unsorted_group.issues:
        return (
            f"{start} The spreadsheet has the title now, so the next run sorts them from the FTP folder. "
            f"If --move took them from there, sort the {layout.UNKNOWN_TITLE} folder."
        )
    return f"{start} {case.questions[0].message} {case.questions[0].kind.remedy}"

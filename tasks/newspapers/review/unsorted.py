"""The files that sorting left in review for their names. Each group of them is an Item.

A decision lets such a file join an issue from where it lies, so it is neither moved nor renamed.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from tasks.common.findings import Finding, FindingKind
from tasks.common.storage import Entry, Location
from tasks.common.text import plural
from tasks.items.model import FAILURE, SUCCESS, IdempotentEvent, ItemUpdate, report_json
from tasks.newspapers import findings, layout
from tasks.newspapers.history.packaging_record import PackagingRecord
from tasks.newspapers.naming.names import IssueKey, compact_date, is_pdf
from tasks.newspapers.naming.scheme import NamingScheme
from tasks.newspapers.review.decisions import (
    Decision,
    DecisionEffects,
    DecisionHistory,
    DecisionKind,
    FileVersion,
)
from tasks.newspapers.sorting.routing import Router

TYPE, SORTED = "unsorted_pages", "sorted"
PREFIX = "unsorted/"


def is_adopted(key: str) -> bool:
    """Return whether a key is that of an unsorted file which a decision added to an issue."""
    return key.startswith(PREFIX)


@lru_cache(maxsize=20_000)
def _md5(file: Entry) -> str:
    return file.location.md5()


class AdoptedFiles(NamedTuple):
    """The unsorted files that decisions add to one issue. `lying` has all the files of their groups."""

    files: list[Entry]
    decided: DecisionHistory
    lying: list[Entry]


NOTHING = AdoptedFiles([], DecisionHistory(), [])


@dataclass
class UnsortedGroup:
    """The misnamed files in one folder of review, or the files of one unknown title and day.

    `folder` is below the review root. Well-named files of one unknown title have an `issue`.

    `issues` are where its files belong, if their title has since been added.
    """

    folder: str
    issue: IssueKey | None = None
    files: dict[str, Entry] = field(default_factory=dict)
    decided: DecisionHistory = field(default_factory=DecisionHistory)
    effects: DecisionEffects = field(default_factory=DecisionEffects)
    issues: list[IssueKey] = field(default_factory=list)
    sorted_since: set[str] = field(default_factory=set)

    def apply(self, decided: DecisionHistory, scheme: NamingScheme) -> None:
        """Work out what the group's decisions do to its files."""
        # A decision about a file that has been cleared away stands: its page may be in a SIP.
        md5s = {decision.file: decision.md5 for decision in decided.decisions if decision.file}
        md5s |= {name: _md5(self.files[name]) for name in md5s.keys() & self.files.keys()}
        versions = {name: FileVersion(name, md5) for name, md5 in md5s.items()}
        self.decided, self.effects = decided, DecisionEffects.of(decided.decisions, versions, scheme)

    def look_for_sorted(self, router: Router, source: Location, records: PackagingRecord) -> None:
        """Find the files that have been sorted into an issue since their title was added."""
        names = self.files if self.kind is not findings.INVALID_PAGE_FILENAME else ()
        self.issues = sorted({issue for name in names for issue in router.issues_of(name)})
        for issue in self.issues:
            record = records.issue(issue)
            md5s = {md5 for key, (md5, *_) in (record.files if record else {}).items() if not is_adopted(key)}
            if not md5s.issuperset(map(_md5, self.files.values())):
                md5s |= set(map(_md5, (source / str(issue)).walk(is_pdf)))
            self.sorted_since |= {name for name, file in self.files.items() if _md5(file) in md5s}

    @property
    def kind(self) -> FindingKind:
        """Why its files could not be sorted."""
        if self.folder.startswith(layout.NO_PARENT):
            return findings.PARENT_NOT_FOUND
        return findings.UNKNOWN_TITLE_CODE if self.issue else findings.INVALID_PAGE_FILENAME

    @property
    def unsettled(self) -> list[str]:
        """The names of the files that still need a decision."""
        if self.effects.cells:
            return []
        settled = self.effects.left_out | self.effects.renamed.keys() | self.sorted_since
        return [name for name in self.files if name not in settled]

    @property
    def findings(self) -> list[Finding]:
        """A finding for each file that still needs a decision."""
        return [self.kind.about(f"{self.folder}/{name}") for name in self.unsettled]

    def update(self, item: str) -> ItemUpdate:
        """Return the update that brings the group's Item up to date."""
        found = self.findings
        note = f"{plural(len(found), 'file')} could not be sorted." if found else "Nothing is left to sort."
        event = IdempotentEvent(SORTED, report_json(note, found), FAILURE if found else SUCCESS)
        content: dict[str, object] = {"folder": self.folder, "pages": len(self.files)}
        if self.issue:
            content |= {"date": self.issue.day.isoformat(), "title_code": self.issue.code}
            # Other titles' files may be in the same folder.
            content["files"] = sorted(self.files)
        return ItemUpdate(item, [TYPE], content, {}, [event])

    def adoptions(self) -> Iterator[tuple[str, AdoptedFiles]]:
        """Yield the folder of each issue that a decision names, and what that decision adds to it."""
        outdated = [decision for decision in self.effects.standing if self._is_overruled(decision)]
        lying = list(self.files.values())
        for decision in (*self.decided.undone, *outdated):
            yield from (
                (issue_folder, AdoptedFiles([], DecisionHistory([], [decision]), lying))
                for issue_folder in decision.issues
            )
        for decision in (decision for decision in self.effects.standing if decision not in outdated):
            passed_on = replace(decision, file=decision.file and PREFIX + decision.file)
            adopted = AdoptedFiles(self._joining(decision), DecisionHistory([passed_on]), lying)
            yield from ((issue_folder, adopted) for issue_folder in decision.issues)

    def joined(self) -> Iterator[tuple[FileVersion, IssueKey]]:
        """Yield each file that a decision gives to an issue, even if it has been cleared away since."""
        for issue_folder, adopted in self.adoptions():
            renamed = (one for one in adopted.decided.decisions if one.kind is DecisionKind.RENAME)
            versions = {FileVersion(one.file, one.md5) for one in renamed}
            versions |= {FileVersion(file.relative, _md5(file)) for file in adopted.files}
            yield from ((version, IssueKey.of(issue_folder)) for version in versions)

    def _is_overruled(self, decision: Decision) -> bool:
        name = None if decision.file in self.effects.left_out else self.effects.renamed.get(decision.file)
        return decision.kind is DecisionKind.RENAME and name != decision.name

    def _joining(self, decision: Decision) -> list[Entry]:
        """Return the files that a decision adds. They keep their names, so two renamed alike are versions."""
        if decision.kind is DecisionKind.SET_TITLE:
            names = self.files.keys() - self.effects.renamed.keys()
        else:
            names = self.files.keys() & ([decision.file] if decision.kind is DecisionKind.RENAME else [])
        return [self.files[name]._replace(relative=PREFIX + name) for name in sorted(names)]


def find_unsorted_groups(review: Location, scheme: NamingScheme) -> dict[str, UnsortedGroup]:
    """Return the groups in the review folder, by the part of their Item's id after the collection."""
    groups: dict[str, UnsortedGroup] = {}
    for top in review.folders():
        if top in (layout.UNKNOWN_TITLE, layout.NO_PARENT) or compact_date(top):
            for entry in (review / top).walk(is_pdf):
                page = None if top == layout.NO_PARENT else scheme.page(entry.name)
                if entry.relative.count("/") == 1 and not (page and top != layout.UNKNOWN_TITLE):
                    folder = f"{top}/{entry.relative.partition('/')[0]}"
                    issue = IssueKey(page.day, page.code) if page else None
                    key = f"{PREFIX}{folder}/{issue.code}" if issue else PREFIX + folder
                    groups.setdefault(key, UnsortedGroup(folder, issue)).files[entry.name] = entry
    return groups


def adoptions(groups: Mapping[str, UnsortedGroup]) -> dict[IssueKey, AdoptedFiles]:
    """Return what all the groups add to each issue."""
    found: dict[IssueKey, AdoptedFiles] = defaultdict(lambda: NOTHING)
    for group in groups.values():
        for issue_folder, more in group.adoptions():
            files, decided, lying = found[issue := IssueKey.of(issue_folder)]
            found[issue] = AdoptedFiles(
                [*files, *more.files], more.decided.joined(decided), list({*lying, *more.lying})
            )
    return dict(found)

"""What a librarian has decided about an issue, and what that does to its files as they now are.

A decision is an event, so it outlasts every rebuild. It has the MD5s of the files that it concerned, and
lapses while they are different.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

from tasks.common.storage.transfer import original_name
from tasks.items.model import Event
from tasks.newspapers.naming.names import PageName
from tasks.newspapers.naming.scheme import NamingScheme, default_scheme

DECIDED, UNDONE = "review_decision", "review_undone"


class DecisionKind(StrEnum):
    """What a librarian can decide."""

    ACCEPT = "accept"
    ACCEPT_GAP = "accept-gap"
    ACCEPT_PDF = "accept-pdf"
    CHOOSE_VERSION = "choose-version"
    PAGE_UNAVAILABLE = "page-unavailable"
    RENAME = "rename"
    LEAVE_OUT = "leave-out"
    SET_TITLE = "set-title"
    APPROVE = "approve"
    REPLACE_SIP = "replace-sip"


class FileVersion(NamedTuple):
    """A file, by its path in the issue's folder and its bytes."""

    file: str
    md5: str

    @property
    def name(self) -> str:
        return self.file.rpartition("/")[2]


class DecisionEvent(NamedTuple):
    """The event that a decision is. `number` is its place in the history of `item`."""

    id: str = ""
    item: str = ""
    number: int = 0
    by: str = ""
    when: str = ""
    why: str = ""


@dataclass(frozen=True)
class Decision:
    """One decision, tied to the files that it concerned.

    `md5s` are those of every version of `pages`, or those of the whole issue if it concerns that.

    For a gap, `pages` has the page after it and any before it, and `expected` is the first missing number.
    `cells` replace the spreadsheet's. `issues` are the folders that an unsorted file joins, and
    `sips` name those to take back from ready. `problem` is the digest of one that is accepted, and `finding`
    is what was said of it.
    """

    kind: DecisionKind
    file: str = ""
    md5: str = ""
    pages: Sequence[str] = ()
    md5s: Sequence[str] = ()
    expected: int | None = None
    name: str = ""
    cells: Mapping[str, str] = field(default_factory=dict)
    issues: Sequence[str] = ()
    sips: Sequence[str] = ()
    problem: str = ""
    finding: str = ""
    made: DecisionEvent = field(default_factory=DecisionEvent)

    @property
    def terms(self) -> dict[str, Any]:
        """What is stored, and what makes two decisions the same."""
        given = {key: value for key, value in asdict(self).items() if value and key != "made"}
        return {key: list(value) if isinstance(value, tuple) else value for key, value in given.items()}

    @property
    def subject(self) -> str:
        """The file or the first page that it is about, or an empty string."""
        return self.file or next(iter(self.pages), "")

    def concerned_pages(self, scheme: NamingScheme) -> set[PageName]:
        """Return the pages that it names, and those of the gap that it accepts."""
        named = [page for name in self.pages if (page := scheme.page(name))]
        missing = range(self.expected, named[0].number) if self.expected and named else ()
        return {*named, *(named[0]._replace(number=number) for number in missing)}

    def __str__(self) -> str:
        subject = f"the gap before {self.subject}" if self.expected else self.subject
        title, mmsid = self.cells.get("title_parent"), self.cells.get("MMSID")
        return {
            DecisionKind.ACCEPT: f"Accepted the issue in spite of this: {self.finding.removesuffix('.')}",
            DecisionKind.ACCEPT_GAP: f"Accepted {subject}",
            DecisionKind.ACCEPT_PDF: f"Accepted {subject} as it is",
            DecisionKind.CHOOSE_VERSION: f"Chose {subject}",
            DecisionKind.PAGE_UNAVAILABLE: f'Used the "page unavailable" sheet for {subject}',
            DecisionKind.RENAME: f"Corrected {subject} to {self.name}",
            DecisionKind.LEAVE_OUT: f"Left out {subject}",
            DecisionKind.SET_TITLE: f"Set the title {title}, with MMSID {mmsid}",
            DecisionKind.APPROVE: "Approved the issue",
            DecisionKind.REPLACE_SIP: f"Replaced {', '.join(self.sips)} in ready",
        }[self.kind]


class DecisionHistory(NamedTuple):
    """An Item's decisions that were not undone, and those that were, each oldest first."""

    decisions: Sequence[Decision] = ()
    undone: Sequence[Decision] = ()

    def __bool__(self) -> bool:
        return bool(self.decisions or self.undone)

    def joined(self, other: "DecisionHistory") -> "DecisionHistory":
        """Return these decisions after those of `other`."""
        return DecisionHistory([*other.decisions, *self.decisions], [*other.undone, *self.undone])

    @property
    def ids(self) -> list[list[str]]:
        return [[decision.made.id for decision in part] for part in self]


def read_decisions(history: Iterable[Event]) -> DecisionHistory:
    """Return the decisions among an Item's events."""
    decisions, undone = [], set()
    for event in history:
        if event.name == UNDONE:
            undone.add(event.report.get("undoes"))
        elif event.name == DECIDED and (terms := event.report.get("decision")):
            when = event.ended.isoformat(timespec="seconds")
            made = DecisionEvent(event.id, event.item, event.sequence, event.agent, when, event.report["why"])
            decisions.append(Decision(**terms | {"kind": DecisionKind(terms["kind"]), "made": made}))
    return DecisionHistory(
        [decision for decision in decisions if decision.made.number not in undone],
        [decision for decision in decisions if decision.made.number in undone],
    )


@dataclass
class DecisionEffects:
    """What the standing decisions do to an issue's files.

    Files are named by their keys. `gaps` says, by the page after each, whether sheets fill it.

    `lifted` has the digests of the problems that were accepted.
    """

    files: Mapping[str, FileVersion] = field(default_factory=dict)
    standing: list[Decision] = field(default_factory=list)
    lapsed: list[Decision] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    left_out: set[str] = field(default_factory=set)
    chosen: set[str] = field(default_factory=set)
    rejected: set[str] = field(default_factory=set)
    accepted: set[str] = field(default_factory=set)
    unavailable: set[str] = field(default_factory=set)
    gaps: dict[tuple[PageName | None, int], bool] = field(default_factory=dict)
    cells: Mapping[str, str] = field(default_factory=dict)
    approved: bool = False
    lifted: set[str] = field(default_factory=set)
    replacing: dict[str, Decision] = field(default_factory=dict)
    scheme: NamingScheme = field(default_factory=default_scheme)

    @classmethod
    def of(
        cls, decisions: Sequence[Decision], files: Mapping[str, FileVersion], scheme: NamingScheme
    ) -> "DecisionEffects":
        """Apply decisions to the files as they now are. One whose files have changed lapses."""
        effects = cls(files, scheme=scheme)
        # These first, since they say which files are versions of a page.
        for decision in sorted(
            decisions, key=lambda one: one.kind not in (DecisionKind.RENAME, DecisionKind.LEAVE_OUT)
        ):
            keys = effects._keys_of(FileVersion(decision.file, decision.md5))
            if decision.kind is DecisionKind.CHOOSE_VERSION:
                keys -= effects.left_out
            if (keys or not decision.file) and list(effects.bound(decision).md5s) == list(decision.md5s):
                effects.standing.append(decision)
                effects._apply(decision, keys)
            else:
                effects.lapsed.append(decision)
        return effects

    def _keys_of(self, file: FileVersion) -> set[str]:
        """Return a file's keys, or else those of the same file in another folder, as after it is sorted."""
        same = {key: version for key, version in self.files.items() if version.md5 == file.md5}
        return {key for key, version in same.items() if version == file} or {
            key for key, version in same.items() if original_name(version.name) == original_name(file.name)
        }

    def name_of(self, key: str, delivered: str) -> str:
        """Return a file's name as the decisions leave it."""
        name = self.renamed.get(key, delivered)
        return original_name(name) if key in self.chosen else name

    def bound(self, decision: Decision) -> Decision:
        """Return the decision with the MD5s of the files that it concerns."""
        if decision.kind in (DecisionKind.ACCEPT, DecisionKind.APPROVE, DecisionKind.REPLACE_SIP):
            return replace(decision, md5s=sorted(version.md5 for version in self.files.values()))
        keys = self._versions_of(decision.concerned_pages(self.scheme))
        return replace(decision, md5s=sorted({self.files[key].md5 for key in keys}))

    def _versions_of(self, pages: Collection[PageName]) -> set[str]:
        names = ((key, self.name_of(key, version.name)) for key, version in self.files.items())
        return {key for key, name in names if self.scheme.page(name) in pages}

    def _apply(self, decision: Decision, keys: set[str]) -> None:
        kind = decision.kind
        if decision.expected:
            self.gaps[self.scheme.page(decision.pages[0]), decision.expected] = (
                kind is DecisionKind.PAGE_UNAVAILABLE
            )
        elif kind is DecisionKind.RENAME:
            self.renamed |= dict.fromkeys(keys, decision.name)
        elif kind is DecisionKind.CHOOSE_VERSION:
            self.chosen |= keys
            self.rejected = (self.rejected | self._versions_of(decision.concerned_pages(self.scheme))) - keys
        elif kind is DecisionKind.SET_TITLE:
            self.cells = decision.cells
        elif kind is DecisionKind.ACCEPT:
            self.lifted.add(decision.problem)
        elif kind is DecisionKind.APPROVE:
            self.approved = True
        elif kind is DecisionKind.REPLACE_SIP:
            self.replacing |= dict.fromkeys(decision.sips, decision)
        else:
            sets = {DecisionKind.LEAVE_OUT: self.left_out, DecisionKind.ACCEPT_PDF: self.accepted}
            sets.get(kind, self.unavailable).update(keys)

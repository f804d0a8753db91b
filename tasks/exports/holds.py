"""The gate before an export replaces its last release: the checks, and what a person has allowed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any, NamedTuple

from tasks.common.findings import FindingKind
from tasks.common.gate import Problem, judge
from tasks.common.text import plural
from tasks.exports import findings
from tasks.exports.contents import HIDING
from tasks.exports.history import Stale
from tasks.exports.losses import Loss
from tasks.exports.products import ARCHIVE
from tasks.exports.releases import EXPORT, Release
from tasks.exports.review import Changes
from tasks.items.ledger import Ledger
from tasks.items.model import Item
from tasks.items.shown import shown_digest

# Keys of an export Item's content. They are not in its events, which a restart supersedes.
HOLDS, TOGETHER, ALLOWANCE = "holds", "held_with", "allowance"
NOT_HELD: dict[str, object] = {HOLDS: [], TOGETHER: [], ALLOWANCE: {}}
_FEW = 2
_REFUSED_BY_GBIF = {
    findings.REPEATED_OCCURRENCE_ID.code: "a repeated occurrenceID",
    findings.MISSING_BASIS_OF_RECORD.code: "no basisOfRecord",
}
_DOUBTS = (
    (
        findings.REPEATED_ID,
        findings.RECORDS_DISAGREE,
        "different records of one version for {:,} of its DOIs",
    ),
    (findings.COORDINATES_TOO_PRECISE, findings.REVEALS_PLACES, "a hidden place in {:,} of its fields"),
)
_EML_ELEMENTS = {"intellectualRights": "licence", "eml": "root element"}


@dataclass(frozen=True)
class Replacement:
    """A `new` release, and the `last` one. It may lose `share` of anything.

    `lost_digest` tells which records are removed or renamed, where that is known, and `withdrawn` how
    many of them the source has withdrawn.
    """

    last: Release
    new: Release
    changes: Changes
    lost_digest: str
    share: float
    stale: Stale
    withdrawn: int
    losses: list[Loss]
    is_history_missing: bool = False

    def is_too_much(self, lost: float, of: float) -> bool:
        """Whether a loss is over the share. Rounding keeps exactly that share within it."""
        return round(lost - self.share * of, 6) > 0

    def is_a_correction(self, loss: Loss) -> bool:
        """Whether a loss is of a value or two among many records, as when a loan comes back."""
        is_few = loss.lost <= _FEW and not self.is_too_much(loss.lost, self.last.records)
        return is_few and loss.column not in HIDING


class Hold(NamedTuple):
    """Why a file is held back. An allowance for its `digest` covers it up to its `size`."""

    code: str
    message: str
    digest: str
    size: int

    def is_covered_by(self, allowance: Mapping[str, int]) -> bool:
        """Whether someone has read this very loss, or a larger one, and allowed it."""
        return self.size <= allowance.get(self.digest, 0)


class _Evidence(NamedTuple):
    """`subject` says what is lost, and `size` how much of it."""

    subject: object
    size: int


def holds_of(replacement: Replacement) -> list[Hold]:
    """Run the gate. A digest leaves out the size, since a live source gains rows between two runs."""
    checks = [_stale, _history, _records, _rows, _values, _faults, _doubts, _eml, _rolled_back]
    if not replacement.new.md5:
        checks = [_no_match]
    elif not replacement.last.md5:
        checks = [_stale]
    holds = []
    for problem in judge(checks, replacement).holds:
        assert isinstance(problem.evidence, _Evidence)
        subject, size = problem.evidence
        digest = problem._replace(evidence=(replacement.last.md5, subject)).digest
        holds.append(Hold(problem.kind.code, problem.message, digest, size))
    return holds


def _problem(kind: FindingKind, detail: str = "", subject: object = "", size: int = 1) -> Problem:
    return Problem(kind, (), detail, _Evidence(subject, size))


def _no_match(plan: Replacement) -> Iterator[Problem]:
    detail = (
        f"No record matches, so the file would be removed, with its {plural(plan.last.records, 'record')}."
    )
    yield _problem(findings.NOTHING_MATCHES, detail)


def _stale(plan: Replacement) -> Iterator[Problem]:
    older, returning = plan.stale
    if returning:
        records = plural(len(returning), "withdrawn or embargoed record")
        detail = f"It brings back {records} with no higher version."
        yield _problem(findings.GOES_BACK, detail, ("returning", sum(returning)), len(returning))
    if older:
        records = plural(len(older), "record")
        detail = f"It has {records} in a lower version than before, or withholding less in the same."
        yield _problem(findings.GOES_BACK, detail, ("older", sum(older)), len(older))


def _history(plan: Replacement) -> Iterator[Problem]:
    if plan.is_history_missing and (plan.changes.added or plan.changes.changed):
        records = plural(plan.last.withdrawn, "withdrawn record")
        detail = f"The last release knew of {records}, and the private folder that names them is not here."
        yield _problem(findings.HISTORY_MISSING, detail)


def _records(plan: Replacement) -> Iterator[Problem]:
    changes, before, withdrawn = plan.changes, plan.last.records, plan.withdrawn
    if plan.is_too_much(changes.lost, before):
        how = _how(withdrawn=withdrawn, missing=changes.removed - withdrawn, renamed=changes.renamed)
        detail = f"It loses {changes.lost:,} of {plural(before, 'record')}: {how}."
        kind = findings.WITHDRAWS_RECORDS if withdrawn == changes.lost else findings.LOSES_RECORDS
        yield _problem(kind, detail, plan.lost_digest, changes.lost)


def _how(**counts: int) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def _rows(plan: Replacement) -> Iterator[Problem]:
    for table, column, lost, of, whose, withdrawn in filterfalse(plan.is_a_correction, plan.losses):
        if not column and plan.is_too_much(lost, of):
            how = f": {_how(withdrawn=withdrawn, missing=lost - withdrawn)}" if withdrawn else ""
            detail = f"The table {table} loses {lost:,} of {plural(of, 'row')}{how}."
            kind = findings.WITHDRAWS_RECORDS if withdrawn == lost else findings.LOSES_ROWS
            yield _problem(kind, detail, (table, whose), lost)


def _values(plan: Replacement) -> Iterator[Problem]:
    for table, column, lost, of, whose, _ in filterfalse(plan.is_a_correction, plan.losses):
        if column and plan.is_too_much(lost, of):
            detail = f"The column {table}.{column} loses {lost:,} of {plural(of, 'value')}."
            yield _problem(findings.LOSES_VALUES, detail, (table, column, whose), lost)


def _is_the_first_again(plan: Replacement) -> bool:
    """A first export that was killed leaves its file with no record of its faults."""
    return not plan.last.report and plan.last.values == plan.new.values


def _faults(plan: Replacement) -> Iterator[Problem]:
    if _is_the_first_again(plan):
        return
    had = _fault_counts(plan.last)
    for fault, count in _fault_counts(plan.new).items():
        if count > had[fault]:
            detail = f"It has {plural(count, 'specimen')} with {fault}; the last release had {had[fault]:,}."
            yield _problem(findings.GBIF_WOULD_REFUSE, detail, fault, count)


def rivals_in(report: Mapping[str, Any]) -> int:
    """How many DOIs of a file have different records of one version."""
    return int(report.get("problems", {}).get(findings.REPEATED_ID.code, 0))


def _doubts(plan: Replacement) -> Iterator[Problem]:
    if _is_the_first_again(plan):
        return
    for check, hold, what in _DOUBTS:
        had, has = (one.report.get("problems", {}).get(check.code, 0) for one in (plan.last, plan.new))
        if has > had:
            yield _problem(hold, f"It has {what.format(has)}; the last release had {had:,}.", size=has)


def _fault_counts(release: Release) -> dict[str, int]:
    problems, core = release.report.get("problems", {}), ARCHIVE.core.name
    counts = {fault: problems.get(code, 0) for code, fault in _REFUSED_BY_GBIF.items()}
    filled = (release.values or {}).get(core)
    return counts | {"no occurrenceID": release.rows[core] - filled.get("occurrenceID", 0) if filled else 0}


def _eml(plan: Replacement) -> Iterator[Problem]:
    if plan.last.has_supplied_eml and not plan.new.has_supplied_eml:
        yield _problem(findings.LOSES_EML)
    had = plan.last.eml_faults
    if had is not None and (faults := [one for one in plan.new.eml_faults or () if one not in had]):
        names = ", ".join(_EML_ELEMENTS.get(one, one) for one in faults)
        detail = f"Its EML lacks what GBIF requires and the last release had: {names}."
        yield _problem(findings.GBIF_WOULD_REFUSE_EML, detail, faults, len(faults))


def _rolled_back(plan: Replacement) -> Iterator[Problem]:
    if plan.new.fingerprint in plan.last.undone:
        yield _problem(findings.WAS_ROLLED_BACK, subject=plan.new.fingerprint)


@dataclass(frozen=True)
class HeldBack:
    """The files of one pass that are held back. They are allowed together, as they are published."""

    items: list[Item]

    @classmethod
    def among(cls, ledger: Ledger, items: list[Item]) -> "HeldBack":
        """Those of `items` that are held back, and the files that were made with them."""
        ids = sorted({other for item in items for other in item.content.get(TOGETHER, [])})
        found = ledger.items(ids) if ids else {}
        return cls([found[one] for one in ids if one in found and found[one].content.get(TOGETHER)])

    @property
    def holds(self) -> list[tuple[Item, Hold]]:
        """Every hold, after the Item of its file."""
        return [(item, Hold(**hold)) for item in self.items for hold in item.content[HOLDS]]

    @property
    def is_allowed(self) -> bool:
        """Whether an allowance waits for the next run."""
        holds = self.holds
        return bool(holds) and all(hold.is_covered_by(item.content[ALLOWANCE]) for item, hold in holds)

    @property
    def digest(self) -> str:
        """The digest of the holds, which a decision about them carries."""
        return shown_digest(EXPORT, [(item.id, hold.digest, hold.size) for item, hold in self.holds])

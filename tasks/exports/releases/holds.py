"""The reasons for which a file may not replace its last release. Each is a function that `holds_of` lists."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Any, NamedTuple

from tasks.common.findings import FindingKind
from tasks.common.gate import Problem, judge
from tasks.common.text import plural
from tasks.exports import findings
from tasks.exports.checks.product_review import Changes
from tasks.exports.products import ARCHIVE
from tasks.exports.releases.contents import HIDING
from tasks.exports.releases.losses import Loss
from tasks.exports.releases.release import Release
from tasks.exports.releases.takeover import Takeover
from tasks.exports.releases.version_history import StaleRecords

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
class ReleaseComparison:
    """A `new` release beside the `last` one: the facts from which holds are found.

    `share` is the largest part of the records, rows or values that it may lose.

    `lost_digest` tells which records are removed or renamed, where that is known, and `withdrawn` how many of
    them the source has withdrawn. `takeover` is the comparison with another publisher's archive.
    """

    last: Release
    new: Release
    share: float
    stale: StaleRecords
    changes: Changes = field(default_factory=Changes)
    lost_digest: str = ""
    withdrawn: int = 0
    losses: Sequence[Loss] = ()
    is_history_missing: bool = False
    takeover: Takeover | None = None

    def is_too_much(self, lost: float, of: float) -> bool:
        """Return whether a loss is over the share. Rounding keeps exactly that share within it."""
        return round(lost - self.share * of, 6) > 0

    def is_a_correction(self, loss: Loss) -> bool:
        """Return whether a loss is of a value or two among many records, as when a loan comes back."""
        is_few = loss.lost <= _FEW and not self.is_too_much(loss.lost, self.last.records)
        return is_few and loss.column not in HIDING


class ExportHold(NamedTuple):
    """Why a file is held back. An allowance for its `digest` covers it up to its `size`."""

    code: str
    message: str
    digest: str
    size: int

    def is_covered_by(self, allowance: Mapping[str, int]) -> bool:
        """Return whether someone has read this very loss, or a larger one, and allowed it."""
        return self.size <= allowance.get(self.digest, 0)


class _Evidence(NamedTuple):
    """`subject` says what is lost, and `size` how much of it."""

    subject: object
    size: int


def holds_of(comparison: ReleaseComparison) -> list[ExportHold]:
    """Run the gate. A digest leaves out the size, since a live source gains rows between two runs."""
    checks = [_stale, _history, _records, _rows, _values, _faults, _doubts, _eml, _rolled_back]
    if not comparison.new.md5:
        checks = [_no_match]
    elif not comparison.last.md5:
        checks = [_stale]
    holds = []
    for problem in judge([_unusable, _takeover, _unprotected, *checks], comparison).holds:
        assert isinstance(problem.evidence, _Evidence)
        subject, size = problem.evidence
        digest = problem._replace(evidence=(comparison.last.md5, subject)).digest
        holds.append(ExportHold(problem.kind.code, problem.message, digest, size))
    return holds


def _problem(kind: FindingKind, detail: str = "", subject: object = "", size: int = 1) -> Problem:
    return Problem(kind, (), detail, _Evidence(subject, size))


def _no_match(comparison: ReleaseComparison) -> Iterator[Problem]:
    records = plural(comparison.last.records, "record")
    detail = f"No record matches, so the file would be removed, with its {records}."
    yield _problem(findings.NOTHING_MATCHES, detail)


def unusable_in(report: Mapping[str, Any]) -> int:
    """Return how many rows of a table a file lacks, or has to choose among."""
    return int(report.get("problems", {}).get(findings.UNUSABLE_ROW.code, 0))


def _unusable(comparison: ReleaseComparison) -> Iterator[Problem]:
    if (count := unusable_in(comparison.new.report)) > unusable_in(comparison.last.report):
        detail = f"{plural(count, 'row')} cannot be published; the fix list says why."
        yield _problem(findings.HAS_UNUSABLE_ROWS, detail, size=count)


def _unprotected(comparison: ReleaseComparison) -> Iterator[Problem]:
    # The message goes into the public report, so it names nothing.
    if doubts := sorted(set(comparison.new.doubts) - set(comparison.last.doubts)):
        detail = f"It may show sensitive places; the fix list has {plural(len(doubts), 'new doubt')}."
        yield _problem(findings.MAY_REVEAL_PLACES, detail, doubts)


def _takeover(comparison: ReleaseComparison) -> Iterator[Problem]:
    if (takeover := comparison.takeover) is None:
        return
    if lost := takeover.changes.lost:
        how = _how(renamed=takeover.changes.renamed, missing=takeover.changes.removed)
        detail = (
            f"It loses {lost:,} of the earlier archive's {plural(takeover.records, 'identifier')}: {how}."
        )
        yield _problem(findings.CHANGES_IDENTIFIERS, detail, takeover.lost_digest, lost)
    if revealed := takeover.revealed:
        detail = f"It withholds nothing of {plural(len(revealed), 'record')}; the earlier archive did."
        yield _problem(findings.REVEALS_PLACES, detail, revealed, len(revealed))


def _stale(comparison: ReleaseComparison) -> Iterator[Problem]:
    older, returning = comparison.stale
    if returning:
        records = plural(len(returning), "withdrawn or embargoed record")
        detail = f"It brings back {records} with no higher version."
        yield _problem(findings.GOES_BACK, detail, ("returning", sum(returning)), len(returning))
    if older:
        records = plural(len(older), "record")
        detail = f"It has {records} in a lower version than before, or withholding less in the same."
        yield _problem(findings.GOES_BACK, detail, ("older", sum(older)), len(older))


def _history(comparison: ReleaseComparison) -> Iterator[Problem]:
    if comparison.is_history_missing and (comparison.changes.added or comparison.changes.changed):
        records = plural(comparison.last.withdrawn, "withdrawn record")
        detail = f"The last release knew of {records}, and the private folder that names them is not here."
        yield _problem(findings.HISTORY_MISSING, detail)


def _records(comparison: ReleaseComparison) -> Iterator[Problem]:
    changes, before, withdrawn = comparison.changes, comparison.last.records, comparison.withdrawn
    if comparison.is_too_much(changes.lost, before):
        how = _how(withdrawn=withdrawn, missing=changes.removed - withdrawn, renamed=changes.renamed)
        detail = f"It loses {changes.lost:,} of {plural(before, 'record')}: {how}."
        kind = findings.WITHDRAWS_RECORDS if withdrawn == changes.lost else findings.LOSES_RECORDS
        yield _problem(kind, detail, comparison.lost_digest, changes.lost)


def _how(**counts: int) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def _rows(comparison: ReleaseComparison) -> Iterator[Problem]:
    for table, column, lost, of, whose, withdrawn in filterfalse(
        comparison.is_a_correction, comparison.losses
    ):
        if not column and comparison.is_too_much(lost, of):
            how = f": {_how(withdrawn=withdrawn, missing=lost - withdrawn)}" if withdrawn else ""
            detail = f"The table {table} loses {lost:,} of {plural(of, 'row')}{how}."
            kind = findings.WITHDRAWS_RECORDS if withdrawn == lost else findings.LOSES_ROWS
            yield _problem(kind, detail, (table, whose), lost)


def _values(comparison: ReleaseComparison) -> Iterator[Problem]:
    for table, column, lost, of, whose, _ in filterfalse(comparison.is_a_correction, comparison.losses):
        if column and comparison.is_too_much(lost, of):
            detail = f"The column {table}.{column} loses {lost:,} of {plural(of, 'value')}."
            yield _problem(findings.LOSES_VALUES, detail, (table, column, whose), lost)


def _is_the_first_again(comparison: ReleaseComparison) -> bool:
    """Whether this repeats a first export that was killed, which left no record of its faults."""
    return not comparison.last.report and comparison.last.values == comparison.new.values


def _faults(comparison: ReleaseComparison) -> Iterator[Problem]:
    if _is_the_first_again(comparison):
        return
    had = _fault_counts(comparison.last)
    for fault, count in _fault_counts(comparison.new).items():
        if count > had[fault]:
            detail = f"It has {plural(count, 'specimen')} with {fault}; the last release had {had[fault]:,}."
            yield _problem(findings.GBIF_WOULD_REFUSE, detail, fault, count)


def conflicts_in(report: Mapping[str, Any]) -> int:
    """Return how many DOIs of a file have different records of one version."""
    return int(report.get("problems", {}).get(findings.REPEATED_ID.code, 0))


def _doubts(comparison: ReleaseComparison) -> Iterator[Problem]:
    if _is_the_first_again(comparison):
        return
    # One place that is hidden again does not make up for another that is revealed.
    revealed = sorted(set(comparison.new.too_precise) - set(comparison.last.too_precise))
    if revealed:
        detail = (
            f"It shows the hidden place of {plural(len(revealed), 'specimen')}; the last release did not."
        )
        yield _problem(findings.REVEALS_PLACES, detail, revealed)
    for check, hold, what in _DOUBTS:
        had, has = (
            one.report.get("problems", {}).get(check.code, 0) for one in (comparison.last, comparison.new)
        )
        if has > had and not (revealed and hold is findings.REVEALS_PLACES):
            yield _problem(hold, f"It has {what.format(has)}; the last release had {had:,}.", size=has)


def _fault_counts(release: Release) -> dict[str, int]:
    problems, core = release.report.get("problems", {}), ARCHIVE.core.name
    counts = {fault: problems.get(code, 0) for code, fault in _REFUSED_BY_GBIF.items()}
    filled = (release.values or {}).get(core)
    return counts | {"no occurrenceID": release.rows[core] - filled.get("occurrenceID", 0) if filled else 0}


def _eml(comparison: ReleaseComparison) -> Iterator[Problem]:
    if comparison.last.has_supplied_eml and not comparison.new.has_supplied_eml:
        yield _problem(findings.LOSES_EML)
    had = comparison.last.eml_faults
    if had is not None and (faults := [one for one in comparison.new.eml_faults or () if one not in had]):
        names = ", ".join(_EML_ELEMENTS.get(one, one) for one in faults)
        detail = f"Its EML lacks what GBIF requires and the last release had: {names}."
        yield _problem(findings.GBIF_WOULD_REFUSE_EML, detail, faults, len(faults))


def _rolled_back(comparison: ReleaseComparison) -> Iterator[Problem]:
    if comparison.new.fingerprint in comparison.last.undone:
        yield _problem(findings.WAS_ROLLED_BACK, subject=comparison.new.fingerprint)

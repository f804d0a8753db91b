"""The SIPs that an issue has already had. Finding all of them is what keeps it from being ingested twice."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from tasks.common.findings import Finding
from tasks.common.storage import Location, locate
from tasks.newspapers import findings, layout
from tasks.newspapers.history.packaging_record import PackagedSip, read_sip, streams_of
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.packaging.assignment import Assignment
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.packaging.sip.existing import OldFolder, PageCopies
from tasks.newspapers.packaging.sip.mets import SipDescription
from tasks.newspapers.packaging.sip.state_files import marker_among
from tasks.newspapers.review.decisions import DecisionEffects
from tasks.newspapers.review.recall import looks_untouched, recalled


@dataclass(frozen=True)
class EarlierSips:
    """An issue's SIPs in the record, in the ready and filed folders, and in the ledger."""

    sips: list[PackagedSip]
    unrecorded: list[tuple[PackagedSip, Location | None]]
    """Those of `sips` that the record lacks, each with where it is filed."""
    untouched: list[str]
    """The paths of those in ready that Rosetta has not taken."""
    unfinished_in_ready: list[OldFolder]
    """Folders that an interrupted run left. They are not among `sips`."""
    findings: list[Finding]
    recalled: list[OldFolder] = field(default_factory=list)
    """Untouched SIPs that a decision takes back. They are not among `sips` either."""


def find_earlier_sips(config: PackagingConfig, assignment: Assignment) -> EarlierSips:
    """Read the record, and add the SIPs that only the ready and filed folders show."""
    sips = config.records.packaged(assignment.issue)
    filed, ours = {sip.name for sip in sips if sip.filed_at}, {sip.name for sip in sips if sip.basis}
    unrecorded: list[tuple[PackagedSip, Location | None]] = []
    untouched, unfinished, unmarked = [], [], []
    for folder in layout.filed_sips_of(config.filed, assignment.issue) if config.filed else []:
        if folder.name not in filed:
            unrecorded.append((read_sip(folder, folder.walk()), folder))
            filed.add(folder.name)
    for path in assignment.in_ready:
        files = (folder := config.ready.root / path).walk()
        if folder.name not in filed and looks_untouched(files):
            untouched.append(path)
        names = {file.relative for file in files}
        marked = not names.isdisjoint((config.marker, layout.DONE)) or marker_among(files)
        if not marked and folder.name in filed:
            continue
        if not marked and (folder.name in ours or layout.METS not in names):
            unfinished.append(OldFolder.read(config.ready.root, path))
            sips = [sip for sip in sips if sip.name != folder.name]
            continue
        if not marked:
            unmarked.append(findings.UNMARKED_IN_READY.about(folder))
        sip = read_sip(folder, files)
        # Half of a folder that is being filed, or copied in, is not worth recording.
        if not marked or layout.METS not in names:
            sips.append(sip)
        elif sip.id not in {known.id for known in sips}:
            unrecorded.append((sip, None))
    sips += [replace(sip, filed_at=str(at) if at else None) for sip, at in unrecorded]
    return EarlierSips(sips, unrecorded, untouched, unfinished, unmarked)


def with_sips_from_the_ledger(
    config: PackagingConfig, assignment: Assignment, earlier: EarlierSips
) -> EarlierSips:
    """Add the SIPs that only the ledger knows of, since the record may be lost or be an older copy."""
    in_sight = {sip.name for sip in earlier.sips}
    in_sight |= {old.path.rpartition("/")[2] for old in earlier.unfinished_in_ready}
    filed = tuple(f"{place}/" for role, place in config.places if role == "filed")
    sips, unrecorded = list(earlier.sips), list(earlier.unrecorded)
    for name, stored in assignment.stored.items():
        if name not in in_sight:
            sip = PackagedSip(name, SipDescription(), streams_of(stored))
            filed_at = locate(stored.folder, config.access) if stored.folder.startswith(filed) else None
            unrecorded.append((sip, filed_at))
            sips.append(replace(sip, filed_at=stored.folder if filed_at else None))
    return replace(earlier, sips=sips, unrecorded=unrecorded)


def without_recalled(
    config: PackagingConfig, assignment: Assignment, earlier: EarlierSips, effects: DecisionEffects
) -> EarlierSips:
    """Set apart the untouched SIPs that a decision, or its undoing, takes back."""
    undone = assignment.decided.undone
    taken_back = [
        old for path in earlier.untouched if (old := recalled(config.ready.root, path, undone, effects))
    ]
    names = {old.path.partition("/")[2] for old in taken_back}
    return replace(
        earlier,
        sips=[sip for sip in earlier.sips if sip.name not in names],
        unrecorded=[(sip, at) for sip, at in earlier.unrecorded if sip.name not in names],
        recalled=taken_back,
    )


def copies_of(
    config: PackagingConfig, issue: IssueKey, sips: Sequence[PackagedSip], folders: Iterable[Location]
) -> PageCopies:
    """Return a finder of an issue's pages in these folders, its filed SIPs and its set-aside folders."""
    filed = [locate(sip.filed_at, config.access) for sip in sips if sip.filed_at]
    return PageCopies(issue, config.review.root, [*folders, *filed])

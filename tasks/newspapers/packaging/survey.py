"""The facts about one issue folder, short of reading its pages."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from tasks.common.errors import BlockedError
from tasks.common.findings import Finding
from tasks.common.storage import Entry, Location
from tasks.common.storage.local import TEMPORARY_SUFFIX
from tasks.common.text import digest
from tasks.newspapers import findings, layout
from tasks.newspapers.history.packaging_record import IssueRecord, PackagedSip
from tasks.newspapers.naming.names import IssueKey, is_pdf
from tasks.newspapers.packaging.assignment import Assignment
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.packaging.earlier_sips import (
    EarlierSips,
    find_earlier_sips,
    with_sips_from_the_ledger,
    without_recalled,
)
from tasks.newspapers.packaging.gathering import MovedFile, NamedPages, gather_files, name_pages
from tasks.newspapers.packaging.sip.existing import OldFolder
from tasks.newspapers.packaging.sip.jobs import (
    NUMBERED_SUPPLEMENT,
    PARENT,
    SUPPLEMENT,
    WITH_EDITION,
    SipJob,
    plan_jobs,
    retitled,
)
from tasks.newspapers.packaging.sip.page_file import PageFile
from tasks.newspapers.packaging.sip.state_files import is_marked
from tasks.newspapers.review.decisions import DecisionEffects
from tasks.newspapers.review.unsorted import is_adopted
from tasks.newspapers.sorting.uploads import is_being_written, seconds_since


@dataclass(frozen=True)
class IssueSurvey:
    """All that is known of an issue that needs work, short of what its pages hold."""

    assignment: Assignment
    sources: list[Entry]
    """The listing of the issue's folder."""
    moved: list[MovedFile]
    """The files that --move took from it earlier."""
    old_reviews: list[OldFolder]
    earlier: EarlierSips
    # From `gather_files`:
    files: dict[str, Entry]
    lost: list[str]
    vanished: list[MovedFile]
    # From `name_pages`:
    effects: DecisionEffects
    pages: list[PageFile]
    unrecognised: list[str]
    jobs: list[SipJob]
    staged: list[Location]
    """Where each job's SIP is to be put together."""
    is_direct: bool
    """Whether its SIPs are written straight to their places on S3, since no folder is to give way."""
    claimed_names: set[str]
    """The names that the rows now give the issue's SIPs, if it has earlier ones to be told from."""

    @property
    def issue(self) -> IssueKey:
        """Its title code and date."""
        return self.assignment.issue

    @property
    def not_pdfs(self) -> list[str]:
        """The paths of the folder's files that are no PDFs."""
        return [entry.relative for entry in self.sources if not is_pdf(entry.name)]


def survey_issue(config: PackagingConfig, assignment: Assignment) -> IssueSurvey | IssueRecord:
    """Survey an issue's folder. If there is nothing to do, return a record of how things stand instead."""
    issue, folder = assignment.issue, config.source / str(assignment.issue)
    assignment = assignment._replace(
        in_ready=_not_emptied(config.ready.root, assignment.in_ready),
        in_review=_not_emptied(config.review.root, assignment.in_review),
    )
    listed = list({entry.relative: entry for entry in folder.walk() + assignment.planned}.values())
    arriving = IssueRecord(findings=[findings.STILL_ARRIVING.about(issue, "Its pages are still arriving.")])
    came_last = max((entry.changed for entry in listed if entry.changed > config.sorted_at), default=0)
    written = max([came_last, *(entry.modified for entry in listed)])
    if config.settled_before and written > config.settled_before:
        return arriving
    sources = [entry for entry in listed if not entry.name.endswith(TEMPORARY_SUFFIX)]
    record = config.records.issue(issue)
    if record and record.collection in config.neighbours:
        raise BlockedError(
            f"The collection {record.collection} has packaged {issue} in the same folders.",
            "Collections that share their folders need different title codes.",
        )
    if not (sources or (record and record.moved) or assignment.adopted.decided or folder.is_folder()):
        return IssueRecord()
    is_unchanged = record and not assignment.afresh and is_up_to_date(config, assignment, sources, record)
    if record and is_unchanged and _are_finished(config, assignment):
        return _unchanged(config, assignment, record)
    if any(map(is_being_written, sources)) or _grows(config, folder, listed, came_last):
        return arriving
    return _survey_changed(config, assignment, sources, record)


def _survey_changed(
    config: PackagingConfig, assignment: Assignment, sources: list[Entry], record: IssueRecord | None
) -> IssueSurvey | IssueRecord:
    moved = record.moved if record else []
    earlier = find_earlier_sips(config, assignment)
    # A decision takes a SIP out of the record before the ledger hears of it.
    if not (record and assignment.decided):
        earlier = with_sips_from_the_ledger(config, assignment, earlier)
    old_reviews = [OldFolder.read(config.review.root, path) for path in assignment.in_review]
    gathered = gather_files(config, assignment, sources, moved, earlier.sips, old_reviews)
    named = name_pages(assignment, gathered.files, config)
    # What was cleared from sorted once it was packaged is not missing, though an unsorted file may remain.
    was_cleared = record and not (sources or moved) and not all(map(is_adopted, record.files))
    if earlier.sips and (was_cleared or not (gathered.files or assignment.decided.undone)):
        return IssueRecord()
    earlier = without_recalled(config, assignment, earlier, named.effects)
    if earlier.recalled and not config.rosetta_is_paused:
        return IssueRecord(findings=[findings.NOT_TAKEN_BACK.about(old.path) for old in earlier.recalled])
    if earlier.sips and not (gathered.files or earlier.recalled):
        return IssueRecord()
    jobs = _jobs(config, assignment, named)
    return IssueSurvey(
        assignment,
        sources,
        moved,
        old_reviews,
        earlier,
        *gathered,
        *named,
        jobs,
        staged=[config.ready.new_folder() for _ in jobs],
        is_direct=config.ready.can_publish_directly
        and not (old_reviews or earlier.unfinished_in_ready or earlier.recalled),
        claimed_names=_claimed_names(config, assignment, named.pages, jobs) if earlier.sips else set(),
    )


def _jobs(config: PackagingConfig, assignment: Assignment, named: NamedPages) -> list[SipJob]:
    if assignment.decided and not (named.pages or named.unrecognised):
        return []
    issue, scheme = assignment.issue, config.scheme
    jobs = plan_jobs(issue, named.pages, assignment.rows, config.types, config.overrides, scheme)
    if named.effects.cells and named.pages:
        jobs = retitled(jobs, issue, named.pages, named.effects.cells, config.overrides, scheme)
    return [replace(job, counted_issue=assignment.counted_issue) for job in jobs]


def _claimed_names(
    config: PackagingConfig, assignment: Assignment, pages: Sequence[PageFile], jobs: Sequence[SipJob]
) -> set[str]:
    """Return the names of these jobs' SIPs, and of those that a run for the other types would make."""
    types = WITH_EDITION, PARENT, SUPPLEMENT, NUMBERED_SUPPLEMENT
    others = plan_jobs(assignment.issue, pages, assignment.rows, types, config.overrides, config.scheme)
    return {path.partition("/")[2] for path in layout.sip_paths(jobs) + layout.sip_paths(others) if path}


def fingerprint(config: PackagingConfig, assignment: Assignment, sources: Sequence[Entry]) -> str:
    """Return a digest of all that an issue's SIPs are made from, as far as listings show it."""
    settings = (
        config.types,
        config.overrides,
        config.supplements,
        config.reader,
        config.move,
        config.review.root,
        config.scheme,
        assignment.counted_issue,
    )
    versions = [entry.version for entry in (*sources, *assignment.adopted.files)]
    decided = assignment.decided.ids if assignment.decided else []
    return digest(config.source, settings, [row.cells for row in assignment.rows], versions, *decided)


def _grows(config: PackagingConfig, folder: Location, listed: Sequence[Entry], came_last: int) -> bool:
    """Watch a folder that something other than sorting has just written to, and return whether it grew."""
    if (wait := min(config.watch_seconds, config.watch_seconds - seconds_since(came_last))) <= 0:
        return False
    time.sleep(wait)
    return not {entry.version for entry in folder.walk()} <= {entry.version for entry in listed}


def _not_emptied(root: Location, paths: Iterable[str]) -> list[str]:
    """Return the paths that still have files. An emptied folder is gone, though some S3 servers list it."""
    return [path for path in paths if (root / path / layout.MARKER).exists() or (root / path).walk()]


def is_up_to_date(
    config: PackagingConfig, assignment: Assignment, sources: Sequence[Entry], record: IssueRecord
) -> bool:
    """Return whether the inputs and the output folders are those that the issue's record has."""
    return (
        record.fingerprint == fingerprint(config, assignment, sources)
        and set(assignment.in_ready) <= set(record.ready_seen)
        and set(assignment.in_review) == set(record.review_seen)
    )


def _are_finished(config: PackagingConfig, assignment: Assignment) -> bool:
    folders = [config.ready.root / path for path in assignment.in_ready]
    folders += [config.review.root / path for path in assignment.in_review]
    return all(is_marked(folder, config.marker) for folder in folders)


def _unchanged(config: PackagingConfig, assignment: Assignment, record: IssueRecord) -> IssueRecord:
    gone = any(not outcome.reasons and outcome.path not in assignment.in_ready for outcome in record.outcomes)
    missing = _unaccounted_for(assignment, config.records.packaged(assignment.issue)) if gone else []
    return replace(record.as_unchanged(), findings=record.findings + missing)


def _unaccounted_for(assignment: Assignment, sips: Sequence[PackagedSip]) -> list[Finding]:
    """Return a finding for each recorded SIP that is neither in ready nor filed."""
    known = {path.partition("/")[2] for path in assignment.in_ready} | {
        sip.name for sip in sips if sip.filed_at
    }
    return [findings.NO_LONGER_IN_READY.about(sip.name) for sip in sips if sip.name not in known]

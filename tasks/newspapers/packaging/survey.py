"""The facts about one issue folder, short of reading its pages."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tasks.common.errors import BlockedError
from tasks.common.findings import Finding
from tasks.common.storage import Entry, Location, locate
from tasks.common.storage.local import TEMPORARY_SUFFIX
from tasks.common.storage.transfer import versions_of
from tasks.common.text import digest
from tasks.items.model import StoredFolder
from tasks.newspapers import findings, layout
from tasks.newspapers.history.packaging_record import IssueRecord, PackagedSip, read_sip, streams_of
from tasks.newspapers.naming.names import IssueKey, is_pdf, parse_page_name
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.packaging.existing import OldFolder, PageCopies
from tasks.newspapers.packaging.sip.jobs import (
    PARENT,
    SUPPLEMENT,
    WITH_EDITION,
    PageFile,
    SipJob,
    plan_jobs,
    ranked,
    retitled,
)
from tasks.newspapers.packaging.sip.mets import SipDescription
from tasks.newspapers.review.decisions import DecisionEffects, DecisionHistory, DecisionKind, FileVersion
from tasks.newspapers.review.recall import looks_untouched, recalled
from tasks.newspapers.review.unsorted import Adopted, is_adopted
from tasks.newspapers.sheet.titles import TitleRow
from tasks.newspapers.sorting.uploads import is_being_written, seconds_since


class Assignment(NamedTuple):
    """A unit, its spreadsheet rows, and the paths of its folders below the ready and review roots.

    `planned` has the pages that a dry run of sorting would have put in its folder. With `afresh` the pages
    are read again even if the listings show no change. `stored` has the SIPs that the ledger knows of.
    """

    issue: IssueKey
    rows: list[TitleRow]
    in_ready: list[str]
    in_review: list[str]
    planned: list[Entry]
    afresh: bool
    decided: DecisionHistory
    adopted: Adopted
    stored: Mapping[str, StoredFolder]

    def __str__(self) -> str:
        return str(self.issue)


@dataclass
class IssueSurvey:
    """`files` has every PDF by key, those that --move took earlier included; `sources` is the listing.

    `untouched` has the paths of the SIPs in ready that Rosetta has not taken, and `recalled` those of them
    that a decision takes back. `vanished` has the name, MD5 and size of each page that only the issue's
    review folder still has, though --move never took it.
    """

    assignment: Assignment
    sources: list[Entry]
    files: dict[str, Entry] = field(default_factory=dict)
    pages: list[PageFile] = field(default_factory=list)
    unrecognised: list[str] = field(default_factory=list)
    jobs: list[SipJob] = field(default_factory=list)
    staged: list[Location] = field(default_factory=list)
    earlier: list[PackagedSip] = field(default_factory=list)
    unrecorded: list[tuple[PackagedSip, Location | None]] = field(default_factory=list)
    claimed_names: set[str] = field(default_factory=set)
    unfinished_in_ready: list[OldFolder] = field(default_factory=list)
    untouched: list[str] = field(default_factory=list)
    recalled: list[OldFolder] = field(default_factory=list)
    old_reviews: list[OldFolder] = field(default_factory=list)
    effects: DecisionEffects = field(default_factory=DecisionEffects)
    moved: list[tuple[str, str, int]] = field(default_factory=list)
    vanished: list[tuple[str, str, int]] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def issue(self) -> IssueKey:
        return self.assignment.issue

    @property
    def not_pdfs(self) -> list[str]:
        return [entry.relative for entry in self.sources if not is_pdf(entry.name)]


def fingerprint(config: PackagingConfig, assignment: Assignment, sources: Sequence[Entry]) -> str:
    settings = (
        config.types,
        config.overrides,
        config.supplements,
        config.reader,
        config.move,
        config.review.root,
    )
    versions = [entry.version for entry in (*sources, *assignment.adopted.files)]
    decided = assignment.decided.ids if assignment.decided else []
    return digest(config.source, settings, [row.cells for row in assignment.rows], versions, *decided)


def survey_issue(config: PackagingConfig, assignment: Assignment) -> IssueSurvey | IssueRecord:
    """A UnitRecord means that there is nothing to do, and says how things stand."""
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
    current = fingerprint(config, assignment, sources)
    if (
        record
        and record.fingerprint == current
        and not assignment.afresh
        and _outputs_stand(config, assignment, record)
    ):
        return _unchanged(config, assignment, record)
    if any(map(is_being_written, sources)) or _grows(config, folder, listed, came_last):
        return arriving
    found = IssueSurvey(assignment, sources, moved=record.moved if record else [])
    _find_earlier_sips(config, found)
    # A decision takes a SIP out of the record before the ledger hears of it.
    if not (record and assignment.decided):
        _add_sips_from_the_ledger(config, found)
    found.old_reviews = [OldFolder.read(config.review.root, path) for path in assignment.in_review]
    _gather_files(config, found)
    # What was cleared from sorted once it was packaged is not missing, though an unsorted file may remain.
    was_cleared = record and not (sources or found.moved) and not all(map(is_adopted, record.files))
    if found.earlier and (was_cleared or not (found.files or assignment.decided.undone)):
        return IssueRecord()
    _recall(config, found)
    if found.recalled and not config.rosetta_is_paused:
        return IssueRecord(findings=[findings.NOT_TAKEN_BACK.about(old.path) for old in found.recalled])
    if found.earlier and not (found.files or found.recalled):
        return IssueRecord()
    _plan_jobs(config, found)
    return found


def _plan_jobs(config: PackagingConfig, found: IssueSurvey) -> None:
    issue, assignment = found.issue, found.assignment
    if found.pages or found.unrecognised or not assignment.decided:
        found.jobs = plan_jobs(issue, found.pages, assignment.rows, config.types, config.overrides)
    if found.effects.cells and found.pages:
        found.jobs = retitled(found.jobs, issue, found.pages, found.effects.cells, config.overrides)
    found.staged = [config.ready.new_folder() for _ in found.jobs]
    if found.earlier:
        others = plan_jobs(
            issue, found.pages, assignment.rows, (WITH_EDITION, PARENT, SUPPLEMENT), config.overrides
        )
        found.claimed_names = {
            path.partition("/")[2] for jobs in (found.jobs, others) for path in sip_paths(jobs) if path
        }


def _grows(config: PackagingConfig, folder: Location, listed: Sequence[Entry], came_last: int) -> bool:
    """Watches a folder that something other than sorting has only just written to."""
    if (wait := min(config.watch_seconds, config.watch_seconds - seconds_since(came_last))) <= 0:
        return False
    time.sleep(wait)
    return not {entry.version for entry in folder.walk()} <= {entry.version for entry in listed}


def _not_emptied(root: Location, paths: Iterable[str]) -> list[str]:
    """A folder whose files were all taken away is gone, not unfinished; some S3 servers still list it."""
    return [path for path in paths if (root / path / layout.MARKER).exists() or (root / path).walk()]


def sip_paths(jobs: Sequence[SipJob]) -> list[str | None]:
    """Each job's `<kind>/<name>`, made unique whatever its destination. A skipped job has none."""
    paths: list[str | None] = []
    for job in jobs:
        paths.append(None if job.skipped else numbered(layout.sip_path(job), paths))
    return paths


def numbered(path: str, taken: Iterable[str | None]) -> str:
    """`path`, or the first of `path-2`, `path-3`... that is free even where letter case is ignored."""
    folded = {other.casefold() for other in taken if other}
    candidates = [path, *(f"{path}-{number}" for number in range(2, len(folded) + 2))]
    return next(candidate for candidate in candidates if candidate.casefold() not in folded)


def _outputs_stand(config: PackagingConfig, assignment: Assignment, record: IssueRecord) -> bool:
    folders = [config.ready.root / path for path in assignment.in_ready]
    folders += [config.review.root / path for path in assignment.in_review]
    return (
        set(assignment.in_ready) <= set(record.ready_seen)
        and set(assignment.in_review) == set(record.review_seen)
        and all((folder / layout.MARKER).exists() for folder in folders)
    )


def _unchanged(config: PackagingConfig, assignment: Assignment, record: IssueRecord) -> IssueRecord:
    outcomes = [replace(outcome, action="unchanged") for outcome in record.outcomes]
    gone = any(not outcome.reasons and outcome.path not in assignment.in_ready for outcome in outcomes)
    missing = unaccounted_for(assignment, config.records.packaged(assignment.issue)) if gone else []
    return replace(record, outcomes=outcomes, findings=record.findings + missing)


def unaccounted_for(assignment: Assignment, sips: Sequence[PackagedSip]) -> list[Finding]:
    """The recorded SIPs that are neither in ready nor filed."""
    known = {path.partition("/")[2] for path in assignment.in_ready} | {
        sip.name for sip in sips if sip.filed_at
    }
    return [findings.NO_LONGER_IN_READY.about(sip.name) for sip in sips if sip.name not in known]


def _find_earlier_sips(config: PackagingConfig, found: IssueSurvey) -> None:
    issue = found.issue
    found.earlier = config.records.packaged(issue)
    filed = {sip.name for sip in found.earlier if sip.filed_at}
    ours = {sip.name for sip in found.earlier if sip.basis}
    for folder in layout.filed_sips_of(config.filed, issue) if config.filed else []:
        if folder.name not in filed:
            found.unrecorded.append((read_sip(folder, folder.walk()), folder))
            filed.add(folder.name)
    for path in found.assignment.in_ready:
        files = (folder := config.ready.root / path).walk()
        if folder.name not in filed and looks_untouched(files):
            found.untouched.append(path)
        names = {file.relative for file in files}
        marked = not names.isdisjoint((layout.MARKER, layout.DONE))
        if not marked and folder.name in filed:
            continue
        if not marked and (folder.name in ours or layout.METS not in names):
            found.unfinished_in_ready.append(OldFolder.read(config.ready.root, path))
            found.earlier = [sip for sip in found.earlier if sip.name != folder.name]
            continue
        if not marked:
            found.findings.append(findings.UNMARKED_IN_READY.about(folder))
        sip = read_sip(folder, files)
        # Half of a folder that is being filed, or copied in, is not worth recording.
        if not marked or layout.METS not in names:
            found.earlier.append(sip)
        elif sip.id not in {known.id for known in found.earlier}:
            found.unrecorded.append((sip, None))
    found.earlier += [replace(sip, filed_at=str(at) if at else None) for sip, at in found.unrecorded]


def _add_sips_from_the_ledger(config: PackagingConfig, found: IssueSurvey) -> None:
    """The record may have been lost, or be an older copy, and Rosetta must not get an issue twice."""
    in_sight = {sip.name for sip in found.earlier} | {_name(old.path) for old in found.unfinished_in_ready}
    filed = tuple(f"{place}/" for role, place in config.places if role == "filed")
    for name, stored in found.assignment.stored.items():
        if name not in in_sight:
            streams = streams_of(stored)
            filed_at = locate(stored.folder, config.access) if stored.folder.startswith(filed) else None
            found.unrecorded.append((sip := PackagedSip(name, SipDescription(), streams), filed_at))
            found.earlier.append(replace(sip, filed_at=stored.folder if filed_at else None))


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _recall(config: PackagingConfig, found: IssueSurvey) -> None:
    for path in found.untouched:
        if old := recalled(config.ready.root, path, found.assignment.decided.undone, found.effects):
            found.recalled.append(old)
    names = {old.path.partition("/")[2] for old in found.recalled}
    found.earlier = [sip for sip in found.earlier if sip.name not in names]
    found.unrecorded = [(sip, at) for sip, at in found.unrecorded if sip.name not in names]


def copies_of(
    config: PackagingConfig, issue: IssueKey, sips: Sequence[PackagedSip], folders: Iterable[Location]
) -> PageCopies:
    filed = [locate(sip.filed_at, config.access) for sip in sips if sip.filed_at]
    return PageCopies(issue, config.review.root, [*folders, *filed])


def _copies(config: PackagingConfig, found: IssueSurvey) -> PageCopies:
    folders = [config.ready.root / path for path in found.assignment.in_ready]
    folders += [config.review.root / path for path in found.assignment.in_review]
    return copies_of(config, found.issue, found.earlier, folders)


def _joining(config: PackagingConfig, found: IssueSurvey, files: Mapping[str, Entry]) -> Iterator[Entry]:
    """The unsorted files that decisions add, less those that have since come in the usual way."""
    adopted = found.assignment.adopted
    renames = {one.file: one for one in adopted.decided.decisions if one.kind is DecisionKind.RENAME}
    joining = {entry.relative: entry for entry in adopted.files}
    # Someone may have cleared the review folder since, which leaves the page in the SIP that took it.
    for file in renames.keys() - joining.keys():
        if held := _copies(config, found).find(renames[file].name, renames[file].md5):
            joining[file] = held._replace(relative=file)
    for file, entry in joining.items():
        page = parse_page_name(renames[file].name if file in renames else entry.name)
        versions = (other for other in files.values() if parse_page_name(other.name) == page)
        if not any(other.location.md5() == entry.location.md5() for other in versions):
            yield entry


def _only_in_review(
    config: PackagingConfig, found: IssueSurvey, files: Mapping[str, Entry]
) -> Iterator[tuple[Entry, str]]:
    """The pages of the issue's review folders that are nowhere else in any version, each with its MD5."""
    decided = [one for part in found.assignment.decided for one in part]
    present = {
        parse_page_name(name) for name in (*(e.name for e in files.values()), *(d.name for d in decided))
    }
    aside = config.review.root / f"{layout.SUPERSEDED}/{found.issue}"
    md5s: set[str] = set()
    for old in found.old_reviews:
        for entry in old.files if old.state and not old.must_be_kept else ():
            page, md5 = parse_page_name(entry.name), old.md5s.get(entry.relative, "")
            if not (page and page.day == found.issue.day) or page in present:
                continue
            elsewhere = (*files.values(), *found.assignment.adopted.lying)
            md5s = md5s or {*config.placeholder_md5s(), *(one.location.md5() for one in elsewhere)}
            set_aside = (version.location.md5() for version in versions_of(entry.name, aside))
            if md5 not in md5s and md5 not in set_aside:
                present.add(page)
                yield entry, md5


def _gather_files(config: PackagingConfig, found: IssueSurvey) -> None:
    files = {entry.relative: entry for entry in found.sources if is_pdf(entry.name)}
    if found.moved:
        copies = _copies(config, found)
        for relative, md5, size in found.moved:
            again = files.get(relative)
            if again and again.size == size and again.location.md5() == md5:
                continue
            if held := copies.find(relative.rpartition("/")[2], md5, size):
                files[f"{relative} ({md5})" if relative in files else relative] = held._replace(
                    relative=relative
                )
            else:
                found.lost.append(relative.rpartition("/")[2])
    files |= {entry.relative: entry for entry in _joining(config, found, files)}
    for entry, md5 in list(_only_in_review(config, found, files)):
        files[entry.name] = entry._replace(relative=entry.name)
        found.vanished.append((entry.name, md5, entry.size))
    in_name_order = sorted(
        files, key=lambda key: (files[key].relative.encode(errors="surrogateescape"), -len(key))
    )
    found.files = {key: files[key] for key in in_name_order}
    _name_pages(config, found)


def _name_pages(config: PackagingConfig, found: IssueSurvey) -> None:
    if decisions := found.assignment.decided.decisions:
        versions = {
            key: FileVersion(entry.relative, entry.location.md5()) for key, entry in found.files.items()
        }
        found.effects = DecisionEffects.of(decisions, versions)
    for key, entry in found.files.items():
        if key in found.effects.left_out:
            continue
        if identity := parse_page_name(name := found.effects.name_of(key, entry.name)):
            found.pages.append(ranked(key, name, identity, found.issue, config.supplements))
        else:
            found.unrecognised.append(key)

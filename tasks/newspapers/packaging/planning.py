"""From the facts about an issue folder to what must be written and removed. A dry run ends here."""

from dataclasses import dataclass, field, replace

from tasks.common.gate import Problem
from tasks.common.storage import Location
from tasks.common.text import digest
from tasks.newspapers import findings, layout
from tasks.newspapers.checks.candidate import SipCandidate
from tasks.newspapers.checks.gate import check
from tasks.newspapers.history.packaging_record import IssueRecord, PackagedSip, SipOutcome
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.packaging.fates import Fates
from tasks.newspapers.packaging.sip.existing import OldFolder
from tasks.newspapers.packaging.sip.jobs import NUMBERED_SUPPLEMENT, WHOLE_FOLDER, SipJob
from tasks.newspapers.packaging.sip.mets import describe
from tasks.newspapers.packaging.sip.verdicts import Facts, SipVerdict, lay_out
from tasks.newspapers.packaging.surroundings import Surroundings
from tasks.newspapers.packaging.survey import IssueSurvey
from tasks.newspapers.review import unsorted
from tasks.newspapers.sheet.rules import ProcessingType, Rule

_STRAYS = (findings.INVALID_PAGE_FILENAME, findings.UNPROCESSABLE_FILES)
# These can end with no change to the issue's own folder.
_FROM_OUTSIDE = {
    kind.code
    for kind in (
        findings.UPLOAD_UNFINISHED,
        findings.STRAY_PAGE,
        findings.UNUSUALLY_SHORT,
        findings.NO_MAIN_SECTION,
        findings.ISSUE_NUMBER_IN_DOUBT,
    )
}


@dataclass
class SipBuild:
    """A folder to write. `basis` changes with the issue itself, `signature` with anything in the folder."""

    job: SipJob
    verdict: SipVerdict
    staged: Location
    path: str
    basis: str
    signature: str
    replaces: OldFolder | None = None

    @property
    def in_review(self) -> bool:
        """Whether a check holds it back."""
        return bool(self.verdict.problems)


@dataclass
class PackagingPlan:
    """What packaging will do with one issue.

    It makes `builds`, removes the review folders in `retire`, and copies the files in `set_aside` to those
    folders in review.
    """

    survey: IssueSurvey
    facts: Facts
    record: IssueRecord
    verdicts: list[tuple[SipJob, SipVerdict, SipOutcome]] = field(default_factory=list)
    builds: list[SipBuild] = field(default_factory=list)
    retire: list[OldFolder] = field(default_factory=list)
    set_aside: dict[str, set[str]] = field(default_factory=dict)

    def __str__(self) -> str:
        return str(self.survey.issue)


def plan_issue(
    config: PackagingConfig, survey: IssueSurvey, facts: Facts, around: Surroundings
) -> PackagingPlan:
    """Check each of an issue's SIPs, and decide whether it goes to ready or review, or is unchanged."""
    record = _new_record(config, survey)
    whole = ((page.name, facts[page.key].pdf) for page in survey.pages if page.parts.is_whole)
    record.page_counts = {name: pdf.pages for name, pdf in whole if not pdf.problem}
    plan, fates = PackagingPlan(survey, facts, record), Fates(survey, facts)
    # Under their own names, by which a later rebuild looks for what --move took.
    for name, keys in (
        (layout.UNRECOGNIZED, set(survey.effects.renamed)),
        (layout.IGNORED, survey.effects.left_out),
        (layout.INVALID, survey.effects.unavailable),
    ):
        if own := {key for key in keys if not unsorted.is_adopted(key)}:
            plan.set_aside[name] = own
    # Old review folders are taken from here as they are matched, kept or replaced; the rest are outdated.
    unmatched = {folder.path: folder for folder in survey.old_reviews}
    for job, path, staged in zip(survey.jobs, layout.sip_paths(survey.jobs), survey.staged, strict=True):
        if path is None:
            subject = f"{survey.issue} {job.label} (row {job.row.number})"
            record.findings.append(findings.JOB_SKIPPED.about(subject, f"Skipped: {job.skipped}."))
            continue
        laid_out = lay_out(job, facts, survey.effects, config.supplements)
        verdict = check(SipCandidate(job, laid_out, survey, facts, around))
        _note_set_aside(plan, job, verdict)
        outcome = _place(
            plan, SipBuild(job, verdict, staged, path, _basis(job, verdict, facts), ""), unmatched
        )
        record.outcomes.append(outcome)
        plan.verdicts.append((job, verdict, outcome))
        fates.note(job, verdict, outcome)
        record.findings += [note.kind.about(survey.issue, note.detail) for note in verdict.notes]
        if not _FROM_OUTSIDE.isdisjoint(outcome.reasons):
            record.surroundings = around.fingerprint
    for folder in unmatched.values():
        if not _is_in_scope(config, survey, folder):
            record.review_seen.append(folder.path)
        elif folder.must_be_kept:
            record.review_seen.append(folder.path)
            record.findings.append(findings.REVIEW_FOLDER_KEPT.about(folder.path))
        else:
            plan.retire.append(folder)
    record.is_unclaimed = _is_unclaimed(config, survey) and not record.outcomes
    record.files = fates.by_key()
    record.findings += fates.findings()
    if record.review_seen:
        lapsed = (f"{decision} (#{decision.made.number})." for decision in survey.effects.lapsed)
        record.findings += [findings.DECISION_LAPSED.about(survey.issue, what) for what in lapsed]
    return plan


def _is_unclaimed(config: PackagingConfig, survey: IssueSurvey) -> bool:
    is_skipped = any(Rule.FORCE_SKIP in job.switches for job in survey.jobs)
    return (
        bool(survey.pages)
        and {*config.types, NUMBERED_SUPPLEMENT} == set(ProcessingType)
        and not (is_skipped or survey.earlier.sips)
    )


def _new_record(config: PackagingConfig, survey: IssueSurvey) -> IssueRecord:
    decided, recalled = survey.assignment.decided, [old.path for old in survey.earlier.recalled]
    return IssueRecord(
        findings=list(survey.earlier.findings),
        collection=config.collection,
        flags=config.flags,
        moved=[*survey.moved, *(survey.vanished if survey.effects.approved else [])],
        ready_seen=[path for path in survey.assignment.in_ready if path not in recalled],
        decided=digest(decided.ids) if decided else "",
        recalled=[path.partition("/")[2] for path in recalled],
    )


def _place(plan: PackagingPlan, build: SipBuild, unmatched: dict[str, OldFolder]) -> SipOutcome:
    survey, record, verdict = plan.survey, plan.record, build.verdict
    size = sum(plan.facts[page.key].size for page in verdict.streams)
    pages = sum(record.page_counts.get(page.name, 1) for page in verdict.streams)
    outcome = SipOutcome(build.path, [], pages + sum(map(len, verdict.sheets.values())), size)
    earlier = _earlier_sips(survey, build)
    if same := next((sip for sip in earlier if _is_unchanged(plan, build, sip)), None):
        in_ready = (path for path in survey.assignment.in_ready if path.endswith(f"/{same.name}"))
        path = next(in_ready, f"{build.path.partition('/')[0]}/{same.name}")
        return replace(outcome, path=path, action="unchanged")
    if earlier:
        detail = f"It differs from {earlier[0].name}, which was already packaged."
        verdict.differs_from = [sip.name for sip in earlier]
        verdict.problems.insert(0, Problem(findings.CHANGED_AFTER_PACKAGING, detail=detail))
    outcome.reasons = list(dict.fromkeys(problem.kind.code for problem in verdict.problems))
    ignored = [page.key for page in build.job.ignored]
    decisions = [decision.made.id for decision in survey.effects.standing]
    build.signature = digest(
        build.basis, verdict.problems, verdict.replaced, sorted(build.job.switches), ignored, *decisions
    )
    if build.in_review:
        is_current = _place_in_review(plan, build, unmatched)
        record.review_seen.append(build.path)
        for problem in verdict.problems:
            about_one = len(problem.files) == 1 and problem.kind is not findings.MISSING_SEQUENCE_FILES
            subject = f"{survey.issue}/{problem.files[0]}" if about_one else build.path.rpartition("/")[2]
            record.findings.append(problem.kind.about(subject, problem.detail))
        if is_current:
            return replace(outcome, path=build.path, action="unchanged")
    else:
        giving_way = survey.earlier.unfinished_in_ready + survey.earlier.recalled
        build.replaces = next((old for old in giving_way if old.path == build.path), None)
        record.ready_seen.append(build.path)
    plan.builds.append(build)
    rebuilt = build.replaces or any(type_of(old.path) is build.job.type for old in survey.old_reviews)
    return replace(outcome, path=build.path, action="rebuilt" if rebuilt else "made")


def _place_in_review(plan: PackagingPlan, build: SipBuild, unmatched: dict[str, OldFolder]) -> bool:
    """Give the build its path in review. Return whether a folder there already says all that it would."""
    wanted = f"{findings.REVIEW_FOLDERS[build.verdict.problems[0].kind.code]}/{build.path}"
    streams = {page.name: plan.facts[page.key].md5 for page in build.verdict.streams}
    for old in unmatched.values():
        same = old.state.verdict == build.signature if old.state else old.streams == streams
        if same and old.finished and old.path.startswith(wanted):
            build.path = unmatched.pop(old.path).path
            return True
    kept = [old.path for old in plan.survey.old_reviews if old.must_be_kept]
    build.path = layout.numbered(wanted, kept + plan.record.review_seen)
    build.replaces = unmatched.pop(build.path, None)
    return False


def _basis(job: SipJob, verdict: SipVerdict, facts: Facts) -> str:
    superseded = set(verdict.superseded)
    pages = [(page.name, facts[page.key].md5) for page in job.pages if page.key not in superseded]
    return digest(describe(job), pages, verdict.files_with(*_STRAYS), *verdict.sheets.values())


def type_of(path: str) -> ProcessingType | None:
    """Return the processing type in a SIP's name, if any."""
    after_code = "_".join(path.rpartition("/")[2].split("_")[2:])
    return next((member for member in ProcessingType if after_code.startswith(member)), None)


def names_a_supplement(path: str) -> bool:
    """Return whether a SIP's name is that of a supplement's own."""
    return bool((made_as := type_of(path)) and made_as.is_supplement)


def _earlier_sips(survey: IssueSurvey, build: SipBuild) -> list[PackagedSip]:
    """Return the SIPs that are this job's, even if its title or type has changed or they were renamed."""
    job, name = build.job, build.path.partition("/")[2]
    if named := [sip for sip in survey.earlier.sips if sip.name == name]:
        return named
    pages = {page.id for page in job.pages}

    def is_same_issue(sip: PackagedSip) -> bool:
        if sip.name in survey.claimed_names and job.type is not WHOLE_FOLDER:
            return False
        held = {job.scheme.page(stream) for stream in sip.streams}
        # A supplement shares its pages with its paper, and is an issue of its own all the same.
        same_family = names_a_supplement(sip.name) == job.type.is_supplement
        return bool(pages & held) and (same_family or pages == held)

    return [sip for sip in survey.earlier.sips if is_same_issue(sip)]


def _is_unchanged(plan: PackagingPlan, build: SipBuild, sip: PackagedSip) -> bool:
    if sip.basis == build.basis:
        return True
    verdict = build.verdict
    superseded = set(verdict.superseded)
    pages = [page for page in build.job.pages if page.key not in superseded]
    for page in pages:
        file = plan.facts[page.key]
        if page.name not in sip.streams or (file.size and sip.streams[page.name] != file.md5):
            return False
    if plan.survey.lost:
        return True
    if sip.description != describe(build.job) and any(sip.description):
        return False
    # Of a SIP from elsewhere we know only what it holds, and someone may have added to that by hand.
    return sip.basis is None or (len(pages) == len(sip.streams) and not verdict.files_with(*_STRAYS))


def _is_in_scope(config: PackagingConfig, survey: IssueSurvey, folder: OldFolder) -> bool:
    """Return whether this run may retire a folder: not if it is of another type, or of a skipped one."""
    made_as = type_of(folder.path)
    if any(job.type is made_as and Rule.FORCE_SKIP in job.switches for job in survey.jobs):
        return False
    has_a_row_now = made_as is WHOLE_FOLDER and any(
        job.pages and not job.type.is_supplement for job in survey.jobs
    )
    return made_as in config.types or has_a_row_now or bool(survey.effects.cells)


def _note_set_aside(plan: PackagingPlan, job: SipJob, verdict: SipVerdict) -> None:
    lists = {
        layout.SUPERSEDED: verdict.superseded,
        layout.IGNORED: [page.key for page in job.ignored] if Rule.HANDLE_IGNORED in job.switches else [],
        layout.INVALID: verdict.invalid if Rule.HANDLE_INVALID in job.switches else [],
        layout.UNRECOGNIZED: verdict.files_with(findings.INVALID_PAGE_FILENAME)
        if Rule.HANDLE_UNRECOGNISED in job.switches
        else [],
    }
    for folder, keys in lists.items():
        if keys:
            plan.set_aside.setdefault(folder, set()).update(keys)

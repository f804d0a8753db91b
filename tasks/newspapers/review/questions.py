"""What a librarian is asked about an issue in review, and the decisions that would answer it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from tasks.common.findings import FindingKind
from tasks.common.gate import Problem
from tasks.newspapers import findings
from tasks.newspapers.packaging.planning import PackagingPlan
from tasks.newspapers.packaging.sip.jobs import SipJob
from tasks.newspapers.packaging.sip.sequence import Gap
from tasks.newspapers.packaging.sip.verdicts import SipVerdict
from tasks.newspapers.review.decisions import Decision, DecisionEffects, DecisionKind, FileVersion
from tasks.newspapers.review.unsorted import UnsortedGroup

# More is a misnumbered page, not a run of lost ones.
MOST_SHEETS = 50

_WANT_A_TITLE = (
    findings.NO_MATCHING_SIP_DEFINITION,
    findings.INVALID_PARAMETERS,
    findings.MULTIPLE_DEFINITIONS,
)
_FOR_A_FILE = {
    findings.INVALID_PDF: (DecisionKind.PAGE_UNAVAILABLE, DecisionKind.ACCEPT_PDF),
    findings.FILE_OF_LENGTH_ZERO: (DecisionKind.PAGE_UNAVAILABLE,),
    findings.INVALID_PAGE_FILENAME: (DecisionKind.RENAME, DecisionKind.LEAVE_OUT),
    findings.UNPROCESSABLE_FILES: (DecisionKind.RENAME, DecisionKind.LEAVE_OUT),
    findings.PARENT_NOT_FOUND: (DecisionKind.LEAVE_OUT,),
}
_SETTLED_OTHERWISE = (
    *_WANT_A_TITLE,
    *_FOR_A_FILE,
    findings.CHANGED_AFTER_PACKAGING,
    findings.INCOMPREHENSIBLE_FILE,
    findings.DUPLICATE_FILE,
    findings.MISSING_SEQUENCE_FILES,
    findings.MANUAL_PROCESSING_REQUIRED,
)
# Any other hold is a doubt, which a librarian may accept.
_MAY_BE_ACCEPTED = findings.REVIEW_FOLDERS.keys() - {kind.code for kind in _SETTLED_OTHERWISE}
# The decisions that need nothing but a reason, and so can cover a whole group.
FOR_A_GROUP = {
    findings.MISSING_SEQUENCE_FILES.code: (DecisionKind.ACCEPT_GAP, DecisionKind.PAGE_UNAVAILABLE),
    findings.INVALID_PDF.code: _FOR_A_FILE[findings.INVALID_PDF],
    findings.FILE_OF_LENGTH_ZERO.code: (DecisionKind.PAGE_UNAVAILABLE,),
    findings.INVALID_PAGE_FILENAME.code: (DecisionKind.LEAVE_OUT,),
    findings.UNPROCESSABLE_FILES.code: (DecisionKind.LEAVE_OUT,),
    findings.PARENT_NOT_FOUND.code: (DecisionKind.LEAVE_OUT,),
    findings.MANUAL_PROCESSING_REQUIRED.code: (DecisionKind.APPROVE,),
    **{
        kind.code: (DecisionKind.SET_TITLE,)
        for kind in (*_WANT_A_TITLE, findings.UNKNOWN_TITLE_CODE, findings.NOT_IN_ANY_SIP)
    },
    findings.CHANGED_AFTER_PACKAGING.code: (DecisionKind.REPLACE_SIP,),
    **dict.fromkeys(_MAY_BE_ACCEPTED, (DecisionKind.ACCEPT,)),
    findings.BAD_CATALOGUE_RECORD.code: (DecisionKind.SET_TITLE, DecisionKind.ACCEPT),
}


class ReviewQuestion(NamedTuple):
    """One problem of a case, and the decisions that would answer it.

    `files` are the keys of those to look at. A name or a title is still to be filled in.
    """

    kind: FindingKind
    message: str
    files: Sequence[str] = ()
    answers: Sequence[Decision] = ()


def current_effects(plan: PackagingPlan) -> DecisionEffects:
    """Return a plan's decision effects, with the MD5 that each file now has."""
    versions = {
        key: FileVersion(entry.relative, plan.facts[key].md5) for key, entry in plan.survey.files.items()
    }
    return replace(plan.survey.effects, files=versions)


def about_file(kind: DecisionKind, version: FileVersion) -> Decision:
    """Return a decision about one file."""
    return Decision(kind, version.file, version.md5)


def questions(plan: PackagingPlan) -> list[ReviewQuestion]:
    """Return the questions about an issue. Editions share pages, and each question is asked once."""
    effects, found = current_effects(plan), {}
    untouched = {path.partition("/")[2] for path in plan.survey.earlier.untouched}
    if plan.record.is_unclaimed:
        why = (one.message for one in plan.record.findings if one.code == findings.NOT_IN_ANY_SIP.code)
        return [
            ReviewQuestion(findings.NOT_IN_ANY_SIP, next(why, ""), (), [Decision(DecisionKind.SET_TITLE)])
        ]
    for job, verdict, outcome in plan.verdicts:
        for problem in verdict.problems if outcome.reasons else ():
            for question in _ask(problem, job, verdict, effects, untouched):
                found[question.kind.code, question.message, *question.files] = question
    return list(found.values())


def about_unsorted_group(group: UnsortedGroup, effects: DecisionEffects) -> list[ReviewQuestion]:
    """Return the questions about unsorted files."""
    if group.issue:
        kind, names = findings.UNKNOWN_TITLE_CODE, group.unsettled
        message = f"The spreadsheet has no title with the code {group.issue.code}."
        if group.issues:
            message = (
                f"These came before {group.issue.code} was a title, and are in no issue. Sort this folder."
            )
        return [ReviewQuestion(kind, message, (), [Decision(DecisionKind.SET_TITLE)])] if names else []
    return [_about_a_file(group.kind, group.kind.meaning, name, effects) for name in group.unsettled]


def _about_a_file(kind: FindingKind, message: str, key: str, effects: DecisionEffects) -> ReviewQuestion:
    return ReviewQuestion(
        kind, message, [key], [about_file(one, effects.files[key]) for one in _FOR_A_FILE[kind]]
    )


def _ask(
    problem: Problem, job: SipJob, verdict: SipVerdict, effects: DecisionEffects, untouched: set[str]
) -> Iterator[ReviewQuestion]:
    kind = problem.kind
    if kind is findings.MISSING_SEQUENCE_FILES and problem.files:
        yield from (_about_gap(gap, effects) for gap in verdict.gaps if not gap.is_settled)
    elif kind is findings.DUPLICATE_FILE:
        page = next(page for page in job.pages if page.key == problem.files[0])
        keys = [other.key for other in job.pages if other.id == page.id]
        choices = (about_file(DecisionKind.CHOOSE_VERSION, effects.files[key]) for key in keys)
        answers = [effects.bound(replace(choice, pages=[page.name])) for choice in choices]
        yield ReviewQuestion(kind, f"Page {page.id.label} came in {len(keys)} versions.", keys, answers)
    elif kind is findings.CHANGED_AFTER_PACKAGING and untouched.issuperset(verdict.differs_from):
        replacing = effects.bound(Decision(DecisionKind.REPLACE_SIP, sips=verdict.differs_from))
        yield ReviewQuestion(kind, f"{problem.message} Rosetta has not taken that yet.", (), [replacing])
    elif kind is findings.CHANGED_AFTER_PACKAGING:
        yield ReviewQuestion(
            kind, f"{problem.message} Rosetta has taken that, or someone has moved or changed it."
        )
    elif kind in _FOR_A_FILE:
        yield from (_about_a_file(kind, problem.message, key, effects) for key in problem.files)
    elif kind.code in _MAY_BE_ACCEPTED:
        yield ReviewQuestion(kind, problem.message, problem.files, [*_ways_past(problem, job, effects)])
    elif kind is findings.MANUAL_PROCESSING_REQUIRED:
        yield ReviewQuestion(kind, problem.message, (), [effects.bound(Decision(DecisionKind.APPROVE))])
    else:
        yield ReviewQuestion(
            kind, problem.message, (), [Decision(DecisionKind.SET_TITLE)] if kind in _WANT_A_TITLE else []
        )


def _ways_past(problem: Problem, job: SipJob, effects: DecisionEffects) -> Iterator[Decision]:
    if problem.kind is findings.BAD_CATALOGUE_RECORD and not job.type.is_supplement:
        yield Decision(DecisionKind.SET_TITLE)
        if not (job.row.mmsid and job.row.access):
            return
    yield effects.bound(Decision(DecisionKind.ACCEPT, problem=problem.digest, finding=problem.message))


def _about_gap(gap: Gap, effects: DecisionEffects) -> ReviewQuestion:
    beside = [page for page in (gap.after, gap.before) if page]
    kinds = [DecisionKind.ACCEPT_GAP]
    if 0 < len(gap.missing) <= MOST_SHEETS:
        kinds.append(DecisionKind.PAGE_UNAVAILABLE)
    pages = [page.name for page in beside]
    answers = [effects.bound(Decision(kind, pages=pages, expected=gap.expected)) for kind in kinds]
    return ReviewQuestion(
        findings.MISSING_SEQUENCE_FILES, str(gap), [page.key for page in beside[::-1]], answers
    )

"""What a librarian is asked about an issue in review, and the decisions that would answer it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from tasks.common.findings import FindingKind
from tasks.common.gate import Problem
from tasks.newspapers import findings
from tasks.newspapers.decisions import Decision, Effects, Kind, Version
from tasks.newspapers.jobs import SUPPLEMENT, Job
from tasks.newspapers.packaging.decide import Plan
from tasks.newspapers.sequence import Gap
from tasks.newspapers.unsorted import Pile
from tasks.newspapers.verdicts import Verdict

# More is a misnumbered page, not a run of lost ones.
MOST_SHEETS = 50

_WANT_A_TITLE = (
    findings.NO_MATCHING_SIP_DEFINITION,
    findings.INVALID_PARAMETERS,
    findings.MULTIPLE_DEFINITIONS,
)
_FOR_A_FILE = {
    findings.INVALID_PDF: (Kind.PAGE_UNAVAILABLE, Kind.ACCEPT_PDF),
    findings.FILE_OF_LENGTH_ZERO: (Kind.PAGE_UNAVAILABLE,),
    findings.INVALID_PAGE_FILENAME: (Kind.RENAME, Kind.LEAVE_OUT),
    findings.UNPROCESSABLE_FILES: (Kind.RENAME, Kind.LEAVE_OUT),
}
_MAY_BE_ACCEPTED = (
    findings.UPLOAD_UNFINISHED,
    findings.STRAY_PAGE,
    findings.NO_MAIN_SECTION,
    findings.SEVERAL_PAGES,
    findings.COPIED_ISSUE,
    findings.COPIED_PAGE,
    findings.UNUSUALLY_SHORT,
    findings.BAD_CATALOGUE_RECORD,
)
# The decisions that need nothing but a reason, and so can cover a whole group.
FOR_A_GROUP = {
    findings.MISSING_SEQUENCE_FILES.code: (Kind.ACCEPT_GAP, Kind.PAGE_UNAVAILABLE),
    findings.INVALID_PDF.code: _FOR_A_FILE[findings.INVALID_PDF],
    findings.FILE_OF_LENGTH_ZERO.code: (Kind.PAGE_UNAVAILABLE,),
    findings.INVALID_PAGE_FILENAME.code: (Kind.LEAVE_OUT,),
    findings.UNPROCESSABLE_FILES.code: (Kind.LEAVE_OUT,),
    findings.MANUAL_PROCESSING_REQUIRED.code: (Kind.APPROVE,),
    **{
        kind.code: (Kind.SET_TITLE,)
        for kind in (*_WANT_A_TITLE, findings.UNKNOWN_TITLE_CODE, findings.NOT_IN_ANY_SIP)
    },
    findings.CHANGED_AFTER_PACKAGING.code: (Kind.REPLACE_SIP,),
    **{kind.code: (Kind.ACCEPT,) for kind in _MAY_BE_ACCEPTED},
    findings.BAD_CATALOGUE_RECORD.code: (Kind.SET_TITLE, Kind.ACCEPT),
}


class Question(NamedTuple):
    """`files` are the keys of those to look at. A name or a title is still to be filled in."""

    kind: FindingKind
    message: str
    files: Sequence[str] = ()
    answers: Sequence[Decision] = ()


def current_effects(plan: Plan) -> Effects:
    versions = {key: Version(entry.relative, plan.facts[key].md5) for key, entry in plan.found.files.items()}
    return replace(plan.found.effects, files=versions)


def about_file(kind: Kind, version: Version) -> Decision:
    return Decision(kind, version.file, version.md5)


def questions(plan: Plan) -> list[Question]:
    """Editions share pages, and so their questions, which are asked once."""
    effects, found = current_effects(plan), {}
    untouched = {path.partition("/")[2] for path in plan.found.untouched}
    if plan.record.is_unclaimed:
        why = (one.message for one in plan.record.findings if one.code == findings.NOT_IN_ANY_SIP.code)
        return [Question(findings.NOT_IN_ANY_SIP, next(why, ""), (), [Decision(Kind.SET_TITLE)])]
    for job, verdict, outcome in plan.verdicts:
        for problem in verdict.problems if outcome.reasons else ():
            for question in _ask(problem, job, verdict, effects, untouched):
                found[question.kind.code, question.message, *question.files] = question
    return list(found.values())


def about_pile(pile: Pile, effects: Effects) -> list[Question]:
    if pile.unit:
        kind, names = findings.UNKNOWN_TITLE_CODE, pile.unsettled
        message = f"The spreadsheet has no title with the code {pile.unit.code}."
        if pile.issues:
            message = (
                f"These came before {pile.unit.code} was a title, and are in no issue. Sort this folder."
            )
        return [Question(kind, message, (), [Decision(Kind.SET_TITLE)])] * bool(names)
    kind = findings.INVALID_PAGE_FILENAME
    return [_about_a_file(kind, kind.meaning, name, effects) for name in pile.unsettled]


def _about_a_file(kind: FindingKind, message: str, key: str, effects: Effects) -> Question:
    return Question(kind, message, [key], [about_file(one, effects.files[key]) for one in _FOR_A_FILE[kind]])


def _ask(
    problem: Problem, job: Job, verdict: Verdict, effects: Effects, untouched: set[str]
) -> Iterator[Question]:
    kind = problem.kind
    if kind is findings.MISSING_SEQUENCE_FILES and problem.files:
        yield from (_about_gap(gap, effects) for gap in verdict.gaps if not gap.is_settled)
    elif kind is findings.DUPLICATE_FILE:
        page = next(page for page in job.pages if page.key == problem.files[0])
        keys = [other.key for other in job.pages if other.id == page.id]
        choices = (about_file(Kind.CHOOSE_VERSION, effects.files[key]) for key in keys)
        answers = [effects.bound(replace(choice, pages=[page.name])) for choice in choices]
        yield Question(kind, f"Page {page.id.label} came in {len(keys)} versions.", keys, answers)
    elif kind is findings.CHANGED_AFTER_PACKAGING and untouched.issuperset(verdict.differs_from):
        replacing = effects.bound(Decision(Kind.REPLACE_SIP, sips=verdict.differs_from))
        yield Question(kind, f"{problem.message} Rosetta has not taken that yet.", (), [replacing])
    elif kind is findings.CHANGED_AFTER_PACKAGING:
        yield Question(kind, f"{problem.message} Rosetta has taken that, or someone has moved or changed it.")
    elif kind in _FOR_A_FILE:
        yield from (_about_a_file(kind, problem.message, key, effects) for key in problem.files)
    elif kind in _MAY_BE_ACCEPTED:
        yield Question(kind, problem.message, problem.files, [*_ways_past(problem, job, effects)])
    elif kind is findings.MANUAL_PROCESSING_REQUIRED:
        yield Question(kind, problem.message, (), [effects.bound(Decision(Kind.APPROVE))])
    else:
        yield Question(kind, problem.message, (), [Decision(Kind.SET_TITLE)] * (kind in _WANT_A_TITLE))


def _ways_past(problem: Problem, job: Job, effects: Effects) -> Iterator[Decision]:
    if problem.kind is findings.BAD_CATALOGUE_RECORD and job.type is not SUPPLEMENT:
        yield Decision(Kind.SET_TITLE)
        if not (job.row.mmsid and job.row.access):
            return
    yield effects.bound(Decision(Kind.ACCEPT, problem=problem.digest, finding=problem.message))


def _about_gap(gap: Gap, effects: Effects) -> Question:
    beside = [page for page in (gap.after, gap.before) if page]
    kinds = [Kind.ACCEPT_GAP, *[Kind.PAGE_UNAVAILABLE] * (0 < len(gap.missing) <= MOST_SHEETS)]
    pages = [page.name for page in beside]
    answers = [effects.bound(Decision(kind, pages=pages, expected=gap.expected)) for kind in kinds]
    return Question(findings.MISSING_SEQUENCE_FILES, str(gap), [page.key for page in beside[::-1]], answers)

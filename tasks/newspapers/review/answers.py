"""From what a person asked for to decisions that are tied to the files as they are."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

from tasks.common.errors import UsageError
from tasks.common.text import digest, printable, suggestion
from tasks.newspapers.findings import CHANGED_AFTER_PACKAGING
from tasks.newspapers.naming.names import IssueKey, is_pdf
from tasks.newspapers.review.decisions import Decision, DecisionEffects, DecisionKind, FileVersion
from tasks.newspapers.review.questions import ReviewQuestion, about_file
from tasks.newspapers.sheet.identifiers import access_doubt, mmsid_doubt
from tasks.newspapers.sheet.mistakes import mmsid_damage
from tasks.newspapers.sorting.routing import Router

_LONGEST_NAME = 200
_AHEAD = timedelta(62)  # a monthly may come that early
_LOOK_AGAIN = "Look at the issue again; `stackroom newspapers review ID` shows what it needs."


class RequestedDecision(NamedTuple):
    """A decision as a person asked for it.

    `cause` limits it to one kind of finding, and `offer` to one answer exactly as it was shown.
    """

    kind: DecisionKind
    file: str | None = None
    name: str | None = None
    cells: Mapping[str, str] = {}
    cause: str | None = None
    offer: str | None = None


def offer_of(decision: Decision) -> str:
    """Return the mark by which the desk names a decision that it offered."""
    return digest(replace(decision, name="", cells={}, issues=()).terms)


def title_cells(
    mmsid: str | None, title: str | None, access: str | None, magazine: bool | None, suffix: str | None
) -> dict[str, str]:
    """Return the spreadsheet cells for a title that a person typed. Raises UsageError for a doubtful one."""
    mmsid, title, access = (" ".join((text or "").split()) for text in (mmsid, title, access))
    if not (mmsid and title) or printable(title + access) != title + access:
        raise UsageError("A title needs both an MMSID and a name, in plain text.", "Give the two.")
    if damage := mmsid_damage(mmsid, suffix) or (not re.fullmatch("[0-9]+", mmsid) and "is not all digits"):
        raise UsageError(f"The MMSID {mmsid} {damage}.", "Copy it again from the catalogue.")
    if doubt := mmsid_doubt(mmsid) or (access and access_doubt(access)):
        raise UsageError(f"That title has {doubt}.", "Copy it again from the catalogue, or from Rosetta.")
    kind = {} if magazine is None else {"Magazine": str(int(magazine))}
    return {"MMSID": mmsid, "title_parent": title, **kind, **({"Access": access} if access else {})}


def answers(
    asked: RequestedDecision,
    questions: Sequence[ReviewQuestion],
    effects: DecisionEffects,
    issue: IssueKey | None,
    is_unsorted: bool,
    router: Router,
) -> list[Decision]:
    """Return the decisions that were asked for, or none if they were made already.

    Raises UsageError if they would settle nothing.
    """
    kind = asked.kind
    if kind in (DecisionKind.RENAME, DecisionKind.CHOOSE_VERSION) and not asked.file and not asked.offer:
        raise UsageError(f"{kind} is about one file.", "Give it with --file.")
    file = effects.files[_key(asked.file, effects)].file if asked.file else None

    def is_meant(decision: Decision) -> bool:
        subjects = (decision.subject, *(version.file for version in _named(decision.subject, effects)))
        is_about_it = file is None or file == decision.file or (not decision.file and file in subjects)
        return decision.kind is kind and is_about_it and asked.offer in (None, offer_of(decision))

    offered = [
        one for question in questions if asked.cause in (None, question.kind.code) for one in question.answers
    ]
    if questions and (asked.file or asked.offer) and kind in (DecisionKind.RENAME, DecisionKind.LEAVE_OUT):
        offered = [about_file(kind, version) for version in effects.files.values()]
    elif questions and kind is DecisionKind.SET_TITLE and issue:
        offered = [Decision(kind)]
    meant = [_filled_in(one, asked, issue, is_unsorted, router) for one in offered if is_meant(one)]
    standing = [one for one in effects.standing if one.kind is kind]
    if kind is DecisionKind.SET_TITLE and standing and effects.cells == asked.cells:
        return []
    if not meant and not any(is_meant(one) and kind is not DecisionKind.SET_TITLE for one in standing):
        if kind is DecisionKind.REPLACE_SIP:
            _must_be_replaceable(questions)
        if asked.offer:
            raise UsageError("The issue has changed since that page was shown.", "Look at it again.")
        raise UsageError(f"There is nothing here that {kind} would settle.", _LOOK_AGAIN)
    latest = {one.file: one.terms for one in standing if one.file}
    return [one for one in meant if one.terms != latest.get(one.file)]


def is_among(asked: RequestedDecision, decisions: Sequence[Decision]) -> bool:
    """Return whether the same was decided earlier. It needs no file, as all may have been cleared away."""
    return any(
        one.kind is asked.kind
        and one.cells == asked.cells
        and asked.offer in (None, offer_of(one))
        and (not asked.file or _file_name(asked.file) == _file_name(one.subject))
        and (
            not asked.name
            or _file_name(one.name) in (_file_name(asked.name), f"{_file_name(asked.name)}.pdf")
        )
        for one in decisions
    )


def _file_name(typed: str) -> str:
    return typed.strip().rpartition("/")[2].casefold()


def _must_be_replaceable(questions: Sequence[ReviewQuestion]) -> None:
    for question in questions:
        if question.kind is CHANGED_AFTER_PACKAGING and not question.answers:
            raise UsageError(
                f"It is too late to replace the SIP. {question.message}", "Amend the issue in Rosetta."
            )


def _named(name: str, effects: DecisionEffects) -> list[FileVersion]:
    return [version for key, version in effects.files.items() if effects.name_of(key, version.name) == name]


def _key(typed: str, effects: DecisionEffects) -> str:
    """Return a file's key from its path in the issue's folder, or from its name in any letter case."""
    name = _file_name(typed)
    # A page or a terminal shows a name's unprintable characters as escapes.
    keys = [key for key in effects.files if typed in (key, printable(key))] or [
        key for key, one in effects.files.items() if one.name.casefold() == name
    ]
    if len(keys) != 1:
        hint = f" It could be {' or '.join(keys)}." if keys else suggestion(typed, effects.files)
        raise UsageError(f"No one file of it is named {printable(typed):.200}.{hint}", _LOOK_AGAIN)
    return keys[0]


def _filled_in(
    decision: Decision, asked: RequestedDecision, issue: IssueKey | None, is_unsorted: bool, router: Router
) -> Decision:
    if decision.kind is DecisionKind.SET_TITLE:
        return replace(decision, cells=asked.cells, issues=[str(issue)] if is_unsorted else [])
    if decision.kind is not DecisionKind.RENAME:
        return replace(decision, issues=[str(issue)]) if is_unsorted and issue else decision
    name = (asked.name or "").strip()
    name += "" if is_pdf(name) else ".pdf"
    page = router.scheme.page(name)
    if not page or len(name.encode(errors="replace")) > _LONGEST_NAME or re.search(r"[/\\]", printable(name)):
        raise UsageError(
            f"{printable(name):.200} is not a page's name.", f"Write it like {router.scheme.example()}."
        )
    if page.day > date.today() + _AHEAD:
        raise UsageError(f"{name} is dated {page.day}.", "Check the date in it.")
    issues = [route.issue for route in router.routes(name) if route.issue and not route.stands_in]
    if is_unsorted and not issues:
        raise UsageError(f"The spreadsheet has no title {page.code}.", "Check the name, or add the title.")
    if not is_unsorted and issue not in (
        *issues,
        *router.possible_parents(page),
        IssueKey(page.day, page.code),
    ):
        raise UsageError(
            f"{name} would be a page of another issue.",
            "Leave this file out, and deliver a copy under that name.",
        )
    return replace(decision, name=name, issues=[*map(str, issues)] if is_unsorted else [])

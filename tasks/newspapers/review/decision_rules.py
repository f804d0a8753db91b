"""When a decision may be made or undone. Each `must_` function raises an error that says why it may not."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import product

from tasks.common.errors import BlockedError, UsageError
from tasks.items.ledger import Ledger, monitor
from tasks.items.ledger.attention import Cause
from tasks.items.shown import check_shown
from tasks.newspapers import findings
from tasks.newspapers.history import issue_items
from tasks.newspapers.history.issue_items import PACKAGED
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.packaging.overview import Overview
from tasks.newspapers.review import unsorted
from tasks.newspapers.review.answers import RequestedDecision, answers, is_among
from tasks.newspapers.review.cases import ReviewCase, issues_concerned
from tasks.newspapers.review.decisions import Decision, DecisionHistory, DecisionKind
from tasks.newspapers.review.latecomers import latecomers
from tasks.newspapers.review.questions import FOR_A_GROUP
from tasks.newspapers.review.recall import beyond_recall, must_be_free, resting_on
from tasks.newspapers.sheet.identifiers import access_doubt
from tasks.newspapers.sorting.routing import Router

# Lists the folders again, for the days of other issues than the case's own.
LookAt = Callable[[Collection[IssueKey]], Overview]


def items_to_decide(
    ledger: Ledger,
    collections: Sequence[str],
    kind: DecisionKind,
    cause: str | None,
    named: Sequence[str],
    everything: bool,
) -> list[str]:
    """Return the ids that a decision is for: those `named`, or all of the collections' that it settles."""
    if bool(named) == everything:
        raise UsageError("Say which issues to decide about.", "Give their ids, or --all.")
    codes = [code for code, kinds in FOR_A_GROUP.items() if kind in kinds]
    if cause and cause not in findings.REVIEW_FOLDERS.keys() | FOR_A_GROUP.keys():
        raise UsageError(f"{cause:.80} holds no issue back.", "See `stackroom newspapers review`.")
    ids = [item.id for item in ledger.existing(named)]
    for code in (code for code in codes if everything and cause in (None, code)):
        for collection, event in product(collections, (PACKAGED, unsorted.SORTED)):
            held = monitor.Selection(cause=Cause(event, code), prefix=f"{collection}/")
            ids += [item for page in monitor.select_ids(ledger.database, held) for item in page]
    ids = list(dict.fromkeys(ids))
    is_a_group = everything or len(ids) > 1
    if is_a_group and not codes:
        raise UsageError(f"{kind} is about one file.", "Give one issue, and --file.")
    if is_a_group and kind is DecisionKind.ACCEPT and not cause:
        raise UsageError("accept settles findings of many kinds.", "For a group, name one with --cause.")
    if kind is DecisionKind.SET_TITLE and len({item.rpartition("/")[2] for item in ids}) > 1:
        raise UsageError("These issues have different title codes.", "Set the title for one code at a time.")
    return ids


def new_decisions(asked: RequestedDecision, case: ReviewCase) -> list[Decision]:
    """Return the decisions that a request amounts to, less those that were already made."""
    if not case.files and is_among(asked, case.decided.decisions):
        return []
    config = case.overview.config
    router = Router(case.overview.titles.codes, config.supplements, config.scheme)
    return answers(asked, case.questions, case.effects, case.issue, case.is_unsorted, router)


def must_be_as_seen(case: ReviewCase, shown: list[str] | None, in_a_group: bool) -> None:
    """Refuse a decision if the case has changed since its maker saw it, or pages are still arriving."""
    item = case.item
    is_unseen = in_a_group and shown is None
    if (
        is_unseen
        and case.plan
        and item.content.get("pages_digest") != issue_items.pages_digest(case.plan.record)
    ):
        raise BlockedError("Its pages have changed since it was put in review.", "Look at it by itself.")
    if item.content.get(issue_items.ARRIVING):
        raise BlockedError("More of its pages were arriving during the last run.", "Run again, then decide.")
    check_shown(shown, item.id, case.digest)


def must_be_possible(
    case: ReviewCase, new: Sequence[Decision], look_at: LookAt, rosetta_is_paused: bool
) -> None:
    """Refuse a decision if more pages have come, Rosetta may be reading a SIP, or a title lacks access."""
    config = case.overview.config
    if case.issue and not case.is_unsorted and (late := latecomers(config, case.issue)):
        raise BlockedError(f"{late[0]} has come for it since the last run.", "Run again, then decide.")
    must_be_free(config, _taken_back(case, new, look_at), rosetta_is_paused)
    if any(one.cells and "Access" not in one.cells for one in new) and not _row_has_access(case):
        raise UsageError(
            "No row gives this issue an access policy.", "Give one, such as 200, with the title."
        )


def _taken_back(case: ReviewCase, new: Sequence[Decision], look_at: LookAt) -> Iterator[str]:
    """Yield the SIPs in ready that these decisions replace, or that have a file whose name they change."""
    replaced = {name for decision in new for name in decision.sips}
    untouched = case.plan.survey.earlier.untouched if case.plan else ()
    yield from (path for path in untouched if path.partition("/")[2] in replaced)
    files = {decision.file for decision in new if decision.file and case.is_unsorted}
    for earlier in (
        one for one in case.effects.standing if one.kind is DecisionKind.RENAME and one.file in files
    ):
        issues = issues_concerned(case.item, DecisionHistory([earlier]))
        overview = look_at(issues)
        for issue in issues:
            yield from resting_on(overview.config, overview.in_ready.get(issue, []), earlier)


def _row_has_access(case: ReviewCase) -> bool:
    papers = [
        job
        for job in (case.plan.survey.jobs if case.plan else ())
        if job.pages and not job.type.is_supplement
    ]
    return bool(papers) and all(job.row.number and not access_doubt(job.row.access) for job in papers)


def must_be_undoable(case: ReviewCase, decision: Decision, look_at: LookAt, rosetta_is_paused: bool) -> None:
    """Refuse to undo a decision unless every SIP that rests on it can be taken back and made again."""
    history, issues = case.overview.history, issues_concerned(case.item, DecisionHistory([decision]))
    for held in (item.id for item in history.items(issues).values() if item.held):
        raise UsageError(f"{held} is on hold, so its SIP cannot be taken back.", "Release it, then undo.")
    if not (case.is_unsorted or case.plan):
        raise UsageError("Its pages are no longer in the sorted folder.", "Put them back, then undo.")
    overview = look_at(issues)
    for issue in issues:
        in_ready = overview.in_ready.get(issue, [])
        for name in beyond_recall(overview.config, issue, in_ready, decision):
            raise UsageError(
                f"It is too late to undo this: Rosetta has taken {name}, or someone has changed it.",
                "Amend the issue in Rosetta.",
            )
        must_be_free(overview.config, resting_on(overview.config, in_ready, decision), rosetta_is_paused)

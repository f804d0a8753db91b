"""Undoes a decision, and takes back the SIP that rests on it."""

from functools import partial

from flows.newspapers.daily.packaging import Packaging
from flows.newspapers.requests import UndoRequest
from flows.newspapers.review.opening import CaseOpener, ReviewCase, issues_concerned
from flows.newspapers.review.repackaging import ToRebuild, package_again
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from tasks.common.errors import UsageError
from tasks.common.summary import Summary
from tasks.items.ledger import interventions
from tasks.items.ledger.history import Agent, histories
from tasks.items.model import Item, report_json
from tasks.items.shown import check_shown, locked_digests
from tasks.newspapers.history.issue_items import IssueUpdates
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.review.decisions import UNDONE, Decision, DecisionHistory, read_decisions
from tasks.newspapers.review.recall import beyond_recall, must_be_free, resting_on


@flow(name="newspapers-undo")
def undo_decision(request: UndoRequest) -> Summary:
    """Undoes a decision. A SIP that rests on it leaves the ready folder, unless Rosetta has it."""
    with start_run("newspapers-undo", request) as run:
        [item] = run.ledger.existing([request.item])
        rebuild = CaseOpener(run, [item]).act_on(
            item.id, partial(_undo, run, request), partial(_is_undone, request)
        )
        # Even if it was already undone, since that undo may have been stopped before its rebuild.
        package_again(run, rebuild, request.rosetta_is_paused)
    return run.summary


def _is_undone(request: UndoRequest, decided: DecisionHistory) -> bool:
    return any(decision.made.number == request.number for decision in decided.undone)


def _undo(run: Run, request: UndoRequest, case: ReviewCase) -> ToRebuild:
    """Records that the decision is undone, unless it already is. Returns what to rebuild."""
    item, own = case.item.id, read_decisions(run.ledger.history(case.item.id))
    numbered = {decision.made.number: decision for part in own for decision in part}
    if (decision := numbered.get(request.number)) is None:
        raise UsageError(
            f"{item} has no decision #{request.number}.", f"See `stackroom newspapers review {item}`."
        )
    issues = issues_concerned(case.item, DecisionHistory([decision]))
    is_undone_here = False
    if decision in own.decisions:
        _must_be_rebuildable(run, case, issues)
        _must_be_recallable(case.setup.packaging(run, list(issues), dry_run=True), issues, decision, request)
        is_undone_here = request.dry_run or _record_undoing(run, case.item, decision, request)
    run.summary.count(undone=int(is_undone_here))
    if is_undone_here:
        verb = "would undo" if request.dry_run else "undid"
        run.summary.notes.append(f"{item}: {verb} #{request.number}, {decision}.")
    else:
        run.summary.notes.append(f"{item}: #{request.number} was already undone.")
    return {case.setup: issues_concerned(case.item, own)}


def _record_undoing(run: Run, item: Item, decision: Decision, request: UndoRequest) -> bool:
    """Records that the decision is undone. False if someone else has just done that."""
    with run.ledger.database.writing() as transaction:
        current = locked_digests(transaction, [item.id])[item.id]
        if decision in read_decisions(histories(transaction, [item.id])[item.id]).undone:
            return False
        check_shown(request.shown, item.id, current)
        report = report_json(f"Undid #{request.number}: {decision}. {request.reason}", undoes=request.number)
        agent = Agent(request.by, run=run.summary.flow_run_id)
        interventions.state_facts(transaction, item.id, agent, UNDONE, [report])
    return True


def _must_be_rebuildable(run: Run, case: ReviewCase, issues: set[IssueKey]) -> None:
    """Or the SIP would stay in ready under a decision that was said to be undone."""
    ids = [IssueUpdates(case.setup.collection).id(issue) for issue in issues]
    for held in (item.id for item in run.ledger.items(ids).values() if item.held):
        raise UsageError(f"{held} is on hold, so its SIP cannot be taken back.", "Release it, then undo.")
    if not (case.is_unsorted or case.plan):
        raise UsageError("Its pages are no longer in the sorted folder.", "Put them back, then undo.")


def _must_be_recallable(
    packaging: Packaging, issues: set[IssueKey], decision: Decision, request: UndoRequest
) -> None:
    packaging.look_around()
    config = packaging.config
    for issue, in_ready in ((issue, packaging.in_ready.get(issue, [])) for issue in issues):
        for name in beyond_recall(config, issue, in_ready, decision):
            raise UsageError(
                f"It is too late to undo this: Rosetta has taken {name}, or someone has changed it.",
                "Amend the issue in Rosetta.",
            )
        must_be_free(config, resting_on(config, in_ready, decision), request.rosetta_is_paused)

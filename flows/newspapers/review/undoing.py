"""Undoes a decision, and takes back the SIP that rests on it."""

from functools import partial

from flows.newspapers.requests import UndoRequest
from flows.newspapers.review.opening import CaseOpener, overview_for, signature_of
from flows.newspapers.review.repackaging import ToRebuild, package_again
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from tasks.common.errors import UsageError
from tasks.common.summary import Summary
from tasks.newspapers.review.cases import ReviewCase, issues_concerned
from tasks.newspapers.review.decision_events import record_undoing
from tasks.newspapers.review.decision_rules import must_be_undoable
from tasks.newspapers.review.decisions import DecisionHistory, read_decisions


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
    """Record that the decision is undone, unless it already is, and return what to rebuild."""
    item, own = case.item.id, read_decisions(run.ledger.history(case.item.id))
    numbered = {decision.made.number: decision for part in own for decision in part}
    if (decision := numbered.get(request.number)) is None:
        raise UsageError(
            f"{item} has no decision #{request.number}.", f"See `stackroom newspapers review {item}`."
        )
    is_undone_here = False
    if decision in own.decisions:
        must_be_undoable(case, decision, partial(overview_for, run, case.setup), request.rosetta_is_paused)
        is_undone_here = request.dry_run or record_undoing(
            run.ledger, case.item, decision, signature_of(run, request)
        )
    run.summary.count(undone=int(is_undone_here))
    if is_undone_here:
        verb = "would undo" if request.dry_run else "undid"
        run.summary.notes.append(f"{item}: {verb} #{request.number}, {decision}.")
    else:
        run.summary.notes.append(f"{item}: #{request.number} was already undone.")
    return {case.setup: issues_concerned(case.item, own)}

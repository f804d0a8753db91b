"""Decisions about issues in review. The event comes first, so that any later run carries it out."""

from functools import partial

from flows.newspapers.inputs import Inputs
from flows.newspapers.requests import DecideRequest
from flows.newspapers.review.opening import CaseOpener, overview_for, signature_of
from flows.newspapers.review.repackaging import ToRebuild, held_for_strays, package_again
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from flows.runtime.stopping import STOPPED_BY_A_SIGNAL
from tasks.common.errors import RUN_AGAIN, Fault, StackroomError, UsageError
from tasks.common.summary import Summary
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.review import unsorted
from tasks.newspapers.review.answers import RequestedDecision, title_cells
from tasks.newspapers.review.cases import PackagingSetup, ReviewCase, issues_concerned
from tasks.newspapers.review.decision_events import record_decisions
from tasks.newspapers.review.decision_rules import (
    items_to_decide,
    must_be_as_seen,
    must_be_possible,
    new_decisions,
)
from tasks.newspapers.review.decisions import DecisionHistory, DecisionKind


@flow(name="newspapers-decide")
def decide_issues(request: DecideRequest) -> Summary:
    """Records a decision about issues in review, and rebuilds them."""
    with start_run("newspapers-decide", request) as run:
        collections = [inputs.settings.collection for inputs in Inputs.of_each(run, request).values()]
        rebuild = ToRebuild()
        ids = items_to_decide(
            run.ledger, collections, request.kind, request.cause, request.items, request.everything
        )
        cases = CaseOpener(run, run.ledger.items(ids).values())
        decide = partial(
            _decide, run, request, in_a_group=bool(request.everything or request.cause or ids[1:])
        )
        run.summary.count(decisions=0)
        for item in ids:
            if run.stop.is_set():
                raise StackroomError(STOPPED_BY_A_SIGNAL, RUN_AGAIN)
            try:
                setup, issues = cases.act_on(item, decide, partial(_has_one_of_its_kind, request))
                rebuild.setdefault(setup, set()).update(issues)
            except (StackroomError, OSError) as error:
                if len(ids) == 1 and not request.everything:
                    raise
                run.summary.fail(item, Fault.of(error))
        package_again(run, rebuild, request.rosetta_is_paused)
        if any(unsorted.PREFIX in item for item in ids):
            package_again(run, held_for_strays(run, {setup.collection for setup in rebuild}))
    return run.summary


def _has_one_of_its_kind(request: DecideRequest, decided: DecisionHistory) -> bool:
    return any(decision.kind is request.kind for decision in decided.decisions)


def _decide(
    run: Run, request: DecideRequest, case: ReviewCase, in_a_group: bool
) -> tuple[PackagingSetup, set[IssueKey]]:
    """Record the decisions that are new, and return what to rebuild."""
    item = case.item
    try:
        new = new_decisions(_requested(request, case), case)
    except UsageError:
        must_be_as_seen(case, request.shown, in_a_group)
        raise
    # A decision that stands has itself changed the digest, and the same command must still finish its work.
    if new:
        must_be_as_seen(case, request.shown, in_a_group)
        must_be_possible(case, new, partial(overview_for, run, case.setup), request.rosetta_is_paused)
        if not request.dry_run:
            new = record_decisions(run.ledger, case, new, signature_of(run, request))
    run.summary.count(decisions=len(new))
    start = f"{item.id} (not recorded)" if request.dry_run else item.id
    run.summary.notes += [f"{start}: {decision}." for decision in new] or [f"{item.id}: already decided."]
    decided = DecisionHistory([*case.decided.decisions, *new], case.decided.undone)
    return case.setup, issues_concerned(item, decided)


def _requested(request: DecideRequest, case: ReviewCase) -> RequestedDecision:
    cells, suffix = {}, case.overview.config.mmsid_suffix
    if request.kind is DecisionKind.SET_TITLE:
        cells = title_cells(request.mmsid, request.title, request.access, request.magazine, suffix)
    return RequestedDecision(request.kind, request.file, request.name, cells, request.cause, request.offer)

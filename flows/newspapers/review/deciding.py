"""Decisions about issues in review. The event comes first, so that any later run carries it out."""

from collections.abc import Iterator, Sequence
from functools import partial

from flows.newspapers.requests import DecideRequest
from flows.newspapers.review.opening import CaseOpener, PackagingSetup, ReviewCase, issues_concerned
from flows.newspapers.review.repackaging import ToRebuild, held_for_strays, package_again
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from flows.runtime.stopping import STOPPED_BY_A_SIGNAL
from tasks.common.errors import RUN_AGAIN, BlockedError, Fault, StackroomError, UsageError
from tasks.common.summary import Summary
from tasks.items.ledger import interventions, monitor
from tasks.items.ledger.attention import Cause
from tasks.items.ledger.history import Agent, histories, read_items
from tasks.items.model import Event, Item, report_json
from tasks.items.shown import ChangedSinceShownError, check_shown
from tasks.newspapers import findings
from tasks.newspapers.history import issue_items
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.packaging.sip.jobs import SUPPLEMENT
from tasks.newspapers.review import unsorted
from tasks.newspapers.review.answers import RequestedDecision, answers, is_among, title_cells
from tasks.newspapers.review.decisions import DECIDED, Decision, DecisionHistory, DecisionKind, read_decisions
from tasks.newspapers.review.latecomers import latecomers
from tasks.newspapers.review.questions import FOR_A_GROUP
from tasks.newspapers.review.recall import must_be_free, resting_on
from tasks.newspapers.review.shown import recorded_digest
from tasks.newspapers.settings import NewspaperSettings
from tasks.newspapers.sheet.identifiers import access_doubt
from tasks.newspapers.sorting.routing import Router


@flow(name="newspapers-decide")
def decide_issues(request: DecideRequest) -> Summary:
    """Records a decision about issues in review, and rebuilds them."""
    with start_run("newspapers-decide", request) as run:
        ids, rebuild = _chosen(run, request), ToRebuild()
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


def _chosen(run: Run, request: DecideRequest) -> list[str]:
    if bool(request.items) == request.everything:
        raise UsageError("Say which issues to decide about.", "Give their ids, or --all.")
    codes = [code for code, kinds in FOR_A_GROUP.items() if request.kind in kinds]
    if request.cause and request.cause not in findings.REVIEW_FOLDERS.keys() | FOR_A_GROUP.keys():
        raise UsageError(f"{request.cause:.80} holds no issue back.", "See `stackroom newspapers review`.")
    ids = [item.id for item in run.ledger.existing(request.items)]
    for code in (code for code in codes if request.everything and request.cause in (None, code)):
        for event in (issue_items.PACKAGED, unsorted.SORTED):
            group = monitor.Selection(
                cause=Cause(event, code), prefix=f"{NewspaperSettings.of(run.settings).collection}/"
            )
            ids += [item for page in monitor.select_ids(run.ledger.database, group) for item in page]
    ids = list(dict.fromkeys(ids))
    if (request.everything or len(ids) > 1) and not codes:
        raise UsageError(f"{request.kind} is about one file.", "Give one issue, and --file.")
    if request.kind is DecisionKind.ACCEPT and (request.everything or len(ids) > 1) and not request.cause:
        raise UsageError("accept settles findings of many kinds.", "For a group, name one with --cause.")
    if request.kind is DecisionKind.SET_TITLE and len({item.rpartition("/")[2] for item in ids}) > 1:
        raise UsageError("These issues have different title codes.", "Set the title for one code at a time.")
    return ids


def _has_one_of_its_kind(request: DecideRequest, decided: DecisionHistory) -> bool:
    return any(decision.kind is request.kind for decision in decided.decisions)


def _decide(
    run: Run, request: DecideRequest, case: ReviewCase, in_a_group: bool
) -> tuple[PackagingSetup, set[IssueKey]]:
    """Records the decisions that are new, and returns what to rebuild."""
    item = case.item
    try:
        new = _new_decisions(request, case)
    except UsageError:
        _must_be_as_seen(request, case, in_a_group)
        raise
    # A decision that stands has itself changed the digest, and the same command must still finish its work.
    if new:
        _must_be_as_seen(request, case, in_a_group)
        _must_be_possible(run, request, case, new)
        if not request.dry_run:
            new = _record(run, case, new, request)
    run.summary.count(decisions=len(new))
    start = f"{item.id} (not recorded)" if request.dry_run else item.id
    run.summary.notes += [f"{start}: {decision}." for decision in new] or [f"{item.id}: already decided."]
    decided = DecisionHistory([*case.decided.decisions, *new], case.decided.undone)
    return case.setup, issues_concerned(item, decided)


def _new_decisions(request: DecideRequest, case: ReviewCase) -> list[Decision]:
    cells = {}
    if request.kind is DecisionKind.SET_TITLE:
        suffix = NewspaperSettings.of(case.packaging.run.settings).mmsid_suffix
        cells = title_cells(request.mmsid, request.title, request.access, request.magazine, suffix)
    asked = RequestedDecision(request.kind, request.file, request.name, cells, request.cause, request.offer)
    if not case.files and is_among(asked, case.decided.decisions):
        return []
    router = Router(case.packaging.titles.codes, case.packaging.config.supplements)
    return answers(asked, case.questions, case.effects, case.issue, case.is_unsorted, router)


def _must_be_as_seen(request: DecideRequest, case: ReviewCase, in_a_group: bool) -> None:
    item = case.item
    is_unseen = in_a_group and request.shown is None
    if (
        is_unseen
        and case.plan
        and item.content.get("pages_digest") != issue_items.pages_digest(case.plan.record)
    ):
        raise BlockedError("Its pages have changed since it was put in review.", "Look at it by itself.")
    if item.content.get(issue_items.ARRIVING):
        raise BlockedError("More of its pages were arriving during the last run.", "Run again, then decide.")
    check_shown(request.shown, item.id, case.digest)


def _must_be_possible(run: Run, request: DecideRequest, case: ReviewCase, new: Sequence[Decision]) -> None:
    config = case.packaging.config
    if case.issue and not case.is_unsorted and (late := latecomers(config, case.issue)):
        raise BlockedError(f"{late[0]} has come for it since the last run.", "Run again, then decide.")
    must_be_free(config, _taken_back(run, case, new), request.rosetta_is_paused)
    if any(one.cells and "Access" not in one.cells for one in new) and not _row_has_access(case):
        raise UsageError(
            "No row gives this issue an access policy.", "Give one, such as 200, with the title."
        )


def _taken_back(run: Run, case: ReviewCase, new: Sequence[Decision]) -> Iterator[str]:
    """The SIPs in ready that these decisions replace, or that have a file under a name which they change."""
    replaced = {name for decision in new for name in decision.sips}
    untouched = case.plan.survey.untouched if case.plan else ()
    yield from (path for path in untouched if path.partition("/")[2] in replaced)
    files = {decision.file for decision in new if decision.file and case.is_unsorted}
    for earlier in (
        one for one in case.effects.standing if one.kind is DecisionKind.RENAME and one.file in files
    ):
        issues = issues_concerned(case.item, DecisionHistory([earlier]))
        (packaging := case.setup.packaging(run, list(issues), dry_run=True)).look_around()
        for issue in issues:
            yield from resting_on(packaging.config, packaging.in_ready.get(issue, []), earlier)


def _row_has_access(case: ReviewCase) -> bool:
    papers = [
        job
        for job in (case.plan.survey.jobs if case.plan else ())
        if job.pages and job.type is not SUPPLEMENT
    ]
    return bool(papers) and all(job.row.number and not access_doubt(job.row.access) for job in papers)


def _record(run: Run, case: ReviewCase, new: Sequence[Decision], request: DecideRequest) -> list[Decision]:
    """Records the decisions, and returns those that nobody had recorded meanwhile."""
    item, known = case.item.id, {decision.made.id for decision in case.decided.decisions}
    with run.ledger.database.writing() as transaction:
        transaction.lock_items([item])
        history, now = histories(transaction, [item]).get(item, []), read_items(transaction, [item]).get(item)
        # A second click, or a colleague, may have recorded the same since the case was opened.
        meanwhile = [one.terms for one in read_decisions(history).decisions if one.made.id not in known]
        if not (unrecorded := [decision for decision in new if decision.terms not in meanwhile]):
            return []
        if now is None or (request.shown is not None and (meanwhile or _was_overtaken(case, now, history))):
            raise ChangedSinceShownError(item)
        reports = [
            report_json(f"{decision}. {request.reason}", why=request.reason, decision=decision.terms)
            for decision in unrecorded
        ]
        interventions.state_facts(
            transaction, item, Agent(request.by, run=run.summary.flow_run_id), DECIDED, reports
        )
    return unrecorded


def _was_overtaken(case: ReviewCase, now: Item, history: Sequence[Event]) -> bool:
    """Whether a run has found something else in the issue since its pages were read."""
    unchanged = (case.digest, recorded_digest(case.item, history))
    return bool(now.content.get(issue_items.ARRIVING)) or recorded_digest(now, history) not in unchanged

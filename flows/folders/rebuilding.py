"""Catches a lost or older ledger up from the folders."""

from flows.folders.choosing import choose_folders, flag_list
from flows.folders.requests import FoldersRequest
from flows.pipelines import folder_flags
from flows.runtime.folders import PipelineFolders, pipeline_folders
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from tasks.common.errors import UsageError
from tasks.common.summary import Summary
from tasks.items import findings
from tasks.items.folders.checking import RootState
from tasks.items.folders.decision_log import DecisionLog
from tasks.items.folders.known import KnownFolders
from tasks.items.folders.owner import Owner
from tasks.items.folders.replaying import replay_events
from tasks.items.ledger import interventions, monitor
from tasks.items.model import SUCCESS

_WHY = "The ledger was rebuilt without all of its decisions, so a hold on this may have been lost."
_NOT_IN_THE_FOLDERS = (
    "The folders do not have, so a ledger that was behind still lacks: components' events, which are made "
    "again as they run; restarts, deletions and events recorded by hand; Items that programs added"
)


@flow(name="rebuild")
def rebuild_ledger(request: FoldersRequest) -> Summary:
    """Brings back Items, holds, decisions, the catalogue with its access, and the stored files."""
    with start_run("rebuild", request) as run:
        found = [
            (folders, pipeline)
            for folders, pipeline, is_only_remembered in choose_folders(run, request)
            if _has_work(run, folders, is_only_remembered)
        ]
        if not found:
            raise UsageError(
                "There are no folders to rebuild the ledger from.",
                f"Name them in the settings, or with their flags: {flag_list()}.",
            )
        run.summary.count(items=0, holds=0, decisions=0)
        were_behind = [rebuild_folders(run, folders, pipeline) for folders, pipeline in found]
        if any(were_behind):
            others = (pipeline.not_rebuilt for pipeline in pipeline_folders().values())
            run.summary.notes.append("; ".join([_NOT_IN_THE_FOLDERS, *filter(None, others)]) + ".")
    return run.summary


def _has_work(run: Run, folders: KnownFolders, is_only_remembered: bool) -> bool:
    """Raises UsageError for folders that were named and are not the known ones."""
    verdict = folders.verdict
    if problems := [one for one in verdict.problems if one.state is not RootState.LEDGER_BEHIND]:
        if not is_only_remembered:
            raise folders.refusal(problems)
        run.summary.notes.append(f"Passed over: {folders.refusal(problems)}")
        return False
    told = {role for marker in verdict.markers for role in marker.roles} & set(folder_flags())
    if verdict.problems and (unnamed := sorted(told - {root.role for root in folders.owner.roots})):
        raise UsageError(
            f"The folders of {folders.owner.name} also have these roles: {', '.join(unnamed)}.",
            f"Holds and decisions may be there, so add {' and '.join(f'--{role}' for role in unnamed)}.",
        )
    return not all(
        one.root.location.is_empty() for one in verdict.roots if one.state is not RootState.UNMARKED
    )


def rebuild_folders(run: Run, folders: KnownFolders, pipeline: PipelineFolders) -> bool:
    """Catch the ledger up from one set of folders, and return whether it was behind them."""
    owner, failures = folders.owner, len(run.summary.failures)
    known = folders.verdict.folder_set
    is_behind = bool(folders.verdict.having(RootState.LEDGER_BEHIND) or (known and known.is_rebuilding))
    with run.folders.lock(*(root.location for root in owner.roots if root.role in pipeline.locked_roles)):
        folders.examine()
        if is_behind:
            folders.begin_rebuild()
        else:
            folders.claim()
        log = folders.find_log()
        # Also on a ledger that is not behind: a file that an earlier rebuild missed may be back.
        holds, decisions = replay_events(run.ledger, owner.prefix, log)
        run.summary.count(holds=holds, decisions=decisions)
        pipeline.restore(run, folders, log, is_behind)
        if is_behind:
            _report_the_lost(run, folders, pipeline, log)
        # Other runs stay refused until a rebuild has read everything.
        if len(run.summary.failures) > failures or run.summary.stopped:
            return is_behind
        folders.end_rebuild()
    pipeline.republish(run, owner)
    return is_behind


def _report_the_lost(run: Run, folders: KnownFolders, pipeline: PipelineFolders, log: DecisionLog) -> None:
    owner, known = folders.owner, folders.verdict.folder_set
    run.summary.findings += [
        findings.NOT_RECOVERED.about(log.place_of(number), "This file of the log is missing or damaged.")
        for number in sorted(log.lost)
    ]
    if log.lost:
        _hold(run, owner, unless=pipeline.last_event)
    elif pipeline.last_event_without_a_log and known and not known.position:
        _hold(run, owner, unless=pipeline.last_event_without_a_log)


def _hold(run: Run, owner: Owner, unless: str) -> None:
    """Holds the owner's Items, but for those that have succeeded at an event."""
    database, why = run.ledger.database, interventions.Intervention(run.ledger.agent, _WHY)
    for ids in monitor.select_ids(database, monitor.Selection(prefix=owner.prefix)):
        items = run.ledger.items(ids).values()
        at_risk = [
            one.id for one in items if unless not in one.events or one.events[unless].outcome != SUCCESS
        ]
        with database.writing() as transaction:
            held = interventions.set_held(transaction, at_risk, why, held=True)
        run.summary.findings += [findings.CLOSED_ON_A_DOUBT.about(item, "It is on hold.") for item in held]

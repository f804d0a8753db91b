"""The flow by which a person lets a held export through, or takes that back."""

from flows.exports.preparing import locked
from flows.exports.requests import AllowRequest
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from tasks.common.errors import UsageError
from tasks.common.summary import Summary
from tasks.exports.releases.decision import HeldFiles
from tasks.exports.releases.release import records_of
from tasks.items.ledger.editing import apply_updates
from tasks.items.ledger.history import Agent
from tasks.items.model import ItemUpdate
from tasks.items.shown import check_shown


@flow(name="allow-export")
def allow_export(request: AllowRequest) -> Summary:
    """Let the next run publish an export that was held back, with the products that were made with it."""
    with start_run("export-allow", request) as run:
        named = run.locate(request.file)
        files = [run.locate(item.content["file"]) for item in HeldFiles.at(run.ledger, named).items]
        # A run that is under way may use the allowance, or find other losses.
        with locked(run, [file for file in files if records_of(file).is_folder()]):
            held = HeldFiles.at(run.ledger, named)
            check_shown(request.shown, named, held.digest)
            if held.is_allowed == request.take_back:
                record_signed(
                    run, request.by, held.allowance_updates(request.reason, take_back=request.take_back)
                )
            elif request.take_back:
                raise UsageError(f"{named} has no allowance to take back.", "It stays held back.")
        _summarise(run.summary, held, request.take_back)
    return run.summary


def record_signed(run: Run, person: str, updates: list[ItemUpdate]) -> None:
    """Update the ledger in a person's name."""
    with run.ledger.database.writing() as transaction:
        apply_updates(transaction, Agent(person, run=run.summary.flow_run_id), updates)


def _summarise(summary: Summary, held: HeldFiles, is_taken_back: bool) -> None:
    names = ", ".join(item.content["file"] for item in held.items)
    if is_taken_back:
        summary.count(taken_back=len(held.items))
        summary.notes.append(f"Held back again: {names}.")
        return
    summary.count(allowed=len(held.items))
    summary.notes.append(f"The next run may publish {names}, if it loses no more than this.")
    summary.notes += [f"{item.id.rpartition('/')[2]}: {hold.message}" for item, hold in held.holds]
    summary.notes += [f"{item.id} is on hold, so release it too." for item in held.items if item.held]

"""The flow by which a person lets a held export through, or takes that back."""

from flows.exports.outlets import locked
from flows.exports.requests import AllowRequest
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from tasks.common.errors import UsageError
from tasks.common.storage import Location
from tasks.common.summary import Summary
from tasks.exports.holds import ALLOWANCE, HeldBack
from tasks.exports.releases import ALLOWANCE_TAKEN_BACK, ALLOWED, item_id, products_in, records_of
from tasks.items.ledger.editing import apply_updates
from tasks.items.ledger.history import Agent
from tasks.items.model import Happening, Update, report_json
from tasks.items.shown import check_shown


@flow(name="allow-export")
def allow_export(request: AllowRequest) -> Summary:
    """Lets the next run publish an export that was held back, with the products that were made with it."""
    with start_run("export-allow", request) as run:
        named = run.locate(request.file)
        files = [run.locate(item.content["file"]) for item in _held_at(run, named).items]
        # A run that is under way may use the allowance, or find other losses.
        with locked(run, [file for file in files if records_of(file).is_folder()]):
            held = _held_at(run, named)
            check_shown(request.shown, named, held.digest)
            if held.is_allowed == request.take_back:
                _record(run, request, held)
            elif request.take_back:
                raise UsageError(f"{named} has no allowance to take back.", "It stays held back.")
        _tell(run, request, held)
    return run.summary


def _held_at(run: Run, named: Location) -> HeldBack:
    items = run.ledger.items([item_id(file) for file in (named, *products_in(named))])
    held = HeldBack.among(run.ledger, [*items.values()])
    if not held.items:
        raise UsageError(
            f"{named} is not held back.",
            "Give the location that the export names. If it has been published since, use `export rollback`.",
        )
    return held


def _record(run: Run, request: AllowRequest, held: HeldBack) -> None:
    updates = []
    for item in held.items:
        holds = [hold for its, hold in held.holds if its is item]
        allowance = {} if request.take_back else {hold.digest: hold.size for hold in holds}
        report = report_json(request.reason, why=request.reason, holds=[hold.message for hold in holds])
        event = Happening(ALLOWANCE_TAKEN_BACK if request.take_back else ALLOWED, report)
        # A product with no hold of its own has nothing to allow, and waits only for the others.
        if holds:
            updates.append(Update(item.id, content={ALLOWANCE: allowance}, happenings=[event]))
    with run.ledger.database.writing() as transaction:
        apply_updates(transaction, Agent(request.by, run=run.summary.flow_run_id), updates)


def _tell(run: Run, request: AllowRequest, held: HeldBack) -> None:
    summary, names = run.summary, ", ".join(item.content["file"] for item in held.items)
    summary.count(**{"taken_back" if request.take_back else "allowed": len(held.items)})
    if request.take_back:
        summary.notes.append(f"Held back again: {names}.")
        return
    summary.notes.append(f"The next run may publish {names}, if it loses no more than this.")
    summary.notes += [f"{item.id.rpartition('/')[2]}: {hold.message}" for item, hold in held.holds]
    summary.notes += [f"{item.id} is on hold, so release it too." for item in held.items if item.held]

"""Restores some Items, one version of an Item, or the whole installation."""

from flows.preservation.auditing import Audit, due_audits
from flows.preservation.bagging import write_out
from flows.preservation.recovering import WholeRestore
from flows.preservation.replicas import must_be_up_to_date, open_replicas
from flows.preservation.requests import AuditRequest, RestoreRequest
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from tasks.common.errors import UsageError
from tasks.common.summary import Summary
from tasks.items import findings
from tasks.items.ledger import open_ledger
from tasks.items.ledger.purged import purged_among


@flow(name="preservation-restore")
def restore_items(request: RestoreRequest) -> Summary:
    """Brings Items' files back from the replicas, or with `everything` the ledger and all files."""
    with start_run("preservation-restore", request) as run:
        _must_agree(request)
        if request.everything:
            # A lost ledger is just what other runs refuse.
            run.ledger = run.cleanup.enter_context(open_ledger(run.settings, run.summary.flow_run_id))
            WholeRestore(run, run.locate(request.source) if request.source else None).carry_out()
        elif request.out:
            write_out(run, request.items[0], request.version or 0, request.out, as_a_bag=False)
        else:
            _restore_in_place(run, request.items)
    return run.summary


def _must_agree(request: RestoreRequest) -> None:
    if request.everything == bool(request.items):
        raise UsageError("It is not clear what to restore.", "Give the ids of Items, or --all.")
    if request.source and not request.everything:
        raise UsageError("--from goes with --all.", "Name the replica in preservation.replicas.")
    if (request.out or request.version) and len(request.items) != 1:
        raise UsageError("--out and --version take one Item.", "Give its id.")
    if request.version and not request.out:
        raise UsageError(
            "An earlier version may have what was since corrected or withdrawn, so it is not put in place.",
            "Give --out and a new folder. Deliver from there what you want back.",
        )


def _restore_in_place(run: Run, ids: list[str]) -> None:
    """It is an audit of the Items that may also undo edits and removals."""
    must_be_up_to_date(run)
    with run.ledger.database.reading() as transaction:
        if purged := purged_among(transaction, ids):
            raise UsageError(f"{min(purged)} was purged.", "Nothing is left of it.")
    found, request = open_replicas(run), AuditRequest(items=ids)
    run.summary.findings += [
        findings.NOT_REPLICATED.about(root, fault.message) for root, fault in found.away.items()
    ]
    due = due_audits(run, request, ())
    if run.summary.dry_run:
        run.summary.count(items=len(due))
    else:
        Audit(run, found, request, restores=True).carry_out(due)

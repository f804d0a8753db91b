"""Copies Items to the replicas: on the schedule, as a run ends, and before a source is deleted."""

from collections.abc import Collection, Sequence

from flows.preservation.holdings import read_collections
from flows.preservation.replicas import (
    claimed,
    must_be_up_to_date,
    must_have_replicas,
    open_replicas,
    report_the_away,
)
from flows.preservation.requests import CopyRequest
from flows.runtime import policies
from flows.runtime.orchestration import flow, task
from flows.runtime.run import Run, start_run
from tasks.common.errors import Fault, StackroomError
from tasks.common.findings import Finding
from tasks.common.processes.batches import batched
from tasks.common.summary import Summary
from tasks.common.text import plural
from tasks.items import findings
from tasks.items.ledger.schema import items
from tasks.items.preservation.copying import Copied, copy_item
from tasks.items.preservation.describing import flags_of
from tasks.items.preservation.records import state
from tasks.items.preservation.records.description import Description
from tasks.items.preservation.records.outcomes import enter_copy
from tasks.items.preservation.records.snapshots import shared_rows
from tasks.items.preservation.replicas.inventory import INSTALLATION
from tasks.items.preservation.replicas.known import FoundReplicas
from tasks.items.preservation.replicated import Replicated

ITEMS_PER_BATCH = 32


@flow(name="preservation-copy")
def copy_to_replicas(request: CopyRequest) -> Summary:
    """Gives every replica a new version of each Item that has changed, and reads it back."""
    with start_run("preservation-copy", request) as run:
        must_have_replicas(run)
        must_be_up_to_date(run)
        named = [item.id for item in run.ledger.existing(request.items)]
        replicas = _open(run, request.adopt)
        report_the_away(run, replicas)
        due = named or _list_due(run, replicas, retry_all=not request.scheduled)
        if request.dry_run:
            run.summary.count(due=len(due))
            run.summary.rows += [{"due": item} for item in due[: policies.MAX_FINDINGS_IN_A_SUMMARY]]
        elif replicas.at_hand:
            run.summary.count(copied=0, unchanged=0, bytes_copied=0)
            _copy_all(
                run, replicas, [INSTALLATION] if installation_is_due(run, replicas.ids) else [], wait=True
            )
            _copy_all(run, replicas, due, wait=not request.scheduled)
        run.stores_its_summary = not run.summary.is_empty
    return run.summary


@task("find the replicas")
def _open(run: Run, adopt: Sequence[str]) -> FoundReplicas:
    """Check each replica's marker, make those that are new, and let purges reach them."""
    return open_replicas(run, adopt)


@task("list what is due")
def _list_due(run: Run, replicas: FoundReplicas, retry_all: bool) -> list[str]:
    """List the Items that a replica lacks the latest state of, the longest unchanged first."""
    with run.ledger.database.reading() as transaction:
        query = state.due_for_copying(transaction, [*replicas.ids, *map(str, replicas.new)], retry_all)
        return [item for (item,) in transaction.tuples(query.order_by(items.c.change))]


def installation_is_due(run: Run, replicas: Collection[str]) -> bool:
    """Return whether one of these replicas lacks the latest of what belongs to no one Item."""
    collections = read_collections(run)
    with run.ledger.database.reading() as transaction:
        now = Description(INSTALLATION, catalogue=shared_rows(transaction, collections))
        return not state.has_copies_of(transaction, INSTALLATION, now.fingerprint, replicas)


def _copy_all(run: Run, replicas: FoundReplicas, ids: Sequence[str], wait: bool) -> None:
    def count(item: str, copied: Copied | None) -> None:
        if copied and item != INSTALLATION:
            is_news = copied.is_new or copied.bytes_written > 0
            run.summary.count(copied=is_news, unchanged=not is_news, bytes_copied=copied.bytes_written)

    step = _copy_batch.bind(run).bind(replicas).bind(wait)
    run.executor.run_batches(
        step, ids, on_result=count, batch_size=max(ITEMS_PER_BATCH, run.executor.concurrency), label=name_of
    )


def name_of(item: str) -> str:
    """Return an Item's id, or what stands for the installation in a summary."""
    return item or "the installation"


@task("copy")
def _copy_batch(
    run: Run, replicas: FoundReplicas, wait: bool, ids: Sequence[str]
) -> list[Copied | Fault | None]:
    """Copy Items. One that another run is at work on, or that was purged, gives None."""
    results = copy_items(run, replicas, ids, wait, run.summary.failures)
    return [_first_fault(result) or result for result in map(results.get, ids)]


def _first_fault(result: Copied | Fault | None) -> Fault | None:
    return next(iter(result.faults.values()), None) if isinstance(result, Copied) else result


def copy_items(
    run: Run, replicas: FoundReplicas, ids: Sequence[str], wait: bool, damage: list[Finding]
) -> dict[str, Copied | Fault]:
    """Claim Items, copy them on the workers, and enter the results. What is damaged joins `damage`."""
    with claimed(run, replicas, ids, wait) as claim:
        results = dict(zip(claim.jobs, run.executor.map(copy_item, list(claim.jobs.values())), strict=True))
        with run.ledger.database.writing() as transaction:
            claim.lease.renew(transaction)
            transaction.lock_items(results)
            for item, copied in results.items():
                if isinstance(copied, Copied):
                    repaired, damaged = enter_copy(transaction, run.ledger.agent, claim.jobs[item], copied)
                    run.summary.findings += [
                        *repaired,
                        *(flags_of(copied.description) if copied.has_new_files else ()),
                    ]
                    damage += damaged
    return results


def copy_now(run: Run, ids: Collection[str]) -> Replicated:
    """Copy Items, whether or not they are due, and return what all the replicas have of them."""
    try:
        replicas = open_replicas(run)
        results = _copy_with_the_installation(run, replicas, sorted(ids))
    except (StackroomError, OSError) as error:
        return Replicated(frozenset(), Fault.of(error))
    copied = [one for one in results.values() if isinstance(one, Copied) and not one.faults]
    md5s = frozenset() if replicas.away else frozenset(md5 for one in copied for md5 in one.md5s)
    fault = next(filter(None, [*replicas.away.values(), *map(_first_fault, results.values())]), None)
    return Replicated(md5s, fault) if fault else Replicated(md5s)


def _copy_with_the_installation(
    run: Run, replicas: FoundReplicas, ids: Sequence[str]
) -> dict[str, Copied | Fault]:
    """It goes first, since a restore needs the folders that the Items lie in."""
    results: dict[str, Copied | Fault] = {}
    first = [[INSTALLATION]] if installation_is_due(run, replicas.ids) else []
    for some in (*first, *batched(ids, ITEMS_PER_BATCH)) if replicas.at_hand else ():
        if not run.stop.is_set():
            results |= copy_items(run, replicas, some, True, run.summary.findings)
    return results


def copy_changed(run: Run) -> None:
    """Copy the Items that this run has changed. A fault is only a finding: the run's own work is done."""
    try:
        faults = _copy_changed(run)
    except (StackroomError, OSError) as error:
        faults = {"the changes": Fault.of(error)}
    told = {(one.message, one.remedy) for one in run.summary.failures}
    run.summary.findings += [
        findings.NOT_REPLICATED.about(subject, f"{fault.message} {fault.remedy}")
        for subject, fault in faults.items()
        if (fault.message, fault.remedy) not in told
    ]


def _copy_changed(run: Run) -> dict[str, Fault]:
    database = run.ledger.database
    with database.reading() as transaction:
        ours = set(database.changed)
        database.changed -= ours
        changed = state.due_for_copying(transaction, (), retry_all=False).where(
            transaction.among(items.c.id, ours)
        )
        ids = [item for (item,) in transaction.tuples(changed.order_by(items.c.id))]
    if not (ids or installation_is_due(run, ())):
        return {}
    must_be_up_to_date(run)
    replicas = open_replicas(run)
    results = _copy_with_the_installation(run, replicas, ids)
    faults = {name_of(item): fault for item, result in results.items() if (fault := _first_fault(result))}
    return faults | {f"{plural(len(ids), 'Item')} in {root}": fault for root, fault in replicas.away.items()}

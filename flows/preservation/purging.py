"""Destroys every copy of an Item, for a legal takedown."""

from collections.abc import Collection

from flows.folders.choosing import choose_folders
from flows.folders.requests import FoldersRequest
from flows.preservation.copying import copy_now
from flows.preservation.holdings import read_collections
from flows.preservation.replicas import (
    claimed,
    find_replicas,
    must_be_up_to_date,
    open_replicas,
    replica_roots,
)
from flows.preservation.requests import PurgeRequest
from flows.runtime.folders import pipeline_folders, save_holds
from flows.runtime.orchestration import flow, task
from flows.runtime.run import Run, start_run
from tasks.common.errors import Fault, UsageError
from tasks.common.summary import Summary
from tasks.common.text import printable
from tasks.items.folders import rows
from tasks.items.ledger.history import Agent
from tasks.items.ledger.interventions import Intervention
from tasks.items.ledger.purged import purged_among
from tasks.items.preservation import purging
from tasks.items.preservation.records.snapshots import take_snapshots
from tasks.items.preservation.replicas.known import known_places
from tasks.items.preservation.working.damage import damaged_folder
from tasks.items.preservation.working.holdings import KeptFolder

_STILL_THERE = "It still has the Item. The first run that reaches it erases that."


@flow(name="preservation-purge")
def purge_item(request: PurgeRequest) -> Summary:
    """Takes an Item off the web, and destroys its working copy, and every version in every replica."""
    with start_run("preservation-purge", request) as run:
        item = request.item.strip()
        if not run.ledger.history(item):
            run.ledger.existing([item])
        if request.confirm.strip() != item and not request.dry_run:
            raise UsageError("The purge was not confirmed.", "Give the Item's id again, or make a dry run.")
        must_be_up_to_date(run)
        folders = folders_to_erase(run, item)
        run.summary.rows += [
            {"erases": str(one.folder), "files": len(files)} for one in folders if (files := one.listing())
        ]
        run.summary.rows += [
            {"erases": str(one.folder_of(item)), "files": len(one.folder_of(item).walk())}
            for one in find_replicas(run).at_hand
        ]
        if not request.dry_run:
            _record(run, item, Intervention(Agent(request.by), request.reason))
            take_down(run, item)
            _erase_replicas(run, item)
            _erase_working_copy(run, item)
            for pipeline in pipeline_folders().values():
                pipeline.after_purge(run, item)
        _note_former_folders(run, item)
    return run.summary


def folders_to_erase(run: Run, item: str) -> list[KeptFolder]:
    """Return the working folders that a purge of an Item erases."""
    collections = read_collections(run)
    with run.ledger.database.reading() as transaction:
        snapshot = take_snapshots(transaction, [item], collections)[item]
    kept = [one for one in collections.folders_of(snapshot.item, snapshot.catalogue) if not one.is_record]
    leftovers = collections.of(snapshot.item).leftovers_of(snapshot.item, collections.places)
    return kept + [one for one in leftovers if all(one.folder != other.folder for other in kept)]


def _note_former_folders(run: Run, item: str) -> None:
    """They are no longer ours to change, and may be anyone's by now."""
    with run.ledger.database.reading() as transaction:
        sets = rows.read_sets(transaction)
        its_rows = [
            row for row in rows.read_folders(transaction) if item.startswith(sets[row.folder_set].prefix)
        ]
    current = {row.place for row in its_rows if row.is_current}
    run.summary.notes += [
        f"{row.place} was the {row.role} folder, and may have the Item. Remove it there yourself."
        for row in its_rows
        if row.place not in current
    ]


@task("record the purge")
def _record(run: Run, item: str, by: Intervention) -> None:
    """Enter who purged the Item and why, and put it on hold."""
    with claimed(run, find_replicas(run), [item], wait=True), run.ledger.database.writing() as transaction:
        if not purged_among(transaction, [item]):
            purging.record_purge(transaction, item, by)
    save_holds(run.ledger, run.locate, run.settings, run.summary)


def take_down(run: Run, item: str) -> None:
    """Clear a purged Item's description, and take it off the web and out of Solr."""
    collections = read_collections(run)
    with run.ledger.database.reading() as transaction:
        snapshot = take_snapshots(transaction, [item], collections)[item]
    collections.of(snapshot.item).take_down(run.ledger, collections.places, item)
    republish(run, [item])


def republish(run: Run, ids: Collection[str]) -> None:
    """Bring what is public of these Items' collections into line with the ledger."""
    for folders, pipeline, _ in choose_folders(run, FoldersRequest()):
        known = folders.verdict.folder_set
        if known and not known.is_public and any(item.startswith(known.prefix) for item in ids):
            run.folders.claim(folders)
            pipeline.republish(run, folders.owner)


@task("erase the replicas' objects")
def _erase_replicas(run: Run, item: str) -> None:
    """Erase the Item in each replica that is at hand, and give them the record of the purge."""
    replicas, named = open_replicas(run), {printable(root) for root in replica_roots(run)}
    if named:
        copy_now(run, ())
    run.summary.count(replicas=len(replicas.at_hand))
    for root, fault in replicas.away.items():
        run.summary.fail(root, Fault(f"{_STILL_THERE} {fault.message}", fault.remedy))
    with run.ledger.database.reading() as transaction:
        former = known_places(transaction).keys() - named
    for place in former:
        run.summary.notes.append(
            f"{place} was a replica, and may have the Item. Name it in the settings again, or destroy it."
        )


@task("erase the working copy")
def _erase_working_copy(run: Run, item: str) -> None:
    """Erase the Item's files in the pipelines' folders, and any bad bytes of them that were kept aside."""
    places, folders = read_collections(run).places, folders_to_erase(run, item)
    for folder in (one for one in folders if places.root_of(one.folder)):
        places.must_be_mounted(folder.folder)
    with run.folders.lock(*(lock for lock in map(places.lock_of, folders) if lock and lock.is_folder())):
        run.summary.count(files_erased=sum(map(purging.erase_folder, folders)))
    damaged_folder(places, item).erase_tree()
    with run.ledger.database.writing() as transaction:
        purging.forget_files(transaction, item)

"""The replicas during one run: finding them, and claiming Items to work on in them."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from flows.preservation.holdings import read_collections
from flows.runtime import policies
from flows.runtime.folders import pipeline_folders
from flows.runtime.run import Run
from tasks.common.errors import RUN_AGAIN, StackroomError, UsageError
from tasks.common.storage import Location
from tasks.items.folders import rows
from tasks.items.folders.decision_log import must_not_be_behind
from tasks.items.ledger import Ledger
from tasks.items.ledger.leases import Lease, lease_on
from tasks.items.ledger.purged import purged_among
from tasks.items.ledger.schema import folders
from tasks.items.preservation.copying import ObjectJob
from tasks.items.preservation.records import state
from tasks.items.preservation.records.description import Description
from tasks.items.preservation.records.snapshots import shared_rows, take_snapshots
from tasks.items.preservation.replicas import known
from tasks.items.preservation.replicas.inventory import INSTALLATION
from tasks.items.preservation.replicas.known import FoundReplicas
from tasks.items.preservation.settings import PreservationSettings
from tasks.items.preservation.working.holdings import Collections


def replica_roots(run: Run) -> list[Location]:
    """Return the folders that the settings name as replicas."""
    return [run.locate(text) for text in PreservationSettings.of(run.settings).replicas]


def must_have_replicas(run: Run) -> None:
    """Raise UsageError if the settings name no replica."""
    if not replica_roots(run):
        raise UsageError(
            "No replica is set.", 'Set preservation.replicas, such as ["/mnt/second"], in stackroom.toml.'
        )


def must_not_be_new(run: Run, ledger: Ledger) -> None:
    """Raise UsageError if a ledger knows no replica, and one that is set belongs to another."""
    with ledger.database.reading() as transaction:
        is_new = not known.known_places(transaction)
    if is_new:
        known.find_replicas(ledger.database, replica_roots(run))


def working_folders(run: Run) -> Iterator[tuple[str, Location]]:
    """Yield the pipelines' folders with their roles, but for those of exports made by hand."""
    with run.ledger.database.reading() as transaction:
        sets, current = rows.read_sets(transaction), rows.read_folders(transaction, folders.c.is_current)
    yield from ((row.role, run.locate(row.place)) for row in current if not sets[row.folder_set].is_public)
    for pipeline in pipeline_folders().values():
        with suppress(StackroomError, OSError):
            yield from (
                (root.role, root.location) for owner in pipeline.in_settings(run) for root in owner.roots
            )


def find_replicas(run: Run, adopt: Sequence[str] = ()) -> FoundReplicas:
    """Say how the replicas of the settings stand, and write nothing."""
    roots, adopted = replica_roots(run), [run.locate(text) for text in adopt]
    if unknown := [place for place in adopted if place not in roots]:
        raise UsageError(f"{unknown[0]} is not one of preservation.replicas.", "Spell it as the settings do.")
    if roots:
        known.must_lie_apart(roots, working_folders(run))
    return known.find_replicas(run.ledger.database, roots, adopted)


def open_replicas(run: Run, adopt: Sequence[str] = (), check_all: bool = False) -> FoundReplicas:
    """Find the replicas, and unless this is a dry run make them ready to be written."""
    found = find_replicas(run, adopt)
    return found if run.summary.dry_run else known.prepare_replicas(run.ledger.database, found, check_all)


def must_be_up_to_date(run: Run) -> None:
    """Refuse a ledger that is behind its folders. It would pass its outdated access and checksums on."""
    marked = [folder for table in run.settings.tables.values() for folder in table.marked_folders()]
    must_not_be_behind(run.ledger.database, run.locate, marked)


def report_the_away(run: Run, replicas: FoundReplicas) -> None:
    """Fail the run for each replica that cannot be used."""
    for root, fault in replicas.away.items():
        run.summary.fail(root, fault)


@dataclass(frozen=True)
class Claimed:
    """The jobs for the Items that a run has claimed, by id. The installation's has no Item."""

    jobs: dict[str, ObjectJob]
    lease: Lease
    collections: Collections


@contextmanager
def claimed(
    run: Run, replicas: FoundReplicas, ids: Collection[str], wait: bool, purged_too: bool = False
) -> Iterator[Claimed]:
    """Claim Items, so that no other run works on their copies. Without `wait`, busy ones are left out."""
    database, collections = run.ledger.database, read_collections(run)
    with lease_on(database, state.WORK, run.settings.lease_seconds, exclusive=False) as lease:
        assert lease is not None
        while (jobs := _claim(run, replicas, ids, lease, collections, wait, purged_too)) is None:
            if run.stop.wait(policies.LOCK_POLL_SECONDS[1]):
                raise StackroomError(
                    "Stopped while waiting for another run to finish with the replicas.", RUN_AGAIN
                )
        try:
            yield Claimed(jobs, lease, collections)
        finally:
            with suppress(StackroomError), database.writing() as transaction:  # failing that, they lapse
                state.release(transaction, ids, lease.id)


def _claim(
    run: Run,
    replicas: FoundReplicas,
    ids: Collection[str],
    lease: Lease,
    collections: Collections,
    all_or_none: bool,
    purged_too: bool,
) -> dict[str, ObjectJob] | None:
    with run.ledger.database.writing() as transaction:
        states = state.claim(transaction, ids, lease.id)
        if all_or_none and len(states) < len(set(ids)):
            # Or two runs could each hold what the other waits for.
            state.release(transaction, ids, lease.id)
            return None
        wanted = states.keys() - (set() if purged_too else purged_among(transaction, states))
        snapshots = take_snapshots(transaction, wanted, collections)
        descriptions = {item: snapshot.description() for item, snapshot in snapshots.items()}
        if INSTALLATION in states:
            descriptions[INSTALLATION] = Description(
                INSTALLATION, catalogue=shared_rows(transaction, collections)
            )
    at_hand, are_all = replicas.at_hand, not replicas.away
    return {
        item: ObjectJob(states[item], snapshots.get(item), description, at_hand, are_all, collections.places)
        for item, description in descriptions.items()
    }

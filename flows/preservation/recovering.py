"""Brings the whole installation back from the replicas: the ledger first, then the files."""

import uuid
from collections.abc import Sequence
from functools import partial

from flows.folders.choosing import choose_folders
from flows.folders.rebuilding import rebuild_folders
from flows.folders.requests import FoldersRequest
from flows.preservation.auditing import Audit, due_audits
from flows.preservation.copying import ITEMS_PER_BATCH
from flows.preservation.holdings import read_collections
from flows.preservation.purging import folders_to_erase, republish, take_down
from flows.preservation.replicas import replica_roots, report_the_away
from flows.preservation.requests import AuditRequest
from flows.runtime.folders import save_holds
from flows.runtime.orchestration import task
from flows.runtime.run import Run
from tasks.common.errors import Fault, StackroomError, UsageError
from tasks.common.findings import Finding
from tasks.common.storage import Location
from tasks.common.summary import FAILED
from tasks.common.text import printable
from tasks.items import findings
from tasks.items.folders.checking import RootState
from tasks.items.folders.owner import Use
from tasks.items.ledger.schema import identity, replicas
from tasks.items.preservation import restoring
from tasks.items.preservation.purging import catch_up_purges
from tasks.items.preservation.records import recovering, snapshots
from tasks.items.preservation.records.recovering import Recovery
from tasks.items.preservation.replicas.inventory import INSTALLATION, object_path
from tasks.items.preservation.replicas.known import FoundReplicas, prepare_replicas
from tasks.items.preservation.replicas.root import Replica, ReplicaMarker, read_marker
from tasks.items.preservation.restoring import FoundObject, Written


class WholeRestore:
    """The steps of bringing everything back. Each can be repeated, and none overwrites a file."""

    def __init__(self, run: Run, source: Location | None) -> None:
        self._run, self._summary, self._database = run, run.summary, run.ledger.database
        found = self._find(source)
        self._replicas = [replica for replica, _ in found]
        # Work may have gone on from a replica that was behind, so each may know purges of its own.
        self._installations = sorted((own for _, own in found), key=lambda own: own.created, reverse=True)
        self._installation = restoring.read_object(self._replicas, object_path(INSTALLATION)) or found[0][1]
        self._damaged: list[str] = []
        self._recovered: dict[str, Recovery] = {}
        self._latest = self._installation.created
        self._shared: dict[tuple[str, str], tuple[str, str]] = {}

    def carry_out(self) -> None:
        run, summary = self._run, self._summary
        with self._database.reading() as transaction:
            recovering.must_fit(transaction, self._installation.description)
        paths = self._list_objects()
        if summary.dry_run:
            summary.count(items=len(paths))
            return
        summary.count(items=0, files=0, bytes_restored=0)
        self._enter_the_installation()
        run.executor.run_batches(self._enter_items, paths, batch_size=4 * ITEMS_PER_BATCH, batches_at_once=1)
        # The replicas' files of an Item that has gone on since may be what was replaced or withdrawn.
        current = [
            item
            for item, recovery in self._recovered.items()
            if recovery in (Recovery.ENTERED, Recovery.KNOWN)
        ]
        run.executor.run_batches(
            self._write_files, current, on_result=self._count, batch_size=ITEMS_PER_BATCH
        )
        # Other runs stay refused until all that can come back has.
        if not summary.stopped and not any(one.code == FAILED for one in summary.failures):
            self._finish()
            self._claim_folders()
            self._close_the_diverged()
            self._take_down_the_purged()
            self._audit_the_others()
            summary.notes.append(
                f"The replicas' latest change is from {self._latest[:19].replace('T', ' ')} UTC."
                " Whatever was done after it must be done again."
            )

    @task("find the replicas")
    def _find(self, source: Location | None) -> list[tuple[Replica, FoundObject]]:
        """Find the replicas that are at hand, each with its record of the installation."""
        roots = list(dict.fromkeys([*([source] if source else []), *replica_roots(self._run)]))
        if not roots:
            raise UsageError(
                "No replica is named.", "Give --from and its folder, or set preservation.replicas."
            )
        found, problems = [], {}
        for root in roots:
            try:
                if own := restoring.read_object(
                    [Replica(root, ReplicaMarker("", ""))], object_path(INSTALLATION)
                ):
                    found.append((Replica(root, read_marker(root) or _marker_from(root, own)), own))
                else:
                    problems[root] = "It is empty, or is no replica."
            except (StackroomError, OSError) as error:
                problems[root] = Fault.of(error).message
        if not found or source in problems:
            raise UsageError(
                " ".join(f"{root}: {why}" for root, why in problems.items()),
                "Check its name, and that it is mounted.",
            )
        ours = [one for one in found if one[0].marker.ledger == found[0][0].marker.ledger]
        if len(ours) < len(found) and not source:
            raise UsageError(
                "The replicas belong to different ledgers.", "Give --from and the one to restore."
            )
        self._summary.findings += [
            findings.REPLICA_NOT_READ.about(root, why) for root, why in problems.items()
        ]
        # --from may be another mount, or a copy, of one that the settings name.
        return [
            one for at, one in enumerate(ours) if all(one[0].id != other.id for other, _ in ours[at + 1 :])
        ]

    @task("list the objects")
    def _list_objects(self) -> list[str]:
        """List every object that any replica has."""
        self._run.executor.connect()
        branches = sorted({branch for replica in self._replicas for branch in replica.branches()})
        listed = self._run.executor.map(partial(restoring.objects_below, self._replicas), branches)
        if fault := next((one for one in listed if isinstance(one, Fault)), None):
            raise fault.as_error()
        return [path for paths in listed if not isinstance(paths, Fault) for path in paths]

    @task("restore the installation")
    def _enter_the_installation(self) -> None:
        """Enter the known folders, the purges, and what the pipelines keep of no one Item."""
        collections = read_collections(self._run)
        with self._database.writing() as transaction:
            recovering.forget_lost_markers(transaction, collections.places)
            for own in self._installations:
                snapshots.enter_shared_rows(transaction, own.description.catalogue, collections)

    @task("restore histories")
    def _enter_items(self, paths: Sequence[str]) -> list[Fault | None]:
        """Read objects, and enter their Items in the ledger."""
        results, collections = (
            self._run.executor.map(partial(restoring.read_item, self._replicas), paths),
            read_collections(self._run),
        )
        with self._database.writing() as transaction:
            for found in (one for one in results if isinstance(one, FoundObject)):
                recovery = recovering.enter_object(transaction, self._run.ledger.agent, found, collections)
                self._recovered[found.description.id] = recovery
                self._summary.count(items=recovery is Recovery.ENTERED)
                self._note_times(found)
        self._summary.failures += [one for one in results if isinstance(one, Finding)]
        return [one if isinstance(one, Fault) else None for one in results]

    def _note_times(self, found: FoundObject) -> None:
        self._latest, copy = max(self._latest, found.created), (found.created, found.description.id)
        for label, folder in found.description.folders.items():
            if folder.is_shared:
                self._shared[folder.place, label] = max(copy, self._shared.get((folder.place, label), copy))

    @task("restore files")
    def _write_files(self, ids: Sequence[str]) -> list[Written | Fault]:
        """Write the files that Items' working folders lack."""
        places, latest = (
            read_collections(self._run).places,
            {key: item for key, (_, item) in self._shared.items()},
        )
        return self._run.executor.map(partial(restoring.write_files, self._replicas, places, latest), ids)

    def _count(self, item: str, written: Written) -> None:
        self._summary.count(files=written.files, bytes_restored=written.bytes)
        self._summary.findings += written.notes
        self._summary.failures += written.failures
        self._damaged += [item] if written.failures else []

    @task("finish the ledger")
    def _finish(self) -> None:
        """Work out what follows from the rows, and make the ledger the replicas' own."""
        collections = read_collections(self._run)
        with self._database.writing() as transaction:
            recovering.finish(transaction, self._installation, self._replicas, collections)

    def _close_the_diverged(self) -> None:
        """Close the Items that are held since a change which could not be entered may have closed them."""
        run, collections = self._run, read_collections(self._run)
        with self._database.reading() as transaction:
            ids = recovering.held_for_diverging(transaction)
        for item in run.ledger.items(ids).values():
            collections.of(item).close(run.ledger, collections.places, item.id)
            self._summary.failures.append(findings.HISTORIES_DIVERGED.about(item.id))
        republish(run, ids)

    def _take_down_the_purged(self) -> None:
        """Act on purges that the ledger or the folders have missed. Only a person's word destroys files."""
        run = self._run
        with self._database.writing() as transaction:
            purged = catch_up_purges(transaction)
        reached = prepare_replicas(self._database, FoundReplicas(self._replicas))
        report_the_away(run, reached)
        self._replicas = reached.at_hand
        for item in purged:
            self._recovered[item] = Recovery.PURGED
            is_kept = any(folder.listing() for folder in folders_to_erase(run, item))
            if is_kept or run.ledger.items([item])[item].content:
                take_down(run, item)
            if is_kept:
                self._summary.failures.append(findings.PURGED_BUT_KEPT.about(item))
        save_holds(run.ledger, run.locate, run.settings, self._summary)

    def _audit_the_others(self) -> None:
        """Put damage on record. Of an Item that has gone on since its copy, bring back what still counts."""
        run, replicas = self._run, FoundReplicas(self._replicas)
        others = [
            item
            for item, recovery in self._recovered.items()
            if recovery in (Recovery.OUTDATED, Recovery.DIVERGED)
        ]
        for ids, copies in ((others, []), (self._damaged, replicas.ids)):
            if living := list(run.ledger.items(ids)):
                request = AuditRequest(items=living)
                Audit(run, replicas, request).carry_out(due_audits(run, request, copies))

    def _claim_folders(self) -> None:
        """Mark the folders anew. Those that outlived the ledger may know more, and are read."""
        for folders, pipeline, _ in choose_folders(self._run, FoldersRequest()):
            if folders.verdict.having(RootState.LEDGER_BEHIND):
                rebuild_folders(self._run, folders, pipeline)
            elif problems := folders.verdict.problems:
                self._summary.notes.append(str(folders.refusal(problems)))
            elif folders.verdict.folder_set:
                for root in (root for root in folders.owner.roots if root.use is not Use.NONE):
                    root.location.make_folder()
                self._run.folders.claim(folders)


def _marker_from(root: Location, installation: FoundObject) -> ReplicaMarker:
    """Return the marker that a replica has lost, from its record of the installation."""
    rows = installation.description.catalogue
    known = (row["id"] for row in rows[replicas.name] if row["place"] == printable(root))
    return ReplicaMarker(next(known, uuid.uuid4().hex), rows[identity.name][0]["id"])

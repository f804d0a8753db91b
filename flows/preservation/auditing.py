"""The audit: reads the copies that are due, oldest check first, and repairs what is bad."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, takewhile

from flows.preservation.copying import ITEMS_PER_BATCH, copy_items, name_of
from flows.preservation.holdings import read_collections
from flows.preservation.replicas import Claimed, claimed, must_be_up_to_date, open_replicas, report_the_away
from flows.preservation.requests import AuditRequest
from flows.runtime import policies
from flows.runtime.orchestration import flow, task
from flows.runtime.run import Run, start_run
from tasks.common.errors import Fault
from tasks.common.processes.batches import batched
from tasks.common.summary import Summary
from tasks.items.ledger.schema import items
from tasks.items.ledger.uncopied import WORKING_COPY
from tasks.items.preservation.auditing import Audited, AuditJob, audit_item
from tasks.items.preservation.describing import flags_of
from tasks.items.preservation.fixity import audit_days, fixity_settings
from tasks.items.preservation.records import state
from tasks.items.preservation.records.outcomes import enter_audit
from tasks.items.preservation.records.state import DueAudit
from tasks.items.preservation.records.status import ONE_COPY
from tasks.items.preservation.replicas.known import FoundReplicas
from tasks.items.preservation.settings import PreservationSettings

_FOR_EVER = float("inf")


@flow(name="preservation-audit")
def audit_copies(request: AuditRequest) -> Summary:
    """Reads the copies that are due, and replaces each bad or missing file from a sound copy."""
    with start_run("preservation-audit", request) as run:
        must_be_up_to_date(run)
        replicas = _open(run)
        report_the_away(run, replicas)
        due = _list_due(run, request, replicas.ids)
        if request.dry_run:
            run.summary.count(due=len(due))
            run.summary.rows += [
                {"due": name_of(one.item)} for one in due[: policies.MAX_FINDINGS_IN_A_SUMMARY]
            ]
        else:
            Audit(run, replicas, request).carry_out(due)
        if not (request.scheduled or due):
            run.summary.notes.append("No copy is due. --all reads every one now.")
        if not (request.scheduled or PreservationSettings.of(run.settings).replicas):
            run.summary.notes.append(ONE_COPY)
        run.stores_its_summary = not run.summary.is_empty
    return run.summary


@task("find the replicas")
def _open(run: Run) -> FoundReplicas:
    """Check each replica's marker and the files at its top, and let purges reach it."""
    return open_replicas(run, check_all=True)


def due_audits(run: Run, request: AuditRequest, replicas: Sequence[str]) -> list[DueAudit]:
    """Return the Items with a copy that is due, oldest check first."""
    named = [item.id for item in run.ledger.existing(request.items)]
    with run.ledger.database.reading() as transaction:
        now, only = transaction.now(), [transaction.among(items.c.id, named)] if named else []
        before = (
            _FOR_EVER if named or request.everything else max(1.0, now - audit_days(run.settings) * 86_400)
        )
        if request.scheduled and not PreservationSettings.of(run.settings).replicas:
            # The fixity component reads the others, and the audit takes up what that finds.
            only.append(items.c.files_sequence.is_(None) | items.c.id.in_(state.FAILED_THE_AUDIT))
        retry_before = now - state.SECONDS_BETWEEN_TRIES if request.scheduled else _FOR_EVER
        # Whoever has turned that off may have another system empty the archive.
        is_left_alone = request.scheduled and not fixity_settings(run.settings).scheduled
        wanted = replicas if is_left_alone else [WORKING_COPY, *replicas]
        return state.due_for_audit(transaction, wanted, before, retry_before, *only)


_list_due = task("list what is due")(due_audits)


class Audit:
    """The steps of one audit. With `restores`, it also brings back what may have gone on purpose."""

    def __init__(
        self, run: Run, replicas: FoundReplicas, request: AuditRequest, restores: bool = False
    ) -> None:
        self._run, self._replicas, self._is_scheduled, self._restores = (
            run,
            replicas,
            request.scheduled,
            restores,
        )
        settings, self._started = PreservationSettings.of(run.settings), time.time()
        seconds = request.seconds or (settings.audit_seconds if request.scheduled else _FOR_EVER)
        self._deadline = self._started + seconds
        self._most_bytes = request.most_bytes or (settings.audit_bytes if request.scheduled else None)
        self._suspects: dict[str, Audited] = {}
        self._to_copy: list[str] = []
        self._first = ""

    def carry_out(self, due: Sequence[DueAudit]) -> None:
        """Read as many of these as the budget allows, then repair those that need it."""
        summary, executor = self._run.summary, self._run.executor
        summary.count(audited=0, files_read=0, bytes_read=0, repaired=0, damaged=0)
        chosen, size, at_once = due, max(ITEMS_PER_BATCH, executor.concurrency), policies.BATCHES_AT_ONCE
        if most := self._most_bytes:
            before_each = accumulate((one.bytes * len(one.copies) for one in due), initial=0)
            chosen = due[: len(list(takewhile(lambda total: total < most, before_each)))]
            if not all(one.bytes for one in chosen if one.item):
                # Only reading them tells their sizes.
                size = at_once = 1
        self._first = due[0].item if due else ""
        executor.run_batches(
            self._read, chosen, batch_size=size, batches_at_once=at_once, label=lambda one: name_of(one.item)
        )
        # One batch at a time, since they take the pipelines' locks.
        executor.run_batches(
            self._repair, sorted(self._suspects), batch_size=ITEMS_PER_BATCH, batches_at_once=1, label=name_of
        )
        if self._to_copy:
            self._copy_anew()
        if left := len([one for one in due if one.item]) - summary.counts["audited"]:
            summary.count(still_due=left)

    @task("read the copies")
    def _read(self, batch: Sequence[DueAudit]) -> list[Fault | None]:
        """Read Items' copies, and enter those that are sound. It writes no file."""
        is_spent = self._most_bytes and self._run.summary.counts["bytes_read"] >= self._most_bytes
        if is_spent or (time.time() > self._deadline and batch[0].item != self._first):
            return [None] * len(batch)
        with claimed(
            self._run, self._replicas, [one.item for one in batch], wait=not self._is_scheduled
        ) as claim:
            # The first is read in any case, so that the smallest budget still gets through them all.
            jobs = [
                AuditJob(
                    job,
                    one.copies,
                    _FOR_EVER if one.item == self._first else self._deadline,
                    restores=self._restores,
                )
                for one in batch
                if (job := claim.jobs.get(one.item))
            ]
            results = self._work_on(claim, jobs)
        for item, audited in results.items():
            if isinstance(audited, Audited) and item not in self._suspects:
                self._run.summary.count(
                    audited=bool(item and audited.damage), files_read=audited.files, bytes_read=audited.bytes
                )
                self._run.summary.count(
                    **({"archived_not_read": audited.archived} if audited.archived else {})
                )
                if audited.suspect:
                    self._suspects[item] = audited
        return [_fault_of(results.get(one.item)) for one in batch]

    @task("repair")
    def _repair(self, ids: Sequence[str]) -> list[Fault | None]:
        """Read the bad copies again while no pipeline can change them, and replace what is still bad."""
        run, collections = self._run, read_collections(self._run)
        its_items = run.ledger.items([item for item in ids if WORKING_COPY in self._suspects[item].suspect])
        folders = (folder for item in its_items.values() for folder in collections.folders_of(item, {}))
        locks = (lock for lock in map(collections.places.lock_of, folders) if lock and lock.is_folder())
        with run.folders.lock(*locks), claimed(run, self._replicas, ids, wait=True) as claim:
            jobs = [
                AuditJob(job, self._suspects[item].suspect, repairs=True, restores=self._restores)
                for item, job in claim.jobs.items()
            ]
            results = self._work_on(claim, jobs)
            for item, audited in results.items():
                if isinstance(audited, Audited) and item in its_items:
                    collections.of(its_items[item]).after_repair(
                        run.ledger, collections.places, item, audited.mended, audited.lost
                    )
        return [_fault_of(results.get(item)) for item in ids]

    @task("copy what the replicas have lost")
    def _copy_anew(self) -> None:
        """Make a version anew of each Item whose newest one no replica has."""
        summary = self._run.summary
        for some in batched(self._to_copy, ITEMS_PER_BATCH):
            for item, result in copy_items(self._run, self._replicas, some, True, summary.failures).items():
                if isinstance(result, Fault):
                    summary.fail(name_of(item), result)

    def _work_on(self, claim: Claimed, jobs: Sequence[AuditJob]) -> dict[str, Audited | Fault | None]:
        run, summary = self._run, self._run.summary
        results = dict(
            zip((job.object.state.item for job in jobs), run.executor.map(audit_item, jobs), strict=True)
        )
        with run.ledger.database.writing() as transaction:
            claim.lease.renew(transaction)
            transaction.lock_items(results)
            for item, audited in results.items():
                if not isinstance(audited, Audited):
                    continue
                if audited.needs_copying:
                    self._to_copy.append(item)
                if first := self._suspects.get(item):
                    audited = replace(audited, files=first.files, archived=first.archived)
                news = enter_audit(transaction, run.ledger.agent, claim.jobs[item], audited, self._started)
                damage = [
                    one
                    for copy, found in audited.damage.items()
                    if copy not in audited.suspect
                    for one in found
                ]
                summary.count(repaired=len(audited.repaired), damaged=len(damage))
                summary.findings += [
                    *audited.repaired,
                    *audited.notes,
                    *(flags_of(audited.description) if audited.description else ()),
                ]
                # On a schedule a failure is an alert, and one for each damage is enough.
                summary.failures += news if self._is_scheduled else damage
                summary.findings += [one for one in damage if self._is_scheduled and one not in news]
        return results


def _fault_of(result: Audited | Fault | None) -> Fault | None:
    return next(iter(result.faults.values()), None) if isinstance(result, Audited) else result

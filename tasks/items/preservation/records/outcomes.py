"""Enters in the ledger what came of copying or auditing an Item."""

import json
from collections.abc import Sequence

import sqlalchemy as sa

from tasks.common.findings import Finding
from tasks.common.text import plural
from tasks.items import findings
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.history import Agent, NewEvent, append
from tasks.items.ledger.schema import copies, events, items, newest
from tasks.items.ledger.uncopied import WORKING_COPY, note_changes
from tasks.items.model import FAILURE, FIXITY, MOST_FINDINGS, REPAIRED, SUCCESS, report_json
from tasks.items.preservation.auditing import Audited
from tasks.items.preservation.copying import Copied, ObjectJob
from tasks.items.preservation.describing import flags_of
from tasks.items.preservation.fixity import checked_note
from tasks.items.preservation.records import state

_ANEW = "No replica had its newest version, so one was made anew. Earlier versions may be lost."


def enter_copy(
    transaction: Transaction, agent: Agent, job: ObjectJob, copied: Copied
) -> tuple[list[Finding], list[Finding]]:
    """Enter a copy. Returns findings about what was repaired on the way, and about what is damaged."""
    item, now = job.state.item, transaction.now()
    transaction.lock_items([item])
    # Files that a pipeline was moving look lost. The Item is due again, and the next copy tells.
    lacking = [] if state.changed_since(transaction, job.state) else copied.lacking
    head = {"version": copied.version, "digest": copied.digest, "fingerprint": copied.description.fingerprint}
    state.set_object(
        transaction, item, **head, copied=job.state.changes, tried=now, lacking=state.findings_json(lacking)
    )
    state.set_formats(transaction, item, copied.description.files, flags_of(copied.description))
    repaired, damage = list[Finding](), [*lacking]
    if copied.has_lost_versions:
        transaction.execute(copies.update().where(copies.c.item == item).values(version=0))
        damage.append(findings.REPLICA_DAMAGED.about(job, _ANEW))
    for replica in (one for one in job.replicas if one.id in copied.replicas):
        mended, folder, before = (
            copied.replicas[replica.id],
            replica.folder_of(item),
            job.state.copies.get(replica.id),
        )
        repaired += [findings.FILE_REPAIRED.about(folder / path) for path in mended.repaired]
        damage += (
            lost := [
                findings.REPLICA_DAMAGED.about(folder / path) for path in mended.lost if path.count("/") > 2
            ]
        )
        first = {} if before and before.written else {"written": now}
        state.set_copy(
            transaction,
            item,
            replica.id,
            version=copied.version,
            **first,
            **({"damage": state.findings_json(lost), "audited": 0} if lost else {}),
        )
    if job.snapshot and (lacking or WORKING_COPY not in job.state.copies):
        state.set_copy(transaction, item, WORKING_COPY, written=now, audited=0)
    _record_repairs(
        transaction,
        agent,
        job,
        repaired + ([findings.FILE_REPAIRED.about(job, _ANEW)] if copied.has_lost_versions else []),
    )
    return repaired, damage


def enter_audit(
    transaction: Transaction, agent: Agent, job: ObjectJob, audited: Audited, started: float
) -> list[Finding]:
    """Enter the copies that were read and need no repair. Returns the damage that is new."""
    item, now, news = job.state.item, transaction.now(), list[Finding]()
    transaction.lock_items([item])
    for copy, damage in audited.damage.items():
        if copy not in audited.suspect:
            known = state.findings_in(job.state.copies[copy].damage) if copy in job.state.copies else []
            news += [one for one in damage[:MOST_FINDINGS] if one not in known]
            state.set_copy(transaction, item, copy, audited=now, damage=state.findings_json(damage))
    if audited.description:
        state.set_formats(transaction, item, audited.description.files, flags_of(audited.description))
    if audited.needs_copying or (job.state.is_lacking and WORKING_COPY in audited.damage):
        note_changes(transaction, [item])
    _record_repairs(transaction, agent, job, audited.repaired)
    if job.snapshot and audited.damage and not (audited.suspect or job.snapshot.is_deleted):
        _record_fixity(transaction, agent, job, audited, started, now)
    return news


def _record_repairs(
    transaction: Transaction, agent: Agent, job: ObjectJob, repaired: Sequence[Finding]
) -> None:
    if repaired and job.snapshot:
        now, report = transaction.now(), report_json(f"{plural(len(repaired), 'file')} repaired.", repaired)
        append(
            transaction,
            agent,
            [
                NewEvent(
                    job.state.item,
                    REPAIRED,
                    SUCCESS,
                    _revision(transaction, job),
                    now,
                    now,
                    report,
                    lasting=True,
                )
            ],
        )
        note_changes(transaction, [job.state.item])


def _revision(transaction: Transaction, job: ObjectJob) -> int:
    return transaction.scalar(sa.select(items.c.revision).where(items.c.id == job.state.item)) or 0


def _record_fixity(
    transaction: Transaction, agent: Agent, job: ObjectJob, audited: Audited, started: float, now: float
) -> None:
    """The event speaks for all the Item's copies. The same failure is not recorded day after day."""
    item = job.state.item
    in_use = (
        [WORKING_COPY, *(replica.id for replica in job.replicas)]
        if job.are_all_at_hand
        else list(job.state.copies)
    )
    query = sa.select(copies.c.damage).where(
        copies.c.item == item, transaction.among(copies.c.replica, [*in_use, *audited.damage])
    )
    damage = [
        one
        for (text,) in transaction.tuples(query.order_by(copies.c.replica))
        for one in state.findings_in(text)
    ]
    report = report_json(checked_note(audited.files, audited.archived), damage)
    last = transaction.execute(
        sa.select(events.c.outcome, events.c.report)
        .join(newest, (newest.c.item == events.c.item) & (newest.c.sequence == events.c.sequence))
        .where(newest.c.item == item, newest.c.name == FIXITY)
    ).first()
    if last and last.outcome == FAILURE:
        is_the_same = json.loads(last.report).get("findings") == json.loads(report).get("findings")
        # The component's failure is about the working copy, and stands until that has been read.
        is_unread = WORKING_COPY not in audited.damage and WORKING_COPY in audited.faults
        if is_the_same or is_unread:
            return
    if audited.files or damage or last:
        outcome = FAILURE if damage else SUCCESS
        append(
            transaction,
            agent,
            [
                NewEvent(
                    item,
                    FIXITY,
                    outcome,
                    job.snapshot.item.revision if job.snapshot else 0,
                    min(started, now),
                    now,
                    report,
                )
            ],
        )
        if damage:
            note_changes(transaction, [item])

"""The deployments of preservation."""

from collections.abc import Iterator

import sqlalchemy as sa
from prefect.schedules import Interval

from flows import preservation
from flows.deployments import Deployment
from flows.preservation.auditing import due_audits
from flows.preservation.copying import installation_is_due
from flows.preservation.replicas import find_replicas
from flows.runtime.run import Run
from tasks.common.settings import Settings
from tasks.items.preservation.records import state
from tasks.items.preservation.settings import PreservationSettings

_ON_SCHEDULE = {"scheduled": True}


def deployments(settings: Settings) -> Iterator[Deployment]:
    """Yield the audit, and the copying if any replica is set."""
    own = PreservationSettings.of(settings)
    yield Deployment(
        preservation.audit_copies,
        "rolling",
        Interval(own.audit_interval_seconds),
        _ON_SCHEDULE,
        _audit_has_work,
    )
    if own.replicas:
        yield Deployment(
            preservation.copy_to_replicas,
            "changes",
            Interval(own.copy_interval_seconds),
            _ON_SCHEDULE,
            _copy_has_work,
        )


def _copy_has_work(run: Run) -> bool:
    """A replica that is away is no work by itself: the audit alerts of that."""
    replicas = find_replicas(run)
    with run.ledger.database.reading() as transaction:
        due = state.due_for_copying(transaction, replicas.ids, retry_all=False)
        has_items = transaction.scalar(sa.select(due.exists()))
    return bool(has_items or replicas.new) or installation_is_due(run, replicas.ids)


def _audit_has_work(run: Run) -> bool:
    replicas = find_replicas(run)
    return bool(replicas.away or due_audits(run, preservation.AuditRequest(scheduled=True), replicas.ids))

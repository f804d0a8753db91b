"""A run's lease. It lapses by the database's clock, or at once if its process is seen to be dead."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import sqlalchemy as sa

from tasks.common.errors import RUN_AGAIN, StackroomError
from tasks.common.processes.liveness import heartbeat, is_known_dead, this_host
from tasks.items.ledger.database import Database, Transaction
from tasks.items.ledger.schema import holders


@dataclass(frozen=True)
class Lease:
    """A run's row in `holders`, which keeps all its claims alive."""

    id: str
    seconds: float

    def renew(self, transaction: Transaction) -> None:
        """Extend the lease, or raise if another run has taken over."""
        renewal = (
            holders.update().where(holders.c.id == self.id).values(expires=transaction.now() + self.seconds)
        )
        if not transaction.execute(renewal).rowcount:
            raise StackroomError("This run stalled, and another took over its Items.", RUN_AGAIN)


@contextmanager
def lease_on(database: Database, work: str, seconds: float, exclusive: bool = True) -> Iterator[Lease | None]:
    """Hold a lease on a piece of work.

    Yields None if it must be `exclusive`, and another run is at this work.
    """
    lease = Lease(uuid.uuid4().hex, seconds)
    with database.writing() as transaction:
        transaction.lock(work)
        taken = bool(drop_dead_holders(transaction, work)) and exclusive
        if not taken:
            expires = transaction.now() + seconds
            row = {"id": lease.id, "work": work, "host": this_host(), "pid": os.getpid(), "expires": expires}
            transaction.execute(holders.insert(), row)
    if taken:
        yield None
        return

    def renew() -> None:
        with database.writing() as transaction:
            lease.renew(transaction)

    try:
        with heartbeat(renew, seconds):
            yield lease
    finally:
        with suppress(StackroomError), database.writing() as transaction:  # failing that, it lapses
            transaction.execute(holders.delete().where(holders.c.id == lease.id))


def drop_dead_holders(transaction: Transaction, work: str) -> int:
    """Remove the leases of runs that died or stalled.

    Returns how many are left. A dropped holder's claims are anyone's to take over.
    """
    now, found = (
        transaction.now(),
        transaction.execute(sa.select(holders).where(holders.c.work == work)).all(),
    )
    gone = [row.id for row in found if is_known_dead(row.host, row.pid)]
    is_dead = transaction.among(holders.c.id, gone) | (holders.c.expires < now)
    dead = sa.select(holders.c.id).where(holders.c.work == work, is_dead).with_for_update(skip_locked=True)
    return len(found) - transaction.execute(holders.delete().where(holders.c.id.in_(dead))).rowcount


def live_holders(transaction: Transaction, work: str) -> list[str]:
    """Return the leases of the runs that are at this work."""
    query = sa.select(holders).where(holders.c.work == work, holders.c.expires > transaction.now())
    return [row.id for row in transaction.execute(query) if not is_known_dead(row.host, row.pid)]

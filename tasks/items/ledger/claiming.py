"""One run's dealings with the ledger: finding what is due, claiming it, starting it and settling it."""

from collections.abc import Collection, Iterator, Sequence

import sqlalchemy as sa

from tasks.items.components.definition import Component
from tasks.items.components.outcomes import Claim, Outcome, Unfinished
from tasks.items.ledger.conditions import Conditions
from tasks.items.ledger.database import Database, Transaction
from tasks.items.ledger.editing import revoke
from tasks.items.ledger.history import Agent, item_rows
from tasks.items.ledger.leases import Lease, drop_dead_holders
from tasks.items.ledger.schema import claims, holders, items
from tasks.items.ledger.settling import ClaimResult, Settled, settle

# How many Items one query looks at, whether or not they are due.
PAGE = 2000


def has_work(database: Database, component: Component) -> bool:
    """Return whether a new run would find an Item that is due, or a claim that it may have to take over."""
    claimed = sa.exists().where(claims.c.component == component.name, claims.c.holder.is_not(None))
    with database.reading() as transaction:
        # No lease has an empty id, so what earlier runs declined counts as due, as it does for a new run.
        due = sa.select(items.c.id).where(Conditions(transaction, component, transaction.now()).due(""))
        return bool(transaction.scalar(sa.select(claimed | due.exists())))


class Claimer:
    """Claims Items for one run of a component, under its lease."""

    def __init__(
        self, database: Database, component: Component, lease: Lease, run: str | None = None
    ) -> None:
        self._database, self._component, self.lease = database, component, lease
        self._agent = Agent(component.name, component.version, run)
        self._is_ours = claims.c.component == component.name

    def _due(self, transaction: Transaction) -> sa.ColumnElement[bool]:
        return Conditions(transaction, self._component, transaction.now()).due(self.lease.id)

    def count_due(self) -> int:
        """Return how many Items are due."""
        with self._database.reading() as transaction:
            return (
                transaction.scalar(
                    sa.select(sa.func.count()).select_from(items).where(self._due(transaction))
                )
                or 0
            )

    def candidates(self) -> Iterator[list[str]]:
        """Pages of due ids, oldest change first. Each starts after a key, so none is skipped."""
        key, after = sa.tuple_(items.c.change, items.c.id), sa.tuple_(sa.literal(0), sa.literal(""))
        while True:
            with self._database.reading() as transaction:
                ahead = sa.select(*key.clauses).where(key > after).order_by(*key.clauses)
                last = transaction.execute(ahead.offset(PAGE - 1).limit(1)).first()
                end = sa.tuple_(*map(sa.literal, last or ()))
                page = ahead.where(key <= end if last else sa.true(), self._due(transaction))
                ids = [identifier for _, identifier in transaction.tuples(page)]
            yield ids
            if last is None:
                return
            after = end

    def claim(self, ids: Sequence[str]) -> list[Claim]:
        """Claim those of `ids` that are due now, in the same order. Whoever proposed them, this decides."""
        with self._database.writing() as transaction:
            locked = transaction.lock_items(ids, skip_busy=True)
            first = {
                "item": items.c.id,
                "revision": items.c.revision,
                "component": sa.literal(self._component.name),
                "holder": sa.literal(self.lease.id),
                **dict.fromkeys(("started", "alone", "parked"), sa.false()),
                **dict.fromkeys(("attempts", "errors", "not_before", "edits"), sa.literal_column("0")),
                "token": sa.literal_column("1"),
            }
            due = sa.select(*first.values()).where(
                transaction.among(items.c.id, locked), self._due(transaction)
            )
            insert = transaction.upsert(claims).from_select(list(first), due)
            # A new revision starts with a clean record.
            is_same = claims.c.revision == insert.excluded.revision
            again: dict[str, object] = {
                name: sa.case((is_same, claims.c[name]), else_=0) for name in ("attempts", "errors")
            }
            again |= {name: insert.excluded[name] for name in ("holder", "revision", "parked", "not_before")}
            upsert = insert.on_conflict_do_update(
                index_elements=claims.primary_key, set_=again | {"token": claims.c.token + 1}
            )
            taken = {
                row[0]: row
                for row in transaction.tuples(upsert.returning(*claims.c["item", "token", "alone"]))
            }
            rows = item_rows(transaction, taken, self._component.trigger.even_if_held)
            self.lease.renew(transaction)
        return [Claim._make((*taken[item], rows[item])) for item in ids if item in taken]

    def start(self, batch: Sequence[Claim]) -> list[Claim]:
        """Counts an attempt at each, before the work that may kill us. Leaves out revoked claims."""
        with self._database.writing() as transaction:
            ids = transaction.lock_items([claim.item for claim in batch])
            # While an Item was queued it may have changed, or an event may have barred it.
            is_met = Conditions(transaction, self._component, transaction.now()).are_met()
            query = sa.select(items.c.id, items.c.revision).where(transaction.among(items.c.id, ids), is_met)
            revisions: dict[str, int] = dict(transaction.tuples(query))
            if stale := [claim.item for claim in batch if revisions.get(claim.item) != claim.row[2]]:
                revoke(transaction, stale, self._is_ours, _held_by(self.lease.id))
            counted = claims.update().values(started=True, attempts=claims.c.attempts + 1)
            counted = counted.where(
                transaction.among(claims.c.item, ids), self._is_ours, _held_by(self.lease.id)
            )
            tokens: dict[str, int] = dict(
                transaction.tuples(counted.returning(claims.c.item, claims.c.token))
            )
            self.lease.renew(transaction)
        return [claim for claim in batch if tokens.get(claim.item) == claim.token]

    def settle(self, batch: Sequence[Claim], outcomes: Sequence[Outcome], requeue: bool = False) -> Settled:
        """Record how work on a batch ended. With `requeue`, Items that were not started stay ours."""
        endings = [
            ClaimResult(claim.item, claim.token, outcome, claim.row[5])
            for claim, outcome in zip(batch, outcomes, strict=True)
        ]
        with self._database.writing() as transaction:
            settled = settle(transaction, self._component, self._agent, endings, requeue)
        for output, published in settled.outputs:
            output.clear(earlier_attempts_too=published)
        return settled

    def take_over(self) -> Settled:
        """Frees the claims of runs that died or stalled."""
        with self._database.writing() as transaction:
            drop_dead_holders(transaction, self._component.name)
            orphans = sa.select(*claims.c["item", "token", "started"]).where(
                self._is_ours, claims.c.holder.is_not(None), claims.c.holder.not_in(sa.select(holders.c.id))
            )
            found = transaction.execute(orphans).all()
            free: Collection[str] = set(transaction.lock_items([row.item for row in found], skip_busy=True))
            endings = [
                ClaimResult(item, token, Unfinished.INTERRUPTED if started else Unfinished.NOT_STARTED)
                for item, token, started in found
                if item in free
            ]
            return settle(transaction, self._component, self._agent, endings)


def _held_by(holder: str) -> sa.ColumnElement[bool]:
    """Test a claim's holder. A plain comparison would have SQLite read all this run's claims each time."""
    return sa.func.coalesce(claims.c.holder, "") == holder

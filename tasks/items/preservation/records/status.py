"""How many verified copies each Item has, when they were read, what is at risk, and in which formats."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from tasks.common.findings import Finding
from tasks.items.ledger.database import Database, Transaction
from tasks.items.ledger.purged import IS_PURGED
from tasks.items.ledger.schema import copies, formats, items, objects
from tasks.items.ledger.uncopied import WORKING_COPY
from tasks.items.model import moment
from tasks.items.preservation.records.state import (
    FAILED_AT,
    FAILED_THE_AUDIT,
    WITH_OBJECTS,
    findings_in,
)
from tasks.items.preservation.replicas.known import known_places

ONE_COPY = "No replica is set, so there is one copy of everything, and damage to it may be beyond repair."
SET_A_REPLICA = "Set preservation.replicas to a folder on other storage."
WORKING = "working copy"
RISKS = DAMAGED, BEHIND, OVERDUE = "damaged", "not in every replica", "audit overdue"
_PAGE = 1000


class Holder(NamedTuple):
    """A place that holds copies: a replica's folder, or the working copy. A new replica has no id yet."""

    name: str
    id: str | None


@dataclass(frozen=True)
class Status:
    """What the ledger knows of the replicas at these `places`, audited every so many `days`."""

    database: Database
    places: Sequence[str]
    days: float

    def _holders(self, transaction: Transaction) -> list[Holder]:
        known = known_places(transaction)
        return [Holder(WORKING, WORKING_COPY), *(Holder(place, known.get(place)) for place in self.places)]

    def _table(self, transaction: Transaction) -> sa.Subquery:
        """A row for each Item. For each holder it says if its copy is verified, and when it was last read."""
        joined: sa.FromClause = WITH_OBJECTS
        columns: list[sa.ColumnElement[Any]] = []
        verified: list[sa.ColumnElement[int]] = []
        failed = items.c.id.in_(FAILED_THE_AUDIT)
        is_damaged, is_overdue = [failed, objects.c.lacking.is_not(None)], []
        for number, holder in enumerate(self._holders(transaction)):
            copy = copies.alias()
            joined = joined.outerjoin(
                copy,
                (copy.c.item == items.c.id)
                & (copy.c.replica == (holder.id if holder.id is not None else "new")),
            )
            read = sa.case((copy.c.audited > 0, copy.c.audited), (copy.c.written > 0, copy.c.written))
            if holder.id == WORKING_COPY:
                is_sound = ~failed | (copy.c.damage.is_(None) & (copy.c.audited >= FAILED_AT))
                is_verified = read.is_not(None) & is_sound & objects.c.lacking.is_(None)
            else:
                is_current = (copy.c.version == objects.c.version) & (objects.c.changes == objects.c.copied)
                is_verified = is_current & objects.c.lacking.is_(None)
            verified.append(sa.case((is_verified & copy.c.damage.is_(None), 1), else_=0))
            columns += [verified[-1].label(f"verified_{number}"), read.label(f"read_{number}")]
            is_damaged.append(copy.c.damage.is_not(None))
            # The schedule may take a while to reach what has only just fallen due.
            is_overdue.append(read < transaction.now() - 2 * self.days * 86_400)
        in_replicas = sum(verified[1:], sa.literal(0))
        risk = sa.case(
            (sa.or_(*is_damaged), DAMAGED),
            (in_replicas < len(self.places), BEHIND),
            (sa.or_(*is_overdue), OVERDUE),
            else_="",
        )
        total = (verified[0] + in_replicas).label("copies")
        query = sa.select(
            items.c.id,
            total,
            risk.label("risk"),
            objects.c.bytes,
            objects.c.version,
            objects.c.flags,
            *columns,
        )
        return query.select_from(joined).where(~items.c.deleted, ~IS_PURGED).subquery()

    def overview(self) -> dict[str, Any]:
        """Return the figures for the whole installation."""
        with self.database.reading() as transaction:
            table, holders = self._table(transaction), self._holders(transaction)
            each = [
                (sa.func.sum(table.c[f"verified_{n}"]), sa.func.min(table.c[f"read_{n}"]))
                for n in range(len(holders))
            ]
            totals = sa.func.count(), sa.func.sum(table.c.bytes), sa.func.count(table.c.flags)
            query = sa.select(table.c.copies, table.c.risk, *totals, *(one for pair in each for one in pair))
            groups = transaction.execute(query.group_by(table.c.copies, table.c.risk)).all()
            held = _formats(transaction)
        by_copies, at_risk = defaultdict[int, int](int), defaultdict[str, int](int)
        for number, risk, count, *_ in groups:
            by_copies[number] += count
            at_risk[risk] += count
        at_risk.pop("", None)
        return {
            "items": sum(group[2] for group in groups),
            "bytes": int(sum(group[3] or 0 for group in groups)),
            "replicas": len(self.places),
            "items_by_verified_copies": dict(sorted(by_copies.items(), reverse=True)),
            "at_risk": dict(sorted(at_risk.items())),
            "items_with_flagged_files": sum(group[4] for group in groups),
            "copies": [
                {
                    "place": holder.name,
                    "verified_items": int(sum(group[5 + 2 * number] for group in groups)),
                    "oldest_read": _time(
                        min(filter(None, (group[6 + 2 * number] for group in groups)), default=0)
                    ),
                }
                for number, holder in enumerate(holders)
            ],
            "formats": held,
        }

    def of_items(
        self, ids: Collection[str] = (), only: str = "", after: str = ""
    ) -> Iterator[dict[str, Any]]:
        """Yield these Items or all, in order of id. `only` may be `at_risk` or `flagged`."""
        while True:
            with self.database.reading() as transaction:
                table, holders = self._table(transaction), self._holders(transaction)
                tests = {"at_risk": table.c.risk != "", "flagged": table.c.flags.is_not(None), "": sa.true()}
                query = sa.select(table).where(
                    table.c.id > after, tests[only], transaction.among(table.c.id, ids) if ids else sa.true()
                )
                rows = transaction.execute(query.order_by(table.c.id).limit(_PAGE)).mappings().all()
                problems = damage_of(transaction, [row["id"] for row in rows if row["risk"]])
            yield from (_record(row, holders, problems.get(row["id"], [])) for row in rows)
            if len(rows) < _PAGE:
                return
            after = rows[-1]["id"]


def _time(seconds: float | None) -> datetime | None:
    return moment(seconds) if seconds else None


def _record(row: Mapping[Any, Any], holders: Sequence[Holder], damage: list[Finding]) -> dict[str, Any]:
    each = [
        {
            "place": holder.name,
            "verified": bool(row[f"verified_{number}"]),
            "last_read": _time(row[f"read_{number}"]),
        }
        for number, holder in enumerate(holders)
    ]
    times = [row[f"read_{number}"] for number in range(len(holders))]
    return {
        "item": row["id"],
        "verified_copies": row["copies"],
        "oldest_read": _time(min(filter(None, times), default=0)),
        "version": row["version"] or 0,
        "bytes": row["bytes"] or 0,
        "risk": row["risk"],
        "copies": each,
        "damage": damage,
        "flagged_files": findings_in(row["flags"]),
    }


def damage_of(transaction: Transaction, ids: Collection[str]) -> dict[str, list[Finding]]:
    """Return the damage to these Items that no audit could repair."""
    found: dict[str, list[Finding]] = defaultdict(list)
    for column in (copies.c.damage, objects.c.lacking):
        item = column.table.c.item
        for its_id, text in transaction.tuples(
            sa.select(item, column).where(transaction.among(item, ids), column.is_not(None))
        ):
            found[its_id] += findings_in(text)
    return found


def damaged_items(transaction: Transaction, prefix: str) -> set[str]:
    """Return the Items with this prefix that have failed the audit, or have files too damaged to copy."""
    lacking = sa.select(objects.c.item).where(objects.c.lacking.is_not(None))
    return {
        item for (item,) in transaction.tuples(FAILED_THE_AUDIT.union(lacking)) if item.startswith(prefix)
    }


def _formats(transaction: Transaction) -> list[dict[str, Any]]:
    files, size = sa.func.sum(formats.c.files), sa.func.sum(formats.c.bytes)
    query = sa.select(formats.c.puid, formats.c.name, files, size).group_by(formats.c.puid, formats.c.name)
    rows = transaction.execute(query.order_by(files.desc(), formats.c.puid))
    return [
        {"puid": puid, "format": name or "Not identified", "files": int(count), "bytes": int(total)}
        for puid, name, count, total in rows
    ]

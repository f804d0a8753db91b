"""What the ledger has of an Item, taken out for a replica and put back from one."""

import itertools
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from tasks.common.text import digest
from tasks.items.ledger import schema
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.editing import next_change
from tasks.items.ledger.history import histories, is_a_passed_audit
from tasks.items.ledger.schema import (
    claims,
    events,
    folder_sets,
    folders,
    indexed,
    items,
    newest,
    purges,
    replicas,
    setups,
)
from tasks.items.model import DIVERGED, FIXITY, REPAIRED, Event, Item
from tasks.items.preservation.records.description import Description
from tasks.items.preservation.working.holdings import Collections, KeptFolder, Rows

# A restored set of folders has no markers and no decision log yet, so the first run writes them anew.
_UNMARKED_SET = {"position": 0, "log_folder": "", "log_first": 1, "log_last": 0, "is_rebuilding": False}


@dataclass(frozen=True)
class Snapshot:
    """An Item at one moment. `rows` are the ledger's own for it, and `catalogue` its pipeline's."""

    item: Item
    is_deleted: bool
    history: list[Event]
    rows: Rows
    catalogue: Rows
    folders: list[KeptFolder]

    def description(self) -> Description:
        """Return its description, as yet with no folders."""
        item, changes = self.item, [event.id for event in self.history if not is_a_passed_audit(event)]
        history = digest(changes, item.revision, item.files)
        return Description(
            item.id, [*item.types], item.content, item.held, self.is_deleted, self.catalogue, {}, history
        )


def read_rows(
    transaction: Transaction, table: sa.Table, *only: sa.ColumnElement[bool], **values: object
) -> list[dict[str, Any]]:
    """Return rows of a table in the order of their keys, with these values in place of their own."""
    query = sa.select(table).where(*only).order_by(*table.primary_key)
    return [
        {str(name): value for name, value in row.items()} | values
        for row in transaction.execute(query).mappings()
    ]


def take_snapshots(
    transaction: Transaction, ids: Collection[str], collections: Collections
) -> dict[str, Snapshot]:
    """Return those of these Items that the ledger has, deleted ones too."""
    rows: dict[str, Rows] = defaultdict(lambda: {table.name: [] for table in (items, events, newest)})
    for key in (items.c.id, events.c.item, newest.c.item):
        for row in read_rows(transaction, key.table, transaction.among(key, ids)):
            rows[row[key.name]][key.table.name].append(row)
    pasts, found = histories(transaction, ids), {}
    for identifier, own in rows.items():
        [row] = own[items.name]
        fields: Any = [
            row[name] for name in ("id", "types", "revision", "modified", "held", "content", "files")
        ]
        latest = [
            tuple(one[name] for name in ("name", "sequence", "outcome", "revision", "ended"))
            for one in own[newest.name]
        ]
        item = Item.of((*fields, latest))  # type: ignore[arg-type]
        catalogue = collections.of(item).rows_of(transaction, identifier)
        its_folders = [] if row["deleted"] else collections.folders_of(item, catalogue)
        found[identifier] = Snapshot(
            item, row["deleted"], pasts.get(identifier, []), own, catalogue, its_folders
        )
    return found


def shared_rows(transaction: Transaction, collections: Collections) -> Rows:
    """Return the rows that belong to no one Item, as a restore should enter them."""
    rows = {
        folder_sets.name: read_rows(transaction, folder_sets, **_UNMARKED_SET),
        schema.identity.name: read_rows(transaction, schema.identity, index_mark=None),
        folders.name: read_rows(transaction, folders, position=0),
        **{table.name: read_rows(transaction, table) for table in (setups, replicas, purges)},
    }
    for holdings in collections.pipelines:
        rows |= holdings.shared_rows(transaction)
    return rows


def changes_in(rows: Rows) -> dict[str, dict[str, Any]]:
    """Return the events in an Item's rows by id, less audits and repairs, which leave it as it was.

    Those that a `diverged` event tells of are among them.
    """
    told = (
        json.loads(row["report"]).get("events", ()) for row in rows[events.name] if row["name"] == DIVERGED
    )
    every = itertools.chain(rows[events.name], *told)
    return {row["id"]: row for row in every if row["name"] not in (FIXITY, REPAIRED)}


def enter_rows(
    transaction: Transaction,
    rows: Mapping[str, Iterable[Mapping[str, Any]]],
    tables: Iterable[sa.Table],
    replace: bool,
) -> None:
    """Enter rows of these tables. Where the ledger has the same key, `replace` says whose stays."""
    for table in tables:
        if its_rows := [dict(row) for row in rows.get(table.name, ())]:
            insert = transaction.upsert(table)
            changes = {name: insert.excluded[name] for name in its_rows[0]}
            keys = table.primary_key
            chosen = (
                insert.on_conflict_do_update(index_elements=keys, set_=changes)
                if replace
                else insert.on_conflict_do_nothing()
            )
            transaction.execute(chosen, its_rows)


def enter_shared_rows(transaction: Transaction, rows: Rows, collections: Collections) -> None:
    """Enter those of the installation's rows that the ledger lacks, but for the replicas'."""
    theirs = (table for holdings in collections.pipelines for table in holdings.tables)
    enter_rows(transaction, rows, (folder_sets, folders, setups, purges, *theirs), replace=False)


def enter_item(transaction: Transaction, rows: Rows, catalogue: Rows, collections: Collections) -> None:
    """Put an Item in the ledger as it was. Its history gains the events that it lacks."""
    [row] = rows[items.name]
    known = {one["id"]: one["sequence"] for one in read_rows(transaction, events, events.c.item == row["id"])}
    # They keep their numbers, unless an older ledger has used those for audits of its own.
    free = itertools.count(max(known.values(), default=0) + 1)
    numbers = {one["sequence"]: known.get(one["id"]) or next(free) for one in rows[events.name]}
    for table in (newest, claims, indexed):
        transaction.execute(table.delete().where(table.c.item == row["id"]))
    own = {
        items.name: [row | {"change": next_change(transaction)}],
        events.name: [_renumbered(one, numbers) for one in rows[events.name] if one["id"] not in known],
        newest.name: [one | {"sequence": numbers[one["sequence"]]} for one in rows[newest.name]],
    }
    enter_rows(transaction, own, (items, newest), replace=True)
    enter_rows(transaction, own, [events], replace=False)
    for holdings in collections.pipelines:
        if set(holdings.types) & set(row["types"].split()):
            holdings.enter_rows(transaction, row["id"], catalogue)


def _renumbered(event: dict[str, Any], numbers: Mapping[int, int]) -> dict[str, Any]:
    if numbers[event["sequence"]] == event["sequence"]:
        return event
    report = json.loads(event["report"])
    if "supersedes" in report:
        report["supersedes"] = [numbers[number] for number in report["supersedes"]]
    if "undoes" in report:
        report["undoes"] = numbers.get(report["undoes"])
    return event | {"sequence": numbers[event["sequence"]], "report": json.dumps(report, sort_keys=True)}


def ledger_id(transaction: Transaction) -> str:
    """Return the id by which replicas know this ledger."""
    return str(transaction.scalar(sa.select(schema.identity.c.id)))


def take_identity(transaction: Transaction, identifier: str) -> None:
    """Make this the ledger that replicas know by this id."""
    if ledger_id(transaction) != identifier:
        transaction.execute(schema.identity.update().values(id=identifier, index_mark=None))

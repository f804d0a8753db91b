"""What the catalogue knows and the resource folders do not. It goes into the library's decision log."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from tasks.builder.catalogue import aggregations
from tasks.builder.catalogue.aggregations import Aggregation
from tasks.builder.catalogue.schema import libraries, titles, volumes
from tasks.builder.catalogue.volume import Volume
from tasks.items.ledger import outbox
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.outbox import LogEntry
from tasks.items.ledger.schema import items

VOLUME, TITLE, AGGREGATION, OPERATION = "volume", "title", "aggregation", "operation"
DEPOSIT = "deposit"
VOLUME_FIELDS = (
    *("id", "title", "type", "pages"),
    *("visibility", "dark", "deleted", "embargo_until", "embargo_visibility"),
    *("holds", "accepted", "ssn_cleared", "withdrawn", "screened"),
    *("aggregations", "main_thumbnail", "born_digital", "milestones", "created", "saved", "made_public"),
    *("archive", "load", "loads", "flags", "owed", "attention", "records_due"),
)


def queue(transaction: Transaction, library: str, entry: LogEntry) -> None:
    """Add an entry to a library's log, in the transaction that makes the change."""
    outbox.queue_for(transaction, f"{library}/", entry)


def of_volume(volume: Volume | sa.Row[Any]) -> LogEntry:
    """Return the entry for an item's access, and whatever else staff and earlier loads have settled."""
    return {"kind": VOLUME} | {name: getattr(volume, name) for name in VOLUME_FIELDS}


def of_deposits(volume: str, deposits: Mapping[str, Sequence[Any]]) -> Iterator[LogEntry]:
    """Yield an entry with each deposit's folder and MD5s.

    One that has gone from the archive leaves no other trace.
    """
    for name, (folder, md5s) in deposits.items():
        yield {"kind": DEPOSIT, "id": volume, "name": name, "folder": folder, "md5s": dict(md5s)}


def of_title(bibid: str, in_marc_feed: bool) -> LogEntry:
    """Return the entry that says whether a title is in the MarcXML feed."""
    return {"kind": TITLE, "bibid": bibid, "in_marc_feed": in_marc_feed}


def of_aggregation(aggregation: Aggregation) -> LogEntry:
    """Return the entry for an aggregation's name and parents."""
    return {"kind": AGGREGATION} | {name: getattr(aggregation, name) for name in ("code", "name", "parents")}


def of_operation(operation: str) -> LogEntry:
    """Return the entry for the operator's flag."""
    return {"kind": OPERATION, "operation": operation}


def everything(transaction: Transaction, library: str) -> Iterator[LogEntry]:
    """Yield the entries that start a log."""
    operation = sa.select(libraries.c.operation).where(libraries.c.name == library)
    yield of_operation(str(transaction.scalar(operation)))
    yield from map(of_aggregation, aggregations.read_all(transaction, library).values())
    marked = sa.select(titles.c.bibid).where(titles.c.library == library, titles.c.in_marc_feed)
    yield from (of_title(bibid, True) for (bibid,) in transaction.tuples(marked))
    query = sa.select(*volumes.c[VOLUME_FIELDS]).where(volumes.c.library == library)
    yield from map(of_volume, transaction.execute(query))
    stored = sa.select(*items.c["id", "files"]).where(outbox.starting_with(items.c.id, f"{library}/"))
    for item, files in transaction.tuples(stored):
        yield from of_deposits(item.removeprefix(f"{library}/"), json.loads(files))

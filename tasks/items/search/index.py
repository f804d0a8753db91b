"""The Solr index of Items. It proposes candidates, and never decides: a claim rechecks each in the ledger."""

import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pysolr
import sqlalchemy as sa

from tasks.items.components.definition import Component
from tasks.items.ledger.database import AnyRow, Database
from tasks.items.ledger.history import LAST_SEQUENCE
from tasks.items.ledger.leases import lease_on
from tasks.items.ledger.schema import identity, indexed, items, newest
from tasks.items.model import SUCCESS
from tasks.items.search.solr import LITERALLY, Core, solr_time

CONFIGSET = Path(__file__).with_name("configset")
PAGE = 1000
# No Item's id, and no component's name, starts with a space.
_MARK_ID, _WORK = " mark", " index"


class Index:
    """The Solr core that mirrors one ledger's Items."""

    def __init__(self, database: Database, url: str, lease_seconds: float) -> None:
        core = Core(url, "items.solr", "stackroom items index --configset")
        self.name, self._asking = core.name, core.asking
        self._database, self._lease_seconds = database, lease_seconds

    def _identity(self) -> tuple[str, str | None]:
        with self._database.reading() as transaction:
            ledger, mark = transaction.execute(sa.select(identity)).one()
        return ledger, mark

    def count(self) -> int:
        """Return how many of this ledger's Items the core has."""
        with self._asking() as solr:
            return int(solr.search(f"ledger:{self._identity()[0]}", rows=0).hits)

    def catch_up(self, afresh: bool = False, stop: Callable[[], bool] = lambda: False) -> int | None:
        """Sends the Items that Solr lacks or has an older form of. None if another run is doing so."""
        with lease_on(self._database, _WORK, self._lease_seconds) as lease, self._asking() as solr:
            if lease is None:
                return None
            ledger = self._identity()[0]
            if afresh or self._has_lost_the_mark(solr):
                with self._database.writing() as transaction:
                    transaction.execute(indexed.delete())
                solr.delete(q=f"ledger:{ledger}")
                self._leave_mark(solr)
            sent, after = 0, ""
            while not stop() and (page := self._behind(after)):
                if living := [_document(ledger, row, events) for row, events in page if not row.deleted]:
                    solr.add(living)
                if deleted := [row.id for row, _ in page if row.deleted]:
                    solr.delete(id=deleted)
                with self._database.writing() as transaction:
                    lease.renew(transaction)
                    rows = [(row.id, row.revision, row.last) for row, _ in page]
                    transaction.insert_rows(indexed, indexed.c.keys(), rows, replace=True)
                sent, after = sent + len(page), page[-1][0].id
            if sent:
                self._leave_mark(solr)
            return sent

    def is_behind(self) -> bool:
        """Return whether `catch_up` would send anything."""
        with self._asking() as solr:
            return self._has_lost_the_mark(solr) or bool(self._behind(""))

    def _has_lost_the_mark(self, solr: pysolr.Solr) -> bool:
        """A core that was emptied, replaced or restored from a backup lacks our last mark."""
        found = solr.search("{!term f=id}" + _MARK_ID, fl="mark").docs
        return not found or found[0].get("mark") != self._identity()[1]

    def _leave_mark(self, solr: pysolr.Solr) -> None:
        mark = uuid.uuid4().hex
        solr.add([{"id": _MARK_ID, "mark": mark}], commit=True)
        with self._database.writing() as transaction:
            transaction.execute(identity.update().values(index_mark=mark))

    def _behind(self, after: str) -> list[tuple[AnyRow, list[AnyRow]]]:
        """An Item is read before its events, so a write in between leaves it marked as behind."""
        is_current = sa.select(indexed.c.revision + indexed.c.sequence).where(indexed.c.item == items.c.id)
        columns = items.c[
            "id", "types", "revision", "change", "modified", "held", "deleted", "files_sequence"
        ]
        query = sa.select(*columns, LAST_SEQUENCE.label("last")).where(
            items.c.id > after,
            sa.func.coalesce(is_current.scalar_subquery(), 0) != items.c.revision + LAST_SEQUENCE,
        )
        with self._database.reading() as transaction:
            rows = transaction.execute(query.order_by(items.c.id).limit(PAGE)).all()
            events: dict[str, list[AnyRow]] = {row.id: [] for row in rows}
            for event in transaction.execute(
                sa.select(newest).where(transaction.among(newest.c.item, events))
            ):
                events[event.item].append(event)
        return [(row, events[row.id]) for row in rows]

    def candidates(self, component: Component) -> Iterator[list[str]]:
        """Pages of ids, oldest change first, by a cursor that Items leaving the set do not disturb."""
        query, filters, cursor = f"ledger:{self._identity()[0]}", list(_filters(component)), "*"
        while True:
            with self._asking() as solr:
                found = solr.search(
                    query,
                    fq=filters,
                    fl="id",
                    sort="change asc,id asc",
                    rows=PAGE,
                    cursorMark=cursor,
                    **LITERALLY,
                )
            yield [document["id"] for document in found.docs]
            if cursor == (cursor := found.nextCursorMark):
                return


def _document(ledger: str, row: AnyRow, events: list[AnyRow]) -> dict[str, Any]:
    document = {name: getattr(row, name) for name in ("id", "revision", "change", "held", "files_sequence")}
    document |= {"ledger": ledger, "types": row.types.split(), "modified": solr_time(row.modified)}
    for event in events:
        document.setdefault("succeeded" if event.outcome == SUCCESS else "failed", []).append(event.name)
        document[f"revision_{event.name}"], document[f"sequence_{event.name}"] = (
            event.revision,
            event.sequence,
        )
        document[f"ended_{event.name}"] = solr_time(event.ended)
    return document


def _is_old(name: str, *or_else: str) -> str:
    """Compares two fields of one document. Without `exists`, Items that lack the event would be skipped."""
    tests = ",".join([f"gt(revision,revision_{name})", *or_else])
    return f"{{!frange l=1 cache=false}}if(exists(revision_{name}),or({tests}),1)"


def _filters(component: Component) -> Iterator[str]:
    """The trigger, less what only the ledger knows: claims, backoff and the age of a prerequisite."""
    trigger, own = component.trigger, component.name
    if not trigger.even_if_held:
        yield "held:false"
    yield from (f"types:{name}" for name in trigger.types)
    if trigger.items:
        yield "{!terms f=id separator='\\n'}" + "\n".join(trigger.items)
    yield from (f"succeeded:{name}" for name in trigger.past_successful)
    yield from (f"failed:{name}" for name in trigger.past_failed)
    yield from (f"*:* -revision_{name}:*" for name in trigger.future)
    yield from (f"revision_{name}:*" for name in (*trigger.outdated, *trigger.up_to_date))
    yield from (_is_old(name) for name in (*trigger.old, *trigger.outdated) if name != own)
    yield from (f"{{!frange l=1 cache=false}}lte(revision,revision_{name})" for name in trigger.up_to_date)
    again = []
    if trigger.stored_files:
        yield "files_sequence:*"
        again.append(f"lte(sequence_{own},files_sequence)")
    if days := component.settings.every_days:
        again.append(f"gte(ms({solr_time(time.time() - days * 86_400)},ended_{own}),0)")
    yield _is_old(own, *again)

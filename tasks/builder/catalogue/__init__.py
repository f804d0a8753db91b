"""One library's catalogue, in the ledger's database. A volume and its Item always change together.

`schema` has the tables, `volume` and `holds` an item's entry, and `queries` the named questions.
`aggregations`, `listings`, `log` and `fda` keep their own tables. `rebuilding` restores it from `decisions`.
"""

import copy
import itertools
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from tasks.builder import events
from tasks.builder.catalogue import aggregations, decisions, listings
from tasks.builder.catalogue.listings import Listing
from tasks.builder.catalogue.schema import libraries, titles, volume_values, volumes
from tasks.builder.catalogue.volume import Volume, VolumeEdit
from tasks.builder.identifiers import BIBID, FIRST_VID, Key
from tasks.builder.library import Library
from tasks.common.errors import BlockedError
from tasks.common.findings import Finding
from tasks.items.ledger import Ledger
from tasks.items.ledger.database import AnyRow, Transaction
from tasks.items.ledger.editing import apply_updates
from tasks.items.ledger.history import Agent
from tasks.items.model import FAILURE, IdempotentEvent, ItemUpdate, report_json

PIPELINE, ITEM_TYPE = "builder", "digital_item"
PAGE = 200
_COLUMNS = [volumes.c[one.name] for one in fields(Volume)]
_IN_FEEDS = ("online", "title", "byline", "main_thumbnail", "saved", "aggregations")
_SHOWN_IN_LISTS = ("title", "byline", "main_thumbnail")
_IN_THE_ITEM = ("title", "type", "pages", "visibility", "dark", "aggregations")
LONGEST_VALUE = 300


class Operation(StrEnum):
    """The operator's flag, which `pause`, `abort` and `resume` set."""

    STANDARD = "STANDARD OPERATION"
    PAUSE = "PAUSE REQUESTED"
    ABORT = "ABORT REQUESTED"
    NO_BUILDING = "NO BUILDING REQUESTED"


class Catalogue:
    """The catalogue of the library with this `name` in the ledger. Safe to share between threads."""

    def __init__(self, ledger: Ledger, library: Library, name: str) -> None:
        self.ledger, self.database, self.settings = ledger, ledger.database, library.settings
        self.name, self.ours = name, volumes.c.library == name

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """Open a transaction that holds this library's lock."""
        with self.database.writing() as transaction:
            transaction.lock(f"library {self.name}")
            yield transaction

    def state(self) -> AnyRow:
        """Return the library's own row: its flag, and what its outputs were made with."""
        with self.database.reading() as transaction:
            return transaction.execute(sa.select(libraries).where(libraries.c.name == self.name)).one()

    def set_state(self, transaction: Transaction, **values: object) -> None:
        """Change columns of the library's own row."""
        transaction.execute(libraries.update().where(libraries.c.name == self.name).values(values))

    def set_operation(self, operation: Operation) -> None:
        """Set the operator's flag."""
        with self.writing() as transaction:
            self.set_state(transaction, operation=operation.value)
            decisions.queue(transaction, self.name, decisions.of_operation(operation.value))

    def add_marc_due(self, transaction: Transaction, changes: int) -> None:
        """Count the changes that the MarcXML feed does not show yet."""
        self.set_state(transaction, marc_due=libraries.c.marc_due + changes)

    @property
    def operation(self) -> Operation:
        """Whether the operator has let the library run, or has paused or aborted it."""
        return Operation(self.state().operation)

    def item_id(self, key: Key | str) -> str:
        """Return the id of a volume's Item in the ledger."""
        return f"{self.name}/{key}"

    def is_held(self, key: Key) -> bool:
        """Return whether a volume's Item is on hold."""
        item = self.ledger.get(self.item_id(key))
        return bool(item and item.held)

    def held_among(self, some: Sequence[Volume]) -> set[str]:
        """Return the ids of the volumes whose Items are on hold."""
        items = self.ledger.items([self.item_id(volume.id) for volume in some])
        return {item.id.partition("/")[2] for item in items.values() if item.held}

    def find(self, key: Key) -> Volume | None:
        """Return a volume, even a deleted one."""
        return next(self.select(volumes.c.id == str(key)), None)

    def get(self, key: Key) -> Volume | None:
        """Return a volume, unless it was deleted."""
        volume = self.find(key)
        return None if volume is None or volume.deleted else volume

    def select(self, *conditions: sa.ColumnElement[bool]) -> Iterator[Volume]:
        """Yield the volumes that meet the conditions, in order of id."""
        return itertools.chain.from_iterable(self.pages(*conditions))

    def pages(self, *conditions: sa.ColumnElement[bool]) -> Iterator[list[Volume]]:
        """Yield the volumes that meet the conditions in lists, with no transaction open between them."""
        query, after = (
            sa.select(*_COLUMNS).where(self.ours, *conditions).order_by(volumes.c.id).limit(PAGE),
            "",
        )
        while True:
            with self.database.reading() as transaction:
                page = [Volume(*row) for row in transaction.execute(query.where(volumes.c.id > after))]
            if page:
                yield page
            if len(page) < PAGE:
                return
            after = page[-1].id

    def count(self, *conditions: sa.ColumnElement[bool]) -> int:
        """Return how many volumes meet the conditions."""
        with self.database.reading() as transaction:
            return transaction.scalar(sa.select(sa.func.count()).where(self.ours, *conditions)) or 0

    def has_any(self, *conditions: sa.ColumnElement[bool]) -> bool:
        """Return whether any volume meets the conditions."""
        with self.database.reading() as transaction:
            return bool(transaction.scalar(sa.select(sa.exists().where(self.ours, *conditions))))

    def has_later_volumes(self, bibid: str) -> bool:
        """Return whether a title has a volume other than its first."""
        return self.has_any(of_title(bibid), ~volumes.c.deleted, volumes.c.id != f"{bibid}_{FIRST_VID}")

    @contextmanager
    def editing(self, keys: Collection[Key], by: Agent | None = None) -> Iterator[list[VolumeEdit]]:
        """Yield an edit for each key, in their order, and store them all at the end.

        One that is left new, with no title, is not stored.
        """
        ids = list(dict.fromkeys(map(str, keys)))
        with self.writing() as transaction:
            query = sa.select(*_COLUMNS).where(self.ours, transaction.among(volumes.c.id, ids))
            before = {row.id: Volume(*row) for row in transaction.execute(query)}
            edits = [
                VolumeEdit(copy.deepcopy(before.get(one)) or Volume(one), one not in before) for one in ids
            ]
            yield edits
            updates = [
                self._store(transaction, before.get(edit.volume.id), edit)
                for edit in edits
                if edit.volume.title
            ]
            apply_updates(transaction, by or self.ledger.agent, [update for update in updates if update])

    def _store(self, transaction: Transaction, before: Volume | None, edit: VolumeEdit) -> ItemUpdate | None:
        edit.settle(self.settings)
        volume, old = edit.volume, before or Volume(edit.volume.id, deleted=True)
        if volume == before and not edit.new_events:
            return None
        edit.record_holds(old, self.settings)
        _upsert(transaction, volumes, {"library": self.name} | asdict(volume))
        if (entry := decisions.of_volume(volume)) != decisions.of_volume(old):
            decisions.queue(transaction, self.name, entry)
        for entry in decisions.of_deposits(volume.id, edit.deposits):
            decisions.queue(transaction, self.name, entry)
        is_listed_anew = (old.online or volume.online) and _differ(old, volume, _IN_FEEDS)
        if is_listed_anew:
            aggregations.touch(transaction, self.name, volume.id)
        # The lists show an item's title and thumbnail, which may be what was withdrawn or replaced.
        if old.online and (not volume.online or _differ(old, volume, _SHOWN_IN_LISTS)):
            aggregations.note_withdrawal(transaction, self.name)
        if old.aggregations != volume.aggregations:
            aggregations.link(transaction, self.name, volume.id, volume.aggregations)
            if volume.online:
                aggregations.touch(transaction, self.name, volume.id)
        self._store_listing(transaction, old, edit)
        if self._store_title(transaction, volume) and is_listed_anew:
            self.add_marc_due(transaction, 1)
        if edit.browse_values is not None:
            self._store_values(transaction, volume.id, edit.browse_values)
        content = {name: getattr(volume, name) for name in _IN_THE_ITEM} | {"withdrawn": volume.deleted}
        return ItemUpdate(self.item_id(volume.id), [ITEM_TYPE], content, edit.deposits, edit.new_events)

    def _store_listing(self, transaction: Transaction, old: Volume, edit: VolumeEdit) -> None:
        """Keep what the public is told in step."""
        volume = edit.volume
        if volume.made_public is None or not (wanted := edit.listing if volume.online else Listing()):
            return
        stored = listings.read(transaction, self.name, volume.id)
        # Without a row, only a ledger that has been restored or upgraded has an item to report as gone.
        if stored is None and not (volume.online or old.online or not volume.is_public(self.settings)):
            return
        if wanted != stored or (volume.online and old.web_due):
            listings.store(transaction, self.name, volume.id, wanted)
        if wanted != stored and volume.online and old.online:
            aggregations.touch(transaction, self.name, volume.id)
            aggregations.note_withdrawal(transaction, self.name)

    def _store_title(self, transaction: Transaction, volume: Volume) -> bool:
        """True if it is in the MarcXML feed."""
        bibid = volume.key.bibid
        living = sa.select(volumes.c.id).where(self.ours, of_title(bibid), ~volumes.c.deleted).limit(1)
        changes = {"type": volume.type, "deleted": volume.deleted and not transaction.scalar(living)}
        insert = transaction.upsert(titles).values(
            library=self.name, bibid=bibid, in_marc_feed=False, reserved_for="", **changes
        )
        statement = insert.on_conflict_do_update(index_elements=titles.primary_key, set_=changes)
        return bool(transaction.scalar(statement.returning(titles.c.in_marc_feed)))

    def _store_values(self, transaction: Transaction, item: str, values: dict[str, list[str]]) -> None:
        table = volume_values
        transaction.execute(table.delete().where(table.c.library == self.name, table.c.item == item))
        rows = {(self.name, item, name, one[:LONGEST_VALUE]) for name, all_ in values.items() for one in all_}
        transaction.insert_rows(table, table.c.keys(), sorted(rows))

    def record_failure(self, key: Key, found: Sequence[Finding]) -> None:
        """Record in an Item's history that its package was refused."""
        failure = IdempotentEvent(events.LOADED, report_json("The package was refused.", found), FAILURE)
        self.ledger.update([ItemUpdate(self.item_id(key), [ITEM_TYPE], new_events=[failure])])

    def set_in_marc_feed(self, bibid: str, wanted: bool) -> None:
        """Put a title in the MarcXML feed, or take it out."""
        with self.writing() as transaction:
            title = titles.update().where(titles.c.library == self.name, titles.c.bibid == bibid)
            transaction.execute(title.values(in_marc_feed=wanted))
            decisions.queue(transaction, self.name, decisions.of_title(bibid, wanted))
            self.add_marc_due(transaction, 1)

    def reserve_bibid(self, prefix: str, fingerprint: str) -> str:
        """Return the next BibID under `prefix`, and the same one again for the same package."""
        digits = 10 - len(prefix := prefix.upper())
        under = (titles.c.library == self.name) & _between(
            titles.c.bibid, prefix + "0" * digits, prefix + "9" * digits
        )
        with self.writing() as transaction:
            taken = transaction.tuples(sa.select(*titles.c["bibid", "reserved_for"]).where(under))
            if reserved := [bibid for bibid, owner in taken if owner == fingerprint]:
                return str(reserved[0])
            numbers = [int(rest) for bibid, _ in taken if (rest := bibid[len(prefix) :]).isdecimal()]
            if not BIBID.fullmatch(bibid := f"{prefix}{max(numbers, default=0) + 1:0{digits}}"):
                raise BlockedError(f"No BibID is left under {prefix}.", "Set another new_item_prefix.")
            transaction.insert_rows(
                titles, titles.c.keys(), [(self.name, bibid, "", True, False, fingerprint)]
            )
            return bibid

    def bibids(self) -> set[str]:
        """Return every BibID that is in use or reserved."""
        with self.database.reading() as transaction:
            query = sa.select(titles.c.bibid).where(titles.c.library == self.name)
            return {bibid for (bibid,) in transaction.tuples(query)}

    def ids(self) -> set[str]:
        """Return the ids of all its volumes, deleted ones too."""
        with self.database.reading() as transaction:
            return {one for (one,) in transaction.tuples(sa.select(volumes.c.id).where(self.ours))}

    def keep_bibids(self, bibids: Collection[str]) -> None:
        """Keep `reserve_bibid` from giving out these, which are new."""
        with self.writing() as transaction:
            rows = [(self.name, bibid, "", True, False, "") for bibid in sorted(bibids)]
            transaction.insert_rows(titles, titles.c.keys(), rows)

    def recompute_aggregations(self) -> tuple[int, int]:
        """Make the implied links and the browse values again, and return how many there are of each."""
        with self.writing() as transaction:
            links = aggregations.relink(transaction, self.name)
            codes = list(aggregations.read_all(transaction, self.name))
        values = 0
        for code in codes:
            with self.writing() as transaction:
                values += aggregations.count_browse_values(transaction, self.name, code)
        return links, values

    def make_due_on_the_web(self, keys: Collection[Key]) -> None:
        """Have the web take these items again, though nothing about them has changed."""
        with self.writing() as transaction:
            chosen = transaction.among(volumes.c.id, list(map(str, keys)))
            transaction.execute(volumes.update().where(self.ours, chosen).values(web_due=True))

    def make_all_due(self, flag: str, **state: str) -> None:
        """Set `flag`, which is `web_due` or `solr_due`, on every volume, and store the library's `state`."""
        with self.writing() as transaction:
            changes = {flag: True, "done": False, "revision": volumes.c.revision + 1}
            transaction.execute(volumes.update().where(self.ours).values(changes))
            if state:
                self.set_state(transaction, **state)


def of_title(bibid: str) -> sa.ColumnElement[bool]:
    """Return the condition that selects a title's volumes."""
    return _between(volumes.c.id, f"{bibid}_00000", f"{bibid}_99999")


def _between(column: sa.ColumnElement[str], first: str, last: str) -> sa.ColumnElement[bool]:
    """PostgreSQL's BETWEEN refuses a parameter that has a collation."""
    return (column >= first) & (column <= last)


def _differ(one: Volume, other: Volume, names: Sequence[str]) -> bool:
    return any(getattr(one, name) != getattr(other, name) for name in names)


def _upsert(transaction: Transaction, table: sa.Table, row: dict[str, Any]) -> None:
    insert = transaction.upsert(table).values(row)
    changes = {name: insert.excluded[name] for name in row}
    transaction.execute(insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes))

"""The ledger's side of the known folders."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from tasks.common.processes.batches import batched
from tasks.common.storage import Location
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.editing import revoke
from tasks.items.ledger.history import LAST_SEQUENCE
from tasks.items.ledger.outbox import starting_with
from tasks.items.ledger.schema import folder_sets, folders, indexed, items
from tasks.items.ledger.uncopied import note_other_files
from tasks.items.model import stored_json

_ITEMS_AT_ONCE = 1000


@dataclass(frozen=True, slots=True)
class FolderSetRow:
    """A row of `folder_sets`."""

    id: str
    pipeline: str
    name: str
    marker: str
    prefix: str
    is_public: bool
    created: float
    position: int = 0
    log_folder: str = ""
    log_first: int = 1
    log_last: int = 0
    is_rebuilding: bool = False


@dataclass(frozen=True, slots=True)
class FolderRow:
    """A row of `folders`."""

    id: str
    folder_set: str
    role: str
    place: str
    position: int
    is_current: bool
    is_exclusive: bool


def lock(transaction: Transaction) -> None:
    """Take the lock on the known folders. Whoever changes these rows, or writes a marker, holds this lock."""
    transaction.lock("known folders")


def read_sets(transaction: Transaction, *only: sa.ColumnElement[bool]) -> dict[str, FolderSetRow]:
    """Return the sets of folders by id, oldest first."""
    query = sa.select(folder_sets).where(*only).order_by(folder_sets.c.created)
    return {row.id: FolderSetRow(*row) for row in transaction.execute(query)}


def read_folders(transaction: Transaction, *only: sa.ColumnElement[bool]) -> list[FolderRow]:
    """Return the folders' rows, those of former folders too."""
    rows = (row._asdict() for row in transaction.execute(sa.select(folders).where(*only)))
    return [FolderRow(**row | {"place": json.loads(row["place"])}) for row in rows]


def store(transaction: Transaction, row: FolderSetRow | FolderRow) -> None:
    """Adds the row, or replaces the one with its id."""
    values = asdict(row) | ({"place": json.dumps(row.place)} if isinstance(row, FolderRow) else {})
    table = folders if isinstance(row, FolderRow) else folder_sets
    transaction.insert_rows(table, list(values), [tuple(values.values())], replace=True)


def held_without_a_log(transaction: Transaction) -> list[str]:
    """The ids of the Items on hold that belong to no set of folders."""
    prefixes = tuple(one.prefix for one in read_sets(transaction).values())
    held = transaction.tuples(sa.select(items.c.id).where(items.c.held))
    return [item for (item,) in held if not item.startswith(prefixes)]


def _stored_under(prefix: str, place: str) -> sa.Select[*tuple[Any, ...]]:
    spellings = json.dumps(place), json.dumps(f"{place}/")[:-1]
    is_there = sa.or_(*(items.c.files.contains(text, autoescape=True) for text in spellings))
    query = sa.select(items.c.id, items.c.files).where(is_there)
    return query.where(starting_with(items.c.id, prefix)) if prefix else query


def has_files_under(transaction: Transaction, prefix: str, place: Location) -> bool:
    """Whether an Item with this prefix, or any if it is empty, has stored files below a place."""
    return transaction.execute(_stored_under(prefix, str(place)).limit(1)).first() is not None


def folders_under(transaction: Transaction, prefix: str, place: Location) -> list[str]:
    """The stored folders below a place, of the Items with this prefix."""
    listed = (json.loads(text).values() for _, text in transaction.tuples(_stored_under(prefix, str(place))))
    return [folder for stored in listed for folder, _ in stored if f"{folder}/".startswith(f"{place}/")]


def mark_files_changed(transaction: Transaction, prefix: str, place: Location) -> None:
    """Makes the Items with stored files below a place due for the components that read those, as fixity."""
    stored = _stored_under(prefix, str(place)).with_only_columns(items.c.id).order_by(items.c.id)
    for ids in batched([item for (item,) in transaction.tuples(stored)], _ITEMS_AT_ONCE):
        transaction.lock_items(ids)
        changed = items.update().where(transaction.among(items.c.id, ids))
        transaction.execute(changed.values(files_sequence=LAST_SEQUENCE))
        # The index notices only a new revision or event by itself.
        transaction.execute(indexed.delete().where(transaction.among(indexed.c.item, ids)))
        revoke(transaction, ids)
        note_other_files(transaction, ids)


def relocate_files(transaction: Transaction, prefix: str, old: str, new: Location, is_whole: bool) -> None:
    """Points Items' stored files to a root's new place: all of them, or else those that are there."""
    query, after = _stored_under(prefix, old).order_by(items.c.id).limit(_ITEMS_AT_ONCE), ""
    while ids := [item for item, _ in transaction.tuples(query.where(items.c.id > after))]:
        transaction.lock_items(ids)
        for item, text in transaction.tuples(query.where(transaction.among(items.c.id, ids))):
            files = {
                label: [relocated(folder, old, new, is_whole), md5s]
                for label, (folder, md5s) in json.loads(text).items()
            }
            changed = {"files": stored_json(files, "A list of files")}
            transaction.execute(items.update().where(items.c.id == item).values(changed))
        revoke(transaction, ids)
        note_other_files(transaction, ids)
        after = ids[-1]


def relocated(folder: str, old: str, new: Location, is_whole: bool) -> str:
    """Where a folder is, now that the root `old` is at `new`."""
    if not folder.startswith(f"{old}/"):
        return folder
    moved = new / folder.removeprefix(f"{old}/")
    return str(moved) if is_whole or moved.is_folder() else folder

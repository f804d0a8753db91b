"""Writes the ledger's queue out beside a collection, moves the markers on, and reads the log back.

The log is `<root>/.stackroom/decisions/<set>/<number>.json`. Its files are numbered without gaps, and the
markers say which there must be. Each has a list of entries; a later one about the same thing counts.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from tasks.common.errors import BlockedError, StackroomError, UsageError
from tasks.common.storage import LocalLocation, Location
from tasks.common.storage.base import RECORDS
from tasks.common.storage.markers import Marker, marker_file, read_marker, write_marker
from tasks.items.folders import rows
from tasks.items.folders.checking import Locate
from tasks.items.folders.rows import FolderRow, FolderSetRow
from tasks.items.ledger import outbox
from tasks.items.ledger.database import Database, Transaction
from tasks.items.ledger.schema import folder_sets, folders, unsaved

FORMAT = 1
_ENTRIES_PER_FILE = 5000


class LedgerBehindError(UsageError):
    """The ledger is lost, older than its folders, or not theirs."""

    @classmethod
    def of(cls, database: Database, cause: str, flags: str = "") -> "LedgerBehindError":
        return cls(
            f"{cause} The ledger {database.name} is new, an older backup, or another one.",
            "Check the settings ledger and STACKROOM_HOME. If it is the one to use, "
            f"run `stackroom rebuild{flags}` to catch it up from the folders.",
        )


def save(database: Database, locate: Locate, folder_set: str) -> None:
    """Writes out all that is queued for a set. It may be interrupted anywhere, and called again."""
    while True:
        with database.reading() as transaction:
            if not outbox.waiting(transaction, [folder_set]):
                return
        # Committed first, or a kill would leave the markers ahead of the ledger.
        with database.writing() as transaction:
            known, present = _open(database, transaction, locate, folder_set)
            rows.store(transaction, known := replace(known, position=known.position + 1))
            as_left = _rows_of(transaction, folder_set)
        with database.writing() as transaction:
            rows.lock(transaction)
            # A disk can be unmounted meanwhile. A marker on S3 changes only together with these rows.
            is_on_disk = any(isinstance(root, LocalLocation) for root in present.values())
            if is_on_disk or _rows_of(transaction, folder_set) != as_left:
                known, present = _open(database, transaction, locate, folder_set)
            _write(transaction, known, present)


def _rows_of(transaction: Transaction, folder_set: str) -> set[FolderSetRow | FolderRow]:
    known = rows.read_sets(transaction, folder_sets.c.id == folder_set).values()
    return {*known, *rows.read_folders(transaction, folders.c.folder_set == folder_set)}


def save_all(database: Database, locate: Locate) -> list[StackroomError | OSError]:
    """Saves for every set. Returns what failed, unless another set of the same name has the entries."""
    with database.reading() as transaction:
        waiting = rows.read_sets(
            transaction, transaction.among(folder_sets.c.id, outbox.waiting(transaction))
        )
    errors: dict[str, StackroomError | OSError] = {}
    saved = set()
    for known in waiting.values():
        try:
            save(database, locate, known.id)
            saved.add(known.prefix)
        except (StackroomError, OSError) as error:
            errors[known.prefix] = error
    return [error for prefix, error in errors.items() if prefix not in saved]


def must_not_be_behind(database: Database, locate: Locate, also: Collection[tuple[str, str]]) -> None:
    """Raise LedgerBehindError if any pipeline's folders have seen work that the ledger has not.

    `also` has places that the ledger may not know, with marker names. Folders that cannot be read are passed
    over: the work that needs them will say so.
    """
    with database.reading() as transaction:
        sets = rows.read_sets(transaction, ~folder_sets.c.is_public)
        logs = rows.read_folders(transaction, folders.c.id.in_([one.log_folder for one in sets.values()]))
    for place, owner in dict.fromkeys([*also, *((row.place, sets[row.folder_set].marker) for row in logs)]):
        marker = None
        with suppress(StackroomError, OSError):
            marker = read_marker(marker_file(locate(place), owner))
        if marker and (marker.folder_set in sets or (place, owner) in also):
            # Read only now, since another run moves the set on before it writes the marker.
            with database.reading() as transaction:
                known = rows.read_sets(transaction, folder_sets.c.id == marker.folder_set).get(
                    marker.folder_set
                )
            if known is None or known.is_rebuilding or marker.position > known.position:
                raise LedgerBehindError.of(database, f"{place} has seen work that the ledger has not.")


def _open(
    database: Database, transaction: Transaction, locate: Locate, folder_set: str
) -> tuple[FolderSetRow, dict[FolderRow, Location]]:
    """Takes the lock. Returns the set, and those of its folders that are in place."""
    rows.lock(transaction)
    [known] = rows.read_sets(transaction, folder_sets.c.id == folder_set).values()
    present = {}
    for row in rows.read_folders(transaction, folders.c.folder_set == folder_set, folders.c.is_current):
        try:
            marker = read_marker(marker_file(root := locate(row.place), known.marker))
        except (StackroomError, OSError):
            if _is_needed(known, row):
                raise
            continue
        if marker and marker.folder_set == known.id and marker.position > known.position:
            raise LedgerBehindError.of(database, f"{root} has seen work that the ledger has not.")
        if (marker.folder == row.id and marker.position >= row.position) if marker else not row.position:
            present[row] = root
        elif _is_needed(known, row):
            raise BlockedError(
                f"{root} is not the known {row.role} folder, so decisions cannot be kept there.",
                "Check that it is mounted; `stackroom folders` says more. The next run writes them there.",
            )
    if known.is_rebuilding:
        raise LedgerBehindError.of(database, "A rebuild has not ended.")
    return known, present


def _is_needed(known: FolderSetRow, row: FolderRow) -> bool:
    """The others are passed over while they are away, so that an item can still be withdrawn."""
    return row.id == known.log_folder or not row.position


def _write(transaction: Transaction, known: FolderSetRow, present: dict[FolderRow, Location]) -> None:
    query = sa.select(*unsaved.c["id", "entry"]).where(unsaved.c.folder_set == known.id)
    queued = transaction.tuples(query.order_by(unsaved.c.id).limit(_ENTRIES_PER_FILE))
    if entries := [entry for _, entry in queued if entry]:
        [root] = [root for row, root in present.items() if row.id == known.log_folder]
        known = replace(known, log_last=known.log_last + 1)
        text = f'{{"format": {FORMAT}, "entries": [\n' + ",\n".join(entries) + "\n]}\n"
        (_log_in(root, known.id) / f"{known.log_last:010}.json").write_bytes(text.encode())
    current = rows.read_folders(transaction, folders.c.folder_set == known.id, folders.c.is_current)
    for row, root in present.items():
        file = marker_file(root, known.marker)
        try:
            # Two mounts of one share need not look alike, but each shows the other's first marker.
            if not row.position and (other := read_marker(file)) and other.folder != row.id:
                raise UsageError(
                    f"The {row.role} folder {root} is {other}.", "Give each a folder of its own."
                )
            write_marker(file, marker_of(known, row, {one.role for one in current}))
        except (StackroomError, OSError):
            if _is_needed(known, row):
                raise
            continue
        rows.store(transaction, replace(row, position=known.position))
    rows.store(transaction, known)
    transaction.execute(unsaved.delete().where(unsaved.c.id.in_([number for number, _ in queued])))


def marker_of(known: FolderSetRow, row: FolderRow, roles: Collection[str]) -> Marker:
    """What a folder's marker says when it is up to date."""
    whose = known.pipeline, known.name, row.role, known.id, row.id
    log = [known.log_first, known.log_last]
    return Marker(*whose, known.position, sorted(roles), log, known.is_public, row.is_exclusive)


def _log_in(root: Location, folder_set: str) -> Location:
    return root / f"{RECORDS}/decisions/{folder_set}"


@dataclass
class DecisionLog:
    """A decision log as it is found. `lost` gains the numbers of missing and damaged files as it is read."""

    folder: Location
    files: dict[int, Location]
    first: int
    last: int
    lost: set[int] = field(default_factory=set)

    @classmethod
    def find(cls, roots: Sequence[Location], known: FolderSetRow) -> "DecisionLog":
        """Find a set's log. It is written to the first of the `roots`, and may once have been in another."""
        listed = (file for root in roots for file in _log_in(root, known.id).walk())
        stems = ((file.name.removesuffix(".json"), file.location) for file in listed)
        files = {int(stem): file for stem, file in stems if stem.isdecimal()}
        return cls(_log_in(roots[0], known.id), files, known.log_first, max([known.log_last, *files]))

    def place_of(self, number: int) -> Location:
        """Return where the file of this number is, or should be."""
        return self.files.get(number) or self.folder / f"{number:010}.json"

    def entries(self, kind: str, outdated_too: bool = False) -> Iterator[dict[str, Any]]:
        """Yield the entries of one kind.

        Oldest first. The files before `first` are outdated: all that the ledger had was written again.
        """
        outdated = sorted(number for number in self.files if number < self.first) if outdated_too else []
        for number in (*outdated, *range(self.first, self.last + 1)):
            try:
                document = json.loads(self.files[number].read_bytes())
                if document["format"] > FORMAT:
                    raise BlockedError(
                        f"{self.files[number]} is from a newer stackroom.", "Upgrade this one."
                    )
                found = [entry for entry in document["entries"] if entry["kind"] == kind]
            except (ValueError, TypeError, KeyError):
                self.lost |= {number} - set(outdated)
                continue
            yield from found

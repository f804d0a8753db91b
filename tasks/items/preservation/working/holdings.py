"""Which folders an Item has, and what else of it the ledger holds. A pipeline says so for its own Items."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from tasks.common.errors import BlockedError
from tasks.common.settings import Settings
from tasks.common.storage import Entry, LocalLocation, Location, S3Access, locate
from tasks.common.storage.local import TEMPORARY_SUFFIX
from tasks.common.storage.markers import marker_file
from tasks.common.text import digest
from tasks.items.folders import rows
from tasks.items.ledger import Ledger
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.schema import folders, items
from tasks.items.model import Item

Rows = dict[str, list[dict[str, Any]]]
"""Rows of the ledger, by the name of their table."""


class Recorded(NamedTuple):
    """What is on record of a file. It was last written no later than `modified`, if that is known."""

    md5: str
    size: int | None = None
    modified: int | None = None
    is_derived: bool = False


@dataclass(frozen=True)
class KeptFolder:
    """A folder of an Item's files, as preservation treats it. Workers get it, so it must pickle."""

    label: str
    folder: Location
    md5s: Mapping[str, str] = field(default_factory=dict)
    """The files that it must have, with their checksums."""
    others: Collection[str] | None = None
    """The further files that are the Item's if they are there. None stands for all that are in the folder."""
    generation: str = ""
    """Changes whenever a pipeline may have changed the further files. If it is empty, they always may."""
    may_be_edited: bool = False
    """Whether people put new versions of files here. What may be one is never overwritten."""
    may_be_removed: bool = False
    """Whether people or other systems take it away on purpose. Only a restore then brings it back."""
    is_changing: bool = False
    """Whether work on it has been asked for or is under way, so that it cannot be audited now."""
    is_record: bool = False
    """Whether it only says what was done, so that a purge leaves it."""
    is_shared: bool = False
    """Whether other Items have the same files under the same label. A restore takes the latest copy."""
    written_last: tuple[str, ...] = ()
    """The files by which others tell that it is whole."""
    lock: Location | None = None
    """What its pipeline locks in order to change it, if that is not the known folder that it lies in."""

    def recorded(self) -> dict[str, Recorded]:
        """Return the files that it must have."""
        return {path: Recorded(md5) for path, md5 in self.md5s.items()}

    def listing(self) -> dict[str, Entry]:
        """Return the Item's files that are there, by their paths below the folder."""
        if self.others is not None:
            return self.folder.stat_each([*self.md5s, *self.others])
        files = self.folder.walk(lambda name: not name.endswith(TEMPORARY_SUFFIX))
        return {file.relative: file for file in files}

    def place_to_restore(self, paths: Collection[str]) -> Location:
        """Return where a folder that had these files may be put back, once it is gone."""
        return self.folder


class KnownRoot(NamedTuple):
    """A known folder, the prefix of its Items' ids, and its marker if it has been given one."""

    prefix: str
    role: str
    location: Location
    marker: Location | None
    is_public: bool


@dataclass(frozen=True)
class Places:
    """The known folders of all pipelines, oldest set first, and the way to any other location."""

    roots: Sequence[KnownRoot]
    settings: Settings
    access: S3Access

    @classmethod
    def read(cls, transaction: Transaction, settings: Settings, access: S3Access) -> "Places":
        """Return those that the ledger knows."""
        current = rows.read_folders(transaction, folders.c.is_current)
        roots = [
            KnownRoot(
                known.prefix,
                row.role,
                place,
                marker_file(place, known.marker) if row.position else None,
                known.is_public,
            )
            for known in rows.read_sets(transaction).values()
            for row in current
            if row.folder_set == known.id
            for place in [locate(row.place, access)]
        ]
        # Workers need not know the ledger's password.
        return cls(roots, settings.model_copy(update={"ledger": None}), access)

    def locate(self, text: str) -> Location:
        """Return the location of a path or an S3 address."""
        return locate(text, self.access)

    def by_role(self, item: str) -> dict[str, Location]:
        """Return the known folders of the pipeline that an Item's id belongs to."""
        return {root.role: root.location for root in self.roots if item.startswith(root.prefix)}

    def root_of(self, folder: Location) -> KnownRoot | None:
        """Return the innermost known folder that a folder is, or lies in."""
        around = (root for root in self.roots if f"{folder}/".startswith(f"{root.location}/"))
        return max(around, key=lambda root: len(str(root.location)), default=None)

    def lock_of(self, folder: KeptFolder) -> Location | None:
        """Return what must be locked in order to change a folder."""
        root = self.root_of(folder.folder)
        return folder.lock or (root.location if root else None)

    def must_be_mounted(self, folder: Location) -> None:
        """Raise if a folder's storage may be away, since that makes every file look lost."""
        if (root := self.root_of(folder)) and root.marker:
            is_away, what = not root.marker.exists(), f"The {root.role} folder {root.location}"
        else:
            # It may be a mount itself. If it lies on one, its neighbours are gone too.
            is_away = (
                isinstance(folder, LocalLocation)
                and (folder if folder.is_folder() else folder.parent).is_empty()
            )
            what = f"The folder {folder}"
        if is_away:
            raise BlockedError(
                f"{what} is empty or not there.",
                "Check that it is mounted. If it is gone for good, restore it from a backup,"
                " or from a replica with `stackroom preservation restore --all`.",
            )


class Holdings:
    """What a pipeline keeps of its Items. As it is, it serves any Item by its stored files."""

    types: tuple[str, ...] = ()
    """The types of Item that it speaks for."""
    tables: tuple[sa.Table, ...] = ()
    """Its tables in the ledger, for which it gives rows."""

    def folders_of(self, item: Item, places: Places, its_rows: Rows) -> list[KeptFolder]:
        """Return an Item's folders, without looking at them. `its_rows` may be empty."""
        return [
            KeptFolder(
                label, places.locate(stored.folder), stored.md5s, others=(), generation=digest(stored.md5s)
            )
            for label, stored in item.files.items()
        ]

    def rows_of(self, transaction: Transaction, item: str) -> Rows:
        """Return the rows that a restore needs of an Item, as a restore should enter them."""
        return {}

    def enter_rows(self, transaction: Transaction, item: str, its_rows: Rows) -> None:
        """Enter those rows in place of any that the ledger has of the Item."""

    def shared_rows(self, transaction: Transaction) -> Rows:
        """Return the rows that a restore needs and that belong to no one Item, likewise."""
        return {}

    def after_restore(self, transaction: Transaction) -> None:
        """Work out what follows from the rows that were restored."""

    def after_repair(
        self,
        ledger: Ledger,
        places: Places,
        item: str,
        mended: Collection[Location],
        lost: Collection[Location],
    ) -> None:
        """Act on damage to an Item's working copy. No sound copy of the `lost` files was at hand."""

    def close(self, ledger: Ledger, places: Places, item: str) -> None:
        """Keep an Item from the public until a person opens it, where a hold is not enough for that."""

    def leftovers_of(self, item: Item, places: Places) -> list[KeptFolder]:
        """Return folders that may have copies of an Item's files, which only a purge minds."""
        return []

    def take_down(self, ledger: Ledger, places: Places, item: str) -> None:
        """Clear a purged Item's description, and see that nothing of it is shown any more."""
        with ledger.database.writing() as transaction:
            transaction.execute(items.update().where(items.c.id == item).values(content="{}"))


@dataclass(frozen=True)
class Collections:
    """Every pipeline's `Holdings`, with the known folders."""

    pipelines: Sequence[Holdings]
    places: Places

    def of(self, item: Item) -> Holdings:
        """Return the holdings that speak for an Item."""
        return next((one for one in self.pipelines if set(one.types) & set(item.types)), Holdings())

    def folders_of(self, item: Item, its_rows: Rows) -> list[KeptFolder]:
        """Return an Item's folders."""
        return self.of(item).folders_of(item, self.places, its_rows)

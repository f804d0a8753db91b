"""An item's resource folder as it stands, and the item as its last load left it there."""

from collections.abc import Mapping
from functools import cached_property

from tasks.builder import names
from tasks.builder.files.groups import Groups
from tasks.builder.files.inventory import Inventory, InventoryEntry, read_inventory
from tasks.builder.files.withdrawing import Withdrawal, brought_up_to_date, hidden_files
from tasks.builder.identifiers import Key
from tasks.builder.mets.document import Mets
from tasks.builder.mets.structure import FileNames, Part, listed_pages, parts_of
from tasks.builder.xml_files import read_xml
from tasks.common.formats.safe_xml import BadXmlError
from tasks.common.storage import Location


class ResourceFolder:
    """An item's resource folder as it stands."""

    def __init__(self, folder: Location) -> None:
        self.folder = folder
        self.entries = {entry.relative: entry for entry in folder.walk()}
        self.inventory = read_inventory(folder / names.INVENTORY) if self.entries else Inventory()

    def mets_name(self, preferred: str) -> str | None:
        """Return the name of its METS: the `preferred` one, or else the newest."""
        candidates = [name for name in self.entries if names.is_mets(name)]
        return FileNames(candidates).get(preferred) or max(
            candidates, key=lambda name: self.entries[name].modified, default=None
        )

    def is_unchanged(self, name: str) -> bool:
        """Return whether a file's size and time show that it is as the inventory lists it."""
        entry, known, listed = (
            self.entries[name],
            self.inventory.files.get(name),
            self.entries.get(names.INVENTORY),
        )
        return bool(known and listed and known.size == entry.size and entry.modified <= listed.modified)

    def has_as_listed(self, name: str) -> bool:
        """Return whether a file of the inventory is there, with the bytes that a load checked."""
        if name not in self.entries:
            return False
        return self.is_unchanged(name) or self.entries[name].location.md5() == self.inventory.files[name].md5


class UnusableFolderError(Exception):
    """Someone has removed or damaged what a load left."""


class StoredItem:
    """The METS of an item, and the files that its inventory lists. Raises UnusableFolderError."""

    def __init__(self, key: Key, folder: Location) -> None:
        self.folder, self.live = folder, ResourceFolder(folder)
        try:
            self.mets = Mets(read_xml(folder / key.mets_name))
        except FileNotFoundError:
            raise UnusableFolderError("Its resource folder or METS is missing.") from None
        except BadXmlError as error:
            raise UnusableFolderError(f"Its METS cannot be read. {error}") from None
        inventory = self.live.inventory
        self.files: dict[str, InventoryEntry] = inventory.files
        self.with_masters = inventory.archived | inventory.files

    @cached_property
    def groups(self) -> Groups:
        """Its files by page and by document."""
        return Groups(self.with_masters, listed_pages(self.mets, self.with_masters))

    @cached_property
    def pages(self) -> list[Part]:
        """Its pages, withdrawn ones among them."""
        return parts_of(self.mets, FileNames(self.files))

    @cached_property
    def downloads(self) -> list[Part]:
        """Its downloads, withdrawn ones among them."""
        return parts_of(self.mets, FileNames(self.files), downloads=True)

    @cached_property
    def other_texts(self) -> list[str]:
        """The texts that are shown and searched, but are on no page."""
        paged = {page.text for page in self.pages}
        texts = (name for name in self.files if names.is_searchable_text(name) and name not in paged)
        return sorted(texts, key=names.natural_order)

    def hidden_by(self, withdrawn: Mapping[str, Withdrawal]) -> set[str]:
        """Return the files that these withdrawals keep from the public."""
        return hidden_files(withdrawn and brought_up_to_date(withdrawn, self.with_masters, self.groups))

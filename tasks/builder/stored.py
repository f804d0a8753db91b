"""An item as its last load left it in its resource folder."""

from collections.abc import Mapping
from functools import cached_property

from tasks.builder import names
from tasks.builder.files.groups import Groups
from tasks.builder.files.inventory import Facts
from tasks.builder.files.withdrawing import Withdrawal, brought_up_to_date, hidden_files
from tasks.builder.gathering import Live
from tasks.builder.identifiers import Key
from tasks.builder.merging import listed_pages
from tasks.builder.mets.document import Mets
from tasks.builder.mets.structure import Folder, Part, parts_of
from tasks.builder.xml_files import read_xml
from tasks.common.formats.safe_xml import BadXmlError
from tasks.common.storage import Location


class UnusableFolderError(Exception):
    """Someone has removed or damaged what a load left."""


class StoredItem:
    """The METS of an item, and the files that its inventory lists. Raises UnusableFolderError."""

    def __init__(self, key: Key, folder: Location) -> None:
        self.folder, self.live = folder, Live(folder)
        try:
            self.mets = Mets(read_xml(folder / key.mets_name))
        except FileNotFoundError:
            raise UnusableFolderError("Its resource folder or METS is missing.") from None
        except BadXmlError as error:
            raise UnusableFolderError(f"Its METS cannot be read. {error}") from None
        inventory = self.live.inventory
        self.files: dict[str, Facts] = inventory.files
        self.with_masters = inventory.archived | inventory.files

    @cached_property
    def groups(self) -> Groups:
        """Its files by page and by document."""
        return Groups(self.with_masters, listed_pages(self.mets, self.with_masters))

    @cached_property
    def pages(self) -> list[Part]:
        """Its pages, withdrawn ones among them."""
        return parts_of(self.mets, Folder(self.files))

    @cached_property
    def downloads(self) -> list[Part]:
        """Its downloads, withdrawn ones among them."""
        return parts_of(self.mets, Folder(self.files), downloads=True)

    @cached_property
    def other_texts(self) -> list[str]:
        """The texts that are shown and searched, but are on no page."""
        paged = {page.text for page in self.pages}
        texts = (name for name in self.files if names.is_searchable_text(name) and name not in paged)
        return sorted(texts, key=names.natural_order)

    def hidden_by(self, withdrawn: Mapping[str, Withdrawal]) -> set[str]:
        """The files that these withdrawals keep from the public."""
        return hidden_files(withdrawn and brought_up_to_date(withdrawn, self.with_masters, self.groups))

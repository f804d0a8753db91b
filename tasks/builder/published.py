"""An item as its resource folder has it, for the outputs that are made from that."""

from dataclasses import dataclass
from functools import cached_property

from tasks.builder import names
from tasks.builder.catalogue.volume import Volume
from tasks.builder.files.text import LARGEST_TEXT
from tasks.builder.mets.description import Description
from tasks.builder.mets.document import Mets
from tasks.builder.mets.structure import Folder, Part, parts_of
from tasks.builder.xml_files import read_xml, xml_safe
from tasks.common.safe_xml import BadXmlError
from tasks.common.storage import Entry, Location
from tasks.common.text import decode


class UnusableFolderError(Exception):
    """Someone has removed or damaged what a load left."""


@dataclass
class Published:
    volume: Volume
    folder: Location

    def __post_init__(self) -> None:
        self.entries: dict[str, Entry] = {entry.relative: entry for entry in self.folder.walk()}
        self.names = Folder(self.entries)
        try:
            self.mets = Mets(read_xml(self.folder / self.volume.key.mets_name))
        except FileNotFoundError:
            raise UnusableFolderError("Its resource folder or METS is missing.") from None
        except BadXmlError as error:
            raise UnusableFolderError(f"Its METS cannot be read. {error}") from None
        self.description = Description(self.mets)

    @cached_property
    def pages(self) -> list[Part]:
        return parts_of(self.mets, self.names)

    @cached_property
    def downloads(self) -> list[Part]:
        return parts_of(self.mets, self.names, downloads=True)

    @cached_property
    def texts(self) -> dict[str, str]:
        """In the order of the pages, and no more than LARGEST_TEXT in all."""
        others = sorted(filter(names.is_searchable_text, self.entries), key=names.natural_order)
        found, room = {}, LARGEST_TEXT
        for name in dict.fromkeys([*(page.text for page in self.pages if page.text), *others]):
            if 0 < self.entries[name].size <= room:
                room -= self.entries[name].size
                found[name] = xml_safe(decode(self.entries[name].location.read_bytes(), name))
        return found

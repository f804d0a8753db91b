"""What the public gets of an item: the files that its last load checked, less those that are withdrawn."""

from dataclasses import replace
from functools import cached_property

from tasks.builder import names
from tasks.builder.catalogue.volume import Volume
from tasks.builder.files.groups import is_image, stem_of
from tasks.builder.files.inventory import read_inventory
from tasks.builder.files.resource_folder import StoredItem, UnusableFolderError
from tasks.builder.mets.contents import Chapter, chapters_of, linked_chapters, still_shown
from tasks.builder.mets.description import ItemDescription
from tasks.builder.mets.document import is_url
from tasks.builder.mets.structure import FileNames, Part
from tasks.builder.screening.text import LARGEST_TEXT
from tasks.builder.xml_files import xml_safe
from tasks.common.errors import RUN_AGAIN, StackroomError
from tasks.common.storage import Location
from tasks.common.text import decode

_WITHDRAWN_PAGE = "Page withdrawn"
_NEWER = "Its resource folder is newer than the catalogue."


class PublishedItem:
    """An item for the web and Solr. Raises UnusableFolderError if its folder is not as a load left it."""

    def __init__(self, volume: Volume, folder: Location) -> None:
        self.volume, self.folder, self.stored = volume, folder, StoredItem(volume.key, folder)
        self.mets, self.description = self.stored.mets, ItemDescription(self.stored.mets)
        hidden, live = self.stored.hidden_by(volume.withdrawn), self.stored.live
        if not live.inventory.version:
            raise UnusableFolderError(f"{names.INVENTORY} is missing or damaged.")
        if live.inventory.version > volume.loads:
            raise UnusableFolderError(_NEWER)
        self.facts = {
            name: facts
            for name, facts in self.stored.files.items()
            if name not in hidden and not names.is_record(name)
        }
        if changed := [name for name in self.facts if not live.has_as_listed(name)]:
            raise UnusableFolderError(f"Missing, or changed since it was loaded: {names.listing(changed)}.")
        self.entries = {
            name: live.entries[name] for name in (*self.facts, names.MARC) if name in live.entries
        }
        self.names = FileNames(self.facts)

    def must_be_current(self) -> None:
        """Raise if a load has changed the folder meanwhile, since what was read may be unjudged."""
        if read_inventory(self.folder / names.INVENTORY).version != self.stored.live.inventory.version:
            raise UnusableFolderError(_NEWER)

    def must_be_as_listed(self, name: str) -> None:
        """Raise if a file has been written since the folder was listed."""
        listed, now = self.entries[name], self.entries[name].location.stat()
        if not now or (now.size, now.tag or now.modified) != (listed.size, listed.tag or listed.modified):
            self.must_be_current()
            raise StackroomError(f"{listed.location} changed while it was being published.", RUN_AGAIN)

    @cached_property
    def _overruled_markup(self) -> set[str]:
        """The ALTO and hOCR with other words than their page's supplied text, which may be redacted."""
        found = set()
        for page in self.stored.pages:
            if (text := self.facts.get(page.text or "")) and text.words and not text.source:
                beside = (*page.files, *self._beside(page))
                markup = (name for name in beside if name in self.facts and self.facts[name].is_ocr_markup)
                found |= {name for name in markup if self.facts[name].words not in ("", text.words)}
        return found

    def _beside(self, page: Part) -> list[str]:
        return self.stored.groups.on_page(stem_of(page.first(is_image) or ""))

    def _shown(self, part: Part) -> Part:
        files = tuple(one for one in part.files if one in self.facts and one not in self._overruled_markup)
        return replace(part, files=files, links=part.links if files or not part.files else ())

    @cached_property
    def pages(self) -> list[Part]:
        """Its pages. One that is withdrawn keeps its place, so that the others keep their numbers."""
        shown = [(page, self._shown(page)) for page in self.stored.pages]
        # The label of a division may tell what its pages did, so it goes with the last of them.
        labels = {page.division: page.division for page, left in shown if left.files or not page.files}
        return [
            replace(left, label=_WITHDRAWN_PAGE, division=labels.get(page.division, ""))
            if page.files and not left.files
            else left
            for page, left in shown
        ]

    @cached_property
    def chapters(self) -> list[Chapter]:
        """Its table of contents, without the chapters whose pages are all withdrawn."""
        pairs = enumerate(zip(self.stored.pages, self.pages, strict=True), 1)
        withdrawn = {number for number, (page, left) in pairs if page.files and not left.files}
        return still_shown(linked_chapters(self.mets) or chapters_of(self.pages), withdrawn)

    @cached_property
    def downloads(self) -> list[Part]:
        """Its downloads."""
        return list(map(self._shown, self.stored.downloads))

    @property
    def thumbnail(self) -> str:
        """The name or address of its main thumbnail, if that may be shown."""
        name = self.volume.main_thumbnail
        return name if is_url(name) or (names.is_thumbnail(name) and name in self.facts) else ""

    @cached_property
    def texts(self) -> dict[str, str]:
        """Its texts by name, in the order of the pages, and no more than LARGEST_TEXT in all."""
        found, room = {}, LARGEST_TEXT
        for name in dict.fromkeys([*(page.text for page in self.pages), *self.stored.other_texts]):
            if name and name in self.facts and 0 < self.facts[name].size <= room:
                room -= self.facts[name].size
                found[name] = xml_safe(decode(self.entries[name].location.read_bytes(), name))
        return found

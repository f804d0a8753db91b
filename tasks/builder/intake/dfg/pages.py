"""Chooses one image and one ALTO file for each page, among all that its file groups offer."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from tasks.builder import names
from tasks.builder.intake.dfg.finding import root_name
from tasks.builder.intake.dfg.locating import DeliveredFiles, is_small_copy, page_name, path_in
from tasks.builder.mets import dfg
from tasks.builder.mets.document import ListedFile, Mets, file_ids
from tasks.builder.xml_files import attribute
from tasks.common.formats.safe_xml import Element
from tasks.common.storage import Entry


class Chosen(NamedTuple):
    """A delivered file, and its entry in the fileSec if it has one."""

    name: str
    listed: ListedFile | None = None


@dataclass
class Page:
    """A page's div, the files that the METS lists for it, and those that it gets."""

    division: Element
    listed: list[ListedFile]
    image: Chosen | None = None
    """A page that was born digital has a PDF in its place."""
    words: Chosen | None = None
    recordings: list[Chosen] = field(default_factory=list)

    @property
    def listed_images(self) -> list[ListedFile]:
        """The images that the METS lists for it, but for thumbnails."""
        return [one for one in self.listed if _is_image(one) and not is_small_copy(use_of(one))]

    @property
    def source(self) -> str:
        """The path of its image: as it was delivered, or else as it is listed."""
        paths = (path_in(one.href) for one in (*self.listed_images, *self.listed))
        return self.image.name if self.image else next(paths, "")


def use_of(file: ListedFile) -> str:
    """Return the USE of a file's group."""
    return next((group.get("USE", "") for group in file.element.iterancestors("{*}fileGrp")), "")


def _is_image(file: ListedFile) -> bool:
    is_typed = attribute(file.element, "MIMETYPE").startswith(("image/", "application/vnd.kitodo.iiif"))
    return is_typed or names.extension(path_in(file.href)) in names.IMAGES


class PageChooser:
    """Matches an export's files with its METS. `found` has the delivered file of each listed one, by ID."""

    def __init__(self, mets: Mets, files: Mapping[str, Entry]) -> None:
        self._files, self._delivered = files, DeliveredFiles(files)
        listed = {file.element.get("ID", ""): file for file in mets.files()}
        sequence = dfg.top_division(mets, "physical")
        assert sequence is not None
        dfg.put_in_order(sequence)
        self.pages = [
            Page(one, [listed[identifier] for identifier in file_ids(one) if identifier in listed])
            for one in sequence.iterdescendants(dfg.DIV)
            if attribute(one, "TYPE") == "page" or (one.find(dfg.DIV) is None and file_ids(one))
        ]
        self.found = self._matches(listed)
        self._taken = set(self.found.values())
        self._pages_named = Counter(name for page in self.pages for name in self._page_names(page))
        for page in self.pages:
            self._choose(page)

    def _matches(self, listed: Mapping[str, ListedFile]) -> dict[str, str]:
        """A file goes to the address most like its path. If those of two pages tie, it goes to neither."""
        page_of = {one.element: number for number, page in enumerate(self.pages) for one in page.listed}
        claims = defaultdict[str, dict[str, int]](dict)
        for key, file in listed.items():
            if match := self._delivered.at(file.href):
                claims[match.name][key] = match.closeness
        found: dict[str, str] = {}
        for name, rivals in claims.items():
            closest, size = max(rivals.values()), str(self._files[name].size)
            tied = [listed[key] for key, closeness in rivals.items() if closeness == closest]
            pages = {page_of[one.element] for one in tied if one.element in page_of}
            if len({one.href for one in tied}) > 1:
                tied.sort(key=lambda one: (one.element.get("SIZE") != size, is_small_copy(use_of(one))))
                tied = tied[:1] if len(pages) <= 1 else []
            found |= {one.element.get("ID", ""): name for one in tied}
        return found

    def _page_names(self, page: Page) -> set[str]:
        return {names.folded(page_name(path_in(one.href))) for one in page.listed_images}

    def _here(self, listed: list[ListedFile]) -> dict[str, Chosen]:
        found = ((self.found.get(one.element.get("ID", "")), one) for one in listed)
        return {name: Chosen(name, one) for name, one in found if name}

    def _unlisted(self, page: Page) -> Iterator[str]:
        """A viewer serves `0001.jpg` from the `0001.tif` that was exported, and lists only the first."""
        for name in sorted(self._page_names(page)):
            if self._pages_named[name] == 1:
                yield from (one for one in self._delivered.of_page(name) if one not in self._taken)

    def _choose(self, page: Page) -> None:
        def is_full_size(name: str) -> bool:
            return names.extension(name) in names.IMAGES and not is_small_copy(posixpath.dirname(name))

        images, here = self._here(page.listed_images), self._here(page.listed)
        if listed := list(filter(is_full_size, images)):
            page.image = images[max(listed, key=lambda name: self._files[name].size)]
        elif others := list(filter(is_full_size, self._unlisted(page))):
            page.image = Chosen(self._delivered.best(others))
        elif not page.listed_images:
            page.image = next((one for name, one in here.items() if names.extension(name) == ".pdf"), None)
        texts = [*here.values(), *map(Chosen, self._unlisted(page))]
        page.words = next((one for one in texts if self._is_alto(one.name)), None) or next(
            (one for one in texts if names.extension(one.name) in (".txt", ".hocr")), None
        )
        page.recordings = [one for name, one in here.items() if names.recording_kind(name)]

    def _is_alto(self, name: str) -> bool:
        may_be = names.extension(name) in (".xml", ".alto")
        return may_be and root_name(self._files[name].location) == "alto"

"""Which of an item's files belong together: those of one page, and those of one document."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from tasks.builder import names
from tasks.builder.files.inventory import InventoryEntry

_OCR_SUFFIX = re.compile(r"[._-](alto|hocr|ocr)$")
_BOOKS = (".epub", ".djvu", ".mobi", ".cbz", ".zip")
_OTHER_TEXTS = (".rtf", ".csv", ".tsv", ".json", ".odt", ".xlsx")

Listed = Iterable[Sequence[str]]
"""The names of the files that a METS gives for each of its pages."""


def is_image(name: str) -> bool:
    """Return whether a file is an image of a page, wherever it has been put."""
    return names.is_page_image(delivered := names.as_delivered(name)) and not names.is_record(delivered)


def stem_of(name: str) -> str:
    """Return what the names of one page's files share."""
    if names.is_reading(name):
        return names.folded(names.stem(names.stem(name.removeprefix(f"{names.READINGS}/"))))
    return names.page_stem(names.as_delivered(name))


def _bare_name(image: str) -> str:
    return re.sub(r"(?<![0-9])0+(?=[0-9])", "", posixpath.basename(stem_of(image)))


def _kind(image: str) -> tuple[str, str]:
    return posixpath.dirname(stem_of(image)), names.extension(image)


class Groups:
    """An item's files by page and by document. A page is known by the stem of its images' names."""

    def __init__(self, files: Mapping[str, InventoryEntry], listed: Listed = ()) -> None:
        self._files, self._spelling = files, {names.folded(name): name for name in files}
        self._made_from: dict[str, list[str]] = defaultdict(list)
        self._page: dict[str, str] = {name: stem_of(name) for name in files if is_image(name)}
        self.stems = set(self._page.values())
        self._same_page = {stem: stem for stem in self.stems}
        self._add_by_name()
        for page in listed:
            self._add_by_mets([name for one in page if (name := self._spelling.get(names.folded(one)))])
        self._members: dict[str, list[str]] = defaultdict(list)
        for name, stem in self._page.items():
            self._members[self._same_page[stem]].append(name)
        for name, facts in files.items():
            self._made_from[facts.source].append(name)

    def is_text(self, name: str) -> bool:
        """Return whether a file is plain text, ALTO or hOCR."""
        is_markup = self._files[name].is_ocr_markup or name.lower().endswith(names.ALTO)
        return is_markup or names.extension(name) in (".txt", ".pro")

    def _may_be_of_a_page(self, name: str) -> bool:
        facts = self._files[name]
        if facts.source and not (
            is_image(facts.source) or self._files.get(facts.source, facts).is_ocr_markup
        ):
            return False
        is_one_page = names.extension(name) == ".pdf" and facts.pages == 1
        return name not in self._page and (self.is_text(name) or names.is_thumbnail(name) or is_one_page)

    def _add_by_name(self) -> None:
        """Vendors often keep a page's text in another folder than its image."""
        by_last_part = defaultdict(list)
        for stem in self.stems:
            by_last_part[posixpath.basename(stem)].append(stem)
        for name in filter(self._may_be_of_a_page, self._files):
            own, plain = stem_of(name), _OCR_SUFFIX.sub("", stem_of(name))
            alike = by_last_part.get(posixpath.basename(plain), [])
            if found := {own, plain} & self.stems:
                self._page[name] = max(found, key=len)
            elif len(alike) == 1:
                self._page[name] = alike[0]

    def _add_by_mets(self, page: Sequence[str]) -> None:
        images = [name for name in page if is_image(name)]
        supplied = {name for name in images if not self._files[name].source}
        kinds = {(posixpath.dirname(name), names.extension(name)) for name in supplied}
        # Two images of one kind are two pages, whatever the METS calls their division.
        if images and len(kinds) == len(supplied):
            first = self._same_page[self._page[images[0]]]
            self._same_page |= dict.fromkeys(map(stem_of, images), first)
            self._page |= dict.fromkeys(filter(self._may_be_of_a_page, page), first)

    def on_page(self, stem: str) -> list[str]:
        """Return the images, thumbnails, texts and one-page PDFs of the page with this stem."""
        return self._members.get(self._same_page.get(names.folded(stem), ""), [])

    def is_on_a_page(self, name: str) -> bool:
        """Return whether a file is an image of a page, or goes with one."""
        return name in self._page

    def with_page(self, name: str) -> set[str]:
        """Return all the files of the page that a file is on, and what was made from them."""
        members = self.on_page(self._page[name])
        others = (one for one in members if not is_image(one))
        return {*members, *(made for one in others for made in self.derivatives(one))}

    def made_from(self, name: str) -> list[str]:
        """Return the files that we made from this one, directly."""
        return self._made_from.get(name, [])

    def derivatives(self, name: str) -> set[str]:
        """Return a document's PDF, text and thumbnail, whether we made them or they came with it."""
        stem, ending = names.stem(name), names.extension(name)[1:]
        usual = [f"{stem}_{ending}.txt", f"{stem}_{ending}{names.THUMBNAIL}", f"{stem}_{ending}.pdf"]
        if ending == "pdf":
            usual += [stem + names.THUMBNAIL, f"{stem}.txt"]
        elif names.is_office(name):
            usual.append(f"{stem}.pdf")
        spelled = filter(None, (self._spelling.get(names.folded(one)) for one in usual))
        supplied = [one for one in spelled if not (self._files[one].source or one in self._page)]
        direct = {*self.made_from(name), *supplied} - {name}
        return direct.union(*(self.derivatives(one) for one in direct if names.extension(one) == ".pdf"))

    def origin(self, name: str) -> str:
        """Return the delivered file that this one goes back to, as far as the item still has it."""
        seen = {name}
        while (source := self._files[name].source) in self._files and source not in seen:
            seen.add(name := source)
        return name

    def showing_the_same(self, name: str) -> set[str]:
        """Return every file of the page or document that this one is a part of."""
        origin = name if name in self._page else self.origin(name)
        return self.with_page(origin) if origin in self._page else {name, origin, *self.derivatives(origin)}

    def copies_of_all_pages(self) -> list[str]:
        """Return the delivered files that are long enough to have every page, such as a PDF of the book."""
        served = (name for name in self._page if not names.is_reading(name))
        texts = (self._files[name].size for name in served if names.extension(name) == ".txt")
        half_the_text = sum(texts) / 2

        def is_long(name: str) -> bool:
            facts, ending = self._files[name], names.extension(name)
            if ending == ".pdf":
                return facts.pages >= len(self.stems) / 2 or bool(facts.scanned)
            made = [self._files[one].size for one in self.derivatives(name) if one.endswith(".txt")]
            has_words = (
                names.is_searchable_text(name) or ending in (*names.MARKUP, *_OTHER_TEXTS) or bool(made)
            )
            return ending in _BOOKS or (has_words and 0 < half_the_text <= max(made or [facts.size]))

        return [name for name in self.beside_the_pages() if is_long(name)]

    def beside_the_pages(self) -> list[str]:
        """Return the delivered files that are on no page, if the item has pages."""
        own = (name for name, facts in self._files.items() if not (facts.source or name in self._page))
        return [name for name in own if self.stems and not names.is_record(name)]

    def with_the_name_of(self, name: str) -> list[str]:
        """Return the other delivered files on no page that differ from this one in their endings alone."""
        return [one for one in self._beside_by_stem.get(stem_of(name), []) if one != name]

    @cached_property
    def _beside_by_stem(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name, facts in self._files.items():
            if not (facts.source or name in self._page):
                found[stem_of(name)].append(name)
        return found

    def pages_with(self, some: Iterable[str]) -> list[set[str]]:
        """Return the files of each page that one of these is on."""
        one_a_page = {self._same_page[self._page[name]]: name for name in some if name in self._page}
        return list(map(self.with_page, one_a_page.values()))

    @cached_property
    def _by_number(self) -> dict[str, list[str]]:
        """The delivered images by their names without folder, extension or leading zeros."""
        found = defaultdict(list)
        for name in self._page:
            if is_image(name) and not self._files[name].source:
                found[_bare_name(name)].append(name)
        return found

    def twins_of(self, image: str, is_new: bool = False) -> list[str]:
        """Return the images of other pages that may well be this one, as `jpeg/1.jpg` may be `tiff/1.tif`.

        An image that `is_new` to the item may also be a fix that came as `0001.tif`, or without its folder.
        """
        own, (folder, ending) = set(self.with_page(image)), _kind(self.origin(image))
        others = [name for name in self._by_number.get(_bare_name(image), []) if name not in own]
        if is_new and len(others) == 1 and (folder in ("", its := _kind(others[0])[0]) or not its):
            return others
        # Folders of one kind of image are volumes or sides, and their pages only share numbers.
        if any(_kind(name)[1] == ending for name in others):
            return []
        return others

    def withdrawn_with(self, name: str) -> set[str]:
        """Return what leaves the public with a file. A text can go alone; an image takes its whole page."""
        group = self.showing_the_same(name)
        if self.is_text(name):
            return set(filter(self.is_text, group))
        # A TIFF of several pages shows this one too.
        return group | {origin for one in group if (origin := self.origin(one)) not in group}

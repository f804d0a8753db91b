"""Names an export's files as an item's are named, and has its METS list them so."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from urllib.parse import quote

from tasks.builder import findings, names
from tasks.builder.intake.dfg.locating import is_small_copy, page_name
from tasks.builder.intake.dfg.pages import Chosen, Page, PageChooser, use_of
from tasks.builder.mets.document import HREF, ListedFile, Mets, PackageClass, add, find, find_all, remove
from tasks.common.findings import Finding
from tasks.common.formats.safe_xml import Element
from tasks.common.storage import Entry


class Relisting:
    """Edits one METS. `files` are then the package's, by their names in the item, and `found` its findings.

    What a page does not need is set aside with the vendor's files, which are archived and never served.
    A package that `has_bibid` keeps its folders, and its unlisted files become pages and downloads as usual.
    """

    def __init__(self, mets: Mets, mets_name: str, delivered: Mapping[str, Entry], has_bibid: bool) -> None:
        self._mets, self._mets_name, self._delivered, self._has_bibid = mets, mets_name, delivered, has_bibid
        self._chooser = PageChooser(mets, delivered)
        self._listed = mets.files()
        self._pages_named = Counter(names.folded(page_name(page.source)) for page in self._chooser.pages)
        self._kept: set[Element] = set()
        self._names: dict[str, str] = {}
        self._stems: set[str] = set()
        self._taken: set[str] = set()
        self._group: Element | None = None
        self.files: dict[str, Entry] = {}
        self.found: list[Finding] = []

    def carry_out(self) -> None:
        """Give each page its files, offer the downloads, and set the rest aside."""
        pages = self._chooser.pages
        downloads = self._downloads()
        self.found += [*self._missing_images(bool(downloads)), *self._incomplete_groups()]
        for pointer in find_all(self._mets.root, "METS:structMap//METS:fptr"):
            remove(pointer)
        for page in pages:
            self._list_page(page)
        self._list_downloads(downloads)
        self._set_aside()

    def _downloads(self) -> list[Chosen]:
        """The files of the whole work or of a chapter, such as its PDF, and a page's sound or video."""
        paged = {one.element for page in self._chooser.pages for one in page.listed}
        pointed_to = {one.get("FILEID") for one in self._mets.root.iterfind("{*}structMap//*[@FILEID]")}
        offered = [one for page in self._chooser.pages for one in page.recordings]
        for file in self._listed:
            name = self._chooser.found.get(key := file.element.get("ID", ""))
            is_offered = key in pointed_to or self._has_bibid or use_of(file).upper() == "DOWNLOAD"
            if name and is_offered and file.element not in paged and not is_small_copy(use_of(file)):
                offered.append(Chosen(name, file))
        return offered

    def _missing_images(self, has_downloads: bool) -> Iterator[Finding]:
        pages = self._chooser.pages
        if self._mets.package_class is not PackageClass.COMPLETE:
            return
        if missing := [page for page in pages if not (page.image or page.recordings)]:
            first = missing[0]
            where = next((f"is at {one.href:.200}" for one in first.listed_images), "lists no image")
            message = (
                f"No image came for {len(missing):,} of its {len(pages):,} pages."
                f" The first, {first.division.get('ID', 'with no ID'):.80}, {where}"
            )
            yield findings.IMAGES_NOT_DELIVERED.about(self._mets_name, message)
        elif not (pages or has_downloads):
            yield findings.IMAGES_NOT_DELIVERED.about(self._mets_name, "It has no page, and no file came.")

    def _incomplete_groups(self) -> Iterator[Finding]:
        """Exports leave out whole groups of images, but a group with gaps was probably copied in part."""
        groups = defaultdict[str, list[ListedFile]](list)
        for file in self._listed:
            groups[use_of(file)].append(file)
        for use, listed in groups.items():
            absent = [one for one in listed if one.element.get("ID") not in self._chooser.found]
            is_promised = use.upper() in ("FULLTEXT", "ALTO", "DOWNLOAD") and any(
                one.spellings for one in absent
            )
            if absent and (is_promised or len(absent) < len(listed)):
                hrefs = names.listing([one.href[:200] for one in absent])
                yield findings.FILES_LEFT_OUT.about(self._mets_name, f"The group {use:.40} lacks {hrefs}.")

    def _list_page(self, page: Page) -> None:
        if page.recordings and not page.image:
            remove(page.division)
            return
        page.division.set("TYPE", "page")
        stem = self._stem_for(page)
        if page.image:
            self._point(page.division, page.image, stem + posixpath.splitext(page.image.name)[1])
        elif self._mets.package_class is not PackageClass.COMPLETE:
            # An update names the page that the item already has, whatever the format of its image.
            add(
                page.division,
                "METS:fptr",
                FILEID=self._entry(None, stem + (".jpg" if page.listed_images else ".pdf")),
            )
        if page.words:
            ending = names.extension(page.words.name)
            self._point(
                page.division, page.words, stem + (ending if ending in (".txt", ".hocr") else names.ALTO)
            )

    def _stem_for(self, page: Page) -> str:
        """It is the same whichever group was delivered, so that a withdrawn page stays withdrawn."""
        source = page.source
        is_as_listed = any(source in one.spellings for one in page.listed) and not re.match(
            r"/|\w:|\.\.", source
        )
        if self._has_bibid and is_as_listed and names.page_stem(source) == names.folded(names.stem(source)):
            stem = names.stem(source)
        elif self._pages_named[names.folded(stem := page_name(source))] > 1 or not stem:
            folders = source.split("/")[-3:-1]
            stem = re.sub(r"\W+", "_", "_".join([*folders, stem or page.division.get("ID", "")]))[-100:]
        stem = next(one for one in names.lettered(stem) if names.folded(one) not in self._stems)
        self._stems.add(names.folded(stem))
        return stem

    def _list_downloads(self, downloads: list[Chosen]) -> None:
        main = None
        for one in downloads:
            if one.name in self._names:
                continue
            if main is None:
                section = self._mets.add_section("structMap", ID=self._mets.new_id("STRUCT"), TYPE="other")
                main = add(section, "METS:div", TYPE="main")
            stem, ending = posixpath.splitext(one.name if self._has_bibid else posixpath.basename(one.name))
            name = next(
                name for name in names.lettered(stem, ending) if names.folded(name) not in self._taken
            )
            division = add(main, "METS:div", ID=self._mets.new_id("FILES"), LABEL=posixpath.basename(stem))
            self._point(division, one, name)

    def _point(self, division: Element, chosen: Chosen, name: str) -> None:
        self._take(chosen.name, name)
        add(division, "METS:fptr", FILEID=self._entry(chosen.listed, name))

    def _take(self, delivered: str, name: str) -> None:
        self.files[name] = self._delivered[delivered]
        self._names.setdefault(delivered, name)
        self._taken.add(names.folded(name))

    def _entry(self, listed: ListedFile | None, name: str) -> str:
        """Have the fileSec list a file under its new name, and return its ID."""
        if listed is None or listed.element in self._kept:
            if self._group is None:
                section = find(self._mets.root, "METS:fileSec")
                section = self._mets.add_section("fileSec") if section is None else section
                self._group = add(section, "METS:fileGrp", "\n", USE="reference")
            identifier = self._mets.new_id("FILE")
            element = add(self._group, "METS:file", ID=identifier, MIMETYPE=names.mime_type(name))
        else:
            element = listed.element
        for location in find_all(element, "METS:FLocat"):
            remove(location)
        href = quote(name) if re.search(r"[%#\[\]:]", name) else name
        element.insert(0, add(element, "METS:FLocat", LOCTYPE="OTHER", OTHERLOCTYPE="SYSTEM", **{HREF: href}))
        self._kept.add(element)
        return element.get("ID", "")

    def _set_aside(self) -> None:
        chooser, strays = self._chooser, []
        listed = set(chooser.found.values())
        for name in [name for name in self._delivered if name not in self._names]:
            is_spare = name in listed or names.folded(page_name(name)) in self._pages_named
            if names.is_of_an_earlier_load(name) or (
                self._has_bibid and not is_spare and names.folded(name) not in self._taken
            ):
                self._take(name, name)
                continue
            self._take(name, aside(name))
            strays += [] if is_spare else [name]
        if strays:
            self.found.append(
                findings.NOT_IN_THE_METS.about(self._mets_name, f"Not shown: {names.listing(strays)}.")
            )
        # The spare files stay listed, so that their checksums are verified.
        verified = set[str]()
        for file in (one for one in self._listed if one.element not in self._kept):
            name = self._names.get(chooser.found.get(file.element.get("ID", ""), ""), "")
            if names.is_record(name) and name not in verified:
                self._entry(file, name)
                verified.add(name)
            else:
                remove(file.element)
        for group in reversed(find_all(self._mets.root, "METS:fileSec//METS:fileGrp")):
            if find(group, "METS:*") is None:
                remove(group)
        for section in find_all(self._mets.root, "METS:fileSec"):
            if find(section, "METS:*") is None:
                remove(section)


def aside(name: str) -> str:
    """Return the name of a file that is kept with the item, and is never served."""
    return f"{names.VENDOR}/{name}"

"""Brings a METS into line with its folder: new pages and downloads, sizes, checksums and dimensions."""

import re
from collections.abc import Collection, Mapping
from urllib.parse import quote

from tasks.builder import names
from tasks.builder.files.inventory import InventoryEntry
from tasks.builder.mets.document import HREF, Mets, add, file_ids, find, find_all, is_url, remove
from tasks.builder.mets.rewriting import extension_section
from tasks.builder.mets.structure import FileNames, parts_of
from tasks.builder.xml_files import attribute, local_name
from tasks.common.formats.safe_xml import Element

_ID_PREFIXES = {".tif": "TIF", ".tiff": "TIF", ".jpg": "JPEG", ".jpeg": "JPEG"}


def page_labels(mets: Mets) -> dict[str, str]:
    """Return the pages' labels, by the stem of each page's files."""
    stems = {
        one.element.get("ID"): names.page_stem(one.spellings[0]) for one in mets.files() if one.spellings
    }
    return {
        stems[identifier]: page.get("LABEL", "")
        for page in mets.leaves()
        for identifier in file_ids(page)
        if identifier in stems
    }


class Alignment:
    """Brings one METS into line with its item's files.

    `files` has every file that the METS may list, archived masters too. `changed` are newer than it.
    """

    def __init__(
        self,
        mets: Mets,
        files: Mapping[str, InventoryEntry],
        changed: Collection[str],
        labels: Mapping[str, str],
    ) -> None:
        self._mets, self._files, self._labels = mets, files, labels
        self._folder = FileNames(files)
        self._listed: dict[str, Element] = {}
        self._groups: dict[str, Element] = {}
        self._stems: dict[str, str] = {}
        self._last_divisions: dict[bool, Element] = {}
        self._group_ids: dict[str, str] = {}
        for file in mets.files():
            name = self._folder.holds(file)
            if name:
                self._listed.setdefault(name, file.element)
                _restate(file.element, name, files[name], name in changed)
            if file.spellings:
                stem = self._stems[file.element.get("ID", "")] = names.page_stem(name or file.spellings[0])
                if group := file.element.get("GROUPID"):
                    self._group_ids.setdefault(stem, group)
            if (parent := file.element.getparent()) is not None and local_name(parent) == "fileGrp":
                self._groups.setdefault(file.element.get("MIMETYPE", ""), parent)
        self._used_groups = {file.element.get("GROUPID") for file in mets.files()}
        self._placed = {one for main in find_all(mets.root, "METS:structMap") for one in _all_file_ids(main)}

    def carry_out(self, never_downloads: str) -> None:
        """Edit the METS. A file that matches `never_downloads` is not made a download."""
        unplaced = [
            name
            for name in sorted(
                self._files, key=lambda name: (names.natural_order(names.page_stem(name)), name)
            )
            if name not in self._listed or self._listed[name].get("ID") not in self._placed
            if not (names.is_record(name) or names.is_junk(name) or name.lower().endswith(".qc.jpg"))
        ]
        self._add_to_pages(unplaced)
        self._add_downloads([name for name in unplaced if not names.matches(never_downloads, name)])
        self._state_dimensions()
        for division in self._last_divisions.values():
            for order, child in enumerate(find_all(division, "METS:div"), 1):
                child.set("ORDER", str(order))

    def _by_stem(self, downloads: bool) -> dict[str, Element]:
        found: dict[str, Element] = {}
        for leaf in self._mets.leaves(downloads):
            for identifier in file_ids(leaf):
                found.setdefault(self._stems.get(identifier, ""), leaf)
        return found

    def _add_to_pages(self, unplaced: list[str]) -> None:
        pages, downloads = self._by_stem(downloads=False), self._by_stem(downloads=True)
        count = sum(1 for _ in self._mets.leaves())
        # The further pages of a multi-page TIFF follow its first.
        latest: dict[str, Element] = {}
        for name in filter(names.is_page_image, unplaced):
            stem, source = names.page_stem(name), self._files[name].source
            master = names.page_stem(names.as_delivered(source)) if source else stem
            # An image that the METS offers as a download is not made a page as well.
            if stem in pages or (source and master in downloads and master not in pages):
                continue
            count += 1
            page = pages[stem] = self._new_leaf(False, self._labels.get(stem) or f"Page {count}")
            if master != stem and master in pages:
                latest.get(master, pages[master]).addnext(page)
                latest[master] = page
                for order, sibling in enumerate(page.itersiblings("{*}div"), _order(page.getprevious()) + 2):
                    sibling.set("ORDER", str(order))
                page.set("ORDER", str(_order(page.getprevious()) + 1))
        for name in unplaced:
            belongs = names.extension(name) in (*names.IMAGES, ".txt") or name.lower().endswith(names.ALTO)
            if (belongs or self._files[name].is_ocr_markup) and names.page_stem(name) in pages:
                self._point_to(pages[names.page_stem(name)], name)

    def _add_downloads(self, unplaced: list[str]) -> None:
        downloads = self._by_stem(downloads=True)
        for name in unplaced:
            if name not in self._listed or self._listed[name].get("ID") not in self._placed:
                stem = names.page_stem(name)
                if stem not in downloads:
                    downloads[stem] = self._new_leaf(True, names.stem(name))
                self._point_to(downloads[stem], name)

    def _new_leaf(self, download: bool, label: str) -> Element:
        if download not in self._last_divisions:
            self._last_divisions[download] = self._last_division(download)
        identifier = self._mets.new_id("FILES" if download else "PAGE")
        return add(self._last_divisions[download], "METS:div", ID=identifier, TYPE="Page", LABEL=label)

    def _last_division(self, download: bool) -> Element:
        leaves = list(self._mets.leaves(download))
        if leaves and (parent := leaves[-1].getparent()) is not None and str(parent.tag).endswith("div"):
            return parent
        maps = self._mets.structure_maps(download)
        kind = "other" if download else "physical"
        if leaves or not maps:
            maps = [self._mets.add_section("structMap", ID=self._mets.new_id("STRUCT"), TYPE=kind)]
        maps[-1].set("TYPE", maps[-1].get("TYPE", kind))
        main = find(maps[-1], "METS:div")
        main = add(maps[-1], "METS:div") if main is None else main
        sections = " ".join(section.get("ID", "") for section in find_all(self._mets.root, "METS:dmdSec"))
        for name, value in {"TYPE": "main", "DMDID": sections}.items():
            main.set(name, main.get(name, value))
        if divisions := find_all(main, "METS:div"):
            return divisions[-1]
        identifier = self._mets.new_id("ODIV" if download else "PDIV")
        return add(main, "METS:div", "\n", ID=identifier, TYPE="Main", ORDER="1")

    def _point_to(self, leaf: Element, name: str) -> None:
        identifier = (self._listed[name] if name in self._listed else self._list(name)).get("ID", "")
        pointer = add(leaf, "METS:fptr", FILEID=identifier)
        if (division := find(leaf, "METS:div")) is not None:
            division.addprevious(pointer)
        self._placed.add(identifier)

    def _list(self, name: str) -> Element:
        kind, ending, stem = names.mime_type(name), names.extension(name), names.page_stem(name)
        if kind not in self._groups:
            section = find(self._mets.root, "METS:fileSec")
            section = self._mets.add_section("fileSec") if section is None else section
            use = "archive" if ending in names.TIFFS else "reference"
            self._groups[kind] = add(section, "METS:fileGrp", "\n", USE=use)
        while stem not in self._group_ids:
            if (group := self._mets.new_id("G")) not in self._used_groups:
                self._group_ids[stem] = group
        plain = ending[1:].upper() if re.fullmatch(r"\.[a-z][a-z0-9]*", ending) else "FILE"
        identifier = self._mets.new_id(
            "THUMB" if names.is_thumbnail(name) else _ID_PREFIXES.get(ending, plain)
        )
        file = add(
            self._groups[kind], "METS:file", ID=identifier, GROUPID=self._group_ids[stem], MIMETYPE=kind
        )
        add(file, "METS:FLocat", LOCTYPE="OTHER", OTHERLOCTYPE="SYSTEM")
        _restate(file, name, self._files[name], changed=True)
        self._listed[name] = file
        return file

    def _state_dimensions(self) -> None:
        sized = {
            element.get("ID", ""): self._files[name]
            for name, element in self._listed.items()
            if self._files[name].width and names.extension(name) in (".jp2", *names.JPEGS)
        }
        if not sized:
            return
        info = find(self._mets.root, "METS:amdSec//sobekcm:FileInfo")
        if info is None:
            section = add(self._mets.add_section("amdSec"), "METS:techMD", ID=self._mets.new_id("TECH"))
            info = extension_section(self._mets, section, "FileInfo")
            for main in find_all(self._mets.root, "METS:structMap/METS:div")[:1]:
                main.set("ADMID", f"{main.get('ADMID', '')} {section.get('ID')}".strip())
        stated: dict[str, Element] = {}
        for element in find_all(self._mets.root, "METS:amdSec//sobekcm:FileInfo/sobekcm:File"):
            if stated.setdefault(element.get("fileid", ""), element) is not element:
                remove(element)
        for identifier, facts in sized.items():
            if identifier not in stated:
                stated[identifier] = add(info, "sobekcm:File", fileid=identifier)
            stated[identifier].attrib.update({"width": str(facts.width), "height": str(facts.height)})


def unlist(mets: Mets, gone: Collection[str]) -> None:
    """Take these files out, and the pages and downloads that had no others."""
    folder = FileNames(gone)
    files = {file.element.get("ID"): file.element for file in mets.files() if folder.holds(file)}
    for leaf in [*mets.leaves(), *mets.leaves(downloads=True)]:
        if (own := file_ids(leaf)) and files.keys() >= set(own):
            remove(leaf)
    for element in list(mets.root.iter("{*}*")) if files else []:
        if (element.get("FILEID") or element.get("fileid") or "") in files:
            remove(element)
    for element in files.values():
        remove(element)


def main_thumbnail(wanted: str, mets: Mets, present: Collection[str]) -> str:
    """Return the `wanted` thumbnail if it is an address or is present, or else another of the item's."""
    folder = FileNames(present)
    if is_url(wanted):
        return wanted
    named = folder.get(wanted)
    if named and names.is_thumbnail(named):
        return named
    candidates = [
        folder.get("mainthm.jpg"),
        folder.get(names.stem(wanted) + names.THUMBNAIL),
        *(page.thumbnail for page in parts_of(mets, folder)),
        *(name for name in sorted(present, key=names.natural_order) if "/" not in name),
    ]
    return next((name for name in candidates if name and names.is_thumbnail(name)), "")


def _all_file_ids(structure: Element) -> list[str]:
    return [identifier for element in structure.iter("{*}*") if (identifier := element.get("FILEID"))]


def _order(division: Element | None) -> int:
    order = "" if division is None else division.get("ORDER", "")
    return int(order) if order.isdecimal() else 0


def _restate(file: Element, name: str, facts: InventoryEntry, changed: bool) -> None:
    """SobekCM reads an href as a bare name, so it is escaped only where it would not be a URI."""
    if (location := find(file, "METS:FLocat")) is not None:
        location.set(HREF, quote(name) if re.search(r"[%#\[\]:]", name) else name)
    file.set("SIZE", str(facts.size))
    kind = attribute(file, "CHECKSUMTYPE")
    # A checksum of another kind stays for as long as the file is the one that was delivered with it.
    if kind in ("", "md5") or changed:
        file.attrib.update({"CHECKSUMTYPE": "MD5", "CHECKSUM": facts.md5})

"""The parts of a service METS that do not depend on its files, and the citation METS."""

import copy
import re
from collections.abc import Sequence

from lxml import etree

from tasks.builder.identifiers import WHOLE_LIBRARY, Key, parse_code
from tasks.builder.mets.description import AGGREGATION_TAGS, ItemDescription
from tasks.builder.mets.document import (
    ID_REFERENCES,
    METS,
    PREFIXES,
    XLINK,
    Mets,
    add,
    find,
    find_all,
    remove,
)
from tasks.builder.xml_files import local_name, xml_safe
from tasks.common.formats.safe_xml import Element, text_of

_BAG_TAGS = "urn:stackroom:bag-info"
_STRUCTURE = ("fileSec", "structMap", "structLink", "behaviorSec")


def new_mets(key: Key, title: str, source_code: str, source: str) -> Mets:
    """Return a METS for a folder that came with no metadata."""
    mets = Mets(etree.Element(f"{{{METS}}}mets", nsmap=PREFIXES))
    wrap = add(mets.add_section("dmdSec", ID="DMD1"), "METS:mdWrap", MDTYPE="MODS")
    mods = add(add(wrap, "METS:xmlData"), "mods:mods")
    add(add(mods, "mods:titleInfo"), "mods:title", xml_safe(title))
    add(mods, "mods:identifier", xml_safe(title))
    add(mods, "mods:typeOfResource", "mixed material")
    add(mets.add_section("structMap"), "METS:div")
    identify(mets, key)
    if source or source_code:
        holder = add(_extension(mets, "bibDesc"), "sobekcm:Source")
        add(holder, "sobekcm:statement", source, code=source_code)
    return mets


def identify(mets: Mets, key: Key) -> None:
    """Write an item's identifiers and status into its METS.

    Real service METS say PARTIAL, since the masters that they list are in the archive.
    """
    if mets.object_id != str(key):
        mets.root.set("OBJID", str(key))
    header = find(mets.root, "METS:metsHdr")
    (mets.add_section("metsHdr", ID=str(key)) if header is None else header).set("RECORDSTATUS", "PARTIAL")
    description = _extension(mets, "bibDesc")
    _set_text(description, "BibID", key.bibid)
    _set_text(description, "VID", key.vid)
    _make_ids_unique(mets)


def set_catalogue_facts(mets: Mets, aggregations: Sequence[str], visibility: int, thumbnail: str) -> None:
    """Write the catalogue's aggregations, visibility and main thumbnail into a METS."""
    parameters = _extension(mets, "procParam")
    for element in [one for tag in AGGREGATION_TAGS for one in ItemDescription(mets).extension(tag)]:
        if (code := parse_code(text_of(element))) and code not in (*aggregations, WHOLE_LIBRARY):
            remove(element)
    stated = ItemDescription(mets).aggregations
    for code in aggregations:
        if code not in stated:
            add(parameters, "sobekcm:Aggregation", code)
    if thumbnail:
        _set_text(parameters, "MainThumbnail", thumbnail)
    if visibility or find(parameters, "sobekcm:VisibilityRestrictions") is not None:
        _set_text(parameters, "VisibilityRestrictions", str(visibility))


def add_rights(mets: Mets, statements: Sequence[tuple[str, str]], origin: str = "BAGIT") -> None:
    """Add statements that came beside a METS, each as an element's name and its text."""
    if statements:
        section = add(mets.add_section("amdSec"), "METS:rightsMD", ID=mets.new_id("RIGHTS"))
        data = add(add(section, "METS:mdWrap", MDTYPE="OTHER", OTHERMDTYPE=origin), "METS:xmlData")
        for name, text in statements:
            etree.SubElement(data, f"{{{_BAG_TAGS}}}{name}").text = xml_safe(text)


def keep_structure(mets: Mets, earlier: Mets) -> None:
    """Give a METS that lists no files the files, pages and divisions of the item's earlier one."""
    earlier = Mets(copy.deepcopy(earlier.root))
    for section in [child for child in mets.root if local_name(child) in _STRUCTURE]:
        remove(section)
    kept = [child for child in earlier.root if local_name(child) in _STRUCTURE]
    for main in find_all(earlier.root, "METS:structMap/METS:div"):
        main.attrib.pop("DMDID", "")
        if main.get("LABEL") == ItemDescription(earlier).title:
            main.set("LABEL", ItemDescription(mets).title)
    wanted = {one for part in kept for element in part.iter("{*}*") for one in _references(element)}
    same = {etree.tostring(child, with_tail=False) for child in find_all(mets.root, "METS:amdSec")}
    for section in find_all(earlier.root, "METS:dmdSec") + find_all(earlier.root, "METS:amdSec"):
        is_needed = any(element.get("ID") in wanted for element in section.iter(f"{{{METS}}}*"))
        if is_needed and etree.tostring(section, with_tail=False) not in same:
            kept.append(section)
    own = " ".join(section.get("ID", "") for section in find_all(mets.root, "METS:dmdSec"))
    _rename_clashes(kept, {element.get("ID", "") for element in mets.root.iter(etree.Element)})
    for section in kept:
        mets.insert_section(section)
    for main in find_all(mets.root, "METS:structMap/METS:div") if own else []:
        main.set("DMDID", own)


def citation_of(mets: Mets) -> Element:
    """Return the header and the description, without the files and pages."""
    light = Mets(copy.deepcopy(mets.root))
    for section in [child for child in light.root if local_name(child) in _STRUCTURE]:
        remove(section)
    for section in find_all(light.root, "METS:amdSec/METS:techMD"):
        if find(section, ".//sobekcm:FileInfo") is not None:
            remove(section)
    sections = " ".join(section.get("ID", "") for section in find_all(light.root, "METS:dmdSec"))
    add(light.add_section("structMap"), "METS:div", DMDID=sections)
    return light.root


def extension_section(mets: Mets, section: Element, name: str) -> Element:
    """Fill an empty section with one element of SobekCM's extension."""
    wrap = add(section, "METS:mdWrap", MDTYPE="OTHER", OTHERMDTYPE="SOBEKCM", MIMETYPE="text/xml")
    return add(add(wrap, "METS:xmlData"), f"sobekcm:{name}", "\n")


def set_type(mets: Mets, material: str) -> None:
    """Write an item's material type, such as Newspaper, into its METS."""
    _set_text(_extension(mets, "bibDesc"), "Type", material)


def _extension(mets: Mets, name: str) -> Element:
    if (found := find(mets.root, f"METS:dmdSec//sobekcm:{name}")) is not None:
        return found
    if (data := find(mets.root, "METS:dmdSec/METS:mdWrap[@OTHERMDTYPE='SOBEKCM']/METS:xmlData")) is not None:
        return add(data, f"sobekcm:{name}", "\n")
    return extension_section(mets, mets.add_section("dmdSec", ID=mets.new_id("DMD")), name)


def _set_text(parent: Element, name: str, text: str) -> None:
    found = find(parent, f"sobekcm:{name}")
    (add(parent, f"sobekcm:{name}") if found is None else found).text = text


def _references(element: Element) -> list[str]:
    return [one for name in ID_REFERENCES for one in element.get(name, "").split()]


def _rename_clashes(sections: Sequence[Element], taken: set[str]) -> None:
    elements = [element for section in sections for element in section.iter(etree.Element)]
    used, renamed = taken | {element.get("ID", "") for element in elements}, {}
    for element in elements:
        if (identifier := element.get("ID")) and identifier in taken:
            renamed[identifier] = _unused(identifier, used)
            element.set("ID", renamed[identifier])
    for element in elements:
        for name in (*ID_REFERENCES, "fileid", f"{{{XLINK}}}from", f"{{{XLINK}}}to"):
            if value := element.get(name):
                element.set(name, " ".join(renamed.get(one, one) for one in value.split()))


def _make_ids_unique(mets: Mets) -> None:
    """SobekCM repeats the IDs of MODS subjects."""
    seen = {element.get("ID", "") for element in mets.root.iter(f"{{{METS}}}*")}
    used = {element.get("ID", "") for element in mets.root.iter(etree.Element)}
    for element in find_all(mets.root, ".//mods:*[@ID]"):
        if (identifier := element.get("ID", "")) in seen:
            element.set("ID", _unused(identifier, used))
        seen.add(identifier)


def _unused(identifier: str, used: set[str]) -> str:
    start, number = re.sub(r"_\d+$", "", identifier), 2
    while f"{start}_{number}" in used:
        number += 1
    used.add(f"{start}_{number}")
    return f"{start}_{number}"

"""The structure of a METS in the DFG-Viewer's profile, which Kitodo and Goobi write.

Its pages are in a physical structMap and its chapters in a logical one, and a structLink joins the two.
"""

import re

from tasks.builder.mets.description import ItemDescription
from tasks.builder.mets.document import METS, XLINK, Mets, find, find_all, remove
from tasks.builder.xml_files import attribute
from tasks.common.formats.safe_xml import Element

DV = "http://dfg-viewer.de/"
DIV, FROM, TO = f"{{{METS}}}div", f"{{{XLINK}}}from", f"{{{XLINK}}}to"
ARRANGED = "TABLE_OF_CONTENTS"
"""The ID of a structLink that a load has arranged, and whose chapters the gate has therefore screened."""
_NO_NUMBER = re.compile(r"uncounted|unpaginiert|ungezählt|[\W_]*", re.IGNORECASE)


def top_division(mets: Mets, kind: str) -> Element | None:
    """Return the top div of the first structMap that is "logical", or "physical"."""
    maps = (one for one in find_all(mets.root, "METS:structMap") if attribute(one, "TYPE") == kind)
    return next((top for one in maps for top in one.iterchildren(DIV)), None)


def is_in_profile(mets: Mets) -> bool:
    """Return whether a METS has the profile's structure."""
    if (sequence := top_division(mets, "physical")) is None:
        return False
    return attribute(sequence, "TYPE") == "physsequence" or find(mets.root, "METS:structLink") is not None


def is_anchor(mets: Mets) -> bool:
    """Return whether a METS describes a work as a whole, and only points to the METS of its volumes."""
    work = top_division(mets, "logical")
    return work is not None and not mets.files() and next(mets.leaves(), None) is None


def mods_by_section(mets: Mets) -> dict[str, Element]:
    """Return the MODS of each dmdSec, by the section's ID."""
    sections = find_all(mets.root, "METS:dmdSec")
    return {one.get("ID", ""): mods for one in sections if (mods := find(one, ".//mods:mods")) is not None}


def arrange(mets: Mets) -> None:
    """Put the pages in their ORDER, and give pages and chapters the LABEL that they are shown with."""
    if not is_in_profile(mets) or (sequence := top_division(mets, "physical")) is None:
        return
    put_in_order(sequence)
    _label_pages(list(mets.leaves()))
    work, described = top_division(mets, "logical"), mods_by_section(mets)
    for chapter in () if work is None else work.iterdescendants(DIV):
        own = (described[one] for one in chapter.get("DMDID", "").split() if one in described)
        if not chapter.get("LABEL", "").strip():
            titles = (ItemDescription(mets, mods).title for mods in own)
            if label := next(filter(None, titles), ""):
                chapter.set("LABEL", label)
    for links in find_all(mets.root, "METS:structLink")[:1]:
        links.set("ID", ARRANGED)


def drop_dead_links(mets: Mets) -> None:
    """Remove the links to pages that have left the item, since a new page may be given the same ID."""
    known = {division.get("ID") for division in mets.root.iter(DIV)}
    for links in find_all(mets.root, f"METS:structLink[@ID='{ARRANGED}']"):
        for link in find_all(links, "METS:smLink"):
            if not known.issuperset((link.get(FROM), link.get(TO))):
                remove(link)
        if find(links, "METS:*") is None:
            remove(links)


def put_in_order(sequence: Element) -> None:
    """Sort the divs in each div by their ORDER, if they all have one."""
    for parent in list(sequence.iter(DIV)):
        divisions = list(parent.iterchildren(DIV))
        if all(re.fullmatch(r"\s*[0-9]{1,9}\s*", one.get("ORDER", "")) for one in divisions):
            parent.extend(sorted(divisions, key=lambda one: int(one.get("ORDER", ""))))


def _label_pages(pages: list[Element]) -> None:
    """A page with no number of its own gets its place in brackets, which no printed number is taken for."""
    labels = [_printed_label(page) for page in pages]
    has_numbers = any(labels)
    for place, (page, label) in enumerate(zip(pages, labels, strict=True), 1):
        page.set("LABEL", label or (f"[{place}]" if has_numbers else f"Page {place}"))


def _printed_label(page: Element) -> str:
    given = (" ".join(page.get(name, "").split()) for name in ("ORDERLABEL", "LABEL"))
    return next((label for label in given if not _NO_NUMBER.fullmatch(label)), "")

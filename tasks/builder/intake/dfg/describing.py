"""Which work an export is of: its description, its identifiers, and the series that it is a volume of."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from lxml import etree

from tasks.builder.intake.dfg.anchors import limits_of, name_in, names_of_volume
from tasks.builder.intake.dfg.records import WorkRecord
from tasks.builder.mets import dfg
from tasks.builder.mets.description import ItemDescription
from tasks.builder.mets.document import HREF, METS, Mets, add, find, find_all, first_text, is_url
from tasks.builder.mets.rewriting import add_rights, set_type
from tasks.builder.xml_files import attribute
from tasks.common.formats.safe_xml import Element, text_of

_CALENDAR = ("newspaper", "year", "month", "day")
_SERIES = ("multivolumework", "multivolume", "multipartwork", "periodical", *_CALENDAR)
_PARTS = ("volume", "periodicalvolume", "issue", "year")
_TYPES = {
    "newspaper": "Newspaper",
    "periodical": "Serial",
    "map": "Map",
    "photograph": "Photograph",
    **dict.fromkeys(("monograph", "manuscript", "volume", "multivolumework", "multivolume"), "Book"),
}
_RESOLVER = re.compile(r"^(https?://)?((dx\.)?doi\.org/|hdl\.handle\.net/|.*?(?=urn:))?", re.IGNORECASE)
_DAY = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")
_LICENCES = {"pdm": "Public Domain Mark 1.0", "cc0": "CC0 1.0", "reserved": "All rights reserved"}


class Series(NamedTuple):
    """A multi-volume work, periodical or newspaper. `identifier` is its record's, or its address."""

    identifier: str
    title: str


def describe(file_name: str, mets: Mets, beside: Mapping[str, Mets]) -> WorkRecord:
    """Make the work's own div the top one and its MODS the first, and complete that from its anchors."""
    anchors, path = list(beside.values()), _path_to_the_work(mets)
    for anchor in anchors:
        add_rights(mets, limits_of(anchor), "ANCHOR")
    *above, division = path or [etree.Element(dfg.DIV)]
    mods = _own_mods(mets, path)
    series = _series(mets, mods, above, anchors)
    day, number = _day([*above, division]), first_text(mods, "mods:part/mods:detail/mods:number")
    _complete(mets, mods, [*above, division], series, day or number)
    _state_the_licence(mods, [mets, *anchors])
    description = ItemDescription(mets, mods)
    work = WorkRecord(
        identifiers=_identifiers(mets, mods, division),
        title=description.title,
        owner=text_of(next(mets.root.iter(f"{{{dfg.DV}}}owner"), None)),
        series=series.identifier or series.title if series else "",
        place=f"{day} {number}".strip(),
        names=names_of_volume(file_name, mods, above),
    )
    if above and (structure := above[0].getparent()) is not None:
        above[0].addprevious(division)
        structure.remove(above[0])
    for chapter in division.iter(dfg.DIV):
        if attribute(chapter, "TYPE") == "page":
            chapter.set("TYPE", "section")
    return work


def _kind(division: Element) -> str:
    return re.sub("[^a-z]", "", attribute(division, "TYPE"))


def _path_to_the_work(mets: Mets) -> list[Element]:
    """The logical divs from the top to the work's own. Those above it stand for its series, year and day."""
    if (top := dfg.top_division(mets, "logical")) is None:
        return []
    path = [top]
    while find(path[-1], "METS:mptr") is not None or _kind(path[-1]) in _SERIES:
        below = list(path[-1].iterchildren(dfg.DIV))
        # The other volumes may be named too, each with a pointer to its own METS.
        here = [one for one in below if find(one, "METS:mptr") is None or one.find(dfg.DIV) is not None]
        is_whole = find(path[-1], "METS:mptr") is None and _kind(path[-1]) not in _CALENDAR
        if len(here) != 1 or (is_whole and path[-1].get("DMDID") and _kind(here[0]) not in _PARTS):
            break
        path.append(here[0])
    return path


def _own_mods(mets: Mets, path: list[Element]) -> Element:
    """Return the work's MODS, and put its section first. A day with several issues has their first one's."""
    described = dfg.mods_by_section(mets)
    divisions = path[-1:]
    if path and _kind(path[-1]) in _CALENDAR:
        divisions += [one for one in path[-1].iterdescendants(dfg.DIV) if _kind(one) == "issue"]
    wanted = [key for one in divisions for key in one.get("DMDID", "").split()]
    if not wanted:
        # A section that no div claims can only be about the whole.
        claimed = {key for one in mets.root.iter(dfg.DIV) for key in one.get("DMDID", "").split()}
        wanted = [key for key in described if key not in claimed]
    if (mods := next((described[key] for key in wanted if key in described), None)) is None:
        wrap = add(mets.add_section("dmdSec", ID=mets.new_id("DMD")), "METS:mdWrap", MDTYPE="MODS")
        mods = add(add(wrap, "METS:xmlData"), "mods:mods")
    first, own = find_all(mets.root, "METS:dmdSec")[0], next(mods.iterancestors(f"{{{METS}}}dmdSec"))
    if own is not first:
        first.addprevious(own)
    return mods


def _record_identifiers(mods: Element) -> list[tuple[str, str]]:
    found = find_all(mods, "mods:recordInfo/mods:recordIdentifier")
    return [(f"record:{attribute(one, 'source')}", text_of(one)) for one in found if text_of(one)]


def _identifiers(mets: Mets, mods: Element, division: Element) -> dict[str, list[str]]:
    """Only those of the digital copy: an ISBN, a shelf mark or a VD number may be another copy's too."""
    typed = [(attribute(one, "type"), text_of(one)) for one in find_all(mods, "mods:identifier")]
    typed += [
        ("urn" if one.lower().startswith("urn:") else "purl", one)
        for one in division.get("CONTENTIDS", "").split()
    ]
    pairs = _record_identifiers(mods)
    for scheme, text in typed:
        if scheme in ("urn", "doi", "handle", "purl") and (plain := _RESOLVER.sub("", text).rstrip("/")):
            pairs.append((scheme, plain.lower() if scheme in ("urn", "doi") else plain))
    if mets.object_id and not pairs:
        pairs.append(("objid", mets.object_id))
    found: dict[str, list[str]] = {}
    for scheme, text in dict.fromkeys(pairs):
        found.setdefault(scheme, []).append(text)
    return found


def _series(mets: Mets, mods: Element, above: list[Element], anchors: list[Mets]) -> Series | None:
    if not above:
        return None
    described, hosts = dfg.mods_by_section(mets), find_all(mods, "mods:relatedItem[@type='host']")
    whole = [described[key] for key in above[0].get("DMDID", "").split() if key in described]
    beside = [ItemDescription(one).mods for one in anchors if _is_of_the_whole(one)]
    beside = beside if len(beside) == 1 else []
    # What the volume itself says comes first, so that its series is the same with and without the anchor.
    identifiers = [":".join(pair) for one in (*hosts, *whole) for pair in _record_identifiers(one)]
    addresses = (one.get(HREF, "").strip() for one in find_all(above[0], "METS:mptr"))
    identifiers += [one for one in addresses if is_url(one) or name_in(one)]
    identifiers += [":".join(pair) for one in beside for pair in _record_identifiers(one)]
    titles = [ItemDescription(mets, one).title for one in (*hosts, *whole, *beside)] + [_label(above[0])]
    return Series(next(filter(None, identifiers), ""), next(filter(None, titles), ""))


def _is_of_the_whole(anchor: Mets) -> bool:
    """Each year of a newspaper has an anchor too, which points to the newspaper's."""
    top = dfg.top_division(anchor, "logical")
    return top is not None and _kind(top) != "year" and find(top, "METS:mptr") is None


def _label(division: Element) -> str:
    return " ".join(division.get("LABEL", "").split())


def _day(path: list[Element]) -> str:
    days = (one.get("ORDERLABEL", "").strip() for one in path if _kind(one) in ("day", "issue"))
    return next((one for one in days if _DAY.fullmatch(one)), "")


def _complete(mets: Mets, mods: Element, path: list[Element], series: Series | None, place: str) -> None:
    """A volume often has a number and no title, and an issue only its day in a calendar."""
    description = ItemDescription(mets, mods)
    if _DAY.fullmatch(place) and not description.date.startswith(place):
        mods.insert(0, origin := add(mods, "mods:originInfo"))
        add(origin, "mods:dateIssued", place, encoding="iso8601")
    if not description.title:
        own = _label(path[-1])
        whole = series.title if series and series.title not in own else ""
        when = place or ("" if own else description.date)
        parts = [whole, when if when not in own else "", own] if series else [own]
        if title := ", ".join(filter(None, parts)):
            add(add(mods, "mods:titleInfo"), "mods:title", title)
    if series and series.title:
        _name_the_series(mods, series.title, place)
    kind = next(filter(None, (_TYPES.get(_kind(one)) for one in path)), "")
    if kind and not (
        description.extension("Type") or (kind == "Book" and description.value("typeOfResource"))
    ):
        set_type(mets, kind)


def _name_the_series(mods: Element, title: str, place: str) -> None:
    """It comes before any other series, such as a collection that the library has put the volume in."""
    mods.insert(0, series := add(mods, "mods:relatedItem", type="series"))
    add(add(series, "mods:titleInfo"), "mods:title", title)
    for level in filter(None, place.split("-") if _DAY.fullmatch(place) else [place]):
        add(add(add(series, "mods:part"), "mods:detail"), "mods:number", level)


def _state_the_licence(mods: Element, sources: list[Mets]) -> None:
    """The item's page shows the MODS alone."""
    licence = text_of(next((one for mets in sources for one in mets.root.iter(f"{{{dfg.DV}}}license")), None))
    if licence and not any("use" in attribute(one, "type") for one in find_all(mods, "mods:accessCondition")):
        if licence.lower().startswith("cc-by"):
            licence = f"CC {licence[3:].upper()}"
        add(
            mods, "mods:accessCondition", _LICENCES.get(licence.lower(), licence), type="use and reproduction"
        )

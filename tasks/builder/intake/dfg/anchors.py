"""What an anchor says on access, and the names by which it and its volumes know each other."""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from urllib.parse import unquote

from tasks.builder.intake.dfg.records import Anchor
from tasks.builder.mets import dfg
from tasks.builder.mets.access import PRIVATE, stated_access
from tasks.builder.mets.description import ItemDescription
from tasks.builder.mets.document import HREF, Mets, find_all, texts
from tasks.builder.mets.restrictions import restrictions
from tasks.common.formats.safe_xml import Element

_IDENTIFIERS = "mods:recordInfo/mods:recordIdentifier"
_ENDINGS = re.compile(r"(_anchor)?(\.mets)?(\.xml)?$")
_HOST = re.compile("^[a-z]+://[^/]*")
_ID_IN_A_QUERY = re.compile("(?:^|&)(?:id|identifier|ppn|pi)=([^&]+)")
_ANY_WORK = ("", "mets", "meta", "anchor")
_SHORTEST_NAME = 5


def read_anchor(file_name: str, mets: Mets) -> Anchor:
    """Return the limits of an anchor, with the names of its work and of the volumes that it points to."""
    own = [*_identifiers(ItemDescription(mets).mods), *name_in(file_name)]
    # A year's anchor also points up to its newspaper, which it does not close.
    volumes = [one for one in mets.root.iter(dfg.DIV) if one.find(dfg.DIV) is None]
    return Anchor(sorted(set(own)), sorted(set(_pointed_to(volumes))), limits_of(mets))


def limits_of(anchor: Mets) -> list[tuple[str, str]]:
    """Return all that may close an anchor's volumes, each as an element's name and its text."""
    limits = [("accessRights", wording) for wording in restrictions(anchor)]
    try:
        access = stated_access(anchor, date.today())
    except ValueError as error:
        return [*limits, ("accessRights", str(error))]
    if visibility := PRIVATE if access.dark else access.visibility:
        limits.append(("VisibilityRestrictions", str(visibility)))
    if access.embargo_until:
        limits.append(("embargoEnd", access.embargo_until))
    return limits


def names_of_volume(file_name: str, mods: Element, above: Iterable[Element]) -> list[str]:
    """Return a volume's own names, and those of the works that it is part of. `above` are their divs."""
    hosts = find_all(mods, "mods:relatedItem[@type='host']")
    identifiers = (name for one in (mods, *hosts) for name in _identifiers(one))
    return sorted({*identifiers, *name_in(file_name), *_pointed_to(above)})


def name_in(address: str) -> list[str]:
    """Return the name in an address, if it can tell works apart, as `PPN123` can and `1900.xml` cannot."""
    *folders, last = re.split(r"[/\\]", _HOST.sub("", unquote(address).strip().casefold()))
    last, _, query = last.partition("?")
    if named := _ID_IN_A_QUERY.search(query):
        last = named[1]
    elif _ENDINGS.sub("", last) in _ANY_WORK and folders:
        last = folders[-1]
    name = _ENDINGS.sub("", last)
    return [name] if len(name) >= _SHORTEST_NAME and any(map(str.isdecimal, name)) else []


def _identifiers(mods: Element) -> list[str]:
    return [text.casefold() for text in texts(mods, _IDENTIFIERS) if text]


def _pointed_to(divisions: Iterable[Element]) -> Iterator[str]:
    for division in divisions:
        for pointer in find_all(division, "METS:mptr"):
            yield from name_in(pointer.get(HREF, ""))

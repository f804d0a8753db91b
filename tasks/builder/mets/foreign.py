"""Dublin Core and MarcXML as MODS, so that there is one description to read. The METS keeps the original."""

from lxml import etree

from tasks.builder.mets.document import MODS, Mets, add, find, find_all
from tasks.builder.xml_files import attribute, local_name
from tasks.common.formats.safe_xml import Element, text_of

MARC = "http://www.loc.gov/MARC21/slim"

_DUBLIN_CORE = {
    "title": "titleInfo/title",
    "creator": "name/namePart",
    "contributor": "name/namePart",
    "date": "originInfo/dateIssued",
    "description": "abstract",
    "subject": "subject/topic",
    "coverage": "subject/geographic",
    "publisher": "originInfo/publisher",
    "type": "typeOfResource",
    "format": "physicalDescription/extent",
    "identifier": "identifier",
    "language": "language/languageTerm",
    "rights": "accessCondition",
    "relation": "relatedItem/titleInfo/title",
    "source": "note",
}
# For each tag, the subfields that make up each value.
_MARC_FIELDS = {
    **{tag: {"a": "identifier"} for tag in ("010", "020", "022", "024")},
    **{tag: {"abcd": "name/namePart"} for tag in ("100", "110", "111", "700", "710", "711", "720")},
    **{
        tag: {"a": "originInfo/place/placeTerm", "b": "originInfo/publisher", "c": "originInfo/dateIssued"}
        for tag in ("260", "264")
    },
    **{tag: {"abdvxyz": "subject/topic"} for tag in ("600", "610", "611", "630", "650", "653", "690")},
    **{tag: {"a": "note"} for tag in ("500", "502", "504", "536", "545", "546")},
    **{tag: {"a": "accessCondition"} for tag in ("506", "540")},
    "041": {"a": "language/languageTerm"},
    "245": {"abnp": "titleInfo/title"},
    "250": {"a": "originInfo/edition"},
    "300": {"abc": "physicalDescription/extent"},
    "310": {"a": "originInfo/frequency"},
    "505": {"a": "tableOfContents"},
    "520": {"a": "abstract"},
    "521": {"a": "targetAudience"},
    "651": {"a": "subject/geographic"},
    "655": {"a": "genre"},
}
_LEADER_TYPES = {
    **dict.fromkeys("at", "text"),
    **dict.fromkeys("ef", "cartographic"),
    **dict.fromkeys("ij", "sound recording"),
    "g": "moving image",
    "k": "still image",
    "m": "software, multimedia",
    "p": "mixed material",
    "r": "three dimensional object",
}


def _wrapped(mets: Mets, kind: str) -> Element | None:
    wraps = find_all(mets.root, "METS:dmdSec/METS:mdWrap")
    return next((wrap for wrap in wraps if attribute(wrap, "MDTYPE") == kind), None)


def marc_source(mets: Mets) -> Element | None:
    """Return the MARC record, if that is what describes the item."""
    wrap = _wrapped(mets, "marc")
    has_mods = find(mets.root, "METS:dmdSec//mods:mods") is not None
    return None if wrap is None or has_mods else next(wrap.iter("{*}record"), None)


def mods_of(mets: Mets) -> Element:
    """Return the MODS of a METS, or one made from its MarcXML or Dublin Core."""
    if (mods := find(mets.root, "METS:dmdSec//mods:mods")) is not None:
        return mods
    mods = etree.Element(f"{{{MODS}}}mods")
    if (record := marc_source(mets)) is not None:
        _from_marc(record, mods)
    elif (wrap := _wrapped(mets, "dc")) is not None:
        for element in wrap.iter(etree.Element):
            if path := _DUBLIN_CORE.get(local_name(element).lower()):
                _put(mods, path, text_of(element))
    return mods


def _put(mods: Element, path: str, text: str) -> None:
    if text:
        for name in path.split("/"):
            mods = add(mods, f"mods:{name}")
        mods.text = text


def _from_marc(record: Element, mods: Element) -> None:
    leader = record.findtext("{*}leader", "").ljust(24)
    _put(mods, "typeOfResource", _LEADER_TYPES.get(leader[6], ""))
    _put(mods, "genre", "serial" if leader[7] == "s" else "")
    language = record.findtext("{*}controlfield[@tag='008']", "")[35:38]
    _put(mods, "language/languageTerm", language if language.isalpha() else "")
    for field in record.iter("{*}datafield"):
        subfields = field.findall("{*}subfield")
        for codes, path in _MARC_FIELDS.get(field.get("tag", ""), {}).items():
            parts = [text_of(part) for part in subfields if part.get("code", "?") in codes]
            joint = " -- " if path.startswith("subject") else " "
            _put(mods, path, joint.join(parts if len(codes) > 1 else parts[:1]).rstrip(" /:;,"))

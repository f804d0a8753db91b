"""An item's description as a MARC 21 record."""

import copy
import re

from lxml import etree
from pymarc import Record, record_to_xml

from tasks.builder.catalogue.volume import Volume
from tasks.builder.marc import control, descriptive, local, subjects
from tasks.builder.mets.description import ItemDescription
from tasks.builder.mets.foreign import MARC, marc_source
from tasks.builder.settings import BuilderSettings
from tasks.builder.xml_files import parse_xml, to_bytes
from tasks.common.formats.safe_xml import Element

_LEADER = re.compile(
    r"[\d ]{5}[\dA-Za-z ][\dA-Za-z][\dA-Za-z ]{3}[2 ]{2}[\d ]{5}[\dA-Za-z ]{3}(4500| {4})", re.A
)
_INDICATOR, _CODE = re.compile("[0-9a-z ]"), re.compile(r"[!-?A-Z\[-`a-z{}~]")
_CONTROL_TAG, _DATA_TAG = re.compile("00[1-9A-Za-z]"), re.compile("(?!00)([0-9A-Z]{3}|[0-9a-z]{3})")
_PRIVATE_IF_0 = ("361", "541", "542", "561", "583")
_WITH_NONPUBLIC_NOTE = ("361", "526", "583", "852", "856", "866", "867", "868", "876", "877", "878")


def marc_collection(description: ItemDescription, volume: Volume, settings: BuilderSettings) -> bytes:
    """Return an item's marc.xml.

    A description that came as MARC keeps its own fields.
    """
    own = [*control.fields(description, volume.key), *descriptive.fields(description, settings)]
    own += subjects.fields(description)
    source = marc_source(description.mets)
    added = local.fields(description, volume, settings)
    record = Record(leader=control.leader(description), force_utf8=True)
    record.fields = [field for field in (*own, *added) if field.control_field or field.subfields]
    element = parse_xml(record_to_xml(record, namespace=True))  # type: ignore[no-untyped-call]
    if source is not None:
        _prefer(source, element, {field.tag for field in added})
    element[1:] = sorted(element[1:], key=lambda field: field.get("tag", ""))
    collection = etree.Element(f"{{{MARC}}}collection", nsmap={None: MARC})
    element.attrib.clear()
    collection.append(element)
    etree.cleanup_namespaces(collection)
    etree.indent(collection, " ")
    return to_bytes(collection)


def _prefer(source: Element, record: Element, local_tags: set[str]) -> None:
    theirs = [copy.deepcopy(field) for field in source.iter("{*}controlfield", "{*}datafield")]
    for field in theirs:
        # Converters have been known to put one field inside another.
        field[:] = [part for part in field.findall("{*}subfield") if not _is_private(field, part)]
        field.tail = None
    for element in (element for field in theirs for element in field.iter("{*}*")):
        element.tag = f"{{{MARC}}}{etree.QName(element).localname}"
        element.attrib.pop("id", "")
    theirs = list(filter(_is_valid_field, theirs))
    tags = {field.get("tag", "") for field in theirs}
    ours = [
        field
        for field in record[1:]
        if (tag := field.get("tag", "")) in ("856", "992")
        or (tag not in tags and (tag < "010" or tag in local_tags))
    ]
    record[1:] = theirs + ours
    if _LEADER.fullmatch(leader := source.findtext("{*}leader", "")):
        record[0].text = f"{leader[:9]}a{leader[10:]}"


def _is_private(field: Element, part: Element) -> bool:
    tag = field.get("tag")
    return (tag in _PRIVATE_IF_0 and field.get("ind1") == "0") or (
        tag in _WITH_NONPUBLIC_NOTE and part.get("code") == "x"
    )


def _is_valid_field(field: Element) -> bool:
    if field.tag == f"{{{MARC}}}controlfield":
        return bool(_CONTROL_TAG.fullmatch(field.get("tag", "")))
    parts = field.findall(f"{{{MARC}}}subfield")
    return bool(
        _DATA_TAG.fullmatch(field.get("tag", ""))
        and all(_INDICATOR.fullmatch(field.get(name, "")) for name in ("ind1", "ind2"))
        and parts
        and all(_CODE.fullmatch(part.get("code", "")) for part in parts)
    )


def is_valid(record: Element) -> bool:
    """Return whether a record keeps the rules of MARC21slim.xsd, which we do not ship."""
    leader, *fields = record.findall("*") or [record]
    is_led = leader.tag == f"{{{MARC}}}leader" and _LEADER.fullmatch(leader.text or "")
    return bool(is_led) and all(map(_is_valid_field, fields))

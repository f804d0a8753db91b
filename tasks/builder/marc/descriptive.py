"""Identifiers, names, titles, imprint, notes and related items."""

import re
from collections.abc import Iterator

from pymarc import Field

from tasks.builder.marc.field import at, field
from tasks.builder.mets.description import ItemDescription, is_donor, name_in, roles_of, title_in
from tasks.builder.mets.document import HREF, find_all, texts
from tasks.builder.settings import BuilderSettings
from tasks.builder.xml_files import attribute
from tasks.common.formats.safe_xml import Element, text_of

_IDENTIFIERS = {"lccn": "010", "isbn": "020", "issn": "022"}
_CLASSES = {"lcc": "050 _4", "nlm": "060 _4", "udc": "080", "ddc": "082 04", "sudocs": "086 0_"}
# The tag's last two digits, and the first indicator.
_NAMES = {"personal": "00 1_", "corporate": "10 2_", "conference": "11 2_"}
_RELATIONS = {
    "host": "773",
    "otherversion": "775",
    "otherformat": "776",
    "preceding": "780",
    "succeeding": "785",
}
_NOTES = {
    "dates or sequential designation": "362 1_",
    "dates/sequential designation": "362 1_",
    "thesis": "502",
    "bibliography": "504",
    "restriction": "506",
    "credits": "508",
    "creation/production credits": "508",
    "citation/reference": "510 0_",
    "performers": "511 0_",
    "numbering": "515",
    "numbering peculiarities": "515",
    "venue": "518",
    "preferred citation": "524",
    "additional physical form": "530",
    "original version": "534",
    "original location": "535 1_",
    "funding": "536",
    "system details": "538",
    "acquisition": "541",
    "biographical": "545",
    "biographical/historical": "545",
    "language": "546",
    "issuing body": "550",
    "ownership": "561",
    "publications": "581",
    "exhibitions": "585",
    "local": "590",
}
_RESPONSIBILITY = "statement of responsibility"


def fields(description: ItemDescription, settings: BuilderSettings) -> Iterator[Field]:
    """Yield the descriptive fields."""
    yield from _identifiers(description)
    stated = description.values("recordInfo/recordContentSource[@authority='marcorg']")
    first, *others = stated or [settings.cataloguing_source]
    standard = description.values("recordInfo/descriptionStandard")
    yield field("040", ("a", first), ("c", first), ("d", others), ("e", standard))
    if len(description.languages) > 1:
        yield field("041", ("a", description.languages))
    names = list(_names(description))
    yield from names
    yield from _titles(description, any(name.tag.startswith("1") for name in names))
    yield from _imprint(description)
    yield from _notes(description)
    for item in description.elements("relatedItem"):
        yield from _related(item)


def _identifiers(description: ItemDescription) -> Iterator[Field]:
    for identifier in description.elements("identifier"):
        kind, text = attribute(identifier, "type"), text_of(identifier)
        if not text:
            continue
        if kind in _IDENTIFIERS:
            yield field(_IDENTIFIERS[kind], ("a", text))
        elif kind == "oclc":
            yield field("776 1_", ("c", "Original"), ("w", f"(OCoLC){text}"))
        elif kind in ("aleph", "notis"):
            yield field("035 9_", ("a", text.zfill(9) if kind == "aleph" else text))
        else:
            yield field("024 7_" if kind else "024 8_", ("a", text), ("2", identifier.get("type", "")))
    for number in filter(text_of, description.elements("classification")):
        heading = _CLASSES.get(scheme := attribute(number, "authority"))
        yield field(heading or "084", ("a", text_of(number)), ("2", "" if heading else scheme))


def name_field(heading: str, name: Element) -> Field:
    """Return the field for a MODS name."""
    return field(
        heading,
        ("a", name_in(name)),
        ("c", at(name, "namePart[@type='termsOfAddress']")),
        ("q", [form for form in at(name, "displayForm") if form != name_in(name)]),
        ("d", at(name, "namePart[@type='date']")),
        ("u", at(name, "affiliation")),
        ("4", at(name, "role/roleTerm[@type='code']")),
    )


def _names(description: ItemDescription) -> Iterator[Field]:
    has_main = False
    for name in filter(name_in, description.elements("name")):
        kind = attribute(name, "type")
        if is_donor(name):
            yield name_field("797 23" if kind == "corporate" else "796 13", name)
        elif "main entity" in roles_of(name) and not has_main:
            has_main = True
            yield name_field("1" + _NAMES.get(kind, _NAMES["personal"]), name)
        else:
            yield name_field("7" + _NAMES.get(kind, "20"), name)


def _titles(description: ItemDescription, has_main_entity: bool) -> Iterator[Field]:
    has_uniform = False
    for info in description.elements("titleInfo"):
        (skipped, title), kind = title_in(info), attribute(info, "type")
        skip, label = min(len(skipped), 9), attribute(info, "displayLabel")
        parts = ("b", at(info, "subTitle")), ("n", at(info, "partNumber")), ("p", at(info, "partName"))
        if info is description.title_info:
            notes = [text_of(one) for one in description.elements("note") if _kind(one) == _RESPONSIBILITY]
            heading = f"245 {has_main_entity:d}{skip}"
            yield field(
                heading, ("a", title), ("h", "[electronic resource]"), *parts, ("c", "; ".join(notes))
            )
        elif title and kind == "uniform":
            is_added = has_uniform or "added" in label or "uncontrolled" in label
            heading = f"730 {skip}_" if is_added else f"240 1{skip}" if has_main_entity else f"130 {skip}_"
            has_uniform |= not is_added
            yield field(heading, ("a", title), *parts[1:])
        elif title:
            other = f"740 {skip}_" if "uncontrolled" in label else "246 3_"
            yield field(
                {"abbreviated": "210 1_", "translated": f"242 1{skip}"}.get(kind, other), ("a", title), *parts
            )
    for series in description.elements("relatedItem[@type='series']/titleInfo"):
        yield field("490 0_", ("a", title_in(series)[1]))


def _imprint(description: ItemDescription) -> Iterator[Field]:
    facts, extension = description.fields, description.extension_values
    yield from (field("250", ("a", edition)) for edition in facts.get("edition", []))
    for one in description.elements("subject/cartographics"):
        yield field(
            "255", ("a", at(one, "scale")), ("b", at(one, "projection")), ("c", at(one, "coordinates"))
        )
    makers = ("e", extension("Manufacturer", "PlaceTerm")), ("f", extension("Manufacturer", "Name"))
    places, publishers = facts.get("publication_place", []), facts.get("publisher", [])
    if places or publishers or description.date or makers[1][1]:
        yield field("260", ("a", places or "[S.l.]"), ("b", publishers), ("c", description.date), *makers)
    for extent in facts.get("format", []):
        rest, _, size = extent.partition(";")
        amount, _, details = rest.partition(":")
        yield field("300", ("a", amount.strip()), ("b", details.strip()), ("c", size.strip()))
    frequencies = description.elements("originInfo/frequency")
    for text in map(text_of, [one for one in frequencies if not one.get("authority")] or frequencies):
        current, is_former = re.subn(r"\s*\[\s*former[^\]]*\]", "", text, flags=re.IGNORECASE)
        yield field("321" if is_former else "310", ("a", current))


def _kind(note: Element) -> str:
    return attribute(note, "type").replace("_", " ")


def _notes(description: ItemDescription) -> Iterator[Field]:
    for note in description.elements("note"):
        if _kind(note) != _RESPONSIBILITY:
            yield field(_NOTES.get(_kind(note), "500"), ("a", text_of(note)))
    for heading, path in {"505 0_": "tableOfContents", "520 3_": "abstract", "521": "targetAudience"}.items():
        yield from (field(heading, ("a", text)) for text in description.values(path))
    for condition in description.elements("accessCondition"):
        is_use = attribute(condition, "type").replace(" ", "") == "useandreproduction"
        text = text_of(condition)
        is_link = bool(re.fullmatch(r"https?://\S+", text))
        yield field(
            "540" if is_use else "506", ("u" if is_link else "a", text), ("u", condition.get(HREF, ""))
        )
    places = [one for one in description.elements("location/physicalLocation") if one.get("type") != "code"]
    yield from (field("535 1_", ("a", text_of(place))) for place in places)


def _related(item: Element) -> Iterator[Field]:
    if (kind := attribute(item, "type")) in ("series", "original"):
        return
    typed = [(attribute(one, "type"), text_of(one)) for one in find_all(item, "mods:identifier")]
    prefixes = {"oclc": "(OCoLC)", "lccn": "(DLC)"}
    titles = [title_in(info)[1] for info in find_all(item, "mods:titleInfo")][:1]
    tag = _RELATIONS.get(kind, "787")
    yield field(
        f"{tag} 00" if tag in ("780", "785") else f"{tag} 0_",
        ("t", titles),
        (
            "w",
            [prefixes.get(name, "") + text for name, text in typed if text and name not in ("issn", "isbn")],
        ),
        ("x", [text for name, text in typed if name == "issn"]),
        ("z", [text for name, text in typed if name == "isbn"]),
    )
    for url in texts(item, "mods:location/mods:url"):
        yield field("856 41" if kind == "otherversion" else "856 42", ("3", titles), ("u", url))

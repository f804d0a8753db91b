"""An item's listing as Dublin Core and as MODS. Both say only what its public page does."""

from collections.abc import Callable
from typing import NamedTuple

from lxml import etree

from tasks.builder.catalogue.listings import Listing
from tasks.builder.identifiers import Key
from tasks.builder.languages import language_code
from tasks.builder.mets.document import MODS
from tasks.builder.names import MANIFEST
from tasks.builder.web.rendering import file_url
from tasks.builder.xml_files import xml_safe
from tasks.common.formats.safe_xml import Element

SCHEMA_LOCATION = "{http://www.w3.org/2001/XMLSchema-instance}schemaLocation"
_OAI_DC, _DC = "http://www.openarchives.org/OAI/2.0/oai_dc/", "http://purl.org/dc/elements/1.1/"
_DUBLIN_CORE = {
    "title": ("title", "alttitle"),
    "creator": ("creator",),
    "subject": ("subject",),
    "description": ("abstract", "toc", "notes", "edition"),
    "publisher": ("publisher",),
    "type": ("type", "genre"),
    "format": ("format",),
    "identifier": ("identifier",),
    "source": ("source", "holding"),
    "relation": ("seriestitle",),
    "coverage": ("spatial_standard", "temporal_subject"),
    "rights": ("rights",),
}
# For each field, its path in MODS, and the attributes of the path's first element.
_MODS = {
    "title": ("titleInfo/title", {}),
    "alttitle": ("titleInfo/title", {"type": "alternative"}),
    "creator": ("name/namePart", {}),
    "genre": ("genre", {}),
    "format": ("physicalDescription/extent", {}),
    "abstract": ("abstract", {}),
    "toc": ("tableOfContents", {}),
    "notes": ("note", {}),
    "donor": ("note", {"type": "acquisition"}),
    "source": ("note", {"displayLabel": "Source"}),
    "subject": ("subject/topic", {}),
    "spatial_standard": ("subject/geographic", {}),
    "temporal_subject": ("subject/temporal", {}),
    "seriestitle": ("relatedItem/titleInfo/title", {"type": "series"}),
    "identifier": ("identifier", {}),
    "holding": ("location/physicalLocation", {}),
    "rights": ("accessCondition", {"type": "use and reproduction"}),
}
_ORIGIN = {
    "publication_place": "place/placeTerm",
    "publisher": "publisher",
    "date": "dateIssued",
    "edition": "edition",
}
# By an item's type: its DCMI type, and its typeOfResource.
_TYPES = {
    **dict.fromkeys(("Book", "Newspaper", "Serial"), ("Text", "text")),
    **dict.fromkeys(("Photograph", "Aerial"), ("StillImage", "still image")),
    "Map": ("StillImage", "cartographic"),
    "Audio": ("Sound", "sound recording"),
    "Video": ("MovingImage", "moving image"),
    "Artifact": ("PhysicalObject", "three dimensional object"),
    "Dataset": ("Dataset", "software, multimedia"),
}


class Format(NamedTuple):
    """A metadata format. `fill` writes a listing into the `root` element, given the site's address."""

    namespace: str
    schema: str
    root: str
    prefixes: dict[str, str]
    fill: Callable[[Element, Key, Listing, str], None]

    def write(self, key: Key, listing: Listing, base_url: str) -> Element:
        """Return an item's record in this format."""
        location = {SCHEMA_LOCATION: f"{self.namespace} {self.schema}"}
        root = etree.Element(f"{{{self.namespace}}}{self.root}", location, self.prefixes)
        self.fill(root, key, listing, base_url)
        return root


def _types(listing: Listing) -> tuple[str, str]:
    return _TYPES.get(listing.fields["type"][0], ("", "mixed material"))


def _fill_dublin_core(root: Element, key: Key, listing: Listing, base_url: str) -> None:
    fields = listing.fields
    first = {
        "type": [_types(listing)[0]],
        "identifier": [base_url + key.url_path],
        "relation": [listing.serial],
        "date": fields.get("date", [listing.issued]),
        "language": [language_code(name) or name for name in fields.get("language", ())],
    }
    for term in {**_DUBLIN_CORE, **first}:
        others = (value for name in _DUBLIN_CORE.get(term, ()) for value in fields.get(name, ()))
        for value in dict.fromkeys(filter(None, (*first.get(term, ()), *others))):
            etree.SubElement(root, f"{{{_DC}}}{term}").text = xml_safe(value)


def _add(parent: Element, path: str, text: str = "", /, **attributes: str) -> Element:
    """Add the elements of a path, the first with these attributes, and the last with this text."""
    element = parent
    for name in path.split("/"):
        element = etree.SubElement(element, f"{{{MODS}}}{name}", attributes if element is parent else {})
    element.text = xml_safe(text) or None
    return element


def _fill_mods(root: Element, key: Key, listing: Listing, base_url: str) -> None:
    fields, folder = listing.fields, base_url + key.folder
    root.set("version", "3.6")
    for name, (path, attributes) in _MODS.items():
        for value in fields.get(name, ()):
            _add(root, path, value, **attributes)
    _add(root, "typeOfResource", _types(listing)[1])
    if listing.issued or fields.keys() & _ORIGIN.keys():
        origin = _add(root, "originInfo")
        for name, path in _ORIGIN.items():
            for value in fields.get(name, ()):
                if name != "date" or value != listing.issued:
                    _add(origin, path, value)
        if listing.issued:
            _add(origin, "dateIssued", listing.issued, encoding="w3cdtf", keyDate="yes")
    for name in fields.get("language", ()):
        _add(language := _add(root, "language"), "languageTerm", name, type="text")
        if code := language_code(name):
            _add(language, "languageTerm", code, type="code", authority="iso639-2b")
    if listing.serial:
        _add(root, "relatedItem/titleInfo/title", listing.serial, type="host")
    location = _add(root, "location")
    _add(location, "url", base_url + key.url_path, usage="primary", access="object in context")
    _add(location, "url", f"{folder}/{MANIFEST}", note="iiif-manifest")
    if listing.picture:
        _add(location, "url", file_url(listing.picture, folder), access="preview")
    _add(root, "recordInfo/recordIdentifier", str(key))


FORMATS = {
    "oai_dc": Format(
        _OAI_DC,
        "http://www.openarchives.org/OAI/2.0/oai_dc.xsd",
        "dc",
        {"oai_dc": _OAI_DC, "dc": _DC},
        _fill_dublin_core,
    ),
    "mods": Format(
        MODS, "http://www.loc.gov/standards/mods/v3/mods-3-6.xsd", "mods", {"mods": MODS}, _fill_mods
    ),
}
"""By their metadataPrefix."""

"""The leader and the control fields."""

import re
from collections.abc import Iterator

from pymarc import Field

from tasks.builder.identifiers import Key
from tasks.builder.mets.description import ItemDescription
from tasks.builder.xml_files import attribute
from tasks.common.formats.safe_xml import text_of

# For each type: leader/06-07, and the form of material in 006.
_CODES = {
    "Serial": ("as", "d"),
    "Newspaper": ("as", "d"),
    "Map": ("em", "c"),
    "Photograph": ("km", "c"),
    "Aerial": ("km", "c"),
    "Mixed Material": ("pm", "m"),
    "Archival": ("pm", "m"),
    "Archives": ("pm", "m"),
    "Audio": ("im", "i"),
    "Video": ("gm", "i"),
    "Artifact": ("rm", "c"),
    "Dataset": ("mm", "d"),
}
_BOOK = ("am", "d")


def leader(description: ItemDescription) -> str:
    """Return the record's leader."""
    kind = _CODES.get(description.type, _BOOK)[0]
    if kind == "pm" and description.elements("typeOfResource[@collection='yes']"):
        kind = "pc"
    level = "".join(description.extension_values("EncodingLevel")[:1]).replace("#", " ")
    return f"00000n{kind} a2200000{level if re.fullmatch('[0-9A-Za-z ]', level) else '3'}a 4500"


def fields(description: ItemDescription, key: Key) -> Iterator[Field]:
    """Yield the control fields."""
    header = description.mets.header
    kind, form = _CODES.get(description.type, _BOOK)
    yield Field("001", data=description.value("recordInfo/recordIdentifier") or str(key))
    if changed := _digits(header("LASTMODDATE") or header("CREATEDATE")):
        yield Field("005", data=f"{changed:0<14}.0")
    yield Field("006", data=f"m     o  {form}".ljust(18))
    yield Field("007", data="cr  n ---ma mp")
    places = description.values("originInfo/place/placeTerm[@authority='marccountry']")
    country = next((place for place in places if re.fullmatch("[a-z]{2,3}", place)), "xx")
    # The form of item has its place by the kind of material.
    details = "o".rjust(12 if kind[0] in "egkr" else 6).ljust(17)
    language = next(iter(description.languages), "eng")
    created = _digits(header("CREATEDATE"))[2:8] or "000101"
    yield Field("008", data=f"{created}{_dates(description, kind == 'as')}{country:3}{details}{language} d")


def _digits(moment: str) -> str:
    found = re.match(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d)?", moment, re.ASCII)
    return re.sub(r"\D", "", found[0]) if found else ""


def _dates(description: ItemDescription, is_serial: bool) -> str:
    points = {
        attribute(date, "point") or "start": text_of(date)
        for date in description.elements("originInfo/dateIssued[@encoding='marc']")
        if re.fullmatch("[0-9u]{4}", text_of(date))
    }
    start, end = points.get("start"), points.get("end")
    if not start:
        return "n".ljust(9)
    if not end:
        return f"s{start}    "
    kind = "u" if end == "uuuu" else "d" if end != "9999" else "c" if is_serial else "m"
    return f"{kind}{start}{end}"

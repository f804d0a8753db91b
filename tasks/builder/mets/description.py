"""What a METS says about its item."""

import re
from functools import cached_property

from tasks.builder.identifiers import WHOLE_LIBRARY, parse_code
from tasks.builder.languages import language_code, language_name
from tasks.builder.mets.document import Mets, find_all, first_text, texts
from tasks.builder.mets.foreign import mods_of
from tasks.builder.xml_files import attribute, local_name
from tasks.common.formats.safe_xml import Element, text_of

AGGREGATION_TAGS = ("Aggregation", "Collection.Primary", "Collection.Alternate", "SubCollection")
_FOR_STAFF = re.compile(
    r"\b(internal|private(?! press)|staff|confidential|hidden|suppress|admin\b|no[nt].?public)"
)
_TYPES = {
    "text": "Book",
    "cartographic": "Map",
    "still image": "Photograph",
    "stillimage": "Photograph",
    "image": "Photograph",
    "moving image": "Video",
    "movingimage": "Video",
    "sound": "Audio",
    "three dimensional object": "Artifact",
    "physicalobject": "Artifact",
    "software": "Dataset",
    "dataset": "Dataset",
    "mixed material": "Mixed Material",
}


def title_in(info: Element) -> tuple[str, str]:
    """Return the words to skip in sorting, with their space, and the whole title."""
    skipped, title = first_text(info, "mods:nonSort"), first_text(info, "mods:title")
    skipped += " " if skipped and not skipped.endswith(("'", "\u2019", "-")) else ""
    return skipped, skipped + title if title else ""


def roles_of(name: Element) -> list[str]:
    """Return the roles of a MODS name, in lower case."""
    return [role.lower() for role in texts(name, "mods:role/mods:roleTerm")]


def is_donor(name: Element) -> bool:
    """Return whether a MODS name is a donor's."""
    return not {"donor", "dnr"}.isdisjoint(roles_of(name))


def name_in(name: Element) -> str:
    """Return a MODS name as it is shown."""
    parts = [(attribute(part, "type"), text_of(part)) for part in find_all(name, "mods:namePart")]
    plain = [text for kind, text in parts if not kind]
    split = [text for wanted in ("family", "given") for kind, text in parts if kind == wanted]
    return ", ".join(filter(None, plain or split)) or first_text(name, "mods:displayForm")


def _is_internal(element: Element) -> bool:
    """Return whether an element of MODS is for staff alone."""
    labels = f"{attribute(element, 'type')} {attribute(element, 'displayLabel')}"
    return bool(_FOR_STAFF.search(labels)) or attribute(element, "shareable") == "no"


class ItemDescription:
    """The title, names, subjects and other metadata of an item, read from its METS.

    `mods` is the record to read in place of the item's own, such as a chapter's.
    """

    def __init__(self, mets: Mets, mods: Element | None = None) -> None:
        self.mets, self.mods = mets, mods_of(mets) if mods is None else mods

    def elements(self, path: str) -> list[Element]:
        """Return the elements at a path below `mods`, given with no prefixes, less those for staff alone."""
        found = find_all(self.mods, re.sub(r"(^|/)(?=\w)", r"\1mods:", path))
        return [element for element in found if element not in self._internal]

    @cached_property
    def _internal(self) -> set[Element]:
        return {part for one in self.mods.iter("{*}*") if _is_internal(one) for part in one.iter()}

    def values(self, *paths: str) -> list[str]:
        """Return each different text at these paths."""
        found = (text_of(element) for path in paths for element in self.elements(path))
        return list(dict.fromkeys(filter(None, found)))

    def value(self, *paths: str) -> str:
        """Return the first text at these paths, or an empty one."""
        return next(iter(self.values(*paths)), "")

    @cached_property
    def _extension(self) -> list[Element]:
        return find_all(self.mets.root, "METS:dmdSec/METS:mdWrap/METS:xmlData//sobekcm:*")

    def extension(self, name: str) -> list[Element]:
        """Return the elements of this name in SobekCM's extension."""
        return [element for element in self._extension if local_name(element) == name]

    def extension_values(self, name: str, child: str = "") -> list[str]:
        """Return the texts of those elements, or of their `child`."""
        path = f"sobekcm:{child}" if child else "."
        return [text for element in self.extension(name) for text in texts(element, path)]

    @cached_property
    def title_info(self) -> Element | None:
        """The titleInfo of the main title: the first without a type, or else the first."""
        titled = [info for info in self.elements("titleInfo") if title_in(info)[1]]
        return next((info for info in titled if not info.get("type")), titled[0] if titled else None)

    @property
    def title(self) -> str:
        """The main title, or an empty string."""
        return "" if self.title_info is None else title_in(self.title_info)[1]

    @property
    def date(self) -> str:
        """The date of issue, or else of creation or of copyright."""
        return self.value("originInfo/dateIssued", "originInfo/dateCreated", "originInfo/copyrightDate")

    @property
    def type(self) -> str:
        """The material type: as stated, or else as typeOfResource suggests."""
        if stated := self.extension_values("Type"):
            return stated[0].replace("_", " ").title()
        resource = self.value("typeOfResource").lower()
        kind = next((name for start, name in _TYPES.items() if resource.startswith(start)), "Mixed Material")
        genres = " ".join(self.values("genre")).lower()
        if kind == "Book" and "newspaper" in genres:
            return "Newspaper"
        if kind == "Book" and ("serial" in genres or "periodical" in genres):
            return "Serial"
        return "Aerial" if kind == "Photograph" and "aerial" in genres else kind

    @property
    def born_digital(self) -> bool:
        """Whether a genre says that it was born digital."""
        return any(re.fullmatch("born.digital", genre.lower()) for genre in self.values("genre"))

    @cached_property
    def languages(self) -> list[str]:
        """MARC's codes, in order."""
        terms = [texts(language, "mods:languageTerm") for language in self.elements("language")]
        return list(dict.fromkeys(code for one in terms for term in one if (code := language_code(term))))

    @property
    def stated_aggregations(self) -> list[str]:
        """The aggregation codes as the METS spells them."""
        return [
            text_of(one) for one in self._extension if local_name(one) in AGGREGATION_TAGS if text_of(one)
        ]

    @property
    def aggregations(self) -> list[str]:
        """The valid aggregation codes, each once, without that of the whole library."""
        codes = map(parse_code, self.stated_aggregations)
        return list(dict.fromkeys(code for code in codes if code and code != WHOLE_LIBRARY))

    @property
    def main_thumbnail(self) -> str:
        """The name of the thumbnail that the METS asks for, or an empty string."""
        return next(iter(self.extension_values("MainThumbnail")), "")

    @property
    def serial(self) -> list[tuple[str, int]]:
        """The label and order of up to five levels."""
        levels = sorted(self.extension("SerialHierarchy"), key=lambda level: _number(level.get("level")))
        found = [(text_of(level), _number(level.get("order"))) for level in levels]
        details = self.elements("relatedItem[@type='series']/part/detail")
        numbers = [(first_text(one, "mods:caption"), first_text(one, "mods:number")) for one in details]
        return (found or [(label or number, _number(number)) for label, number in numbers])[:5]

    @cached_property
    def fields(self) -> dict[str, list[str]]:
        """By the names that Solr has for them."""
        people = self.elements("name")
        others = [info for info in self.elements("titleInfo") if info is not self.title_info]
        places = [one for one in self.elements("originInfo/place/placeTerm") if one.get("type") != "code"]
        found = {
            "alttitle": [title_in(info)[1] for info in others] + self.values("titleInfo/subTitle"),
            "seriestitle": self.values("relatedItem[@type='series']/titleInfo/title"),
            "creator": [name_in(name) for name in people if not is_donor(name)],
            "donor": [name_in(name) for name in people if is_donor(name)],
            "date": [self.date],
            "publisher": self.values("originInfo/publisher") + self.extension_values("Publisher", "Name"),
            "publication_place": [*map(text_of, places), *self.extension_values("Publisher", "PlaceTerm")],
            "edition": self.values("originInfo/edition"),
            "frequency": self.values("originInfo/frequency"),
            "type": [self.type],
            "format": self.values(
                "relatedItem[@type='original']/physicalDescription/extent", "physicalDescription/extent"
            ),
            "language": [*map(language_name, self.languages)] or self.values("language/languageTerm"),
            "abstract": self.values("abstract"),
            "toc": self.values("tableOfContents"),
            "subject": self.values("subject/topic", "subject/occupation", "subject/titleInfo/title")
            + [name_in(name) for name in self.elements("subject/name")],
            "genre": self.values("genre", "subject/genre"),
            "spatial_standard": self.values("subject/geographic"),
            **{
                level: self.values(f"subject/hierarchicalGeographic/{level}")
                for level in ("country", "state", "county", "city")
            },
            "temporal_subject": self.values("subject/temporal") + self.extension_values("Temporal", "period"),
            "audience": self.values("targetAudience"),
            "notes": self.values("note"),
            "identifier": self.values("identifier"),
            "source": self.extension_values("Source", "statement"),
            "holding": self.extension_values("Holding", "statement")
            or self.values("location/physicalLocation")[:1],
            "rights": self.values("accessCondition"),
            "tickler": self.extension_values("Tickler"),
        }
        return {name: kept for name, all_ in found.items() if (kept := [*dict.fromkeys(filter(None, all_))])}

    @property
    def byline(self) -> str:
        """The first three creators and the date, for lists."""
        return ", ".join(filter(None, ["; ".join(self.fields.get("creator", [])[:3]), self.date]))


def _number(text: str | None) -> int:
    return int(text) if text and re.fullmatch(r"\s*[0-9]{1,9}\s*", text) else 0

"""The METS that a row stands for."""

from collections.abc import Iterator, Sequence
from datetime import date
from urllib.parse import quote

from lxml import etree

from tasks.builder import findings, names
from tasks.builder.identifiers import Key
from tasks.builder.intake.sheets.access import row_access
from tasks.builder.intake.sheets.records import RowRecord
from tasks.builder.intake.sheets.values import is_ambiguous_date, iso_day, plain, several
from tasks.builder.languages import language_code
from tasks.builder.mets.document import HREF, METS, PREFIXES, Mets, add, find_all
from tasks.builder.mets.rewriting import add_rights, identify, set_catalogue_facts, set_type
from tasks.builder.xml_files import xml_safe
from tasks.common.findings import Finding
from tasks.common.formats.safe_xml import Element

# The material type, its typeOfResource, and the words for it.
_TYPES = (
    ("Book", "text", "book text pamphlet thesis report"),
    ("Newspaper", "text", "newspaper"),
    ("Serial", "text", "serial periodical journal magazine newsletter"),
    ("Archival", "text", "archival manuscript letter diary document correspondence"),
    ("Map", "cartographic", "map chart plan atlas cartographic"),
    ("Photograph", "still image", "photograph photo image stillimage picture postcard negative slide"),
    ("Aerial", "still image", "aerial aerialphotograph"),
    ("Audio", "sound recording", "audio sound soundrecording oralhistory"),
    ("Video", "moving image", "video film movingimage"),
    ("Artifact", "three dimensional object", "artifact artefact object physicalobject"),
    ("Dataset", "software, multimedia", "dataset data"),
)
_TYPE_OF = {word: (material, resource) for material, resource, words in _TYPES for word in words.split()}


def title_of(row: RowRecord) -> str:
    """Return a row's title. An issue of a serial needs none of its own."""
    if row.get("title") or not row.get("serial"):
        return row.get("title")
    return ", ".join(filter(None, [row.get("serial"), row.get("date")]))


def type_of(row: RowRecord) -> tuple[str, str]:
    """Return the material type of a row's item, and its typeOfResource."""
    word = plain(row.get("type")).replace(" ", "")
    found = _TYPE_OF.get(word) or _TYPE_OF.get(word.removesuffix("s")) or ("Mixed Material", "mixed material")
    return _TYPE_OF["serial"] if row.get("serial") and found[0] != "Newspaper" else found


def mets_of(row: RowRecord, key: Key, today: date) -> Mets:
    """Return the METS of a row. With files it replaces the item, and without it only describes it."""
    mets = Mets(etree.Element(f"{{{METS}}}mets", nsmap=PREFIXES))
    wrap = add(mets.add_section("dmdSec", ID="DMD1"), "METS:mdWrap", MDTYPE="MODS")
    _describe(add(add(wrap, "METS:xmlData"), "mods:mods"), row)
    main = add(mets.add_section("structMap"), "METS:div")
    identify(mets, key)
    set_status(mets, "REPLACEMENT" if row.has_files else "METADATA_UPDATE")
    set_type(mets, type_of(row)[0])
    asked, _ = row_access(row, today)
    set_catalogue_facts(mets, row.collections, asked.visibility or 0, "")
    add_rights(mets, [("embargoEnd", asked.embargo_until)] if asked.embargo_until else [], "SHEET")
    _list_pages(mets, main, row.named_files)
    return mets


def set_status(mets: Mets, status: str) -> None:
    """Give a row's METS its RECORDSTATUS."""
    find_all(mets.root, "METS:metsHdr")[0].set("RECORDSTATUS", status)


def _put(parent: Element, path: str, text: str, **attributes: str) -> Element:
    """Add the elements of a path, and return the first."""
    first, _, rest = path.partition("/")
    if not rest:
        return add(parent, f"mods:{first}", text, **attributes)
    _put(element := add(parent, f"mods:{first}"), rest, text, **attributes)
    return element


def _languages(row: RowRecord) -> list[str]:
    return several(row.get("language").replace(" and ", ";"), also_at=",/&+")


def _describe(mods: Element, row: RowRecord) -> None:
    _put(mods, "titleInfo/title", title_of(row))
    for role in ("creator", "contributor"):
        for name in several(row.get(role)):
            _put(_put(mods, "name/namePart", name), "role/roleTerm", role, type="text")
    material, resource = type_of(row)
    _put(mods, "typeOfResource", resource)
    if genre := row.get("type") or (material if row.get("serial") else ""):
        _put(mods, "genre", genre)
    if row.get("date") or row.get("publisher"):
        _describe_origin(add(mods, "mods:originInfo"), row)
    for language in _languages(row):
        if code := language_code(language):
            _put(mods, "language/languageTerm", code, type="code", authority="iso639-2b")
        else:
            _put(mods, "language/languageTerm", language, type="text")
    if row.get("description"):
        _put(mods, "abstract", row.get("description"))
    for subject in dict.fromkeys([*several(row.get("subject")), *several(row.get("keyword"), also_at=",")]):
        _put(mods, "subject/topic", subject)
    if row.get("serial"):
        _describe_serial(mods, row.get("serial"), iso_day(row.get("date")))
    if row.get("identifier"):
        _put(mods, "identifier", row.get("identifier"), type="local")
    if row.get("rights"):
        _put(mods, "accessCondition", row.get("rights").replace("\n", "; "), type="use and reproduction")


def _describe_origin(origin: Element, row: RowRecord) -> None:
    for publisher in several(row.get("publisher")):
        _put(origin, "publisher", publisher)
    if when := row.get("date"):
        _put(origin, "dateIssued", when, **({"encoding": "w3cdtf"} if iso_day(when) else {}))


def _describe_serial(mods: Element, title: str, day: str) -> None:
    series = add(mods, "mods:relatedItem", type="series")
    _put(series, "titleInfo/title", title)
    if day:
        part, when = add(series, "mods:part"), date.fromisoformat(day)
        for caption, number in ((when.year, when.year), (f"{when:%B}", when.month), (when.day, when.day)):
            _put(_put(part, "detail/caption", str(caption)), "number", str(number))


def _list_pages(mets: Mets, main: Element, files: Sequence[str]) -> None:
    """The images that a cell names are pages in its order: front.jpg comes before back.jpg."""
    pages = {names.page_stem(name): xml_safe(name) for name in files if names.is_page_image(name)}
    if len(pages) < 2:
        return
    group = add(mets.add_section("fileSec"), "METS:fileGrp", USE="reference")
    division = add(main, "METS:div", TYPE="Main", ORDER="1")
    for number, name in enumerate(pages.values(), 1):
        file = add(
            group, "METS:file", ID=f"IMAGE{number}", GROUPID=f"G{number}", MIMETYPE=names.mime_type(name)
        )
        add(file, "METS:FLocat", LOCTYPE="OTHER", OTHERLOCTYPE="SYSTEM").set(HREF, quote(name))
        page = add(
            division, "METS:div", ID=f"PAGE{number}", TYPE="Page", LABEL=f"Page {number}", ORDER=str(number)
        )
        add(page, "METS:fptr", FILEID=f"IMAGE{number}")


def warnings_of(row: RowRecord, today: date) -> Iterator[Finding]:
    """Yield what could not be read of a row that is loaded all the same."""
    subject, when = f"{row.sheet}, row {row.row}", row.get("date")
    if unread := row_access(row, today)[1]:
        yield findings.ACCESS_UNCLEAR.about(subject, f"{' '.join(unread)} So the item is closed.")
    if is_ambiguous_date(when):
        message = f"The date {when} may mean several days, and stays as it was typed. Write it as yyyy-mm-dd."
        yield findings.ROW_WARNING.about(subject, message)
    elif type_of(row)[0] == "Newspaper" and row.get("serial") and not iso_day(when):
        yield findings.ROW_WARNING.about(
            subject, "Its date is not one day, so it is on no day of a calendar."
        )
    for language in _languages(row):
        if not language_code(language):
            message = f"The language {language!r:.60} is unknown to OCR. Give its English name or its code."
            yield findings.ROW_WARNING.about(subject, message)

"""A METS document as a tree. It is edited in place, so whatever we do not know is never lost."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import unquote

from lxml import etree

from tasks.builder.xml_files import attribute, local_name
from tasks.common.formats.safe_xml import BadXmlError, Element, text_of

METS = "http://www.loc.gov/METS/"
MODS = "http://www.loc.gov/mods/v3"
XLINK = "http://www.w3.org/1999/xlink"
SOBEK = "http://sobekrepository.org/schemas/sobekcm/"
PREFIXES = {"METS": METS, "mods": MODS, "sobekcm": SOBEK, "xlink": XLINK}
HREF = f"{{{XLINK}}}href"
ID_REFERENCES = ("DMDID", "ADMID", "FILEID", "STRUCTID")
_OLD_SOBEK = (
    "http://digital.uflib.ufl.edu/metadata/sobekcm/",
    "http://www.uflib.ufl.edu/digital/metadata/ufdc2/",
)
_ORDER = ("metsHdr", "dmdSec", "amdSec", "fileSec", "structMap", "structLink", "behaviorSec")


class PackageClass(StrEnum):
    """What a package asks the builder to do."""

    COMPLETE = "complete"
    PARTIAL = "partial"
    UPDATE = "metadata update"
    DELETE = "delete"
    BIB_LEVEL = "bib level"
    FILES = "folder of files"
    ADDITIONAL_WORK = "additional work"


STATUSES = dict.fromkeys(("", "COMPLETE", "NEW", "REPLACEMENT"), PackageClass.COMPLETE) | {
    "PARTIAL": PackageClass.PARTIAL,
    "METADATA_UPDATE": PackageClass.UPDATE,
    "DELETE": PackageClass.DELETE,
    "BIB_LEVEL": PackageClass.BIB_LEVEL,
}


def find(element: Element, path: str) -> Element | None:
    """Return the first element at a path with our prefixes."""
    return element.find(path, PREFIXES)


def find_all(element: Element, path: str) -> list[Element]:
    """Return the elements at a path with our prefixes."""
    return element.findall(path, PREFIXES)


def texts(element: Element, path: str) -> list[str]:
    """Return each different text at `path` that is not empty."""
    return list(dict.fromkeys(filter(None, map(text_of, find_all(element, path)))))


def first_text(element: Element, path: str) -> str:
    """Return the first text at a path that is not empty, or an empty one."""
    return next(iter(texts(element, path)), "")


def add(parent: Element, name: str, text: str | None = None, /, **attributes: str) -> Element:
    """Append a child with a name like `METS:div`, and return it."""
    prefix, _, local = name.partition(":")
    child = etree.SubElement(parent, f"{{{PREFIXES[prefix]}}}{local}", attributes)
    child.text, child.tail = text, "\n"
    return child


def remove(element: Element) -> None:
    """Take an element out of its tree.

    It is emptied first: lxml takes quadratic time to give a large branch namespaces of its own.
    """
    if (parent := element.getparent()) is not None:
        element.clear()
        parent.remove(element)


def is_url(href: str) -> bool:
    """Return whether an href is an address elsewhere, and not a file of the package."""
    return bool(re.match(r"(?!file:)[a-z][a-z0-9+.-]+://", href.strip(), re.IGNORECASE))


@dataclass(frozen=True, slots=True)
class ListedFile:
    """A file in a METS's fileSec."""

    element: Element
    href: str

    @property
    def spellings(self) -> list[str]:
        """The paths that it may mean. An href is a URI, but most tools write the bare name."""
        path = re.sub(r"^(file:(//)?)?(\./)*", "", self.href.strip().replace("\\", "/"), flags=re.IGNORECASE)
        return [] if is_url(self.href) else list(dict.fromkeys([path, unquote(path)]))


class Mets:
    """A METS document.

    Whichever prefixes and extension namespace it came with, it has today's.
    """

    def __init__(self, root: Element) -> None:
        if root.tag != f"{{{METS}}}mets":
            raise BadXmlError(f"Its root element is not mets in the namespace {METS}.")
        others = {prefix: name for prefix, name in _foreign(root).items() if prefix}
        self.root = etree.Element(root.tag, dict(root.attrib), nsmap=PREFIXES | others)
        _copy_content(root, self.root)
        for before in reversed(list(root.itersiblings(preceding=True))):
            self.root.addprevious(before)
        for after in reversed(list(root.itersiblings())):
            self.root.addnext(after)
        for wrap in find_all(self.root, ".//METS:mdWrap[@OTHERMDTYPE='UFDC']"):
            wrap.set("OTHERMDTYPE", "SOBEKCM")
        self._ids: set[str] | None = None
        self._last_numbers: dict[str, int] = {}

    def header(self, name: str) -> str:
        """Return an attribute of the metsHdr."""
        header = find(self.root, "METS:metsHdr")
        return "" if header is None else header.get(name, "").strip()

    @property
    def status(self) -> str:
        """The header's RECORDSTATUS, in capitals and with underscores."""
        return re.sub("[ -]", "_", self.header("RECORDSTATUS").upper())

    @property
    def package_class(self) -> PackageClass:
        """What the status asks for. With no known status a package is complete."""
        return STATUSES.get(self.status, PackageClass.COMPLETE)

    @property
    def object_id(self) -> str:
        """The OBJID, in capitals."""
        return self.root.get("OBJID", "").strip().upper()

    @property
    def identity(self) -> tuple[str, str]:
        """The BibID and VID as they are given: either may be empty or malformed."""
        bibid, _, vid = (self.object_id or self.header("ID").upper()).partition("_")
        return (
            first_text(self.root, ".//sobekcm:bibDesc/sobekcm:BibID").upper() or bibid,
            first_text(self.root, ".//sobekcm:bibDesc/sobekcm:VID") or vid,
        )

    def files(self) -> list[ListedFile]:
        """Return the files that it lists."""
        found = []
        for element in find_all(self.root, "METS:fileSec//METS:file"):
            location = find(element, "METS:FLocat")
            found.append(ListedFile(element, "" if location is None else location.get(HREF, "")))
        return found

    def structure_maps(self, downloads: bool) -> list[Element]:
        """Return the structMaps of its downloads, or else those of its pages."""
        return [
            element
            for element in find_all(self.root, "METS:structMap")
            if (attribute(element, "TYPE") in ("other", "downloads")) == downloads
        ]

    def leaves(self, downloads: bool = False) -> Iterator[Element]:
        """Yield the pages, or the downloads, in document order."""
        for structure in self.structure_maps(downloads):
            for division in structure.iter(f"{{{METS}}}div"):
                is_last = find(division, "METS:div") is None and find(division, "METS:fptr") is not None
                if is_last or attribute(division, "TYPE") == "page":
                    yield division

    def new_id(self, prefix: str) -> str:
        """Return an ID with this prefix that no element has."""
        if self._ids is None:
            self._ids = {element.get("ID", "") for element in self.root.iter(etree.Element)}
        number = self._last_numbers.get(prefix, 0) + 1
        while f"{prefix}{number}" in self._ids:
            number += 1
        self._last_numbers[prefix] = number
        self._ids.add(f"{prefix}{number}")
        return f"{prefix}{number}"

    def insert_section(self, section: Element) -> Element:
        """Put a copy of it in the root, after the others of its kind."""
        earlier = _ORDER[: _ORDER.index(local_name(section)) + 1]
        places = [index for index, child in enumerate(self.root, 1) if local_name(child) in earlier]
        copied = etree.SubElement(self.root, section.tag, dict(section.attrib), nsmap=_foreign(section))
        self.root.insert(max(places, default=0), copied)
        _copy_content(section, copied)
        copied.tail, self._ids = "\n", None
        return copied

    def add_section(self, name: str, **attributes: str) -> Element:
        """Add an empty section, such as an amdSec, and return it."""
        section = self.insert_section(etree.Element(f"{{{METS}}}{name}", attributes))
        section.text = "\n"
        return section


def file_ids(division: Element) -> list[str]:
    """Return the IDs of the files that a division points to."""
    pointers = [element for pointer in find_all(division, "METS:fptr") for element in pointer.iter("{*}*")]
    return [identifier for element in pointers if (identifier := element.get("FILEID"))]


def _foreign(element: Element) -> dict[str | None, str]:
    ours = {*PREFIXES.values(), *_OLD_SOBEK}
    return {key: name for key, name in element.nsmap.items() if name not in ours and key not in PREFIXES}


def _copy_content(source: Element, target: Element) -> None:
    target.text, target.sourceline = source.text, min(source.sourceline or 0, 65_535)  # type: ignore[misc]
    for child in list(source):
        if isinstance(child.tag, str):
            name = etree.QName(child)
            tag = f"{{{SOBEK}}}{name.localname}" if name.namespace in _OLD_SOBEK else child.tag
            copied = etree.SubElement(target, tag, dict(child.attrib), nsmap=_foreign(child))
            _copy_content(child, copied)
            copied.tail = child.tail
        else:
            target.append(child)

"""A filed SIP as one item of the builder: its identifier, its description, and its pages in their order."""

import hashlib
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from urllib.parse import unquote

from tasks.common.formats import safe_xml
from tasks.common.storage import Location
from tasks.items.model import Item
from tasks.newspapers import layout
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.packaging.sip.mets import read_mets, read_terms_and_labels
from tasks.newspapers.sheet.rules import ProcessingType

_HREF = "{http://www.w3.org/1999/xlink}href"
_TYPES = "|".join(sorted(ProcessingType, key=len, reverse=True))
_NAME = re.compile(rf"[^_]+_[^_]+_(?P<type>{_TYPES})(_(?P<edition>.+?))?__(?P<tail>.*)", re.DOTALL)


class UnsoundSipError(Exception):
    """A filed SIP is not as the ledger has it."""


@dataclass(frozen=True, slots=True)
class Description:
    """What a SIP says of itself. `date` is yyyy-mm-dd, and `policy` the id of Rosetta's access policy."""

    title: str
    serial: str
    date: str
    mmsid: str
    policy: str


def sips_by_identifier(item: Item) -> dict[str, list[str]]:
    """Return the names of an issue's SIPs, by the identifier of the item that each would be.

    The title is no part of it, so a paper that is packaged again under a corrected one replaces its item.
    """
    found = defaultdict(list)
    for name in item.files:
        part = name
        if named := _NAME.fullmatch(name):
            is_numbered = (number := re.fullmatch(r"(.+)(-[0-9]+)", name)) and number[1] in item.files
            tail = number[2] if number and is_numbered else ""
            if named["type"].startswith("supplement"):
                # One paper may have several, which only the rest of the name tells apart.
                tail = f"/{named['tail']}"
            part = "_".join(filter(None, named.group("type", "edition"))) + tail
        found[f"{item.id}/{part}"].append(name)
    return dict(found)


def processing_type(name: str) -> str:
    """Return the processing type in a SIP's name, if it has one."""
    return named["type"] if (named := _NAME.fullmatch(name)) else ""


def read_filed(folder: Location, md5s: dict[str, str], issue: IssueKey) -> tuple[Description, list[str]]:
    """Return a SIP's description, and the paths of its pages in reading order. Raises UnsoundSipError."""
    try:
        data = (folder / layout.METS).read_bytes()
    except FileNotFoundError:
        raise UnsoundSipError(f"{layout.METS} is missing") from None
    if hashlib.md5(data, usedforsecurity=False).hexdigest() != md5s.get(layout.METS):
        raise UnsoundSipError(f"{layout.METS} has changed since it was recorded")
    try:
        pages, terms = _pages(safe_xml.parse(data), md5s), read_terms_and_labels(data)[0]
    except safe_xml.BadXmlError:
        raise UnsoundSipError(f"{layout.METS} cannot be read") from None
    about, day = read_mets(data)[0], _cover_date(terms, issue.day).isoformat()
    serial, named = about.title or issue.code, _NAME.fullmatch(folder.name)
    edition = f" ({named['edition']})" if named and named["edition"] else ""
    return Description(f"{serial}, {day}{edition}", serial, day, about.mmsid, about.access), pages


def _pages(mets: safe_xml.Element, md5s: dict[str, str]) -> list[str]:
    links = {
        file.get("ID"): location.get(_HREF, "").rpartition("/")[2]
        for file in mets.iter("{*}file")
        for location in file.iterchildren("{*}FLocat")
    }
    pages = []
    for identifier in dict.fromkeys(one.get("FILEID") for one in mets.iter("{*}fptr")):
        link = layout.STREAMS + links.get(identifier, "")
        spellings = (unquote(link, errors="surrogateescape"), link)
        if (path := next((one for one in spellings if one in md5s), None)) is None:
            raise UnsoundSipError(f"{link} has no checksum on record")
        pages.append(path)
    if not pages or len(pages) != len(links):
        raise UnsoundSipError(f"{layout.METS} does not give the order of all its pages")
    return pages


def _cover_date(terms: dict[str, str], delivered_for: date) -> date:
    """A naming scheme may shift a title's date. A SIP that is known by its number has none."""
    parts = (
        terms.get(name, "").partition(" ")[0] for name in ("dc:date", "dcterms:available", "dc:coverage")
    )
    with suppress(ValueError, OverflowError):
        return date(*map(int, parts))
    return delivered_for

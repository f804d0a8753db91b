"""A specimen's relationships: those that name its media, and those that name another record."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from tasks.exports.products import ARCHIVE
from tasks.exports.selection.versions import doi_number

KEY = "ods:hasEntityRelationships"
KEYS_READ = ("dwc:relationshipOfResource", "ods:relatedResourceURI", "dwc:relatedResourceID")
SOURCE = "dcterms:source"  # of a media record, such as the image that it was cut from
RESOLVER = "https://doi.org/"
_TO_MEDIA, _TO_SPECIMEN = "hasDigitalMedia", "hasdigitalspecimen"
_RESOLVED = re.compile(r"doi\.org/|hdl\.handle\.net/|^(?:info:)?doi[:/] ?", re.IGNORECASE)
_IN_AN_ADDRESS = re.compile(r"/(10\.\d{4,9}/[^?#]+)")


class Links(NamedTuple):
    """A specimen's relationships: the ids of its `media` as it spells them, and the `others`."""

    media: set[str]
    others: list[Any]


def links_of(record: Any) -> Links:
    """Sort a specimen's relationships."""
    media, others, unwritten = set(), [], _unwritten()
    for link in record.ods_hasEntityRelationships or ():
        if (kind := link.dwc_relationshipOfResource) in unwritten:
            continue
        if kind == _TO_MEDIA or (kind and kind.strip().lower() == _TO_MEDIA.lower()):
            media.add(
                (link.ods_relatedResourceURI or "").strip() or (link.dwc_relatedResourceID or "").strip()
            )
        else:
            others.append(link)
    return Links(media, others)


def specimens_of(media: Any) -> set[str]:
    """Return the ids of the specimens that a media record says it shows."""
    return {
        (link.ods_relatedResourceURI or "").strip() or (link.dwc_relatedResourceID or "").strip()
        for link in media.ods_hasEntityRelationships or ()
        if (link.dwc_relationshipOfResource or "").strip().lower() == _TO_SPECIMEN
    }


@cache
def _unwritten() -> frozenset[str]:
    [skip] = ARCHIVE.tables["ResourceRelationship"].skips
    return frozenset(skip.argument.split("|")) - {_TO_MEDIA}


def address_of(identifier: str) -> str:
    """Return one spelling of a record's id, whether it is bare or not, in any letter case."""
    if identifier.startswith(RESOLVER) and "%" not in identifier:
        return RESOLVER + identifier[len(RESOLVER) :].upper()
    return RESOLVER + (bare_doi(identifier) or identifier).upper()


def spellings(identifier: str) -> set[str]:
    """Return the ids that a record may have in an index, which tells one letter case from another."""
    return {identifier, RESOLVER + (bare_doi(identifier) or identifier), address_of(identifier)}


def bare_doi(text: str) -> str:
    """Return the DOI that a text may be, without its resolver. Another address gives none."""
    text = _RESOLVED.split(unquote(text.strip()))[-1]
    if "://" in text:
        text = found[1] if (found := _IN_AN_ADDRESS.search(text)) else ""
    return text.rstrip("/") if "/" in text else ""


@lru_cache(maxsize=4096)
def doi_numbers(text: str | None) -> tuple[int, ...]:
    """Return the `doi_number`s of the specimen and of the media that a text could name."""
    doi = bare_doi(text) if text else ""
    return (doi_number(doi, False), doi_number(doi, True)) if doi else ()


def named_by(link: Any) -> tuple[int, ...]:
    """Return the `doi_numbers` of a relationship's other end."""
    return doi_numbers(link.ods_relatedResourceURI) + doi_numbers(link.dwc_relatedResourceID)


def drop_withdrawn(record: Any, is_withdrawn: Callable[[int], bool]) -> int:
    """Take out the relationships whose rows would name a withdrawn record, and return how many."""
    gone = {id(link) for link in links_of(record).others if any(map(is_withdrawn, named_by(link)))}
    if gone:
        links = record.ods_hasEntityRelationships
        record.ods_hasEntityRelationships = [link for link in links if id(link) not in gone]
    return len(gone)

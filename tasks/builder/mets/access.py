"""Who a METS says may see its item, and from when."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import reduce

from tasks.builder.mets.document import Mets
from tasks.builder.mets.openings import last_day, opening_day
from tasks.builder.mets.restrictions import (
    EMBARGO_END,
    elements_named,
    embargo_terms,
    kind_of,
    premis_embargoes,
)
from tasks.common.dates import parse_date
from tasks.common.formats.safe_xml import text_of

PUBLIC, PRIVATE, CAMPUS = 0, -1, 1
LARGEST_MASK = 2**31 - 1
_OPENAIRE_EMBARGO = re.compile(r"info:eu-repo/date/embargoEnd/(\S+)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Access:
    """What a METS asks for. `visibility` is None where it is silent.

    `embargo_until` is the first day on which the embargo no longer applies, as yyyy-mm-dd. Limits that are
    `of_a_row` of a metadata sheet may be lifted by a later row.
    """

    visibility: int | None = None
    dark: bool = False
    embargo_until: str = ""
    embargo_visibility: int = PRIVATE
    of_a_row: bool = False


def stated_access(mets: Mets, today: date) -> Access:
    """Read the access of a METS. Raises ValueError where it cannot be read: a guess could publish it."""
    visibility = None
    for text in _texts(mets, "visibilityrestrictions"):
        visibility = narrower(visibility or PUBLIC, parse_visibility(text))
    codes = {code.lower() for code in _texts(mets, "accesscode")} - {"public"}
    for code in codes - {"campus", "private"}:
        raise ValueError(f"{code!r:.60} is not an accessCode")
    ends = [_embargo_end(text, today) for text in _texts(mets, EMBARGO_END)]
    # An accessCode beside an embargo says who may see the item until that ends.
    lasting = set() if ends else codes
    if "campus" in lasting and "private" not in lasting:
        visibility = visibility or CAMPUS
    others = [end for end in _other_embargoes(mets) if end >= today]
    running = [end for end in ends if end >= today] + others
    meanwhile = CAMPUS if codes == {"campus"} and not others else PRIVATE
    return Access(visibility, "private" in lasting, max(running).isoformat() if running else "", meanwhile)


def _other_embargoes(mets: Mets) -> Iterator[date]:
    yield from premis_embargoes(mets)
    for text in _texts(mets, "date"):
        yield from map(parse_date, _OPENAIRE_EMBARGO.findall(text))
    yield from filter(None, map(opening_day, _texts(mets, "available")))
    yield from filter(None, map(last_day, embargo_terms(mets)))
    # MODS and DataCite give a date its meaning in an attribute.
    for element in elements_named(mets.root, "date(other)?"):
        if re.search("embargo|^available", kind_of(element)) and (day := opening_day(text_of(element))):
            yield day
    starts = (element.get("start_date", "") for element in elements_named(mets.root, "freetoread"))
    yield from filter(None, map(opening_day, starts))
    yield from filter(None, map(opening_day, _texts(mets, "dissdelayedrelease")))


def _embargo_end(text: str, today: date) -> date:
    """Its day need not be certain once it is certainly over."""
    last = last_day(text)
    return last if last and last < today else parse_date(text)


def _texts(mets: Mets, name: str) -> list[str]:
    return list(filter(None, map(text_of, elements_named(mets.root, name))))


def narrowest(all_asked: Iterable[Access]) -> Access:
    """Return the access that lets in only those whom all of these let in."""
    asked = list(all_asked)
    visibilities = [one.visibility for one in asked if one.visibility is not None]
    embargoes = [one for one in asked if one.embargo_until]
    return Access(
        reduce(narrower, visibilities) if visibilities else None,
        any(one.dark for one in asked),
        max((one.embargo_until for one in embargoes), default=""),
        reduce(narrower, [one.embargo_visibility for one in embargoes] or [PRIVATE]),
    )


def narrower(one: int, other: int) -> int:
    """Return the visibility that lets in only those whom both let in."""
    if PUBLIC in (one, other):
        return one or other
    return PRIVATE if PRIVATE in (one, other) else one & other or PRIVATE


def parse_visibility(text: str) -> int:
    """Read public, private, campus or a mask of IP ranges. Raises ValueError."""
    word = text.strip().lower()
    named = {"public": PUBLIC, "private": PRIVATE, "campus": CAMPUS}
    if word in named:
        return named[word]
    if re.fullmatch("-?[0-9]{1,10}", word) and int(word) <= LARGEST_MASK:
        return max(int(word), PRIVATE)
    raise ValueError(f"{text!r:.60} is not public, private or a mask of IP ranges")

"""Where the pages for browsing are. Items' pages link to them, so a name depends on nothing but its value."""

import re
import unicodedata
from typing import NamedTuple

from tasks.builder.catalogue import LONGEST_VALUE
from tasks.common.text import digest

BROWSE = "browse"
_LONGEST_SLUG = 40


class HeadingKind(NamedTuple):
    """A field that the library is browsed by."""

    field: str
    plural: str


HEADING_KINDS = (HeadingKind("subject", "subjects"), HeadingKind("creator", "creators"))


def sort_key(value: str) -> str:
    """Return a value without case, accents or leading punctuation."""
    plain = "".join(one for one in unicodedata.normalize("NFKD", value) if not unicodedata.combining(one))
    return re.sub(r"^\W+", "", plain.casefold())


def heading_page(kind: HeadingKind, value: str) -> str:
    """Return the page of a subject or a creator. Its case and a final full stop make no difference."""
    same = unicodedata.normalize("NFC", value[:LONGEST_VALUE]).casefold().rstrip(". ")
    slug = "-".join(re.findall("[a-z0-9]+", sort_key(same)))[:_LONGEST_SLUG]
    return f"{BROWSE}/{kind.plural}/{slug}-{digest(same)[:12]}.html"


def calendar_page(bibid: str, year: str | None = None) -> str:
    """Return the page of a serial's year, which is empty for undated issues, or without one its latest."""
    return f"{BROWSE}/serials/{bibid}{'' if year is None else '-' + (year or 'undated')}.html"


def collection_page(code: str) -> str:
    """Return the page of an aggregation."""
    return f"collections/{code.lower()}.html"

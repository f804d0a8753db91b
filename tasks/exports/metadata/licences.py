"""The three licences under which GBIF takes a dataset, and how people spell them."""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Licence(NamedTuple):
    """A licence, with its SPDX `identifier`. Licences sort from the freest to the strictest."""

    strictness: int
    identifier: str
    title: str
    url: str


_SITE = "http://creativecommons.org"  # as GBIF's own tools spell it
CC0 = Licence(0, "CC0-1.0", "Public Domain (CC0 1.0)", f"{_SITE}/publicdomain/zero/1.0/legalcode")
CC_BY = Licence(
    1, "CC-BY-4.0", "Creative Commons Attribution (CC-BY) 4.0 License", f"{_SITE}/licenses/by/4.0/legalcode"
)
CC_BY_NC = Licence(
    2,
    "CC-BY-NC-4.0",
    "Creative Commons Attribution Non Commercial (CC-BY-NC) 4.0 License",
    f"{_SITE}/licenses/by-nc/4.0/legalcode",
)
CHOICES = "CC0-1.0, CC-BY-4.0 or CC-BY-NC-4.0"

_ADDRESS = re.compile(r"https?://(?:www\.)?(?:creativecommons|spdx)\.org/(?:licenses|publicdomain)/(\S+)")
_FILLER = re.compile(
    r"creative ?commons|\bcc|international|universal|licen[cs]e|legalcode\S*|deed\S*|\.html|public ?domain"
    r"|dedication|[^a-z0-9]"
)
_WORDS = {"attribution": "by", "noncommercial": "nc", "zero": "0"}
# A name may be followed by its abbreviation, as in the titles above.
_SPELLINGS = {
    CC0: re.compile(r"(0(10)?){1,2}"),
    CC_BY: re.compile(r"(by(40)?){1,2}"),
    CC_BY_NC: re.compile(r"(bync(40)?){1,2}"),
}


def recognised(text: str) -> Licence | None:
    """Return the licence that an address, identifier or name means. Another version is another licence."""
    text = text.lower()
    if address := _ADDRESS.fullmatch(text.strip()):
        text = address[1]
    elif "cc" not in text and "creative" not in text:
        return None
    text = _FILLER.sub("", text.replace("_", " "))
    for word, short in _WORDS.items():
        text = text.replace(word, short)
    return next((licence for licence, spelling in _SPELLINGS.items() if spelling.fullmatch(text)), None)


def covering(texts: Iterable[str]) -> Licence | None:
    """Return the strictest of these licences, or None if one is not GBIF's."""
    found = [recognised(text) for text in texts]
    return max(filter(None, found)) if found and all(found) else None

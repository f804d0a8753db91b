"""Matches scientific names with or without their authorship.

A listed name has one key. A record's text has every key that it could mean, since to miss one is the worse
fault.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

NameKey = tuple[str, ...]
"""A higher taxon; or a genus and its epithets. They are in lower case, and have no accents or hyphens."""

_LIGATURES = str.maketrans({"\u00d7": " ", "\u00e6": "ae", "\u0153": "oe", "\u00ad": "", "\u200b": ""})
_LETTERS = re.compile(r"[^\W\d_]+")
_WORD = re.compile(rf"{_LETTERS.pattern}\.?")
_MARKUP = re.compile(r"</?[a-zA-Z]+>")
_BRACKETS = re.compile(r"\([^)]*\)")
_RANKS = frozenset(
    [
        "subsp",
        "ssp",
        "subspecies",
        "var",
        "variety",
        "subvar",
        "f",
        "fo",
        "forma",
        "form",
        "nothosubsp",
        "morph",
        "ab",
    ]
)
_QUALIFIERS = frozenset(
    [
        "x",
        "cf",
        "aff",
        "nr",
        "sp",
        "spp",
        "species",
        "indet",
        "agg",
        "group",
        "complex",
        "sensu",
        "lato",
        "stricto",
        "s",
        "l",
        "str",
    ]
)
_IN_AUTHORSHIP = frozenset(
    [
        "ex",
        "et",
        "and",
        "in",
        "al",
        "fil",
        "de",
        "del",
        "della",
        "den",
        "der",
        "di",
        "du",
        "da",
        "dos",
        "la",
        "le",
        "van",
        "von",
        "ter",
        "zur",
        "d",
        "auct",
        "non",
        "nec",
        "hort",
        "emend",
        "nom",
        "nud",
    ]
)
_RANK_FIRST = re.compile(r"^(?:kingdom|phylum|class|order|(?:sub|super)?family|tribe|genus)\b[: ]+", re.I)


def _plain(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text.translate(_LIGATURES))
        text = "".join(one for one in text if not unicodedata.combining(one))
    return text.replace("-", "")


def _words(text: str) -> list[str]:
    return _WORD.findall(_plain(text))


def words_in(text: str) -> list[str]:
    """Return a text's words as keys have them."""
    return _LETTERS.findall(_plain(text).casefold())


def leading_words(text: str) -> list[str]:
    """Return the first word of each name in a list of them, such as "Plantae | Orchidaceae"."""
    return [genus_in(part) for part in re.split("[|;:>]", text)]


def _folded(word: str) -> str:
    return word.rstrip(".").casefold()


def listed_key(name: str) -> NameKey:
    """Return the key of a name in a list. It is empty if the text has no name."""
    name = _RANK_FIRST.sub("", _MARKUP.sub("", name).strip())
    words = _words(_BRACKETS.sub(" ", name))
    if name.isupper():
        words = [*map(str.lower, words)]
    words = [word for at, word in enumerate(words) if at or _folded(word) != "x"]
    key, is_after_rank, is_in_authorship = [*map(_folded, words[:1])], False, False
    for word in words[1:]:
        folded = _folded(word)
        if folded in _RANKS or folded in _QUALIFIERS:
            is_after_rank = folded in _RANKS
        elif folded in _IN_AUTHORSHIP or not word[0].islower() or word.endswith("."):
            is_in_authorship, is_after_rank = True, False
        elif is_after_rank or not is_in_authorship:
            key.append(folded)
            # In capitals, a third word may be an author as well as a subspecies.
            is_in_authorship, is_after_rank = is_in_authorship or name.isupper(), False
    return tuple(key[:2] + key[2:][-1:])


def keys_in(text: str) -> Iterator[NameKey]:
    """Yield the key of every taxon that a text may name, such as "det. 1950: Orchis simia x militaris"."""
    for part in text.split("|"):
        words = _words(part)
        folded, has_one_case = [*map(_folded, words)], part.islower() or part.isupper()
        for at, genus in enumerate(folded):
            if not at or has_one_case or words[at][0].isupper():
                yield (genus,)
                for second, epithet in enumerate(folded[at + 1 : at + 12], at + 1):
                    yield genus, epithet
                    yield from ((genus, epithet, lower) for lower in folded[second + 1 : second + 12])


def species_in(text: str) -> set[NameKey]:
    """Return the keys of the species that stand in a text, such as "Fen orchid (Liparis loeselii)"."""
    pairs = pairwise(_words(_MARKUP.sub("", text)))
    return {(_folded(one), _folded(other)) for one, other in pairs if one[0].isupper() and other.islower()}


def genus_in(name: str) -> str:
    """Return the first word of a name, as a key has it."""
    return "".join(listed_key(name)[:1])

"""Tells which words are plainly other spellings of one another."""

import re
from collections import defaultdict
from collections.abc import Iterable

from rapidfuzz import process
from rapidfuzz.distance import OSA

_SOUNDS = {"ae": "e", "oe": "e", "ue": "u", "ph": "f", "th": "t", "rh": "r", "y": "i", "j": "i", "k": "c"}
_SOUND = re.compile("|".join(_SOUNDS))
_DOUBLED = re.compile(r"(.)\1+")
_GENDER = re.compile(r"(?<=...)(?:us|um|is|on|ae|a|e|i)$")
# One letter sets these apart, and they are different words.
_DISTINCT = (("micr", "macr"), ("idae", "inae"), ("iinae", "iini"))
_SHORTEST_WITH_A_SLIP, _SHORTEST_WITH_ANY_SLIP, _SHORTEST_WITH_TWO_SLIPS = 5, 7, 7


def _sound(word: str) -> str:
    return _DOUBLED.sub(r"\1", _SOUND.sub(lambda found: _SOUNDS[found[0]], word))


def _stem(word: str) -> str:
    return _sound(_GENDER.sub("", word)).removesuffix("i")


def is_a_slip(one: str, other: str) -> bool:
    """Return whether one letter is wrong, missing or out of order. Short words differ so by right."""
    shortest = _SHORTEST_WITH_A_SLIP if one[:1] == other[:1] else _SHORTEST_WITH_ANY_SLIP
    if max(len(one), len(other)) < shortest or OSA.distance(one, other, score_cutoff=1) != 1:
        return False
    return all(one.replace(*pair) != other.replace(*pair) for pair in _DISTINCT)


def _shortened(word: str) -> set[str]:
    """Return a word, and what is left of it without each letter. Words one slip apart share one of these."""
    return {word, *(word[:at] + word[at + 1 :] for at in range(len(word)))}


class Vocabulary:
    """Genera and epithets in lower case, indexed to find those that a word may be a misspelling of."""

    def __init__(self, genera: Iterable[str], epithets: Iterable[str]) -> None:
        self._by_letters: dict[str, set[str]] = defaultdict(set)
        self._by_sound: dict[str, set[str]] = defaultdict(set)
        self._by_stem: dict[str, set[str]] = defaultdict(set)
        self._known: dict[str, tuple[str, ...]] = {}
        for word in (epithets := set(epithets)):
            self._by_stem[_stem(word)].add(word)
        words = epithets.union(genera)
        self._long = [word for word in words if len(word) >= _SHORTEST_WITH_TWO_SLIPS]
        self._further: dict[str, tuple[str, ...]] = {}
        for word in words:
            self._by_sound[_sound(word)].add(word)
            for letters in _shortened(word):
                self._by_letters[letters].add(word)

    def close_to(self, word: str) -> tuple[str, ...]:
        """Return the other words that sound the same, are one slip away, or differ only in gender."""
        if word not in self._known:
            sharing = (one for letters in _shortened(word) for one in self._by_letters.get(letters, ()))
            close = {one for one in sharing if is_a_slip(word, one)}
            close.update(self._by_sound.get(_sound(word), ()), self._by_stem.get(_stem(word), ()))
            self._known[word] = tuple(close - {word})
        return self._known[word]

    def two_slips_from(self, word: str) -> tuple[str, ...]:
        """Return the long words that are two slips away, as many real names are too."""
        if word not in self._further:
            near = process.extract(word, self._long, scorer=OSA.distance, score_cutoff=2, limit=None)
            self._further[word] = tuple(one for one, slips, _ in near if slips == 2)
        return self._further[word]

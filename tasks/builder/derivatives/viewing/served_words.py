"""Keeps a page's boxes to the text that is served, which may have been supplied, corrected or redacted.

Every word that comes out of here is one of that text, and so has been through the gate.
"""

import re
import statistics
from collections.abc import Iterator, Sequence
from functools import cached_property

from tasks.builder.derivatives.viewing.word_boxes import HYPHENS, Word
from tasks.builder.screening.words import UNSPACED, words_in

_CHUNK = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_BROKEN = re.compile(rf"(?<=[^\W\d_])[{HYPHENS}][ \t]*\r?\n\s*")
# A longer run that differs is other words, and not a misreading.
_LONGEST_CORRECTION = 4
_ANCHOR_WORDS, _SHARE_OF_SLACK = 3, 0.2


def _letters(text: str) -> str:
    return "".join(words_in(text))


def _chunks(text: str) -> list[str]:
    return [chunk for chunk in _CHUNK.findall(_BROKEN.sub("", text)) if _letters(chunk)]


def _split(word: Word) -> Iterator[Word]:
    """Yield each word of a box that has several, with its share of the box."""
    found = list(_CHUNK.finditer(word.text))
    if len(found) == 1 or len(word.boxes) > 1:
        yield word
        return
    x, y, width, height = word.boxes[0]
    for chunk in found:
        start, share = chunk.start() / len(word.text), len(chunk[0]) / len(word.text)
        is_column = height > width
        box = (x, y + start * height, width, share * height)
        yield Word(chunk[0], (box if is_column else (x + start * width, y, share * width, height),))


class ServedText:
    """The served text of a page, or of a whole PDF."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _all_letters(self) -> str:
        return _letters(self._text)

    @cached_property
    def _words(self) -> list[str]:
        return _chunks(self._text)

    @cached_property
    def _keys(self) -> list[str]:
        return list(map(_letters, self._words))

    @cached_property
    def _places(self) -> dict[tuple[str, ...], int]:
        """Where each run of a few words starts."""
        runs = zip(*(self._keys[start:] for start in range(_ANCHOR_WORDS)), strict=False)
        return {run: place for place, run in enumerate(runs)}

    def has_passage(self, passage: str) -> bool:
        """Return whether it has all of a passage, in one run."""
        return _letters(passage) in self._all_letters

    def on_its_page(self, found: Sequence[Word]) -> list[Word]:
        """Return the words of a page's text in the boxes that were found on that page."""
        words = [part for word in found for part in _split(word)]
        if _letters(" ".join(word.text for word in words)) == self._all_letters:
            return [word for word in words if _letters(word.text) or word.text in self._text]
        return self._aligned(words, 0, len(self._words))

    def on_one_of_its_pages(self, found: Sequence[Word]) -> list[Word]:
        """Return those words of a PDF's text that stand in the boxes of one of its pages."""
        words = [part for word in found for part in _split(word)]
        if self.has_passage(" ".join(word.text for word in words)):
            return words
        keys = [key for word in words if (key := _letters(word.text))]
        runs = (tuple(keys[start : start + _ANCHOR_WORDS]) for start in range(len(keys)))
        starts = [self._places[run] - start for start, run in enumerate(runs) if run in self._places]
        if not starts:
            return []
        start, slack = statistics.median_low(starts), round(_SHARE_OF_SLACK * len(keys))
        return self._aligned(words, max(0, start - slack), start + len(keys) + slack)

    def _aligned(self, words: Sequence[Word], start: int, stop: int) -> list[Word]:
        from rapidfuzz.distance import Indel

        words = [word for word in words if _letters(word.text)]
        served, placed, ends = self._words[start:stop], list[Word](), (0, 0)
        *runs, last = Indel.opcodes(
            [_letters(word.text) for word in words], self._keys[start:stop]
        ).as_matching_blocks()
        for run in (*runs, last) if runs else ():
            placed += _corrected(words[ends[0] : run.a], served[ends[1] : run.b])
            ends = run.a + run.size, run.b + run.size
            pairs = zip(words[run.a : ends[0]], served[run.b : ends[1]], strict=True)
            placed += [Word(said, word.boxes) for word, said in pairs]
        return placed


def _corrected(misread: Sequence[Word], right: Sequence[str]) -> Iterator[Word]:
    """Yield the words of a short correction, in the boxes of those that they replace."""
    if not (misread and right) or max(len(misread), len(right)) > _LONGEST_CORRECTION:
        return
    if len(misread) == len(right):
        yield from (Word(said, word.boxes) for word, said in zip(misread, right, strict=True))
    elif len(right) == 1:
        yield Word(right[0], tuple(box for word in misread for box in word.boxes))
    elif len(misread) == 1 and len(boxes := misread[0].boxes) == len(right):
        yield from (Word(said, (box,)) for said, box in zip(right, boxes, strict=True))
    elif len(misread) == 1:
        yield from _split(Word(" ".join(right), boxes[:1]))


def without_boxes(text: str, boxed: Sequence[str]) -> list[str]:
    """Return the words of a page's text that are in none of its boxes."""
    if _letters(" ".join(boxed)) == _letters(text):
        return []
    known = set(map(_letters, boxed))
    return [word for word in _chunks(text) if _letters(word) not in known]

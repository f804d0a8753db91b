"""Works out which of a segment's texts have each word, and each pair of neighbouring words.

Texts are numbered from 0, through all the segment's items. Sorted numbers are stored as their differences.
"""

import itertools
import zlib
from array import array
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from tasks.builder.web.search.entries import SearchEntry
from tasks.builder.web.search.words import folded, printed_words, words_of

WEIGHTS, PAIR_BITS, POSITIONS = 8, 28, 64
# A block is fetched whole for one word, from every segment. These make it 8 to 12 kB, once compressed.
_WORD_BLOCK_BYTES, _PAIRS_A_BLOCK = 17_000, 3_000
# BM25, with a fixed usual length, so that no weight depends on the other texts.
_SATURATION, _USUAL_WORDS = 1.2, 300
_IN_DESCRIPTION = 3

Numbers = NDArray[np.int64]
WordBlock = list[tuple[str, list[int]]]


class _Numbering(dict[str, tuple[int, ...]]):
    """The numbers of the folded words that each stretch between spaces stands for."""

    def __init__(self) -> None:
        self.words: dict[str, int] = {}

    def __missing__(self, stretch: str) -> tuple[int, ...]:
        words = self.words
        numbers = [
            words.setdefault(word, len(words)) for one in printed_words(stretch) for word in folded(one)
        ]
        return self.setdefault(stretch, tuple(numbers))


class Postings:
    """The words of some entries."""

    def __init__(self, entries: Sequence[SearchEntry]) -> None:
        numbering, occurrences, ends = _Numbering(), array("i"), [0]
        for text in (text for entry in entries for text in entry.texts):
            numbers = map(numbering.__getitem__, text.content.split(" "))
            occurrences.extend(itertools.chain.from_iterable(numbers))
            ends.append(len(occurrences))
        # In the order in which JavaScript compares strings.
        self._words = sorted(numbering.words, key=lambda word: word.encode("utf-16-be"))
        ranks = np.argsort([numbering.words[word] for word in self._words])
        self._ranks = ranks[np.frombuffer(occurrences, np.intc)]
        self._lengths, self._total = np.diff(ends), len(ends) - 1
        self._texts = np.repeat(np.arange(self._total), self._lengths)
        self._descriptions = np.cumsum([0, *(len(entry.texts) for entry in entries[:-1])])
        self._in_titles = {
            ranks[numbering.words[word]] * self._total + number: _title_weight(len(title))
            for number, entry in zip(self._descriptions, entries, strict=True)
            for title in [words_of(entry.title)]
            for word in title
        }

    def word_blocks(self) -> Iterator[WordBlock]:
        """Yield the words in order, each with a number for each of its texts: gap * WEIGHTS + weight."""
        keys, counts = np.unique(self._ranks * self._total + self._texts, return_counts=True)
        ranks, texts = np.divmod(keys, self._total)
        damping = _SATURATION * (1 + self._lengths[texts] / _USUAL_WORDS) / 2
        weights = np.ceil((WEIGHTS - 1) * counts / (counts + damping)).astype(np.int64)
        weights[np.isin(texts, self._descriptions)] = _IN_DESCRIPTION
        weights[keys.searchsorted(list(self._in_titles))] = list(self._in_titles.values())
        starts = ranks.searchsorted(np.arange(len(self._words) + 1))
        gaps = np.diff(texts, prepend=0)
        gaps[starts[:-1]] = texts[starts[:-1]]
        numbers, block, size = gaps * WEIGHTS + weights, WordBlock(), 0
        for word, (start, end) in zip(self._words, itertools.pairwise(starts.tolist()), strict=True):
            if size > _WORD_BLOCK_BYTES:
                yield block
                block, size = [], 0
            block.append((word, numbers[start:end].tolist()))
            size += len(word) + 8 + 4 * (end - start)
        yield block

    def pair_blocks(self) -> Iterator[list[int]]:
        """Yield blocks that share the range of hashes evenly.

        Each pair is (hash * texts + text) * POSITIONS + position. Positions wrap round, and hashes collide,
        so the browser confirms a phrase in the text before it shows it.
        """
        hashes = np.array([zlib.crc32(word.encode()) for word in self._words], np.uint32)[self._ranks]
        starts = np.flatnonzero(self._texts[:-1] == self._texts[1:])
        pairs = _pair_hashes(hashes[starts], hashes[starts + 1])
        numbers = np.sort((pairs * self._total + self._texts[starts]) * POSITIONS + starts % POSITIONS)
        count = len(numbers) // _PAIRS_A_BLOCK + 1
        blocks = (numbers // (self._total * POSITIONS) * count) >> PAIR_BITS
        for block in np.split(numbers, blocks.searchsorted(np.arange(1, count))):
            yield np.diff(block, prepend=0).tolist()


def _pair_hashes(firsts: NDArray[np.uint32], seconds: NDArray[np.uint32]) -> Numbers:
    mixed = (firsts * np.uint32(0x9E3779B1) + seconds) * np.uint32(0x85EBCA6B)
    return (mixed >> (32 - PAIR_BITS)).astype(np.int64)


def _title_weight(length: int) -> int:
    """A word says more about a short title."""
    return max(_IN_DESCRIPTION + 1, WEIGHTS - 1 - length // 4)

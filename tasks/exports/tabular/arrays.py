"""Rows as Arrow columns of text, and the operations on them that the rest of this package shares."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Texts: TypeAlias = Any
"""An Arrow array of text, in which an absent value is empty and never null."""
Mask: TypeAlias = NDArray[np.bool_]
Positions: TypeAlias = NDArray[np.int64]
DECIMAL = r"^-?[0-9]+(\.[0-9]+)?$"


def mask_of(booleans: Any) -> Mask:
    """Return Arrow's booleans as a mask."""
    mask: Mask = booleans.to_numpy(zero_copy_only=False)
    return mask


def _offsets(texts: Texts) -> NDArray[np.int32]:
    return np.frombuffer(texts.buffers()[1], np.int32)[texts.offset : texts.offset + len(texts) + 1]


def bytes_of(texts: Texts) -> NDArray[np.uint8]:
    """Return the bytes of all the texts, end to end and without a copy."""
    if not len(texts):
        return np.empty(0, np.uint8)
    offsets = _offsets(texts)
    return np.frombuffer(texts.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]


def are_filled(texts: Texts) -> Mask:
    """Return which texts are not empty."""
    return np.diff(_offsets(texts)) > 0 if len(texts) else np.empty(0, bool)


def has_control_bytes(texts: Texts) -> bool:
    """Return whether some text has a tab, a line break or another character below the space."""
    return bool(bytes_of(texts).min(initial=0xFF) < ord(" "))


def trimmed(texts: Texts) -> Texts:
    """Return the texts without white space around them. Most columns have none, which is quicker to see."""
    if not len(data := bytes_of(texts)):
        return texts
    offsets = _offsets(texts) - _offsets(texts)[0]
    # As signed bytes, those of any other white space than ASCII's are below the space too.
    ends = (data.view(np.int8).take(at, mode="clip").min() for at in (offsets, offsets - 1))
    return pc.utf8_trim_whitespace(texts) if min(ends) <= ord(" ") else texts


def listed(texts: Texts) -> list[Any]:
    """Return an array's values as Python's. It is several times as quick as `to_pylist`."""
    values: list[Any] = texts.to_numpy(zero_copy_only=False).tolist()
    return values


def by_distinct(texts: Texts, function: Callable[[str], Any]) -> tuple[list[Any], NDArray[np.int32]]:
    """Call a function once for each distinct text. Return the results, and which of them each row has."""
    encoded = texts.dictionary_encode()
    return [*map(function, listed(encoded.dictionary))], encoded.indices.to_numpy()


def where(texts: Texts, test: Callable[[str], object]) -> Mask:
    """Return which texts pass a test."""
    results, indices = by_distinct(texts, test)
    mask: Mask = np.array([*map(bool, results)], bool)[indices]
    return mask


def respelt(texts: Texts, spell: Callable[[str], str]) -> Texts:
    """Return what a function makes of each text."""
    results, indices = by_distinct(texts, spell)
    return pa.array(results, pa.string()).take(indices)


def replaced(texts: Texts, mask: Mask, values: Iterable[str] | Texts) -> Texts:
    """Return the texts with new values, in order, where the mask is true."""
    new = values if isinstance(values, pa.Array) else pa.array(values, pa.string())
    return pc.replace_with_mask(texts, pa.array(mask), new) if len(new) else texts


def numbers(texts: Texts) -> NDArray[np.float64]:
    """Return the texts' values, and NaN for any that is no plain decimal."""
    sound = pc.if_else(pc.match_substring_regex(texts, DECIMAL), texts, None)
    values: NDArray[np.float64] = sound.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return values


@dataclass
class Rows:
    """Rows of one table, as `columns` by term. `numbers` are those that the user's editor shows.

    The rows of a further table have `owners`: the position of each one's record.
    """

    columns: dict[str, Texts]
    numbers: Positions
    owners: Positions

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, term: str) -> Texts:
        """Return a column, which is empty if the table lacks it."""
        return self.columns[term] if term in self.columns else pa.repeat("", len(self))

    def either(self, term: str, otherwise: str) -> Texts:
        """Return each row's value of a term, or else that of another."""
        return pc.if_else(are_filled(self[term]), self[term], self[otherwise])

    def take(self, chosen: Mask | Positions) -> "Rows":
        """Return some of the rows."""
        if chosen.dtype == bool and chosen.all():
            return self
        at = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        columns = {term: texts.take(at) for term, texts in self.columns.items()}
        return Rows(columns, self.numbers[at], self.owners[at])

    def each(self) -> Iterator[dict[str, str]]:
        """Yield the values of each row, without the empty ones."""
        for values in zip(*map(listed, self.columns.values()), strict=True):
            yield {term: value for term, value in zip(self.columns, values, strict=True) if value}

    def update(self, mask: Mask, rows: list[Mapping[str, str]], terms: Iterable[str]) -> None:
        """Give the rows where the mask is true new values of these terms."""
        for term in terms:
            self.columns[term] = replaced(self[term], mask, [row.get(term, "") for row in rows])

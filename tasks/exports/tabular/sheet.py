"""A table that is being read, whatever it is kept in."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tasks.common.errors import UsageError
from tasks.common.formats.tables import MOST_COLUMNS
from tasks.exports.tabular.arrays import Positions, Texts
from tasks.exports.tabular.terms import term_key

ROWS_AT_ONCE = 4096


class Block(NamedTuple):
    """Some rows: their `numbers`, and a column for each heading."""

    numbers: Positions
    cells: list[Texts]


@dataclass
class Sheet:
    """A table's `header` and its `blocks`, which can be read once. `name` says which table it is to users.

    `date_format` says what a number means in a column of dates. `ragged` gains the number and the length
    of each row that was passed over for having more or fewer cells than the header.
    """

    name: str
    header: list[str]
    blocks: Iterator[Block]
    date_format: str = ""
    has_decimal_commas: bool = False
    ragged: list[tuple[int, int]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.header = [" ".join(heading.split()) for heading in self.header]
        if len(self.header) > MOST_COLUMNS:
            raise UsageError(f"{self.name} has over {MOST_COLUMNS} columns.", "Remove what is not needed.")


class Header(NamedTuple):
    """How much a row looks like the header: its `known` headings, and then its `filled` cells."""

    known: int
    filled: int
    position: int


def find_header(rows: Sequence[Sequence[str]], known: Container[str]) -> Header:
    """Return the first row with the most headings whose `term_key` is known, or else the first wide one.

    A title has few cells, and a record may hold a term or two by chance, such as the rank "genus".
    """
    keys = [{term_key(cell[:200]) for cell in row[: MOST_COLUMNS + 1]} - {""} for row in rows]
    widest = max(map(len, keys), default=0)
    scores = [sum(key in known for key in row) for row in keys]
    wide = next((at for at, row in enumerate(keys) if len(row) * 3 >= widest * 2), 0)
    best = max(range(len(rows)), key=scores.__getitem__, default=0)
    if not rows:
        return Header(0, 0, 0)
    at = best if scores[best] > 1 or (scores[best] and len(keys[best]) * 2 > widest and best < wide) else wide
    return Header(scores[at], len(keys[at]), at)


def blocks_of(rows: Iterable[tuple[int, Sequence[str]]]) -> Iterator[Block]:
    """Yield numbered rows of one length as blocks."""
    rows = iter(rows)
    while some := list(islice(rows, ROWS_AT_ONCE)):
        numbers, cells = zip(*some, strict=True)
        yield Block(np.array(numbers), [pa.array(column, pa.string()) for column in zip(*cells, strict=True)])

"""An item's table of contents."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from tasks.builder.mets.structure import Part


@dataclass(frozen=True, slots=True)
class Chapter:
    """A labelled division of an item. `pages` are their numbers from 1, and `parts` the chapters in it."""

    label: str
    pages: tuple[int, ...]
    parts: tuple["Chapter", ...] = ()


def chapters_of(pages: Sequence[Part]) -> list[Chapter]:
    """Return the chapters that these pages are in."""
    runs = itertools.groupby(enumerate(pages, 1), lambda numbered: numbered[1].division)
    return [Chapter(label, tuple(number for number, _ in run)) for label, run in runs if label]

"""An item's table of contents: from the divisions around its pages, or from a structLink to them."""

import itertools
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass

from tasks.builder.mets.dfg import ARRANGED, DIV, FROM, TO, top_division
from tasks.builder.mets.document import Mets, find_all
from tasks.builder.mets.structure import Part
from tasks.common.formats.safe_xml import Element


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


def linked_chapters(mets: Mets) -> list[Chapter]:
    """Return the chapters of a logical structMap, each with the pages that the structLink gives it.

    A division without a label is passed over, and the chapters in it move up.
    """
    links = find_all(mets.root, f"METS:structLink[@ID='{ARRANGED}']/METS:smLink")
    if not links or (work := top_division(mets, "logical")) is None:
        return []
    pages_in = defaultdict(list)
    for number, page in enumerate(mets.leaves(), 1):
        for division in (page, *page.iterancestors(DIV)):
            pages_in[division.get("ID")].append(number)
    linked = defaultdict[str | None, set[int]](set)
    for start, end in {(link.get(FROM, ""), link.get(TO, "")) for link in links}:
        linked[start].update(pages_in[end])

    def chapters_in(parent: Element) -> Iterator[Chapter]:
        for division in parent.iterchildren(DIV):
            parts = tuple(chapters_in(division))
            pages = set[int]().union(*(linked[one.get("ID")] for one in division.iter(DIV)))
            if pages and (label := " ".join(division.get("LABEL", "").split())):
                yield Chapter(label, tuple(sorted(pages)), parts)
            else:
                yield from parts

    return list(chapters_in(work))


def still_shown(chapters: Iterable[Chapter], withdrawn: Container[int]) -> list[Chapter]:
    """Return the chapters that have a page left. The label of another may tell what its pages did."""
    return [
        Chapter(chapter.label, chapter.pages, tuple(still_shown(chapter.parts, withdrawn)))
        for chapter in chapters
        if not all(number in withdrawn for number in chapter.pages)
    ]


def labels_in(chapters: Iterable[Chapter]) -> Iterator[str]:
    """Yield the labels of these chapters, and of all those in them."""
    for chapter in chapters:
        yield chapter.label
        yield from labels_in(chapter.parts)

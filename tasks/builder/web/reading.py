"""An item's pages as the viewer shows them, and as the search finds them."""

from collections.abc import Mapping
from dataclasses import dataclass

from tasks.builder.mets.structure import Part, picture_sizes
from tasks.builder.web.published import PublishedItem


@dataclass(frozen=True, slots=True)
class Tiles:
    """A static IIIF image service: level 0 of version 3, with square tiles of this `side`.

    Its scale factors are the powers of two up to the first at which one tile holds the whole page.
    """

    folder: str
    width: int
    height: int
    side: int


@dataclass(frozen=True, slots=True)
class ViewerPage:
    """One page. Its files are named by their paths in the item's folder on the web, and are empty if absent.

    `image` is a JPEG of this `size`. `words` is JSON: the `width` and `height` that its boxes are measured
    in, and `words`, each as [text, left, top, width, height]. `part` is None for a page of a PDF.
    """

    label: str
    text: str = ""
    thumbnail: str = ""
    image: str = ""
    size: tuple[int, int] | None = None
    tiles: Tiles | None = None
    words: str = ""
    part: Part | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    """An item's `pages`, whose addresses end in `#page-1` and so on, and its searchable `pdf`.

    `other_texts` are those that belong to no page, by their names.
    """

    pages: list[ViewerPage]
    other_texts: dict[str, str]
    pdf: str = ""
    pdf_size: int = 0


def reading_of(item: PublishedItem, served: Mapping[str, str]) -> Reading:
    """Return what can be read of an item. `served` has the names of its files on the web."""
    sizes = picture_sizes(item.mets, item.names)
    pages = [
        ViewerPage(
            page.label,
            item.texts.get(page.text or "", ""),
            served.get(page.thumbnail or "", ""),
            served.get(page.jpeg or "", ""),
            sizes.get(page.jpeg or ""),
            part=page,
        )
        for page in item.pages
    ]
    paged = {page.text for page in item.pages}
    return Reading(pages, {name: text for name, text in item.texts.items() if name not in paged})

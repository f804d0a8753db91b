"""An item's pages as the viewer shows them, and as the search finds them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile

from tasks.builder.derivatives.images import tiles
from tasks.builder.derivatives.viewing.pending import ViewKind
from tasks.builder.derivatives.viewing.views import IMAGE, TEXT, THUMBNAIL, WORDS
from tasks.builder.mets.structure import Part, picture_sizes
from tasks.builder.screening.words import words_in
from tasks.builder.web.item_views import ItemViews, path_of
from tasks.builder.web.published import PublishedItem
from tasks.builder.web.view_sources import PageSource
from tasks.common.processes.batches import in_threads

# OCR that is run again, by another version, reads a few specks otherwise.
_NEARLY_ALL = 0.98
_THREADS = 8


@dataclass(frozen=True, slots=True)
class Tiles:
    """A static IIIF image service: level 0 of version 3, with square tiles of this `side`.

    Its scale factors are the powers of two up to the first at which one tile holds the whole page.
    At factor f, the tile in a column and row is `<folder>/<region>/<w>,<h>/0/default.jpg`, where:

    - x = column * side * f and y = row * side * f;
    - W = min(side * f, width - x) and H = min(side * f, height - y);
    - the region is `x,y,W,H`, or `full` if that is the whole page, as it is at the last factor;
    - w = ceil(W / f) and h = ceil(H / f). Tiles at the right and bottom edges are not padded.

    `<folder>/full/max/0/default.jpg` is the whole page within `side` by `side` pixels.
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

    `other_texts` are those that belong to no page, by their names. `durations` are the seconds of its audio
    and video, where they are known, by the files' own names.
    """

    pages: list[ViewerPage]
    other_texts: dict[str, str]
    pdf: str = ""
    pdf_size: int = 0
    durations: dict[str, float] = field(default_factory=dict)


def reading_of(item: PublishedItem, served: Mapping[str, str], views: ItemViews) -> Reading:
    """Return what can be read of an item. `served` has the names of its files on the web."""
    sizes = picture_sizes(item.mets, item.names)

    def page_of(source: PageSource) -> ViewerPage:
        if source.job and source.job.kind is ViewKind.PDF_PAGE:
            return _page_of_a_pdf(item, views, source)
        part = source.part
        assert part
        return ViewerPage(
            part.label,
            item.texts.get(part.text or "", ""),
            served.get(part.thumbnail or "", ""),
            served.get(part.jpeg or "", ""),
            sizes.get(part.jpeg or ""),
            _tiles(views, source),
            views.words_of(source),
            part,
        )

    # The pages of PDFs appear as they are made, and in order, so that none changes its number.
    sources = list(takewhile(partial(_can_be_listed, views), views.pages))
    pages = in_threads(page_of, sources, _THREADS if any(one.part is None for one in sources) else 1)
    paged = {page.text for page in item.pages} | _texts_on_pages(item, sources, pages)
    others = {name: text for name, text in item.texts.items() if name not in paged}
    measured = {name: views.view_of(job) for name, job in views.recordings.items()}
    durations = {name: view.seconds for name, view in measured.items() if view and view.seconds}
    return Reading(pages, others, views.pdf, views.pdf_size, durations)


def _can_be_listed(views: ItemViews, source: PageSource) -> bool:
    return bool(source.part or views.view_of(source.job) or (source.job and views.has_failed(source.job)))


def _tiles(views: ItemViews, source: PageSource) -> Tiles | None:
    view = views.view_of(source.job)
    return Tiles(path_of(source.job.view), *view.size, tiles.SIDE) if source.job and view else None


def _page_of_a_pdf(item: PublishedItem, views: ItemViews, source: PageSource) -> ViewerPage:
    text = item.texts.get(source.part.text or "", "") if source.part else ""
    if not (source.job and (view := views.view_of(source.job))):
        return ViewerPage(source.label, text, part=source.part)
    path = partial(path_of, source.job.view)
    return ViewerPage(
        source.label,
        text or (views.read(path(TEXT)).decode("utf-8-sig") if view.has_words else ""),
        path(THUMBNAIL),
        path(IMAGE),
        view.image_size,
        _tiles(views, source),
        path(WORDS) if view.has_words else "",
        source.part,
    )


def _texts_on_pages(item: PublishedItem, sources: list[PageSource], pages: list[ViewerPage]) -> set[str]:
    """Return the texts of PDFs that their pages now have. A supplied transcript may say more, and stays."""
    words: Counter[str] = Counter()
    for source, page in zip(sources, pages, strict=True):
        if source.job and source.job.text:
            words[source.job.text.name] += len(words_in(page.text))
    return {name for name, count in words.items() if count >= _NEARLY_ALL * len(words_in(item.texts[name]))}

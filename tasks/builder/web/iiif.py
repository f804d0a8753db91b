"""An item as a IIIF Presentation 3 manifest. Its tiles are plain files, so it needs no image server."""

import itertools
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any

from markupsafe import escape

from tasks.builder import names
from tasks.builder.derivatives.images import tiles
from tasks.builder.mets.contents import Chapter
from tasks.builder.mets.structure import Part, picture_sizes
from tasks.builder.settings import BuilderSettings
from tasks.builder.web.published import PublishedItem
from tasks.builder.web.reading import Reading, ViewerPage
from tasks.builder.web.rendering import file_url
from tasks.common.storage.content_types import content_type

Node = dict[str, Any]
Sizes = Mapping[str, tuple[int, int]]


def _words(*texts: str) -> Node:
    return {"none": list(texts)}


def _never_markup(text: str) -> str:
    """A viewer takes a value that starts with < and ends with > for HTML."""
    return f"<span>{escape(text)}</span>" if "<" in text else text


def _link(url: str, kind: str, label: str, form: str) -> Node:
    return {"id": url, "type": kind, "label": _words(label), "format": form}


def manifest(
    item: PublishedItem,
    settings: BuilderSettings,
    citation: Mapping[str, list[str]],
    reading: Reading,
    served: Mapping[str, str],
) -> Node:
    """Return the manifest of an item. `served` has the names of its files on the web."""
    key = item.volume.key
    base = settings.base_url + key.folder
    urls = {name: file_url(target, base) for name, target in served.items()}
    sizes = picture_sizes(item.mets, item.names)
    shown = {number: page for number, page in enumerate(reading.pages, 1) if page.image and page.size}
    canvases = [_page(base, urls, number, page, sizes) for number, page in shown.items()]
    canvases += [
        _recording(f"{base}/canvas/recording-{number}", name, urls[name], seconds)
        for number, (name, seconds) in enumerate(reading.durations.items(), 1)
    ]
    made: Node = {
        "@context": "http://iiif.io/api/presentation/3/context.json",
        "id": f"{base}/{names.MANIFEST}",
        "type": "Manifest",
        "label": _words(item.volume.title),
        "metadata": [
            {"label": {"en": [label]}, "value": _words(*map(_never_markup, values))}
            for label, values in citation.items()
        ],
        "homepage": [_link(settings.base_url + key.page, "Text", item.volume.title, "text/html")],
        "seeAlso": [_link(f"{base}/{names.MARC}", "Dataset", "MARC 21", "application/marcxml+xml")],
        "items": canvases or [_cover(item, base, served, settings)],
    }
    if thumbnail := urls.get(item.thumbnail) or file_url(item.thumbnail, base):
        made["thumbnail"] = [{"id": thumbnail, "type": "Image", "format": "image/jpeg"}]
    files = [
        _link(urls[name], names.recording_kind(name) or "Text", name, content_type(served[name]))
        for part in item.downloads
        for name in part.files
    ]
    if reading.pdf:
        files.insert(0, _link(file_url(reading.pdf, base), "Text", "Searchable PDF", "application/pdf"))
    if files:
        made["rendering"] = files
    if ranges := _ranges(base, item.chapters, shown.keys(), itertools.count(1)):
        made["structures"] = [node for _, node in ranges]
    return made


def _ranges(
    base: str, chapters: Sequence[Chapter], shown: Set[int], numbers: Iterator[int]
) -> list[tuple[int, Node]]:
    """Return the range of each chapter that has a canvas, with the number of its first page."""
    ranges = []
    for chapter in chapters:
        if not (pages := _pages_of(chapter) & shown):
            continue
        node = {"id": f"{base}/range/{next(numbers)}", "type": "Range", "label": _words(chapter.label)}
        own = pages.difference(*map(_pages_of, chapter.parts))
        members = [(page, {"id": f"{base}/canvas/{page}", "type": "Canvas"}) for page in own]
        members += _ranges(base, chapter.parts, shown, numbers)
        members.sort(key=lambda member: member[0])
        ranges.append((min(pages), node | {"items": [member for _, member in members]}))
    return ranges


def _pages_of(chapter: Chapter) -> set[int]:
    return set(chapter.pages).union(*map(_pages_of, chapter.parts))


def _cover(item: PublishedItem, base: str, served: Mapping[str, str], settings: BuilderSettings) -> Node:
    """A manifest must have a canvas, even that of an item which is only downloads."""
    facts = item.facts.get(item.thumbnail)
    if facts and facts.width:
        cover = ViewerPage("Cover", image=served[item.thumbnail], size=(facts.width, facts.height))
        return _page(base, {}, 0, cover, {})
    sides = {"width": settings.thumbnail_width, "height": settings.thumbnail_height}
    return {"id": f"{base}/canvas/0", "type": "Canvas", "label": _words("No images"), **sides, "items": []}


def _canvas(identifier: str, label: str, body: Node, **extent: float) -> Node:
    painting = {
        "id": f"{identifier}/{body['type'].lower()}",
        "type": "Annotation",
        "motivation": "painting",
        "target": identifier,
        "body": body,
    }
    page = {"id": f"{identifier}/page", "type": "AnnotationPage", "items": [painting]}
    return {"id": identifier, "type": "Canvas", "label": _words(label), **extent, "items": [page]}


def _recording(identifier: str, name: str, url: str, seconds: float) -> Node:
    body = {"id": url, "type": names.recording_kind(name), "format": content_type(name), "duration": seconds}
    return _canvas(identifier, name, body, duration=seconds)


def _image(url: str, size: tuple[int, int] | None) -> Node:
    sides = {"width": size[0], "height": size[1]} if size else {}
    return {"id": url, "type": "Image", "format": "image/jpeg", **sides}


def _page(base: str, urls: Mapping[str, str], number: int, page: ViewerPage, sizes: Sizes) -> Node:
    """Its canvas has the master's size, in which ALTO places the words."""
    assert page.size
    part, image = page.part or Part("", "", (), ()), _image(file_url(page.image, base), page.size)
    if page.tiles:
        image["service"] = [tiles.service(file_url(page.tiles.folder, base))]
    largest = (page.tiles.width, page.tiles.height) if page.tiles else page.size
    width, height = sizes.get(part.image(".jp2") or "", largest)
    canvas = _canvas(f"{base}/canvas/{number}", page.label, image, width=width, height=height)
    if page.thumbnail:
        canvas["thumbnail"] = [_image(file_url(page.thumbnail, base), sizes.get(part.thumbnail or ""))]
    if part.alto:
        alto = _link(urls[part.alto], "Dataset", "ALTO", "application/xml")
        canvas["seeAlso"] = [alto | {"profile": "http://www.loc.gov/standards/alto/"}]
    return canvas

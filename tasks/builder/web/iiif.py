"""An item as a IIIF Presentation 3 manifest. Its images are plain files, so it needs no image server."""

import itertools
from collections.abc import Mapping
from typing import Any

from markupsafe import escape

from tasks.builder import names
from tasks.builder.mets.structure import Part
from tasks.builder.settings import BuilderSettings
from tasks.builder.web.published import PublishedItem
from tasks.builder.web.rendering import file_url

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
    sizes: Sizes,
    served: Mapping[str, str],
) -> Node:
    """Return the manifest of an item. `served` has the names of its files on the web."""
    key = item.volume.key
    base = settings.base_url + key.folder
    urls = {name: file_url(target, base) for name, target in served.items()}
    shown = [(number, page) for number, page in enumerate(item.pages, 1) if page.jpeg in sizes]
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
        "items": [_canvas(base, urls, number, page, sizes, page.jpeg or "") for number, page in shown]
        or [_cover(item, base, urls, settings)],
    }
    if thumbnail := urls.get(item.thumbnail) or file_url(item.thumbnail, base):
        made["thumbnail"] = [{"id": thumbnail, "type": "Image", "format": "image/jpeg"}]
    if files := [name for part in item.downloads for name in part.files]:
        made["rendering"] = [_link(urls[name], "Text", name, names.mime_type(served[name])) for name in files]
    divisions = [
        (label, list(pages)) for label, pages in itertools.groupby(shown, lambda one: one[1].division)
    ]
    if ranges := [(label, pages) for label, pages in divisions if label]:
        made["structures"] = [
            {
                "id": f"{base}/range/{index}",
                "type": "Range",
                "label": _words(label),
                "items": [{"id": f"{base}/canvas/{number}", "type": "Canvas"} for number, _ in pages],
            }
            for index, (label, pages) in enumerate(ranges, 1)
        ]
    return made


def _cover(item: PublishedItem, base: str, urls: Mapping[str, str], settings: BuilderSettings) -> Node:
    """A manifest must have a canvas, even that of an item which is only downloads."""
    name = item.thumbnail
    facts = item.facts.get(name)
    if facts and facts.width:
        return _canvas(base, urls, 0, Part("Cover", "", (), ()), {name: (facts.width, facts.height)}, name)
    sides = {"width": settings.thumbnail_width, "height": settings.thumbnail_height}
    return {"id": f"{base}/canvas/0", "type": "Canvas", "label": _words("No images"), **sides, "items": []}


def _canvas(base: str, urls: Mapping[str, str], number: int, page: Part, sizes: Sizes, jpeg: str) -> Node:
    """It has the master's size, in which ALTO places the words."""

    def image(name: str) -> Node:
        sides = dict(zip(("width", "height"), sizes.get(name, ()), strict=False))
        return {"id": urls[name], "type": "Image", "format": "image/jpeg", **sides}

    identifier = f"{base}/canvas/{number}"
    width, height = sizes.get(page.image(".jp2") or jpeg, sizes[jpeg])
    painting = {
        "id": f"{identifier}/image",
        "type": "Annotation",
        "motivation": "painting",
        "target": identifier,
    }
    canvas: Node = {
        "id": identifier,
        "type": "Canvas",
        "label": _words(page.label),
        "width": width,
        "height": height,
    }
    canvas["items"] = [
        {"id": f"{identifier}/page", "type": "AnnotationPage", "items": [painting | {"body": image(jpeg)}]}
    ]
    if page.thumbnail:
        canvas["thumbnail"] = [image(page.thumbnail)]
    if page.alto:
        alto = _link(urls[page.alto], "Dataset", "ALTO", "application/xml")
        canvas["seeAlso"] = [alto | {"profile": "http://www.loc.gov/standards/alto/"}]
    return canvas

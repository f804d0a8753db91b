"""An item's page on the web."""

from collections.abc import Mapping
from dataclasses import dataclass

from tasks.builder import names
from tasks.builder.library import Library
from tasks.builder.mets.structure import picture_sizes
from tasks.builder.web.published import PublishedItem
from tasks.builder.web.reading import Reading
from tasks.builder.web.rendering import Templates, is_web_address

_CITATION = {
    "alttitle": "Other title",
    "creator": "Creator",
    "date": "Date",
    "publisher": "Publisher",
    "publication_place": "Place of publication",
    "edition": "Edition",
    "seriestitle": "Series",
    "type": "Type",
    "format": "Extent",
    "language": "Language",
    "abstract": "Abstract",
    "toc": "Contents",
    "subject": "Subject",
    "genre": "Genre",
    "spatial_standard": "Place",
    "temporal_subject": "Period",
    "notes": "Note",
    "identifier": "Identifier",
    "donor": "Donor",
    "source": "Source",
    "holding": "Held by",
    "rights": "Rights",
}


@dataclass(frozen=True, slots=True)
class Download:
    """A file or link that an item's page offers."""

    label: str
    name: str
    size: int | None
    thumbnail: str | None


def downloads_of(item: PublishedItem) -> list[Download]:
    """Return the files and links that an item's page offers."""
    found = []
    for part in item.downloads:
        for name in part.files:
            stem = names.stem(name)
            pictures = (item.names.get(one + names.THUMBNAIL) for one in (f"{stem}_pdf", stem))
            thumbnail = next(filter(None, pictures), None)
            found.append(Download(part.label or stem, name, item.entries[name].size, thumbnail))
        found += [
            Download(part.label or link, link, None, None) for link in part.links if is_web_address(link)
        ]
    return found


def public_fields(item: PublishedItem) -> dict[str, list[str]]:
    """Return the fields of an item's description that its page shows."""
    return {name: values for name, values in item.description.fields.items() if name in _CITATION}


def citation_of(item: PublishedItem) -> dict[str, list[str]]:
    """Return an item's description, by the labels that its page has for the fields."""
    fields = item.description.fields
    return {label: fields[name] for name, label in _CITATION.items() if name in fields}


def render_page(
    library: Library,
    item: PublishedItem,
    reading: Reading,
    collections: Mapping[str, str],
    served: Mapping[str, str],
) -> bytes:
    """Return an item's page. `served` has the names of its files on the web."""
    return Templates.of(library).render(
        item.volume.key.page,
        "item.html",
        item=item,
        volume=item.volume,
        citation=citation_of(item),
        collections=collections,
        downloads=downloads_of(item),
        sizes=picture_sizes(item.mets, item.names),
        served=served,
        manifest=names.MANIFEST,
        other_texts=reading.other_texts,
    )

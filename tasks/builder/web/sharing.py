"""An item's description for others: a citation, schema.org, and tags for reference managers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tasks.builder.catalogue.listings import Listing
from tasks.builder.catalogue.volume import Volume
from tasks.builder.settings import BuilderSettings
from tasks.builder.web.addresses import calendar_page, collection_page
from tasks.builder.web.rendering import file_url, is_web_address

_SCHEMA_TYPES = {
    "Book": "Book",
    "Map": "Map",
    "Photograph": "Photograph",
    "Aerial": "Photograph",
    "Newspaper": "PublicationIssue",
    "Serial": "PublicationIssue",
    "Audio": "AudioObject",
    "Video": "VideoObject",
    "Dataset": "Dataset",
}
_SCHEMA_TEXTS = {
    "alttitle": "alternateName",
    "abstract": "description",
    "subject": "keywords",
    "genre": "genre",
    "identifier": "identifier",
    "temporal_subject": "temporalCoverage",
}
_MOST_CITED_CREATORS = 3


@dataclass(frozen=True, slots=True)
class SharedDescription:
    """What an item's page says of it for others. `tags` are the names and contents of `meta` elements."""

    citation: str
    schema_org: dict[str, Any]
    tags: list[tuple[str, str]]


def shared_description(
    settings: BuilderSettings, volume: Volume, listing: Listing, collections: Mapping[str, str], pdf: str
) -> SharedDescription:
    """Return an item's description for others. `pdf` is the name of its searchable PDF, if it has one."""
    base, fields = settings.base_url, listing.fields
    address, folder = base + volume.key.url_path, base + volume.key.folder
    picture, pdf = file_url(listing.picture, folder), file_url(pdf, folder)
    tags = [
        ("og:title", volume.title),
        ("og:url", address),
        ("og:image", picture),
        ("citation_title", volume.title),
        *(("citation_author", name) for name in fields.get("creator", ())),
        ("citation_publication_date", listing.issued.replace("-", "/")),
        ("citation_journal_title", listing.serial),
        *(("citation_publisher", name) for name in fields.get("publisher", ())),
        ("citation_pdf_url", pdf),
    ]
    wholes = [
        {"@type": "Collection", "name": name, "url": base + collection_page(code)}
        for code, name in collections.items()
    ]
    if listing.serial:
        kind = "Newspaper" if volume.type == "Newspaper" else "Periodical"
        wholes.append({"@type": kind, "name": listing.serial, "url": base + calendar_page(volume.key.bibid)})
    rights = fields.get("rights", [])
    schema_org = {
        "@context": "https://schema.org",
        "@type": _SCHEMA_TYPES.get(volume.type, "CreativeWork"),
        "@id": address,
        "url": address,
        "name": volume.title,
        # MODS seldom says whether a name is a person's or a body's.
        "creator": [{"name": name} for name in fields.get("creator", ())],
        "publisher": [{"@type": "Organization", "name": name} for name in fields.get("publisher", ())],
        "inLanguage": [{"@type": "Language", "name": name} for name in fields.get("language", ())],
        "datePublished": listing.issued,
        **{term: fields.get(name) for name, term in _SCHEMA_TEXTS.items()},
        "license": list(filter(is_web_address, rights)),
        "copyrightNotice": [text for text in rights if not is_web_address(text)],
        "image": picture,
        "encoding": pdf and {"@type": "MediaObject", "contentUrl": pdf, "encodingFormat": "application/pdf"},
        "isPartOf": wholes,
        "provider": {"@type": "Organization", "name": settings.institution or settings.system_name},
    }
    return SharedDescription(
        _citation(settings, volume.title, fields, address),
        {term: value for term, value in schema_org.items() if value},
        [(name, content) for name, content in tags if content],
    )


def _citation(settings: BuilderSettings, title: str, fields: Mapping[str, list[str]], address: str) -> str:
    """Return a citation in the order of a Chicago bibliography."""
    creators = fields.get("creator", [])
    more = " et al." if len(creators) > _MOST_CITED_CREATORS else ""
    place, publisher, date = (
        fields.get(name, [""])[0] for name in ("publication_place", "publisher", "date")
    )
    imprint = ", ".join(filter(None, [": ".join(filter(None, [place, publisher])), date]))
    holder = ", ".join(dict.fromkeys(filter(None, [settings.system_name, settings.institution])))
    parts = filter(None, ("; ".join(creators[:_MOST_CITED_CREATORS]) + more, title, imprint, holder))
    return " ".join([*(part if part.endswith((".", "?", "!")) else f"{part}." for part in parts), address])

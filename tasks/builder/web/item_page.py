"""An item's page on the web."""

from collections.abc import Mapping
from dataclasses import dataclass

from tasks.builder import names
from tasks.builder.catalogue.listings import Listing
from tasks.builder.library import Library
from tasks.builder.web.addresses import HEADING_KINDS, calendar_page, heading_page
from tasks.builder.web.listing import PUBLIC_FIELDS, listing_of
from tasks.builder.web.published import PublishedItem
from tasks.builder.web.reading import Reading
from tasks.builder.web.rendering import Templates, is_web_address
from tasks.builder.web.sharing import shared_description

_PLAYERS = {
    **dict.fromkeys((".mp3", ".m4a", ".aac", ".wav", ".flac", ".ogg", ".oga", ".opus"), "audio"),
    **dict.fromkeys((".mp4", ".m4v", ".webm"), "video"),
}


@dataclass(frozen=True, slots=True)
class Player:
    """A recording that browsers can play, with its HTML `element` and its files of captions."""

    element: str
    label: str
    name: str
    captions: list[str]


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


def citation_of(item: PublishedItem) -> dict[str, list[str]]:
    """Return an item's description, by the labels that its page has for the fields."""
    fields = item.description.fields
    return {label: fields[name] for name, label in PUBLIC_FIELDS.items() if name in fields}


def _players(downloads: list[Download], served: Mapping[str, str]) -> list[Player]:
    """Return a player for each recording. Of one that came in several formats, the smallest is played."""
    files = [one for one in downloads if one.name in served]
    captions = [one.name for one in files if names.extension(served[one.name]) == ".vtt"]
    players: dict[tuple[str, str], Player] = {}
    for one in sorted(files, key=lambda one: one.size or 0):
        if element := _PLAYERS.get(names.extension(served[one.name])):
            stem = names.folded(names.stem(one.name))
            its = [name for name in captions if names.folded(name).startswith(f"{stem}.")]
            players.setdefault((element, stem), Player(element, one.label, one.name, its))
    order = {one.name: place for place, one in enumerate(files)}
    return sorted(players.values(), key=lambda player: order[player.name])


def _described(listing: Listing) -> dict[str, list[tuple[str, str]]]:
    """Return each label of the description with its values, and the page to browse by each, if it has one."""
    kinds = {kind.field: kind for kind in HEADING_KINDS}
    return {
        label: [
            (text, heading_page(kinds[name], text) if name in kinds else "") for text in listing.fields[name]
        ]
        for name, label in PUBLIC_FIELDS.items()
        if name in listing.fields
    }


def render_page(
    library: Library,
    item: PublishedItem,
    reading: Reading,
    collections: Mapping[str, str],
    served: Mapping[str, str],
) -> bytes:
    """Return an item's page. `served` has the names of its files on the web."""
    volume, listing, downloads = item.volume, listing_of(item), downloads_of(item)
    calendar = calendar_page(volume.key.bibid, listing.issued[:4])
    return Templates.of(library).render(
        volume.key.page,
        "item.html",
        item=item,
        volume=volume,
        reading=reading,
        described=_described(listing),
        shared=shared_description(library.settings, volume, listing, collections, reading.pdf),
        serial=listing.serial and {"name": listing.serial, "page": calendar},
        collections=collections,
        downloads=downloads,
        players=_players(downloads, served),
        served=served,
        manifest=names.MANIFEST,
    )

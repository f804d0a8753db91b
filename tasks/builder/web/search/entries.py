"""What the search knows of an item."""

from typing import NamedTuple

import msgspec
from isal import isal_zlib

from tasks.builder import dates
from tasks.builder.catalogue.volume import Volume
from tasks.builder.mets.document import is_url
from tasks.builder.web.item_page import citation_of
from tasks.builder.web.published import PublishedItem
from tasks.builder.web.reading import Reading
from tasks.builder.web.search.words import on_one_line
from tasks.builder.web.serving import picture_name
from tasks.common.text import digest

# So that items with few words also fill a segment.
_BYTES_A_TEXT = 100
_DIGEST_LENGTH = 12


class Text(msgspec.Struct, array_like=True, frozen=True):
    """A text in which a query can match. `page` counts from 1, and is 0 if the text is of no page."""

    content: str
    page: int = 0
    label: str = ""
    thumbnail: str = ""

    @property
    def size(self) -> int:
        """About how many bytes it takes."""
        return len(self.content.encode()) + _BYTES_A_TEXT


class SearchEntry(msgspec.Struct, frozen=True):
    """An item in the index. The first of its `texts` is its description. `codes` are its own aggregations."""

    id: str
    stamp: str
    title: str
    byline: str
    type: str
    year: int
    codes: list[str]
    thumbnail: str
    texts: list[Text]

    @property
    def size(self) -> int:
        """About how many bytes its texts take."""
        return sum(text.size for text in self.texts)

    @property
    def digest(self) -> str:
        """A digest that changes with anything in it."""
        return digest(msgspec.json.encode(self).decode())[:_DIGEST_LENGTH]


class PackedEntry(NamedTuple):
    """An entry as it comes from a worker. It is compressed, since a whole batch of books waits in memory."""

    digest: str
    data: bytes

    @classmethod
    def of(cls, entry: SearchEntry) -> "PackedEntry":
        """Pack an entry."""
        return cls(entry.digest, isal_zlib.compress(msgspec.json.encode(entry)))

    def unpack(self) -> SearchEntry:
        """Return the entry."""
        return msgspec.json.decode(isal_zlib.decompress(self.data), type=SearchEntry)


def stamp_of(volume: Volume) -> str:
    """Return a digest by which the catalogue alone can tell that an entry is of an earlier version."""
    shown = volume.title, volume.main_thumbnail, volume.aggregations
    return digest(volume.loads, sorted(volume.withdrawn), *shown)[:_DIGEST_LENGTH]


def entry_of(item: PublishedItem, reading: Reading) -> SearchEntry:
    """Return an item's entry, which has only what its page shows."""
    volume = item.volume
    cited = (value for values in citation_of(item).values() for value in values)
    levels = (label for label, _ in item.description.serial)
    description = " · ".join(dict.fromkeys(filter(None, (volume.title, *levels, *cited, volume.id))))
    pages = (
        Text(on_one_line(page.text), number, page.label, page.thumbnail)
        for number, page in enumerate(reading.pages, 1)
    )
    others = (Text(on_one_line(text)) for text in reading.other_texts.values())
    return SearchEntry(
        volume.id,
        stamp_of(volume),
        volume.title,
        volume.byline,
        volume.type,
        dates.year_of(dates.issued(item.description)) or 0,
        [code.lower() for code in volume.aggregations],
        "" if is_url(item.thumbnail) else picture_name(item.thumbnail),
        [Text(on_one_line(description)), *(text for text in (*pages, *others) if text.content)],
    )

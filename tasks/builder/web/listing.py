"""What the lists, the calendars and OAI-PMH may say of an item."""

from tasks.builder import dates
from tasks.builder.catalogue.listings import Listing
from tasks.builder.web.published import PublishedItem
from tasks.builder.web.serving import picture_name

PUBLIC_FIELDS = {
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
"""The fields of a description that the public gets, with their labels."""
_SERIALS = ("Newspaper", "Serial")


def listing_of(item: PublishedItem) -> Listing:
    """Return an item's listing."""
    pages = (page for page in item.pages if page.thumbnail == item.thumbnail)
    jpeg = next((page.jpeg for page in pages if page.jpeg), "")
    fields = {name: values for name, values in item.description.fields.items() if name in PUBLIC_FIELDS}
    return Listing(
        dates.issued(item.description),
        serial_of(item),
        jpeg and picture_name(jpeg),
        {"title": [item.volume.title], **fields},
    )


def serial_of(item: PublishedItem) -> str:
    """Return the title of the newspaper or journal that an item is an issue of, if it is one."""
    if item.volume.type not in _SERIALS:
        return ""
    paths = (f"relatedItem[@type='{kind}']/titleInfo/title" for kind in ("host", "series"))
    return item.description.value(*paths) or item.volume.title

"""What the lists, the calendars and OAI-PMH may say of an item."""

from tasks.builder import dates
from tasks.builder.catalogue.listings import Listing
from tasks.builder.web.item_page import public_fields
from tasks.builder.web.published import PublishedItem
from tasks.builder.web.serving import picture_name

_SERIALS = ("Newspaper", "Serial")


def listing_of(item: PublishedItem) -> Listing:
    """Return an item's listing."""
    pages = (page for page in item.pages if page.thumbnail == item.thumbnail)
    jpeg = next((page.jpeg for page in pages if page.jpeg), "")
    return Listing(
        dates.issued(item.description), serial_of(item), jpeg and picture_name(jpeg), public_fields(item)
    )


def serial_of(item: PublishedItem) -> str:
    """Return the title of the newspaper or journal that an item is an issue of, if it is one."""
    if item.volume.type not in _SERIALS:
        return ""
    paths = (f"relatedItem[@type='{kind}']/titleInfo/title" for kind in ("host", "series"))
    return item.description.value(*paths) or item.volume.title

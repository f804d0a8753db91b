"""The pages of an issue in review, and pictures of them."""

import threading
from functools import lru_cache
from typing import Literal

from cachetools import TTLCache
from fastapi import APIRouter, Response

from flows.desk.desk import Desk, TheDesk
from flows.desk.files import no_such_file
from flows.desk.rendering import url
from flows.newspapers.review.opening import open_case
from tasks.common.formats.pdf import PdfReader
from tasks.common.processes.sandbox import UnparsableError
from tasks.common.storage import Entry
from tasks.common.text import digest
from tasks.items.model import Item
from tasks.newspapers.history.issue_items import is_a_case
from tasks.newspapers.review.cases import ReviewCase

_HEIGHTS = {"small": 420, "large": 900}
# The pages of issues that were shown lately, so that each picture need not look for them again.
_shown: TTLCache[tuple[Desk, str], dict[str, Entry]] = TTLCache(64, 120)
_shown_lock = threading.Lock()

router = APIRouter()


def picture_link(item: Item, file: Entry, size: str = "small") -> str:
    """Return the address of a page's picture."""
    return url(
        "/picture", id=item.id, file=digest(file.location), size=size, version=digest(file.version)[:8]
    )


def remember_pages(desk: Desk, case: ReviewCase) -> dict[str, Entry]:
    """Keep an issue's pages at hand, and return them by the digests that links name them by."""
    with _shown_lock:
        _shown[desk, case.item.id] = pages = {digest(file.location): file for file in case.files.values()}
    return pages


def pages_of(desk: Desk, item: Item) -> dict[str, Entry]:
    """Return an issue's pages by the digests that links name them by. Other Items have none."""
    with _shown_lock:
        pages = _shown.get((desk, item.id))
    if pages is None and is_a_case(item):
        with desk.read_only_run() as run:
            pages = remember_pages(desk, open_case(run, item))
    return pages or {}


@lru_cache(maxsize=500)
def _picture(reader: PdfReader, file: Entry, height: int) -> bytes | None:
    try:
        with file.location.open() as opened:
            return next(iter(reader.pictures(opened, height, 1)), None)
    except UnparsableError:
        return None


@router.get("/picture")
def send_picture(desk: TheDesk, id: str, file: str, size: Literal["small", "large"] = "small") -> Response:
    """Send a picture of a page, or a placeholder if it cannot be drawn."""
    if (page := pages_of(desk, desk.item(id)).get(file)) is None or not page.location.exists():
        raise no_such_file()
    if picture := _picture(desk.settings.pdf.reader, page, _HEIGHTS[size]):
        return Response(picture, 200, {"Cache-Control": "private, max-age=86400"}, "image/jpeg")
    return Response(status_code=303, headers={"Location": "/static/unreadable.svg"})

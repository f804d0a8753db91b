"""The files that belong to an Item. A link names one by a digest, so no path ever comes from a browser."""

from collections.abc import Iterator
from contextlib import ExitStack
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import StreamingResponse

from flows.desk.desk import Desk, TheDesk
from flows.desk.part import desk_parts
from flows.desk.rendering import url
from tasks.common.storage import Location
from tasks.common.storage.base import CHUNK_BYTES
from tasks.common.text import digest, printable
from tasks.items.model import Item

# Nothing else is shown in the browser, where a page from a vendor's package could act as the desk.
_SHOWN = {"pdf": "application/pdf", "txt": "text/plain", "jpg": "image/jpeg", "jpeg": "image/jpeg"}

router = APIRouter()


def link(item: Item, file: Location) -> str:
    """Return the address of one of an Item's files."""
    return url("/file", id=item.id, file=digest(file))


def stored_files(desk: Desk, item: Item) -> Iterator[tuple[str, str, Location]]:
    """Yield the label, relative path and location of each stored file of an Item."""
    for label, stored in item.files.items():
        folder = desk.locate(stored.folder)
        yield from ((label, relative, folder / relative) for relative in stored.md5s)


def _linkable_files(desk: Desk, item: Item) -> Iterator[Location]:
    yield from (file for _, _, file in stored_files(desk, item))
    for part in desk_parts():
        yield from part.files(desk, item)


def no_such_file() -> HTTPException:
    """Return the error for a link that leads to no file."""
    return HTTPException(404, "This Item has no such file, or the file has been moved.")


@router.get("/file")
def send_file(desk: TheDesk, id: str, file: str) -> Response:
    """Send one of an Item's files."""
    found = next((one for one in _linkable_files(desk, desk.item(id)) if digest(one) == file), None)
    if found is None or not found.exists():
        raise no_such_file()
    stack = ExitStack()
    stream = stack.enter_context(found.stream())

    def chunks() -> Iterator[bytes]:
        with stack:
            yield from iter(lambda: stream.read(CHUNK_BYTES), b"")

    shown = _SHOWN.get(found.name.rpartition(".")[2].lower())
    disposition = (
        f"{'inline' if shown else 'attachment'}; filename*=UTF-8''{quote(printable(found.name), '')}"
    )
    return StreamingResponse(
        chunks(), 200, {"Content-Disposition": disposition}, shown or "application/octet-stream"
    )

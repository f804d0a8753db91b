"""The files that belong to an Item. A link names one by a mark, so no path ever comes from a browser."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache
from typing import Literal
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import StreamingResponse

from flows.desk.desk import Desk, TheDesk
from flows.desk.libraries import resource_files
from flows.desk.releases import export_of
from flows.desk.rendering import url
from flows.newspapers.cases import Case, open_case
from tasks.common.pdf import PdfReader
from tasks.common.sandbox import UnparsableError
from tasks.common.storage import Entry, Location
from tasks.common.storage.base import CHUNK_BYTES
from tasks.common.text import digest, printable
from tasks.items.model import Item
from tasks.newspapers.issues import is_a_case

# Nothing else is shown in the browser, where a page from a vendor's package could act as the desk.
_SHOWN = {"pdf": "application/pdf", "txt": "text/plain", "jpg": "image/jpeg", "jpeg": "image/jpeg"}
_HEIGHTS = {"small": 420, "large": 900}

router = APIRouter()


def link(item: Item, file: Location) -> str:
    return url("/file", id=item.id, file=digest(file))


def picture_link(item: Item, file: Entry, size: str = "small") -> str:
    return url(
        "/picture", id=item.id, file=digest(file.location), size=size, version=digest(file.version)[:8]
    )


def stored_files(desk: Desk, item: Item) -> Iterator[tuple[str, str, Location]]:
    for label, stored in item.files.items():
        folder = desk.locate(stored.folder)
        yield from ((label, relative, folder / relative) for relative in stored.md5s)


def remember_pages(desk: Desk, case: Case) -> dict[str, Entry]:
    with desk.shown_lock:
        desk.shown[case.item.id] = pages = {digest(file.location): file for file in case.files.values()}
    return pages


def _page(desk: Desk, item: Item, mark: str) -> Entry | None:
    with desk.shown_lock:
        pages = desk.shown.get(item.id)
    if pages is None and is_a_case(item):
        with desk.looking() as run:
            pages = remember_pages(desk, open_case(run, item))
    return (pages or {}).get(mark)


def _belonging(desk: Desk, item: Item, mark: str) -> Iterator[Location]:
    yield from (file for _, _, file in stored_files(desk, item))
    if export := export_of(desk, item):
        yield from export.reports.values()
    yield from resource_files(desk, item)
    if page := _page(desk, item, mark):
        yield page.location


def _gone() -> HTTPException:
    return HTTPException(404, "This Item has no such file, or the file has been moved.")


@router.get("/file")
def send_file(desk: TheDesk, id: str, file: str) -> Response:
    found = next((one for one in _belonging(desk, desk.item(id), file) if digest(one) == file), None)
    if found is None or not found.exists():
        raise _gone()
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


@lru_cache(maxsize=500)
def _picture(reader: PdfReader, file: Entry, height: int) -> bytes | None:
    try:
        with file.location.open() as opened:
            return next(iter(reader.pictures(opened, height, 1)), None)
    except UnparsableError:
        return None


@router.get("/picture")
def send_picture(desk: TheDesk, id: str, file: str, size: Literal["small", "large"] = "small") -> Response:
    if (page := _page(desk, desk.item(id), file)) is None or not page.location.exists():
        raise _gone()
    if picture := _picture(PdfReader(**desk.settings.pdf.model_dump()), page, _HEIGHTS[size]):
        return Response(picture, 200, {"Cache-Control": "private, max-age=86400"}, "image/jpeg")
    return Response(status_code=303, headers={"Location": "/static/unreadable.svg"})

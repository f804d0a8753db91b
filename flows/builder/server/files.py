"""Answers a request for a file of the web folder, on disk or on S3."""

import re
from collections.abc import Iterator
from email.utils import formatdate
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response, StreamingResponse

from tasks.builder import names
from tasks.common.storage import Entry, Location
from tasks.common.storage.content_types import content_type
from tasks.common.text import digest

_CHUNK_BYTES = 256 * 1024
_LONGEST_PATH, _LONGEST_NAME = 900, 255  # in bytes: S3 and Linux take little more
_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")
_IIIF_TYPES = {
    names.MANIFEST: 'application/ld+json;profile="http://iiif.io/api/presentation/3/context.json"',
    "info.json": 'application/ld+json;profile="http://iiif.io/api/image/3/context.json"',
}
# Delivered texts are served in UTF-8, but other delivered files are served as they came.
_IN_UTF_8 = (".html", ".css", ".js", ".txt")


def file_response(request: Request, web: Location, path: str) -> Response | None:
    """Return the answer for a path below the web folder, or None if the public has no such file."""
    name = f"{path}index.html" if path.endswith("/") or not path else path
    if not _is_public_name(name):
        return None
    if file := (web / name).stat():
        return _response(request, file)
    # The addresses are relative, so that they hold behind a proxy with another path.
    last = quote(name.rpartition("/")[2], safe="")
    if (web / name / "index.html").exists():
        return RedirectResponse(f"./{last}/", 301)
    if (web / name / "info.json").exists():
        return RedirectResponse(f"./{last}/info.json", 303)
    return None


def _is_public_name(name: str) -> bool:
    """Names that start with a dot are those of work in progress, markers, and the folders above."""
    parts = name.encode(errors="replace").split(b"/")
    is_short = len(name.encode(errors="replace")) <= _LONGEST_PATH and max(map(len, parts)) <= _LONGEST_NAME
    return is_short and "\0" not in name and all(part and not part.startswith(b".") for part in parts)


def _response(request: Request, file: Entry) -> Response:
    tag = f'"{digest(file.size, file.tag or (file.modified, file.inode))}"'
    headers = {
        "ETag": tag,
        "Last-Modified": formatdate(file.changed / 1e9, usegmt=True),
        "Accept-Ranges": "bytes",
    }
    if tag in request.headers.get("If-None-Match", ""):
        return Response(status_code=304, headers=headers)
    is_same_version = request.headers.get("If-Range", tag) == tag
    asked = _range(request.headers.get("Range", ""), file.size) if is_same_version else None
    if asked is not None and not asked:
        return Response(status_code=416, headers={"Content-Range": f"bytes */{file.size}"})
    if asked:
        headers["Content-Range"] = f"bytes {asked[0]}-{asked[-1]}/{file.size}"
    part = asked or range(file.size)
    headers |= {"Content-Length": str(len(part)), "Content-Type": _media_type(file.name, request)}
    content = _chunks(file.location, part) if part and request.method != "HEAD" else iter(())
    return StreamingResponse(content, 206 if asked else 200, headers)


def _media_type(name: str, request: Request) -> str:
    if name in _IIIF_TYPES and "application/ld+json" in request.headers.get("Accept", ""):
        return _IIIF_TYPES[name]
    return content_type(name) + ("; charset=utf-8" if names.extension(name) in _IN_UTF_8 else "")


def _range(header: str, size: int) -> range | None:
    """Return the bytes that are asked for, which may be none. None stands for all, as for several ranges."""
    if not (found := _RANGE.fullmatch(header.strip())) or not any(found.groups()):
        return None
    first, last = found.groups()
    if not first:
        return range(max(0, size - int(last)), size)
    if last and int(last) < int(first):
        return None
    return range(int(first), min(size, int(last) + 1) if last else size)


def _chunks(file: Location, part: range) -> Iterator[bytes]:
    with file.stream(part.start, len(part)) as stream:
        for start in part[::_CHUNK_BYTES]:
            yield stream.read(min(_CHUNK_BYTES, part.stop - start))

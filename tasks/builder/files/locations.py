"""Finds and removes the GPS positions in an image's EXIF and XMP. The pixels are never decoded.

Blocks of metadata are found by their own first bytes, not through the container, because they nest: a phone's
JPEG may hold a preview, a second picture and a film, each with the position.
"""

import mmap
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from tasks.builder.files import exif
from tasks.builder.files.exif import Data, Edit
from tasks.common.sandbox import OverLimitError, UnparsableError

_TIFF, _PNG, _GIF, _JPEG = exif.HEADERS + exif.BIG_HEADERS, b"\x89PNG", b"GIF8", b"\xff\xd8"
_OTHERS = (b"\0\0\0\x0cjP  ", b"\xffO\xffQ", b"RIFF", b"BM")
_COORDINATE = re.compile(rb"(?i)latitude|longt?itude|GPS(?:Coordinates|Position|AreaInformation)")
_NAME = rb"[\w.-]{1,64}:(?i:GPS\w*|\w{0,64}(?:latitude|longt?itude)\w*)"
_XMP_PROPERTY = re.compile(
    rb"""(?<=\s)(?!xmlns:)(?P<attribute>%b)\s*=\s*(?:"[^"]*"|'[^']*')"""
    rb"|<(?P<element>%b)(?:\s[^<>]*?)?(?:/>|>.{0,4096}?</(?P=element)\s*>)" % (_NAME, _NAME),
    re.DOTALL,
)
_FILM_POSITION = re.compile(rb"\xa9xyz.{4}([+-][\d.]{3,}[+-][\d.+-]{3,})", re.DOTALL)
_EXTENDED_XMP, _EXTENDED_XMP_HEADER = b"http://ns.adobe.com/xmp/extension/\0", 75
_LARGEST_TEXT = 64 << 20


def has_position(file: Path | BinaryIO) -> bool:
    """Whether an image says where it was taken. Raises UnparsableError if it is no image that we know."""
    if isinstance(file, Path):
        with file.open("rb") as opened:
            return has_position(opened)
    if not os.fstat(file.fileno()).st_size:
        raise UnparsableError("it is empty")
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return _has_position(data)


def without_position(data: bytes) -> bytes:
    """The same image less its positions. Raises UnparsableError if one cannot be removed."""
    cleaned = _edited(data, _edits(data))
    if _has_position(cleaned):
        raise UnparsableError("it has a GPS position in a form that cannot be removed")
    return cleaned


def _has_position(data: Data) -> bool:
    # The name also gives away a position in a form that we cannot edit, such as a signed manifest.
    return any(_edits(data)) or any(
        data.find(b"GPSLatitude", one.start, one.stop) >= 0 for one in _searched(data)
    )


def _edited(data: bytes, edits: Iterator[Edit]) -> bytes:
    edited = bytearray(data)
    for start, stop, replacement in sorted(edits, reverse=True):
        edited[start:stop] = replacement
    return bytes(edited)


def _searched(data: Data) -> Iterator[range]:
    """Yield the parts of a file in which metadata may be: all of it, but for a TIFF's pixels."""
    start = 0
    if data[:4] in _TIFF:
        for strip in exif.Structure(data, 0).pixels():
            if strip.start > start:
                yield range(start, strip.start)
            start = max(start, strip.stop)
    yield range(start, len(data))


def _edits(data: Data) -> Iterator[Edit]:
    start = data[:8]
    if start.startswith(_PNG):
        yield from _in_png(data)
    elif start.startswith(_GIF):
        yield from _in_gif(data)
    elif start.startswith(_JPEG):
        yield from _in_jpeg(data)
    elif start.startswith(_TIFF + _OTHERS):
        if start.startswith(exif.BIG_HEADERS):
            yield from exif.Structure(data, 0).erasures()
        for part in _searched(data):
            yield from _in_blocks(data, part)
    else:
        raise UnparsableError("it is not an image that we read")


def _places(data: Data, sought: bytes, part: range) -> Iterator[int]:
    place = part.start - 1
    while (place := data.find(sought, place + 1, part.stop)) >= 0:
        yield place


def _in_blocks(data: Data, part: range) -> Iterator[Edit]:
    """Yield edits, none of which changes a length, for the blocks that start in this part."""
    for header in exif.HEADERS:
        for place in _places(data, header, part):
            yield from exif.Structure(data, place).erasures()
    # XMP is searched from the first packet's start to the last one's end.
    if (start := data.find(b"<rdf:RDF", part.start, part.stop)) >= 0:
        yield from _in_xmp(data, start, data.rfind(b"</rdf:RDF", start, part.stop))
    for place in _places(data, b"\xa9xyz", part):
        if found := _FILM_POSITION.match(data, place):
            yield Edit(*found.span(1), bytes(len(found[1])))


def _in_xmp(data: Data, start: int, stop: int) -> Iterator[Edit]:
    found = list(_XMP_PROPERTY.finditer(data, start, max(start, stop)))
    if any(_COORDINATE.search(one["attribute"] or one["element"]) for one in found):
        yield from (Edit(*one.span(), b" " * len(one[0])) for one in found)


def _holds_position(block: bytes) -> bool:
    return any(_in_blocks(block, range(len(block))))


def _in_jpeg(data: Data) -> Iterator[Edit]:
    """Extended XMP is cut into segments and signed as a whole, so it can only become blank comments."""
    segments = [
        range(place, place - 2 + int.from_bytes(data[place - 2 : place]))
        for place in _places(data, _EXTENDED_XMP, range(len(data)))
        if data[place - 4 : place - 2] == b"\xff\xe1"
    ]
    if _holds_position(b"".join(data[one.start + _EXTENDED_XMP_HEADER : one.stop] for one in segments)):
        for one in segments:
            yield Edit(one.start - 3, one.stop, b"\xfe" + data[one.start - 2 : one.start] + b" " * len(one))
    for edit in _in_blocks(data, range(len(data))):
        if not any(edit.start in one for one in segments):
            yield edit


def _in_png(data: Data) -> Iterator[Edit]:
    start, name = 8, b""
    while start + 12 <= len(data) and name != b"IEND":
        name, stop = data[start + 4 : start + 8], start + 12 + int.from_bytes(data[start : start + 4])
        if name[:1].islower():
            body = data[start + 8 : stop - 4]
            if name in (b"tEXt", b"zTXt", b"iTXt"):
                if (chunk := _cleaned_text_chunk(name, body)) is not None:
                    yield Edit(start, stop, chunk)
            elif _holds_position(body):
                yield Edit(start, stop, _chunk(name, _edited(body, _in_blocks(body, range(len(body))))))
        start = stop
    yield from _in_blocks(data, range(start, len(data)))


def _chunk(name: bytes, body: bytes) -> bytes:
    return len(body).to_bytes(4) + name + body + zlib.crc32(name + body).to_bytes(4)


def _cleaned_text_chunk(name: bytes, body: bytes) -> bytes | None:
    """What to put in place of a PNG's text chunk, or None if it has no position."""
    keyword, _, text = body.partition(b"\0")
    if name == b"zTXt":
        text = _inflated(text[1:])
    elif name == b"iTXt":
        is_compressed, text = text[:1] == b"\1", text[2:].split(b"\0", 2)[-1]
        text = _inflated(text) if is_compressed else text
    # ImageMagick writes each EXIF tag as a chunk, and each block in hexadecimal after its name and length.
    if _COORDINATE.search(keyword):
        return b""
    if keyword.startswith(b"Raw profile type"):
        digits = re.sub(rb"[^0-9A-Fa-f]", b"", b"".join(text.split(maxsplit=2)[2:]))
        return b"" if _holds_position(bytes.fromhex(digits[: len(digits) & ~1].decode())) else None
    if not _holds_position(text):
        return None
    return _chunk(b"iTXt", keyword + bytes(5) + _edited(text, _in_blocks(text, range(len(text)))))


def _inflated(compressed: bytes) -> bytes:
    try:
        text = zlib.decompressobj().decompress(compressed, _LARGEST_TEXT)
    except zlib.error:
        raise UnparsableError("its metadata is damaged") from None
    if len(text) == _LARGEST_TEXT:
        raise OverLimitError(f"its metadata is over {_LARGEST_TEXT >> 20} MiB")
    return text


def _in_gif(data: Data) -> Iterator[Edit]:
    """An extension with a position goes whole, since an edit could break its chain of pieces."""
    start = 13 + _palette_length(data[10:11])
    while (introducer := data[start : start + 1]) in (b"!", b","):
        is_extension = introducer == b"!"
        stop = start + (2 if is_extension else 11 + _palette_length(data[start + 9 : start + 10]))
        pieces = []
        while stop < len(data) and (length := data[stop]):
            if is_extension:
                pieces.append(data[stop + 1 : stop + 1 + length])
            stop += 1 + length
        stop += 1
        # XMP is stored as it is, and its own letters serve as the lengths.
        if is_extension and (_holds_position(data[start:stop]) or _holds_position(b"".join(pieces))):
            yield Edit(start, stop, b"")
        start = stop


def _palette_length(flags: bytes) -> int:
    return 6 << (flags[0] & 7) if flags and flags[0] & 0x80 else 0

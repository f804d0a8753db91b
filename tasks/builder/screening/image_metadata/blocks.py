"""Finds the blocks of metadata in an image of any format, to read or edit. The pixels are never decoded.

Blocks are found by their own first bytes, not through the container, because they nest: a phone's JPEG may
hold a preview, a second picture and a film, each with metadata.
"""

import mmap
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

from tasks.builder.screening.image_metadata import exif, jpeg_segments
from tasks.builder.screening.image_metadata.exif import ByteEdit, Data
from tasks.common.processes.sandbox import OverLimitError, UnparsableError

_TIFF, _PNG, _GIF, _JP2 = exif.HEADERS + exif.BIG_HEADERS, b"\x89PNG", b"GIF8", b"\0\0\0\x0cjP  "
_OTHERS = (jpeg_segments.START, _JP2, b"\xffO\xffQ", b"RIFF", b"BM")
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_RAW_PROFILE, _EXTENDED_XMP, _EXTENDED_XMP_HEADER = (
    b"Raw profile type",
    b"http://ns.adobe.com/xmp/extension/\0",
    75,
)
_LARGEST_TEXT = 64 << 20


class UnwantedMetadata(NamedTuple):
    """What is to be taken out of an image.

    `edits` yields edits, none of which changes a length, for the blocks that start in a part of some bytes.
    `keywords` match the names of a PNG's texts that go whole.
    """

    edits: Callable[[Data, range], Iterator[ByteEdit]]
    keywords: re.Pattern[bytes] | None = None

    def is_in(self, block: bytes) -> bool:
        """Return whether a block has any of it."""
        return any(self.edits(block, range(len(block))))

    def removed_from(self, block: bytes) -> bytes:
        """Return the block without it."""
        return edited(block, self.edits(block, range(len(block))))


@contextmanager
def mapped(file: BinaryIO) -> Iterator[Data]:
    """Yield a file's bytes, of which only those that are looked at are read."""
    if not os.fstat(file.fileno()).st_size:
        raise UnparsableError("it is empty")
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def edited(data: bytes, edits: Iterable[ByteEdit]) -> bytes:
    """Return the bytes with these edits made."""
    changed = bytearray(data)
    for start, stop, replacement in sorted(edits, reverse=True):
        changed[start:stop] = replacement
    return bytes(changed)


def searched(data: Data) -> Iterator[range]:
    """Yield the parts of a file in which metadata may be: all of it, but for a TIFF's pixels."""
    start = 0
    if data[:4] in _TIFF:
        for strip in exif.Structure(data, 0).pixels():
            if strip.start > start:
                yield range(start, strip.start)
            start = max(start, strip.stop)
    yield range(start, len(data))


def places(data: Data, sought: bytes, part: range) -> Iterator[int]:
    """Yield where some bytes are in a part."""
    place = part.start - 1
    while (place := data.find(sought, place + 1, part.stop)) >= 0:
        yield place


def structures(data: Data, part: range) -> Iterator[exif.Structure]:
    """Yield the TIFF and EXIF structures that start in a part."""
    if not part.start and data[:4] in exif.BIG_HEADERS:
        yield exif.Structure(data, 0)
    for header in exif.HEADERS:
        yield from (exif.Structure(data, place) for place in places(data, header, part))


def xmp_in(data: Data, part: range) -> range:
    """Return the span from the start of the first XMP packet in a part to the end of the last."""
    if (start := data.find(b"<rdf:RDF", part.start, part.stop)) < 0:
        return range(0)
    return range(start, max(start, data.rfind(b"</rdf:RDF", start, part.stop)))


def texts(data: Data) -> Iterator[bytes]:
    """Yield whatever in an image may be words: its tags, comments, XMP and IPTC."""
    start = data[:8]
    if start.startswith(_PNG):
        for name, place in _chunks(data):
            body = data[place.start + 8 : place.stop - 4] if name in (*_TEXT_CHUNKS, b"eXIf") else b""
            yield from _texts_in(_text_of(name, body)[1] if name in _TEXT_CHUNKS else body)
    elif start.startswith(_GIF):
        for place, joined in _extensions(data):
            yield data[place.start : place.stop] if joined.startswith(b"XMP") else joined
    elif start.startswith(jpeg_segments.START):
        for segment in jpeg_segments.segments(data):
            yield from _texts_in(segment.read(data)) if segment.is_metadata else ()
    else:
        for part in searched(data):
            yield from (text for one in structures(data, part) for text in one.texts())
            yield data[(xmp := xmp_in(data, part)).start : xmp.stop]
        if start.startswith(_JP2):
            yield data[: max(0, data.find(b"jp2c"))]


def _texts_in(block: bytes) -> list[bytes]:
    return [text for one in structures(block, range(len(block))) for text in one.texts()] or [block]


def edits(data: Data, sought: UnwantedMetadata) -> Iterator[ByteEdit]:
    """Yield the edits that take something out of an image.

    Raises UnparsableError if it is none that we know.
    """
    start = data[:8]
    if start.startswith(_PNG):
        yield from _in_png(data, sought)
    elif start.startswith(_GIF):
        yield from _in_gif(data, sought)
    elif start.startswith(jpeg_segments.START):
        yield from _in_jpeg(data, sought)
    elif start.startswith(_TIFF + _OTHERS):
        for part in searched(data):
            yield from sought.edits(data, part)
    else:
        raise UnparsableError("it is not an image that we read")


def _in_jpeg(data: Data, sought: UnwantedMetadata) -> Iterator[ByteEdit]:
    """Extended XMP is cut into segments and signed as a whole, so it can only become blank comments."""
    extended = [
        jpeg_segments.Segment(
            data[place - 3], range(place, place - 2 + int.from_bytes(data[place - 2 : place]))
        )
        for place in places(data, _EXTENDED_XMP, range(len(data)))
        if data[place - 4 : place - 2] == b"\xff\xe1"
    ]
    if sought.is_in(b"".join(one.read(data)[_EXTENDED_XMP_HEADER:] for one in extended)):
        yield from (one.blanked(data) for one in extended)
    for edit in sought.edits(data, range(len(data))):
        if not any(edit.start in one.body for one in extended):
            yield edit


def _chunks(data: Data) -> Iterator[tuple[bytes, range]]:
    start, name = 8, b""
    while start + 12 <= len(data) and name != b"IEND":
        name, stop = data[start + 4 : start + 8], start + 12 + int.from_bytes(data[start : start + 4])
        yield name, range(start, stop)
        start = stop


def _in_png(data: Data, sought: UnwantedMetadata) -> Iterator[ByteEdit]:
    place = range(8)
    for name, place in _chunks(data):
        if name[:1].islower():
            body = data[place.start + 8 : place.stop - 4]
            if name in _TEXT_CHUNKS:
                if (chunk := _cleaned_text_chunk(name, body, sought)) is not None:
                    yield ByteEdit(place.start, place.stop, chunk)
            elif sought.is_in(body):
                yield ByteEdit(place.start, place.stop, _chunk(name, sought.removed_from(body)))
    yield from sought.edits(data, range(place.stop, len(data)))


def _chunk(name: bytes, body: bytes) -> bytes:
    return len(body).to_bytes(4) + name + body + zlib.crc32(name + body).to_bytes(4)


def _text_of(name: bytes, body: bytes) -> tuple[bytes, bytes]:
    """The keyword and the contents of a PNG's text chunk."""
    keyword, _, text = body.partition(b"\0")
    if name == b"zTXt":
        text = _inflated(text[1:])
    elif name == b"iTXt":
        is_compressed, text = text[:1] == b"\1", text[2:].split(b"\0", 2)[-1]
        text = _inflated(text) if is_compressed else text
    # ImageMagick writes each EXIF tag as a chunk, and each block in hexadecimal after its name and length.
    if keyword.startswith(_RAW_PROFILE):
        digits = re.sub(rb"[^0-9A-Fa-f]", b"", b"".join(text.split(maxsplit=2)[2:]))
        text = bytes.fromhex(digits[: len(digits) & ~1].decode())
    return keyword, text


def _cleaned_text_chunk(name: bytes, body: bytes, sought: UnwantedMetadata) -> bytes | None:
    """What to put in place of a PNG's text chunk, or None if it may stay."""
    keyword, text = _text_of(name, body)
    if sought.keywords and sought.keywords.search(keyword):
        return b""
    if not sought.is_in(text):
        return None
    if keyword.startswith(_RAW_PROFILE):
        return b""
    return _chunk(b"iTXt", keyword + bytes(5) + sought.removed_from(text))


def _inflated(compressed: bytes) -> bytes:
    try:
        text = zlib.decompressobj().decompress(compressed, _LARGEST_TEXT)
    except zlib.error:
        raise UnparsableError("its metadata is damaged") from None
    if len(text) == _LARGEST_TEXT:
        raise OverLimitError(f"its metadata is over {_LARGEST_TEXT >> 20} MiB")
    return text


def _in_gif(data: Data, sought: UnwantedMetadata) -> Iterator[ByteEdit]:
    """An extension goes whole, since an edit could break its chain of pieces."""
    for place, joined in _extensions(data):
        # XMP is stored as it is, and its own letters serve as the lengths.
        if sought.is_in(data[place.start : place.stop]) or sought.is_in(joined):
            yield ByteEdit(place.start, place.stop, b"")


def _extensions(data: Data) -> Iterator[tuple[range, bytes]]:
    """Where each extension of a GIF is, and its pieces joined."""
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
        if is_extension:
            yield range(start, stop), b"".join(pieces)
        start = stop


def _palette_length(flags: bytes) -> int:
    return 6 << (flags[0] & 7) if flags and flags[0] & 0x80 else 0

"""Finds and removes the GPS positions in an image's EXIF and XMP."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from tasks.builder.screening.image_metadata import blocks
from tasks.builder.screening.image_metadata.exif import ByteEdit, Data
from tasks.common.processes.sandbox import UnparsableError

_COORDINATE = re.compile(rb"(?i)latitude|longt?itude|GPS(?:Coordinates|Position|AreaInformation)")
_NAME = rb"[\w.-]{1,64}:(?i:GPS\w*|\w{0,64}(?:latitude|longt?itude)\w*)"
_XMP_PROPERTY = re.compile(
    rb"""(?<=\s)(?!xmlns:)(?P<attribute>%b)\s*=\s*(?:"[^"]*"|'[^']*')"""
    rb"|<(?P<element>%b)(?:\s[^<>]*?)?(?:/>|>.{0,4096}?</(?P=element)\s*>)" % (_NAME, _NAME),
    re.DOTALL,
)
_JPEG_METADATA = re.compile(rb"\xff\xe1(..)(?:Exif\0\0|http://ns\.adobe\.com/xap/)", re.DOTALL)
_FILM_POSITION = re.compile(rb"\xa9xyz.{4}([+-][\d.]{3,}[+-][\d.+-]{3,})", re.DOTALL)


def has_position(file: Path | BinaryIO) -> bool:
    """Return whether an image says where it was taken.

    Raises UnparsableError if it is no image that we know.
    """
    if isinstance(file, Path):
        with file.open("rb") as opened:
            return has_position(opened)
    with blocks.mapped(file) as data:
        return _has_position(data)


def without_position(data: bytes) -> bytes:
    """Return the same image less its positions. Raises UnparsableError if one cannot be removed."""
    cleaned = blocks.edited(data, _edits(data))
    if _has_position(cleaned):
        raise UnparsableError("it has a GPS position in a form that cannot be removed")
    return cleaned


def pdf_has_position(file: BinaryIO) -> bool:
    """Return whether a camera's JPEG in a PDF says where it was taken."""
    with blocks.mapped(file) as data:
        return any(_in_pdf(data))


def pdf_without_positions(data: bytes) -> bytes:
    """Return the same PDF less the positions of its JPEGs. No byte moves, so its offsets hold."""
    return blocks.edited(data, _in_pdf(data))


def _in_pdf(data: Data) -> Iterator[ByteEdit]:
    for found in _JPEG_METADATA.finditer(data):
        start = found.end(1)
        body = data[start : found.start(1) + int.from_bytes(found[1])]
        for edit in _in_blocks(body, range(len(body))):
            yield ByteEdit(start + edit.start, start + edit.stop, edit.replacement)


def _has_position(data: Data) -> bool:
    # The name also gives away a position in a form that we cannot edit, such as a signed manifest.
    return any(_edits(data)) or any(
        data.find(b"GPSLatitude", one.start, one.stop) >= 0 for one in blocks.searched(data)
    )


def _edits(data: Data) -> Iterator[ByteEdit]:
    return blocks.edits(data, blocks.UnwantedMetadata(_in_blocks, _COORDINATE))


def _in_blocks(data: Data, part: range) -> Iterator[ByteEdit]:
    for structure in blocks.structures(data, part):
        yield from structure.erasures()
    yield from _in_xmp(data, blocks.xmp_in(data, part))
    for place in blocks.places(data, b"\xa9xyz", part):
        if found := _FILM_POSITION.match(data, place):
            yield ByteEdit(*found.span(1), bytes(len(found[1])))


def _in_xmp(data: Data, xmp: range) -> Iterator[ByteEdit]:
    found = list(_XMP_PROPERTY.finditer(data, xmp.start, xmp.stop))
    if any(_COORDINATE.search(one["attribute"] or one["element"]) for one in found):
        yield from (ByteEdit(*one.span(), b" " * len(one[0])) for one in found)

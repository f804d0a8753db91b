"""Finds and removes the thumbnails and previews inside an image, which may show what was redacted."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from tasks.builder.screening.image_metadata import blocks, jpeg_segments
from tasks.builder.screening.image_metadata.exif import ByteEdit, Data, Structure

# Resources 1033 and 1036: an empty name, a length, and a format of 0 or 1.
_PHOTOSHOP = re.compile(rb"8BIM(\x04[\x09\x0c])\0\0(.{4})\0\0\0[\0\1]", re.DOTALL)
_UNUSED_RESOURCE = b"\x13\x87"
_BASE64_PICTURE = re.compile(rb"""[>"']\s*((?:/9j/|iVBORw0KGgo)[\w+/=\s&#;]*)""")
_JPEG = re.compile(rb"\xff\xd8\xff[\xc0\xc4\xdb\xe0-\xef\xfe]")
_PICTURE_OR_FILM = re.compile(rb"\xff\xd8\xff|\x89PNG|ftyp")
_ONLY_FOR_PREVIEWS, _FOR_DECODING = (b"MPF", b"JFXX", b"FPXR"), (b"ICC_PROFILE", b"Adobe")
_JFIF_BEFORE_THUMBNAIL, _LONGEST_KIND = 12, 40


def has_preview(data: Data) -> bool:
    """Return whether an image has another picture in it.

    Raises UnparsableError if it is no image that we know.
    """
    return any(_edits(data))


def without_previews(data: bytes, spare_images: Collection[int] = ()) -> bytes:
    """Return the same image less its previews, and a TIFF less its `spare_images`. All else stays."""
    if spare_images:
        data = blocks.edited(data, Structure(data, 0).without_images(spare_images))
    return blocks.edited(data, _edits(data))


def _edits(data: Data) -> Iterator[ByteEdit]:
    return (
        _in_jpeg(data)
        if data[:2] == jpeg_segments.START
        else blocks.edits(data, blocks.UnwantedMetadata(_in_blocks))
    )


def _in_blocks(data: Data, part: range) -> Iterator[ByteEdit]:
    for structure in blocks.structures(data, part):
        yield from structure.without_previews()
    for place in blocks.places(data, b"8BIM\4", part):
        if found := _PHOTOSHOP.match(data, place):
            start = found.end(2)
            stop = max(start, min(part.stop, start + int.from_bytes(found[2])))
            yield ByteEdit(*found.span(1), _UNUSED_RESOURCE)
            yield ByteEdit(start, stop, bytes(stop - start))
    xmp = blocks.xmp_in(data, part)
    for found in _BASE64_PICTURE.finditer(data, xmp.start, xmp.stop):
        yield ByteEdit(*found.span(1), b" " * len(found[1]))


def _in_segment(body: bytes) -> Iterator[ByteEdit]:
    """A camera's own notes have previews too, and an editor may unlink a thumbnail and leave its bytes."""
    yield from _in_blocks(body, range(len(body)))
    stop = 0
    while found := _JPEG.search(body, stop):
        stop = jpeg_segments.end_of(body, found.start()) or len(body)
        yield ByteEdit(found.start(), stop, bytes(stop - found.start()))


def _in_jpeg(data: Data) -> Iterator[ByteEdit]:
    by_kind, end = defaultdict(list), len(jpeg_segments.START)
    for segment in jpeg_segments.segments(data):
        end = segment.body.stop
        if segment.is_metadata:
            by_kind[segment.marker, segment.read(data)[:_LONGEST_KIND].partition(b"\0")[0]].append(segment)
    for (_, kind), group in by_kind.items():
        if kind not in _FOR_DECODING:
            yield from _in_segments(data, kind, group)
    # The further pictures of MPF, and the film of a motion photo, follow the end of the first.
    if _PICTURE_OR_FILM.search(data, end) and jpeg_segments.end_of(data):
        yield ByteEdit(end, len(data), b"")


def _in_segments(data: Data, kind: bytes, group: list[jpeg_segments.Segment]) -> Iterator[ByteEdit]:
    """A preview may run on through all the segments of its kind, so only the first of them can stay."""
    first, *others = group
    body, start = first.read(data), first.body.start
    if kind in _ONLY_FOR_PREVIEWS:
        yield from (one.blanked(data) for one in group)
    elif kind == b"JFIF":
        if any(thumbnail := body[_JFIF_BEFORE_THUMBNAIL:]):
            yield ByteEdit(start + _JFIF_BEFORE_THUMBNAIL, first.body.stop, bytes(len(thumbnail)))
    elif any(_in_segment(b"".join(one.read(data) for one in group))):
        yield from (one.blanked(data) for one in others)
        if kind.endswith(b"/xmp/extension/"):
            yield first.blanked(data)
        else:
            yield ByteEdit(start, first.body.stop, blocks.edited(body, _in_segment(body)))

"""Reads a TIFF's directories, each of which describes one image."""

import itertools
import mmap
import os
from collections.abc import Iterator
from typing import Any, BinaryIO

from tasks.builder.derivatives.images.formats import rewound
from tasks.builder.screening.image_metadata import exif
from tasks.common.processes.sandbox import UnparsableError

SUBFILE, WIDTH, HEIGHT, BITS, COMPRESSION, PHOTOMETRIC, FILL_ORDER = 254, 256, 257, 258, 259, 262, 266
ORIENTATION, SAMPLES, MAX_SAMPLE, X_RESOLUTION, Y_RESOLUTION, PLANAR = 274, 277, 281, 282, 283, 284
RESOLUTION_UNIT, TILE_WIDTH, SIGNED_MAX_SAMPLE, JPEG_TABLES = 296, 322, 341, 347
_RGB, _CIELAB = 2, 8
_OFFSETS_AND_LENGTHS = ((273, 279), (324, 325))
_ALLOWED_AND_DEFAULT = {
    FILL_ORDER: (range(1, 3), 1),
    ORIENTATION: (range(1, 9), 1),
    RESOLUTION_UNIT: (range(1, 4), 2),
}

# Pillow's mapping from a tag's number to its value.
Tags = Any


def directories(file: BinaryIO) -> Iterator[Tags]:
    """Yield the tags of each directory in turn. They are valid until the next is asked for."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    header, reader = os.pread(file.fileno(), 16, 0), rewound(file)
    tags: Tags = ImageFileDirectory_v2(header if b"+" in header[2:4] else header[:8])
    seen: set[int] = set()
    while tags.next and tags.next not in seen:
        seen.add(tags.next)
        reader.seek(tags.next)
        tags.load(reader)
        yield tags
    if not seen:
        raise UnparsableError("it has no image: whatever wrote it did not finish")


def directory(file: BinaryIO, number: int) -> Tags:
    """Return the tags of one directory. The first is number 0."""
    return next(itertools.islice(directories(file), number, None))


def with_defaults(file: BinaryIO) -> mmap.mmap:
    """Return a copy in memory, with the default for each value that libtiff calls bad, such as 0."""
    copy = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    structure = exif.Structure(copy, 0)
    for tag, (allowed, default) in _ALLOWED_AND_DEFAULT.items():
        for start, stop, value in structure.corrections(tag, allowed, default):
            copy[start:stop] = value
    return copy


def is_8_bit_lab(tags: Tags) -> bool:
    """Return whether an image is in CIELab of one byte a sample, which libvips 8.18 fails to load."""
    return number(tags, PHOTOMETRIC) == _CIELAB and number(tags, BITS) == 8


def with_lab_as_rgb(file: BinaryIO) -> mmap.mmap:
    """Return a copy like `with_defaults`, which calls its images RGB so that their samples load unchanged."""
    copy = with_defaults(file)
    for start, stop, value in exif.Structure(copy, 0).corrections(PHOTOMETRIC, range(_CIELAB), _RGB):
        copy[start:stop] = value
    return copy


def strips(tags: Tags) -> Iterator[tuple[int, int]]:
    """Yield the offset and length of each strip or tile that has any data."""
    for offsets, lengths in _OFFSETS_AND_LENGTHS:
        for offset, length in zip(tags.get(offsets, ()), tags.get(lengths, ()), strict=False):
            if length:
                yield offset, length


def number(tags: Tags, tag: int, default: float = 0) -> float:
    """Return a tag's value, or the first of its values.

    `default` stands for one that is absent or no number.
    """
    try:
        value = tags[tag]
        return float(value[0] if isinstance(value, tuple) else value)
    except (LookupError, TypeError, ValueError, ZeroDivisionError):
        return default

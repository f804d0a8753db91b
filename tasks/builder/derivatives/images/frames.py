"""Finds the pages of an image file."""

import os
from typing import BinaryIO

from cachetools import LRUCache

from tasks.builder.derivatives.images import tiff
from tasks.builder.derivatives.images.formats import (
    READ_BY_PILLOW,
    Format,
    format_of,
    open_with_pillow,
    open_with_vips,
    rewound,
)
from tasks.builder.derivatives.images.picture import Frame, Size
from tasks.builder.derivatives.images.thumbnails import without_thumbnails
from tasks.common.processes.sandbox import OverLimitError, UnparsableError

_REDUCED_OR_MASK, _MASK = 0b101, 0b100
# Below this, two resolutions differ by rounding. Above it, one is a mistake: a fax has 408 by 98 at most.
_LEAST_STRETCH, _MOST_STRETCH = 1.01, 4.5

# The job for each page asks again, and telling a thumbnail takes decoding.
_pages_of_file: LRUCache[tuple[object, ...], list[Frame]] = LRUCache(16)


class TooManyPagesError(OverLimitError):
    """One file has more pages than an item may."""


def frames_of(file: BinaryIO, most_pixels: int, most_pages: int) -> list[Frame]:
    """Return the file's pages.

    Only its headers are read, unless one of its images may be a thumbnail of another.
    """
    kind = format_of(file)
    frames = _tiff_frames(file, most_pages) if kind is Format.TIFF else [Frame(0, *_only_size(file, kind))]
    for frame in frames:
        if frame.width * frame.height > most_pixels:
            size = f"{frame.width:,} by {frame.height:,}"
            raise OverLimitError(f"it is {size} pixels, and builder.most_pixels is {most_pixels:,}")
    if len(frames) > 1:
        status = os.fstat(file.fileno())
        key = (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns, *frames)
        if key not in _pages_of_file:
            _pages_of_file[key] = without_thumbnails(file, frames)
        frames = list(_pages_of_file[key])
    if len(frames) > most_pages:
        raise _too_many_pages(most_pages)
    return frames


def spare_directories(file: BinaryIO, most_pixels: int, most_pages: int) -> tuple[int, ...]:
    """Return the numbers of a TIFF's images that are neither pages nor masks, whatever their tags say."""
    if format_of(file) is not Format.TIFF:
        return ()
    pages = {frame.directory for frame in frames_of(file, most_pixels, most_pages)}
    return tuple(
        number
        for number, tags in enumerate(tiff.directories(file))
        if number not in pages and not int(tiff.number(tags, tiff.SUBFILE)) & _MASK
    )


def _too_many_pages(most_pages: int) -> TooManyPagesError:
    return TooManyPagesError(f"it has more pages than builder.most_pages, which is {most_pages:,}")


def _only_size(file: BinaryIO, kind: Format) -> Size:
    if kind in READ_BY_PILLOW:
        opened = open_with_pillow(rewound(file))
        return _displayed(opened.size, opened.info.get("dpi") or (0, 0), orientation=1)
    image = open_with_vips(file)
    orientation = image.get("orientation") if image.get_typeof("orientation") else 1
    return _displayed((image.width, image.height), (image.xres, image.yres), orientation)


def _tiff_frames(file: BinaryIO, most_pages: int) -> list[Frame]:
    length = os.fstat(file.fileno()).st_size
    pages, lesser = list[Frame](), list[Frame]()
    for number, tags in enumerate(tiff.directories(file)):
        end = max(map(sum, tiff.strips(tags)), default=0)
        if tiff.WIDTH not in tags or tiff.HEIGHT not in tags or end > length:
            raise UnparsableError(f"it is cut short at {length:,} bytes")
        resolution = tiff.number(tags, tiff.X_RESOLUTION), tiff.number(tags, tiff.Y_RESOLUTION)
        orientation = int(tiff.number(tags, tiff.ORIENTATION, 1))
        size = _displayed((tags[tiff.WIDTH], tags[tiff.HEIGHT]), resolution, orientation)
        is_lesser = int(tiff.number(tags, tiff.SUBFILE)) & _REDUCED_OR_MASK
        (lesser if is_lesser else pages).append(Frame(number, *size))
        if len(pages) > 2 * most_pages:  # every other one may yet prove to be a thumbnail
            raise _too_many_pages(most_pages)
    return pages or lesser[:1]


def _displayed(stored: Size, resolution: tuple[float, float], orientation: int) -> Size:
    """The size once the coarser direction has been stretched to match the finer, and the page is upright."""
    (width, height), (across, down) = stored, resolution
    if across > 0 and down > 0:
        if _LEAST_STRETCH < across / down < _MOST_STRETCH:
            height = round(height * across / down)
        elif _LEAST_STRETCH < down / across < _MOST_STRETCH:
            width = round(width * down / across)
    return (height, width) if 5 <= orientation <= 8 else (width, height)

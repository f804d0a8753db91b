"""Tells a TIFF's reduced copies of a page from its small pages, where no tag says which is which."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, BinaryIO

from tasks.builder.derivatives.images.coding import fitted, shrunk
from tasks.builder.derivatives.images.decoding import decode
from tasks.builder.derivatives.images.picture import Frame
from tasks.common.processes.sandbox import OverLimitError, UnparsableError

if TYPE_CHECKING:
    from PIL.Image import Image

_LARGEST_SHARE = 0.55  # of a page's width and height
_THUMBNAIL_SIDE = 256
_COMPARED_BOX = (1024, 1024)
_LEAST_CORRELATION = 0.9
# In grey levels.
_FLAT_DEVIATION, _MOST_LOCAL_DIFFERENCE = 2, 24


def without_thumbnails(file: BinaryIO, frames: Sequence[Frame]) -> list[Frame]:
    """Return the frames, less each that shows the same picture as a much larger one beside it."""
    pages: list[Frame] = []
    for place, frame in enumerate(frames):
        beside = [*pages[-1:], *frames[place + 1 : place + 2]]
        if not any(_is_reduced_copy(file, frame, page) for page in beside):
            pages.append(frame)
    return pages


def _is_reduced_copy(file: BinaryIO, small: Frame, page: Frame) -> bool:
    across, down = small.width / page.width, small.height / page.height
    is_tiny = max(small.width, small.height) <= _THUMBNAIL_SIDE
    # Some scanners squeeze every thumbnail into the same box.
    if max(across, down) > _LARGEST_SHARE or not (is_tiny or math.isclose(across, down, rel_tol=0.02)):
        return False
    size = fitted((small.width, small.height), _COMPARED_BOX)
    try:
        one, other = (shrunk(decode(file, frame).pixels.convert("L"), size) for frame in (small, page))
    except OverLimitError:
        raise
    except UnparsableError:
        return False  # as a page, it is refused by its number
    return _look_alike(one, other, is_tiny)


def _look_alike(one: "Image", other: "Image", is_tiny: bool) -> bool:
    """Return whether two grey pictures of one size are the same but for how they were scaled and coded.

    A page that is dropped is lost to readers. So one that is large enough to read must agree everywhere: two
    copies of a form differ in a few words only.
    """
    from PIL import ImageChops, ImageFilter, ImageStat

    one, other = (picture.filter(ImageFilter.GaussianBlur(1 if is_tiny else 2)) for picture in (one, other))
    first, second = ImageStat.Stat(one), ImageStat.Stat(other)
    if min(first.stddev[0], second.stddev[0]) < _FLAT_DEVIATION:
        return is_tiny and ImageStat.Stat(ImageChops.difference(one, other)).rms[0] < 2 * _FLAT_DEVIATION
    difference = ImageStat.Stat(ImageChops.difference(one, other))
    variance_of_difference = difference.rms[0] ** 2 - (first.mean[0] - second.mean[0]) ** 2
    covariance = (first.var[0] + second.var[0] - variance_of_difference) / 2
    if covariance < _LEAST_CORRELATION * first.stddev[0] * second.stddev[0]:
        return False
    return is_tiny or difference.extrema[0][1] <= _MOST_LOCAL_DIFFERENCE

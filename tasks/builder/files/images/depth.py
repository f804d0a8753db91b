"""Scales samples of 8 to 15 bits that are stored in 16, and would otherwise come out black."""

import os
import re
from typing import Any, BinaryIO

from tasks.builder.files.images import tiff
from tasks.builder.files.images.formats import Format

_FULL = 65535
_WHITES = [(1 << bits) - 1 for bits in range(8, 17)]
_USUAL_WHITES = [(1 << bits) - 1 for bits in (10, 12, 14, 16)]
_WHITE_IS_ZERO = 0
_SIGNIFICANT_BITS = re.compile(rb"\0\0\0[\x01-\x04]sBIT([\x01-\x10])")


def white_level(brightest: int, stated: float, has_profile: bool) -> int:
    """The sample that stands for white in a 16-bit image. `stated` is what its tags give, or 0."""
    if stated in _WHITES and brightest <= stated:
        return int(stated)
    if brightest == _WHITES[0]:
        return brightest
    # A colour profile says what each value means. Below 8 bits there is only the noise of a black frame.
    if has_profile or brightest < _WHITES[0]:
        return _FULL
    return next(white for white in _USUAL_WHITES if brightest <= white)


def in_full_range(image: Any, file: BinaryIO, kind: Format, directory: int) -> Any:
    """A 16-bit libvips image, scaled so that its white is 65,535."""
    stated, is_inverted = 0.0, False
    if kind is Format.TIFF:
        tags = tiff.directory(file, directory)
        stated = tiff.number(tags, tiff.MAX_SAMPLE) or tiff.number(tags, tiff.SIGNED_MAX_SAMPLE)
        is_inverted = tiff.number(tags, tiff.PHOTOMETRIC, 1) == _WHITE_IS_ZERO
    elif kind is Format.PNG and (bits := _SIGNIFICANT_BITS.search(os.pread(file.fileno(), 1 << 16, 0))):
        stated = (1 << bits[1][0]) - 1
    if stated == _FULL or image.interpretation == "cmyk":
        return image
    stored = image.invert() if is_inverted else image
    colours = stored.extract_band(0, n=1 if image.bands < 3 else 3)
    white = white_level(int(colours.max()), stated, bool(image.get_typeof("icc-profile-data")))
    if white == _FULL:
        return image
    scaled = (stored * (_FULL / white)).cast("ushort")
    return scaled.invert() if is_inverted else scaled

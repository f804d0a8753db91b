"""Scales samples that do not fill the range of their type, and would otherwise come out black or white."""

import os
import re
from typing import Any, BinaryIO

from tasks.builder.derivatives.images import tiff
from tasks.builder.derivatives.images.formats import Format

_FULL = 65535
_WHITES = [(1 << bits) - 1 for bits in range(8, 17)]
_USUAL_WHITES = [(1 << bits) - 1 for bits in (10, 12, 14, 16)]
_WHITE_IS_ZERO = 0
# In a picture whose white is 1, a highlight may be this much brighter.
_BRIGHTEST_HIGHLIGHT = 8
_OVERSHOOT = 1.1
_LARGEST_SAMPLE = 1e30
_SIGNIFICANT_BITS = re.compile(rb"\0\0\0[\x01-\x04]sBIT([\x01-\x10])")


def white_level(brightest: int, stated: float, has_profile: bool) -> int:
    """Return the sample that stands for white in a 16-bit image. `stated` is what its tags give, or 0."""
    if stated in _WHITES and brightest <= stated:
        return int(stated)
    if brightest == _WHITES[0]:
        return brightest
    # A colour profile says what each value means. Below 8 bits there is only the noise of a black frame.
    if has_profile or brightest < _WHITES[0]:
        return _FULL
    return next(white for white in _USUAL_WHITES if brightest <= white)


def in_full_range(image: Any, file: BinaryIO, kind: Format, directory: int) -> Any:
    """Return a 16-bit libvips image, scaled so that its white is 65,535."""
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


def in_16_bits(image: Any) -> Any:
    """Return a libvips image of floating-point, signed or 32-bit samples, scaled to a white of 65,535."""
    # Infinity and "not a number" stand for a missing sample.
    finite = (image.abs() < _LARGEST_SAMPLE).ifthenelse(image, 0)
    count = 1 if image.bands < 3 else 4 if image.interpretation == "cmyk" else 3
    colours = finite.extract_band(0, n=count)
    black, white = _black_and_white(colours.min(), colours.max())
    scaled = ((finite - black) * (_FULL / (white - black))).rint().cast("ushort")
    return scaled.copy(interpretation={1: "grey16", 3: "rgb16", 4: "cmyk"}[count])


def _black_and_white(darkest: float, brightest: float) -> tuple[float, float]:
    """No tag says what white is, so it is the first of the usual values that the brightest sample fits."""
    if darkest < -abs(brightest) / 4:  # more than a filter's overshoot: zero is not black
        return darkest, max(brightest, 0)
    if brightest <= _BRIGHTEST_HIGHLIGHT:
        return 0, 1
    return 0, next((one for one in (_WHITES[0], *_USUAL_WHITES) if brightest < _OVERSHOOT * one), brightest)

"""Tells whether two images of a page show the same, or one was redacted, cropped or turned."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

COMPARED_BOX = (1200, 1200)
_BLUR, _SHIFT, _MARGIN = 1.5, 1, 3  # in pixels
_MOST_DIFFERENCE = 32  # in grey levels
_SHARE_OF_SHAPE = 0.02
_TONES = range(0, 256, 8)


def show_the_same(copy: "Image", original: "Image") -> bool:
    """Return whether two grey pictures of one size agree everywhere, but for their tone and sharpness."""
    import numpy as np
    from PIL import ImageFilter

    blurred = [picture.filter(ImageFilter.GaussianBlur(_BLUR)) for picture in (copy, original)]
    window = 2 * _SHIFT + 1
    darkest = np.asarray(blurred[1].filter(ImageFilter.MinFilter(window)))
    lightest = np.asarray(blurred[1].filter(ImageFilter.MaxFilter(window)))
    copied, given = map(np.asarray, blurred)
    # Access copies are often brightened, so each tone is compared with what it usually became.
    tones = [tone for tone in _TONES if (given // 8 == tone // 8).any()]
    became = np.array([np.median(copied[given // 8 == tone // 8]) for tone in tones])
    middles = np.array(tones) + 4
    # A tone that only the redacted words had would otherwise explain their loss.
    became = np.clip(became, middles - 2 * _MOST_DIFFERENCE, middles + 2 * _MOST_DIFFERENCE)
    curve = np.interp(np.arange(256), middles, np.maximum.accumulate(became))
    beyond = np.maximum(curve[darkest] - copied, copied - curve[lightest])
    return bool(beyond[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN].max(initial=0) <= _MOST_DIFFERENCE)


def have_one_shape(
    one: tuple[float, float], other: tuple[float, float], share: float = _SHARE_OF_SHAPE
) -> bool:
    """Return whether two sizes have the same proportions, to within this share."""
    return math.isclose(one[0] * other[1], other[0] * one[1], rel_tol=share)

"""Tells whether two images of a page show the same, or one was redacted, cropped or turned."""

import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from PIL.Image import Image

COMPARED_BOX = (1200, 1200)
# In pixels. This much blur evens out sharpening and crude scaling, and leaves a covered word plain to see.
_BLUR, _SHIFT, _MARGIN, _GRAIN, _PIXELS_OF_A_WORD = 3, 1, 3, 2, 100
# In grey levels.
_MOST_DIFFERENCE, _CONTRAST_OF_PRINT, _TONE_STEP = 36, 8, 8
_SHARE_OF_CONTRAST, _SHARE_OF_SHAPE = 0.3, 0.02


def show_the_same(copy: "Image", original: "Image") -> bool:
    """Return whether two grey pictures of one size agree everywhere, but for their tone and sharpness."""
    inside = (slice(_MARGIN, -_MARGIN),) * 2
    is_smeared = _is_smeared(copy, original)[inside].sum() >= _PIXELS_OF_A_WORD
    return not (is_smeared or _is_covered(copy, original)[inside].any())


def _blurred(picture: "Image", radius: float = _BLUR) -> "Image":
    from PIL import ImageFilter

    return picture.filter(ImageFilter.GaussianBlur(radius))


def _is_covered(copy: "Image", original: "Image") -> Any:
    """For each pixel, whether the copy is much darker or lighter there."""
    import numpy as np
    from PIL import ImageFilter

    blurred, window = _blurred(original), 2 * _SHIFT + 1
    darkest = np.asarray(blurred.filter(ImageFilter.MinFilter(window)))
    lightest = np.asarray(blurred.filter(ImageFilter.MaxFilter(window)))
    copied, steps = np.asarray(_blurred(copy)), np.asarray(blurred) // _TONE_STEP
    # Access copies are often brightened, so each tone is compared with what it usually became.
    present = np.unique(steps)
    became, tones = [np.median(copied[steps == step]) for step in present], (present + 0.5) * _TONE_STEP
    # A tone that only the redacted words had would otherwise explain their loss.
    usual = np.clip(became, tones - 2 * _MOST_DIFFERENCE, tones + 2 * _MOST_DIFFERENCE)
    curve = np.interp(np.arange(256), tones, np.maximum.accumulate(usual))
    return np.maximum(curve[darkest] - copied, copied - curve[lightest]) > _MOST_DIFFERENCE


def _is_smeared(copy: "Image", original: "Image") -> Any:
    """For each pixel, whether the original has print around it and the copy has hardly any contrast."""
    import numpy as np
    from PIL import ImageChops

    left, given = (
        np.asarray(_blurred(ImageChops.difference(picture, _blurred(picture, _GRAIN))))
        for picture in (copy, original)
    )
    return (given > _CONTRAST_OF_PRINT) & (left < _SHARE_OF_CONTRAST * given)


def have_one_shape(
    one: tuple[float, float], other: tuple[float, float], share: float = _SHARE_OF_SHAPE
) -> bool:
    """Return whether two sizes have the same proportions, to within this share."""
    return math.isclose(one[0] * other[1], other[0] * one[1], rel_tol=share)

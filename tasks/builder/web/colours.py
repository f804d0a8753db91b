"""The site's colours, worked out from the library's two so that all text can be read on them."""

from typing import NamedTuple

from PIL import ImageColor

# The darkest ground of the light scheme, and the lightest of the dark one, as in style.css.
_LIGHT_GROUND, _DARK_GROUND = "#efeae1", "#2b2925"
_WHITE, _BLACK = "#ffffff", "#000000"
_LEAST_CONTRAST = 4.6  # WCAG's level AA asks for 4.5
_STEPS = 20


class Palette(NamedTuple):
    """The header's colour and its text's, and the accent as it is used in the light and the dark scheme."""

    header: str
    on_header: str
    light_accent: str
    dark_accent: str


def palette(header: str, accent: str) -> Palette:
    """Return the palette for two colours like #17323b."""
    on_header = max((_WHITE, _BLACK), key=lambda text: contrast(text, header))
    return Palette(
        header, on_header, _legible(accent, _LIGHT_GROUND, _BLACK), _legible(accent, _DARK_GROUND, _WHITE)
    )


def contrast(one: str, other: str) -> float:
    """Return the contrast ratio of two colours, as WCAG defines it."""
    darker, lighter = sorted(map(_luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


def _luminance(colour: str) -> float:
    shares = (value / 255 for value in ImageColor.getrgb(colour))
    red, green, blue = (one / 12.92 if one <= 0.04045 else ((one + 0.055) / 1.055) ** 2.4 for one in shares)
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)


def _legible(colour: str, ground: str, towards: str) -> str:
    """Return the colour, mixed with as little black or white as makes it stand out from the ground."""
    pairs = list(zip(ImageColor.getrgb(colour), ImageColor.getrgb(towards), strict=True))
    mixes = (
        "#" + bytes(round(own + (end - own) * step / _STEPS) for own, end in pairs).hex()
        for step in range(_STEPS + 1)
    )
    return next(mix for mix in mixes if contrast(mix, ground) >= _LEAST_CONTRAST)

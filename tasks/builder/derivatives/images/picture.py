"""A page of an image file, before and after it is decoded."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from PIL.Image import Image

TOO_MUCH_MEMORY = "it needs more memory than builder.step_memory_mb"
CREDIBLE_DPI = range(100, 2401)
"""A file that states another resolution has only its writer's default."""

Size = tuple[int, int]


class Frame(NamedTuple):
    """One page of an image file, with its size as displayed: upright, and in square pixels."""

    directory: int
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class Picture:
    """A page at its frame's size, in 8-bit grey or sRGB. `suspect`: we cannot tell whether it is damaged."""

    pixels: "Image"
    dpi: int
    suspect: bool = False

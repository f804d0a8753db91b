"""Scales pictures, and codes them as JPEG and JPEG 2000."""

import io
from typing import TYPE_CHECKING

from tasks.builder.derivatives.images.picture import TOO_MUCH_MEMORY, Size
from tasks.common.processes.sandbox import OverLimitError

if TYPE_CHECKING:
    from PIL.Image import Image

_JPEG_QUALITY = 85
_LEVELS, _TILE, _CODE_BLOCK, _FEWEST_BITS_PER_PIXEL = 6, (1024, 1024), (64, 64), 1 / 64


def fitted(size: Size, box: Size) -> Size:
    """Return the size, made smaller if it must be to fit in the box."""
    scale = min(1, box[0] / size[0], box[1] / size[1])
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def shrunk(pixels: "Image", size: Size) -> "Image":
    """Return the picture at a smaller size."""
    from PIL import Image

    return pixels.resize(size, Image.Resampling.LANCZOS, reducing_gap=2)


def to_jpeg(pixels: "Image", quality: int = _JPEG_QUALITY, is_compact: bool = True) -> bytes:
    """Return the picture as a JPEG file. A compact one is 4% smaller, and takes twice as long."""
    coded = io.BytesIO()
    pixels.save(coded, "JPEG", quality=quality, optimize=is_compact)
    return coded.getvalue()


def layer_rates(layers: int, bands: int) -> list[float]:
    """Return compression ratios that fall by a constant factor, to one bit a pixel."""
    steps = [(layers - 1 - layer) / max(1, layers - 1) for layer in range(layers)]
    return [8 * bands / _FEWEST_BITS_PER_PIXEL**step for step in steps]


def to_jp2(pixels: "Image", layers: int) -> bytes:
    """Return the picture as a tiled JPEG 2000 file with so many quality layers."""
    coded = io.BytesIO()
    try:
        pixels.save(
            coded,
            "JPEG2000",
            quality_mode="rates",
            quality_layers=layer_rates(layers, len(pixels.mode)),
            num_resolutions=min(_LEVELS + 1, min(pixels.size).bit_length()),
            tile_size=_TILE,
            codeblock_size=_CODE_BLOCK,
            progression="RLCP",
            irreversible=True,
            mct=int(pixels.mode == "RGB"),
        )
    except OSError:
        # This is all that OpenJPEG says when it cannot have its four bytes a sample.
        raise OverLimitError(TOO_MUCH_MEMORY) from None
    return coded.getvalue()

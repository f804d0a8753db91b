"""Codes a picture as High-Throughput JPEG 2000 (ISO 15444-15), in that standard's file format."""

import struct
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

# The quantiser's steps that give scans about the size and quality of Part 1 at one bit a pixel.
_STEP, _BITONAL_STEP = 0.02, 0.04
_LEVELS, _TILE, _SAMPLE = 6, (1024, 1024), (512, 512)
_SRGB, _GREY, _EIGHT_BITS, _WAVELET = 16, 17, 7, 7


def to_jph(pixels: "Image") -> bytes:
    """Return the picture as a tiled JPH file."""
    import imagecodecs
    import numpy as np
    from PIL.Image import Resampling

    bands, levels = len(pixels.mode), min(_LEVELS, min(pixels.size).bit_length() - 1)
    codestream = imagecodecs.htj2k_encode(
        np.asarray(pixels),
        _BITONAL_STEP if pixels.resize(_SAMPLE, Resampling.NEAREST).getcolors(2) else _STEP,
        rgb=bands == 3,
        planar=False,
        tile=_TILE,
        resolutions=levels,
        reversible=False,
    )
    header = struct.pack(">IIHBBBB", pixels.height, pixels.width, bands, _EIGHT_BITS, _WAVELET, 0, 0)
    colours = struct.pack(">BBBI", 1, 0, 0, _SRGB if bands == 3 else _GREY)
    return b"".join(
        [
            _box(b"jP  ", b"\r\n\x87\n"),
            _box(b"ftyp", b"jph " + bytes(4) + b"jph "),
            _box(b"jp2h", _box(b"ihdr", header) + _box(b"colr", colours)),
            _box(b"jp2c", bytes(codestream)),
        ]
    )


def _box(name: bytes, content: bytes) -> bytes:
    return struct.pack(">I4s", 8 + len(content), name) + content

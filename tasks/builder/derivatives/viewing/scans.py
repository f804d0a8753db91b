"""Makes the view of a scanned page. Runs in the sandbox."""

import io
from dataclasses import replace
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from tasks.builder.derivatives import images
from tasks.builder.derivatives.images import Picture, Size, tiff, tiles
from tasks.builder.derivatives.images.formats import Format, format_of, open_with_vips
from tasks.builder.derivatives.viewing.views import MadeView, PdfPicture, View

if TYPE_CHECKING:
    from PIL.Image import Image

_USUAL_DPI, _USUAL_INCHES, _LEAST_DPI, _MM_PER_INCH = 300, 11, 72, 25.4
# Newsprint is still legible at this resolution and quality.
_PDF_DPI, _PDF_QUALITY, _LARGEST_IN_A_PDF = 200, 60, (10_000, 10_000)
_DARK = 128
# Dithered pictures take more as a fax than as a JPEG.
_MOST_FAX_BYTES_PER_PIXEL = 1 / 12


class MasterFacts(NamedTuple):
    """What a master's header says, and our JPEG 2000 of it does not."""

    dpi: int = 0
    is_bitonal: bool = False


def master_facts(file: BinaryIO) -> MasterFacts:
    """Read a master's header."""
    kind = format_of(file)
    if kind in (Format.JP2, Format.BMP):
        return MasterFacts()
    image = open_with_vips(file)
    is_bitonal = kind is Format.TIFF and all(
        tiff.number(tags, tiff.BITS, 1) == 1 for tags in tiff.directories(file)
    )
    return MasterFacts(round(max(image.xres, image.yres) * _MM_PER_INCH), is_bitonal)


def likely_dpi(size: Size, stated: int) -> float:
    """Return a page's resolution. Where none that is credible is stated, it is about a sheet of paper."""
    if stated in images.CREDIBLE_DPI:
        return stated
    return max(_LEAST_DPI, min(_USUAL_DPI, max(size) / _USUAL_INCHES))


def served_picture(file: BinaryIO, limits: tuple[int, int], master: MasterFacts) -> Picture:
    """Decode a served JPEG or JPEG 2000, with its master's resolution if that is known."""
    picture = images.decode(file, images.frames_of(file, *limits)[0])
    return replace(picture, dpi=master.dpi or picture.dpi)


def view_of(picture: Picture, is_bitonal: bool = False) -> MadeView:
    """Return a page's tiles and its picture for the PDF. `is_bitonal` if its master was."""
    pixels = picture.pixels
    facts, data = _as_fax(pixels, is_bitonal) or _as_jpeg(pixels, likely_dpi(pixels.size, picture.dpi))
    return MadeView(View(pixels.size, picture.dpi, facts), tiles.cut(pixels) | {facts.name: data})


def _as_fax(pixels: "Image", is_bitonal: bool) -> tuple[PdfPicture, bytes] | None:
    from PIL import Image, TiffImagePlugin

    if pixels.mode != "L" or not (is_bitonal or _has_no_greys(pixels)):
        return None
    # A fax counts 0 as white, and Pillow writes the samples as they are.
    ink = pixels.point(lambda tone: 255 * (tone < _DARK), "1")
    coded = io.BytesIO()
    ink.save(coded, "TIFF", compression="group4", tiffinfo={TiffImagePlugin.ROWSPERSTRIP: pixels.height})
    Image.MAX_IMAGE_PIXELS = None  # the limit is ours
    tags = TiffImagePlugin.TiffImageFile(io.BytesIO(coded.getvalue())).tag_v2
    [start], [length] = tags[TiffImagePlugin.STRIPOFFSETS], tags[TiffImagePlugin.STRIPBYTECOUNTS]
    if length > _MOST_FAX_BYTES_PER_PIXEL * pixels.width * pixels.height:
        return None
    return PdfPicture("bitonal", pixels.size), coded.getvalue()[start : start + length]


def _has_no_greys(pixels: "Image") -> bool:
    return {tone for _, tone in pixels.getcolors(2) or [(0, _DARK)]} <= {0, 255}


def _as_jpeg(pixels: "Image", dpi: float) -> tuple[PdfPicture, bytes]:
    from PIL import Image

    box = min(_LARGEST_IN_A_PDF[0], round(pixels.width * _PDF_DPI / dpi)), _LARGEST_IN_A_PDF[1]
    size = images.fitted(pixels.size, box)
    smaller = pixels.resize(size, Image.Resampling.HAMMING, reducing_gap=1)
    return PdfPicture("grey" if pixels.mode == "L" else "colour", size), images.to_jpeg(smaller, _PDF_QUALITY)

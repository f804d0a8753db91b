"""Makes the view of one page of a PDF, and finds the words of its text layer. Runs in the sandbox."""

import ctypes
import math
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from tasks.builder.derivatives import images
from tasks.builder.derivatives.images import Size, tiles
from tasks.builder.derivatives.viewing.views import IMAGE, THUMBNAIL, MadeView, View
from tasks.builder.derivatives.viewing.word_boxes import Box, Piece, Word, is_hyphenated, joined
from tasks.builder.xml_files import xml_safe

_POINTS_PER_INCH, _LEAST_DPI, _MOST_DPI = 72, 200, 600
_MOST_PIXELS, _LONGEST_SIDE = 60_000_000, 30_000
_MOST_OF_THE_PAGE = 0.5
_MOST_CHARACTERS = 500_000
# PDFium's mark for a hyphen at the end of a line.
_LINE_HYPHENS = "\x02\ufffe"


class DrawnPage(NamedTuple):
    """A page's view without its words, and the `text` and `words` of its text layer."""

    made: MadeView
    text: str
    words: list[Word]


def draw_page(
    file: BinaryIO, index: int, image_box: Size, thumbnail_box: Size, most_pixels: int
) -> DrawnPage:
    """Draw a page as a PDF reader shows it, with its annotations and form fields."""
    import pypdfium2

    with pypdfium2.PdfDocument(file) as pdf:
        pdf.init_forms()
        page = pdf[index]
        pixels = page.render(scale=_scale(page, min(most_pixels, _MOST_PIXELS))).to_pil().convert("RGB")
        layer = page.get_textpage()
        text, words = layer.get_text_range(), joined(_pieces(page, layer, pixels.size))
    image = images.shrunk(pixels, images.fitted(pixels.size, image_box))
    thumbnail = images.shrunk(image, images.fitted(pixels.size, thumbnail_box))
    files = tiles.cut(pixels) | {IMAGE: images.to_jpeg(image), THUMBNAIL: images.to_jpeg(thumbnail)}
    return DrawnPage(MadeView(View(pixels.size, image_size=image.size), files), text, words)


def _scale(page: Any, most_pixels: int) -> float:
    """Pixels to a point: those of the page's scan if it has one, within bounds."""
    import pypdfium2

    area, scanned = math.prod(page.get_size()), 0.0
    for image in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]):
        left, bottom, right, top = image.get_bounds()
        if (covered := (right - left) * (top - bottom)) > _MOST_OF_THE_PAGE * area:
            scanned = max(scanned, math.sqrt(math.prod(image.get_px_size()) / covered))
    # Some scanners give a page one point for each pixel, and enlarging that gains nothing.
    is_in_pixels = math.isclose(scanned, 1, rel_tol=0.01) and area > (11 * _POINTS_PER_INCH) ** 2
    wanted = (
        1 if is_in_pixels else min(max(scanned, _LEAST_DPI / _POINTS_PER_INCH), _MOST_DPI / _POINTS_PER_INCH)
    )
    return float(min(wanted, math.sqrt(most_pixels / area), _LONGEST_SIDE / max(page.get_size())))


def _pieces(page: Any, layer: Any, size: Size) -> Iterator[Piece]:
    import pypdfium2

    letters, boxes = list[str](), list[tuple[float, float, float, float]]()
    count = min(layer.count_chars(), _MOST_CHARACTERS)
    for index in range(count + 1):
        code = pypdfium2.raw.FPDFText_GetUnicode(layer, index) if index < count else 0
        letter = chr(code) if 0 < code <= sys.maxunicode else " "
        if not (letter.isspace() or letter in _LINE_HYPHENS):
            letters.append(letter)
            boxes.append(layer.get_charbox(index, loose=True))
        elif letters:
            # A character outside the Basic Multilingual Plane may come as two.
            said = xml_safe("".join(letters).encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
            runs_on = letter in _LINE_HYPHENS or (letter in "\r\n" and is_hyphenated(said))
            yield Piece(said, _on_the_picture(page, boxes, size), runs_on)
            letters, boxes = [], []


def _on_the_picture(page: Any, boxes: list[tuple[float, float, float, float]], size: Size) -> Box:
    """The box around some letters, once the page has been cropped, turned and scaled."""
    import pypdfium2

    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    corners = []
    for corner in ((min(lefts), min(bottoms)), (max(rights), max(tops))):
        x, y = ctypes.c_int(), ctypes.c_int()
        pypdfium2.raw.FPDF_PageToDevice(page, 0, 0, *size, 0, *corner, x, y)
        corners.append((x.value, y.value))
    (left, right), (top, bottom) = map(sorted, zip(*corners, strict=True))
    return left, top, right - left, bottom - top

"""One JPEG that shows every page of a set of PDFs."""

import io
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from tasks.common.formats.pdf import PdfReader
from tasks.common.processes.sandbox import UnparsableError
from tasks.common.storage import Location
from tasks.common.text import printable

WIDTH = 1200
TILE_HEIGHT = 240
CAPTION_HEIGHT = 15
GAP = 5
MOST_TILES = 10_000
_HEADING_HEIGHT = 30
_PICTURE_HEIGHT = TILE_HEIGHT - CAPTION_HEIGHT
_PROBLEM_WIDTH = 170
_TALLEST_JPEG = 65_500


class SheetPage(NamedTuple):
    """One page on a contact sheet: its picture, or why it has none."""

    caption: str
    picture: bytes = b""
    problem: str = ""


def tiles_of(reader: PdfReader, file: Location) -> list[SheetPage]:
    """Return a thumbnail for each page of a PDF."""
    with file.open() as handle:
        try:
            if not handle.read(1):
                raise UnparsableError("the file is empty")
            pictures = reader.pictures(handle, _PICTURE_HEIGHT, MOST_TILES)
        except UnparsableError as error:
            return [SheetPage(file.name, problem=f"Cannot be shown: {error}")]
    if len(pictures) == 1:
        return [SheetPage(file.name, pictures[0])]
    return [SheetPage(f"{file.name} - {number}", picture) for number, picture in enumerate(pictures, 1)]


def compose(heading: str, tiles: Sequence[SheetPage]) -> bytes:
    """Return a JPEG of the thumbnails in rows, under a heading."""
    from PIL import Image, ImageDraw, ImageFont

    if len(tiles) > MOST_TILES:
        heading, tiles = f"{heading} (the first {MOST_TILES:,} pages)", tiles[:MOST_TILES]
    widths = [
        Image.open(io.BytesIO(tile.picture)).width if tile.picture else _PROBLEM_WIDTH for tile in tiles
    ]
    scale = 1.0
    while (corners := _lay_out(widths, scale))[-1][1] + TILE_HEIGHT + GAP > _TALLEST_JPEG:
        scale *= 0.8
    height = round(_PICTURE_HEIGHT * scale)
    sheet = Image.new("RGB", (WIDTH, corners[-1][1] + height + CAPTION_HEIGHT + GAP), "lightgrey")
    font = ImageFont.load_default(11)
    ImageDraw.Draw(sheet).text(
        (WIDTH - GAP, _HEADING_HEIGHT // 2), printable(heading), "black", ImageFont.load_default(16), "rm"
    )
    for tile, full_width, corner in zip(tiles, widths, corners, strict=True):
        width = max(1, round(full_width * scale))
        image = Image.new("RGB", (width, height + CAPTION_HEIGHT), "white")
        draw = ImageDraw.Draw(image)
        if tile.picture:
            picture = Image.open(io.BytesIO(tile.picture))
            picture.thumbnail((width, height))
            image.paste(picture)
        else:
            draw.rectangle((0, 0, width, height - 1), "yellow")
            draw.multiline_text((GAP, GAP), textwrap.fill(printable(tile.problem)[:400], 28), "black", font)
        caption = printable(tile.caption)
        # A caption that is too long keeps its end, where the page number is.
        left = min(2, width - 2 - draw.textlength(caption, font))
        draw.text((left, height + 1), caption, "black", font)
        sheet.paste(image, corner)
    jpeg = io.BytesIO()
    sheet.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()


def _lay_out(widths: Sequence[int], scale: float) -> list[tuple[int, int]]:
    corners = []
    left, top = GAP, _HEADING_HEIGHT
    for full_width in widths:
        width = max(1, round(full_width * scale))
        if left > GAP and left + width + GAP > WIDTH:
            left, top = GAP, top + round(_PICTURE_HEIGHT * scale) + CAPTION_HEIGHT + GAP
        corners.append((left, top))
        left += width + GAP
    return corners

"""A made-up batch of scans with a spreadsheet, for the demo: a newspaper, a chart and a picture."""

import csv
import io
import math
import random
import textwrap
from collections.abc import Iterator, Sequence
from datetime import date

import pikepdf
import pypdfium2
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps

from tasks.builder.sample import deliver
from tasks.common.storage import Location

_NEWSPAPER = "The Gull Point Packet"
_INK, _PAPER = "#26201a", "#efe4c8"
_DPI, _POINTS = 200, 72
_WIDTH, _HEIGHT, _MARGIN, _COLUMN, _LETTERS = 450, 580, 24, 136, 28
_STORIES = {
    "Schooner on the bar": "The schooner Kittiwake, with timber for the new school, grounded on the bar "
    "on Tuesday in thick weather. The keeper at Gull Point heard her horn and roused the pilot, who put off "
    "in the whaleboat with five volunteers. Half the deck cargo was thrown overboard, and she floated on "
    "the evening tide. The master speaks warmly of the help that he was given, and asks that planks which "
    "come ashore be left at the customs shed.",
    "Harbour board": "The board met on Monday, with all its members present. The engineer laid on the table "
    "his plan for dredging the inner basin to three fathoms. After long debate it was resolved to call for "
    "tenders, and to put off the second crane until the spring. A letter from the ferry company about the "
    "state of the steps was received in silence.",
    "The regatta": "Fine weather drew the whole town to the breakwater on Saturday. The race for fishing "
    "boats was won by half a length after a protest, and the ladies' sculls by a visitor from the island. "
    "The greasy pole defeated all comers, and the ham was given to the hospital. The band played until "
    "dusk, when the lighthouse was lit and the company went home.",
    "Shipping": "Arrived: the steamer Petrel, with mails and forty passengers; the ketch Two Sisters, with "
    "coal; the cutter Swift, in ballast. Sailed: the barque Northern Light, with wool and tallow. The "
    "schooner Albatross is looked for daily.",
    "A whale in the bay": "A whale of great size spent Thursday morning inside the reef, to the delight of "
    "the school, which was dismissed for the purpose. Old hands put its length at fifty feet. It left by "
    "the north channel at noon, keeping carefully to the marked passage.",
    "The library": "The reading room will in future stay open until nine on winter evenings. Sixty volumes "
    "of travel and natural history have come by the last mail, and the committee begs that the atlas be "
    "returned by whoever has had it since Easter.",
    "Weather": "The glass is falling, and a gale from the south is expected before the week is out. Owners "
    "of small craft will do well to look to their moorings.",
}
_DAYS = (date(1896, 3, 7), date(1896, 3, 21), date(1896, 4, 4))


def _printed(lines: Sequence[tuple[str, float, float, float, str]], rules: str) -> Image.Image:
    """Return a page with these lines, each a font, a size, a place and a text, and these PDF operators."""
    pdf = pikepdf.new()
    page = pdf.add_blank_page(page_size=(_WIDTH, _HEIGHT))
    for face in {line[0] for line in lines}:
        font = pikepdf.Dictionary(
            Type=pikepdf.Name.Font, Subtype=pikepdf.Name.Type1, BaseFont=pikepdf.Name(f"/{face}")
        )
        page.add_resource(font, pikepdf.Name.Font, pikepdf.Name(f"/{face}"))
    texts = (
        f"BT /{face} {size} Tf {x} {y} Td <{text.encode().hex()}> Tj ET" for face, size, x, y, text in lines
    )
    page.Contents = pdf.make_stream(" ".join([*texts, rules]).encode())
    pdf.save(saved := io.BytesIO())
    with pypdfium2.PdfDocument(saved.getvalue()) as document:
        rendered: Image.Image = document[0].render(scale=_DPI / _POINTS, grayscale=True).to_pil().convert("L")
    return rendered


def _columns(stories: Sequence[str], top: float) -> Iterator[tuple[str, float, float, float, str]]:
    """Yield the lines of as many stories as fit in three columns."""
    column, y = 0, top
    for heading in stories:
        body = (("Times-Roman", 10.5, line) for line in textwrap.wrap(f"   {_STORIES[heading]}", _LETTERS))
        for face, size, text in (("Times-Bold", 10, heading.upper()), *body):
            is_heading = face == "Times-Bold"
            y -= 24 if is_heading and y < top else 14.5
            if y < _MARGIN + (30 if is_heading else 0):
                column, y = column + 1, top - 14.5
            yield face, size, _MARGIN + column * (_COLUMN + 2), y, text


def _front_page(number: int) -> Image.Image:
    day, stories, top = _DAYS[number], [*_STORIES], _HEIGHT - 104
    head = [
        ("Times-Bold", 40, _MARGIN + 6, _HEIGHT - 64, _NEWSPAPER),
        ("Times-Italic", 10, _MARGIN, top + 10, f"No. {412 + number}"),
        ("Times-Italic", 10, 170, top + 10, f"Saturday, {day.day} {day:%B %Y}"),
        ("Times-Italic", 10, _WIDTH - _MARGIN - 48, top + 10, "One penny"),
    ]
    across = (f"{_MARGIN} {y} m {_WIDTH - _MARGIN} {y} l" for y in (top + 26, top + 24, top + 2))
    down = (f"{x} {top} m {x} {_MARGIN} l" for x in (_MARGIN + one * (_COLUMN + 2) - 5 for one in (1, 2)))
    rotated = stories[2 * number :] + stories[: 2 * number]
    return _printed([*head, *_columns(rotated, top - 6)], " ".join(["0.5 w", *across, *down, "S"]))


def _chart() -> Image.Image:
    chance, picture = random.Random(1), Image.new("RGB", (1800, 1400), "#cfe0dc")
    draw = ImageDraw.Draw(picture)

    def shore(y: float) -> float:
        return 520 + 210 * math.sin(y / 190) + 60 * math.sin(y / 61) + 18 * math.sin(y / 17)

    for off, colour in ((190, "#bcd5d3"), (110, "#a9c9ca"), (45, "#98bdc1"), (0, "#e6d3a0")):
        draw.polygon(
            [(0, 0), *((shore(y) + off, y) for y in range(0, 1401, 4)), (0, 1400)], colour, "#5d6b66"
        )
    for x, y in ((chance.randrange(1000, 1750), chance.randrange(330, 1350)) for _ in range(45)):
        if math.dist((x, y), (1450, 1050)) > 220:
            draw.text((x, y), str(x // 120 - 5), "#44565a", ImageFont.load_default(26))
    for point in range(16):
        angle, length = point * math.pi / 8, 60 + 60 * (point % 2 == 0) + 70 * (point % 4 == 0)
        corners = ((angle, length), (angle + math.pi / 2, 16), (angle - math.pi / 2, 16))
        draw.polygon(
            [(1450 + far * math.sin(way), 1050 - far * math.cos(way)) for way, far in corners],
            "#7b2d22",
            _INK,
        )
    draw.text((1010, 110), "Approaches to Gull Point", _INK, ImageFont.load_default(62))
    draw.text((1010, 200), "Soundings in fathoms", _INK, ImageFont.load_default(40))
    draw.text((90, 300), "Harbour Town", _INK, ImageFont.load_default(48))
    draw.rectangle((24, 24, 1775, 1375), None, _INK, 6)
    return picture


def _lighthouse() -> Image.Image:
    chance = random.Random(2)
    picture = ImageOps.colorize(
        Image.linear_gradient("L").resize((1000, 1400)), "#35587a", "#f6cf9c", whitepoint=170
    )
    draw = ImageDraw.Draw(picture, "RGBA")
    draw.polygon([(600, 385), (0, 250), (0, 480)], "#fff3c060")
    draw.rectangle((0, 940, 1000, 1400), "#27475c")
    for x, y in ((chance.randrange(-60, 1000), chance.randrange(950, 1400)) for _ in range(260)):
        draw.line((x, y, x + chance.randrange(20, 90), y), "#f6cf9c50", 3)
    draw.polygon([(300, 1400), (400, 1100), (490, 1020), (760, 1000), (1000, 1060), (1000, 1400)], "#2b2622")
    for band in range(6):
        (top, above), (bottom, below) = ((430 + 100 * one, 48 + 7 * one) for one in (band, band + 1))
        corners = [(600 - above, top), (600 + above, top), (600 + below, bottom), (600 - below, bottom)]
        draw.polygon(corners, "#a23a2c" if band % 2 else "#f3ead8")
    draw.rectangle((565, 350, 635, 420), "#ffe9a0", _INK, 5)
    draw.rectangle((535, 415, 665, 432), _INK)
    draw.polygon([(550, 352), (600, 295), (650, 352)], _INK)
    return ImageOps.expand(picture, 40, _PAPER)


def _scanned(picture: Image.Image) -> bytes:
    """Return a picture as a TIFF, on paper that has aged unevenly."""
    coloured = ImageOps.colorize(picture, _INK, _PAPER) if picture.mode == "L" else picture
    stains = Image.frombytes("L", (9, 12), bytes(random.Random(3).choices(range(238, 256), k=108)))
    stains = stains.resize(picture.size, Image.Resampling.BICUBIC).filter(ImageFilter.BoxBlur(2))
    coded = io.BytesIO()
    ImageChops.multiply(coloured, stains.convert("RGB")).save(
        coded, "TIFF", compression="tiff_lzw", dpi=(_DPI, _DPI)
    )
    return coded.getvalue()


def write_batch(inbound: Location, with_text: bool = False) -> None:
    """Deliver the batch. `with_text` gives the newspaper a transcription, so that it needs no OCR."""
    files = {"chart.tif": _scanned(_chart()), "lighthouse.tif": _scanned(_lighthouse())}
    rows = [
        ("folder", "title", "creator", "date", "subjects", "type", "collection", "serial"),
        ("chart.tif", "Approaches to Gull Point", "Harbour Board", "1894", "Harbours", "map", "Charts", ""),
        ("lighthouse.tif", "The light at dusk", "", "ca. 1900", "Lighthouses", "image", "Pictures", ""),
    ]
    for number, day in enumerate(_DAYS):
        files[f"{day}/1.tif"] = _scanned(_front_page(number))
        if with_text:
            files[f"{day}/1.txt"] = "\n\n".join(_STORIES.values()).encode()
        title = f"{_NEWSPAPER}, {day.day} {day:%B %Y}"
        rows.append(
            (str(day), title, "", str(day), "Harbours; Shipping", "newspaper", "Newspapers", _NEWSPAPER)
        )
    csv.writer(sheet := io.StringIO()).writerows(rows)
    deliver(inbound, "scans", {**files, "metadata.csv": sheet.getvalue().encode()})

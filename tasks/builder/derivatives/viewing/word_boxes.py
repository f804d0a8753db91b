"""Where a page's words stand, according to its ALTO or hOCR."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

import msgspec

from tasks.builder.derivatives.images import Size
from tasks.builder.derivatives.images.likeness import have_one_shape
from tasks.builder.screening import text
from tasks.builder.xml_files import LARGEST_RECORD, parse_xml
from tasks.common.formats.safe_xml import BadXmlError, Element

_UNITS_PER_INCH = {"mm10": 254, "inch1200": 1200}
_BBOX = re.compile(r"\bbbox\s+(-?\d+)\s+(-?\d+)\s+(-?\d+)\s+(-?\d+)")
_HOCR_LINES = {"ocr_line", "ocrx_line", "ocr_header", "ocr_caption", "ocr_textfloat"}
HYPHENS = "-\u00ad\u2010\u00ac\u2e17"
"""OCR of black letter gives the last two."""
# Past this, the markup is of the page before it was turned or cropped.
_SHARE_OF_SHAPE = 0.1

Box = tuple[float, float, float, float]
"""Left, top, width and height."""


class Word(NamedTuple):
    """A word, and its box. One that is hyphenated at the end of a line has two."""

    text: str
    boxes: tuple[Box, ...]


class Piece(NamedTuple):
    """What stands in one box. It `runs_on` if its word goes on in the next."""

    text: str
    box: Box
    runs_on: bool = False


class PageWords(msgspec.Struct, frozen=True):
    """The boxes of a page as they are served. Each is a text, left, top, width and height."""

    width: int
    height: int
    words: list[tuple[str, int, int, int, int]]

    @classmethod
    def of(cls, words: Iterable[Word], size: Size) -> "PageWords":
        """Return the boxes that lie on a page of this size. Both halves of a word have all its text."""
        boxes = ((word.text, _within(box, size)) for word in words for box in word.boxes)
        return cls(*size, [(said, *box) for said, box in boxes if box[2] > 0 and box[3] > 0])


def _within(box: Box, size: Size) -> tuple[int, int, int, int]:
    left, top = max(0, round(box[0])), max(0, round(box[1]))
    right, bottom = min(size[0], round(box[0] + box[2])), min(size[1], round(box[1] + box[3]))
    return left, top, right - left, bottom - top


def words_in_file(file: BinaryIO, size: Size, dpi: float) -> list[Word]:
    """Return the words of an ALTO or hOCR file. Runs in the sandbox."""
    return words_in_markup(file.read(LARGEST_RECORD + 1), size, dpi)


def words_in_markup(data: bytes, size: Size, dpi: float) -> list[Word]:
    """Return the words of one page of ALTO or hOCR, in the pixels of an image of this size and resolution."""
    try:
        root = parse_xml(data)
    except BadXmlError:
        root = text.parse_html(data)
    measured, pieces = _alto(root, size, dpi) if text.is_alto(root) else _hocr(root, size)
    if not (min(measured) > 0 and have_one_shape(measured, size, _SHARE_OF_SHAPE)):
        return []
    across, down = size[0] / measured[0], size[1] / measured[1]
    return joined(
        Piece(said, (x * across, y * down, width * across, height * down), runs_on)
        for said, (x, y, width, height), runs_on in pieces
    )


def joined(pieces: Iterable[Piece]) -> list[Word]:
    """Return the words that these pieces make."""
    words, is_open = list[Word](), False
    for piece in (one for one in pieces if one.text.strip()):
        if is_open:
            start = words.pop()
            words.append(Word(start.text.rstrip(HYPHENS) + piece.text.strip(), (*start.boxes, piece.box)))
        else:
            words.append(Word(piece.text.strip(), (piece.box,)))
        is_open = piece.runs_on and len(words[-1].boxes) == 1
    return words


def is_hyphenated(last_of_a_line: str) -> bool:
    """Return whether a line's last word goes on in the next line."""
    return bool(re.search(rf"[^\W\d_][{HYPHENS}]$", last_of_a_line))


def _number(element: Element, name: str) -> float:
    try:
        value = float(element.get(name, ""))
    except ValueError:
        return 0
    return value if math.isfinite(value) else 0


def _alto(root: Element, size: Size, dpi: float) -> tuple[tuple[float, float], Iterator[Piece]]:
    pages = list(root.iter("{*}Page"))
    if len(pages) != 1:
        return (0, 0), iter(())
    measured = _number(pages[0], "WIDTH"), _number(pages[0], "HEIGHT")
    if not all(measured):
        scale = _UNITS_PER_INCH.get((root.findtext(".//{*}MeasurementUnit") or "").strip(), dpi) / dpi
        measured = size[0] * scale, size[1] * scale
    return measured, (piece for line in pages[0].iter("{*}TextLine") for piece in _alto_line(line))


def _alto_line(line: Element) -> Iterator[Piece]:
    """SUBS_CONTENT is not used: it is in no text that was screened."""
    strings = list(line.iter("{*}String"))
    for string in strings:
        said = string.get("CONTENT", "")
        is_marked = string.get("SUBS_TYPE") == "HypPart1" or line.find("{*}HYP") is not None
        x, y, width, height = (_number(string, name) for name in ("HPOS", "VPOS", "WIDTH", "HEIGHT"))
        # Before version 2 a word could leave its height to its line.
        box = x, y or _number(line, "VPOS"), width, height or _number(line, "HEIGHT")
        yield Piece(said, box, string is strings[-1] and (is_marked or is_hyphenated(said)))


def _classes(element: Element) -> set[str]:
    return set(element.get("class", "").split())


def _bbox(element: Element) -> Box:
    found = _BBOX.search(element.get("title", ""))
    left, top, right, bottom = map(int, found.groups()) if found else (0, 0, 0, 0)
    return left, top, right - left, bottom - top


def _hocr(root: Element, size: Size) -> tuple[tuple[float, float], Iterator[Piece]]:
    pages = [element for element in root.iter("{*}*") if "ocr_page" in _classes(element)]
    if len(pages) != 1:
        return (0, 0), iter(())
    left, top, width, height = _bbox(pages[0])
    lines = [element for element in pages[0].iter("{*}*") if _classes(element) & _HOCR_LINES]
    pieces = (piece for line in lines or pages for piece in _hocr_line(line))
    return (left + width, top + height) if width and height else size, pieces


def _hocr_line(line: Element) -> Iterator[Piece]:
    words = [element for element in line.iter("{*}*") if _classes(element) & {"ocrx_word", "ocr_word"}]
    for word in words or [line]:
        parts = [str(part) for part in word.itertext()]
        said = "".join(map(str.strip, parts)) if words else " ".join("".join(parts).split())
        yield Piece(said, _bbox(word), word is (words or [line])[-1] and is_hyphenated(said))

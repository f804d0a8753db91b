"""OCR: a page's text, and where each word of it stands. Runs in the sandbox."""

from collections.abc import Iterable
from dataclasses import replace

from tasks.builder.derivatives import programs
from tasks.builder.derivatives.images import CREDIBLE_DPI, Picture, Size
from tasks.builder.derivatives.tesseract import Engine
from tasks.builder.screening import text
from tasks.builder.xml_files import parse_xml, to_bytes, xml_safe
from tasks.common.formats.safe_xml import BadXmlError, Element

_ENOUGH_DPI = 300
# Words begin to be lost where lines are about 24 pixels high.
_LEGIBLE_LINE, _SHARE_THAT_MAY_BE_SMALLER = 26, 0.1
# Tesseract's confidence in print that is upside down is under a half, but in a few words it can pass 0.8.
_POOR_IN_A_PAGE, _POOR_IN_A_LINE, _LETTERS_OF_A_PAGE, _FEWEST_LETTERS = 0.52, 0.9, 200, 9
_LINES_TRIED, _MARGIN, _CLEARLY_BETTER = 4, 12, 0.05
_BOX = ("HPOS", "VPOS", "WIDTH", "HEIGHT")


def read_page(picture: Picture, engine: Engine, name: str) -> tuple[str, bytes]:
    """Return the text, and ALTO in the pixels of the master called `name`."""
    alto = _read(picture, engine)
    if degrees := _turn_needed(picture, alto, engine):
        pixels = picture.pixels.rotate(degrees, expand=True)
        turned = _read(replace(picture, pixels=pixels), engine)
        if confidence([turned]) > confidence([alto]):
            _turn_back(alto := turned, degrees, picture.pixels.size)
    for file_name in alto.iter("{*}fileName"):
        file_name.text = xml_safe(name)
    return text.words_of(alto), to_bytes(alto)


def _read(picture: Picture, engine: Engine) -> Element:
    # A finer scan gives the same words at twice the cost, unless its print is small or its dpi is wrong.
    factor = max(1, picture.dpi // _ENOUGH_DPI) if picture.dpi in CREDIBLE_DPI else 1
    alto = _recognise(picture, factor, engine)
    if factor > 1 and _is_legible(alto):
        _enlarge(alto, factor, picture.pixels.size)
    elif factor > 1:
        alto = _recognise(replace(picture, dpi=0), 1, engine)  # Tesseract then estimates it
    return alto


def _recognise(picture: Picture, factor: int, engine: Engine) -> Element:
    grey = picture.pixels if picture.pixels.mode == "L" else picture.pixels.convert("L")
    dpi = picture.dpi // factor if picture.dpi in CREDIBLE_DPI else 0
    try:
        return parse_xml(engine.alto_of(grey.reduce(factor), dpi))
    except BadXmlError:
        raise programs.ProgramError("Tesseract wrote no ALTO; it must be version 4.1 or later") from None


def _is_legible(alto: Element) -> bool:
    """False too where no word was found."""
    lines = alto.iter("{*}TextLine")
    heights = [int(line.get("HEIGHT", 0)) for line in lines for _ in line.iter("{*}String")]
    return sum(height < _LEGIBLE_LINE for height in heights) < _SHARE_THAT_MAY_BE_SMALLER * len(heights)


def _enlarge(alto: Element, factor: int, size: Size) -> None:
    """Shrinking rounds the page up, so nothing may pass its edges."""
    for element in alto.iter("{*}*"):
        for start, length, edge in zip(("HPOS", "VPOS"), ("WIDTH", "HEIGHT"), size, strict=True):
            position = min(edge, factor * int(element.get(start, 0)))
            if start in element.attrib:
                element.set(start, str(position))
            if length in element.attrib:
                element.set(length, str(min(edge - position, factor * int(element.get(length, 0)))))


def _words(parts: Iterable[Element]) -> list[tuple[int, float]]:
    """The length of each word, and Tesseract's confidence in it."""
    words = (word for part in parts for word in part.iter("{*}String"))
    return [(len(word.get("CONTENT", "").strip()), float(word.get("WC", 0))) for word in words]


def _letters(part: Element) -> int:
    return sum(length for length, _ in _words([part]))


def confidence(parts: Iterable[Element]) -> float:
    """Return how sure Tesseract is of the letters in these parts of its ALTO, from 0 to 1."""
    words = _words(parts)
    return sum(length * sure for length, sure in words) / max(1, sum(length for length, _ in words))


def _box(element: Element) -> list[int]:
    return [int(element.get(measure, 0)) for measure in _BOX]


def _turn_needed(picture: Picture, alto: Element, engine: Engine) -> int:
    """The degrees, anticlockwise, that would make a poorly read page read better. Only a few lines are tried.

    Tesseract itself reads lines that run down the page. That leaves those that run up it or are upside down.
    """
    from PIL import Image

    letters = _letters(alto)
    shortness = max(0, 1 - letters / _LETTERS_OF_A_PAGE)
    poor = _POOR_IN_A_PAGE + shortness * (_POOR_IN_A_LINE - _POOR_IN_A_PAGE)
    if letters < _FEWEST_LETTERS or confidence([alto]) >= poor:
        return 0
    lines = sorted(alto.iter("{*}TextLine"), key=_letters)[-_LINES_TRIED:]
    boxes = list(map(_box, lines))
    degrees = 270 if sum(height - width for _, _, width, height in boxes) > 0 else 180
    strips = [picture.pixels.crop((x, y, x + w, y + h)).rotate(degrees, expand=True) for x, y, w, h in boxes]
    size = max(one.width for one in strips) + 2 * _MARGIN, sum(one.height + 2 * _MARGIN for one in strips)
    sample, top = Image.new("L", size, "white"), _MARGIN
    for strip in strips:
        sample.paste(strip, (_MARGIN, top))
        top += strip.height + 2 * _MARGIN
    tried = _recognise(Picture(sample, 0), 1, engine)
    return degrees if confidence([tried]) > confidence(lines) + _CLEARLY_BETTER else 0


def _turn_back(alto: Element, degrees: int, size: Size) -> None:
    """Put what was found on the turned page where it is on the master, which has this size."""
    for element in alto.iter("{*}*"):
        x, y, width, height = _box(element)
        if degrees == 180:
            box = size[0] - x - width, size[1] - y - height, width, height
        else:
            box = y, size[1] - x - width, height, width
        for measure, value in zip(_BOX, box, strict=True):
            if measure in element.attrib:
                element.set(measure, str(max(0, value)))
    for block in alto.iter("{*}TextBlock"):
        block.set("ROTATION", str(360 - degrees))

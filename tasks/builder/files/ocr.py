"""Tesseract: a page's text, and where each word of it stands. Runs in the sandbox."""

import tempfile
from dataclasses import replace

from tasks.builder.files import programs, text
from tasks.builder.files.images import Picture, Size
from tasks.builder.xml_files import parse_xml, to_bytes, xml_safe
from tasks.common.safe_xml import BadXmlError, Element

_CREDIBLE_DPI = range(100, 2401)
_ENOUGH_DPI = 300
# Words begin to be lost where lines are about 24 pixels high.
_LEGIBLE_LINE, _SHARE_THAT_MAY_BE_SMALLER = 26, 0.1


def read_page(picture: Picture, program: str, models: str, name: str) -> tuple[str, bytes]:
    """The text, and ALTO in the pixels of the master called `name`."""
    # A finer scan gives the same words at twice the cost, unless its print is small or its dpi is wrong.
    factor = max(1, picture.dpi // _ENOUGH_DPI) if picture.dpi in _CREDIBLE_DPI else 1
    alto = _recognise(picture, factor, program, models)
    if factor > 1 and _is_legible(alto):
        _enlarge(alto, factor, picture.pixels.size)
    elif factor > 1:
        alto = _recognise(replace(picture, dpi=0), 1, program, models)  # Tesseract then estimates it
    for file_name in alto.iter("{*}fileName"):
        file_name.text = xml_safe(name)
    return text.words_of(alto), to_bytes(alto)


def _recognise(picture: Picture, factor: int, program: str, models: str) -> Element:
    # By a name, since Tesseract takes `stdin` a byte at a time. The file has none that a kill could leave.
    command = [program, "/dev/stdin", "stdout", "-l", models, "-c", "tessedit_create_alto=1"]
    command += ["--dpi", str(picture.dpi // factor)] if picture.dpi in _CREDIBLE_DPI else []
    with tempfile.TemporaryFile() as page:
        picture.pixels.convert("L").reduce(factor).save(page, "PPM")
        page.seek(0)
        try:
            # Pages run side by side, so its own threads would only contend.
            return parse_xml(programs.run(command, page, OMP_THREAD_LIMIT="1"))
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

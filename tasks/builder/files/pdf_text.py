"""What a reader of a PDF can get at, and its scanned pages as pictures. Runs in the sandbox."""

import math
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from tasks.builder.files.images import Picture

_OCR_DPI, _POINTS_AN_INCH, _MOST_PIXELS = 300, 72, 80_000_000
# A scan often has a line of real text on it, such as a stamp or a running head.
_FEW_WORDS, _MOST_OF_THE_PAGE = 30, 0.5
_TEXT_KEYS = ("/Contents", "/V", "/RC", "/Title", "/Alt", "/ActualText")


class Contents(NamedTuple):
    """`words` has the pages' text, the notes, the form fields, the bookmarks and the metadata."""

    words: str
    scanned: tuple[int, ...]
    has_script: bool
    attachments: dict[str, bytes]


def contents(file: BinaryIO) -> Contents | None:
    """Reads a PDF. None if it cannot be opened."""
    import pikepdf
    import pypdfium2

    words, scanned, has_script = [], [], False
    try:
        with pypdfium2.PdfDocument(file) as drawn:
            words += drawn.get_metadata_dict().values()
            for index, page in enumerate(drawn):
                words.append(page.get_textpage().get_text_range())
                if _is_scanned(page, len(words[-1].split())):
                    scanned.append(index)
                page.close()
        file.seek(0)
        with pikepdf.open(file) as pdf:
            for dictionary in _dictionaries(pdf):
                has_script |= "/JS" in dictionary or "/XFA" in dictionary
                values = (dictionary.get(key) for key in _TEXT_KEYS)
                words += [str(value) for value in values if isinstance(value, pikepdf.String)]
            attachments = {name: one.get_file().read_bytes() for name, one in pdf.attachments.items()}
    except (pypdfium2.PdfiumError, pikepdf.PdfError, pikepdf.PasswordError):
        return None
    return Contents("\n".join(words), tuple(scanned), has_script, attachments)


def _dictionaries(pdf: Any) -> Iterator[Any]:
    import pikepdf

    waiting = list(pdf.objects)
    while waiting:
        if isinstance(one := waiting.pop(), pikepdf.Dictionary):
            yield one
            one = pikepdf.Array(value for _, value in one.items())
        if isinstance(one, pikepdf.Array):
            waiting += [part for part in one if isinstance(part, pikepdf.Object) and not part.is_indirect]


def _is_scanned(page: Any, words: int) -> bool:
    import pypdfium2

    if words >= _FEW_WORDS:
        return False
    if not words:
        return next(page.get_objects(), None) is not None
    boxes = (image.get_bounds() for image in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > _MOST_OF_THE_PAGE * math.prod(page.get_size()))


def picture_of(file: BinaryIO, index: int) -> Picture:
    """One page, fine enough for OCR."""
    import pypdfium2

    with pypdfium2.PdfDocument(file) as pdf:
        page = pdf[index]
        images = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
        widest = max((image.get_px_size()[0] for image in images), default=0)
        # Some scanners give a page one point for each pixel, and enlarging that gains nothing.
        scale = _OCR_DPI / _POINTS_AN_INCH
        if widest >= page.get_width():
            scale = min(scale, widest / page.get_width())
        scale = min(scale, math.sqrt(_MOST_PIXELS / math.prod(page.get_size())))
        return Picture(page.render(scale=scale, grayscale=True).to_pil().convert("L"), 0)

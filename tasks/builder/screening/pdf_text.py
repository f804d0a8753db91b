"""What a reader of a PDF can get at, and its scanned pages as pictures. Runs in the sandbox."""

import io
import math
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from tasks.builder.derivatives.images import Picture

if TYPE_CHECKING:
    from PIL.Image import Image

_OCR_DPI, _POINTS_PER_INCH, _MOST_PIXELS = 300, 72, 80_000_000
# A scan often has a line of real text on it, such as a stamp or a running head.
_FEW_WORDS, _MOST_OF_THE_PAGE = 30, 0.5
_TEXT_KEYS = ("/Contents", "/V", "/RC", "/Title", "/Alt", "/ActualText")
# A stamp covers less of a scan than the scan's own text does.
_SHARE_OF_TEXT, _TEXTS_TRIED, _LOGO_POINTS = 0.05, 20, 108
# A linearized file has one more end near its start, with an offset of 0.
_END_OF_REVISION = re.compile(rb"startxref\s{1,9}0*[1-9][0-9]{0,19}\s{1,9}%%EOF")
_CHUNK, _OVERLAP = 4 << 20, 100

_Box = tuple[float, float, float, float]


class PdfContents(NamedTuple):
    """What can be got at in a PDF.

    `words` has the pages' text, the notes, the form fields, the bookmarks and the metadata.
    """

    words: str
    scanned: dict[int, int]
    """The pages that only OCR can read, each with a checksum of its pictures."""
    has_script: bool
    attachments: dict[str, bytes]
    illustrated: tuple[int, ...]
    """The other pages that have pictures."""


def contents(file: BinaryIO) -> PdfContents | None:
    """Read a PDF. None if it cannot be opened."""
    import pikepdf
    import pypdfium2

    words, scanned, illustrated, has_script = [], {}, [], False
    try:
        with pypdfium2.PdfDocument(file) as drawn:
            words += drawn.get_metadata_dict().values()
            for index, page in enumerate(drawn):
                words.append(page.get_textpage().get_text_range())
                if _is_scanned(page, len(words[-1].split())):
                    scanned[index] = _checksum_of_pictures(page)
                elif next(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]), None):
                    illustrated.append(index)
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
    return PdfContents("\n".join(words), scanned, has_script, attachments, tuple(illustrated))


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


def _checksum_of_pictures(page: Any) -> int:
    import pypdfium2

    images = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
    return hash(tuple(zlib.crc32(image.get_data()) for image in images))


def picture_of(file: BinaryIO, index: int) -> Picture:
    """Return one page as a picture that is fine enough for OCR."""
    import pypdfium2

    with pypdfium2.PdfDocument(file) as pdf:
        page = pdf[index]
        images = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
        widest = max((image.get_px_size()[0] for image in images), default=0)
        # Some scanners give a page one point for each pixel, and enlarging that gains nothing.
        scale = _OCR_DPI / _POINTS_PER_INCH
        if widest >= page.get_width():
            scale = min(scale, widest / page.get_width())
        scale = min(scale, math.sqrt(_MOST_PIXELS / math.prod(page.get_size())))
        return Picture(page.render(scale=scale, grayscale=True).to_pil().convert("L"), 0)


def pictures_on(file: BinaryIO, pages: Iterable[int]) -> Iterator[tuple["Image | None", bool]]:
    """Yield the pictures whose words are not in their page's text, and whether each is as small as a logo.

    One that cannot be decoded is None.
    """
    import pypdfium2

    with pypdfium2.PdfDocument(file) as pdf:
        for page in map(pdf.get_page, pages):
            for image in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]):
                left, bottom, right, top = box = image.get_bounds()
                is_large = _area(box) > _MOST_OF_THE_PAGE * math.prod(page.get_size())
                if not (is_large and _has_own_text(page, box)):
                    is_small = max(right - left, top - bottom) <= _LOGO_POINTS and not image.level
                    yield _pixels_of(image), is_small
            page.close()


def _pixels_of(image: Any) -> "Image | None":
    """Render an embedded image with its mask, since a picture of words may be nothing but its mask."""
    import pypdfium2

    try:
        pixels: Image = image.get_bitmap(render=True).to_pil().copy()
    except pypdfium2.PdfiumError:
        return None
    return pixels


def _has_own_text(page: Any, box: _Box) -> bool:
    """Whether a page that is mostly a picture has been through OCR, which leaves hidden text, or much."""
    import pypdfium2

    raw, words = pypdfium2.raw, page.get_textpage()
    texts = islice(page.get_objects([raw.FPDF_PAGEOBJ_TEXT]), _TEXTS_TRIED)
    if any(raw.FPDFTextObj_GetTextRenderMode(one) == raw.FPDF_TEXTRENDERMODE_INVISIBLE for one in texts):
        return True
    boxes = (words.get_rect(index) for index in range(words.count_rects()))
    return sum(_area(one) for one in boxes if _is_within(one, box)) > _SHARE_OF_TEXT * _area(box)


def _area(box: _Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _is_within(inner: _Box, outer: _Box) -> bool:
    return outer[0] <= inner[0] and outer[1] <= inner[1] and inner[2] <= outer[2] and inner[3] <= outer[3]


def earlier_revisions(file: BinaryIO) -> list[BinaryIO]:
    """Return the PDF as it was before each save that only appended to it. Anyone can cut it back to these."""
    ends, tail = set[int](), b""
    file.seek(0)
    while chunk := file.read(_CHUNK):
        data, tail = tail + chunk, chunk[-_OVERLAP:]
        ends |= {file.tell() - len(data) + found.end() for found in _END_OF_REVISION.finditer(data)}
    return [io.BufferedReader(_Start(file, end)) for end in sorted(ends)[:-1]]


class _Start(io.RawIOBase):
    """The first bytes of a file, as a file."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._size, self._place = file, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._place = offset + (0, self._place, self._size)[whence]
        return self._place

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._place)
        data = self._file.read(max(0, min(len(buffer), self._size - self._place)))
        buffer[: len(data)] = data
        self._place += len(data)
        return len(data)

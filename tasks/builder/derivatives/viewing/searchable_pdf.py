"""Writes a PDF of scanned pages, with their words as invisible text.

PDF libraries keep a document in memory until it is saved. This writes each page as it comes.
"""

import io
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO, NamedTuple
from unicodedata import bidirectional

from tasks.builder.derivatives.viewing.scans import likely_dpi
from tasks.builder.derivatives.viewing.served_words import without_boxes
from tasks.builder.derivatives.viewing.views import PdfPicture, View
from tasks.builder.derivatives.viewing.word_boxes import PageWords
from tasks.builder.screening.words import UNSPACED
from tasks.common.processes.batches import batched

_POINTS_PER_INCH, _LONGEST_SIDE = 72, 14_400
# The one glyph of our font, in thousandths of the font's size.
_EM, _GLYPH_WIDTH, _DESCENT = 1000, 500, 200
_MOST_CHARACTERS, _ENTRIES_PER_BLOCK = 0xFFFF, 100
_WORDS_PER_LOOSE_LINE, _LOOSE_LINE_POINTS = 12, 4
_UNSPACED = re.compile(f"[{UNSPACED}]")
_FONT_MADE = 3_660_681_600  # 2020, in seconds since 1904: any fixed time will do
_CATALOGUE, _PAGES, _FONT, _INFO = 1, 2, 3, 4


class PdfPage(NamedTuple):
    """A page for the PDF. `picture` is the file that its view names."""

    label: str
    view: View
    picture: bytes
    text: str
    words: PageWords | None


def write_pdf(file: BinaryIO, title: str, pages: Iterable[PdfPage]) -> None:
    """Write a searchable PDF to an empty file. The same pages give the same bytes."""
    writer, codes, numbers, labels = _Writer(file), dict[str, int](), list[int](), list[str]()
    for place, page in enumerate(pages):
        numbers.append(_write_page(writer, page, codes))
        labels.append(f"{place}<</P{_string(page.label)}>>")
    _write_font(writer, codes)
    kids = " ".join(f"{number} 0 R" for number in numbers)
    writer.add(f"/Type/Pages/Count {len(numbers)}/Kids[{kids}]", number=_PAGES)
    writer.add(f"/Title{_string(title)}/Producer(stackroom)", number=_INFO)
    writer.add(
        f"/Type/Catalog/Pages {_PAGES} 0 R/PageLabels<</Nums[{' '.join(labels)}]>>"
        "/ViewerPreferences<</DisplayDocTitle true>>",
        number=_CATALOGUE,
    )
    writer.finish()


class _Writer:
    """Writes numbered dictionaries and streams, and then the table of where they are."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._offsets = file, [0] * _INFO
        file.write(b"%PDF-1.5\n%\xe2\xe3\xcf\xd3\n")

    def add(self, entries: str, stream: bytes | None = None, number: int = 0) -> int:
        if not number:
            self._offsets.append(0)
            number = len(self._offsets)
        self._offsets[number - 1] = self._file.tell()
        if stream is None:
            self._file.write(f"{number} 0 obj\n<<{entries}>>\nendobj\n".encode())
        else:
            self._file.write(f"{number} 0 obj\n<<{entries}/Length {len(stream)}>>\nstream\n".encode())
            self._file.writelines([stream, b"\nendstream\nendobj\n"])
        return number

    def add_deflated(self, stream: bytes, entries: str = "") -> int:
        return self.add(f"{entries}/Filter/FlateDecode", zlib.compress(stream))

    def finish(self) -> None:
        """The table is a stream, since the older kind cannot reach past 10 GB."""
        start = self._file.tell()
        rows = [b"\1" + offset.to_bytes(6) + b"\0\0" for offset in (*self._offsets, start)]
        entries = f"/Type/XRef/Size {len(rows) + 1}/W[1 6 2]/Root {_CATALOGUE} 0 R/Info {_INFO} 0 R"
        self.add_deflated(bytes(7) + b"\xff\xff" + b"".join(rows), entries)
        self._file.write(f"startxref\n{start}\n%%EOF\n".encode())


def _string(text: str) -> str:
    return f"<FEFF{text.encode('utf-16-be', 'replace').hex()}>"


def _write_page(writer: _Writer, page: PdfPage, codes: dict[str, int]) -> int:
    size, picture = page.view.size, page.view.picture
    assert picture
    scale = min(_POINTS_PER_INCH / likely_dpi(size, page.view.dpi), _LONGEST_SIDE / max(size))
    width, height = size[0] * scale, size[1] * scale
    image = writer.add(_image_entries(picture), page.picture)
    drawing = [f"q {width:.2f} 0 0 {height:.2f} 0 0 cm /Scan Do Q", "BT 3 Tr /Words 1 Tf"]
    drawing += [_shown(said, box, height, codes) for said, box in _placed(page, width, height)]
    contents = writer.add_deflated("\n".join([*drawing, "ET"]).encode())
    return writer.add(
        f"/Type/Page/Parent {_PAGES} 0 R/MediaBox[0 0 {width:.2f} {height:.2f}]/Contents {contents} 0 R"
        f"/Resources<</XObject<</Scan {image} 0 R>>/Font<</Words {_FONT} 0 R>>>>"
    )


def _image_entries(picture: PdfPicture) -> str:
    width, height = picture.size
    colours = "DeviceRGB" if picture.kind == "colour" else "DeviceGray"
    if picture.kind == "bitonal":
        coding = f"1/Filter/CCITTFaxDecode/DecodeParms<</K -1/Columns {width}/Rows {height}>>"
    else:
        coding = "8/Filter/DCTDecode"
    return (
        f"/Type/XObject/Subtype/Image/Width {width}/Height {height}/ColorSpace/{colours}"
        f"/BitsPerComponent {coding}"
    )


def _placed(page: PdfPage, width: float, height: float) -> Iterator[tuple[str, Sequence[float]]]:
    """Yield each text with its box in points. Words that have no box are set small, at the top."""
    boxed = []
    if words := page.words:
        across, down, before = width / words.width, height / words.height, ("", 0, 0)
        for said, x, y, its_width, its_height in words.words:
            # The second half of a hyphenated word starts a line, and the first has said it all.
            if not (said == before[0] and x < before[1] and y > before[2]):
                boxed.append(said)
                yield said, (x * across, y * down, its_width * across, its_height * down)
            before = said, x, y
    lines = [" ".join(some) for some in batched(without_boxes(page.text, boxed), _WORDS_PER_LOOSE_LINE)]
    for number, line in enumerate(lines):
        step = min(_LOOSE_LINE_POINTS, height / len(lines))
        yield line, (0, number * step, min(width, len(line) * step * _GLYPH_WIDTH / _EM), step)


def _shown(said: str, box: Sequence[float], page_height: float, codes: dict[str, int]) -> str:
    """Return the operators that stretch a text over its box."""
    x, y, width, height = box
    # Readers take a page's letters in the order in which they stand, and turn right-to-left ones round.
    if any(bidirectional(letter) in ("R", "AL") for letter in said):
        said = said[::-1]
    ems, below = len(said) * _GLYPH_WIDTH / _EM, _DESCENT / _EM
    matrix: tuple[float, ...]
    if len(said) > 2 and height > 2 * width:  # it runs down the page
        matrix = 0, -height / ems, width, 0, x + below * width, page_height - y
    else:
        matrix = width / ems, 0, 0, height, x, page_height - y - (1 - below) * height
    spaced = said if _UNSPACED.match(said[-1]) else f"{said} "
    numbers = (min(codes.setdefault(letter, len(codes) + 1), _MOST_CHARACTERS) for letter in spaced)
    coded = "".join(f"{number:04x}" for number in numbers)
    return f"{' '.join(f'{value:.2f}' for value in matrix)} Tm <{coded}>Tj"


def _write_font(writer: _Writer, codes: dict[str, int]) -> None:
    """Every character has the same empty glyph. Only the map to Unicode tells them apart."""
    program = _empty_font()
    embedded = writer.add_deflated(program, f"/Length1 {len(program)}")
    descriptor = writer.add(
        f"/Type/FontDescriptor/FontName/Invisible/Flags 5/ItalicAngle 0/StemV 80/FontFile2 {embedded} 0 R"
        f"/FontBBox[0 -{_DESCENT} {_GLYPH_WIDTH} {_EM - _DESCENT}]"
        f"/Ascent {_EM - _DESCENT}/Descent -{_DESCENT}/CapHeight {_EM - _DESCENT}"
    )
    glyphs = writer.add_deflated(b"\0\1" * (len(codes) + 1))
    font = writer.add(
        f"/Type/Font/Subtype/CIDFontType2/BaseFont/Invisible/FontDescriptor {descriptor} 0 R"
        f"/DW {_GLYPH_WIDTH}/CIDToGIDMap {glyphs} 0 R"
        "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>"
    )
    to_unicode = writer.add_deflated(_unicode_map(codes).encode())
    writer.add(
        f"/Type/Font/Subtype/Type0/BaseFont/Invisible/Encoding/Identity-H/DescendantFonts[{font} 0 R]"
        f"/ToUnicode {to_unicode} 0 R",
        number=_FONT,
    )


def _unicode_map(codes: dict[str, int]) -> str:
    entries = [
        f"<{code:04x}> <{letter.encode('utf-16-be', 'replace').hex()}>"
        for letter, code in codes.items()
        if code < _MOST_CHARACTERS
    ]
    lines = [
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
        "/CIDSystemInfo <</Registry (Adobe) /Ordering (UCS) /Supplement 0>> def",
        "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
        "1 begincodespacerange <0000> <ffff> endcodespacerange",
    ]
    for some in batched(entries, _ENTRIES_PER_BLOCK):
        lines += [f"{len(some)} beginbfchar", *some, "endbfchar"]
    return "\n".join([*lines, "endcmap CMapName currentdict /CMap defineresource pop end end"])


def _empty_font() -> bytes:
    """A TrueType font of one glyph. That is a line with no area, from which readers take a letter's box."""
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    pen, names = TTGlyphPen(None), [".notdef", "letter"]
    pen.moveTo((0, -_DESCENT))
    pen.lineTo((_GLYPH_WIDTH, _EM - _DESCENT))
    pen.closePath()
    builder = FontBuilder(_EM)
    builder.updateHead(created=_FONT_MADE, modified=_FONT_MADE)
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap({})
    builder.setupGlyf(dict.fromkeys(names, pen.glyph()))
    builder.setupHorizontalMetrics(dict.fromkeys(names, (_GLYPH_WIDTH, 0)))
    builder.setupHorizontalHeader(ascent=_EM - _DESCENT, descent=-_DESCENT)
    builder.setupNameTable({"familyName": "Invisible", "styleName": "Regular", "psName": "Invisible"})
    builder.setupOS2(fsType=0)
    builder.setupPost()
    builder.save(coded := io.BytesIO())
    return coded.getvalue()

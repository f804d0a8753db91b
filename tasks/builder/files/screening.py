"""Reads all the words of a file that would be served, whatever its kind. Runs in the sandbox."""

import gzip
import io
import os
import re
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, BinaryIO, cast

from lxml import etree

from tasks.builder import names
from tasks.builder.files import pdf_text, text
from tasks.builder.files.numbers import matches_in_context
from tasks.builder.xml_files import local_name, parse_xml
from tasks.common.errors import UsageError
from tasks.common.safe_xml import BadXmlError, Element

MOST_MATCHES = 500
_CHUNK, _OVERLAP = 4 << 20, 200
_DEEPEST_ARCHIVE, _MOST_UNPACKED = 3, 4 << 30
_OTHER_ARCHIVES = (b"7z\xbc\xaf", b"Rar!\x1a", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_OTHER_PICTURES = (".heic", ".heif", ".avif", ".jxl", ".djvu", ".djv", ".psd", ".dng", ".cr2", ".nef", ".sid")
_DOCUMENT_PARTS = ("[Content_Types].xml", "mimetype")
# Office files split a word among runs, and only these elements end a paragraph or a cell.
_PARAGRAPHS = {"p", "h", "si", "c", "tc", "tab", "br", "table-cell", "comment"}
_RTF_MARKS = {"\\_": "-", "\\~": " ", "\\endash": "-", "\\emdash": "-", "\\'96": "-", "\\'2d": "-"}
_RTF_MARKS |= dict.fromkeys(("\\par", "\\line", "\\cell", "\\row", "\\tab"), "\n")
_RTF_CONTROL = re.compile(r"(\\[a-z]+)-?[0-9]* ?|\\'[0-9a-f]{2}|\\.|[{}\r\n]")
_BROWSERS_RUN = re.compile(r"\{http://www\.w3\.org/(1999/xhtml|2000/svg|1998/Math|1999/XSL)")
_SSN_FORMAT = re.compile(r'000\W+00\W+0000"?$')


@dataclass
class Screening:
    """What was found in one file. The fields mean what they do in `Facts`."""

    matches: list[str] = field(default_factory=list)
    unread: str = ""
    is_blank: bool = False
    is_ocr_markup: bool = False
    is_active: bool = False
    scanned: tuple[int, ...] = ()
    unpacked: int = 0

    def read(self, words: str) -> None:
        """Adds the matches in some more of the file's words."""
        found = islice(matches_in_context(words), MOST_MATCHES)
        self.matches = list(dict.fromkeys([*self.matches, *found]))[:MOST_MATCHES]


def screen(file: BinaryIO, name: str) -> Screening:
    """Screens a file that is no page image."""
    _screen(file, name, found := Screening(), depth=0)
    return found


def _screen(file: IO[bytes], name: str, found: Screening, depth: int) -> None:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    start, ending = file.read(8), names.extension(name)
    file.seek(0)
    if ending in (*names.IMAGES, *_OTHER_PICTURES):
        found.unread = f"{name} is a picture that OCR does not get to."
    elif names.mime_type(name).startswith(("audio/", "video/")):
        return
    elif ending == ".pdf" or start.startswith(b"%PDF-"):
        _pdf(file, name, found, gets_ocr=ending == ".pdf" and not depth)
    elif start.startswith((b"PK\x03\x04", b"\x1f\x8b")) and depth < _DEEPEST_ARCHIVE:
        try:
            (_zip if start.startswith(b"PK") else _gzip)(file, name, found, depth + 1)
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError):
            found.unread = f"{name} is damaged, or needs a password."
    elif start.startswith((*_OTHER_ARCHIVES, b"PK\x03\x04", b"\x1f\x8b")) or ending == ".tar":
        found.unread = f"{name} is an archive that cannot be opened."
    else:
        if size <= text.LARGEST_TEXT and start.startswith(b"{\\rtf"):
            found.read(_RTF_CONTROL.sub(_rtf_mark, file.read().decode("latin-1")))
        elif size <= text.LARGEST_TEXT and ending in (*names.MARKUP, ".svg"):
            _markup(file.read(), ending, found, depth)
        # A second reading of the same numbers would only show each of them twice.
        if not found.matches:
            _bytes(file, found)


def _rtf_mark(control: re.Match[str]) -> str:
    return _RTF_MARKS.get(control[1] or control[0], "")


def _bytes(file: IO[bytes], found: Screening) -> None:
    """Digits are ASCII in every encoding, and UTF-16 only puts a NUL beside each."""
    file.seek(0)
    tail = b""
    while chunk := file.read(_CHUNK):
        data, tail = tail + chunk, chunk[-_OVERLAP:]
        for form in {data, data.replace(b"\0", b"")}:
            found.read(form.decode(errors="replace"))


def _markup(data: bytes, ending: str, found: Screening, depth: int) -> None:
    with suppress(BadXmlError, UsageError, etree.LxmlError):
        root = parse_xml(data) if ending in (".xml", ".svg") else text.parse_html(data)
        is_ocr_markup = text.is_alto(root) or text.is_hocr(root)
        is_active, words = _may_run(root), text.words_of(root)
        found.read(words)
        if not is_ocr_markup:
            found.read(_paragraphs(root))
        elif not depth:
            found.is_ocr_markup, found.is_active, found.is_blank = True, is_active, not text.clean(words)


def _may_run(root: Element) -> bool:
    """A browser runs XML that has a style sheet, or elements of HTML or SVG."""
    if (
        not text.is_alto(root)
        or root.xpath("//processing-instruction()")
        or root.getroottree().docinfo.doctype
    ):
        return True
    return any(_BROWSERS_RUN.match(str(element.tag)) for element in root.iter("{*}*"))


def _paragraphs(root: Element) -> str:
    pieces = []
    for event, element in etree.iterwalk(root, events=("start", "end")):
        if event == "start":
            pieces.append("-" if local_name(element) == "noBreakHyphen" else element.text or "")
        else:
            pieces += ["\n" if local_name(element) in _PARAGRAPHS else "", element.tail or ""]
    return "".join(pieces)


def _pdf(file: IO[bytes], name: str, found: Screening, gets_ocr: bool) -> None:
    contents = pdf_text.contents(cast(BinaryIO, file))
    if contents is None:
        found.unread = f"{name} needs a password, or is damaged."
        return
    found.read(contents.words)
    if gets_ocr:
        found.scanned, found.is_active = contents.scanned, contents.has_script
    elif contents.scanned:
        found.unread = f"{name} has scanned pages that OCR does not get to."
    for attached, data in contents.attachments.items():
        _screen(io.BytesIO(data), attached, found, _DEEPEST_ARCHIVE - 1 if gets_ocr else _DEEPEST_ARCHIVE)


def _zip(file: IO[bytes], name: str, found: Screening, depth: int) -> None:
    with zipfile.ZipFile(file) as archive:
        # The pictures of a Word file are read in its PDF, and a spreadsheet's are no pages.
        is_a_document = any(part in archive.NameToInfo for part in _DOCUMENT_PARTS)
        for member in archive.infolist():
            found.unpacked += member.file_size
            if found.unpacked > _MOST_UNPACKED:
                found.unread = f"{name} unpacks to over {_MOST_UNPACKED >> 30} GiB."
                return
            found.read(member.filename)
            if not (is_a_document and names.extension(member.filename) in names.IMAGES):
                with archive.open(member) as opened:
                    _screen(opened, member.filename, found, depth)
        if "xl/styles.xml" in archive.NameToInfo and b"0000" in archive.read("xl/styles.xml"):
            _formatted_cells(file, found)


def _formatted_cells(file: IO[bytes], found: Screening) -> None:
    """Excel has a format that shows a number of nine digits as a Social Security number."""
    import openpyxl

    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True):
        for row in sheet.iter_rows():
            for cell in row:
                if isinstance(cell.value, int) and _SSN_FORMAT.match(cell.number_format or ""):
                    digits = f"{cell.value:09}"
                    found.read(f"{sheet.title} {cell.coordinate}: {digits[:3]}-{digits[3:5]}-{digits[5:]}")


def _gzip(file: IO[bytes], name: str, found: Screening, depth: int) -> None:
    inner = re.sub(r"\.tgz$", ".tar.gz", name, flags=re.IGNORECASE)
    with gzip.GzipFile(fileobj=file) as opened:
        _screen(cast(IO[bytes], opened), names.stem(inner), found, depth)

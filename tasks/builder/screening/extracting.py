"""Reads all the words of a file that would be served, whatever its kind. Runs in the sandbox."""

import email
import email.policy
import gzip
import io
import mimetypes
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, BinaryIO, cast

from lxml import etree

from tasks.builder import names
from tasks.builder.screening import pasted, pdf_text, ssn, tables, text
from tasks.builder.screening.image_metadata import blocks, gps, previews
from tasks.builder.screening.words import digest_of_words
from tasks.builder.xml_files import local_name, parse_xml
from tasks.common.errors import UsageError
from tasks.common.formats.safe_xml import BadXmlError, Element

MOST_MATCHES = 500
_CHUNK, _OVERLAP, _LONGEST_HEADINGS = 4 << 20, 200, 10_000
_DEEPEST_ARCHIVE, _MOST_UNPACKED = 3, 4 << 30
_OTHER_ARCHIVES = (b"7z\xbc\xaf", b"Rar!\x1a", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_OTHER_PICTURES = (
    *(
        ".heic",
        ".heif",
        ".avif",
        ".jxl",
        ".djvu",
        ".djv",
        ".psd",
        ".dng",
        ".cr2",
        ".cr3",
        ".nef",
        ".arw",
        ".sid",
    ),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".pcx", ".dcx", ".tga", ".pict", ".pct", ".eps", ".ps", ".jb2", ".xcf"),
)
_OTHER_TABLES = (
    ".xls",
    ".dbf",
    ".sqlite",
    ".sqlite3",
    ".db",
    ".gpkg",
    ".mdb",
    ".accdb",
    ".sav",
    ".dta",
    ".parquet",
)
_NOTEBOOK_PICTURE = re.compile(rb'"(image/(?:png|jpeg|gif))":\s*"')
_DOCUMENT_PARTS = ("[Content_Types].xml", "mimetype")
# Office files split a word among runs, and only these elements end a paragraph or a cell.
_PARAGRAPHS = {"p", "h", "si", "c", "tc", "tab", "br", "table-cell", "comment"}
_RTF_MARKS = {"\\_": "-", "\\~": " ", "\\endash": "-", "\\emdash": "-", "\\'96": "-", "\\'2d": "-"}
_RTF_MARKS |= dict.fromkeys(("\\par", "\\line", "\\cell", "\\row", "\\tab"), "\n")
_RTF_CONTROL = re.compile(r"(\\[a-z]+)-?[0-9]* ?|\\'[0-9a-f]{2}|\\.|[{}\r\n]")
_BROWSERS_RUN = re.compile(r"\{http://www\.w3\.org/(1999/xhtml|2000/svg|1998/Math|1999/XSL)")
# The coordinates of SVG, image maps, ALTO and hOCR.
_GEOMETRY = re.compile(
    rb"""\s(?:d=["']\s*[Mm][-+\d\s.,MmZzLlHhVvCcSsQqTtAae]*|(?:viewBox|points|POINTS|BASELINE|coords)=["']"""
    rb"""[-\d\s.,]*)|\b(?:(?:x_)?bbox(?:es)?|poly)(?: \d+){4,}|matrix\([-\d .,]+"""
)
_MAIL, _MOST_REVISIONS = (".eml", ".mbox", ".mbx", ".mht", ".mhtml"), 50
# A .pst or .ost, and a winmail.dat.
_OUTLOOK_STORES, _COMPOUND_FILE = (b"!BDN", b"\x78\x9f\x3e\x22"), b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_PROPERTY, _PLAIN_BODY, _ATTACHMENT = (
    name.encode("utf-16-le") for name in ("__substg1.0_", "__substg1.0_1000001", "__attach_version1.0_")
)
_TYPES = mimetypes.MimeTypes()
# A picture is opened by its bytes, whatever its name.
_PICTURE_TYPES = {f"image/{one}" for one in ("png", "jpeg", "jpg", "gif", "bmp", "tiff", "webp", "jp2")}


@dataclass
class Screening:
    """What was found in one file. The fields mean what they do in `InventoryEntry`."""

    matches: list[str] = field(default_factory=list)
    unread: str = ""
    words: str = ""
    is_blank: bool = False
    is_ocr_markup: bool = False
    is_active: bool = False
    scanned: tuple[int, ...] = ()
    has_position: bool = False
    has_preview: bool = False
    has_label: bool = False
    unpacked: int = 0
    reader: pasted.PictureReader | None = None
    texts: list[str] | None = None
    """All that was read, if that was asked for."""

    def read(self, words: str) -> None:
        """Add the matches in some more of the file's words."""
        if self.texts is not None:
            self.texts.append(words)
        self.has_label = self.has_label or ssn.has_label(words)
        self.add(ssn.matches_in_context(words))

    def add(self, matches: Iterable[str]) -> None:
        """Add matches, up to the limit."""
        found = list(islice(matches, MOST_MATCHES))
        self.matches = list(dict.fromkeys([*self.matches, *found]))[:MOST_MATCHES]

    @contextmanager
    def noting_unread(self, name: str) -> Iterator[None]:
        """Go on past a picture that cannot be read."""
        try:
            yield
        except pasted.UnreadError as error:
            self.unread = f"{name} has {error}."


def screen(
    file: BinaryIO, name: str, reader: pasted.PictureReader | None = None, keeps_texts: bool = False
) -> Screening:
    """Screen a file, or the metadata of an image. With no `reader`, pasted pictures are passed over."""
    found = Screening(reader=reader, texts=[] if keeps_texts else None)
    if names.extension(name) in names.IMAGES:
        with blocks.mapped(file) as data:
            found.has_position, found.has_preview = gps.has_position(file), previews.has_preview(data)
            found.read(b"\n".join(blocks.texts(data)).replace(b"\0", b" ").decode(errors="replace"))
        if _is_animated(file):
            found.unread = f"{name} has several frames, and OCR reads only the first."
    else:
        _screen(file, name, found, depth=0)
    return found


def _is_animated(file: BinaryIO) -> bool:
    from PIL import Image

    file.seek(0)
    with suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return bool(getattr(Image.open(file, formats=("GIF", "PNG", "WEBP")), "is_animated", False))
    return False


def _screen(file: IO[bytes], name: str, found: Screening, depth: int) -> None:
    file.seek(0)
    start, ending = file.read(8), names.extension(name)
    file.seek(0)
    if ending in (*names.IMAGES, *_OTHER_PICTURES):
        found.unread = f"{name} is a picture that OCR does not get to."
    elif names.mime_type(name).startswith(("audio/", "video/")):
        return
    elif ending == ".pdf" or start.startswith(b"%PDF-"):
        _pdf(cast(BinaryIO, file), name, found, depth)
    elif start.startswith((b"PK\x03\x04", b"\x1f\x8b")) and depth < _DEEPEST_ARCHIVE:
        try:
            (_zip if start.startswith(b"PK") else _gzip)(file, name, found, depth + 1)
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError):
            found.unread = f"{name} is damaged, or needs a password."
    elif start.startswith((*_OTHER_ARCHIVES, b"PK\x03\x04", b"\x1f\x8b")) or ending in (
        ".tar",
        ".warc",
        ".arc",
    ):
        found.unread = f"{name} is an archive that cannot be opened."
    elif start.startswith(_OUTLOOK_STORES) or (start == _COMPOUND_FILE and _is_closed_message(file)):
        found.unread = f"{name} is Outlook mail with attachments or a body that cannot be opened."
    else:
        _unpacked(file, start, name, found, depth)


def _unpacked(file: IO[bytes], start: bytes, name: str, found: Screening, depth: int) -> None:
    """Screen a file that is neither a PDF nor an archive. `start` is its first bytes."""
    size, ending = file.seek(0, os.SEEK_END), names.extension(name)
    file.seek(0)
    is_rtf, before = start.startswith(b"{\\rtf"), len(found.matches)
    if size > text.LARGEST_TEXT and ending in _MAIL:
        found.unread = f"{name} is mail of over {text.LARGEST_TEXT >> 20} MiB."
    elif size <= text.LARGEST_TEXT and (is_rtf or ending in (*names.MARKUP, ".svg", *_MAIL)):
        (_rtf if is_rtf else _mail if ending in _MAIL else _markup)(file.read(), name, found, depth)
    elif size <= text.LARGEST_TEXT and ending == ".ipynb":
        _notebook(file.read(), name, found, depth)
    # A second reading of the same numbers would only show each of them twice.
    if len(found.matches) == before:
        _bytes(file, found, may_draw=ending in (*names.MARKUP, ".svg"))
    if ending in _OTHER_TABLES and found.has_label and not found.matches:
        found.unread = f"{name} speaks of Social Security, and the columns of its format cannot be read."


def _notebook(data: bytes, name: str, found: Screening, depth: int) -> None:
    addresses = _NOTEBOOK_PICTURE.sub(rb"data:\1;base64,", data.replace(b"\\n", b""))
    for media_type, picture in pasted.in_data_uris(addresses):
        _inner(picture, _named_for(media_type, name), name, found, depth)


def _is_closed_message(file: IO[bytes]) -> bool:
    """Return whether a compound file is an Outlook message with more than its plain body can tell.

    The names of its parts stand in entries of 128 bytes, so none lies across two chunks.
    """
    parts = set[bytes]()
    while chunk := file.read(_CHUNK):
        parts.update(one for one in (_PROPERTY, _PLAIN_BODY, _ATTACHMENT) if one in chunk)
    return _ATTACHMENT in parts or parts == {_PROPERTY}


def _rtf(data: bytes, name: str, found: Screening, depth: int) -> None:
    found.read(_RTF_CONTROL.sub(_rtf_mark, data.decode("latin-1")))
    for picture in pasted.in_rtf(data):
        _inner(picture, "pasted.png", name, found, depth)


def _rtf_mark(control: re.Match[str]) -> str:
    return _RTF_MARKS.get(control[1] or control[0], "")


def _bytes(file: IO[bytes], found: Screening, may_draw: bool) -> None:
    """Digits are ASCII in every encoding, and UTF-16 only puts a NUL beside each."""
    file.seek(0)
    tail, headings = b"", b""
    while chunk := file.read(_CHUNK):
        data, tail = headings + tail + chunk, chunk[-_OVERLAP:]
        data = _GEOMETRY.sub(b" ", data) if may_draw else data
        headings = headings or chunk[:_LONGEST_HEADINGS].partition(b"\n")[0] + b"\n"
        for form in {data, data.replace(b"\0", b"")}:
            found.read(form.decode(errors="replace"))


def _markup(data: bytes, name: str, found: Screening, depth: int) -> None:
    ending = names.extension(name)
    for media_type, inner in pasted.in_data_uris(data):
        _inner(inner, _named_for(media_type, name), name, found, depth)
    with suppress(BadXmlError, UsageError, etree.LxmlError):
        root = parse_xml(data) if ending in (".xml", ".svg") else text.parse_html(data)
        is_ocr_markup = text.is_alto(root) or text.is_hocr(root)
        is_active, words = _may_run(root), text.words_of(root)
        found.read(words)
        if not is_ocr_markup:
            found.read(_paragraphs(root))
            for rows in tables.in_markup(root) if found.has_label else ():
                found.add(ssn.in_columns(rows))
        elif not depth:
            found.is_ocr_markup, found.is_active, found.is_blank = True, is_active, not text.clean(words)
            found.words = digest_of_words(words)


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


def _pdf(file: BinaryIO, name: str, found: Screening, depth: int) -> None:
    gets_ocr = names.extension(name) == ".pdf" and not depth
    contents = pdf_text.contents(file)
    if contents is None:
        found.unread = f"{name} needs a password, or is damaged."
        return
    if gets_ocr:
        found.scanned, found.is_active = tuple(contents.scanned), contents.has_script
    elif contents.scanned:
        found.unread = f"{name} has scanned pages that OCR does not get to."
    _revision(file, contents, contents.illustrated, name, found, depth)
    revisions = pdf_text.earlier_revisions(file)
    if len(revisions) > _MOST_REVISIONS:
        found.unread = f"{name} has over {_MOST_REVISIONS} earlier revisions inside it."
    for revision in revisions[:_MOST_REVISIONS]:
        if earlier := pdf_text.contents(revision):
            changed = (one for one in earlier.scanned if earlier.scanned[one] != contents.scanned.get(one))
            _revision(revision, earlier, (*earlier.illustrated, *changed), name, found, depth)


def _revision(
    file: BinaryIO,
    contents: pdf_text.PdfContents,
    pages: Sequence[int],
    name: str,
    found: Screening,
    depth: int,
) -> None:
    found.read(contents.words)
    if found.reader and pages:
        for picture, is_small in pdf_text.pictures_on(file, pages):
            with found.noting_unread(name):
                if picture:
                    found.read(found.reader.words_in(picture, is_small))
                elif not is_small:
                    raise pasted.UnreadError(pasted.UNOPENED)
    for attached, data in contents.attachments.items():
        _inner(data, attached, name, found, depth)


def _inner(data: bytes, name: str, outer: str, found: Screening, depth: int) -> None:
    """Screen what is pasted into a document or attached to it."""
    if names.extension(name) in names.IMAGES:
        if found.reader:
            with found.noting_unread(outer):
                found.read(found.reader.words_in_file(data))
    elif depth < _DEEPEST_ARCHIVE:
        _screen(io.BytesIO(data), name, found, depth + 1)
    else:
        found.unread = f"{outer} has files within files, too deep to be read."


def _mail(data: bytes, name: str, found: Screening, depth: int) -> None:
    for message in re.split(rb"(?m)^From .*\n(?=[\w-]+:)", data):
        for part in email.message_from_bytes(message, policy=email.policy.default).walk():
            found.read("\n".join(str(part.get(one, "")) for one in ("Subject", "Content-Disposition")))
            if isinstance(body := part.get_payload(decode=True), bytes):
                attached = part.get_filename() or ""
                if not names.extension(attached):
                    attached = _named_for(part.get_content_type(), name)
                _inner(body, attached, name, found, depth)


def _named_for(media_type: str, outer: str) -> str:
    ending = ".png" if media_type in _PICTURE_TYPES else _TYPES.guess_extension(media_type)
    return f"A part of {outer}{ending or '.bin'}"


def _zip(file: IO[bytes], name: str, found: Screening, depth: int) -> None:
    with zipfile.ZipFile(file) as archive:
        is_a_document = any(part in archive.NameToInfo for part in _DOCUMENT_PARTS)
        for member in archive.infolist():
            found.unpacked += member.file_size
            if found.unpacked > _MOST_UNPACKED:
                found.unread = f"{name} unpacks to over {_MOST_UNPACKED >> 30} GiB."
                return
            found.read(member.filename)
            if is_a_document and names.extension(member.filename) in names.IMAGES:
                _inner(archive.read(member), member.filename, name, found, depth)
            else:
                with archive.open(member) as opened:
                    _screen(opened, member.filename, found, depth)
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.NameToInfo else b""
        if "xl/workbook.xml" in archive.NameToInfo and (found.has_label or b"0000" in styles):
            _workbook(file, found)


def _workbook(file: IO[bytes], found: Screening) -> None:
    """A cell may hold a bare number, which only its format or its column's heading gives away."""

    def after_reading_formats(rows: Iterable[list[tables.Cell]]) -> tables.Rows:
        for row in rows:
            if any(cell.is_formatted for cell in row):
                found.read(" ".join(cell.text for cell in row))
            yield [cell.text for cell in row]

    for sheet in tables.in_workbook(file):
        found.add(ssn.in_columns(after_reading_formats(sheet)))


def _gzip(file: IO[bytes], name: str, found: Screening, depth: int) -> None:
    inner = re.sub(r"(?i)\.svgz$", ".svg.gz", re.sub(r"(?i)\.tgz$", ".tar.gz", name))
    with gzip.GzipFile(fileobj=file) as opened:
        _screen(cast(IO[bytes], opened), names.stem(inner), found, depth)

"""What a file's name says about it. Case never matters."""

import itertools
import mimetypes
import posixpath
import re
import string
import unicodedata
from collections.abc import Collection, Iterator

from tasks.builder.identifiers import BIBID

BACKUPS = "sobek_files"
ORIGINALS = f"{BACKUPS}/originals"
READINGS = f"{BACKUPS}/ocr"
REPLACED = f"{BACKUPS}/replaced"
VENDOR = f"{BACKUPS}/vendor"
INVENTORY = f"{BACKUPS}/inventory.json"
ROW = f"{BACKUPS}/row.json"
"""The row of a metadata sheet that describes the item. In a package it is called DELIVERED_ROW."""
DELIVERED_ROW = "stackroom-row.json"
WORK = f"{BACKUPS}/work.json"
"""Which work an export of Kitodo or Goobi is of. In a package it is called DELIVERED_WORK."""
DELIVERED_WORK = "stackroom-work.json"
MANIFEST = "iiif-manifest.json"
VIEWS = "iiif-pages"
"""In an item's folder on the web: its tiles, word boxes and searchable PDF."""
CITATION_METS, MARC, ALTO, THUMBNAIL = "citation_mets.xml", "marc.xml", ".alto.xml", "thm.jpg"
FAILURE_REPORT, FAILURE_DATA = FAILURE_FILES = (".log.html", ".log.json")

TIFFS, JPEGS = (".tif", ".tiff"), (".jpg", ".jpeg")
MASTERS = (*TIFFS, ".png", ".gif", ".bmp", ".webp", ".jpx", ".jpf", ".j2k")
IMAGES = (*MASTERS, ".jp2", *JPEGS)
MARKUP = (".htm", ".html", ".xhtml", ".hocr", ".xml")

_SOUNDS = (".mp3", ".m4a", ".wav", ".flac", ".ogg", ".oga", ".opus", ".aac", ".aif", ".aiff", ".wma")
_VIDEOS = (".mp4", ".m4v", ".mov", ".webm", ".ogv", ".mkv", ".avi", ".mpg", ".mpeg", ".wmv", ".mxf")

_LISTED = 10
_NOT_CURRENT_METS = re.compile(r"recd_.*\.mets(\.xml)?|.*\.mets\.bak|citation_mets\.xml")
_RECORDS = re.compile(
    rf"doc\.xml|marc\.xml|qc_error\.html|fda_.*\.xml|{BIBID.pattern.lower()}_\d{{5}}(\.html|\.log\.html|\.log\.json)"
)
_JUNK = re.compile(r"(.*/)?(thumbs\.db|\.ds_store|desktop\.ini|\._[^/]*|~\$[^/]*|\.~lock\.[^/]*#)")
# With what browsers, Google Sheets and hidden extensions make of the name, and formats that we then refuse.
_SHEET = re.compile(
    r"metadata( - [^/]+| ?\(\d+\))? ?(\.csv|\.xlsx)?(\.(csv|tsv|xls[xmb]?|ods|numbers)|\.csv\.txt)"
)
# Python's own table, and not the host's, so that every worker gives the same answer.
_TYPES = mimetypes.MimeTypes().types_map[True] | {
    ".jp2": "image/jp2",
    ".jpx": "image/jpx",
    ".webp": "image/webp",
    ".pro": "text/x-pro",
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    ".pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def folded(name: str) -> str:
    """Return a form that is the same for names which Windows or macOS would take for one."""
    return unicodedata.normalize("NFC", name).lower()


def extension(name: str) -> str:
    """Return a name's extension in lower case, with its dot."""
    return posixpath.splitext(name)[1].lower()


def stem(name: str) -> str:
    """Return a name without its extension."""
    return posixpath.splitext(name)[0]


def page_stem(name: str) -> str:
    """Return what the files of one page share."""
    found = re.fullmatch(
        r"(.+?)(thm\.jpg|\.alto\.xml|\.qc\.jpg|\.(tiff?|jp2|jpg)\.\w+|\.[^./]*)?", name, re.I | re.S
    )
    return folded(found[1]) if found else ""


def as_delivered(name: str) -> str:
    """Return the name that a file came with, if it has been put among the originals."""
    return name.removeprefix(f"{ORIGINALS}/")


def reading_name(page: str, image: str) -> str:
    """Return the name of our OCR of one image of a page, where another text is served.

    It is only screened.
    """
    return f"{READINGS}/{page}{extension(image)}.txt"


def is_reading(name: str) -> bool:
    """Return whether a file has a `reading_name`."""
    return name.startswith(f"{READINGS}/")


def jpeg_name(page: str) -> str:
    """Return the name of a page's JPEG. That of the page `rhythm` must not read as a thumbnail's."""
    return f"{page}.jpeg" if is_thumbnail(f"{page}.jpg") else f"{page}.jpg"


def is_thumbnail(name: str) -> bool:
    """Return whether a file is a thumbnail."""
    return name.lower().endswith(THUMBNAIL)


def is_page_image(name: str) -> bool:
    """Return whether a file is an image, and neither a thumbnail nor a copy for quality control."""
    return extension(name) in IMAGES and not name.lower().endswith((THUMBNAIL, ".qc.jpg"))


def is_office(name: str) -> bool:
    """Return whether a file is a Word or PowerPoint file."""
    return extension(name) in (".doc", ".docx", ".docm", ".ppt", ".pptx", ".pptm")


def recording_kind(name: str) -> str:
    """Return `Sound` or `Video`, as IIIF calls them, or nothing for any other file."""
    ending = extension(name)
    return "Sound" if ending in _SOUNDS else "Video" if ending in _VIDEOS else ""


def is_mets(name: str) -> bool:
    """Return whether a file is a package's own METS, and not one that an earlier load left."""
    name = name.lower()
    return "/" not in name and name.endswith((".mets", ".mets.xml")) and not _NOT_CURRENT_METS.fullmatch(name)


def is_sheet(name: str) -> bool:
    """Return whether a file is named as a batch's metadata sheet is."""
    return bool(_SHEET.fullmatch(name.lower()))


def is_received_mets(name: str) -> bool:
    """Return whether a file is the METS of an earlier delivery, as it came."""
    return bool(re.fullmatch(r"recd_[^/]*\.mets(\.xml)?", name.lower()))


def is_of_an_earlier_load(name: str) -> bool:
    """Return whether a file is a backup or a copy of the METS, as a redelivered resource folder has."""
    return name.lower().startswith(f"{BACKUPS}/") or bool(_NOT_CURRENT_METS.fullmatch(name.lower()))


def is_misnamed_mets(name: str) -> bool:
    """Return whether a file seems to be the METS, though its name ends otherwise."""
    name = name.lower()
    return "/" not in name and ".mets" in name and not (is_mets(name) or _NOT_CURRENT_METS.fullmatch(name))


def is_record(name: str) -> bool:
    """Return whether a file is about the item, as opposed to a part of it."""
    name = name.lower()
    return bool(
        name.startswith(f"{BACKUPS}/")
        or is_mets(name)
        or _NOT_CURRENT_METS.fullmatch(name)
        or _RECORDS.fullmatch(name)
    )


def is_rewritten(name: str) -> bool:
    """Return whether a file is one of the records that every load writes anew."""
    name = name.lower()
    return is_mets(name) or name in (CITATION_METS, MARC, INVENTORY)


def is_content(name: str) -> bool:
    """Return whether a file is one that the inventory lists."""
    return not (is_junk(name) or is_record(name)) or name.startswith(f"{ORIGINALS}/") or is_reading(name)


def is_junk(name: str) -> bool:
    """Return whether a file is one that file managers and Office leave behind."""
    return bool(_JUNK.fullmatch(name.lower()))


def is_searchable_text(name: str) -> bool:
    """Return whether a file is a text whose words are shown and searched."""
    name = name.lower()
    return name.endswith(".txt") and not (
        name == "agreement.txt" or name.startswith("request") or is_record(name)
    )


def matches(pattern: str, name: str) -> bool:
    """Return whether a pattern from the settings matches the whole of a name."""
    return bool(re.fullmatch(pattern, name, re.IGNORECASE))


def mime_type(name: str) -> str:
    """Return the media type that a METS gives a file."""
    if is_thumbnail(name):
        return "image/jpeg-thumbnails"
    return _TYPES.get(extension(name), "application/octet-stream")


def natural_order(name: str) -> list[tuple[int, str]]:
    """Return a sort key that puts 2 before 10."""
    parts = re.split("([0-9]{1,255})", folded(name))  # Python converts no number of thousands of digits
    return [(int(part), part) if index % 2 else (0, part) for index, part in enumerate(parts)]


def are_numbered(files: Collection[str]) -> bool:
    """Return whether files have only numbers for names, as the PDFs of a newspaper's pages do."""
    return all(stem(posixpath.basename(name)).isdecimal() for name in files)


def listing(files: Collection[str]) -> str:
    """Return the first few of some files, for a message."""
    first = sorted(files, key=natural_order)[:_LISTED]
    return ", ".join(first) + (f" and {len(files) - len(first):,} more" if len(files) > len(first) else "")


def lettered(before: str, after: str = "") -> Iterator[str]:
    """Yield the plain name, then the name with A, B, ... Z, AA, AB, ..."""
    for length in itertools.count():
        for letters in itertools.product(string.ascii_uppercase, repeat=length):
            yield f"{before}{''.join(letters)}{after}"


def without_extra_dots(name: str) -> str:
    """Return a name with an underscore for each dot but that of its extension."""
    folder, slash, last = name.rpartition("/")
    if last.lower().endswith((ALTO, ".qc.jpg")) or name.startswith(f"{VENDOR}/"):
        return name
    return folder + slash + stem(last).replace(".", "_") + last[len(stem(last)) :]

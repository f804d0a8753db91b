"""The name and the bytes under which a file is served.

A static host takes a file's type, and whether to run it or obey it, from its name. So only the kinds that
no browser or server acts on keep theirs. Any other ends in `.bin`, and is downloaded under its own name.
"""

import codecs
import re

from tasks.builder import names
from tasks.builder.files.inventory import InventoryEntry
from tasks.builder.screening.image_metadata import gps, previews
from tasks.common.storage import Location
from tasks.common.text import decode, digest

_INERT = frozenset(
    f".{ending}"
    for ending in """
    pdf txt pro csv tsv json vtt srt rtf doc docx xls xlsx ppt pptx odt ods odp epub zip gz tgz tar 7z mrc
    mp3 m4a wav flac ogg oga opus aac aif aiff wma mp4 m4v mov avi mkv webm ogv mpg mpeg wmv mxf
    """.split()  # noqa: SIM905 - a list of words reads best as words
).union(names.IMAGES)
# Apache acts on every extension in a name, as in `shell.php.jpg`, and servers keep some folders for programs.
_SERVERS_ACT_ON = re.compile(
    r"(^|/)\.|(^|/)(cgi-bin|web-inf|meta-inf|app_\w+)/|[;\\]|\.php"
    r"|\.(pht|phtml|phar|f?cgi|pl|py|rb|sh|as[hmp]x?|jspx?|cf[cm]|[sx]?html?|xht|svgz?|var|asis|map)[./]",
    re.IGNORECASE,
)
_LONGEST_STEM, _SNIFFED_BYTES = 120, 1445


def _renamed(name: str, ending: str) -> str:
    stem = re.sub(r"[^\w-]", "_", name).encode()[-_LONGEST_STEM:].decode(errors="ignore")
    return f"{stem}-{digest(name)[:8]}{ending}"


def picture_name(name: str) -> str:
    """Return the name on the web of a file whose kind is inert."""
    is_taken = _SERVERS_ACT_ON.search(name) or name.lower().startswith(f"{names.VIEWS}/")
    return _renamed(name, names.extension(name)) if is_taken else name


def served_name(name: str, facts: InventoryEntry, file: Location) -> str:
    """Return the name of a file on the web."""
    return picture_name(name) if _is_inert(name, facts, file) else _renamed(name, ".bin")


def possible_names(name: str) -> set[str]:
    """Return the names that a file may have on the web."""
    return {name, picture_name(name), _renamed(name, ".bin")}


def _is_inert(name: str, facts: InventoryEntry, file: Location) -> bool:
    ending = names.extension(name)
    if facts.is_active or name == names.MANIFEST:
        return False
    if ending == ".xml":
        return facts.is_ocr_markup or bool(facts.source)
    if ending == ".pdf":
        return not (facts.unread and not facts.pages)  # a password hides its scripts too
    return ending in (".txt", *names.IMAGES) or (ending in _INERT and not _looks_like_markup(file))


def _looks_like_markup(file: Location) -> bool:
    """A host that does not know an extension sends no type, and a browser then goes by the first bytes."""
    with file.stream() as stream:
        return stream.read(_SNIFFED_BYTES).lstrip().startswith(b"<")


def altered(name: str, facts: InventoryEntry, file: Location) -> bytes | None:
    """Return the bytes to serve, or None if they are the file's own. Raises UnparsableError."""
    if facts.has_position and names.extension(name) == ".pdf":
        return gps.pdf_without_positions(file.read_bytes())
    if facts.has_position or facts.has_preview or facts.spare_images:
        return gps.without_position(previews.without_previews(file.read_bytes(), facts.spare_images))
    if names.extension(name) != ".txt" or (data := file.read_bytes()).isascii():
        return None
    # A static host names no encoding, and without this mark a browser would guess.
    return codecs.BOM_UTF8 + decode(data, name).encode()

"""The builder's XML: records in and out, and the schemas that they are checked against."""

import functools
import re
import tempfile
import threading
from pathlib import Path

from lxml import etree

from tasks.common.errors import UsageError
from tasks.common.formats import safe_xml
from tasks.common.formats.safe_xml import BadXmlError, Element, safe_parser
from tasks.common.storage import Location

LARGEST_RECORD = 64 << 20
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_compiling = threading.Lock()  # libxml2 sets up its built-in types unguarded


def read_xml(file: Location) -> Element:
    """Read a record, and return its root. Raises BadXmlError."""
    with file.open() as opened:
        return parse_xml(opened.read(LARGEST_RECORD + 1))


def parse_xml(data: bytes) -> Element:
    """Parse a record that is within the limit of size. Raises BadXmlError."""
    if len(data) > LARGEST_RECORD:
        raise BadXmlError(f"It is over {LARGEST_RECORD >> 20} MiB.")
    return safe_xml.parse(data)


def to_bytes(root: Element) -> bytes:
    """Return an element's whole document in UTF-8."""
    return etree.tostring(root.getroottree(), encoding="UTF-8", xml_declaration=True) + b"\n"


def xml_safe(text: str) -> str:
    """Return a text with a space for each character that XML forbids."""
    return _NOT_XML.sub(" ", text)


def attribute(element: Element, name: str) -> str:
    """Return an attribute that holds a keyword, in lower case."""
    return (element.get(name) or "").strip().lower()


def local_name(element: Element) -> str:
    """Return an element's name without its namespace. A comment has none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


@functools.lru_cache(maxsize=8)
def _schema_files(folder: Location) -> list[str]:
    return [entry.relative for entry in folder.walk() if "/" not in entry.relative]


def load_schema(folder: Location, pattern: str) -> etree.XMLSchema | None:
    """Return the last, by name, of the folder's schemas that match."""
    found = [name for name in _schema_files(folder) if re.fullmatch(pattern, name, re.IGNORECASE)]
    if not found:
        return None
    try:
        with _compiling, tempfile.TemporaryDirectory() as local:
            _copy_with_imports(folder, found[-1], Path(local))
            return etree.XMLSchema(etree.parse(Path(local, found[-1]), safe_parser()))
    except etree.LxmlError as error:
        raise UsageError(
            f"The schema {folder / found[-1]} cannot be used: {error}.",
            "Put it in builder.schemas whole, with the schemas that it imports.",
        ) from None


def _copy_with_imports(folder: Location, name: str, local: Path) -> None:
    """Official schemas import each other by URL, and the file of that name in the folder stands in.

    A resolver will not do: lxml drops it when another thread finishes parsing.
    """
    if name not in _schema_files(folder) or (local / name).exists():
        return
    root = etree.fromstring((folder / name).read_bytes(), safe_parser())
    imports = root.findall("*[@schemaLocation]")
    for element in imports:
        element.set("schemaLocation", element.get("schemaLocation", "").rpartition("/")[2])
    (local / name).write_bytes(etree.tostring(root))
    for element in imports:
        _copy_with_imports(folder, element.get("schemaLocation", ""), local)


def schema_errors(schema: etree.XMLSchema, element: Element) -> list[str]:
    """Return what a schema has against an element, line by line."""
    if schema.validate(element):
        return []
    return [f"Line {error.line}: {re.sub('{http[^}]*}', '', error.message)}" for error in schema.error_log]

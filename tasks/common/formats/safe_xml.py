"""Other people's XML, parsed with no entities and no network."""

import re
from typing import TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element

_SPACE_IN_FRONT = re.compile(rb"\A(\xef\xbb\xbf)?\s+")
# .NET writes this when a document was made as a string and then saved as UTF-8.
_FALSELY_UTF_16 = re.compile(rb"<\?xml[^>]{1,80}utf-16", re.IGNORECASE)


class BadXmlError(ValueError):
    """A document that cannot be read. The message is whole sentences, about "it"."""


def safe_parser() -> etree.XMLParser:
    """Return a parser that resolves no entities and fetches nothing."""
    return etree.XMLParser(resolve_entities=False, no_network=True)


def trimmed(data: bytes) -> bytes:
    """Return a document without blank lines in front. A BOM stays: it outranks the declaration."""
    return _SPACE_IN_FRONT.sub(rb"\1", data, count=1)


def parse(data: bytes) -> Element:
    """Return a document's root. Raises BadXmlError, which says what to correct."""
    data, parser = trimmed(data), safe_parser()
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        raise BadXmlError(_explained(" ".join(error.msg.split()), data)) from None
    declarations = root.getroottree().docinfo.internalDTD
    is_undeclared = any(error.type == etree.ErrorTypes.WAR_UNDECLARED_ENTITY for error in parser.error_log)
    if is_undeclared or (declarations and declarations.entities()):
        raise BadXmlError("It uses entities of its own, which are never read. Write their text out.")
    return root


def _explained(fault: str, data: bytes) -> str:
    if _FALSELY_UTF_16.match(data):
        return 'It declares UTF-16 and is not saved so. Write encoding="UTF-8" in its first line.'
    if "XML_PARSE_HUGE" in fault:
        return "It is over 256 levels deep, or one of its texts is over 10 MB."
    hints = {"encoding": " Save it as UTF-8.", "entity": " Write & as &amp;, and other characters out."}
    hint = next((hint for word, hint in hints.items() if word in fault.lower()), "")
    return f"It is not well-formed XML: {fault}.{hint}"


def text_of(element: Element | None) -> str:
    """Return all the text in an element, with its white space collapsed."""
    return "" if element is None else " ".join("".join(element.itertext()).split())

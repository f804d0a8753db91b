"""Text: out of HTML, XML, ALTO and hOCR, and cleaned."""

import re
from typing import BinaryIO

from lxml import etree, html

from tasks.builder.xml_files import local_name, parse_xml, xml_safe
from tasks.common.formats.safe_xml import Element
from tasks.common.text import decode

LARGEST_TEXT = 64 << 20
_STRAY_MARKS = set(".,!-_\"*'")
_BLOCKS = """
    address article aside blockquote br caption dd div dl dt figcaption footer h1 h2 h3 h4 h5 h6 header hr li
    main nav option p pre section table td th title tr
"""


def clean(text: str) -> str:
    """Drop the marks that stand alone, which are mostly specks on the scan. Lines and letters stay."""
    lines = (
        " ".join(word for word in xml_safe(line).split() if word not in _STRAY_MARKS)
        # PDFium writes U+FFFE where it has joined a word that was hyphenated.
        for line in re.sub("[\ufeff\ufffe]", "", text).splitlines()
    )
    cleaned = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
    return cleaned and cleaned + "\n"


def from_markup(file: BinaryIO, extension: str) -> str:
    """Return the words of an HTML or XML file. Runs in the sandbox."""
    data = file.read()
    return words_of(parse_xml(data) if extension == ".xml" else parse_html(data))


def parse_html(data: bytes) -> Element:
    """Parse a page in the encoding that it declares, or else in the one that is detected."""
    if not data.strip():
        return etree.Element("html")
    if re.search(rb"<meta[^>]+charset", data[:4096], re.IGNORECASE):
        return html.document_fromstring(data, html.HTMLParser(no_network=True))
    parser = html.HTMLParser(no_network=True, encoding="utf-8")
    return html.document_fromstring(decode(data, "It").encode(), parser)


def is_alto(root: Element) -> bool:
    """Return whether a document is ALTO, of any version."""
    return local_name(root).lower() == "alto"


def is_hocr(root: Element) -> bool:
    """Return whether a document is hOCR."""
    return any("ocr_page" in element.get("class", "").split() for element in root.iter("{*}div"))


def words_of(root: Element) -> str:
    """Return the text of a document, in its lines. HTML loses its scripts to this."""
    if is_alto(root):
        return "\n\n".join(map(_lines_of_alto, root.iter("{*}TextBlock"))) or _lines_of_alto(root)
    if is_hocr(root):
        return _lines_of_hocr(root)
    if root.tag != "html":
        return "\n".join(filter(str.strip, root.itertext(etree.Element)))
    etree.strip_elements(root, "script", "style", "template", with_tail=False)
    for block in root.iter(*_BLOCKS.split()):
        block.text, block.tail = f"\n{block.text or ''}", f"\n{block.tail or ''}"
    return "".join(root.itertext(etree.Element))


def _lines_of_alto(block: Element) -> str:
    return "\n".join(
        " ".join(word.get("CONTENT", "") for word in line.iter("{*}String"))
        for line in block.iter("{*}TextLine")
    )


def _lines_of_hocr(root: Element) -> str:
    etree.strip_elements(root, "{*}head", "{*}script", with_tail=False)
    for element in root.iter("{*}*"):
        # Line breaks between its words are only the file's layout.
        kind = element.get("class", "")
        element.text = re.sub(r"\s+", " ", element.text or "")
        after = (
            " " if kind == "ocrx_word" else "\n" if kind.startswith("ocr") and kind != "ocrx_cinfo" else ""
        )
        element.tail = after + re.sub(r"\s+", " ", element.tail or "")
    return "".join(root.itertext(etree.Element))

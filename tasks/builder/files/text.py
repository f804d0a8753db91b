"""Text: out of HTML and XML, cleaned, and searched for Social Security numbers."""

import re
from typing import BinaryIO

from lxml import etree, html

from tasks.builder.xml_files import parse_xml, xml_safe
from tasks.common.text import decode

LARGEST_TEXT = 64 << 20
_STRAY_MARKS = set(".,!-_\"*'")
_SSN = re.compile(r"(?<![0-9])(?<![0-9]-)([0-9]{3})([- ])[0-9]{2}\2[0-9]{4}(?!-?[0-9])")
_HIGHEST_AREA = 772
_BLOCKS = """
    address article aside blockquote br caption dd div dl dt figcaption footer h1 h2 h3 h4 h5 h6 header hr li
    main nav option p pre section table td th title tr
"""


def clean(text: str) -> str:
    """Drops the marks that stand alone, which are mostly specks on the scan. Lines and letters stay."""
    lines = (
        " ".join(word for word in xml_safe(line).split() if word not in _STRAY_MARKS)
        # PDFium writes U+FFFE where it has joined a word that was hyphenated.
        for line in re.sub("[\ufeff\ufffe]", "", text).splitlines()
    )
    cleaned = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
    return cleaned and cleaned + "\n"


def has_ssn(text: str) -> bool:
    return any(int(found[1]) <= _HIGHEST_AREA for found in _SSN.finditer(text))


def from_markup(file: BinaryIO, extension: str) -> str:
    """Runs in the sandbox."""
    data = file.read()
    if extension == ".xml":
        return "\n".join(filter(str.strip, parse_xml(data).itertext(etree.Element)))
    if not data.strip():
        return ""
    declared = re.search(rb"<meta[^>]+charset", data[:4096], re.IGNORECASE)
    parser = html.HTMLParser(no_network=True, encoding=None if declared else "utf-8")
    page = html.document_fromstring(data if declared else decode(data, "It").encode(), parser)
    etree.strip_elements(page, "script", "style", "template", with_tail=False)
    for block in page.iter(*_BLOCKS.split()):
        block.text, block.tail = f"\n{block.text or ''}", f"\n{block.tail or ''}"
    return page.text_content()

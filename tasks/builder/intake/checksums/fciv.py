"""Parses the XML in which Microsoft's File Checksum Integrity Verifier keeps checksums."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress

from tasks.builder.intake.checksums.lines import Line
from tasks.common.formats import safe_xml

_DIGEST_BYTES = {"MD5": 16, "SHA1": 20}
_START = re.compile(r"\s*(<[?!][^>]*>\s*)*<FCIV[\s>]")


def starts_like_fciv(text: str) -> bool:
    """Return whether the root element is FCIV's."""
    return bool(_START.match(text))


def parse(data: bytes) -> Iterator[Line]:
    """Yield each checksum, and a spoilt line for each entry that lacks one. Raises BadXmlError."""
    for entry in safe_xml.parse(data).iter("FILE_ENTRY"):
        number, path = entry.sourceline or 1, (entry.findtext("name") or "").strip()
        stated = {tag: text.strip() for tag in _DIGEST_BYTES if (text := entry.findtext(tag))}
        for tag, text in stated.items():
            value = _in_hexadecimal(text, _DIGEST_BYTES[tag])
            yield Line(number, path, tag.lower(), value) if path and value else Line(number)
        if not stated:
            yield Line(number)


def _in_hexadecimal(text: str, length: int) -> str:
    """FCIV writes Base64, and scripts that imitate it often write hexadecimal. Empty if it is neither."""
    with suppress(ValueError):
        digest = bytes.fromhex(text) if len(text) == 2 * length else base64.b64decode(text, validate=True)
        if len(digest) == length:
            return digest.hex()
    return ""

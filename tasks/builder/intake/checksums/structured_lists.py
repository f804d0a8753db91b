"""Parses checksum lists in JSON or XML, such as a media hash list or the Internet Archive's `_files.xml`."""

import json
import re
from collections.abc import Iterator, Mapping

from tasks.builder.intake.checksums.lines import Line, of_record
from tasks.builder.xml_files import local_name
from tasks.common.formats import safe_xml

ENDINGS = (".json", ".xml", ".mhl")
_CHECKSUM = re.compile(r"""[">]\s*[0-9a-f]{32,128}\s*["<]""", re.IGNORECASE)


def starts_like_records(text: str) -> bool:
    """Return whether one of its values may be a checksum."""
    return bool(_CHECKSUM.search(text))


def parse_xml(data: bytes) -> Iterator[Line]:
    """Yield the checksums of each element that also has a file's name. Raises BadXmlError."""
    for element in safe_xml.parse(data).iter("{*}*"):
        children = {local_name(child): child.text for child in element}
        yield from of_record(element.sourceline or 1, dict(element.items()) | children)


def parse_json(text: str) -> Iterator[Line]:
    """Yield the checksums of each object that has a file's name, or is under one. Raises ValueError."""
    found: list[Line] = []

    def read(record: dict[str, object]) -> Mapping[str, object]:
        inner = {key: value for key, value in record.items() if isinstance(value, dict)}
        nested = {key: value for one in inner.values() for key, value in one.items()}
        found.extend(of_record(1, nested | record))
        for key, value in record.items():
            if re.search(r"\.\w{1,8}$", key):
                found.extend(of_record(1, {"name": key} | inner.get(key, {"checksum": value})))
        return record

    json.loads(text, object_hook=read)
    return iter(dict.fromkeys(found))

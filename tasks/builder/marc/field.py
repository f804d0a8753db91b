"""Shorthand for MARC's data fields."""

from collections.abc import Iterable

from pymarc import Field, Indicators, Subfield

from tasks.builder.mets.document import texts
from tasks.builder.xml_files import xml_safe
from tasks.common.formats.safe_xml import Element

Part = tuple[str, str | Iterable[str]]


def field(heading: str, *parts: Part) -> Field:
    """Return a data field.

    `heading` is a tag and its indicators, like `245 14` or `650 _0`. Empty values are left out.
    """
    tag, indicators = heading[:3], heading[4:].ljust(2).replace("_", " ")
    subfields = [
        Subfield(code, xml_safe(value))
        for code, values in parts
        for value in ([values] if isinstance(values, str) else values)
        if value
    ]
    return Field(tag, Indicators(*indicators), subfields)


def at(element: Element, path: str) -> list[str]:
    """Return the texts at a path of MODS names that has no prefixes."""
    return texts(element, "mods:" + path.replace("/", "/mods:"))

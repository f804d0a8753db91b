"""The dataset's metadata: the institution's own EML, or a small one that states the query."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from lxml import etree
from lxml.builder import E

from tasks.common.safe_xml import BadXmlError, Element, parse, text_of
from tasks.common.text import printable
from tasks.exports.where import Condition

_EML = "https://eml.ecoinformatics.org/eml-2.2.0"
_XSI = "http://www.w3.org/2001/XMLSchema-instance"
_PROFILE = "https://rs.gbif.org/schema/eml-gbif-profile/1.3/eml.xsd"


@dataclass(frozen=True)
class About:
    """What a package's descriptor repeats from the EML."""

    title: str = ""
    description: str = ""
    licences: list[dict[str, str]] = field(default_factory=list)


def generated(where: Sequence[Condition], publisher: str, package_id: str, created: datetime) -> bytes:
    query = printable(" and ".join(map(_in_words, where)))
    chosen = f"The specimen records where {query}" if where else "All specimen records of the source"
    root = etree.Element(f"{{{_EML}}}eml", nsmap={"eml": _EML, "xsi": _XSI})
    root.attrib.update({"packageId": package_id, "system": "stackroom", "scope": "system"})
    root.set(f"{{{_XSI}}}schemaLocation", f"{_EML} {_PROFILE}")
    root.append(
        E.dataset(
            E.title(f"Specimen export of {created:%Y-%m-%d}"),
            E.creator(E.organizationName(printable(publisher))),
            E.pubDate(f"{created:%Y-%m-%d}"),
            E.abstract(E.para(f"{chosen}, as they stood on {created:%Y-%m-%d}.")),
            E.contact(E.organizationName(printable(publisher))),
        )
    )
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", pretty_print=True)


def _in_words(condition: Condition) -> str:
    return f'{condition.field} is "{condition.value}"' if condition.value else f"{condition.field} is absent"


def read(eml: bytes) -> About:
    """Raises ValueError, with the reason, unless it is XML with a dataset. It need not be valid EML."""
    try:
        root = parse(eml)
    except BadXmlError as error:
        raise ValueError(f"i{str(error)[1:-1]}") from None  # callers put it inside a sentence
    dataset = root.find("{*}dataset")
    if dataset is None:
        raise ValueError("it has no dataset element")
    abstract = dataset.find("{*}abstract")
    paragraphs = [] if abstract is None else abstract.findall(".//{*}para") or [abstract]
    description = "\n\n".join(filter(None, map(text_of, paragraphs)))
    return About(text_of(dataset.find("{*}title")), description, _licences(dataset))


def _licences(dataset: Element) -> list[dict[str, str]]:
    declared = [
        {
            "name": text_of(licence.find("{*}identifier")),
            "path": text_of(licence.find("{*}url")),
            "title": text_of(licence.find("{*}licenseName")),
        }
        for licence in dataset.findall("{*}licensed")
    ]
    linked = [
        {"name": "", "path": link.get("url", "").strip(), "title": text_of(link)}
        for link in dataset.findall("{*}intellectualRights//{*}ulink")
    ]
    return _usable(declared) or _usable(linked)


def _usable(licences: list[dict[str, str]]) -> list[dict[str, str]]:
    """A data package's licence needs a name without spaces, or a web address."""
    for licence in licences:
        if not re.fullmatch("[-a-zA-Z0-9._]+", licence["name"]):
            licence["name"] = ""
        if not re.fullmatch(r"https?://(?!.*\.\.)\S+", licence["path"]):
            licence["path"] = ""
    named = [licence for licence in licences if licence["name"] or licence["path"]]
    return [{key: value for key, value in licence.items() if value} for licence in named]

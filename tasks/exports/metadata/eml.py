"""Reads an EML document, and says what it lacks for GBIF."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from lxml import etree

from tasks.common.formats.safe_xml import BadXmlError, Element, parse, text_of
from tasks.exports.metadata import licences
from tasks.exports.metadata.licences import Licence

NAMESPACE = "https://eml.ecoinformatics.org/eml-2.2.0"
_NAMESPACES = re.compile(
    r"eml://ecoinformatics\.org/eml-2\.[01]\.\d|https://eml\.ecoinformatics\.org/eml-2\.2\.\d"
)
_ADDRESS = re.compile(r"https?://[^\s\"<>)]*[^\s\"<>).,;]")
_NAMES = ("organizationName", "individualName", "positionName")


@dataclass(frozen=True)
class EmlSummary:
    """What an EML says of its dataset. `faults` are the elements for which GBIF would refuse it, and why."""

    title: str = ""
    description: str = ""
    licences: list[dict[str, str]] = field(default_factory=list)
    creators: list[str] = field(default_factory=list)
    gbif_licence: Licence | None = None
    has_metadata_provider: bool = True
    faults: list[tuple[str, str]] = field(default_factory=list)


def read(eml: bytes) -> EmlSummary:
    """Return what an EML document says of its dataset.

    Raises ValueError, with the reason, unless it is XML with a dataset. It need not be valid EML.
    """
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
    title, licence = text_of(dataset.find("{*}title")), _gbif_licence(dataset)
    creators = _parties(dataset, "creator")
    required = {
        "title": title,
        "abstract": description,
        "creator": creators,
        "contact": _parties(dataset, "contact"),
    }
    faults = [(name, "is missing or empty") for name, value in required.items() if not value]
    if licence is None:
        faults.append(("intellectualRights", f"names none of {licences.CHOICES}"))
    name = etree.QName(root)
    if name.localname != "eml" or not _NAMESPACES.fullmatch(name.namespace or ""):
        faults.append(("eml", f"the root is not eml in a namespace of EML, such as {NAMESPACE}"))
    has_provider = bool(_parties(dataset, "metadataProvider"))
    return EmlSummary(title, description, _licences(dataset), creators, licence, has_provider, faults)


def all_text(eml: bytes) -> str:
    """Return all the text of a document. One that is not XML is published as it is, and so is all text."""
    try:
        return " ".join(map(str, parse(eml).itertext()))
    except BadXmlError:
        return eml.decode(errors="replace")


def without_places(eml: bytes) -> bytes:
    """Return a document without its geographic coverage, whose box may touch a sensitive point."""
    root = parse(eml)
    etree.strip_elements(root, "{*}geographicCoverage")
    for coverage in root.findall(".//{*}coverage"):
        if not len(coverage) and (parent := coverage.getparent()) is not None:
            parent.remove(coverage)
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8")


def _parties(dataset: Element, role: str) -> list[str]:
    """Return the names of those in a role. One may stand for another by `references`."""
    names = []
    for party in dataset.findall(f"{{*}}{role}"):
        if reference := text_of(party.find("{*}references")):
            party = next((one for one in dataset.iter("{*}*") if one.get("id") == reference), party)
        for kind in _NAMES:
            found = party.find(f"{{*}}{kind}")
            if found is not None and (name := " ".join(" ".join(found.itertext()).split())):
                names.append(name)
                break
    return names


def _gbif_licence(dataset: Element) -> Licence | None:
    return next(filter(None, map(licences.recognised, _licence_texts(dataset))), None)


def _licence_texts(dataset: Element) -> Iterator[str]:
    """Yield all that may name the licence, the most exact first."""
    for name in ("url", "identifier", "licenseName"):
        yield from map(text_of, dataset.findall(f"{{*}}licensed/{{*}}{name}"))
    for rights in dataset.findall("{*}intellectualRights"):
        links = rights.findall(".//{*}ulink")
        yield from (link.get("url", "") for link in links)
        yield from _ADDRESS.findall(text_of(rights))
        yield text_of(rights)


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
    """Return the licences that a data package can state: with a name without spaces, or a web address."""
    for licence in licences:
        if not re.fullmatch("[-a-zA-Z0-9._]+", licence["name"]):
            licence["name"] = ""
        if not re.fullmatch(r"https?://(?!.*\.\.)\S+", licence["path"]):
            licence["path"] = ""
    named = [licence for licence in licences if licence["name"] or licence["path"]]
    return [{key: value for key, value in licence.items() if value} for licence in named]

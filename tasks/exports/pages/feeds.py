"""The public folder's feeds: RSS 2.0, and a DCAT catalogue in JSON-LD."""

import html
from collections.abc import Sequence
from email.utils import format_datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from lxml import etree
from lxml.builder import E

from tasks.common.text import printable, to_json
from tasks.exports.pages.listings import INDEX, Dataset, Listing
from tasks.exports.pages.rendering import GENERATOR
from tasks.exports.products import ARCHIVE

RSS, DCAT = "rss.xml", "dcat.json"
_IPT = "http://ipt.gbif.org/"  # harvesters of IPT's feed look for the archive in this namespace
_PREFIXES = {
    "dcat": "http://www.w3.org/ns/dcat#",
    "dct": "http://purl.org/dc/terms/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}


class Site(NamedTuple):
    """The address at which the public folder is served, and who publishes it."""

    url: str
    publisher: str

    @property
    def title(self) -> str:
        return f"Datasets of {self.publisher}" if self.publisher else "Datasets"

    def address(self, path: str) -> str:
        """Return the address of a path in the folder."""
        return f"{self.url.rstrip('/')}/{quote(path, errors='surrogateescape')}"


def rss(site: Site, datasets: Sequence[Dataset]) -> bytes:
    """Return a feed with the present version of each dataset, the newest first."""
    channel = E.channel(
        E.generator(GENERATOR),
        E.title(printable(site.title)),
        E.link(site.address(INDEX)),
        E.description("The present version of each dataset."),
    )
    for dataset in sorted(datasets, key=lambda one: one.newest.moment, reverse=True):
        main, page = dataset.main, site.address(dataset.page)
        item = E.item(
            E.title(printable(f"{dataset.title} - Version {dataset.newest.number}")),
            E.link(page),
            # Readers take a description for HTML.
            E.description(html.escape(printable(" ".join(main.description.split())), quote=False)),
            E.guid(f"{page}#v{dataset.newest.number}", isPermaLink="false"),
            E.pubDate(format_datetime(dataset.newest.moment)),
            E.enclosure(url=site.address(main.path), length=str(main.size), type=main.media_type),
        )
        if main.product == ARCHIVE.name:
            item.append(E(f"{{{_IPT}}}dwca", site.address(main.path)))
        channel.append(item)
    feed = etree.Element("rss", version="2.0", nsmap={"ipt": _IPT})
    feed.append(channel)
    return etree.tostring(feed, xml_declaration=True, encoding="UTF-8", pretty_print=True)


def dcat(site: Site, datasets: Sequence[Dataset]) -> bytes:
    """Return a catalogue of the datasets. Its context is inline, so a reader fetches nothing else."""
    catalogue = {
        "rdfs:comment": GENERATOR,
        "@id": site.address(DCAT),
        "@type": "dcat:Catalog",
        "dct:title": site.title,
        "dct:description": "The present version of each dataset.",
        "dct:publisher": _agents([site.publisher]),
        "foaf:homepage": {"@id": site.address(INDEX)},
        "dcat:dataset": [_dataset(site, dataset) for dataset in datasets],
    }
    return to_json({"@context": _PREFIXES} | catalogue)


def _dataset(site: Site, dataset: Dataset) -> dict[str, Any]:
    page = site.address(dataset.page)
    return {
        "@id": f"{page}#dataset",
        "@type": "dcat:Dataset",
        "dct:identifier": page,
        "dct:title": dataset.title,
        "dct:description": dataset.main.description,
        "dct:creator": _agents(dataset.main.creators),
        "dct:publisher": _agents([site.publisher]),
        "dct:modified": {"@value": dataset.newest.created, "@type": "xsd:dateTime"},
        "dct:bibliographicCitation": dataset.citation(page),
        "dcat:version": str(dataset.newest.number),
        "dcat:landingPage": {"@id": page},
        "dcat:distribution": [_distribution(site, file) for file in dataset.files],
    }


def _distribution(site: Site, file: Listing) -> dict[str, Any]:
    return {
        "@type": "dcat:Distribution",
        "dct:title": file.kind,
        "dct:license": [{"@id": file.licence_url}] if file.licence_url else [],
        "dcat:accessURL": {"@id": site.address(file.path)},
        "dcat:downloadURL": {"@id": site.address(file.path)},
        "dcat:mediaType": {"@id": f"https://www.iana.org/assignments/media-types/{file.media_type}"},
        "dcat:byteSize": {"@value": str(file.size), "@type": "xsd:nonNegativeInteger"},
    }


def _agents(names: Sequence[str]) -> list[dict[str, str]]:
    return [{"@type": "foaf:Agent", "foaf:name": name} for name in names if name]

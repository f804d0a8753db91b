"""The document core and the page core."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tasks.builder import names
from tasks.builder.catalogue.volume import Volume
from tasks.builder.mets.access import PUBLIC
from tasks.builder.settings import BuilderSettings
from tasks.builder.web.published import PublishedItem
from tasks.common.errors import UsageError
from tasks.common.processes.batches import batched
from tasks.common.text import digest
from tasks.items.search.solr import LITERALLY, Core, solr_time

CONFIGSETS = Path(__file__).with_name("configsets")
_SINGLE = ("type", "source", "holding", "donor", "format", "edition", "seriestitle", "date")
_LEVELS = 5
_PAGES_PER_REQUEST = 200
_LONGEST_FACET = 300
_FACETED = """
    creator publisher publication_place language subject genre audience frequency spatial_standard country
    state county city temporal_subject type source holding donor seriestitle mime_type
"""
_DISPLAYED = ("creator", "publisher", "subject", "genre", "spatial_standard", "date")
# Marks a match in a snippet. Cleaned text has no control characters.
MATCH_START, MATCH_END = "\x02", "\x03"

Document = dict[str, Any]


@dataclass(frozen=True)
class Cores:
    """A library's two Solr cores."""

    documents: Core
    pages: Core

    @classmethod
    def of(cls, settings: BuilderSettings, seconds: float = 120) -> "Cores":
        """Return the cores of the settings. Raises UsageError if none are set."""
        if not (settings.solr_documents and settings.solr_pages):
            raise UsageError("No Solr cores are set.", "Set builder.solr_documents and builder.solr_pages.")
        command = "stackroom builder index --configsets"
        return cls(
            Core(settings.solr_documents.get_secret_value(), "builder.solr_documents", command, seconds),
            Core(settings.solr_pages.get_secret_value(), "builder.solr_pages", command, seconds),
        )

    @property
    def fingerprint(self) -> str:
        """A digest of the two cores' names, which changes if the settings name others."""
        return digest(self.documents.name, self.pages.name)

    def counts(self) -> tuple[int, int]:
        """Return how many documents and pages there are. It fails if a core is not of its kind."""
        with self.documents.asking() as solr:
            documents = solr.search("*:* OR fulltext:x", rows=0).hits
        with self.pages.asking() as solr:
            return documents, solr.search("*:* OR pagetext:x", rows=0).hits

    def remove(self, volume: Volume) -> None:
        """Delete an item and its pages."""
        with self.documents.asking() as solr:
            solr.delete(id=volume.key.did)
        with self.pages.asking() as solr:
            solr.delete(q=f'did:"{volume.key.did}"')

    def add(self, item: PublishedItem, with_text: bool) -> None:
        """Index an item's description, and its pages and text if asked."""
        self.remove(item.volume)
        for some in batched(list(page_documents(item)) if with_text else [], _PAGES_PER_REQUEST):
            with self.pages.asking() as solr:
                solr.add(some)
        with self.documents.asking() as solr:
            solr.add([item_document(item, with_text)])

    def commit(self) -> None:
        """Make the changes searchable."""
        for core in (self.documents, self.pages):
            with core.asking() as solr:
                solr.commit()

    def optimise(self, day_of_month: int) -> str:
        """Optimise the page core on odd days and the document core on even ones, and return its name."""
        core = self.pages if day_of_month % 2 else self.documents
        with core.asking() as solr:
            solr.optimize(maxSegments=1)
        return core.name

    def search(
        self, words: str, *, pages: bool, filters: Sequence[str], most: int
    ) -> tuple[int, list[Document]]:
        """Return how many items or pages match, and the best of them, each with a snippet.

        All `words` must occur. Quotes make a phrase and a minus excludes; nothing else is syntax.
        """
        text = "pagetext" if pages else "fulltext"
        described = (
            "title^10 alttitle^5 creator^5 subject^3 seriestitle abstract notes toc publisher identifier"
        )
        options = {
            **LITERALLY,
            "defType": "dismax",
            "mm": "100%",
            "qf": text if pages else f"{described} spatial_standard genre bibid {text}",
            "fq": list(filters),
            "fl": "pageid,did,pageorder,pagename" if pages else "did",
            "sort": f"score desc,{'pageid' if pages else 'did'} asc",
            "rows": most,
            "hl": "on",
            "hl.fl": text,
            "hl.tag.pre": MATCH_START,
            "hl.tag.post": MATCH_END,
            "hl.bs.type": "WORD",
            "hl.fragsize": 70,
            "hl.maxAnalyzedChars": 1_000_000,
        }
        with (self.pages if pages else self.documents).asking() as solr:
            found = solr.search(re.sub(r"\b(AND|OR|NOT)\b", lambda word: word[0].lower(), words), **options)
        for hit in found.docs:
            snippets = found.highlighting.get(hit.get("pageid", hit["did"]), {}).get(text, [""])
            hit["snippet"] = " ".join("".join(snippets[:1]).split())
        return found.hits, found.docs


def _shared(volume: Volume) -> Document:
    key = volume.key
    return {
        "did": key.did,
        "bibid": key.bibid,
        "vid": key.vid,
        "last_modified": solr_time(volume.saved),
        "restricted_access": volume.visibility_now != PUBLIC,
        "aggregations": volume.aggregations,
    }


def item_document(item: PublishedItem, with_text: bool) -> Document:
    """Return an item for the document core."""
    volume, fields = item.volume, dict(item.description.fields)
    fields["mime_type"] = sorted(
        {names.mime_type(name) for part in item.pages + item.downloads for name in part.files}
    )
    document = _shared(volume) | {
        name: values[0] if name in _SINGLE else values for name, values in fields.items()
    }
    for name in fields.keys() & _FACETED.split():
        document[f"{name}_facets"] = [value[:_LONGEST_FACET] for value in fields[name]]
    document |= {f"{name}.display": " | ".join(fields[name]) for name in fields.keys() & _DISPLAYED}
    for level in range(1, _LEVELS + 1):
        label, order = volume.serial[level - 1] if level <= len(volume.serial) else ("", -1)
        facet = f"{order:05}|{label[:_LONGEST_FACET]}" if order >= 0 else "NONE"
        document |= {f"level{level}text": label, f"level{level}index": order, f"level{level}facet": facet}
    if year := re.search("(?<![0-9])[12][0-9]{3}", item.description.date):
        document["date.year"] = int(year[0])
    if volume.made_public:
        document["made_public_date"] = solr_time(volume.made_public)
    ranges = [bit + 1 for bit in range(31) if volume.visibility_now >> bit & 1]
    texts = item.texts if with_text else {}
    return document | {
        "title": volume.title,
        "mainthumb": item.thumbnail,
        "hidden": False,
        "discover_ips": ranges or [0],
        "restricted_msg": "Only some networks may see this item." if ranges else "",
        "fulltext": "\n".join(text for name, text in texts.items() if names.is_searchable_text(name)),
    }


def page_documents(item: PublishedItem) -> Iterator[Document]:
    """Yield the pages that have a text, for the page core."""
    for order, page in enumerate(item.pages, 1):
        if page.text:
            yield _shared(item.volume) | {
                "pageid": f"{item.volume.key.did}:{order:05}",
                "pageorder": order,
                "pagename": page.label,
                "pagetext": item.texts.get(page.text, ""),
                "thumbnail": page.thumbnail or "",
            }

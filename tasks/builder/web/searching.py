"""Searches Solr, and keeps only the hits that the catalogue allows to be seen."""

from dataclasses import dataclass
from typing import Any

from tasks.builder.catalogue import Catalogue, aggregations
from tasks.builder.catalogue.volume import Volume
from tasks.builder.identifiers import WHOLE_LIBRARY, code_of, key_of
from tasks.builder.web.solr import MATCH_END, MATCH_START, Cores


@dataclass(frozen=True)
class SolrSearch:
    """A search of the aggregation `code`. `restricted` adds the items that only some networks may see."""

    cores: Cores
    catalogue: Catalogue
    code: str
    restricted: bool

    def find(self, words: str, of_pages: bool, most: int) -> tuple[int, list[dict[str, Any]]]:
        """Return how many items or pages have all the words, and the best of them."""
        settings, allowed = self.catalogue.settings, []
        total, hits = self.cores.search(words, pages=of_pages, filters=self._filters(), most=most)
        for hit in hits:
            volume = self.catalogue.get(key_of(hit["did"]))
            # Solr may be behind the catalogue.
            if volume and (volume.is_indexed(settings) if self.restricted else volume.is_public(settings)):
                allowed.append(_hit(settings.base_url, volume, hit))
        return total - len(hits) + len(allowed), allowed

    def _filters(self) -> list[str]:
        filters = [] if self.restricted else ["restricted_access:false"]
        if self.code != WHOLE_LIBRARY:
            with self.catalogue.database.reading() as transaction:
                codes = aggregations.with_parts(transaction, self.catalogue.name, code_of(self.code))
            filters.append("{!terms f=aggregations}" + ",".join(codes))
        return filters


def _hit(base_url: str, volume: Volume, hit: dict[str, Any]) -> dict[str, Any]:
    page = hit.get("pageorder")
    return {
        "item": volume.id,
        "page": page,
        "label": hit.get("pagename"),
        "title": volume.title,
        "match": hit["snippet"].replace(MATCH_START, "[").replace(MATCH_END, "]"),
        "url": base_url + volume.key.page + (f"#page-{page}" if page else ""),
    }

"""The lists of public items: RSS, XML and HTML for each aggregation, the site maps and the MarcXML feed.

Rows stream from the database to temporary files, so memory does not grow with the library.
"""

import itertools
from collections.abc import Iterable, Iterator
from functools import cached_property

import sqlalchemy as sa

from tasks.builder import findings, marc, names
from tasks.builder.catalogue import Catalogue, aggregations
from tasks.builder.catalogue.aggregations import Aggregation
from tasks.builder.catalogue.schema import titles, volumes
from tasks.builder.identifiers import WHOLE_LIBRARY, Key
from tasks.builder.library import Library
from tasks.builder.mets.foreign import MARC
from tasks.builder.web import xml_lists
from tasks.builder.web.addresses import collection_page, sort_key
from tasks.builder.web.browsing import COLLECTIONS, Browsing
from tasks.builder.web.public_items import BY_TITLE, NEWEST_FIRST, Group, ListedItem, PublicItems
from tasks.builder.web.rendering import Templates, publishing
from tasks.builder.xml_files import read_xml
from tasks.common.findings import Finding
from tasks.common.formats.safe_xml import BadXmlError, Element
from tasks.common.processes.batches import in_threads
from tasks.common.storage.staging import Staging

URLS_PER_SITE_MAP = 30_000
MARC_FEED, SITE_MAP_INDEX = "complete_marc.xml", "sitemap_index.xml"
_SHORT, _SHORT_FOR_ALL, _CARDS = 20, 100, 48
_NEWEST_IN_FRONT, _GROUPS_IN_FRONT, _PICTURES_IN_FRONT = 12, 8, 3
_RECORDS_AT_ONCE, _THREADS = 64, 8


class Feeds:
    """Writes a library's lists.

    The caller holds the lock on the web folder.
    """

    def __init__(self, library: Library, catalogue: Catalogue) -> None:
        self._library, self._catalogue, self._staging = library, catalogue, Staging(library.web)
        self._base_url, self._everything = library.settings.base_url, PublicItems(catalogue)

    def known(self) -> dict[str, Aggregation]:
        """Return the aggregations that have had a public item, by their codes."""
        with self._catalogue.database.reading() as transaction:
            known = aggregations.read_all(transaction, self._catalogue.name)
        return {code: one for code, one in known.items() if one.changes}

    def lists_a_withdrawn_item(self) -> bool:
        """Return whether the lists were written before an item left the web."""
        whole = self.known().get(WHOLE_LIBRARY)
        return bool(whole and whole.lists_a_withdrawn_item)

    def due(self, everything: bool) -> list[Aggregation]:
        """Return the aggregations whose items have changed since their lists were written, or all."""
        return [one for one in self.known().values() if everything or one.changes != one.built]

    @cached_property
    def _templates(self) -> Templates:
        return Templates.of(self._library)

    def _publish(self, target: str, template: str, **values: object) -> None:
        self._templates.publish(self._staging, target, template, **values)

    def write_lists(self, aggregation: Aggregation) -> int:
        """Write an aggregation's feeds and lists, and return how many items it has.

        Pass that to `mark_built` once all that shows them is written.
        """
        code, stem, is_whole = aggregation.code, aggregation.code.lower(), aggregation.code == WHOLE_LIBRARY
        public = PublicItems(self._catalogue, code)
        total, newest = public.count(), list(public.listed(*NEWEST_FIRST, most=_SHORT_FOR_ALL))
        if not (total or is_whole):
            self._take_down(code)
            return 0
        name = self._library.settings.system_name if is_whole else aggregation.name
        about = {"name": name, "stem": stem, "total": total}
        home = "" if is_whole else collection_page(code)
        self._write_feeds(public, newest[: _SHORT_FOR_ALL if is_whole else _SHORT], name, home)
        self._publish(f"{stem}_all.html", "list.html", items=public.listed(*BY_TITLE), **about)
        if not is_whole:
            parts = (one for one in self.known().values() if code in one.parents)
            below = self._groups((one, PublicItems(self._catalogue, one.code).count()) for one in parts)
            self._publish(home, "collection.html", items=newest[:_CARDS], below=below, **about)
        return total

    def _write_feeds(self, public: PublicItems, newest: list[ListedItem], name: str, home: str) -> None:
        stem = public.code.lower()
        feeds = {f"rss/{stem}_rss.xml": public.listed(*NEWEST_FIRST), f"rss/{stem}_short_rss.xml": newest}
        for target, items in feeds.items():
            with publishing(self._staging, target) as file:
                xml_lists.write_rss(file, items, name=name, base_url=self._base_url, home=home, own=target)
        with publishing(self._staging, f"{stem}.xml") as file:
            xml_lists.write_list(file, public.listed(volumes.c.id))

    def _take_down(self, code: str) -> None:
        """An empty aggregation's name may tell as much as its items did. Subscribers keep an empty feed."""
        web, stem = self._library.web, code.lower()
        for page in (collection_page(code), f"{stem}_all.html"):
            (web / page).delete()
        if (web / f"rss/{stem}_rss.xml").exists():
            self._write_feeds(PublicItems(self._catalogue, code), [], self._library.settings.system_name, "")

    def _groups(self, totals: Iterable[tuple[Aggregation, int]]) -> list[Group]:
        """Return those of these aggregations that have public items, by name."""
        groups = (
            Group(one.name, collection_page(one.code), total, PublicItems(self._catalogue, one.code).cover())
            for one, total in totals
            if total
        )
        return sorted(groups, key=lambda group: sort_key(group.name))

    def write_index(self, totals: dict[str, int]) -> None:
        """Write the front page and those for browsing. `totals` are those of the lists just written."""
        counted = {code: (one, totals.get(code, one.listed or 0)) for code, one in self.known().items()}
        _, total = counted.pop(WHOLE_LIBRARY)
        collections, institutions = (
            self._groups((one, count) for one, count in counted.values() if one.type == kind)
            for kind in ("Collection", "Institution")
        )
        browsing = Browsing(self._catalogue, self._templates, self._staging)
        browsing.write()
        serials, newest = (
            browsing.serials(),
            list(self._everything.listed(*NEWEST_FIRST, most=_SHORT_FOR_ALL)),
        )
        # One for each title, or a run of a newspaper would fill them all.
        of_titles = {item.key.bibid: item for item in newest if item.large}
        self._publish(
            COLLECTIONS,
            "collections.html",
            collections=collections,
            institutions=institutions,
            serials=serials,
        )
        self._publish(
            "index.html",
            "front.html",
            items=newest[:_NEWEST_IN_FRONT],
            pictures=[*of_titles.values()][:_PICTURES_IN_FRONT],
            collections=_largest(collections or institutions),
            serials=_largest(serials),
            total=total,
        )

    def mark_built(self, aggregation: Aggregation, total: int) -> None:
        """Record that an aggregation's lists now show it as it was when it was read."""
        with self._catalogue.writing() as transaction:
            aggregations.change(
                transaction, self._catalogue.name, aggregation.code, built=aggregation.changes, listed=total
            )

    def write_site_maps(self) -> int:
        """Write the site maps and their index, and return how many maps there are.

        With no public item, the one file lists the index, since a site map may not be empty.
        """
        items, count = self._everything.listed(volumes.c.id), 0
        first = next(items, None)
        while first or not count:
            count += 1
            some = itertools.chain([first], itertools.islice(items, URLS_PER_SITE_MAP - 1)) if first else None
            with publishing(self._staging, f"sitemap{count}.xml") as file:
                xml_lists.write_site_map(file, some, self._base_url)
            first = next(items, None)
        with publishing(self._staging, SITE_MAP_INDEX) as file:
            urls = (f"{self._base_url}sitemap{number}.xml" for number in range(1, count + 1))
            xml_lists.write_site_map_index(file, urls)
        files = (self._library.web / f"sitemap{number}.xml" for number in itertools.count(count + 1))
        # From the last, so that a rerun finds those that are left.
        for surplus in reversed(list(itertools.takewhile(lambda file: file.exists(), files))):
            surplus.delete()
        return count

    def write_marc_feed(self) -> tuple[int, list[Finding]]:
        """Write the first public volume of each marked title. Return their count, and those left out."""
        changes = self._catalogue.state().marc_due
        count, invalid = 0, list[Finding]()
        if self._library.settings.marc_feed:
            with publishing(self._staging, MARC_FEED) as file:
                count = xml_lists.write_marc_collection(file, self._marc_records(invalid))
        else:
            (self._library.web / MARC_FEED).delete()
        with self._catalogue.writing() as transaction:
            self._catalogue.add_marc_due(transaction, -changes)
        return count, invalid

    def _marc_records(self, invalid: list[Finding]) -> Iterator[Element]:
        """Yield the records for the feed, and add a finding to `invalid` for each that is left out."""
        keys = self._first_volumes()
        while some := list(itertools.islice(keys, _RECORDS_AT_ONCE)):
            for key, record in zip(some, in_threads(self._marc_record, some, _THREADS), strict=True):
                if record is None:
                    invalid.append(findings.MARC_FEED_INVALID.about(key))
                else:
                    yield record

    def _first_volumes(self) -> Iterator[Key]:
        bibid = sa.func.substr(volumes.c.id, 1, 10)
        marked = sa.select(titles.c.bibid).where(
            titles.c.library == self._catalogue.name, titles.c.in_marc_feed
        )
        first = sa.func.min(volumes.c.id)
        query = self._everything.select(first).where(bibid.in_(marked)).group_by(bibid).order_by(first)
        return (Key(*identifier.split("_")) for (identifier,) in self._everything.rows(query))

    def _marc_record(self, key: Key) -> Element | None:
        try:
            record = read_xml(self._library.folder_of(key) / names.MARC).find(f"{{{MARC}}}record")
        except (FileNotFoundError, BadXmlError):
            return None
        return record if record is not None and marc.is_valid(record) else None


def _largest(groups: list[Group]) -> list[Group]:
    return sorted(groups, key=lambda group: -group.total)[:_GROUPS_IN_FRONT]

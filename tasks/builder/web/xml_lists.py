"""Writes the XML lists of public items: RSS, SobekCM's list, the site maps and the MarcXML feed.

Each is streamed. One element is filled in anew for every item, which is faster than making one each time.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import formatdate
from typing import Any, BinaryIO

from lxml import etree
from lxml.builder import E
from markupsafe import escape

from tasks.builder.mets.foreign import MARC
from tasks.builder.web.public_items import ListedItem
from tasks.builder.xml_files import xml_safe
from tasks.common.formats.safe_xml import Element

_ATOM = "http://www.w3.org/2005/Atom"
_SITE_MAP = "http://www.sitemaps.org/schemas/sitemap/0.9"


def write_rss(
    file: BinaryIO, items: Iterable[ListedItem], *, name: str, base_url: str, home: str, own: str
) -> None:
    """Write an RSS 2.0 feed. `home` and `own` are the paths of its web page and of the feed itself."""
    with _document(file, "rss", {"version": "2.0"}, {"atom": _ATOM}) as xml, xml.element("channel"):
        xml.write(E.title(xml_safe(name)), E.link(xml_safe(base_url + home)))
        # Readers take a description for HTML.
        xml.write(E.description(xml_safe(str(escape(f"New items in {name}")))))
        link = {"href": xml_safe(base_url + own), "rel": "self", "type": "application/rss+xml"}
        with xml.element(f"{{{_ATOM}}}link", link):
            pass
        xml.write("\n")
        rows = (
            (one.title, str(escape(one.byline or one.type)), url, url, formatdate(one.created, usegmt=True))
            for one in items
            for url in [base_url + one.key.url_path]
        )
        _write_rows(xml, "item", ("title", "description", "link", "guid", "pubDate"), rows)


def write_list(file: BinaryIO, items: Iterable[ListedItem]) -> None:
    """Write the list of an aggregation's items in the form that SobekCM gives it."""
    columns = ("BibID", "VID", "Title", "CreateDate", "Resource_Link", "LastSaved")
    rows = ((*one.key, one.title, _iso(one.created), one.key.folder, _iso(one.saved)) for one in items)
    with _document(file, "NewDataSet") as xml:
        _write_rows(xml, "Table", columns, rows)


def write_site_map(file: BinaryIO, items: Iterable[ListedItem] | None, base_url: str) -> None:
    """Write a site map. With None for its items it lists the front page, since it may not be empty."""
    with _document(file, f"{{{_SITE_MAP}}}urlset", nsmap={None: _SITE_MAP}) as xml:
        if items is None:
            _write_rows(xml, "url", ("loc",), [(base_url,)])
        else:
            rows = ((base_url + one.key.url_path, _iso(one.saved)[:10]) for one in items)
            _write_rows(xml, "url", ("loc", "lastmod"), rows)


def write_site_map_index(file: BinaryIO, urls: Iterable[str]) -> None:
    """Write the index of the site maps at these URLs."""
    with _document(file, f"{{{_SITE_MAP}}}sitemapindex", nsmap={None: _SITE_MAP}) as xml:
        _write_rows(xml, "sitemap", ("loc",), ((url,) for url in urls))


def write_marc_collection(file: BinaryIO, records: Iterable[Element]) -> int:
    """Write MarcXML records as one collection, and return how many there were."""
    count = 0
    with _document(file, f"{{{MARC}}}collection", nsmap={None: MARC}) as xml:
        for record in records:
            xml.write(record)
            count += 1
    return count


@contextmanager
def _document(
    file: BinaryIO, root: str, attributes: dict[str, str] | None = None, nsmap: Any = None
) -> Iterator[Any]:
    with etree.xmlfile(file, encoding="UTF-8") as xml:
        xml.write_declaration()
        with xml.element(root, attributes, nsmap):
            xml.write("\n")
            yield xml


def _write_rows(xml: Any, tag: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Write an element with a child for each column, row by row. They take the root's default namespace."""
    element = E(tag, *map(E, columns))
    element.tail, children = "\n", list(element)
    for row in rows:
        for child, text in zip(children, row, strict=True):
            child.text = text if text.isprintable() else xml_safe(text)
        xml.write(element)


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")

"""Reads the public items from the catalogue, with what the lists show of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from tasks.builder.catalogue import Catalogue, aggregations
from tasks.builder.catalogue.schema import listings, volumes
from tasks.builder.identifiers import WHOLE_LIBRARY, Key
from tasks.builder.mets.document import is_url
from tasks.builder.web.serving import picture_name

Column = sa.ColumnElement[Any]

NEWEST_FIRST = (volumes.c.created.desc(), volumes.c.id)
BY_TITLE = (sa.func.lower(volumes.c.title), volumes.c.id)
WITH_LISTINGS = volumes.outerjoin(
    listings, (listings.c.library == volumes.c.library) & (listings.c.item == volumes.c.id)
)
_ROWS_AT_ONCE = 2000


class ListedItem(NamedTuple):
    """A public item, with what the lists show of it. `large` is a larger picture than its thumbnail."""

    key: Key
    title: str
    byline: str
    type: str
    thumbnail: str
    created: float
    saved: float
    large: str
    issued: str

    @property
    def picture(self) -> str:
        """The name or address on the web of its best picture."""
        return self.large or (self.thumbnail if is_url(self.thumbnail) else picture_name(self.thumbnail))


class Group(NamedTuple):
    """A collection or a serial, with how many items it has, and one whose picture stands for it."""

    name: str
    page: str
    total: int
    cover: ListedItem | None


@dataclass(frozen=True, slots=True)
class PublicItems:
    """The public items of a library, or of its aggregation `code`."""

    catalogue: Catalogue
    code: str = WHOLE_LIBRARY

    def select(self, *columns: Column) -> aggregations.Query:
        """Return a query of these columns of their volumes and listings."""
        query = sa.select(*columns).select_from(WITH_LISTINGS).where(self.catalogue.ours, volumes.c.online)
        return aggregations.within(query, self.catalogue.name, self.code)

    def rows(self, query: aggregations.Query) -> Iterator[Sequence[Any]]:
        """Yield a query's rows, a few at a time."""
        with self.catalogue.database.reading() as transaction:
            yield from transaction.execute(query.execution_options(yield_per=_ROWS_AT_ONCE))

    def count(self) -> int:
        """Return how many there are."""
        [(total,)] = self.rows(self.select(sa.func.count()))
        return int(total)

    def listed(
        self, *order: Column, where: Column | None = None, most: int | None = None
    ) -> Iterator[ListedItem]:
        """Yield them in this order."""
        own = volumes.c["id", "title", "byline", "type", "main_thumbnail", "created", "saved"]
        query = self.select(*own, *(sa.func.coalesce(one, "") for one in listings.c["picture", "issued"]))
        query = query if where is None else query.where(where)
        for identifier, *others in self.rows(query.order_by(*order).limit(most)):
            yield ListedItem(Key(*identifier.split("_")), *others)

    def cover(self, where: Column | None = None) -> ListedItem | None:
        """Return the first that has a picture, and if possible a large one."""
        for picture in (listings.c.picture, volumes.c.main_thumbnail):
            has_one = picture != "" if where is None else where & (picture != "")
            if found := list(self.listed(volumes.c.id, where=has_one, most=1)):
                return found[0]
        return None

"""What can be harvested: the listing of each public item, and a deleted record for each withdrawn one."""

from collections import defaultdict
from dataclasses import dataclass, replace

import sqlalchemy as sa

from tasks.builder.catalogue import Catalogue, aggregations
from tasks.builder.catalogue.listings import Listing
from tasks.builder.catalogue.schema import listings, memberships, volumes
from tasks.builder.identifiers import WHOLE_LIBRARY, Key
from tasks.builder.web.public_items import WITH_LISTINGS, Column

Condition = sa.ColumnElement[bool]


@dataclass(frozen=True, slots=True)
class Record:
    """An item's record. `listing` is None if it has left the web. `sets` are its aggregations' codes."""

    key: Key
    changed: float
    sets: list[str]
    listing: Listing | None


@dataclass(frozen=True, slots=True)
class Records:
    """A library's records."""

    catalogue: Catalogue

    def _select(self, *columns: Column) -> aggregations.Query:
        query = sa.select(*columns).select_from(WITH_LISTINGS)
        return query.where(self.catalogue.ours, listings.c.library == self.catalogue.name)

    def chosen(self, since: float, before: float, code: str) -> list[Condition]:
        """Return the conditions for what changed between two times, in the aggregation `code` if any."""
        conditions = [listings.c.changed >= since, listings.c.changed < before]
        if code:
            linked = memberships.c.library == self.catalogue.name, memberships.c.item == volumes.c.id
            is_member = sa.exists().where(*linked, memberships.c.code == code)
            was_member = listings.c.sets.contains(f" {code} ", autoescape=True)
            conditions.append((volumes.c.online & is_member) | (~volumes.c.online & was_member))
        return conditions

    def read(self, *conditions: Condition, after: str = "", most: int) -> list[Record]:
        """Return the first records whose items come `after` this one."""
        own = listings.c["item", "changed", "sets", "issued", "serial", "picture", "fields"]
        query = self._select(volumes.c.online, *own).where(*conditions, volumes.c.id > after)
        with self.catalogue.database.reading() as transaction:
            rows = transaction.execute(query.order_by(volumes.c.id).limit(most)).all()
            links, codes = memberships.c, defaultdict(list)
            theirs = (
                links.library == self.catalogue.name,
                transaction.among(links.item, [row.item for row in rows]),
            )
            for item, code in transaction.tuples(sa.select(links.item, links.code).where(*theirs)):
                codes[item].append(code)
        return [
            Record(Key(*item.split("_")), changed, sorted(codes[item]), Listing(*listed))
            if is_online and listed[-1]
            else Record(Key(*item.split("_")), changed, sorted(sets.split()), None)
            for is_online, item, changed, sets, *listed in rows
        ]

    def with_public_sets(self, records: list[Record], asked_for: str = "") -> list[Record]:
        """Return records without the sets that have left the web, whose codes may name someone."""
        if all(record.listing for record in records):
            return records
        public = {*self.sets(), asked_for}
        return [replace(one, sets=[code for code in one.sets if code in public]) for one in records]

    def find(self, key: Key) -> Record | None:
        """Return an item's record, unless it has never been public."""
        return next(iter(self.read(volumes.c.id == str(key), most=1)), None)

    def count(self, *conditions: Condition) -> int:
        """Return how many records meet the conditions."""
        with self.catalogue.database.reading() as transaction:
            return int(transaction.execute(self._select(sa.func.count()).where(*conditions)).scalar_one())

    def earliest(self) -> float:
        """Return a time before which no record changed."""
        with self.catalogue.database.reading() as transaction:
            return float(transaction.execute(self._select(sa.func.min(listings.c.changed))).scalar_one() or 0)

    def sets(self) -> dict[str, str]:
        """Return the names of the aggregations that have a public item, by their codes."""
        with self.catalogue.database.reading() as transaction:
            known = aggregations.read_all(transaction, self.catalogue.name)
            public = (
                sa.select(memberships.c.code).distinct().join(volumes, volumes.c.id == memberships.c.item)
            )
            public = public.where(
                memberships.c.library == self.catalogue.name, self.catalogue.ours, volumes.c.online
            )
            codes = {code for (code,) in transaction.tuples(public)}
        return {code: one.name for code, one in known.items() if code in codes - {WHOLE_LIBRARY}}

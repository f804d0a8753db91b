"""The questions that flows, commands and the desk ask of the catalogue.

The conditions are for `Catalogue.select`, `pages`, `count` and `has_any`.
"""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

import sqlalchemy as sa

from tasks.builder.catalogue import Catalogue, aggregations
from tasks.builder.catalogue.schema import browse_values, fda_reports, libraries, memberships, volumes
from tasks.builder.catalogue.volume import Volume
from tasks.builder.identifiers import WHOLE_LIBRARY, Key
from tasks.common.errors import UsageError
from tasks.common.text import suggestion
from tasks.items.ledger.database import Database

Condition = sa.ColumnElement[bool]

_PAGES_PER_BATCH = 2000
_PROGRAM_IS_MISSING = sa.cast(volumes.c.owed, sa.Text) != "[]"
_NEEDS_NO_MENDING = volumes.c.attention == ""

INCOMPLETE: Condition = volumes.c.done == sa.false()
"""The items for which something is still to do."""
MAY_NEED_WORK: Condition = sa.and_(
    INCOMPLETE,
    ~volumes.c.deleted,
    (volumes.c.flags > 0) | (_NEEDS_NO_MENDING & (volumes.c.records_due | _PROGRAM_IS_MISSING)),
)
"""The items that a poll may be able to complete. `Volume.needs_work` says which of them it can."""
BLOCKED: Condition = INCOMPLETE & (_PROGRAM_IS_MISSING | (volumes.c.attention != ""))
"""The items that wait for a person to install a program or mend a folder."""
DUE_ON_THE_WEB: Condition = volumes.c.web_due == sa.true()
DUE_IN_SOLR: Condition = volumes.c.solr_due == sa.true()
OFFLINE: Condition = ~volumes.c.online & ~volumes.c.web_due
"""The items of which the web should have nothing."""


def embargo_ended(today: date) -> Condition:
    """Return the condition that selects the items whose embargo is to be lifted."""
    return (
        (volumes.c.embargo_until > "") & (volumes.c.embargo_until <= today.isoformat()) & ~volumes.c.deleted
    )


def among(keys: Sequence[Key] | None) -> list[Condition]:
    """Return the conditions that select these items, or every item for None."""
    return [] if keys is None else [volumes.c.id.in_(list(map(str, keys)))]


def is_shown(catalogue: Catalogue, key: Key) -> bool:
    """Return whether an item is online, with the files that it now has."""
    volume = catalogue.get(key)
    return bool(volume and volume.online and volume.may_be_shown)


def in_batches(catalogue: Catalogue, after: str, *conditions: Condition) -> Iterator[list[Volume]]:
    """Yield the volumes after an id that meet the conditions, few enough at a time to publish quickly."""
    for page in catalogue.pages(volumes.c.id > after, *conditions):
        batch, pages = list[Volume](), 0
        for volume in page:
            batch.append(volume)
            if (pages := pages + volume.pages) >= _PAGES_PER_BATCH:
                yield batch
                batch, pages = [], 0
        if batch:
            yield batch


def library_names(database: Database) -> dict[str, str]:
    """Return the names of the ledger's libraries, by their ids."""
    with database.reading() as transaction:
        return dict(transaction.tuples(sa.select(*libraries.c["id", "name"])))


def aggregation_code(catalogue: Catalogue, text: str | None) -> str:
    """Return the code that someone typed, or the whole library's. Raises UsageError for an unknown one."""
    with catalogue.database.reading() as transaction:
        known = {WHOLE_LIBRARY, *aggregations.read_all(transaction, catalogue.name)}
    if (code := (text or WHOLE_LIBRARY).strip().upper()) not in known:
        raise UsageError(f"There is no aggregation {code}.{suggestion(code, known)}", "Give its code.")
    return code


def volumes_in(catalogue: Catalogue, code: str, *, incomplete: bool, with_ssn: bool) -> Iterator[Volume]:
    """Yield an aggregation's items. Each flag that is set keeps only the items of its kind."""
    conditions: list[Condition] = [~volumes.c.deleted]
    if incomplete:
        conditions.append(INCOMPLETE)
    if with_ssn:
        conditions.append(volumes.c.ssn_file != "")
    if code != WHOLE_LIBRARY:
        linked = (memberships.c.library == catalogue.name, memberships.c.item == volumes.c.id)
        conditions.append(sa.exists().where(*linked, memberships.c.code == code))
    return catalogue.select(*conditions)


def browse_rows(catalogue: Catalogue, code: str, field: str | None) -> Iterator[dict[str, Any]]:
    """Yield each `field` and `value` that an aggregation is browsed by, with its count of `items`."""
    table = browse_values.c
    query = sa.select(table.field, table.value, table.total.label("items")).order_by(table.field, table.value)
    query = query.where(table.library == catalogue.name, table.code == code)
    return _rows(catalogue, query.where(table.field == field) if field else query)


def fda_report_rows(catalogue: Catalogue, columns: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    """Yield these columns of the reports from the Florida Digital Archive, oldest first."""
    table = fda_reports.c
    query = sa.select(*table[columns]).where(table.library == catalogue.name)
    return _rows(catalogue, query.order_by(table.date, table.digest))


def _rows(catalogue: Catalogue, query: aggregations.Query) -> Iterator[dict[str, Any]]:
    with catalogue.database.reading() as transaction:
        yield from (row._asdict() for row in transaction.execute(query))

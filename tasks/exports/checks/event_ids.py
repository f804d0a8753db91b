"""What each specimen says of an event that has an id, so that one id for different events is found."""

from collections.abc import Sequence
from functools import cache

import msgspec

from tasks.exports.assembly import parts
from tasks.exports.mapping.compiler import Row
from tasks.exports.mapping.values import key_of
from tasks.exports.products import PACKAGE, Product

_EVENT = "event"


def event_rows(product: Product, specimen: str, rows: Sequence[Row]) -> list[Row]:
    """Return the specimen, the eventID and a digest of the event, for each event in its rows."""
    table, id_at, places = _columns(product)
    events = (product.cells(line) for name, _, line in rows if name == table)
    marks = (
        (specimen, cells[id_at], key_of([cells[at] for at in places])) for cells in events if cells[id_at]
    )
    return [(parts.EVENTS, "", msgspec.json.encode(mark).decode()) for mark in marks]


@cache
def _columns(product: Product) -> tuple[str, int, list[int]]:
    """Return the table that has the events, and where the eventID and the event's own values are in it."""
    table = product.tables.get(_EVENT, product.core)
    own = {column.name for column in PACKAGE.tables[_EVENT].columns}
    places = [
        at
        for at, column in enumerate(table.columns)
        if column.name in own and (product is PACKAGE or column.source.startswith("specimen.ods:hasEvents"))
    ]
    return table.name, [column.name for column in table.columns].index("eventID"), places

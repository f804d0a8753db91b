"""The Items that one cause holds back."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request, Response

from flows.desk import words
from flows.desk.desk import Desk, TheDesk
from flows.desk.part import FailedItem, View
from flows.desk.rendering import page
from tasks.common.findings import Finding
from tasks.common.text import printable
from tasks.items.ledger import attention, monitor
from tasks.items.ledger.attention import Cause
from tasks.items.ledger.history import histories
from tasks.items.model import Event, Item
from tasks.items.shown import item_digest

ROWS_PER_PAGE = 50
# Each is a field of the form, and Starlette takes a thousand.
MOST_ROWS = 500

Size = Annotated[int, Query(ge=1, le=MOST_ROWS)]

router = APIRouter()


class Row(NamedTuple):
    """One Item in a list. A row with a `warning` starts unticked."""

    item: Item
    event: Event
    digests: list[str]
    findings: Sequence[Finding] = ()
    warning: str = ""


def failed_for(
    desk: Desk,
    cause: Cause,
    after: str = "",
    most: int = ROWS_PER_PAGE,
    with_held: bool = False,
    prefix: str = "",
) -> list[FailedItem]:
    """Return a page of the Items that have failed for a cause."""
    ids = next(
        monitor.select_ids(
            desk.database,
            monitor.Selection(cause=cause, after=after, with_held=with_held, prefix=prefix),
            most,
        ),
        [],
    )
    items = desk.ledger.items(ids)
    with desk.database.reading() as transaction:
        pasts = histories(transaction, ids)
    return [
        FailedItem(item, event)
        for item in map(items.get, ids)
        if item and cause.event in item.events
        for event in pasts[item.id]
        if event.sequence == item.events[cause.event].sequence
    ]


@router.get("/review")
def show_group(
    request: Request,
    desk: TheDesk,
    event: str,
    code: str = "",
    after: str = "",
    rows: Size = ROWS_PER_PAGE,
    prefix: str = "",
) -> Response:
    """List the Items that have failed for a cause, of those whose ids start with `prefix`."""
    cause, prefix = Cause(printable(event), printable(code)), printable(prefix)
    with desk.database.reading() as transaction:
        total = attention.causes(transaction, cause.event, prefix=prefix).get(cause, 0)
    failed = failed_for(desk, cause, printable(after), rows + 1, prefix=prefix)
    part = words.part_of(cause)
    plain = View("review.html", {"rows": [Row(*one, [item_digest(one.item)]) for one in failed[:rows]]})
    view = (part.review_page(desk, cause, failed[:rows]) if part else None) or plain
    return page(
        request,
        view.template,
        cause=cause,
        prefix=prefix,
        total=total,
        size=None if rows == ROWS_PER_PAGE else rows,
        most=MOST_ROWS,
        after=after,
        next_after=failed[rows - 1].item.id if len(failed) > rows else None,
        is_a_component=event in desk.registry.components,
        **view.values,
    )

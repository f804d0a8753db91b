"""The preservation page, and that of one Item's copies."""

from itertools import islice
from typing import Any, Literal

from cachetools import TTLCache
from fastapi import APIRouter, Request, Response

from flows.desk.desk import Desk, TheDesk
from flows.desk.pages.review import ROWS_PER_PAGE
from flows.desk.part import noting_faults
from flows.desk.rendering import page
from flows.preservation.views import replicas_away, status_of, versions_of
from tasks.common.errors import Fault
from tasks.common.text import printable
from tasks.items.preservation.records.status import ONE_COPY, SET_A_REPLICA

router = APIRouter()
_COUNTED_AT_ONCE = 10_000
_SECONDS_KEPT = 300
_kept: TTLCache[Desk, dict[str, Any]] = TTLCache(1, _SECONDS_KEPT)


def overview_of(desk: Desk) -> dict[str, Any]:
    """Return the figures for the whole installation. A large one's take seconds, so they are kept."""
    if (overview := _kept.get(desk)) is None:
        overview = status_of(desk.settings, desk.ledger).overview()
        if overview["items"] > _COUNTED_AT_ONCE:
            _kept[desk] = overview
    return overview


@router.get("/preservation")
def show_preservation(
    request: Request, desk: TheDesk, only: Literal["at_risk", "flagged", "all"] = "at_risk", after: str = ""
) -> Response:
    """Show the copies, what is at risk, and the formats."""
    listed = status_of(desk.settings, desk.ledger).of_items(
        (), "" if only == "all" else only, printable(after)
    )
    records = list(islice(listed, ROWS_PER_PAGE + 1))
    return page(
        request,
        "preservation.html",
        overview=overview_of(desk),
        away=replicas_away(desk.settings, desk.ledger),
        warning=ONE_COPY,
        remedy=SET_A_REPLICA,
        only=only,
        after=after,
        records=records[:ROWS_PER_PAGE],
        next_after=records[ROWS_PER_PAGE - 1]["item"] if len(records) > ROWS_PER_PAGE else None,
    )


@router.get("/preservation/item")
def show_copies(request: Request, desk: TheDesk, id: str) -> Response:
    """Show one Item's copies and versions."""
    item, faults, versions = desk.item(id), list[Fault](), []
    with noting_faults(faults):
        versions = versions_of(desk.settings, desk.ledger, item.id)
    record = next(status_of(desk.settings, desk.ledger).of_items([item.id]), None)
    return page(request, "copies.html", item=item, record=record, versions=versions, faults=faults)

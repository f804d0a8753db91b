"""The front page: what needs a person, and what was done lately."""

import time
from datetime import datetime

from fastapi import APIRouter, Request, Response

from flows.desk import words
from flows.desk.desk import Desk, TheDesk
from flows.desk.part import AttentionLine, desk_parts
from flows.desk.rendering import page, url
from tasks.common.errors import Fault
from tasks.items.ledger import attention, monitor
from tasks.items.ledger.outages import pause_of

LATELY_DAYS = 7
_LATEST_SHOWN = 3

router = APIRouter()


def needs(desk: Desk, faults: list[Fault]) -> list[AttentionLine]:
    """Return what needs a person, the commonest cause first. What could not be asked is added to `faults`."""
    with desk.database.reading() as transaction:
        counts = attention.causes(transaction)
    from_ledger = [
        AttentionLine(cause, count, url("/review", event=cause.event, code=cause.code))
        for cause, count in counts.items()
    ]
    found = [need for need in from_ledger if not words.part_of(need.cause)]
    for part in desk_parts():
        found += part.needs(desk, [need for need in from_ledger if words.part_of(need.cause) is part], faults)
    return sorted((need for need in found if need.total), key=lambda need: (-need.total, need.cause))


@router.get("/")
def show_today(request: Request, desk: TheDesk) -> Response:
    """Show the front page."""
    faults, today = list[Fault](), datetime.now(desk.settings.time_zone).date()
    wanted, since = needs(desk, faults), time.time() - LATELY_DAYS * 86_400
    with desk.database.reading() as transaction:
        lately = {
            event: attention.lately(transaction, event, since, _LATEST_SHOWN) for event in words.successes()
        }
        pauses = {one.name: pause for one in desk.components if (pause := pause_of(transaction, one.name))}
        held = attention.held_count(transaction)
    headings = [*(part.title for part in desk_parts()), words.COMPONENTS]
    return page(
        request,
        "today.html",
        today=today,
        needs={
            heading: [need for need in wanted if words.heading_of(need.cause) == heading]
            for heading in headings
        },
        total=sum(need.total for need in wanted),
        faults=faults,
        pauses=pauses,
        held=held,
        panels=list(filter(None, (part.front_page_panel(desk) for part in desk_parts()))),
        lately={event: found for event, found in lately.items() if found.total},
        items=desk.ledger.items([item for found in lately.values() for item, _ in found.latest]),
        is_new=not next(monitor.select_ids(desk.database, monitor.Selection(), 1), None),
        most=attention.MOST_COUNTED,
        days=LATELY_DAYS,
    )

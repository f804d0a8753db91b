"""The front page: what needs a person, what did not arrive, and what was done lately."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from flows.desk import words
from flows.desk.desk import Desk, TheDesk
from flows.desk.libraries import refused_packages
from flows.desk.releases import export_of
from flows.desk.rendering import page, url
from flows.newspapers.cases import Recipe
from tasks.builder import events
from tasks.common.errors import Fault, StackroomError
from tasks.exports.releases import BLOCKED, HELD_BACK
from tasks.items.ledger import attention, monitor, setups
from tasks.items.ledger.attention import Cause
from tasks.items.ledger.outages import pause_of
from tasks.newspapers.arrivals import LOOK_BACK, Late, late_titles
from tasks.newspapers.folders import PIPELINE
from tasks.newspapers.names import Unit, compact, compact_date

LATELY_DAYS = 7
_LATEST_SHOWN = 3
_REFUSED = Cause(events.LOADED, "")

router = APIRouter()


class Need(NamedTuple):
    cause: Cause
    total: int
    link: str


@contextmanager
def _noting(faults: list[Fault]) -> Iterator[None]:
    """A share that is down spoils one line of the page, not all of it."""
    try:
        yield
    except (StackroomError, OSError) as error:
        faults.append(Fault.of(error))


def needs(desk: Desk, faults: list[Fault]) -> list[Need]:
    with desk.database.reading() as transaction:
        counts = attention.causes(transaction)
    # These stay failed when someone clears the folder or a later release goes out, so storage is asked.
    found = [
        Need(cause, count, url("/review", event=cause.event, code=cause.code))
        for cause, count in counts.items()
        if cause.event not in (_REFUSED.event, HELD_BACK, BLOCKED)
    ]
    with _noting(faults):
        found.append(Need(_REFUSED, sum(1 for _ in refused_packages(desk)), "/builder"))
    for collection in setups.recall(desk.database, PIPELINE):
        # A spreadsheet with an error stops every run, and no Item would say so.
        with _noting(faults), desk.looking() as run:
            Recipe(collection).packaging(run, [], dry_run=True)
    for cause in (cause for cause in counts if cause.event in (HELD_BACK, BLOCKED)):
        with _noting(faults):
            ids = next(monitor.select_ids(desk.database, monitor.Selection(cause=cause)), [])
            exports = filter(None, (export_of(desk, item) for item in desk.ledger.items(ids).values()))
            found.append(Need(cause, sum(export.status == cause.event for export in exports), "/exports"))
    return sorted((need for need in found if need.total), key=lambda need: (-need.total, need.cause))


def late(desk: Desk, today: date) -> list[tuple[str, Late]]:
    found = []
    for collection in sorted({desk.settings.newspapers.collection, *setups.recall(desk.database, PIPELINE)}):
        start = f"{collection}/"
        with desk.database.reading() as transaction:
            ids = attention.ids_between(
                transaction, start + compact(today - LOOK_BACK), f"{start}{compact(today)}0"
            )
        parts = (item[len(start) :].partition("/") for item in ids)
        units = (Unit(day, code) for digits, _, code in parts if (day := compact_date(digits)))
        found += [(collection, title) for title in late_titles(units, today)]
    return found


@router.get("/")
def show_today(request: Request, desk: TheDesk) -> Response:
    faults, today = list[Fault](), datetime.now(desk.settings.time_zone).date()
    wanted, since = needs(desk, faults), time.time() - LATELY_DAYS * 86_400
    with desk.database.reading() as transaction:
        lately = {event: attention.lately(transaction, event, since, _LATEST_SHOWN) for event in words.LATELY}
        pauses = {one.name: pause for one in desk.components if (pause := pause_of(transaction, one.name))}
        held = attention.held_count(transaction)
    return page(
        request,
        "today.html",
        today=today,
        needs={part: [need for need in wanted if words.part_of(need.cause) == part] for part in words.PARTS},
        total=sum(need.total for need in wanted),
        faults=faults,
        pauses=pauses,
        held=held,
        late=late(desk, today),
        lately={event: found for event, found in lately.items() if found.total},
        items=desk.ledger.items([item for found in lately.values() for item, _ in found.latest]),
        is_new=not next(monitor.select_ids(desk.database, monitor.Selection(), 1), None),
        most=attention.MOST_COUNTED,
        days=LATELY_DAYS,
    )

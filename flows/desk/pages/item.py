"""One Item: what its pipeline has to show, why it waits, and its history."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from fastapi import APIRouter, Request, Response

from flows.desk import files
from flows.desk.contact_sheet import sheets
from flows.desk.desk import Desk, TheDesk
from flows.desk.library_item import library_item, refusals_of
from flows.desk.releases import export_of
from flows.desk.rendering import Format, download, page
from flows.newspapers.cases import open_case
from flows.newspapers.history import whole_history
from tasks.builder.catalogue import ITEM_TYPE
from tasks.common.errors import Fault, StackroomError
from tasks.common.records import to_json
from tasks.exports.private import CHANGES, FIXES
from tasks.items import views
from tasks.items.model import Event, Item, moment, stays_after_a_restart
from tasks.newspapers import unsorted
from tasks.newspapers.answers import offer_of
from tasks.newspapers.issues import is_a_case
from tasks.newspapers.names import compact

_FILES_SHOWN = 300
_EVENTS_SHOWN = 200
_QUESTIONS_SHOWN = 20

router = APIRouter()


@router.get("/item")
def show_item(request: Request, desk: TheDesk, id: str) -> Response:
    item, fault = desk.item(id), None
    history = whole_history(desk.ledger, item)
    try:
        template, own = _pipelines_part(desk, item)
    except (StackroomError, OSError) as error:
        template, own, fault = "item.html", {}, Fault.of(error)
    return page(
        request,
        template,
        item=item,
        fault=fault,
        history=history[::-1][:_EVENTS_SHOWN],
        events=len(history),
        components=_components_for(desk, item),
        restarts=_restarts(item, history),
        stored=list(islice(files.stored_files(desk, item), _FILES_SHOWN)),
        stored_total=sum(len(stored.md5s) for stored in item.files.values()),
        link=files.link,
        **own,
    )


def _components_for(desk: Desk, item: Item) -> dict[str, Any]:
    """The state of each component. The alert for overdue issues is left out where it has never applied."""
    states: dict[str, Any] = views.detailed(desk.ledger, item, [], desk.components)["components"]
    if ITEM_TYPE in item.types and desk.settings.delay_alert.since not in item.events:
        states.pop("delay_alert", None)
    return states


def _restarts(item: Item, history: Sequence[Event]) -> list[str]:
    """The names of the events whose work a restart would have done again."""
    undoable = (one for one in history if not (one.superseded or stays_after_a_restart(item.types, one)))
    return list(dict.fromkeys(event.name for event in undoable))


def _pipelines_part(desk: Desk, item: Item) -> tuple[str, dict[str, Any]]:
    if is_a_case(item):
        with desk.looking() as run:
            case = open_case(run, item)
        files.remember_pages(desk, case)
        collection, pile = item.id.partition("/")[0], f"{unsorted.PREFIX}{case.unit}"
        unit = case.unit
        strays = case.packaging.piles.get(pile)
        return "issue.html", {
            "case": case,
            "decided_on": desk.ledger.items({one.made.item for one, _ in case.decisions}) | {item.id: item},
            "sheets": sheets(case),
            "offer_of": offer_of,
            "written": lambda file: moment(file.modified / 1e9),
            "example": f"{unit.code}ED1-{compact(unit.day)}-001.pdf" if unit else "DOMED1-20210305-001.pdf",
            "most_questions": _QUESTIONS_SHOWN,
            "picture": files.picture_link,
            "strays": (f"{collection}/{pile}", len(strays.unsettled))
            if strays and strays.unsettled
            else None,
        }
    if export := export_of(desk, item):
        return "export.html", {
            "export": export,
            "fixes": export.first_rows(FIXES),
            "changes": export.first_rows(CHANGES),
        }
    if ITEM_TYPE in item.types:
        return "library_item.html", {"view": library_item(desk, item), "refusals": refusals_of(desk, item)}
    return "item.html", {}


@router.get("/item.{form}")
def send_item(desk: TheDesk, form: Format, id: str) -> Response:
    item = desk.item(id)
    history = whole_history(desk.ledger, item)
    if form == "csv":
        return download("history", form, views.EVENT_COLUMNS, map(views.flat_event, history))
    record = views.detailed(desk.ledger, item, history, desk.components)
    return Response(to_json(record, indent=1), media_type="application/json")

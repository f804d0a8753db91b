"""One Item: what its pipeline has to show, why it waits, and its history."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from fastapi import APIRouter, Request, Response

from flows.desk import files
from flows.desk.desk import Desk, TheDesk
from flows.desk.part import View, desk_parts
from flows.desk.rendering import Format, download, page
from flows.pipelines import types_not_restarted
from tasks.common.errors import Fault, StackroomError
from tasks.common.formats.listings import to_json
from tasks.items import views
from tasks.items.model import Event, Item, stays_after_a_restart

_FILES_SHOWN = 300
_EVENTS_SHOWN = 200

router = APIRouter()


@router.get("/item")
def show_item(request: Request, desk: TheDesk, id: str) -> Response:
    """Show an Item's page."""
    item, fault = desk.item(id), None
    history = _history(desk, item)
    view = View("item.html", {})
    try:
        view = next(filter(None, (part.item_page(desk, item) for part in desk_parts())), view)
    except (StackroomError, OSError) as error:
        fault = Fault.of(error)
    return page(
        request,
        view.template,
        item=item,
        fault=fault,
        history=history[::-1][:_EVENTS_SHOWN],
        events=len(history),
        components=_components_for(desk, item),
        restarts=_restarts(item, history),
        stored=list(islice(files.stored_files(desk, item), _FILES_SHOWN)),
        stored_total=sum(len(stored.md5s) for stored in item.files.values()),
        link=files.link,
        **view.values,
    )


def _components_for(desk: Desk, item: Item) -> dict[str, Any]:
    states: dict[str, Any] = views.detailed(desk.ledger, item, [], desk.components)["components"]
    hidden = {name for part in desk_parts() for name in part.hidden_components(desk, item)}
    return {name: state for name, state in states.items() if name not in hidden}


def _restarts(item: Item, history: Sequence[Event]) -> list[str]:
    """The names of the events whose work a restart would have done again."""
    undoable = (
        one
        for one in history
        if not (one.superseded or stays_after_a_restart(one, item.types, types_not_restarted()))
    )
    return list(dict.fromkeys(event.name for event in undoable))


def _history(desk: Desk, item: Item) -> list[Event]:
    extended = (part.history(desk, item) for part in desk_parts())
    return next(filter(None, extended), None) or desk.ledger.history(item.id)


@router.get("/item.{form}")
def send_item(desk: TheDesk, form: Format, id: str) -> Response:
    """Send an Item's history as CSV, or all of it as JSON."""
    item = desk.item(id)
    history = _history(desk, item)
    if form == "csv":
        return download("history", form, views.EVENT_COLUMNS, map(views.flat_event, history))
    record = views.detailed(desk.ledger, item, history, desk.components)
    return Response(to_json(record, indent=1), media_type="application/json")

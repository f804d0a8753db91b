"""The Items that one cause holds back, and the decisions about newspapers."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Form, Query, Request, Response

from flows.desk.acting import Text, Texts, TheAct
from flows.desk.desk import Desk, TheDesk
from flows.desk.groups import rows_of
from flows.desk.rendering import page
from flows.newspapers.deciding import decide_issues
from flows.newspapers.repackaging import repackage_issues
from flows.newspapers.undoing import undo_decision
from tasks.common.errors import UsageError
from tasks.common.text import printable
from tasks.items.ledger import attention, monitor
from tasks.items.ledger.attention import Cause
from tasks.items.ledger.history import histories
from tasks.items.model import Event, Item
from tasks.newspapers import issues, unsorted
from tasks.newspapers.questions import FOR_A_GROUP

ROWS_A_PAGE = 50
# Each is a field of the form, and Starlette takes a thousand.
MOST_ROWS = 500

Size = Annotated[int, Query(ge=1, le=MOST_ROWS)]

router = APIRouter()


class Failed(NamedTuple):
    item: Item
    event: Event


def failed_for(
    desk: Desk, cause: Cause, after: str = "", most: int = ROWS_A_PAGE, with_held: bool = False
) -> list[Failed]:
    ids = next(
        monitor.select_ids(
            desk.database, monitor.Selection(cause=cause, after=after, with_held=with_held), most
        ),
        [],
    )
    items = desk.ledger.items(ids)
    with desk.database.reading() as transaction:
        pasts = histories(transaction, ids)
    return [
        Failed(item, event)
        for item in map(items.get, ids)
        if item and cause.event in item.events
        for event in pasts[item.id]
        if event.sequence == item.events[cause.event].sequence
    ]


@router.get("/review")
def show_group(
    request: Request, desk: TheDesk, event: str, code: str = "", after: str = "", rows: Size = ROWS_A_PAGE
) -> Response:
    cause = Cause(printable(event), printable(code))
    with desk.database.reading() as transaction:
        total = attention.causes(transaction, cause.event).get(cause, 0)
    failed = failed_for(desk, cause, printable(after), rows + 1)
    is_newspapers = event in (issues.PACKAGED, unsorted.SORTED)
    return page(
        request,
        "review.html",
        cause=cause,
        total=total,
        rows=rows_of(desk, failed[:rows]),
        size=None if rows == ROWS_A_PAGE else rows,
        most=MOST_ROWS,
        after=after,
        next_after=failed[rows - 1].item.id if len(failed) > rows else None,
        is_newspapers=is_newspapers,
        is_a_component=event in desk.registry.components,
        kinds=FOR_A_GROUP.get(code, ()) if is_newspapers else (),
    )


def ticked(ids: Sequence[str] | None) -> list[str]:
    if not ids:
        raise UsageError("Nothing is ticked.", "Go back, and tick what you mean.")
    return list(ids)


@router.post("/decide")
def decide(
    act: TheAct,
    answer: Text,
    id: Texts = None,
    cause: Text = "",
    file: Text = "",
    name: Text = "",
    mmsid: Text = "",
    title: Text = "",
    access: Text = "",
    magazine: Annotated[bool | None, Form()] = None,
    rosetta_is_paused: Annotated[bool, Form()] = False,
) -> Response:
    """`answer` is a kind of decision, and after a space the mark of the one that was offered."""
    act.must_be_signed()
    kind, _, offer = answer.partition(" ")
    given = {"offer": offer, "cause": cause, "file": file, "name": name, "mmsid": mmsid, "title": title}
    fields = {key: value for key, value in (given | {"access": access}).items() if value}
    ids = ticked(id)
    ticks = {"magazine": magazine, "rosetta_is_paused": rosetta_is_paused}
    work = act.flow(decide_issues, kind=kind, items=ids, **ticks, **act.signature, **fields)
    return act.do(work, ids if cause or ids[1:] else ())


@router.post("/undo")
def undo(
    act: TheAct, id: Text, number: Annotated[int, Form()], rosetta_is_paused: Annotated[bool, Form()] = False
) -> Response:
    act.must_be_signed()
    return act.do(
        act.flow(undo_decision, item=id, number=number, rosetta_is_paused=rosetta_is_paused, **act.signature)
    )


@router.post("/repackage")
def repackage(act: TheAct, id: Texts = None) -> Response:
    ids = ticked(id)
    return act.do(act.flow(repackage_issues, items=ids), ids if ids[1:] else ())

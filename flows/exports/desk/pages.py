"""The exports' page, and allowing one that is held back, or taking that back."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from flows.desk import files
from flows.desk.acting import Text, TheAct
from flows.desk.desk import TheDesk
from flows.desk.pages.review import ROWS_PER_PAGE
from flows.desk.rendering import page
from flows.exports import allow_export
from flows.exports.desk.releases import export_of
from tasks.common.errors import UsageError
from tasks.common.text import printable
from tasks.exports.releases.release import EXPORT
from tasks.items.ledger import monitor

router = APIRouter()


@router.get("/exports")
def show_exports(request: Request, desk: TheDesk, after: str = "") -> Response:
    """List the exports, a page at a time."""
    selection = monitor.Selection(prefix=f"{EXPORT}/", types=[EXPORT], after=printable(after))
    ids = next(monitor.select_ids(desk.database, selection, ROWS_PER_PAGE + 1), [])
    items = desk.ledger.items(ids[:ROWS_PER_PAGE])
    return page(
        request,
        "exports.html",
        exports=[export for item in sorted(items) if (export := export_of(desk, items[item]))],
        next_after=ids[ROWS_PER_PAGE - 1] if len(ids) > ROWS_PER_PAGE else None,
        link=files.link,
    )


@router.post("/exports/allow")
def allow(act: TheAct, id: Text, take_back: Annotated[bool, Form()] = False) -> Response:
    """Allow an export that is held back, or take that back."""
    act.must_be_signed()
    if (export := export_of(act.desk, act.desk.item(id))) is None:
        raise UsageError(f"{id} is not an export.", "Choose one on the exports' page.")
    return act.do(
        act.flow(allow_export, file=str(export.published.file), take_back=take_back, **act.signature)
    )

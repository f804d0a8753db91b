"""The forms by which people decide about issues."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Response

from flows.desk.acting import Text, Texts, TheAct, ticked
from flows.newspapers.desk.groups import tally
from flows.newspapers.review.deciding import decide_issues
from flows.newspapers.review.repackaging import repackage_issues
from flows.newspapers.review.undoing import undo_decision

router = APIRouter()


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
    """Record a decision. `answer` is its kind, and after a space the mark of the one that was offered."""
    act.must_be_signed()
    kind, _, offer = answer.partition(" ")
    given = {"offer": offer, "cause": cause, "file": file, "name": name, "mmsid": mmsid, "title": title}
    fields = {key: value for key, value in (given | {"access": access}).items() if value}
    ids = ticked(id)
    ticks = {"magazine": magazine, "rosetta_is_paused": rosetta_is_paused}
    work = act.flow(decide_issues, kind=kind, items=ids, **ticks, **act.signature, **fields)
    return act.do(work, partial(tally, act.desk, ids) if cause or ids[1:] else None)


@router.post("/undo")
def undo(
    act: TheAct, id: Text, number: Annotated[int, Form()], rosetta_is_paused: Annotated[bool, Form()] = False
) -> Response:
    """Undo a decision."""
    act.must_be_signed()
    return act.do(
        act.flow(undo_decision, item=id, number=number, rosetta_is_paused=rosetta_is_paused, **act.signature)
    )


@router.post("/repackage")
def repackage(act: TheAct, id: Texts = None) -> Response:
    """Package issues again."""
    ids = ticked(id)
    return act.do(act.flow(repackage_issues, items=ids), partial(tally, act.desk, ids) if ids[1:] else None)

"""The builder's page: refused packages, items that await review, and pending work."""

from collections import defaultdict
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response
from prefect import Flow

from flows.builder import change_items, dismiss_packages, retry_packages
from flows.builder.desk.libraries import KnownLibrary, known_libraries, refused_packages, sheets_left
from flows.desk.acting import Submission, Text, Texts, TheAct, ticked
from flows.desk.desk import TheDesk
from flows.desk.pages.review import failed_for
from flows.desk.rendering import page
from tasks.builder import events
from tasks.builder.intake import refusals
from tasks.common.errors import UsageError
from tasks.common.summary import Summary, combined
from tasks.common.text import digest
from tasks.items.ledger import attention

_PACKAGES_PER_PAGE = 25
_ITEMS_PER_CAUSE = 10
_LISTED_EVENTS = (events.SSN_CHECK, events.RELEASE_CHECK, events.BULK_LOADED)

Verb = Literal["publish", "make-private", "lift-embargo", "accept", "withdraw", "restore"]

router = APIRouter()


@router.get("/builder")
def show_builder(request: Request, desk: TheDesk, skip: int = 0) -> Response:
    """Show the refused packages and rows, the items that await review, and the pending work."""
    refused, skip = list(refused_packages(desk)), max(0, skip)
    with desk.database.reading() as transaction:
        counts = attention.causes(transaction, *_LISTED_EVENTS, with_held=True)
    groups = {
        event: [
            (cause, count, failed_for(desk, cause, most=_ITEMS_PER_CAUSE, with_held=True))
            for cause, count in sorted(counts.items())
            if cause.event == event
        ]
        for event in _LISTED_EVENTS
    }
    return page(
        request,
        "builder.html",
        libraries=known_libraries(desk),
        refused=[
            (package, digest(package.folder), found, refusals.refusal_digest(package.folder, found))
            for package in refused[skip : skip + _PACKAGES_PER_PAGE]
            for found in [package.findings]
        ],
        sheets=list(sheets_left(desk)),
        total=len(refused),
        next_skip=skip + _PACKAGES_PER_PAGE if len(refused) > skip + _PACKAGES_PER_PAGE else None,
        flagged=groups[events.SSN_CHECK],
        withheld=groups[events.RELEASE_CHECK],
        pending=groups[events.BULK_LOADED],
    )


def _library(act: Submission, name: str) -> KnownLibrary:
    if (known := known_libraries(act.desk).get(name)) is None:
        raise UsageError(
            f"The desk cannot find the library {name}.", "Start it with that library's settings."
        )
    return known


@router.post("/builder/retry")
def retry(act: TheAct, package: Texts = None) -> Response:
    """Send the ticked packages back to processing."""
    return _settle_packages(act, retry_packages, package)


@router.post("/builder/dismiss")
def dismiss(act: TheAct, package: Texts = None) -> Response:
    """Take the ticked packages off the list."""
    return _settle_packages(act, dismiss_packages, package)


def _settle_packages(act: Submission, flow: Flow[Any, Summary], package: list[str] | None) -> Response:
    act.must_be_signed()
    marks, chosen = ticked(package), defaultdict(list)
    for refused in refused_packages(act.desk):
        if digest(refused.folder) in marks:
            chosen[refused.library].append(refused.folder.name)
    if sum(map(len, chosen.values())) < len(set(marks)):
        raise UsageError(
            "A package is no longer in failures, so nothing was done.", "Look at the builder's page again."
        )
    flows = {
        name: act.flow(flow, library=_library(act, name).root, packages=packages, **act.signature)
        for name, packages in chosen.items()
    }
    return act.do(lambda: combined("library", {name: work() for name, work in flows.items()}))


@router.post("/builder/change")
def change_item(
    act: TheAct, id: Text, verb: Annotated[Verb, Form()], code: Text = "", file: Texts = None
) -> Response:
    """Carry out a decision that was made on an item's page."""
    act.must_be_signed()
    name, _, volume = act.desk.item(id).id.partition("/")
    asked: dict[Verb, dict[str, Any]] = {
        "publish": {"visibility": "public", "dark": False},
        "make-private": {"visibility": "private"},
        "lift-embargo": {"embargo": "none"},
        "accept": {"accept": [code]},
    }
    fields = asked.get(verb) or {verb: ticked(file)}
    return act.do(
        act.flow(change_items, library=_library(act, name).root, items=[volume], **fields, **act.signature)
    )

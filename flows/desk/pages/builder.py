"""The builder's page: refused packages, flagged texts and owed work."""

from collections import defaultdict

from fastapi import APIRouter, Request, Response

from flows.builder import change_items, retry_packages
from flows.desk.acting import Act, Text, Texts, TheAct
from flows.desk.desk import TheDesk
from flows.desk.libraries import Known, known_libraries, refused_packages
from flows.desk.pages.review import failed_for, ticked
from flows.desk.rendering import page
from tasks.builder import events, intake
from tasks.common.errors import UsageError
from tasks.common.summary import Summary, combined
from tasks.common.text import digest
from tasks.items.ledger import attention

_PACKAGES_A_PAGE = 25
_ITEMS_A_CAUSE = 10

router = APIRouter()


@router.get("/builder")
def show_builder(request: Request, desk: TheDesk, skip: int = 0) -> Response:
    refused, skip = list(refused_packages(desk)), max(0, skip)
    with desk.database.reading() as transaction:
        counts = attention.causes(transaction, events.SSN_CHECK, events.BULK_LOADED)
    groups = {
        event: [
            (cause, count, failed_for(desk, cause, most=_ITEMS_A_CAUSE))
            for cause, count in sorted(counts.items())
            if cause.event == event
        ]
        for event in (events.SSN_CHECK, events.BULK_LOADED)
    }
    return page(
        request,
        "builder.html",
        libraries=known_libraries(desk),
        refused=[
            (package, digest(package.folder), found, intake.refusal_digest(package.folder, found))
            for package in refused[skip : skip + _PACKAGES_A_PAGE]
            for found in [package.findings]
        ],
        total=len(refused),
        next_skip=skip + _PACKAGES_A_PAGE if len(refused) > skip + _PACKAGES_A_PAGE else None,
        flagged=groups[events.SSN_CHECK],
        owed=groups[events.BULK_LOADED],
    )


def _library(act: Act, name: str) -> Known:
    if (known := known_libraries(act.desk).get(name)) is None:
        raise UsageError(
            f"The desk cannot find the library {name}.", "Start it with that library's settings."
        )
    return known


@router.post("/builder/retry")
def retry(act: TheAct, package: Texts = None) -> Response:
    act.must_be_signed()
    marks, chosen = ticked(package), defaultdict(list)
    for refused in refused_packages(act.desk):
        if digest(refused.folder) in marks:
            chosen[refused.library].append(refused.folder.name)
    if sum(map(len, chosen.values())) < len(set(marks)):
        raise UsageError(
            "A package is no longer in failures, so none was retried.", "Look at the builder's page again."
        )
    flows = {
        name: act.flow(retry_packages, library=_library(act, name).root, packages=packages, **act.signature)
        for name, packages in chosen.items()
    }
    return act.do(lambda: combined("library", {name: work() for name, work in flows.items()}))


@router.post("/builder/clear")
def clear_flag(act: TheAct, id: Text) -> Response:
    act.must_be_signed()
    item = act.desk.item(id)
    name, _, volume = item.id.partition("/")
    clear = act.flow(
        change_items, library=_library(act, name).root, items=[volume], clear_ssn=True, **act.signature
    )

    def work() -> Summary:
        # The digest is that of a flag, so the flow refuses an item whose flag someone else has cleared.
        summary = clear()
        summary.count(flags_cleared=1)
        summary.notes.append(f"The flag on {volume} is cleared.")
        return summary

    return act.do(work)

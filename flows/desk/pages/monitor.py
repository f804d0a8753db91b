"""The process monitor: counts for each component, lists of Items, and restarting or holding them."""

from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain, islice
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Request, Response

from flows.desk.acting import Text, Texts, TheAct, ticked
from flows.desk.census_cache import QUICK_SECONDS
from flows.desk.desk import Desk, TheDesk
from flows.desk.pages.review import ROWS_PER_PAGE
from flows.desk.part import desk_parts
from flows.desk.rendering import Format, download, page
from flows.pipelines import parts, types_not_restarted
from flows.runtime.folders import save_holds
from flows.runtime.run import finish_work_outside_a_run
from tasks.common.errors import Fault, UsageError
from tasks.common.summary import Summary
from tasks.common.text import plural, printable
from tasks.items import views
from tasks.items.ledger import interventions, monitor
from tasks.items.ledger.attention import Cause
from tasks.items.ledger.conditions import State
from tasks.items.ledger.history import Agent, read_items
from tasks.items.ledger.interventions import Changed, Intervention
from tasks.items.model import LONGEST_ID, checked_name
from tasks.items.shown import ChangedSinceShownError, item_digest, locked_digests

MOST_CHANGED = 2000
_DONE = {"restart": "restarted", "hold": "put on hold", "release": "released"}

router = APIRouter()


@dataclass
class Filters:
    """The query parameters that narrow a list of Items."""

    search: str = ""
    type: str = ""
    component: str = ""
    state: State | Literal[""] = ""
    event: str = ""
    code: str = ""
    prefix: str = ""

    def selection(self, desk: Desk, after: str = "") -> monitor.Selection:
        """Return the filters as a selection for the ledger."""
        search = printable(self.search.strip())[:LONGEST_ID]
        as_an_id = search
        for part in desk_parts():
            as_an_id = part.as_an_id(as_an_id)
        return monitor.Selection(
            search=as_an_id,
            found_by_title=desk.titles.find(search),
            types=[checked_name(self.type)] if self.type else [],
            state=self.state or None,
            components=desk.components,
            only_with=desk.registry.get(self.component) if self.component else None,
            after=printable(after),
            prefix=printable(self.prefix),
            cause=Cause(printable(self.event), printable(self.code)) if self.event else None,
        )


TheFilters = Annotated[Filters, Depends()]


@router.get("/components")
def show_components(request: Request, desk: TheDesk) -> Response:
    """Show how many Items each component has in each state."""
    census = desk.census.current()
    with desk.database.reading() as transaction:
        records = [views.of_component(transaction, one, census) for one in desk.components] if census else []
    return page(request, "components.html", census=census, records=records, states=list(State))


@router.get("/components.{form}")
def send_components(desk: TheDesk, form: Format) -> Response:
    """Send those counts as CSV or JSON."""
    census = desk.census.current(wait=True)
    with desk.database.reading() as transaction:
        records = [views.of_component(transaction, one, census) for one in desk.components if census]
    return download("components", form, views.COMPONENT_COLUMNS, records)


@router.get("/items")
def show_items(request: Request, desk: TheDesk, filters: TheFilters, after: str = "") -> Response:
    """Show a page of the Items that match the filters."""
    selection, census = filters.selection(desk, after), desk.census.current()
    if census and not (selection.found_by_title or selection.prefix):
        ids = census.first(desk.database, selection, ROWS_PER_PAGE + 1)
    else:
        ids = next(monitor.select_ids(desk.database, selection, ROWS_PER_PAGE + 1), [])
    is_slow = (
        census and census.seconds >= QUICK_SECONDS and not (selection.found_by_title or selection.prefix)
    )
    is_from_a_count = census and is_slow and census.group_for(selection)
    # Before the rows, so that no digest is of a later state than its row shows.
    items = desk.ledger.items(ids[:ROWS_PER_PAGE])
    return page(
        request,
        "items.html",
        records=[views.flat(one) for one in views.records_of(desk.ledger, sorted(items), desk.components)],
        items=items,
        filters={name: value for name, value in asdict(filters).items() if value},
        census=census,
        is_from_a_count=is_from_a_count,
        after=after,
        next_after=ids[ROWS_PER_PAGE - 1] if len(ids) > ROWS_PER_PAGE else None,
        states=list(State),
    )


@router.get("/items.{form}")
def send_items(desk: TheDesk, form: Format, filters: TheFilters) -> Response:
    """Send all the Items that match the filters, as CSV or JSON."""
    records = views.listed(desk.ledger, filters.selection(desk))
    columns = views.csv_columns(desk.components)
    return download("items", form, columns, map(views.flat, records) if form == "csv" else records)


@router.post("/items/change")
def change_items(
    act: TheAct,
    filters: TheFilters,
    verb: Annotated[Literal["restart", "hold", "release"], Form()],
    id: Texts = None,
    everything: Annotated[bool, Form()] = False,
    start: Text = "",
    previewed: Annotated[str, Form()] = "",
) -> Response:
    """Restart, hold or release Items.

    Several Items are changed only after a preview, and then only those that it listed.
    """
    act.must_be_signed()
    desk, start = act.desk, start or filters.component or filters.event
    if everything:
        ids = list(
            islice(
                chain.from_iterable(monitor.select_ids(desk.database, filters.selection(desk))),
                MOST_CHANGED + 1,
            )
        )
    else:
        ids = [printable(item) for item in previewed.splitlines() or ticked(id)]
    if len(ids) > MOST_CHANGED:
        raise UsageError(
            f"That is over {MOST_CHANGED:,} Items.", f"Narrow the list, or use `stackroom items {verb}`."
        )
    action = (
        partial(
            interventions.restart,
            start=checked_name(start) if start else None,
            not_restarted=types_not_restarted(),
        )
        if verb == "restart"
        else partial(interventions.set_held, held=verb == "hold")
    )

    agent, shown = Agent(act.by), set(act.shown.split())

    if (everything or len(ids) > 1) and not previewed:
        with desk.database.reading() as transaction:
            items = read_items(transaction, ids)
            changed = action(transaction, list(items), Intervention(agent, act.reason, preview=True))
        # "All that match" are first shown by the preview. Those that were ticked were shown by their list.
        digests = [item_digest(items[item]) for item in changed] if everything else sorted(shown)
        values = {"verb": verb, "start": start, "changed": changed, "items": items, "digests": digests}
        return page(act.request, "preview.html", 200, act=act, **values)

    def work() -> Summary:
        with desk.database.writing() as transaction:
            digests = locked_digests(transaction, ids)
            seen = [item for item in ids if digests[item] in shown]
            if not seen:
                raise ChangedSinceShownError(ids[0] if len(ids) == 1 else "Each of those Items")
            changed = action(transaction, seen, Intervention(agent, act.reason))
        summary = _summary(verb, changed)
        for item in sorted(set(ids) - set(seen)):
            summary.fail(item, Fault.of(ChangedSinceShownError(item)))
        save_holds(desk.ledger, desk.locate, desk.settings, summary)
        for after_restart in parts("after_restart"):
            summary.absorb(after_restart(desk.ledger, list(changed)))
        summary.absorb(finish_work_outside_a_run(desk.settings, desk.ledger))
        return summary

    return act.do(work)


def _summary(verb: str, changed: Changed) -> Summary:
    note = f"{plural(len(changed), 'Item')} {_DONE[verb]}."
    if verb == "restart":
        note += (
            " The next run takes that up."
            if changed
            else " There is no work that a restart would have done again."
        )
    return Summary(f"items-{verb}", counts={"items": len(changed)}, notes=[note])

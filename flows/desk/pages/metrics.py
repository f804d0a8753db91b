"""The pages for machines: whether the desk is well, and its figures for Prometheus."""

from functools import cache

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

from flows.desk import words
from flows.desk.desk import TheDesk
from flows.desk.guard import HEALTH
from flows.desk.pages.today import needs
from flows.desk.part import desk_parts
from tasks.common.errors import Fault, StackroomError
from tasks.items.ledger import attention
from tasks.items.ledger.outages import pause_of

router = APIRouter()


@router.get(HEALTH)
def health(desk: TheDesk) -> Response:
    """Say whether the ledger answers. Anyone may ask, so it says nothing of what is wrong."""
    try:
        with desk.database.reading() as transaction:
            transaction.now()
    except StackroomError:
        return JSONResponse({"status": "no ledger"}, 503)
    return JSONResponse({"status": "ok"})


@router.get("/metrics")
def metrics(desk: TheDesk) -> Response:
    """Give the desk's figures in Prometheus's format."""
    registry, faults = CollectorRegistry(), list[Fault]()

    @cache
    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, "stackroom", registry=registry)

    def set_gauge(name: str, meaning: str, value: float, **labels: object) -> None:
        one = gauge(name, meaning, *labels)
        (one.labels(**labels) if labels else one).set(value)

    waiting = gauge("needs_a_person", "What the front page lists.", "event", "cause")
    for need in needs(desk, faults):
        waiting.labels(*need.cause).set(need.total)
    gauge("storage_faults", "Folders and spreadsheets that cannot be used.").set(len(faults))
    for part in desk_parts():
        part.add_metrics(desk, set_gauge)
    last = gauge("last_success_timestamp_seconds", "When a pipeline last recorded this event.", "event")
    paused = gauge("component_paused", "1 while a streak of errors has paused it.", "component")
    with desk.database.reading() as transaction:
        gauge("held_items", "Items on hold.").set(attention.held_count(transaction))
        for event in words.successes():
            for _, moment in attention.lately(transaction, event, 0, 1).latest:
                last.labels(event).set(moment.timestamp())
        for component in desk.components:
            paused.labels(component.name).set(pause_of(transaction, component.name) is not None)
    if census := desk.census.current():
        gauge("counted_timestamp_seconds", "When Items were last counted.").set(census.taken.timestamp())
        types = gauge("items", "Items by type.", "type")
        states = gauge("component_items", "Items by their state with a component.", "component", "state")
        oldest = gauge("component_oldest_wait_seconds", "The longest wait of a due Item.", "component")
        for name, count in census.types.items():
            types.labels(name).set(count)
        for component in desk.components:
            since = census.oldest_wait.get(component.name)
            oldest.labels(component.name).set(max(0, census.taken.timestamp() - since) if since else 0)
            for state, count in census.states(component.name).items():
                states.labels(component.name, state).set(count)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

"""Running a component, and keeping the Solr index up to date."""

from pydantic import Field

from flows.items.draining import ComponentRun
from flows.runtime.folders import save_holds
from flows.runtime.orchestration import flow, task
from flows.runtime.request import Request, WritingRequest
from flows.runtime.run import Run, start_run
from tasks.common.errors import UsageError
from tasks.common.settings import MOST_WORKERS, ComponentSettings
from tasks.common.summary import Summary
from tasks.items.components.definition import Component
from tasks.items.components.registry import load_components
from tasks.items.folders.decision_log import must_not_be_behind
from tasks.items.ledger import monitor, outages
from tasks.items.ledger.claiming import Claimer, has_work
from tasks.items.ledger.conditions import State
from tasks.items.ledger.leases import lease_on
from tasks.items.search.index import Index

_OVERRIDES = {"concurrency", "queue_length", "run_seconds"}


class ComponentRequest(WritingRequest):
    """Which component to run, and what to change of its settings."""

    component: str
    """The component's name."""
    concurrency: int | None = Field(default=None, ge=1, le=MOST_WORKERS)
    """How many Items are worked on at once."""
    queue_length: int | None = Field(default=None, ge=1, le=10_000)
    """How many Items are claimed ahead of the work."""
    run_seconds: float | None = Field(default=None, gt=0, le=10**7)
    """Start no Item after this long."""
    join: bool = False
    """Work beside a run that is already active, instead of leaving it to that one."""
    resume: bool = False
    """Lift a pause, and retry at once the Items that are backing off."""


class IndexRequest(Request):
    """How to update the Solr index."""

    afresh: bool = False
    """Send every Item again."""


@flow(name="components-run")
def run_component(request: ComponentRequest) -> Summary:
    """Works through the Items that are due for one component, until none is or its time is up."""
    with start_run("components-run", request) as run:
        overrides = ComponentSettings(**request.model_dump(include=_OVERRIDES, exclude_none=True))
        component = load_components(run.settings).get(request.component).with_settings(overrides)
        if component.trigger.stored_files:
            notes = (table.unaudited_files(component.name) for table in run.settings.tables.values())
            run.summary.notes += filter(None, notes)
        if request.dry_run:
            _list_due(run, component)
        else:
            run.summary.count(succeeded=0, failed=0, errors=0)
            _run(run, request, component)
    return run.summary


def component_has_work(name: str, run: Run) -> bool:
    """Return whether a run of this component would find anything to do."""
    return has_work(run.ledger.database, load_components(run.settings).get(name))


def _list_due(run: Run, component: Component) -> None:
    run.summary.count(due=0)
    for ids in monitor.select_ids(
        run.ledger.database, monitor.Selection(state=State.DUE, only_with=component)
    ):
        run.summary.count(due=len(ids))
        run.summary.rows += [{"due": item} for item in ids[: monitor.PAGE - len(run.summary.rows)]]


def _run(run: Run, request: ComponentRequest, component: Component) -> None:
    database, index = run.ledger.database, _index(run)
    marked = [folder for table in run.settings.tables.values() for folder in table.marked_folders()]
    # A ledger that is behind lacks holds, and would have the audit pass over files that it never heard of.
    must_not_be_behind(database, run.locate, marked)
    # A folder that is away is no failure of this run's: the command that placed the hold has said so.
    save_holds(run.ledger, run.locate, run.settings, Summary(run.summary.operation))
    if request.resume:
        with database.writing() as transaction:
            outages.resume(transaction, component.name)
    with lease_on(database, component.name, run.settings.lease_seconds, exclusive=not request.join) as lease:
        if lease is None:
            run.summary.notes.append(f"Another run of {component.name} is active, so this one did nothing.")
            return
        claimer = Claimer(database, component, lease, run.summary.flow_run_id)
        ComponentRun(run, component, claimer, index).drain()


def _index(run: Run) -> Index | None:
    url = run.settings.items.solr
    return Index(run.ledger.database, url.get_secret_value(), run.settings.lease_seconds) if url else None


@flow(name="items-index")
def update_index(request: IndexRequest) -> Summary:
    """Sends Solr the Items that it lacks or has an older form of."""
    with start_run("items-index", request) as run:
        if (index := _index(run)) is None:
            raise UsageError("No Solr core is set.", "Set items.solr to its address.")
        sent = _send_to_solr(run, index, request.afresh)
        if sent is None:
            run.summary.notes.append("Another run is updating the index, so this one did nothing.")
        run.summary.count(sent=sent or 0, in_the_index=index.count())
    return run.summary


def index_has_work(run: Run) -> bool:
    """Return whether the Solr index is behind the ledger."""
    index = _index(run)
    return index is None or index.is_behind()


@task("update the index")
def _send_to_solr(run: Run, index: Index, afresh: bool) -> int | None:
    """Send the Items that are due. Returns how many, or None if another run is doing it."""
    return index.catch_up(afresh, run.stop.is_set)

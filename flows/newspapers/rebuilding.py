"""The newspapers' part in `stackroom rebuild`."""

from collections.abc import Sequence
from functools import partial

from flows.newspapers.history import History
from flows.newspapers.packaging import sorted_units
from flows.runtime.run import Run
from flows.runtime.stage import Stage, files_a_lot
from tasks.common.dates import DateRange
from tasks.common.errors import Fault
from tasks.common.storage import S3Access, is_s3
from tasks.items import findings
from tasks.items.folders.checking import Verdict
from tasks.items.folders.decision_log import Log
from tasks.items.ledger import interventions, monitor, setups
from tasks.items.model import SUCCESS, Update
from tasks.newspapers import layout
from tasks.newspapers.folders import PIPELINE, Collection
from tasks.newspapers.issues import PACKAGED, TYPE
from tasks.newspapers.names import Unit
from tasks.newspapers.rebuilding import Found, RebuildOrder, Trace, read_issue, updates_for

_WHY = "The ledger was rebuilt without all of its decisions, so a hold on this issue may have been lost."


def restore_issues(run: Run, collection: Collection, verdict: Verdict, log: Log, is_behind: bool) -> None:
    """Gives every issue that the folders have its Item."""
    places, neighbours = collection.places, verdict.neighbours
    history = History(run, neighbours, collection.name)
    waiting = sorted_units(run, places["sorted"], DateRange()) if "sorted" in places else set()
    if "ready" in places and (records := collection.records):
        on_s3 = any(is_s3(str(place)) for place in places.values())
        order = RebuildOrder(records, places["ready"], run.access if on_s3 else S3Access())
        _restore(
            run, history, order, run.task("list the issues", partial(_traces, collection, order)), is_behind
        )
    known = history.items(waiting)
    history.write([history.issues.found_sorted(unit) for unit in waiting if unit not in known])
    run.summary.count(items=len(waiting) - len(known))
    if "review" in places:
        history.restore_piles(places["review"])
    logged = [one["settings"] for one in log.entries(setups.SETUP) if one["pipeline"] == PIPELINE]
    if is_behind and logged:
        now = {role: str(place) for role, place in places.items() if role != "ftp"}
        setups.remember(run.ledger.database, PIPELINE, collection.name, logged[-1] | now)
    known_set = verdict.folder_set
    if is_behind and known_set and (log.lost or not known_set.position):
        _hold_the_unpackaged(run, collection)


def _traces(collection: Collection, order: RebuildOrder) -> list[Trace]:
    days, filed_root = DateRange(), collection.places.get("filed")
    in_ready = layout.ready_sips(order.ready, days)
    filed = layout.filed_sips(filed_root, days) if filed_root else {}
    units = {*order.records.units(), *order.records.packaged_units(days), *filed}
    return [
        Trace(unit, in_ready.get(unit, []), [filed_root / path for path in filed.get(unit, []) if filed_root])
        for unit in sorted(units)
    ]


def _restore(run: Run, history: History, order: RebuildOrder, traces: list[Trace], is_behind: bool) -> None:
    def work(lot: Sequence[Trace]) -> list[Found | Fault]:
        results, items = (
            run.compute.map(partial(read_issue, order), lot),
            history.items(one.unit for one in lot),
        )
        updates: list[Update] = []
        for trace, found in zip(lot, results, strict=True):
            if isinstance(found, Found) and not (
                found.record and found.record.collection in history.neighbours
            ):
                updates += updates_for(history.issues, trace.unit, found, items.get(trace.unit), is_behind)
        history.write(updates)
        after: dict[Unit, object] = dict(history.items(one.unit for one in lot))
        run.summary.count(items=sum(item != items.get(unit) for unit, item in after.items()))
        return results

    run.compute.expect(len(traces))
    Stage(run, "read the records", work, lambda trace, found: None, files_a_lot(run)).process(traces)


def _hold_the_unpackaged(run: Run, collection: Collection) -> None:
    database, why = run.ledger.database, interventions.Intervention(run.ledger.agent, _WHY)
    for ids in monitor.select_ids(database, monitor.Selection(prefix=collection.prefix, types=[TYPE])):
        items = run.ledger.items(ids).values()
        open_ones = [
            one.id for one in items if PACKAGED not in one.events or one.events[PACKAGED].outcome != SUCCESS
        ]
        with database.writing() as transaction:
            held = interventions.set_held(transaction, open_ones, why, held=True)
        run.summary.findings += [findings.CLOSED_ON_A_DOUBT.about(item, "It is on hold.") for item in held]

"""The newspapers' part in `stackroom rebuild` and `stackroom folders adopt`."""

from collections.abc import Sequence
from functools import partial

from flows.newspapers.history import History
from flows.newspapers.packaging import sorted_units
from flows.runtime.old_stage import Stage, files_a_lot
from flows.runtime.run import Run
from tasks.common.dates import DateRange
from tasks.common.errors import Fault
from tasks.common.storage import S3Access, is_s3
from tasks.items.folders.checking import Verdict
from tasks.items.folders.decision_log import Log
from tasks.items.ledger import monitor, setups
from tasks.items.model import Update
from tasks.newspapers import layout
from tasks.newspapers.decisions import DECIDED
from tasks.newspapers.findings import OUTDATED_IN_READY
from tasks.newspapers.folders import PIPELINE, Collection
from tasks.newspapers.issues import TYPE, unit_of
from tasks.newspapers.names import Unit
from tasks.newspapers.rebuilding import Found, RebuildOrder, Trace, read_issue, updates_for
from tasks.newspapers.restored import correct_record, set_outdated_aside


def restore_issues(run: Run, collection: Collection, verdict: Verdict, log: Log, is_behind: bool) -> None:
    """Gives every issue that the folders have its Item."""
    places, neighbours = collection.places, verdict.neighbours
    history = History(run, neighbours, collection.name)
    waiting = sorted_units(run, places["sorted"], DateRange()) if "sorted" in places else set()
    if "ready" in places and (records := collection.records):
        on_s3 = any(is_s3(str(place)) for place in places.values())
        order = RebuildOrder(records, places["ready"], run.locate.s3_access if on_s3 else S3Access())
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


def correct_restored_ready(run: Run, collection: Collection) -> None:
    """An older copy may have SIPs that Rosetta must not get, and lack the record of some that it has."""
    ready, records = collection.places["ready"], collection.records
    in_ready = layout.ready_sips(ready, DateRange())
    everything = monitor.Selection(prefix=collection.prefix, types=[TYPE])
    with run.folders.lock(ready):
        for ids in monitor.select_ids(run.ledger.database, everything):
            for item in run.ledger.items(ids).values():
                unit = unit_of(item)
                if records and unit and (unit in in_ready or DECIDED in item.events):
                    correct_record(records, unit, item, ready, run.locate.s3_access)
                    aside = set_outdated_aside(ready, in_ready.get(unit, []), item)
                    run.summary.findings += map(OUTDATED_IN_READY.about, aside)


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
            run.executor.map(partial(read_issue, order), lot),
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

    run.executor.expect(len(traces))
    Stage(run, "read the records", work, lambda trace, found: None, files_a_lot(run)).process(traces)

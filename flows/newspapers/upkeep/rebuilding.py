"""The newspapers' part in `stackroom rebuild` and `stackroom folders adopt`."""

from collections.abc import Sequence
from functools import partial

from flows.runtime.orchestration import task
from flows.runtime.run import Run
from tasks.common.dates import DateRange
from tasks.common.errors import Fault
from tasks.common.processes.batches import attempt, batched
from tasks.common.storage import Location, S3Access, is_s3
from tasks.items.folders.checking import FolderCheck
from tasks.items.folders.decision_log import DecisionLog
from tasks.items.ledger import monitor, setups
from tasks.items.model import ItemUpdate
from tasks.newspapers import layout
from tasks.newspapers.findings import OUTDATED_IN_READY
from tasks.newspapers.handing_over.record import issues_with_copies, update_from_copy
from tasks.newspapers.history.collection import PIPELINE, CollectionFolders
from tasks.newspapers.history.issue_items import TYPE, issue_of
from tasks.newspapers.history.issue_ledger import IssueLedger
from tasks.newspapers.history.rebuilding import (
    IssueFolders,
    RebuildConfig,
    RecordedIssue,
    read_issue,
    updates_for,
)
from tasks.newspapers.history.restored import correct_record, set_outdated_aside
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.naming.scheme import load_scheme
from tasks.newspapers.packaging.overview import sorted_issues
from tasks.newspapers.review.decisions import DECIDED
from tasks.newspapers.review.unsorted_items import restore_groups
from tasks.newspapers.settings import NewspaperSettings

_COPIES_AT_ONCE = 500


def restore_issues(
    run: Run, collection: CollectionFolders, verdict: FolderCheck, log: DecisionLog, is_behind: bool
) -> None:
    """Give an Item to every issue that the folders have."""
    places, neighbours = collection.places, verdict.neighbours
    history = IssueLedger(run.ledger, run.summary, collection.name, neighbours)
    waiting = set[IssueKey]()
    if "sorted" in places:
        others = [f"{name}/" for name in NewspaperSettings.of(run.settings).publishers]
        waiting, misnamed = sorted_issues(places["sorted"], DateRange(), others)
        run.summary.findings += misnamed
    if "ready" in places and (records := collection.records):
        on_s3 = any(is_s3(str(place)) for place in places.values())
        config = RebuildConfig(records, places["ready"], run.locate.s3_access if on_s3 else S3Access())
        issues = _issue_folders(collection, config)
        run.executor.expect(len(issues))
        run.executor.run_batches(_restore.bind(run).bind(history).bind(config).bind(is_behind), issues)
    if "filed" in places:
        _restore_hand_overs(run, history, collection.prefix, places["filed"])
    known = history.items(waiting)
    history.write([history.issue_updates.found_sorted(issue) for issue in waiting if issue not in known])
    run.summary.count(items=len(waiting) - len(known))
    logged = [one["settings"] for one in log.entries(setups.SETUP) if one["pipeline"] == PIPELINE]
    if "review" in places:
        last_used = (
            logged[-1] if logged else setups.recall(run.ledger.database, PIPELINE).get(collection.name, {})
        )
        own = NewspaperSettings.of(run.settings).of_collection(collection.name)
        scheme = load_scheme((own and own.naming) or NewspaperSettings(**last_used).naming)
        run.summary.count(items=restore_groups(history, places["review"], scheme))
    if is_behind and logged:
        now = {role: str(place) for role, place in places.items() if role != "ftp"}
        setups.remember(run.ledger.database, PIPELINE, collection.name, logged[-1] | now)


def correct_restored_ready(run: Run, collection: CollectionFolders) -> None:
    """Bring a restored ready folder into line with the ledger.

    An older copy may have SIPs that Rosetta must not get, and lack the record of some that it has.
    """
    ready, records = collection.places["ready"], collection.records
    in_ready = layout.ready_sips(ready, DateRange())
    everything = monitor.Selection(prefix=collection.prefix, types=[TYPE])
    with run.folders.lock(ready):
        for ids in monitor.select_ids(run.ledger.database, everything):
            for item in run.ledger.items(ids).values():
                issue = issue_of(item)
                if records and issue and (issue in in_ready or DECIDED in item.events):
                    correct_record(records, issue, item, ready, run.locate.s3_access)
                    aside = set_outdated_aside(ready, in_ready.get(issue, []), item)
                    run.summary.findings += map(OUTDATED_IN_READY.about, aside)


@task("list the issues")
def _issue_folders(collection: CollectionFolders, config: RebuildConfig) -> list[IssueFolders]:
    """List the issues that have a record or a filed SIP, each with its folders."""
    days, filed_root = DateRange(), collection.places.get("filed")
    in_ready = layout.ready_sips(config.ready, days)
    filed = layout.filed_sips(filed_root, days) if filed_root else {}
    issues = {*config.records.issues(), *config.records.packaged_issues(days), *filed}
    return [
        IssueFolders(
            issue, in_ready.get(issue, []), [filed_root / path for path in filed.get(issue, []) if filed_root]
        )
        for issue in sorted(issues)
    ]


@task("read what was handed over")
def _restore_hand_overs(run: Run, history: IssueLedger, prefix: str, filed: Location) -> None:
    """Tell the issues' Items which of their items the builder may have open."""
    copies = {prefix + issue: file for issue, file in issues_with_copies(filed).items()}
    for ids in batched(sorted(copies), _COPIES_AT_ONCE):
        updates = []
        for item in run.ledger.items(ids).values():
            if isinstance(update := attempt(partial(update_from_copy, item), copies[item.id])[0], Fault):
                run.summary.fail(item.id, update)
            elif update:
                updates.append(update)
        history.write(updates)


@task("read the records")
def _restore(
    run: Run, history: IssueLedger, config: RebuildConfig, is_behind: bool, batch: Sequence[IssueFolders]
) -> list[RecordedIssue | Fault]:
    """Bring each issue's Item into line with its record and its SIPs."""
    results, issues = run.executor.map(partial(read_issue, config), batch), [one.issue for one in batch]
    items, updates = history.items(issues), list[ItemUpdate]()
    for issue, found in zip(issues, results, strict=True):
        if not (isinstance(found, Fault) or (found.record and found.record.collection in history.neighbours)):
            updates += updates_for(history.issue_updates, issue, found, items.get(issue), is_behind)
    history.write(updates)
    run.summary.count(items=sum(item != items.get(issue) for issue, item in history.items(issues).items()))
    return results

"""The flows that look after the record of what was packaged."""

from collections.abc import Sequence
from functools import partial

from flows.newspapers.inputs import Inputs
from flows.newspapers.requests import ForgetRequest, RebuildRequest
from flows.runtime.orchestration import flow, task
from flows.runtime.run import Run, start_run
from tasks.common.dates import DateRange
from tasks.common.errors import Fault, UsageError
from tasks.common.storage import Location
from tasks.common.summary import Summary
from tasks.newspapers import layout
from tasks.newspapers.filing.storing import SipFolder, rediscover
from tasks.newspapers.history.issue_ledger import IssueLedger
from tasks.newspapers.history.packaging_record import PackagingRecord
from tasks.newspapers.naming.names import IssueKey


@flow(name="newspapers-rebuild-record")
def rebuild_record(request: RebuildRequest) -> Summary:
    """Adds every filed SIP to the record of what was packaged, so that none is made again."""
    with start_run("newspapers-rebuild-record", request) as run:
        inputs = Inputs.of_one(run, request)
        filed, records = inputs.source("filed"), inputs.records(inputs.required("ready"))
        inputs.check_folders("ready records", "filed", create=True)
        sips = _find_filed(filed, request.given_days)
        run.summary.count(found=len(sips), recorded=0)
        record = _record_batch.bind(run).bind(request).bind(records).bind(inputs.history())
        run.executor.expect(len(sips))
        run.executor.run_batches(record, sips, on_result=lambda _, added: run.summary.count(recorded=added))
    return run.summary


@task("find the SIPs")
def _find_filed(filed: Location, days: DateRange) -> list[SipFolder]:
    """List the SIPs in the filed folder."""
    by_issue = layout.filed_sips(filed, days)
    return [SipFolder(filed / path, issue) for issue, paths in by_issue.items() for path in paths]


@task("record")
def _record_batch(
    run: Run,
    request: RebuildRequest,
    records: PackagingRecord,
    history: IssueLedger,
    batch: Sequence[SipFolder],
) -> list[bool | Fault]:
    """Add filed SIPs to the record and the ledger. Each result says whether the record lacked it."""
    items, updates = history.items(sip.issue for sip in batch), []
    results = run.executor.map(partial(rediscover, records, request.dry_run), batch)
    for (_, issue), result in zip(batch, results, strict=True):
        if not isinstance(result, Fault):
            updates.append(
                history.issue_updates.filed(issue, items.get(issue), result[1], request.accept_changes)
            )
    history.write(updates)
    return [result if isinstance(result, Fault) else result[0] for result in results]


@flow(name="newspapers-forget")
def forget_issue(request: ForgetRequest) -> Summary:
    """Takes an issue out of the record, so that it can be packaged, and ingested, again."""
    with start_run("newspapers-forget", request) as run:
        inputs = Inputs.of_one(run, request)
        ready, issue = (inputs.source("ready"), IssueKey(request.day, request.code))
        records = inputs.records(ready)
        neighbours = inputs.check_folders(read="ready records").verdict.neighbours
        if (owner := records.collection_of(issue)) in neighbours:
            raise UsageError(f"{issue} is of the collection {owner}.", "Forget it with that one's settings.")
        with run.folders.lock(ready):
            sips = records.packaged(issue)
            if not sips:
                raise UsageError(
                    f"The record has no SIP of {issue}.", "Check the date, the code and --ready."
                )
            history = inputs.history()
            history.write([history.issue_updates.forgotten(issue, sips)])
            if not request.dry_run:
                records.forget(issue)
        run.summary.count(forgotten=len(sips))
        run.summary.rows += [{"folder": sip.name, "filed at": sip.filed_at or ""} for sip in sips]
        run.summary.notes.append("A SIP that is still in the ready or the filed folder is recorded again.")
    return run.summary

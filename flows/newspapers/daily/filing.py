"""Filing ingested SIPs, and looking after the record of what was packaged."""

import logging
from collections.abc import Sequence
from functools import partial

from flows.newspapers import inputs
from flows.newspapers.history import IssueLedger
from flows.newspapers.requests import FileRequest, ForgetRequest, RebuildRequest
from flows.runtime import policies
from flows.runtime.locations import source_folder
from flows.runtime.old_stage import Stage, files_a_lot
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from tasks.common.dates import DateRange
from tasks.common.errors import Fault, UsageError
from tasks.common.storage import Location
from tasks.common.storage.staging import Staging
from tasks.common.summary import Summary
from tasks.newspapers import findings, layout
from tasks.newspapers.filing.storing import (
    FilingConfig,
    FilingResult,
    SipFolder,
    file_sip,
    find_sips,
    rediscover,
    remove_source,
)
from tasks.newspapers.naming.names import IssueKey, issue_of_sip

_log = logging.getLogger("stackroom")
# A guess, since the SIPs have not been listed when the cluster must be decided on.
FILES_PER_SIP = 20


@flow(name="newspapers-file")
def file_ingested(request: FileRequest) -> Summary:
    """Copies or moves the SIPs that Rosetta has ingested to long-term storage."""
    with start_run("newspapers-file", request) as run:
        source, filed = (
            source_folder(run.summary, inputs.required(run, request, "ready")),
            inputs.required(run, request, "filed"),
        )
        days = request.days
        # The source may be one of the ready folder's kinds, or any other folder with SIPs in it.
        ready = source.parent if source.name in layout.KINDS else source
        neighbours = inputs.known_folders(
            run, request, "filed records", "ready", create=request.create, instead={"ready": ready}
        ).verdict.neighbours
        config = FilingConfig(
            source, Staging(filed), inputs.optional(run, request, "records"), request.move, request.dry_run
        )

        history, records = IssueLedger(run), inputs.records_for(run, request, ready)

        def take(sip: SipFolder, result: FilingResult | None) -> None:
            if result is None:
                return
            run.summary.count(
                filed=not result.was_there, already_there=result.was_there, bytes_filed=result.bytes
            )
            if not result.was_there:
                _log.info("Filed %s", result.path)
                run.summary.rows.append({"folder": result.path, "bytes": result.bytes})

        def recover() -> None:
            if not request.dry_run:
                config.filed.recover()

        with run.folders.lock(filed):
            folders = run.task("find the SIPs", lambda: find_sips(source, request.without_done))
            inside = tuple(f"{source}/{path}" for path in inputs.outside(source, filed))
            sips = _in_range(run, [folder for folder in folders if not str(folder).startswith(inside)], days)
            if neighbours:
                sips = [sip for sip in sips if records.collection_of(sip.issue) not in neighbours]
            run.summary.count(found=len(sips), filed=0, already_there=0)
            run.executor.expect(FILES_PER_SIP * len(sips))
            run.executor.connect()
            work = partial(_file_batch, history, config)
            batch_size = max(policies.FOLDERS_PER_BATCH, run.executor.concurrency // 4)
            recover()
            Stage(run, "file", work, take, batch_size, str, filed / layout.FILING_STOP, recover).process(sips)
            run.task("clear staging", recover)
    return run.summary


def _file_batch(
    history: IssueLedger, config: FilingConfig, batch: Sequence[SipFolder]
) -> list[FilingResult | Fault | None]:
    """None for a SIP whose issue is on hold."""
    compute, items = history.run.executor, history.items(sip.issue for sip in batch)
    free = [sip for sip in batch if not history.is_held(items.get(sip.issue))]
    results = dict(zip(free, compute.map(partial(file_sip, config), free), strict=True))
    done = [(sip, filed) for sip, filed in results.items() if isinstance(filed, FilingResult)]
    history.write(
        [
            history.issue_updates.filed(sip.issue, items.get(sip.issue), filed.kept)
            for sip, filed in done
            if filed.kept
        ]
    )
    moved = [(sip, filed) for sip, filed in done if filed.sources]
    history.run.folders.check()
    for (sip, _), fault in zip(moved, compute.map(partial(remove_source, config), moved), strict=True):
        results[sip] = fault or results[sip]
    return [results.get(sip) for sip in batch]


def _in_range(run: Run, folders: list[Location], days: DateRange) -> list[SipFolder]:
    sips = []
    for folder in folders:
        if (issue := issue_of_sip(folder.name)) is None:
            run.summary.findings.append(findings.UNREADABLE_SIP_NAME.about(folder))
        elif issue.day in days:
            sips.append(SipFolder(folder, issue))
    return sips


@flow(name="newspapers-rebuild-record")
def rebuild_record(request: RebuildRequest) -> Summary:
    """Adds every filed SIP to the record of what was packaged, so that none is made again."""
    with start_run("newspapers-rebuild-record", request) as run:
        filed = source_folder(run.summary, inputs.required(run, request, "filed"))
        records = inputs.records_for(run, request, inputs.required(run, request, "ready"))
        inputs.known_folders(run, request, "ready records", "filed", create=True)
        paths = run.task("find the SIPs", lambda: layout.filed_sips(filed, request.given_days))
        sips = [SipFolder(filed / path, issue) for issue, its_paths in paths.items() for path in its_paths]
        run.summary.count(found=len(sips), recorded=0)
        history = IssueLedger(run)

        def work(batch: Sequence[SipFolder]) -> list[bool | Fault]:
            items = history.items(sip.issue for sip in batch)
            results = run.executor.map(partial(rediscover, records, request.dry_run), batch)
            found = [
                (sip.issue, result[1])
                for sip, result in zip(batch, results, strict=True)
                if isinstance(result, tuple)
            ]
            history.write(
                [
                    history.issue_updates.filed(issue, items.get(issue), kept, request.accept_changes)
                    for issue, kept in found
                ]
            )
            return [result if isinstance(result, Fault) else result[0] for result in results]

        run.executor.expect(len(sips))
        Stage(
            run, "record", work, lambda sip, added: run.summary.count(recorded=added), files_a_lot(run)
        ).process(sips)
    return run.summary


@flow(name="newspapers-forget")
def forget_issue(request: ForgetRequest) -> Summary:
    """Takes an issue out of the record, so that it can be packaged, and ingested, again."""
    with start_run("newspapers-forget", request) as run:
        ready, issue = (
            source_folder(run.summary, inputs.required(run, request, "ready")),
            IssueKey(request.day, request.code),
        )
        records = inputs.records_for(run, request, ready)
        neighbours = inputs.known_folders(run, request, read="ready records").verdict.neighbours
        if (owner := records.collection_of(issue)) in neighbours:
            raise UsageError(f"{issue} is of the collection {owner}.", "Forget it with that one's settings.")
        with run.folders.lock(ready):
            sips = records.packaged(issue)
            if not sips:
                raise UsageError(
                    f"The record has no SIP of {issue}.", "Check the date, the code and --ready."
                )
            history = IssueLedger(run)
            history.write([history.issue_updates.forgotten(issue, sips)])
            if not request.dry_run:
                records.forget(issue)
        run.summary.count(forgotten=len(sips))
        run.summary.rows += [{"folder": sip.name, "filed at": sip.filed_at or ""} for sip in sips]
        run.summary.notes.append("A SIP that is still in the ready or the filed folder is recorded again.")
    return run.summary

"""Filing: takes the SIPs that Rosetta has ingested to long-term storage."""

import logging
from collections.abc import Sequence
from functools import partial

from flows.newspapers.inputs import Inputs
from flows.newspapers.publishers import for_each_publisher
from flows.newspapers.requests import FileRequest
from flows.preservation.hooks import replicate
from flows.runtime import policies
from flows.runtime.orchestration import flow, task
from flows.runtime.run import Run, start_run
from tasks.common.errors import Fault
from tasks.common.processes.batches import batched
from tasks.common.storage import LocalLocation
from tasks.common.storage.staging import Staging
from tasks.common.summary import Summary
from tasks.items.preservation.replicated import Replicated
from tasks.newspapers import findings, layout
from tasks.newspapers.filing.already_filed import already_filed
from tasks.newspapers.filing.storing import (
    FilingConfig,
    FilingResult,
    SipFolder,
    file_sip,
    find_sips,
    remove_source,
)
from tasks.newspapers.history.issue_ledger import IssueLedger
from tasks.newspapers.naming.names import issue_of_sip

_log = logging.getLogger("stackroom")
# A guess, since the SIPs have not been listed when the cluster must be decided on.
FILES_PER_SIP = 20


@flow(name="newspapers-file")
def file_ingested(request: FileRequest) -> Summary:
    """Copies or moves the SIPs that Rosetta has ingested to long-term storage."""
    with start_run("newspapers-file", request) as run:
        for_each_publisher(run, request, partial(_file, request))
    return run.summary


def _file(request: FileRequest, inputs: Inputs) -> None:
    run = inputs.run
    source, filed = inputs.source("ready"), inputs.required("filed")
    # The source may be one of the ready folder's kinds, or any other folder with SIPs in it.
    ready = source.parent if source.name in layout.KINDS else source
    folders = inputs.check_folders("filed records", "ready", create=request.create, ready=ready)
    config = FilingConfig(source, Staging(filed), inputs.optional("records"), request.move, request.dry_run)
    history, records = inputs.history(), inputs.records(ready)
    with run.folders.lock(filed):
        sips = _find_ingested(run, config, request)
        if neighbours := folders.verdict.neighbours:
            sips = [sip for sip in sips if records.collection_of(sip.issue) not in neighbours]
        run.summary.count(found=len(sips), filed=0, already_there=0)
        sips = _pass_over_filed(run, history, config, sips)
        run.executor.expect(FILES_PER_SIP * len(sips))
        run.executor.connect()
        _clear_staging(config)
        run.executor.run_batches(
            _file_batch.bind(run).bind(history).bind(config),
            sips,
            on_result=partial(_add_to_summary, run.summary),
            batch_size=max(policies.FOLDERS_PER_BATCH, run.executor.concurrency // 4),
            stop_file=filed / layout.FILING_STOP,
            before_retry=_clear_staging.bind(config),
        )
        _clear_staging(config)


def _pass_over_filed(
    run: Run, history: IssueLedger, config: FilingConfig, sips: list[SipFolder]
) -> list[SipFolder]:
    """Count the SIPs on S3 that need no work, and return the others. Files on disk have no ETags."""
    if config.move or any(isinstance(root, LocalLocation) for root in (config.source, config.filed.root)):
        return sips
    filed = set()
    for some in batched(sips, policies.FOLDERS_LISTED_TOGETHER):
        if not run.stop.is_set():
            filed |= _find_filed(history, config, some)
    run.summary.count(already_there=len(filed), **({"bytes_filed": 0} if filed else {}))
    return [sip for sip in sips if sip not in filed]


@task("find the SIPs that are filed")
def _find_filed(history: IssueLedger, config: FilingConfig, sips: Sequence[SipFolder]) -> set[SipFolder]:
    """Compare the listings of many SIPs with those of their filed copies."""
    return already_filed(config, sips, history.items(sip.issue for sip in sips))


@task("file")
def _file_batch(
    run: Run, history: IssueLedger, config: FilingConfig, batch: Sequence[SipFolder]
) -> list[FilingResult | Fault | None]:
    """Copy SIPs, tell the ledger, and only then remove any source. A SIP that is on hold gives None."""
    executor, items = run.executor, history.items(sip.issue for sip in batch)
    free = [sip for sip in batch if not history.is_held(items.get(sip.issue))]
    results = dict(zip(free, executor.map(partial(file_sip, config), free), strict=True))
    done = [(sip, filed) for sip, filed in results.items() if isinstance(filed, FilingResult)]
    history.write(
        [
            history.issue_updates.filed(sip.issue, items.get(sip.issue), filed.kept)
            for sip, filed in done
            if filed.kept
        ]
    )
    moved = [(sip, filed) for sip, filed in done if filed.sources]
    replicated = (
        replicate(run, {history.issue_updates.id(sip.issue) for sip, _ in moved}) if moved else Replicated()
    )
    run.folders.check()
    for (sip, _), fault in zip(
        moved, executor.map(partial(remove_source, config, replicated), moved), strict=True
    ):
        results[sip] = fault or results[sip]
    return [results.get(sip) for sip in batch]


@task("find the SIPs")
def _find_ingested(run: Run, config: FilingConfig, request: FileRequest) -> list[SipFolder]:
    """List the SIPs to file, less any that are in the filed folder already."""
    source, sips = config.source, []
    inside = tuple(f"{source}/{path}" for path in layout.roots_within(source, config.filed.root))
    for folder in find_sips(source, request.without_done):
        if str(folder).startswith(inside):
            continue
        if (issue := issue_of_sip(folder.name)) is None:
            run.summary.findings.append(findings.UNREADABLE_SIP_NAME.about(folder))
        elif issue.day in request.days:
            sips.append(SipFolder(folder, issue))
    return sips


@task("clear staging")
def _clear_staging(config: FilingConfig) -> None:
    """Finish or clear whatever was left half filed."""
    if not config.dry_run:
        config.filed.recover()


def _add_to_summary(summary: Summary, sip: SipFolder, result: FilingResult | None) -> None:
    if result is None:
        return
    summary.count(filed=not result.was_there, already_there=result.was_there, bytes_filed=result.bytes)
    if not result.was_there:
        _log.info("Filed %s", result.path)
        summary.rows.append({"folder": result.path, "bytes": result.bytes})

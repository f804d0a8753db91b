"""The flow that publishes exports: build, compare with the last release, and publish or hold back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from flows.exports import preparing
from flows.exports.building import build_products
from flows.exports.public_folder import check_public_folder, neighbours_of, update_public_folder
from flows.exports.requests import ExportRequest
from flows.runtime.orchestration import flow, task
from flows.runtime.retries import NO_RETRY
from flows.runtime.run import Run, start_run
from tasks.common.errors import BlockedError, Fault
from tasks.common.summary import Summary
from tasks.exports.assembly.build import Build
from tasks.exports.releases.candidate import ReleaseCandidate
from tasks.exports.releases.decision import ReleaseDecision, decide, next_release_number
from tasks.exports.releases.published_file import PublishedFile
from tasks.exports.releases.publisher import Publisher, put_in_place
from tasks.exports.releases.release import EXPORT, EXPORTED, Release, item_id
from tasks.exports.settings import ExportSettings
from tasks.items.findings import ON_HOLD
from tasks.items.model import FAILURE, IdempotentEvent, ItemUpdate, report_json


@flow(name="export-specimens")
def export_specimens(request: ExportRequest) -> Summary:
    """Export a table or openDS specimens as a Darwin Core Archive, a Data Package or a DOI list."""
    with start_run("export", request) as run:
        if refusal := _export(run, request):
            # It fails the run, which is what raises a schedule's alert.
            raise refusal
    return run.summary


def _export(run: Run, request: ExportRequest) -> BlockedError | None:
    """Run the steps. A refusal is returned, not raised, since its Items have an event of their own for it."""
    settings = ExportSettings.of(run.settings)
    spec = preparing.spec_of(request, settings, run.locate)
    metadata = preparing.metadata_of(run, request, spec)
    source = preparing.open_source(request, spec, settings, run.locate)
    outputs = preparing.outputs_of(run, request, spec)
    check_public_folder(run, outputs, private=preparing.inputs_of(run, request))
    preparing.claim_folder(run, outputs[0].parent, scheduled=request.scheduled)
    scratch = preparing.scratch_for(run, request, outputs[0])
    files = [preparing.published_at(run, output, scratch.work) for output in outputs]
    ids = [*map(item_id, outputs)]
    with failure_recorded(run, [*run.ledger.items(ids)]), preparing.locked(run, outputs):
        open_last_releases(files)
        if is_on_hold(run, ids):
            return None
        with build_products(run, source, spec, metadata, scratch) as build:
            # Someone may have put a hold on it during a long reading.
            if build is None or is_on_hold(run, ids):
                return None
            candidates, decision = compare_with_last_releases(run, request, build, files)
            refusal = _carry_out(run, request, candidates, decision)
            update_public_folder(run, files)
            return refusal


@task("look at the last release")
def open_last_releases(files: Sequence[PublishedFile]) -> None:
    """Bring the records of the last releases up to date, after an upgrade or a move."""
    for file in files:
        file.upgrade_records()


@task("compare with the last release", NO_RETRY)
def compare_with_last_releases(
    run: Run, request: ExportRequest, build: Build, files: Sequence[PublishedFile]
) -> tuple[list[ReleaseCandidate], ReleaseDecision]:
    """Find what the new files lose or disclose, and decide whether they go out."""
    share, pairs = ExportSettings.of(run.settings).hold_above, zip(build.spec.products, files, strict=True)
    earlier = run.locate(request.last_release) if request.last_release else None
    neighbours = neighbours_of(run, files[0].file)
    every = (ReleaseCandidate(build, product, file, share, earlier, neighbours) for product, file in pairs)
    candidates = [candidate for candidate in every if candidate.built or candidate.last]
    items = run.ledger.items([candidate.item for candidate in candidates])
    return candidates, decide(candidates, items, strict=request.strict, force=request.force)


def _carry_out(
    run: Run, request: ExportRequest, candidates: list[ReleaseCandidate], decision: ReleaseDecision
) -> BlockedError | None:
    publisher = Publisher(run.ledger, run.summary)
    if decision is ReleaseDecision.BLOCK:
        return publisher.block(candidates)
    if decision is ReleaseDecision.HOLD_BACK:
        return publisher.hold_back(candidates, is_scheduled=request.scheduled)
    number = next_release_number(candidates)
    for candidate in candidates:
        if decision is ReleaseDecision.PUBLISH_BY_FORCE:
            publisher.record_force(candidate)
        release = publish_file(candidate, number)
        candidate.published.prune(release, ExportSettings.of(run.settings).keep_releases)
        publisher.record_release(candidate, release)
    return publisher.check_other_products(candidates)


@task("publish")
def publish_file(candidate: ReleaseCandidate, number: int) -> Release:
    """Replace the published file, and keep the one that it replaces."""
    return put_in_place(candidate, number)


def is_on_hold(run: Run, ids: list[str]) -> bool:
    """Return whether a person has put one of these Items on hold. The summary names each."""
    held = [ON_HOLD.about(item.id) for item in run.ledger.items(ids).values() if item.held]
    run.summary.findings += held
    return bool(held)


@contextmanager
def failure_recorded(run: Run, items: list[str]) -> Iterator[None]:
    """Give the Items an event if the work fails."""
    messages = []
    try:
        yield
    except Exception as error:
        messages.append(Fault.of(error).message)
        raise
    finally:
        if messages or run.summary.failures:
            failure = IdempotentEvent(EXPORTED, report_json("".join(messages), run.summary.failures), FAILURE)
            run.ledger.update([ItemUpdate(item, [EXPORT], new_events=[failure]) for item in items])

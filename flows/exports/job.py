"""The flow of one DiSSCo export job. The command posts `running` and `failed` around it."""

from dataclasses import replace

from flows.exports.building import build_products
from flows.exports.preparing import with_sensitivity
from flows.exports.publishing import failure_recorded
from flows.exports.requests import JobRequest
from flows.runtime.locations import prepare_outputs
from flows.runtime.orchestration import flow, task
from flows.runtime.run import Run, start_run
from tasks.common.errors import BlockedError, StackroomError
from tasks.common.storage import Location
from tasks.common.summary import Summary
from tasks.exports import findings
from tasks.exports.assembly.build import Build, BuiltFile
from tasks.exports.assembly.scratch import Scratch
from tasks.exports.dissco.backend import Backend
from tasks.exports.dissco.contract import DisscoJob, stored_eml
from tasks.exports.dissco.variables import JobVariables
from tasks.exports.metadata import eml
from tasks.exports.metadata.gathering import metadata_from_settings, with_schemas
from tasks.exports.metadata.product_metadata import ProductMetadata
from tasks.exports.releases.private_folder import private_root
from tasks.exports.releases.release import EXPORT, EXPORTED
from tasks.exports.settings import ExportSettings
from tasks.exports.sources.search import SearchSource
from tasks.exports.spec import ExportSpec
from tasks.items.model import IdempotentEvent, ItemUpdate, report_json


@flow(name="export-job")
def export_job(request: JobRequest) -> Summary:
    """Run the job that DiSSCo's exporter backend describes in the environment."""
    with start_run("export-job", request) as run:
        variables = JobVariables()
        job, backend = DisscoJob.of(variables, run.settings), Backend.of(variables)
        item, spec = f"{EXPORT}/job/{job.id}", ExportSpec((job.product,), job.target, job.where)
        spec = with_sensitivity(spec, ExportSettings.of(run.settings), run.locate)
        run.ledger.put(item, [EXPORT], {"product": job.product.name, "where": [*map(str, job.where)]})
        with failure_recorded(run, [item]):
            metadata = _metadata_of(run, job, spec, variables)
            prepare_outputs(run.summary, job.destination()[0].parent.parent, create=True)
            # No work is done in the job's bucket: it is public, and DiSSCo's policy allows no delete there.
            named, shared = ExportSettings.of(run.settings).scratch, private_root(run.settings, run.locate)
            scratch = Scratch.choose(
                run.settings, run.locate(named) if named else None, job.work, shared, job.id
            )
            with build_products(run, SearchSource(job.server), spec, metadata, scratch) as build:
                if build is not None:
                    _refuse_doubts(build)
                    built = build.files.get(job.product)
                    link = _deliver(run, job, backend, built)
                    report = report_json(link=link, **(built.report() if built else {}))
                    run.ledger.update([ItemUpdate(item, new_events=[IdempotentEvent(EXPORTED, report)])])
    return run.summary


def _metadata_of(run: Run, job: DisscoJob, spec: ExportSpec, variables: JobVariables) -> ProductMetadata:
    settings = ExportSettings.of(run.settings)
    metadata = metadata_from_settings(spec, settings)
    if job.source_system is not None:
        metadata = replace(metadata, given_eml=(document := fetch_eml(variables, job.source_system)))
        try:
            metadata = replace(metadata, about=eml.read(document))
        except ValueError as error:
            detail = f"Its EML was included as it is, but {error}."
            run.summary.findings.append(findings.UNREADABLE_EML.about(job.source_system, detail))
    return with_schemas(metadata, spec, settings, run.locate, run.summary.notes.append)


def _refuse_doubts(build: Build) -> None:
    """Fail a job that may show a sensitive place, since a job has no release that could be held back."""
    if build.files and build.spec.has_darwin_core and build.doubts:
        raise BlockedError(findings.MAY_REVEAL_PLACES.meaning, findings.PROTECTION_IN_DOUBT.remedy)


def _deliver(run: Run, job: DisscoJob, backend: Backend, built: BuiltFile | None) -> str | None:
    """Upload the file, if any record matched, and give the backend its link."""
    if built is None:
        report_completed(backend, None)
        return None
    target, link = job.destination()
    is_new = not was_uploaded(target)
    try:
        upload(built, target)
        report_completed(backend, link)
    except BaseException:
        if is_new:
            _take_back(target, run.summary)
        raise
    run.summary.notes.append(f"{link} is published.")
    return link


def _take_back(target: Location, summary: Summary) -> None:
    """Delete an upload that nobody was told of, or else say that it stays."""
    try:
        if target.exists():
            target.delete()
    except StackroomError as error:
        summary.notes.append(f"{target} may be left in the bucket, with no link to it. {error.message}")


@task("fetch the EML")
def fetch_eml(variables: JobVariables, source_system: str) -> bytes:
    """Read a source system's EML from DiSSCo's database."""
    return stored_eml(variables, source_system)


@task("look for an earlier upload")
def was_uploaded(target: Location) -> bool:
    """Return whether an earlier try left a file. That stays, since its link may be in someone's mail."""
    return target.exists()


@task("upload")
def upload(built: BuiltFile, target: Location) -> None:
    """Copy the file to the job's bucket."""
    with built.path.open("rb") as file:
        target.write(file)


@task("tell the backend")
def report_completed(backend: Backend, link: str | None) -> None:
    """Tell the backend that the job is done. It has no link if no record matched."""
    backend.completed(link)

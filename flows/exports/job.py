"""The flow of one DiSSCo export job. The command posts `running` and `failed` around it."""

from contextlib import suppress
from functools import partial

from flows.exports.building import Building, Built, Scratch
from flows.exports.metadata import metadata_for
from flows.exports.publishing import failure_recorded
from flows.exports.reading import FromSearch
from flows.exports.requests import JobRequest
from flows.runtime.locations import prepare_outputs
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from tasks.common.errors import StackroomError
from tasks.common.storage import Location
from tasks.common.summary import Summary
from tasks.exports import eml, findings
from tasks.exports.backend import Backend
from tasks.exports.contract import Job, stored_eml
from tasks.exports.mapper import Recipe
from tasks.exports.releases import EXPORT, EXPORTED
from tasks.exports.variables import Variables
from tasks.items.model import Happening, Update, report_json


@flow(name="export-job")
def export_job(request: JobRequest) -> Summary:
    """Runs the job that DiSSCo's exporter backend describes in the environment."""
    with start_run("export-job", request) as run:
        given = Variables()
        job, backend = Job.of(given, run.settings), Backend.of(given)
        item, recipe = f"{EXPORT}/job/{job.id}", Recipe((job.product,), job.target, job.where)
        content = {"product": job.product.name, "where": [*map(str, job.where)]}
        run.task("open the ledger", lambda: run.ledger).put(item, [EXPORT], content)
        with failure_recorded(run, [item]):
            metadata = metadata_for(run, recipe, *_source_system_eml(run, job, given))
            prepare_outputs(run.summary, bucket := job.destination()[0].parent.parent, create=True)
            scratch = Scratch.choose(run, None, job.work, bucket, job.id)
            with Building(run, recipe, metadata, scratch, FromSearch(run, job.server)).files() as built:
                link = _deliver(run, job, backend, built[0]) if built else None
                if not built:
                    run.task("tell the backend", partial(backend.completed, None))
                report = report_json(link=link, **(built[0].report() if built else {}))
            run.ledger.update([Update(item, happenings=[Happening(EXPORTED, report)])])
    return run.summary


def _source_system_eml(run: Run, job: Job, given: Variables) -> tuple[bytes | None, eml.About]:
    if job.source_system is None:
        return None, eml.About()
    data = run.task("fetch the EML", partial(stored_eml, given, job.source_system))
    try:
        return data, eml.read(data)
    except ValueError as error:
        run.summary.findings.append(
            findings.UNREADABLE_EML.about(job.source_system, f"Its EML was included as it is, but {error}.")
        )
        return data, eml.About()


def _deliver(run: Run, job: Job, backend: Backend, built: Built) -> str:
    target, link = job.destination()
    # The link of an earlier try may be in someone's mail.
    is_new = not run.task("look for an earlier upload", target.exists)
    try:
        run.task("upload", partial(_upload, built, target))
        run.task("tell the backend", partial(backend.completed, link))
    except BaseException:
        if is_new:
            with suppress(StackroomError):
                target.delete()
        raise
    run.summary.notes.append(f"{link} is published.")
    return link


def _upload(built: Built, target: Location) -> None:
    with built.path.open("rb") as file:
        target.write(file)

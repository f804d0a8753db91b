"""The flows that help before delivery: `stackroom builder check` and `template`."""

from collections.abc import Sequence

from flows.builder.requests import PackageCheckRequest, TemplateRequest
from flows.builder.site import open_site
from flows.builder.workers import ExecutorWorkers
from flows.runtime.orchestration import flow, task
from flows.runtime.retries import NO_RETRY
from flows.runtime.run import Run, start_run
from tasks.builder import findings
from tasks.builder.intake.inbound import FoundPackage, packages_at
from tasks.builder.intake.precheck import check_before_delivery
from tasks.builder.intake.sheets import precheck, template
from tasks.builder.intake.sheets.batches import Batch
from tasks.builder.intake.sheets.register import Register
from tasks.builder.library import find_library
from tasks.builder.settings import BuilderSettings
from tasks.common.errors import UsageError
from tasks.common.findings import Finding
from tasks.common.storage import Location
from tasks.common.summary import Summary


@flow(name="builder-check")
def check_package(request: PackageCheckRequest) -> Summary:
    """List every fault that would fail a package, and every warning. Each image is decoded."""
    with start_run("builder-check", request) as run:
        place, folder = (
            run.locate(request.package),
            request.schemas or BuilderSettings.of(run.settings).schemas,
        )
        schemas = run.locate(folder) if folder else None
        batches, packages = precheck.batches_at(place)
        packages = packages if batches else packages_at(place)
        if not (packages or batches):
            raise UsageError(
                f"There is no package at {place}.",
                "Give a package's folder, a folder of packages, or one with a metadata sheet.",
            )
        if packages:
            run.summary.count(packages=len(packages), faults=0, warnings=0)
            _check(run, packages, schemas)
        if batches:
            _check_batches(run, batches, _register_of(run, request))
    return run.summary


def _register_of(run: Run, request: PackageCheckRequest) -> Register | None:
    """Return the rows of the library, if one is named or set, and has been begun."""
    settings = BuilderSettings.of(run.settings)
    if request.library or (settings.is_set_up and find_library(settings, None, run.locate).identity()):
        site = open_site(run, request, create=False)
        return Register(site.library, site.catalogue)
    return None


@task("check metadata sheets", retry=NO_RETRY)
def _check_batches(run: Run, batches: Sequence[Batch], register: Register | None) -> None:
    """Check each sheet and the files of its rows, and add what each row would become to the summary."""
    settings, workers = BuilderSettings.of(run.settings), ExecutorWorkers(run.executor)
    # The packages that lie among them share their table.
    run.summary.rows[:] = map(precheck.as_a_row, run.summary.rows)
    for batch in batches:
        rows, found = precheck.check_batch(batch, register, settings, workers)
        run.summary.count(rows=len(rows))
        run.summary.rows += rows
        _add(run.summary, found)
    if register is None and any(row.get("files") == 0 for row in run.summary.rows):
        run.summary.notes.append("A row without files may correct an item. Give --library to see if it does.")


def _add(summary: Summary, found: Sequence[Finding]) -> list[Finding]:
    """Add findings to the summary, and return the faults among them."""
    faults = findings.faults(found)
    # Faults give exit status 1, so that a vendor's script can stop on them.
    summary.failures += faults
    summary.findings += [finding for finding in found if not findings.faults([finding])]
    summary.count(faults=len(faults), warnings=len(found) - len(faults))
    return faults


@task("check packages", retry=NO_RETRY)
def _check(run: Run, packages: Sequence[FoundPackage], schemas: Location | None) -> None:
    """Check each package, and add what was found to the summary."""
    settings, workers = BuilderSettings.of(run.settings), ExecutorWorkers(run.executor)
    for one in packages:
        package, found = check_before_delivery(one, schemas, settings, workers)
        faults = _add(run.summary, found)
        run.summary.rows.append(
            {
                "package": package.name,
                "class": package.package_class.value,
                "files": len(package.files),
                "result": "would be refused" if faults else "ready to deliver",
            }
        )


@flow(name="builder-template")
def write_template(request: TemplateRequest) -> Summary:
    """Write a metadata sheet to fill in, with a row for each folder or file. None is ever replaced."""
    with start_run("builder-template", request) as run:
        sheet, rows = template.write_template(run.locate(request.folder), as_csv=request.csv)
        run.summary.count(rows=rows)
        run.summary.notes.append(
            f"Fill in {sheet}: each row needs a title, and open or closed under access."
            " Then run `stackroom builder check` on its folder."
        )
    return run.summary

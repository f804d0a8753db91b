"""The flow of `stackroom builder check`."""

from collections.abc import Sequence

from flows.builder.requests import PackageCheckRequest
from flows.builder.workers import ExecutorWorkers
from flows.runtime.orchestration import flow, task
from flows.runtime.retries import NO_RETRY
from flows.runtime.run import Run, start_run
from tasks.builder import findings
from tasks.builder.intake.inbound import FoundPackage, packages_at
from tasks.builder.intake.precheck import check_before_delivery
from tasks.builder.settings import BuilderSettings
from tasks.common.errors import UsageError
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
        if not (packages := packages_at(place)):
            raise UsageError(
                f"There is no package at {place}.", "Give a package's folder, or a folder of packages."
            )
        run.summary.count(packages=len(packages), faults=0, warnings=0)
        _check(run, packages, schemas)
    return run.summary


@task("check packages", retry=NO_RETRY)
def _check(run: Run, packages: Sequence[FoundPackage], schemas: Location | None) -> None:
    """Check each package, and add what was found to the summary."""
    settings, workers = BuilderSettings.of(run.settings), ExecutorWorkers(run.executor)
    for one in packages:
        package, found = check_before_delivery(one, schemas, settings, workers)
        faults = findings.faults(found)
        # Faults give exit status 1, so that a vendor's script can stop on them.
        run.summary.failures += faults
        run.summary.findings += [finding for finding in found if not findings.faults([finding])]
        run.summary.count(faults=len(faults), warnings=len(found) - len(faults))
        run.summary.rows.append(
            {
                "package": package.name,
                "class": package.package_class.value,
                "files": len(package.files),
                "result": "would be refused" if faults else "ready to deliver",
            }
        )

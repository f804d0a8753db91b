"""Checks packages before delivery, by the rules that a poll applies. It changes nothing."""

from flows.builder.crew import Crew
from flows.builder.requests import PackageCheckRequest
from flows.runtime.orchestration import flow
from flows.runtime.run import start_run
from tasks.builder import findings, gathering, handling, making
from tasks.builder.inbound import packages_at
from tasks.builder.settings import BuilderSettings
from tasks.builder.validation import in_order, read_package
from tasks.common.errors import UsageError
from tasks.common.summary import Summary


@flow(name="builder-check")
def check_package(request: PackageCheckRequest) -> Summary:
    """Lists every fault that would fail a package, and every warning. Each image is decoded."""
    with start_run("builder-check", request) as run:
        settings, place, crew = (
            BuilderSettings.of(run.settings),
            run.locate(request.package),
            Crew(run, lambda: ""),
        )
        schemas = run.locate(text) if (text := request.schemas or settings.schemas) else None
        if not (packages := packages_at(place)):
            raise UsageError(
                f"There is no package at {place}.", "Give a package's folder, or a folder of packages."
            )
        run.summary.count(packages=len(packages), faults=0, warnings=0)
        for name, location, checksums, of_its_batch in packages:
            package = read_package(location, name, schemas, has_later_volumes=lambda bibid: False)
            package.stated.checksums.extend(checksums)
            package.stated.faults.extend(of_its_batch)
            if package.lacks_metadata:
                kind = findings.NO_METS if package.key else findings.NO_SUCH_ITEM
                package.findings.append(
                    kind.about(name, "" if package.key else "It has no METS, and its name is no item's.")
                )
            files = gathering.examine_package(package, settings, True, crew, thorough=True)
            found = handling.located(in_order([*package.findings, *making.notes_on(files)]), name)
            faults = findings.faults(found)
            # Faults give exit status 1, so that a vendor's script can stop on them.
            run.summary.failures += faults
            run.summary.findings += [finding for finding in found if not findings.faults([finding])]
            run.summary.count(faults=len(faults), warnings=len(found) - len(faults))
            run.summary.rows.append(
                {
                    "package": name,
                    "class": package.package_class.value,
                    "files": len(package.files),
                    "result": "would be refused" if faults else "ready to deliver",
                }
            )
    return run.summary

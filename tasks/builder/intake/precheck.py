"""Checks a package before it is delivered, by the rules that a poll applies. It changes nothing."""

from tasks.builder import findings
from tasks.builder.derivatives import making
from tasks.builder.files import gathering
from tasks.builder.findings import in_order, located
from tasks.builder.intake.inbound import FoundPackage
from tasks.builder.intake.package import Package
from tasks.builder.intake.readers import read_package
from tasks.builder.settings import BuilderSettings
from tasks.builder.workers import Workers
from tasks.common.findings import Finding
from tasks.common.storage import Location


def check_before_delivery(
    found: FoundPackage, schemas: Location | None, settings: BuilderSettings, workers: Workers
) -> tuple[Package, list[Finding]]:
    """Return a package with all its faults and warnings. Every image is decoded."""
    name = found.name
    package = read_package(found.location, name, schemas, only=found.files)
    package.stated.checksums.extend(found.checksums)
    package.stated.faults.extend(found.faults)
    if package.lacks_metadata and package.key:
        package.findings.append(findings.NO_METS.about(name))
    elif package.lacks_metadata:
        package.findings.append(
            findings.NO_SUCH_ITEM.about(name, "It has no METS, and its name is no item's.")
        )
    files = gathering.examine_package(package, settings, True, workers, thorough=True)
    return package, located(in_order([*package.findings, *making.notes_on(files)]), name)

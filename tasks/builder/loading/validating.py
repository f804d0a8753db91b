"""Examines the files of a package before anything is made from them."""

from typing import NoReturn

from tasks.builder import findings
from tasks.builder.files import gathering
from tasks.builder.files.inventory import Archiving
from tasks.builder.intake.package import Package, delivered_files
from tasks.builder.intake.processing import ClaimedPackage
from tasks.builder.intake.validation import infections
from tasks.builder.loading.inputs import LoadContext, RefusedError, ValidPackage


def validate(context: LoadContext, claimed: ClaimedPackage, package: Package) -> ValidPackage:
    """Return a package whose files are sound. Raises RefusedError if they are not."""
    # Before any parser is given them.
    files = (
        {name: file.location for name, file in delivered_files(claimed.location, claimed.name).items()}
        if context.clamd
        else {}
    )
    if infected := infections(context.clamd, files, context.workers):
        raise RefusedError([*infected, *package.findings])
    delivered = _examine(context, claimed, package, thorough=False)
    if findings.faults(package.findings):
        refuse(context, claimed, package)
    return delivered


def refuse(context: LoadContext, claimed: ClaimedPackage, package: Package) -> NoReturn:
    """Raise RefusedError for a package that has a fault, with all its other faults too."""
    _examine(context, claimed, package, thorough=True)
    raise RefusedError(package.findings)


def _examine(context: LoadContext, claimed: ClaimedPackage, package: Package, thorough: bool) -> ValidPackage:
    rules = claimed.folder.rules
    files = gathering.examine_package(
        package, context.library.settings, rules.perform_checksum, context.workers, thorough
    )
    received = files.pop(package.mets_name, None)
    found, rights = tuple(package.findings), tuple(package.stated.access)
    return ValidPackage(files, package.mets, received, Archiving.of(rules), found, rights, package.row_change)

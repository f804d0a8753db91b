"""Completes the package of a row."""

from dataclasses import replace
from datetime import date

from tasks.builder import findings, names
from tasks.builder.catalogue.volume import Volume
from tasks.builder.intake.package import Package
from tasks.builder.intake.sheets.access import notes_on_row_access, row_access
from tasks.builder.intake.sheets.describing import mets_of, warnings_of
from tasks.builder.intake.sheets.records import RowRecord, read_record
from tasks.common.findings import Finding
from tasks.common.storage import Entry


def describe_by_row(package: Package, file: Entry) -> None:
    """Describe a package by the record of a row that is among its files. The item keeps that, unserved."""
    package.files = {name: one for name, one in package.files.items() if one != file} | {names.ROW: file}
    package.findings[:] = [one for one in package.findings if one.subject != names.DELIVERED_ROW]
    if (row := read_record(file.location)) is None:
        message = "It is damaged. Take it out, and deliver the files with their sheet again."
        package.findings.append(findings.BAD_ROW.about(file.name, message))
    elif not package.key or row.item != str(package.key):
        package.findings.append(findings.NAME_MISMATCH.about(file.name, f"The row is for {row.item!r:.40}."))
    else:
        describe(package, row)


def describe(package: Package, row: RowRecord) -> None:
    """Give a package the METS of a row, and what is wrong with the two together."""
    assert package.key
    today = date.today()
    package.row, package.mets = row, mets_of(row, package.key, today)
    package.package_class = package.mets.package_class
    package.findings += warnings_of(row, today)
    if row.has_files and all(map(names.is_record, package.files)):
        package.findings.append(findings.ROW_FILES_MISSING.about(row.label, "It has no files to show."))
    for name in package.files:
        if names.is_mets(name) or names.is_misnamed_mets(name):
            package.findings.append(findings.SEVERAL_METS.about(name, "A row describes the item too."))


def notes_if_unchanged(row: RowRecord, loaded: RowRecord | None, volume: Volume) -> list[Finding] | None:
    """Return what there is to say of a row that would change nothing in its item. None if it would."""
    if not (loaded and row.says_the_same(loaded)):
        return None
    today, after = date.today(), replace(volume)
    asked, _ = row_access(row, today)
    if row.states_access:
        after.lift_row_limits()
    after.narrow_to(asked if asked.embargo_until > today.isoformat() else replace(asked, embargo_until=""))
    if (after.visibility, after.embargo_until) != (volume.visibility, volume.embargo_until):
        return None
    return [*warnings_of(row, today), *notes_on_row_access(volume, after, asked, today)]

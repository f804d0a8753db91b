"""Gathers the files of an item's next version: those it has, those delivered, and those still to be made."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from tasks.builder import findings, names
from tasks.builder.derivatives.planning import plan_derivatives
from tasks.builder.files.examining import ExaminedFile, FileToExamine, count_pages, examine
from tasks.builder.files.inventory import SCREENING, Arrival, File, Inventory
from tasks.builder.files.resource_folder import ResourceFolder
from tasks.builder.intake.package import Package
from tasks.builder.intake.validation import file_faults
from tasks.builder.mets.structure import FileNames
from tasks.builder.settings import BuilderSettings
from tasks.builder.workers import Workers
from tasks.common.findings import Finding
from tasks.common.storage import Entry, LocalLocation

_ITEM = "the item"


def _time(entry: Entry) -> int | None:
    """S3 lists the time of the last copy, which says nothing of a file's age."""
    return None if entry.tag else entry.modified


def examine_package(
    package: Package, settings: BuilderSettings, checksums: bool, workers: Workers, thorough: bool
) -> dict[str, File]:
    """Examine a package's files and return them. What is wrong with them joins its findings.

    A package that plainly has too many pages is not examined, since that would take minutes.
    """
    if any((one.code, one.subject) == (findings.OVER_LIMIT.code, _ITEM) for one in package.findings):
        return {}
    if faults := too_many_pages(_least_pages(package, settings, workers, thorough), settings):
        package.findings += faults
        return {}
    subjects = package.subjects(checksums)
    results = workers.map(partial(examine, settings, thorough), subjects)
    seen = {subject.name: one for subject, one in zip(subjects, results, strict=True)}
    files = {name: _file(package.files[name], one, Arrival.DELIVERED) for name, one in seen.items()}
    parts = {name: file for name, file in files.items() if not names.is_mets(name)}
    plan = plan_derivatives(parts, (), settings.model_copy(update={"ocr": True, "convert_office": True}))
    package.findings += [one.finding for one in results if one.finding]
    package.findings += [
        *file_faults(package, seen, plan.outputs, checksums),
        *too_many_pages(plan.pages, settings),
    ]
    return files


def _least_pages(package: Package, settings: BuilderSettings, workers: Workers, thorough: bool) -> int:
    """Count a package's pages by its files' names and its TIFFs' headers.

    On S3 a header costs a download, which pays only if the pages would then be decoded.
    """
    images = [name for name in package.files if names.is_page_image(name) and not names.is_record(name)]
    pages = dict.fromkeys(map(names.page_stem, images), 1)
    if (thorough or isinstance(package.location, LocalLocation)) and len(pages) <= settings.most_pages:
        tiffs = [name for name in images if names.extension(name) in names.TIFFS]
        counts = workers.map(partial(count_pages, settings), [package.files[name].location for name in tiffs])
        # Of two TIFFs of one name, the shorter.
        pages |= sorted(zip(map(names.page_stem, tiffs), counts, strict=True), reverse=True)
    return sum(pages.values())


def too_many_pages(pages: int, settings: BuilderSettings) -> list[Finding]:
    """Return a fault if an item would have more pages than the limit."""
    message = f"It has at least {pages:,} pages, and builder.most_pages is {settings.most_pages:,}."
    return [findings.OVER_LIMIT.about(_ITEM, message)] if pages > settings.most_pages else []


def _file(entry: Entry, seen: ExaminedFile, arrival: Arrival) -> File:
    return File(entry.location, seen.facts, arrival, _time(entry), seen.needs_cleaning)


def examine_resource_folder(
    live: ResourceFolder, replaced: FileNames, settings: BuilderSettings, workers: Workers, trust: bool
) -> tuple[dict[str, File], list[Finding]]:
    """Return the files of a resource folder that are not `replaced`, and what is wrong with them.

    Without `trust` every file is read again, since an upload can keep an old file's size and time.
    """
    known = live.inventory.files
    parts = [name for name in live.entries if names.is_content(name) and not replaced.get(name)]
    files = {
        name: File(live.entries[name].location, known[name])
        for name in parts
        if trust and live.is_unchanged(name) and known[name].screened >= SCREENING
    }
    subjects = [
        FileToExamine(name, live.entries[name].location, (), known.get(name))
        for name in parts
        if name not in files
    ]
    results = workers.map(partial(examine, settings, False), subjects)
    for subject, seen in zip(subjects, results, strict=True):
        arrival = Arrival.KNOWN if subject.known and seen.facts.md5 == subject.known.md5 else Arrival.UPLOADED
        files[subject.name] = _file(live.entries[subject.name], seen, arrival)
    return files, [seen.finding for seen in results if seen.finding]


def as_known(delivered: Mapping[str, File], inventory: Inventory) -> dict[str, File]:
    """Return the delivered files, with those that are sent again unchanged marked as needing no work."""
    known, files = inventory.archived | inventory.files, dict(delivered)
    for name, file in delivered.items():
        if (old := known.get(name)) and old.md5 == file.facts.md5:
            facts = (
                old
                if old.screened >= SCREENING
                else replace(file.facts, source=old.source, deposit=old.deposit)
            )
            files[name] = replace(file, facts=facts, arrival=Arrival.KNOWN)
    return files

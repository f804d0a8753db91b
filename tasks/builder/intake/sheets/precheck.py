"""Checks a batch before it is delivered, and says what each row would become. It changes nothing."""

from dataclasses import replace
from datetime import date

from tasks.builder import findings, names
from tasks.builder.derivatives import making
from tasks.builder.files import gathering
from tasks.builder.identifiers import FIRST_VID, Key, key_in_path
from tasks.builder.intake.checksums import bags
from tasks.builder.intake.checksums.batches import BatchChecksums
from tasks.builder.intake.checksums.verifying import read_checksums
from tasks.builder.intake.inbound import FoundPackage, find_deliveries
from tasks.builder.intake.readers import DeliveredFolder
from tasks.builder.intake.sheets.access import row_access
from tasks.builder.intake.sheets.assigning import DEFAULT_PREFIX, settle_rows
from tasks.builder.intake.sheets.batches import Batch, checksum_files, find_batches
from tasks.builder.intake.sheets.describing import title_of, type_of
from tasks.builder.intake.sheets.packages import describe
from tasks.builder.intake.sheets.planning import BatchPlan, PlannedRow, plan_batch
from tasks.builder.intake.sheets.progress import Progress
from tasks.builder.intake.sheets.records import RowRecord
from tasks.builder.intake.sheets.register import Register
from tasks.builder.intake.sheets.values import several
from tasks.builder.mets.access import PRIVATE
from tasks.builder.mets.restrictions import quoted, restrictions
from tasks.builder.settings import BuilderSettings
from tasks.builder.workers import Workers
from tasks.common.findings import Finding
from tasks.common.storage import Entry, Location
from tasks.common.summary import Row

_ANY_KEY = Key(f"{DEFAULT_PREFIX}000000", FIRST_VID)
_HEADINGS = (
    "sheet",
    "row",
    "folder or file",
    "files",
    "title",
    "date",
    "type",
    "access",
    "collection",
    "result",
)


def batches_at(place: Location) -> tuple[list[Batch], list[FoundPackage]]:
    """Return the batches in a folder, or the one of a sheet, with the packages that lie among them."""
    folder = place.parent if names.is_sheet(place.name) and place.exists() else place
    files = [] if folder.exists() or key_in_path(str(folder).split("/")) else folder.walk()
    if not any(names.is_sheet(file.name) for file in files) or _is_one_package(folder, files):
        return [], []
    deliveries, _ = find_deliveries(files)
    batches, strays = find_batches(files, deliveries)
    stated = BatchChecksums(files, checksum_files(batches, strays))
    return batches, [
        FoundPackage(
            one.name,
            folder / one.path if one.path else one.files[0].location,
            stated.about(one.path),
            stated.above(one.path),
        )
        for one in deliveries
    ]


def _is_one_package(folder: Location, files: list[Entry]) -> bool:
    inside = [file._replace(relative=f"{folder.name}/{file.relative}") for file in files]
    return [one.path for one in find_deliveries(inside)[0]] == [folder.name]


def check_batch(
    batch: Batch, register: Register | None, settings: BuilderSettings, workers: Workers
) -> tuple[list[Row], list[Finding]]:
    """Return what each row would become, and all faults and warnings. Every image is decoded."""
    if findings.faults(found := list(batch.sheet.findings)):
        return [], found
    plan, shown = plan_batch(batch, with_checksums=True), []
    found += [*plan.sheet_faults(), *plan.unnamed_findings()]
    found += [row.package_note for row in plan.rows if row.is_for_a_package]
    for row, record in settle_rows(plan, plan.rows, register, Progress()):
        own = [*row.faults, *_check_row(plan, row, record, settings, workers)]
        found += own
        shown.append(_shown(row, record, own))
    return shown, found


def _check_row(
    plan: BatchPlan, row: PlannedRow, record: RowRecord, settings: BuilderSettings, workers: Workers
) -> list[Finding]:
    files = {file.relative: file for file in row.files if not names.is_junk(file.relative)}
    # Its links have been looked for, so any of its files will do as its place.
    place = (row.files or plan.batch.sheets)[0].location
    stated, payload = read_checksums(files), bags.payload_folder(files)
    stated.checksums.extend(plan.checksums.about(row.folder, row.paths) if files else ())
    package = DeliveredFolder(str(_ANY_KEY), place, files, stated, None, bool, payload).new_package()
    describe(package, record)
    examined = gathering.examine_package(package, settings, True, workers, thorough=True) if files else {}
    found = [*package.findings, *making.notes_on(examined)]
    for wording in restrictions(package.mets) if package.mets else ():
        found.append(findings.RESTRICTED.about(row.row.subject, f"Its rights say {quoted(wording)}."))
    subject = row.row.subject
    return [
        one if one.subject == subject else replace(one, subject=f"{subject}: {one.subject}") for one in found
    ]


def as_a_row(package: Row) -> Row:
    """Return what `check` says of a package, under the headings that it has for a sheet's rows."""
    given = {"folder or file": package["package"], "files": package["files"], "result": package["result"]}
    return {heading: given.get(heading, "") for heading in _HEADINGS}


def _shown(row: PlannedRow, record: RowRecord, found: list[Finding]) -> Row:
    asked, _ = row_access(record, date.today())
    access = {PRIVATE: "closed", 0: "open"}.get(asked.visibility or 0, "campus")
    if access != "closed" and asked.embargo_until:
        access += f" from {asked.embargo_until}"
    if any(one.code == findings.RESTRICTED.code for one in found):
        access += ", after review"
    result = f"updates {row.key}" if row.key else "a new item" if row.files else "can only update an item"
    where = (record.sheet, record.row, record.path, len(row.files))
    what = (title_of(record), record.get("date"), type_of(record)[0], access)
    outcome = (
        "; ".join(several(record.get("collection"))),
        "would be refused" if findings.faults(found) else result,
    )
    return dict(zip(_HEADINGS, (*where, *what, *outcome), strict=True))

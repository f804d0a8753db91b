"""The flows that help to get records ready, and publish nothing: the check, and the starter mapping."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from flows.exports import preparing
from flows.exports.building import build_products
from flows.exports.public_folder import check_public_folder
from flows.exports.requests import CheckRequest, ColumnsRequest
from flows.runtime.locations import prepare_outputs
from flows.runtime.orchestration import flow, task
from flows.runtime.retries import NO_RETRY
from flows.runtime.run import Run, start_run
from tasks.common.errors import BlockedError, UsageError
from tasks.common.formats.tables import csv_bytes, csv_lines, workbook_bytes
from tasks.common.storage import Location, Write
from tasks.common.summary import Summary
from tasks.common.text import plural
from tasks.exports.assembly.build import Build
from tasks.exports.checks.product_review import CHANGE_COLUMNS
from tasks.exports.pages.check_report import check_report
from tasks.exports.products import ARCHIVE
from tasks.exports.releases.private_folder import CHANGES, FIXES
from tasks.exports.releases.published_file import put_table
from tasks.exports.releases.takeover import take_over
from tasks.exports.settings import ExportSettings
from tasks.exports.tabular.columns import HEADINGS
from tasks.exports.tabular.opening import opened
from tasks.exports.tabular.starter import known_headings, starter_mapping

REPORT = "report.html"


@flow(name="check-export")
def check_export(request: CheckRequest) -> Summary:
    """Check records as an export would, and write the fix list and a report. Nothing is published."""
    with start_run("export-check", request) as run:
        settings, out = ExportSettings.of(run.settings), run.locate(request.out)
        spec = preparing.spec_of(request, settings, run.locate)
        metadata = preparing.metadata_of(run, request, spec)
        source = preparing.open_source(request, spec, settings, run.locate)
        preparing.refuse_to_overwrite(run, request, [out / name for name in (REPORT, FIXES, CHANGES)])
        check_public_folder(run, [], private=[out])
        prepare_outputs(run.summary, out, create=True)
        first_note = len(run.summary.notes)  # those before it are about the run, and not the records
        scratch = preparing.scratch_for(run, request, out / REPORT)
        with (
            preparing.locked(run, [out / REPORT]),
            build_products(run, source, spec, metadata, scratch) as build,
        ):
            failed = write_reports(run, request, build, scratch.work, first_note) if build else 0
        if failed and request.strict:
            raise BlockedError(f"{plural(failed, 'check')} failed.", f"Work through {out / FIXES}.")
    return run.summary


@task("write the reports", NO_RETRY)
def write_reports(run: Run, request: CheckRequest, build: Build, work: Path, first_note: int) -> int:
    """Write the fix list, the changes of identifiers and the report. Return how many checks failed."""
    out, notes = run.locate(request.out), run.summary.notes
    if (built := build.files.get(ARCHIVE)) is None:
        raise BlockedError(
            "No record matches, so there is nothing to check.", "Check the source and the conditions."
        )
    review = built.assembly.review
    run.summary.counts["checked"] = run.summary.counts.pop("exported")
    run.summary.rows.clear()
    put_table(out / FIXES, review.fix_columns, review.fix_lines(), work)
    if request.last_release:
        changes = take_over(run.locate(request.last_release), review, build.hidden, work).changes
        put_table(out / CHANGES, CHANGE_COLUMNS, csv_lines(review.changes()), work)
        notes.append(f"Since {request.last_release}: {changes}. See {out / CHANGES}.")
    problems = plural(sum(review.problems.values()), "problem")
    named = "the query" if request.query else request.table or request.specimens or "the index"
    (out / REPORT).write_bytes(
        check_report(built, run.summary.counts, notes[first_note:], named.rpartition("/")[2])
    )
    notes.append(f"{out / FIXES} lists {problems}. The report is {out / REPORT}.")
    return review.failed_checks


@flow(name="export-columns")
def write_starter_mapping(request: ColumnsRequest) -> Summary:
    """Write a mapping of a table's columns, with guesses and sample values for a person to correct."""
    with start_run("export-columns", request) as run:
        out = run.locate(request.out)
        tables = preparing.tables_of(request, ExportSettings.of(run.settings), run.locate)
        check_public_folder(run, [], private=[out])
        with tempfile.TemporaryDirectory() as work, opened(tables, known_headings([]), Path(work)) as sheets:
            rows = starter_mapping(sheets)
        _create(out, [HEADINGS, *([*row.values()] for row in rows)])
        run.summary.count(
            columns=sum(bool(row["column"]) for row in rows),
            guessed=sum(row["note"].startswith("A guess") for row in rows),
            not_published=sum(not row["term"] for row in rows),
        )
        run.summary.notes.append(f"Correct {out} in a spreadsheet program, and then give it as --columns.")
    return run.summary


def _create(file: Location, rows: list[Sequence[str]]) -> None:
    try:
        file.write_bytes(
            workbook_bytes(rows) if file.name.lower().endswith(".xlsx") else csv_bytes(rows), Write.CREATE
        )
    except FileExistsError:
        raise UsageError(
            f"{file} exists, and may have your corrections.", "Give --out another name."
        ) from None

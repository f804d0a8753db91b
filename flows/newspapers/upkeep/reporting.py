"""The flows that only look: the three reports, and the reconciliation."""

from collections import Counter
from functools import partial

from flows.newspapers import inputs
from flows.newspapers.history import IssueLedger
from flows.newspapers.requests import ReconcileRequest, ReportRequest
from flows.runtime.locations import source_folder
from flows.runtime.old_stage import map_stage
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from tasks.common.formats.tables import csv_bytes
from tasks.common.storage import Entry, Location
from tasks.common.storage.markers import walk_source
from tasks.common.summary import Summary
from tasks.newspapers.naming.names import IssueKey, compact_date, is_pdf
from tasks.newspapers.packaging.fates import IGNORED
from tasks.newspapers.reports import folder_reports
from tasks.newspapers.reports.reconciliation import (
    FATES,
    Evidence,
    Fate,
    InputFile,
    Known,
    fate_of,
    settled_fates,
)
from tasks.newspapers.sorting.routing import Route, Router, day_of


@flow(name="newspapers-report")
def report(request: ReportRequest) -> Summary:
    """Lists the PDFs in a folder, audits them day by day, or prints their metadata and text."""
    with start_run("newspapers-report", request) as run:
        folder, days = source_folder(run.summary, run.locate(request.folder)), request.given_days
        found = run.task("list the PDFs", lambda: folder.walk(is_pdf))
        files = [file for file in found if (day := day_of(file.name)) is None or day in days]
        run.summary.count(found=len(found), in_range=len(files))
        for name, make in (("list", folder_reports.list_files), ("audit", folder_reports.statistical_audit)):
            if name in request.reports:
                catalogue = folder_reports.KnownTitles(
                    inputs.title_codes(run, request), inputs.supplements(run, request)
                )
                run.report(make(files, catalogue))
        if "metadata" in request.reports:
            read = partial(folder_reports.metadata_report, run.settings.pdf.reader)
            map_stage(
                run, "read", read, [file.location for file in files], lambda _, lines: run.report(lines)
            )
    return run.summary


@flow(name="newspapers-reconcile")
def reconcile(request: ReconcileRequest) -> Summary:
    """Says of every input file whether it is packaged, in review, a duplicate, ignored or still waiting."""
    with start_run("newspapers-reconcile", request) as run:
        ready, review = (
            source_folder(run.summary, inputs.required(run, request, name)) for name in ("ready", "review")
        )
        neighbours = inputs.known_folders(run, request, read="ready review records").verdict.neighbours
        evidence = Evidence(inputs.records_for(run, request, ready), review)
        files = run.task("list the input", lambda: _inputs(run, request, ready, review))
        fates: dict[Location, Fate] = {
            file.location: (
                IGNORED,
                "not in an issue's folder" if is_pdf(file.location.name) else "not a PDF",
            )
            for file in files
            if not file.routes
        }
        known: dict[IssueKey, Known] = {}
        groups = run.task(
            "read the decisions", partial(IssueLedger(run, neighbours).decided_unsorted_groups, review)
        ).values()
        issues = {route.issue for file in files for route in file.routes if route.issue}
        issues |= {issue for group in groups for _, issue in group.joined()}
        map_stage(run, "read the record", evidence.of_issue, sorted(issues), known.__setitem__)
        settled = settled_fates(groups, known)

        def take(file: InputFile, read: tuple[str, Fate | None]) -> None:
            fates[file.location] = fate_of(file, *read, known, settled)

        map_stage(run, "read the files", evidence.md5_and_copy, [file for file in files if file.routes], take)
        totals = Counter(fate for fate, _ in fates.values())
        run.summary.count(files=len(files), **{fate.replace(" ", "_"): totals[fate] for fate in FATES})
        run.summary.rows += [
            {"fate": fate, "file": str(file), "detail": why} for file, (fate, why) in fates.items()
        ]
        if request.out:
            run.summary.put_in_order()
            table = [("fate", "file", "detail"), *(tuple(row.values()) for row in run.summary.rows)]
            run.locate(request.out).write_bytes(csv_bytes(table))
    return run.summary


def _inputs(run: Run, request: ReconcileRequest, *outputs: Location) -> list[InputFile]:
    """The FTP folder's files, or the sorted folder's if that is the one that was named."""
    days, sorted_root = request.given_days, inputs.optional(run, request, "sorted")
    ftp = None if request.sorted and not request.ftp else inputs.optional(run, request, "ftp")
    source = source_folder(run.summary, ftp or sorted_root or inputs.required(run, request, "ftp"))
    ours = inputs.outside(source, sorted_root, *outputs)
    files = [file for file in walk_source(source) if not file.relative.startswith(ours)]
    if ftp is None:
        pairs = [(file, _sorted_route(file)) for file in files]
        return [
            InputFile(file.location, [route] if route and is_pdf(file.name) else [])
            for file, route in pairs
            if not (route and route.issue) or route.issue.day in days
        ]
    router = Router(inputs.title_codes(run, request).codes, inputs.supplements(run, request))
    return [
        InputFile(file.location, router.routes(file.name) if is_pdf(file.name) else [])
        for file in files
        if (day := day_of(file.name)) is None or day in days
    ]


def _sorted_route(file: Entry) -> Route | None:
    *folders, name = file.relative.split("/")
    day = compact_date(folders[0]) if len(folders) >= 2 else None
    return Route(str(issue := IssueKey(day, folders[1])), name, issue) if day else None

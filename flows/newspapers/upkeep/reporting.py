"""The flows that only look: the three reports, and the reconciliation."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from flows.newspapers.daily.listing import router_for
from flows.newspapers.inputs import Inputs
from flows.newspapers.publishers import for_each_publisher
from flows.newspapers.requests import ReconcileRequest, ReportRequest
from flows.runtime.locations import source_folder
from flows.runtime.orchestration import flow, task
from flows.runtime.run import Run, start_run
from tasks.common.errors import Fault
from tasks.common.formats.tables import csv_bytes
from tasks.common.storage import Entry, Location
from tasks.common.storage.markers import walk_source
from tasks.common.summary import Summary
from tasks.newspapers import layout
from tasks.newspapers.history.issue_ledger import IssueLedger
from tasks.newspapers.naming.names import IssueKey, is_pdf
from tasks.newspapers.naming.scheme import NamingScheme
from tasks.newspapers.reports import folder_reports
from tasks.newspapers.reports.reconciliation import (
    FATES,
    Evidence,
    Fate,
    InputFile,
    Known,
    fate_of,
    ftp_inputs,
    settled_fates,
    sorted_inputs,
    unrouted_fate,
)
from tasks.newspapers.review.unsorted import UnsortedGroup
from tasks.newspapers.review.unsorted_items import decided_groups
from tasks.newspapers.sorting.delivery import read_delivery


@flow(name="newspapers-report")
def report(request: ReportRequest) -> Summary:
    """Lists the PDFs in a folder, audits them day by day, or prints their metadata and text."""
    with start_run("newspapers-report", request) as run:
        inputs = Inputs.of(run, request)
        folder, days = source_folder(run.summary, run.locate(request.folder)), request.given_days
        found = _list_pdfs(folder, inputs.scheme)
        files = [
            file for file in found if (day := inputs.scheme.day_of(file.relative)) is None or day in days
        ]
        run.summary.count(found=len(found), in_range=len(files))
        for name, make in (("list", folder_reports.list_files), ("audit", folder_reports.statistical_audit)):
            if name in request.reports:
                titles = inputs.unchecked_titles()
                known_titles = folder_reports.KnownTitles(
                    titles, inputs.supplements(titles), inputs.scheme_for(titles)
                )
                run.report(make(files, known_titles))
        if "metadata" in request.reports:
            run.executor.expect(len(files))
            run.executor.run_batches(
                _read_metadata.bind(run),
                [file.location for file in files],
                on_result=lambda _, lines: run.report(lines),
            )
    return run.summary


@task("list the PDFs")
def _list_pdfs(folder: Location, scheme: NamingScheme) -> list[Entry]:
    """List the PDFs in a folder, at any depth and in zips."""
    zipped = read_delivery(folder, scheme, [], keep=lambda name: False).files
    return [*folder.walk(is_pdf), *(file for file in zipped if is_pdf(file.name))]


@task("read")
def _read_metadata(run: Run, batch: Sequence[Location]) -> list[list[str] | Fault]:
    """Read each PDF's metadata and text."""
    return run.executor.map(partial(folder_reports.metadata_report, run.settings.pdf.reader), batch)


@flow(name="newspapers-reconcile")
def reconcile(request: ReconcileRequest) -> Summary:
    """Says of every input file whether it is packaged, in review, a duplicate, ignored or still waiting."""
    with start_run("newspapers-reconcile", request) as run:
        for_each_publisher(run, request, partial(_reconcile, request))
        if request.out:
            run.summary.put_in_order()
            rows = run.summary.rows
            table = [
                tuple(rows[0]) if rows else ("fate", "file", "detail"),
                *(tuple(row.values()) for row in rows),
            ]
            run.locate(request.out).write_bytes(csv_bytes(table))
    return run.summary


def _reconcile(request: ReconcileRequest, inputs: Inputs) -> None:
    run = inputs.run
    ready, review = (inputs.source(name) for name in ("ready", "review"))
    neighbours = inputs.check_folders(read="ready review records").verdict.neighbours
    evidence = Evidence(inputs.records(ready), review)
    files = _list_input(inputs, request)
    fates = {file.location: unrouted_fate(file) for file in files if not file.routes}
    known: dict[IssueKey, Known] = {}
    groups = _read_decisions(inputs.history(neighbours), review, inputs.scheme)
    issues = {route.issue for file in files for route in file.routes if route.issue}
    issues |= {issue for group in groups for _, issue in group.joined()}
    run.executor.expect(len(issues))
    run.executor.run_batches(
        _read_record.bind(run).bind(evidence), sorted(issues), on_result=known.__setitem__
    )
    settled = settled_fates(groups, known)

    def note_fate(file: InputFile, read: tuple[str, Fate | None]) -> None:
        fates[file.location] = fate_of(file, *read, known, settled)

    routed = [file for file in files if file.routes]
    run.executor.expect(len(routed))
    run.executor.run_batches(_read_files.bind(run).bind(evidence), routed, on_result=note_fate)
    totals = Counter(fate for fate, _ in fates.values())
    run.summary.count(files=len(files), **{fate.replace(" ", "_"): totals[fate] for fate in FATES})
    run.summary.rows += [
        {"fate": fate, "file": str(file), "detail": why} for file, (fate, why) in fates.items()
    ]


@task("list the input")
def _list_input(inputs: Inputs, request: ReconcileRequest) -> list[InputFile]:
    """List the FTP folder's files, or the sorted folder's if that is the one that was named."""
    sorted_root = inputs.optional("sorted")
    ftp = None if request.sorted and not request.ftp else inputs.optional("ftp")
    source = source_folder(inputs.run.summary, ftp or sorted_root or inputs.required("ftp"))
    if ftp is None:
        ours = layout.roots_within(source, *inputs.not_input())
        files = [file for file in walk_source(source) if not file.relative.startswith(ours)]
        return sorted_inputs(files, request.given_days)
    delivery = read_delivery(source, inputs.scheme, inputs.not_input())
    router = router_for(inputs, inputs.unchecked_titles(), delivery.files)
    return ftp_inputs(delivery, router, request.given_days)


@task("read the decisions")
def _read_decisions(history: IssueLedger, review: Location, scheme: NamingScheme) -> list[UnsortedGroup]:
    """List the unsorted files in review, with the decisions about them."""
    return list(decided_groups(history, review, scheme).values())


@task("read the record")
def _read_record(run: Run, evidence: Evidence, batch: Sequence[IssueKey]) -> list[Known | Fault]:
    """Look up what packaging made of each issue's files."""
    return run.executor.map(evidence.of_issue, batch)


@task("read the files")
def _read_files(
    run: Run, evidence: Evidence, batch: Sequence[InputFile]
) -> list[tuple[str, Fate | None] | Fault]:
    """Checksum each file, and look for a copy of it in review."""
    return run.executor.map(evidence.md5_and_copy, batch)

"""Claims: what a publisher has not delivered whole."""

from collections.abc import Sequence
from datetime import date, datetime

from flows.newspapers.daily.listing import list_files, router_for
from flows.newspapers.inputs import Inputs
from flows.newspapers.requests import ClaimsRequest
from flows.runtime.locations import source_folder
from flows.runtime.orchestration import flow, task
from flows.runtime.run import start_run
from tasks.common.dates import DateRange
from tasks.common.formats.tables import csv_bytes
from tasks.common.processes.batches import in_threads
from tasks.common.summary import Summary
from tasks.newspapers.history.issue_items import is_in_review
from tasks.newspapers.history.packaging_record import IssueRecord
from tasks.newspapers.naming.names import IssueKey, is_pdf
from tasks.newspapers.reports import claims
from tasks.newspapers.reports.arrivals import LOOK_BACK
from tasks.newspapers.reports.claims import Claim
from tasks.newspapers.review.decisions import DECIDED, DecisionHistory
from tasks.newspapers.sheet.titles import Titles
from tasks.newspapers.sorting.left_behind import LeftBehind

_READERS = 16


@flow(name="newspapers-claims")
def write_claims(request: ClaimsRequest) -> Summary:
    """Lists a publisher's missing and damaged issues, pages and files, as CSV and as a letter."""
    with start_run("newspapers-claims", request) as run:
        inputs = Inputs.of_one(run, request)
        inputs.source("ready")
        inputs.check_folders(read="ready records")
        rows = find_claims(inputs, request.days)
        run.summary.rows += [dict(row) for row in rows]
        run.summary.count(claims=len(rows))
        if request.out and not request.dry_run:
            run.locate(request.out).write_bytes(
                csv_bytes([claims.COLUMNS, *([*row.values()] for row in rows)])
            )
        if request.letter and not request.dry_run:
            run.locate(request.letter).write_bytes(claims.letter(rows, request.days).encode())
    return run.summary


def find_claims(inputs: Inputs, period: DateRange) -> list[dict[str, str]]:
    """Return the rows of a publisher's claims for a period."""
    titles, today = inputs.unchecked_titles(), datetime.now(inputs.run.settings.time_zone).date()
    around = DateRange(
        max(period.first, date.min + LOOK_BACK) - LOOK_BACK,
        min(period.last, date.max - LOOK_BACK) + LOOK_BACK,
    )
    known = inputs.history().issues(around)
    waiting, found = _look_in_ftp(inputs, titles)
    found += _read_records(inputs, [issue for issue in known if issue.day in period])
    found += claims.missing_issues(
        [*known, *(one for one in waiting if one.day in around)], titles, period, today
    )
    return claims.claim_rows((claim for claim in found if not claim.day or claim.day in period), titles)


@task("look in the FTP folder")
def _look_in_ftp(inputs: Inputs, titles: Titles) -> tuple[set[IssueKey], list[Claim]]:
    """Find the issues that have come, though no run may have taken them, and the damaged zips."""
    if not (ftp := inputs.optional("ftp")):
        return set(), []
    scheme = inputs.scheme_for(titles)
    delivery = list_files(source_folder(inputs.run.summary, ftp), scheme, inputs.not_input())
    router = router_for(inputs, titles, delivery.files)
    paths = [file.relative for file in delivery.files if is_pdf(file.name)]
    waiting = {route.issue for path in paths for route in router.routes(path) if route.issue}
    # An issue whose files are all misnamed has come too.
    salvaged = (router.salvage(path) for path in paths if not scheme.read(path))
    waiting |= {IssueKey(day, code) for day, code in salvaged if day and code}
    found = []
    for archive, why in delivery.bad_zips.items():
        listed = {issue for path in delivery.listed_in(archive) for issue in router.issues_of(path)}
        waiting |= listed
        found += claims.claims_for_zip(archive.relative, why, router, listed)
    if root := inputs.optional("sorted"):
        left = set(LeftBehind.of(root, ftp, inputs.settings.collection).files)
        for file in delivery.damaged_among(left):
            found += claims.claims_for_zip(file.relative, "The file is damaged in its zip.", router)
    return waiting, found


@task("read the records")
def _read_records(inputs: Inputs, issues: Sequence[IssueKey]) -> list[Claim]:
    """Find what the issues in review lack, and those that a decision let through."""
    history, records = inputs.history(), inputs.records(inputs.required("ready"))
    items = {
        one: item
        for one, item in history.items(issues).items()
        if is_in_review(item) or DECIDED in item.events
    }
    decided = history.decisions(items.values())
    read = in_threads(records.issue, list(items), _READERS)
    return [
        claim
        for (issue, item), record in zip(items.items(), read, strict=True)
        for decisions in [decided.get(item.id, DecisionHistory()).decisions]
        for claim in claims.claims_of_issue(issue, record or IssueRecord(), decisions, inputs.scheme)
    ]

"""Setting a publisher up: how its names are read, and what a changed spreadsheet or scheme would change."""

import json
from collections.abc import Sequence

from flows.newspapers.daily.listing import list_files
from flows.newspapers.inputs import Inputs
from flows.newspapers.requests import CompareRequest, NamesRequest
from flows.runtime import policies
from flows.runtime.locations import source_folder
from flows.runtime.orchestration import flow, task
from flows.runtime.run import Run, start_run
from tasks.common.errors import Fault, UsageError
from tasks.common.storage import Location, S3Access, is_s3
from tasks.common.summary import Summary
from tasks.newspapers.naming.names import NameParts, is_pdf
from tasks.newspapers.naming.proposing import propose
from tasks.newspapers.naming.scheme import NamingScheme, load_scheme
from tasks.newspapers.reports.comparing import Comparison, Difference, PastDay
from tasks.newspapers.reports.name_readings import NOT_READ, name_rows
from tasks.newspapers.review.decisions import DecisionHistory
from tasks.newspapers.settings import NewspaperSettings
from tasks.newspapers.sheet.files import sheet_bytes
from tasks.newspapers.sheet.starter import starter_sheet
from tasks.newspapers.sorting.routing import Router


@flow(name="newspapers-names")
def read_names(request: NamesRequest) -> Summary:
    """Shows how each name in a folder is read. With no scheme it proposes one, and a starter spreadsheet."""
    with start_run("newspapers-names", request) as run:
        folder = source_folder(run.summary, run.locate(request.folder))
        inputs, is_its_folder = _inputs_for(run, request, folder)
        is_given = bool(request.naming or request.publisher or is_its_folder)
        delivery = list_files(
            folder, inputs.scheme if is_given else None, inputs.not_input() if is_its_folder else []
        )
        paths = [file.relative for file in delivery.files if is_pdf(file.name)]
        scheme = inputs.scheme if is_given else _proposed(run.summary, paths)
        has_a_sheet = request.spreadsheet or (
            (request.publisher or is_its_folder) and inputs.settings.spreadsheet
        )
        titles = inputs.unchecked_titles() if has_a_sheet else None
        scheme = scheme.with_codes(titles.spellings if titles else ())
        codes = {*titles.codes, *inputs.supplements(titles)} if titles else None
        run.summary.rows += (rows := name_rows(delivery, scheme, codes))
        unread = sum(str(row["remark"]).startswith(NOT_READ) for row in rows)
        run.summary.count(files=len(rows), read=len(rows) - unread, not_read=unread)
        if request.out or not is_given:
            _offer_sheet(
                run, request, [one for path in paths if (one := scheme.parts(scheme.sorted_name(path)))]
            )
    return run.summary


def _inputs_for(run: Run, request: NamesRequest, folder: Location) -> tuple[Inputs, bool]:
    """Return the inputs of the publisher whose FTP folder this is or lies in, and whether there is one."""
    for name, own in (
        NewspaperSettings.of(run.settings).each_publisher().items() if not request.publisher else ()
    ):
        ftp = run.locate(own.ftp) if own.ftp and own.naming else None
        if ftp and (folder.is_same_place(ftp) or folder.path_within(ftp)):
            return Inputs.of(run, request.model_copy(update={"publisher": name})), True
    return Inputs.of(run, request), False


def _proposed(summary: Summary, paths: Sequence[str]) -> NamingScheme:
    if (proposal := propose(paths)) is None:
        summary.notes.append(
            "No pattern is proposed: no date and title were recognised in the paths. Give --naming."
        )
        return load_scheme()
    summary.notes.append(f"Proposed: naming = {json.dumps(proposal.naming, ensure_ascii=False)}")
    if proposal.rivals:
        summary.notes.append(f"Check the dates, since {' or '.join(proposal.rivals)} reads the names too.")
    return load_scheme(proposal.naming)


def _offer_sheet(run: Run, request: NamesRequest, names: Sequence[NameParts]) -> None:
    """Write the starter spreadsheet, but never over one that someone may have filled in; or else show it."""
    if not names:
        return
    if not request.out:
        lines = sheet_bytes(starter_sheet(names), "starter.csv").decode("utf-8-sig").splitlines()
        run.summary.notes += ["A starter spreadsheet, which --out FILE writes:", *lines[1:]]
        return
    target = run.locate(request.out)
    data = sheet_bytes(starter_sheet(names), target.name)
    if target.exists() and target.read_bytes() != data:
        raise UsageError(f"{target} exists.", "Choose another name.")
    if not request.dry_run:
        target.write_bytes(data)
    run.summary.notes.append(f"Fill in the MMSID, title and access policy of each row in {target}.")


@flow(name="newspapers-compare")
def compare_with_past(request: CompareRequest) -> Summary:
    """Lists the past issues that a changed spreadsheet or naming scheme would have packaged differently."""
    with start_run("newspapers-compare", request) as run:
        inputs = Inputs.of_one(run, request)
        titles, ready = inputs.checked_titles(), inputs.source("ready")
        inputs.check_folders(read="ready records")
        router = Router(titles.codes, inputs.supplements(titles), inputs.scheme_for(titles))
        on_s3 = is_s3(str(inputs.optional("filed"))) or not run.settings.s3.credentials_block
        access = run.locate.s3_access if on_s3 else S3Access()
        comparison = Comparison(titles, router, inputs.settings, inputs.records(ready), ready, access)
        days = _past_days(inputs, request)
        run.summary.count(issues=sum(len(day.issues) for day in days), issues_that_differ=0)

        def add(_: PastDay, found: list[Difference]) -> None:
            run.summary.count(issues_that_differ=len({one.issue for one in found}))
            run.summary.rows += [{"issue": str(issue), "difference": what} for issue, what in found]

        run.executor.expect(run.summary.counts["issues"])
        run.executor.run_batches(
            _compare.bind(run).bind(comparison), days, on_result=add, batch_size=policies.FOLDERS_PER_BATCH
        )
    return run.summary


@task("list the issues")
def _past_days(inputs: Inputs, request: CompareRequest) -> list[PastDay]:
    """List the publisher's packaged issues by day, each with any title that a librarian set."""
    history = inputs.history()
    items = history.items(history.issues(request.given_days))
    decided, days = history.decisions(items.values()), dict[object, PastDay]()
    for issue, item in sorted(items.items()):
        if "pages" in item.content:
            set_titles = [one.cells for one in decided.get(item.id, DecisionHistory()).decisions if one.cells]
            days.setdefault(issue.day, PastDay(issue.day, {})).issues[issue] = (
                set_titles[-1] if set_titles else {}
            )
    return list(days.values())


@task("compare")
def _compare(run: Run, comparison: Comparison, batch: Sequence[PastDay]) -> list[list[Difference] | Fault]:
    """Plan each day's issues again, and compare the plans with the SIPs on record."""
    return run.executor.map(comparison.of_day, batch)

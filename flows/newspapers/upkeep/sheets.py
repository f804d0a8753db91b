"""Checking and converting the titles spreadsheet."""

from dataclasses import replace

from flows.newspapers.inputs import Inputs
from flows.newspapers.publishers import for_each_publisher
from flows.newspapers.requests import CheckRequest, ConvertRequest
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from tasks.common.errors import UsageError
from tasks.common.summary import Summary
from tasks.newspapers.findings import SHEET_ERROR, SHEET_WARNING
from tasks.newspapers.settings import NewspaperSettings
from tasks.newspapers.sheet.files import read_sheet, sheet_bytes
from tasks.newspapers.sheet.mistakes import find_mistakes, refuse_errors, unused_columns
from tasks.newspapers.sheet.titles import rows_of


@flow(name="newspapers-check")
def check_sheet(request: CheckRequest) -> Summary:
    """Lists the mistakes in a titles spreadsheet."""
    with start_run("newspapers-check", request) as run:
        if request.spreadsheet:
            _check(Inputs.of(run, request))
        else:
            for_each_publisher(run, request, _check)
            _warn_of_shared_codes(run, request)
    return run.summary


def _check(inputs: Inputs) -> None:
    run, location = inputs.run, inputs.required("spreadsheet")
    table = read_sheet(location)
    mistakes = find_mistakes(table, inputs.settings.mmsid_suffix, inputs.scheme)
    if NewspaperSettings.of(run.settings).publishers:
        mistakes = [replace(one, subject=f"{location.name}, {one.subject}") for one in mistakes]
    if unused := unused_columns(table):
        run.summary.notes.append(f"These columns of {location.name} are not used: {', '.join(unused)}.")
    errors = sum(mistake.code == SHEET_ERROR.code for mistake in mistakes)
    codes = {row.code for row in rows_of(table)}
    run.summary.count(
        rows=len(table.rows), title_codes=len(codes), errors=errors, warnings=len(mistakes) - errors
    )
    run.summary.findings += mistakes


def _warn_of_shared_codes(run: Run, request: CheckRequest) -> None:
    """Warn of a title code that two publishers would use in one ready folder."""
    owners: dict[tuple[str | None, str], str] = {}
    for name, inputs in Inputs.of_each(run, request).items() if not run.summary.failures else ():
        for code in sorted({row.code.upper() for row in inputs.unchecked_titles().rows}):
            if (first := owners.setdefault((inputs.settings.ready, code), name)) != name:
                message = f"Both {first} and {name} have this code. Give one its own ready and filed folders."
                run.summary.findings.append(SHEET_WARNING.about(code, message))
                run.summary.count(warnings=1)


@flow(name="newspapers-convert")
def convert_sheet(request: ConvertRequest) -> Summary:
    """Writes a titles spreadsheet again as pipe-separated CSV, JSON or xlsx."""
    with start_run("newspapers-convert", request) as run:
        inputs = Inputs.of(run, request)
        source, target = inputs.required("spreadsheet"), run.locate(request.out)
        table = read_sheet(source)
        refuse_errors(find_mistakes(table, inputs.settings.mmsid_suffix), source)
        data = sheet_bytes(table, target.name)
        if target.exists() and not request.overwrite and target.read_bytes() != data:
            raise UsageError(f"{target} exists.", "Choose another name, or give --overwrite.")
        if not request.dry_run:
            target.write_bytes(data)
        run.summary.count(rows=len(table.rows), bytes_written=len(data))
    return run.summary

"""The occasional jobs: test structures and thumbnail pages."""

from collections.abc import Sequence
from functools import partial

from flows.newspapers.daily.thumbnails import draw_pages
from flows.newspapers.requests import StructuresRequest, ThumbnailsRequest
from flows.runtime.locations import prepare_outputs, source_folder
from flows.runtime.orchestration import flow, task
from flows.runtime.run import Run, start_run
from tasks.common.dates import DateRange
from tasks.common.errors import Fault, UsageError
from tasks.common.storage import Location
from tasks.common.summary import Summary
from tasks.newspapers.reports import load_copies
from tasks.newspapers.reports.load_copies import FolderToFill
from tasks.newspapers.reports.thumbnail_pages import PageOptions, ThumbnailPage, plan_pages


@flow(name="newspapers-test-structures")
def copy_to_test_structures(request: StructuresRequest) -> Summary:
    """Copies loads that reached production into the two folder structures used for testing."""
    with start_run("newspapers-test-structures", request) as run:
        source, target, days = (
            source_folder(run.summary, run.locate(request.folder)),
            run.locate(request.out),
            request.days,
        )
        prepare_outputs(run.summary, target, create=request.create)
        with run.folders.lock(target):
            folders = _find_loads(source, target, days)
            run.summary.count(folders=len(folders), copied=0)
            run.executor.expect(len(folders))
            run.executor.run_batches(
                _copy.bind(run),
                folders,
                on_result=lambda _, sizes: run.summary.count(copied=len(sizes), bytes_copied=sum(sizes)),
            )
    return run.summary


@task("find the loads")
def _find_loads(source: Location, target: Location, days: DateRange) -> list[FolderToFill]:
    """List the test folders to make, each with its files."""
    return load_copies.test_structure_copies(source, target, days)


@task("copy")
def _copy(run: Run, batch: Sequence[FolderToFill]) -> list[list[int] | Fault]:
    """Copy the files that each test folder lacks."""
    return run.executor.map(partial(load_copies.fill_test_folder, run.summary.dry_run), batch)


@flow(name="newspapers-thumbnails")
def make_thumbnail_pages(request: ThumbnailsRequest) -> Summary:
    """Makes one JPEG that shows every page of the PDFs in a folder."""
    with start_run("newspapers-thumbnails", request) as run:
        source, options = (
            source_folder(run.summary, run.locate(request.folder)),
            PageOptions.parse(request.options),
        )
        target = run.locate(request.out) if request.out and not options.beside else None
        if target:
            prepare_outputs(run.summary, target, create=request.create)
        elif not options.beside:
            raise UsageError(
                "There is no folder to save the pages in.",
                "Give --out, or use_source_subdirectory_as_target.",
            )
        days = request.days if request.first_day and request.last_day else None
        pages = _list_pdfs(source, target, options, days)
        run.summary.count(thumbnail_pages=0)

        def count(page: ThumbnailPage, _: None) -> None:
            run.summary.count(thumbnail_pages=1)
            run.summary.rows.append({"file": str(page), "pdfs": len(page.pdfs)})

        run.executor.run_batches(_draw.bind(run), pages, on_result=count, batch_size=request.thumbnail_pages)
    return run.summary


@task("list the PDFs")
def _list_pdfs(
    source: Location, target: Location | None, options: PageOptions, days: DateRange | None
) -> list[ThumbnailPage]:
    """List the thumbnail pages to make, each with its PDFs."""
    return plan_pages(source, target, options, days)


@task("draw")
def _draw(run: Run, batch: Sequence[ThumbnailPage]) -> list[Fault | None]:
    """Draw thumbnail pages, unless this is a dry run."""
    return [None] * len(batch) if run.summary.dry_run else draw_pages(run, len(batch), batch)

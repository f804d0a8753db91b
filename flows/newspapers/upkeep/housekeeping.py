"""The occasional jobs: test structures and thumbnail pages."""

from collections.abc import Sequence
from functools import partial

from flows.newspapers.daily.thumbnails import draw_pages
from flows.newspapers.requests import StructuresRequest, ThumbnailsRequest
from flows.runtime.locations import prepare_outputs, source_folder
from flows.runtime.old_stage import Stage, map_stage
from flows.runtime.orchestration import flow
from flows.runtime.run import start_run
from tasks.common.errors import Fault, UsageError
from tasks.common.summary import Summary
from tasks.newspapers.reports import load_copies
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
            folders = run.task(
                "find the loads", lambda: load_copies.test_structure_copies(source, target, days)
            )
            run.summary.count(folders=len(folders), copied=0)
            fill = partial(load_copies.fill_test_folder, request.dry_run)
            map_stage(
                run,
                "copy",
                fill,
                folders,
                lambda _, sizes: run.summary.count(copied=len(sizes), bytes_copied=sum(sizes)),
            )
    return run.summary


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
        pages = run.task("list the PDFs", lambda: plan_pages(source, target, options, days))
        run.summary.count(thumbnail_pages=0)

        def draw(batch: Sequence[ThumbnailPage]) -> list[Fault | None]:
            return [None] * len(batch) if request.dry_run else draw_pages(run, request.thumbnail_pages, batch)

        def take(page: ThumbnailPage, _: None) -> None:
            run.summary.count(thumbnail_pages=1)
            run.summary.rows.append({"file": str(page), "pdfs": len(page.pdfs)})

        Stage(run, "draw", draw, take, request.thumbnail_pages).process(pages)
    return run.summary

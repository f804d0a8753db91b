"""The occasional jobs: emptying the FTP folder, test structures and thumbnail pages."""

import logging
from collections.abc import Sequence
from functools import partial

from flows.newspapers import inputs
from flows.newspapers.requests import CleanRequest, StructuresRequest, ThumbnailsRequest
from flows.newspapers.thumbnails import draw_pages
from flows.runtime.presence import flow
from flows.runtime.run import Run, start_run
from flows.runtime.stage import Stage, map_stage
from tasks.common.dates import DateRange
from tasks.common.errors import Fault, UsageError
from tasks.common.storage import Entry, Location
from tasks.common.summary import Summary
from tasks.newspapers import findings, housekeeping, layout
from tasks.newspapers.housekeeping import Deletion
from tasks.newspapers.thumbnail_pages import PageOptions, ThumbnailPage, plan_pages

_log = logging.getLogger("stackroom")


@flow(name="newspapers-clean-ftp")
def clean_ftp(request: CleanRequest) -> Summary:
    """Permanently deletes the well-named PDFs of a range of dates from the FTP folder."""
    with start_run("newspapers-clean-ftp", request) as run:
        if request.confirm != "confirm" and not request.dry_run:
            raise UsageError("Deleting was not confirmed.", "Type `confirm`, or make a dry run.")
        ftp, days = (
            run.source(inputs.required(run, request, "ftp")),
            DateRange(request.first_day, request.last_day),
        )
        others = (inputs.optional(run, request, name) for name in ("sorted", "ready", "review", "filed"))
        ours = inputs.outside(ftp, *others)
        found = run.task("list the FTP folder", lambda: housekeeping.pages_in(ftp, days))
        files = [file for file in found if not file.relative.startswith(ours)]
        run.summary.count(in_range=len(files), deleted=0, bytes_deleted=0)
        if request.only_ingested:
            deletions = _ingested(run, request, files, days)
        else:
            deletions = [Deletion(file, None) for file in files]

        def take(deletion: Deletion, _: None) -> None:
            _log.debug("Deleted %s", deletion)
            run.summary.count(deleted=1, bytes_deleted=deletion.file.size)
            run.summary.rows.append({"file": str(deletion), "bytes": deletion.file.size})

        map_stage(run, "delete", partial(housekeeping.delete, request.dry_run), deletions, take)
    return run.summary


def _ingested(run: Run, request: CleanRequest, files: Sequence[Entry], days: DateRange) -> list[Deletion]:
    ready, filed = inputs.optional(run, request, "ready"), inputs.optional(run, request, "filed")
    if not (ready or filed):
        raise UsageError("There is nowhere to look for ingested SIPs.", "Give the ready or the filed folder.")
    sips: set[Location] = set()
    if filed:
        sips |= {
            filed / path for paths in layout.filed_sips(run.source(filed), days).values() for path in paths
        }
    if ready:
        sips |= {
            ready / path for paths in layout.ready_sips(run.source(ready), days).values() for path in paths
        }
        records = inputs.records_for(run, request, ready)
        recorded = (sip for unit in records.packaged_units(days) for sip in records.packaged(unit))
        sips |= {run.locate(sip.filed_at) for sip in recorded if sip.filed_at}
    streams: dict[str, Location] = {}
    map_stage(
        run,
        "read SIPs",
        housekeeping.ingested_streams,
        sorted(sips, key=str),
        lambda _, held: streams.update(held),
    )
    deletions, entries = [], {file.location: file for file in files}

    def take(location: Location, md5: str) -> None:
        if md5 in streams:
            deletions.append(Deletion(entries[location], streams[md5]))
        else:
            run.summary.count(kept=1)
            run.summary.findings.append(findings.NOT_INGESTED.about(location))

    map_stage(run, "read FTP files", housekeeping.md5, list(entries), take)
    return deletions


@flow(name="newspapers-test-structures")
def copy_to_test_structures(request: StructuresRequest) -> Summary:
    """Copies loads that reached production into the two folder structures used for testing."""
    with start_run("newspapers-test-structures", request) as run:
        source, target, days = run.source(run.locate(request.folder)), run.locate(request.out), request.days
        run.outputs(target, create=request.create)
        with run.lock(target):
            folders = run.task(
                "find the loads", lambda: housekeeping.test_structure_copies(source, target, days)
            )
            run.summary.count(folders=len(folders), copied=0)
            fill = partial(housekeeping.fill_test_folder, request.dry_run)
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
        source, options = run.source(run.locate(request.folder)), PageOptions.parse(request.options)
        target = run.locate(request.out) if request.out and not options.beside else None
        if target:
            run.outputs(target, create=request.create)
        elif not options.beside:
            raise UsageError(
                "There is no folder to save the pages in.",
                "Give --out, or use_source_subdirectory_as_target.",
            )
        days = request.days if request.first_day and request.last_day else None
        pages = run.task("list the PDFs", lambda: plan_pages(source, target, options, days))
        run.summary.count(thumbnail_pages=0)

        def draw(lot: Sequence[ThumbnailPage]) -> list[Fault | None]:
            return [None] * len(lot) if request.dry_run else draw_pages(run, request.thumbnail_pages, lot)

        def take(page: ThumbnailPage, _: None) -> None:
            run.summary.count(thumbnail_pages=1)
            run.summary.rows.append({"file": str(page), "pdfs": len(page.pdfs)})

        Stage(run, "draw", draw, take, request.thumbnail_pages).process(pages)
    return run.summary

"""Emptying the FTP folder."""

import logging
from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial

from flows.newspapers.daily.listing import list_files
from flows.newspapers.inputs import Inputs
from flows.newspapers.publishers import for_each_publisher
from flows.newspapers.requests import CleanRequest
from flows.newspapers.upkeep.zips import delete_zips
from flows.preservation.hooks import has_replicas, replicate
from flows.runtime import policies
from flows.runtime.orchestration import flow, task
from flows.runtime.run import Run, start_run
from tasks.common.dates import DateRange
from tasks.common.errors import Fault, UsageError
from tasks.common.storage import Location
from tasks.common.summary import Summary
from tasks.items.ledger.attention import ids_between
from tasks.items.preservation.replicated import Replicated
from tasks.newspapers import findings
from tasks.newspapers.filing import cleaning
from tasks.newspapers.filing.cleaning import CopySearch, PageAndCopy
from tasks.newspapers.history.collection import last_used_places
from tasks.newspapers.naming.names import compact
from tasks.newspapers.review.unsorted import PREFIX
from tasks.newspapers.sorting.zips import ZippedFile

_log = logging.getLogger("stackroom")
_WITH_COPIES = ("sorted", "review", "ready", "filed", "records")


@flow(name="newspapers-clean-ftp")
def clean_ftp(request: CleanRequest) -> Summary:
    """Deletes the well-named PDFs of a range of dates from the FTP folder, if their bytes are elsewhere."""
    with start_run("newspapers-clean-ftp", request) as run:
        if request.confirm != "confirm" and not request.dry_run:
            raise UsageError("Deleting was not confirmed.", "Type `confirm`, or make a dry run.")
        if request.only_ingested and request.even_without_copy:
            raise UsageError("--only-ingested and --even-without-copy disagree.", "Give one of them.")
        for_each_publisher(run, request, partial(_clean, request))
    return run.summary


def _clean(request: CleanRequest, inputs: Inputs) -> None:
    run, ftp = inputs.run, inputs.source("ftp")
    days, places = DateRange(request.first_day, request.last_day), _places(inputs)
    if request.only_ingested and not places.keys() & {"ready", "filed"}:
        raise UsageError("There is nowhere to look for ingested SIPs.", "Give the ready or the filed folder.")
    # Or a run could take a copy away between its being found and the page being deleted.
    locked = (places[role] for role in ("sorted", "review", "ready") if role in places)
    with run.folders.lock(*(place for place in locked if place.is_folder())):
        delivery = list_files(ftp, inputs.scheme, [*places.values(), *inputs.not_input()])
        pages = cleaning.pages_in(delivery, inputs.scheme, days)
        run.summary.count(in_range=len(pages), deleted=0, bytes_deleted=0, kept=0)
        sips = _find_sips(run, places, days)
        searches = [*cleaning.plan_searches(inputs.scheme, request.only_ingested, places, pages, sips)]
        chosen = _pages_to_delete(run, request, searches)
        replicated = _replicate(inputs, days) if chosen and has_replicas(run) else Replicated()
        run.executor.run_batches(
            _delete.bind(run).bind(replicated),
            [found for found in chosen if not isinstance(found.page.location, ZippedFile)],
            on_result=lambda found, _: _note_deleted(run.summary, found),
            label=lambda found: found.page.location,
        )
        zipped = [found for found in chosen if isinstance(found.page.location, ZippedFile)]
        gone = delete_zips(run, [found.deletion for found in zipped], replicated)
        for found in zipped:
            if found.page.location in gone:
                _note_deleted(run.summary, found)
            else:
                run.summary.count(kept=1)


def _places(inputs: Inputs) -> dict[str, Location]:
    """Return the folders that were named, and for the other roles those that the collection last used."""
    named = {role: place for role in _WITH_COPIES if (place := inputs.optional(role))}
    verdict = inputs.check_folders(read=" ".join(_WITH_COPIES), take="ftp").verdict
    known = last_used_places(inputs.run.ledger, inputs.settings.collection, verdict.set_id)
    return {role: inputs.run.locate(place) for role, place in known.items()} | named


@task("copy to the replicas")
def _replicate(inputs: Inputs, days: DateRange) -> Replicated:
    """Copy these days' issues and the unsorted files, and return what all the replicas have of them."""
    start = f"{inputs.settings.collection}/"
    with inputs.run.ledger.database.reading() as transaction:
        issues = [*ids_between(transaction, start + compact(days.first), f"{start}{compact(days.last)}0")]
        others = [*ids_between(transaction, start + PREFIX, f"{start}{PREFIX[:-1]}0")]
    return replicate(inputs.run, [*issues, *others])


@task("find the SIPs")
def _find_sips(run: Run, places: Mapping[str, Location], days: DateRange) -> dict[date, set[Location]]:
    """List the SIPs that may hold copies of the pages."""
    return cleaning.sips_by_day(run.locate, places, days)


def _pages_to_delete(run: Run, request: CleanRequest, searches: Sequence[CopySearch]) -> list[PageAndCopy]:
    """Return the pages that may go. The others are added to the summary, each with why it stays."""
    chosen = []
    without_copy = findings.NOT_INGESTED if request.only_ingested else findings.ONLY_COPY

    def choose(_: CopySearch, results: list[PageAndCopy]) -> None:
        for found in results:
            if found.may_be_deleted(request.even_without_copy):
                chosen.append(found)
            else:
                why = findings.STILL_ARRIVING if found.is_arriving else without_copy
                run.summary.count(kept=1)
                run.summary.findings.append(why.about(found.page.location))

    run.executor.expect(sum(len(search.pages) for search in searches))
    run.executor.run_batches(
        _find_copies.bind(run), searches, on_result=choose, batch_size=policies.FOLDERS_PER_BATCH
    )
    return chosen


@task("find copies")
def _find_copies(run: Run, batch: Sequence[CopySearch]) -> list[list[PageAndCopy] | Fault]:
    """Look for each page's bytes in the other folders."""
    return run.executor.map(cleaning.find_copies, batch)


@task("delete")
def _delete(run: Run, replicated: Replicated, batch: Sequence[PageAndCopy]) -> Sequence[Fault | None]:
    """Delete pages from the FTP folder, unless this is a dry run."""
    return (
        [None] * len(batch)
        if run.summary.dry_run
        else run.executor.map(partial(cleaning.delete_page, replicated), batch)
    )


def _note_deleted(summary: Summary, found: PageAndCopy) -> None:
    page = found.page
    _log.debug("Deleted %s", page.location)
    summary.count(deleted=1, bytes_deleted=page.size)
    summary.rows.append({"file": str(page.location), "bytes": page.size, "copy": str(found.copy or "none")})

"""Emptying the FTP folder."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import partial

from flows.newspapers import inputs
from flows.newspapers.requests import CleanRequest
from flows.runtime import policies
from flows.runtime.locations import source_folder
from flows.runtime.old_stage import Stage, files_a_lot
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from tasks.common.dates import DateRange
from tasks.common.errors import Fault, UsageError
from tasks.common.processes.batches import batched
from tasks.common.storage import Entry, Location
from tasks.common.storage.base import RECORDS
from tasks.common.summary import Summary
from tasks.items.folders import rows
from tasks.items.ledger.schema import folder_sets, folders
from tasks.newspapers import findings, layout
from tasks.newspapers.filing import cleaning
from tasks.newspapers.filing.cleaning import CopySearch, PageAndCopy
from tasks.newspapers.history.collection import PIPELINE
from tasks.newspapers.history.packaging_record import PackagingRecord
from tasks.newspapers.naming.names import compact
from tasks.newspapers.settings import NewspaperSettings
from tasks.newspapers.sorting.routing import day_of

_log = logging.getLogger("stackroom")
_WITH_COPIES = ("sorted", "review", "ready", "filed", "records")
_PAGES_PER_SEARCH = 500


@flow(name="newspapers-clean-ftp")
def clean_ftp(request: CleanRequest) -> Summary:
    """Deletes the well-named PDFs of a range of dates from the FTP folder, if their bytes are elsewhere."""
    with start_run("newspapers-clean-ftp", request) as run:
        if request.confirm != "confirm" and not request.dry_run:
            raise UsageError("Deleting was not confirmed.", "Type `confirm`, or make a dry run.")
        if request.only_ingested and request.even_without_copy:
            raise UsageError("--only-ingested and --even-without-copy disagree.", "Give one of them.")
        ftp = source_folder(run.summary, inputs.required(run, request, "ftp"))
        days, places = DateRange(request.first_day, request.last_day), _places(run, request)
        ours = inputs.outside(ftp, *places.values())
        # Or a run could take a copy away between its being found and the page being deleted.
        locked = (places[role] for role in ("sorted", "review", "ready") if role in places)
        with run.folders.lock(*(place for place in locked if place.is_folder())):
            listed = run.task("list the FTP folder", lambda: cleaning.pages_in(ftp, days))
            pages = [file for file in listed if not file.relative.startswith(ours)]
            run.summary.count(in_range=len(pages), deleted=0, bytes_deleted=0, kept=0)
            folders = run.task("find the SIPs", partial(_folders_by_day, run, places, days))
            _delete(run, request, _chosen(run, request, [*_searches(request, places, pages, folders)]))
    return run.summary


def _places(run: Run, request: CleanRequest) -> dict[str, Location]:
    """The folders that were named, and for the other roles those that the collection last used."""
    named = {role: place for role in _WITH_COPIES if (place := inputs.optional(run, request, role))}
    verdict = inputs.known_folders(run, request, read=" ".join(_WITH_COPIES), take="ftp").verdict
    with run.ledger.database.reading() as transaction:
        ours = (
            folder_sets.c.pipeline == PIPELINE,
            folder_sets.c.name == NewspaperSettings.of(run.settings).collection,
        )
        folder_set = verdict.set_id or next(reversed(rows.read_sets(transaction, *ours)), "")
        known = rows.read_folders(transaction, folders.c.folder_set == folder_set, folders.c.is_current)
    places = {row.role: run.locate(row.place) for row in known} | named
    if request.only_ingested and not places.keys() & {"ready", "filed"}:
        raise UsageError("There is nowhere to look for ingested SIPs.", "Give the ready or the filed folder.")
    return places


def _folders_by_day(run: Run, places: Mapping[str, Location], days: DateRange) -> dict[date, set[Location]]:
    """The SIPs in ready, in filed and in review."""
    found: dict[date, set[Location]] = defaultdict(set)
    listers = {"ready": layout.ready_sips, "filed": layout.filed_sips, "review": layout.review_sips}
    for role in listers.keys() & places.keys():
        for issue, paths in listers[role](places[role], days).items():
            found[issue.day].update(places[role] / path for path in paths)
    if root := places.get("records") or (places["ready"] / RECORDS if "ready" in places else None):
        for issue in (records := PackagingRecord(root)).packaged_issues(days):
            found[issue.day].update(
                run.locate(sip.filed_at) for sip in records.packaged(issue) if sip.filed_at
            )
    return found


def _searches(
    request: CleanRequest,
    places: Mapping[str, Location],
    pages: Sequence[Entry],
    sips: Mapping[date, set[Location]],
) -> Iterator[CopySearch]:
    by_day = defaultdict(list)
    for page in pages:
        by_day[day_of(page.name) or date.min].append(page)
    dated = [places["sorted"]] if "sorted" in places else []
    if review := places.get("review"):
        dated += [review / name for name in (layout.UNKNOWN_TITLE, *layout.SET_ASIDE)]
    for day, its_pages in by_day.items():
        folders = sorted(sips.get(day, ()), key=str)
        if not request.only_ingested:
            folders += [root / compact(day) for root in dated]
        for some in batched(its_pages, _PAGES_PER_SEARCH):
            yield CopySearch(some, folders, request.only_ingested)


def _chosen(run: Run, request: CleanRequest, searches: Sequence[CopySearch]) -> list[PageAndCopy]:
    """The pages to delete. The others are listed, each with why it stays."""
    chosen = []
    without_copy = findings.NOT_INGESTED if request.only_ingested else findings.ONLY_COPY

    def take(_: CopySearch, results: list[PageAndCopy]) -> None:
        for found in results:
            if found.copy or (request.even_without_copy and not found.is_arriving):
                chosen.append(found)
            else:
                why = findings.STILL_ARRIVING if found.is_arriving else without_copy
                run.summary.count(kept=1)
                run.summary.findings.append(why.about(found.page.location))

    run.executor.expect(sum(len(search.pages) for search in searches))
    work = partial(run.executor.map, cleaning.find_copies)
    Stage(run, "find copies", work, take, policies.FOLDERS_PER_BATCH).process(searches)
    return chosen


def _delete(run: Run, request: CleanRequest, chosen: Sequence[PageAndCopy]) -> None:
    def work(batch: Sequence[PageAndCopy]) -> Sequence[Fault | None]:
        return [None] * len(batch) if request.dry_run else run.executor.map(cleaning.delete_page, batch)

    def take(found: PageAndCopy, _: None) -> None:
        page = found.page
        _log.debug("Deleted %s", page.location)
        run.summary.count(deleted=1, bytes_deleted=page.size)
        run.summary.rows.append(
            {"file": str(page.location), "bytes": page.size, "copy": str(found.copy or "none")}
        )

    Stage(run, "delete", work, take, files_a_lot(run), lambda found: found.page.location).process(chosen)

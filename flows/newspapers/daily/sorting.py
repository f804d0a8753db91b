"""Sorting: from the FTP folder to a folder for each title and day."""

import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from flows.newspapers.daily.listing import ListingPart, list_delivery, router_for
from flows.newspapers.inputs import Inputs
from flows.newspapers.publishers import for_each_publisher
from flows.newspapers.requests import SortRequest
from flows.newspapers.upkeep.zips import delete_zips
from flows.preservation.hooks import has_replicas, replicate
from flows.runtime.orchestration import flow, task
from flows.runtime.run import Run, start_run
from tasks.common.dates import DateRange
from tasks.common.errors import Fault
from tasks.common.findings import Finding
from tasks.common.storage import Entry, Location
from tasks.common.storage.deleting import Deletion, delete_files
from tasks.common.summary import Summary
from tasks.items.findings import ON_HOLD
from tasks.items.preservation.replicated import Replicated
from tasks.newspapers import findings
from tasks.newspapers.history.issue_ledger import IssueLedger
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.naming.strays import Stray
from tasks.newspapers.review.unsorted_items import claim_groups, still_unsettled, update_groups
from tasks.newspapers.sheet.titles import Titles
from tasks.newspapers.sorting.copying import (
    FilesToSort,
    SortingConfig,
    SortResult,
    delete_moved,
    delete_replicated,
    folders_to_list,
    is_in_place,
    list_versions,
    route_files,
    sort_files,
    write_sorting_log,
)
from tasks.newspapers.sorting.ftp_listing import FtpListing
from tasks.newspapers.sorting.left_behind import LeftBehind, note_sorting
from tasks.newspapers.sorting.routing import Route, Router
from tasks.newspapers.sorting.selection import FileSelection, UnfinishedIssues, select_files
from tasks.newspapers.sorting.sorted_sources import SortedSources
from tasks.newspapers.sorting.uploads import settled_before

_log = logging.getLogger("stackroom")


@flow(name="newspapers-sort")
def sort_pages(request: SortRequest) -> Summary:
    """Sorts the publisher's page PDFs into a folder for each title and day."""
    with start_run("newspapers-sort", request) as run:
        for_each_publisher(run, request, partial(_check_and_sort, request))
    return run.summary


def _check_and_sort(request: SortRequest, inputs: Inputs) -> None:
    titles = inputs.unchecked_titles()
    inputs.supplements(titles)
    inputs.source("ftp")
    for role in ("sorted", "review"):
        inputs.required(role)
    folders = inputs.check_folders("sorted review", take="ftp", create=request.create)
    sort(inputs, request, titles, folders.verdict.neighbours)


class SortedDelivery(NamedTuple):
    """What sorting tells the packaging of the same run.

    `waiting` has the issues that are not whole yet, and `planned` the pages that a dry run would have added.
    `to_come` has those of earlier days that are still in the FTP folder, if issues are counted.
    """

    waiting: Collection[IssueKey] = ()
    planned: Mapping[IssueKey, list[Entry]] = {}
    left: LeftBehind | None = None
    to_come: frozenset[IssueKey] = frozenset()


def sort(
    inputs: Inputs,
    request: SortRequest,
    titles: Titles,
    neighbours: Collection[str],
    part: ListingPart | None = None,
) -> SortedDelivery:
    """Sort the FTP folder, or a part of it. The caller has checked the folders."""
    run, ftp, days = inputs.run, inputs.required("ftp"), request.days
    roots = inputs.required("sorted"), inputs.required("review")
    history = inputs.history(neighbours)
    with run.folders.lock(*roots):
        listing = part.listing if part else list_delivery(inputs, days)
        files = part.files if part else listing.all_pdfs
        router = router_for(inputs, titles, files)
        config = SortingConfig(
            *roots,
            run.settings.pdf.reader,
            request.move,
            request.dry_run,
            listing.delivery.linked,
            has_replicas(run),
        )
        left_before = _read_left_behind(config.sorted, ftp, inputs.settings.collection)
        wanted = _less_the_purged(history, router, files)
        selection = select_files(wanted, router, days, settled_before(request.settle))
        run.summary.count(found=len(files), in_range=selection.in_range, transferred=0, already_there=0)
        _log.info("Sorting %d files dated %s to %s from %s.", selection.in_range, days.first, days.last, ftp)
        sorting = Sorting(run, config, router, ftp, selection, left_before)
        run.executor.run_batches(
            sorting.sort_batch,
            selection.groups,
            on_result=sorting.add_result,
            label=lambda group: group[0].location,
        )
        sorting.hold_back_the_rest(listing, days, settled_before(request.settle))
        left = sorting.note_what_is_left(listing, days)
        sorting.record(history)
        sorting.delete_the_rest(history)
        if not request.dry_run:
            sorting.remember_sources()
            write_sorting_log(run.summary, ftp, config.sorted)
    earlier = [files for day, files in listing.pdfs.items() if day and day < days.first]
    counted = (file for files in earlier for file in files) if inputs.optional("previous_issues") else ()
    to_come = frozenset(issue for file in counted for issue in router.issues_of(file.relative))
    return SortedDelivery(sorting.unfinished.waiting, sorting.planned, left, to_come)


def _less_the_purged(history: IssueLedger, router: Router, files: list[Entry]) -> list[Entry]:
    """Leave the pages of purged issues in the FTP folder, and name those issues."""
    if not (purged := set(history.purged())):
        return files
    left = {file: its for file in files if (its := set(router.issues_of(file.relative))) and its <= purged}
    history.summary.findings += [
        ON_HOLD.about(history.issue_updates.id(issue), "It was purged, and its pages are in the FTP folder.")
        for issue in sorted(set().union(*left.values()))
    ]
    return [file for file in files if file not in left]


@task("look up what was left before")
def _read_left_behind(sorted_root: Location, ftp: Location, collection: str) -> LeftBehind:
    """Read what the last sorting left in this FTP folder."""
    return LeftBehind.of(sorted_root, ftp, collection)


class Sorting:
    """The steps of sorting one selection of files, and the results that they gather."""

    def __init__(
        self,
        run: Run,
        config: SortingConfig,
        router: Router,
        ftp: Location,
        selection: FileSelection,
        left_before: LeftBehind,
    ) -> None:
        self._run, self._config, self._router, self._ftp = run, config, router, ftp
        self._selection, self._left_before = selection, left_before
        self._unfinished_before = set(left_before.unfinished)
        self._sources = SortedSources(ftp, config.sorted, {} if config.move else selection.by_day)
        self._has_begun, self._beginning = False, threading.Lock()
        self._sorted_paths: set[str] = set()
        self._file_counts, self._byte_counts = Counter[IssueKey](), Counter[IssueKey]()
        # The unsortable files: all by folder and name, those that are new, and those that review already had.
        self._in_review: set[tuple[str, str]] = set()
        self._new_in_review: list[Entry] = []
        self._old_in_review: dict[Finding, Route] = {}
        self.planned: dict[IssueKey, list[Entry]] = defaultdict(list)
        self._unzipped: list[Deletion] = []
        self._to_delete: list[Deletion] = []
        self.unfinished = UnfinishedIssues(router)
        for file in selection.too_new:
            run.summary.findings.append(findings.STILL_ARRIVING.about(file.location))
            self.unfinished.add(file)

    @task("sort")
    def sort_batch(self, batch: Sequence[list[Entry]]) -> list[SortResult | Fault]:
        """Copy or move pages to their issues' folders, unless listings show that they are there."""
        executor, config = self._run.executor, self._config
        routed = [route_files(config, self._router, self._selection.delivered, group) for group in batch]
        wanted = folders_to_list(routed, config)
        listings = {
            one.root / folder: listing
            for one, listing in zip(wanted, executor.map(list_versions, wanted), strict=True)
            for folder in one.keys
        }
        results: list[SortResult | Fault] = []
        pending: dict[int, FilesToSort] = {}
        for to_sort in routed:
            result: SortResult | Fault = SortResult(already_there=1)
            for group, versions in to_sort.version_groups.items():
                if isinstance(listing := listings[group[0]], Fault):
                    result = listing
                else:
                    versions += listing.get(group, ())
            is_known = self._sources.has(to_sort.files[0][0])
            if isinstance(result, SortResult) and not (is_known and is_in_place(config, to_sort)):
                pending[len(results)] = to_sort
            results.append(result)
        if pending and not config.dry_run:
            self._note_beginning()
        executor.expect_copies(file for to_sort in pending.values() for file, _ in to_sort.files)
        done = executor.map(partial(sort_files, config), list(pending.values()))
        for position, result in zip(pending, done, strict=True):
            results[position] = result
        return results if config.awaits_replicas else self._delete_moved(results)

    def _delete_moved(self, results: list[SortResult | Fault]) -> list[SortResult | Fault]:
        """Delete a batch's sources on S3 together. If that fails, each is tried alone to find which."""
        moved = {at: one for at, one in enumerate(results) if isinstance(one, SortResult) and one.to_delete}
        deletions: Sequence[Deletion] = [one for result in moved.values() for one in result.to_delete]
        if deletions and isinstance(self._run.executor.call(delete_files, deletions), Fault):
            alone = self._run.executor.map(delete_moved, list(moved.values()))
            for position, result in zip(moved, alone, strict=True):
                results[position] = result
        return results

    def _note_beginning(self) -> None:
        with self._beginning:
            if not self._has_begun:
                files = (file for group in self._selection.groups for file in group)
                if new := [file for file in files if not self._sources.remembers(file)]:
                    self.unfinished.store_before_copying(self._left_before, new)
                self._has_begun = True

    def add_result(self, group: list[Entry], result: SortResult) -> None:
        """Count what became of one group of files."""
        summary = self._run.summary
        for file in result.arriving:
            summary.findings.append(
                findings.STILL_ARRIVING.about(file.location, "It is still being written.")
            )
            self.unfinished.note_being_written(file)
        summary.count(transferred=result.transferred, already_there=result.already_there)
        summary.count(duplicates=result.duplicates, bytes_sorted=result.bytes)
        summary.findings += result.findings
        summary.findings += [
            findings.BAD_ZIP.about(file.location, why) for file, why in result.damaged.items()
        ]
        self.unfinished.damaged += result.damaged
        self._unzipped += result.unzipped
        self._to_delete += result.to_delete if self._config.awaits_replicas else ()
        for file in (file for file in group if file not in result.arriving and file not in result.damaged):
            _log.debug("%s: %s", "Sorted" if result.transferred else "Already there", file.location)
            self._sorted_paths.add(file.relative)
            first, *_ = routes = self._router.routes(file.relative, self._selection.delivered)
            if first.finding:
                self._in_review.add((first.folder, first.name))
                message = f"{first.finding.meaning} It goes to {first.folder}/ in review."
                finding = first.finding.about(file.location, message)
                if result.transferred:
                    summary.findings.append(finding)
                    self._new_in_review.append(file)
                else:
                    self._old_in_review[finding] = first
            for issue in {route.issue for route in routes if route.issue}:
                self._file_counts[issue] += 1
                self._byte_counts[issue] += file.size
        for issue, entry in result.planned:
            self.planned[issue].append(entry)

    def hold_back_the_rest(self, listing: FtpListing, days: DateRange, settled_before: int | None) -> None:
        """Hold back the issues with a file that was not sorted, came meanwhile, or is being uploaded."""
        for file in (file for group in self._selection.groups for file in group):
            if file.relative not in self._sorted_paths and file not in self.unfinished.damaged:
                self.unfinished.add(file)
        recent = listing.uploads_since(settled_before) if settled_before else []
        for file, page in (*listing.arriving, *recent):
            if (day := self._router.scheme.day_of(page)) and day in days:
                message = "It was arriving during the run."
                self._run.summary.findings.append(findings.STILL_ARRIVING.about(file.location, message))
                self.unfinished.add(file, page)

    @task("note what is left")
    def note_what_is_left(self, listing: FtpListing, days: DateRange) -> LeftBehind:
        """Store what stays in the FTP folder, for the checks that packaging makes."""
        left = self.unfinished.left_behind(self._left_before, listing, days, self._file_counts)
        if self._config.dry_run:
            left.files += map(Stray.of, self._new_in_review)
        else:
            # An interrupted run may have copied the last page, and not have got as far as this.
            if self._run.summary.counts["transferred"] or self._unfinished_before - left.unfinished.keys():
                note_sorting(self._config.sorted, self._ftp)
            left.store()
        return left

    @task("record the deliveries")
    def record(self, history: IssueLedger) -> None:
        """Tell the ledger what came, and report the unsortable files that nobody has decided about."""
        delivered, review = history.issue_updates.delivered, self._config.review
        history.write(
            [
                delivered(issue, count, self._byte_counts[issue])
                for issue, count in sorted(self._file_counts.items())
            ]
        )
        if history.neighbours and self._in_review:
            claim_groups(history, review, self._router.scheme, self._in_review)
        if self._old_in_review:
            self._run.summary.findings += still_unsettled(
                history, review, self._router.scheme, self._old_in_review
            )

    def delete_the_rest(self, history: IssueLedger) -> None:
        """Delete the zips that a move has emptied, and the pages that had to wait for the replicas."""
        replicated = Replicated()
        if self._config.awaits_replicas and (self._to_delete or self._unzipped):
            groups = update_groups(history, self._config.review, self._router.scheme, self._in_review)
            replicated = replicate(self._run, [*map(history.issue_updates.id, self._file_counts), *groups])
        self._run.executor.run_batches(self._delete.bind(replicated), self._to_delete)
        delete_zips(self._run, self._unzipped, replicated)

    @task("delete what the replicas have")
    def _delete(self, replicated: Replicated, batch: Sequence[Deletion]) -> list[Fault | None]:
        """Delete sorted pages from the FTP folder."""
        return self._run.executor.map(partial(delete_replicated, replicated), batch)

    @task("remember the sources")
    def remember_sources(self) -> None:
        """Store which files were sorted, so that the next run can pass over them."""
        self._sources.remember(self._sorted_paths)

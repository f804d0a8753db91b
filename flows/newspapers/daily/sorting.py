"""Sorting: from the FTP folder to a folder for each title and day."""

import io
import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial

from flows.newspapers import inputs
from flows.newspapers.daily.listing import ListingPart, list_delivery
from flows.newspapers.history import IssueLedger
from flows.newspapers.requests import SortRequest
from flows.runtime.locations import source_folder
from flows.runtime.old_stage import Stage, files_a_lot
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from tasks.common.dates import DateRange
from tasks.common.errors import Fault
from tasks.common.findings import Finding
from tasks.common.storage import Entry, Location
from tasks.common.storage.staging import Staging
from tasks.common.summary import Summary
from tasks.common.text import lines_to_bytes, timestamp
from tasks.newspapers import findings
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.naming.strays import Stray
from tasks.newspapers.settings import NewspaperSettings
from tasks.newspapers.sheet.titles import Titles
from tasks.newspapers.sorting.copying import (
    FilesToSort,
    SortingConfig,
    SortResult,
    is_in_place,
    list_versions,
    sort_files,
    version_key,
)
from tasks.newspapers.sorting.ftp_listing import FtpListing
from tasks.newspapers.sorting.left_behind import LeftBehind, UnsortedPage, note_sorting
from tasks.newspapers.sorting.routing import Route, Router, day_of
from tasks.newspapers.sorting.sorted_sources import SortedSources
from tasks.newspapers.sorting.uploads import STALLED_SECONDS, last_written, seconds_since

_log = logging.getLogger("stackroom")


@flow(name="newspapers-sort")
def sort_pages(request: SortRequest) -> Summary:
    """Sorts the publisher's page PDFs into a folder for each title and day."""
    with start_run("newspapers-sort", request) as run:
        titles = inputs.title_codes(run, request)
        source_folder(run.summary, inputs.required(run, request, "ftp"))
        for role in ("sorted", "review"):
            inputs.required(run, request, role)
        folders = inputs.known_folders(run, request, "sorted review", take="ftp", create=request.create)
        sort(run, request, titles, folders.verdict.neighbours)
    return run.summary


@dataclass
class Sorting:
    """`incomplete` has the units of which some page is still arriving, failed or was not reached.

    `unsortable` has the findings about names that review already had, and that may be settled by now.
    `unfinished` also has the units with a `stalled` upload, which go to review rather than wait.
    """

    run: Run
    config: SortingConfig
    router: Router
    ftp: Location
    left: LeftBehind
    delivered: set[str] = field(default_factory=set)
    incomplete: set[IssueKey] = field(default_factory=set)
    sorted_names: set[str] = field(default_factory=set)
    unsortable: dict[Finding, Route] = field(default_factory=dict)
    in_review: set[tuple[str, str]] = field(default_factory=set)
    planned: dict[IssueKey, list[Entry]] = field(default_factory=lambda: defaultdict(list))
    files_by_issue: Counter[IssueKey] = field(default_factory=Counter)
    bytes_by_issue: Counter[IssueKey] = field(default_factory=Counter)
    unfinished: dict[IssueKey, UnsortedPage] = field(default_factory=dict)
    new_in_review: list[Entry] = field(default_factory=list)
    stalled: set[str] = field(default_factory=set)
    chosen: list[Entry] = field(default_factory=list)
    beginning: threading.Lock = field(default_factory=threading.Lock)

    def choose(self, files: Sequence[Entry], request: SortRequest) -> list[list[Entry]]:
        """The settled files in range. Those that could claim the same name stay together."""
        days, settled_before = request.days, time.time_ns() - int(request.settle * 10**9)
        stand_ins = {code for item in self.router.supplements.values() for code in item.stands_in_for}
        self.delivered = {
            file.name.casefold() for file in files if file.name.upper().startswith(tuple(stand_ins))
        }
        groups, in_range = defaultdict(list), 0
        by_day: dict[date | None, list[Entry]] = defaultdict(list)
        for file in files:
            if (day := day_of(file.name)) and day not in days:
                continue
            in_range += 1
            if request.settle and last_written(file) > settled_before:
                self.run.summary.findings.append(findings.STILL_ARRIVING.about(file.location))
                self.hold_back(file)
            else:
                groups[version_key(file.name)].append(file)
                by_day[day].append(file)
        self.chosen = [file for group in groups.values() for file in group]
        self.sources = SortedSources(self.ftp, self.config.sorted, {} if request.move else by_day)
        self.run.summary.count(found=len(files), in_range=in_range, transferred=0, already_there=0)
        return list(groups.values())

    def hold_back(self, file: Entry, page: str | None = None) -> None:
        """`page` names a page of the issue, if the file's own name does not."""
        is_stalled = file.relative in self.stalled
        for issue in self._issues_of(page or file.name):
            if not is_stalled:
                self.incomplete.add(issue)
                self.unfinished[issue] = UnsortedPage(str(file.location), time.time_ns())
            self.unfinished.setdefault(issue, UnsortedPage(str(file.location), file.changed))

    def _issues_of(self, name: str) -> list[IssueKey]:
        return [route.issue for route in self.router.routes(name) if route.issue]

    def watch(self, listing: FtpListing, request: SortRequest) -> None:
        """Holds back the issues that got more while they were being sorted, or have an upload under way."""
        recent = listing.uploads_since(time.time_ns() - int(request.settle * 10**9)) if request.settle else []
        for file, page in (*listing.arriving, *recent):
            if (day := day_of(page)) and day in request.days:
                message = "It was arriving during the run."
                self.run.summary.findings.append(findings.STILL_ARRIVING.about(file.location, message))
                self.hold_back(file, page)

    def _note_beginning(self) -> None:
        """Before the first copy, so that what a killed run leaves half sorted is not packaged."""
        with self.beginning:
            new = [file for file in self.chosen if not self.sources.remembers(file)]
            if new and not self.config.dry_run:
                now = time.time_ns()
                for file in new:
                    for issue in self._issues_of(file.name):
                        self.left.unfinished.setdefault(issue, UnsortedPage(str(file.location), now))
                self.left.unfinished |= self.unfinished
                self.left.store()
            self.chosen = []

    def note_end(self, listing: FtpListing, days: DateRange) -> None:
        elsewhere = {issue: page for issue, page in self.left.unfinished.items() if issue.day not in days}
        files = [*listing.bearing_on(days), *listing.abandoned(self.left.files)]
        # After --move an issue has no file here, so it keeps the doubt that it was sorted under.
        issues = {*self.files_by_issue, *self.left.unfinished}
        links = {link: issues | self.left.links.get(link, set()) for link in listing.hidden.unknown}
        self.left = LeftBehind(self.left.location, files, elsewhere | self.unfinished, links)
        if self.config.dry_run:
            self.left.files += map(Stray.of, self.new_in_review)
            return
        self.left.store()
        if self.run.summary.counts["transferred"]:
            note_sorting(self.config.sorted, self.ftp)

    def work(self, batch: Sequence[list[Entry]]) -> list[SortResult | Fault]:
        routed = [
            [(file, self.router.routes(file.name, self.delivered)) for file in group] for group in batch
        ]
        version_groups = [
            {self.config.version_group(route) for _, routes in files for route in routes} for files in routed
        ]
        wanted: dict[Location, set[str]] = defaultdict(set)
        for folder, key in set().union(*version_groups):
            wanted[folder].add(key)
        listings = dict(zip(wanted, self.run.executor.map(list_versions, list(wanted.items())), strict=True))
        results: list[SortResult | Fault] = []
        pending: dict[int, FilesToSort] = {}
        for files, its_groups in zip(routed, version_groups, strict=True):
            to_sort = FilesToSort(files, {})
            result: SortResult | Fault = SortResult(already_there=1)
            for version_group in its_groups:
                if isinstance(listing := listings[version_group[0]], Fault):
                    result = listing
                elif version_group in listing:
                    to_sort.version_groups[version_group] = listing[version_group]
            is_known = self.sources.has(files[0][0])
            if isinstance(result, SortResult) and not (is_known and is_in_place(self.config, to_sort)):
                pending[len(results)] = to_sort
            results.append(result)
        if pending:
            self._note_beginning()
        self.run.executor.expect_copies(file for to_sort in pending.values() for file, _ in to_sort.files)
        done = self.run.executor.map(partial(sort_files, self.config), list(pending.values()))
        for position, result in zip(pending, done, strict=True):
            results[position] = result
        return results

    def take(self, group: list[Entry], result: SortResult) -> None:
        summary = self.run.summary
        for file in result.arriving:
            summary.findings.append(
                findings.STILL_ARRIVING.about(file.location, "It is still being written.")
            )
            if seconds_since(file.changed) > STALLED_SECONDS:
                self.stalled.add(file.relative)
        group = [file for file in group if file not in result.arriving]
        self.sorted_names.update(file.relative for file in group)
        summary.count(transferred=result.transferred, already_there=result.already_there)
        summary.count(duplicates=result.duplicates, bytes_sorted=result.bytes)
        summary.findings += result.findings
        for file in group:
            _log.debug("%s: %s", "Sorted" if result.transferred else "Already there", file.location)
            first, *_ = routes = self.router.routes(file.name, self.delivered)
            if first.finding:
                self.in_review.add((first.folder, first.name))
                message = f"{first.finding.meaning} It goes to {first.folder}/ in review."
                finding = first.finding.about(file.location, message)
                if result.transferred:
                    summary.findings.append(finding)
                    self.new_in_review.append(file)
                else:
                    self.unsortable[finding] = first
            for issue in {route.issue for route in routes if route.issue}:
                self.files_by_issue[issue] += 1
                self.bytes_by_issue[issue] += file.size
        for issue, entry in result.planned:
            self.planned[issue].append(entry)

    def report_unsettled(self, history: IssueLedger) -> None:
        groups = history.decided_unsorted_groups(self.config.review).values()
        held = {(group.folder, version_key(name)) for group in groups for name in group.files}
        settled = held - {(group.folder, version_key(name)) for group in groups for name in group.unsettled}
        self.run.summary.findings += [
            finding
            for finding, route in self.unsortable.items()
            if (route.folder, version_key(route.name)) not in settled
        ]


def sort(
    run: Run,
    request: SortRequest,
    titles: Titles,
    neighbours: Collection[str],
    part: ListingPart | None = None,
) -> Sorting:
    """Sorts the FTP folder, or a part of it. The caller has checked the folders."""
    ftp = inputs.required(run, request, "ftp")
    roots = inputs.required(run, request, "sorted"), inputs.required(run, request, "review")
    config = SortingConfig(*roots, run.settings.pdf.reader, request.move, request.dry_run)
    router = Router(titles.codes, inputs.supplements(run, request))
    days, history = request.days, IssueLedger(run, neighbours)
    with run.folders.lock(*roots):
        listing = part.listing if part else list_delivery(run, request)
        recall = partial(LeftBehind.of, config.sorted, ftp, NewspaperSettings.of(run.settings).collection)
        sorting = Sorting(run, config, router, ftp, run.task("look up what was left before", recall))
        groups = sorting.choose(part.files if part else listing.all_pdfs, request)
        _log.info(
            "Sorting %d files dated %s to %s from %s.",
            run.summary.counts["in_range"],
            days.first,
            days.last,
            ftp,
        )
        Stage(
            run, "sort", sorting.work, sorting.take, files_a_lot(run), lambda group: group[0].location
        ).process(groups)
        for file in (file for group in groups for file in group if file.relative not in sorting.sorted_names):
            sorting.hold_back(file)
        sorting.watch(listing, request)
        run.task("note what is left", lambda: sorting.note_end(listing, days))
        deliveries = [
            history.issue_updates.delivered(issue, count, sorting.bytes_by_issue[issue])
            for issue, count in sorted(sorting.files_by_issue.items())
        ]
        run.task("record the deliveries", lambda: history.write(deliveries))
        if neighbours and sorting.in_review:
            run.task(
                "record the unsorted files",
                lambda: history.own_unsorted_groups(config.review, sorting.in_review),
            )
        if sorting.unsortable:
            run.task("look up the decisions", lambda: sorting.report_unsettled(history))
        if not request.dry_run:
            run.task("remember the sources", lambda: sorting.sources.remember(sorting.sorted_names))
            _leave_log(run.summary, ftp, config.sorted)
    return sorting


def _leave_log(summary: Summary, ftp: Location, target: Location) -> None:
    now = timestamp()
    lines = [f"INFO {now} Sorted {ftp} into {target}."]
    lines += [f"INFO {name.replace('_', ' ')}: {count}" for name, count in summary.counts.items()]
    for level, items in (("WARNING", summary.findings), ("ERROR", summary.failures + summary.stopped)):
        lines += [f"{level} {item.code} {item.subject}: {item.message}" for item in items]
    staging = Staging(target)
    staging.put(f"Pre-Process-Processor_{now}.log", io.BytesIO(lines_to_bytes(lines)))
    staging.recover()

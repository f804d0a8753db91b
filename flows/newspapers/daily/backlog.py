"""Years of deliveries, a chunk of days at a time."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial

from flows.newspapers.daily.listing import ListingPart, list_delivery
from flows.newspapers.daily.packaging import DeliveryRun
from flows.newspapers.inputs import Inputs
from flows.newspapers.publishers import for_each_publisher, summary_of_its_own
from flows.newspapers.requests import BacklogRequest
from flows.runtime.orchestration import engine, flow, task
from flows.runtime.run import Run, start_run
from flows.runtime.stopping import STOPPED
from tasks.common.dates import DateRange
from tasks.common.storage import Entry, Location
from tasks.common.summary import Summary
from tasks.newspapers.naming.names import compact_date
from tasks.newspapers.sorting.chunks import Chunk, chunks
from tasks.newspapers.sorting.ftp_listing import FtpListing

_log = logging.getLogger("stackroom")
# Dask starts the higher first, and all other work has 0.
_PRIORITY = -10
SECONDS_BETWEEN_CHUNKS = 1.5
_COLUMNS = ("transferred", "sips_made_ready", "sips_made_for_review", "sips_unchanged")


@flow(name="newspapers-backlog")
def work_through_backlog(request: BacklogRequest) -> Summary:
    """Sorts and packages a long range of dates in chunks, newest first, and lets other runs go between."""
    with start_run("newspapers-backlog", request) as run:
        run.executor.priority = _PRIORITY
        for_each_publisher(run, request, partial(_work_in_chunks, request))
    return run.summary


def _work_in_chunks(request: BacklogRequest, inputs: Inputs) -> None:
    run, delivery = inputs.run, DeliveryRun.prepare(inputs, request)
    listing = list_delivery(inputs, request.days)
    by_day = _by_day(request.days, delivery.config.source, listing)
    planned = list(chunks(request.days, by_day, request.chunk_pages))
    progress = BacklogProgress(sum(len(chunk.files) for chunk in planned))
    for chunk in planned:
        # Whoever waits for the locks tries for them within this pause.
        if run.stop.wait(0 if chunk is planned[0] else SECONDS_BETWEEN_CHUNKS):
            run.summary.stopped.append(STOPPED.about(chunk))
        else:
            started = time.monotonic()
            made = _work_on(run, request, delivery, listing, chunk)
            progress.show(chunk, made, time.monotonic() - started)


@task("list the sorted days")
def _by_day(days: DateRange, sorted_root: Location, listing: FtpListing) -> dict[date, list[Entry]]:
    """Return the FTP files by day. Those with no date go with the last."""
    files = defaultdict[date, list[Entry]](list)
    for dated, its_files in listing.pdfs.items():
        if (day := dated or days.last) in days:
            files[day] += its_files
    # An earlier try with --move may have left days that are sorted and not yet packaged.
    sorted_days = map(compact_date, sorted_root.folders())
    return {day: [] for day in sorted_days if day and day in days} | files


def _work_on(
    run: Run, request: BacklogRequest, delivery: DeliveryRun, listing: FtpListing, chunk: Chunk
) -> bool:
    """Sort and package a chunk, and return whether it had anything new."""
    dates, rows = {"first_day": chunk.days.first, "last_day": chunk.days.last}, run.summary.rows
    with summary_of_its_own(run) as part:
        try:
            delivery.sort_and_package(request.model_copy(update=dates), ListingPart(listing, chunk.files))
        finally:
            rows.append({"days": str(chunk)} | {name: part.counts.get(name, 0) for name in _COLUMNS})
    return bool(part.counts.get("transferred") or part.counts.get("pages_packaged"))


@dataclass
class BacklogProgress:
    """Tells how far the backlog has come, and how long the rest may take.

    Chunks that an earlier try finished go by quickly, so they are left out of the rate.
    """

    total: int
    _done: int = 0
    _worked: int = 0
    _seconds: float = 0.0
    _artifact: Callable[[int, int], None] = field(default_factory=lambda: engine().record_progress("backlog"))

    def show(self, chunk: Chunk, was_new: bool, seconds: float) -> None:
        """Count a chunk as done, and log the progress."""
        self._done += len(chunk.files)
        if was_new:
            self._worked, self._seconds = self._worked + len(chunk.files), self._seconds + seconds
        left = ""
        if self._worked and self._done < self.total:
            pace = self._seconds / self._worked
            left = f" About {timedelta(seconds=round((self.total - self._done) * pace))} to go."
        # A warning, so that a terminal shows it without --verbose.
        _log.warning("%s: %s of %s pages are done.%s", chunk, f"{self._done:,}", f"{self.total:,}", left)
        self._artifact(self._done, max(self.total, 1))

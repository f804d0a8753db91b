"""Years of deliveries, a chunk of days at a time."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta

from flows.newspapers.daily.listing import ListingPart, list_delivery
from flows.newspapers.daily.packaging import DeliveryRun
from flows.newspapers.requests import BacklogRequest
from flows.runtime import policies
from flows.runtime.orchestration import engine, flow
from flows.runtime.run import Run, start_run
from flows.runtime.stopping import STOPPED
from tasks.common.dates import DateRange
from tasks.common.storage import Entry
from tasks.common.summary import Summary
from tasks.newspapers.naming.names import compact_date
from tasks.newspapers.sorting.ftp_listing import FtpListing

_log = logging.getLogger("stackroom")
_DAYS_PER_CHUNK = 31
_COLUMNS = ("transferred", "sips_made_ready", "sips_made_for_review", "sips_unchanged")


@dataclass
class Chunk:
    days: DateRange
    files: list[Entry] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.days.first} to {self.days.last}"


def chunks(days: DateRange, files: Mapping[date, list[Entry]], most_files: int) -> Iterator[Chunk]:
    """Newest first, covering every day of the range. A day is never divided."""
    last, taken, count = days.last, list[Entry](), 0
    for day in sorted(files, reverse=True):
        if count and (count == _DAYS_PER_CHUNK or len(taken) + len(files[day]) > most_files):
            yield Chunk(DateRange(day + timedelta(1), last), taken)
            last, taken, count = day, [], 0
        taken, count = taken + files[day], count + 1
    yield Chunk(DateRange(days.first, last), taken)


@flow(name="newspapers-backlog")
def work_through_backlog(request: BacklogRequest) -> Summary:
    """Sorts and packages a long range of dates in chunks, newest first, and lets other runs go between."""
    with start_run("newspapers-backlog", request) as run:
        run.executor.priority = policies.BACKLOG_PRIORITY
        delivery = DeliveryRun.prepare(run, request)
        listing = list_delivery(run, request)
        planned = list(chunks(request.days, _by_day(run, request, delivery, listing), request.chunk_pages))
        estimate = Estimate(sum(len(chunk.files) for chunk in planned))
        for chunk in planned:
            # Whoever waits for the locks tries for them within this pause.
            if run.stop.wait(0 if chunk is planned[0] else policies.SECONDS_BETWEEN_CHUNKS):
                run.summary.stopped.append(STOPPED.about(chunk))
            else:
                started = time.monotonic()
                made = _work_on(run, request, delivery, listing, chunk)
                estimate.show(chunk, made, time.monotonic() - started)
    return run.summary


def _by_day(
    run: Run, request: BacklogRequest, delivery: DeliveryRun, listing: FtpListing
) -> dict[date, list[Entry]]:
    days, files = request.days, defaultdict[date, list[Entry]](list)
    for dated, its_files in listing.pdfs.items():
        if (day := dated or days.last) in days:
            files[day] += its_files
    # An earlier try with --move may have left days that are sorted and not yet packaged.
    sorted_days = map(compact_date, run.task("list the sorted days", delivery.config.source.folders))
    return {day: [] for day in sorted_days if day and day in days} | files


def _work_on(
    run: Run, request: BacklogRequest, delivery: DeliveryRun, listing: FtpListing, chunk: Chunk
) -> bool:
    """Whether there was anything new. The chunk has a summary of its own, for the log that sorting leaves."""
    whole, run.summary = run.summary, (part := Summary(run.summary.operation, request.dry_run))
    part.flow_run_id = whole.flow_run_id
    try:
        dates = {"first_day": chunk.days.first, "last_day": chunk.days.last}
        delivery.take(request.model_copy(update=dates), ListingPart(listing, chunk.files))
    finally:
        run.summary = whole
        whole.absorb(part)
        whole.rows.append({"days": str(chunk)} | {name: part.counts.get(name, 0) for name in _COLUMNS})
    return bool(part.counts.get("transferred") or part.counts.get("pages_packaged"))


@dataclass
class Estimate:
    """Chunks that an earlier try finished go by quickly, so they are left out of the rate."""

    total: int
    _done: int = 0
    _worked: int = 0
    _seconds: float = 0.0
    _artifact: Callable[[int, int], None] = field(default_factory=lambda: engine().record_progress("backlog"))

    def show(self, chunk: Chunk, was_new: bool, seconds: float) -> None:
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

"""Lists the FTP folder for a run."""

from functools import partial
from typing import NamedTuple

from flows.newspapers import inputs
from flows.newspapers.requests import SortRequest
from flows.runtime.run import Run
from tasks.common.storage import Entry
from tasks.common.storage.markers import walk_source
from tasks.newspapers import findings
from tasks.newspapers.settings import NewspaperSettings
from tasks.newspapers.sorting.ftp_listing import FtpListing
from tasks.newspapers.sorting.links import hidden_by
from tasks.newspapers.sorting.sorted_sources import sorted_before


class ListingPart(NamedTuple):
    """Some PDFs of an FTP folder that was listed earlier."""

    listing: FtpListing
    files: list[Entry]


def list_delivery(run: Run, request: SortRequest) -> FtpListing:
    """Lists the FTP folder, and names every file that the run will leave there."""
    ftp, sorted_root = inputs.required(run, request, "ftp"), inputs.required(run, request, "sorted")
    roots = [root for name in ("review", "ready", "filed") if (root := inputs.optional(run, request, name))]
    ours = inputs.outside(ftp, sorted_root, *roots)
    passed_over: set[str] = set()

    def list_files() -> list[Entry]:
        files = run.task("list the FTP folder", lambda: walk_source(ftp, on_passed_over=passed_over.add))
        return [file for file in files if not file.relative.startswith(ours)]

    listing = FtpListing(list_files, NewspaperSettings.of(run.settings).watch_seconds)
    left = [findings.NOT_A_PAGE.about(file.location, "It was left there.") for file in listing.others]
    if links := [ftp / path for path in sorted(passed_over) if not path.startswith(ours)]:
        listing.hidden = run.task("look behind links", lambda: hidden_by(links, [ftp, sorted_root, *roots]))
        left += [findings.LINK_NOT_FOLLOWED.about(link) for link in links]
    if outside := listing.outside(request.days):
        look = partial(sorted_before, ftp, sorted_root, outside)
        listing.sorted_before = run.task("look for files sorted earlier", look)
        message = f"It was left there: this run is for {request.days.first} to {request.days.last}."
        left += [
            findings.OUTSIDE_THE_DATES.about(file.location, message)
            for files in outside.values()
            for file in files
            if file.relative not in listing.sorted_before
        ]
    if left:
        run.summary.findings += left
        run.summary.count(left_behind=len(left))
    return listing

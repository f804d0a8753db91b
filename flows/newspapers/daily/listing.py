"""Lists the FTP folder for a run."""

from datetime import date
from functools import partial
from typing import NamedTuple

from flows.newspapers.inputs import Inputs
from flows.runtime.orchestration import task
from tasks.common.dates import DateRange
from tasks.common.storage import Entry, Location
from tasks.common.storage.markers import walk_source
from tasks.newspapers import findings, layout
from tasks.newspapers.sorting.ftp_listing import FtpListing
from tasks.newspapers.sorting.links import HiddenByLinks, hidden_by
from tasks.newspapers.sorting.sorted_sources import sorted_before


class ListingPart(NamedTuple):
    """Some PDFs of an FTP folder that was listed earlier."""

    listing: FtpListing
    files: list[Entry]


def list_delivery(inputs: Inputs, days: DateRange) -> FtpListing:
    """List the FTP folder, and add a finding for every file that the run will leave there."""
    ftp, sorted_root = inputs.required("ftp"), inputs.required("sorted")
    roots = [root for name in ("review", "ready", "filed") if (root := inputs.optional(name))]
    ours = layout.roots_within(ftp, sorted_root, *roots)
    passed_over: set[str] = set()

    listing = FtpListing(
        partial(_list_files, ftp, ours, passed_over), inputs.scheme, inputs.settings.watch_seconds
    )
    left = [findings.NOT_A_PAGE.about(file.location, "It was left there.") for file in listing.others]
    if links := [ftp / path for path in sorted(passed_over) if not path.startswith(ours)]:
        listing.hidden = _look_behind_links(links, [ftp, sorted_root, *roots])
        left += [findings.LINK_NOT_FOLLOWED.about(link) for link in links]
    if outside := listing.outside(days):
        listing.sorted_before = _look_for_sorted(ftp, sorted_root, outside)
        message = f"It was left there: this run is for {days.first} to {days.last}."
        left += [
            findings.OUTSIDE_THE_DATES.about(file.location, message)
            for files in outside.values()
            for file in files
            if file.relative not in listing.sorted_before
        ]
    if left:
        inputs.run.summary.findings += left
        inputs.run.summary.count(left_behind=len(left))
    return listing


@task("list the FTP folder")
def _list_files(ftp: Location, ours: tuple[str, ...], passed_over: set[str]) -> list[Entry]:
    """List the files that are not in our own folders. Links and devices are added to `passed_over`."""
    files = walk_source(ftp, on_passed_over=passed_over.add)
    return [file for file in files if not file.relative.startswith(ours)]


@task("look behind links")
def _look_behind_links(links: list[Location], accounted_for: list[Location]) -> HiddenByLinks:
    """Find the pages that links in the FTP folder may hide."""
    return hidden_by(links, accounted_for)


@task("look for files sorted earlier")
def _look_for_sorted(ftp: Location, sorted_root: Location, files: dict[date | None, list[Entry]]) -> set[str]:
    """Find which of the files outside the run's dates an earlier run sorted."""
    return sorted_before(ftp, sorted_root, files)

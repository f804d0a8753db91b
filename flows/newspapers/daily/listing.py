"""Lists the FTP folder for a run, and says where its files belong."""

from collections.abc import Iterable
from datetime import date
from functools import partial
from typing import NamedTuple

from flows.newspapers.inputs import Inputs
from flows.runtime.orchestration import task
from tasks.common.dates import DateRange
from tasks.common.storage import Entry, Location
from tasks.newspapers import findings
from tasks.newspapers.naming.scheme import NamingScheme
from tasks.newspapers.sheet.titles import Titles
from tasks.newspapers.sorting.delivery import Delivery, read_delivery
from tasks.newspapers.sorting.ftp_listing import FtpListing
from tasks.newspapers.sorting.links import HiddenByLinks, hidden_by
from tasks.newspapers.sorting.routing import Router
from tasks.newspapers.sorting.sorted_sources import sorted_before


class ListingPart(NamedTuple):
    """Some PDFs of an FTP folder that was listed earlier."""

    listing: FtpListing
    files: list[Entry]


def list_delivery(inputs: Inputs, days: DateRange) -> FtpListing:
    """List the FTP folder, and add a finding for every file that the run will leave there."""
    ftp, sorted_root, scheme = inputs.required("ftp"), inputs.required("sorted"), inputs.scheme
    not_input = inputs.not_input()
    listing = FtpListing(partial(list_files, ftp, scheme, not_input), scheme, inputs.settings.watch_seconds)
    bad_zips = listing.delivery.bad_zips
    left = [findings.BAD_ZIP.about(file.location, why) for file, why in bad_zips.items()]
    others = (file for file in listing.others if file not in bad_zips)
    left += [findings.NOT_A_PAGE.about(file.location, "It was left there.") for file in others]
    if links := listing.delivery.passed_over:
        listing.hidden = _look_behind_links(links, [ftp, *not_input], scheme)
        left += [findings.LINK_NOT_FOLLOWED.about(link) for link in links]
    if outside := listing.outside(days):
        listing.sorted_before = _look_for_sorted(ftp, sorted_root, outside, scheme)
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
def list_files(ftp: Location, scheme: NamingScheme | None, not_input: list[Location]) -> Delivery:
    """List what a publisher has delivered, less what is in our own folders or another publisher's."""
    return read_delivery(ftp, scheme, not_input)


def router_for(inputs: Inputs, titles: Titles, files: Iterable[Entry]) -> Router:
    """Return the router of these FTP files. It knows which papers came, where a supplement has several."""
    router = Router(titles.codes, inputs.supplements(titles), inputs.scheme_for(titles))
    wanted, delivered = router.parents_among(file.relative for file in files)
    if others := wanted - delivered:
        delivered |= inputs.history().items(others).keys()
        if root := inputs.optional("sorted"):
            delivered |= {issue for issue in others - delivered if not (root / str(issue)).is_empty()}
    return router.with_papers(delivered)


@task("look behind links")
def _look_behind_links(
    links: list[Location], accounted_for: list[Location], scheme: NamingScheme
) -> HiddenByLinks:
    """Find the pages that links in the FTP folder may hide."""
    return hidden_by(links, accounted_for, scheme)


@task("look for files sorted earlier")
def _look_for_sorted(
    ftp: Location, sorted_root: Location, files: dict[date | None, list[Entry]], scheme: NamingScheme
) -> set[str]:
    """Find which of the files outside the run's dates an earlier run sorted."""
    return sorted_before(ftp, sorted_root, files, scheme)

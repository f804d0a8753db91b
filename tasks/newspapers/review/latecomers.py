"""Files that have reached the FTP folder since it was last sorted."""

from tasks.common.storage import locate
from tasks.newspapers.naming.names import IssueKey, compact
from tasks.newspapers.naming.strays import Stray, codes_of, suspects
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.sorting.delivery import read_delivery
from tasks.newspapers.sorting.ftp_listing import FtpListing
from tasks.newspapers.sorting.left_behind import LeftBehind, last_sorted, last_sorted_from
from tasks.newspapers.sorting.links import hidden_by
from tasks.newspapers.sorting.sorted_sources import sorted_before


def latecomers(config: PackagingConfig, issue: IssueKey) -> list[str]:
    """Return the names of an issue's FTP files that no check has seen; none if this host cannot look."""
    if not (place := last_sorted_from(config.source)):
        return []
    ftp, since, codes = (
        locate(place, config.access),
        last_sorted(config.source),
        codes_of(issue, config.supplements),
    )
    scheme, ours = config.scheme, [locate(folder, config.access) for _, folder in config.places]
    of_the_day = (lambda name: compact(issue.day) in name) if scheme.is_default else None
    try:
        delivery = read_delivery(ftp, scheme, ours, of_the_day)
    except PermissionError:
        return []
    listing, left = (
        FtpListing(lambda: delivery, scheme, 0),
        LeftBehind.of(config.source, ftp, config.collection),
    )
    taken, unfinished = sorted_before(ftp, config.source, listing.pdfs, scheme), left.unfinished.get(issue)
    hidden = hidden_by(delivery.passed_over, [ftp, *ours], scheme)
    unknown = [*hidden.unknown, *(str(file.location) for file in delivery.unlistable_zips)]
    came = [
        Stray.of(file)
        for file in (*listing.all_pdfs, *listing.named_others)
        if file.changed > since and file.relative not in taken
        if not (unfinished and unfinished.since >= file.changed)
    ]
    return [
        file.name
        for file in (*came, *hidden.files, *delivery.strays_in_bad_zips(scheme))
        if any(not one.is_mistyped for one in suspects(file, issue.day, codes, scheme))
        and file not in left.files
    ] + [link.rpartition("/")[2] for link in unknown if link not in left.links]

"""Files that have reached the FTP folder since it was last sorted."""

from tasks.common.storage import Entry, locate
from tasks.common.storage.markers import walk_source
from tasks.newspapers.ftp_listing import FtpListing
from tasks.newspapers.left_behind import LeftBehind, last_sorted, last_sorted_from
from tasks.newspapers.names import Unit, compact
from tasks.newspapers.packaging.order import PackagingOrder
from tasks.newspapers.sorted_sources import sorted_before
from tasks.newspapers.strays import Stray, codes_of, suspects


def latecomers(order: PackagingOrder, unit: Unit) -> list[Entry]:
    """Those of one issue, which no check has seen. None if this host cannot see the FTP folder."""
    if not (place := last_sorted_from(order.source)):
        return []
    ftp, since, codes = (
        locate(place, order.access),
        last_sorted(order.source),
        codes_of(unit, order.supplements),
    )
    try:
        files = walk_source(ftp, lambda name: compact(unit.day) in name)
    except PermissionError:
        return []
    listing, left = FtpListing(lambda: files, 0), LeftBehind.of(order.source, ftp, order.collection)
    taken, unfinished = sorted_before(ftp, order.source, listing.pdfs), left.unfinished.get(unit)
    return [
        file
        for file in (*listing.all_pdfs, *listing.named_others)
        if file.changed > since and file.relative not in taken and Stray.of(file) not in left.files
        if not (unfinished and unfinished.since >= file.changed)
        if any(not one.is_mistyped for one in suspects(Stray.of(file), unit.day, codes))
    ]

"""Files that have reached the FTP folder since it was last sorted."""

from tasks.common.storage import locate
from tasks.common.storage.markers import walk_source
from tasks.newspapers.ftp_listing import FtpListing
from tasks.newspapers.left_behind import LeftBehind, last_sorted, last_sorted_from
from tasks.newspapers.links import hidden_by
from tasks.newspapers.names import Unit, compact
from tasks.newspapers.packaging.order import PackagingOrder
from tasks.newspapers.sorted_sources import sorted_before
from tasks.newspapers.strays import Stray, codes_of, suspects


def latecomers(order: PackagingOrder, unit: Unit) -> list[str]:
    """The names of those of one issue, which no check has seen. None if this host cannot see the folder."""
    if not (place := last_sorted_from(order.source)):
        return []
    ftp, since, codes = (
        locate(place, order.access),
        last_sorted(order.source),
        codes_of(unit, order.supplements),
    )
    passed_over: list[str] = []
    try:
        files = walk_source(ftp, lambda name: compact(unit.day) in name, on_passed_over=passed_over.append)
    except PermissionError:
        return []
    listing, left = FtpListing(lambda: files, 0), LeftBehind.of(order.source, ftp, order.collection)
    taken, unfinished = sorted_before(ftp, order.source, listing.pdfs), left.unfinished.get(unit)
    ours = [ftp, *(locate(folder, order.access) for _, folder in order.places)] if passed_over else []
    hidden = hidden_by((ftp / path for path in passed_over), ours)
    came = [
        Stray.of(file)
        for file in (*listing.all_pdfs, *listing.named_others)
        if file.changed > since and file.relative not in taken
        if not (unfinished and unfinished.since >= file.changed)
    ]
    return [
        file.name
        for file in (*came, *hidden.files)
        if any(not one.is_mistyped for one in suspects(file, unit.day, codes)) and file not in left.files
    ] + [link.rpartition("/")[2] for link in hidden.unknown if link not in left.links]

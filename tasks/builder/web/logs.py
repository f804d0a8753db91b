"""The published log: a page a day, with no paths, titles or file names."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from datetime import date

from tasks.builder.catalogue.log import BuilderLog
from tasks.builder.library import Library
from tasks.builder.web.rendering import Templates, publishing
from tasks.common.storage import LocalLocation
from tasks.common.storage.staging import Staging

_FOLDER = "logs"


def _name(day: date) -> str:
    return f"incoming_{day:%Y_%m_%d}.html"


def _path(day: date) -> str:
    return f"{_FOLDER}/{_name(day)}"


def _page(library: Library, log: BuilderLog, day: date) -> Iterator[bytes]:
    return Templates.of(library).stream(_path(day), "log.html", day=day, entries=log.entries(day))


def publish_logs(library: Library, log: BuilderLog, days: Iterable[date]) -> None:
    """Write the page of each of these days that has entries."""
    for day in filter(log.has_entries, days):
        with publishing(Staging(library.web), _path(day)) as file:
            file.writelines(_page(library, log, day))


def is_published(library: Library, log: BuilderLog, day: date) -> bool:
    """Return whether a day's page is up to date. On S3 its stored checksum tells."""
    md5 = hashlib.md5(usedforsecurity=False)
    for chunk in _page(library, log, day):
        md5.update(chunk)
    page = library.web / _path(day)
    if isinstance(page, LocalLocation):
        return page.exists() and page.md5() == md5.hexdigest()
    return page.stored_md5() == md5.hexdigest()


def expire_logs(library: Library, log: BuilderLog, first_kept: date) -> int:
    """Delete the entries and pages from before a day, and return how many pages went."""
    log.expire(first_kept)
    pages = (library.web / _FOLDER).walk(
        lambda name: bool(re.fullmatch(r"incoming_\d{4}_\d\d_\d\d\.html", name))
    )
    old = [page for page in pages if page.name < _name(first_kept)]
    for page in old:
        page.location.delete()
    return len(old)

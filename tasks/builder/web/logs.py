"""The published log: a page a day, with no paths, titles or file names."""

import re
from collections.abc import Iterable
from datetime import date

from tasks.builder.catalogue.log import BuilderLog
from tasks.builder.library import Library
from tasks.builder.web.rendering import publish
from tasks.common.storage.staging import Staging

_FOLDER = "logs"


def _name(day: date) -> str:
    return f"incoming_{day:%Y_%m_%d}.html"


def publish_logs(library: Library, log: BuilderLog, days: Iterable[date]) -> None:
    """Write the page of each of these days that has entries."""
    for day in days:
        target = f"{_FOLDER}/{_name(day)}"
        if log.has_entries(day):
            publish(
                Staging(library.web), target, "log.html", library.settings, day=day, entries=log.entries(day)
            )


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

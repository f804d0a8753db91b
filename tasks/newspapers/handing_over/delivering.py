"""Writes one item into the builder's inbound folder: a `metadata.csv`, and the pages that its row names."""

import csv
import io
from collections.abc import Sequence
from typing import NamedTuple

from tasks.common.storage import Location, Write
from tasks.common.storage.base import DELIVERING, md5_of
from tasks.common.storage.transfer import copy
from tasks.newspapers.handing_over.filed_sips import UnsoundSipError

SHEET = "metadata.csv"
_PAGES, _BETWEEN_PAGES = "pages-", "; "


class Row(NamedTuple):
    """The row of an item. With no `folder` it changes only the description and access of one that exists."""

    folder: str
    title: str
    date: str
    identifier: str
    serial: str
    type: str
    access: str
    collection: str
    language: str

    def as_csv(self) -> bytes:
        """Return the whole sheet. Its byte order mark leaves no doubt about the encoding."""
        csv.writer(text := io.StringIO()).writerows([self._fields, self])
        return text.getvalue().encode("utf-8-sig", errors="replace")


class Page(NamedTuple):
    """A filed page, and its MD5 on record."""

    file: Location
    md5: str


def page_paths(version: str, count: int) -> str:
    """Return a row's `folder`. It names each page in it, since a folder alone would keep an item's others."""
    return _BETWEEN_PAGES.join(f"{_PAGES}{version}/{number:04}.pdf" for number in range(1, count + 1))


def waiting_row(folder: Location) -> Row | None:
    """Return the row of a whole delivery that the builder has not taken yet."""
    try:
        text = (folder / SHEET).read_bytes().decode("utf-8-sig", errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return None
    rows = list(csv.reader(io.StringIO(text)))[1:]
    is_whole = len(rows) == 1 and len(rows[0]) == len(Row._fields) and not (folder / DELIVERING).exists()
    return Row(*rows[0]) if is_whole else None


def is_free(folder: Location) -> bool:
    """Return whether the builder has taken the last delivery, whose sheet goes last, or it was unfinished."""
    return (folder / DELIVERING).exists() or not (folder / SHEET).exists()


def close_waiting(folder: Location, row: Row) -> None:
    """Have a delivery that is still waiting load closed."""
    (folder / SHEET).write_bytes(row._replace(access="closed").as_csv())


def deliver(folder: Location, row: Row, pages: Sequence[Page]) -> None:
    """Write a delivery, which no poll takes until it is whole. Raises UnsoundSipError, leaving none."""
    (folder / DELIVERING).write_bytes(b"")
    _clear(folder)
    try:
        for page, path in zip(pages, row.folder.split(_BETWEEN_PAGES), strict=False):
            _copy_verified(page, folder / path)
    except UnsoundSipError:
        _clear(folder)
        (folder / DELIVERING).delete()
        folder.prune()
        raise
    (folder / SHEET).write_bytes(row.as_csv())
    (folder / DELIVERING).delete()


def _clear(folder: Location) -> None:
    """Remove the copies that an attempt of ours has left."""
    (folder / SHEET).delete()
    for name in folder.folders():
        if name.startswith(_PAGES):
            (folder / name).delete_tree()


def _copy_verified(page: Page, target: Location) -> None:
    """The copy is read back, which checks both the filed page and the copying."""
    if not page.file.exists():
        raise UnsoundSipError(f"{page.file.name} is missing")
    copy(page.file, target, Write.REPLACE)
    with target.open() as copied:
        if md5_of(copied) != page.md5:
            raise UnsoundSipError(f"{page.file.name} has another MD5 than was recorded")

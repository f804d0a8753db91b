"""All that a publisher has delivered: the FTP folder's files, and those in its zips and linked folders."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tasks.common.storage import Entry, Location
from tasks.common.storage.base import NameFilter
from tasks.common.storage.markers import walk_source
from tasks.newspapers import layout
from tasks.newspapers.naming.names import is_pdf
from tasks.newspapers.naming.scheme import NamingScheme
from tasks.newspapers.naming.strays import Stray, readings
from tasks.newspapers.sorting.links import walk_link
from tasks.newspapers.sorting.uploads import is_temporary
from tasks.newspapers.sorting.zips import (
    BadZipError,
    ZippedFile,
    files_in,
    is_named_as_a_zip,
    is_zip,
    paths_in,
)


@dataclass
class Delivery:
    """One listing of an FTP folder.

    `files` has each zip's files in its place, and `bad_zips` says why any zip is there unopened. `linked` has
    the path prefixes of the links that were followed, and `passed_over` the other links and any devices.
    """

    files: list[Entry] = field(default_factory=list)
    bad_zips: dict[Entry, str] = field(default_factory=dict)
    linked: tuple[str, ...] = ()
    passed_over: list[Location] = field(default_factory=list)

    @cached_property
    def _paths_in_bad_zips(self) -> dict[Entry, list[str] | None]:
        return {archive: paths_in(archive) for archive in self.bad_zips}

    @property
    def unlistable_zips(self) -> list[Entry]:
        """The bad zips in which any page may lie."""
        return [archive for archive, paths in self._paths_in_bad_zips.items() if paths is None]

    def listed_in(self, archive: Entry) -> list[str]:
        """Return the paths below the FTP folder of the files that a bad zip lists."""
        return [f"{archive.relative}/{path}" for path in self._paths_in_bad_zips[archive] or ()]

    def strays_in_bad_zips(self, scheme: NamingScheme) -> list[Stray]:
        """Return the files that the other bad zips list, and that are named like parts of issues."""
        listed = (
            (archive, path) for archive, paths in self._paths_in_bad_zips.items() for path in paths or ()
        )
        strays = (Stray(f"{archive.location}/{path}", 0, archive.modified) for archive, path in listed)
        return [stray for stray in strays if readings(stray.place, scheme)]

    def damaged_among(self, left: Container[Stray]) -> Iterator[Entry]:
        """Yield the files that are damaged in their zips, looking only at those that sorting has left."""
        for file in self.files:
            if isinstance(file.location, ZippedFile) and Stray.of(file) in left:
                try:
                    file.location.md5()
                except BadZipError:
                    yield file


def read_delivery(
    ftp: Location, scheme: NamingScheme | None, not_input: Sequence[Location], keep: NameFilter | None = None
) -> Delivery:
    """List an FTP folder, less the folders that are `not_input`. `keep` may pass over files, but no zip.

    A link directly in it is followed if it leads to pages, or with no `scheme` to any PDF.
    """
    wanted = keep and (lambda name: keep(name) or is_named_as_a_zip(name))
    ours, links, delivery = layout.roots_within(ftp, *not_input), list[str](), Delivery()
    files = [
        one
        for one in walk_source(ftp, wanted, on_passed_over=links.append)
        if not one.relative.startswith(ours)
    ]
    for path in (path for path in links if not path.startswith(ours)):
        seen = [ftp, *not_input, *(ftp / prefix.rstrip("/") for prefix in delivery.linked)]
        if "/" not in path and (behind := _publishers_folder(ftp / path, scheme, seen)):
            delivery.linked += (f"{path}/",)
            files += behind[0]
            delivery.passed_over += behind[1]
        else:
            delivery.passed_over.append(ftp / path)
    for file in files:
        delivery.files += _unpacked(file, delivery.bad_zips) if ".zip" in file.name.lower() else [file]
    return delivery


def _publishers_folder(
    link: Location, scheme: NamingScheme | None, seen: Sequence[Location]
) -> tuple[list[Entry], list[Location]] | None:
    """Return the files and further links behind a link, if it leads to pages in a folder of their own."""
    overlaps = (link.is_same_place(one) or link.path_within(one) or one.path_within(link) for one in seen)
    if not link.is_folder() or any(overlaps) or (walked := walk_link(link, bool)) is None:
        return None
    files = [file._replace(relative=f"{link.name}/{file.relative}") for file in walked[0]]
    if any(
        is_zip(file.name) or (is_pdf(file.name) and (not scheme or scheme.read(file.relative)))
        for file in files
    ):
        return files, [link / path for path in walked[1]]
    return None


def _unpacked(file: Entry, bad_zips: dict[Entry, str]) -> list[Entry]:
    if is_temporary(file.relative) or file.name.startswith("."):
        if is_named_as_a_zip(file.name) and not file.name.startswith("._"):
            bad_zips[file] = "Its upload has not finished."
    elif is_zip(file.name):
        try:
            return files_in(file) or [file]
        except BadZipError as error:
            bad_zips[file] = error.message
    return [file]

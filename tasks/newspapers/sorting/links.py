"""What links may hide from a listing. Their names are read, and nothing is ever deleted through a link."""

import itertools
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tasks.common.storage import Entry, LocalLocation, Location
from tasks.common.storage.base import NameFilter
from tasks.common.storage.markers import walk_source
from tasks.newspapers.naming.names import is_litter, is_pdf
from tasks.newspapers.naming.scheme import NamingScheme
from tasks.newspapers.naming.strays import Stray, readings
from tasks.newspapers.sorting.zips import is_zip

MOST_FILES = 100_000


@dataclass
class HiddenByLinks:
    """What links hide from a listing.

    `files` are named like parts of issues. `unknown` has the links behind which any page may lie.
    """

    files: list[Stray] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)


class _TooManyFilesError(Exception):
    """A link leads to more files than are worth looking through."""


def walk_link(link: Location, keep: NameFilter) -> tuple[list[Entry], list[str]] | None:
    """Return the files and the further links behind a link, or None if they cannot all be listed."""
    count, further = itertools.count(1), list[str]()

    def is_kept(name: str) -> bool:
        if next(count) > MOST_FILES:
            raise _TooManyFilesError
        return keep(name)

    try:
        return walk_source(link, is_kept, on_passed_over=further.append), further
    except (OSError, _TooManyFilesError):
        return None


def hidden_by(
    passed_over: Iterable[Location], accounted_for: Sequence[Location], scheme: NamingScheme
) -> HiddenByLinks:
    """Return what lies behind the things that a listing passed over, less the folders `accounted_for`."""
    hidden, pending, seen = HiddenByLinks(), list(passed_over), list(accounted_for)
    while pending:
        link = pending.pop()
        if not link.is_folder():
            _add_unreadable(hidden, link)
        elif not any(link.is_same_place(folder) or link.path_within(folder) for folder in seen):
            known = tuple(f"{path}/" for folder in seen if (path := folder.path_within(link)))
            seen.append(link)
            if (walked := walk_link(link, bool)) is None:
                hidden.unknown.append(str(link))
                continue
            files = [Stray.of(file) for file in walked[0] if not file.relative.startswith(known)]
            hidden.files += [file for file in files if readings(file.place, scheme)]
            hidden.unknown += [file.place for file in files if is_zip(file.name)]
            pending += [link / path for path in walked[1] if not path.startswith(known)]
    return HiddenByLinks(sorted(hidden.files), sorted(hidden.unknown))


def hidden_in(folder: Location, scheme: NamingScheme) -> HiddenByLinks:
    """Return what the links in a folder hide, at any depth."""
    passed_over: list[str] = []
    if isinstance(folder, LocalLocation):
        folder.walk(lambda name: False, on_passed_over=passed_over.append)
    return hidden_by((folder / path for path in sorted(passed_over)), [folder], scheme)


def _add_unreadable(hidden: HiddenByLinks, place: Location) -> None:
    """Add a broken link, a pipe or a device. A link that is not named as a PDF may stand for a folder."""
    if is_pdf(place.name):
        hidden.files.append(Stray(str(place), 0, 0))
    elif not (is_litter(place.name) or os.path.exists(str(place))):
        hidden.unknown.append(str(place))

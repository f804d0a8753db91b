"""Gathers an issue's PDFs from wherever they now are, and names each as a page.

A file's key is its path in the issue's folder. A version that --move took has its MD5 added if that path
is in use again, and an unsorted file that a decision adds starts with `unsorted/`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from tasks.common.storage import Entry
from tasks.common.storage.transfer import versions_of
from tasks.newspapers import layout
from tasks.newspapers.history.packaging_record import PackagedSip
from tasks.newspapers.naming.names import is_pdf
from tasks.newspapers.naming.scheme import NamingScheme
from tasks.newspapers.packaging.assignment import Assignment
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.packaging.earlier_sips import copies_of
from tasks.newspapers.packaging.sip.existing import OldFolder, PageCopies
from tasks.newspapers.packaging.sip.page_file import PageFile, ranked
from tasks.newspapers.review.decisions import DecisionEffects, DecisionKind, FileVersion
from tasks.newspapers.review.unsorted import AdoptedFiles

# A file's path in the issue's folder, its MD5 and its size.
MovedFile = tuple[str, str, int]


class GatheredFiles(NamedTuple):
    """All of an issue's PDFs."""

    files: dict[str, Entry]
    """By key, in name order."""
    lost: list[str]
    """The names of pages that --move took, and that can no longer be found."""
    vanished: list[MovedFile]
    """Pages that only the issue's review folder still has, though --move never took them."""


class NamedPages(NamedTuple):
    """An issue's files as its decisions leave them: pages, and the keys of those that are misnamed."""

    effects: DecisionEffects
    pages: list[PageFile]
    unrecognised: list[str]


def gather_files(
    config: PackagingConfig,
    assignment: Assignment,
    sources: Sequence[Entry],
    moved: Sequence[MovedFile],
    earlier: Sequence[PackagedSip],
    old_reviews: Sequence[OldFolder],
) -> GatheredFiles:
    """Return the PDFs in the issue's folder, those moved out of it, and those that decisions add."""
    folders = [config.ready.root / path for path in assignment.in_ready]
    folders += [config.review.root / path for path in assignment.in_review]
    copies = cache(partial(copies_of, config, assignment.issue, earlier, folders))
    files, lost, vanished = {entry.relative: entry for entry in sources if is_pdf(entry.name)}, [], []
    for relative, md5, size in moved:
        again, name = files.get(relative), relative.rpartition("/")[2]
        if again and again.size == size and again.location.md5() == md5:
            continue
        if held := copies().find(name, md5, size):
            files[f"{relative} ({md5})" if again else relative] = held._replace(relative=relative)
        else:
            lost.append(name)
    files |= {entry.relative: entry for entry in _joining(config.scheme, assignment.adopted, files, copies)}
    for entry, md5 in list(_only_in_review(config, assignment, old_reviews, files)):
        files[entry.name] = entry._replace(relative=entry.name)
        vanished.append((entry.name, md5, entry.size))
    in_name_order = sorted(
        files, key=lambda key: (files[key].relative.encode(errors="surrogateescape"), -len(key))
    )
    return GatheredFiles({key: files[key] for key in in_name_order}, lost, vanished)


def _joining(
    scheme: NamingScheme, adopted: AdoptedFiles, files: Mapping[str, Entry], copies: Callable[[], PageCopies]
) -> Iterator[Entry]:
    """Yield the unsorted files that decisions add, less those that have since come in the usual way."""
    renames = {one.file: one for one in adopted.decided.decisions if one.kind is DecisionKind.RENAME}
    joining = {entry.relative: entry for entry in adopted.files}
    # Someone may have cleared the review folder since, which leaves the page in the SIP that took it.
    for file in renames.keys() - joining.keys():
        if held := copies().find(renames[file].name, renames[file].md5):
            joining[file] = held._replace(relative=file)
    for file, entry in joining.items():
        page = scheme.page(renames[file].name if file in renames else entry.name)
        versions = (other for other in files.values() if scheme.page(other.name) == page)
        if not any(other.location.md5() == entry.location.md5() for other in versions):
            yield entry


def _only_in_review(
    config: PackagingConfig,
    assignment: Assignment,
    old_reviews: Sequence[OldFolder],
    files: Mapping[str, Entry],
) -> Iterator[tuple[Entry, str]]:
    """Yield the pages of the issue's review folders that are nowhere else in any version, with their MD5s."""
    names = [entry.name for entry in files.values()] + [
        one.name for part in assignment.decided for one in part
    ]
    present = set(map(config.scheme.page, names))
    aside = config.review.root / f"{layout.SUPERSEDED}/{assignment.issue}"
    md5s: set[str] = set()
    for old in old_reviews:
        for entry in old.files if old.state and not old.must_be_kept else ():
            page, md5 = config.scheme.page(entry.name), old.md5s.get(entry.relative, "")
            if not (page and page.day == assignment.issue.day) or page in present:
                continue
            elsewhere = (*files.values(), *assignment.adopted.lying)
            md5s = md5s or {*config.placeholder_md5s(), *(one.location.md5() for one in elsewhere)}
            set_aside = (version.location.md5() for version in versions_of(entry.name, aside))
            if md5 not in md5s and md5 not in set_aside:
                present.add(page)
                yield entry, md5


def name_pages(assignment: Assignment, files: Mapping[str, Entry], config: PackagingConfig) -> NamedPages:
    """Apply the issue's decisions to its files, and read each remaining name."""
    effects, pages, unrecognised = DecisionEffects(scheme=config.scheme), [], []
    if decisions := assignment.decided.decisions:
        versions = {key: FileVersion(entry.relative, entry.location.md5()) for key, entry in files.items()}
        effects = DecisionEffects.of(decisions, versions, config.scheme)
    for key, entry in files.items():
        if key in effects.left_out:
            continue
        if parts := config.scheme.parts(name := effects.name_of(key, entry.name)):
            pages.append(ranked(key, name, parts, assignment.issue, config.supplements))
        else:
            unrecognised.append(key)
    return NamedPages(effects, pages, unrecognised)

"""Accounts for every input file. It goes by MD5, so a changed file never passes for its earlier self."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tasks.common.dates import DateRange
from tasks.common.storage import Entry, Location
from tasks.common.storage.transfer import original_name, versions_of
from tasks.newspapers import layout
from tasks.newspapers.history.packaging_record import PackagingRecord
from tasks.newspapers.naming.names import IssueKey, compact_date, is_pdf
from tasks.newspapers.packaging.fates import BEST_FIRST, IGNORED, IN_REVIEW, LEFT_OUT, PACKAGED
from tasks.newspapers.packaging.sip.state_files import is_marked
from tasks.newspapers.review.unsorted import UnsortedGroup
from tasks.newspapers.sorting.delivery import Delivery
from tasks.newspapers.sorting.routing import Route, Router
from tasks.newspapers.sorting.zips import BadZipError

WAITING = "waiting"
FATES = (*BEST_FIRST, WAITING)

# A fate and its detail; an issue's by name and MD5; and those of unsorted files by folder, name and MD5.
Fate = tuple[str, str]
Known = dict[tuple[str, str], Fate]
Settled = dict[tuple[str, str, str], Fate]


class InputFile(NamedTuple):
    """A file to account for, and the folders that it belongs in, or `why` it belongs in none."""

    location: Location
    routes: list[Route]
    why: str = ""

    def __str__(self) -> str:
        return str(self.location)


@dataclass(frozen=True)
class Evidence:
    """Where the fate of a file can be read: the packaging record and the review folder."""

    records: PackagingRecord
    review: Location

    def of_issue(self, issue: IssueKey) -> Known:
        """Return the fates of an issue's files by name and MD5."""
        known: Known = {}
        record = self.records.issue(issue)
        standing = {path for path in record.review_seen if is_marked(self.review / path)} if record else set()
        for key, (md5, fate, why) in record.files.items() if record else ():
            if fate == IN_REVIEW and not any(why.endswith(path) for path in standing):
                fate, why = WAITING, "its review folder is gone; package again"
            name = _plain(key.removesuffix(f" ({md5})").rpartition("/")[2])
            known[name, md5] = best([(fate, why), known.get((name, md5), (fate, why))])
        for sip in self.records.packaged(issue):
            known |= {
                (_plain(name), md5): (PACKAGED, sip.filed_at or sip.name) for name, md5 in sip.streams.items()
            }
        return known

    def md5_and_copy(self, file: InputFile) -> tuple[str, Fate | None]:
        """Return the file's MD5, and its fate if sorting left a copy of it in review."""
        try:
            md5 = file.location.md5()
        except BadZipError:
            return "", (IGNORED, "damaged in its zip")
        for route in file.routes:
            folder = route.folder if route.finding else f"{layout.SUPERSEDED}/{route.folder}"
            if any(old.location.md5() == md5 for old in versions_of(route.name, self.review / folder)):
                return md5, (IN_REVIEW, folder) if route.finding else (
                    IGNORED,
                    f"superseded, and kept in {folder}",
                )
        return md5, None


def settled_fates(groups: Iterable[UnsortedGroup], issues: Mapping[IssueKey, Known]) -> Settled:
    """Return the fates of the unsorted files that were decided about, by folder, name and MD5."""
    found: dict[tuple[str, str, str], list[Fate]] = defaultdict(list)
    for group in groups:
        for file, issue in group.joined():
            name, known = _plain(file.name), issues.get(issue, {})
            # A copy of a page that the issue already has goes in under that page's name.
            same = [fate for (_, md5), fate in known.items() if md5 == file.md5]
            fate = known.get((name, file.md5)) or best([*same, (WAITING, f"not yet packaged with {issue}")])
            found[group.folder, name, file.md5].append(fate)
        for file in map(group.effects.files.__getitem__, group.effects.left_out):
            found[group.folder, _plain(file.name), file.md5] = [(IGNORED, LEFT_OUT)]
    return {key: best(fates) for key, fates in found.items()}


def fate_of(
    file: InputFile, md5: str, copy: Fate | None, issues: Mapping[IssueKey, Known], settled: Settled
) -> Fate:
    """Return the best fate that a file has met in any of its folders."""
    found, unsorted = [], copy
    for route in file.routes:
        if route.issue:
            found.append(issues.get(route.issue, {}).get((_plain(route.name), md5)))
        else:
            unsorted = settled.get((route.folder, _plain(route.name), md5), unsorted)
    return best([*filter(None, [*found, unsorted]), (WAITING, "not sorted or packaged yet")])


def best(fates: Collection[Fate]) -> Fate:
    """Return the fate that is nearest to being packaged."""
    return min(fates, key=lambda fate: FATES.index(fate[0]))


def _plain(name: str) -> str:
    return original_name(name).casefold()


def ftp_inputs(delivery: Delivery, router: Router, days: DateRange) -> list[InputFile]:
    """Return the FTP files of these days, or of no date, each with where sorting would put it."""
    zips = {file: f"a zip that cannot be unpacked. {why}" for file, why in delivery.bad_zips.items()}
    files = [
        InputFile(
            file.location, router.routes(file.relative) if is_pdf(file.name) else [], zips.get(file, "")
        )
        for file in delivery.files
        if (day := router.scheme.day_of(file.relative)) is None or day in days
    ]
    return files + [
        InputFile(link, [], "a link or device that is not followed") for link in delivery.passed_over
    ]


def sorted_inputs(files: Iterable[Entry], days: DateRange) -> list[InputFile]:
    """Return the sorted folder's files of these days, or in no issue's folder, each with where it is."""
    inputs = []
    for file in files:
        *folders, name = file.relative.split("/")
        if not (day := compact_date(folders[0]) if len(folders) >= 2 else None):
            inputs.append(InputFile(file.location, []))
        elif day in days:
            issue = IssueKey(day, folders[1])
            inputs.append(InputFile(file.location, [Route(str(issue), name, issue)] if is_pdf(name) else []))
    return inputs


def unrouted_fate(file: InputFile) -> Fate:
    """Return the fate of a file that belongs to no folder."""
    return IGNORED, file.why or ("not in an issue's folder" if is_pdf(file.location.name) else "not a PDF")

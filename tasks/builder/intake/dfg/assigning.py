"""Gives each export in processing its item: the one that its work already has, or else a new one."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

from msgspec import structs

from tasks.builder import findings, names
from tasks.builder.catalogue import Catalogue
from tasks.builder.gate.closing import close_as_asked
from tasks.builder.identifiers import Key, parse_key
from tasks.builder.intake.dfg.closed_works import (
    anchors_over,
    read_closing_anchors,
    with_newer,
    write_closing_anchors,
)
from tasks.builder.intake.dfg.matching import Likeness, likeness
from tasks.builder.intake.dfg.records import Anchor, WorkRecord, read_work
from tasks.builder.intake.package import Package
from tasks.builder.intake.processing import ClaimedPackage
from tasks.builder.intake.readers import read_package
from tasks.builder.intake.sheets.assigning import prefix_of
from tasks.builder.intake.sheets.register import CLOSED_BY_AN_ANCHOR, Marks, Register
from tasks.builder.library import Library
from tasks.builder.mets.document import PackageClass
from tasks.common.errors import Fault
from tasks.common.findings import Finding
from tasks.common.processes.batches import attempt
from tasks.common.summary import Summary
from tasks.common.text import digest

_PAGES_COMPARED = _MOST_NAMED = 5


class _Seen(NamedTuple):
    """A package's anchors, and when its METS was written if it is an export that needs an item."""

    sent: int | None = None
    anchors: Sequence[Anchor] = ()


class ExportAssigner:
    """Assigns the exports of one poll, from the register that also gives a sheet's rows their items.

    `closed` gains the items that were loaded earlier, and that an anchor has now closed.
    """

    def __init__(self, library: Library, catalogue: Catalogue, summary: Summary) -> None:
        self._library, self._catalogue, self._summary = library, catalogue, summary
        self._assigned: dict[Key, WorkRecord] = {}
        self._closing: list[Anchor] = []
        self.closed: list[Key] = []

    @cached_property
    def _register(self) -> Register:
        return Register(self._library, self._catalogue)

    @cached_property
    def _series(self) -> dict[str, str]:
        return self._register.serials()

    def assign_all(
        self, claimed: Sequence[ClaimedPackage], half_moved: Container[str]
    ) -> list[ClaimedPackage]:
        """Return the packages, with the exports last and oldest first. One that meets a fault must wait."""
        others, exports = list[ClaimedPackage](), list[tuple[int, ClaimedPackage]]()
        anchors: list[Anchor] = []
        for one in claimed:
            is_settled = parse_key(one.name) or str(one.location) in half_moved
            if isinstance(seen := _Seen() if is_settled else attempt(_look_at, one)[0], Fault):
                self._summary.fail(one, seen)
                continue
            anchors += seen.anchors
            if seen.sent is None:
                others.append(one)
            else:
                exports.append((seen.sent, one))
        if exports or anchors:
            self._follow_anchors(anchors)
        for _, one in sorted(exports, key=lambda pair: pair[0]):
            if isinstance(assigned := attempt(self._assign, one)[0], Fault):
                self._summary.fail(one, assigned)
            else:
                others.append(assigned)
        return others

    def _follow_anchors(self, delivered: list[Anchor]) -> None:
        """Apply new limits to the volumes that the library has, and remember them for those to come."""
        if (stored := read_closing_anchors(self._library)) is None:
            works = map(self._register.work_of, self._register.with_work_mark(CLOSED_BY_AN_ANCHOR))
            known = with_newer([], [anchor for work in works if work for anchor in work.closed_by])
        else:
            known = stored
        self._closing = with_newer(known, delivered)
        for anchor in (one for one in self._closing if one not in known):
            marks = Marks.of_names(anchor.names)
            for key in sorted({key for mark in marks for key in self._register.with_work_mark(mark)}):
                package = Package(str(key), self._library.resources, {}, "", key=key)
                package.stated.access.extend(anchor.limits)
                self._summary.findings += close_as_asked(self._catalogue, package, [], date.today())
                self.closed += [key] if self._catalogue.get(key) else []
        if self._closing != (stored or []):
            write_closing_anchors(self._library, self._closing)

    def _assign(self, claimed: ClaimedPackage) -> ClaimedPackage:
        package = read_package(claimed.location, claimed.name)
        assert package.work
        work = structs.replace(
            package.work, scans=_scans(package), closed_by=anchors_over(package.work_names, self._closing)
        )
        key, earlier, doubts = self._find(work)
        if doubts:
            return replace(claimed, faults=tuple(doubts))
        if findings.faults(package.findings):
            # It is refused, but may still close the item.
            return replace(claimed, key=key)
        if not earlier and package.package_class in (PackageClass.UPDATE, PackageClass.DELETE):
            message = "No item came from an export with its identifiers."
            return replace(claimed, faults=(findings.NO_SUCH_ITEM.about(claimed.name, message),))
        if not ((prefix := prefix_of(claimed.folder.rules)) or key):
            message = (
                "This folder allows only some BibIDs, and has no sheet_prefix for those that it assigns."
            )
            return replace(claimed, faults=(findings.PREFIX_NOT_ALLOWED.about(claimed.name, message),))
        if earlier:
            identifiers = earlier.identifiers | work.identifiers
            work = structs.replace(work, identifiers=identifiers, scans=work.scans or earlier.scans)
        marks = Marks.of_work(work)
        key = key or self._register.new_key(prefix, self._series.get(marks.serial, ""))
        if marks.serial:
            self._series.setdefault(marks.serial, key.bibid)
        self._assigned[key] = work
        self._register.enter_marks(key, marks)
        self._register.save()
        if read_work(file := claimed.location / names.DELIVERED_WORK) != work:
            file.write_bytes(work.to_json())
        return replace(claimed, key=key)

    def _find(self, work: WorkRecord) -> tuple[Key | None, WorkRecord | None, list[Finding]]:
        """Return the work's item and its earlier record, as far as there are any, or else the doubts."""
        known = {
            key: self._assigned.get(key) or self._register.work_of(key) for key in self._candidates(work)
        }
        judged = [(key, old, likeness(work, old)) for key, old in known.items() if old]
        same = [(key, old) for key, old, verdict in judged if verdict is Likeness.SAME]
        same = [(key, old) for key, old in same if old.place == work.place] or same
        if len(same) == 1:
            return *same[0], []
        if rivals := same or [(key, old) for key, old, verdict in judged if verdict is Likeness.DOUBTFUL]:
            message = "It shares an identifier with {}, {!r:.80}, and may be another work."
            return (
                None,
                None,
                [
                    findings.WORK_IN_DOUBT.about(work.title, message.format(key, old.title))
                    for key, old in rivals[:_MOST_NAMED]
                ],
            )
        # An earlier try was given its BibID, and was then refused or killed.
        reserved = [key for key, old in known.items() if not old and self._register.is_only_reserved(key)]
        exact = [key for key in reserved if self._register.marks_of(key) == Marks.of_work(work)]
        return next(iter(exact or reserved), None), None, []

    def _candidates(self, work: WorkRecord) -> list[Key]:
        with_mark = self._register.with_work_mark
        scans = Counter(key for mark in Marks.of_scans(work) for key in with_mark(mark))
        alike = {key for key, count in scans.items() if 2 * count > len(set(work.scans))}
        return sorted(alike.union(*map(with_mark, Marks.sought_by(work))))


def _look_at(claimed: ClaimedPackage) -> _Seen:
    package = read_package(claimed.location, claimed.name)
    # An open anchor that an earlier poll saw is no news, and must not undo a limit that came since.
    is_new = names.WORK not in package.files
    anchors = [anchor for anchor in package.anchors if is_new or anchor.limits]
    return _Seen(package.files[package.mets_name].changed if package.work else None, anchors)


def _scans(package: Package) -> list[str]:
    """The sample goes by the pages' names, so that it hardly changes when one is added."""
    pages = [name for name in package.files if names.is_page_image(name) and not names.is_record(name)]
    sample = sorted(pages, key=lambda name: digest(names.page_stem(name)))[:_PAGES_COMPARED]
    return sorted({package.files[name].location.md5() for name in sample})

"""Says which rows are about items that the library has.

A name such as `box1`, or an identifier such as `1`, comes again in batches that have nothing to do with each
other. So a row is taken for an earlier item only if more than that agrees.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from difflib import SequenceMatcher

from tasks.builder import findings, names
from tasks.builder.identifiers import Key
from tasks.builder.intake.sheets.access import widens_access
from tasks.builder.intake.sheets.paths import name_of
from tasks.builder.intake.sheets.planning import BatchPlan, PlannedRow, identifier_of, refuse_together
from tasks.builder.intake.sheets.progress import Progress
from tasks.builder.intake.sheets.records import RowRecord
from tasks.builder.intake.sheets.register import KnownItem, Marks, Register
from tasks.builder.intake.sheets.values import plain

_SHORTEST_DISTINCTIVE, _LONGEST_COMPARED = 5, 300
_ALIKE, _RESPELT = 0.6, 0.88
_TELLING = ("date", "creator", "description", "subjects", "collection")
_NUMBER = re.compile(r"\d+|\b(?:[ivx]+|[a-z])\b")  # as in "Minutes 1951", "Volume II" and "Ledger B"


class Matcher:
    """Gives a batch's due `rows` their items' keys. A new row gets none, and a doubtful one a fault.

    `origins` are those of the earlier sheets that this one is a later version of.
    """

    def __init__(
        self, plan: BatchPlan, rows: Sequence[PlannedRow], register: Register, before: Progress
    ) -> None:
        self._rows, self._register, self._doubted = rows, register, before.doubted
        self._candidates = [self._named_by(row) for row in rows]
        named = list(zip(rows, self._candidates, strict=True))
        pairs = [(row, item) for row, items in named for item in items]
        self.origins = _origins_shown_by(pairs)
        # An unrelated sheet may have been saved over the one that was waiting here.
        if any(row.digest in before.done for row in plan.rows):
            self.origins |= before.origins
        # Files are astray or have yet to come, so a row that has none may not have been meant to.
        self._seems_incomplete = bool(plan.unnamed) or any(
            items and not any(_has_its_files(row, item) for item in items) if row.files else not items
            for row, items in named
        )

    def match(self) -> None:
        """Give each row its key or its fault."""
        users = defaultdict[Key, list[PlannedRow]](list)
        for row, items in zip(self._rows, self._candidates, strict=True):
            self._match(row, items)
            if row.key:
                users[row.key].append(row)
        for key, rows in users.items():
            refuse_together(rows, f"the same item, {key}")
        for row in (row for row in self._rows if not (row.key or row.faults)):
            row.key = next((key for key in self._other_keys(row) if key not in users), None)
            if row.key:
                users[row.key].append(row)

    def _keys_named_by(self, row: PlannedRow) -> list[Key]:
        marks, register = Marks.of(row.record), self._register
        if row.row.item:
            return [row.row.item]
        if keys := register.with_mark("identifier", marks.identifier):
            return keys
        # One of the two may have been named without its extension.
        keys = register.with_mark("path", marks.path) or [
            *register.with_mark("stem", marks.path),
            *register.with_mark("path", marks.stem),
        ]
        return [key for key in keys if not (marks.identifier and register.marks_of(key).identifier)]

    def _named_by(self, row: PlannedRow) -> list[KnownItem]:
        """The items that have the row's identifier, or else its path. Each serial has names of its own."""
        items = list(filter(None, map(self._register.known, self._keys_named_by(row))))
        serial = plain(row.record.get("serial"))
        if row.row.item or not serial:
            return items
        of_it = [item for item in items if plain(item.record.get("serial")) in (serial, "")]
        return of_it or [item for item in items if not row.files or _has_its_files(row, item)]

    def _match(self, row: PlannedRow, items: list[KnownItem]) -> None:
        if row.row.item:
            row.key = items[0].key if items else None
            if not items:
                row.refuse(findings.BAD_ROW, f"{row.row.item} is no item that a row has made.")
            return
        same = [item for item in items if self._is_the_same(row, item)]
        if len(same) > 1:
            same = [item for item in same if _is_described_alike(row.record, item.record)] or same
            same = [item for item in same if item.is_alive] or same
        if len(same) == 1:
            row.key = same[0].key
            return
        # An identifier of its own makes a row new, whatever an item that has none was called.
        has_own_identifier = identifier_of(row.record) and not any(identifier_of(one.record) for one in items)
        rivals = [item for item in items if item.is_alive and not (has_own_identifier and row.files)]
        if rivals := same or rivals:
            what = "other files" if row.files and not same else "another description, or is one of several"
            earlier = rivals[0].record
            row.refuse(
                findings.ROW_IN_DOUBT,
                f"{rivals[0].key}, {earlier.get('title')!r:.80}, came from {earlier.label}. It has {what}.",
            )
            row.rivals = [item.key for item in rivals]
            row.may_be_a_correction = not (
                rivals[1:] or row.files or self._seems_incomplete or row.digest in self._doubted
            )

    def _is_the_same(self, row: PlannedRow, item: KnownItem) -> bool:
        new, old = row.record, item.record
        if _has_its_files(row, item):
            return True
        # What raised a doubt may have left the folder since. That settles nothing.
        if row.digest in self._doubted and item.is_alive:
            return False
        if not row.files:
            return self._is_a_correction(new, old)
        if not _is_described_alike(new, old):
            return False
        is_distinctive = _share_a_distinctive_identifier(new, old)
        is_sent_alike = (
            new.sheet == old.sheet and new.cells.items() <= old.cells.items() and _is_specific(old)
        )
        is_known = is_distinctive or is_sent_alike or old.origin in self.origins
        return is_known or not item.is_alive or _files_in_common(row, item) > 0

    def _is_a_correction(self, new: RowRecord, old: RowRecord) -> bool:
        """Whether a row that came without files is this item's, and not one whose files are yet to come."""
        is_distinctive = _share_a_distinctive_identifier(new, old)
        has_company, opens = old.origin in self.origins, widens_access(new, old, date.today())
        is_renamed = bool(new.path and old.path) and name_of(new.path) != name_of(old.path)
        if _is_described_alike(new, old):
            return has_company or _says_enough(new, old) or not (self._seems_incomplete and new.get("title"))
        compared = [_agree(new, old, name) for name in ("date", "creator") if new.get(name) and old.get(name)]
        if is_distinctive:
            is_only_retitled = not (compared or is_renamed or opens or self._seems_incomplete)
            return has_company or is_only_retitled or _has_a_like_title(new, old) or any(compared)
        if has_company:
            return _has_a_like_title(new, old) or not (is_renamed or opens)
        # Next year's minutes have this year's folder name, creator and nearly its title.
        return _is_respelt(new, old) and all(compared) and not (is_renamed or opens or self._seems_incomplete)

    def _other_keys(self, row: PlannedRow) -> list[Key]:
        """The key that a killed poll gave this row, or that of its item under another name."""
        register, marks = self._register, Marks.of(row.record)
        alike = register.with_mark("likeness", marks.likeness)
        items = filter(None, map(register.known, alike))
        if not row.files:
            return [item.key for item in items if item.record.origin in self.origins]
        reserved = [
            key for key in alike if register.marks_of(key) == marks and register.is_only_reserved(key)
        ]
        return reserved or [item.key for item in items if _has_its_files(row, item)]


def _origins_shown_by(pairs: Sequence[tuple[PlannedRow, KnownItem]]) -> frozenset[str]:
    """The origins of the sheets that these rows are from. One row of only "Letters" does not show it."""
    shown, alike = set[str](), Counter[str]()
    for row, item in pairs:
        new, old = row.record, item.record
        if _has_its_files(row, item):
            shown.add(old.origin)
        elif not row.files and new.get("title") and _is_described_alike(new, old):
            alike[old.origin] += 1
            if alike[old.origin] > 1 or _says_enough(new, old):
                shown.add(old.origin)
    return frozenset(shown)


def _says_enough(new: RowRecord, old: RowRecord) -> bool:
    """Whether two rows that are described alike have more in common than a title of one word."""
    shared = (name for name in _TELLING if new.get(name) and plain(new.get(name)) == plain(old.get(name)))
    is_numbered_alike = bool(new.path and identifier_of(new)) and identifier_of(new) == identifier_of(old)
    is_identified = is_numbered_alike or _share_a_distinctive_identifier(new, old)
    return len(new.get("title").split()) > 1 or any(shared) or is_identified


def _files_in_common(row: PlannedRow, item: KnownItem) -> int:
    # A text that we cleaned is known by its MD5 as it came, but not by its size.
    alike = (one for one in row.content if one.size in item.sizes or names.extension(one.name) == ".txt")
    return sum(row.md5_of(file) in item.md5s for file in alike)


def _has_its_files(row: PlannedRow, item: KnownItem) -> bool:
    """Most must be the same, since any two folders may share a colour chart or a licence."""
    return bool(row.files) and 2 * _files_in_common(row, item) > min(len(row.content), len(item.md5s))


def _agree(new: RowRecord, old: RowRecord, name: str) -> bool:
    return not (new.get(name) and old.get(name)) or plain(new.get(name)) == plain(old.get(name))


def _is_described_alike(new: RowRecord, old: RowRecord) -> bool:
    return all(_agree(new, old, name) for name in ("title", "date", "creator", "serial"))


def _has_a_like_title(new: RowRecord, old: RowRecord) -> bool:
    one, other = (plain(record.get("title"))[:_LONGEST_COMPARED] for record in (new, old))
    return one in other or other in one or SequenceMatcher(None, one, other).ratio() >= _ALIKE


def _is_respelt(new: RowRecord, old: RowRecord) -> bool:
    """Whether two titles differ only as by a slip in typing, and in no number."""
    one, other = (plain(record.get("title"))[:_LONGEST_COMPARED] for record in (new, old))
    has_its_numbers = _NUMBER.findall(one) == _NUMBER.findall(other)
    return has_its_numbers and SequenceMatcher(None, one, other).ratio() >= _RESPELT


def _share_a_distinctive_identifier(new: RowRecord, old: RowRecord) -> bool:
    return identifier_of(new) == identifier_of(old) and len(identifier_of(new)) >= _SHORTEST_DISTINCTIVE


def _is_specific(record: RowRecord) -> bool:
    """Whether it says more than "Untitled" or "Letters" does."""
    return len(record.get("title").split()) > 1 or bool(record.get("date") or record.get("creator"))

"""Compares an owner's roots with their markers and with the ledger. Nothing here writes."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from tasks.common.storage import LocalLocation, Location
from tasks.common.storage.markers import Marker, marker_file, read_marker, read_markers
from tasks.items.folders import rows
from tasks.items.folders.owner import Owner, Root, Use
from tasks.items.folders.rows import FolderRow, FolderSetRow
from tasks.items.ledger import outbox
from tasks.items.ledger.schema import folder_sets, folders

Locate = Callable[[str], Location]


class RootState(StrEnum):
    """How a root stands. The first four let a run go on."""

    KNOWN = "known"
    NEW = "new"
    MOVED = "moved"
    UNMARKED = "needs no marker"
    EMPTY = "empty"
    UNKNOWN = "unknown"
    FOREIGN = "foreign"
    COPY = "a copy"
    OLDER = "an older copy"
    OVERLAP = "overlaps"
    LEDGER_BEHIND = "ahead of the ledger"


SOUND = (RootState.KNOWN, RootState.NEW, RootState.MOVED, RootState.UNMARKED)


@dataclass(frozen=True, slots=True)
class RootCheck:
    """A root's state, what is wrong with it in words, its owner's marker and the row that it matches."""

    root: Root
    state: RootState
    problem: str = ""
    marker: Marker | None = None
    row: FolderRow | None = None


@dataclass(frozen=True, slots=True)
class FolderCheck:
    """How all the roots stand. `set_id` is empty for a new set, and `folder_set` is None unless it is known.

    `neighbours` are the other owners of shared roots, by name.
    """

    roots: list[RootCheck]
    set_id: str
    folder_set: FolderSetRow | None
    folders: list[FolderRow]
    neighbours: frozenset[str]

    @property
    def problems(self) -> list[RootCheck]:
        """The roots that stop a run."""
        return [one for one in self.roots if one.state not in SOUND]

    def having(self, *states: RootState) -> list[RootCheck]:
        """Return the roots that are in any of these states."""
        return [one for one in self.roots if one.state in states]

    @property
    def markers(self) -> list[Marker]:
        """The markers that belong to this set."""
        return [one.marker for one in self.roots if one.marker and one.marker.folder_set == self.set_id]


def examine(owner: Owner, locate: Locate) -> FolderCheck:
    """Says how each of the owner's roots stands."""
    return _Examination(owner, locate).verdict()


def undisturbed_set(owner: Owner) -> FolderSetRow | None:
    """Return the owner's set if it is on S3, in its known places, and level with the ledger.

    It reads one marker, so it serves only a run that then writes nothing. On disk `examine` costs no more.
    """
    kept = [root for root in owner.roots if root.use is Use.KEEP]
    if any(isinstance(root.location, LocalLocation) for root in kept) or any(_overlaps(owner)):
        return None
    first = next(root for root in kept if root.role in owner.log_roles)
    if (marker := read_marker(marker_file(first.location, owner.marker))) is None:
        return None
    with owner.ledger.database.reading() as transaction:
        known = rows.read_sets(transaction, folder_sets.c.id == marker.folder_set).get(marker.folder_set)
        current = rows.read_folders(
            transaction, folders.c.folder_set == marker.folder_set, folders.c.is_current
        )
        if known is None or known.is_rebuilding or outbox.waiting(transaction, [known.id]):
            return None
    level = {(row.role, row.place) for row in current if row.position == known.position}
    is_level = (marker.folder, marker.position) == (known.log_folder, known.position)
    return known if is_level and level >= {(root.role, str(root.location)) for root in kept} else None


def _overlaps(owner: Owner) -> Iterator[tuple[Root, str]]:
    for root, other in itertools.permutations(owner.roots, 2):
        where, there = root.location, other.location
        if where.is_same_place(there):
            yield root, f"is also the {other.role} folder{'' if where == there else f', {there}'}"
        elif other.is_exclusive and where.path_within(there) and not owner.may_nest(root, other):
            yield root, f"lies inside the {other.role} folder, {there}"
        for part in (there / name for name in other.reserved):
            if where.is_same_place(part) or where.path_within(part):
                yield root, f"lies where the {other.role} folder keeps its own, in {part}"


class _Examination:
    def __init__(self, owner: Owner, locate: Locate) -> None:
        self._owner, self._locate, self._database = owner, locate, owner.ledger.database
        # In this order, because another run moves a set on, then its markers, then its folders' rows.
        with self._database.reading() as transaction:
            self._folders = rows.read_folders(transaction)
        self._exclusive = [row.place for row in self._folders if row.is_current and row.is_exclusive]
        self._found = {
            root: {} if root.use is Use.NONE else read_markers(root.location) for root in owner.roots
        }
        with self._database.reading() as transaction:
            self._sets = rows.read_sets(transaction, folder_sets.c.marker == owner.marker)
        self._folders = [row for row in self._folders if row.folder_set in self._sets]
        self._markers = {
            root: marker for root, found in self._found.items() if (marker := found.get(owner.marker))
        }
        self._set_id = self._choose_set()
        self._set = self._sets.get(self._set_id)
        self._own = [row for row in self._folders if row.folder_set == self._set_id]

    def verdict(self) -> FolderCheck:
        overlaps = dict(_overlaps(self._owner))
        roots = [
            RootCheck(root, RootState.OVERLAP, overlaps[root]) if root in overlaps else self._check_root(root)
            for root in self._owner.roots
            if root.use is not Use.NONE or root in overlaps
        ]
        if not self._set_id and self._owner.is_new_to_the_ledger():
            why = "holds work that the ledger has never heard of"
            roots = [
                RootCheck(one.root, RootState.LEDGER_BEHIND, why) if one.state is RootState.NEW else one
                for one in roots
            ]
        neighbours = {
            marker.name
            for found in self._found.values()
            for name, marker in found.items()
            if name != self._owner.marker and marker.pipeline == self._owner.pipeline
        }
        return FolderCheck(roots, self._set_id, self._set, self._own, frozenset(neighbours))

    def _row_at(self, root: Root) -> FolderRow | None:
        """The folder that the ledger knows in this role and place, under any spelling."""
        same = [row for row in self._folders if row.is_current and row.role == root.role]
        spelt = (row for row in same if row.place == str(root.location))
        on_disk = (row for row in same if row.place.startswith("/"))
        linked = (row for row in on_disk if root.location.is_same_place(LocalLocation(row.place)))
        return next(itertools.chain(spelt, linked), None)

    def _choose_set(self) -> str:
        """The set that most of the markers name. Places decide a tie, and where there are no markers."""
        ours = [root for root in self._owner.roots if root.use in (Use.KEEP, Use.READ)]
        markers = [(root, self._markers[root]) for root in ours if root in self._markers]
        named = Counter(marker.folder_set for root, marker in markers if marker.role == root.role)
        placed = Counter(row.folder_set for row in map(self._row_at, ours) if row)
        if named or placed:
            return max([*named, *placed], key=lambda one: (named[one], placed[one]))
        namesakes = [one.id for one in self._sets.values() if one.name and one.name == self._owner.name]
        if not namesakes:
            return ""
        # One command may have used some of a set-up's roles, and another now uses the rest.
        has = {row.role for row in self._folders if row.folder_set == namesakes[-1]}
        completes_it = has.isdisjoint(root.role for root in ours if root.use is Use.KEEP)
        return namesakes[-1] if completes_it or not self._owner.may_start_elsewhere() else ""

    def _check_root(self, root: Root) -> RootCheck:
        marker = self._markers.get(root)
        if rival := self._rival(root):
            return RootCheck(root, RootState.FOREIGN, rival, marker)
        if enclosure := self._enclosure(root):
            return RootCheck(root, RootState.OVERLAP, enclosure, marker)
        if root.use is Use.TAKE:
            return RootCheck(root, RootState.UNMARKED)
        here = self._row_at(root)
        state, problem, row = self._marked(root, marker, here) if marker else self._unmarked(root, here)
        may_stand_in = root.use is Use.READ and not (here and here.folder_set == self._set_id)
        if may_stand_in and state in (RootState.NEW, RootState.UNKNOWN, RootState.FOREIGN, RootState.COPY):
            return RootCheck(root, RootState.UNMARKED)
        return RootCheck(root, state, problem, marker, row)

    def _rival(self, root: Root) -> str:
        """What else this folder is, if that rules out this use of it."""
        for name, marker in self._found[root].items():
            is_fellow = (name == self._owner.marker or root.is_shared) and marker.role == root.role
            if not (self._owner.is_public or marker.is_guest or is_fellow):
                return f"is {marker}"
        return ""

    def _enclosure(self, root: Root) -> str:
        """Another owner's exclusive folder that this one lies in."""
        if self._owner.is_public:
            # It has no rivals, since it may share a folder with anything but these.
            for marker in (one for one in self._found[root].values() if one.is_exclusive):
                return f"is {marker}"
        elif root in self._markers:
            return ""
        for above in self._above(root.location):
            with suppress(PermissionError):
                for marker in read_markers(above).values():
                    if marker.is_exclusive and marker.folder_set != self._set_id:
                        return f"lies inside {marker}, {above}"
        return ""

    def _above(self, location: Location) -> list[Location]:
        """The folders that it lies in. On S3, where we may have no right to look, only the known ones."""
        if isinstance(location, LocalLocation):
            return [LocalLocation(str(above)) for above in Path(location.canonical()).parents]
        return [place for place in map(self._locate, self._exclusive) if location.path_within(place)]

    def _unmarked(self, root: Root, here: FolderRow | None) -> tuple[RootState, str, FolderRow | None]:
        if here and here.position:
            return RootState.EMPTY, _how_empty(root), here
        if here:
            return RootState.NEW, "", here
        known = [row for row in self._own if row.is_current and row.role == root.role]
        if known and not root.is_one_of_many:
            return RootState.UNKNOWN, f"is not the known one, {known[0].place}", None
        # With the ledger gone, only the other markers know that there was such a folder.
        told = [one for one in self._markers.values() if one.folder_set == self._set_id and not known]
        if any(root.role in marker.roles for marker in told) or self._owner.lacks_content(root):
            return RootState.EMPTY, _how_empty(root), None
        return RootState.NEW, "", None

    def _marked(
        self, root: Root, marker: Marker, here: FolderRow | None
    ) -> tuple[RootState, str, FolderRow | None]:
        row = next((row for row in self._own if row.id == marker.folder), None)
        if marker.folder_set != self._set_id:
            return RootState.FOREIGN, f"is {marker} in another set-up", None
        if self._set is None or self._set.is_rebuilding or marker.position > self._set.position:
            return RootState.LEDGER_BEHIND, "has seen work that the ledger has not", row
        if row is None:
            return RootState.FOREIGN, "is not on record in the ledger", None
        if not row.is_current:
            return RootState.FOREIGN, "was replaced by another that was adopted", row
        if marker.position < row.position:
            return RootState.OLDER, "is an older copy of the known one", row
        if here == row:
            return RootState.KNOWN, "", row
        if here and here.folder_set != self._set_id:
            return RootState.FOREIGN, f"is {marker}, where another was known", row
        with suppress(OSError):
            there = read_marker(marker_file(self._locate(row.place), self._owner.marker))
            if there and there.folder == row.id:
                return RootState.COPY, f"is a copy of the known one, {row.place}", row
        return RootState.MOVED, "", row


def _how_empty(root: Root) -> str:
    if isinstance(root.location, LocalLocation) and not root.location.is_folder():
        return "is not there"
    return "is empty" if root.location.is_empty() else "has lost its marker, or is another folder"

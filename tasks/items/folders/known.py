"""Refuses roots that are not the known ones, claims new ones, and adopts those that a person vouches for."""

import uuid
from collections.abc import Collection, Sequence
from dataclasses import replace

from tasks.common.errors import BlockedError, UsageError
from tasks.common.storage import LocalLocation
from tasks.common.storage.markers import marker_file, read_markers, write_marker
from tasks.items.folders import decision_log, rows
from tasks.items.folders.checking import FolderCheck, Locate, RootCheck, RootState, examine
from tasks.items.folders.decision_log import LedgerBehindError
from tasks.items.folders.owner import Owner, Root, Use
from tasks.items.folders.rows import FolderRow, FolderSetRow
from tasks.items.ledger import outbox
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.schema import folder_sets, folders, unsaved

_APART = "Give each role a folder of its own."


class KnownFolders:
    """One owner's roots during a run. `verdict` is how they stood when they were last examined."""

    def __init__(self, owner: Owner, locate: Locate) -> None:
        self.owner, self._locate, self._database = owner, locate, owner.ledger.database
        self.verdict = examine(owner, locate)
        if self.verdict.problems:
            # Another run may have been half way through claiming them.
            with self._database.writing() as transaction:
                rows.lock(transaction)
                self.examine()

    def examine(self) -> FolderCheck:
        """Looks at the roots again."""
        self.verdict = examine(self.owner, self._locate)
        return self.verdict

    def check(self) -> None:
        """Raises UsageError, with the cause and the remedy, unless every root may be used."""
        if problems := self.verdict.problems:
            raise self.refusal(problems)

    def refusal(self, problems: Sequence[RootCheck]) -> UsageError:
        """The error for the worst kind among these problems."""
        is_behind = [one for one in problems if one.state is RootState.LEDGER_BEHIND]
        misplaced = [one for one in problems if one.state is RootState.OVERLAP or one.root.use is Use.TAKE]
        if misplaced:
            return UsageError(_cause(misplaced[0]), _APART)
        if not (others := [one for one in problems if one not in is_behind]):
            return LedgerBehindError.of(self._database, _cause(is_behind[0]), self.owner.flags)
        roles = " ".join(dict.fromkeys(one.root.role for one in others))
        return UsageError(
            " ".join(map(_cause, others)),
            "Check the path, and that the right volume is mounted. If it is new, or was replaced on purpose, "
            f"run `stackroom folders adopt {roles}{self.owner.flags}`.{self.owner.advice}",
        )

    def identify(self) -> None:
        """Has the owner find its name, if it must."""
        known, markers = self.verdict.folder_set, self.verdict.markers
        self.owner.identify(known.name if known else "", markers[0].name if markers else "")

    def claim(self) -> None:
        """Marks the roots that are new, follows those that have moved, and writes out what is queued."""
        self.check()
        self.identify()
        if self.verdict.having(RootState.NEW, RootState.MOVED):
            for moved in self.verdict.having(RootState.MOVED):
                self.owner.prepare(moved.root, self._place_before(moved), is_whole=True)
            with self._database.writing() as transaction:
                rows.lock(transaction)
                self.examine()
                self.check()
                self._enter(transaction, self.verdict.having(RootState.NEW, RootState.MOVED))
            self.save()
            # A folder that others fill may now show that it is a second mount of one of these.
            self.examine()
            self.check()
        self.save()

    def save(self) -> None:
        """Writes out the decisions that are queued, and tells the markers how far the ledger has come."""
        if self.verdict.folder_set:
            decision_log.save(self._database, self._locate, self.verdict.set_id)

    def must_still_be_there(self) -> None:
        """Raises BlockedError if a volume has been unmounted since the run began."""
        for root in (one.root for one in self.verdict.having(RootState.KNOWN)):
            is_on_disk = isinstance(root.location, LocalLocation)
            if is_on_disk and not marker_file(root.location, self.owner.marker).exists():
                raise BlockedError(
                    f"The {root.role} folder {root.location} went away during the run.",
                    "Mount it again, then run the same command again.",
                )

    def _enter(self, transaction: Transaction, changed: Sequence[RootCheck], is_whole: bool = True) -> None:
        """Gives these roots their rows. The caller holds the lock, and saves afterwards."""
        owner, verdict = self.owner, self.verdict
        known = verdict.folder_set or self._new_set(transaction, uuid.uuid4().hex)
        known = replace(known, prefix=owner.prefix) if owner.is_public else known
        for checked in changed:
            root, row = checked.root, checked.row
            if checked.state not in (RootState.NEW, RootState.MOVED) or row is None:
                row = FolderRow(uuid.uuid4().hex, known.id, root.role, "", 0, True, root.is_exclusive)
            if (was_at := self._place_before(checked)) and was_at != str(root.location):
                rows.relocate_files(transaction, known.prefix, was_at, root.location, is_whole)
            self._retire_rivals(transaction, known, checked)
            rows.store(transaction, replace(row, place=str(root.location), is_current=True))
        known = self._with_a_log(transaction, known)
        self.verdict = replace(verdict, set_id=known.id, folder_set=known)

    def _new_set(self, transaction: Transaction, set_id: str) -> FolderSetRow:
        owner = self.owner
        whose = owner.pipeline, owner.name, owner.marker, owner.prefix
        return FolderSetRow(set_id, *whose, owner.is_public, transaction.now())

    def _place_before(self, checked: RootCheck) -> str | None:
        """Where the ledger has had this root's role."""
        root, current = checked.root, [row for row in self.verdict.folders if row.is_current]
        if root.is_one_of_many:
            return checked.row.place if checked.row else None
        return next((row.place for row in current if row.role == root.role), None)

    def _retire_rivals(self, transaction: Transaction, known: FolderSetRow, checked: RootCheck) -> None:
        """Former folders stay on record, so that one which comes back is not taken for the present one."""
        root, alike = checked.root, rows.read_sets(transaction, folder_sets.c.marker == known.marker)
        for row in rows.read_folders(transaction, folders.c.is_current):
            had_the_role = row.folder_set == known.id and row.role == root.role and not root.is_one_of_many
            had_the_place = row.folder_set in alike and row.place == str(root.location)
            if had_the_role or had_the_place or (row == checked.row and row.folder_set == known.id):
                rows.store(transaction, replace(row, is_current=False))

    def _with_a_log(self, transaction: Transaction, known: FolderSetRow) -> FolderSetRow:
        """Stores the set. If its log is to be in another folder than before, all of it is queued again."""
        current = rows.read_folders(transaction, folders.c.folder_set == known.id, folders.c.is_current)
        best = (row.id for role in self.owner.log_roles for row in current if row.role == role)
        if starts_anew := (log_folder := next(best, "")) != known.log_folder:
            known = replace(known, log_folder=log_folder, log_first=known.log_last + 1)
        rows.store(transaction, known)
        if starts_anew:
            transaction.execute(unsaved.delete().where(unsaved.c.folder_set == known.id))
            outbox.queue_decisions(transaction, known.id)
            outbox.queue(transaction, known.id, self.owner.log_entries(transaction))
        outbox.queue(transaction, known.id, [None])
        return known

    def adopt(self, roles: Collection[str]) -> list[RootCheck]:
        """Makes the roots in these roles the known ones. Returns how those stood that were not."""
        verdict = self.verdict
        if misplaced := verdict.having(RootState.OVERLAP):
            raise self.refusal(misplaced)
        chosen = [
            one
            for one in verdict.roots
            if one.root.role in roles and one.root.use is Use.KEEP
            if one.state not in (RootState.KNOWN, RootState.LEDGER_BEHIND)
        ]
        for checked in chosen:
            self._must_be_free(checked)
        is_behind = bool(verdict.having(RootState.LEDGER_BEHIND))
        if is_behind and not verdict.markers:
            raise self.refusal(verdict.having(RootState.LEDGER_BEHIND))
        if chosen and not is_behind:
            self.identify()
        for checked in chosen:
            checked.root.location.make_folder()
            if is_behind:
                self._mark_for_a_rebuild(checked.root)
                continue
            is_whole = checked.state in (RootState.MOVED, RootState.COPY)
            self.owner.prepare(checked.root, self._place_before(checked), is_whole)
            if checked.state is not RootState.MOVED:
                self._clear_markers(checked.root)
            with self._database.writing() as transaction:
                rows.lock(transaction)
                self._refresh_set(transaction)
                self._enter(transaction, [checked], is_whole)
        if chosen and not is_behind:
            self.save()
        self.examine()
        return chosen

    def _refresh_set(self, transaction: Transaction) -> None:
        now = rows.read_sets(transaction, folder_sets.c.id == self.verdict.set_id)
        self.verdict = replace(self.verdict, folder_set=now.get(self.verdict.set_id))

    def _must_be_free(self, checked: RootCheck) -> None:
        """No folder is adopted while it serves another role."""
        root = checked.root
        with self._database.reading() as transaction:
            in_use = {row.id: row.place for row in rows.read_folders(transaction, folders.c.is_current)}
        for marker in read_markers(root.location).values():
            place = in_use.get(marker.folder)
            is_rival = marker.role != root.role and not (marker.is_guest or self.owner.is_public)
            if is_rival and place and self._locate(place).is_same_place(root.location):
                raise UsageError(_cause(checked), _APART)

    def _clear_markers(self, root: Root) -> None:
        """A collection that had this folder to itself has been renamed, so it leaves the shared ones too."""
        for name, marker in read_markers(root.location).items():
            if name == self.owner.marker:
                marker_file(root.location, name).delete()
            elif not (self.owner.is_public or marker.is_guest):
                if marker.role != root.role:
                    marker_file(root.location, name).delete()
                elif not root.is_shared:
                    for each in self.owner.roots:
                        marker_file(each.location, name).delete()

    def _mark_for_a_rebuild(self, root: Root) -> None:
        """The ledger cannot take it yet, so it gets a marker like the others', and the rebuild finds it."""
        newest = max(self.verdict.markers, key=lambda marker: marker.position)
        self._clear_markers(root)
        marker = replace(newest, role=root.role, folder=uuid.uuid4().hex, is_exclusive=root.is_exclusive)
        write_marker(marker_file(root.location, self.owner.marker), marker)

    def begin_rebuild(self) -> FolderSetRow:
        """Enters the roots as their markers have them. Until `end_rebuild`, every other run is refused."""
        if others := [one for one in self.verdict.problems if one.state is not RootState.LEDGER_BEHIND]:
            raise self.refusal(others)
        self.identify()
        with self._database.writing() as transaction:
            rows.lock(transaction)
            verdict = self.examine()
            known = verdict.folder_set or self._new_set(transaction, verdict.set_id or uuid.uuid4().hex)
            newest = max(verdict.markers, key=lambda marker: marker.position, default=None)
            if newest and newest.position > known.position:
                first, last = newest.decisions
                known = replace(known, position=newest.position, log_first=first, log_last=last)
            for checked in (one for one in verdict.roots if one.root.use is Use.KEEP):
                root, marker = checked.root, checked.marker
                identity = (marker.folder, marker.position) if marker else (uuid.uuid4().hex, 0)
                if (was_at := self._place_before(checked)) and was_at != str(root.location):
                    rows.relocate_files(transaction, known.prefix, was_at, root.location, is_whole=False)
                self._retire_rivals(transaction, known, checked)
                where = root.role, str(root.location)
                rows.store(
                    transaction,
                    FolderRow(identity[0], known.id, *where, identity[1], True, root.is_exclusive),
                )
            rows.store(transaction, known := replace(known, is_rebuilding=True))
        self.verdict = replace(verdict, set_id=known.id, folder_set=known)
        return known

    def find_log(self) -> decision_log.DecisionLog:
        """The log as these roots have it."""
        assert self.verdict.folder_set
        roots = [
            root.location for role in self.owner.log_roles for root in self.owner.roots if root.role == role
        ]
        return decision_log.DecisionLog.find(roots, self.verdict.folder_set)

    def end_rebuild(self) -> None:
        """Starts the log afresh from the ledger as it now is."""
        last = self.find_log().last
        with self._database.writing() as transaction:
            rows.lock(transaction)
            [known] = rows.read_sets(transaction, folder_sets.c.id == self.verdict.set_id).values()
            self._with_a_log(
                transaction,
                replace(known, is_rebuilding=False, log_folder="", log_last=max(last, known.log_last)),
            )
        self.save()
        self.examine()


def _cause(checked: RootCheck) -> str:
    return f"The {checked.root.role} folder {checked.root.location} {checked.problem}."

"""What a worker does to audit an Item: read its copies, and repair those that are bad from a sound one."""

import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from tasks.common.errors import Fault, StackroomError
from tasks.common.findings import Finding
from tasks.common.storage import Location
from tasks.items import findings
from tasks.items.ledger.uncopied import WORKING_COPY
from tasks.items.preservation.checksums import Checksums, Reading, copy_sound, first_sound
from tasks.items.preservation.copying import ObjectJob, Sources, last_description
from tasks.items.preservation.describing import Describer
from tasks.items.preservation.records.description import Description
from tasks.items.preservation.replicas.objects import StoredObject
from tasks.items.preservation.working import damage
from tasks.items.preservation.working.damage import BadFile
from tasks.items.preservation.working.holdings import KeptFolder, Recorded


@dataclass(frozen=True)
class AuditJob:
    """An Item, and which of its copies to read. Work that has not begun by `deadline` is left.

    Only one that `repairs` writes, and it needs the locks of the Item's folders. One that `restores` also
    brings back what may have been removed or edited on purpose.
    """

    object: ObjectJob
    due: Collection[str]
    deadline: float = float("inf")
    repairs: bool = False
    restores: bool = False

    def __str__(self) -> str:
        return str(self.object)


@dataclass
class Audited:
    """What came of an audit, by the id of each copy.

    `damage` has an entry for each copy that was read: what is still wrong with it. `suspect` are those that
    need a repair, and `faults` those that could not be read. `mended` and `lost` are files of the working
    copy. `description` is given if there is no replica.
    """

    damage: dict[str, list[Finding]] = field(default_factory=dict)
    suspect: set[str] = field(default_factory=set)
    faults: dict[str, Fault] = field(default_factory=dict)
    repaired: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)
    lost: list[Location] = field(default_factory=list)
    mended: list[Location] = field(default_factory=list)
    needs_copying: bool = False
    description: Description | None = None
    files: int = 0
    archived: int = 0
    bytes: int = 0

    def count(self, readings: Collection[Reading]) -> None:
        """Add files that were checked to the totals."""
        self.files += len(readings)
        self.archived += sum(one.is_archived for one in readings)
        self.bytes += sum(one.size for one in readings)


def audit_item(job: AuditJob) -> Audited | None:
    """Read the copies that are due, and repair them if the job says so. None if its time is up."""
    return _Audit(job).run() if time.time() < job.deadline else None


class _Audit:
    def __init__(self, job: AuditJob) -> None:
        self._job, self._places, self._result = job, job.object.places, Audited()
        self._copies = job.object.open(self._result.faults)
        self._last = last_description(self._copies)
        self._folders = job.object.snapshot.folders if job.object.snapshot else []

    def run(self) -> Audited:
        result = self._result
        by_id = {stored.replica.id: stored for stored in self._copies.stored}
        # The working copy first, since it may be all that a replica can be repaired from, and the reverse.
        for copy in sorted(set(self._job.due) - result.faults.keys()):
            try:
                result.damage[copy] = (
                    self._working_copy() if copy == WORKING_COPY else self._replica(by_id[copy])
                )
            except (StackroomError, OSError) as error:
                result.faults[copy] = Fault.of(error)
        return result

    def _replica(self, stored: StoredObject) -> list[Finding]:
        inventory, result, state = self._copies.inventory, self._result, self._job.object.state
        if not self._job.repairs:
            is_damaged, readings = stored.find_damage(inventory)
            result.count(readings)
            if is_damaged or not self._copies.is_on_record:
                result.suspect.add(stored.replica.id)
            return []
        stored.replica.must_be_there()
        if not self._copies.is_on_record:
            result.needs_copying = True
            return []
        strays = stored.clear_strays(inventory, state.version)
        mended = stored.bring_into_line(
            inventory, Sources(self._copies, self._last, self._places), read_all=True
        )
        result.repaired += [findings.FILE_REPAIRED.about(stored.folder / path) for path in mended.repaired]
        aside = "It is no part of the object, and was moved to the object's logs."
        result.repaired += [findings.FILE_REPAIRED.about(stored.folder / path, aside) for path in strays]
        newest = {inventory.paths[sha512] for sha512 in inventory.state.values()}
        # A later version's description and history say all that an earlier one's did.
        outdated = {path for path in mended.lost if path.count("/") == 2 and path not in newest}
        result.notes += [
            findings.REPLICA_DAMAGED.about(stored.folder / path, "A later version has replaced it.")
            for path in outdated
        ]
        return [
            findings.REPLICA_DAMAGED.about(stored.folder / path)
            for path in mended.lost
            if path not in outdated
        ]

    def _working_copy(self) -> list[Finding]:
        job, result = self._job, self._result
        self._folders = [*map(self._where_it_is, self._folders)]
        expected = {
            one.label: self._expected_in(one) for one in self._folders if not one.is_changing or job.restores
        }
        bad: list[BadFile] = []
        for folder in (one for one in self._folders if expected.get(one.label)):
            its_bad, readings = damage.check_folder(folder, expected[folder.label], self._places)
            result.count(readings)
            bad += sorted(its_bad, key=lambda file: (file.path in folder.written_last, file.path))
        if bad and not job.repairs:
            result.suspect.add(WORKING_COPY)
            return [file.finding() for file in bad]
        twins: dict[str, list[Location]] = {}
        for folder in self._folders:
            for path, recorded in expected.get(folder.label, {}).items():
                twins.setdefault(recorded.md5, []).append(folder.folder / path)
        gone = {one.label for one in self._folders if bad and one.may_be_removed and not one.listing()}
        left = [found for file in bad for found in self._repair(file, twins, file.folder.label in gone)]
        if self._folders and not job.object.replicas and job.object.are_all_at_hand:
            described = Describer(self._last, self._copies.inventory, self._places, None).describe(
                self._folders
            )
            result.description = replace(self._last, folders=described)
        return left

    def _where_it_is(self, folder: KeptFolder) -> KeptFolder:
        """A folder that was restored beside its place is audited there, until someone moves it."""
        copied = self._last.folders.get(folder.label)
        if not copied or copied.restore_to == copied.place or folder.listing():
            return folder
        beside = replace(folder, folder=self._places.locate(copied.restore_to))
        if not beside.listing():
            return folder
        self._result.notes.append(
            findings.MAY_HAVE_BEEN_TAKEN.about(beside.folder, f"It was in {folder.folder}.")
        )
        return beside

    def _expected_in(self, folder: KeptFolder) -> dict[str, Recorded]:
        expected, state = self._last.expected_in(folder), self._job.object.state
        copied = self._last.folders.get(folder.label)
        if self._job.restores and copied and not folder.generation and state.changes == state.copied:
            there = folder.listing()
            expected = {
                one.path: Recorded(one.md5, one.size, one.modified)
                for one in copied.files
                if one.path not in there
            } | expected
        return expected

    def _repair(self, file: BadFile, twins: dict[str, list[Location]], is_gone: bool) -> Iterator[Finding]:
        """Yield what is still wrong with a file, if it cannot or may not be repaired."""
        folder, result, expected = file.folder, self._result, Checksums(file.recorded.md5)
        entry = file.location.stat()
        if not self._job.restores:
            if folder.may_be_removed and not entry and (is_gone or file.path in folder.written_last):
                yield file.finding()
                return
            if (
                folder.may_be_edited
                and entry
                and damage.may_be_an_edit(entry._replace(relative=file.path), file.recorded)
            ):
                yield findings.FILE_EDITED.about(file.location)
                return
        others = [
            *self._copies.sources(expected),
            *(one for one in twins[expected.md5] if one != file.location),
        ]
        if (source := first_sound(others, expected)) is None:
            result.lost.append(file.location)
            yield file.finding()
            return
        target = file.location
        if is_gone and (copied := self._last.folders.get(folder.label)) and copied.restore_to != copied.place:
            target = self._places.locate(copied.restore_to) / file.path
            result.notes.append(
                findings.MAY_HAVE_BEEN_TAKEN.about(copied.restore_to, f"It was in {folder.folder}.")
            )
        what = (
            "It was missing, and is back."
            if not entry
            else f"Its MD5 was {file.reading.found}, not {expected.md5}."
        )
        if entry or file.location.is_folder():
            aside = damage.damaged_folder(self._places, self._job.object.state.item) / damage.time_stamp()
            what += f" The bad bytes are in {damage.set_aside(file.location, aside)}."
        copy_sound(source, target, expected, file.recorded.modified)
        result.mended.append(target)
        result.repaired.append(findings.FILE_REPAIRED.about(target, what))

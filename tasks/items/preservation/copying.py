"""What a worker does to copy an Item: make its next version, and bring every replica up to it."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from tasks.common.errors import BlockedError, Fault, StackroomError
from tasks.common.findings import Finding
from tasks.common.storage import Location
from tasks.common.text import plural
from tasks.items.preservation.checksums import Checksums, check, unfaithful
from tasks.items.preservation.describing import Describer
from tasks.items.preservation.records.description import (
    DESCRIPTION,
    HISTORY,
    PREMIS,
    Description,
    document_bytes,
    read_document,
)
from tasks.items.preservation.records.premis import write_premis
from tasks.items.preservation.records.snapshots import Snapshot, changes_in
from tasks.items.preservation.records.state import ObjectState
from tasks.items.preservation.replicas.inventory import Inventory, Version
from tasks.items.preservation.replicas.known import RESTORE_ALL
from tasks.items.preservation.replicas.objects import Mended, NoSoundCopyError, ObjectCopies, StoredObject
from tasks.items.preservation.replicas.root import Replica
from tasks.items.preservation.working.holdings import Places


@dataclass(frozen=True)
class ObjectJob:
    """An Item, and the replicas that are at hand. The installation has a `description` and no `snapshot`."""

    state: ObjectState
    snapshot: Snapshot | None
    description: Description
    replicas: Sequence[Replica]
    are_all_at_hand: bool
    places: Places

    def __str__(self) -> str:
        return self.state.item or "the installation"

    def open(self, faults: dict[str, Fault]) -> ObjectCopies:
        """List the Item's object in each replica. The fault of one that cannot be listed joins `faults`."""
        state, stored = self.state, []
        for replica in self.replicas:
            try:
                stored.append(
                    StoredObject(
                        replica, replica.folder_of(state.item), state.version_in(replica.id), state.digest
                    )
                )
            except (StackroomError, OSError) as error:
                faults[replica.id] = Fault.of(error)
        copies = ObjectCopies(state.item, stored, state.version, state.digest)
        if self.replicas and not copies.is_on_record and (faults or not self.are_all_at_hand):
            raise BlockedError(
                f"Only a replica that is away has the newest version of {self}.", "Mount it, then run again."
            )
        for branch in copies.branches():
            self._must_not_be_ahead(branch)
        return copies

    def _must_not_be_ahead(self, branch: ObjectCopies) -> None:
        """A version that is not on record is a killed run's, unless it knows what the ledger does not."""
        if not self.snapshot or branch.inventory.digest == self.state.digest:
            return
        try:
            theirs = changes_in(read_document(branch.read(HISTORY)))
        except NoSoundCopyError:
            if branch.inventory.head < self.state.version:
                return
            raise
        if not theirs.keys() <= changes_in(self.snapshot.rows).keys():
            raise BlockedError(f"A replica has changes of {self} that the ledger lacks.", RESTORE_ALL)


@dataclass
class Copied:
    """What came of copying an Item.

    `replicas` says what was done in each that now has the version, and `faults` why each other has not.
    """

    version: int
    digest: str
    description: Description
    lacking: list[Finding]
    replicas: dict[str, Mended] = field(default_factory=dict)
    faults: dict[str, Fault] = field(default_factory=dict)
    is_new: bool = False
    has_lost_versions: bool = False
    has_new_files: bool = False
    bytes_written: int = 0

    @property
    def md5s(self) -> set[str]:
        """The MD5s of the version's files that each of `replicas` has."""
        lost = {sha512 for mended in self.replicas.values() for sha512 in mended.lost.values()}
        return {file.md5 for file in self.description.files if file.sha512 not in lost}


def last_description(copies: ObjectCopies) -> Description:
    """Return the description in an object's newest version, or an empty one if there is none to be read."""
    try:
        return Description.parse(copies.read(DESCRIPTION))
    except NoSoundCopyError:
        return Description(copies.inventory.item)


def copy_item(job: ObjectJob) -> Copied:
    """Store whatever has changed of an Item in the first replica that takes it, then in the others."""
    faults: dict[str, Fault] = {}
    copies = job.open(faults)
    last, copied = last_description(copies), None
    for stored in copies.stored:
        try:
            stored.replica.must_be_there()
            stored.clear_strays(copies.inventory, job.state.version)
            copied = copied or _next_version(job, copies, last, stored)
            sources = Sources(copies, copied.description, job.places)
            mended = copied.replicas[stored.replica.id] = stored.bring_into_line(copies.inventory, sources)
            copied.bytes_written += mended.bytes_written
        except (StackroomError, OSError) as error:
            faults[stored.replica.id] = Fault.of(error)
    if not (copied and copied.replicas):
        raise next(iter(faults.values())).as_error()
    copied.faults, copied.has_lost_versions = faults, not copies.is_on_record
    return copied


def _next_version(job: ObjectJob, copies: ObjectCopies, last: Description, target: StoredObject) -> Copied:
    """If anything has changed, write a new version's content into the target and advance the inventory."""
    inventory, description = copies.inventory, job.description
    describer = Describer(last, inventory, job.places, target)
    if job.snapshot:
        folders = last.folders if job.snapshot.is_deleted else describer.describe(job.snapshot.folders)
        description = replace(description, folders=folders)
    fingerprint, written = description.fingerprint, sum(target.sizes[path] for path in describer.new_content)
    if is_new := inventory.state.get(DESCRIPTION) != fingerprint:
        state, content = {file.logical_path: file.sha512 for file in description.files}, describer.new_content
        for name, document in documents_of(job, description).items():
            checksums, path = Checksums.of_bytes(document), f"v{inventory.head + 1}/content/{name}"
            state[name] = checksums.sha512
            if checksums.sha512 not in inventory.paths:
                if not check(target.add(path, document), checksums).is_sound:
                    raise unfaithful(target.folder / path)
                target.accept(path, len(document))
                content[path] = checksums
        created = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
        copies.advance(
            inventory.with_version(Version(created, _message(job, inventory, state), state), content)
        )
    if describer.has_rejected:
        target.folder.prune(up_to=target.replica.root)
    now = copies.inventory
    return Copied(
        now.head,
        now.digest,
        description,
        describer.lacking,
        is_new=is_new,
        has_new_files=written > 0,
        bytes_written=written,
    )


def documents_of(job: ObjectJob, description: Description) -> dict[str, bytes]:
    """Return the files that describe an Item, by name."""
    if job.snapshot is None:
        return {DESCRIPTION: description.to_bytes()}
    write_premis(premis := io.BytesIO(), [(job.snapshot.item, job.snapshot.history)], description.files)
    return {
        DESCRIPTION: description.to_bytes(),
        HISTORY: document_bytes(job.snapshot.rows),
        PREMIS: premis.getvalue(),
    }


def _message(job: ObjectJob, inventory: Inventory, state: Mapping[str, str]) -> str:
    before, own = inventory.state, (DESCRIPTION, HISTORY, PREMIS)
    changed = sum(before.get(path) != state.get(path) for path in {*before, *state} if path not in own)
    history = job.snapshot.history if job.snapshot else []
    latest = f" Its latest event: {history[-1].name}." if history else ""
    return f"{plural(changed, 'file')} added, changed or removed.{latest}"


class Sources:
    """Gives the files that should have some bytes: the working copy's, and then the replicas'."""

    def __init__(self, copies: ObjectCopies, description: Description, places: Places) -> None:
        self._copies, self._working = copies, dict[str, list[Location]]()
        for folder in description.folders.values():
            for file in folder.files:
                self._working.setdefault(file.sha512, []).append(places.locate(folder.place) / file.path)

    def __call__(self, checksums: Checksums) -> list[Location]:
        return [*self._working.get(checksums.sha512, []), *self._copies.sources(checksums)]

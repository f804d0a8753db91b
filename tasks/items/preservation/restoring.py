"""What a worker does to bring Items back from replicas: read their objects, and write their files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tasks.common.findings import Finding
from tasks.common.processes.batches import in_threads
from tasks.common.storage import Entry, Location
from tasks.common.storage.base import ArchivedError
from tasks.common.storage.local import TEMPORARY_SUFFIX
from tasks.items import findings
from tasks.items.preservation.checksums import Checksums, check, copy_sound, first_sound
from tasks.items.preservation.records.description import (
    DESCRIPTION,
    HISTORY,
    Description,
    FileDescription,
    FolderDescription,
    read_document,
)
from tasks.items.preservation.records.snapshots import changes_in
from tasks.items.preservation.replicas.inventory import INSTALLATION, TUPLES, object_path
from tasks.items.preservation.replicas.objects import NoSoundCopyError, ObjectCopies, StoredObject
from tasks.items.preservation.replicas.root import Replica
from tasks.items.preservation.working.damage import THREADS
from tasks.items.preservation.working.holdings import Places, Rows


def objects_below(replicas: Sequence[Replica], branch: str) -> list[str]:
    """Return the paths of the Items' objects below one top folder of any of these replicas."""
    paths = (
        f"{branch}/{file.relative}".split("/") for one in replicas for file in (one.root / branch).walk()
    )
    found = {"/".join(parts[: TUPLES + 1]) for parts in paths if len(parts) > TUPLES + 1}
    return sorted(found - {object_path(INSTALLATION)})


def open_object(replicas: Sequence[Replica], path: str) -> ObjectCopies | None:
    """Return the copies of the object at a path, or None if it never had a whole version."""
    stored = [StoredObject(replica, replica.root / path) for replica in replicas]
    named = (one.inventory.item for one in stored if one.inventory)
    if (item := next((item for item in named if object_path(item) == path), None)) is not None:
        branches = ObjectCopies(item, stored).branches()
        return branches[0] if len(branches) == 1 else max(branches, key=lambda one: len(_changes_of(one)))
    if damaged := next((one for one in stored if one.last_version), None):
        raise NoSoundCopyError(
            f"No inventory of {damaged.folder} is sound.", "Its files are in its content folders."
        )
    return None


def _changes_of(copies: ObjectCopies) -> dict[str, dict[str, Any]]:
    is_an_item = copies.inventory.item != INSTALLATION
    return changes_in(read_document(copies.read(HISTORY))) if is_an_item else {}


class FoundObject(NamedTuple):
    """An Item's newest version. `begun` is when its first was made, and `has_it` are its replicas' ids.

    `elsewhere` has the events, by id, that only another branch of its history has.
    """

    description: Description
    rows: Rows
    version: int
    digest: str
    fingerprint: str
    begun: str
    created: str
    has_it: list[str]
    elsewhere: dict[str, dict[str, Any]]


def read_object(replicas: Sequence[Replica], path: str) -> FoundObject | None:
    """Return the newest version of the object at a path, or None if it has none."""
    if (copies := open_object(replicas, path)) is None:
        return None
    inventory, description = copies.inventory, Description.parse(copies.read(DESCRIPTION))
    rows = read_document(copies.read(HISTORY)) if inventory.item != INSTALLATION else {}
    has_it = [one.replica.id for one in copies.stored if one.inventory == inventory]
    branches, later = copies.branches(), max(one.last_version for one in copies.stored)
    if later > max(one.inventory.head for one in branches):
        # An earlier version may be open where the last was closed.
        raise NoSoundCopyError(
            f"The inventory of version {later} of {inventory.item or 'the installation'} is damaged.",
            f"Add a replica that has it, or go back to version {inventory.head}: move later folders away.",
        )
    times = inventory.versions[0].created, inventory.versions[-1].created
    others = (_changes_of(one) for one in branches if one.inventory != inventory)
    elsewhere = {
        key: row for changes in others for key, row in changes.items() if key not in changes_in(rows)
    }
    head = inventory.head, inventory.digest, inventory.state[DESCRIPTION]
    return FoundObject(description, rows, *head, *times, has_it, elsewhere)


def read_item(replicas: Sequence[Replica], path: str) -> FoundObject | Finding | None:
    """Like `read_object`, but damage is a finding, so that it keeps no other Item from coming back."""
    try:
        return read_object(replicas, path)
    except NoSoundCopyError as error:
        return Finding(findings.NOT_RECOVERED.code, path, error.message, error.remedy)


@dataclass
class Written:
    """What came of writing an Item's files. `failures` are about the files that no replica has sound."""

    files: int = 0
    bytes: int = 0
    notes: list[Finding] = field(default_factory=list)
    failures: list[Finding] = field(default_factory=list)


def write_files(
    replicas: Sequence[Replica], places: Places, latest: Mapping[tuple[str, str], str], item: str
) -> Written:
    """Write the files of an Item's newest version to their working folders. It overwrites none.

    `latest` has the Item with the latest copy of each shared folder, by its place and label.
    """
    copies, written = open_object(replicas, object_path(item)), Written()
    if copies and not (description := Description.parse(copies.read(DESCRIPTION))).deleted:
        for label, folder in description.folders.items():
            if latest.get((folder.place, label), item) == item:
                _write_folder(copies, folder, places, written)
    return written


def _write_folder(copies: ObjectCopies, folder: FolderDescription, places: Places, written: Written) -> None:
    place = places.locate(folder.place)
    there = place.stat_each([file.path for file in folder.files])
    if not there and folder.restore_to != folder.place:
        written.notes.append(findings.MAY_HAVE_BEEN_TAKEN.about(folder.restore_to, f"It was in {place}."))
        there = (place := places.locate(folder.restore_to)).stat_each([file.path for file in folder.files])
    written.failures += [
        findings.NOT_COPIED.about(place / path) for path in folder.lacking if not (place / path).exists()
    ]
    missing = [file for file in folder.files if file.path not in there]
    if missing and folder.generation and (other := _first_that_differs(folder.files, there)):
        # Its pipeline may have gone on since the copy, and have dropped files on purpose.
        message = (
            f"{other} is not as it was copied, so the folder was left as it is. The audit repairs damage."
        )
        written.notes.append(findings.NOT_RECOVERED.about(place, message))
        return
    for leftover in (
        place.walk(lambda name: name.endswith(TEMPORARY_SUFFIX)) if missing and folder.written_last else ()
    ):
        leftover.location.delete()
    last = sorted(
        (one for one in missing if one.path in folder.written_last),
        key=lambda one: folder.written_last.index(one.path),
    )
    failures = write_each(
        copies, [(file, place / file.path) for file in missing if file not in last], written
    )
    # Without these, nobody takes the folder for whole.
    for file in () if failures and not folder.generation else last:
        write_each(copies, [(file, place / file.path)], written)


def _first_that_differs(files: Iterable[FileDescription], there: dict[str, Entry]) -> str:
    present = ((file, there[file.path]) for file in files if file.path in there)
    return next(
        (file.path for file, entry in present if not check(entry.location, file.checksums).is_sound), ""
    )


def write_each(
    copies: ObjectCopies, files: Sequence[tuple[FileDescription, Location]], written: Written
) -> int:
    """Write files from sound copies in the replicas, and return for how many there was none."""

    def write(wanted: tuple[FileDescription, Location]) -> bool:
        file, target = wanted
        return write_from(copies.sources(file.checksums), target, file.checksums, file.modified)

    for (file, target), is_written in zip(files, results := in_threads(write, files, THREADS), strict=True):
        written.files += is_written
        written.bytes += file.size * is_written
        if not is_written:
            written.failures.append(
                findings.REPLICA_DAMAGED.about(target, "No replica at hand has a sound copy of it.")
            )
    return results.count(False)


def write_from(
    sources: Sequence[Location], target: Location, expected: Checksums, modified: int | None = None
) -> bool:
    """Write a file from the first sound source, and return whether there was one. An outage raises."""
    if source := first_sound(sources, expected):
        copy_sound(source, target, expected, modified)
        return True
    for one in sources:
        if check(one, expected).is_archived:
            raise ArchivedError(
                f"{one} is in an archive storage class.", "Restore it from there, then run again."
            )
    return False

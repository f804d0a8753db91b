"""One Item's object in one replica: reading what is there, and making it agree with an inventory.

A version's content is written first, then its inventory, and last the inventory at the object's top. So a
version with a sound inventory is whole, and whatever a kill leaves of another can be cleared.
"""

import copy
import errno
import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from tasks.common.errors import BlockedError
from tasks.common.processes.batches import in_threads
from tasks.common.storage import Location, Write
from tasks.common.storage.base import ArchivedError
from tasks.common.storage.local import TEMPORARY_SUFFIX
from tasks.items.preservation.checksums import (
    ABSENT,
    Checksums,
    Reading,
    check,
    copy_sound,
    first_sound,
    unfaithful,
    write_copy,
)
from tasks.items.preservation.replicas.inventory import DECLARATION, INVENTORY, SIDECAR, Inventory, version_of
from tasks.items.preservation.replicas.root import Replica
from tasks.items.preservation.working.damage import THREADS, set_aside, time_stamp

_LOGS = "logs"
FindSources = Callable[[Checksums], Iterable[Location]]
"""Gives the files elsewhere that should have these checksums."""


@dataclass
class Mended:
    """What bringing an object into line came to. Only damage counts as `repaired`, and not what was new.

    `lost` has the SHA-512 of each file for which no sound copy was at hand, by its path.
    """

    repaired: list[str] = field(default_factory=list)
    lost: dict[str, str] = field(default_factory=dict)
    bytes_written: int = 0


class StoredObject:
    """An object's folder as it stands. The ledger has it at the version `on_record`.

    `inventory` is its newest that a sidecar, the twin at its top, or the ledger's `digest` vouches for.
    """

    def __init__(self, replica: Replica, folder: Location, on_record: int = 0, digest: str = "") -> None:
        self.replica, self.folder, self.on_record = replica, folder, on_record
        listed = (file for file in folder.walk() if not file.relative.startswith(f"{_LOGS}/"))
        self.sizes = {file.relative: file.size for file in listed}
        self._read_back: set[str] = set()
        self._changed: set[Location] = set()
        self._aside = folder / f"{_LOGS}/damaged/{time_stamp()}"
        self._top = self._read(INVENTORY)
        self._top_digest = hashlib.sha512(self._top).hexdigest()
        self.inventory = self._newest_inventory(digest)

    @property
    def last_version(self) -> int:
        """The highest version of which it has an inventory, sound or not."""
        return max((version_of(path) for path in self.sizes if path.partition("/")[2] == SIDECAR), default=0)

    def _newest_inventory(self, known_digest: str) -> Inventory | None:
        top = _parsed(self._top)
        vouched = {known_digest, self._stated_digest(SIDECAR)}
        for number in sorted(set(map(version_of, self.sizes)) | {top.head if top else 0}, reverse=True):
            is_top = top is not None and top.head == number
            if not (is_top and self._top_digest in vouched):
                vouched.add(self._stated_digest(f"v{number}/{SIDECAR}"))
            if is_top and self._top_digest in vouched:
                return top
            data = self._read(f"v{number}/{INVENTORY}")
            if (data == self._top or hashlib.sha512(data).hexdigest() in vouched) and (
                found := _parsed(data)
            ):
                return found
        return None

    def _read(self, path: str) -> bytes:
        try:
            return (self.folder / path).read_bytes() if path in self.sizes else b""
        except OSError as error:
            if isinstance(error, ABSENT) or error.errno == errno.EIO:
                return b""
            raise

    def _stated_digest(self, path: str) -> str:
        return self._read(path).decode(errors="replace").partition(" ")[0]

    def _committed(self, inventory: Inventory) -> int:
        """The version of this inventory that the object's top shows it to have whole, or 0."""
        shown = (number for number in range(min(self.last_version, inventory.head), 0, -1))
        return next((number for number in shown if inventory.up_to(number).digest == self._top_digest), 0)

    def has(self, path: str) -> bool:
        """Return whether there is a file at this path in the object."""
        return path in self.sizes

    def strays(self, inventory: Inventory) -> list[str]:
        """Return the paths of the files that have no place in this inventory."""
        own = {*inventory.content, *_own_paths(inventory)}
        return [path for path in self.sizes if path not in own]

    def clear_strays(self, inventory: Inventory, highest_on_record: int) -> list[str]:
        """Delete what an interrupted copy left, and set any other stray aside. Returns those."""
        strays, others = self.strays(inventory), []
        unfinished = max(inventory.head, highest_on_record, self.last_version) + 1
        for path in strays:
            if path.endswith(TEMPORARY_SUFFIX) or path == DECLARATION or version_of(path) == unfinished:
                (self.folder / path).delete()
                del self.sizes[path]
            else:
                self._set_aside(path)
                others.append(path)
        if strays:
            self.folder.prune(up_to=self.replica.root)
        return others

    def _set_aside(self, path: str) -> None:
        set_aside(self.folder / path, (self._aside / path).parent)
        self.sizes.pop(path, None)

    def add(self, path: str, source: Location | bytes) -> Location:
        """Write a file of a new version. The caller reads it back, then accepts or deletes it."""
        target = self.folder / path
        if isinstance(source, bytes):
            target.write_bytes(source, Write.CREATE)
            target.sync()
        else:
            write_copy(source, target, Write.CREATE)
        return target

    def accept(self, path: str, size: int) -> None:
        """Note that a file has been written and read back."""
        self.sizes[path] = size
        self._read_back.add(path)
        self._changed.add((self.folder / path).parent)

    def find_damage(self, inventory: Inventory) -> tuple[bool, list[Reading]]:
        """Read every file, and return whether any is bad, missing or out of place. It writes nothing."""
        files = [*inventory.content.items()]
        readings = in_threads(lambda file: check(self.folder / file[0], file[1]), files, THREADS)
        are_own_sound = all(self._has_bytes(path, data) for path, data in _own_files(inventory, 1))
        self.replica.must_be_there()
        is_sound = are_own_sound and all(one.is_sound for one in readings) and not self.strays(inventory)
        return not is_sound, readings

    def _has_bytes(self, path: str, data: bytes) -> bool:
        try:
            return self.sizes.get(path) == len(data) and self._read(path) == data
        except ArchivedError:
            return check(self.folder / path, Checksums.of_bytes(data)).is_sound

    def bring_into_line(self, inventory: Inventory, sources: FindSources, read_all: bool = False) -> Mended:
        """Write what the object lacks of an inventory, and replace what is bad.

        Without `read_all`, the files of the versions that it has whole are taken as sound if they are there.
        """
        self.replica.must_be_there()
        whole, mended = 0 if read_all else self._committed(inventory), Mended()
        unsure = [
            path
            for path in inventory.content
            if path not in self._read_back and not (version_of(path) <= whole and path in self.sizes)
        ]
        in_threads(lambda path: self._mend(path, inventory.content[path], sources, mended), unsure, THREADS)
        self._sync_folders()
        for path, data in _own_files(inventory, whole + 1):
            if not self._has_bytes(path, data):
                self._write_own(path, data, inventory, mended)
        self._sync_folders()
        self.replica.must_be_there()
        return mended

    def _mend(self, path: str, expected: Checksums, sources: FindSources, mended: Mended) -> None:
        target = self.folder / path
        if self.has(path) and check(target, expected).is_sound:
            return
        others = [file for file in sources(expected) if file != target]
        is_damage = self.has(path) or version_of(path) <= self.on_record
        if not is_damage and self._copy_new(path, others[:1], expected):
            mended.bytes_written += self.sizes[path]
        elif source := first_sound(others, expected):
            if self.has(path) or target.is_folder():
                self._set_aside(path)
            copy_sound(source, target, expected)
            self.accept(path, size := _size_of(target))
            mended.bytes_written += size
            mended.repaired += [path] if is_damage else []
        else:
            mended.lost[path] = expected.sha512

    def _copy_new(self, path: str, source: Sequence[Location], expected: Checksums) -> bool:
        """Nothing names the file yet, so one reading may check both the source and the copy."""
        for file in source:
            with suppress(*ABSENT, ArchivedError):
                if (reading := check(self.add(path, file), expected)).is_sound:
                    self.accept(path, reading.size)
                    return True
                (self.folder / path).delete()
        return False

    def _write_own(self, path: str, data: bytes, inventory: Inventory, mended: Mended) -> None:
        target, found = self.folder / path, self._read(path)
        if path in (INVENTORY, SIDECAR):
            earlier = (inventory.up_to(number) for number in range(inventory.head - 1, 0, -1))
            is_outdated = any(found in (one.data, one.sidecar) for one in earlier)
            is_damage = not is_outdated and (self.has(path) or self.on_record > 0)
        else:
            is_damage = self.has(path) or 0 < (version_of(path) or 1) <= self.on_record
        if is_damage:
            mended.repaired.append(path)
            if self.has(path) or target.is_folder():
                self._set_aside(path)
        target.write_bytes(data)
        if target.read_bytes() != data:
            raise unfaithful(target)
        self.accept(path, len(data))

    def _sync_folders(self) -> None:
        """Make the names of new files, and of the folders above them, survive a power cut."""
        folders = set()
        for folder in self._changed:
            while folder not in folders and folder != self.replica.root.parent:
                folders.add(folder)
                folder = folder.parent
        for folder in folders:
            folder.sync()
        self._changed.clear()


def _size_of(file: Location) -> int:
    entry = file.stat()
    return entry.size if entry else 0


def _parsed(data: bytes) -> Inventory | None:
    try:
        return Inventory.parse(data)
    except (ValueError, TypeError, KeyError, AttributeError):
        return None


def _own_paths(inventory: Inventory) -> Iterator[str]:
    if inventory.head:
        yield from (DECLARATION, INVENTORY, SIDECAR)
    for number in range(1, inventory.head + 1):
        yield from (f"v{number}/{INVENTORY}", f"v{number}/{SIDECAR}")


def _own_files(inventory: Inventory, first: int) -> Iterator[tuple[str, bytes]]:
    """Yield an object's files besides its content, from a version on, in the order to write them in."""
    if inventory.head:
        yield DECLARATION, b"ocfl_object_1.1\n"
        for earlier in map(inventory.up_to, range(first, inventory.head + 1)):
            yield f"v{earlier.head}/{INVENTORY}", earlier.data
            yield f"v{earlier.head}/{SIDECAR}", earlier.sidecar
        yield from ((INVENTORY, inventory.data), (SIDECAR, inventory.sidecar))


class ObjectCopies:
    """An Item's object in all the replicas that are at hand, and the inventory that counts among theirs.

    That is the one on record, or one that continues it. `is_on_record` is False if none of them is.
    """

    def __init__(self, item: str, stored: Sequence[StoredObject], version: int = 0, digest: str = "") -> None:
        self.stored = stored
        found = [one.inventory for one in stored if one.inventory and one.inventory.item == item]
        on_record = [one for one in found if not version or one.up_to(version).digest == digest]
        self.is_on_record = bool(on_record) or not version
        self.inventory = max(on_record or found, key=_recency, default=Inventory(item))
        for one in stored:
            one.on_record = min(one.on_record, self.inventory.head)

    def branches(self) -> list["ObjectCopies"]:
        """Return the same copies by each inventory that no other continues, the latest first.

        There are several if work went on from a replica that was behind.
        """
        item = self.inventory.item
        found = {one.digest: one for stored in self.stored if (one := stored.inventory) and one.item == item}
        branches = []
        for inventory in sorted(found.values(), key=_recency, reverse=True):
            later = (one for one in found.values() if one.head > inventory.head)
            if not any(one.continues(inventory) for one in later):
                branches.append(copy.copy(self))
                branches[-1].advance(inventory)
        return branches

    def advance(self, inventory: Inventory) -> None:
        """Take a new version's inventory for the one that counts."""
        self.inventory = inventory
        vars(self).pop("_by_md5", None)

    def sources(self, checksums: Checksums) -> list[Location]:
        """Return the replicas' files that should have this SHA-512, or failing that this MD5."""
        paths = (
            [self.inventory.paths.get(checksums.sha512)]
            if checksums.sha512
            else self._by_md5.get(checksums.md5, [])
        )
        return [one.folder / path for path in paths for one in self.stored if path and one.has(path)]

    @cached_property
    def _by_md5(self) -> dict[str, list[str | None]]:
        found: dict[str, list[str | None]] = {}
        for path, checksums in self.inventory.content.items():
            found.setdefault(checksums.md5, []).append(path)
        return found

    def read(self, logical_path: str, version: int = 0) -> bytes:
        """Return a small file of a version, by default the newest. Raises if no copy is sound."""
        sha512 = self.inventory.up_to(version or self.inventory.head).state.get(logical_path, "none")
        for file in self.sources(Checksums(sha512=sha512)):
            with suppress(*ABSENT):
                if hashlib.sha512(data := file.read_bytes()).hexdigest() == sha512:
                    return data
        raise NoSoundCopyError(
            f"No replica has a sound {logical_path} of {self.inventory.item or 'the installation'}.",
            "Add another replica that has it to the settings.",
        )


def _recency(inventory: Inventory) -> tuple[str, int]:
    return inventory.versions[-1].created, inventory.head


class NoSoundCopyError(BlockedError):
    """Every copy of a file is bad or missing."""

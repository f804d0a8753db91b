"""Finds the packages in an inbound folder, and says which have stopped growing."""

import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from tasks.builder import names
from tasks.builder.identifiers import key_in_path, parse_key
from tasks.builder.intake.checksums import bags, lists
from tasks.builder.intake.checksums.batches import BatchChecksums, may_state_checksums
from tasks.builder.intake.checksums.stated import Checksum
from tasks.builder.intake.dfg.finding import keeps_its_folder_whole, take_loose_exports
from tasks.builder.library import FORMAT, InboundFolder, refuse_newer
from tasks.builder.mets.document import Mets, PackageClass
from tasks.builder.xml_files import read_xml
from tasks.common.findings import Finding
from tasks.common.formats.safe_xml import BadXmlError
from tasks.common.storage import Entry, LocalLocation, Location
from tasks.common.storage.base import OUR_FOLDERS, RECORDS
from tasks.common.storage.writers import Writers, writers_of
from tasks.common.text import digest, to_json


@dataclass(frozen=True, slots=True)
class Delivery:
    """A package in an inbound folder.

    `path` is its folder below the inbound one, empty for a loose METS. `name` is for processing.

    `excerpt` has the lines about it from the checksum files of its batch.
    """

    path: str
    name: str
    files: tuple[Entry, ...]
    excerpt: bytes = b""
    is_described: bool = True
    """Whether it has a METS or an item's name. Any other folder may be one that a sheet has yet to name."""
    is_export: bool = False
    """Whether it is from Kitodo or Goobi."""

    @property
    def changed(self) -> float:
        """When a file last changed here. A copy may carry its modified time over from years ago."""
        return max(file.changed for file in self.files) / 1e9

    @property
    def is_being_written(self) -> bool:
        """Whether a program has one of its files open for writing."""
        for file in self.files:
            with suppress(OSError):  # loading it tells of a file that cannot be read
                if writers_of(file.location) is Writers.SOME:
                    return True
        return False

    @property
    def fingerprint(self) -> str:
        """A digest of its files' names and sizes."""
        return digest([(file.relative, file.size) for file in self.files])


def find_deliveries(files: Sequence[Entry], root: Sequence[str] = ()) -> tuple[list[Delivery], list[Entry]]:
    """Return the packages, oldest first, and the files that are in none.

    `root` is the path of the folder that was listed, where that may be part of an item's name. Below a
    metadata sheet, only what has a METS or an item's name is a package.
    """
    found = list(_search(root, files))
    taken = {file.relative for delivery in found for file in delivery.files}
    strays = [file for file in files if file.relative not in taken and not names.is_junk(file.name)]
    return sorted(found, key=lambda delivery: (delivery.changed, delivery.name)), strays


def _search(root: Sequence[str], files: Sequence[Entry]) -> Iterator[Delivery]:
    pending = [(list[str](), files, False)]
    while pending:
        path, files, is_in_a_batch = pending.pop()
        own, below = [], defaultdict(list)
        for file in files:
            first, *rest = file.relative.split("/")[len(path) :]
            if rest:
                below[first].append(file)
            elif not names.is_junk(first):
                own.append(file)
        key = key_in_path([*root, *path]) if path else None
        is_export = not key and bool(path) and keeps_its_folder_whole(own) and not _has_items(path, files)
        if is_export or (path and _is_package(path, bool(key), own, files)):
            is_described = bool(key) or is_export or any(map(_may_be_mets, files))
            if is_described or not (is_in_a_batch or any(names.is_sheet(file.name) for file in files)):
                name = str(key or path[-1])
                yield Delivery(
                    "/".join(path), name, tuple(files), is_described=is_described, is_export=is_export
                )
                continue
        is_in_a_batch = is_in_a_batch or any(names.is_sheet(file.name) for file in own)
        exported = {} if path else take_loose_exports(own, below)
        yield from (Delivery("", name, tuple(its), is_export=True) for name, its in exported.items())
        for file in [] if path else own:
            loose = re.fullmatch(r"([^.].*?)(\.mets(\.xml)?|\.xml)", file.name, re.IGNORECASE)
            may_be_for_a_row = loose and is_in_a_batch and not (_may_be_mets(file) or key_in_path([loose[1]]))
            if loose and not (may_be_for_a_row or may_state_checksums(file)):
                sidecars = (one for one in own if names.stem(one.name) == file.name)
                listed = [one for one in sidecars if lists.is_named_as_a_list(one.name)]
                yield Delivery("", str(key_in_path([loose[1]]) or loose[1]), (file, *listed))
        pending += [
            ([*path, name], inside, is_in_a_batch) for name, inside in below.items() if name != "__MACOSX"
        ]


def _may_be_mets(file: Entry) -> bool:
    return names.is_mets(file.name) or names.is_misnamed_mets(file.name)


def _is_package(path: list[str], is_named: bool, own: Sequence[Entry], files: Sequence[Entry]) -> bool:
    """Whether a folder is one package, and not a batch of them. `is_named`: it is named for an item.

    `own` are those of its `files` that are in no subfolder.
    """
    if own and (is_named or any(names.is_mets(file.name) for file in own)):
        return True
    below = [file for file in files if file.relative.count("/") > len(path)]
    if not below:
        # The checksum files of a batch stay behind when its packages have been taken.
        return not all(map(may_state_checksums, own))
    if is_named:
        return not all(names.is_junk(file.name) for file in below) and not _has_items(path, below)
    return bool(bags.bags_among([file.name for file in own])) and not _has_items(path, below)


def _has_items(path: list[str], files: Sequence[Entry]) -> bool:
    """Whether a folder below this one is named for an item, as when a zip is unpacked into its own name."""
    folders = {tuple(file.relative.split("/")[:-1]) for file in files if not names.is_junk(file.name)}
    return any(key_in_path(one[:depth]) for one in folders for depth in range(len(path) + 1, len(one) + 1))


class FoundPackage(NamedTuple):
    """A package to check. `checksums` are those that a bag or list above it has for it."""

    name: str
    location: Location
    checksums: Sequence[Checksum] = ()
    faults: Sequence[Finding] = ()
    files: Sequence[Entry] = ()
    """Its files, if it shares its `location` with other packages."""


def packages_at(place: Location) -> list[FoundPackage]:
    """Return the package that this is, or those that it would hold as an inbound folder."""
    if entry := place.stat():
        return [FoundPackage(delivery.name, place) for delivery in find_deliveries([entry])[0]]
    root = str(place).split("/")
    found, strays = find_deliveries(files := place.walk(), root)
    key = key_in_path(root)
    is_named_for_an_item = any(parse_key(one.name) or one.path.isdecimal() for one in found)
    has_exports = any(one.is_export for one in found) and not _is_one_export(found, files)
    if key or not (has_exports or (is_named_for_an_item and all(map(may_state_checksums, strays)))):
        return [FoundPackage(str(key or place.name), place)] if found or strays else []
    batch = BatchChecksums(files, strays)
    return [
        FoundPackage(one.name, place, files=one.files)
        if one.is_export and not one.path
        else FoundPackage(
            one.name,
            place / one.path if one.path else one.files[0].location,
            batch.about(one.path),
            batch.above(one.path),
        )
        for one in found
    ]


def _is_one_export(found: Sequence[Delivery], files: Sequence[Entry]) -> bool:
    loose = [one for one in found if one.is_export and not one.path]
    return len(loose) < 2 and keeps_its_folder_whole(file for file in files if "/" not in file.relative)


class Readiness:
    """Tells the packages that have stopped growing from those that may still be arriving.

    A package is ready once it is old enough, and has the names and sizes that the last poll saw.
    """

    def __init__(self, folder: InboundFolder, seconds: float, update_seconds: float) -> None:
        self._file = folder.processing / f"{RECORDS}/seen.json"
        self._seconds, self._update_seconds = seconds, min(seconds, update_seconds)
        try:
            stored = json.loads(self._file.read_bytes())
        except FileNotFoundError:
            stored = []
        # A bare list is format 1 with no number.
        if isinstance(stored, dict):
            refuse_newer(self._file, stored["format"])
        self._seen = set(stored["seen"] if isinstance(stored, dict) else stored)

    def is_ready(self, delivery: Delivery) -> bool:
        """Return whether a package may be taken."""
        if self._seconds == 0:
            return True
        return self.has_paused(delivery) and (
            time.time() - delivery.changed > self._seconds or _is_lone_update(delivery)
        )

    def has_paused(self, delivery: Delivery) -> bool:
        """Return whether a delivery has been unchanged for as long as a lone update must be."""
        return delivery.fingerprint in self._seen and time.time() - delivery.changed > self._update_seconds

    def remember(self, seen: set[str]) -> None:
        """Store the fingerprints of the packages that this poll leaves, for the next."""
        if seen != self._seen:
            self._file.write_bytes(to_json({"format": FORMAT, "seen": sorted(seen)}))


def _is_lone_update(delivery: Delivery) -> bool:
    first, *others = delivery.files
    with suppress(BadXmlError):
        if not (others and delivery.path) and names.is_mets(first.name):
            return Mets(read_xml(first.location)).package_class is PackageClass.UPDATE
    return False


def remove_empty_folders(root: Location, older_than_seconds: float) -> None:
    """Remove the empty folders below a root on disk that have not changed for a while."""
    if not isinstance(root, LocalLocation):
        return
    # Ages are taken first, since removing a folder makes its parent young.
    old = []
    for path, folders, _ in os.walk(root.path):
        folders[:] = [name for name in folders if name not in OUR_FOLDERS]
        with suppress(FileNotFoundError):
            if path != root.path and time.time() - os.stat(path).st_ctime >= older_than_seconds:
                old.append(path)
    for path in reversed(old):
        with suppress(OSError):
            os.rmdir(path)

"""Writes one version of an Item into a folder of the user's: as plain files, or as a BagIt 1.0 bag."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from importlib.metadata import version as package_version
from typing import NamedTuple

from tasks.common.errors import BlockedError, Fault, UsageError
from tasks.common.processes.batches import in_threads
from tasks.common.storage import Location
from tasks.common.storage.local import TEMPORARY_SUFFIX
from tasks.common.text import printable
from tasks.items.preservation.checksums import Checksums, check
from tasks.items.preservation.copying import ObjectJob, Sources, documents_of, last_description
from tasks.items.preservation.describing import Describer
from tasks.items.preservation.records.description import DESCRIPTION, HISTORY, PREMIS, Description
from tasks.items.preservation.restoring import write_from
from tasks.items.preservation.working.damage import THREADS

_DECLARATION = "bagit.txt"
_TAG_FILES = (
    "bag-info.txt",
    "manifest-md5.txt",
    "manifest-sha512.txt",
    "tagmanifest-sha512.txt",
    _DECLARATION,
)


class Extraction(NamedTuple):
    """An Item to write out. `version` is one in the replicas, or 0 for the Item as it is now."""

    object: ObjectJob
    version: int
    out: Location
    as_a_bag: bool

    def __str__(self) -> str:
        return str(self.object)


def extract(job: Extraction) -> tuple[int, int]:
    """Write the Item's files and documents, each read back. Returns how many, and their size."""
    faults: dict[str, Fault] = {}
    copies, snapshot = job.object.open(faults), job.object.snapshot
    if job.version or snapshot is None or snapshot.is_deleted:
        documents = {name: copies.read(name, job.version) for name in (DESCRIPTION, HISTORY, PREMIS)}
        description = Description.parse(documents[DESCRIPTION])
    else:
        describer = Describer(last_description(copies), copies.inventory, job.object.places, None)
        description = replace(job.object.description, folders=describer.describe(snapshot.folders))
        documents = documents_of(job.object, description)
    if lacking := [
        f"{folder.place}/{path}" for folder in description.folders.values() for path in folder.lacking
    ]:
        raise _no_sound_copy(lacking[0])
    payload, sources = "data/" if job.as_a_bag else "", Sources(copies, description, job.object.places)
    files = {payload + file.logical_path: file for file in description.files}
    ours = {*files, *(payload + name for name in documents), *_TAG_FILES}
    for left in (one for one in job.out.walk() if one.relative not in ours):
        if not left.name.endswith(TEMPORARY_SUFFIX):
            raise _not_empty(job.out)
        left.location.delete()

    def write(path: str) -> None:
        file, target = files[path], job.out / path
        if target.exists():
            if not check(target, file.checksums).is_sound:
                raise _not_empty(job.out)
        elif not write_from(sources(file.checksums), target, file.checksums, file.modified):
            raise _no_sound_copy(file.logical_path)

    in_threads(write, list(files), THREADS)
    checksums = {path: file.checksums for path, file in files.items()}
    for name, data in sorted(documents.items(), key=lambda named: named[0] == DESCRIPTION):
        (job.out / (payload + name)).write_bytes(data)
        checksums[payload + name] = Checksums.of_bytes(data)
    size = sum(file.size for file in files.values()) + sum(map(len, documents.values()))
    if job.as_a_bag:
        _write_tag_files(job.out, description.id, checksums, size)
    return len(checksums), size


def _no_sound_copy(name: str) -> BlockedError:
    return BlockedError(
        f"No sound copy of {name} is at hand.", "Run `stackroom preservation audit` for the Item."
    )


def must_be_free(out: Location, as_a_bag: bool) -> None:
    """Refuse a folder that has more than an interrupted run can have left there."""
    ours = ("data/", *_TAG_FILES[:-1]) if as_a_bag else ("files/", HISTORY, PREMIS)
    others = out.walk(lambda name: not name.endswith(TEMPORARY_SUFFIX))
    if out.exists() or not all(file.relative.startswith(ours) for file in others):
        raise _not_empty(out)


def _not_empty(out: Location) -> UsageError:
    return UsageError(f"{out} is not empty.", "Give a new folder.")


def _write_tag_files(bag: Location, item: str, payload: Mapping[str, Checksums], size: int) -> None:
    info = {
        "Bag-Software-Agent": f"stackroom {package_version('stackroom')}",
        "Bagging-Date": date.today(),
        "External-Identifier": printable(item),
        "Payload-Oxum": f"{size}.{len(payload)}",
    }
    files = {
        "bag-info.txt": "".join(f"{name}: {value}\n" for name, value in info.items()).encode(),
        "manifest-md5.txt": _manifest({path: one.md5 for path, one in payload.items()}),
        "manifest-sha512.txt": _manifest({path: one.sha512 for path, one in payload.items()}),
        _DECLARATION: b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
    }
    files["tagmanifest-sha512.txt"] = _manifest(
        {name: hashlib.sha512(data).hexdigest() for name, data in files.items()}
    )
    for name in _TAG_FILES:
        (bag / name).write_bytes(files[name])


def _manifest(digests: Mapping[str, str]) -> bytes:
    return "".join(f"{digest}  {path}\n" for path, digest in sorted(digests.items())).encode()

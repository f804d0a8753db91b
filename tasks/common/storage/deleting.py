"""The one way in which a user's file is deleted."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tasks.common.errors import RUN_AGAIN, BlockedError, StackroomError
from tasks.common.processes.batches import in_threads
from tasks.common.storage.base import Entry, Location
from tasks.common.storage.markers import must_be_mounted
from tasks.common.storage.s3 import S3Location
from tasks.common.storage.transfer import make_durable
from tasks.common.storage.writers import Writers, writers_of

# Where writers cannot be seen, a file must have stayed the same for this long.
QUIET_SECONDS = 2
_THREADS = 4


class Deletion(NamedTuple):
    """A file to delete, and the copies that must have its bytes.

    It needs none if it `is_unwanted`: the user asked to lose exactly this file. Copies that we made must be
    in a marked folder, and those that `were_found` may be anywhere.
    """

    source: Location
    copies: Sequence[Location] = ()
    is_unwanted: bool = False
    were_found: bool = False

    def __str__(self) -> str:
        return str(self.source)


class CopyDiffersError(StackroomError):
    """A copy does not have the bytes of its source."""


def delete_files(deletions: Sequence[Deletion], remove: Callable[[], None] | None = None) -> None:
    """Deletes the sources, or none of them unless all are proven safe to delete.

    The proof: each copy is in another place, on stable storage, and has the source's MD5; nobody has the
    source open for writing; and it has not changed since it was read. `remove` stands in for deleting them
    one by one, where a whole folder goes in one step. On disk they go in order. On S3 equal ETags show equal
    bytes, and a thousand go in one request.
    """
    named = [place for deletion in deletions for place in (deletion.source, *deletion.copies)]
    proven = in_threads(partial(_prove, _objects_among(named)), deletions, _THREADS)
    objects, files = [one for one in proven if one.tag], [one for one in proven if not one.tag]
    for entry in files if remove or len(proven) > 1 else ():
        _must_be_as_read(entry)
    # Not every service heeds the condition that a bulk delete carries.
    now = _objects_among([entry.location for entry in objects])
    for entry in objects:
        if entry.location not in now or now[entry.location].tag != entry.tag:
            raise _changed(entry.location)
    if remove:
        remove()
        return
    for entry in files:
        _must_be_as_read(entry)
        entry.location.delete()
    for bucket, some in _by_bucket(objects).items():
        bucket.delete_each(some)


def _objects_among(locations: Iterable[Location]) -> dict[Location, Entry]:
    """Return the entries of those that are on S3 and exist, from a listing of each one's folder."""
    names: dict[Location, set[str]] = defaultdict(set)
    for location in locations:
        if isinstance(location, S3Location):
            names[location.parent].add(location.name)
    listed = in_threads(lambda folder: folder.stat_each(names[folder]), list(names), _THREADS)
    return {entry.location: entry for entries in listed for entry in entries.values()}


def _by_bucket(objects: Iterable[Entry]) -> dict[S3Location, list[Entry]]:
    groups = defaultdict(list)
    for entry in objects:
        assert isinstance(entry.location, S3Location)
        groups[replace(entry.location, key="")].append(entry)
    return groups


def _prove(objects: Mapping[Location, Entry], deletion: Deletion) -> Entry:
    """Return the source as it was when it was read."""
    source = deletion.source
    if (before := objects.get(source) or source.stat()) is None:
        raise StackroomError(f"{source} went away while it was being moved.", RUN_AGAIN)
    if not (deletion.copies or deletion.is_unwanted):
        raise BlockedError(f"{source} is the only copy, and was kept.", "Copy it elsewhere first.")
    md5 = ""
    for copy in deletion.copies:
        if source.is_same_place(copy):
            raise BlockedError(
                f"{copy} is {source} under another path, so it is no copy. The file was kept.",
                "Give each role a folder of its own; `stackroom folders` shows them.",
            )
        make_durable(copy)
        listed = objects.get(copy)
        if not (
            source.is_same_file(copy) or (listed and (listed.size, listed.tag) == (before.size, before.tag))
        ):
            md5 = md5 or source.md5()
            if not (listed.has_md5(md5) if listed else copy.md5() == md5):
                raise CopyDiffersError(f"{copy} does not match {source}, which was kept.", RUN_AGAIN)
        if not deletion.were_found:
            must_be_mounted(copy)
    return before


def _must_be_as_read(entry: Entry) -> None:
    source = entry.location
    if (writers := writers_of(source)) is Writers.SOME:
        raise StackroomError(f"{source} is open for writing, and was kept.", "Run again once it is closed.")
    if writers is Writers.UNKNOWN:
        age = time.time() - min(entry.modified, entry.changed) / 1e9
        time.sleep(min(QUIET_SECONDS, max(0, QUIET_SECONDS - age)))
    if source.stat() != entry:
        raise _changed(source)


def _changed(source: Location) -> StackroomError:
    return StackroomError(f"{source} changed while it was being moved, and was kept.", RUN_AGAIN)

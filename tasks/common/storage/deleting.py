"""The one way in which a user's file is deleted."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tasks.common.errors import RUN_AGAIN, BlockedError, StackroomError
from tasks.common.processes.batches import in_threads
from tasks.common.storage.base import Entry, Location
from tasks.common.storage.markers import must_be_mounted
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
    """Deletes the sources in order, or none of them unless all are proven safe to delete.

    The proof: each copy is in another place, on stable storage, and has the source's MD5; nobody has the
    source open for writing; and it has not changed since it was read. `remove` stands in for deleting them
    one by one, where a whole folder goes in one step.
    """
    proven = in_threads(_prove, deletions, _THREADS)
    for entry in proven if remove or len(proven) > 1 else ():
        _must_be_as_read(entry)
    if remove:
        remove()
        return
    for entry in proven:
        _must_be_as_read(entry)
        entry.location.delete()


def _prove(deletion: Deletion) -> Entry:
    """Returns the source as it was when it was read."""
    source = deletion.source
    if (before := source.stat()) is None:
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
        if not source.is_same_file(copy) and copy.md5() != (md5 := md5 or source.md5()):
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
        raise StackroomError(f"{source} changed while it was being moved, and was kept.", RUN_AGAIN)

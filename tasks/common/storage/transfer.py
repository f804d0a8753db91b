"""Copying between any two locations, and naming the versions of one file."""

import itertools
import os
from collections.abc import Collection
from typing import BinaryIO

from tasks.common.errors import RUN_AGAIN, StackroomError
from tasks.common.storage.base import Entry, Location, NameFilter, Write, md5_of
from tasks.common.storage.local import TEMPORARY_SUFFIX, LocalLocation

DUPLICATE = "-DUPLICATE-"


def modified_time(file: BinaryIO) -> int:
    """Return an open file's modified time, in nanoseconds."""
    return os.fstat(file.fileno()).st_mtime_ns


def copy(source: Location, target: Location, mode: Write = Write.CREATE) -> None:
    """Copy a file, with its modified time."""
    written = False
    try:
        with source.open() as file:
            target.write(file, mode, modified=modified_time(file))
            written = True
    except StackroomError:
        # The source changed meanwhile, so the copy is of no one version.
        if written:
            target.delete()
        raise


def copy_listed(source: Entry, target: Location, mode: Write = Write.CREATE) -> None:
    """Copy a listed file, with the time that the listing shows. Within S3 the server does it."""
    if target.copy_from(source, mode, source.modified) is None:
        copy(source.location, target, mode)


def copy_verified(source: Entry, md5: str, modified: int | None, target: Location) -> None:
    """Copy a listed file to where nobody is to look yet. It is a fault unless the copy has this MD5."""
    if (tag := target.copy_from(source, Write.STAGE, modified)) is None:
        with source.location.open() as file:
            if is_right := md5_of(file) == md5:
                target.write(file, Write.STAGE, modified=modified_time(file))
    else:
        is_right = tag == md5 or Location.md5(target) == md5
    if not is_right:
        raise StackroomError(f"{source.location} changed after it was checked.", RUN_AGAIN)


def place(source: Location, target: Location, may_link: bool = True) -> None:
    """Gives `target`, in a staged folder, the bytes of `source`. On disk the two may share them."""
    if (isinstance(target, LocalLocation) and not may_link) or not source.clone_to(target):
        copy(source, target, Write.STAGE)
        target.sync()
        if target.md5() != source.md5():
            raise StackroomError(f"{target} does not match {source}.", RUN_AGAIN)


def make_durable(file: Location) -> None:
    """Return once a file and its name would survive a power cut."""
    file.sync()
    file.parent.sync()


def is_known_copy(source: Entry, target: Entry) -> bool:
    """True if the listings alone show `target` to be a copy of `source`. False means: compare MD5s.

    On disk the caller must know that `source` has not come there since, in a folder that was renamed.
    """
    if source.size != target.size:
        return False
    if source.tag and target.tag:
        return source.tag == target.tag
    rounding = 10**9 if source.tag else 0  # S3 tells the time in whole seconds
    return source.modified == target.modified and source.changed + rounding < target.changed


def duplicate_name(name: str, taken: Collection[str]) -> str:
    """`name` if it is free, otherwise the lowest free `<stem>-DUPLICATE-<n>.<ext>`."""
    stem, extension = os.path.splitext(name)
    names = itertools.chain([name], (f"{stem}{DUPLICATE}{n}{extension}" for n in itertools.count()))
    return next(candidate for candidate in names if candidate not in taken)


def original_name(name: str) -> str:
    """Undoes `duplicate_name`, however often it was applied."""
    if DUPLICATE not in name:
        return name
    stem, extension = os.path.splitext(name)
    while (parts := stem.rpartition(DUPLICATE))[1] and parts[2].isdecimal():
        stem = parts[0]
    return stem + extension


def versions_of(name: str, folder: Location) -> list[Entry]:
    """The files directly in `folder` that are `name` or one of its duplicates."""
    key = original_name(name).casefold()
    found = folder.walk(lambda other: original_name(other).casefold() == key)
    return [entry for entry in found if "/" not in entry.relative]


def keep_copy(source: Location, folder: Location, name: str) -> Location:
    """Returns a durable copy of `source` in `folder`, made without overwriting or repeating one."""
    md5, versions = source.md5(), versions_of(name, folder)
    for version in versions:
        if version.location.md5() == md5:
            return version.location
    target = folder / duplicate_name(name, {version.name for version in versions})
    copy(source, target)
    make_durable(target)
    if target.md5() != md5:
        raise StackroomError(f"{target} does not match {source}.", RUN_AGAIN)
    return target


def clear_temporaries(folder: Location, only: NameFilter = bool) -> None:
    """Removes what killed copies left. `only` must rule out any copy that is under way."""
    for entry in folder.walk(lambda name: name.endswith(TEMPORARY_SUFFIX) and only(name)):
        entry.location.delete()

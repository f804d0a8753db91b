"""Tells a page whose upload is still under way."""

import re
import time

from tasks.common.formats.pdf import is_cut_short
from tasks.common.storage import Entry
from tasks.common.storage.writers import Writers, writers_of
from tasks.newspapers.naming.names import is_pdf

# FTP and SSH servers give up on a stalled upload well within this time.
_GIVEN_UP_SECONDS = 3600
# An upload that has made no progress for this long is put before a person.
STALLED_SECONDS = 600
# A delivery whose last file is younger than this is watched for more.
FRESH_SECONDS = 10

_TEMPORARY = re.compile(
    r"""
    /(\.~tmp~|\.rsync-partial|\.partial)/                         # rsync's folders
    | /\.[^/]*\.pdf\.[^/]*$ | /\.(pureftpd-upload|in)\.[^/]*$     # rsync, Pure-FTPd and ProFTPD
    | \.(part|filepart|partial|crdownload|tmp|temp|upload|uploading)$
    """,
    re.VERBOSE | re.IGNORECASE,
)


def is_temporary(path: str) -> bool:
    """Return whether a file has a name that uploaders give it until it is whole."""
    return _TEMPORARY.search(f"/{path}") is not None


def final_name(name: str) -> str | None:
    """Return the name that a PDF will have once its upload ends, if its temporary name shows that."""
    found = re.match(r"(?:\.in\.|\.)?(.+?\.pdf)", name, re.IGNORECASE)
    return found[1] if found else None


def last_written(file: Entry) -> int:
    """Return when a file was last written.

    An upload may give a file an old modified time, as `rsync -t` does, but never an old change time.
    """
    return max(file.modified, file.changed)


def seconds_since(nanoseconds: int) -> float:
    """Return the seconds since a time in nanoseconds since 1970."""
    return time.time() - nanoseconds / 1e9


def has_stalled(last_progress: int) -> bool:
    """Return whether an upload has made no progress for so long that a person should look at it."""
    return seconds_since(last_progress) > STALLED_SECONDS


def settled_before(settle_seconds: float) -> int | None:
    """Return the time, in nanoseconds since 1970, after which a file is too new to take; None if none is."""
    return time.time_ns() - int(settle_seconds * 10**9) if settle_seconds else None


def is_being_written(file: Entry) -> bool:
    """Return whether a file is still open for writing.

    Where the writer could not be seen, a recent PDF that lacks its end is taken to have one.
    """
    writers = writers_of(file.location)
    if writers is Writers.UNKNOWN and is_pdf(file.name) and seconds_since(file.changed) < _GIVEN_UP_SECONDS:
        with file.location.open() as opened:
            return is_cut_short(opened)
    return writers is Writers.SOME

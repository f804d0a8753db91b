"""Tells a page whose upload is still under way."""

import time

from tasks.common.pdf import is_cut_short
from tasks.common.storage import Entry
from tasks.common.storage.writers import Writers, writers_of
from tasks.newspapers.names import is_pdf

# FTP and SSH servers give up on a stalled upload well within this time.
_STALLED_SECONDS = 3600


def is_being_written(file: Entry) -> bool:
    """Where the writer could not be seen, a recent PDF that lacks its end is taken to have one."""
    writers = writers_of(file.location)
    if (
        writers is Writers.UNKNOWN
        and is_pdf(file.name)
        and time.time() - file.modified / 1e9 < _STALLED_SECONDS
    ):
        with file.location.open() as opened:
            return is_cut_short(opened)
    return writers is Writers.SOME

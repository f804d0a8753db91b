"""Errors that say what to do, and the exit status that each leads to."""

import errno
import os
import re
import traceback
from dataclasses import dataclass
from enum import IntEnum


class ExitStatus(IntEnum):
    """The exit statuses of every command."""

    DONE = 0
    INCOMPLETE = 1
    WRONG_CALL = 2


class StackroomError(Exception):
    """A system fault: the same call may work later."""

    exit_status = ExitStatus.INCOMPLETE
    worth_retrying = True

    def __init__(self, message: str, remedy: str) -> None:
        super().__init__(message, remedy)
        self.message = message
        self.remedy = remedy

    def __str__(self) -> str:
        """Prefect stores this, and cannot take a file's name in bytes that are not UTF-8."""
        return f"{self.message} {self.remedy}".encode(errors="backslashreplace").decode()


class BlockedError(StackroomError):
    """Work that cannot go on until a person acts."""

    worth_retrying = False


class UsageError(BlockedError):
    """A wrong call, setting or spreadsheet."""

    exit_status = ExitStatus.WRONG_CALL


RUN_AGAIN = "Run the same command again; finished work is kept."

_LASTING_OS_ERRORS = {
    errno.ENOSPC: "Free some space, then run the same command again.",
    errno.EDQUOT: "Raise the quota or free some space, then run the same command again.",
    errno.EACCES: "Give this user access, then run the same command again.",
    errno.EPERM: "Give this user access, then run the same command again.",
    errno.EROFS: "Mount the folder for writing, or choose another.",
    errno.ENAMETOOLONG: "Shorten the name, then run the same command again.",
    errno.ENOTDIR: "A file stands where a folder is needed: move it away.",
    errno.EISDIR: "A folder stands where a file is needed: move it away.",
}

_OUT_OF_MEMORY = "There is not enough memory, or no further thread may be started."
_MORE_MEMORY = (
    "Raise the limit on memory or threads, or use fewer --workers. Then run the same command again."
)
# How Python, Arrow, DuckDB and the loader of libraries say it, with errors of no special class.
_WANT_OF_MEMORY = re.compile(
    "can't start new thread|can't allocate|cannot allocate memory|bad_alloc|out of memory"
    "|failed to (launch worker thread|map segment from shared object)",
    re.IGNORECASE,
)


def _is_for_want_of_memory(error: BaseException) -> bool:
    if isinstance(error, OSError) and error.errno:
        return error.errno == errno.ENOMEM
    if isinstance(error, RuntimeError) and str(error) == os.strerror(errno.EAGAIN):  # a thread of C++
        return True
    if isinstance(error, MemoryError) or _WANT_OF_MEMORY.search(str(error)):
        return True
    # Dask says only that a worker failed to start, and gives the reason as the cause.
    return error.__cause__ is not None and _is_for_want_of_memory(error.__cause__)


@dataclass(frozen=True, slots=True)
class Fault:
    """An exception as plain data, so that it can leave a worker in place of one item's result."""

    message: str
    remedy: str
    worth_retrying: bool = True
    trace: str = ""

    @classmethod
    def of(cls, error: BaseException) -> "Fault":
        """Describe any exception, with a remedy and whether a retry may help."""
        if isinstance(error, StackroomError):
            return cls(error.message, error.remedy, error.worth_retrying)
        if _is_for_want_of_memory(error):
            return cls(_OUT_OF_MEMORY, _MORE_MEMORY, worth_retrying=False)
        if isinstance(error, OSError):
            message = f"{error.strerror}: {error.filename}." if error.filename else f"{error}."
            remedy = _LASTING_OS_ERRORS.get(error.errno or 0)
            return cls(message, remedy or RUN_AGAIN, worth_retrying=remedy is None)
        return cls(
            f"Unexpected {type(error).__name__}: {error}.",
            "If it happens again, report it with the output of --verbose.",
            trace="".join(traceback.format_exception(error)),
        )

    def as_error(self) -> StackroomError:
        """Return an exception that says the same, for a caller that cannot go on without the result."""
        return (StackroomError if self.worth_retrying else BlockedError)(self.message, self.remedy)


KILLED_ITS_WORKER = Fault(
    "It killed the Dask worker each time.", "Check the workers' memory and logs.", worth_retrying=False
)

"""Runs native parsers in a helper process, so that a file which crashes or hangs one harms nothing else."""

import atexit
import signal
import threading
from collections.abc import Callable
from typing import Any, BinaryIO, TypeVar, cast

from tasks.common.errors import RUN_AGAIN, StackroomError
from tasks.common.helper import Helper, HelperEndedError

Result = TypeVar("Result")

_CRASH_SIGNALS = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP}


class UnparsableError(Exception):
    """The file is at fault: the parser rejected it, crashed on it or never finished."""


class OverLimitError(UnparsableError):
    """The file needs more time or memory than is allowed."""


_lock = threading.Lock()
_helpers: list[Helper] = []


def parse(
    function: Callable[..., Result], file: BinaryIO, *arguments: object, seconds: float, megabytes: int
) -> Result:
    """Calls `function(file, *arguments)` in this process's one helper."""
    with _lock:
        # An earlier file may have damaged the helper, so only a second death in a row counts.
        for _ in range(2):
            if not _helpers:
                _helpers.append(Helper())
            try:
                succeeded, answer = _helpers[0].call(
                    _answer, file, function, arguments, seconds=seconds, megabytes=megabytes
                )
            except HelperEndedError as error:
                _helpers.clear()
                ending = error
                if ending.timed_out:
                    raise OverLimitError(f"the parser did not finish in {seconds:g} seconds") from None
            else:
                if not succeeded:
                    raise answer
                return cast(Result, answer)
    if -ending.status in _CRASH_SIGNALS:
        raise UnparsableError(f"it crashes the parser ({ending})")
    raise StackroomError(f"The parser process ended ({ending}).", RUN_AGAIN)


@atexit.register
def _end_helper() -> None:
    while _helpers:
        _helpers.pop().close()


def _answer(
    file: BinaryIO, function: Callable[..., object], arguments: tuple[object, ...]
) -> tuple[bool, Any]:
    try:
        return True, function(file, *arguments)
    except ImportError as error:
        return False, StackroomError(f"A parser is missing: {error}.", "Run `stackroom doctor`.")
    except (StackroomError, UnparsableError) as error:
        return False, error
    except MemoryError:
        return False, OverLimitError("it needs more memory than a parser is allowed")
    except Exception as error:  # noqa: BLE001 - parsers raise anything at all on damaged files
        disk_fault = isinstance(error, OSError) and error.errno is not None
        return False, error if disk_fault else UnparsableError(str(error) or type(error).__name__)

"""Runs native parsers in a helper process, so that a file which crashes or hangs one harms nothing else."""

import atexit
import os
import signal
import threading
from collections.abc import Callable
from typing import Any, BinaryIO, TypeVar, cast

from tasks.common.errors import RUN_AGAIN, StackroomError
from tasks.common.processes.helper import Helper, HelperEndedError

Result = TypeVar("Result")

_CRASH_SIGNALS = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP}


class UnparsableError(Exception):
    """The file is at fault: the parser rejected it, crashed on it or never finished."""


class OverLimitError(UnparsableError):
    """The file needs more time or memory than is allowed."""


class CrashError(UnparsableError):
    """The parser crashed on the file, twice."""


class Sandbox:
    """A pool of helper processes.

    Up to `size` calls at once. A helper is started only when every other one is busy.
    """

    def __init__(self, size: int) -> None:
        self._turns = threading.Semaphore(size)
        self._idle: list[Helper] = []
        atexit.register(self.close)

    def parse(
        self,
        function: Callable[..., Result],
        file: BinaryIO,
        *arguments: object,
        seconds: float,
        megabytes: int,
    ) -> Result:
        """Calls `function(file, *arguments)` in a helper."""
        with self._turns:
            helper = self._take()
            # An earlier file may have damaged the helper, so only a second death in a row counts.
            for _ in range(2):
                helper = helper or Helper()
                try:
                    succeeded, answer = helper.call(
                        _answer, file, function, arguments, seconds=seconds, megabytes=megabytes
                    )
                except HelperEndedError as error:
                    helper, ending = None, error
                    if ending.timed_out:
                        raise OverLimitError(f"the parser did not finish in {seconds:g} seconds") from None
                else:
                    self._idle.append(helper)
                    if not succeeded:
                        raise answer
                    return cast(Result, answer)
        if -ending.status in _CRASH_SIGNALS:
            raise CrashError(f"it crashes the parser ({ending})")
        raise StackroomError(f"The parser process ended ({ending}).", RUN_AGAIN)

    def _take(self) -> Helper | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def close(self) -> None:
        """End the idle helpers."""
        while helper := self._take():
            helper.close()


# Decoding a page's pictures is most of the work on it, so one helper would leave the other cores idle.
# Beyond a few, the process that feeds them is the limit.
_MOST_SHARED_HELPERS = 8
_shared = Sandbox(min(os.cpu_count() or 1, _MOST_SHARED_HELPERS))
parse, close = _shared.parse, _shared.close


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

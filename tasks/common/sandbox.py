"""Runs native parsers in a helper process, so that a file which crashes or hangs one harms nothing else.

Each process keeps one helper. It is handed an open file, not a path or the bytes, so it reads what its
caller read. It enforces the time limit on itself, and so ends even if its parent was killed.
"""

import atexit
import os
import pickle
import resource
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, BinaryIO, TypeVar, cast

from tasks.common.errors import RUN_AGAIN, StackroomError

Result = TypeVar("Result")

_CRASH_SIGNALS = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP}
_LONGEST_REQUEST = 4096  # a function's name and a few numbers


class UnparsableError(Exception):
    """The file is at fault: the parser rejected it, crashed on it or never finished."""


class _Helper:
    def __init__(self) -> None:
        self.socket, theirs = socket.socketpair()
        with theirs:
            # A session of its own keeps Ctrl-C away from it: running work should finish.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({theirs.fileno()})"],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        self.connection = Connection(os.dup(self.socket.fileno()))

    def ask(self, request: bytes, file: BinaryIO) -> tuple[bool, Any]:
        socket.send_fds(self.socket, [request], [file.fileno()])
        return cast(tuple[bool, Any], self.connection.recv())

    def close(self) -> int:
        self.connection.close()
        self.socket.close()
        return self.process.wait()


_lock = threading.Lock()
_helpers: list[_Helper] = []


def parse(
    function: Callable[..., Result], file: BinaryIO, *arguments: object, seconds: float, megabytes: int
) -> Result:
    """Calls `function(file, *arguments)` in the helper."""
    request = pickle.dumps((function, arguments, seconds, megabytes))
    with _lock:
        # An earlier file may have damaged the helper, so only a second death in a row counts.
        for _ in range(2):
            if not _helpers:
                _helpers.append(_Helper())
            try:
                succeeded, answer = _helpers[0].ask(request, file)
            except (EOFError, ConnectionError):
                ended_by = -_helpers.pop().close()
                if ended_by == signal.SIGALRM:
                    raise UnparsableError(f"the parser did not finish in {seconds:g} seconds") from None
            else:
                if not succeeded:
                    raise answer
                return cast(Result, answer)
    if ended_by in _CRASH_SIGNALS:
        raise UnparsableError(f"it crashes the parser ({signal.Signals(ended_by).name})")
    raise StackroomError(f"The parser process ended with status {-ended_by}.", RUN_AGAIN)


@atexit.register
def _end_helper() -> None:
    for helper in _helpers:
        helper.process.kill()
        helper.process.wait()


def serve(descriptor: int) -> None:
    channel, connection = socket.socket(fileno=descriptor), Connection(os.dup(descriptor))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    while True:
        request, files, *_ = socket.recv_fds(channel, _LONGEST_REQUEST, 1)
        if not files:
            return
        function, arguments, seconds, megabytes = pickle.loads(request)
        with suppress(ValueError, OSError):  # macOS refuses this limit
            resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, resource.RLIM_INFINITY))
        signal.setitimer(signal.ITIMER_REAL, seconds)
        with open(files[0], "rb") as file:
            file.seek(0)
            answer = _answer(function, file, arguments)
        signal.setitimer(signal.ITIMER_REAL, 0)
        connection.send(answer)


def _answer(function: Callable[..., object], file: BinaryIO, arguments: tuple[object, ...]) -> object:
    try:
        return True, function(file, *arguments)
    except ImportError as error:
        return False, StackroomError(f"A parser is missing: {error}.", "Run `stackroom doctor`.")
    except MemoryError:
        return False, UnparsableError("it needs more memory than a parser is allowed")
    except Exception as error:  # noqa: BLE001 - parsers raise anything at all on damaged files
        disk_fault = isinstance(error, OSError) and error.errno is not None
        return False, error if disk_fault else UnparsableError(str(error) or type(error).__name__)

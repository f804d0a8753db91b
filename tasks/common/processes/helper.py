"""A process that runs what may crash or hang, so that its caller does neither.

It is handed an open file, not a path or the bytes. It enforces its time limit on itself, and ends, with
any programs that it started, as soon as its parent does.
"""

import os
import pickle
import resource
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import BinaryIO, TypeVar, cast

Result = TypeVar("Result")

_LONGEST_REQUEST = 4096  # a function's name and a few numbers


class HelperEndedError(Exception):
    """The helper process died, or was ended for taking too long."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status

    @property
    def timed_out(self) -> bool:
        return self.status == -signal.SIGALRM

    def __str__(self) -> str:
        return f"exit status {self.status}" if self.status >= 0 else signal.Signals(-self.status).name


class Helper:
    """A helper process.

    Serves one thread at a time. Unless it is `quiet`, what it prints goes to our standard error.
    """

    def __init__(self, quiet: bool = True) -> None:
        self._socket, theirs = socket.socketpair()
        output = subprocess.DEVNULL if quiet else 2
        with theirs:
            # A session of its own keeps Ctrl-C away from it: running work should finish.
            self._process = subprocess.Popen(
                [sys.executable, "-uP", "-c", f"from {__name__} import serve; serve({theirs.fileno()})"],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._connection = Connection(os.dup(self._socket.fileno()))

    def call(
        self,
        function: Callable[..., Result],
        file: BinaryIO,
        *arguments: object,
        seconds: float,
        megabytes: int | None = None,
        give_up: Callable[[], bool] = lambda: False,
    ) -> Result:
        """Calls `function(file, *arguments)`, which must not raise. After HelperEndedError, start another."""
        request = pickle.dumps((function, arguments, seconds, megabytes))
        try:
            socket.send_fds(self._socket, [request], [file.fileno()])
            # A fork of the helper can keep the socket open after the helper has died.
            while not self._has_answered():
                if self._process.poll() is not None:
                    raise EOFError
                if give_up():
                    self.close()
                    raise HelperEndedError(-signal.SIGALRM)
            return cast(Result, self._connection.recv())
        except (EOFError, ConnectionError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
            raise HelperEndedError(self.close()) from None

    def _has_answered(self) -> bool:
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        return bool(poller.poll(500))

    def close(self) -> int:
        """Kill the helper and the programs that it started, and return its exit status."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._connection.close()
        self._socket.close()
        return self._process.wait()


def limit_time(seconds: float) -> None:
    """In the helper: starts the time limit afresh. 0 lifts it."""
    signal.setitimer(signal.ITIMER_REAL, seconds)


def serve(descriptor: int) -> None:
    """Answer calls until the parent goes away. This is the helper's main function."""
    channel, connection = socket.socket(fileno=descriptor), Connection(os.dup(descriptor))
    channel.set_inheritable(False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    threading.Thread(target=_end_with_parent, args=(channel,), daemon=True).start()
    while True:
        request, files, *_ = socket.recv_fds(channel, _LONGEST_REQUEST, 1)
        if not files:
            return
        function, arguments, seconds, megabytes = pickle.loads(request)
        if megabytes:
            with suppress(ValueError, OSError):  # macOS refuses this limit
                resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, resource.RLIM_INFINITY))
        limit_time(seconds)
        with open(files[0], "rb") as file:
            file.seek(0)
            answer = function(file, *arguments)
        limit_time(0)
        connection.send(answer)


def _end_with_parent(channel: socket.socket) -> None:
    poller = select.poll()
    poller.register(channel, select.POLLHUP)
    poller.poll()
    os.killpg(0, signal.SIGKILL)

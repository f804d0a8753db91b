"""Runs a command in a process that can be held just before any file operation, request or transaction."""

import ctypes
import multiprocessing
import os
import socket
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import NamedTuple

import psutil

from tests.support import moments

LONGEST_RUN = 300
_PRELOADED = [
    *("flows.runtime.cluster", "flows.runtime.dask_workers", "tests.support.every_flow"),
    *("flows.cli.main", "flows.cli.running", "boto3", "psycopg", "sqlalchemy.dialects.postgresql", __name__),
]
_PR_SET_SECUREBITS, _SECBIT_NOROOT, _CAPABILITY_VERSION = 28, 1, 0x20080522


class Moment(NamedTuple):
    """`role` is flow or worker. `verb` is read, list, write, call or commit."""

    pid: int
    role: str
    verb: str
    subject: str


class Watched:
    """Reading below `folder` is a step. Writing is one anywhere."""

    def __init__(self, arguments, folder=os.devnull, **environment):
        self._private = tempfile.TemporaryDirectory(prefix="watch-")
        self._address = f"{self._private.name}/socket"
        self._listener = socket.create_server(self._address, family=socket.AF_UNIX)
        self._connections, self._held = [], None
        self._deadline = time.monotonic() + LONGEST_RUN
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_PRELOADED)
        readers, writers = zip(context.Pipe(False), context.Pipe(False), strict=True)
        environment = os.environ | environment | {moments.ADDRESS: self._address, moments.FOLDER: str(folder)}
        self.process = context.Process(target=_run, args=([*map(str, arguments)], environment, writers))
        self.process.start()
        for writer in writers:
            writer.close()
        pool = ThreadPoolExecutor(2)
        self._output = [pool.submit(_read_all, reader) for reader in readers]
        pool.shutdown(wait=False)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.let_go()
        self.process.kill()
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._private.cleanup()

    def moments(self, seconds=LONGEST_RUN):
        """Each step waits until the next is asked for, and so does any other that comes up meanwhile."""
        end = min(self._deadline, time.monotonic() + seconds)
        while time.monotonic() < end and self.process.is_alive():
            self.take_one_step()
            waiting = wait([self._listener, *self._connections, self.process.sentinel], 0.5)
            if self._listener in waiting:
                self._connections.append(Connection(self._listener.accept()[0].detach()))
            for connection in [one for one in self._connections if one in waiting][:1]:
                self._connections.remove(connection)
                with suppress(OSError, EOFError):
                    pid, *rest = os.fsdecode(connection.recv_bytes()).split(" ", 3)
                    self._connections.append(connection)
                    self._held = connection
                if self._held:
                    yield Moment(int(pid), *rest)

    def take_one_step(self):
        if self._held:
            with suppress(OSError):
                self._held.send_bytes(b"")
        self._held = None

    def let_go(self):
        self._held = None
        for connection in (self._listener, *self._connections):
            connection.close()

    def wait(self):
        self.let_go()
        self.process.join(max(0, self._deadline - time.monotonic()))
        assert self.process.exitcode is not None, "the run hangs"
        return self.process.exitcode

    def finish(self):
        """The exit status, the standard output and the standard error."""
        return self.wait(), *(text.result(LONGEST_RUN) for text in self._output)

    def family(self):
        """The live processes that this run started, whatever has become of their parents."""
        found = psutil.process_iter(["environ"])
        return [one for one in found if (one.info["environ"] or {}).get(moments.ADDRESS) == self._address]


def _read_all(reader):
    with reader, open(reader.fileno(), errors="replace", closefd=False) as file:
        return file.read()


def _run(arguments, environment, writers):
    import dask.config
    import sqlalchemy as sa

    from flows.cli.main import main

    os.setsid()
    for number, writer in enumerate(writers, 1):
        os.dup2(writer.fileno(), number)
        writer.close()
    sys.stdout = open(1, "w", closefd=False)  # noqa: SIM115 - the old one takes its pipe for a file
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    if os.geteuid() == 0:
        _drop_capabilities()
    dask.config.set({"distributed.worker.preload": [moments.__name__]})
    with suppress(OSError):  # the watcher has let go already
        announce = moments.announce_steps("flow")
        sa.event.listen(sa.Engine, "commit", lambda connection: announce("commit", "ledger"))
    sys.argv[1:] = arguments
    main()


def _drop_capabilities():
    """So that a folder's permissions bind root, and the programs that it starts."""
    libc, header = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0)
    libc.prctl(_PR_SET_SECUREBITS, _SECBIT_NOROOT, 0, 0, 0)
    assert libc.capset(header, (ctypes.c_uint32 * 6)()) == 0

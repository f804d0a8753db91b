"""Starting a local Dask cluster, or joining someone else's."""

import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from multiprocessing import resource_tracker
from pathlib import Path

import dask.config
from distributed import Client, LocalCluster

from tasks.common.errors import BlockedError, StackroomError

_CONNECT_SECONDS = 15
# Dask keeps its last thousand messages for debugging, and ours hold whole batches.
_SHORT_MEMORY = {"distributed.admin.low-level-log-length": 0}
_LOCAL_CONFIG = {
    **_SHORT_MEMORY,
    # By default a worker that is slow to restart is dropped for good, and the run then waits for ever.
    "distributed.deploy.lost-worker-timeout": "1h",
    # Sampling stacks a hundred times a second costs more than the work that is sampled.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    # Dask's setting has glibc return memory so eagerly that each page's buffer is faulted in afresh.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 32 << 20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 4 << 20,
}


@contextmanager
def remote_client(address: str) -> Iterator[Client]:
    """Connect to a Dask scheduler."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        with dask.config.set(_SHORT_MEMORY):
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StackroomError(
            f"Cannot reach the Dask scheduler at {address}: {error}.",
            "Start it, correct its address, or leave it out to work on this machine.",
        ) from None
    try:
        yield client
    finally:
        client.close()


@contextmanager
def local_client(workers: int, home: Path) -> Iterator[Client]:
    """Start a Dask cluster on this machine, and connect to it."""
    with ExitStack() as stack:
        # The scheduler's scratch folder too, where the next cluster clears what a killed one left.
        stack.enter_context(dask.config.set({**_LOCAL_CONFIG, "temporary-directory": str(home / "dask")}))
        # Nannies put the workers' variables in this process's environment, and leave them there.
        stack.callback(_restore_environment, dict(os.environ))
        stack.enter_context(_main_hidden())
        with _deaf_to_signals(), _start_explained():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                scheduler_port=0,
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
                local_directory=str(home / "dask"),
            )
        stack.callback(cluster.close)
        client = Client(cluster, set_as_default=False)
        stack.callback(client.close)
        yield client


@contextmanager
def _start_explained() -> Iterator[None]:
    """Dask cannot say why a worker died as it started."""
    try:
        yield
    except (RuntimeError, SystemError) as error:
        raise BlockedError(
            f"The local Dask workers did not start, probably for want of memory: {str(error).rstrip('.')}.",
            "Raise the limit on memory, or use fewer --workers; with 0 the work is done in one process.",
        ) from error


def _restore_environment(before: dict[str, str]) -> None:
    for name in os.environ.keys() - before.keys():
        del os.environ[name]


@contextmanager
def _main_hidden() -> Iterator[None]:
    """Keep new workers from running the user's script again.

    multiprocessing passes over a main module whose spec has this name.
    """
    main = sys.modules["__main__"]
    before, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = before


@contextmanager
def _deaf_to_signals() -> Iterator[None]:
    """Workers inherit this mask, so Ctrl-C lets their batches finish. They still end when we do."""
    resource_tracker.ensure_running()  # starting it later would lift the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)

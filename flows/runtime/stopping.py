"""The first Ctrl-C or SIGTERM lets running work finish; the second aborts."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tasks.common.errors import RUN_AGAIN
from tasks.common.findings import FindingKind

STOPPED_BY_A_SIGNAL = "The run was stopped by a signal before this was begun."
STOPPED = FindingKind("stopped", STOPPED_BY_A_SIGNAL, RUN_AGAIN)
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def stop_on_signal() -> Iterator[threading.Event]:
    """Yield an event that the first signal sets."""
    stop = threading.Event()

    def handle(number: int, frame: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()
        # Not through logging, whose lock the interrupted code may hold.
        os.write(2, b"Stopping once the work under way is finished. Do it again to abort.\n")

    on_main_thread = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handle) for number in _SIGNALS if on_main_thread}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

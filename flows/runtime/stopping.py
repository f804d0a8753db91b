"""The first Ctrl-C or SIGTERM lets running work finish; the second aborts."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from tasks.common.errors import RUN_AGAIN
from tasks.common.findings import FindingKind

STOPPED_BY_A_SIGNAL = "The run was stopped by a signal before this was begun."
STOPPED = FindingKind("stopped", STOPPED_BY_A_SIGNAL, RUN_AGAIN)
# How a worker asks its runs to stop. It never aborts, so it may be repeated, and may come with a Ctrl-C.
DRAIN = signal.SIGUSR1


def stop_signals() -> list[signal.Signals]:
    """Return the signals that stop a service. A closed terminal does too, unless under nohup."""
    hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM, *hang_up]


@contextmanager
def stop_on_signal() -> Iterator[threading.Event]:
    """Yield an event that the first signal sets."""
    stop, was_asked = threading.Event(), False

    def handle(number: int, frame: object) -> None:
        nonlocal was_asked
        if was_asked:
            raise KeyboardInterrupt
        was_asked = True
        stop.set()
        # Not through logging, whose lock the interrupted code may hold.
        os.write(2, b"Stopping once the work under way is finished. Do it again to abort.\n")

    def drain(number: int, frame: object) -> None:
        # Once only: a handler that interrupted `set` would wait for the event's lock for ever.
        signal.signal(DRAIN, signal.SIG_IGN)
        if not was_asked:
            stop.set()

    on_main_thread = threading.current_thread() is threading.main_thread()
    handlers = {signal.SIGINT: handle, signal.SIGTERM: handle, DRAIN: drain}
    before = {number: signal.signal(number, one) for number, one in handlers.items() if on_main_thread}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def until_stopped() -> Iterator[ExitStack]:
    """Yield a stack for what a server opens. A signal ends the block quietly, and closes it."""
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        for number in stop_signals():
            stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        yield stack

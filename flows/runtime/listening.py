"""Serves a web application from a thread, for the desk and for a public site."""

import contextvars
import errno
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from tasks.common.errors import UsageError

_STOP_SECONDS = 5


class PortTakenError(UsageError):
    """Another program listens on the port."""


def listen(host: str, port: int, what: str) -> socket.socket:
    """Return a socket that listens here. `what` names the server in an error, as in "the desk"."""
    try:
        family, *_, address = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
        # asyncio leaves this off for a socket that it is given, and each answer then waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise PortTakenError(
                f"Port {port} is taken.", f"Is {what} open already? Give another with --port."
            ) from None
        raise UsageError(
            f"{what.capitalize()} cannot listen on {host}, port {port}: {error}.", "Check --host and --port."
        ) from None


@contextmanager
def answering(application: ASGIApp, listener: socket.socket) -> Iterator[str]:
    """Answer requests for as long as this lasts. Yields the address."""
    config = uvicorn.Config(
        application,
        log_config=None,
        access_log=False,
        # A proxy is known by the address that it connects from, not by what it says.
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_STOP_SECONDS,
    )
    server, (address, port, *_) = uvicorn.Server(config), listener.getsockname()
    thread = threading.Thread(
        target=contextvars.copy_context().run, args=(server.run, [listener]), daemon=True
    )
    thread.start()
    try:
        yield f"http://{f'[{address}]' if ':' in address else address}:{port}"
    finally:
        server.should_exit = True
        thread.join(2 * _STOP_SECONDS)

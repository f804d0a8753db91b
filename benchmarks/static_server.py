"""The plainest of web servers, on loopback: no ranges, no compression and no special headers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple


class Served(NamedTuple):
    """A folder's address, and the length of each reply's body so far."""

    address: str
    sizes: list[int]


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def serving(folder: Path | str) -> Iterator[Served]:
    """Serve a folder."""
    sizes: list[int] = []

    class Handler(SimpleHTTPRequestHandler):
        def send_header(self, keyword: str, value: str) -> None:
            if keyword == "Content-Length":
                sizes.append(int(value))
            super().send_header(keyword, value)

        def handle(self) -> None:
            with suppress(ConnectionError):  # A browser drops what it no longer needs.
                super().handle()

        def log_message(self, format: str, *args: object) -> None:
            pass

    with _Server(("127.0.0.1", 0), partial(Handler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield Served(f"http://127.0.0.1:{server.server_port}/", sizes)
        finally:
            server.shutdown()

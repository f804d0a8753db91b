"""A proxy on loopback that counts the requests to an S3 server, and can delay or refuse them."""

import asyncio
import re
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
_DENIED = b"<Error><Code>AccessDenied</Code></Error>"
_REFUSAL = b"HTTP/1.1 403 Forbidden\r\nContent-Length: %d\r\n\r\n%s" % (len(_DENIED), _DENIED)


@dataclass
class Traffic:
    """What has passed: each request as its kind and path, and the bytes in both directions.

    Requests of the `refused` kinds are answered as under a bucket policy that does not allow them.
    """

    url: str = ""
    delay: float = 0
    requests: list[tuple[str, str]] = field(default_factory=list)
    bytes: int = 0
    refused: tuple[str, ...] = ()

    def clear(self):
        self.requests, self.bytes = [], 0

    def kinds(self):
        return Counter(kind for kind, _ in self.requests)

    def count(self, kind, part):
        """Return how many requests of a kind had this in their path."""
        return sum(one == kind and part in path for one, path in self.requests)


def _kind(method, path, head):
    if "list-type=" in path:
        return "LIST"
    if b"\r\nx-amz-copy-source:" in head.lower():
        return "COPY"
    return "DELETE" if path.endswith("?delete") else method


async def _pass_requests(traffic, reader, writer, client):
    while True:
        head = await reader.readuntil(b"\r\n\r\n")
        method, path, _ = head.decode("latin-1").split(" ", 2)
        traffic.requests.append((kind := _kind(method, path, head), path))
        await asyncio.sleep(traffic.delay)
        left = int(found[1]) if (found := _LENGTH.search(head)) else 0
        if kind in traffic.refused:
            await reader.readexactly(left)
            await _send(traffic, client, _REFUSAL)
            continue
        await _send(traffic, writer, head)
        while left:
            left -= len(data := await reader.readexactly(min(left, 1 << 20)))
            await _send(traffic, writer, data)


async def _pass_replies(traffic, reader, writer):
    while data := await reader.read(1 << 20):
        await _send(traffic, writer, data)


async def _send(traffic, writer, data):
    traffic.bytes += len(data)
    writer.write(data)
    await writer.drain()


async def _until_closed(passing, writer):
    with suppress(OSError, asyncio.IncompleteReadError):
        await passing
    writer.close()


async def _serve(traffic, upstream, started, stop):
    async def connected(reader, writer):
        replies, requests = await asyncio.open_connection(upstream.hostname, upstream.port)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(
                _until_closed(_pass_requests(traffic, reader, requests, writer), requests),
                _until_closed(_pass_replies(traffic, replies, writer), writer),
            )

    server = await asyncio.start_server(connected, "127.0.0.1", 0, backlog=1024)
    traffic.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    started.set()
    await asyncio.to_thread(stop.wait)
    server.close()


@contextmanager
def counting_proxy(endpoint):
    """Yield the `Traffic` of a proxy to this endpoint."""
    traffic, started, stop = Traffic(), threading.Event(), threading.Event()
    thread = threading.Thread(target=asyncio.run, args=[_serve(traffic, urlsplit(endpoint), started, stop)])
    thread.start()
    try:
        started.wait()
        yield traffic
    finally:
        stop.set()
        thread.join()

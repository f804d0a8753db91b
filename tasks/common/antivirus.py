"""Scans files with ClamAV's daemon. Its Python clients are under the GPL, so this speaks INSTREAM itself."""

import re
import socket
import struct
from contextlib import suppress
from typing import BinaryIO

from tasks.common.errors import BlockedError, StackroomError
from tasks.common.storage import Location

_PORT = 3310
_SECONDS = 600
_CHUNK_BYTES = 1 << 16
_LONGEST_REPLY = 4096
_HOST_AND_PORT = re.compile(r"(?:tcp://)?(?:\[([0-9A-Fa-f:]+)\]|([\w.-]+))(?::([0-9]{1,5}))?/?")
_RAISE_LIMITS = "Raise StreamMaxLength, MaxFileSize and MaxScanSize in clamd.conf, then run again."


def checked_address(text: str) -> str:
    """Return clamd's address: the path of its socket, or a host with or without a port."""
    text = text.strip().removeprefix("unix://")
    found = _HOST_AND_PORT.fullmatch(text)
    if not (text.startswith("/") or (found and int(found[3] or _PORT) < 1 << 16)):
        raise ValueError("write it like clamd.example.org:3310 or /run/clamav/clamd.ctl")
    return text


def clamd_version(address: str) -> str:
    """Return what clamd says of itself and its signatures."""
    return _ask(address, b"VERSION")


def infection_of(address: str, file: Location) -> str:
    """Return the name of the signature that a file matches, or nothing if it is clean.

    Raises StackroomError if clamd gives no verdict, so that an unscanned file never passes for a clean one.
    """
    with file.stream() as content:
        reply = _ask(address, b"INSTREAM", content)
    if reply == "stream: OK":
        return ""
    if "size limit exceeded" in reply or "Heuristics.Limits.Exceeded" in reply:
        raise BlockedError(f"{file} is more than clamd will scan, so it waits.", _RAISE_LIMITS)
    if found := re.fullmatch(r"stream: (.+) FOUND", reply):
        return found[1]
    raise StackroomError(f"clamd could not scan {file}, so it waits: {reply!r}.", "See clamd's log.")


def _ask(address: str, command: bytes, content: BinaryIO | None = None) -> str:
    try:
        with _connect(address) as connection, connection.makefile("rb") as replies:
            connection.sendall(b"n" + command + b"\n")
            # Past its limit clamd answers and hangs up, and the answer says why.
            with suppress(BrokenPipeError, ConnectionResetError):
                while content:
                    chunk = content.read(_CHUNK_BYTES)
                    connection.sendall(struct.pack("!L", len(chunk)) + chunk)
                    if not chunk:
                        break
            return replies.readline(_LONGEST_REPLY).decode(errors="replace").strip()
    except OSError as error:
        raise StackroomError(
            f"The virus scanner at {address} does not answer ({error.strerror or error}), so work waits.",
            "Start clamd, or correct preservation.clamd; then run again.",
        ) from None


def _connect(address: str) -> socket.socket:
    if found := _HOST_AND_PORT.fullmatch(address):
        return socket.create_connection((found[1] or found[2], int(found[3] or _PORT)), _SECONDS)
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(_SECONDS)
        connection.connect(address)
    except OSError:
        connection.close()
        raise
    return connection

"""Finds the damage that a failed transfer leaves in texts, sound and video, which nothing here decodes."""

import os
import re
from typing import BinaryIO

from tasks.common.processes.sandbox import UnparsableError

_TEXTS = (".txt", ".csv", ".tsv", ".md", ".vtt", ".srt")
_MEDIA = (
    *(".wav", ".mp3", ".m4a", ".aif", ".aiff", ".flac", ".ogg", ".oga", ".opus"),
    *(".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".ogv", ".mpg", ".mpeg"),
)
_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml)", re.IGNORECASE)
_LOST_BLOCK = bytes(4096)
# A program that records to a pipe cannot go back to write the length, and leaves a number near 2 or 4 GiB.
_UNKNOWN_LENGTHS = (range(0x7FFF_0000, 0x8001_0000), range(0xFFFF_0000, 0x1_0000_0000))
_MISCOUNTED_BYTES = 64  # some writers count the header too


def check_download(file: BinaryIO, ending: str) -> None:
    """Raise UnparsableError if a text has lost a block, or a recording is cut short or is an error page."""
    file.seek(0)
    if ending in _TEXTS:
        tail = b""
        while chunk := file.read(1 << 20):
            if _LOST_BLOCK in tail + chunk:
                raise UnparsableError("it has a block of zeros where part of the text should be")
            tail = chunk[-len(_LOST_BLOCK) :]
    elif ending in _MEDIA:
        start = file.read(256)
        if _WEB_PAGE.match(start):
            raise UnparsableError("it is a web page, such as a failed download leaves")
        if start.startswith((b"RIFF", b"FORM")):
            length = int.from_bytes(start[4:8], "little" if start.startswith(b"RIFF") else "big")
            is_known = not any(length in lengths for lengths in _UNKNOWN_LENGTHS)
            if is_known and length > os.fstat(file.fileno()).st_size + _MISCOUNTED_BYTES:
                raise UnparsableError("it is shorter than its header says, so it was probably cut short")

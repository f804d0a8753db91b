"""Takes a file's checksum in any algorithm that a METS, bag or list may state."""

import hashlib
import io
import zlib
from typing import BinaryIO, cast

from tasks.builder.intake.checksums.stated import CRC32

_CHUNK_BYTES = 1 << 20


def checksum(file: BinaryIO, algorithm: str) -> str:
    """Return the checksum of the whole file, in lower-case hexadecimal."""
    file.seek(0)
    if algorithm != CRC32:
        return hashlib.file_digest(cast(io.FileIO, file), algorithm).hexdigest()
    value = 0
    while chunk := file.read(_CHUNK_BYTES):
        value = zlib.crc32(chunk, value)
    return f"{value:08x}"

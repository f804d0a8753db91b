"""Checks Flate (zlib) data against its checksum, a chunk at a time, so that a bomb costs no memory."""

import math
import zlib

from isal import isal_zlib

from tasks.common.formats.pdf.facts import DamageError

# Output of this size stays in the processor's cache until it has been summed.
_CHUNK_BYTES = 128 << 10
# Each call copies the input that it leaves, so a long stream is fed in slices.
_SLICE_BYTES = 64 << 10
_HEADER_BYTES = 2
_LINE_ENDS = b"\r\n"
_FLUSH_MARK = b"\x00\x00\xff\xff"


def check(data: bytes, most: float = math.inf) -> int:
    """Return the inflated size of the data, or stop at the first size over `most`. Raises DamageError."""
    try:
        size = _size_if_regular(data, most)
    except isal_zlib.error:  # type: ignore[misc]  # its stubs declare an instance
        size = None
    return _size_if_whole(data, most) if size is None else size


def first_bytes(data: bytes, most: int) -> bytes:
    """Return the start of what the data inflates to. The data must have passed `check`."""
    return zlib.decompressobj(-zlib.MAX_WBITS).decompress(memoryview(data)[_HEADER_BYTES:], most)


def _size_if_regular(data: bytes, most: float) -> int | None:
    """Inflate with ISA-L, which is twice as fast as zlib. None unless the data ends with its checksum."""
    inflater, size = isal_zlib.decompressobj(), 0
    for start in range(0, len(data), _SLICE_BYTES):
        pending = data[start : start + _SLICE_BYTES]
        while True:
            produced = len(inflater.decompress(pending, _CHUNK_BYTES))
            size, pending = size + produced, inflater.unconsumed_tail
            if inflater.eof or size > most:
                return size
            if not pending and produced < _CHUNK_BYTES:
                break
    return None


def _size_if_whole(data: bytes, most: float) -> int:
    """Inflate with zlib, allowing for producers that write all of the data but not all of its wrapping."""
    if not data.strip(_LINE_ENDS):
        return 0
    if data[0] & 0x0F != zlib.DEFLATED or int.from_bytes(data[:_HEADER_BYTES]) % 31:
        raise DamageError("its compressed data has no zlib header")
    inflater, size, checksum = zlib.decompressobj(-zlib.MAX_WBITS), 0, zlib.adler32(b"")
    position = _HEADER_BYTES
    try:
        while position < len(data) and not inflater.eof:
            pending = data[position : position + _SLICE_BYTES]
            position += len(pending)
            while not inflater.eof and (chunk := inflater.decompress(pending, _CHUNK_BYTES)):
                size, checksum = size + len(chunk), zlib.adler32(chunk, checksum)
                if size > most:
                    return size
                pending = inflater.unconsumed_tail
    except zlib.error as error:
        raise DamageError(f"its compressed data is corrupt ({str(error).rpartition(': ')[2]})") from None
    if inflater.eof:
        stored = (inflater.unused_data + data[position : position + 4])[:4]
        # The checksum may be absent or clipped, but what there is of it must agree.
        if not checksum.to_bytes(4).startswith(stored.rstrip(_LINE_ENDS)):
            raise DamageError("its compressed data does not match its checksum")
    elif not data.rstrip(_LINE_ENDS).endswith(_FLUSH_MARK):
        # A producer that flushes its compressor and never closes it leaves that mark, and loses nothing.
        raise DamageError("its compressed data stops before its end")
    return size

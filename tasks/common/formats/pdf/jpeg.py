"""Checks JPEG data, which has no checksum, by decoding it and by looking for blocks of zeros."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from tasks.common.formats.pdf.facts import DamageError

_START, _END = b"\xff\xd8", b"\xff\xd9"
_HUFFMAN_TABLES, _SCAN, _COMMENT = 0xC4, 0xDA, 0xFE
_SEQUENTIAL, _PROGRESSIVE = (0xC0, 0xC1), 0xC2
_APPLICATION = range(0xE0, 0xF0)
# Some producers miscount a segment's length, which leaves a few stray bytes before the next.
_NEXT_MARKER = re.compile(rb"[^\xff]{0,16}\xff+([^\xff])")
_END_OF_SCAN = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_SPARE_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
ZEROS = bytes(64)
# A refining scan has up to 125 bytes of plain bits in a row, which may all be zero.
_ZEROS_WHEN_REFINING = bytes(256)
_FEWEST_COEFFICIENTS = 5


class SpareBytesError(DamageError):
    """The picture is complete `count` bytes before its data ends."""

    def __init__(self, message: str, count: int = 0) -> None:
        super().__init__(message)
        self.count = count


class _Segment(NamedTuple):
    """A marker's code, its parameters, and for a scan the entropy-coded data that follows them."""

    code: int
    parameters: bytes
    coded: bytes = b""

    def __bytes__(self) -> bytes:
        length = (len(self.parameters) + 2).to_bytes(2)
        return bytes((0xFF, self.code)) + length + self.parameters + self.coded


def check(data: bytes, height: int) -> None:
    """Raise DamageError if the picture is damaged. `height` is what a PDF gives as its height, or 0."""
    complaint = _decode(data)
    if complaint is None and ZEROS not in data:
        return
    segments = list(_segments(data))
    is_closed = bool(segments) and segments[-1].code == _END[1]
    padding = 0
    if is_closed:
        segments.pop()
    if is_closed and segments:
        padding = len(segments[-1].coded) - len(segments[-1].coded.rstrip(b"\0"))
    if _has_zeroed_block(segments, padding) or (not is_closed and data.endswith(ZEROS)):
        raise DamageError("its JPEG data has a block of zeros where part of the picture should be")
    if complaint is not None:
        # The decoder stops at its first complaint, so a harmless one would hide any that follows.
        complaint = _decode(_START + b"".join(map(bytes, _tidied(segments, height))) + _END)
    if complaint is not None:
        spare = _SPARE_BYTES.search(complaint)
        message = f"its JPEG data is corrupt ({complaint.removeprefix('Corrupt JPEG data: ')})"
        if not spare:
            raise DamageError(message)
        if int(spare[1]) > padding:
            raise SpareBytesError(message, int(spare[1]))


def _decode(data: bytes) -> str | None:
    """Return libjpeg's first complaint, if it has one."""
    # simplejpeg loads NumPy, which would start a thread and reserve memory for each core.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    import simplejpeg

    try:
        # In grey at an eighth of the size, every code is still read, and little else is done.
        simplejpeg.decode_jpeg(data, "GRAY", min_height=1, min_width=1, strict=True)
    except (ValueError, KeyError) as error:
        if isinstance(error, KeyError) or "subsampling" in str(error):
            return _decode_unusual_sampling(data)
        return re.sub(r"^\w+\(\): ", "", str(error))
    return None


def _decode_unusual_sampling(data: bytes) -> str | None:
    """Decode with libvips, which is slower, but takes any sampling factors."""
    import pyvips

    pyvips.cache_set_max(0)
    try:
        pyvips.Image.jpegload_buffer(data, shrink=8, fail_on="warning", access="sequential").avg()
    except pyvips.Error as error:
        return str(error.detail or error.message).strip().splitlines()[0].removeprefix("VipsJpeg: ")
    return None


def _segments(data: bytes) -> Iterator[_Segment]:
    """Yield the segments that follow the start marker, up to and including the end marker if there is one."""
    data = data.lstrip()
    if not data.startswith(_START):
        raise DamageError("its JPEG data has no start marker")
    position = len(_START)
    while position < len(data):
        marker = _NEXT_MARKER.match(data, position)
        if marker is None:
            raise DamageError("its JPEG data is corrupt (a marker is missing)")
        code, start = marker[1][0], marker.end()
        if code == _END[1]:
            yield _Segment(code, b"")
            return
        position = stop = start + max(2, int.from_bytes(data[start : start + 2]))
        if code == _SCAN:
            following = _END_OF_SCAN.search(data, stop)
            position = following.start() if following else len(data)
        yield _Segment(code, data[start + 2 : stop], data[stop:position])


def _tidied(segments: list[_Segment], height: int) -> Iterator[_Segment]:
    """Yield the segments without the oddities that libjpeg complains of but viewers accept."""
    is_sequential = any(segment.code in _SEQUENTIAL for segment in segments)
    for segment in segments:
        code, parameters = segment.code, segment.parameters
        if code in _APPLICATION or code == _COMMENT:
            continue
        if code in (*_SEQUENTIAL, _PROGRESSIVE) and parameters[1:3] == b"\0\0" and 0 < height < 1 << 16:
            # Scanners may give the height only after the picture.
            parameters = parameters[:1] + height.to_bytes(2) + parameters[3:]
        elif code == _SCAN and is_sequential:
            # These three bytes mean nothing in a sequential scan, and some producers leave them zero.
            parameters = parameters[:-3] + b"\x00\x3f\x00"
        yield segment._replace(parameters=parameters)


def _has_zeroed_block(segments: list[_Segment], padding: int) -> bool:
    """Return whether a scan has a run of zeros that no picture would give, its last `padding` bytes aside.

    A decoder often falls back into step after such a run, and says nothing. Zero bits repeat the first code
    of each Huffman table. Where that code ends a block, they are how a flat area is written, and are sound.
    Where it is a coefficient, they would mean block after block with the same value at every frequency.
    """
    is_progressive = any(segment.code == _PROGRESSIVE for segment in segments)
    starts_with_coefficient: dict[int, bool] = {}
    for segment in segments:
        if segment.code == _HUFFMAN_TABLES:
            starts_with_coefficient |= _ac_tables(segment.parameters)
        elif segment.code == _SCAN and len(segment.parameters) >= 6:
            first, last, approximation = segment.parameters[-3:]
            if is_progressive and last - first + 1 < _FEWEST_COEFFICIENTS:
                continue
            zeros = _ZEROS_WHEN_REFINING if is_progressive and approximation >> 4 else ZEROS
            tables = (selector & 0x0F for selector in segment.parameters[2:-3:2])
            stop = len(segment.coded) - (padding if segment is segments[-1] else 0)
            if any(map(starts_with_coefficient.get, tables)) and segment.coded.find(zeros, 0, stop) >= 0:
                return True
    return False


def _ac_tables(parameters: bytes) -> dict[int, bool]:
    """Return, for the number of each AC table that is defined, whether its first code is a coefficient."""
    tables = {}
    while len(parameters) > 17:
        kind, number = divmod(parameters[0], 16)
        if kind == 1:
            tables[number] = parameters[17] & 0x0F != 0
        parameters = parameters[17 + sum(parameters[1:17]) :]
    return tables

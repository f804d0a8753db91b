"""Finds the damage that decoders pass over, above all the blocks of zeros that disks and transfers leave."""

import hashlib
import io
import os
import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from tasks.builder.files.images import tiff
from tasks.builder.files.images.formats import Format, open_with_pillow, pillow_errors, rewound
from tasks.builder.files.images.model import Frame
from tasks.common.pdf import flate, jpeg
from tasks.common.pdf.facts import DamageError
from tasks.common.sandbox import UnparsableError

ZEROED = "it has a block of zeros where part of the picture should be"
_BLOCK = 4096
_NOT_ZERO = re.compile(rb"[^\0]|\Z")
_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
# Values of a TIFF's Compression tag. Fax, LZW and PackBits have a shorter way to write any run of zeros.
_UNCOMPRESSED, _JPEG, _DEFLATE, _RUN_CODED = 1, 7, (8, 32946), (2, 3, 4, 5, 32771, 32773)
_LONGEST_FAX_FILL = 512
_FEW_SPARE_BYTES = 32
_JP2_TILE = b"\xff\x90\x00\x0a"


def check(file: BinaryIO, kind: Format, frame: Frame) -> bool:
    """Raise UnparsableError if the page's bytes are damaged. Return whether they leave a doubt."""
    try:
        if kind is Format.TIFF:
            return _check_tiff(file, tiff.directory(file, frame.directory))
        data = rewound(file).read()
        match kind:
            case Format.JPEG:
                return _check_jpeg(data)
            case Format.PNG:
                _check_png(data)
            case Format.JP2:
                _check_jp2(data)
            case Format.BMP:
                _check_bmp(data)
            case Format.GIF if bytes(_BLOCK) in data.rstrip(b"\0"):
                raise DamageError(ZEROED)
            case Format.WEBP:
                # It has no checksum, and no rule against zeros, though encoders hardly write so many.
                return data.find(bytes(_BLOCK), 0, 8 + int.from_bytes(data[4:8], "little")) >= 0
    except DamageError as error:
        raise UnparsableError(str(error)) from None
    return False


def _zero_runs(data: bytes | bytearray, start: int = 0) -> Iterator[tuple[int, int]]:
    """Yield where each run of zeros that is at least a block long starts and stops."""
    while (start := data.find(bytes(_BLOCK), start)) >= 0:
        following = _NOT_ZERO.search(data, start + _BLOCK)
        stop = following.start() if following else len(data)
        yield start, stop
        start = stop


def _check_jpeg(data: bytes) -> bool:
    try:
        jpeg.check(data, height=0)
    except jpeg.SpareBytesError as error:
        # Some cameras leave a few, and so does a flipped bit.
        if error.count > _FEW_SPARE_BYTES or bytes(_BLOCK) in data:
            raise
        return True
    return False


def _check_png(data: bytes) -> None:
    position, view = 8, memoryview(data)
    while position + 12 <= len(data):
        name = data[position + 4 : position + 8]
        stop = position + 8 + int.from_bytes(data[position : position + 4])
        if name == b"IEND":
            return
        # Decoders may skip a chunk whose name starts in lower case, and editors do miscount those.
        if (
            not name[:1].islower()
            and zlib.crc32(view[position + 4 : stop]).to_bytes(4) != data[stop : stop + 4]
        ):
            raise DamageError(
                "it is cut short" if stop > len(data) else "its data does not match its checksum"
            )
        position = stop + 4


def _check_jp2(data: bytes) -> None:
    """A blank area may be written as thousands of empty packets, each of which is one zero byte.

    Only the first bit of such a packet is read, so setting the others must leave the picture the same.
    """
    runs = list(_zero_runs(data, max(0, data.find(_JP2_TILE))))
    if not runs:
        return
    altered = bytearray(data)
    for start, stop in runs:
        start += 4  # the packet before them may end in zeros
        altered[start:stop] = b"\x55" * (stop - start)
    sound = _digest_of_pixels(data)
    try:
        if _digest_of_pixels(bytes(altered)) != sound:
            raise DamageError(ZEROED)
    except UnparsableError:
        raise DamageError(ZEROED) from None


def _digest_of_pixels(jp2: bytes) -> bytes:
    with pillow_errors():
        return hashlib.sha256(open_with_pillow(io.BytesIO(jp2)).tobytes()).digest()


def _check_bmp(data: bytes) -> None:
    for tile in open_with_pillow(io.BytesIO(data)).tile:
        if tile.codec_name == "raw":
            _check_rows(data[tile.offset :], row_length=tile.args[1])
        elif bytes(_BLOCK) in data[tile.offset :].rstrip(b"\0"):
            raise DamageError(ZEROED)


def _check_rows(data: bytes | bytearray, row_length: int) -> None:
    """In plain pixels, zeros are black. They are damage if whole blocks of them cut through the picture."""
    for start, stop in _zero_runs(data):
        first_row_stop, last_row_start = start + -start % row_length, stop - stop % row_length
        # Dark pixels beside a block lengthen the run. One that stays in its row may be a drawn line.
        slack = 64 if first_row_stop < stop else 6
        if (stop - start) % _BLOCK > slack:
            continue
        head, tail = (start, min(stop, first_row_stop)), (max(start, last_row_start), stop)
        above = data[max(0, head[0] - row_length) : max(0, head[1] - row_length)]
        below = data[tail[0] + row_length : tail[1] + row_length]
        beside = [pixels for pixels in (above, below) if pixels]
        is_whole_rows = head[0] == head[1] or tail[0] == tail[1]
        if beside and not is_whole_rows and all(2 * pixels.count(0) < len(pixels) for pixels in beside):
            raise DamageError(ZEROED)


def _check_tiff(file: BinaryIO, tags: tiff.Tags) -> bool:
    compression = tiff.number(tags, tiff.COMPRESSION, _UNCOMPRESSED)
    strips = (os.pread(file.fileno(), length, offset) for offset, length in tiff.strips(tags))
    if compression == _UNCOMPRESSED:
        joined = bytearray()
        for strip in strips:
            joined += strip
        _check_rows(joined, _row_length(tags))
    elif compression in _DEFLATE:
        is_reversed = tiff.number(tags, tiff.FILL_ORDER) == 2
        for strip in strips:
            flate.check(strip.translate(_BITS_REVERSED) if is_reversed else strip)
    elif compression == _JPEG:
        # Other faults in a strip make libtiff complain, so only those with zeros are decoded twice.
        tables = tags.get(tiff.JPEG_TABLES, b"")[2:-2]
        doubts = [_check_jpeg(one[:2] + tables + one[2:]) for one in strips if jpeg.ZEROS in one]
        return any(doubts)
    elif compression in _RUN_CODED:
        # Zeros at the end of a strip may be padding. If they are not, the decoder runs out of data.
        for strip in strips:
            if bytes(_LONGEST_FAX_FILL) in (strip.rstrip(b"\0") or strip):
                raise DamageError(ZEROED)
    return False


def _row_length(tags: tiff.Tags) -> int:
    samples = 1 if tiff.number(tags, tiff.PLANAR) == 2 else tiff.number(tags, tiff.SAMPLES, 1)
    width = tiff.number(tags, tiff.TILE_WIDTH) or tiff.number(tags, tiff.WIDTH)
    return max(1, int(width * samples * tiff.number(tags, tiff.BITS, 1) + 7) // 8)


def ends_in_zeros(file: BinaryIO, frame: Frame) -> bool:
    """Whether a strip of a TIFF's page ends in many zeros. With a decoder's complaint, that is damage."""
    zeros = bytes(_LONGEST_FAX_FILL)
    return any(
        os.pread(file.fileno(), len(zeros), offset + length - len(zeros)) == zeros
        for offset, length in tiff.strips(tiff.directory(file, frame.directory))
        if length >= len(zeros)
    )

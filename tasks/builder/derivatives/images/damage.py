"""Finds the damage that decoders pass over, above all the blocks of zeros that disks and transfers leave."""

import hashlib
import io
import os
import zlib
from typing import BinaryIO

from tasks.builder.derivatives.images import tiff, zeros
from tasks.builder.derivatives.images.formats import Format, open_with_pillow, pillow_errors, rewound
from tasks.builder.derivatives.images.picture import Frame
from tasks.builder.derivatives.images.zeros import BLOCK, ZEROED
from tasks.common.formats.pdf import flate, jpeg
from tasks.common.formats.pdf.facts import DamageError
from tasks.common.processes.sandbox import UnparsableError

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
                return check_jpeg(data)
            case Format.PNG:
                _check_png(data)
            case Format.JP2:
                check_jp2(data)
            case Format.BMP:
                return _check_bmp(data)
            case Format.GIF if bytes(BLOCK) in data.rstrip(b"\0"):
                raise DamageError(ZEROED)
            case Format.WEBP:
                # It has no checksum, and no rule against zeros, though encoders hardly write so many.
                return data.find(bytes(BLOCK), 0, 8 + int.from_bytes(data[4:8], "little")) >= 0
    except DamageError as error:
        raise UnparsableError(str(error)) from None
    return False


def check_jpeg(data: bytes, height: int = 0) -> bool:
    """Raise DamageError if a JPEG is damaged. Return whether it leaves a doubt."""
    try:
        jpeg.check(data, height)
    except jpeg.SpareBytesError as error:
        # Some cameras leave a few, and so does a flipped bit.
        if error.count > _FEW_SPARE_BYTES or bytes(BLOCK) in data:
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


def check_jp2(data: bytes) -> None:
    """Raise DamageError if a JPEG 2000 has lost a block.

    A blank area may be written as thousands of empty packets, each of which is one zero byte.

    Only the first bit of such a packet is read, so setting the others must leave the picture the same.
    """
    runs = list(zeros.runs(data, max(0, data.find(_JP2_TILE))))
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


def _check_bmp(data: bytes) -> bool:
    for tile in open_with_pillow(io.BytesIO(data)).tile:
        if tile.codec_name == "raw":
            return zeros.check_rows(data[tile.offset :], row_length=tile.args[1], end=len(data))
        if bytes(BLOCK) in data[tile.offset :].rstrip(b"\0"):
            raise DamageError(ZEROED)
    return False


def _check_tiff(file: BinaryIO, tags: tiff.Tags) -> bool:
    compression = tiff.number(tags, tiff.COMPRESSION, _UNCOMPRESSED)
    strips = (os.pread(file.fileno(), length, offset) for offset, length in tiff.strips(tags))
    if compression == _UNCOMPRESSED:
        joined = bytearray()
        for strip in strips:
            joined += strip
        return zeros.check_rows(joined, _row_length(tags), _end_of_last_rows(file, tags))
    if compression in _DEFLATE:
        is_reversed = tiff.number(tags, tiff.FILL_ORDER) == 2
        for strip in strips:
            flate.check(strip.translate(_BITS_REVERSED) if is_reversed else strip)
    elif compression == _JPEG:
        # Other faults in a strip make libtiff complain, so only those with zeros are decoded twice.
        tables = tags.get(tiff.JPEG_TABLES, b"")[2:-2]
        doubts = [check_jpeg(one[:2] + tables + one[2:]) for one in strips if jpeg.ZEROS in one]
        return any(doubts)
    elif compression in _RUN_CODED:
        for strip in strips:
            check_runs(strip)
    return False


def check_runs(data: bytes) -> None:
    """Raise DamageError if data in a run-length coding, such as a fax's, has lost a block."""
    # Zeros at the end may be padding. If they are not, the decoder runs out of data.
    if bytes(_LONGEST_FAX_FILL) in (data.rstrip(b"\0") or data):
        raise DamageError(ZEROED)


def _end_of_last_rows(file: BinaryIO, tags: tiff.Tags) -> int | None:
    """Where the page's rows stop, if only zeros follow them."""
    # Tiles are padded with zeros, and a whole plane of one colour may be zeros.
    if tiff.TILE_WIDTH in tags or (
        tiff.number(tags, tiff.PLANAR) == 2 and tiff.number(tags, tiff.SAMPLES) > 1
    ):
        return None
    end = max(map(sum, tiff.strips(tags)), default=0)
    return None if any(os.pread(file.fileno(), BLOCK, end)) else end


def _row_length(tags: tiff.Tags) -> int:
    samples = 1 if tiff.number(tags, tiff.PLANAR) == 2 else tiff.number(tags, tiff.SAMPLES, 1)
    width = tiff.number(tags, tiff.TILE_WIDTH) or tiff.number(tags, tiff.WIDTH)
    return max(1, int(width * samples * tiff.number(tags, tiff.BITS, 1) + 7) // 8)


def ends_in_zeros(file: BinaryIO, frame: Frame) -> bool:
    """Return whether a strip of a TIFF's page ends in many zeros.

    With a decoder's complaint, that is damage.
    """
    fill = bytes(_LONGEST_FAX_FILL)
    return any(
        os.pread(file.fileno(), len(fill), offset + length - len(fill)) == fill
        for offset, length in tiff.strips(tiff.directory(file, frame.directory))
        if length >= len(fill)
    )

"""Tells an image's format from its first bytes, and opens it with the library that reads that format."""

import mmap
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from typing import Any, BinaryIO

from tasks.builder.derivatives.images.picture import TOO_MUCH_MEMORY
from tasks.common.processes.sandbox import OverLimitError, UnparsableError

_LOADERS = ("Tiff", "Jpeg", "Png", "Nsgif", "Webp")


class Format(Enum):
    """The formats that we decode, each with a pattern for its first bytes."""

    TIFF = rb"II[*+]\0|MM\0[*+]"
    JPEG = rb"\xff\xd8"
    JP2 = rb"\0\0\0\x0cjP  |\xffO\xffQ"
    PNG = rb"\x89PNG"
    GIF = rb"GIF8"
    BMP = rb"BM"
    WEBP = rb"RIFF....WEBP"


# Our build of libvips has no loader for these.
READ_BY_PILLOW = (Format.JP2, Format.BMP)
_SERVED = {".jpg": Format.JPEG, ".jpeg": Format.JPEG, ".jp2": Format.JP2}


def format_of(file: BinaryIO) -> Format:
    """Return the file's format, whatever its name says.

    Raises UnparsableError for one that we do not decode.
    """
    start = os.pread(file.fileno(), 16, 0)
    for kind in Format:
        if re.match(kind.value, start, re.DOTALL):
            return kind
    raise UnparsableError("it is not an image that we read" if start else "it is empty")


def is_misnamed(file: BinaryIO, ending: str) -> bool:
    """Return whether an image has the ending of one that is served as it comes, but is in another format."""
    return ending in _SERVED and format_of(file) is not _SERVED[ending]


def rewound(file: BinaryIO) -> BinaryIO:
    """Return a new reader at the start of the file. An old one would not know that libvips has moved on."""
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    return open(file.fileno(), "rb", closefd=False)


def open_with_pillow(reader: BinaryIO) -> Any:
    """Return a JPEG 2000 or BMP of which only the header has been read."""
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = None  # the limit is ours
    with pillow_errors():
        return Image.open(reader, formats=["JPEG2000", "BMP"])


def open_with_vips(file: BinaryIO, directory: int = 0, corrected: mmap.mmap | None = None) -> Any:
    """Return an image of which only the header has been read. `corrected` is read in place of the file."""
    import pyvips

    # A file is read by its content, so no name may lead to a loader for drawings or documents.
    pyvips.operation_block_set("VipsForeignLoad", True)
    for loader in _LOADERS:
        pyvips.operation_block_set(f"VipsForeignLoad{loader}", False)
    pyvips.cache_set_max(0)
    # Pages run side by side, so more threads would only contend.
    pyvips.concurrency_set(1)
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    page = {"page": directory} if directory else {}
    with vips_errors():
        if corrected is None:
            source = pyvips.Source.new_from_descriptor(file.fileno())
        else:
            source = pyvips.Source.new_from_memory(corrected)
        return pyvips.Image.new_from_source(source, "", fail_on="error", memory=True, **page)


@contextmanager
def vips_errors() -> Iterator[None]:
    """Raise what libvips refuses as UnparsableError."""
    import pyvips

    try:
        yield
    except pyvips.Error as error:
        detail = " ".join(str(error.detail or error.message).split())[:200]
        if "out of memory" in detail.lower():
            raise OverLimitError(TOO_MUCH_MEMORY) from None
        raise UnparsableError(f"it cannot be decoded ({detail})") from None


@contextmanager
def pillow_errors() -> Iterator[None]:
    """Raise what Pillow refuses as UnparsableError. A fault of the disk stays what it is."""
    from PIL import UnidentifiedImageError

    try:
        yield
    except UnidentifiedImageError:
        raise UnparsableError("it is not an image that we read") from None
    except (OSError, ValueError) as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise
        raise UnparsableError(f"it cannot be decoded ({error})") from None

"""Decodes a page to plain, upright pixels."""

import logging
import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, BinaryIO

from tasks.builder.derivatives.images import damage, tiff, zeros
from tasks.builder.derivatives.images.depth import in_16_bits, in_full_range
from tasks.builder.derivatives.images.formats import (
    READ_BY_PILLOW,
    Format,
    format_of,
    open_with_pillow,
    open_with_vips,
    pillow_errors,
    rewound,
    vips_errors,
)
from tasks.builder.derivatives.images.picture import Frame, Picture
from tasks.common.processes.sandbox import UnparsableError

if TYPE_CHECKING:
    from PIL.Image import Image

_MM_PER_INCH = 25.4
# These say what colour each pixel is, so they need no scaling and no profile.
_MEASURED_COLOUR = ("lab", "labs", "xyz")
_BAD_TAG = "Bad value"
# To libtiff a fault in fax, JPEG or PackBits data is only a warning, and so is a harmless oddity in a tag.
_ABOUT_PIXELS = re.compile(
    "Line length mismatch|Premature (EOL|EOF|end)|Bad code word|Corrupt JPEG data|avoid buffer overrun"
    "|lack of data|[Nn]ot enough (image )?data|Invalid JPEG|[Ii]nconsistent progression|truncated frame"
)


def is_suspect(file: BinaryIO, frame: Frame) -> bool:
    """Return whether we cannot tell if the page is damaged. Raises UnparsableError if it plainly is."""
    if format_of(file) is Format.JP2:
        # Its smallest size takes in every tile.
        image = open_with_pillow(rewound(file))
        image.reduce = 3
        with suppress(OSError, ValueError):  # it may just have fewer sizes
            image.load()
            return damage.check(file, Format.JP2, frame)
    return decode(file, frame).suspect


def decode(file: BinaryIO, frame: Frame) -> Picture:
    """Return the page's pixels. Raises UnparsableError if it is damaged."""
    try:
        return _decode(file, frame)
    except UnparsableError as error:
        # libtiff passes over such a tag, but libvips then fails the whole file.
        if _BAD_TAG not in str(error):
            raise
    return _decode(file, frame, tiff.with_defaults(file))


def _decode(file: BinaryIO, frame: Frame, corrected: mmap.mmap | None = None) -> Picture:
    from PIL import Image

    kind = format_of(file)
    is_doubtful = damage.check(file, kind, frame)
    with _complaints() as complaints, vips_errors():
        if kind in READ_BY_PILLOW:
            with pillow_errors():
                image = _from_pillow(open_with_pillow(rewound(file)))
        elif kind is Format.TIFF and tiff.is_8_bit_lab(tiff.directory(file, frame.directory)):
            image = _as_lab(open_with_vips(file, frame.directory, tiff.with_lab_as_rgb(file)).autorot())
        else:
            image = open_with_vips(file, frame.directory, corrected).autorot()
        resolution = image.xres
        if (image.width, image.height) != (frame.width, frame.height):
            resolution = max(image.xres, image.yres)
        if image.format == "ushort":
            image = in_full_range(image, file, kind, frame.directory)
        elif image.format != "uchar" and image.interpretation not in _MEASURED_COLOUR:
            image = in_16_bits(image)
        image = _plain(image)
        mode = "L" if image.bands == 1 else "RGB"
        pixels = Image.frombuffer(mode, (image.width, image.height), image.write_to_memory())
    if complaints and kind is Format.TIFF and damage.ends_in_zeros(file, frame):
        raise UnparsableError(zeros.ZEROED)
    if pixels.size != (frame.width, frame.height):
        pixels = pixels.resize((frame.width, frame.height), Image.Resampling.BICUBIC)
    # A JPEG has had a closer look than its decoder gives it.
    has_complaints = bool(complaints) and kind is not Format.JPEG
    return Picture(pixels, round(resolution * _MM_PER_INCH), is_doubtful or has_complaints)


@contextmanager
def _complaints() -> Iterator[set[str]]:
    """Collect the decoders' warnings about pixels, and keep all their warnings out of the log."""
    found: set[str] = set()

    def note(record: logging.LogRecord) -> bool:
        found.update(match[0] for match in _ABOUT_PIXELS.finditer(record.getMessage()))
        return False

    logger = logging.getLogger("pyvips")
    logger.setLevel(logging.WARNING)
    logger.addFilter(note)
    try:
        yield found
    finally:
        logger.removeFilter(note)


def _from_pillow(image: "Image") -> Any:
    import pyvips

    across, down = (dpi / _MM_PER_INCH for dpi in image.info.get("dpi") or (0, 0))
    if image.mode == "I;16":
        wide = pyvips.Image.new_from_memory(image.tobytes(), *image.size, 1, "ushort")
        return wide.copy(interpretation="grey16", xres=max(0, across), yres=max(0, down))
    if image.mode not in ("L", "RGB"):
        image = image.convert("L" if image.mode == "1" else "RGBA")
    plain = pyvips.Image.new_from_memory(image.tobytes(), *image.size, len(image.mode), "uchar")
    colours = "b-w" if image.mode == "L" else "srgb"
    return plain.copy(interpretation=colours, xres=max(0, across), yres=max(0, down))


def _as_lab(samples: Any) -> Any:
    """Lightness is stored from 0 to 255, and the two axes of colour as signed bytes."""
    axes = (samples.extract_band(1, n=2) + 128) % 256 - 128
    return (samples[0] * (100 / 255)).bandjoin(axes).copy(interpretation="lab")


def _plain(image: Any) -> Any:
    if image.interpretation in _MEASURED_COLOUR:
        image = image.colourspace("srgb").copy()
        image.remove("icc-profile-data")
    is_grey = image.bands < 3
    if not is_grey and (image.interpretation == "cmyk" or image.get_typeof("icc-profile-data")):
        assumed = "cmyk" if image.interpretation == "cmyk" else "srgb"
        image = image.icc_transform("srgb", embedded=True, input_profile=assumed, depth=8)
    image = image.colourspace("b-w" if is_grey else "srgb")
    colours = 1 if is_grey else 3
    if image.bands > colours:
        image = image.extract_band(0, n=colours + 1).flatten(background=255)
    return image.cast("uchar")

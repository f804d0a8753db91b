"""Reading masters and coding derivatives. All of it runs in the sandbox."""

import io
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from tasks.common.sandbox import OverLimitError, UnparsableError

if TYPE_CHECKING:
    from PIL.Image import Image

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_JP2_STARTS = (b"\0\0\0\x0cjP  ", b"\xffO\xffQ")
_SUBFILE, _WIDTH, _HEIGHT, _ORIENTATION = 254, 256, 257, 274
_OFFSETS_AND_LENGTHS = ((273, 279), (324, 325))
_REDUCED_OR_MASK = 0b101
_LOADERS = ("Tiff", "Jpeg", "Png", "Nsgif", "Webp")
_JPEG_QUALITY = 85
_TOO_MUCH_MEMORY = "it needs more memory than builder.step_memory_mb"
_LEVELS, _TILE, _CODE_BLOCK, _FEWEST_BITS_A_PIXEL = 6, (1024, 1024), (64, 64), 1 / 64

Size = tuple[int, int]


class Frame(NamedTuple):
    """One page of an image file, with its size as displayed."""

    directory: int
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class Picture:
    """Upright, in 8-bit grey or sRGB. It is `suspect` if the decoder had to guess at some of it."""

    pixels: "Image"
    dpi: int
    suspect: bool = False


def frames_of(file: BinaryIO, most_pixels: int, most_pages: int) -> list[Frame]:
    """From the headers alone."""
    start = os.pread(file.fileno(), 8, 0)
    if not start:
        raise UnparsableError("it is empty")
    if start.startswith(_TIFF_STARTS):
        frames = _tiff_frames(file, most_pages)
    elif start.startswith(_JP2_STARTS):
        frames = [Frame(0, *_open_jp2(file).size)]
    else:
        image = _open(file).autorot()
        frames = [Frame(0, image.width, image.height)]
    for frame in frames:
        if frame.width * frame.height > most_pixels:
            size = f"{frame.width:,} by {frame.height:,}"
            raise OverLimitError(f"it is {size} pixels, and builder.most_pixels is {most_pixels:,}")
    return frames


def _tiff_frames(file: BinaryIO, most_pages: int) -> list[Frame]:
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    size, header = os.fstat(file.fileno()).st_size, os.pread(file.fileno(), 16, 0)
    tags: Any = ImageFileDirectory_v2(header if b"+" in header[2:4] else header[:8])
    seen: set[int] = set()
    pages, lesser = list[Frame](), list[Frame]()
    while tags.next and tags.next not in seen:
        seen.add(start := tags.next)
        file.seek(start)
        tags.load(file)
        ends = (
            offset + length
            for offsets, lengths in _OFFSETS_AND_LENGTHS
            for offset, length in zip(tags.get(offsets, ()), tags.get(lengths, ()), strict=False)
        )
        if _WIDTH not in tags or _HEIGHT not in tags or max(ends, default=0) > size:
            raise UnparsableError(f"it is cut short at {size:,} bytes")
        sides = (tags[_WIDTH], tags[_HEIGHT])[:: -1 if tags.get(_ORIENTATION, 1) > 4 else 1]
        (lesser if tags.get(_SUBFILE, 0) & _REDUCED_OR_MASK else pages).append(Frame(len(seen) - 1, *sides))
        if len(pages) > most_pages:
            raise OverLimitError(f"it has more pages than builder.most_pages, which is {most_pages:,}")
    if not seen:
        raise UnparsableError("it has no image: whatever wrote it did not finish")
    return pages or lesser[:1]


def _open(file: BinaryIO, fail_on: str = "error", **options: object) -> Any:
    import pyvips

    # A file is read by its content, so no name may lead to a loader for drawings or documents.
    pyvips.operation_block_set("VipsForeignLoad", True)
    for loader in _LOADERS:
        pyvips.operation_block_set(f"VipsForeignLoad{loader}", False)
    pyvips.cache_set_max(0)
    # Pages run side by side, so more threads would only contend.
    pyvips.concurrency_set(1)
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    try:
        source = pyvips.Source.new_from_descriptor(file.fileno())
        return pyvips.Image.new_from_source(source, "", fail_on=fail_on, memory=True, **options)
    except pyvips.Error as error:
        raise _translated(error) from None


def _translated(error: Any) -> UnparsableError:
    detail = " ".join(str(error.detail or error.message).split())[:200]
    if "out of memory" in detail.lower():
        return OverLimitError(_TOO_MUCH_MEMORY)
    known = "known format" not in detail
    return UnparsableError(f"it cannot be decoded ({detail})" if known else "it is not an image that we read")


def _open_jp2(file: BinaryIO) -> Any:
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = None  # the limit is ours
    file.seek(0)
    return Image.open(file, formats=["JPEG2000"])


def is_suspect(file: BinaryIO, frame: Frame) -> bool:
    """Raises UnparsableError unless the page decodes. A JPEG 2000's smallest size takes in every tile."""
    if os.pread(file.fileno(), 8, 0).startswith(_JP2_STARTS):
        image = _open_jp2(file)
        image.reduce = 3
        with suppress(OSError, ValueError):  # it may just have fewer sizes
            image.load()
            return False
    return decode(file, frame).suspect


def decode(file: BinaryIO, frame: Frame) -> Picture:
    start = os.pread(file.fileno(), 8, 0)
    if start.startswith(_JP2_STARTS):
        return _picture(_from_pillow(_open_jp2(file)))
    page = {"page": frame.directory} if frame.directory else {}
    # To libtiff a damaged fax or JPEG strip is only a warning, and so is a harmless private tag.
    has_clean_header = False
    with suppress(UnparsableError):
        if start.startswith(_TIFF_STARTS):
            strict, has_clean_header = _open(file, "warning", **page), True
            return _picture(strict.autorot())
    return replace(_picture(_open(file, "error", **page).autorot()), suspect=has_clean_header)


def _picture(image: Any) -> Picture:
    import pyvips
    from PIL import Image

    try:
        dpi, image = round(image.xres * 25.4), _plain(image)
        mode = "L" if image.bands == 1 else "RGB"
        return Picture(Image.frombuffer(mode, (image.width, image.height), image.write_to_memory()), dpi)
    except pyvips.Error as error:
        raise _translated(error) from None


def _from_pillow(image: "Image") -> Any:
    import pyvips

    if image.mode == "I;16":
        wide = pyvips.Image.new_from_memory(image.tobytes(), *image.size, 1, "ushort")
        return wide.copy(interpretation="grey16")
    image = image if image.mode in ("L", "RGB") else image.convert("RGBA")
    plain = pyvips.Image.new_from_memory(image.tobytes(), *image.size, len(image.mode), "uchar")
    return plain.copy(interpretation="b-w" if image.mode == "L" else "srgb")


def _plain(image: Any) -> Any:
    is_grey = image.bands < 3
    if not is_grey and (image.interpretation == "cmyk" or image.get_typeof("icc-profile-data")):
        assumed = "cmyk" if image.interpretation == "cmyk" else "srgb"
        image = image.icc_transform("srgb", embedded=True, input_profile=assumed, depth=8)
    image = image.colourspace("b-w" if is_grey else "srgb")
    colours = 1 if is_grey else 3
    if image.bands > colours:
        image = image.extract_band(0, n=colours + 1).flatten(background=255)
    return image.cast("uchar")


def fitted(size: Size, box: Size) -> Size:
    scale = min(1, box[0] / size[0], box[1] / size[1])
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def shrunk(pixels: "Image", size: Size) -> "Image":
    from PIL import Image

    return pixels.resize(size, Image.Resampling.LANCZOS, reducing_gap=2)


def to_jpeg(pixels: "Image") -> bytes:
    coded = io.BytesIO()
    pixels.save(coded, "JPEG", quality=_JPEG_QUALITY, optimize=True)
    return coded.getvalue()


def layer_rates(layers: int, bands: int) -> list[float]:
    """Compression ratios that fall by a constant factor, to one bit a pixel."""
    steps = [(layers - 1 - layer) / max(1, layers - 1) for layer in range(layers)]
    return [8 * bands / _FEWEST_BITS_A_PIXEL**step for step in steps]


def to_jp2(pixels: "Image", layers: int) -> bytes:
    coded = io.BytesIO()
    try:
        pixels.save(
            coded,
            "JPEG2000",
            quality_mode="rates",
            quality_layers=layer_rates(layers, len(pixels.mode)),
            num_resolutions=min(_LEVELS + 1, min(pixels.size).bit_length()),
            tile_size=_TILE,
            codeblock_size=_CODE_BLOCK,
            progression="RLCP",
            irreversible=True,
            mct=int(pixels.mode == "RGB"),
        )
    except OSError:
        # This is all that OpenJPEG says when it cannot have its four bytes a sample.
        raise OverLimitError(_TOO_MUCH_MEMORY) from None
    return coded.getvalue()

"""Damaged images are refused or called suspect, and sound ones keep their shape, tone and pages."""

import io
import random
import struct
from functools import cache

import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFont, ImageStat, TiffImagePlugin

from tasks.builder.files import images
from tasks.builder.files.locations import has_position
from tasks.common.sandbox import UnparsableError
from tests.support.builder import coded, opened

BLOCK = 4096


def scan(size=(600, 700), words="The schooner left the harbour"):
    page = Image.new("L", size, 255)
    for top in range(40, size[1] - 60, 60):
        ImageDraw.Draw(page).text((30, top), f"{words} {top}", font=ImageFont.load_default(32), fill=0)
    return page


@cache
def photograph():
    page = scan().convert("RGB")
    grain = bytes(random.Random(1).choices(range(30, 46), k=3 * page.width * page.height))
    return ImageChops.subtract(page, Image.frombytes("RGB", page.size, grain))


@pytest.fixture
def read(tmp_path):
    def pictures(data):
        (tmp_path / "image").write_bytes(data)
        with (tmp_path / "image").open("rb") as file:
            return [images.decode(file, frame) for frame in images.frames_of(file, 10**8, 100)]

    return pictures


@pytest.fixture
def verdict(tmp_path):
    def judged(data):
        (tmp_path / "image").write_bytes(data)
        with (tmp_path / "image").open("rb") as file:
            try:
                doubts = [images.is_suspect(file, frame) for frame in images.frames_of(file, 10**8, 100)]
            except UnparsableError:
                return "damaged"
        return "suspect" if any(doubts) else "sound"

    return judged


CODINGS = {
    "JPEG": ("JPEG", {"quality": 90}),
    "optimized JPEG": ("JPEG", {"quality": 90, "optimize": True}),
    "progressive JPEG": ("JPEG", {"quality": 90, "progressive": True}),
    "Deflate TIFF": ("TIFF", {"compression": "tiff_adobe_deflate"}),
    "LZW TIFF": ("TIFF", {"compression": "tiff_lzw"}),
    "PackBits TIFF": ("TIFF", {"compression": "packbits"}),
    "JPEG TIFF": ("TIFF", {"compression": "jpeg", "quality": 90}),
    "plain TIFF": ("TIFF", {}),
    "lossless JP2": ("JPEG2000", {}),
    "tiled JP2": ("JPEG2000", {"irreversible": True, "quality_layers": [40, 10], "tile_size": (256, 256)}),
    "PNG": ("PNG", {}),
    "GIF": ("GIF", {}),
    "BMP": ("BMP", {}),
    "WebP": ("WEBP", {"quality": 90}),
}


def in_coding(picture, coding):
    form, options = CODINGS[coding]
    return coded(picture.copy(), form, **options)


@pytest.mark.parametrize("coding", CODINGS)
def test_a_zeroed_block_never_passes(coding, verdict):
    data = in_coding(photograph(), coding)
    starts = random.Random(2).sample(range(BLOCK, len(data) - 2 * BLOCK, BLOCK), 3)

    assert verdict(data) == "sound"
    verdicts = {verdict(data[:start] + bytes(BLOCK) + data[start + BLOCK :]) for start in starts}
    assert verdicts <= ({"damaged", "suspect"} if coding == "WebP" else {"damaged"})


@pytest.mark.parametrize("coding", CODINGS)
def test_blank_pages_and_black_borders_are_sound(coding, verdict):
    bordered = Image.new("RGB", (700, 500), "black")
    bordered.paste(photograph().crop((0, 0, 400, 300)), (150, 90))
    pictures = (Image.new("L", (1200, 900), 0), Image.new("L", (1200, 900), 255), bordered)

    assert {verdict(in_coding(picture, coding)) for picture in pictures} == {"sound"}


@pytest.mark.parametrize("compression", ["group3", "group4"])
def test_a_zeroed_block_in_a_fax_is_damage(compression, verdict):
    data = coded(photograph().convert("1"), compression=compression)
    assert verdict(data) == "sound"
    assert verdict(data[:BLOCK] + bytes(BLOCK) + data[2 * BLOCK :]) == "damaged"


def entries_of(tiff):
    first = int.from_bytes(tiff[4:8], "little") + 2
    starts = range(first, first + 12 * int.from_bytes(tiff[first - 2 : first], "little"), 12)
    return {int.from_bytes(tiff[start : start + 2], "little"): start for start in starts}


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "tiff_adobe_deflate", "group4"])
@pytest.mark.parametrize(
    "entry",
    [
        pytest.param((65000, 3, 1, 7), id="a private tag, out of order"),
        pytest.param((305, 2, 4, 0x41414141), id="text with no end"),
        pytest.param((305, 3, 1, 7), id="a number for text"),
        pytest.param((305, 99, 1, 7), id="an unknown type"),
        pytest.param((305, 2, 0, 0), id="an empty value"),
        pytest.param((34665, 4, 1, 1 << 30), id="EXIF that is not there"),
        pytest.param((34853, 4, 1, 16), id="GPS tags that are not there"),
        pytest.param((274, 3, 1, 0), id="orientation 0"),
        pytest.param((266, 3, 1, 0), id="fill order 0"),
        pytest.param((296, 3, 1, 0), id="resolution unit 0"),
        pytest.param((33723, 4, 1, 0), id="empty IPTC"),
    ],
)
def test_an_odd_tag_is_no_damage(entry, compression, read, tmp_path):
    page = scan((300, 200)).convert("1" if compression == "group4" else "L")
    data = bytearray(coded(page, compression=compression, software="abc", artist="abc"))
    struct.pack_into("<HHII", data, entries_of(data)[305], *entry)

    [picture] = read(bytes(data))

    assert (picture.suspect, picture.pixels.tobytes()) == (False, page.convert("L").tobytes())
    assert not has_position(tmp_path / "image")


def test_an_odd_tag_hides_no_damage(verdict):
    data = bytearray(coded(scan(), compression="tiff_lzw", tiffinfo={274: 1}))
    struct.pack_into("<HHII", data, entries_of(data)[274], 274, 3, 1, 0)
    data[2000:2040] = b"\xff" * 40
    assert verdict(bytes(data)) == "damaged"


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB"])
@pytest.mark.parametrize(("form", "options"), [("BMP", {}), ("WEBP", {"lossless": True})])
def test_bmp_and_webp_are_pages(form, options, mode, read):
    page = scan((300, 200)).convert(mode)
    [picture] = read(coded(page, form, **options))
    assert picture.pixels.convert("L").tobytes() == page.convert("L").tobytes()


@pytest.mark.parametrize(
    ("dpi", "orientation", "size"),
    [((204, 98), 1, (1728, 2200)), ((204, 98), 6, (2200, 1728)), ((204, 204), 1, (1728, 1057))],
)
def test_a_fax_keeps_its_shape(dpi, orientation, size, read):
    fax = scan((1728, 1057)).convert("1")
    [picture] = read(coded(fax, compression="group3", dpi=dpi, tiffinfo={274: orientation}))
    assert (picture.pixels.size, picture.dpi) == (size, 204)


@pytest.mark.parametrize(
    ("white", "form", "options"),
    [
        (4095, "TIFF", {"tiffinfo": {281: 4095}}),
        (4095, "TIFF", {}),
        (4095, "PNG", {}),
        (4095, "JPEG2000", {}),
        (1023, "TIFF", {}),
        (16383, "TIFF", {}),
        (65535, "TIFF", {}),
    ],
)
def test_fewer_bits_stored_in_16_keep_their_tones(white, form, options, read):
    ramp = Image.linear_gradient("L")
    deep = ramp.convert("I").point(lambda value: value * (white / 255)).convert("I;16")
    [picture] = read(coded(deep, form, **options))
    assert ImageChops.difference(picture.pixels, ramp).getextrema()[1] <= 1


def test_a_dark_picture_that_says_it_has_16_bits_stays_dark(read):
    dark = Image.linear_gradient("L").convert("I").point(lambda value: value * 16).convert("I;16")
    [picture] = read(coded(dark, tiffinfo={281: 65535}))
    assert ImageStat.Stat(picture.pixels).extrema[0][1] <= 16


def tiff_of(*pages):
    with TiffImagePlugin.AppendingTiffWriter(data := io.BytesIO()) as writer:
        for page in pages:
            page.save(writer, "TIFF")
            writer.newFrame()
        return data.getvalue()


@pytest.mark.parametrize("size", [(137, 160), (160, 120), (300, 350)])
def test_a_thumbnail_is_no_page(size, read):
    first, second = scan(), scan(words="Cargo: forty barrels of tar")
    for stored in ([first, first.resize(size)], [first.resize(size), first]):
        assert [one.pixels.size for one in read(tiff_of(*stored))] == [first.size]
    pages = read(tiff_of(first, first.resize(size), second, second.resize(size)))
    assert [one.pixels.tobytes() for one in pages] == [first.tobytes(), second.tobytes()]


def test_a_small_page_is_a_page(read):
    other = scan(words="The schooner left the islands")
    small_pages = (scan((200, 150), "Receipt"), other.resize((300, 350)), Image.new("L", (137, 160), 255))
    assert [len(read(tiff_of(scan(), small))) for small in small_pages] == [2, 2, 2]


def test_derivatives_carry_no_position(read, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8825).update({1: "N", 2: (29.0, 39.0, 1.0)})
    xmp = b'<rdf:RDF><rdf:Description exif:GPSLatitude="29,39N"/></rdf:RDF>'
    [picture] = read(coded(photograph().copy(), "JPEG", exif=exif, xmp=xmp))
    assert has_position(tmp_path / "image")

    for made in (images.to_jpeg(images.shrunk(picture.pixels, (60, 70))), images.to_jp2(picture.pixels, 2)):
        (tmp_path / "made").write_bytes(made)
        assert not has_position(tmp_path / "made")
        assert not {"exif", "xmp"} & opened(made).info.keys()

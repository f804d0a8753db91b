"""Damaged images are refused or called suspect, and sound ones keep their shape, tone and pages."""

import io
import random
import struct
from functools import cache

import pikepdf
import pytest
import pyvips
from PIL import (
    Image,
    ImageChops,
    ImageCms,
    ImageDraw,
    ImageFont,
    ImageOps,
    ImageSequence,
    ImageStat,
    TiffImagePlugin,
)

from tasks.builder.derivatives import images
from tasks.builder.files.inventory import read_inventory
from tasks.builder.names import INVENTORY
from tasks.builder.screening.image_metadata.gps import has_position
from tasks.builder.web.serving import altered
from tasks.common.formats.pdf.facts import DamageError
from tasks.common.processes.sandbox import UnparsableError
from tests.support.builder import ONE, coded, codes, opened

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


@pytest.mark.parametrize("coding", ["plain TIFF", "BMP"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_zeros_of_any_length_in_plain_pixels_never_pass(coding, mode, verdict):
    data = in_coding(photograph().convert(mode), coding)
    row = 600 * len(mode)
    for start in (len(data) // 2, len(data) - 300 * row, len(data) - 50 * row - 200):
        assert verdict(data[:start].ljust(len(data), b"\0")) != "sound"
    blocks = range(len(data) * 3 // 4 // BLOCK * BLOCK, len(data) - BLOCK, BLOCK)
    nearest_to_a_rows_end = min(blocks, key=lambda start: (len(data) - start) % row)
    assert verdict(data[:nearest_to_a_rows_end].ljust(len(data), b"\0")) != "sound"
    start = len(data) - 400 * row - 200
    assert verdict(data[:start] + bytes(50_000) + data[start + 50_000 :]) != "sound"


@pytest.mark.parametrize("coding", ["plain TIFF", "BMP"])
@pytest.mark.parametrize("mode", ["1", "L", "RGB"])
def test_redactions_in_plain_pixels_are_sound(coding, mode, verdict):
    boxes = [(0, 200, 600, 500), (0, 0, 600, 150), (0, 550, 600, 700), (200, 300, 600, 700)]
    pages = [photograph().copy() for _ in boxes]
    for page, box in zip(pages, boxes, strict=True):
        page.paste("black", box)
    pages += [photograph().rotate(angle, expand=True) for angle in (-2, 0.3)]
    pages.append(ImageChops.invert(scan((600, 200))).crop((0, 0, 600, 700)))
    assert [verdict(in_coding(page.convert(mode), coding)) for page in pages] == ["sound"] * len(pages)


def pdf_with(data, coding):
    with pikepdf.new() as pdf:
        picture = pdf.make_stream(data, Subtype=pikepdf.Name.Image, Filter=pikepdf.Name(coding))
        pdf.add_blank_page().Resources = pikepdf.Dictionary(XObject=pikepdf.Dictionary(Scan=picture))
        pdf.save(saved := io.BytesIO(), compress_streams=False)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("coding", "form", "options"),
    [
        ("/DCTDecode", "JPEG", {}),
        ("/JPXDecode", "JPEG2000", {}),
        ("/CCITTFaxDecode", "TIFF", {"compression": "group4"}),
    ],
)
def test_a_picture_in_a_pdf_is_checked_as_it_would_be_alone(coding, form, options, tmp_path):
    data = coded(photograph().convert("1" if options else "RGB"), form, **options)
    (tmp_path / "sound").write_bytes(pdf_with(data, coding))
    (tmp_path / "zeroed").write_bytes(pdf_with(data[:BLOCK] + bytes(BLOCK) + data[2 * BLOCK :], coding))
    with (tmp_path / "sound").open("rb") as sound, (tmp_path / "zeroed").open("rb") as zeroed:
        assert not images.is_suspect_pdf(sound)
        with pytest.raises(DamageError, match="block of zeros"):
            images.is_suspect_pdf(zeroed)


def test_damaged_and_empty_downloads_are_refused(builder):
    pdf = coded(photograph().copy(), "PDF")
    bad = {"a.pdf": pdf[:9000] + bytes(16384) + pdf[25384:], "b.mp3": b"", "c.wav": bytes(70_000)}
    builder.deliver(ONE, bad | {"blank.txt": b"", "delivery.done": b"", "d.iso": bytes(70_000) + b"CD001"})
    found = builder.poll().summary["findings"]
    assert {one["code"] for one in found} == {"UNREADABLE_FILE"}
    assert sorted(one["subject"].split()[-1].rpartition("/")[2] for one in found) == sorted(bad)


def test_an_image_is_served_in_the_format_that_its_name_says(builder):
    tiff, png = (coded(scan((300, 200)), form) for form in ("TIFF", "PNG"))
    files = {"1.jpg": tiff, "2.jpg": png, "3.tif": tiff, "3.jpg": tiff, "3thm.jpg": png, "4.jp2": tiff}
    assert codes(builder.load(files=files)) == []
    served = {name: opened(data).format for name, data in builder.served().items() if ".jp" in name}
    assert served.keys() >= {"1.jpg", "2.jpg", "3.jpg", "3thm.jpg", "4.jpg"}
    assert served == {name: "JPEG" if name.endswith(".jpg") else "JPEG2000" for name in served}
    assert (builder.show()["pages"], builder.read("sobek_files/originals/1.jpg")) == (4, tiff)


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


@pytest.mark.parametrize("bands", [1, 3, 4])
@pytest.mark.parametrize(
    ("kind", "black", "white"),
    [
        ("float", 0, 1),
        ("float", 0, 255),
        ("float", 0, 65535),
        ("float", -1, 1),
        ("int", 0, 255),
        ("uint", 0, 2**32 - 256),
        ("short", -32768, 32767),
    ],
)
def test_samples_of_any_type_keep_their_tones(kind, black, white, bands, read):
    ramp = Image.linear_gradient("L")
    one = pyvips.Image.new_from_memory(ramp.tobytes(), 256, 256, 1, "uchar") * ((white - black) / 255) + black
    image = one if bands == 1 else one.bandjoin([one, one, white][: bands - 1])
    image = image.cast(kind).copy(interpretation="b-w" if bands == 1 else "srgb")
    [picture] = read(image.tiffsave_buffer())
    assert ImageChops.difference(picture.pixels.convert("L"), ramp).getextrema()[1] <= 1


@pytest.mark.parametrize("has_profile", [True, False])
def test_a_cielab_tiff_keeps_its_colours(has_profile, read):
    page = Image.new("RGB", (20, 10), "white")
    page.paste((180, 70, 50), (0, 0, 10, 10))
    lab = ImageCms.profileToProfile(page, *map(ImageCms.createProfile, ("sRGB", "LAB")), outputMode="LAB")
    [picture] = read(coded(lab, icc_profile=lab.info["icc_profile"] if has_profile else None))
    assert max(most for _, most in ImageChops.difference(picture.pixels, page).getextrema()) <= 6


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


@pytest.mark.parametrize("place", [0, 1, 2])
def test_an_untagged_thumbnail_is_not_in_the_tiff_that_is_served(builder, place):
    pages = [scan(), scan(words="Cargo: forty barrels of tar")]
    thumbnail = pages[place // 2].resize((137, 160))
    builder.configure(delete_after_archive="none")
    builder.load(files={"1.tif": tiff_of(*pages[:place], thumbnail, *pages[place:])})
    facts = read_inventory(builder.folder() / INVENTORY).files["1.tif"]
    served = altered("1.tif", facts, builder.folder() / "1.tif")
    assert [one.tobytes() for one in ImageSequence.Iterator(opened(served))] == [
        one.tobytes() for one in pages
    ]
    assert thumbnail.tobytes()[137 * 10 : 137 * 20] not in served


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_lost_end_is_noticed_within_black_borders(mode, verdict):
    data = coded(ImageOps.expand(photograph().point(lambda tone: max(tone, 9)), 60, "black").convert(mode))
    assert verdict(data) == "sound"
    row, blocks = 720 * len(mode), range(20 * BLOCK, len(data) // 2, 7 * BLOCK)
    blocks = [start for start in blocks if start > 100 * row]
    for start in (*blocks, len(data) - 100 * row - row // 2, len(data) - 400 * row):
        assert verdict(data[:start].ljust(len(data), b"\0")) != "sound"


def test_a_lost_end_is_noticed_where_zero_is_white(verdict):
    data = coded(scan(), tiffinfo={262: 0})
    assert verdict(data) == "sound"
    within_print = [start for start in range(BLOCK, len(data), BLOCK) if data[start - 1]]
    assert {verdict(data[:start].ljust(len(data), b"\0")) for start in within_print} == {"suspect"}

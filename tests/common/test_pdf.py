import ctypes
import io
import time
from contextlib import contextmanager
from tempfile import TemporaryFile

import pikepdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tasks.common import sandbox
from tasks.common.contact_sheet import Tile, compose, tiles_of
from tasks.common.pdf import PdfReader
from tasks.newspapers.placeholder import PAGE_UNAVAILABLE, one_page_pdf, stream_object
from tests.support import PROJECT
from tests.support.library import pdf, put


@contextmanager
def holding(data):
    with TemporaryFile(buffering=0) as file:
        file.write(data)
        yield file


def inspect(data, **settings):
    with holding(data) as file:
        return PdfReader(**settings).inspect(file)


def made(pages=1, rotate=0, **saving):
    document, saved = pikepdf.new(), io.BytesIO()
    for _ in range(pages):
        document.add_blank_page(page_size=(600.9, 800.2)).obj.Rotate = rotate
    document.save(saved, **saving)
    return saved.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        made(),
        made(3, linearize=True),
        made(force_version="2.0", object_stream_mode=pikepdf.ObjectStreamMode.generate),
        made() + b"\r\n\0\0",
        PAGE_UNAVAILABLE,
    ],
    ids=["plain", "linearised", "object streams", "padded", "our placeholder"],
)
def test_sound_pdfs_are_valid(data):
    assert inspect(data).problem is None


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"<html>404</html>", "header"),
        (pdf().replace(b"%PDF-1.4", b"%PDF-2.4"), "header"),
        (pdf()[:-400], "cut short"),
        (made(0), "no pages"),
        (pdf().replace(b"/Count 1", b"/Count 2"), "number of pages"),
        (pdf()[:900] + pdf()[1000:], "xref"),
        (made(encryption=pikepdf.Encryption(user="secret", owner="secret")), "password"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_pdfs_are_invalid_with_a_reason(data, reason):
    assert reason in inspect(data).problem


def test_damage_inside_a_stream_is_found_only_when_streams_are_decoded():
    image = (
        "/Subtype /Image /Width 1 /Height 1 /ColorSpace /DeviceGray /BitsPerComponent 8 /Filter /FlateDecode"
    )
    data = one_page_pdf(9, 9, "/Im Do", "/XObject << /Im 5 0 R >>", [stream_object(image, b"not zlib")])
    assert inspect(data).problem is None
    assert inspect(data, decode_streams=True).problem


@pytest.mark.parametrize(("rotate", "size"), [(0, (600, 800)), (90, (800, 600)), (-90, (800, 600))])
def test_a_page_is_measured_in_whole_points_as_it_is_displayed(rotate, size):
    assert inspect(made(rotate=rotate))[1:] == size


@given(st.integers(0, len(pdf()) - 1), st.binary(min_size=1, max_size=8))
def test_any_damage_gives_a_verdict(position, noise):
    facts = inspect(pdf()[:position] + noise + pdf()[position + len(noise) :])
    assert facts.problem or facts.width or facts.height


def crash(file):
    ctypes.string_at(0)


def hang(file):
    time.sleep(600)


def swell(file):
    return len(bytearray(2 << 30))


@pytest.mark.parametrize(("parser", "reason"), [(crash, "crashes"), (hang, "not finish"), (swell, "memory")])
def test_a_parser_that_crashes_hangs_or_swells_condemns_that_file_alone(parser, reason, monkeypatch):
    # The helper must import this module to find the parser, so a new one is started that can.
    monkeypatch.setenv("PYTHONPATH", str(PROJECT))
    sandbox.close()
    with holding(pdf()) as file, pytest.raises(sandbox.UnparsableError, match=reason):
        sandbox.parse(parser, file, seconds=1, megabytes=1024)
    assert inspect(pdf()).problem is None


def test_a_thumbnail_page_has_a_tile_a_page_and_a_yellow_one_for_an_unreadable_file(disk):
    put(disk, "three.pdf", made(3))
    put(disk, "broken.pdf", b"broken")
    tiles = [tile for name in ("broken.pdf", "three.pdf") for tile in tiles_of(PdfReader(), disk / name)]
    assert [tile.caption for tile in tiles] == [
        "broken.pdf",
        "three.pdf - 1",
        "three.pdf - 2",
        "three.pdf - 3",
    ]
    one_row, two_rows = (Image.open(io.BytesIO(compose("heading", tiles * times))) for times in (1, 2))
    assert (one_row.format, one_row.width, two_rows.height - one_row.height) == ("JPEG", 1200, 245)
    red, green, blue = one_row.getpixel((90, 200))
    assert min(red, green) > 240 > 20 > blue


def test_a_thumbnail_page_of_thousands_stays_within_what_jpeg_allows():
    assert Image.open(io.BytesIO(compose("heading", [Tile("a")] * 2000))).height <= 65_500

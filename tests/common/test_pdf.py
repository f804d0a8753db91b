import ctypes
import io
import re
import time

import pikepdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tasks.common.formats.contact_sheet import SheetPage, compose, tiles_of
from tasks.common.formats.pdf import PdfReader, is_cut_short
from tasks.common.processes import sandbox
from tasks.newspapers.packaging.sip.placeholder import PAGE_UNAVAILABLE, one_page_pdf, stream_object
from tests.support import PROJECT
from tests.support.library import pdf, put
from tests.support.pdfs import holding, inspect, made, saved


@pytest.mark.parametrize(
    "data",
    [
        made(),
        made(3, linearize=True),
        made(force_version="2.0", object_stream_mode=pikepdf.ObjectStreamMode.generate),
        made() + b"\r\n\0\0",
        PAGE_UNAVAILABLE,
        b"@PJL ENTER LANGUAGE = PDF\n" * 30 + pdf(),
    ],
    ids=["plain", "linearised", "object streams", "padded", "our placeholder", "header offset"],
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


@pytest.mark.parametrize("decode_streams", [False, True])
def test_real_pdfs_are_valid(shared, decode_streams):
    files = list((shared / "newspapers/real-pdfs").glob("*.pdf"))
    facts = {file.name: inspect(file.read_bytes(), decode_streams=decode_streams) for file in files}
    assert facts
    assert {name: one for name, one in facts.items() if one.problem or one.is_blank} == {}


def test_faulty_drawing_instructions_are_found_only_when_streams_are_decoded():
    data = one_page_pdf(9, 9, "BT (never closed Tj ET")
    assert inspect(data).problem is None
    assert inspect(data, decode_streams=True).problem


@pytest.mark.parametrize("decode_streams", [False, True])
def test_wrong_linearization_hints_are_no_damage(decode_streams):
    data = re.sub(rb"/E \d", b"/E 9", made(3, linearize=True), count=1)
    assert pikepdf.open(io.BytesIO(data)).check_pdf_syntax()
    assert inspect(data, decode_streams=decode_streams).problem is None


@pytest.mark.parametrize(
    ("tail", "reason"),
    [
        (bytes(4096), "4,097 bytes of padding"),
        (b" \r\n" * 1000, "bytes of padding"),
        (bytes((1 << 20) + 1021), "bytes of padding"),
        (b"<p>Sent by the portal</p>" * 100, "bytes of other data"),
    ],
    ids=["zeros", "spaces", "mark across two chunks", "text"],
)
def test_a_file_with_much_after_its_end_is_refused_for_that_and_is_not_cut_short(tail, reason):
    assert reason in inspect(pdf() + tail).problem
    with holding(pdf() + tail) as file:
        assert not is_cut_short(file)


@pytest.mark.parametrize(
    "data",
    [
        pdf()[:2000] + bytes(5000),
        made(3, linearize=True)[:-300],
        made(3, linearize=True)[:-300] + bytes(5000),
        pdf() + b"6 0 obj\n<< /Type /Page",
        pdf() + b"6 0 o",
    ],
    ids=["preallocated", "linearized", "both", "in an update", "at the start of an update"],
)
def test_an_earlier_end_mark_or_padding_does_not_hide_that_a_file_is_cut_short(data):
    assert "cut short" in inspect(data).problem
    with holding(data) as file:
        assert is_cut_short(file)


def test_pages_are_counted_and_copy_protection_is_noted():
    locked = pikepdf.Encryption(owner="secret", allow=pikepdf.Permissions(extract=False))
    assert inspect(made(3)) == (None, 600, 800, 3, True, False)
    assert inspect(saved(pdf(), encryption=locked)) == (None, 842, 1191, 1, False, True)


@pytest.mark.parametrize(
    ("drawing", "is_blank"),
    [
        ("", True),
        ("q 0 0 9 9 re W n BT /F1 9 Tf ( ) Tj [() 5 ( )] TJ ET Q", True),
        ("/Empty Do", True),
        ("BT /F1 9 Tf (a) Tj ET", False),
        ("BT /F1 9 Tf [(a) 5] TJ ET", False),
        ("0 0 m 9 9 l 1 w S", False),
        ("q Q " * 2000 + "0 0 9 9 re f ", False),
        ("BI /W 1 /H 1 /BPC 8 /CS /G ID x EI", False),
        ("/Picture Do", False),
        ("/Drawn Do", False),
        ("/Endless Do", False),
        ("/Missing Do", False),
    ],
    ids=lambda value: str(value)[:30],
)
@pytest.mark.parametrize("compress", [False, True])
def test_a_page_is_blank_if_it_paints_nothing(drawing, is_blank, compress):
    form = "/Subtype /Form /BBox [0 0 9 9]"
    objects = [stream_object(form, content) for content in (b"q Q", b"/Picture Do", b"/Endless Do")]
    objects.append(stream_object("/Subtype /Image /Width 1 /Height 1 /ImageMask true", b"x"))
    names = "/XObject << /Empty 5 0 R /Drawn 6 0 R /Endless 7 0 R /Picture 8 0 R >>"
    facts = inspect(saved(one_page_pdf(9, 9, drawing, names, objects), compress_streams=compress))
    assert (facts.problem, facts.is_blank) == (None, is_blank)


@pytest.mark.parametrize(("rotate", "size"), [(0, (600, 800)), (90, (800, 600)), (-90, (800, 600))])
def test_a_page_is_measured_in_whole_points_as_it_is_displayed(rotate, size):
    assert inspect(made(rotate=rotate))[1:3] == size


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


@pytest.mark.slow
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
    assert Image.open(io.BytesIO(compose("heading", [SheetPage("a")] * 2000))).height <= 65_500

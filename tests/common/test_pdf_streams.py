"""Damage inside a PDF's streams is found, and streams that are only untidy pass."""

import base64
import io
import random
import zlib

import pikepdf
import pytest
from hypothesis import given, seed
from hypothesis import strategies as st
from PIL import Image

from tasks.common.formats.pdf import flate
from tasks.common.formats.pdf.facts import DamageError
from tasks.newspapers.packaging.sip.placeholder import one_page_pdf, stream_object
from tests.support.library import page, pages
from tests.support.pdfs import inspect, saved

TEXT = b"".join(b"BT (%d) Tj ET\n" % random.Random(line).getrandbits(200) for line in range(3000))
DEFLATED = zlib.compress(TEXT)
WIDTH, HEIGHT = 400, 304


def photograph(mode="RGB", is_half_flat=False, **saving):
    noise = Image.frombytes("RGB", (100, 76), random.Random(1).randbytes(100 * 76 * 3))
    picture, output = noise.resize((WIDTH, HEIGHT)).convert(mode), io.BytesIO()
    if is_half_flat:
        picture = picture.crop((0, 0, 2000, 2000))
    picture.save(output, "JPEG", **saving)
    return output.getvalue()


def unusually_sampled():
    """Return a JPEG whose two colour planes are sampled differently, which TurboJPEG does not take.

    Pillow cannot write one. With one set of tables for all planes, the blocks of a unit can be dealt anew.
    """
    data = photograph(subsampling=0, keep_rgb=True)
    frame = data.index(b"\xff\xc0")
    # Units of three blocks become half as many units of six: 2 by 1, 2 by 1 and 1 by 2, over 16 by 16 pixels.
    data = replaced(data, frame + 5, (2 * HEIGHT).to_bytes(2))
    for plane, sampling in enumerate((b"\x21", b"\x21", b"\x12")):
        data = replaced(data, frame + 11 + 3 * plane, sampling)
    return data


JPEG = photograph()
SCAN = JPEG.index(b"\xff\xda")
FRAME = JPEG.index(b"\xff\xc0")


def with_stream(filters, data, more=""):
    entries = f"/Subtype /Image /Width {WIDTH} /Height {HEIGHT} /Filter {filters} {more}"
    return one_page_pdf(9, 9, "/Im Do", "/XObject << /Im 5 0 R >>", [stream_object(entries, data)])


def problem(filters, data, more="", **settings):
    return inspect(with_stream(filters, data, more), **settings).problem


def replaced(data, position, new):
    return data[:position] + new + data[position + len(new) :]


def zeroed(data, length=512):
    return replaced(data, len(data) // 2, bytes(length))


def flushed(data):
    compressor = zlib.compressobj()
    return compressor.compress(data) + compressor.flush(zlib.Z_SYNC_FLUSH)


def ascii85(data):
    return base64.a85encode(data, wrapcol=72) + b"~>"


def test_a_damaged_stream_holds_its_issue_by_default(library):
    library.deliver(pages(1, 3))
    library.deliver(page(2), with_stream("/FlateDecode", zeroed(DEFLATED)))
    library.run()
    assert "a picture (object 5) is damaged" in str(library.only_review()[1].state)


SOUND_FLATE = {
    "regular": DEFLATED,
    "stored": zlib.compress(TEXT, 0),
    "a line end counted in its length": DEFLATED + b"\r\n",
    "padded": DEFLATED + bytes(100),
    "no checksum": DEFLATED[:-4],
    "a line end for a checksum": DEFLATED[:-4] + b"\n",
    "clipped checksum": DEFLATED[:-1],
    "never closed": flushed(TEXT),
    "too small a window declared": b"\x08\x1d" + DEFLATED[2:],
    "empty": b"",
    "nothing, compressed": zlib.compress(b""),
}


@pytest.mark.parametrize("name", SOUND_FLATE)
def test_flate_data_that_is_all_there_passes(name):
    assert problem("/FlateDecode", SOUND_FLATE[name]) is None


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"not zlib", "no zlib header"),
        (zeroed(DEFLATED), "compressed data"),
        (zeroed(zlib.compress(TEXT, 0), 1), "checksum"),
        (DEFLATED[:-4] + bytes(4), "checksum"),
        (DEFLATED[:-100], "stops before its end"),
        (DEFLATED[:-100] + bytes(100), "compressed data"),
    ],
    ids=["not zlib", "zeroed block", "one byte", "zeroed checksum", "cut", "zeroed end"],
)
def test_damaged_flate_data_is_refused(data, reason):
    assert reason in problem("/FlateDecode", data)


@seed(14)
@given(st.integers(0, len(DEFLATED) - 9), st.binary(min_size=1, max_size=8))
def test_flate_data_passes_only_if_it_still_inflates_to_what_was_written(position, noise):
    data = replaced(DEFLATED, position, noise)
    try:
        size = flate.check(data)
    except DamageError:
        assert data != DEFLATED
    else:
        assert (size, flate.first_bytes(data, 2 * len(TEXT))) == (len(TEXT), TEXT)


SOUND_JPEG = {
    "baseline": JPEG,
    "grey": photograph("L"),
    "CMYK": photograph("CMYK"),
    "progressive": photograph(progressive=True),
    "restart markers": photograph(restart_marker_rows=1),
    "a flat area written as zeros": photograph(is_half_flat=True, optimize=True),
    "the same, progressive": photograph(is_half_flat=True, progressive=True),
    "zeros in its profile": photograph(icc_profile=bytes(3000)),
    "bytes after its end": JPEG + bytes(200) + b"\r\n",
    "a line end before its start": b"\n" + JPEG,
    "no end marker": JPEG[:-2],
    "padding before the end marker": JPEG[:-2] + bytes(200) + JPEG[-2:],
    "stray bytes between segments": JPEG[:FRAME] + b"\0\0" + JPEG[FRAME:],
    "unknown JFIF version": JPEG.replace(b"JFIF\0\1", b"JFIF\0\3"),
    "scan parameters left zero": replaced(JPEG, SCAN + 11, bytes(3)),
    "height after the picture": replaced(JPEG, FRAME + 5, bytes(2))[:-2] + b"\xff\xdc\0\4\1\x30\xff\xd9",
    "unusual sampling": unusually_sampled(),
}


@pytest.mark.parametrize("name", SOUND_JPEG)
def test_jpeg_data_that_is_all_there_passes(name):
    assert problem("/DCTDecode", SOUND_JPEG[name]) is None


@pytest.mark.parametrize("name", SOUND_JPEG)
def test_no_oddity_of_a_jpeg_hides_a_zeroed_block_or_a_missing_part(name):
    data = SOUND_JPEG[name]
    assert "JPEG data" in problem("/DCTDecode", replaced(data, len(data) // 4, bytes(4096)))
    assert "JPEG data" in problem("/DCTDecode", data[: len(data) * 2 // 3])
    assert "JPEG data" in problem("/DCTDecode", data[:-4096] + bytes(4096))


@seed(14)
@given(st.integers(SCAN + 14, len(JPEG) - 600), st.integers(64, 512))
def test_a_zeroed_block_anywhere_in_a_photograph_is_found(position, length):
    assert "JPEG data" in problem("/DCTDecode", replaced(JPEG, position, bytes(length)))


@pytest.mark.parametrize(
    ("filters", "encode", "data"),
    [
        ("[/ASCII85Decode /FlateDecode]", ascii85, DEFLATED),
        ("[/ASCIIHexDecode /DCTDecode]", lambda data: data.hex().encode() + b">", JPEG),
        ("[/FlateDecode /DCTDecode]", zlib.compress, JPEG),
        ("[/Fl /DCT]", flushed, JPEG),
        ("[/ASCII85Decode /FlateDecode /FlateDecode]", lambda data: ascii85(zlib.compress(data)), DEFLATED),
        ("[/Crypt /FlateDecode]", bytes, DEFLATED),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_innermost_filter_of_a_chain_is_checked(filters, encode, data):
    assert problem(filters, encode(data)) is None
    assert "is damaged" in problem(filters, encode(zeroed(data)))


def test_a_predictor_is_undone_before_the_next_filter():
    rows = zlib.compress(b"".join(bytes((0, byte)) for byte in JPEG))
    parameters = "/DecodeParms [<< /Predictor 10 /Columns 1 >> null]"
    assert problem("[/FlateDecode /DCTDecode]", rows, parameters) is None


@pytest.mark.parametrize("name", ["/ASCII85Decode", "/LZWDecode", "/NoSuchDecode"])
def test_data_that_its_filter_cannot_decode_is_refused(name):
    assert "cannot be decoded" in problem(name, b"\xff" * 50)


@pytest.mark.parametrize(("revision", "aes"), [(3, False), (4, True), (6, True)])
@pytest.mark.parametrize(("name", "data"), [("/FlateDecode", DEFLATED), ("/DCTDecode", JPEG)], ids=["z", "j"])
def test_streams_are_checked_under_an_owner_password(revision, aes, name, data):
    saving = {
        "encryption": pikepdf.Encryption(owner="secret", R=revision, aes=aes, metadata=aes),
        "object_stream_mode": pikepdf.ObjectStreamMode.generate,
    }
    assert inspect(saved(with_stream(name, data), **saving)).problem is None
    assert "is damaged" in inspect(saved(with_stream(name, zeroed(data)), **saving)).problem


@pytest.mark.parametrize("kind", [b"/ObjStm", b"/XRef"])
def test_the_checksums_of_object_and_cross_reference_streams_are_checked(kind):
    data = saved(with_stream("/DCTDecode", JPEG), object_stream_mode=pikepdf.ObjectStreamMode.generate)
    end = data.index(b"\nendstream", data.index(kind))
    assert "checksum" in inspect(replaced(data, end - 4, b"oops")).problem


@pytest.mark.slow
def test_a_bomb_is_checked_in_little_memory_or_refused():
    compressor = zlib.compressobj(1)
    bomb = b"".join(compressor.compress(bytes(1 << 20)) for _ in range(400)) + compressor.flush()
    assert problem("/FlateDecode", bomb, memory_mb=256) is None
    assert problem("/FlateDecode", bomb[:-4], memory_mb=256) is None
    assert "inflates to over 256 MiB" in problem("[/FlateDecode /FlateDecode]", bomb, memory_mb=256)
    progressive = SOUND_JPEG["progressive"]
    vast = replaced(progressive, progressive.index(b"\xff\xc2") + 5, b"\xf0\x00" * 2)
    assert "memory" in problem("/DCTDecode", vast, memory_mb=256)
    assert problem("/DCTDecode", JPEG, memory_mb=256) is None


def test_a_stream_is_not_inflated_past_the_limit():
    compressor = zlib.compressobj()
    first, more = (
        compressor.compress(bytes(1 << 20)) + compressor.flush(zlib.Z_FULL_FLUSH) for _ in range(2)
    )
    assert 1 << 20 < flate.check(first + more * 9, most=1 << 20) < 2 << 20
    assert "inflates to over" in problem("/FlateDecode", first + more * 3000)

"""GPS positions, previews and words are found in any image's metadata, with no change to the picture."""

import base64
import io
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from PIL import Image, PngImagePlugin

from tasks.builder.screening.extracting import screen
from tasks.builder.screening.image_metadata.gps import has_position, without_position
from tasks.builder.screening.image_metadata.previews import has_preview, without_previews
from tasks.common.processes.sandbox import UnparsableError

GPS, ARTIST, DEGREES = 0x8825, 315, 77
PICTURE = Image.radial_gradient("L").resize((40, 30)).convert("RGB")
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description xmlns:e="http://ns.adobe.com/exif/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"'
    b' e:GPSLatitude="77,39.5N"><e:GPSLongitude>77,20.5W</e:GPSLongitude><dc:rights>CC0</dc:rights>'
    b"</rdf:Description></rdf:RDF></x:xmpmeta>"
)


def tags(gps=None, order="<"):
    exif = Image.Exif()
    exif.endian = order
    exif[ARTIST] = "A surveyor"
    exif.get_ifd(GPS).update(gps or {1: "N", 2: (float(DEGREES), 39.0, 1.0)})
    return exif.tobytes()


def coded(kind, **options):
    PICTURE.copy().save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def png_with(keyword, text, compressed=True):
    info = PngImagePlugin.PngInfo()
    (info.add_itxt if keyword.startswith("XML") else info.add_text)(keyword, text, zip=compressed)
    return coded("PNG", pnginfo=info)


def jp2_with(body):
    plain = coded("JPEG2000")
    at = plain.index(b"jp2c") - 4
    return plain[:at] + (len(body) + 8).to_bytes(4) + b"uuid" + body + plain[at:]


def gif_with_xmp():
    return coded("GIF")[:-1] + b"!\xff\x0bXMP DataXMP" + XMP + b"\1" + bytes(range(255, -1, -1)) + b"\0;"


def jpeg_with_extended_xmp():
    cut, segments = XMP.index(b"titude"), b""
    for offset, piece in ((0, XMP[:cut]), (cut, XMP[cut:])):
        body = (
            b"http://ns.adobe.com/xmp/extension/\0" + b"A" * 32 + struct.pack(">II", len(XMP), offset) + piece
        )
        segments += b"\xff\xe1" + (len(body) + 2).to_bytes(2) + body
    return coded("JPEG", extra=segments)


WITH_POSITION = {
    **{f"{kind} EXIF": coded(kind, exif=tags()) for kind in ("JPEG", "PNG", "WEBP", "TIFF")},
    **{f"{kind} XMP": coded(kind, xmp=XMP) for kind in ("JPEG", "WEBP")},
    "JPEG big-endian": coded("JPEG", exif=tags(order=">")),
    "JPEG second picture": coded("JPEG") + coded("JPEG", exif=tags()),
    "JPEG film": coded("JPEG") + b"\0\0\0\x1e\xa9xyz\0\x12\x15\xc7+77.3900-077.2050/",
    "JPEG extended XMP": jpeg_with_extended_xmp(),
    "BigTIFF EXIF": coded("TIFF", exif=tags(), big_tiff=True),
    "TIFF XMP": coded("TIFF", tiffinfo={700: XMP}, compression="tiff_lzw"),
    "TIFF of two pages": coded("TIFF", exif=tags(), save_all=True, append_images=[PICTURE.copy()]),
    "PNG XMP": png_with("XML:com.adobe.xmp", XMP.decode()),
    "PNG raw profile": png_with("Raw profile type exif", f"\nexif\n {len(tags())}\n{tags().hex()}\n"),
    "PNG tag as text": png_with("exif:GPSLatitude", "77,39.5", compressed=False),
    "JP2 EXIF": jp2_with(b"JpgTiffExif->JP2" + tags()[6:]),
    "JP2 XMP": jp2_with(bytes.fromhex("be7acfcb97a942e89c71999491e3afac") + XMP),
    "GIF XMP": gif_with_xmp(),
}


def found_in(data, tmp_path):
    (tmp_path / "image").write_bytes(data)
    return has_position(tmp_path / "image")


@pytest.mark.parametrize("case", WITH_POSITION)
def test_a_position_is_found_and_removed_and_the_picture_stays(case, tmp_path):
    data = WITH_POSITION[case]
    cleaned = without_position(data)

    assert found_in(data, tmp_path)
    assert not found_in(cleaned, tmp_path)
    before, after = Image.open(io.BytesIO(data)), Image.open(io.BytesIO(cleaned))
    assert after.tobytes() == before.tobytes()
    assert getattr(after, "n_frames", 1) == getattr(before, "n_frames", 1)
    assert GPS not in after.getexif()
    traces = (b"77,39", b"77,20", b"+77.39", struct.pack("<II", DEGREES, 1), struct.pack(">II", DEGREES, 1))
    assert not any(trace in cleaned for trace in traces)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_other_tags_are_kept(kind):
    assert (
        Image.open(io.BytesIO(without_position(WITH_POSITION[f"{kind} EXIF"]))).getexif()[ARTIST]
        == "A surveyor"
    )


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_the_rest_of_the_xmp_is_kept_and_well_formed(kind):
    xmp = Image.open(io.BytesIO(without_position(WITH_POSITION[f"{kind} XMP"]))).info["xmp"]
    assert etree.fromstring(xmp).findtext(".//{*}rights") == "CC0"


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "JPEG2000"])
def test_an_image_from_a_camera_that_had_no_fix_is_unchanged(kind, tmp_path):
    data = coded(kind, exif=tags({0: b"\2\3\0\0"}))
    assert not found_in(data, tmp_path)
    assert without_position(data) == data


def test_a_position_that_cannot_be_removed_is_an_error(tmp_path):
    data = coded("JPEG", comment=b'{"GPSLatitude": 77.39}')
    assert found_in(data, tmp_path)
    with pytest.raises(UnparsableError, match="cannot be removed"):
        without_position(data)
    with pytest.raises(UnparsableError, match="not an image"):
        without_position(b"A letter.")


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from(sorted(WITH_POSITION)), st.data())
def test_a_damaged_image_is_cleaned_or_refused(case, data):
    damaged = bytearray(WITH_POSITION[case])
    damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    try:
        cleaned = without_position(bytes(damaged[: data.draw(st.none() | st.integers(0, len(damaged)))]))
    except UnparsableError:
        return
    assert without_position(cleaned) == cleaned


Image.linear_gradient("L").resize((24, 24)).save(_file := io.BytesIO(), "JPEG")
SMALL = _file.getvalue()
TRACE = SMALL[-30:-2]
# Its orientation, and then a directory with the thumbnail.
THUMBNAIL = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 274, 3, 1, 6, 26)
THUMBNAIL += struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 56, 514, 4, 1, len(SMALL), 0) + SMALL
RESOURCE = b"8BIM\4\x0c\0\0" + struct.pack(">II", 28 + len(SMALL), 1) + bytes(24) + SMALL
XMP_THUMBNAIL = XMP.replace(b"CC0", base64.encodebytes(SMALL).replace(b"\n", b"&#xA;"))


def segments(marker, *bodies):
    return coded("JPEG", extra=b"".join(marker + (len(body) + 2).to_bytes(2) + body for body in bodies))


def tiff_with_a_reduced_copy():
    small = Image.frombytes("L", (len(TRACE), 1), TRACE)
    small.encoderinfo = {"tiffinfo": {254: 1}}
    return coded("TIFF", save_all=True, append_images=[small, PICTURE.copy()])


WITH_PREVIEW = {
    **{f"{kind} EXIF": coded(kind, exif=THUMBNAIL) for kind in ("JPEG", "PNG", "WEBP")},
    **{f"{kind} XMP": coded(kind, xmp=XMP_THUMBNAIL) for kind in ("JPEG", "WEBP")},
    "JPEG unlinked": coded("JPEG", exif=tags() + SMALL),
    "JPEG Photoshop": segments(b"\xff\xed", b"Photoshop 3.0\0" + RESOURCE),
    "JPEG long Photoshop": segments(
        b"\xff\xed", *(b"Photoshop 3.0\0" + one for one in (RESOURCE[:99], RESOURCE[99:]))
    ),
    "JPEG JFXX": segments(b"\xff\xe0", b"JFXX\0\x10" + SMALL),
    "JPEG MPF": coded("MPO", save_all=True, append_images=[PICTURE.copy()]) + SMALL,
    "JP2 EXIF": jp2_with(b"JpgTiffExif->JP2" + THUMBNAIL[6:]),
    "PNG XMP": png_with("XML:com.adobe.xmp", XMP_THUMBNAIL.decode()),
    "TIFF Photoshop": coded("TIFF", tiffinfo={34377: RESOURCE}),
    "TIFF reduced copy": tiff_with_a_reduced_copy(),
}


@pytest.mark.parametrize("case", WITH_PREVIEW)
def test_a_preview_is_found_and_removed_and_the_picture_stays(case):
    data = WITH_PREVIEW[case]
    cleaned = without_previews(data)
    before, after = Image.open(io.BytesIO(data)), Image.open(io.BytesIO(cleaned))

    assert (has_preview(data), has_preview(cleaned)) == (True, False)
    assert (after.tobytes(), after.getexif().get(274)) == (before.tobytes(), before.getexif().get(274))
    assert getattr(after, "n_frames", 1) == 1 + (case == "TIFF reduced copy")
    assert (TRACE in cleaned, b"/9j/" in cleaned + after.info.get("xmp", b"")) == (False, False)


@pytest.mark.parametrize(
    "case", ["JPEG EXIF", "JPEG XMP", "PNG EXIF", "TIFF of two pages", "JP2 XMP", "GIF XMP"]
)
def test_other_metadata_and_further_pages_are_no_preview(case):
    assert not has_preview(WITH_POSITION[case])


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from(sorted(WITH_PREVIEW)), st.data())
def test_a_damaged_image_loses_its_previews_or_is_refused(case, data):
    damaged = bytearray(WITH_PREVIEW[case])
    damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    try:
        cleaned = without_previews(bytes(damaged[: data.draw(st.none() | st.integers(0, len(damaged)))]))
    except UnparsableError:
        return
    assert without_previews(cleaned) == cleaned


NUMBER = "123-45-6789"
(_described := Image.Exif())[270] = NUMBER
(_commented := Image.Exif())[40092] = NUMBER.encode("utf-16-le")
WITH_NUMBER = {
    **{f"{kind} EXIF": coded(kind, exif=_described.tobytes()) for kind in ("JPEG", "PNG", "WEBP", "TIFF")},
    **{f"{kind} comment": coded(kind, comment=NUMBER) for kind in ("JPEG", "GIF")},
    "JPEG Windows": coded("JPEG", exif=_commented.tobytes()),
    "JPEG XMP": coded("JPEG", xmp=XMP.replace(b"CC0", NUMBER.encode())),
    "PNG text": png_with("Description", NUMBER),
    "JP2 box": jp2_with(NUMBER.encode()),
}


@pytest.mark.parametrize("case", WITH_NUMBER)
def test_the_words_in_an_images_metadata_are_screened(case, tmp_path):
    (tmp_path / "image").write_bytes(WITH_NUMBER[case])
    with (tmp_path / "image").open("rb") as file:
        assert [NUMBER in match for match in screen(file, "1.jpg").matches] == [True]

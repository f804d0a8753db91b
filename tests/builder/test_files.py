"""Derivatives and text, and the faults in them that other loaders have had."""

import io
import os
import random

import pikepdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jpylyzer import jpylyzer
from PIL import Image, ImageChops, ImageStat

from tasks.builder import sample
from tasks.builder.languages import ocr_models
from tasks.builder.screening import text
from tasks.builder.screening.ssn import has_ssn
from tasks.newspapers.sample import page_pdf
from tests.support.builder import ONE, SAMPLES, coded, codes, contents, drawing, labels, needs, opened, tiff
from tests.support.commands import stackroom


def difference(one, other):
    other = other.convert(one.mode).resize(one.size, Image.Resampling.LANCZOS)
    return max(ImageStat.Stat(ImageChops.difference(one, other)).mean)


def test_any_master_gives_the_same_picture_in_eight_bits(builder, shared):
    modes = {"cmyk": "RGB", "colour": "RGB", "grey16": "L", "grey8": "L"}
    builder.configure(jp2_layers=1)
    builder.load(
        files={f"{name}.tif": (SAMPLES / f"scans/converted/{name}.tif").read_bytes() for name in modes}
    )
    original = Image.open(SAMPLES / "scans/clauren_mimil_1815_0023.jpg")
    for name, mode in modes.items():
        for ending in ("thm.jpg", ".jpg", ".jp2"):
            made = opened(builder.read(name + ending))
            assert made.mode == mode
            assert difference(made, original) < (20 if name == "cmyk" else 6), name + ending
        assert jpylyzer.checkOneFile(str(builder.folder() / f"{name}.jp2")).findtext("isValid") == "True"


def test_a_bitonal_scan_with_hairlines_has_a_thumbnail_that_is_not_blank(builder):
    page = Image.new("1", (1500, 2000), 1)
    for left in range(301, 1200, 10):
        page.paste(0, (left, 300, left + 2, 1700))
    builder.load(files={"1.tif": coded(page, compression="group4")})
    thumbnail = opened(builder.read("1thm.jpg"))
    assert (thumbnail.mode, thumbnail.getpixel((5, 5))) == ("L", 255)
    assert thumbnail.getpixel((75, 100)) == pytest.approx(204, abs=12)


def test_derivatives_are_upright_opaque_and_never_enlarged(builder):
    turned = Image.Exif()
    turned[274] = 6
    files = {
        "turned.tif": coded(drawing(size=(120, 80)), exif=turned),
        "clear.png": coded(Image.new("RGBA", (50, 40), (0, 0, 0, 0)), "PNG"),
        "dot.gif": coded(Image.new("P", (1, 1)), "GIF"),
        "wide.tif": tiff(size=(1025, 33)),
        "alone.jp2": coded(drawing(size=(700, 700)), "JPEG2000"),
        "small.jpg": coded(drawing(), "JPEG"),
    }
    builder.load(files=files)
    sizes = {
        name: opened(builder.read(f"{name}.jpg")).size for name in ("turned", "clear", "dot", "wide", "alone")
    }
    assert list(sizes.values()) == [(80, 120), (50, 40), (1, 1), (630, 20), (630, 630)]
    assert opened(builder.read("clearthm.jpg")).getpixel((5, 5)) == (255, 255, 255)
    assert {name for name in builder.names() if name.startswith("small")} == {"small.jpg", "smallthm.jpg"}
    assert (builder.read("small.jpg"), builder.read("alone.jp2")) == (files["small.jpg"], files["alone.jp2"])


def pages_in_one(count):
    return coded(
        drawing(), save_all=True, append_images=[drawing(9, (100 + n, 150)) for n in range(count - 1)]
    )


def test_every_page_of_a_multi_page_tiff_is_made_but_no_level_of_a_pyramid(builder):
    import pyvips

    pyramid = pyvips.Image.black(600, 600).tiffsave_buffer(pyramid=True, tile=True, bigtiff=True)
    builder.load(files={"a.tif": pages_in_one(3), "b.tif": pyramid})
    assert sorted(name for name in builder.names() if name.endswith(".jp2")) == [
        "a.jp2",
        "a_0002.jp2",
        "a_0003.jp2",
        "b.jp2",
    ]
    assert opened(builder.read("a_0003.jpg")).size == (101, 150)
    assert [builder.page().index(f'{stem}.jpg"') for stem in ("a", "a_0002", "a_0003", "b")] == sorted(
        builder.page().index(f'{stem}.jpg"') for stem in ("a", "a_0002", "a_0003", "b")
    )
    builder.send(ONE, {"a.tif": pages_in_one(2)})
    builder.poll()
    assert (len(labels(builder.mets())), "a_0003.jp2" in builder.names()) == (3, False)


def noise(mode="L"):
    return Image.frombytes("L", (300, 300), random.Random(1).randbytes(90_000)).convert(mode)


def damaged_inside(mode="L", compression="tiff_lzw"):
    data = coded(noise(mode), compression=compression)
    return data[:2000] + bytes(4000) + data[6000:]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("2.tif", tiff(2)[:90_000]),
        ("2.tif", coded(drawing(2), compression="tiff_lzw")[:-200]),
        ("2.tif", pages_in_one(3)[:-20_000]),
        ("2.tif", b""),
        ("2.tif", bytes(5000)),
        ("2.tif", b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'),
        ("2.tif", damaged_inside()),
        ("2.jpg", coded(noise(), "JPEG")[:9000]),
        ("2.png", coded(noise(), "PNG")[:9000]),
        ("2.jp2", coded(noise(), "JPEG2000")[:9000]),
        ("2.pdf", page_pdf("Cut")[:9000]),
    ],
    ids=[
        "full disk",
        "no directory",
        "last page",
        "empty",
        "zeros",
        "drawing",
        "damaged",
        "jpeg",
        "png",
        "jp2",
        "pdf",
    ],
)
def test_an_unreadable_page_in_the_middle_fails_the_package_whole(builder, name, data):
    files = {"1.tif": tiff(1), name: data, "3.tif": tiff(3)}
    builder.deliver(files=files)
    [finding] = builder.poll().summary["findings"]
    assert (finding["code"], finding["subject"]) == ("UNREADABLE_FILE", f"{ONE}/{name}")
    assert contents(builder.failures / ONE).items() >= files.items()
    assert (builder.names(), builder.archive.walk()) == (set(), [])


def test_damage_that_the_decoder_passes_over_is_a_warning_but_a_private_tag_is_not(builder):
    fax = bytearray(coded(drawing(mode="1"), compression="group4"))
    fax[12] ^= 0x10
    builder.deliver(files={"1.tif": bytes(fax), "2.tif": coded(drawing(), tiffinfo={45_000: "x"})})
    for result in (stackroom("builder", "check", builder.inbound / ONE, "--json"), builder.poll()):
        assert [(one["code"], one["subject"]) for one in result.summary["findings"]] == [
            ("SUSPECT_IMAGE", f"{ONE}/1.tif")
        ]
    assert builder.show()["pages"] == 2


def test_a_mended_package_does_not_repeat_its_finished_pages(builder):
    builder.deliver(files={"1.tif": tiff(1), "2.tif": damaged_inside(), "3.tif": tiff(3)}, status="PARTIAL")
    builder.poll()
    (builder.failures / f"{ONE}/2.tif").delete()
    builder.run("retry", ONE.lower())
    counts = builder.poll().counts
    assert (counts["loaded"], counts["pages_reused"], counts["pages_made"]) == (1, 2, 0)
    assert not builder.failures.walk()
    assert not [name for name in builder.names() if ".log." in name]


@pytest.mark.parametrize(
    ("setting", "files", "reason"),
    [
        ({"most_pixels": 59_999}, {"1.tif": tiff()}, "200 by 300 pixels"),
        ({"most_pages": 2}, {"1.tif": pages_in_one(3)}, "most_pages"),
        ({"most_pages": 2}, {"1.tif": pages_in_one(2), "2.tif": tiff()}, "3 pages"),
        ({"step_memory_mb": 600}, {"1.png": coded(Image.new("RGB", (6500, 6500)), "PNG")}, "memory"),
    ],
)
def test_past_a_limit_the_package_fails_with_the_reason(builder, setting, files, reason):
    builder.configure(**setting)
    builder.deliver(files=files)
    [finding] = builder.poll().findings("OVER_LIMIT")
    assert reason in finding["message"]


def test_an_item_of_too_many_files_is_refused_unread(builder, monkeypatch):
    monkeypatch.setattr("tasks.builder.files.gathering.examine", None)
    builder.configure(most_pages=2)
    builder.deliver(files=dict.fromkeys(["1.tif", "2.tif", "3.tif"], tiff()))
    [finding] = builder.poll().findings("OVER_LIMIT")
    assert "3 pages" in finding["message"]


def program(folder, script):
    path = folder / "program"
    path.write_text(f'#!/bin/sh\n[ "$1" = --list-langs ] && printf "List\\neng\\n" && exit\n{script}\n')
    path.chmod(0o755)
    return str(path)


def test_a_step_that_hangs_is_ended_and_no_worker_is_lost(builder, scheduler, tmp_path):
    from distributed import Client

    from tests.support.servers import is_alive, wait_until

    builder.configure(
        ocr=True, step_seconds=4, tesseract=program(tmp_path, f"echo $$ > {tmp_path}/pid; exec sleep 600")
    )
    builder.deliver()
    with Client(scheduler, set_as_default=False) as client:
        before = client.run(os.getpid)
        [finding] = builder.poll("--scheduler", scheduler).findings("OVER_LIMIT")
        assert client.run(os.getpid) == before
    assert "4 seconds" in finding["message"]
    wait_until(lambda: not is_alive(int((tmp_path / "pid").read_text())), 10)


def test_when_ocr_fails_the_item_loads_and_keeps_its_master(builder, tmp_path):
    builder.configure(ocr=True, tesseract=program(tmp_path, "echo no good >&2; exit 1"))
    [finding] = builder.load().findings("NOT_CONVERTED")
    assert "no good" in finding["message"]
    assert {"1.tif", "1.jp2"} <= builder.names()


def test_pending_ocr_and_pdfs_are_made_by_a_later_poll(builder, shared):
    needs("tesseract", "soffice")
    builder.configure(ocr=True, tesseract="absent", libreoffice="absent")
    documents = {
        name: (SAMPLES / f"documents/{source}").read_bytes()
        for name, source in {"x.doc": "SampleDoc.doc", "x.pptx": "SampleShow.pptx"}.items()
    }
    result = builder.load(
        files={"x.tif": sample.scan("Harbour", "The schooner came home.", 800), **documents}
    )
    assert codes(result) == ["OCR_OWED", "OFFICE_OWED", "PAGES_UNREAD"]
    assert "tesseract-ocr tesseract-ocr-eng" in result.findings("OCR_OWED")[0]["message"]
    assert (builder.show()["done"], builder.show()["online"], "x.tif" in builder.names()) == (
        False,
        False,
        True,
    )
    assert builder.history()[-2:] == [("bulk_loaded", "failure"), ("release_check", "failure")]
    idle = builder.poll()
    assert (idle.counts["refreshed"], idle.counts["incomplete"], codes(idle)) == (0, 1, codes(result)[:2])
    picture = builder.read("xthm.jpg")

    builder.configure(tesseract=None, libreoffice=None)
    assert codes(builder.poll()) == []

    assert "schooner" in builder.read("x.txt").decode()
    assert "test document" in builder.read("x_pdf.txt").decode()
    assert "first slide" in builder.read("x_pptx_pdf.txt").decode()
    assert (builder.read("xthm.jpg"), "x_pdfthm.jpg" in builder.names(), "x.tif" in builder.names()) == (
        picture,
        True,
        False,
    )
    assert (builder.show()["done"], builder.history()[-1]) == (True, ("bulk_loaded", "success"))


@pytest.mark.slow
def test_a_language_that_is_not_installed_leaves_work_pending(builder):
    needs("tesseract")
    builder.configure(ocr=True)
    [finding] = builder.load(mods={"language/languageTerm": "Tibetan"}).findings("OCR_OWED")
    assert finding["message"].endswith(": tesseract-ocr-bod.")


def test_ocr_follows_the_items_languages():
    assert ocr_models(["ger", "fre", "zul"], {}, "eng") == "deu+fra"
    assert ocr_models(["ger"], {"German": "frk"}, "eng") == "frk"
    assert ocr_models([], {}, "spa") == "spa"


def test_a_locked_pdf_and_broken_xml_are_kept_with_a_warning(builder):
    locked = io.BytesIO()
    pikepdf.open(io.BytesIO(page_pdf("Locked"))).save(
        locked, encryption=pikepdf.Encryption(user="u", owner="o")
    )
    result = builder.load(files={"locked.pdf": locked.getvalue(), "broken.xml": b"<a><b></a>"})
    assert [finding["subject"] for finding in result.findings("NOT_CONVERTED")] == [
        f"{ONE}/broken.xml",
        f"{ONE}/locked.pdf",
    ]
    assert {"locked.pdf", "broken.xml"} <= builder.names()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_supplied_text_is_cleaned_to_utf_8_and_its_original_is_kept(builder, encoding):
    supplied = "Café  , au * lait –\r\nà côté de l'église .\r\n".encode(encoding)  # noqa: RUF001
    page = "<p>Crème</p><script>hidden()</script><p>brûlée &amp; thé</p>".encode(encoding)
    builder.load(files={"1.tif": tiff(), "1.txt": supplied, "menu.HTM": page})
    assert builder.read("1.txt").decode() == "Café au lait –\nà côté de l'église\n"  # noqa: RUF001
    assert builder.read("menu_htm.txt").decode().split() == ["Crème", "brûlée", "&", "thé"]
    assert [data for name, data in contents(builder.archive).items() if name.endswith("/1.txt")] == [supplied]
    assert builder.read("sobek_files/replaced/1.txt") == supplied


@given(st.text())
def test_cleaning_is_done_once_and_keeps_every_letter(words):
    cleaned = text.clean(words)
    assert text.clean(cleaned) == cleaned
    assert [*filter(str.isalpha, cleaned)] == [*filter(str.isalpha, words)]


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("000-12-3456", True),
        ("a\n772 12 3456\nb", True),
        ("(123-45-6789).", True),
        ("773-12-3456", True),
        ("SSN: 123456789", True),
        ("123\u201345\u20136789", True),
        ("973-12-3456", False),
        ("123456789", False),
        ("123-45 6789", False),
        ("1123-45-6789", False),
        ("123-45-67890", False),
        ("978-123-45-6789-1", False),
    ],
)
def test_social_security_numbers(words, found):
    assert has_ssn(words) is found

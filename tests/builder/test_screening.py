"""Every word that would be served is screened for Social Security numbers."""

import io
import zipfile

import openpyxl
import pytest

from flows.builder import hooks
from tasks.builder.files import programs
from tasks.builder.files.screening import screen
from tests.support.builder import ONE, TWO, codes, jpeg, needs, printed, tiff

NUMBER = "123-45-6789"
WORDS = "".join(f'<String CONTENT="{word}"/>' for word in ("Deckhand", NUMBER))
ALTO = f"<alto><TextBlock><TextLine>{WORDS}</TextLine></TextBlock></alto>"
HOCR = f'<html><div class="ocr_page"><span class="ocrx_word">Deckhand</span><span class="ocrx_word">{NUMBER}</span></div></html>'  # noqa: E501


def zipped(name, data):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return file.getvalue()


def workbook(value, form="General"):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A1"].number_format = value, form
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("pay.csv", f"name,number\nDeckhand,{NUMBER}".encode()),
        ("wide.csv", f"Deckhand\t{NUMBER}".encode("utf-16")),
        ("letter.rtf", rb"{\rtf1 123\_45\_{\b 6789}}"),
        ("page.html", b"<p>123&#45;45-<b>6789</b>"),
        ("pay.xlsx", workbook(NUMBER)),
        ("formatted.xlsx", workbook(123456789, "000\\-00\\-0000")),
        ("files.zip", zipped("inner.zip", zipped("pay.csv", NUMBER))),
        ("1.alto.xml", ALTO.encode()),
        ("1.hocr", HOCR.encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_number_is_found_in_any_kind_of_file(name, data):
    assert [NUMBER in match for match in screen(io.BytesIO(data), name).matches] == [True]


def test_a_number_on_any_kind_of_scan_withholds_its_item(shelf):
    needs("tesseract")
    shelf.configure(ocr=True)
    forms = {"jpg": "JPEG", "jp2": "JPEG2000", "png": "PNG", "pdf": "PDF"}
    shelf.load(
        files={f"{ending}.{ending}": printed(f"Deckhand {NUMBER}", form) for ending, form in forms.items()}
    )
    shelf.load(TWO, {"1.jpg": printed("A schooner", "JPEG"), "scan.pdf": printed("The lighthouse", "PDF")})
    holds = shelf.show()["holds"]
    assert [(hold["subject"], hold["matches"]) for hold in holds] == [
        (name, [f"Deckhand [{NUMBER}]"]) for name in ("jp2.txt", "jpg.txt", "pdf_pdf.txt", "png.txt")
    ]
    assert (shelf.mentions(ONE), "schooner" in shelf.page(TWO), "lighthouse" in shelf.page(TWO)) == (
        [],
        True,
        True,
    )


@pytest.mark.parametrize("markup", [{"1.alto.xml": ALTO}, {"1.hocr": HOCR}, {"ocr/1.xml": ALTO}], ids=list)
def test_supplied_alto_and_hocr_give_a_page_its_words(shelf, markup):
    shelf.configure(ocr=True, tesseract="absent")
    result = shelf.load(files={"1.jpg": jpeg()} | {name: text.encode() for name, text in markup.items()})
    assert codes(result) == ["POSSIBLE_SSN"]
    shelf.run("set", ONE, "--clear-ssn")
    assert f"Deckhand {NUMBER}" in shelf.page()


def test_a_number_in_the_description_withholds_its_item(shelf):
    assert codes(shelf.load(mods={"abstract": f"Papers of a deckhand, {NUMBER}."})) == ["POSSIBLE_SSN"]
    assert (shelf.mentions(ONE), NUMBER in shelf.show()["holds"][0]["matches"][0]) == ([], True)


def test_only_the_matches_that_were_shown_are_cleared(shelf):
    shelf.load(files={"a.txt": f"Part {NUMBER} and part 123-45-6780".encode()})
    [hold] = shelf.show()["holds"]
    assert len(hold["matches"]) == 2
    shelf.load(files={"b.txt": b"Deckhand 000-12-3456"}, status="PARTIAL")
    shelf.run("set", ONE, "--clear-ssn", "--digest", hold["digest"])
    assert ([one["subject"] for one in shelf.show()["holds"]], shelf.mentions(ONE)) == (["b.txt"], [])
    shelf.run("set", ONE, "--clear-ssn", "--digest", hold["digest"], status=2)
    shelf.run("set", ONE, "--withdraw=b.txt")
    assert (shelf.serving("000-12-3456"), shelf.show()["online"]) == ([], True)


def test_a_corrected_text_does_not_release_the_image_that_shows_the_number(shelf):
    shelf.load(files={"1.tif": tiff(), "1.txt": NUMBER.encode()})
    shelf.send(ONE, {"1.txt": b"XXX-XX-XXXX"})
    shelf.poll()
    assert shelf.mentions(ONE) == []
    shelf.send(ONE, {"1.tif": tiff(5)})
    shelf.poll()
    assert shelf.show()["online"]


def test_an_item_waits_until_its_pages_are_read(shelf):
    needs("tesseract")
    shelf.configure(ocr=True, tesseract="absent")
    result = shelf.load(files={"1.jpg": printed("A schooner", "JPEG")})
    assert (codes(result), shelf.mentions(ONE)) == (["OCR_OWED", "PAGES_UNREAD"], [])
    assert "tesseract-ocr" in result.findings("OCR_OWED")[0]["message"]
    shelf.configure(tesseract="tesseract")
    shelf.poll()
    assert "schooner" in shelf.page()


@pytest.mark.parametrize("setting", ["ocr", "ssn_withholds"])
def test_nothing_waits_for_what_was_turned_off_on_purpose(shelf, setting):
    shelf.configure(ocr=True, tesseract="absent")
    shelf.load()
    shelf.configure(**{setting: False})
    shelf.poll()
    assert shelf.show()["online"]


def test_a_download_that_cannot_be_read_waits_for_a_person(shelf):
    assert codes(shelf.load(files={"scans.zip": zipped("1.jpg", jpeg())})) == ["FILE_UNREAD"]
    assert shelf.mentions(ONE) == []
    shelf.run("set", ONE, "--accept=FILE_UNREAD")
    assert "scans.zip" in shelf.served()


def test_the_demo_ends_with_a_site_without_tesseract(disk, monkeypatch):
    monkeypatch.setattr(programs, "installed", lambda settings: set())
    monkeypatch.setattr(hooks.builder, "poll", hooks.builder.poll.fn)
    monkeypatch.setattr(hooks.builder, "start_of_day", hooks.builder.start_of_day.fn)
    summary, _ = hooks.run_demo(disk / "library")
    assert summary.counts["public_items"] == 2

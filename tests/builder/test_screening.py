"""Every word that would be served is screened for Social Security numbers."""

import base64
import io
import re
import zipfile
from email.message import EmailMessage

import openpyxl
import pikepdf
import pytest
from PIL import Image

from flows.builder import demo
from tasks.builder.derivatives import programs
from tasks.builder.derivatives.tesseract import Engine
from tasks.builder.screening import pasted
from tasks.builder.screening.extracting import screen
from tasks.builder.screening.ssn import has_ssn
from tests.support.builder import ONE, TWO, coded, codes, drawing, jpeg, needs, opened, printed, tiff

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


def sheet(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def document(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in {"mimetype": "", **members}.items():
            archive.writestr(name.replace("_", "."), data)
    return file.getvalue()


def pdf(words, picture=None, box="280 0 0 62 20 20", mode=0):
    """One page, with its words in lines of ten. `box` places the picture."""
    made = pikepdf.open(io.BytesIO(coded(opened(picture or jpeg()), "PDF")))
    page, lines = made.pages[0], re.findall(r"(?:\S+ ?){1,10}", words)
    font = pikepdf.Dictionary(
        Type=pikepdf.Name.Font, Subtype=pikepdf.Name.Type1, BaseFont=pikepdf.Name.Helvetica
    )
    page.MediaBox, page.Resources.Font = [0, 0, 600, 800], pikepdf.Dictionary(F=font)
    drawn = f"BT /F 10 Tf {mode} Tr 12 TL 20 780 Td {' '.join(f'({line}) Tj T*' for line in lines)} ET"
    page.Contents = made.make_stream(f"{drawn} q {box} cm {'/image Do' if picture else ''} Q".encode())
    made.save(file := io.BytesIO())
    return file.getvalue()


def saved_again(data):
    """The PDF with its page emptied by an appended revision."""
    with pikepdf.open(io.BytesIO(data)) as old:
        number, size, root = old.pages[0].Contents.objgen[0], old.trailer.Size, old.Root.objgen[0]
    added = f"{number} 0 obj\n<</Length 3>>\nstream\nq Q\nendstream\nendobj\n"
    previous = int(re.findall(rb"startxref\s+(\d+)", data)[-1])
    trailer = (
        f"trailer\n<</Size {size}/Root {root} 0 R/Prev {previous}>>\nstartxref\n{len(data) + len(added)}"
    )
    return data + f"{added}xref\n{number} 1\n{len(data):010} 00000 n \n{trailer}\n%%EOF\n".encode()


def mail(body="See the attachment.", attached=None, name=""):
    message = EmailMessage()
    message.set_content(body, cte="base64")
    if attached:
        message.add_attachment(attached, "application", "octet-stream", filename=name)
    return bytes(message)


def inline(picture):
    return b'<p>A card</p><img src="data:image/png;base64,%b">' % base64.encodebytes(picture)


def named_files(cases):
    return pytest.mark.parametrize(("name", "data"), cases.items(), ids=list(cases))


BARE, PROSE = "219099999", "The personnel file of the dock company is described here at length. " * 4
CARD = printed(f"Deckhand {NUMBER}", "PNG")


@pytest.mark.parametrize(
    "words",
    [
        *(f"{label} {BARE}" for label in ("Social Security Account Number:", "Soc. Sec. No.", "S.S. No.")),
        *(f"{label} {BARE}" for label in ("SS#", "S.S.N.", "employee_ssn =", "My social security number is")),
        *(f'{{"{key}":"{BARE}"}}' for key in ("ssn", "employeeSSN", "socialSecurityNumber")),
        *("219-09-\n9999", "219-\r\n  09-9999", "Doe 1950 219 09 9999", "SSN\n1950 219 09 9999"),
        f"Name      SSN      Hired\n\nJohn Doe  {BARE}  1950",
    ],
)
def test_a_number_is_found_however_it_is_labelled_or_broken(words):
    assert has_ssn(words)


@named_files(
    {
        "column.csv": f'name,ssn,hired\n{"Roe,,1950" + chr(10) * 9}"Doe, J",{BARE},1950'.encode(),
        "titled.csv": f"Staff list\nname;Soc. Sec. No.\nDoe;{BARE}".encode("utf-16"),
        "column.xlsx": sheet(["Staff"], ["Name", "SSN"], ["Doe", int(BARE)]),
        "column.ods": document(
            content_xml='<table><table-row><table-cell number-columns-repeated="2"/>'
            "<table-cell>SSN</table-cell>"
            f"</table-row><table-row>{'<table-cell>a</table-cell>' * 4}</table-row><table-row><table-cell>Doe"
            f"</table-cell><table-cell/><table-cell>{BARE}</table-cell></table-row></table>"
        ),
        "element.xml": f"<p><name>J</name><ssn>{BARE}</ssn></p>".encode(),
        "body.eml": mail(f"SSN {BARE}"),
        "attachment.eml": mail(attached=pdf(f"SSN {BARE}"), name="w2.pdf"),
        "all.mbox": b"From a\n" + mail() + b"From b\n" + mail(f"SSN {BARE}"),
        "revised.pdf": saved_again(pdf(f"SSN {BARE}")),
    }
)
def test_a_number_is_found_in_columns_mail_and_earlier_revisions(name, data):
    assert {BARE in match for match in screen(io.BytesIO(data), name).matches} == {True}


@named_files(
    {
        "tons.csv": b"Tons landed\n1901 412 37 1250\n1902 398 41 1312",
        "form.csv": b"Form: 000-00-0000, SSN 000000000",
        "prose.csv": b"Social Security paid out 123456789 dollars. Assn 123456789. ISSN 123456789",
        "other column.csv": f"name,ssn,barcode\nDoe,,{BARE}".encode(),
        "tax.xlsx": sheet(["Year", "Social Security tax", "Total"], [1990, 12345678, int(BARE)]),
        "map.svg": b'<svg><path d="M 120 45 1024 L120-45-1024z"/><polygon points="120 45 1024"/></svg>',
        "1.hocr": b'<div class="ocr_page" title="bbox 0 120 45 1024">A</div>',
        "plain.eml": mail(),
    }
)
def test_other_figures_hold_nothing(name, data):
    found = screen(io.BytesIO(data), name)
    assert (found.matches, found.unread) == ([], "")


@pytest.mark.slow
@named_files(
    {
        "page.html": inline(CARD),
        "letter.odt": document(**{"Pictures/1_png": CARD}),
        "letter.rtf": rb"{\rtf1{\pict\pngblip\picw900 %b}}" % CARD.hex().encode(),
        "card.eml": mail(attached=CARD, name="card.png"),
        "report.pdf": pdf(PROSE, CARD),
        "stamped.pdf": pdf(PROSE, coded(opened(CARD).crop((0, 0, 900, 1200)), "PNG"), "600 0 0 800 0 0"),
        "revised.pdf": saved_again(pdf("", CARD)),
    }
)
def test_a_pasted_picture_is_read_or_else_holds_its_file(name, data):
    assert (
        "Tesseract" in screen(io.BytesIO(data), name, pasted.PictureReader(Engine("absent", "eng"), 0)).unread
    )
    needs("tesseract")
    found = screen(io.BytesIO(data), name, pasted.PictureReader(Engine("tesseract", "eng"), 0))
    assert ([NUMBER in match for match in found.matches], found.unread) == ([True], "")


@named_files(
    {
        "logo.html": inline(coded(Image.new("L", (300, 100)), "PNG")),
        "logo.pdf": pdf(PROSE, CARD, "90 0 0 20 20 20"),
        "searchable.pdf": pdf(PROSE, CARD, "600 0 0 800 0 0", mode=3),
    }
)
def test_a_logo_or_a_scan_with_its_own_text_needs_no_ocr(name, data):
    assert screen(io.BytesIO(data), name, pasted.PictureReader(Engine("absent", "eng"), 0)).unread == ""


@pytest.mark.slow
def test_a_number_in_a_pasted_picture_or_an_images_description_withholds_its_item(builder):
    needs("tesseract")
    builder.configure(ocr=True)
    (exif := Image.Exif())[270] = f"Deckhand {NUMBER}"
    builder.load(
        files={"1.jpg": coded(drawing(), "JPEG", exif=exif), "1.txt": b"A card", "a.pdf": pdf(PROSE, CARD)}
    )
    holds = {hold["subject"]: NUMBER in hold["matches"][0] for hold in builder.show()["holds"]}
    assert (holds, builder.mentions(ONE)) == ({"1.jpg": True, "a.pdf": True}, [])


@pytest.mark.slow
def test_a_number_on_any_kind_of_scan_withholds_its_item(builder):
    needs("tesseract")
    builder.configure(ocr=True)
    forms = {"jpg": "JPEG", "jp2": "JPEG2000", "png": "PNG", "pdf": "PDF"}
    builder.load(
        files={f"{ending}.{ending}": printed(f"Deckhand {NUMBER}", form) for ending, form in forms.items()}
    )
    builder.load(TWO, {"1.jpg": printed("A schooner", "JPEG"), "scan.pdf": printed("The lighthouse", "PDF")})
    holds = builder.show()["holds"]
    assert [(hold["subject"], hold["matches"]) for hold in holds] == [
        (name, [f"Deckhand [{NUMBER}]"]) for name in ("jp2.txt", "jpg.txt", "pdf_pdf.txt", "png.txt")
    ]
    assert (builder.mentions(ONE), "schooner" in builder.page(TWO), "lighthouse" in builder.page(TWO)) == (
        [],
        True,
        True,
    )


@pytest.mark.slow
@pytest.mark.parametrize("markup", [{"1.alto.xml": ALTO}, {"1.hocr": HOCR}, {"ocr/1.xml": ALTO}], ids=list)
def test_supplied_alto_and_hocr_give_a_page_its_words(builder, markup):
    result = builder.load(files={"1.jpg": jpeg()} | {name: text.encode() for name, text in markup.items()})
    assert codes(result) == ["POSSIBLE_SSN"]
    builder.run("set", ONE, "--clear-ssn")
    assert f"Deckhand {NUMBER}" in builder.page()


def test_a_number_in_the_description_withholds_its_item(builder):
    assert codes(builder.load(mods={"abstract": f"Papers of a deckhand, {NUMBER}."})) == ["POSSIBLE_SSN"]
    assert (builder.mentions(ONE), NUMBER in builder.show()["holds"][0]["matches"][0]) == ([], True)


@pytest.mark.slow
def test_only_the_matches_that_were_shown_are_cleared(builder):
    builder.load(files={"a.txt": f"Part {NUMBER} and part 123-45-6780".encode()})
    [hold] = builder.show()["holds"]
    assert len(hold["matches"]) == 2
    builder.load(files={"b.txt": b"Deckhand 000-12-3456"}, status="PARTIAL")
    builder.run("set", ONE, "--clear-ssn", "--digest", hold["digest"])
    assert ([one["subject"] for one in builder.show()["holds"]], builder.mentions(ONE)) == (["b.txt"], [])
    builder.run("set", ONE, "--clear-ssn", "--digest", hold["digest"], status=2)
    builder.run("set", ONE, "--withdraw=b.txt")
    assert (builder.serving("000-12-3456"), builder.show()["online"]) == ([], True)


def test_a_corrected_text_does_not_release_the_image_that_shows_the_number(builder):
    builder.load(files={"1.tif": tiff(), "1.txt": NUMBER.encode()})
    builder.send(ONE, {"1.txt": b"XXX-XX-XXXX"})
    builder.poll()
    assert builder.mentions(ONE) == []
    builder.send(ONE, {"1.tif": tiff(5)})
    builder.poll()
    assert builder.show()["online"]


@pytest.mark.slow
def test_a_page_that_comes_with_a_text_is_read_for_the_screen_too(builder):
    needs("tesseract")
    builder.configure(ocr=True, tesseract="absent")
    pages = {"1.tif": printed(f"Deckhand {NUMBER}"), "2.jpg": printed(f"Pilot {NUMBER}", "JPEG")}
    result = builder.load(files=pages | {"1.txt": b"To come", "2.xml": ALTO.replace(NUMBER, "Roe").encode()})
    assert (codes(result), builder.mentions(ONE)) == (["OCR_OWED", "PAGES_UNREAD"], [])
    builder.configure(tesseract="tesseract")
    builder.poll()
    matches = [hold["matches"] for hold in builder.show()["holds"]]
    assert (matches, builder.mentions(ONE)) == ([[f"Deckhand [{NUMBER}]"], [f"Pilot [{NUMBER}]"]], [])
    builder.send(ONE, {"1.tif": printed("Deckhand"), "1.txt": b"A transcript"})
    builder.poll()
    builder.run("set", ONE, "--withdraw-page=2")
    builder.run("set", ONE, "--clear-ssn")
    deposits = builder.packages(builder.archive)
    builder.run("flag", ONE)
    assert (builder.poll().counts["pages_made"], builder.packages(builder.archive)) == (0, deposits)
    assert ("A transcript" in builder.page(), builder.serving("Deckhand"), builder.serving(NUMBER)) == (
        True,
        [],
        [],
    )


@pytest.mark.parametrize(
    ("parts", "is_unread"),
    [
        (["__substg1.0_1000001F"], False),
        (["WordDocument"], False),
        (["__substg1.0_10090102"], True),
        (["__substg1.0_1000001F", "__attach_version1.0_#00000000"], True),
    ],
)
def test_outlook_mail_with_an_attachment_or_only_a_compressed_body_is_not_taken_as_read(parts, is_unread):
    entries = b"".join(part.encode("utf-16-le").ljust(128, b"\0") for part in parts)
    data = bytes.fromhex("d0cf11e0a1b11ae1").ljust(512, b"\0") + entries + NUMBER.encode("utf-16-le")
    found = screen(io.BytesIO(data), "a.msg")
    assert (bool(found.unread), len(found.matches)) == (is_unread, 0 if is_unread else 1)


@pytest.mark.slow
def test_an_item_waits_until_its_pages_are_read(builder):
    needs("tesseract")
    builder.configure(ocr=True, tesseract="absent")
    result = builder.load(files={"1.jpg": printed("A schooner", "JPEG")})
    assert (codes(result), builder.mentions(ONE)) == (["OCR_OWED", "PAGES_UNREAD"], [])
    assert "tesseract-ocr" in result.findings("OCR_OWED")[0]["message"]
    builder.configure(tesseract="tesseract")
    builder.poll()
    assert "schooner" in builder.page()


@pytest.mark.parametrize("setting", ["ocr", "ssn_withholds"])
def test_nothing_waits_for_what_was_turned_off_on_purpose(builder, setting):
    builder.configure(ocr=True, tesseract="absent")
    builder.load()
    builder.configure(**{setting: False})
    builder.poll()
    assert builder.show()["online"]


def test_a_download_that_cannot_be_read_waits_for_a_person(builder):
    assert codes(builder.load(files={"scans.zip": zipped("1.jpg", jpeg())})) == ["FILE_UNREAD"]
    assert builder.mentions(ONE) == []
    builder.run("set", ONE, "--accept=FILE_UNREAD")
    assert "scans.zip" in builder.served()


@pytest.mark.slow
def test_the_demo_ends_with_a_site_without_tesseract(builder, monkeypatch):
    monkeypatch.setattr(programs, "installed", lambda settings: set())
    monkeypatch.setattr(demo.builder, "poll", demo.builder.poll.fn)
    monkeypatch.setattr(demo.builder, "start_of_day", demo.builder.start_of_day.fn)
    monkeypatch.setattr(demo, "describe_aggregation", demo.describe_aggregation.fn)
    monkeypatch.setattr(demo, "audit_stored_files", lambda: 0)
    part = demo.BuilderDemo(builder.root)
    builder.configure(**part.settings().model_dump(include={"library", "ocr"}))
    assert part.run().counts["items_online"] == 7


@pytest.mark.slow
def test_an_access_copy_is_read_as_well_as_its_master(builder):
    needs("tesseract")
    builder.configure(ocr=True)
    builder.load(files={"1.tif": printed("Deckhand"), "1.png": CARD})
    assert [hold["matches"] for hold in builder.show()["holds"]] == [[f"Deckhand [{NUMBER}]"]]


@named_files(
    {
        "a.gif": coded(drawing(), "GIF", save_all=True, append_images=[drawing(5)]),
        "a.pgm": coded(drawing(mode="L"), "PPM"),
        "a.dbf": b"\3NAME\0\0\0SSN\0\0\0C\r Doe%b1950" % BARE.encode(),
        "a.ipynb": b'{"image/png": "%b"}' % base64.b64encode(CARD),
    }
)
def test_what_cannot_be_read_is_not_taken_as_read(name, data, tmp_path):
    (tmp_path / name).write_bytes(data)
    with (tmp_path / name).open("rb") as file:
        assert name in screen(file, name, pasted.PictureReader(Engine("absent", "eng"), 0)).unread

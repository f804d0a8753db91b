"""Word boxes come from ALTO or hOCR, say only what the served text says, and make a PDF searchable."""

import io

import pikepdf
import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageStat

from tasks.builder.derivatives.images import Picture
from tasks.builder.derivatives.viewing import scans
from tasks.builder.derivatives.viewing.searchable_pdf import PdfPage, write_pdf
from tasks.builder.derivatives.viewing.served_words import ServedText
from tasks.builder.derivatives.viewing.word_boxes import PageWords, words_in_markup
from tasks.builder.screening import text
from tasks.builder.xml_files import parse_xml
from tests.support.builder import SAMPLES
from tests.support.viewing import alto, letter, texts_of

SIZE = 200, 300
HOCR = b"""<html><body><div class="ocr_page" title="image 'x'; bbox 0 0 400 600"><span class="ocr_line">
<span class="ocrx_word" title="bbox 20 20 60 40; x_wconf 9"><b>Ferry</b></span></span>
<br></div></body></html>"""


def boxed(markup, served=None, size=SIZE):
    found = words_in_markup(markup, size, 300)
    return PageWords.of(found if served is None else ServedText(served).on_its_page(found), size).words


def said(*arguments):
    return " ".join(word[0] for word in boxed(*arguments))


@pytest.mark.parametrize(
    ("markup", "box"),
    [
        (alto("Ferry"), (10, 10, 20, 10)),
        (alto("Ferry", size=(100, 150), unit="mm10"), (20, 20, 40, 20)),
        (alto("Ferry", size=None), (10, 10, 20, 10)),
        (alto("Ferry", size=None, unit="mm10"), (12, 12, 23, 12)),
        (alto("Ferry", size=None, unit="inch1200"), (2, 2, 6, 3)),
        (alto("Ferry").replace(b'xmlns="http://www.loc.gov/standards/alto/ns-v2#"', b""), (10, 10, 20, 10)),
        (alto("Ferry").replace(b'HPOS="10"', b'HPOS="190.4"'), (190, 10, 10, 10)),
        (HOCR, (10, 10, 20, 10)),
    ],
)
def test_boxes_are_in_the_pixels_of_the_image(markup, box):
    assert boxed(markup) == [("Ferry", *box)]


@pytest.mark.parametrize(
    "markup",
    [alto("Ferry", size=(300, 200)), alto("Ferry").replace(b'WIDTH="20"', b'WIDTH="NaN"'), b"", b"<alto/>"],
)
def test_markup_that_does_not_fit_the_image_gives_no_boxes(markup):
    assert boxed(markup) == []


def test_both_halves_of_a_hyphenated_word_have_all_of_it():
    marked = alto("a time", "table").replace(b"</TextLine>", b'<HYP CONTENT="-"/></TextLine>', 1)
    for markup in (alto("a time-", "table"), marked):
        for served in ("a time-\ntable", "a timetable", text.words_of(parse_xml(markup))):
            assert said(markup, served) == "a timetable timetable"
    assert said(alto("1914-", "18")) == "1914- 18"


@pytest.mark.usefixtures("shared")
def test_the_alto_of_kitodo_is_read():
    root = parse_xml(data := (SAMPLES / "other-mets/alto.xml").read_bytes())
    size = tuple(round(float(root.find(".//{*}Page").get(side))) for side in ("WIDTH", "HEIGHT"))
    assert len(boxed(data, text.words_of(root), size)) >= 0.9 * len(root.findall(".//{*}String")) > 0


@pytest.mark.parametrize(
    ("served", "wanted"),
    [
        ("Paid to Smith by Smith today", "Paid to Smith by Smith today"),
        ("Paid to by Smith today", "Paid to by Smith today"),
        ("Paid to [removed] by Smith today", "Paid to [removed] by Smith today"),
        ("Paid to Smyth by Smith today", "Paid to Smyth by Smith today"),
        ("Text not available", ""),
    ],
)
def test_boxes_follow_a_text_that_was_corrected_or_redacted(served, wanted):
    assert said(alto("Paid to Smith by Smith today"), served) == wanted


def test_a_script_without_spaces_has_a_box_for_each_character():
    assert [word[:2] for word in boxed(alto("東京都庁"), "東京 庁")] == [("東", 10), ("京", 15), ("庁", 25)]


WORDS = st.lists(st.sampled_from(["ann", "bob", "cy", "dee", "eve", "flo"]), max_size=6)


@given(WORDS, WORDS)
def test_no_word_has_a_box_more_often_than_the_served_text_has_it(read, served):
    found, whole = words_in_markup(alto(" ".join(read)), SIZE, 300), ServedText(" ".join(served))
    for placed in (whole.on_its_page(found), whole.on_one_of_its_pages(found)):
        words = [word.text for word in placed]
        assert all(words.count(word) <= served.count(word) for word in words)


def pdf_of(pixels, dpi, markup=None, served=""):
    view, files = scans.view_of(Picture(pixels, dpi))
    words = markup and PageWords(*pixels.size, boxed(markup, served, pixels.size))
    write_pdf(
        file := io.BytesIO(), "Zoë (1)", [PdfPage("iv)", view, files[view.picture.name], served, words)]
    )
    return file.getvalue()


def test_a_pdf_has_words_of_any_script_where_they_stand_and_shows_none():
    lines = "Größe ἀρχή Книга", "שלום", "كتاب", "𝔉𐐷 time-", "table"
    data = pdf_of(Image.new("L", SIZE, 200), 100, alto(*lines), "\n".join(lines))
    with pikepdf.open(io.BytesIO(data)) as pdf:
        assert (pdf.check_pdf_syntax(), pdf.docinfo.Title, pdf.pages[0].label) == ([], "Zoë (1)", "iv)")
    [page] = pdf = pypdfium2.PdfDocument(data)
    assert texts_of(pdf) == ["Größe ἀρχή Книга שלום كتاب 𝔉𐐷 timetable"]
    assert page.get_size() == (144, 216)
    assert page.get_textpage().get_text_bounded(29, 202, 43, 208).strip() == "ἀρχή"
    assert page.render(scale=3, grayscale=True).to_pil().convert("L").getextrema() == (200, 200)


def test_words_that_have_no_boxes_can_still_be_found_in_a_pdf():
    assert texts_of(pypdfium2.PdfDocument(pdf_of(Image.new("L", SIZE), 0, None, "A typed\nletter"))) == [
        "A typed letter"
    ]


@pytest.mark.parametrize("mode", ["1", "L", "RGB"])
def test_a_pdf_shows_its_page_at_its_size_and_a_bitonal_one_stays_small(mode):
    pixels = letter((1200, 900))
    pixels = pixels.point(lambda tone: 255 * (tone > 128)) if mode == "1" else pixels.convert(mode)
    [page] = pypdfium2.PdfDocument(data := pdf_of(pixels, 300))
    drawn = page.render(scale=300 / 72).to_pil().convert("L").resize(pixels.size)
    assert ImageStat.Stat(ImageChops.difference(drawn, pixels.convert("L"))).mean[0] < 5
    assert (page.get_size(), len(data) < (15_000 if mode == "1" else 80_000)) == ((288, 216), True)

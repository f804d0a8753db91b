"""Fine scans are read at a smaller size, and turned ones the right way up, with no loss to a user."""

import re
from collections import Counter

import pytest
from lxml import etree
from PIL import Image

from tasks.builder.derivatives import ocr
from tasks.builder.derivatives.images import Picture
from tasks.builder.derivatives.tesseract import Engine
from tasks.builder.settings import BuilderSettings
from tests.support.builder import SAMPLES, needs, opened, printed

pytestmark = pytest.mark.usefixtures("shared")


def read(pixels, dpi):
    needs("tesseract")
    words, alto = ocr.read_page(Picture(pixels, dpi), Engine.of(BuilderSettings(), "eng"), "1.tif")
    return Counter(re.findall(r"\w+", words)), etree.fromstring(alto)


def scan():
    return Image.open(SAMPLES / "scans/phototest.tif").convert("L")


def test_the_words_of_a_fine_scan_are_placed_in_its_own_pixels():
    words, alto = read(scan(), 300)
    fine_words, fine_alto = read(scan().resize((1279, 959), Image.Resampling.LANCZOS), 600)
    assert fine_words == words
    page = fine_alto.find(".//{*}Page")
    assert (page.get("WIDTH"), page.get("HEIGHT")) == ("1279", "959")
    for word, fine_word in zip(alto.iter("{*}String"), fine_alto.iter("{*}String"), strict=True):
        assert int(fine_word.get("VPOS")) == pytest.approx(2 * int(word.get("VPOS")), abs=6)
    first, fine_first = (next(one.iter("{*}String")) for one in (alto, fine_alto))
    for measure in ("HPOS", "WIDTH", "HEIGHT"):
        assert int(fine_first.get(measure)) == pytest.approx(2 * int(first.get(measure)), abs=6)


@pytest.mark.parametrize("claimed", [600, 1200])
def test_a_scan_that_claims_too_many_dots_is_read_at_its_full_size(claimed):
    truth = Counter(re.findall(r"\w+", (SAMPLES / "scans/phototest.gt.txt").read_text()))
    assert read(scan(), claimed)[0] == truth


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_page_is_read_and_its_words_are_placed_in_its_own_pixels(degrees):
    words, alto = read(scan(), 300)
    turned = scan().rotate(degrees, expand=True)
    turned_words, turned_alto = read(turned, 300)
    page = turned_alto.find(".//{*}Page")
    assert (turned_words, int(page.get("WIDTH")), int(page.get("HEIGHT"))) == (words, *turned.size)

    def box(alto):
        x, y, width, height = (int(alto.find(".//{*}String").get(one)) for one in ocr._BOX)
        return x, y, x + width, y + height

    mask = Image.new("L", scan().size)
    mask.paste(255, box(alto))
    assert box(turned_alto) == pytest.approx(mask.rotate(degrees, expand=True).getbbox(), abs=3)


@pytest.mark.parametrize("degrees", [90, 180])
def test_a_turned_card_of_one_line_is_read(degrees):
    assert "6789" in read(opened(printed("Number 123-45-6789")).rotate(degrees, expand=True), 0)[0]


def test_an_upright_page_and_a_blank_one_are_read_once(monkeypatch):
    runs, run = [], Engine.alto_of
    monkeypatch.setattr(Engine, "alto_of", lambda *given, **named: runs.append(1) or run(*given, **named))
    read(scan(), 300)
    read(Image.new("L", (600, 800), "white"), 300)
    assert len(runs) == 2


def test_the_loaded_model_reads_as_the_program_does_whatever_page_came_before(monkeypatch):
    first = read(scan(), 300)
    read(opened(printed("Another page")), 0)
    with monkeypatch.context() as without:
        without.setattr(ocr.programs, "run", lambda *given, **named: pytest.fail("It started the program."))
        assert etree.tostring(read(scan(), 300)[1].find("{*}Layout")) == etree.tostring(
            first[1].find("{*}Layout")
        )
    by_the_program = ocr.read_page(Picture(scan(), 300), Engine("tesseract", "eng"), "1.tif")[0]
    assert Counter(re.findall(r"\w+", by_the_program)) == first[0]

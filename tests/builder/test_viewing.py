"""Pages get tiles, boxes and a searchable PDF, which show only what the web serves of them."""

import io
import json
import os
import wave

import pytest
from PIL import Image, ImageDraw

from tasks.builder.derivatives import images
from tasks.builder.derivatives.viewing import jobs
from tasks.builder.identifiers import key_of
from tasks.builder.web import item_views
from tasks.common.errors import BlockedError
from tasks.items.preservation.working.formats import identify
from tests.support.builder import ONE, SAMPLES, TWO, coded, codes, drawing, jpeg, needs, opened, printed, tiff
from tests.support.library import versions
from tests.support.viewing import (
    alto,
    boxes,
    fetch,
    letter,
    manifest,
    searchable_pdf,
    services,
    texts_of,
    tiled_sizes,
    typed_pdf,
    views,
    whole_page,
)

pytestmark = pytest.mark.slow
BOOK = {"1.tif": tiff(1), "1.alto.xml": alto("Open words"), "2.tif": tiff(2), "2.alto.xml": alto("Secret")}


def words(builder, item=ONE):
    return sorted(" ".join(word[0] for word in page["words"]) for page in boxes(builder, item))


def waiting(builder):
    return [file.relative for file in (builder.resources / ".stackroom/work").walk()]


def test_a_load_tiles_its_masters_as_it_decodes_them_and_later_changes_reuse_the_tiles(builder):
    assert "pages_tiled" not in builder.load(files=BOOK).counts
    assert (tiled_sizes(builder), words(builder)) == ([(200, 300)] * 2, ["Open words", "Secret"])
    assert (texts_of(searchable_pdf(builder)), waiting(builder)) == (["Open words", "Secret"], [])
    assert fetch(builder, manifest(builder)["rendering"][0]["id"]).startswith(b"%PDF")
    folder = builder.web / f"{key_of(ONE).folder}/iiif-pages"
    before = versions(folder)
    builder.run("set", ONE, "--add=MAPS")
    assert versions(folder) == before
    builder.configure(base_url="https://example.org/new/")
    assert "pages_tiled" not in builder.poll().counts
    infos = [json.loads(data) for name, data in views(builder).items() if name.endswith("info.json")]
    assert sorted(info["id"] for info in infos) == sorted(services(builder))
    assert services(builder)[0].startswith("https://example.org/new/")


def test_what_is_withdrawn_replaced_or_closed_loses_its_tiles_boxes_and_page_of_the_pdf(any_builder):
    builder = any_builder
    builder.load(files=BOOK)
    first, second = (service.rpartition("/")[2] for service in services(builder))

    def left():
        folders = {name.split("/")[1] for name in views(builder)} & {first, second}
        return folders, words(builder), texts_of(searchable_pdf(builder))

    builder.run("set", ONE, "--withdraw-page=2")
    assert left() == ({first}, ["Open words"], ["Open words"])
    builder.run("set", ONE, "--restore-page=2")
    assert left() == ({first, second}, ["Open words", "Secret"], ["Open words", "Secret"])
    builder.run("set", ONE, "--withdraw=2.txt")
    assert left() == ({first, second}, ["Open words"], ["Open words", ""])
    builder.load(files={"1.tif": tiff(3)}, status="PARTIAL")
    assert left() == ({second}, [], ["", ""])
    builder.run("set", ONE, "--dark")
    builder.load(TWO, BOOK, mods={"VisibilityRestrictions": "-1"})
    assert (builder.served(), builder.served(TWO), waiting(builder)) == ({}, {}, [])


def test_a_withdrawal_from_a_long_item_does_not_wait_for_its_new_pdf(builder, monkeypatch):
    def disk_is_full(*arguments):
        raise BlockedError("The disk is full.", "Free some.")

    builder.load(files=BOOK)
    with monkeypatch.context() as broken:
        broken.setattr("tasks.builder.web.items._QUICK_PAGES", 1)
        broken.setattr(item_views, "write_pdf", disk_is_full)
        builder.run("set", ONE, "--withdraw-page=2", status=1)
    assert (builder.serving("Secret"), [name for name in views(builder) if name.endswith(".pdf")]) == ([], [])
    builder.poll()
    assert texts_of(searchable_pdf(builder)) == ["Open words"]


@pytest.mark.parametrize("supplied", ["1.jp2", "1.jpg"])
def test_a_redacted_copy_holds_the_item_and_its_tiles_do_not_show_the_master(builder, supplied):
    redacted = (master := letter((900, 1200))).copy()
    ImageDraw.Draw(redacted).rectangle((80, 100, 400, 170), 0)
    copy = images.to_jp2(redacted, 1) if supplied == "1.jp2" else coded(redacted.resize((600, 800)), "JPEG")
    result = builder.load(files={"1.tif": coded(master), supplied: copy})
    assert (codes(result), builder.served()) == (["ALTERED_COPY"], {})
    builder.run("set", ONE, "--accept=ALTERED_COPY")
    drawn = searchable_pdf(builder)[0].render().to_pil()
    for shown in (whole_page(builder, *services(builder)), drawn):
        assert shown.convert("L").resize((90, 120)).crop((10, 12, 38, 15)).getextrema()[1] < 40


def test_a_redacted_copy_that_comes_later_or_beside_a_whole_set_of_others(builder):
    redacted = (master := letter((900, 1200))).copy()
    ImageDraw.Draw(redacted).rectangle((80, 100, 400, 170), 0)
    small = {
        "1.jpg": coded(redacted.resize((600, 800)), "JPEG"),
        "1thm.jpg": coded(redacted.reduce(6), "JPEG"),
    }
    assert (
        codes(builder.load(files={"1.tif": coded(master), "1.jp2": images.to_jp2(redacted, 1), **small}))
        == []
    )
    builder.load(TWO, {"1.jp2": images.to_jp2(master, 1), **small})
    assert (builder.show()["online"], builder.show(TWO)["online"]) == (True, False)


@pytest.mark.parametrize("box", [(0, 0, 900, 900), (45, 60, 855, 1140)])
def test_a_cropped_copy_holds_the_item_since_the_crop_may_hide_something(builder, box):
    copy = (master := letter((900, 1200))).crop(box).reduce(2)
    result = builder.load(files={"1.tif": coded(master), "1.jpg": coded(copy, "JPEG")})
    assert (codes(result), builder.served()) == (["ALTERED_COPY"], {})
    builder.run("set", ONE, "--accept=ALTERED_COPY")
    assert tiled_sizes(builder) == [copy.size]


@pytest.mark.parametrize("is_redacted", [True, False])
def test_a_copy_that_is_made_again_for_being_older_is_compared_first(builder, is_redacted):
    copy = (master := letter((900, 1200))).resize((600, 800))
    if is_redacted:
        ImageDraw.Draw(copy).rectangle((50, 60, 270, 115), 0)
    builder.deliver(files={"1.tif": coded(master), "1.jpg": coded(copy, "JPEG")})
    os.utime(str(builder.inbound / f"{ONE}/1.jpg"), (1e9, 1e9))
    assert (codes(builder.poll()), builder.show()["online"]) == (
        ["ALTERED_COPY"] * is_redacted,
        not is_redacted,
    )


def test_a_supplied_jpeg_that_agrees_with_its_master_zooms_to_the_masters_size(builder):
    master = letter((900, 1200))
    result = builder.load(files={"1.tif": coded(master), "1.jpg": coded(master.resize((600, 800)), "JPEG")})
    assert (codes(result), tiled_sizes(builder)) == ([], [(900, 1200)])


def test_a_redacted_text_keeps_the_words_of_its_alto_off_the_web(builder):
    builder.load(
        files={"1.tif": tiff(), "1.alto.xml": alto("Paid to Smith today"), "1.txt": b"Paid to today"}
    )
    assert words(builder) == texts_of(searchable_pdf(builder)) == ["Paid to today"]
    assert builder.serving("Smith") == []
    builder.load(TWO, {"1.tif": tiff(), "1.alto.xml": alto("Paid to Jones"), "1.txt": b"Paid to\nJones."})
    assert "1.alto.xml" in builder.served(TWO)


def test_a_page_that_came_with_plain_text_gets_boxes_from_our_ocr(builder):
    needs("tesseract")
    builder.configure(ocr=True)
    result = builder.load(
        files={"1.tif": printed("Wages paid to Smith today"), "1.txt": b"Wages paid to today"}
    )
    assert (words(builder), "pages_tiled" in result.counts) == (["Wages paid to today"], False)
    builder.load(files={"1.txt": b"Wages paid to Smyth today"}, status="PARTIAL")
    assert (words(builder), builder.serving("Smith"), waiting(builder)) == (
        ["Wages paid to Smyth today"],
        [],
        [],
    )


def test_lost_tiles_are_made_again_over_several_polls_which_still_take_packages(builder):
    scans = {f"{number}.tif": coded(drawing(number, mode="1"), dpi=(100, 100)) for number in (1, 2, 3)}
    builder.load(files=scans)
    before = set(views(builder))
    (builder.web / f"{key_of(ONE).folder}/iiif-pages").delete_tree()
    builder.configure(tilings_a_poll=2, system_name="Another name")
    result = builder.load(TWO, {"1.jpg": jpeg()})
    assert (result.counts["untiled"], tiled_sizes(builder, TWO)) == (1, [(200, 300)])
    assert (tiled_sizes(builder), "rendering" in manifest(builder)) == ([(200, 300)] * 2 + [None], False)
    assert "untiled" not in builder.poll().counts
    assert (set(views(builder)), searchable_pdf(builder)[2].get_size(), waiting(builder)) == (
        before,
        (144, 216),
        [],
    )


def test_an_item_that_is_closed_while_its_tiles_are_made_gets_none(builder, monkeypatch):
    def close_it_meanwhile(maker, job):
        builder.run("set", ONE, "--dark")  # this would wait for ever if the web folder were locked
        return run(maker, job)

    run = jobs._Maker.run
    monkeypatch.setattr(jobs._Maker, "run", close_it_meanwhile)
    builder.load(files={"1.jpg": jpeg()})
    assert (builder.served(), waiting(builder)) == ({}, [])


def test_a_page_that_cannot_be_tiled_keeps_its_jpeg_and_is_tried_again_when_flagged(builder):
    builder.load(files={"1.tif": tiff()}, mods={"VisibilityRestrictions": "-1"})
    builder.configure(most_pixels=100)
    assert codes(builder.run("set", ONE, "--visibility=public")) == ["NOT_TILED"]
    builder.poll()  # it renews the item's records, and so tries again
    assert (services(builder), "1.jpg" in builder.served(), codes(builder.poll())) == ([None], True, [])
    builder.configure(most_pixels=10**6)
    builder.run("flag", ONE)
    builder.poll()
    assert tiled_sizes(builder) == [(200, 300)]


def test_a_vendors_files_cannot_take_the_place_of_ours(builder):
    builder.load(
        files={"1.tif": tiff(), "iiif-pages/views.json": b"[]", f"iiif-pages/{ONE}.pdf": typed_pdf("x")}
    )
    assert (len(searchable_pdf(builder)), len(manifest(builder)["rendering"])) == (1, 3)
    assert fetch(builder, manifest(builder)["rendering"][0]["id"]) != typed_pdf("x")


def test_a_pdf_gets_pages_with_their_own_text_and_loses_them_with_it(builder):
    builder.load(files={"report.pdf": typed_pdf("First leaf", "Second leaf")})
    labels = [canvas["label"]["none"] for canvas in manifest(builder)["items"]]
    assert (labels, words(builder)) == ([["Page 1"], ["Page 2"]], ["First leaf", "Second leaf"])
    assert (builder.page().count("Second leaf") > 0, "report_pdf.txt" in builder.page()) == (True, False)
    builder.run("set", ONE, "--withdraw=report_pdf.txt")
    assert (tiled_sizes(builder), words(builder), "leaf" in builder.page().replace("leaflet", "")) == (
        [(556, 834)] * 2,
        [],
        False,
    )
    builder.run("set", ONE, "--withdraw=report.pdf")
    assert views(builder) == {}


def test_the_boxes_of_a_turned_page_of_a_pdf_lie_on_its_ink(builder):
    builder.load(files={"report.pdf": typed_pdf("Ferry", turned=90)})
    [(_, x, y, width, height)] = boxes(builder)[0]["words"]
    ink = whole_page(builder, *services(builder)).convert("L").point(lambda tone: tone < 128).getbbox()
    assert ink == pytest.approx((x, y, x + width, y + height), abs=12)


def test_the_pages_of_a_pdf_do_not_bring_back_what_its_supplied_text_leaves_out(builder):
    files = {"a.pdf": typed_pdf("Paid in full to Smith today"), "a_pdf.txt": b"Paid in full to today"}
    builder.load(files=files)
    assert (words(builder), "Smith" in builder.page()) == (["Paid in full to today"], False)


def test_a_scanned_pdf_has_the_boxes_of_its_ocr(builder):
    needs("tesseract")
    builder.configure(ocr=True)
    builder.load(files={"a.pdf": printed("Wages paid today", "PDF", resolution=200)})
    assert (words(builder), tiled_sizes(builder), waiting(builder)) == (
        ["Wages paid today"],
        [(900, 200)],
        [],
    )
    before = views(builder)
    builder.run("set", ONE, "--dark")
    builder.run("set", ONE, "--no-dark")
    assert views(builder) == before


@pytest.mark.parametrize(("pdf_pages", "canvases"), [(2, 1), (3, 4)])
def test_a_pdf_that_is_the_same_book_as_the_scans_gets_no_pages(builder, pdf_pages, canvases):
    builder.load(files={"1.tif": tiff(), "book.pdf": typed_pdf(*"abc"[:pdf_pages])})
    assert len(manifest(builder)["items"]) == canvases


@pytest.mark.usefixtures("shared")
def test_a_manifest_with_scans_chapters_a_pdf_and_a_recording_passes_the_schema(builder):
    import jsonschema

    with wave.open(sound := io.BytesIO(), "wb") as recording:
        recording.setparams((1, 1, 8000, 0, "NONE", ""))
        recording.writeframes(b"\x80\x90" * 6000)
    files = {
        "1.tif": tiff(),
        "a.pdf": typed_pdf(*"abc"),
        "talk.wav": sound.getvalue(),
        "film.mp4": b"no film",
    }
    builder.load(files=files)
    made = manifest(builder)
    jsonschema.Draft7Validator(json.loads((SAMPLES / "schemas/iiif_3_0.json").read_text())).validate(made)
    played = made["items"][-1]
    assert (len(made["items"]), played["duration"]) == (5, 1.5)
    assert played["items"][0]["items"][0]["body"]["type"] == "Sound"
    assert sorted(link["type"] for link in made["rendering"]) == ["Sound", "Text", "Text", "Video"]


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_htj2k_is_valid_and_can_be_tiled_and_audited(builder, mode):
    builder.configure(htj2k=True)
    master = Image.merge("RGB", [letter((1100, 500)), *[Image.new("L", (1100, 500), 90)] * 2]).convert(mode)
    builder.load(files={"1.tif": coded(master)}, mods={"VisibilityRestrictions": "-1"})
    file = builder.folder() / "1.jp2"
    assert identify(file, "1.jp2", file.stat().size)[::2] == ("fmt/1964", "")
    builder.run("set", ONE, "--visibility=public")
    for shown in (opened(file.read_bytes()), whole_page(builder, *services(builder))):
        middle = shown.convert("RGB").getpixel((20, 20))
        assert middle == pytest.approx(master.convert("RGB").getpixel((20, 20)), abs=4)

"""Staff review, publish and withdraw a library's items at the desk."""

import pytest

from tests.support.builder import ONE, TWO, tiff
from tests.support.commands import stackroom
from tests.support.desk import words

ITEM = f"library/{ONE}"


def test_clearing_a_flag_clears_the_matches_that_were_shown(builder, visit):
    builder.load(files={"a.txt": b"Part 000-12-3456 and <b>part</b> 000-12-3457"})
    desk = visit()
    page = desk.page("/item", id=ITEM)
    assert ["<b>part</b>" in words(one) for one in page.xpath("//ul[@class='matches']/li")] == [True, True]
    [form] = page.xpath("//form[.//button='Clear the flag']")
    builder.load(files={"b.txt": b"Deckhand 000-65-4321"}, status="PARTIAL")
    said = desk.submit(
        "/builder/change", id=ITEM, verb="accept", code="POSSIBLE_SSN", shown=form.fields["shown"]
    )
    assert ("cleared for a.txt" in said, "is not online" in said, builder.mentions(ONE)) == (True, True, [])
    assert "Deckhand [000-65-4321]" in desk.read("/item", id=ITEM)


@pytest.mark.slow
def test_an_item_and_its_pages_are_published_and_withdrawn(builder, visit):
    builder.load(files={"1.tif": tiff(1), "2.tif": tiff(2), "2.txt": b"Mary Smith"}, visibility=-1)
    desk = visit()
    assert "It is not online It is private." in desk.read("/item", id=ITEM)
    assert "The item is online" in desk.submit("/builder/change", id=ITEM, verb="publish")
    page = desk.page("/item", id=ITEM)
    assert f"http://localhost:8000/TE/00/00/00/01/{ONE}.html" in page.xpath("//a/@href")
    assert desk.get(page.xpath("//ul[@class='sheet']//img/@src")[0]).headers["content-type"] == "image/jpeg"
    second = page.xpath("//input[@name='file']/@value")[1]
    for verb, is_served in (("withdraw", False), ("restore", True)):
        desk.submit("/builder/change", id=ITEM, verb=verb, file=second)
        assert bool(builder.serving("Mary Smith")) == is_served
    desk.submit("/builder/change", id=ITEM, verb="make-private")
    assert builder.mentions(ONE) == []


def test_a_flagged_document_is_withdrawn_from_its_card(builder, visit):
    builder.load(files={"1.tif": tiff(), "pay.html": b"<p>000-12-3456"})
    desk = visit()
    [form] = desk.page("/item", id=ITEM).xpath("//form[.//button='Withdraw pay.html']")
    desk.submit(
        "/builder/change", id=ITEM, verb="withdraw", file=form.fields["file"], shown=form.fields["shown"]
    )
    assert (builder.serving("000-12-3456"), builder.show()["online"]) == ([], True)


def test_an_item_on_hold_stays_listed_and_stays_offline(builder, visit):
    builder.load(files={"1.txt": b"000-12-3456"}, title="Payroll")
    builder.deliver(files={"1.tif": b""})
    builder.poll()
    stackroom("items", "hold", ITEM)
    desk = visit()
    listed = desk.page("/builder")
    assert "Payroll on hold" in words(listed)
    assert "on hold" in desk.submit("/builder/change", id=ITEM, verb="accept", code="POSSIBLE_SSN")
    assert builder.mentions(ONE) == []
    said = desk.submit("/builder/retry", package=listed.xpath("//button[@name='package']/@value")[0])
    assert ("is on hold, so it waits" in said, "The next poll takes" in said) == (True, False)


def test_no_restart_is_offered_or_hides_a_refusal(builder, visit):
    builder.load()
    builder.deliver(TWO, {"1.tif": b""})
    builder.poll()
    desk = visit()
    for item in (ONE, TWO):
        page = desk.page("/item", id=f"library/{item}")
        assert (page.xpath("//button[.='Restart']"), "delay_alert" in words(page)) == ([], False)
    assert f"Its package {TWO} was refused" in words(page)
    stackroom("items", "restart", f"library/{TWO}")
    assert len(stackroom("items", "list", "--failed=loaded", "--json").summary) == 1
    mark = desk.page("/builder").xpath("//button[.='Dismiss']/@value")
    assert "No package" in desk.submit("/builder/dismiss", package=mark, back="/builder")
    assert builder.packages(builder.failures) == [TWO]


def test_search_finds_an_item_as_people_write_it(builder, visit):
    builder.load(files={}, title="Harbour charts")
    builder.load(TWO, {})
    desk = visit()
    for text in ("TE00000001/00001", "te00000001:00001", "harbour chart"):
        found = desk.read("/items", search=text)
        assert (ONE in found, TWO in found) == (True, False)


@pytest.mark.slow
def test_a_sheet_that_is_left_in_inbound_is_listed_until_it_goes(builder, visit):
    builder.send("week1", {"metadata.csv": b"file,title\n<b>lost,Log"})
    builder.poll()
    desk = visit()
    assert "1 sheet: rows or files are left in inbound" in desk.read("/")
    assert "There is no <b>lost, or it is empty. week1/metadata.csv, row 2" in desk.read("/builder")
    (builder.inbound / "week1/metadata.csv").delete()
    assert "left in inbound" not in desk.read("/") + desk.read("/builder")


@pytest.mark.slow
def test_a_page_that_was_not_sent_again_is_withdrawn_from_its_card(builder, visit):
    builder.configure(ocr=False)
    for more in ({"a/2.tif": tiff(2)}, {}):
        builder.send("batch", {"metadata.csv": b"folder,title\na,Log", "a/1.tif": tiff(1), **more})
        builder.poll()
    desk, item = visit(), "library/ITEM000001_00001"
    [form] = desk.page("/item", id=item).xpath("//form[.//button='Withdraw the page']")
    assert "The item is online" in desk.submit(
        "/builder/change", id=item, verb="withdraw", file=form.fields["file"]
    )

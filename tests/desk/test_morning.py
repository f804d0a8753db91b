"""A librarian's morning, in Chromium, against `stackroom desk`."""

import re
import signal

import pytest
from playwright.sync_api import expect

from tasks.newspapers import sample
from tests.support.commands import finish, start
from tests.support.deciding import waiting
from tests.support.items import items
from tests.support.library import Library, contents, pages, sips

pytestmark = pytest.mark.slow

BUGLE = "newspaper/20210305_HBU_parent_grouping_ED1__The_Harbour_Bugle"


@pytest.fixture
def address():
    process = start("desk", "--port=0")
    try:
        yield re.search(r"http://[\d.:]+\d", process.stderr.readline())[0]
    finally:
        process.send_signal(signal.SIGTERM)
        finish(process)


def tab_to(page, text):
    for _ in range(80):
        page.keyboard.press("Tab")
        if text in page.evaluate("(document.activeElement.labels?.[0] ?? document.activeElement).innerText"):
            return
    pytest.fail(f"The keyboard does not reach {text}.")


def test_the_mornings_work(disk, browser, address):
    library = Library(disk)
    library.spreadsheet.delete()
    sample.write_sample(disk)
    library.run(f"--supplements={disk / 'supplements.json'}")
    sources = contents(library.ftp), contents(library.sorted)
    page, asked, complaints = browser.new_page(viewport={"width": 1280, "height": 800}), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    page.goto(address)
    for link in ("1 issue: missing pages", "The Harbour Bugle, 5 March 2021"):
        tab_to(page, link)
        with page.expect_navigation():
            page.keyboard.press("Enter")
    tiles = page.locator(".sheet li")
    expect(tiles.locator("b")).to_have_text([str(number) for number in range(1, 13)])
    expect(tiles.nth(6)).to_contain_text("Missing")
    expect(tiles.first.locator("img")).to_have_js_property("naturalHeight", 420)
    assert (
        page.request.get(address + tiles.first.locator("a").get_attribute("href")).body()
        == sources[0]["HBUED1-20210305-001.pdf"]
    )
    tab_to(page, "Why")
    page.keyboard.type("The publisher never printed it")
    tab_to(page, "Your name")
    page.keyboard.type("Mere Tūī")
    tab_to(page, "Accept the gap")
    page.keyboard.press("Enter")

    expect(page.get_by_role("status")).to_contain_text(f"Ready for Rosetta: {BUGLE}")
    sip = sips(library.ready)[BUGLE]
    assert (len(sip.order), sip.state["decisions"][0]["by"]) == (11, "Mere Tūī")

    page.set_viewport_size({"width": 360, "height": 740})
    page.get_by_role("link", name="Back to today").click()
    expect(page.get_by_text("missing pages")).to_have_count(0)
    page.get_by_role("link", name="two versions of a page").click()
    page.get_by_role("link", name="Garden Monthly").click()
    question = page.locator(".question")
    left, right = (picture.bounding_box() for picture in question.locator("img").all())
    assert (left["y"], left["x"] < right["x"]) == (right["y"], True)
    expect(question.get_by_label("Your name")).to_have_value("Mere Tūī")
    question.get_by_role("radio", name="DUPLICATE-0").check()
    question.get_by_label("Why").fill("The corrected cover")
    question.get_by_role("button", name="Use this version").click()
    expect(page.get_by_role("status")).to_contain_text("Ready for Rosetta: magazine/20210305_GDM")
    page.get_by_text("Undo", exact=True).click()
    page.locator("[action='/undo']").get_by_label("Why").fill("Wrong one")
    page.locator("[action='/undo']").get_by_label("submission job is paused").check()
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("In review: duplicate-files/")

    for path in ("/", "/builder", "/exports", "/components", "/items", "/item?id=newspapers/20210305/VCN"):
        page.goto(address + path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    assert (contents(library.ftp), contents(library.sorted)) == sources
    assert ([url for url in asked if not url.startswith(address)], complaints) == ([], [])


def test_a_group_is_put_on_hold_after_a_preview(library, browser, address):
    for day in ("20210301", "20210302", "20210303"):
        library.deliver(pages(1, 3, day=day))
    library.run()
    page = browser.new_page()
    page.goto(address)
    page.get_by_role("link", name="3 issues: missing pages").click()
    page.get_by_role("checkbox", name="2 March").uncheck()
    page.get_by_label("Why").fill("Asked the publisher")
    page.get_by_label("Your name").fill("Ana")
    page.get_by_role("button", name="Put on hold").click()
    page.get_by_role("button", name="Hold them").click()
    expect(page.get_by_role("status")).to_contain_text("2 Items put on hold")
    expect(page.get_by_role("heading", level=1)).to_have_text("1 issue: missing pages")
    last = items("show", "newspapers/20210301/HBU")["history"][-1]
    assert (last["name"], last["agent"], last["report"]) == ("held", "Ana", {"note": "Asked the publisher"})
    assert list(waiting()) == ["newspapers/20210302/HBU"]


def test_signing_in_and_settling_a_group_on_a_phone_with_large_text(library, browser, visit, monkeypatch):
    monkeypatch.setenv("STACKROOM_DESK__PASSWORDS__MERE", "correct horse battery")
    library.deliver([*pages(1, 2, 30), *pages(1, 3, day="20210306"), "page  two.pdf"])
    library.run()
    page, address = browser.new_page(viewport={"width": 360, "height": 740}), str(visit().base_url)
    page.context.new_cdp_session(page).send("Page.setFontSizes", {"fontSizes": {"standard": 32}})

    def fits():
        return page.evaluate(
            "[document.documentElement.scrollWidth, getComputedStyle(document.body).fontSize]"
        )

    page.goto(address)
    assert fits() == [360, "32px"]
    page.get_by_label("Name").fill("Mere")
    page.get_by_label("Password").fill("correct horse battery")
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name="2 issues: missing pages").click()
    expect(page.get_by_role("checkbox", name="5 March")).not_to_be_checked()
    page.get_by_label("Why").fill("Never printed")
    page.get_by_role("button", name="Accept the gap").click()
    expect(page.get_by_role("status")).to_contain_text("1 of 1 issue reached ready")
    assert fits() == [360, "32px"]
    for path in ("/", "/builder", "/exports", "/components", "/items", "/item?id=newspapers/20210305/HBU"):
        page.goto(address + path)
        assert fits() == [360, "32px"], path
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("status")).to_have_text("You are signed out.")
    page.goto(address + "/items.csv")
    expect(page.get_by_role("heading")).to_have_text("Sign in")

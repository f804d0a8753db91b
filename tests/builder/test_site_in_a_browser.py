"""A reader's visit, in Chromium, against `stackroom builder serve`."""

import io
import re

import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from tasks.builder.identifiers import key_of
from tests.support.browser import accessibility_findings
from tests.support.builder import ONE, TWO, coded, jpeg
from tests.support.servers import wait_until
from tests.support.site import served

SIZE, WORD = (2500, 3301), (2200, 3100, 200, 40)
ALTO = """<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#"><Description><MeasurementUnit>pixel</MeasurementUnit>
</Description><Layout><Page WIDTH="{}" HEIGHT="{}"><PrintSpace><TextBlock><TextLine>
<String CONTENT="Schooner," HPOS="{}" VPOS="{}" WIDTH="{}" HEIGHT="{}"/>
</TextLine></TextBlock></PrintSpace></Page></Layout></alto>"""


def newsprint():
    """A large page with a blue box where its one word is."""
    page, (left, top, width, height) = Image.new("RGB", SIZE, "white"), WORD
    ImageDraw.Draw(page).rectangle((left, top, left + width, top + height), "blue")
    return coded(page, compression="tiff_deflate")


@pytest.fixture
def site(builder):
    builder.configure(
        base_url="https://example.org/old/maps/", jp2_layers=1, colour="gold", accent_colour="pink"
    )
    files = {"1.jpg": jpeg(1), "2.tif": newsprint(), "2.alto.xml": ALTO.format(*SIZE, *WORD).encode()}
    mods = {"genre": "newspaper", "originInfo/dateIssued": "1896-03-07", "subject/topic": "Ships"}
    builder.deliver(ONE, files | {"3.jpg": jpeg(3)}, "The Packet", aggregations=["NEWS"], mods=mods)
    builder.deliver(TWO, {"talk.mp3": b"ID3" + bytes(range(200))}, "A talk")
    builder.poll()
    builder.run("feeds")
    with served(builder) as address:
        yield address


def watched(browser, site, **options):
    """A page, and the list of what went wrong on it."""
    page, faults = browser.new_page(**options), []
    page.on("request", lambda request: request.url.startswith((site, "data:")) or faults.append(request.url))
    page.on("response", lambda answer: answer.status < 400 or faults.append(answer.url))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: message.type != "error" or faults.append(message.text))
    return page, faults


def is_blue_under(page, mark):
    box = mark.bounding_box()
    shot = Image.open(io.BytesIO(page.screenshot(style=".match { display: none }")))
    red, _, blue, *_ = shot.getpixel((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2))
    return red < 60 and blue > 200


def test_a_search_leads_to_the_word_on_its_page_which_zooms_and_turns(browser, site):
    page, faults = watched(browser, site, viewport={"width": 1200, "height": 800})
    page.goto(site)
    page.get_by_role("searchbox").fill("schooner")
    page.keyboard.press("Enter")
    page.locator("main a[href*='#page-2']").first.click()
    expect(mark := page.locator(".match")).to_have_count(1)
    whole = mark.bounding_box()["width"]

    with page.expect_response(re.compile(r"/2048,3072,452,229/452,229/0/default.jpg")):
        page.get_by_role("button", name="Next", exact=True).click()
    wait_until(lambda: is_blue_under(page, mark), 30)
    legible = mark.bounding_box()
    page.mouse.move(legible["x"], legible["y"])
    page.mouse.wheel(0, -120)
    wait_until(lambda: mark.bounding_box()["width"] > 1.2 * legible["width"] > 2.4 * whole, 30)

    page.locator(".viewer").focus()
    page.keyboard.press("ArrowRight")
    assert page.url.endswith("#page-2")
    page.keyboard.press("PageDown")
    expect(page.locator(".strip [aria-current]")).to_have_attribute("href", "#page-3")
    expect(page.locator(".leaflet-image-layer")).to_have_attribute("src", re.compile("/3.jpg$"))
    before = page.locator(".leaflet-image-layer").bounding_box()["width"]
    page.keyboard.press("+")
    wait_until(lambda: page.locator(".leaflet-image-layer").bounding_box()["width"] > 1.2 * before, 30)
    page.locator(".strip a").first.click()
    assert (page.url, faults) == (f"{site}{key_of(ONE).page}?q=schooner#page-1", [])


def test_every_kind_of_page_suits_a_phone_and_a_screen_reader(browser, site):
    phone = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
    page, faults = watched(browser, site, **phone, bypass_csp=True)
    paths = ["", "collections/news.html", "all_all.html", "search.html?q=schooner", key_of(TWO).page]
    paths += [f"browse/{name}.html" for name in ("collections", "subjects", "serials/TE00000001")]
    for number, path in enumerate([*paths, f"{key_of(ONE).page}?q=schooner#page-2"]):
        page.emulate_media(color_scheme="dark" if number % 2 else "light")
        page.goto(site + path, wait_until="networkidle")
        assert (accessibility_findings(page), page.evaluate("document.documentElement.scrollWidth")) == (
            [],
            360,
        ), path

    touch, box = page.context.new_cdp_session(page), page.locator(".viewer").bounding_box()
    middle = box["y"] + box["height"] / 2

    def move(*fingers):
        for step, kind in enumerate(("touchStart", "touchMove", "touchMove", "touchMove")):
            points = [{"x": start + step * (end - start) / 3, "y": middle} for start, end in fingers]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            page.wait_for_timeout(30)
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    move((300, 60))
    expect(page).to_have_url(re.compile("#page-3$"))
    move((60, 300))
    expect(page).to_have_url(re.compile("#page-2$"))
    with page.expect_response(re.compile(r",1024,1024/1024,1024/0/default.jpg")):
        move((160, 20), (200, 340))
    assert faults == []

"""A page's tiles are a static IIIF image service, which covers the page and opens in OpenSeadragon."""

import itertools
import json
import math
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from tasks.builder.derivatives import images
from tasks.builder.derivatives.images import likeness, tiles
from tasks.builder.mets.contents import Chapter
from tasks.builder.web import iiif
from tests.support.browser import from_npm
from tests.support.builder import SAMPLES, coded, opened
from tests.support.viewing import letter, manifest

LENGTHS = st.integers(1, 20_000) | st.sampled_from([1, 1023, 1024, 1025, 2047, 2048, 2049, 4096, 4097])


@given(LENGTHS, LENGTHS)
@example(1024, 1024)
def test_each_level_covers_the_page_once_and_the_last_is_one_tile(width, height):
    found, factors = list(tiles.tiles_of((width, height))), tiles.scale_factors((width, height))
    for factor in factors:
        covered = 0
        for path, _, (left, top, right, bottom) in (tile for tile in found if tile.factor == factor):
            region, size = path.split("/")[:2]
            x, y, across, down = (0, 0, width, height) if region == "full" else map(int, region.split(","))
            assert (x, y) == (left * factor, top * factor)
            assert (x + across <= width, y + down <= height) == (True, True)
            assert size == f"{right - left},{bottom - top}" == f"{-(-across // factor)},{-(-down // factor)}"
            assert max(right - left, bottom - top) <= tiles.SIDE
            covered += across * down
        assert covered == width * height
    [size] = tiles.info("", (width, height))["sizes"]
    whole = [tile.path for tile in found if tile.path.startswith("full/")]
    assert whole == [f"full/{size['width']},{size['height']}/0/default.jpg"] == [found[-1].path]


def test_each_tile_shows_its_own_part_of_the_page():
    page = Image.linear_gradient("L").rotate(30).resize((2051, 1030))
    files = tiles.cut(page)
    assert list(files) == tiles.service_files(page.size)
    for path, factor, box in tiles.tiles_of(page.size):
        tile, wanted = opened(files[path]), page.reduce(factor).crop(box)
        middle = tile.width // 2, tile.height // 2
        assert (tile.size, tile.getpixel(middle)) == (
            wanted.size,
            pytest.approx(wanted.getpixel(middle), abs=4),
        )


def agrees(copy, original):
    return likeness.show_the_same(opened(coded(copy, "JPEG")), images.shrunk(original, copy.size))


def test_a_copy_may_be_sharpened_or_brightened_but_no_word_may_be_covered_or_smeared():
    copy, word = (page := letter()).resize((630, 900)), (85, 48, 150, 78)
    sharp, bright = copy.filter(ImageFilter.UnsharpMask()), ImageEnhance.Brightness(copy).enhance(1.1)
    assert [agrees(one, page) for one in (copy, sharp, bright)] == [True] * 3
    for cover in (0, 128, 240, copy.crop(word).filter(ImageFilter.GaussianBlur(8))):
        (redacted := copy.copy()).paste(cover, word)
        assert not agrees(redacted, page)
    assert not agrees(copy.rotate(180), page)


@pytest.mark.slow
@pytest.mark.usefixtures("shared")
def test_a_jpeg_that_sobekcm_made_agrees_with_its_jpeg_2000():
    folder = SAMPLES / "scans/sobekcm-derivatives"
    copy, original = (Image.open(folder / name).convert("L") for name in ("00566.jpg", "00566.jp2"))
    assert agrees(copy, original)
    ImageDraw.Draw(copy).rectangle((300, 600, 350, 615), "black")
    assert not agrees(copy, original)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


_LOAD_EVERY_TILE = """async (address) => {
  const viewer = OpenSeadragon({element: document.body.appendChild(document.createElement("div")),
    showNavigationControl: false, drawer: "canvas"});
  viewer.element.style.cssText = "width: 400px; height: 400px";
  const drawn = new Promise((done, fail) => {
    viewer.addHandler("tile-loaded", done);
    viewer.addHandler("tile-load-failed", (event) => fail(new Error(event.message)));
    viewer.addHandler("open-failed", (event) => fail(new Error(event.message)));
  });
  viewer.open(address + "/info.json");
  await drawn;
  const source = viewer.world.getItemAt(0).source, loaded = [];
  for (let level = 0; level <= source.maxLevel; level++) {
    const count = source.getNumTiles(level);
    for (let x = 0; x < count.x; x++) for (let y = 0; y < count.y; y++) {
      const image = new Image(), wanted = source.getTileBounds(level, x, y, true);
      image.src = source.getTileUrl(level, x, y);
      await image.decode();
      loaded.push([image.width - wanted.width, image.height - wanted.height]);
    }
  }
  viewer.destroy();
  return loaded;
}"""


@pytest.mark.slow
def test_openseadragon_finds_every_tile_of_the_manifests_services(builder, browser):
    sizes = [(200, 300), (1024, 1024), (1025, 7), (1024, 2048), (2049, 1023), (131, 4099)]
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=str(builder.root)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    site, page, missing = f"http://127.0.0.1:{server.server_port}/web/", browser.new_page(), []
    try:
        builder.configure(base_url=site, htj2k=True)
        builder.load(files={f"{at}.tif": coded(Image.new("L", size, at)) for at, size in enumerate(sizes)})
        page.goto(f"{site}style.css")
        page.on("response", lambda reply: reply.ok or "favicon" in reply.url or missing.append(reply.url))
        page.add_script_tag(path=from_npm("openseadragon/build/openseadragon/openseadragon.min.js"))
        for canvas, size in zip(manifest(builder)["items"], sizes, strict=True):
            [service] = canvas["items"][0]["items"][0]["body"]["service"]
            assert json.loads(page.request.get(f"{service['id']}/info.json").body())["id"] == service["id"]
            errors = page.evaluate(_LOAD_EVERY_TILE, service["id"])
            assert (len(errors), (canvas["width"], canvas["height"])) == (
                len(list(tiles.tiles_of(size))),
                size,
            )
            assert max(math.fabs(error) for pair in errors for error in pair) < 1
        assert missing == []
    finally:
        page.close()
        server.shutdown()
        server.server_close()


def test_a_manifests_ranges_nest_in_page_order_and_leave_out_pages_that_have_no_canvas():
    def outline(node):
        is_range = node["type"] == "Range"
        return (*node["label"]["none"], *map(outline, node["items"])) if is_range else int(node["id"][-1])

    book = Chapter("Book", (1, 2, 3, 4, 5), (Chapter("One", (2, 3)), Chapter("Gone", (4,))))
    [(_, found)] = iiif._ranges("", [book], {1, 2, 3, 5}, itertools.count(1))
    assert outline(found) == ("Book", 1, ("One", 2, 3), 5)

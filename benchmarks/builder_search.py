"""The site's search in Chromium, and what its index adds to a command, with 100,000 pages of newsprint.

The items are made up: they have their rows and their entries in the index, and all share one thumbnail.
"""

import itertools
import shutil
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Browser, sync_playwright

from benchmarks.builder_library import GrowingLibrary
from benchmarks.measure import Measured, in_turn
from benchmarks.newsprint import Newsprint
from benchmarks.static_server import Served, serving
from benchmarks.table import Options, Row
from tasks.builder.catalogue.volume import Volume
from tasks.builder.identifiers import Key
from tasks.builder.web.search.entries import Text
from tasks.builder.web.search.words import on_one_line

PAGES_AN_ITEM = 10
_THUMBNAIL = "1thm.jpg"
_FIRST_RESULTS = """() => new Promise(done => {
    const list = document.getElementById("search-results");
    const look = () => list.getAttribute("aria-busy") === "false" && done(performance.now());
    new MutationObserver(look).observe(list, {attributes: true});
    look();
})"""


def pages_of(newsprint: Newsprint, library: GrowingLibrary, volume: Volume) -> list[Text]:
    thumbnail = library.web / volume.key.folder / _THUMBNAIL
    thumbnail.parent.mkdir(parents=True)
    thumbnail.symlink_to(library.web / Key("BE00000000", "00001").folder / _THUMBNAIL)
    numbers = range(1, PAGES_AN_ITEM + 1)
    return [Text(on_one_line(newsprint.page()), page, f"Page {page}", _THUMBNAIL) for page in numbers]


def queries(words: list[str]) -> dict[str, dict[str, str]]:
    return {
        "the commonest word": {"q": words[0]},
        "a rare word": {"q": words[20_000]},
        "three common words": {"q": " ".join(words[:3])},
        "four words": {"q": " ".join(words[rank] for rank in (10, 60, 200, 900))},
        "a title's word and a page's": {"q": f"harbour {words[300]}"},
        "a common phrase": {"q": f'"{words[1]} {words[0]}"'},
        "a phrase of three": {"q": f'"{words[20]} {words[0]} {words[30]}"'},
        "a prefix": {"q": f"{words[150][:3]}*"},
        "filters": {"q": f"{words[0]} {words[100]}", "collection": "c1", "year": "1860-1930", "type": "book"},
    }


def first_results(browser: Browser, served: Served, query: dict[str, str]) -> Measured:
    """The time from asking for the page, with an empty cache, and all that was sent, thumbnails included."""
    with browser.new_context() as context:
        page = context.new_page()
        served.sizes.clear()
        page.goto(f"{served.address}search.html?{urlencode(query)}", wait_until="domcontentloaded")
        milliseconds = page.evaluate(_FIRST_RESULTS)
        page.wait_for_function("[...document.images].every(one => one.complete || one.y > innerHeight)")
        status = page.inner_text("#search-status")
    if "item" not in status and "Nothing was found" not in status:
        raise SystemExit(f"The search for {query} failed: {status}")
    return Measured(milliseconds / 1000, sum(served.sizes) / 10**6, status)


def searches(web: Path, words: list[str], pages: int, options: Options) -> Iterator[Row]:
    if not (chromium := shutil.which("chromium")):
        raise SystemExit("This needs Chromium.")
    kinds = dict(itertools.islice(queries(words).items(), options.size(len(queries(words)), 2)))
    with sync_playwright() as playwright, serving(web) as served:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        runs = (partial(first_results, browser, served, query) for query in kinds.values())
        results = in_turn(options.at_least(3), *runs)
    for kind, result in zip(kinds, results, strict=True):
        what = f"Searching {pages:,} pages for {kind}; {result.megabytes:.2f} MB are sent"
        yield Row(what, result.seconds, "one second", 1, 1)


def rows(root: Path, options: Options) -> Iterator[Row]:
    newsprint, library, loads, builds = Newsprint(), GrowingLibrary(root), [], []
    library.load()
    sizes = options.size(10_000, 20), options.size(100_000, 200)
    for pages in sizes:
        builds.append(library.grow_to(pages // PAGES_AN_ITEM, partial(pages_of, newsprint, library)))
        texts = (
            [newsprint.page() for _ in range(options.size(PAGES_AN_ITEM, 1))]
            for _ in range(options.at_least(7))
        )
        loads.append(list(map(library.load, texts)))
    yield from searches(library.web, newsprint.words, sizes[1], options)
    few, many = ([load.seconds for load in some] for some in loads)
    what, peak = f"Adding an item to {sizes[1]:,} pages", max(load.megabytes for load in loads[1])
    yield Row(what, statistics.median(many), "a tenth as many", statistics.median(few), 2, peak)
    withdrawal = library.run("set", "MA00000001_00001", "--visibility=private")
    yield Row(
        "Withdrawing one from a full segment",
        withdrawal.seconds,
        "adding one",
        statistics.median(many),
        megabytes=withdrawal.megabytes,
    )
    updates = [*builds[0], *builds[1]]
    yield Row(f"Indexing {sizes[1]:,} pages", sum(updates), "a tenth as many", sum(builds[0]), 20)
    yield Row("its longest merge", max(updates), "a tenth as many", max(builds[0]))

"""The search page, in Chromium, from a plain static server and under a base path."""

import random
import sys
import unicodedata
from collections import Counter
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from benchmarks.static_server import serving
from tasks.builder.web.search import index, postings, segments
from tasks.builder.web.search.entries import PackedEntry, SearchEntry, Text
from tasks.builder.web.search.words import on_one_line, words_of
from tests.builder.test_search_index import pages
from tests.support import PROJECT
from tests.support.browser import accessibility_findings
from tests.support.builder import ONE, THREE, TWO, jpeg
from tests.support.site_search import SearchPage

pytestmark = pytest.mark.slow

WORDS_JS = PROJECT / "tasks/builder/web/static/words.js"
MARKUP = "<img src=x onerror=alert(1)> & co"


@pytest.fixture
def site(builder, browser):
    with serving(str(builder.root)) as served, browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield SearchPage(page, f"{served.address}web/")
        assert errors == []


def test_python_and_the_browser_split_and_fold_words_alike(site):
    known = [chr(code) for code in range(sys.maxunicode) if unicodedata.category(chr(code)) not in "Cn Cs Co"]
    known = [one for one in known if ord(one) < 0x20100 or ord(one) > 0x2F800]
    tricky = [*"aAΣςßİ'\u2019-¬\u2e17\u00ad \t\r\n\u0301\u0364東ｶﾞ\u1100\u1161\u0640ا½", "-\n", "x" * 39]  # noqa: RUF001
    chance = random.Random(1)
    texts = [" ".join(known[start : start + 50]) for start in range(0, len(known), 50)]
    texts += [
        "".join(chance.choice(chance.choice([tricky, tricky, known])) for _ in range(12)) for _ in range(8000)
    ]
    site.page.add_script_tag(path=WORDS_JS)
    theirs = site.page.evaluate(
        "all => all.split('\\0\\0').map(text => stackroomWords.split(text).join(' ')).join('|')",
        "\0\0".join(texts := [one.replace("\0", "") for one in texts]),
    )
    ours = (" ".join(words_of(text)) for text in texts)
    assert [
        text for text, one, other in zip(texts, ours, theirs.split("|"), strict=True) if one != other
    ] == []


def test_the_matcher_knows_the_words_of_a_query_as_they_are_printed(site):
    printed = "Har-\nbour, bour STRAẞE. l'été (Minutes) main 京都 東京都 — today har"
    site.page.add_script_tag(path=WORDS_JS)
    marked = site.page.evaluate(
        "([query, words]) => words.filter(stackroomWords.matcher(query))",
        ['harbour "strasse ete" min* 東京 to-day', printed.split(" ")],
    )
    assert " ".join(marked) == "Har-\nbour, STRAẞE. l'été (Minutes) 東京都 today"


def test_a_reader_finds_pages_and_pictures(builder, site):
    builder.poll()
    assert (site.search(), site.status) == ([], "Nothing has been published yet.")
    texts = "A great flood", f"The har-\nbour board met to-\nday. {MARKUP}", "A board by the harbour; 東京都"
    builder.deliver(
        ONE, pages(*texts), "Gazette", aggregations=["NEWS"], mods={"originInfo/dateIssued": "1914"}
    )
    photograph = {
        "typeOfResource": "still image",
        "originInfo/dateIssued": "c. 1921",
        "name/namePart": "Müller",
    }
    builder.deliver(TWO, {"a #1.jpg": jpeg()}, f"Harbour {MARKUP}", aggregations=["VIEWS"], mods=photograph)
    builder.deliver(THREE, pages("Harbour dues"), "Undated")
    builder.poll()
    builder.run("aggregation", "news", "--name", MARKUP, "--parents", "local")

    assert site.search("HARBOUR") == [(TWO, 0), (ONE, 2), (THREE, 1)]
    assert site.status == "3 items, with matches on 3 pages"
    assert site.page.locator("mark").all_inner_texts() == ["Harbour", "harbour", "Harbour"]
    assert site.page.inner_text("main").count(MARKUP) == 3
    site.page.wait_for_function("[...document.querySelectorAll('main img')].every(one => one.naturalWidth)")
    assert accessibility_findings(site.page) == []
    site.page.get_by_text("1 more page in this item").press("Enter")
    assert (ONE, 3) in site.links()
    with site.page.expect_navigation():
        site.page.keyboard.press("Enter")
    assert site.page.url == f"{site.address}TE/00/00/00/01/{ONE}.html?q=HARBOUR#page-3"

    for query, filters, expected in [
        ("\u201charbour board\u201d", {}, [(ONE, 2)]),
        ("gazette flood", {}, [(ONE, 1)]),
        ("flood dues", {}, []),
        ("muller", {}, [(TWO, 0)]),
        ("flo* constructor*", {}, []),
        ("flo*", {}, [(ONE, 1)]),
        ("to-day", {}, [(ONE, 2)]),
        ("京都", {}, [(ONE, 3)]),
        ("都京", {}, []),
        (THREE, {}, [(THREE, 0)]),
        ("harbour", {"collection": "local"}, [(ONE, 2)]),
        ("harbour", {"collection": "gone"}, []),
        ("harbour", {"year": "1914-18"}, [(ONE, 2)]),
        ("harbour", {"year": "1920s"}, [(TWO, 0)]),
        ("harbour", {"year": "-1921", "type": "Book"}, [(ONE, 2)]),
        ("", {"type": "photograph"}, [(TWO, 0)]),
    ]:
        assert site.search(query, **filters) == expected, (query, filters)
        assert site.status.startswith("1 item" if expected else "Nothing was found")
    assert (site.search("harbour", year="soon"), site.status[:11]) == ([], "Give a year")

    site.search("harbour")
    site.page.select_option("#search-form [name=collection]", "views")
    assert (site.links(), site.page.url.partition("?")[2]) == ([(TWO, 0)], "q=harbour&collection=views")
    site.page.go_back()
    assert len(site.links()) == 3
    site.page.goto(f"file://{builder.web}/search.html?q=harbour")
    assert "stackroom builder serve" in site.status


def test_a_search_begins_again_if_the_library_changes_under_it(builder, site):
    builder.load(ONE, pages("Harbour"))
    builder.load(TWO, pages("Harbour"))
    older = (builder.web / "search/index.json").read_bytes()
    builder.run("set", ONE, "--dark")
    site.page.route("**/index.json", lambda route: route.fulfill(body=older), times=1)
    assert site.search("harbour") == [(TWO, 1)]
    site.page.route("**/*.gz", lambda route: route.abort())
    assert (site.search("harbour"), site.status[:30]) == ([], "The search could not be loaded")


def has(words, clause):
    wanted = clause.strip('"*')
    return f" {wanted}{'' if clause.endswith('*') else ' '}" in f" {' '.join(words)} "


def expected_hits(entries, clauses):
    """The rule of the manual, by reading every text."""
    for entry in entries:
        description, *texts = (words_of(text.content) for text in entry.texts)
        lacking = [clause for clause in clauses if not has(description, clause)]
        hits = [
            page for page, text in enumerate(texts, 1) if all(has(text, one) for one in lacking or clauses)
        ]
        yield from ((entry.id, page) for page in hits or ([] if lacking else [0]))


def test_many_segments_and_blocks_give_what_reading_every_page_does(builder, site, monkeypatch):
    builder.poll()
    for module, name, value in [
        *((index, "FULL_BYTES", 4000), (index, "SMALL_BYTES", 1500), (segments, "SMALL_BYTES", 1500)),
        *((segments, "_TEXT_BLOCK_BYTES", 900), (postings, "_WORD_BLOCK_BYTES", 300)),
        (postings, "_PAIRS_A_BLOCK", 150),
    ]:
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(index.aggregations, "read_all", lambda *_: {})
    catalogue = SimpleNamespace(name="", database=SimpleNamespace(reading=nullcontext))
    chance, entries = random.Random(2), {}
    vocabulary = [
        f"{start}{end}"
        for end in ("", "a", "b", "\U00010428", "\ua7c1")
        for start in ("the", "sea", "οδο", "zoo")
    ]

    def words(most):
        return " ".join(
            chance.choices(vocabulary, [0.7**rank for rank in range(20)], k=chance.randint(1, most))
        )

    for _ in range(14):
        changes = {}
        for item in (f"TE{number:08}_00001" for number in chance.sample(range(40), chance.choice([1, 2, 9]))):
            texts = [
                Text(words(2)),
                *(Text(on_one_line(words(90)), page + 1) for page in range(chance.randint(0, 4))),
            ]
            entry = SearchEntry(item, "", texts[0].content, "", "Book", 0, [], "", texts)
            entries[item] = entry if chance.random() < 0.85 else None
            changes[item] = entries[item] and PackedEntry.of(entry)
        index.SearchIndex(builder.web, catalogue).update(changes)
    assert len((builder.web / "search").folders()) > 2

    queries = [[word] for word in vocabulary[7::6]] + [["zoo*"], ["οδο*", "theb"], ["sea", "zooa", "οδο"]]
    queries += [[f'"{" ".join(chance.choices(vocabulary[:5], k=length))}"'] for length in (2, 3, 4, 5)]
    for clauses in [*queries, ['"sea zoo"', "seab"]]:
        expected = sorted(expected_hits(filter(None, entries.values()), clauses))
        site.search(" ".join(clauses))
        assert sorted(site.everything()) == expected, clauses
        items = Counter(item for item, _ in expected)
        assert site.status.startswith(f"{len(items)} item" if items else "Nothing"), clauses

"""Reads a site's search index as a stranger would, and uses its search page."""

import gzip
import json
from urllib.parse import urlencode


def parts(web):
    """Each member of each packed file under the web folder, listed or not, by its name."""
    for file in (web / "search").walk(lambda name: name.endswith(".gz")):
        yield from json.loads(gzip.decompress(file.location.read_bytes())).items()


def indexed_words(web):
    return {word for name, part in parts(web) if name.startswith("words-") for word, _ in part}


def segments(web):
    return json.loads((web / "search/index.json").read_bytes())["segments"]


def findable(web):
    """For each word, the item and page that a reader is led to, starting from the index's list."""
    found = {}
    for segment in segments(web) if (web / "search/index.json").exists() else []:
        members = {}
        for file in (web / f"search/{segment['name']}").walk():
            members |= json.loads(gzip.decompress(file.location.read_bytes()))
        blocks = (members[f"texts-{number}"] for number in range(len(members["head"]["textCounts"])))
        texts = [(entry["id"], text[1]) for block in blocks for entry in block for text in entry["texts"]]
        for number in range(len(members["head"]["firstWords"])):
            for word, postings in members[f"words-{number}"]:
                at = 0
                for posting in postings:
                    at += posting // 8
                    found.setdefault(word, []).append(texts[at])
    return {word: sorted(places) for word, places in found.items()}


class SearchPage:
    def __init__(self, page, address):
        self.page, self.address = page, address

    def search(self, q="", **filters):
        self.page.goto(f"{self.address}search.html?{urlencode({'q': q, **filters})}")
        return self.links()

    def links(self):
        """Each hit's item and page, in order. The page is 0 if the link is to none."""
        self.page.wait_for_selector("#search-results[aria-busy=false]", state="attached")
        found = self.page.eval_on_selector_all(".result h2 a, .hits a", "all => all.map(one => one.href)")
        named = ((one.split(".html")[0][-16:], int(one.partition("#page-")[2] or 0)) for one in found)
        return list(dict.fromkeys(named))

    def everything(self):
        """The links, once every button that shows more has been pressed."""
        self.links()
        buttons = "[...document.querySelectorAll('#search-more, .more-pages')].find(one => !one.hidden)"
        while self.page.evaluate(f"() => {{ const one = {buttons}; one?.click(); return Boolean(one); }}"):
            self.links()
        return self.links()

    @property
    def status(self):
        return self.page.inner_text("#search-status")

"""Finds Items by their titles. The ledger has no index of those, so one is kept in memory."""

import json
import re
import threading
import time
import unicodedata
from collections import defaultdict
from functools import cache

from flows.desk import words
from tasks.items.ledger import monitor
from tasks.items.ledger.database import Database

# A slow transaction can commit under a change number that was passed long ago, so all is read again at times.
_KEPT_SECONDS = 3600
# Letters that are typed as others, though Unicode does not say so. An apostrophe or okina is often left out.
_AS_TYPED = {"æ": "ae", "œ": "oe", "þ": "th", "ð": "d", "\u0131": "i", "ŋ": "n", "ə": "e"} | dict.fromkeys(
    "'\u2018\u2019\u02b9\u02bb\u02bc\u02be\u02bf", ""
)


@cache
def _plain(letter: str) -> str:
    """A letter without its marks. Unicode does not part a stroke from its letter, but does name the two."""
    if stroked := re.match("LATIN SMALL LETTER ([A-Z]) WITH ", unicodedata.name(letter, "")):
        return stroked[1].lower()
    return "" if unicodedata.combining(letter) else _AS_TYPED.get(letter, letter)


def _folded(text: str) -> str:
    """Words without their letter case, accents or punctuation, so that "maori" finds "Māori"."""
    letters = map(_plain, unicodedata.normalize("NFKD", text).casefold())
    return " ".join(re.findall(r"[^\W_]+", "".join(letters)))


class TitleIndex:
    """Each search first reads the Items that were edited since the last."""

    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._ids: dict[str, set[str]] = defaultdict(set)
        self._titles: dict[str, list[str]] = {}
        self._change, self._read_at = 0, time.monotonic()

    def find(self, text: str) -> list[str]:
        """Returns the ids of the Items with a title that contains this text."""
        if not (wanted := _folded(text)):
            return []
        with self._lock:
            self._catch_up()
            return sorted({item for title, ids in self._ids.items() if wanted in title for item in ids})

    def _catch_up(self) -> None:
        if time.monotonic() - self._read_at > _KEPT_SECONDS:
            self._change, self._read_at = 0, time.monotonic()
        fold = cache(_folded)
        for item, change, content in monitor.contents_since(self._database, self._change):
            for title in self._titles.pop(item, []):
                self._ids[title].discard(item)
            self._titles[item] = [fold(title) for title in words.titles_in(json.loads(content))]
            for title in self._titles[item]:
                self._ids[title].add(item)
            self._change = change

"""Which delivered file an address in the METS means. Addresses are only compared, and never opened."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote

from tasks.builder import names
from tasks.builder.mets.document import is_url
from tasks.common.storage import Entry

_IIIF_REQUEST = re.compile(r"/(full|square|[0-9,]+)/[^/]+/!?[0-9.]+/\w+\.\w+$|/info\.json$")
_ENDINGS = re.compile(r"(\.(tiff?|jp2|jpe?g|png|alto|hocr)\..*|\.[^.]*)$", re.IGNORECASE)
_GROUP_WORD = "default|max|min|thumbs?|presentation|original|master|local|fulltext|alto|ocr|download"
_OF_A_GROUP = re.compile(rf"^({_GROUP_WORD})[_-]|[_-]({_GROUP_WORD})$", re.IGNORECASE)
_SMALL = re.compile(r"(?<![a-z])(thumbs?|thumbnails?|teaser)(?![a-z])")
_UNCROPPED = re.compile(r"(?<![a-z])(masters?|orig|raw|source|src)(?![a-z])")


class Match(NamedTuple):
    """A delivered file. `closeness` is how many parts its path and an address end in alike."""

    name: str
    closeness: int


def path_in(href: str) -> str:
    """Return the path in an address, without what a server adds to it."""
    path = href.strip().replace("\\", "/")
    if is_url(path):
        return unquote(_IIIF_REQUEST.sub("", re.split("[?#]", path)[0]))
    return re.sub("^file:", "", path, flags=re.IGNORECASE)


def page_name(path: str) -> str:
    """Return what a page's files share in all file groups, as `0001` for `jpgs/0001.tif.large.jpg`."""
    base = _ENDINGS.sub("", posixpath.basename(path))
    return (_OF_A_GROUP.sub("", base) or base).replace(".", "_")


def is_small_copy(words: str) -> bool:
    """Return whether a group's USE, or a folder's name, says that it has only thumbnails."""
    return bool(_SMALL.search(words.lower()))


class DeliveredFiles:
    """An export's files, found by the end of an address or by the name of their page."""

    def __init__(self, files: Mapping[str, Entry]) -> None:
        self._files = files
        self._by_ending = defaultdict[tuple[str, ...], list[str]](list)
        self._by_page = defaultdict[str, list[str]](list)
        for name in files:
            parts = tuple(names.folded(name).split("/"))
            for start in range(len(parts)):
                self._by_ending[parts[start:]].append(name)
            self._by_page[names.folded(page_name(name))].append(name)

    def at(self, href: str) -> Match | None:
        """Return the file whose path ends most like this address."""
        for path in dict.fromkeys([path_in(href), unquote(path_in(href))]):
            parts = tuple(one for one in names.folded(path).split("/") if one not in ("", "."))[-64:]
            for start in range(len(parts)):
                if parts[start:] in self._by_ending:
                    return Match(self._ending_in(parts[start:]), len(parts) - start)
        return None

    def _ending_in(self, parts: tuple[str, ...]) -> str:
        """The file with just this path, or else the best that ends in it. It is chosen only once."""
        found = self._by_ending[parts]
        found[:] = [self.best([name for name in found if name.count("/") == len(parts) - 1] or found)]
        return found[0]

    def of_page(self, path: str) -> list[str]:
        """Return the files that are named for the same page as this path, in any folder and format."""
        return self._by_page.get(names.folded(page_name(path)), [])

    def best(self, alike: list[str]) -> str:
        """Return the largest of some files, though no thumbnail or uncropped scan if there is another."""

        def rank(name: str) -> tuple[bool, bool, int, str]:
            folder = posixpath.dirname(name).lower()
            return is_small_copy(folder), bool(_UNCROPPED.search(folder)), -self._files[name].size, name

        return min(alike, key=rank)

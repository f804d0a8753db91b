"""Finds the terms whose values a product does not hold, so that its report can name them.

A term is named once, so each search here narrows as it succeeds, and most records cost almost nothing.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from functools import lru_cache
from typing import Annotated, Any

import msgspec

from tasks.common.text import printable
from tasks.exports.mapping.decoding import Shape, attribute
from tasks.exports.mapping.values import identifier, plain

MOST_KEYS = 500
TOO_MANY = f"(over {MOST_KEYS} keys; not all are named)"
_LONGEST_KEY = 100
_STRUCTURE = "@type"  # it says what kind of object this is, and is no value
_SHORT = msgspec.Meta(max_length=0)
_EMPTY: Any = Annotated[list[Any], _SHORT] | Annotated[dict[str, Any], _SHORT] | Annotated[str, _SHORT] | None


class UnreadKeys:
    """Decodes records into `shape`, and refuses one that has a value under a key which is new to it.

    `terms` are the keys outside the shape that `learn` has met with a value. It is safe for several threads.
    """

    def __init__(self, shape: Shape) -> None:
        self.terms: frozenset[str] = frozenset()
        self._shape, self._lock = shape, threading.Lock()
        self._met: dict[Shape, dict[str, Any]] = defaultdict(dict)
        self._decode = msgspec.json.Decoder(self._struct(shape)).decode

    def decoded(self, data: Any) -> Any:
        """Return the record, or None if it is unusual in any way."""
        try:
            return self._decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return None

    def learn(self, record: dict[str, Any]) -> None:
        """Take note of a record's unread keys, so that the next one like it is decoded at once."""
        with self._lock:
            if TOO_MANY in self.terms:
                return
            is_changed = False
            for shape, key, value, term in _unread(self._shape, record, f"{self._shape.key}."):
                known = self._met[shape].get(key)
                kind = _EMPTY if value in (None, "", [], {}) else msgspec.Raw
                if known is msgspec.Raw or known is kind:
                    continue
                if sum(map(len, self._met.values())) >= MOST_KEYS:
                    self.terms |= {TOO_MANY}
                    self._decode = msgspec.json.Decoder(self._shape.struct).decode
                    return
                self._met[shape][key], is_changed = kind, True
                if kind is msgspec.Raw and key != _STRUCTURE:
                    self.terms |= {term}
            if is_changed:
                self._decode = msgspec.json.Decoder(self._struct(self._shape)).decode

    def _struct(self, shape: Shape) -> type[msgspec.Struct]:
        # msgspec cannot name a key that JSON would escape, so a record with one is always unusual.
        keys = {
            key: kind
            for key, kind in self._met[shape].items()
            if key.isprintable() and not {'"', "\\"} & set(key)
        }
        return shape.struct_of(self._struct, keys)


def _unread(shape: Shape, value: Any, path: str) -> Iterator[tuple[Shape, str, Any, str]]:
    """Yield each key that the shape lacks, after its owner's shape and before its value and its term."""
    for element in value if isinstance(value, list) else [value]:
        for key, inner in element.items() if isinstance(element, dict) else ():
            if (child := shape.children.get(key)) is None:
                yield shape, key, inner, path + printable(key[:_LONGEST_KEY])
            elif child.children:
                yield from _unread(child, inner, f"{path}{key}.")


class UnwrittenValues:
    """Looks for values that were decoded and are not in one product's rows.

    `shape` is all that is decoded, `read` the part that the product's mapping reads, and `whole` the keys of
    `read` whose every value it writes. It is safe for several threads.
    """

    def __init__(self, shape: Shape, read: Shape, whole: Container[Shape]) -> None:
        self.terms: frozenset[str] = frozenset()
        self._shape, self._read, self._whole, self._lock = shape, read, whole, threading.Lock()
        self._find = self._compile()

    def look(self, record: Any, text: str) -> None:
        """Add to `terms` those of a record whose values are not in the text of its rows."""
        if found := self._find(record, text):
            with self._lock:
                self.terms = self.terms.union(found)
                self._find = self._compile()

    def _compile(self) -> Callable[[Any, str], list[str]]:
        """Return the search as a function. Its source has only the mappings' own keys."""
        lines = self._lines(self._shape, self._read, f"{self._shape.key}.", "record")
        return _function("\n    ".join(["def find(record, text):", "found = []", *lines, "return found"]))

    def _lines(self, shape: Shape, read: Shape, path: str, owner: str) -> Iterator[str]:
        for key, child in shape.children.items():
            term, found, ours = path + key, f"{owner}.{attribute(key)}", read.children.get(key)
            if term in self.terms or key == _STRUCTURE or ours in self._whole:
                continue
            if ours is None:
                yield f"if {found} is not None and {found} not in ('', []): found.append({term!r})"
            elif not child.children:
                is_there = (
                    f"({found} and {found} in text)" if child.is_text and not child.is_list else "False"
                )
                is_there += f" or is_written({found}, text)"
                yield f"if {found} is not None and not ({is_there}): found.append({term!r})"
            elif below := list(self._lines(child, ours, f"{term}.", f"{owner}_")):
                yield f"for {owner}_ in {found} or ():" if child.is_list else f"if {owner}_ := {found}:"
                yield from (f"    {line}" for line in below)


@lru_cache(maxsize=64)
def _function(source: str) -> Callable[[Any, str], list[str]]:
    names: dict[str, Any] = {"is_written": _is_written}
    exec(source, names)
    find: Callable[[Any, str], list[str]] = names["find"]
    return find


def _is_written(value: Any, text: str) -> bool:
    """Return whether the rows have the value, in any of the spellings that the products give it."""
    if isinstance(value, list):
        return all(_is_written(one, text) for one in value)
    spelt = plain(value).strip()
    quoted, unbroken = spelt.replace('"', '""'), spelt.translate({9: " ", 10: " ", 13: " "})
    return any(one in text for one in (spelt, quoted, unbroken, identifier(spelt)))

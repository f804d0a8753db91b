"""Conditions on records. This one test decides for files and for a search server alike."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from tasks.common.errors import UsageError
from tasks.exports.mapping.decoding import parse

LONGEST_VALUE = 256  # a longer one is not in the index's keyword fields
_KEY = r"[^\s\[\]'\".=$!<>\\]+"
_PIECE = re.compile(rf"\[\s*(?:\*|(['\"]?)({_KEY})\1)?\s*\]|(?:^|\.)({_KEY})")
_REMEDY = "Write a field as ods:topicDiscipline, or as ods:hasEvents.ods:hasLocation.dwc:country."


class FieldCondition(NamedTuple):
    """A field and the value that it must have. An empty value means that it must have none."""

    keys: tuple[str, ...]
    value: str

    @classmethod
    def of(cls, field: str, value: str) -> "FieldCondition":
        """Return the condition on a field, which is a dotted path or a JSONPath."""
        path = field.strip().removeprefix("$").removesuffix(".keyword")
        keys = tuple(key for piece in _PIECE.finditer(path) if (key := piece[2] or piece[3]))
        if not keys or _PIECE.sub("", path) or not "".join(keys).isprintable():
            raise UsageError(f"{field!r:.200} is not a field.", _REMEDY)
        if any(key.isdecimal() for key in keys):
            raise UsageError(f"{field!r:.200} names one element of a list.", "Write [*], which matches any.")
        if re.search("[\ud800-\udfff]", value):
            raise UsageError(f"The value for {'.'.join(keys)} is not UTF-8.", "Set the terminal to UTF-8.")
        if len(value) > LONGEST_VALUE:
            raise UsageError(
                f"The value for {'.'.join(keys)} is over {LONGEST_VALUE} characters.", "Use another field."
            )
        return cls(keys, value)

    @classmethod
    def parse(cls, text: str) -> "FieldCondition":
        """Read a condition that is written as FIELD=VALUE."""
        field, equals, value = text.partition("=")
        remedy = "Write FIELD=VALUE, or FIELD= for a field with none."
        if not equals:
            raise UsageError(f"The condition {text!r:.200} has no =.", remedy)
        if field.endswith(("!", "<", ">")) or value.startswith("="):
            raise UsageError(f"The condition {text!r:.200} has another comparison than =.", remedy)
        return cls.of(field, value.strip())

    @property
    def field(self) -> str:
        return ".".join(self.keys)

    def __str__(self) -> str:
        return f"{self.field}={self.value}"

    def accepts(self, found: Sequence[Any]) -> bool:
        """Return whether the values that a record has in the field meet the condition."""
        return any(map(self._equals, found)) if self.value else not found

    def _equals(self, found: Any) -> bool:
        if type(found) in (int, float):
            return bool(found == number_in(self.value))
        return isinstance(found, str | bool) and _folded(str(found)) == _folded(self.value)


def number_in(text: str) -> float | None:
    """Return the number that a text spells, or None."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return None


def _folded(text: str) -> str:
    """Lower the case letter by letter, as a search server does: `lower` has a rule for a final sigma."""
    return text.lower() if text.isascii() else "".join(map(str.lower, text))


class RecordFilter:
    """Tests records against all the conditions.

    `fields_seen` has the fields that some record filled, to tell a misspelt one from a rare value.
    """

    def __init__(self, conditions: Sequence[FieldCondition]) -> None:
        self._conditions = conditions
        self.fields_seen: set[str] = set()
        self._keys = sorted({"@id", *(condition.keys[0] for condition in conditions)})
        names = {f"key{at}": key for at, key in enumerate(self._keys)}
        fields: list[Any] = [
            (name, Any) if key == "@id" else (name, Any, None) for name, key in names.items()
        ]
        self._decode = msgspec.json.Decoder(
            msgspec.defstruct("Tested", fields, rename=names, kw_only=True)
        ).decode

    def accepts(self, data: Any) -> bool:
        """Return whether a record, as JSON, meets every condition."""
        if not self._conditions:
            return True
        try:
            record = dict(zip(self._keys, msgspec.structs.astuple(self._decode(data)), strict=True))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            record = parse(data)
        verdict = True
        for condition in self._conditions:
            if found := list(_values(record, condition.keys)):
                self.fields_seen.add(condition.field)
            verdict &= condition.accepts(found)
        return verdict


def _values(data: Any, keys: Sequence[str]) -> Iterator[Any]:
    if isinstance(data, list):
        for element in data:
            yield from _values(element, keys)
    elif keys:
        if isinstance(data, dict):
            yield from _values(data.get(keys[0]), keys[1:])
    elif data not in (None, "", {}):
        yield data

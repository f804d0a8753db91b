"""Conditions on records. This one test decides for files and for a search server alike."""

import math
import operator
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from tasks.common.errors import UsageError
from tasks.exports.checks.dates import span_of
from tasks.exports.mapping.decoding import parse

LONGEST_VALUE = 256  # a longer one is not in the index's keyword fields
_KEY = r"[^\s\[\]'\".=$!<>\\]+"
_PIECE = re.compile(rf"\[\s*(?:\*|(['\"]?)({_KEY})\1)?\s*\]|(?:^|\.)({_KEY})")
_REMEDY = "Write a field as ods:topicDiscipline, or as ods:hasEvents.ods:hasLocation.dwc:country."
IS, IS_NOT, WITHIN = "=", "!=", ".."
_COMPARISON = re.compile(r"[!<>]=|<>|[=<>]|\s+is\s+not(?:\s+|$)", re.IGNORECASE)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_FORMS = "Write FIELD=VALUE, FIELD!=VALUE, FIELD>=LEAST, FIELD=LEAST..MOST, or FIELD= for a field with none."


class FieldCondition(NamedTuple):
    """A field, and the value that it is compared with. An empty value stands for none.

    The `comparison` is `IS`, `IS_NOT`, `WITHIN` a range that includes its ends, or one of < <= > >=.
    """

    keys: tuple[str, ...]
    value: str
    comparison: str = IS

    @classmethod
    def of(cls, field: str, value: str) -> "FieldCondition":
        """Return the condition that a field, which is a dotted path or a JSONPath, has a value."""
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
    def parse(cls, text: str, is_column: bool = False) -> "FieldCondition":
        """Read a condition as users write it. A field that `is_column` of a table may be any text."""
        if not (found := _COMPARISON.search(text)):
            raise UsageError(f"The condition {text!r:.200} has no =.", _FORMS)
        field, value = text[: found.start()].strip(), text[found.end() :]
        is_reversed = value.startswith(("<", ">")) and _is_ordered(value[1:])  # as in year=>1950
        if value.startswith("=") or is_reversed or not field:
            raise UsageError(f"The condition {text!r:.200} cannot be read.", _FORMS)
        comparison, value = found[0] if found[0] in (IS, *_ORDERS) else IS_NOT, value.strip()
        least, is_range, most = (part.strip() for part in value.partition(WITHIN))
        if is_range and (least or most) and all(not end or _is_ordered(end) for end in (least, most)):
            if comparison != IS or (least and most and not _compares(least, "<=", most, is_lenient=True)):
                raise UsageError(f"The condition {text!r:.200} is not a range from least to most.", _FORMS)
            comparison, value = WITHIN, f"{least}{WITHIN}{most}"
        elif comparison in _ORDERS and not _is_ordered(value):
            raise UsageError(
                f"The condition {text!r:.200} compares with what is no number or date.",
                "Write a number such as 52.5, or a date such as 1999, 1999-04 or 1999-04-03.",
            )
        condition = cls((field,), value) if is_column else cls.of(field, value)
        return condition._replace(comparison=comparison)

    @property
    def field(self) -> str:
        return ".".join(self.keys)

    def __str__(self) -> str:
        return f"{self.field}{IS if self.comparison == WITHIN else self.comparison}{self.value}"

    def accepts(self, found: Sequence[Any]) -> bool:
        """Return whether the values that a record has in the field meet the condition."""
        if self.comparison in (IS, IS_NOT):
            has_it = any(map(self._equals, found)) if self.value else not found
            return has_it == (self.comparison == IS)
        bounds = [(self.comparison, self.value)]
        if self.comparison == WITHIN:
            bounds = [pair for pair in zip((">=", "<="), self.value.split(WITHIN), strict=True) if pair[1]]
        return any(all(_compares(str(one), *bound) for bound in bounds) for one in found)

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


def _is_ordered(text: str) -> bool:
    """Return whether a text is a number or a date."""
    with suppress(ValueError):
        return math.isfinite(number) if (number := number_in(text)) is not None else bool(span_of(text))
    return False


def _compares(text: str, order: str, bound: str, is_lenient: bool = False) -> bool:
    """Compare two numbers, or else two dates. Every day of a date must pass, unless one `is_lenient`."""
    number, limit = number_in(text.replace(",", ".")), number_in(bound)
    if number is not None and limit is not None:
        return bool(_ORDERS[order](number, limit))
    try:
        days, (first, last) = span_of(text), span_of(bound)
    except ValueError:
        return False
    passes = [_ORDERS[order](day, first if order in ("<", ">=") else last) for day in days]
    return any(passes) if is_lenient else all(passes)


def _folded(text: str) -> str:
    """Lower the case letter by letter, as a search server does: `lower` has a rule for a final sigma."""
    return text.lower() if text.isascii() else "".join(map(str.lower, text))


class RecordFilter:
    """Tests records against all the conditions, or with `needs_all` false against any of them.

    `fields_seen` has the fields that some record filled, to tell a misspelt one from a rare value.
    """

    def __init__(self, conditions: Sequence[FieldCondition], needs_all: bool = True) -> None:
        self._conditions, self._needs_all = conditions, needs_all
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
        """Return whether a record, as JSON, meets the conditions."""
        if not self._conditions:
            return self._needs_all
        verdicts = []
        for condition, found in self.values_in(data):
            if found:
                self.fields_seen.add(condition.field)
            verdicts.append(condition.accepts(found))
        return all(verdicts) if self._needs_all else any(verdicts)

    def values_in(self, data: Any) -> list[tuple[FieldCondition, list[Any]]]:
        """Return each condition with the values that a record has in its field."""
        if not self._conditions:
            return []
        try:
            record = dict(zip(self._keys, msgspec.structs.astuple(self._decode(data)), strict=True))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            record = parse(data)
        return [(condition, [*_values(record, condition.keys)]) for condition in self._conditions]


def _values(data: Any, keys: Sequence[str]) -> Iterator[Any]:
    if isinstance(data, list):
        for element in data:
            yield from _values(element, keys)
    elif keys:
        if isinstance(data, dict):
            yield from _values(data.get(keys[0]), keys[1:])
    elif data not in (None, "", {}):
        yield data

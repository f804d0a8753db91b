"""What a search server is asked. It only narrows: `where.Filter` decides, as it does for files."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tasks.exports.records import Shape
from tasks.exports.where import Condition, number_in

Query = dict[str, Any]

_NUMBERS = {"long", "integer", "short", "byte", "double", "float", "half_float", "scaled_float"}
_EVERYTHING: Query = {"match_all": {}}
_NOTHING: Query = {"match_none": {}}
# Four fifths of a record. Filtering inside the other keys would cost the server more than it saves.
_BULKY = "ods:hasEntityRelationships"


def narrowing(condition: Condition, types: Mapping[str, Iterable[str]]) -> Query:
    """`types` has the types that the index gives each field."""
    field = next(name for name in (f"{condition.field}.keyword", condition.field) if name in types)
    kinds, value = set(types[field]), condition.value
    absent = {"bool": {"must_not": {"exists": {"field": field}}}}
    if kinds == {"keyword"}:
        return (
            _equal_but_for_case(field, value)
            if value
            else {"bool": {"should": [absent, {"term": {field: ""}}]}}
        )
    if kinds <= _NUMBERS:
        number = number_in(value)
        exact = _NOTHING if number is None or not abs(number) < math.inf else {"term": {field: number}}
    elif kinds == {"boolean"}:
        exact = {"term": {field: value.lower()}} if value.lower() in ("true", "false") else _NOTHING
    else:
        return _EVERYTHING
    return exact if value else absent


def _equal_but_for_case(field: str, value: str) -> Query:
    if value.isascii():
        return {"term": {field: {"value": value, "case_insensitive": True}}}
    # The server's `case_insensitive` is for ASCII only.
    return {"regexp": {field: {"value": "".join(map(_either_case, value)), "flags": "NONE"}}}


def _either_case(letter: str) -> str:
    cases = sorted(
        {case for case in (letter, letter.lower(), letter.upper(), letter.title()) if len(case) == 1}
    )
    return f"[{''.join(cases)}]" if letter.isalnum() or not letter.isascii() else f"\\{letter}"


def wanted_keys(shape: Shape, conditions: Sequence[Condition] = ()) -> list[str]:
    paths = {path if path.startswith(_BULKY) else path.partition(".")[0] for path in shape.dotted_paths()}
    return sorted(paths | {"dcterms:identifier"} | {condition.field for condition in conditions})

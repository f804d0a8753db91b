"""What a search server is asked. It only narrows: `where.RecordFilter` decides, as it does for files."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tasks.exports.mapping.decoding import Shape
from tasks.exports.selection.where import IS, FieldCondition, number_in

Query = dict[str, Any]

# Each type holds numbers below this. A server refuses to look for one that is out of range.
_NUMBERS = {"long": 2**63, "integer": 2**31, "short": 2**15, "byte": 2**7, "half_float": 2**15}
_NUMBERS |= dict.fromkeys(("double", "float", "scaled_float"), 2**63)
_LONGEST_REGEXP = 1000  # index.max_regex_length
_EVERYTHING: Query = {"match_all": {}}
_NOTHING: Query = {"match_none": {}}


def narrowing(condition: FieldCondition, types: Mapping[str, Iterable[str]]) -> Query:
    """Return a query that finds at least the records which meet a condition.

    `types` has the types that the index gives each field.
    """
    if condition.comparison != IS:
        return _EVERYTHING  # a server orders dates and numerals in a keyword field as text
    field = next(name for name in (f"{condition.field}.keyword", condition.field) if name in types)
    kinds, value = set(types[field]), condition.value
    # A plain query finds nothing inside a nested field.
    if any("nested" in types.get(parent, ()) for parent in parents(condition)):
        return _EVERYTHING
    absent = {"bool": {"must_not": {"exists": {"field": field}}}}
    if kinds == {"keyword"}:
        return (
            _equal_but_for_case(field, value)
            if value
            else {"bool": {"should": [absent, {"term": {field: ""}}]}}
        )
    if kinds <= _NUMBERS.keys():
        exact = _equal_number(field, number_in(value), min(_NUMBERS[kind] for kind in kinds))
    elif kinds == {"boolean"}:
        exact = {"term": {field: value.lower()}} if value.lower() in ("true", "false") else _NOTHING
    else:
        return _EVERYTHING
    return exact if value else absent


def parents(condition: FieldCondition) -> list[str]:
    """Return the paths of the objects on the way to a condition's field."""
    return [".".join(condition.keys[:length]) for length in range(1, len(condition.keys))]


def _equal_number(field: str, number: float | None, limit: int) -> Query:
    if number is None:
        return _NOTHING
    if not abs(number) < limit:
        return _EVERYTHING
    # A field whose first value was whole is mapped as a long, and has 52 in its index for 52.5.
    return {"bool": {"should": [{"term": {field: one}} for one in sorted({number, int(number)})]}}


def _equal_but_for_case(field: str, value: str) -> Query:
    if value.isascii():
        return {"term": {field: {"value": value, "case_insensitive": True}}}
    # The server's `case_insensitive` is for ASCII only.
    pattern = "".join(map(_either_case, value))
    return (
        _EVERYTHING
        if len(pattern) > _LONGEST_REGEXP
        else {"regexp": {field: {"value": pattern, "flags": "NONE"}}}
    )


def _either_case(letter: str) -> str:
    cases = sorted(
        {case for case in (letter, letter.lower(), letter.upper(), letter.title()) if len(case) == 1}
    )
    return f"[{''.join(cases)}]" if letter.isalnum() or not letter.isascii() else f"\\{letter}"


def wanted_keys(shape: Shape, conditions: Sequence[FieldCondition] = ()) -> list[str]:
    """Return the keys of a record that a DOI list needs."""
    return sorted({*shape.children, "dcterms:identifier"} | {condition.field for condition in conditions})

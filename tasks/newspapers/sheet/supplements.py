"""Inserts that arrive under their own title codes but belong at the back of a parent paper."""

from collections.abc import Mapping
from importlib import resources
from typing import NamedTuple

from tasks.common.errors import UsageError
from tasks.common.formats.tables import column_key, read_input, read_json
from tasks.common.storage import Location
from tasks.common.text import decode, split_list, suggestion

_SHAPE = 'Write it as [{"code": "LID", "parent": "DOM", "rank": 1, "stands_in_for": []}].'


class Supplement(NamedTuple):
    """An insert: its paper's code, its place at the back, and the codes whose absent pages it replaces."""

    parent: str
    rank: int
    stands_in_for: tuple[str, ...]


Supplements = Mapping[str, Supplement]


def load_supplements(location: Location | None) -> Supplements:
    """Read the table at `location`, or the one that is shipped."""
    data = (
        read_input(location)
        if location
        else resources.files("tasks.newspapers").joinpath("supplements.json").read_bytes()
    )
    try:
        entries = read_json(decode(data, location))
    except ValueError as error:
        raise UsageError(f"The supplement table {location} is not JSON: {error}.", _SHAPE) from None
    if not isinstance(entries, list):
        raise UsageError(f"The supplement table {location} is not a list.", _SHAPE)
    table: dict[str, Supplement] = {}
    for number, entry in enumerate(entries, 1):
        try:
            code, supplement = _parse(entry)
            if table.setdefault(code, supplement) != supplement:
                raise ValueError(f"{code} is there twice")
        except ValueError as error:
            raise UsageError(f"The supplement table {location}, entry {number}: {error}.", _SHAPE) from None
    for code, supplement in table.items():
        if missing := set(supplement.stands_in_for) - table.keys():
            raise UsageError(f"{code} stands in for {min(missing)}, which is not in {location}.", "Add it.")
    return table


def _parse(entry: object) -> tuple[str, Supplement]:
    if not isinstance(entry, dict):
        raise ValueError("it is not an object")
    fields = {column_key(key): value for key, value in entry.items()}
    rank = str(fields.get("rank")).strip().removesuffix(".0")
    if not rank.isdecimal() or int(rank) < 1:
        raise ValueError("its rank must be a whole number from 1")
    for key in entry:
        if "standsinfor" not in fields and suggestion(key, ["stands_in_for"]):
            raise ValueError(f"it has the key {key!r:.80}, which is probably stands_in_for")
    others = fields.get("standsinfor") or []
    others = others if isinstance(others, list) else split_list(str(others))
    code = _code(fields.get("code"), "code")
    stands_in_for = tuple(_code(other, "stands_in_for") for other in others)
    if any(len(other) != len(code) for other in stands_in_for):
        raise ValueError("it can stand in only for codes of its own length")
    return code, Supplement(_code(fields.get("parent"), "parent"), int(rank), stands_in_for)


def _code(value: object, field: str) -> str:
    code = value.strip().upper() if isinstance(value, str) else ""
    if not (code.isascii() and code.isalnum() and len(code) in (3, 4)):
        raise ValueError(f"its {field} must be a title code of 3 or 4 letters or digits")
    return code

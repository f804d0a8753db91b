"""Inserts that arrive under their own title codes but belong at the back of a parent paper."""

from collections.abc import Mapping
from importlib import resources
from typing import NamedTuple

from tasks.common.errors import UsageError
from tasks.common.formats.tables import column_key, read_input, read_json
from tasks.common.storage import Location
from tasks.common.text import decode, split_list, suggestion
from tasks.newspapers.sheet.titles import Titles

_SHAPE = 'Write it as [{"code": "LID", "parent": "DOM", "rank": 1, "stands_in_for": []}].'


class Supplement(NamedTuple):
    """An insert: its paper's code, its place at the back, and the codes whose absent pages it replaces.

    One that has `other_parents` too goes with whichever of its papers came on its day.
    """

    parent: str
    rank: int
    stands_in_for: tuple[str, ...]
    other_parents: tuple[str, ...] = ()

    @property
    def parents(self) -> tuple[str, ...]:
        return self.parent, *self.other_parents


Supplements = Mapping[str, Supplement]


def supplements_of(titles: Titles, table: Location | None, has_default_names: bool) -> Supplements:
    """Return the supplements that the sheet lists, and those of the table.

    The table that is shipped is one publisher's, so it serves only a sheet and names of that kind.
    """
    listed: dict[str, Supplement] = {}
    for row in titles.rows:
        for rank, typed in enumerate(row.codes("supplement_title_codes"), 1):
            for code in (typed, typed.upper()):
                parent = row.code.upper() if row.code.islower() else row.code
                known = listed.setdefault(code, Supplement(parent, rank, ()))
                if parent not in known.parents:
                    listed[code] = known._replace(other_parents=(*known.other_parents, parent))
    is_shipped_one_meant = has_default_names and not any(row.lists_supplements for row in titles.rows)
    return {**load_supplements(table), **listed} if table or is_shipped_one_meant else listed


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
    if not (code.isascii() and code.isalnum() and len(code) <= 40):
        raise ValueError(f"its {field} must be a title code of letters and digits")
    return code

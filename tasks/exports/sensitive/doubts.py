"""Signs that a record which was meant to be protected, or left out, would be published as it is.

A doubt holds a file back until a person has settled it. Its words go only into the private fix list.
"""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from tasks.common.formats.tables import column_key
from tasks.exports.selection.where import IS, IS_NOT, FieldCondition
from tasks.exports.sensitive.spelling import is_a_slip

_YES = frozenset(["yes", "y", "true", "t", "1", "1.0", "-1", "x", "ja", "j", "oui", "si", "s\u00ed", "sim"])
_MARKING = re.compile("sensitiv|confidential|restricted|protected|private|secret|withh[eo]ld|donotpublish")
_NAMING = re.compile("name|nom|tax|species|genus|famil|det|ident|syn")


class Doubt(NamedTuple):
    """One line of the fix list. It lapses if some record has the listed name `unless_found`."""

    subject: str
    field: str
    message: str
    unless_found: str = ""

    @property
    def digest(self) -> str:
        """What a release keeps of a doubt that was let through."""
        return hashlib.sha256(repr(tuple(self)).encode()).hexdigest()[:16]


def may_mark_rows(heading: str) -> bool:
    """Return whether a column's heading says that a yes under it is not for the public."""
    key = column_key(heading)
    return bool(_MARKING.search(key)) and not key.startswith(("not", "non", "un"))


def may_have_names(heading: str) -> bool:
    """Return whether a column's heading suggests scientific names, as Species and Old det. do."""
    return bool(_NAMING.search(column_key(heading)))


def is_a_mark(cell: str) -> bool:
    """Return whether a cell under such a heading says yes, or says the heading's word again."""
    return cell.casefold() in _YES or (" " not in cell and may_mark_rows(cell))


def guards_among(where: Iterable[FieldCondition], marks: Iterable[FieldCondition]) -> list[FieldCondition]:
    """Return the conditions that let a record out if its value is spelt in another way, each as a match."""
    excluding = (one._replace(comparison=IS) for one in where if one.comparison == IS_NOT)
    return [one for one in (*marks, *excluding) if one.comparison == IS and one.value]


def is_close(guard: FieldCondition, value: str) -> bool:
    """Return whether a value meets a guard, or may be meant to."""
    return guard.accepts([value]) or _says_the_same(guard.value, value) or _has_a_slip(guard.value, value)


def _says_the_same(one: str, other: str) -> bool:
    if {one.casefold(), other.casefold()} <= _YES:
        return True
    return column_key(one).isalpha() and column_key(one) == column_key(other)


def _has_a_slip(one: str, other: str) -> bool:
    one, other = column_key(one), column_key(other)
    return one.isalpha() and is_a_slip(one, other)


def value_doubts(guards: Sequence[FieldCondition], close: Collection[tuple[str, str]]) -> Iterator[Doubt]:
    """Yield a doubt for each of the `close` fields and values that no guard takes.

    Where a guard's own value occurs too, one that differs by a letter is another word, as Iceland is.
    """
    for guard in guards:
        values = [value for field, value in close if field == guard.field]
        fellows = [one for one in guards if one.field == guard.field]
        is_met = guard.accepts(values)
        for value in (value for value in values if not any(one.accepts([value]) for one in fellows)):
            if _says_the_same(guard.value, value) or (not is_met and _has_a_slip(guard.value, value)):
                yield Doubt(value, guard.field, f"is close to {guard.value}, which a condition holds back")


def description_doubts(description: str, places: Iterable[str]) -> Iterator[Doubt]:
    """Yield a doubt for each of the protected records' `places` that the dataset's description has."""
    text = " ".join(description.casefold().split())
    for place in places:
        if place in text and re.search(rf"(?<!\w){re.escape(place)}(?![^\W\d])", text):
            yield Doubt(place, "eml", "is the place of a protected record, and the description has it")

"""Whether an export is of a work that the library has. Nothing here reads or writes.

An identifier alone does not settle it: issues may carry their newspaper's, two copies of a book their
catalogue record's, and two catalogues the same number.
"""

import re
from difflib import SequenceMatcher
from enum import Enum

from tasks.builder.intake.dfg.records import WorkRecord

_OF_ONE_COPY = {"urn", "doi", "handle"}
_ALIKE, _LONGEST_COMPARED = 0.6, 300


class Likeness(Enum):
    """What a new export is to an earlier one."""

    SAME = "the same work"
    OTHER = "another work"
    DOUBTFUL = "perhaps either"


def likeness(new: WorkRecord, old: WorkRecord) -> Likeness:
    """Compare two exports that share an identifier, or that have none and share a page."""
    both = new.identifiers.keys() & old.identifiers.keys()
    differing = {one for one in both if set(new.identifiers[one]).isdisjoint(old.identifiers[one])}
    is_alike = _has_a_like_title(new, old)
    is_elsewhere = bool(new.place and old.place) and new.place != old.place
    # Most must be the same, since any two works may share a colour chart or a blank page.
    if 2 * len(set(new.scans) & set(old.scans)) > max(len(new.scans), len(old.scans)):
        return Likeness.SAME if both or is_alike else Likeness.OTHER
    if not both or differing & _OF_ONE_COPY:
        return Likeness.OTHER
    if is_elsewhere and new.scans:
        return Likeness.OTHER
    if is_elsewhere:
        return Likeness.SAME if both & _OF_ONE_COPY and not differing else Likeness.DOUBTFUL
    has_moved = bool(differing) or (bool(new.owner and old.owner) and new.owner != old.owner)
    if is_alike:
        return Likeness.DOUBTFUL if has_moved and not both & _OF_ONE_COPY else Likeness.SAME
    if has_moved:
        return Likeness.OTHER
    return Likeness.DOUBTFUL if new.scans else Likeness.SAME


def _has_a_like_title(new: WorkRecord, old: WorkRecord) -> bool:
    """The titles of two volumes may differ in nothing but a number."""
    one, other = (record.title.casefold()[:_LONGEST_COMPARED] for record in (new, old))
    numbers = [re.findall(r"\b(?:[0-9]+|[ivx]+)\b", title) for title in (one, other)]
    if all(numbers) and numbers[0] != numbers[1]:
        return False
    return one in other or other in one or SequenceMatcher(None, one, other).ratio() >= _ALIKE

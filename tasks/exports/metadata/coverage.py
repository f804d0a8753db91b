"""What a dataset's records say of it as a whole: its licences, owners, taxa, places and dates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import TypeVar

from tasks.exports.mapping.table_mappings import load_mapping

MOST_NAMES = 250
_LONGEST_NAME = 500
_Ordered = TypeVar("_Ordered", date, float)


@dataclass
class Coverage:
    """The names, dates and places that a dataset's records cover.

    The same records give the same coverage in any order, and in bounded memory.

    `names` has the values of each column of `described` in mappings/checks.csv. An empty one stands for the
    records that have none.
    """

    names: dict[str, set[str]] = field(default_factory=dict)
    days: list[date] = field(default_factory=list)
    latitudes: list[float] = field(default_factory=list)
    longitudes: list[float] = field(default_factory=list)

    def add_names(self, rows: Sequence[Sequence[str]]) -> None:
        """Take rows of `described`."""
        for column, values in zip(
            load_mapping("checks")["described"].columns, zip(*rows, strict=True), strict=False
        ):
            self.add_values(column.name, set(values))

    def add_values(self, term: str, values: Iterable[str]) -> None:
        """Take values of one column of `described`."""
        self._keep(term, {" ".join(value[:_LONGEST_NAME].split()) for value in values})

    def add(self, other: "Coverage") -> None:
        """Take in the coverage of other records."""
        for term, names in other.names.items():
            self._keep(term, names)
        self.days = _ends(self.days + other.days)
        self.latitudes = _ends(self.latitudes + other.latitudes)
        self.longitudes = _ends(self.longitudes + other.longitudes)

    def _keep(self, term: str, names: set[str]) -> None:
        # Two more than are ever listed: the empty one, and one that shows that there are too many.
        self.names[term] = set(sorted(self.names.get(term, set()) | names)[: MOST_NAMES + 2])

    def listed(self, term: str) -> list[str]:
        """Return a term's values in order, or none if there are too many to list."""
        names = sorted(self.names.get(term, set()) - {""})
        return names if len(names) <= MOST_NAMES else []

    def is_always_stated(self, term: str) -> bool:
        """Return whether every record has a value for the term."""
        return "" not in self.names.get(term, {""})


def _ends(values: list[_Ordered]) -> list[_Ordered]:
    return [min(values), max(values)] if values else []

"""A row as it travels with its files, and as its item keeps it."""

import msgspec

from tasks.builder.catalogue.volume import Volume
from tasks.builder.library import read_stored
from tasks.common.storage import Location

FORMAT = 1


class RowRecord(msgspec.Struct, frozen=True, kw_only=True):
    """One row of a sheet, with what earlier rows said in the columns that this sheet lacks."""

    format: int = FORMAT
    item: str = ""
    sheet: str
    row: int
    received: float = 0
    origin: str = ""
    """The same for all items that began in one sheet, or in later versions of it."""
    path: str
    """The folder or file as the row names it."""
    cells: dict[str, str]
    """By field. One that no sheet had a column for is absent."""
    unclear: list[tuple[str, str]] = []
    """The headings and cells that may limit access, and are not understood."""
    unpublished: list[tuple[str, str]] = []
    """Those of the other unknown columns. They are only kept."""
    states_access: bool = False
    """Whether its own sheet has a column on access. Only then can it give more."""
    collections: list[str] = []
    """Their codes."""
    has_files: bool = False
    named_files: list[str] = []
    """Its files in their order, if it names them and not their folder."""

    @property
    def label(self) -> str:
        """Where it came from, for people."""
        return f"{self.sheet}, row {self.row} ({self.path or self.get('identifier') or self.item:.120})"

    def get(self, name: str) -> str:
        """Return a field's cell, or an empty string."""
        return self.cells.get(name, "")

    def says_the_same(self, other: "RowRecord") -> bool:
        """Return whether two rows would give an item the same description and access."""
        mine, others = (
            (
                {name: cell for name, cell in one.cells.items() if cell or name == "access"},
                sorted(one.unclear),
                one.collections,
            )
            for one in (self, other)
        )
        return mine == others

    def to_json(self) -> str:
        """Return it as it is stored."""
        return msgspec.json.format(msgspec.json.encode(self), indent=1).decode() + "\n"


class RowChange(msgspec.Struct, frozen=True):
    """What a row changes in the catalogue, beyond what any METS can.

    It `sets_all_limits` unless a bag limits access too, and `may_widen` access if its sheet speaks of that.
    Its item `joins` and `leaves` only the collections in which it differs from the earlier row, so that what
    staff have chosen stays.
    """

    sets_all_limits: bool
    may_widen: bool
    joins: list[str]
    leaves: list[str]

    def apply_to(self, volume: Volume) -> None:
        """Change an item that the library has. The caller then narrows its access to what the row asks."""
        if self.may_widen:
            volume.lift_row_limits()
        codes = dict.fromkeys([*volume.aggregations, *self.joins])
        volume.aggregations = [code for code in codes if code not in self.leaves]


def read_record(file: Location) -> RowRecord | None:
    """Read a row's record. None if there is none, or it is damaged."""
    return read_stored(file, RowRecord, FORMAT)

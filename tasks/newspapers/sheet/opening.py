"""What the spreadsheet says on showing a title's issues to the public, once the builder has them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tasks.common.formats.tables import Table, column_key
from tasks.newspapers.settings import LONGEST_EMBARGO
from tasks.newspapers.sheet.titles import TitleRow, rows_of

PUBLIC_ACCESS, EMBARGO_DAYS, LANGUAGE = COLUMNS = ("public_access", "embargo_days", "language")
_OPEN, _CLOSED = ("open", "yes", "true", "1"), ("closed", "no", "false", "0")


class Opening(NamedTuple):
    """A row's word. `is_open` and `embargo_days` are None where it is silent. Any `doubts` keep it closed."""

    is_open: bool | None
    embargo_days: int | None
    doubts: tuple[str, ...]


def opening_of(row: TitleRow) -> Opening:
    """Return what a row says on the public's access."""
    word, days = row[PUBLIC_ACCESS].strip().lower(), _days(row[EMBARGO_DAYS])
    return Opening(word in _OPEN if word else None, days, tuple(_doubts(row, word, days)))


def rows_with_doubts(table: Table) -> list[TitleRow]:
    """Return a table's rows. Where it is unclear which cell is a column's, `opening_of` finds a doubt."""
    keys, rows = list(map(column_key, table.columns)), rows_of(table)
    for index, (_, cells) in enumerate(table.rows):
        for name in (PUBLIC_ACCESS, EMBARGO_DAYS):
            own = [cell for key, cell in zip(keys, cells, strict=False) if key == column_key(name)]
            if len(cells) > len(keys) and own:
                rows[index] = rows[index].with_cells({name: "in a row with more cells than the header"})
            elif len(set(own)) > 1:
                rows[index] = rows[index].with_cells({name: " and ".join(own)})
    return rows


def _days(cell: str) -> int | None:
    """`1.000` and `1,000` are a thousand to some and one to others, so neither is read."""
    found = re.fullmatch(r"([0-9]{1,6})([.,]00?)?( ?days?)?", cell.strip(), re.IGNORECASE)
    return int(found[1]) if found and int(found[1]) <= LONGEST_EMBARGO else None


def _doubts(row: TitleRow, word: str, days: int | None) -> Iterator[str]:
    if word and word not in (*_OPEN, *_CLOSED):
        yield f"{PUBLIC_ACCESS} is {word!r:.60}, and not open or closed"
    if row[EMBARGO_DAYS].strip() and days is None:
        yield f"{EMBARGO_DAYS} is {row[EMBARGO_DAYS]!r:.60}, and not a number of days"
    for name, cell in row.cells.items() if word in _OPEN else ():
        if cell and "embarg" in (key := column_key(name)) and key != column_key(EMBARGO_DAYS):
            yield f"{name:.60} has a value, but an embargo is read only from the column {EMBARGO_DAYS}"

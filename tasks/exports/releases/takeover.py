"""Compares a first export with the archive that another publisher, such as GBIF's IPT, made before it."""

from collections.abc import Iterator, Set
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from tasks.common.storage import Location
from tasks.exports.checks.product_review import Changes, ProductReview
from tasks.exports.releases.contents import HIDING
from tasks.exports.tabular.archive import Archive, is_archive
from tasks.exports.tabular.arrays import Rows, are_filled
from tasks.exports.tabular.keys import map_sheets
from tasks.exports.tabular.opening import on_disk
from tasks.exports.tabular.sheet import Sheet
from tasks.exports.tabular.terms import ID, RECORDS


class Takeover(NamedTuple):
    """The `changes` of identifiers since an archive of so many `records`.

    `lost_digest` tells which are lost. `revealed` has the `doi_number`s of the records that withheld
    something there, and no longer do.
    """

    records: int
    changes: Changes
    lost_digest: str
    revealed: list[int]


def is_another_archive(file: Location) -> bool:
    """Return whether a file in which no records of ours were found is a Darwin Core Archive."""
    if not file.exists():
        return False
    with file.open() as content:
        return is_archive(content)


def take_over(archive: Location, review: ProductReview, hidden: Set[int], work: Path) -> Takeover:
    """Compare a review's records with an archive's. `hidden` are those that now withhold something."""
    with on_disk(archive, folder := work / "earlier") as path:
        core = Archive(path, str(archive), folder).sheets()[RECORDS]
        records, changes = review.compare_with_archive(_identifiers(core))
    return Takeover(records, changes, review.lost_digest(), sorted(review.hidden_in_archive() - hidden))


def _identifiers(core: Sheet) -> Iterator[pa.Table]:
    formulas = map_sheets({RECORDS: core}, [])[RECORDS].formulas
    wanted = formulas.keys() & {ID, "catalogNumber", *HIDING}
    for numbers, cells in core.blocks:
        rows = Rows({term: formulas[term].values(cells) for term in wanted}, numbers, numbers)
        is_hidden = are_filled(rows[HIDING[0]]) | are_filled(rows[HIDING[1]])
        found = pa.table({"id": rows[ID], "catalogue": rows["catalogNumber"], "is_hidden": is_hidden})
        yield found.filter(are_filled(rows[ID]))

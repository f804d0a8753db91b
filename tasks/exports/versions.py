"""Finds the records that a higher version of the same DOI supersedes.

Workers map records as they come, and their rows are merged. So a source in which a superseded record was
mapped is read again without it. A source with one version of each record is read once.
"""

import hashlib
from array import array
from bisect import bisect_left
from dataclasses import dataclass

import pyarrow as pa

from tasks.exports.database import Database

VERSION = "ods:version"
# What became of a record, unless it was left out for one of the reasons in withdrawn.py.
MAPPED, UNMATCHED, SUPERSEDED = "mapped", "unmatched", "superseded"
HIGHEST_VERSION = 2**40
_ROWS_AT_ONCE = 16_384
_TABLE = "CREATE TABLE sightings (doi UBIGINT, rank DOUBLE, is_linked_media BOOLEAN, fate TEXT)"
_LOWER = """sightings JOIN (
    SELECT doi, max(rank) AS highest FROM sightings GROUP BY doi HAVING min(rank) < highest
) USING (doi) WHERE rank < highest"""


def doi_number(identifier: str, is_linked_media: bool) -> int:
    """A number for a DOI in any spelling, so that scratch files name no withdrawn record."""
    bare = identifier.lower().rpartition("doi.org/")[2].removeprefix("doi:")
    text = f"{is_linked_media:d}{bare}"
    return int.from_bytes(hashlib.md5(text.encode(), usedforsecurity=False).digest()[:8])


def rank_of(version: object, is_withdrawn: bool) -> float:
    """Orders the records of one DOI. A withdrawn one counts unless another is known to be later."""
    if isinstance(version, int | float):
        number = min(max(version, 0), HIGHEST_VERSION)
    else:
        number = HIGHEST_VERSION if is_withdrawn else 0
    return number + (0.5 if is_withdrawn else 0.0)


def sighting(doi: int, rank: float, is_linked_media: bool, fate: str) -> str:
    """The line by which a worker tells `Versions` of one record."""
    return f"{doi} {rank} {is_linked_media} {fate}"


@dataclass(frozen=True)
class Highest:
    """The highest rank of each DOI that has several, in 16 bytes a DOI. `dois` are sorted."""

    dois: "array[int]"
    ranks: "array[float]"

    def supersedes(self, doi: int, rank: float) -> bool:
        """Whether the source has a higher version of this record."""
        at = bisect_left(self.dois, doi)
        return at < len(self.dois) and self.dois[at] == doi and rank < self.ranks[at]


class Versions:
    """Every record that one reading of the source met, with its version and what became of it."""

    def __init__(self, database: Database) -> None:
        self._database = database.cursor()
        self._database.execute(_TABLE)

    def add(self, rows: pa.Table) -> None:
        """Takes rows whose lines are sightings."""
        self._database.register("incoming", rows)
        self._database.execute(
            """INSERT INTO sightings SELECT part[1], part[2], part[3], part[4]
            FROM (SELECT string_split(line, ' ') AS part FROM incoming)"""
        )
        self._database.unregister("incoming")

    def to_read_again(self) -> Highest | None:
        """What a second reading must know. None if this one used no superseded record."""
        used = f"SELECT 1 FROM {_LOWER} AND fate NOT IN ('{UNMATCHED}', '{SUPERSEDED}') LIMIT 1"
        if not self._database.execute(used).fetchall():
            return None
        highest = Highest(array("Q"), array("d"))
        result = self._database.execute(f"SELECT DISTINCT doi, highest FROM {_LOWER} ORDER BY doi")
        while rows := result.fetchmany(_ROWS_AT_ONCE):
            highest.dois.extend(doi for doi, _ in rows)
            highest.ranks.extend(rank for _, rank in rows)
        return highest

    def withdrawn(self) -> "array[int]":
        """The `doi_number` of each record whose highest version is not for the public."""
        dois = array("Q")
        result = self._database.execute("SELECT doi FROM sightings GROUP BY doi HAVING max(rank) % 1 > 0")
        while rows := result.fetchmany(_ROWS_AT_ONCE):
            dois.extend(doi for (doi,) in rows)
        return dois

    def left_out(self) -> dict[str, int]:
        """How many matching records were not exported, by reason."""
        counts = f"""SELECT fate, count(*) FROM (
            SELECT DISTINCT * FROM sightings
            WHERE NOT is_linked_media AND fate NOT IN ('{MAPPED}', '{UNMATCHED}')
        ) GROUP BY fate ORDER BY fate"""
        return dict(self._database.execute(counts).fetchall())

"""Finds what only the whole source can tell of a record: that it is superseded, or withdrawn.

Workers map records as they come, and their rows are merged. So a source is read again if a superseded record
was mapped, or two of one version, or a relationship to a withdrawn one. Any other is read once.
"""

import hashlib
import re
from array import array
from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
from isal import isal_zlib

from tasks.exports.database import Database

VERSION, MODIFIED = "ods:version", "dcterms:modified"
# What became of a record, unless it was left out for one of the reasons in withdrawn.py.
MAPPED, UNMATCHED, SUPERSEDED, CONFLICTING = "mapped", "unmatched", "superseded", "rival"
HIGHEST_VERSION = 2**40
_ROWS_AT_ONCE = 16_384
_LAST_SECOND = 2**32 - 1
_MILLISECONDS = re.compile("[0-9]{12,13}")
_TABLES = """
CREATE TABLE seen (
    doi UBIGINT, rank DOUBLE, is_linked BOOLEAN, outcome TEXT, precedence UBIGINT, embargo_end DOUBLE,
    is_hidden BOOLEAN
);
CREATE TABLE mentions (doi UBIGINT);
CREATE TABLE depictions (doi UBIGINT, specimen UBIGINT)"""
_LOWER = """seen JOIN (
    SELECT doi, max(rank) AS highest FROM seen GROUP BY doi HAVING min(rank) < highest
) USING (doi) WHERE rank < highest"""
_WITHDRAWN = "SELECT doi FROM seen GROUP BY doi HAVING max(rank) % 1 > 0"
# An image that a public specimen shares is public, as it is in an archive.
_OF_WITHDRAWN_SPECIMENS = """SELECT depictions.doi FROM depictions JOIN (
    SELECT doi AS specimen, max(rank) % 1 > 0 AS is_withdrawn FROM seen GROUP BY doi
) USING (specimen) GROUP BY ALL HAVING bool_and(is_withdrawn)"""
_IN_DOUBT = f"""CREATE OR REPLACE TABLE in_doubt AS
SELECT doi FROM seen WHERE outcome = '{MAPPED}' GROUP BY doi HAVING min(precedence) < max(precedence);
INSERT INTO in_doubt SELECT doi FROM {_LOWER} AND outcome NOT IN ('{UNMATCHED}', '{SUPERSEDED}');
INSERT INTO in_doubt SELECT doi FROM ({_WITHDRAWN}) SEMI JOIN mentions USING (doi);
INSERT INTO in_doubt SELECT doi FROM seen SEMI JOIN ({_OF_WITHDRAWN_SPECIMENS}) USING (doi)
WHERE outcome = '{MAPPED}'"""
_HIGHEST = """SELECT DISTINCT ON (doi) doi, rank, precedence FROM seen
SEMI JOIN (FROM in_doubt UNION ALL FROM settled) USING (doi) ORDER BY doi, rank DESC, precedence DESC"""


def doi_number(identifier: str, is_linked: bool) -> int:
    """Return a number for a DOI in any spelling, so that scratch files name no withdrawn record."""
    bare = identifier.lower().rpartition("doi.org/")[2].removeprefix("doi:")
    text = f"{is_linked:d}{bare}"
    return int.from_bytes(hashlib.md5(text.encode(), usedforsecurity=False).digest()[:8])


def rank_of(version: object, is_withdrawn: bool) -> float:
    """Return a number that orders the versions of one DOI. A withdrawn one ends in .5, so it wins a tie."""
    if isinstance(version, int | float):
        number = min(max(version, 0), HIGHEST_VERSION)
    else:
        number = HIGHEST_VERSION if is_withdrawn else 0
    return number + (0.5 if is_withdrawn else 0.0)


def precedence_of(modified: str | None, data: Any) -> int:
    """Return a number that orders records of one DOI and version: by date modified, then by checksum."""
    try:
        moment = datetime.fromisoformat((modified or "").replace("/", "-"))
        seconds = int((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())
    except ValueError:
        seconds = int(modified[:-3]) if modified and _MILLISECONDS.fullmatch(modified) else 0
    return min(max(seconds, 0), _LAST_SECOND) << 32 | isal_zlib.crc32(data)


def version_line(
    doi: int,
    rank: float,
    is_linked: bool,
    outcome: str,
    precedence: int,
    embargo_end: float,
    is_hidden: bool,
) -> str:
    """Return a record's line for the `VersionTable`. It `is_hidden` if it withholds something."""
    return f"{doi} {rank} {is_linked} {outcome} {precedence} {embargo_end} {is_hidden}"


@dataclass(frozen=True)
class ResolvedVersions:
    """The record that counts for each DOI that was in doubt, in 24 bytes a DOI. `dois` are sorted."""

    dois: "array[int]"
    ranks: "array[float]"
    precedences: "array[int]"
    media_of_withdrawn_specimens: frozenset[int]

    def reason_to_skip(self, doi: int, rank: float, precedence: int) -> str:
        """Return why this record gives way to another, or nothing if it does not."""
        highest, first = self._of(doi)
        return (
            SUPERSEDED
            if rank < highest
            else CONFLICTING
            if rank == highest and 0 < precedence < first
            else ""
        )

    def is_withdrawn(self, doi: int) -> bool:
        """Return whether the highest version of a record that a relationship names is withdrawn."""
        return self._of(doi)[0] % 1 > 0

    def _of(self, doi: int) -> tuple[float, int]:
        at = bisect_left(self.dois, doi)
        is_there = at < len(self.dois) and self.dois[at] == doi
        return (self.ranks[at], self.precedences[at]) if is_there else (0, 0)


class VersionTable:
    """Every record that one reading of the source met, with its version and what became of it."""

    def __init__(self, database: Database) -> None:
        self._database = database.cursor()
        self._database.execute(_TABLES)

    def add(self, rows: pa.Table) -> None:
        """Add rows whose lines `version_line` made."""
        self._database.register("incoming", rows)
        self._database.execute(
            """INSERT INTO seen SELECT part[1], part[2], part[3], part[4], part[5], part[6], part[7]
            FROM (SELECT string_split(line, ' ') AS part FROM incoming)"""
        )
        self._database.unregister("incoming")

    def add_mentions(self, rows: pa.Table) -> None:
        """Take rows whose lines are the `doi_number`s that relationships name."""
        self._database.register("incoming", rows)
        self._database.execute("INSERT INTO mentions SELECT line FROM incoming")
        self._database.unregister("incoming")

    def add_depictions(self, rows: pa.Table) -> None:
        """Take rows whose lines are the `doi_number`s of a media record and of a specimen that it shows."""
        self._database.register("incoming", rows)
        self._database.execute(
            "INSERT INTO depictions SELECT split_part(line, ' ', 1), split_part(line, ' ', 2) FROM incoming"
        )
        self._database.unregister("incoming")

    def resolve_for_rereading(self, known: ResolvedVersions | None) -> ResolvedVersions | None:
        """Return what another reading must know, or None if this one used nothing that is in doubt."""
        self._database.execute(_IN_DOUBT)
        if not self._database.execute("FROM in_doubt LIMIT 1").fetchall():
            return None
        self._database.register(
            "settled", pa.table({"doi": pa.array(known.dois if known else (), pa.uint64())})
        )
        media = frozenset(doi for (doi,) in self._database.execute(_OF_WITHDRAWN_SPECIMENS).fetchall())
        highest, result = (
            ResolvedVersions(array("Q"), array("d"), array("Q"), media),
            self._database.execute(_HIGHEST),
        )
        while rows := result.fetchmany(_ROWS_AT_ONCE):
            dois, ranks, precedences = zip(*rows, strict=True)
            highest.dois.extend(dois)
            highest.ranks.extend(ranks)
            highest.precedences.extend(precedences)
        return highest

    def withdrawn(self) -> "array[int]":
        """Return the `doi_number` of each record whose highest version is not for the public."""
        dois = array("Q")
        result = self._database.execute(_WITHDRAWN)
        while rows := result.fetchmany(_ROWS_AT_ONCE):
            dois.extend(doi for (doi,) in rows)
        return dois

    def hidden(self) -> set[int]:
        """Return the `doi_number` of each specimen that withholds something."""
        return {doi for (doi,) in self._database.execute("SELECT doi FROM seen WHERE is_hidden").fetchall()}

    def left_out(self) -> dict[str, int]:
        """Return how many matching records were not exported, by reason."""
        counts = f"""SELECT outcome, count(*) FROM (
            SELECT DISTINCT doi, rank, outcome FROM seen
            WHERE NOT is_linked AND outcome NOT IN ('{MAPPED}', '{UNMATCHED}', '{CONFLICTING}')
        ) GROUP BY outcome ORDER BY outcome"""
        return dict(self._database.execute(counts).fetchall())

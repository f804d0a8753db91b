"""The highest version that each record has had, so that an older dump does not undo a newer one.

It tells of records that are not in the file, so it is kept in the private folder.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tasks.common.errors import BlockedError
from tasks.common.storage import Location
from tasks.exports.database import Database
from tasks.exports.selection.versions import HIGHEST_VERSION, MAPPED
from tasks.exports.selection.withdrawn import EMBARGOED, TOMBSTONE, UNKNOWN_STATUS

_ROWS_AT_ONCE = 131_072
_TABLES = """CREATE TEMP TABLE known (
    doi UBIGINT, rank DOUBLE, was_public BOOLEAN, embargo_end DOUBLE DEFAULT 0,
    is_hidden BOOLEAN DEFAULT false
)"""
_HIGHEST_ONLY = """CREATE OR REPLACE TEMP TABLE known AS
SELECT DISTINCT ON (doi) * FROM known ORDER BY doi, rank DESC, embargo_end DESC, is_hidden DESC"""
_BEHIND = f"""SELECT DISTINCT doi, known.rank % 1 > 0 OR known.embargo_end > $now
FROM seen JOIN known USING (doi) WHERE outcome = '{MAPPED}'
AND (seen.rank < known.rank OR seen.rank = known.rank
    AND (known.embargo_end > $now OR known.is_hidden AND NOT seen.is_hidden))
-- A table's records are among those seen only while they withhold something.
UNION ALL SELECT doi, false FROM known ANTI JOIN seen USING (doi) WHERE is_hidden"""
# An embargo ends, and a new draft is published, with no new version. So neither counts as withdrawn,
# and an embargo is remembered by its end.
# A withdrawal with no version withdraws the highest that is known.
_MERGED = f"""SELECT doi,
    CASE WHEN max(rank) < {HIGHEST_VERSION} THEN max(rank)
        ELSE floor(max(if(rank < {HIGHEST_VERSION}, rank, 0))) + max(rank) % 1 END AS rank,
    bool_or(was_public) AS was_public,
    if(max(rank) FILTER (embargo_end > 0) = max(rank), max(embargo_end), 0) AS embargo_end,
    coalesce(max(rank) FILTER (is_hidden) = max(rank), false) AS is_hidden
FROM (
    SELECT doi,
        CASE WHEN outcome IN ('{TOMBSTONE}', '{UNKNOWN_STATUS}') OR (was_public AND outcome <> '{EMBARGOED}')
            THEN seen.rank ELSE floor(seen.rank) END AS rank,
        outcome = '{MAPPED}' AS was_public, seen.embargo_end, seen.is_hidden
    FROM seen LEFT JOIN known USING (doi) WHERE {{counted}}
    UNION ALL FROM known ANTI JOIN accepted USING (doi)
) GROUP BY doi"""


class StaleRecords(NamedTuple):
    """The `doi_number`s of records that are `older` than they were, and of withdrawn ones that return.

    One that has lost its statement of what is withheld, in the same version, is older.
    """

    older: frozenset[int] = frozenset()
    returning: frozenset[int] = frozenset()


def hidden_in_history(stored: Location) -> set[int]:
    """Return the `doi_number` of each specimen that was last known to withhold something."""
    with suppress(FileNotFoundError, pa.ArrowInvalid), stored.open() as file:
        return set(pq.read_table(file, columns=["doi"], filters=pc.field("is_hidden"))["doi"].to_pylist())
    return set()


def revised_since(earlier: Location, later: Iterable[Location]) -> set[int]:
    """Return the `doi_number` of each record that a `later` history has in a higher version."""
    before, revised = _versions_in(earlier).rename_columns(["doi", "before"]), set[int]()
    for stored in later:
        both = before.join(_versions_in(stored), "doi", join_type="inner")
        revised.update(both.filter(pc.floor(pc.field("rank")) > pc.field("before"))["doi"].to_pylist())
    return revised


def _versions_in(stored: Location) -> pa.Table:
    with suppress(FileNotFoundError, pa.ArrowInvalid), stored.open() as file:
        return pq.read_table(file, columns=["doi", "rank"])
    return pa.schema({"doi": pa.uint64(), "rank": pa.float64()}).empty_table()


class VersionHistory:
    """The versions that earlier releases knew, beside those that the `VersionTable` in `database` has."""

    def __init__(self, database: Database, stored: Sequence[Location]) -> None:
        self._database = database.cursor()
        self._database.execute(_TABLES)
        for one in stored:
            self._load(one)
        if len(stored) > 1:
            self._database.execute(_HIGHEST_ONLY)

    def _load(self, stored: Location) -> None:
        try:
            with suppress(FileNotFoundError), stored.open() as file:
                for batch in pq.ParquetFile(file).iter_batches(_ROWS_AT_ONCE):
                    self._database.register("incoming", pa.table(batch))
                    self._database.execute("INSERT INTO known BY NAME FROM incoming")
        except pa.ArrowInvalid:
            raise BlockedError(f"{stored} is damaged.", "Restore it, or delete it.") from None

    def stale_among(self, exported: Iterable[int], now: datetime) -> StaleRecords:
        """Return the `exported` records that have gone back. They are read only if some record has."""
        behind = dict(self._database.execute(_BEHIND, {"now": now.timestamp()}).fetchall())
        found = frozenset(doi for doi in exported if doi in behind) if behind else frozenset()
        returning = frozenset(doi for doi in found if behind[doi])
        return StaleRecords(found - returning, returning)

    def write(self, path: Path, accepted: StaleRecords, is_published: bool) -> int:
        """Write what is known now, and return how many records are withdrawn or embargoed.

        The `accepted` records start again from their present version. Of a reading that is not
        published, only what it withholds is kept: its versions may be the fault.
        """
        dois = pa.array([*accepted.older, *accepted.returning], pa.uint64())
        self._database.register("accepted", pa.table({"doi": dois}))
        rows = self._database.sql(
            _MERGED.format(counted="true" if is_published else "seen.is_hidden")
        ).to_arrow_reader(_ROWS_AT_ONCE)
        withdrawn = 0
        with pq.ParquetWriter(path, rows.schema, use_dictionary=["rank", "embargo_end"]) as writer:
            for batch in rows:
                writer.write_batch(batch)
                is_withdrawn = pc.greater(batch["rank"], pc.floor(batch["rank"]))
                withdrawn += pc.or_(is_withdrawn, pc.greater(batch["embargo_end"], 0)).true_count
        return withdrawn

"""What is known of each record of a product: its problems, and how it differs from the last release."""

from collections.abc import Container, Iterable, Iterator
from operator import add
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tasks.common.findings import Finding
from tasks.common.formats.tables import csv_lines
from tasks.exports import findings
from tasks.exports.assembly.parts import CONFLICTING
from tasks.exports.database import Database
from tasks.exports.products import Product
from tasks.exports.selection.versions import doi_number

FIX_COLUMNS = ("catalogue_number", "record", "field", "problem", "remedy", "code")
CHANGE_COLUMNS = ("change", "catalogue_number", "record", "occurrence_id", "previous_occurrence_id", "reason")
_ROWS_AT_ONCE = 16_384
_TABLES = """
CREATE TABLE arrived (id TEXT, catalogue TEXT, occurrence_id TEXT, digest UBIGINT, content UBIGINT);
CREATE TABLE conflicting (id TEXT, content UBIGINT);
CREATE TABLE events (id TEXT, event_id TEXT, digest UBIGINT);
CREATE TABLE media (id TEXT, digest UBIGINT);
CREATE TABLE linked (id TEXT);
CREATE TABLE problems (id TEXT, code TEXT, field TEXT, message TEXT);
"""
_FOLDED = r"regexp_replace(lower(id), '^.*doi\.org/|^doi:', '')"
# A record's digest covers its media's, in any order.
_RECORDS = f"""
CREATE TABLE versions AS SELECT DISTINCT * FROM arrived;
CREATE TABLE digests AS SELECT id, bit_xor(digest) AS digest
FROM (SELECT id, digest FROM versions UNION ALL FROM media) GROUP BY id;
CREATE TABLE repeated AS SELECT folded, count(DISTINCT content) + 1 AS times FROM (
    SELECT {_FOLDED} AS folded, content FROM conflicting ANTI JOIN versions USING (content)
) GROUP BY ALL;
CREATE TABLE records AS SELECT id, catalogue, occurrence_id, digests.digest
FROM versions JOIN digests USING (id);
"""
EVENT_REPEATS = f"""INSERT INTO problems
SELECT id, '{findings.REPEATED_EVENT_ID.code}', 'eventID', event_id || ' is that of different events'
FROM events SEMI JOIN (
    SELECT event_id FROM events GROUP BY ALL HAVING min(digest) < max(digest)
) USING (event_id);"""
_REPEATS = f"""
INSERT INTO problems SELECT id, '{findings.REPEATED_ID.code}', 'DOI', 'is that of ' || times || ' records'
FROM records JOIN repeated ON {_FOLDED} = folded;
{EVENT_REPEATS}
INSERT INTO problems
SELECT id, '{findings.REPEATED_OCCURRENCE_ID.code}', 'occurrenceID',
    occurrence_id || ' is that of ' || times || ' specimens'
FROM records JOIN (
    SELECT lower(occurrence_id) AS folded, count(*) AS times FROM records
    WHERE occurrence_id <> '' GROUP BY ALL HAVING times > 1
) ON lower(occurrence_id) = folded;
CREATE TABLE fixes AS SELECT coalesce(catalogue, '') AS catalogue, id, field, message, code
FROM (SELECT DISTINCT * FROM problems) LEFT JOIN records USING (id);
"""
# Four cells that need no quotes or escapes, and that no spreadsheet would take for formulas.
_PLAIN_CELLS = "^" + ",".join([r"(?:[0-9A-Za-z][ !#-+\--~]*)?"] * 4) + "$"
_CHANGES = """
CREATE TABLE changes AS SELECT
    CASE WHEN old.id IS NULL THEN 'added' WHEN new.id IS NULL THEN 'removed'
         WHEN old.occurrence_id <> new.occurrence_id THEN 'renamed' ELSE 'changed' END AS change,
    coalesce(new.catalogue, old.catalogue) AS catalogue, coalesce(new.id, old.id) AS id,
    coalesce(new.occurrence_id, '') AS occurrence_id, coalesce(old.occurrence_id, '') AS previous_id
FROM records AS new FULL JOIN previous AS old ON new.id = old.id
WHERE new.id IS NULL OR old.id IS NULL OR new.digest <> old.digest OR new.occurrence_id <> old.occurrence_id;
-- A record with no DOI is known again by its catalogue number, if no other that came or went has that.
CREATE TABLE renamed AS SELECT catalogue, max(previous_id) AS previous_id FROM changes
WHERE catalogue <> '' AND change IN ('added', 'removed') GROUP BY catalogue
HAVING count(*) = 2 AND count(*) FILTER (change = 'added') = 1
    AND bool_or(id = previous_id AND id NOT LIKE '%doi.org/%');
DELETE FROM changes WHERE change = 'removed' AND catalogue IN (SELECT catalogue FROM renamed);
UPDATE changes SET change = 'renamed', previous_id = renamed.previous_id FROM renamed
WHERE change = 'added' AND changes.catalogue = renamed.catalogue;
"""
# Another publisher's archive has no digests of ours, so only identifiers are compared.
_OF_AN_ARCHIVE = """
CREATE TABLE previous AS
SELECT coalesce(new.id, old.occurrence_id) AS id, old.catalogue, old.occurrence_id, digest
FROM (SELECT occurrence_id, min(catalogue) AS catalogue FROM published GROUP BY ALL) AS old
LEFT JOIN records AS new USING (occurrence_id);
"""


class Changes(NamedTuple):
    """How many records differ from the last release's, and in which way.

    `renamed` specimens kept their DOI, or else their catalogue number, and got another occurrenceID.
    """

    added: int = 0
    changed: int = 0
    removed: int = 0
    renamed: int = 0

    @property
    def lost(self) -> int:
        return self.removed + self.renamed

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in self._asdict().items())


class ProductReview:
    """A product's records and problems, in DuckDB: the fix list, and the changes since the last release.

    Add everything, and `conclude` before asking.
    """

    fix_columns: ClassVar[tuple[str, ...]] = FIX_COLUMNS

    def __init__(self, product: Product, folder: Path, database: Database) -> None:
        self._folder, self._database = folder, database.cursor()
        self._database.execute(f'CREATE SCHEMA "{product.name}"; USE "{product.name}"; {_TABLES}')
        self._late: list[tuple[str, str, str, str]] = []
        self.records = self.distinct_records = 0
        self.problems: dict[str, int] = {}
        self._withdrawn: Container[int] = ()

    def add_records(self, rows: pa.Table) -> None:
        """Add each record's names and digest."""
        content = "hash(line->>3)"
        cells = f"line->>0, line->>1, line->>2, md5_number_lower(line), {content}"
        self._insert("arrived", rows, cells, f"WHERE key <> '{CONFLICTING}'")
        self._insert("conflicting", rows, f"line->>0, {content}", f"WHERE key = '{CONFLICTING}'")

    def add_events(self, rows: pa.Table) -> None:
        """Add what specimens say of the events that have an id."""
        self._insert("events", rows, "line->>0, line->>1, hash(line->>2)")

    def add_problems(self, rows: pa.Table) -> None:
        """Add the problems that a worker found."""
        self._insert("problems", rows, "line->>0, line->>1, line->>2, line->>3")

    def add_problem(self, record: str, code: str, field: str, message: str) -> None:
        """Add a problem that was found while the file was written."""
        self._late.append((record, code, field, message))
        if len(self._late) >= _ROWS_AT_ONCE:
            self._add_late()

    def _add_late(self) -> None:
        if self._late:
            self._insert("problems", pa.table(list(zip(*self._late, strict=True)), list("abcd")), "*")
            self._late.clear()

    def add_links(self, links: pa.Table) -> None:
        """Add rows of a specimen, its media, and that record's digest if it has one."""
        self._insert(
            "media", links, "specimen, bit_xor(md5_number_lower(digest))", "WHERE digest NOT NULL GROUP BY 1"
        )
        self._insert("linked", links, "media", "WHERE digest NOT NULL")
        missing = (
            f"specimen, '{findings.MISSING_MEDIA.code}', 'ods:relatedResourceURI', media || ' has no record'"
        )
        self._insert("problems", links, missing, "WHERE digest IS NULL")
        repeated = (
            f"specimen, '{findings.REPEATED_ID.code}', 'ods:relatedResourceURI', "
            "media || ' is the DOI of ' || count(*) || ' records'"
        )
        self._insert("problems", links, repeated, "GROUP BY specimen, media HAVING count(*) > 1")

    def _insert(self, table: str, rows: pa.Table, columns: str, rest: str = "") -> None:
        self._database.register("incoming", rows)
        self._database.execute(f"INSERT INTO {table} SELECT {columns} FROM incoming {rest}")
        self._database.unregister("incoming")

    def conclude(self) -> None:
        """Run the checks that compare records with one another, and count records and problems."""
        [(self.distinct_records,)] = self._all(
            "SELECT count(*) FROM (SELECT content FROM arrived UNION SELECT content FROM conflicting)"
        )
        self._database.execute(_RECORDS)
        [(self.records,)] = self._all("SELECT count(*) FROM records")
        self._add_late()
        self._database.execute(_REPEATS)
        self._count_problems()

    def _count_problems(self) -> None:
        self.problems = dict(self._all("SELECT code, count(*) FROM fixes GROUP BY ALL ORDER BY ALL"))

    @property
    def failed_checks(self) -> int:
        """How many times a check has failed."""
        return sum(count for code, count in self.problems.items() if code in findings.CHECKS)

    def examples(self, most: int) -> Iterator[Finding]:
        """Yield the first problems of each kind."""
        for code in self.problems:
            rows = self._all("FROM fixes WHERE code = ? ORDER BY ALL LIMIT ?", code, most)
            for catalogue, record, field, message, _ in rows:
                subject = f"{catalogue} ({record})" if catalogue else record
                yield findings.IN_THE_FIX_LIST[code].about(subject, f"{field}: {message}.")

    def fix_lines(self) -> Iterator[str]:
        """Yield the fix list as CSV, in pieces, without its header.

        Arrow joins the rows that need no escaping.
        """
        kinds = findings.IN_THE_FIX_LIST.items()
        ends = {code: "," + next(csv_lines([(kind.remedy, code)])) for code, kind in kinds}
        for batch in self._database.sql("FROM fixes ORDER BY ALL").to_arrow_reader(_ROWS_AT_ONCE):
            *cells, codes = batch.columns
            joined = pc.binary_join_element_wise(*cells, ",")
            starts = joined.to_pylist()
            odd = pc.indices_nonzero(pc.invert(pc.match_substring_regex(joined, _PLAIN_CELLS)))
            rows = zip(*(column.take(odd).to_pylist() for column in cells), strict=True)
            for at, line in zip(odd.to_pylist(), csv_lines(rows), strict=True):
                starts[at] = line.removesuffix("\r\n")
            yield "".join(map(add, starts, map(ends.__getitem__, codes.to_pylist())))

    def write_index(self) -> Path:
        """Write the index of records that the next release is compared with, and return its path."""
        path, rows = (
            self._folder / "index.parquet",
            self._database.sql("FROM records").to_arrow_reader(_ROWS_AT_ONCE),
        )
        with pq.ParquetWriter(path, rows.schema, compression="zstd", use_dictionary=False) as writer:
            for batch in rows:
                writer.write_batch(batch)
        return path

    def compare(self, index: pq.ParquetFile, withdrawn: Container[int]) -> Changes:
        """Count the changes since the release that has this index.

        `withdrawn` has the `doi_number`s of the records that are not for the public.
        """
        self._withdrawn = withdrawn
        self._database.execute("CREATE TABLE previous AS FROM records LIMIT 0")
        for batch in index.iter_batches(_ROWS_AT_ONCE * 8):
            self._insert("previous", pa.table(batch), "id, catalogue, occurrence_id, digest")
        return self._changes()

    def compare_with_archive(self, records: Iterable[pa.Table]) -> tuple[int, Changes]:
        """Return how many records another archive has, and the changes since.

        Its `records` have an occurrenceID, a catalogue number, and whether they withhold something.
        """
        self._database.execute(
            "CREATE TABLE published (occurrence_id TEXT, catalogue TEXT, is_hidden BOOLEAN)"
        )
        for rows in records:
            self._insert("published", rows, "*")
        self._database.execute(_OF_AN_ARCHIVE)
        return self._all("SELECT count(*) FROM previous")[0][0], self._changes()

    def hidden_in_archive(self) -> set[int]:
        """Return the `doi_number`s of our records that withheld something in the other archive."""
        query = "SELECT id FROM records SEMI JOIN (FROM published WHERE is_hidden) USING (occurrence_id)"
        return {doi_number(doi, False) for (doi,) in self._stream(query)}

    def _changes(self) -> Changes:
        self._database.execute(_CHANGES)
        return Changes(**dict(self._all("SELECT change, count(*) FROM changes GROUP BY ALL")))

    def dois(self) -> Iterator[int]:
        """Yield the `doi_number` of each record, and of each of their media."""
        for table in ("records", "linked"):
            yield from (
                doi_number(doi, table == "linked") for (doi,) in self._stream(f"SELECT id FROM {table}")
            )

    def dois_with(self, code: str) -> list[int]:
        """Return the `doi_number`s of the records that have a problem of this kind, in order."""
        return sorted(
            doi_number(doi, False)
            for (doi,) in self._all("SELECT DISTINCT id FROM fixes WHERE code = ?", code)
        )

    def lost_digest(self) -> str:
        """Return a digest of the removed and renamed records. Call `compare` first."""
        lost = "FROM changes WHERE change IN ('removed', 'renamed')"
        return str(self._all(f"SELECT sum(md5_number_lower(id)) {lost}")[0][0])

    def withdrawn(self) -> int:
        """Return how many of the removed records the source has withdrawn. Call `compare` first."""
        removed = self._stream("SELECT id FROM changes WHERE change = 'removed'")
        return sum(doi_number(doi, False) in self._withdrawn for (doi,) in removed)

    def changes(self) -> Iterator[tuple[str, ...]]:
        """Yield the rows of the list of changes. Only a removed record has a reason."""
        yield from self._stream("SELECT *, '' FROM changes WHERE change < 'removed' ORDER BY ALL")
        for row in self._stream("FROM changes WHERE change = 'removed' ORDER BY ALL"):
            yield *row, "withdrawn" if doi_number(row[2], False) in self._withdrawn else "missing"
        yield from self._stream("SELECT *, '' FROM changes WHERE change > 'removed' ORDER BY ALL")

    def _all(self, query: str, *parameters: object) -> list[Any]:
        return self._database.execute(query, parameters).fetchall()

    def _stream(self, query: str) -> Iterator[tuple[str, ...]]:
        result = self._database.execute(query)
        while rows := result.fetchmany(_ROWS_AT_ONCE):
            yield from rows

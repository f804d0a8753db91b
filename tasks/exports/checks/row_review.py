"""The review of records that come from a table, whose problems are listed by row number."""

import glob
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tasks.common.findings import Finding
from tasks.common.formats.tables import csv_lines
from tasks.exports import findings
from tasks.exports.checks.product_review import EVENT_REPEATS, FIX_COLUMNS, ProductReview
from tasks.exports.database import Database
from tasks.exports.products import Product
from tasks.exports.tabular.terms import LABELS, RECORDS

_TABLES = """
CREATE TABLE placed (id TEXT, code TEXT, field TEXT, message TEXT, sheet TEXT, number BIGINT, catalogue TEXT);
"""
_NUMBERED = pa.schema(
    {"id": pa.string(), "catalogue": pa.string(), "digest": pa.uint64(), "number": pa.int64()}
)
_MOST_ROWS_NAMED = 5
# Few identifiers are shared, so they are found by a number and only then compared.
_CONCLUSION = f"""
CREATE TABLE shared AS SELECT hash(lower(id)) AS folded FROM numbered GROUP BY ALL HAVING count(*) > 1;
CREATE TABLE sharing AS SELECT id, any_value(catalogue) AS catalogue, digest, min(number) AS number
FROM numbered SEMI JOIN shared ON hash(lower(id)) = folded GROUP BY id, digest;
CREATE VIEW records AS SELECT id, catalogue, id AS occurrence_id, digest
FROM numbered ANTI JOIN shared ON hash(lower(id)) = folded
UNION ALL SELECT id, min(catalogue), id, bit_xor(digest) FROM sharing GROUP BY id;
INSERT INTO placed
SELECT id, if(same > 1, '{findings.UNUSABLE_ROW.code}', '{findings.REPEATED_OCCURRENCE_ID.code}'),
    'occurrenceID',
    id || ' is that of ' || times || ' different rows, such as ' || array_to_string(named, ', '),
    '{LABELS[RECORDS]}', number, catalogue
FROM sharing JOIN (SELECT id, count(*) AS same FROM sharing GROUP BY id) USING (id) JOIN (
    SELECT lower(id) AS folded, count(*) AS times, min(number, {_MOST_ROWS_NAMED}) AS named
    FROM sharing GROUP BY ALL
) ON lower(id) = folded WHERE times > 1;
{EVENT_REPEATS}
DELETE FROM problems WHERE code = '{findings.KEY_CONFLICT.code}' AND id IN (SELECT id FROM sharing);
CREATE TABLE found AS FROM numbered SEMI JOIN problems USING (id);
CREATE TABLE fixes AS SELECT DISTINCT sheet, number, catalogue, id, field, message, code FROM (
    FROM placed UNION ALL BY NAME
    SELECT problems.*, if(number IS NULL, '', '{LABELS[RECORDS]}') AS sheet, number,
        coalesce(catalogue, '') AS catalogue
    FROM problems LEFT JOIN found USING (id)
);
"""
_IN_ORDER = f"ORDER BY sheet <> '{LABELS[RECORDS]}', sheet = '', sheet, number, id, field, message, code"


class RowReview(ProductReview):
    """A review whose records are known by their occurrenceID, and have a row in a table."""

    fix_columns = ("table", "row", *FIX_COLUMNS)

    def __init__(self, product: Product, folder: Path, database: Database) -> None:
        super().__init__(product, folder, database)
        self._database.execute(_TABLES)
        # On disk, or the records would take DuckDB's memory from the sorting.
        self._path = folder / "records.parquet"
        self._numbered = pq.ParquetWriter(self._path, _NUMBERED, compression="lz4", use_dictionary=False)

    def add_records(self, rows: pa.Table) -> None:
        """Add rows whose key is a row number, and whose line has an id, a catalogue number and a digest."""
        cells = pc.split_pattern(rows["line"], "\t")
        columns = [*(pc.list_element(cells, at) for at in range(3)), rows["key"]]
        self._numbered.write_table(pa.table(columns, _NUMBERED.names).cast(_NUMBERED))

    def add_problems(self, rows: pa.Table) -> None:
        self._insert("placed", rows, ", ".join(f"line->>{at}" for at in range(7)))

    def conclude(self) -> None:
        self._add_late()
        self._numbered.close()
        self._database.read_parquet(glob.escape(str(self._path))).create_view("numbered")
        self._database.execute(_CONCLUSION)
        [(self.records,)] = self._all("SELECT count(*) FROM records")
        [(self.distinct_records,)] = self._all(
            f"SELECT {self.records} + count(*) - count(DISTINCT id) FROM sharing"
        )
        self._count_problems()

    def examples(self, most: int) -> Iterator[Finding]:
        for code in self.problems:
            rows = self._all(f"FROM fixes WHERE code = ? {_IN_ORDER} LIMIT ?", code, most)
            for table, number, catalogue, record, field, message, _ in rows:
                row = f"row {number}" if table == LABELS[RECORDS] else f"{table}, row {number}"
                name = catalogue or record
                subject = name if number is None else f"{row} ({name})" if name else row
                yield findings.IN_THE_FIX_LIST[code].about(subject, f"{field}: {message}.")

    def fix_lines(self) -> Iterator[str]:
        rows = self._stream(
            f"SELECT sheet, coalesce(number::TEXT, ''), * EXCLUDE (sheet, number) FROM fixes {_IN_ORDER}"
        )
        return csv_lines((*row[:-1], findings.IN_THE_FIX_LIST[row[-1]].remedy, row[-1]) for row in rows)

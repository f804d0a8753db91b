"""The baseline for a table's export: DuckDB copies a CSV file to TSV, as text, and that is zipped."""

import sys
import zipfile
from pathlib import Path

import duckdb

source, copy, packed = map(Path, sys.argv[1:])
duckdb.read_csv(str(source), all_varchar=True).write_csv(str(copy), sep="\t")
with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
    archive.write(copy, copy.name)
copy.unlink()
packed.unlink()

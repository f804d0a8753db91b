"""An archive from a CSV file of 40 columns, against DuckDB's bare copy to TSV and a zip of that."""

import os
from collections.abc import Iterator
from pathlib import Path

import duckdb

from benchmarks.exports import baseline, first_export
from benchmarks.measure import in_turn
from benchmarks.table import Options, Row

ROUNDS = 3
COUNT = 1_000_000
_SPECIES = 20_000


def _one_of(*values: str) -> str:
    return f"{list(values)}[1 + (hash(n, {len(''.join(values))}) % {len(values)})::INT]"


def _word(number: str, length: int) -> str:
    return f"translate(left(md5(({number})::TEXT), {length}), '0123456789', 'iloumnrstu')"


# Each country has a box, which reaches into the sea and over its borders here and there.
_COLUMNS = {
    "occurrenceID": "'urn:uuid:' || md5(n::TEXT)::UUID",
    "catalogNumber": "lpad(n::TEXT, 8, '0')",
    "institutionCode": "'DEMO'",
    "collectionCode": _one_of("Botany", "Entomology", "Birds"),
    "basisOfRecord": "'PreservedSpecimen'",
    "license": "'CC0-1.0'",
    "recordedBy": f"'Collector ' || {_word('hash(n, 1) % 3000', 8)}",
    "recordNumber": "hash(n, 2) % 9000",
    "individualCount": "1 + hash(n, 3) % 9",
    "sex": _one_of("male", "female", ""),
    "lifeStage": _one_of("adult", "juvenile", ""),
    "preparations": _one_of("pinned", "sheet", "in ethanol"),
    "occurrenceRemarks": f"if(n % 5 = 0, 'Seen with \"' || {_word('n', 12)} || '\", rare', '')",
    "eventDate": "day",
    "year": "year(day)",
    "month": "month(day)",
    "day": "day(day)",
    "habitat": _one_of("wet meadow", "oak wood", "dunes", "forêt claire"),
    "continent": "['Europe', 'South America', 'Africa', 'Oceania'][place]",
    "country": "['France', 'Brazil', 'Kenya', 'Australia'][place]",
    "countryCode": "['FR', 'BR', 'KE', 'AU'][place]",
    "stateProvince": f"'Province ' || {_word('hash(n, 4) % 80', 6)}",
    "county": f"'County ' || {_word('hash(n, 5) % 900', 6)}",
    "locality": f"(n % 30) || ' km north of ' || {_word('hash(n, 6) % 200000', 9)} || ', by the river'",
    "minimumElevationInMeters": "hash(n, 7) % 2000",
    "maximumElevationInMeters": "hash(n, 7) % 2000 + 50",
    "decimalLatitude": "round([44, -20, -2, -31][place] + hash(n, 8) % 500000 / 1e5, 5)",
    "decimalLongitude": "round([-1.5, -50, 35.2, 140][place] + hash(n, 9) % 550000 / 1e5, 5)",
    "geodeticDatum": "'WGS84'",
    "coordinateUncertaintyInMeters": _one_of("30", "100", "1000"),
    "identifiedBy": f"'Expert ' || {_word('hash(n, 10) % 300', 8)}",
    "dateIdentified": "year(day) + 1",
    "scientificName": "genus || ' ' || epithet || ' L.'",
    "kingdom": "'Plantae'",
    "phylum": "'Tracheophyta'",
    "order": f"'O' || {_word('species // 400', 6)} || 'ales'",
    "family": f"'F' || {_word('species // 100', 6)} || 'aceae'",
    "genus": "genus",
    "specificEpithet": "epithet",
    "taxonRank": "'species'",
}
_NAMES = f"'G' || {_word('species // 10', 8)} AS genus, {_word('species', 9)} AS epithet"


def write_table(path: Path, count: int) -> Path:
    """Write a table of invented records, in no order of their identifiers."""
    columns = ", ".join(f'{value} AS "{name}"' for name, value in _COLUMNS.items())
    facts = f"""SELECT range AS n, DATE '1850-01-01' + (hash(n, 11) % 62000)::INT AS day,
        1 + (hash(n, 12) % 4)::INT AS place, hash(n, 13) % {_SPECIES} AS species, {_NAMES}
        FROM range({count})"""
    database = duckdb.connect().execute("SET enable_progress_bar = false")
    database.sql(f"SELECT {columns} FROM ({facts})").write_csv(str(path))
    return path


def _write_taxa(path: Path) -> Path:
    """List one species in a hundred."""
    names = f"SELECT range * 100 AS species, {_NAMES} FROM range({_SPECIES // 100})"
    duckdb.connect().sql(f"SELECT genus || ' ' || epithet AS name FROM ({names})").write_csv(str(path))
    return path


def rows(folder: Path, options: Options) -> Iterator[Row]:
    count = options.size(COUNT, 20)
    table, taxa = write_table(folder / "table.csv", count), _write_taxa(folder / "taxa.csv")
    os.sync()
    bare, plain, protected = in_turn(
        options.rounds,
        lambda: baseline(folder, "bare_copy", table, folder / "copy.tsv", folder / "copy.zip"),
        lambda: first_export(folder, count, "dwca", f"--table={table}"),
        lambda: first_export(folder, count, "dwca", f"--table={table}", f"--sensitive={taxa}"),
    )
    what = f"`export dwca --table`, {count:,} rows"
    yield Row(what, plain.seconds, "copy and zip", bare.seconds, 4, plain.megabytes)
    yield Row(
        "the same, 1% of them sensitive",
        protected.seconds,
        "copy and zip",
        bare.seconds,
        None,
        protected.megabytes,
    )
    if options.large:
        write_table(table, 10 * count)
        bare = baseline(folder, "bare_copy", table, folder / "copy.tsv", folder / "copy.zip")
        large = first_export(folder, 10 * count, "dwca", f"--table={table}")
        yield Row(
            f"the same, {10 * count:,} rows",
            large.seconds,
            "copy and zip",
            bare.seconds,
            None,
            large.megabytes,
        )

"""The design of DiSSCo's export job, given our decoder and mapping: `blob_export DATABASE SPECIMENS OUT`.

One thread stores each row as a blob in PostgreSQL, a page of records to a batch, and reads the tables back.
"""

import pickle
import sys
import zipfile
from collections import defaultdict
from itertools import count, islice

import psycopg

from tasks.exports.mapping.compiler import Compiler
from tasks.exports.mapping.decoding import Decoder, Shape
from tasks.exports.mapping.table_mappings import SPECIMEN
from tasks.exports.mapping.values import key_of
from tasks.exports.products import PACKAGE

_RECORDS_A_PAGE, _ROWS_A_READ = 300, 10_000


def store(database: psycopg.Connection, specimens: str) -> None:
    shape = Shape(SPECIMEN, is_root=True)
    map_records, decoder = Compiler(PACKAGE.tables, SPECIMEN, shape, tuple).finish(), Decoder(shape)
    for table in PACKAGE.tables:
        database.execute(f'CREATE TABLE "{table}" (id text PRIMARY KEY, data bytea)')
    with open(specimens, "rb", buffering=1 << 20) as file:
        while page := list(islice(file, _RECORDS_A_PAGE)):
            blobs = defaultdict(list)
            for made in map_records([decoder.decode(line, []) for line in page], [[] for _ in page]):
                for table, key, cells in made:
                    blobs[table].append((key or key_of(table, cells), pickle.dumps(cells)))
            for table, rows in blobs.items():
                database.cursor().executemany(
                    f'INSERT INTO "{table}" VALUES (%s, %s) ON CONFLICT DO NOTHING', rows
                )


def write(database: psycopg.Connection, out: str) -> None:
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for table in PACKAGE.tables:
            query = f'SELECT data FROM "{table}" LIMIT {_ROWS_A_READ} OFFSET %s'
            with archive.open(f"{table}.csv", "w") as member:
                for offset in count(0, _ROWS_A_READ):
                    if not (rows := database.execute(query, [offset], binary=True).fetchall()):
                        break
                    member.write("".join(PACKAGE.line(pickle.loads(blob)) for (blob,) in rows).encode())


if __name__ == "__main__":
    with psycopg.connect(sys.argv[1], autocommit=True) as connection:
        store(connection, sys.argv[2])
        write(connection, sys.argv[3])

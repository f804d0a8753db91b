"""How the builder's commands grow with the library. The catalogue is filled with copies of one item's row."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.measure import STACKROOM, Measured, clean_environment, in_turn, measure
from benchmarks.table import Options, Row
from tasks.builder import sample
from tasks.builder.identifiers import Key
from tasks.common.storage import locate

AGGREGATIONS = 20
_FIRST = Key("BE00000000", "00001")


def grow(ledger: Path, first: int, last: int) -> None:
    """Gives each new item all the rows that a load would."""
    numbers = f"WITH RECURSIVE n(i) AS (SELECT {first} UNION ALL SELECT i + 1 FROM n WHERE i < {last})"
    bibid, code = "printf('MA%08d', i)", f"printf('C%d', i % {AGGREGATIONS})"
    key, item = f"{bibid} || '_00001'", f"'library/' || {bibid} || '_00001'"
    own = {"title": "'Minutes & proceedings of the harbour board, part ' || i", "created": "created - i"}
    tables = {
        "volumes": ("id", _FIRST, {"id": key, "aggregations": f"json_array({code})", **own}),
        "titles": ("bibid", _FIRST.bibid, {"bibid": bibid}),
        "memberships": ("item", _FIRST, {"item": key, "code": code}),
        "volume_values": ("item", _FIRST, {"item": key}),
        "items": ("id", f"library/{_FIRST}", {"id": item}),
        "events": ("item", f"library/{_FIRST}", {"item": item}),
        "newest": ("item", f"library/{_FIRST}", {"item": item}),
    }
    with closing(sqlite3.connect(ledger)) as database, database:
        for table, (column, model, changes) in tables.items():
            columns = ", ".join(
                changes.get(row[1], f"t.{row[1]}") for row in database.execute(f"PRAGMA table_info({table})")
            )
            copies = f"SELECT {columns} FROM n, {table} t WHERE t.{column} = '{model}'"
            database.execute(f"{numbers} INSERT INTO {table} {copies}")
        for number in range(AGGREGATIONS):
            database.execute(
                "REPLACE INTO aggregations (library, code, name, type, parents, changes, built, listed) "
                f"VALUES ('library', 'C{number}', 'C', 'Collection', '[]', 1, 0, 0)"
            )


def rows(root: Path, options: Options) -> Iterator[Row]:
    environment = clean_environment(root / "home") | {"STACKROOM_BUILDER__OCR": "false"}
    files, loads = {"1.tif": sample.scan("Benchmark", "One small page.", 600)}, 0

    def builder(*arguments: str) -> Measured:
        return measure(
            [STACKROOM, "builder", *arguments, f"--library={root / 'library'}", "--json"], environment
        )

    def load() -> Measured:
        nonlocal loads
        key, loads = Key(f"BE{loads:08}", "00001"), loads + 1
        mets = sample.mets_for(key, "Benchmark", files, aggregations=["C0"])
        sample.deliver(locate(root / "library/inbound"), str(key), files | {key.mets_name: mets})
        return builder("poll", "--settle=0")

    load()
    [empty], have, smaller = in_turn(options.at_least(3), load), 0, None
    for size in (options.size(30_000, 20), options.size(300_000, 200)):
        grow(root / "home/ledger.sqlite", have + 1, have := size)
        everything = builder("start-of-day")
        if json.loads(everything.output)["counts"]["public_items"] != size + loads:
            raise SystemExit(f"Not every item was listed: {everything.output}")
        smaller = smaller or everything
    [full] = in_turn(options.at_least(3), load)
    yield Row(
        f"One small package, {have:,} items",
        full.seconds,
        "an empty library",
        empty.seconds,
        2,
        full.megabytes,
    )
    yield Row(
        "`builder start-of-day`",
        everything.seconds,
        "a tenth as many",
        smaller.seconds,
        10,
        everything.megabytes,
    )

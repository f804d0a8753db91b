"""How the builder's commands grow with the library. The catalogue is filled with copies of one item's row."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from benchmarks.measure import STACKROOM, Measured, clean_environment, in_turn, measure
from benchmarks.table import Options, Row
from tasks.builder import sample
from tasks.builder.catalogue import Catalogue
from tasks.builder.catalogue.schema import volumes
from tasks.builder.catalogue.volume import Volume
from tasks.builder.identifiers import Key
from tasks.builder.library import find_library
from tasks.builder.settings import BuilderSettings
from tasks.builder.web.search.entries import PackedEntry, SearchEntry, Text, stamp_of
from tasks.builder.web.search.index import SearchIndex
from tasks.common.storage import locate
from tasks.items.ledger import Ledger
from tasks.items.ledger.database import Database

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


class GrowingLibrary:
    """A library with a ledger of its own. It has the items of its `loads`, and so many `copies`."""

    def __init__(self, root: Path) -> None:
        self._root, self._ledger, self.web = (
            root / "library",
            root / "home/ledger.sqlite",
            root / "library/web",
        )
        self._environment = clean_environment(root / "home") | {"STACKROOM_BUILDER__OCR": "false"}
        self.loads = self.copies = 0

    def run(self, *arguments: str) -> Measured:
        """Run one of the builder's commands."""
        return measure(
            [STACKROOM, "builder", *arguments, f"--library={self._root}", "--json"], self._environment
        )

    def load(self, texts: Sequence[str] = ()) -> Measured:
        """Load an item with a small page for each text, or with one page that has none."""
        key, self.loads = Key(f"BE{self.loads:08}", "00001"), self.loads + 1
        scan = sample.scan("Benchmark", "One small page.", 600)
        files = {f"{page + 1}.tif": scan for page in range(len(texts) or 1)}
        files |= {f"{page}.txt": text.encode() for page, text in enumerate(texts, 1)}
        mets = sample.mets_for(key, "Benchmark", files, aggregations=["C0"])
        sample.deliver(locate(self._root / "inbound"), str(key), files | {key.mets_name: mets})
        return self.run("poll", "--settle=0")

    def grow_to(self, copies: int, pages_of: Callable[[Volume], list[Text]] = lambda _: []) -> list[float]:
        """Add copies, and index them in a poll's batches. Return the seconds that each batch took."""
        new, seconds = volumes.c.id > f"MA{self.copies:08}_00001", []
        grow(self._ledger, self.copies + 1, copies)
        self.copies, library = copies, find_library(BuilderSettings(), str(self._root), locate)
        with closing(Database(str(self._ledger))) as database:
            catalogue = Catalogue(Ledger(database), library, "library")
            for batch in catalogue.pages(new):
                changes = {one.id: PackedEntry.of(_entry(one, pages_of(one))) for one in batch}
                started = time.perf_counter()
                SearchIndex(library.web, catalogue).update(changes)
                seconds.append(time.perf_counter() - started)
        return seconds


def _entry(volume: Volume, pages: list[Text]) -> SearchEntry:
    year, codes = 1850 + int(volume.key.bibid[2:]) * 37 % 100, [code.lower() for code in volume.aggregations]
    texts = [Text(f"{volume.title} · {year} · {volume.id}"), *pages]
    return SearchEntry(
        volume.id, stamp_of(volume), volume.title, str(year), volume.type, year, codes, "", texts
    )


def rows(root: Path, options: Options) -> Iterator[Row]:
    library = GrowingLibrary(root)
    library.load()
    [empty], smaller = in_turn(options.at_least(3), library.load), None
    for size in (options.size(30_000, 20), options.size(300_000, 200)):
        library.grow_to(size)
        everything = library.run("start-of-day")
        if json.loads(everything.output)["counts"]["public_items"] != size + library.loads:
            raise SystemExit(f"Not every item was listed: {everything.output}")
        smaller = smaller or everything
    [full] = in_turn(options.at_least(3), library.load)
    yield Row(
        f"One small package, {library.copies:,} items",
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

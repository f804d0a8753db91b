"""Exports from files, against a bare parse and the original's design. It needs ../shared."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import specimens
from benchmarks.measure import STACKROOM, Measured, clean_environment, in_turn, measure
from benchmarks.table import Options, Row
from tests.support import servers


def exported(arguments: list[str], environment: dict[str, str], count: int) -> Measured:
    measured = measure([STACKROOM, "export", *arguments, "--json"], environment)
    if (found := json.loads(measured.output)["counts"]["exported"]) != count:
        raise SystemExit(f"Expected {count} specimens, not {found}.")
    return measured


def rows(folder: Path, options: Options) -> Iterator[Row]:
    count = 100_000
    environment, out = clean_environment(folder / "home"), folder / "out"
    records = str(specimens.write(folder / "specimens.jsonl", specimens.specimens(count)))
    media = str(specimens.write(folder / "media.jsonl", specimens.media(count)))
    os.sync()

    def script(name: str, *arguments: str) -> Measured:
        return measure([sys.executable, "-m", f"benchmarks.{name}", *arguments], environment)

    def ours(*arguments: str) -> Measured:
        shutil.rmtree(out, ignore_errors=True)
        return exported([*arguments, f"--specimens={records}", f"--out={out}/"], environment, count)

    with servers.postgresql(durable=True) as server:
        loop, archive, package, three, by_database, media_loop, with_media = in_turn(
            options.rounds,
            lambda: script("parse_loop", records),
            lambda: ours("dwca"),
            lambda: ours("dwc-dp"),
            lambda: ours("doi-list", "dwca", "dwc-dp"),
            lambda: script("blob_export", servers.new_database(server), records, str(folder / "blobs.zip")),
            lambda: script("parse_loop", records, media),
            lambda: ours("dwc-dp", f"--media={media}"),
        )
    for what, run, name, baseline, aim in (
        (f"`export dwca`, {count:,} specimens", archive, "parse loop", loop, 3),
        ("`export dwc-dp`", package, "parse loop", loop, 2.5),
        ("the same", package, "by way of PostgreSQL", by_database, 0.25),
        ("the same, with `--media`", with_media, "parse loop", media_loop, None),
        ("all three products", three, "parse loop", loop, None),
    ):
        yield Row(what, run.seconds, name, baseline.seconds, aim, run.megabytes)

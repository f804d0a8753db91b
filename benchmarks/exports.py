"""A Data Package from files, sound and faulty, against a bare parse. It needs ../shared."""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import specimens
from benchmarks.measure import STACKROOM, Measured, clean_environment, in_turn, measure
from benchmarks.table import Options, Row

ROUNDS = 3
COUNT = 100_000


def exported(arguments: list[str], environment: dict[str, str], count: int) -> Measured:
    """Time an export, which must give `count` specimens."""
    measured = measure([STACKROOM, "export", *arguments, "--json"], environment)
    if (found := json.loads(measured.output)["counts"]["exported"]) != count:
        raise SystemExit(f"Expected {count} specimens, not {found}.")
    return measured


def first_export(folder: Path, count: int, *arguments: str) -> Measured:
    """Time an export that has no earlier release to compare with."""
    fresh = Path(tempfile.mkdtemp(dir=folder))
    measured = exported([*arguments, f"--out={fresh}/out/"], clean_environment(fresh / "home"), count)
    shutil.rmtree(fresh)
    return measured


def baseline(folder: Path, name: str, *arguments: object) -> Measured:
    """Time one of the scripts beside this one."""
    command = [sys.executable, "-m", f"benchmarks.{name}", *map(str, arguments)]
    return measure(command, clean_environment(folder / "home"))


def rows(folder: Path, options: Options) -> Iterator[Row]:
    count = options.size(COUNT, 20)
    records = specimens.write(folder / "specimens.jsonl", specimens.specimens(count))
    repeated = specimens.write(
        folder / "repeated.jsonl", specimens.with_repeated_ids(specimens.specimens(count))
    )
    no_media = specimens.write(folder / "media.jsonl", iter(()))
    os.sync()
    loop, package, faulty = in_turn(
        options.rounds,
        lambda: baseline(folder, "parse_loop", records),
        lambda: first_export(folder, count, "dwc-dp", f"--specimens={records}"),
        lambda: first_export(folder, count, "dwc-dp", f"--specimens={repeated}", f"--media={no_media}"),
    )
    counts = json.loads(faulty.output)["counts"]
    faults = (
        f"{counts['repeated_occurrence_id']:,} repeated ids and {counts['missing_media']:,} missing media"
    )
    for what, run, aim in (
        (f"`export dwc-dp`, {count:,} specimens", package, 2.2),
        (f"the same, with {faults}", faulty, 3),
    ):
        yield Row(what, run.seconds, "parse loop", loop.seconds, aim, run.megabytes)

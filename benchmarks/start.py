"""What a command costs before it does much."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import STACKROOM, in_turn, measure
from benchmarks.newspapers import PAGES_AN_ISSUE, NewspaperBenchmark
from benchmarks.table import Options, Row


def rows(folder: Path, options: Options) -> Iterator[Row]:
    benchmark = NewspaperBenchmark(folder, PAGES_AN_ISSUE)
    # The delivery is seconds old, and the time for which it would be watched is a setting, not a cost.
    benchmark.environment["STACKROOM_NEWSPAPERS__WATCH_SECONDS"] = "0"
    (benchmark.out / "home").mkdir(parents=True)
    python, helped, prefect, issue = in_turn(
        options.at_least(5),
        lambda: measure([sys.executable, "-c", "import click"], benchmark.environment),
        lambda: measure([STACKROOM, "--help"], benchmark.environment),
        lambda: measure(
            [sys.executable, "-c", "import flows; from prefect import flow"], benchmark.environment
        ),
        lambda: benchmark.fresh().run(),
    )
    yield Row("`--help`", helped.seconds, "importing click", python.seconds)
    yield Row(
        "One issue, with a new ledger",
        issue.seconds,
        "importing Prefect",
        prefect.seconds,
        None,
        issue.megabytes,
    )

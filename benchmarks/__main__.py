"""Prints the table of docs/reference/performance.md: `python -m benchmarks [PART]...`."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import PARTS
from benchmarks.table import HEADING, Options

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
parser.add_argument(
    "--rounds", type=int, help="each time is the median of so many; 3 for exports, 1 for the rest"
)
parser.add_argument("--large", action="store_true", help="add the sizes that take an hour")
parser.add_argument("--tiny", action="store_true", help="use sizes that only show that each part runs")
given = parser.parse_args()
if unknown := set(given.parts) - set(PARTS):
    parser.error(f"there is no part {', '.join(unknown)}")
print(HEADING, flush=True)
for part in given.parts or PARTS:
    with tempfile.TemporaryDirectory(prefix="stackroom-benchmark-") as folder:
        module = import_module(f"benchmarks.{part}")
        rounds = given.rounds or (1 if given.tiny else getattr(module, "ROUNDS", 1))
        options = Options(rounds, given.large, given.tiny)
        for row in module.rows(Path(folder), options):
            print(row, flush=True)

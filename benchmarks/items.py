"""Draining Items against bare SQL: `python -m benchmarks.items`. PostgreSQL needs `make services`."""

import argparse
import json
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks import bare_sql
from benchmarks.measure import STACKROOM, Measured, clean_environment, measure
from tasks.common.settings import Settings
from tasks.items.ledger import open_ledger
from tasks.items.model import Update


def filled(address: str, count: int) -> str:
    with open_ledger(Settings(ledger=address)) as ledger:
        for start in range(0, count, 5000):
            numbers = range(start, min(count, start + 5000))
            ledger.update(
                [Update(f"things/{number:07}", ["thing"], {"number": number}) for number in numbers]
            )
    return address


def drain(home: Path, address: str, count: int) -> Measured:
    settings = {
        "STACKROOM_LEDGER": address,
        "STACKROOM_ITEMS__MODULES": str(Path(__file__).with_name("nothing.py")),
    }
    measured = measure(
        [STACKROOM, "components", "run", "nothing", "--workers=1", "--json"],
        clean_environment(home) | settings,
    )
    if (succeeded := json.loads(measured.output)["counts"]["succeeded"]) != count:
        raise SystemExit(f"Expected {count} results, not {succeeded}.")
    return measured


def bare(address: str, count: int) -> float:
    started = time.perf_counter()
    if bare_sql.drain(address) != count:
        raise SystemExit("The baseline missed some Items.")
    return time.perf_counter() - started


def compare(name: str, new_ledger: Callable[[], str], home: Path, counts: list[int], rounds: int) -> None:
    start_up = statistics.median(drain(home, filled(new_ledger(), 1), 1).seconds for _ in range(3))
    for count in counts:
        baseline, runs = [], []
        for _ in range(rounds):
            baseline.append(bare(filled(new_ledger(), count), count))
            runs.append(drain(home, filled(new_ledger(), count), count))
        sql, ours = statistics.median(baseline), statistics.median(run.seconds for run in runs)
        peak = max(run.megabytes for run in runs)
        figures = " | ".join(f"{figure:.1f}" for figure in (sql, ours, start_up, (ours - start_up) / sql))
        print(f"| {name} | {count:,} | {figures} | {peak:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[30_000, 300_000])
    parser.add_argument(
        "--databases", nargs="+", choices=["SQLite", "PostgreSQL"], default=["SQLite", "PostgreSQL"]
    )
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    print(
        "| Database | Items | Bare SQL, s | Command, s | Start-up, s | Less start-up, of bare SQL | Peak MB |"
    )
    print("|---|---|---|---|---|---|---|")
    for name in given.databases:
        with ExitStack() as stack:
            home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            new_ledger = partial(_new_file, home)
            if name == "PostgreSQL":
                from tests.support import servers

                new_ledger = partial(
                    servers.new_database, stack.enter_context(servers.postgresql(durable=True))
                )
            compare(name, new_ledger, home, given.items, given.rounds)


def _new_file(folder: Path) -> str:
    return str(folder / f"{uuid.uuid4().hex}.sqlite")


if __name__ == "__main__":
    main()

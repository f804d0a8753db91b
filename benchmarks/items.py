"""Draining Items against bare SQL."""

import json
import time
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks import bare_sql
from benchmarks.measure import STACKROOM, Measured, clean_environment, in_turn, measure
from benchmarks.table import Options, Row
from tasks.common.settings import Settings
from tasks.items.ledger import open_ledger
from tasks.items.model import ItemUpdate
from tests.support import servers


def filled(address: str, count: int) -> str:
    with open_ledger(Settings(ledger=address)) as ledger:
        for start in range(0, count, 5000):
            numbers = range(start, min(count, start + 5000))
            ledger.update(
                [ItemUpdate(f"things/{number:07}", ["thing"], {"number": number}) for number in numbers]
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


def bare(address: str, count: int) -> Measured:
    started = time.perf_counter()
    if bare_sql.drain(address) != count:
        raise SystemExit("The baseline missed some Items.")
    return Measured(time.perf_counter() - started)


def ledgers(folder: Path) -> Iterator[tuple[str, Callable[[], str]]]:
    """Each database's name, and a way to make a new ledger there."""
    yield "SQLite", lambda: str(folder / f"{uuid.uuid4().hex}.sqlite")
    with servers.postgresql(durable=True) as server:
        yield "PostgreSQL", partial(servers.new_database, server)


def rows(folder: Path, options: Options) -> Iterator[Row]:
    for name, new in ledgers(folder):
        counts = (30_000, 300_000) if name == "SQLite" or options.large else (30_000,)
        for count in (30,) if options.tiny else counts:
            sql, run = in_turn(
                options.rounds,
                lambda new=new, count=count: bare(filled(new(), count), count),
                lambda new=new, count=count: drain(folder, filled(new(), count), count),
            )
            yield Row(
                f"A component, {count:,} Items in {name}",
                run.seconds,
                "bare SQL",
                sql.seconds,
                None,
                run.megabytes,
            )

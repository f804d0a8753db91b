"""The desk's pages with 30,000 Items and with 300,000: `python -m benchmarks.desk`."""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta
from pathlib import Path

import httpx

from benchmarks.measure import STACKROOM, clean_environment, measure
from tasks.common.batches import batched
from tasks.common.settings import Settings
from tasks.common.storage import locate
from tasks.items.ledger import interventions, open_ledger
from tasks.items.ledger.history import Agent
from tasks.items.model import FAILURE, Happening, StoredFolder, Update, report_json
from tasks.newspapers import findings, sample
from tasks.newspapers.names import compact

TITLES = 100
PAGES = {
    "Today": "/",
    "A cause's issues": "/review?event=packaged&code=MISSING_SEQUENCE_FILES",
    "An issue": "/item?id=newspapers/20210305/HBU",
    "Builder": "/builder",
    "Exports": "/exports",
    "Components": "/components",
    "Items": "/items",
    "Items, far on": f"/items?after=newspapers/{compact(date.today() - timedelta(9))}",
    "Search, a title": "/items?search=t42",
    "Search, one day": f"/items?search={compact(date.today() - timedelta(9))}",
    "Search, no match": "/items?search=nowhere",
    "A rare type": "/items?type=map",
    "Failed": "/items?state=failed",
    "On hold": "/items?state=held",
    "A common state": "/items?component=fixity&state=due",
    "An empty state": "/items?component=fixity&state=parked",
    "Metrics": "/metrics",
}


def issue(number: int) -> Update:
    """One in a hundred is in review."""
    day, code = date.today() - timedelta(1 + number // TITLES), f"T{number % TITLES:02}"
    content, name = (
        {"date": day.isoformat(), "title_code": code},
        f"{compact(day)}_{code}_parent_grouping__Title",
    )
    events, files = [Happening("delivered", lasting=True)], {}
    if number % 101:
        events += [Happening("packaged"), Happening("filed", lasting=True)]
        files = {name: StoredFolder(f"/filed/{name}", {"content/mets.xml": "0" * 32})}
    else:
        events.append(
            Happening("packaged", report_json("", [findings.MISSING_SEQUENCE_FILES.about(name)]), FAILURE)
        )
    return Update(f"newspapers/{compact(day)}/{code}", ["newspaper_issue"], content, files, events)


@contextmanager
def desk_with(count: int, folder: Path, ledger_address: str) -> Iterator[httpx.Client]:
    environment = clean_environment(folder / "home") | {"STACKROOM_LEDGER": ledger_address}
    sample.write_sample(locate(folder))
    places = [f"--{name}={folder / name}" for name in ("ftp", "sorted", "ready", "review")]
    measure([STACKROOM, "newspapers", "run", *places, f"--spreadsheet={folder / 'titles.csv'}"], environment)
    with open_ledger(Settings(ledger=ledger_address)) as ledger:
        for numbers in batched(range(count), 5000):
            ledger.update([issue(number) for number in numbers])
        ledger.update([Update(f"plans/{number}", ["map"]) for number in range(5)])
        with ledger.database.writing() as transaction:
            held = [issue(number).id for number in range(1, count, 500)]
            interventions.set_held(transaction, held, interventions.Intervention(Agent("benchmark")), True)
            if not transaction.is_sqlite:
                transaction.connection.exec_driver_sql("ANALYZE")  # as its autovacuum soon would
    with subprocess.Popen(
        [STACKROOM, "desk", "--port=0"], env=environment, stderr=subprocess.PIPE, text=True
    ) as desk:
        try:
            address = re.findall(r"http://[\d.:]+\d", desk.stderr.readline())[0]
            with httpx.Client(base_url=address, timeout=600, trust_env=False) as client:
                yield client
        finally:
            desk.terminate()


def seconds_for(client: httpx.Client, path: str) -> float:
    started = time.perf_counter()
    client.get(path).raise_for_status()
    return time.perf_counter() - started


def compare(name: str, desks: list[httpx.Client], rounds: int) -> float:
    """Returns the worst ratio."""
    counts, worst = [seconds_for(desk, "/components.json") for desk in desks], 0.0
    for page, path in PAGES.items():
        times = [[seconds_for(desk, path) for desk in desks] for _ in range(rounds)]
        small, large = (statistics.median(column) for column in zip(*times, strict=True))
        worst = max(worst, large / small)
        print(
            f"| {name} | {page} | {small * 1000:.0f} | {large * 1000:.0f} | {large / small:.1f} |", flush=True
        )
    print(f"| {name} | (a count, in the background) | {counts[0] * 1000:.0f} | {counts[1] * 1000:.0f} | |")
    return worst


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs=2, default=[30_000, 300_000])
    parser.add_argument(
        "--databases", nargs="+", choices=["SQLite", "PostgreSQL"], default=["SQLite", "PostgreSQL"]
    )
    parser.add_argument("--rounds", type=int, default=21)
    given = parser.parse_args()
    print(
        "| Database | Page | {:,} Items, ms | {:,} Items, ms | Ratio |\n|---|---|---|---|---|".format(
            *given.items
        )
    )
    for name in given.databases:
        with ExitStack() as stack:
            root, desks = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
            addresses = [str(root / f"{count}.sqlite") for count in given.items]
            if name == "PostgreSQL":
                from tests.support import servers

                server = stack.enter_context(servers.postgresql())
                addresses = [servers.new_database(server) for _ in given.items]
            for count, address in zip(given.items, addresses, strict=True):
                desks.append(stack.enter_context(desk_with(count, root / str(count), address)))
            compare(name, desks, given.rounds)


if __name__ == "__main__":
    main()

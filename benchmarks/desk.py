"""The desk's pages with 30,000 Items and with 300,000."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from functools import partial
from itertools import islice
from pathlib import Path

import httpx

from benchmarks.items import ledgers
from benchmarks.measure import STACKROOM, Measured, clean_environment, in_turn, measure
from benchmarks.table import Options, Row
from tasks.common.processes.batches import batched
from tasks.common.settings import Settings
from tasks.common.storage import locate
from tasks.items.ledger import interventions, open_ledger
from tasks.items.ledger.history import Agent
from tasks.items.model import FAILURE, IdempotentEvent, ItemUpdate, StoredFolder, report_json
from tasks.newspapers import findings, sample
from tasks.newspapers.naming.names import compact

TITLES = 100
_FETCHES = 21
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


def issue(number: int) -> ItemUpdate:
    """One in a hundred is in review."""
    day, code = date.today() - timedelta(1 + number // TITLES), f"T{number % TITLES:02}"
    content, name = (
        {"date": day.isoformat(), "title_code": code},
        f"{compact(day)}_{code}_parent_grouping__Title",
    )
    events, files = [IdempotentEvent("delivered", lasting=True)], {}
    if number % 101:
        events += [IdempotentEvent("packaged"), IdempotentEvent("filed", lasting=True)]
        files = {name: StoredFolder(f"/filed/{name}", {"content/mets.xml": "0" * 32})}
    else:
        events.append(
            IdempotentEvent(
                "packaged", report_json("", [findings.MISSING_SEQUENCE_FILES.about(name)]), FAILURE
            )
        )
    return ItemUpdate(f"newspapers/{compact(day)}/{code}", ["newspaper_issue"], content, files, events)


@contextmanager
def desk_with(count: int, folder: Path, ledger_address: str) -> Iterator[httpx.Client]:
    environment = clean_environment(folder / "home") | {"STACKROOM_LEDGER": ledger_address}
    sample.write_sample(locate(folder))
    places = [f"--{name}={folder / name}" for name in ("ftp", "sorted", "ready", "review")]
    measure([STACKROOM, "newspapers", "run", *places, f"--spreadsheet={folder / 'titles.csv'}"], environment)
    with open_ledger(Settings(ledger=ledger_address)) as ledger:
        for numbers in batched(range(count), 5000):
            ledger.update([issue(number) for number in numbers])
        ledger.update([ItemUpdate(f"plans/{number}", ["map"]) for number in range(5)])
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


def fetch(client: httpx.Client, path: str) -> Measured:
    started = time.perf_counter()
    client.get(path).raise_for_status()
    return Measured(time.perf_counter() - started)


def rows(folder: Path, options: Options) -> Iterator[Row]:
    """Each page's own row goes to standard error."""
    count, fetches = options.size(300_000, 1000), options.at_least(_FETCHES)
    for name, new in islice(ledgers(folder), options.size(2, 1)):
        with (
            desk_with(count // 10, folder / name / "small", new()) as small,
            desk_with(count, folder / name / "large", new()) as large,
        ):
            counted = [fetch(desk, "/components.json").seconds for desk in (large, small)]
            found = []
            for page, path in PAGES.items():
                many, few = in_turn(fetches, partial(fetch, large, path), partial(fetch, small, path))
                found.append(Row(page, many.seconds, "a tenth as many", few.seconds, 3))
                print(found[-1], file=sys.stderr)
        worst = max(found, key=lambda row: row.seconds / row.baseline_seconds)
        yield worst._replace(
            what=f"The desk, {count:,} Items in {name}: its worst ratio ({worst.what.lower()})"
        )
        yield Row("its first count of states, in the background", counted[0], "a tenth as many", counted[1])

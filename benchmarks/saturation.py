"""What a page costs the parts that do not scale out.

A backlog runs on a Dask scheduler of its own with a PostgreSQL ledger, and each part's CPU time is read.
"""

import tempfile
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import psutil

from benchmarks.measure import STACKROOM, clean_environment
from benchmarks.table import Options, Row
from tasks.common.storage import locate
from tests.support import servers
from tests.support.library import Library, pages

_ISSUES, _PAGES_AN_ISSUE = 80, 40
_WORKERS = "the workers"


def _seconds(process: psutil.Process, with_family: bool = True) -> float:
    family = [process, *(process.children(recursive=True) if with_family else [])]
    return sum(sum(member.cpu_times()[: 4 if with_family else 2]) for member in family)


def cpu_seconds(library: Library, scheduler: str, environment: dict[str, str]) -> dict[str, float]:
    def servers_now() -> dict[str, float]:
        commands = {child: " ".join(child.cmdline()) for child in psutil.Process().children()}
        parts = {"Dask scheduler": "dask scheduler", "PostgreSQL": "postgres -D", _WORKERS: "dask worker"}
        return {
            name: sum(_seconds(child) for child, text in commands.items() if sign in text)
            for name, sign in parts.items()
        }

    before = servers_now()
    command = [STACKROOM, *library.command("backlog", f"--scheduler={scheduler}")]
    with tempfile.TemporaryFile() as output:
        flow = psutil.Popen(command, env=environment, stdout=output, stderr=output)
        while flow.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
        own = _seconds(flow, with_family=False)
        if flow.wait():
            raise SystemExit("The backlog failed.")
    time.sleep(1)  # PostgreSQL reaps the run's connections, and so counts their time
    return {"the flow": own} | {name: seconds - before[name] for name, seconds in servers_now().items()}


def rows(folder: Path, options: Options) -> Iterator[Row]:
    with servers.postgresql(durable=True) as server, servers.dask_cluster(folder, workers=2) as scheduler:
        runs, issues = [], options.size(_ISSUES, 2)
        for count in (1, issues + 1):
            library = Library(locate(folder / str(count)))
            for day in (date(2020, 1, 1) + timedelta(number) for number in range(count)):
                library.deliver(pages(*range(1, _PAGES_AN_ISSUE + 1), day=f"{day:%Y%m%d}"))
            settings = {"STACKROOM_LEDGER": servers.new_database(server), "STACKROOM_MOST_WORKERS": "10"}
            runs.append(cpu_seconds(library, scheduler, clean_environment(folder / "home") | settings))
    spent = {
        part: (runs[1][part] - start_up) * 1000 / (issues * _PAGES_AN_ISSUE)
        for part, start_up in runs[0].items()
    }
    workers = spent.pop(_WORKERS)
    for part, seconds in spent.items():
        yield Row(f"1,000 small pages on a cluster, CPU of {part}", seconds, _WORKERS, workers)

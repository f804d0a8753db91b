"""Years of deliveries, in chunks."""

import os
import signal
from datetime import date, timedelta
from unittest.mock import patch

import dask.config
import pytest
from distributed import Client, LocalCluster
from hypothesis import given
from hypothesis import strategies as st

from flows.newspapers import RunRequest, sort_and_package
from flows.newspapers.daily import backlog as backlog_flow
from tasks.common.dates import DateRange
from tasks.newspapers.sorting.chunks import chunks
from tests.support.commands import finish, start
from tests.support.library import Library, pages, put, sips, timeless
from tests.support.servers import wait_until

pytestmark = pytest.mark.slow

FIRST = date(2020, 1, 1)


def days_of_pages(days, each=2):
    dates = (f"{FIRST + timedelta(day):%Y%m%d}" for day in range(days))
    return [name for day in dates for name in pages(*range(1, each + 1), day=day)]


def outputs(library):
    return [timeless(folder) for folder in (library.sorted, library.ready, library.review)]


@given(st.dictionaries(st.integers(0, 99), st.integers(0, 9)), st.integers(1, 20))
def test_chunks_cover_each_day_once_and_keep_to_their_size(sizes, most):
    files = {FIRST + timedelta(day): [day] * size for day, size in sizes.items()}
    made = list(chunks(DateRange(FIRST, FIRST + timedelta(99)), files, most))
    covered = [day for chunk in made[::-1] for day in range(100) if FIRST + timedelta(day) in chunk.days]
    assert covered == list(range(100))
    for chunk in made:
        assert sorted(chunk.files) == [
            file for day in sorted(files) if day in chunk.days for file in files[day]
        ]
        assert len(chunk.files) <= most or len(set(chunk.files)) == 1


def test_a_backlog_equals_one_run_says_what_is_left_and_resumes(disk, monkeypatch):
    monkeypatch.setattr(backlog_flow, "SECONDS_BETWEEN_CHUNKS", 0)
    whole, chunked = Library(disk / "whole"), Library(disk / "chunked")
    for library in (whole, chunked):
        library.deliver([*days_of_pages(5), *pages(1, 3), "notes.pdf"])
    whole.run("--move")
    chunked.do("sort", "--move", "--to=2020-01-01")
    chunked.do("backlog", "--move", "--from=2020-01-05")

    result = chunked.do("backlog", "--move", "--chunk-pages=2")

    assert outputs(chunked) == outputs(whole)
    assert (result.counts["sips_made_ready"], result.counts["sips_unchanged"]) == (4, 1)
    assert "4 of 6 pages are done. About 0:00:" in result.err


def test_todays_delivery_goes_ahead_of_a_backlog(library):
    library.deliver(days_of_pages(30))
    put(library.root / "today", pages(1, 2))
    process = start(*library.command("backlog", "--chunk-pages=2"))
    wait_until(lambda: library.sorted.folders())
    folders = {name: str(getattr(library, name)) for name in ("sorted", "ready", "review", "spreadsheet")}
    sort_and_package.fn(RunRequest(ftp=str(library.root / "today"), settle=0, **folders))
    process.terminate()
    summary = finish(process, status=1).summary
    assert len(sips(library.ready)) == 1 + sum(row["sips_made_ready"] for row in summary["rows"])
    # The signal may come within a chunk, which then has a row and is among the stopped too.
    assert len(summary["rows"]) < 30 <= len(summary["rows"]) + len(summary["stopped"])


def test_a_scheduled_run_can_keep_to_recent_days():
    assert RunRequest(recent_days=3).days == DateRange(date.today() - timedelta(3), date.today())
    assert RunRequest(recent_days=3, first_day=FIRST).days.first == FIRST


def test_a_backlog_scales_a_cluster_up_from_zero_and_down_and_survives_lost_workers(disk):
    undisturbed, library = Library(disk / "undisturbed"), Library(disk / "backlog")
    for one in (undisturbed, library):
        one.deliver(days_of_pages(40, each=10))
    undisturbed.run("--workers=0")
    settings = {
        "distributed.adaptive.target-duration": "500ms",
        "distributed.scheduler.allowed-failures": 6,
        "distributed.deploy.lost-worker-timeout": "1h",
    }
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_port": 0,
        "memory_limit": 0,
    }
    with (
        dask.config.set(settings),
        patch.dict(os.environ),
        LocalCluster(n_workers=0, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        workers = cluster.scheduler.workers
        cluster.adapt(minimum=0, maximum=3, interval="250ms", wait_count=20)
        command = library.command("backlog", f"--scheduler={cluster.scheduler_address}", "--chunk-pages=100")
        process = start(*command, STACKROOM_MOST_WORKERS="3")

        def busy():
            assert process.poll() is None, process.communicate()
            return next((worker for worker in list(workers.values()) if worker.processing), None)

        wait_until(lambda: len(workers) == 3)
        os.kill(wait_until(busy).pid, signal.SIGKILL)
        wait_until(lambda: library.ready.folders())
        assert client.retire_workers([wait_until(busy).address], close_workers=True)
        assert finish(process).counts["sips_made_ready"] == 40
        wait_until(lambda: not workers)
    assert outputs(library) == outputs(undisturbed)

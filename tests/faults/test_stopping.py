"""Signals and stop files, and the installed command with more work than one lot."""

import os
import signal
import time
from datetime import date, timedelta

import psutil
import pytest

from tasks.newspapers.naming.names import compact
from tests.faults.scenes import assert_no_half_sip_is_visible
from tests.support.commands import finish, start
from tests.support.library import BUGLE, MARKER, names, page, pages, put, sips
from tests.support.mounts import every_file
from tests.support.servers import is_alive, wait_until
from tests.support.specimens import Collection, image, specimen

ISSUES = 120


@pytest.fixture
def backlog(library):
    for offset in range(ISSUES):
        day = compact(date(2020, 1, 1) + timedelta(offset))
        library.deliver(pages(1, 2, day=day))
    library.do("sort", "--workers=0")
    return library


def under_way(library):
    process = start(*library.command("package", "--workers=2"))
    wait_until(lambda: (library.ready / "newspaper").folders() or process.poll() is not None)
    return process, psutil.Process(process.pid).children(recursive=True)


def assert_a_rerun_finishes(library, family):
    assert_no_half_sip_is_visible(library)
    library.do("package", "--workers=0")
    assert len(sips(library.ready)) == len((library.ready / "newspaper").folders()) == ISSUES
    assert names(library.review) == []
    wait_until(lambda: not any(is_alive(member.pid) for member in family), 60)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_lets_running_work_finish_and_lists_the_rest(backlog, number):
    process, family = under_way(backlog)
    os.killpg(process.pid, number)
    result = finish(process, status=1)
    assert (result.summary["status"], result.summary["failures"]) == ("stopped", [])
    assert (
        len(sips(backlog.ready))
        == result.counts["sips_made_ready"]
        == ISSUES - len(result.summary["stopped"])
    )
    assert_a_rerun_finishes(backlog, family)


def test_a_second_signal_aborts(backlog):
    process, family = under_way(backlog)
    # Frozen workers keep the first signal from ending the run.
    for member in family:
        member.suspend()
    process.terminate()
    assert "Stopping" in process.stderr.readline()
    process.terminate()
    time.sleep(0.5)
    for member in (member for member in family if is_alive(member.pid)):
        member.resume()
    assert "Aborted" in finish(process, status=1).err
    assert_a_rerun_finishes(backlog, family)


def test_a_stop_file_skips_the_work_until_it_is_removed(any_library):
    library = any_library
    put(library.issue, page(1))
    for command, folder, name in (
        ("package", library.ready, "ready-for-ingestion-STOP"),
        ("file", library.filed, "post-ingestion-STOP"),
    ):
        put(folder, name, b"")
        [stopped] = library.do(command, status=1).summary["stopped"]
        assert name in stopped["message"]
        assert names(folder) == [name]
        (folder / name).delete()
        library.do(command)
        assert len(sips(folder, MARKER)) == 1
        library.ingest()
    assert list(sips(library.ready)) == [BUGLE]


@pytest.fixture
def many(disk):
    padding = {"x:padding": "x" * 20_000}
    return Collection(disk).put([specimen(n, n) | padding for n in range(6000)], map(image, range(6000)))


def test_a_worker_that_is_killed_costs_no_record(many, home):
    process = start(*many.command("dwca", "--workers=2"))
    wait_until(lambda: [*home.glob("scratch/*/parts/*")])
    workers = [one for one in psutil.Process(process.pid).children() if "spawn_main" in one.cmdline()[-2]]
    os.kill(workers[0].pid, signal.SIGKILL)
    assert finish(process).counts["read"] == 6000
    assert many.report("dwca")["rows"] == {"Occurrence": 6000, "Multimedia": 6000}
    assert [*home.glob("scratch/*")] == []


def test_a_stopped_export_publishes_nothing_and_leaves_nothing(many, home):
    process = start(*many.command("--workers=0"))
    wait_until(lambda: [*home.glob("scratch/*")])
    process.terminate()
    finish(process, status=1)
    assert ([*every_file(many.out)], [*home.glob("scratch/*")]) == ([".stackroom/markers/exports.json"], [])

"""Kill anything, run the same command again, and get the same result."""

import os
import signal
import time
from datetime import date, timedelta
from itertools import count

import psutil
import pytest

from tasks.common.storage import is_s3
from tasks.newspapers.names import compact
from tests.support.commands import finish, is_killed_at, stackroom, start
from tests.support.library import (
    BUGLE,
    MARKER,
    Library,
    contents,
    names,
    page,
    pages,
    pdf,
    put,
    sips,
    timeless,
)
from tests.support.servers import is_alive, wait_until

IN_TURN = "--workers=0", "--threads=1"
NO_PICTURES = "--options=do_not_generate_processed_pdf_thumbnails_page"
MOMENT = 1_600_000_000 * 10**9


def first_delivery(library):
    library.deliver(pages(1, 2), modified=MOMENT)
    return "run", NO_PICTURES


def late_page_after_move(library):
    library.deliver(pages(1, 3), modified=MOMENT)
    library.run("--move", NO_PICTURES)
    library.deliver(page(2), modified=MOMENT)
    return "run", "--move", NO_PICTURES


def resent_page_still_in_review(library):
    library.deliver(page(1), pdf()[:999], MOMENT)
    library.deliver(page(3), modified=MOMENT)
    library.run("--move", NO_PICTURES)
    library.deliver(page(1), modified=MOMENT + 10**9)
    library.deliver(page(4), pdf()[:998], MOMENT)
    return "run", "--move", NO_PICTURES


def filing(library):
    library.deliver(pages(1, 2), modified=MOMENT)
    library.run("--move")
    library.ingest()
    return "file", "--move"


def assert_no_half_sip_is_visible(library):
    for folder in (library.ready, library.review):
        for path, sip in sips(folder).items():
            # Filing takes a SIP apart, mets.xml first, but only one that Rosetta has finished with.
            if not (sip.folder / "done").exists():
                assert sorted(sip.order) == list(sip.streams), path
        for path, sip in sips(folder, "mets.xml").items():
            assert sorted(type(sip)(sip.folder.parent).order) == names(sip.folder / "streams"), path


@pytest.mark.parametrize("scene", [first_delivery, late_page_after_move, resent_page_still_in_review, filing])
def test_after_sigkill_at_any_write_the_same_command_finishes_the_job(root, scene, pytestconfig):
    calm = Library(root / "calm")
    calm.do(*scene(calm))
    is_slow = is_s3(str(root)) and not pytestconfig.getoption("--every-write")
    for step in count(1, 5 if is_slow else 1):
        library = Library(root / str(step))
        command = library.command(*scene(library), *IN_TURN)
        precious = {data for name, data in contents(library.root).items() if name.endswith(".pdf")}
        if not is_killed_at(step, command):
            break
        assert precious <= set(contents(library.root).values()) | {
            data
            for folder in (library.review, library.ready)
            for data in contents(folder / ".staging").values()
        }, step
        assert_no_half_sip_is_visible(library)
        stackroom(*command)
        assert timeless(library.root) == timeless(calm.root), step
        assert [names(folder / ".staging") for folder in (library.ready, library.review, library.filed)] == [
            []
        ] * 3
        assert library.do("package", NO_PICTURES).counts["sips_made_ready"] == 0
    assert step > 10


@pytest.fixture
def backlog(library):
    for offset in range(300):
        day = compact(date(2020, 1, 1) + timedelta(offset))
        for name in pages(1, 2, day=day):
            library.deliver(name, pdf())
    library.do("sort", "--workers=0")
    return library


def under_way(library):
    process = start(*library.command("package", "--workers=2"))
    wait_until(lambda: (library.ready / "newspaper").folders() or process.poll() is not None)
    return process, psutil.Process(process.pid).children(recursive=True)


def assert_a_rerun_finishes(library, family):
    assert_no_half_sip_is_visible(library)
    library.do("package", "--workers=0")
    assert len(sips(library.ready)) == len((library.ready / "newspaper").folders()) == 300
    assert names(library.review) == []
    wait_until(lambda: not any(is_alive(member.pid) for member in family), 60)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_lets_running_work_finish_and_lists_the_rest(backlog, number):
    process, family = under_way(backlog)
    os.killpg(process.pid, number)
    result = finish(process, status=1)
    assert (result.summary["status"], result.summary["failures"]) == ("stopped", [])
    assert (
        len(sips(backlog.ready)) == result.counts["sips_made_ready"] == 300 - len(result.summary["stopped"])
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


def test_after_sigkill_of_a_run_with_workers_a_rerun_at_once_finishes_and_nothing_lingers(backlog):
    process, family = under_way(backlog)
    process.kill()
    process.wait()
    assert_a_rerun_finishes(backlog, family)
    process.communicate()


def test_a_killed_worker_costs_the_run_nothing(backlog):
    process, family = under_way(backlog)
    next(member for member in family if "spawn_main" in " ".join(member.cmdline())).kill()
    finish(process)
    assert len(sips(backlog.ready)) == 300
    assert_a_rerun_finishes(backlog, family)


def test_two_runs_at_once_make_each_sip_once(backlog):
    runs = [start(*backlog.command("package", "--workers=0")) for _ in range(2)]
    assert sorted(finish(run).counts["sips_made_ready"] for run in runs) == [0, 300]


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

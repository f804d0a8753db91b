"""Kills, the operator's flag, overlapping runs, and real Dask and Prefect."""

import itertools

import httpx
import pytest

from tasks.builder import sample
from tasks.common.storage import LocalLocation
from tests.support.builder import ONE, THREE, TWO, contents, tiff
from tests.support.commands import finish, is_killed_at, program, start
from tests.support.servers import wait_until


def prepare(shelf):
    """A reload with a new page, a delete, and a package that will be refused."""
    shelf.deliver(ONE, {"1.tif": tiff(1)}, "Old")
    shelf.deliver(TWO, {"a.csv": b"a"})
    shelf.poll()
    shelf.deliver(ONE, {"1.tif": tiff(2), "2.tif": tiff(3)}, "New")
    shelf.deliver(TWO, {}, status="DELETE")
    shelf.send(THREE, {"1.tif": tiff(4), "2.tif": b""})


def outcome(shelf):
    files = {name: data for name, data in contents(shelf.root).items() if not name.startswith("web/logs/")}
    varying = ("created", "saved", "made_public", "archive", "history")
    records = [
        {name: value for name, value in one.items() if name not in varying}
        for one in shelf.run("list").summary
    ]
    return files, records, shelf.history(ONE), shelf.history(TWO)


def test_a_poll_that_is_killed_at_any_write_ends_the_same_after_a_rerun(any_shelf, home, request):
    shelf, on_disk = any_shelf, isinstance(any_shelf.root, LocalLocation)

    def resource_folder():
        return {name: data for name, data in contents(shelf.folder()).items() if not name.endswith(".html")}

    prepare(shelf)
    marker, ledger = "resources/.stackroom/library.json", home / "ledger.sqlite"
    files = contents(shelf.root) | {marker: (shelf.root / marker).read_bytes()}
    catalogue, old = ledger.read_bytes(), resource_folder()
    shelf.poll()
    new, expected = resource_folder(), outcome(shelf)
    stride = 1 if request.config.getoption("--every-write") else 17 if on_disk else 71
    for step in itertools.count(stride // 2 + 1, stride):
        shelf.root.delete_tree()
        sample.deliver(shelf.root.parent, shelf.root.name, files)
        ledger.write_bytes(catalogue)
        if not is_killed_at(step, shelf.arguments("poll", "--settle=0")):
            break
        live = resource_folder()
        assert live in (old, new) or not (on_disk or f"{ONE}.mets.xml" in live), step
        assert {tiff(2), tiff(3), tiff(4)} <= set(contents(shelf.root).values()), step
        shelf.poll()
        assert outcome(shelf) == expected, step
        assert not (shelf.resources / ".stackroom/work").walk(), step
    assert step > 60


@pytest.fixture
def slow_ocr(shelf, tmp_path):
    """Each page counts itself in `pages`, and then waits for the file `go`."""
    script = tmp_path / "tesseract"
    script.write_text(
        f'#!/bin/sh\n[ "$1" = --list-langs ] && printf "List\\neng\\n" && exit\n'
        f"cat > /dev/null; echo >> {tmp_path}/pages\n"
        f"until [ -e {tmp_path}/go ]; do sleep 0.1; done; echo '<alto/>'\n"
    )
    script.chmod(0o755)
    (tmp_path / "pages").touch()
    shelf.configure(ocr=True, tesseract=str(script))
    return lambda: len((tmp_path / "pages").read_text()), (tmp_path / "go").touch


def test_an_abort_stops_between_pages_and_no_finished_page_is_repeated(shelf, slow_ocr, scheduler):
    begun, go = slow_ocr
    shelf.deliver(files={f"{number}.tif": tiff(number) for number in range(9)})
    running = start(*shelf.arguments("poll", "--settle=0", "--scheduler", scheduler))
    wait_until(lambda: begun() == 2)
    shelf.run("abort")
    go()
    assert [one["subject"] for one in finish(running, 1).summary["stopped"]] == [ONE]
    assert begun() < 9
    assert "ABORT REQUESTED" in shelf.poll().summary["notes"][-1]
    assert "ABORT REQUESTED" in shelf.run("feeds").summary["notes"][-1]
    shelf.run("resume")
    assert (shelf.poll().counts["loaded"], begun()) == (1, 9)


def test_a_pause_lets_packages_finish_and_a_second_poll_waits_its_turn(shelf, slow_ocr):
    begun, go = slow_ocr
    shelf.load(TWO, {})
    shelf.deliver()
    shelf.deliver(files={}, title="Later", status="METADATA_UPDATE", folder=f"z/{ONE}")
    first = start(*shelf.arguments("poll", "--settle=0"))
    wait_until(begun)
    second = start(*shelf.arguments("poll", "--settle=0"))
    assert "Waiting for another run" in second.stderr.readline()
    shelf.run("set", TWO, "--dark")
    assert shelf.mentions(TWO) == []
    shelf.run("pause")
    go()
    assert finish(first, 1).counts["loaded"] == 1
    assert finish(second, 1).counts["loaded"] == 0
    assert (shelf.poll().counts["loaded"], shelf.show()["title"]) == (0, "A title")
    assert shelf.run("feeds").counts["public_items"] == 1
    shelf.run("resume")
    shelf.poll()
    assert (shelf.show()["title"], begun()) == ("Later", 1)


def test_a_poll_is_a_flow_run_with_a_task_for_each_package(shelf, prefect_api):
    shelf.deliver(ONE)
    shelf.deliver(TWO)
    result = program(*shelf.arguments("poll", "--settle=0", "--workers=2"), PREFECT_API_URL=prefect_api)
    only = {"flow_runs": {"id": {"any_": [result.summary["flow_run_id"]]}}}

    def tasks():
        return {run["name"] for run in httpx.post(f"{prefect_api}/task_runs/filter", json=only).json()}

    wait_until(lambda: {f"load {ONE}", f"load {TWO}"} <= tasks())
    assert result.counts["pages_made"] == 2

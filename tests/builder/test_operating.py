"""The operator's flag, overlapping runs, and real Dask and Prefect."""

import pytest

from tests.support.builder import ONE, TWO, tiff
from tests.support.commands import finish, program, start
from tests.support.prefect_api import stored
from tests.support.servers import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def slow_ocr(builder, tmp_path):
    """Each page counts itself in `pages`, and then waits for the file `go`."""
    script = tmp_path / "tesseract"
    script.write_text(
        f'#!/bin/sh\n[ "$1" = --list-langs ] && printf "List\\neng\\n" && exit\n'
        f"cat > /dev/null; echo >> {tmp_path}/pages\n"
        f"until [ -e {tmp_path}/go ]; do sleep 0.1; done; echo '<alto/>'\n"
    )
    script.chmod(0o755)
    (tmp_path / "pages").touch()
    builder.configure(ocr=True, tesseract=str(script))
    return lambda: len((tmp_path / "pages").read_text()), (tmp_path / "go").touch


def test_an_abort_stops_between_pages_and_no_finished_page_is_repeated(builder, slow_ocr, scheduler):
    begun, go = slow_ocr
    builder.deliver(files={f"{number}.tif": tiff(number) for number in range(9)})
    running = start(*builder.arguments("poll", "--settle=0", "--scheduler", scheduler))
    wait_until(lambda: begun() == 2)
    builder.run("abort")
    go()
    assert [one["subject"] for one in finish(running, 1).summary["stopped"]] == [ONE]
    assert begun() < 9
    assert "ABORT REQUESTED" in builder.poll().summary["notes"][-1]
    assert "ABORT REQUESTED" in builder.run("feeds").summary["notes"][-1]
    builder.run("resume")
    assert (builder.poll().counts["loaded"], begun()) == (1, 9)


def test_a_pause_lets_packages_finish_and_a_second_poll_waits_its_turn(builder, slow_ocr):
    begun, go = slow_ocr
    builder.load(TWO, {})
    builder.deliver()
    builder.deliver(files={}, title="Later", status="METADATA_UPDATE", folder=f"z/{ONE}")
    first = start(*builder.arguments("poll", "--settle=0"))
    wait_until(begun)
    second = start(*builder.arguments("poll", "--settle=0"))
    assert "Waiting for another run" in second.stderr.readline()
    builder.run("set", TWO, "--dark")
    assert builder.mentions(TWO) == []
    builder.run("pause")
    go()
    assert finish(first, 1).counts["loaded"] == 1
    assert finish(second, 1).counts["loaded"] == 0
    assert (builder.poll().counts["loaded"], builder.show()["title"]) == (0, "A title")
    assert builder.run("feeds").counts["public_items"] == 1
    builder.run("resume")
    builder.poll()
    assert (builder.show()["title"], begun()) == ("Later", 1)


def test_a_poll_is_a_flow_run_with_a_task_for_each_step(builder, prefect_api):
    builder.deliver(ONE)
    builder.deliver(TWO)
    result = program(*builder.arguments("poll", "--settle=0", "--workers=2"), PREFECT_API_URL=prefect_api)

    def tasks():
        return {run["name"] for run in stored(prefect_api, "task_runs", result.summary["flow_run_id"])}

    wait_until(lambda: {"take packages", "load packages"} <= tasks())
    assert result.counts["pages_made"] == 2

"""Kill an export, run it again, and get the same result."""

import itertools
import os
import signal
from pathlib import Path

import httpx
import psutil
import pytest

from tasks.common.storage import LocalLocation
from tests.support.commands import finish, is_killed_at, stackroom, start
from tests.support.servers import wait_until
from tests.support.specimens import Collection, image, specimen

OLD, NEW = [specimen(1, "a"), specimen(2)], [specimen(2), specimen(3, "a", "gone")]


def outcome(collection):
    names = sorted(str(entry.location).removeprefix(str(collection.out)) for entry in collection.out.walk())
    kept = [entry.location.name for entry in (collection.out / ".stackroom/exports/dwca.zip").walk()]
    lists = [collection.listed("dwca", what) for what in ("fixes", "changes")]
    return names, sorted(kept), collection.data_files(), lists, collection.report("dwca")["changes"]


def test_a_kill_at_any_write_leaves_a_whole_release_and_a_rerun_finishes(root, home, request):
    def released(name):
        collection = Collection(root / name).put(OLD, [image("a")])
        collection.export("dwca")
        return collection, collection.data_files()

    undisturbed, old = released("undisturbed")
    undisturbed.put(NEW, [image("a")]).export("dwca")
    stride = 1 if request.config.getoption("--every-write") else 2 if isinstance(root, LocalLocation) else 3
    for step in itertools.count(1, stride):
        collection, _ = released(str(step))
        if not is_killed_at(step, collection.put(NEW, [image("a")]).command("dwca")):
            break
        assert collection.data_files() in (old, undisturbed.data_files())
        collection.export("dwca")
        assert outcome(collection) == outcome(undisturbed), step
        assert [*home.glob("scratch/*")] == []
    assert step > 10


@pytest.fixture
def many(collection):
    padding = {"x:padding": "x" * 20_000}
    return collection.put([specimen(n, n) | padding for n in range(6000)], map(image, range(6000)))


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
    assert ([*os.scandir(many.out.path)], [*home.glob("scratch/*")]) == ([], [])


def test_two_exports_to_one_place_take_turns(collection):
    command = collection.put(NEW).command("dwca")
    processes = [start(*command), start(*command)]
    assert sorted("published" in finish(process).counts for process in processes) == [False, True]


def test_serve_exports_a_dataset_as_a_flow_run(collection, prefect_api):
    settings = f"""
        [exports.datasets.birds]
        specimens = "{collection.put(OLD).specimens}"
        where = "ods:physicalSpecimenID=P-2"
        out = "{collection.file("dwca")}"
    """
    Path("stackroom.toml").write_text(f'{settings}\ncron = "at two"')
    assert "exports.datasets.birds.cron" in stackroom("serve", status=2).err
    quiet = "[components.fixity]\nscheduled = false\n[components.delay_alert]\nscheduled = false"
    Path("stackroom.toml").write_text(f'time_zone = "Pacific/Auckland"\n{settings}\n{quiet}')
    process = start("serve", PREFECT_API_URL=prefect_api, PREFECT_RUNNER_POLL_FREQUENCY="1")
    try:
        address = f"{prefect_api}/deployments/name/export-specimens/birds"
        deployment = wait_until(lambda: (reply := httpx.get(address)).is_success and reply.json())
        schedule = deployment["schedules"][0]["schedule"]
        assert (schedule["cron"], schedule["timezone"]) == ("0 2 * * *", "Pacific/Auckland")
        run = httpx.post(f"{prefect_api}/deployments/{deployment['id']}/create_flow_run", json={}).json()
        wait_until(lambda: httpx.get(f"{prefect_api}/flow_runs/{run['id']}").json()["end_time"])
    finally:
        process.terminate()
    finish(process)
    assert httpx.get(f"{prefect_api}/flow_runs/{run['id']}").json()["state_type"] == "COMPLETED"
    assert len(collection.tables("dwca")["Occurrence"]) == 1

"""Writing, finding and running components."""

import json
import random
import time
from pathlib import Path

import httpx
import pytest

from flows.runtime.server import free_port
from tasks.items.ledger import open_ledger
from tasks.items.model import IdempotentEvent, ItemUpdate
from tests.support.commands import finish, program, stackroom, start
from tests.support.docs import examples, run_commands
from tests.support.items import add, edit, install, items, results, run, runner, step, worked
from tests.support.library import DAY, contents, pages
from tests.support.prefect_api import flow_run
from tests.support.search import Handler, serving
from tests.support.servers import is_alive, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def local():
    with open_ledger() as ledger:
        yield ledger


def test_the_example_in_the_docs_runs(library):
    [source] = examples("how-to/add-a-component", "python")
    assert len(source.splitlines()) < 20
    Path("page_checks.py").write_text(source)
    Path("stackroom.toml").write_text(examples("how-to/add-a-component", "toml")[0])
    library.deliver([*pages(1, 2, 3), *pages(1, 2, day="20210306")])
    library.run()
    *_, last = run_commands("how-to/add-a-component")
    assert f"newspapers/{DAY}/HBU" in last.out
    assert [item["id"] for item in items("list", "--succeeded=even_pages")] == ["newspapers/20210306/HBU"]


@pytest.mark.parametrize("way", ["entry point", "module", "function"])
def test_a_component_in_a_package_is_found(local, monkeypatch, tmp_path, way):
    name = f"their_{way[0]}_package"
    (tmp_path / f"{name}.py").write_text(
        "from tasks.items import *\n@component(Trigger())\ndef step(item): pass"
    )
    monkeypatch.syspath_prepend(tmp_path)
    if way == "entry point":
        (metadata := tmp_path / f"{name}-1.dist-info").mkdir()
        (metadata / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[stackroom.components]\nstep = {name}:step\n")
    else:
        monkeypatch.setenv("STACKROOM_ITEMS__MODULES", name + ":step" * (way == "function"))
    add(local, 2)
    assert run().counts["succeeded"] == 2


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import absent", "No module named 'absent'"),
        ("def step(item): pass", "no function marked @component"),
        ("@component\ndef step(item): pass", "has no trigger"),
        ("@component(Trigger(), concurency=2)\ndef step(item): pass", "concurency: no such name"),
        ("@component(Trigger(), name='fixity')\ndef step(item): pass", "already named fixity"),
    ],
)
def test_a_broken_module_is_named_and_stops_no_other_component(monkeypatch, source, cause):
    install(monkeypatch, source)
    assert cause in run(status=2).summary["message"]
    assert cause in run("fixity").err
    assert cause in stackroom("components", "run", status=1).out


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (parts.py, line"),
        ("raise SystemExit(3)", "SystemExit"),
        ("os.abort()", "died (SIGABRT)"),
        ("return True", "It returned a bool"),
        ("return Result(failures=['bad'])", "not a Finding"),
        ("return Result(changes={'a': {1}})", "not JSON"),
    ],
)
def test_a_fault_in_the_function_is_an_error_for_that_item_alone(local, monkeypatch, body, message):
    install(monkeypatch, f"@component(Trigger())\ndef step(item):\n    if item.id.endswith('5'): {body}")
    ids = add(local, 10)
    summary = run(status=1).summary
    [failure] = summary["failures"]
    assert (failure["subject"], summary["counts"]["succeeded"]) == (ids[5], 9)
    assert message in failure["message"]
    assert message in items("show", ids[5])["components"]["step"]["reasons"][0]


def test_whatever_a_result_holds_is_stored_as_text(local, monkeypatch):
    install(
        monkeypatch,
        """
        import enum
        Code = enum.StrEnum("Code", "torn")

        @component(Trigger())
        def step(item):
            return Later(float("inf")) if item.id == "never" else Result(7, [Finding(Code.torn, 1, {}, None)])
        """,
    )
    local.put("a")
    local.put("never")
    assert run().summary["findings"] == [{"code": "torn", "subject": "a: 1", "message": "{}", "remedy": ""}]
    assert "torn 1: {}" in stackroom("items", "show", "a").out
    assert "put it off until 2" in stackroom("items", "show", "never").out


def test_a_component_cannot_cancel_its_timeout(local, monkeypatch):
    install(
        monkeypatch,
        "@component(Trigger(), timeout_seconds=1)\ndef step(item): signal.alarm(0); time.sleep(20)",
    )
    add(local, 1)
    assert "did not finish" in run(status=1).summary["failures"][0]["message"]


def test_items_that_crash_one_after_another_are_parked_in_the_end(local, monkeypatch):
    install(monkeypatch, "@component(Trigger(), attempts=2, pause_after=2)\ndef step(item): os._exit(1)")
    add(local, 2)
    assert [run("step", "--resume", status=1).counts.get("parked", 0) for _ in range(2)] == [0, 2]


def test_a_capped_report_gives_the_true_total(local, monkeypatch):
    install(
        monkeypatch,
        """
        @component(Trigger())
        def step(item): return Result(failures=[Finding('A', 'b', 'c', 'd')] * 9)
        """,
    )
    monkeypatch.setenv("STACKROOM_COMPONENTS__STEP__MAX_FINDINGS", "2")
    [item] = add(local, 1)
    assert run().counts["failed"] == 1
    report = local.history(item)[0].report
    assert (len(report["findings"]), report["total"]) == (2, 9)


def test_queue_length_and_concurrency_are_separate(ledger, monkeypatch):
    install(
        monkeypatch,
        """
        @component(Trigger())
        def step(item):
            note(item.id)
            while not Path("go").exists():
                time.sleep(0.02)
        """,
    )
    ids = add(ledger, 30)
    process = start("components", "run", "step", "--concurrency=3", "--queue-length=8", "--json")
    wait_until(lambda: len(worked()) == 3)
    [counts] = stackroom("components", "list", "step", "--json").summary
    assert (counts["running"], counts["due"], counts["active_runs"], sorted(worked())) == (8, 22, 1, ids[:3])
    Path("go").touch()
    assert finish(process).counts["succeeded"] == 30


def test_a_run_takes_what_becomes_due_while_it_works(ledger, monkeypatch):
    install(
        monkeypatch,
        """
        @component(Trigger())
        def step(item):
            if len(item.id) < 4:
                with open_ledger() as ledger:
                    ledger.put(item.id + "+")
        """,
    )
    ledger.put("a")
    assert run().counts["succeeded"] == 4


def test_a_tick_that_finds_a_run_active_is_not_an_error(ledger, monkeypatch):
    install(monkeypatch, "@component(Trigger())\ndef step(item): pass")
    add(ledger, 1)
    with runner(ledger, step()):
        assert "is active" in run().summary["notes"][-1]
        assert run("step", "--join").counts["succeeded"] == 1


def test_later_records_nothing_and_is_asked_once_a_run(ledger, monkeypatch):
    install(monkeypatch, "@component(Trigger())\ndef step(item): return Later(3600 * (item.id == 'slow'))")
    ledger.put("quick")
    ledger.put("slow")
    assert [run().counts["declined"] for _ in range(2)] == [2, 1]
    edit(ledger, "slow")
    assert (run().counts["declined"], ledger.history("slow")) == (2, [])


def test_output_appears_with_a_result_and_not_with_an_error(local, root, monkeypatch):
    install(
        monkeypatch,
        f"""
        @component(Trigger())
        def step(item, context):
            context.output(f"{root}/out/{{item.id}}.txt").write_text(str(item.revision))
            assert item.id == "good"
        """,
    )
    local.put("good")
    local.put("bad")
    run(status=1)
    edit(local, "good")
    run()
    assert contents(root / "out") == {"good.txt": b"2"}
    assert (root / "out/.staging").walk() == []


def test_sigterm_lets_the_running_item_finish_and_releases_the_rest(local, monkeypatch):
    install(monkeypatch, "@component(Trigger())\ndef step(item): note(item.id); time.sleep(1)")
    add(local, 50)
    process = start("components", "run", "step", "--json")
    wait_until(worked)
    process.terminate()
    counts = finish(process, status=1).counts
    assert (counts["succeeded"], counts["not_started"]) == (len(worked()), 50 - len(worked()))


def test_work_ends_with_a_killed_run_and_a_rerun_is_not_delayed(ledger, monkeypatch):
    install(
        monkeypatch,
        """
        @component(Trigger())
        def step(item): note(str(os.getpid())); Path('go').exists() or time.sleep(60)
        """,
    )
    add(ledger, 3)
    process = start("components", "run", "step")
    [helper] = wait_until(worked)
    process.kill()
    wait_until(lambda: not is_alive(int(helper)), 10)
    Path("go").touch()
    assert items("list", "--state=running") == []
    assert run().counts["succeeded"] == 3
    process.communicate()


def test_a_batch_that_kills_its_dask_worker_is_retried_an_item_at_a_time(local, monkeypatch):
    install(
        monkeypatch,
        """
        @component(Trigger(), attempts=1)
        def step(item):
            if item.id == "item-00010":
                os.kill(os.getppid(), signal.SIGKILL)
                time.sleep(60)
        """,
    )
    ids = add(local, 40)
    with_few_retries = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
    counts = program(
        "components", "run", "step", "--workers=1", "--json", status=1, **with_few_retries
    ).counts
    assert (counts["succeeded"], counts["parked"], results(local, ids[10])) == (39, 1, [("failure", 1)])


@pytest.mark.usefixtures("on_postgresql")
def test_four_runners_killed_at_random_leave_one_result_for_each_item_and_revision(monkeypatch):
    install(
        monkeypatch,
        """
        @component(Trigger(), attempts=99, queue_length=20, backoff_seconds=0)
        def step(item): time.sleep(0.01)
        """,
    )
    chance, command = random.Random(13), ("components", "run", "step", "--join", "--json")
    with open_ledger() as ledger:
        ids = add(ledger, 1500)
        runners, kills = [start(*command) for _ in range(4)], 0
        wait_until(lambda: ledger.history(ids[0]))
        while kills < 10:
            ledger.update(
                [ItemUpdate(item, content={"round": time.time()}) for item in chance.sample(ids, 60)]
            )
            time.sleep(chance.uniform(0.1, 0.6))
            holders = {row.pid for row in held_by(ledger)}
            for place, process in enumerate(runners):
                if process.pid in holders and chance.random() < 0.3:
                    process.kill()
                    kills += 1
                elif process.poll() is None:
                    continue
                process.communicate()
                runners[place] = start(*command)
        for process in runners:
            assert process.communicate()[1] == ""
        run()
        for item in ledger.items(ids).values():
            revisions = [revision for _, revision in results(ledger, item.id)]
            assert revisions == sorted(set(revisions))
            assert results(ledger, item.id)[-1] == ("success", item.revision)


def held_by(ledger):
    with ledger.database.reading() as transaction:
        return transaction.connection.exec_driver_sql(
            "SELECT pid FROM holders JOIN claims ON holder = id"
        ).all()


def test_a_run_is_a_flow_run_with_its_work_on_dask(ledger, monkeypatch, prefect_api, scheduler):
    install(
        monkeypatch,
        """
        @component(Trigger(), concurrency=2)
        def step(item): time.sleep(0.01); return Result(str(os.getppid()))
        """,
    )
    ids = add(ledger, 300)
    summary = program(
        "components", "run", "step", f"--scheduler={scheduler}", "--json", PREFECT_API_URL=prefect_api
    ).summary
    events = [ledger.history(item)[0] for item in ids]
    assert len({event.report["note"] for event in events}) == 2
    assert {event.run for event in events} == {summary["flow_run_id"]}
    assert flow_run(prefect_api, events[0].run)["state_type"] == "COMPLETED"


def test_serve_runs_a_component_at_its_interval(local, monkeypatch):
    install(monkeypatch, "@component(Trigger(), interval_seconds=10)\ndef step(item): pass")
    [item] = add(local, 1)
    monkeypatch.setenv("PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS", "5")
    process = start("serve", f"--port={(port := free_port())}", PREFECT_WORKER_QUERY_SECONDS="1")
    try:
        [event] = wait_until(lambda: local.history(item) or process.poll(), 240)
        assert flow_run(f"http://127.0.0.1:{port}/api", event.run)["deployment_id"]
        desk = next(line for line in process.stderr if "The desk is at" in line).split()[-1].rstrip(".")
        assert f"127.0.0.1:{port}/runs/flow-run/{event.run}" in httpx.get(f"{desk}/item?id={item}").text
    finally:
        process.terminate()
    finish(process)


def test_the_delay_alert_is_sent_once_and_only_when_the_wait_is_too_long(local, monkeypatch):
    received = []

    class Hook(Handler):
        def respond(self):
            received.append(json.loads(self.body()))
            self.answer(200 if len(received) > 1 else 500)

    for item, names in (("stuck", ["delivered"]), ("finished", ["delivered", "filed"])):
        local.update([ItemUpdate(item, new_events=[IdempotentEvent(name, lasting=True) for name in names])])
    with serving(Hook) as url:
        monkeypatch.setenv("STACKROOM_DELAY_ALERT__NOTIFY", url.replace("http", "json"))
        assert run("delay_alert").counts["declined"] == 1
        monkeypatch.setenv("STACKROOM_DELAY_ALERT__DAYS", "0")
        assert run("delay_alert", status=1).counts["errors"] == 1
        assert [finding["subject"] for finding in run("delay_alert", "--resume").findings("OVERDUE")] == [
            "stuck"
        ]
        edit(local, "stuck")
        run("delay_alert")
    assert [message["title"] for message in received] == ["Overdue: stuck"] * 2

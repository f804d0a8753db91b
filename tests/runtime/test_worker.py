"""`stackroom worker`: how it stops, what it heals, and which ticks it drops."""

import asyncio
import uuid
from datetime import timedelta
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pytest
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import FlowRun
from prefect.settings import PREFECT_API_URL, temporary_settings

from flows.builder.idle import feeds_have_work, poll_has_work
from flows.deployments import declared
from flows.items.components import component_has_work, index_has_work
from flows.pipelines import load_settings
from flows.runtime import idle_ticks, lost_runs
from flows.runtime.idle_ticks import IdleCheck, IdleTicks
from flows.runtime.run import read_only_run
from tasks.items.ledger import open_ledger
from tests.support.builder import ONE
from tests.support.commands import stackroom, start
from tests.support.items import add, install
from tests.support.prefect_api import api_client
from tests.support.servers import wait_until


class Pool:
    """A work pool with some of the deployments that the settings ask for."""

    def __init__(self, api, *names):
        self.api, self.name = api, uuid.uuid4().hex
        wanted = [one for one in declared(load_settings()) if one.full_name in names]
        with patch("flows.deployments.declared", return_value=wanted):
            stackroom("deploy", f"--pool={self.name}")

    def deployment(self, name):
        return self.api.get(f"deployments/name/{name}").json()

    def slots(self, name):
        return self.deployment(name)["global_concurrency_limit"]["active_slots"]

    def trigger(self, name):
        deployment = self.deployment(name)
        given = {"parameters": {"request": {}} | deployment["parameters"]}
        return self.api.post(f"deployments/{deployment['id']}/create_flow_run", json=given).json()["id"]

    def set_state(self, run, state):
        self.api.post(f"flow_runs/{run}/set_state", json={"state": {"type": state}})

    def runs(self, name):
        wanted = {"deployment_id": {"any_": [self.deployment(name)["id"]]}}
        query = {"flow_runs": wanted | {"tags": {"all_": [f"stackroom:{self.name}"]}}}
        return self.api.post("flow_runs/filter", json=query | {"sort": "EXPECTED_START_TIME_ASC"}).json()

    def states(self, name):
        return [run["state_name"] for run in self.runs(name)]


@pytest.fixture
def api(prefect_api):
    with temporary_settings({PREFECT_API_URL: prefect_api}), api_client(prefect_api) as client:
        yield client


def with_client(function, *arguments):
    async def call():
        async with get_client() as client:
            return await function(client, *arguments)

    return asyncio.run(call())


def test_a_signal_lets_work_finish_and_hands_the_run_back(api, prefect_api, monkeypatch):
    install(
        monkeypatch,
        """
        @component(Trigger(), scheduled=False, concurrency=1)
        def slow(item):
            open("begun", "w").close()
            while not os.path.exists("may-end"): time.sleep(0.05)
            time.sleep(1)
        """,
    )
    with open_ledger() as ledger:
        ids, pool = add(ledger, 30), Pool(api, "components-run/slow")
        pool.trigger("components-run/slow")
        worker = start("worker", f"--pool={pool.name}", PREFECT_API_URL=prefect_api)
        try:
            wait_until(lambda: Path("begun").exists() or worker.poll() is not None)
        finally:
            worker.terminate()
            Path("may-end").touch()
        worker.communicate(timeout=200)
        outcomes = [event.outcome for item in ids for event in ledger.history(item)]

    assert (worker.returncode, set(outcomes), len(outcomes) < len(ids)) == (0, {"success"}, True)
    assert (pool.states("components-run/slow"), pool.slots("components-run/slow")) == (["AwaitingRetry"], 0)


def test_a_run_that_never_started_frees_its_slot_and_is_started_again_twice(api, monkeypatch):
    install(monkeypatch, "@component(Trigger(), scheduled=False)\ndef lost(item): pass")
    name, by_hand = "components-run/lost", "builder-index/on-demand"
    pool = Pool(api, name, by_hand)
    heal = partial(with_client, lost_runs.heal, pool.name)
    for deployment in (name, by_hand):
        pool.set_state(pool.trigger(deployment), "PENDING")
    heal()
    assert (pool.states(name), pool.slots(name)) == (["Pending"], 1)

    monkeypatch.setattr(lost_runs, "LONGEST_START", timedelta(0))
    heal()
    heal()
    assert (pool.states(name), pool.slots(name)) == (["Crashed", "Scheduled"], 0)
    for _ in range(2):
        pool.set_state(pool.runs(name)[-1]["id"], "PENDING")
        heal()
    assert (pool.states(name), pool.states(by_hand)) == (["Crashed"] * 3, ["Crashed"])


def test_a_tick_is_dropped_only_if_it_surely_has_nothing_to_do(api, monkeypatch):
    def is_dropped(**changes):
        tick = FlowRun(**ticks.pop()).model_copy(update=changes)
        dropped = with_client(idle.drop, [tick]) == {tick.id}
        assert dropped == (str(tick.id) not in [run["id"] for run in pool.runs(name)])
        return dropped

    install(monkeypatch, "@component(Trigger())\ndef ticking(item): pass")
    name, answers = "components-run/ticking", [False]
    pool = Pool(api, name)
    ticks = wait_until(lambda: len(runs := pool.runs(name)) > 9 and runs)
    idle = IdleTicks({name: IdleCheck(lambda run: answers[0], {"component": "ticking"})})

    assert [is_dropped(), is_dropped()] == [False, True]
    assert not is_dropped(auto_scheduled=False)
    assert not is_dropped(parameters={"request": {"component": "another"}})
    monkeypatch.setenv("STACKROOM_LEASE_SECONDS", "99")
    assert [is_dropped(), is_dropped()] == [False, True]
    answers[:] = [True]
    assert not is_dropped()
    answers.clear()  # so that the check raises
    assert not is_dropped()
    answers[:] = [False]
    monkeypatch.setattr(idle_ticks, "LONGEST_IDLE_SECONDS", 0)
    assert not is_dropped()
    api.delete(f"deployments/{pool.deployment(name)['id']}")


def ask(check):
    with open_ledger() as ledger, read_only_run(load_settings(), ledger) as run:
        return check(run)


def test_the_builder_has_work_until_it_is_done(builder):
    def have_work():
        return ask(poll_has_work), ask(feeds_have_work)

    builder.configure(library=str(builder.root))
    assert have_work() == (True, True)
    builder.poll()
    builder.run("feeds")
    (builder.inbound / "read me.txt").write_bytes(b"Deliver here.")
    assert have_work() == (False, False)
    builder.deliver()
    assert have_work() == (True, False)
    builder.run("pause")
    assert have_work() == (False, False)
    builder.run("resume")
    builder.poll()
    assert have_work() == (False, True)
    builder.run("feeds")
    assert have_work() == (False, False)
    builder.run("flag", ONE)
    assert ask(poll_has_work)
    builder.poll()
    assert not ask(poll_has_work)
    (builder.processing / f"{ONE}/1.tif").write_bytes(b"left by a run that was killed")
    assert ask(poll_has_work)


def test_a_component_has_work_while_an_item_is_due(ledger, monkeypatch):
    install(monkeypatch, "@component(Trigger())\ndef step(item): pass")
    check = partial(component_has_work, "step")
    assert not ask(check)
    add(ledger, 1)
    assert ask(check)
    stackroom("components", "run", "step")
    assert not ask(check)


def test_the_index_has_work_while_it_is_behind(new_core, monkeypatch):
    monkeypatch.setenv("STACKROOM_ITEMS__SOLR", new_core())
    assert ask(index_has_work)
    stackroom("items", "index")
    assert not ask(index_has_work)
    with open_ledger() as ledger:
        add(ledger, 1)
    assert ask(index_has_work)

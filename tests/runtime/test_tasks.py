"""Tasks are retried alike with Prefect and without it, and Prefect shows what became of them."""

from collections import Counter

import pytest
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, temporary_settings

from flows.runtime.orchestration import engine, flow, task
from flows.runtime.request import Request
from flows.runtime.run import start_run
from tasks.common.errors import BlockedError, StackroomError
from tasks.common.summary import summary_of
from tests.support.prefect_api import stored
from tests.support.servers import wait_until


@pytest.fixture
def work(monkeypatch):
    """Runs a flow whose steps and units fail in each way, and returns its summary and their attempts."""
    monkeypatch.setattr("flows.runtime.retries.SYSTEM_FAULTS.delays", (0, 0))
    attempts = Counter()

    def attempt(name):
        attempts[name] += 1
        if name == "blocked":
            raise BlockedError("A person must act.", "Act.")
        if name == "down" or (name.startswith("flaky") and attempts[name] == 1):
            raise StackroomError("It is down.", "Wait.")
        return name

    @task("a step")
    def step():
        return attempt("flaky step")

    @task("a stage")
    def stage(run, names):
        return run.executor.map(attempt, names)

    @flow(name="trial")
    def trial(request: Request):
        with start_run("trial", request) as run:
            step()
            units = ["sound", "flaky", "down", "blocked"]
            run.executor.run_batches(
                stage.bind(run), units, on_result=lambda name, _: run.summary.count(**{name: 1}), batch_size=2
            )
        return run.summary

    def run():
        summary = summary_of(lambda: engine().run_flow(trial, Request(workers=0)))
        assert attempts == {"flaky step": 2, "sound": 1, "flaky": 2, "down": 3, "blocked": 1}
        assert summary.counts == {"sound": 1, "flaky": 1}
        assert [failure.subject for failure in summary.failures] == ["blocked", "down"]
        return summary

    return run


def test_only_what_met_a_system_fault_is_tried_again(work):
    assert work().flow_run_id is None


def test_prefect_shows_each_task_with_its_retries_and_failure(work, prefect_api):
    with temporary_settings({PREFECT_API_URL: prefect_api}):
        run_id = work().flow_run_id
        APILogWorker.drain_all()
        EventsWorker.drain_all()

    def shown():
        runs = stored(prefect_api, "task_runs", run_id)
        return {run["name"]: (run["state_type"], run["run_count"]) for run in runs}

    wait_until(lambda: shown() == {"a step": ("COMPLETED", 2), "a stage": ("FAILED", 3)})

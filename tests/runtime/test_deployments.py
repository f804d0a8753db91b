"""`stackroom deploy`, against a real Prefect server."""

import json
import os
import sys
import uuid
from pathlib import Path

import pytest
from prefect.settings import PREFECT_API_URL, temporary_settings

from flows.runtime import alerts
from flows.runtime.prefect_engine import check_api
from tasks.common.storage import locate
from tasks.common.storage.locks import lock_roots
from tests.support.commands import stackroom, start
from tests.support.docs import examples
from tests.support.prefect_api import api_client
from tests.support.search import Handler, serving
from tests.support.servers import wait_until

SETTINGS = """
time_zone = "America/New_York"
[newspapers]
ftp = "ftp"
sorted = "sorted"
ready = "ready"
review = "review"
filed = "filed"
spreadsheet = "titles.csv"
file_cron = "Off"
run_days = 30
"""


@pytest.fixture
def api(prefect_api):
    with temporary_settings({PREFECT_API_URL: prefect_api}), api_client(prefect_api) as client:
        yield client


def test_deploying_again_changes_only_what_the_settings_changed(api):
    def deploy(settings):
        Path("stackroom.toml").write_text(settings)
        rows = stackroom("deploy", f"--pool={pool}", "--json").summary["rows"]
        found = api.post("deployments/filter", json={"work_pools": {"name": {"any_": [pool]}}}).json()
        assert len(found) == len(rows)
        return {row["deployment"]: row["runs"] for row in rows}, {one["id"]: one for one in found}

    pool = uuid.uuid4().hex
    runs, first = deploy(f'{SETTINGS}[builder]\nlibrary = "library"')
    assert {
        name: when for name, when in runs.items() if "on-demand" not in name and "components" not in name
    } == {
        "newspapers-run/daily": "0 6 * * * America/New_York",
        "newspapers-file/daily": "on demand",
        "builder-start-of-day/daily": "0 4 * * * America/New_York",
        "builder-poll/scheduled": "every 0:01:00",
        "builder-feeds/scheduled": "every 0:10:00",
        "builder-end-of-day/daily": "0 23 * * * America/New_York",
        "preservation-audit/rolling": "every 1:00:00",
    }
    for deployment in first.values():
        form = deployment["parameter_openapi_schema"]
        fields = form["definitions"][form["properties"]["request"]["$ref"].rpartition("/")[2]]["properties"]
        assert [name for name, field in fields.items() if not field.get("description")] == []
        in_order = sorted(fields, key=lambda name: fields[name]["position"])
        assert (in_order[-1], "default" in fields["scheduler"]) == ("timings", False)
        assert "by" not in in_order[2:]
    daily = api.get("deployments/name/newspapers-run/daily").json()
    api.post(f"deployments/{daily['id']}/pause_deployment")

    _, second = deploy(SETTINGS)

    assert (second.keys() < first.keys(), len(first) - len(second)) == (True, 4)
    assert second[daily["id"]]["paused"]
    assert second[daily["id"]]["parameters"] == {"request": {"move": False, "recent_days": 30}}


def automations(api, pool):
    found = api.post("automations/filter").json()
    return {one["name"].removesuffix(f"-{pool}"): one for one in found if one["name"].endswith(pool)}


def test_alerts_follow_the_settings_of_their_own_pool(api, monkeypatch):
    def actions(deployed="ours"):
        stackroom("deploy", f"--pool={deployed}")
        return {name: len(one["actions"]) for name, one in automations(api, "ours").items()}

    monkeypatch.setenv("STACKROOM_ALERTS__WEBHOOK", "http://127.0.0.1:1/secret")
    assert actions() == {"stackroom-failures": 1, "stackroom-lost-runs": 1}
    watching = automations(api, "ours")["stackroom-lost-runs"]["id"]
    monkeypatch.setenv("STACKROOM_ALERTS__BLOCK", "custom-webhook/stackroom-failures-ours")
    assert actions()["stackroom-failures"] == 2
    monkeypatch.setenv("STACKROOM_ALERTS__BLOCK", "slack")
    assert "no notification block slack" in stackroom("deploy", status=2).err
    del os.environ["STACKROOM_ALERTS__BLOCK"], os.environ["STACKROOM_ALERTS__WEBHOOK"]
    assert actions("Another_pool")["stackroom-failures"] == 2
    assert actions() == {"stackroom-lost-runs": 1}
    assert automations(api, "ours")["stackroom-lost-runs"]["id"] == watching


def test_a_run_whose_process_is_lost_is_crashed_and_reported(api, prefect_api, monkeypatch):
    received = []

    class Hook(Handler):
        def respond(self):
            received.append(json.loads(self.body()))
            self.answer(200)

    def has_a_heartbeat():
        wanted = {
            "event": {"name": ["prefect.flow-run.heartbeat"]},
            "resource": {"id": [f"prefect.flow-run.{run}"]},
        }
        return api.post("events/filter", json={"filter": wanted}).json()["events"]

    monkeypatch.setattr(alerts, "_MISSED_HEARTBEATS", 1 / 18)  # 10 seconds, the least that Prefect allows
    Path("stackroom.toml").write_text(SETTINGS)
    Path("titles.csv").write_text(examples("reference/spreadsheet", "")[0])
    Path("ftp").mkdir()
    Path("sorted").mkdir()
    # The run waits for this lock until it is killed.
    with serving(Hook) as hook, lock_roots({locate("sorted")}, 60, print):
        monkeypatch.setenv("STACKROOM_ALERTS__WEBHOOK", hook)
        stackroom("deploy", "--pool=lost")
        daily = api.get("deployments/name/newspapers-run/daily").json()["id"]
        run = api.post(f"deployments/{daily}/create_flow_run", json={"state": {"type": "PENDING"}}).json()[
            "id"
        ]
        variables = {"PREFECT_API_URL": prefect_api, "PREFECT__FLOW_RUN_ID": run}
        with start("-m", "prefect.engine", command=sys.executable, **variables) as process:
            try:
                wait_until(has_a_heartbeat)
            finally:
                process.kill()
        [alert] = wait_until(lambda: received)

    assert (alert["title"], "heartbeats" in alert["text"]) == ("stackroom: newspapers-run crashed", True)
    assert api.get(f"deployments/{daily}").json()["global_concurrency_limit"]["active_slots"] == 0


def test_a_busy_server_is_asked_again(api, prefect_api, monkeypatch):
    refused, waiting = set(), set()

    class Busy(Handler):
        """Answers 503 to each request, and passes it on when it is sent again."""

        do_PATCH = do_PUT = Handler.do_POST  # noqa: N815

        def respond(self):
            request = method, path, body = self.command, self.path, self.body()
            if request in waiting:
                waiting.remove(request)
                reply = server.request(method, path, content=body)
                self.answer(reply.status_code, reply.content)
            else:
                waiting.add(request)
                refused.add(path)
                self.answer(503, **{"Retry-After": "0", "Connection": "close"})

    Path("stackroom.toml").write_text(SETTINGS)
    monkeypatch.setenv("STACKROOM_ALERTS__WEBHOOK", "http://127.0.0.1:1/hook")
    passing_on = {"raise_on_all_errors": False, "headers": {"Content-Type": "application/json"}}
    with (
        api_client(prefect_api.removesuffix("/api"), **passing_on) as server,
        serving(Busy) as proxy,
        temporary_settings({PREFECT_API_URL: f"{proxy}/api"}),
    ):
        check_api()
        assert "/api/flows/filter" in refused
        stackroom("deploy", "--pool=busy")
        with api_client(f"{proxy}/api") as through_proxy:
            daily = through_proxy.get("deployments/name/newspapers-run/daily").json()

    assert waiting == set()
    assert daily["work_pool_name"] == "busy"
    assert automations(api, "busy").keys() == {"stackroom-failures", "stackroom-lost-runs"}


@pytest.mark.parametrize("pool", ["", "a/b", "Prefect-jobs"])
def test_a_pool_that_prefect_would_refuse_is_a_wrong_call(api, pool):
    assert "no work pool named" in stackroom("deploy", f"--pool={pool}", status=2).err


@pytest.mark.parametrize("address", ["{}", "{}/apis", "127.0.0.1:1/api", "http://127.0.0.1:port/api"])
def test_an_address_that_is_no_api_is_a_wrong_setting(prefect_api, address):
    with temporary_settings({PREFECT_API_URL: address.format(prefect_api.removesuffix("/api"))}):
        assert "an address like" in stackroom("deploy", status=2).err


def test_there_must_be_an_api_to_deploy_to():
    assert "PREFECT_API_URL" in stackroom("deploy", status=2).err

"""`stackroom deploy`, against a real Prefect server."""

import os
import uuid
from pathlib import Path

import httpx
import pytest
from prefect.settings import PREFECT_API_URL, temporary_settings

from tests.support.commands import stackroom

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
    with temporary_settings({PREFECT_API_URL: prefect_api}), httpx.Client(base_url=prefect_api) as client:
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
    }
    for deployment in first.values():
        form = deployment["parameter_openapi_schema"]
        fields = form["definitions"][form["properties"]["request"]["$ref"].rpartition("/")[2]]["properties"]
        assert [name for name, field in fields.items() if not field.get("description")] == []
    daily = api.get("deployments/name/newspapers-run/daily").json()
    api.post(f"deployments/{daily['id']}/pause_deployment").raise_for_status()

    _, second = deploy(SETTINGS)

    assert (second.keys() < first.keys(), len(first) - len(second)) == (True, 4)
    assert second[daily["id"]]["paused"]
    assert second[daily["id"]]["parameters"] == {"request": {"move": False, "recent_days": 30}}


def test_alerts_follow_the_settings(api, monkeypatch):
    def actions():
        stackroom("deploy")
        return [len(one["actions"]) for one in api.post("automations/filter").json()]

    monkeypatch.setenv("STACKROOM_ALERTS__WEBHOOK", "http://127.0.0.1:1/secret")
    assert actions() == [1]
    monkeypatch.setenv("STACKROOM_ALERTS__BLOCK", "custom-webhook/stackroom-failures")
    assert actions() == [2]
    monkeypatch.setenv("STACKROOM_ALERTS__BLOCK", "slack")
    assert "no notification block slack" in stackroom("deploy", status=2).err
    del os.environ["STACKROOM_ALERTS__BLOCK"], os.environ["STACKROOM_ALERTS__WEBHOOK"]
    assert actions() == []


def test_there_must_be_an_api_to_deploy_to():
    assert "PREFECT_API_URL" in stackroom("deploy", status=2).err

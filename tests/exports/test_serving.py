"""An export on a schedule."""

from pathlib import Path

from tests.support.commands import finish, stackroom, start
from tests.support.prefect_api import api_client, flow_run
from tests.support.servers import wait_until
from tests.support.specimens import specimen


def test_serve_exports_a_dataset_as_a_flow_run(collection, prefect_api):
    settings = f"""
        [exports.datasets.birds]
        specimens = "{collection.put([specimen(1, "a"), specimen(2)]).specimens}"
        where = "ods:physicalSpecimenID=P-2"
        out = "{collection.file("dwca")}"
    """
    Path("stackroom.toml").write_text(f'{settings}\ncron = "at two"')
    assert "exports.datasets.birds.cron" in stackroom("serve", status=2).err
    quiet = "[components.fixity]\nscheduled = false\n[components.delay_alert]\nscheduled = false"
    Path("stackroom.toml").write_text(f'time_zone = "Pacific/Auckland"\n{settings}\n{quiet}')
    process = start("serve", PREFECT_API_URL=prefect_api, PREFECT_WORKER_QUERY_SECONDS="1")
    try:
        with api_client(prefect_api) as api:
            birds = {"deployments": {"name": {"any_": ["birds"]}}}
            wait_until(lambda: api.post("deployments/filter", json=birds).json())
            deployment = api.get("deployments/name/export-specimens/birds").json()
            schedule = deployment["schedules"][0]["schedule"]
            assert (schedule["cron"], schedule["timezone"]) == ("0 2 * * *", "Pacific/Auckland")
            run = api.post(f"deployments/{deployment['id']}/create_flow_run", json={}).json()
        wait_until(lambda: flow_run(prefect_api, run["id"])["end_time"])
    finally:
        process.terminate()
    finish(process)
    assert flow_run(prefect_api, run["id"])["state_type"] == "COMPLETED"
    assert len(collection.tables("dwca")["Occurrence"]) == 1

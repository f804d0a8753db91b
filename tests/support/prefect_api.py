"""Calls to Prefect's API, through Prefect's own client.

A sound server on SQLite answers 503 whenever a request reads and then writes while another is writing,
and then drops the connection. It counts on the client to try again, so plain httpx will not do.
"""

from prefect.client.base import PrefectHttpxSyncClient


def api_client(url, **options):
    """Return an httpx client that retries what Prefect retries, and raises on any other error."""
    return PrefectHttpxSyncClient(base_url=url, timeout=60, **options)


def flow_run(url, run_id):
    """Return the flow run as the server has it now."""
    with api_client(url) as api:
        return api.get(f"flow_runs/{run_id}").json()


def stored(url, kind, run_id):
    """Return a flow run's `logs`, `artifacts` or `task_runs`."""
    with api_client(url) as api:
        return api.post(f"{kind}/filter", json={kind: {"flow_run_id": {"any_": [run_id]}}}).json()

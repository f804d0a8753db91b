"""A Prefect server of our own, on loopback, for as long as it is needed."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tasks.common.errors import StackroomError, UsageError

# A new database with no compiled bytecode took over half a minute on two cores.
_START_SECONDS = 180
_STOP_SECONDS = 10
_DEFAULTS = {
    # Slots are counted in the database. A lease in memory would go with a restart, and never free its slot.
    "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
    # This drops runs after 90 days.
    "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
}
_LASTING_DEFAULTS = {
    "PREFECT_SERVER_EVENTS_CAUSAL_ORDERING": "flows.runtime.event_order",
    # Each of these services queries the database every 5 to 20 seconds otherwise.
    "PREFECT_SERVER_EVENTS_PROACTIVE_GRANULARITY": "PT30S",
    "PREFECT_SERVER_SERVICES_CANCELLATION_CLEANUP_LOOP_SECONDS": "120",
    "PREFECT_SERVER_SERVICES_CLEANUP_RECONCILER_LOOP_SECONDS": "120",
    "PREFECT_SERVER_SERVICES_FOREMAN_LOOP_SECONDS": "60",
    "PREFECT_SERVER_SERVICES_LATE_RUNS_LOOP_SECONDS": "60",
    "PREFECT_SERVER_SERVICES_PAUSE_EXPIRATIONS_LOOP_SECONDS": "120",
    "PREFECT_SERVER_SERVICES_REPOSSESSOR_LOOP_SECONDS": "60",
    "PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS": "15",
}


def free_port(wanted: int = 0) -> int:
    """Return the wanted port if it is free, or any free one for 0."""
    try:
        with socket.create_server(("127.0.0.1", wanted)) as listener:
            return int(listener.getsockname()[1])
    except OSError:
        raise UsageError(
            f"Port {wanted} is taken.", "Give another with --port, or set PREFECT_API_URL if Prefect has it."
        ) from None


@contextmanager
def local_server(prefect_home: Path, port: int = 0, lasting: bool = False) -> Iterator[str]:
    """Run a Prefect server. Yields the API's address. The runs stay in `prefect_home`.

    A `lasting` one idles cheaply, and Ctrl-C passes it by, so that runs can still report as they stop.
    """
    port = free_port(port)
    url, log = f"http://127.0.0.1:{port}/api", prefect_home / "server.log"
    prefect_home.mkdir(parents=True, exist_ok=True)
    environment = _DEFAULTS | (_LASTING_DEFAULTS if lasting else {})
    environment |= {
        name: value for name, value in os.environ.items() if not name.startswith("PREFECT_LOGGING")
    }
    environment |= {
        "PREFECT_HOME": str(prefect_home),
        "PREFECT_SERVER_UI_API_URL": url,
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_API_URL": url,
    }
    command = [
        sys.executable,
        "-P",
        "-m",
        "flows.runtime.lasting_server" if lasting else "prefect",
        "server",
        "start",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with log.open("wb") as output:
        server = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=lasting,
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not _answers(url):
            if server.poll() is not None or time.monotonic() > deadline:
                raise StackroomError("The Prefect server did not start.", f"See {log}.")
            time.sleep(0.25)
        yield url
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(_STOP_SECONDS)
        server.kill()
        server.wait()


def _answers(url: str) -> bool:
    try:
        return httpx.get(f"{url}/health", trust_env=False, verify=False).is_success
    except httpx.HTTPError:
        return False

"""Real servers on loopback."""

import os
import random
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import pytest

from flows.runtime.server import free_port
from tests.support import PROJECT

BUCKET = "tests"


def program(name):
    found = shutil.which(name, path=f"{PROJECT / '.services/bin'}{os.pathsep}{os.environ['PATH']}")
    return found or pytest.skip(f"needs {name}: run `make services`")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)
    return result


@contextmanager
def running(command, folder):
    folder.mkdir(exist_ok=True)
    with (folder / "output.log").open("wb") as log:
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(3)
        process.kill()
        process.wait()


def _seaweed_ports():
    """Each port also takes the one 10,000 above it. Both are below the range of outgoing connections."""
    for port in random.sample(range(12_000, 22_000), 200):
        with suppress(OSError):
            for number in (port, port + 10_000):
                socket.create_server(("127.0.0.1", number)).close()
            yield port


@contextmanager
def seaweedfs(folder):
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    ports = dict(zip(("master", "volume", "filer", "s3"), _seaweed_ports(), strict=False))
    command = [program("weed"), "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3"]
    command += ["-master.telemetry=false", "-master.peers=none", "-s3.port.iceberg=0"]
    command += ["-master.volumeSizeLimitMB=256", "-volume.max=100"]
    command += [f"-{part}.port={port}" for part, port in ports.items()]
    endpoint = f"http://127.0.0.1:{ports['s3']}"
    client = boto3.client("s3", endpoint_url=endpoint, config=Config(retries={"total_max_attempts": 1}))

    def takes_objects():
        assert server.poll() is None, (folder / "output.log").read_text()
        with suppress(BotoCoreError, ClientError):
            client.create_bucket(Bucket=BUCKET)
        with suppress(BotoCoreError, ClientError):
            return client.put_object(Bucket=BUCKET, Key="up", Body=b"up")

    with running(command, folder) as server:
        wait_until(takes_objects)
        yield endpoint


@contextmanager
def dask_cluster(folder, workers):
    from distributed import Client

    address, dask = f"tcp://127.0.0.1:{free_port()}", [sys.executable, "-m", "dask"]
    quiet = ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with ExitStack() as stack:
        stack.enter_context(running([*dask, "scheduler", f"--host={address}", *quiet], folder / "scheduler"))
        for number in range(workers):
            command = [*dask, "worker", address, "--host=127.0.0.1", "--nthreads=1", *quiet]
            stack.enter_context(running(command, folder / f"worker-{number}"))
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield address

"""Real servers on loopback."""

import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import psycopg
import pytest

from flows.runtime.server import free_port
from tasks.builder.web.solr import CONFIGSETS
from tasks.items.search.index import CONFIGSET
from tests.support import PROJECT

# Java's optimising compiler would cost a short-lived server more than it saves.
QUICK_JAVA = "-XX:TieredStopAtLevel=1"
BUCKET = "tests"
_NOBODY = 65_534
_running = []


def program(name):
    found = shutil.which(name, path=f"{PROJECT / '.services/bin'}{os.pathsep}{os.environ['PATH']}")
    return found or pytest.skip(f"needs {name}: run `make services`")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)
    return result


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Server:
    """A program that can be stopped, and started again as it was."""

    def __init__(self, command, folder, stop, options):
        self._command, self._folder, self._stop, self._options = command, folder, stop, options
        self.log = folder / "output.log"

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command,
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self._options,
            )

    def __getattr__(self, name):
        return getattr(self.process, name)

    def stop(self):
        self.process.send_signal(self._stop)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(3)
        self.process.kill()
        self.process.wait()

    def listens_on(self, port):
        sockets = psutil.Process(self.process.pid).net_connections() if self.poll() is None else []
        return any(one.status == psutil.CONN_LISTEN and one.laddr.port == port for one in sockets)


@contextmanager
def running(command, folder, stop=signal.SIGTERM, **options):
    folder.mkdir(exist_ok=True)
    server = Server(command, folder, stop, options)
    server.start()
    _running.append(server)
    try:
        yield server
    finally:
        _running.remove(server)
        server.stop()


def server_at(address):
    """The one of ours that answers there."""
    [server] = (one for one in _running if one.listens_on(urlsplit(address).port))
    return server


def _low_ports():
    """Each port also takes the one 10,000 above it. Both are below the range of outgoing connections."""
    for port in random.sample(range(12_000, 22_000), 200):
        with suppress(OSError):
            for number in (port, port + 10_000):
                socket.create_server(("127.0.0.1", number)).close()
            yield port


def serves_objects(endpoint):
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    client = boto3.client("s3", endpoint_url=endpoint, config=Config(retries={"total_max_attempts": 1}))
    with suppress(BotoCoreError, ClientError):
        client.create_bucket(Bucket=BUCKET)
    with suppress(BotoCoreError, ClientError):
        client.put_object(Bucket=BUCKET, Key="up", Body=b"up")
        return client.get_object(Bucket=BUCKET, Key="up")["Body"].read() == b"up" and _is_calm(endpoint)


def _is_calm(endpoint):
    """SeaweedFS 4.18 spins a core for good if a part of it rejoins the master before it has left."""
    server = server_at(endpoint)
    last_moves = {
        part: sign for sign, part in re.findall(r" ([+-]) client \.(filer|s3)@", server.log.read_text())
    }
    if is_spinning := "-" in last_moves.values():
        server.stop()
        server.start()
    return not is_spinning


@contextmanager
def seaweedfs(folder):
    ports = dict(zip(("master", "volume", "filer", "s3"), _low_ports(), strict=False))
    command = [program("weed"), "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3"]
    command += ["-master.telemetry=false", "-master.peers=none", "-s3.port.iceberg=0"]
    command += ["-master.volumeSizeLimitMB=256", "-volume.max=100"]
    command += [f"-{part}.port={port}" for part, port in ports.items()]
    endpoint = f"http://127.0.0.1:{ports['s3']}"

    def answers():
        assert server.poll() is None, server.log.read_text()
        return serves_objects(endpoint)

    with running(command, folder) as server:
        wait_until(answers)
        yield endpoint


@contextmanager
def dask_cluster(folder, workers):
    from distributed import Client

    address, dask = f"tcp://127.0.0.1:{free_port()}", [sys.executable, "-m", "dask"]
    quiet = ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    # It lasts for the whole session, and Dask's watching of itself would take a tenth of a core.
    environment = os.environ | {
        "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
        "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
        "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "10s",
        "DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL": "2s",
    }
    with ExitStack() as stack:
        command = [*dask, "scheduler", f"--host={address}", *quiet]
        stack.enter_context(running(command, folder / "scheduler", env=environment))
        for number in range(workers):
            command = [*dask, "worker", address, "--host=127.0.0.1", "--nthreads=1", *quiet]
            stack.enter_context(running(command, folder / f"worker-{number}", env=environment))
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield address


@contextmanager
def postgresql(durable=False):
    """Yields the address of a server, less the database's name. It refuses to run as root."""
    initdb, port = Path(program("initdb")).resolve(), free_port()
    user = {"user": _NOBODY, "group": _NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    # A checkout in root's home is closed to other users, so the server keeps the right to read it.
    reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    prefix = []
    if user and not all(folder.stat().st_mode & 1 for folder in initdb.parents):
        ids = [f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"]
        prefix, user = [program("setpriv"), *ids, *reading], {}
    with tempfile.TemporaryDirectory(prefix="stackroom-postgresql-") as folder:
        if os.geteuid() == 0:
            os.chown(folder, _NOBODY, _NOBODY)
        data, address = f"{folder}/data", f"postgresql://tests@127.0.0.1:{port}"
        create = [*prefix, initdb, "-D", data, "-U", "tests", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([*create, "--no-locale"], check=True, cwd=folder, stdout=subprocess.DEVNULL, **user)
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", f"fsync={durable}"]
        command = [
            *prefix,
            initdb.with_name("postgres"),
            "-D",
            data,
            "-p",
            str(port),
            *(f"--{one}" for one in settings),
        ]

        def answers():
            assert server.poll() is None, Path(folder, "output.log").read_text()
            with suppress(psycopg.OperationalError), psycopg.connect(f"{address}/postgres"):
                return True

        with running(command, Path(folder), signal.SIGINT, **user) as server:
            wait_until(answers)
            yield address


def new_database(server):
    name = f"ledger_{os.urandom(6).hex()}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server}/{name}"


@contextmanager
def solr(folder):
    """Yields a function that makes an empty core from one of our configsets, and gives its address."""
    launcher, port = Path(program("solr")), next(_low_ports())
    url = f"http://127.0.0.1:{port}/solr"
    shutil.copytree(CONFIGSETS, folder / "configsets")
    shutil.copytree(CONFIGSET, folder / "configsets/items")
    environment = {
        "SOLR_HOST_BIND": "127.0.0.1",
        "SOLR_LOGS_DIR": f"{folder}/logs",
        "SOLR_PID_DIR": str(folder),
        "SOLR_OPTS": QUICK_JAVA,
    }
    if (java := launcher.parent.parent / "lib/jvm").is_dir():
        environment["JAVA_HOME"] = str(java)
    command = [
        launcher,
        "start",
        "-f",
        "--user-managed",
        "--force",
        "-p",
        str(port),
        "-m",
        "512m",
        "--solr-home",
        folder,
    ]

    def answers():
        assert server.poll() is None, server.log.read_text()
        with suppress(httpx.HTTPError):
            return httpx.get(f"{url}/admin/cores").is_success

    def new_core(kind="items"):
        name = f"{kind}_{os.urandom(6).hex()}"
        reply = httpx.get(f"{url}/admin/cores?action=CREATE&name={name}&configSet={kind}", timeout=120)
        assert reply.is_success, reply.text
        return f"{url}/{name}"

    with running(command, folder, env=os.environ | environment) as server:
        wait_until(answers)
        yield new_core

"""The chart's workloads as real containers, against real PostgreSQL and S3. `make containers` runs this.

It needs root, the images, and a network namespace of its own, so pytest does not find it by its name.
"""

import json
import os
import socket
import time
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest
import yaml

from tasks.common.storage import S3Access, locate
from tasks.common.storage.locks import lock_roots
from tests.support import PROJECT, search, servers
from tests.support.backend import Backend
from tests.support.builder import BuilderLibrary, tiff
from tests.support.desk import Visitor
from tests.support.kubernetes import objects, pod_of, rendered
from tests.support.library import Library, pages, pdf, sips
from tests.support.pods import Pods
from tests.support.prefect_api import api_client
from tests.support.search import Handler, serving
from tests.support.servers import wait_until
from tests.support.specimens import specimen, tables

SERVER, WORKER, DASK = "prefect-server", "prefect-worker", ("dask-scheduler", "dask-worker")
EVERY_POD = (SERVER, *DASK, WORKER, "desk")
NEWSPAPERS, POLL = "newspapers-run/daily", "builder-poll/scheduled"
EXPORT, FIXITY = "export-specimens/herbarium", "components-run/fixity"
SHARE_OWNER, SHARE_GROUP = 1999, 2000
HUGE = 10**7  # seconds, so that no tick comes but those of the test


class Site(ExitStack):
    """An installation with deliveries on a read-only share, its library on another, and the rest on S3."""

    def __init__(self, s3, postgresql, folder, monkeypatch):
        super().__init__()
        self.s3, self.alerts, self.folder = s3, [], folder
        self.newspapers = Library(s3 / "newspapers", ftp=locate(folder))
        self.builder = BuilderLibrary(locate(folder / "library"), monkeypatch)
        self._databases = [servers.new_database(postgresql) for _ in range(2)]
        self.api = self.enter_context(api_client("http://127.0.0.1:4200/api", auth=("admin", "secret")))

    def install(self, pods, **variables):
        """Do what `helm install` does, once the deliveries are in place."""
        alerts = self.alerts

        class Hook(Handler):
            def respond(self):
                alerts.append(json.loads(self.body()))
                self.answer(200)

        claims = {name: self.folder / name for name in ("ftp", "library")}
        for share in claims.values():
            share.mkdir(exist_ok=True)
            for path in (share, *share.rglob("*")):
                os.chown(path, SHARE_OWNER, SHARE_GROUP)
                path.chmod(0o2770 if path.is_dir() else 0o660)
                os.utime(path, (0, time.time() - 3600))
        ledger, prefect = self._databases
        keys = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_DEFAULT_REGION")
        ours = {"STACKROOM_LEDGER": ledger, "STACKROOM_ALERTS__WEBHOOK": self.enter_context(serving(Hook))}
        secrets = {
            "stackroom": ours | {name: os.environ[name] for name in keys},
            "stackroom-prefect": {
                "database-url": prefect.replace("://", "+asyncpg://"),
                "auth": "admin:secret",
            },
        }
        manifests = rendered("--values=-", given=yaml.dump(self._values(variables)))
        self.pods = self.enter_context(Pods(manifests, secrets, claims, self.folder))
        self.pods.start(*pods)
        for job in ("migrate-1", "deploy-1"):
            self.pods.run("Job", job)

    def _values(self, variables):
        on_s3 = {
            name: str(getattr(self.newspapers, name)) for name in ("sorted", "ready", "review", "spreadsheet")
        }
        dataset = {"specimens": str(self.s3 / "specimens.jsonl"), "out": str(self.s3 / "out/a.zip")}
        variables |= {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": os.environ["STACKROOM_S3__ENDPOINT_URL"],
            "PREFECT_WORKER_QUERY_SECONDS": "3",
        }
        return {
            "image": {"repository": "localhost/stackroom", "tag": "latest", "pullPolicy": "Never"},
            "env": [{"name": name, "value": value} for name, value in variables.items()],
            "folders": [
                {"claimName": "ftp", "mountPath": "/mnt/ftp", "readOnly": True},
                {"claimName": "library", "mountPath": "/mnt/library"},
            ],
            "podSecurityContext": {"supplementalGroups": [SHARE_GROUP]},
            "settings": {
                # Where it is now noon, no daily schedule is due.
                "time_zone": f"Etc/GMT{datetime.now(UTC).hour - 12:+}",
                "artifacts": str(self.s3 / "artifacts"),
                "newspapers": {"ftp": "/mnt/ftp", **on_s3},
                "builder": {
                    "library": "/mnt/library",
                    "settle_seconds": 0,
                    "poll_seconds": HUGE,
                    "feeds_seconds": HUGE,
                },
                "exports": {"datasets": {"herbarium": dataset}},
                "components": {name: {"scheduled": False} for name in ("fixity", "delay_alert")},
            },
        }

    def deployment(self, name):
        return self.api.get(f"deployments/name/{name}").json()

    def trigger(self, name, **changes):
        deployment = self.deployment(name)
        given = {"parameters": {"request": deployment["parameters"]["request"] | changes}}
        return self.api.post(f"deployments/{deployment['id']}/create_flow_run", json=given).json()["id"]

    def run(self, run):
        return self.api.get(f"flow_runs/{run}").json()

    def logs(self, run):
        return self.api.post("logs/filter", json={"logs": {"flow_run_id": {"any_": [run]}}}).text

    def states(self, name):
        """Return the states of a deployment's runs that are due by now, oldest first."""
        wanted = {
            "deployment_id": {"any_": [self.deployment(name)["id"]]},
            "expected_start_time": {"before_": datetime.now(UTC).isoformat()},
        }
        query = {"flow_runs": wanted, "sort": "EXPECTED_START_TIME_ASC"}
        return [run["state_type"] for run in self.api.post("flow_runs/filter", json=query).json()]

    def wait_for(self, states, *names):
        """Wait until the last run of each deployment is in one of these states."""

        def are_there():
            time.sleep(1)  # asking any faster would starve the runs
            found = [self.states(name)[-1] for name in names]
            assert "FAILED" not in found, self.pods.log(WORKER)[-5000:]
            return {*found} <= {*states.split()}

        wait_until(are_there, 900)

    def deliver_issues(self, days, length):
        issues = [pages(*range(1, length + 1), day=f"202103{day:02}") for day in range(1, days + 1)]
        self.newspapers.deliver([name for issue in issues for name in issue])
        return [{name: pdf(name) for name in issue} for issue in issues]

    def deliver_specimens(self, count):
        lines = (f"{json.dumps(specimen(number))}\n" for number in range(count))
        (self.s3 / "specimens.jsonl").write_bytes("".join(lines).encode())

    def packaged(self):
        return [sip.streams for _, sip in sorted(sips(self.newspapers.ready).items())]

    def exported(self):
        return len(tables((self.s3 / "out/a.zip").read_bytes())["Occurrence"])


@pytest.fixture
def site(s3, postgresql, tmp_path, monkeypatch):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run `make containers`"
    print(f"The pods' logs are in {tmp_path}.")
    with Site(s3, postgresql, tmp_path, monkeypatch) as site:
        yield site


def modes_and_owners(folder):
    return {
        path: (now.st_mode, now.st_uid, now.st_gid, now.st_ctime)
        for path in folder.iterdir()
        for now in [path.stat()]
    }


def test_replacing_every_pod_in_mid_run_gives_the_right_result_and_no_alert(site):
    issues, items = site.deliver_issues(20, 20), [f"TE0000000{number}_00001" for number in range(1, 5)]
    site.deliver_specimens(20_000)
    for item in items:
        site.builder.deliver(item, {f"{page}.tif": tiff(page) for page in range(1, 5)}, f"Title {item}")
    site.install(EVERY_POD)
    before = modes_and_owners(site.folder / "ftp")
    status = site.pods.execute(WORKER, "cat", "/proc/self/status").stdout
    for line in (
        "Uid:\t10001",
        f"{SHARE_GROUP} 10001",
        "CapEff:\t0000000000000000",
        "NoNewPrivs:\t1",
        "Seccomp:\t2",
    ):
        assert line in status
    for path in ("/mnt/ftp/new", "/var/tmp/new"):
        assert "Read-only" in site.pods.execute(WORKER, "touch", path, check=False).stderr

    runs = [site.trigger(NEWSPAPERS, settle=0), site.trigger(POLL)]
    wait_until(
        lambda: time.sleep(0.5) or site.newspapers.sorted.walk(lambda name: name.endswith(".pdf")), 600
    )
    with site.pods.frozen("dask-worker"):  # so that none of the three can finish first
        runs.append(site.trigger(EXPORT))
        wait_until(lambda: time.sleep(1) or all("Working on the Dask" in site.logs(run) for run in runs), 240)
    assert site.pods.replace(*EVERY_POD)[WORKER] == 0
    site.pods.run("Job", "deploy-1")
    site.wait_for("COMPLETED", NEWSPAPERS, POLL, EXPORT)
    site.trigger(FIXITY)
    site.wait_for("COMPLETED", FIXITY)

    assert [site.run(run)["run_count"] for run in runs] == [2, 2, 2]
    assert site.alerts == []
    assert site.packaged() == issues
    assert site.exported() == 20_000
    assert all(f"Title {item}" in site.builder.page(item) for item in items)
    [audit] = (site.s3 / "artifacts/components-run").walk()
    assert json.loads(audit.location.read_bytes())["counts"]["succeeded"] == len([*issues, *items, EXPORT])
    assert modes_and_owners(site.folder / "ftp") == before
    assert "has 1 worker" in site.pods.run("Pod", "doctor")
    with Visitor("http://127.0.0.1:8040") as librarian:
        assert items[0] in librarian.read("/items")


def test_runs_whose_pods_are_killed_are_reported_and_started_again(site):
    issues = site.deliver_issues(2, 3)
    site.deliver_specimens(10)
    site.install((SERVER, *DASK, WORKER), PREFECT_FLOWS_HEARTBEAT_FREQUENCY="50")
    # The run waits for this lock, so it is still going when its pods are lost.
    with lock_roots({site.newspapers.sorted}, 60, print):
        running = site.trigger(NEWSPAPERS, settle=0)
        wait_until(lambda: time.sleep(1) or "Waiting for another run" in site.logs(running), 600)
        site.pods.replace(SERVER)
        lease = site.run(running)["state"]["state_details"]["deployment_concurrency_lease_id"]
        # The run does the same every few minutes, and Prefect ends it if that is refused.
        site.api.post(f"v2/concurrency_limits/leases/{lease}/renew", json={"lease_duration": 300})
        starting = site.trigger(EXPORT)
        wait_until(lambda: site.run(starting)["state_type"] == "PENDING")
        site.pods.replace(WORKER, SERVER, at_once=True)
    assert (site.states(NEWSPAPERS), site.states(EXPORT)) == (["RUNNING"], ["PENDING"])

    site.wait_for("COMPLETED", NEWSPAPERS, EXPORT)

    assert site.states(NEWSPAPERS) == site.states(EXPORT) == ["CRASHED", "COMPLETED"]
    assert (site.packaged(), site.exported()) == (issues, 10)
    links = sorted(alert["text"].splitlines()[-1] for alert in site.alerts)
    assert links == sorted(f"http://localhost:4200/runs/flow-run/{run}" for run in (running, starting))


def test_the_export_jobs_image_needs_no_command(s3_endpoint, shared, tmp_path):
    [job] = objects((PROJECT / "k8s/export-job.yaml").read_text()).values()
    job["metadata"]["name"], [container] = "stackroom-export", pod_of(job)["containers"]
    container["image"] = "localhost/stackroom-export-job"
    with search.opensearch() as url, search.Proxy(url).started() as proxy, Backend().started() as backend:
        records = [specimen(number, ods_topicDiscipline="Botany") for number in range(3)]
        documents = ((one["@id"], json.dumps(one)) for one in records)
        given = backend.variables(proxy.url, s3_endpoint, servers.BUCKET, "/temp") | {
            "elasticsearch.digital-specimen-index": search.new_index(url, "digital-specimen", documents),
            "elasticsearch.digital-media-object-index": search.new_index(url, "digital-media", iter(())),
        }
        secrets = {"stackroom-export-job": given | {"AWS_EC2_METADATA_DISABLED": "true"}}
        with Pods({("Job", "stackroom-export"): job}, secrets, {}, tmp_path) as pods:
            pods.run("Job", "export")
    running, (completed, told) = backend.calls
    assert (running, completed) == ("running", "completed")
    stored = locate(told["downloadLink"].replace(f"{s3_endpoint}/", "s3://"), S3Access(s3_endpoint))
    assert len(tables(stored.read_bytes())["material"]) == len(records)

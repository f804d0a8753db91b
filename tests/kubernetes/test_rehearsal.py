"""The chart's own commands and variables, run as local processes against real PostgreSQL, S3 and Solr."""

import json
import os
import time
from datetime import UTC, datetime

import httpx
import yaml

from flows.runtime.server import free_port
from tasks.exports import sample as herbarium
from tests.support import servers
from tests.support.builder import ONE, BuilderLibrary
from tests.support.commands import program
from tests.support.desk import Visitor
from tests.support.kubernetes import rendered
from tests.support.library import Library, pages, sips
from tests.support.prefect_api import api_client
from tests.support.rehearsal import Rehearsal
from tests.support.search import Handler, serving
from tests.support.servers import wait_until
from tests.support.specimens import tables

HUGE = 10**7  # seconds, so that no tick comes but those of the test


def values_for(s3, library, new_core):
    folders = {
        name: str(getattr(library, name))
        for name in ("ftp", "sorted", "ready", "review", "filed", "spreadsheet")
    }
    of_builder = {
        "library": str(s3 / "library"),
        "settle_seconds": 0,
        "poll_seconds": HUGE,
        "feeds_seconds": HUGE,
    }
    of_builder |= {"ocr": False, "solr_documents": new_core("documents"), "solr_pages": new_core("pages")}
    dataset = {
        "specimens": str(s3 / herbarium.SPECIMENS),
        "media": str(s3 / herbarium.MEDIA),
        "out": str(s3 / "out/a.zip"),
    }
    return {
        "prefect": {"server": {"port": free_port()}, "worker": {"port": free_port()}},
        "desk": {"port": free_port()},
        "dask": {
            "scheduler": {"port": free_port(), "httpPort": free_port()},
            "workers": {"httpPort": free_port()},
        },
        "env": [
            {"name": "AWS_EC2_METADATA_DISABLED", "value": "true"},
            {"name": "AWS_ENDPOINT_URL", "value": os.environ["STACKROOM_S3__ENDPOINT_URL"]},
            {"name": "PREFECT_WORKER_QUERY_SECONDS", "value": "1"},
        ],
        "settings": {
            # Where it is now noon, no daily schedule is due.
            "time_zone": f"Etc/GMT{datetime.now(UTC).hour - 12:+}",
            "artifacts": str(s3 / "artifacts"),
            "newspapers": folders,
            "builder": of_builder,
            "exports": {"datasets": {"herbarium": dataset}},
            "components": {name: {"scheduled": False} for name in ("fixity", "delay_alert")},
        },
    }


def test_every_pipeline_runs_from_the_prefect_api(s3, postgresql, new_core, tmp_path, monkeypatch):
    library, builder, alerts = Library(s3 / "newspapers"), BuilderLibrary(s3 / "library", monkeypatch), []
    library.deliver([*pages(1, 2), *pages(1, 3, day="20210306")])
    builder.deliver(title="Harbour charts")
    herbarium.write_sample(s3)

    class Hook(Handler):
        def respond(self):
            alerts.append(json.loads(self.body()))
            self.answer(200)

    values = values_for(s3, library, new_core)
    url = f"http://127.0.0.1:{values['prefect']['server']['port']}/api"
    keys = {
        name: os.environ[name]
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_DEFAULT_REGION")
    }
    prefect_database = servers.new_database(postgresql).replace("://", "+asyncpg://")
    secrets = {
        "stackroom": {"STACKROOM_LEDGER": servers.new_database(postgresql), **keys},
        "stackroom-prefect": {"database-url": prefect_database, "auth": "admin:secret"},
    }
    with (
        serving(Hook) as hook,
        api_client(url, auth=("admin", "secret")) as api,
        Rehearsal(rendered("--values=-", given=yaml.dump(values)), secrets, tmp_path) as cluster,
    ):

        def trigger(name, **request):
            deployment = api.get(f"deployments/name/{name}").json()
            changed = {"parameters": {"request": request}} if request else {}
            made = api.post(f"deployments/{deployment['id']}/create_flow_run", json=changed)
            return made.json()["id"]

        def outcomes(*runs):
            def ended():
                time.sleep(1)  # asking any faster would starve the runs
                states = [api.get(f"flow_runs/{run}").json()["state_type"] for run in runs]
                return {*states} <= {"COMPLETED", "FAILED", "CRASHED", "CANCELLED"} and states

            return wait_until(ended, 600)

        secrets["stackroom"]["STACKROOM_ALERTS__WEBHOOK"] = f"{hook}/hook"
        for name in ("prefect-server", "dask-scheduler", "dask-worker"):
            cluster.start(name)
        assert "refused our credentials" in program("deploy", PREFECT_API_URL=url, status=2).err
        cluster.run("Job", "migrate-1")
        assert "every 115 days" in cluster.run("Job", "deploy-1")
        missed = [trigger("builder-poll/scheduled") for _ in range(3)]
        runs = [trigger("newspapers-run/on-demand", settle=0), trigger("export-specimens/herbarium")]
        cluster.start("prefect-worker")

        assert outcomes(*runs) == ["COMPLETED"] * 2, cluster.log("prefect-worker")
        assert sorted(outcomes(*missed)) == ["CANCELLED", "CANCELLED", "COMPLETED"], cluster.log(
            "prefect-worker"
        )
        audit, wrong = trigger("components-run/fixity"), trigger("newspapers-backlog/on-demand", ftp="absent")
        assert "has 1 worker" in cluster.run("Pod", "doctor")
        assert outcomes(audit, wrong) == ["COMPLETED", "FAILED"], cluster.log("prefect-worker")
        [alert] = wait_until(lambda: alerts)
        cluster.start("desk")
        with Visitor(f"http://127.0.0.1:{values['desk']['port']}") as librarian:
            assert "1 issue: missing pages" in librarian.read("/")
            librarian.submit("/decide", id="newspapers/20210306/HBU", answer="accept-gap")

    assert alert["title"] == "stackroom: newspapers-backlog failed"
    assert "There is no folder" in alert["text"]
    assert alert["text"].endswith(f"http://localhost:4200/runs/flow-run/{wrong}")
    assert len(sips(library.ready)) == 2
    assert len(tables((s3 / "out/a.zip").read_bytes())["Multimedia"]) == 39
    assert builder.page(ONE) is not None
    found = httpx.get(f"{values['settings']['builder']['solr_documents']}/select?q=*:*").json()
    assert found["response"]["numFound"] == 1
    [summary] = (s3 / "artifacts/components-run").walk()
    assert json.loads(summary.location.read_bytes())["counts"]["succeeded"] == 3

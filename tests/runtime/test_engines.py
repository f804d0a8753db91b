"""Flow runs on a real Prefect server, with a separate Dask scheduler and workers."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import pytest
from distributed import Client, get_task_stream
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, temporary_settings

from flows import items, newspapers
from flows.runtime import orchestration
from flows.runtime.executor import Executor
from flows.runtime.request import Request
from flows.runtime.server import free_port
from tasks.common.errors import Fault
from tasks.common.settings import Settings
from tasks.common.storage import Entry, Write, locate
from tasks.newspapers.naming.names import compact
from tasks.newspapers.sheet.files import read_sheet
from tasks.newspapers.sheet.titles import rows_of
from tests.support.commands import finish, program, stackroom, start
from tests.support.library import BUGLE, DAY, Library, contents, names, page, pages, pdf, put, sips, timeless
from tests.support.prefect_api import flow_run, stored
from tests.support.schemas import assert_valid_mets
from tests.support.servers import running, wait_until

pytestmark = pytest.mark.slow


def test_a_days_delivery_for_the_production_sheet_becomes_sips(shared, any_library, prefect_api, scheduler):
    library = any_library
    [sheet] = shared.glob("newspapers/spreadsheet/*.csv")
    library.spreadsheet.write_bytes(sheet.read_bytes())
    rows = rows_of(read_sheet(locate(sheet)))
    for row in rows:
        letters = row.codes("sequence_letters") or [""]
        block = row.code + (row.codes("section_codes") or ["ED1"])[0]
        library.deliver(pages(*(f"{letters[0]}0{number}" for number in (1, 2, 3)), block=block))

    result = program(*library.command("run", f"--scheduler={scheduler}"), PREFECT_API_URL=prefect_api)

    made = [*sips(library.ready).values(), *sips(library.review).values()]
    assert {sip.keys("objectIdentifierValue")[0] for sip in made} == {row.mmsid for row in rows}
    assert {reason for sip in sips(library.review).values() for reason in sip.exceptions} <= {
        "MANUAL_PROCESSING_REQUIRED"
    }
    for sip in made:
        assert_valid_mets(sip)
    counts = library.do("reconcile").counts
    assert counts["packaged"] + counts["in_review"] == len(names(library.ftp))

    run_id = result.summary["flow_run_id"]
    assert flow_run(prefect_api, run_id)["state_type"] == "COMPLETED"
    artifacts = stored(prefect_api, "artifacts", run_id)
    assert [item["data"] for item in artifacts if item["type"] == "progress"] == [100, 100]
    [table] = [item for item in artifacts if item["key"] == "newspapers-run-summary"]
    assert {"what": "sips made ready", "count": str(len(sips(library.ready)))} in json.loads(table["data"])
    assert result.summary["stored_at"] in table["description"]
    assert any("made in ready" in log["message"] for log in stored(prefect_api, "logs", run_id))
    wait_until(
        lambda: (
            {"sort", "package"}
            <= {run["name"].split()[0] for run in stored(prefect_api, "task_runs", run_id)}
        )
    )


def test_a_run_gives_the_same_output_recorded_or_not_and_starts_no_server(
    disk, prefect_api, scheduler, tmp_path_factory
):
    prefect_home, outputs = tmp_path_factory.mktemp("unused"), []
    for number, (flag, api) in enumerate(
        [
            ("--workers=0", {}),
            ("--workers=2", {}),
            (f"--scheduler={scheduler}", {"PREFECT_API_URL": prefect_api}),
        ]
    ):
        library = Library(disk / str(number))
        library.deliver([*pages(1, 2), *pages(1, 3, day="20210306")])
        result = program(*library.command("run", flag), PREFECT_HOME=str(prefect_home), **api)
        assert (
            bool(result.summary["flow_run_id"])
            == bool(api)
            != any("not recorded" in note for note in result.summary["notes"])
        )
        outputs.append((timeless(library.root), result.summary["rows"]))
    assert outputs == [outputs[0]] * 3
    assert list(prefect_home.glob("*.db")) == []


def test_a_run_with_failed_work_is_a_failed_flow_run(library, prefect_api):
    library.deliver(page(1))
    put(library.ready, "newspaper", b"a file where a folder is needed")
    result = program(*library.command("run"), status=1, PREFECT_API_URL=prefect_api)
    assert flow_run(prefect_api, result.summary["flow_run_id"])["state_type"] == "FAILED"


def test_a_folder_whose_name_is_not_utf_8_is_recorded_with_its_logs(disk, prefect_api):
    library = Library(disk / os.fsdecode(b"caf\xe9"))
    library.deliver(page(1))
    run_id = program(*library.command("run"), PREFECT_API_URL=prefect_api).summary["flow_run_id"]
    assert flow_run(prefect_api, run_id)["state_type"] == "COMPLETED"
    assert any("caf" in log["message"] for log in stored(prefect_api, "logs", run_id))


def test_a_request_that_is_too_large_for_prefect_is_recorded_without_it(prefect_api):
    class Many(Request):
        ids: list[str]

    @orchestration.flow(name="many")
    def many(request: Many):
        return orchestration.engine().flow_run_id(), len(request.ids)

    with temporary_settings({PREFECT_API_URL: prefect_api}):
        runs = [orchestration.engine().run_flow(many, Many(ids=["x" * 400] * count)) for count in (1, 2000)]
        APILogWorker.drain_all()
    found = [(list(flow_run(prefect_api, run_id)["parameters"]), count) for run_id, count in runs]
    assert found == [(["request"], 1), ([], 2000)]


def test_a_prefect_aws_block_gives_the_credentials_and_the_summary_goes_to_s3(
    s3, s3_endpoint, prefect_api, monkeypatch
):
    library = Library(s3)
    library.deliver(page(1))
    save = (
        "from prefect_aws import AwsCredentials; AwsCredentials(aws_access_key_id='test-key', "
        f"aws_secret_access_key='test-secret', aws_client_parameters={{'endpoint_url': '{s3_endpoint}'}})"
        ".save('archive', overwrite=True)"
    )
    subprocess.run(
        [sys.executable, "-c", save], env=os.environ | {"PREFECT_API_URL": prefect_api}, check=True
    )
    monkeypatch.delenv("STACKROOM_S3__ENDPOINT_URL")
    result = program(
        *library.command("run", "--workers=1", "--verbose"),
        PREFECT_API_URL=prefect_api,
        AWS_SECRET_ACCESS_KEY="wrong",
        STACKROOM_S3__CREDENTIALS_BLOCK="archive",
        STACKROOM_ARTIFACTS=str(s3 / "summaries"),
    )
    assert list(sips(library.ready)) == [BUGLE]
    [summary] = contents(s3 / "summaries").values()
    assert json.loads(summary) == result.summary
    run_id = result.summary["flow_run_id"]
    shown = [
        flow_run(prefect_api, run_id),
        *(stored(prefect_api, kind, run_id) for kind in ("logs", "artifacts")),
    ]
    assert "test-secret" not in f"{shown} {result}"


@pytest.mark.parametrize(("issues", "pages_each"), [(1, 600), (240, 1)])
def test_every_worker_takes_a_share_whatever_the_shape_of_the_delivery(
    library, scheduler, issues, pages_each
):
    for offset in range(issues):
        day = compact(date(2015, 1, 1) + timedelta(offset))
        for name in pages(*range(1, pages_each + 1), day=day):
            (library.sorted / f"{day}/HBU/{name}").write_bytes(pdf(), Write.STAGE)
    with Client(scheduler, set_as_default=False) as client, get_task_stream(client) as stream:
        counts = library.do("package", f"--scheduler={scheduler}", "--rules=copy_is_ignored").counts
    assert (counts["sips_made_ready"], counts["pages_packaged"]) == (issues, issues * pages_each)
    shares = Counter(task["worker"] for task in stream.data if task["key"].startswith("read_page"))
    assert len(shares) == 2
    assert min(shares.values()) >= shares.total() / 5


@pytest.mark.parametrize(
    ("kilobytes", "batches", "is_started"), [(300, 2, False), (300, 20, True), (16_000, 1, True)]
)
def test_the_first_batch_decides_whether_a_cluster_would_repay_its_start(
    monkeypatch, disk, kilobytes, batches, is_started
):
    monkeypatch.setattr("flows.runtime.executor.cores", lambda: 2)
    with closing(Executor(Settings())) as compute:
        compute.batches_to_come = batches - 1
        compute.expect_copies([Entry(disk, "page.pdf", kilobytes << 10, 0, 0)] * 1024)
        compute.expect(0)
        assert compute.worker_count == (2 if is_started else 0)


def test_local_workers_do_not_run_the_script_that_calls_a_flow(library):
    library.deliver(pages(1, 2))
    places = {
        name: str(getattr(library, name)) for name in ("ftp", "sorted", "ready", "review", "spreadsheet")
    }
    Path("mine.py").write_text(
        "from flows.newspapers import RunRequest, sort_and_package\n"
        "print('started')\n"
        f"print(sort_and_package.fn(RunRequest(**{places}, settle=0, workers=1)).status)\n"
    )
    assert finish(start("mine.py", command=sys.executable)).out.split() == ["started", "done"]


def test_an_error_that_names_a_folder_in_other_bytes_than_utf8_is_recorded(library, prefect_api):
    folders = [f"--{name}={getattr(library, name)}" for name in ("sorted", "review", "spreadsheet")]
    result = program("newspapers", "sort", "--ftp=caf\udce9", *folders, PREFECT_API_URL=prefect_api, status=2)
    assert "There is no folder" in result.err


def test_an_item_that_kills_its_worker_fails_alone():
    compute = Executor(Settings(workers=1))
    try:
        compute.connect()
        with ThreadPoolExecutor(1) as other_lot:
            waiting = other_lot.submit(lambda: time.sleep(0.3) or compute.call(eval, "4"))
            killer = "__import__('time').sleep(0.6), __import__('os')._exit(1)"
            first, fatal, last = compute.map(eval, ["1", killer, "3"])
    finally:
        compute.close()
    assert (first, type(fatal), last, waiting.result()) == (1, Fault, 3, 4)


def test_a_scheduler_without_workers_does_not_hang_a_run(library, monkeypatch):
    address = f"tcp://127.0.0.1:{free_port()}"
    command = [
        sys.executable,
        "-m",
        "dask",
        "scheduler",
        f"--host={address}",
        "--dashboard-address=127.0.0.1:0",
    ]
    monkeypatch.setenv("STACKROOM_WORKER_WAIT_SECONDS", "0.5")
    put(library.issue, page(1))
    with running(command, Path("scheduler").absolute()):
        [failure] = library.do("package", f"--scheduler={address}", status=1).summary["failures"]
    assert (failure["subject"], failure["message"]) == (f"{DAY}/HBU", "The Dask scheduler has no workers.")


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".env", 'PREFECT_API_URL="{}"'),
        ("prefect.toml", 'api.url = "{}"'),
        ("pyproject.toml", '[tool.prefect]\napi.url = "{}"'),
        ("profiles.toml", 'active = "ours"\n[profiles.ours]\nPREFECT_API_URL = "{}"'),
    ],
)
def test_prefect_is_imported_wherever_its_api_is_set(library, file, text):
    Path(file).write_text(text.format("http://127.0.0.1:1/api"))
    settings = {"PREFECT_HOME": os.getcwd(), "PREFECT_CLIENT_MAX_RETRIES": "0"}
    assert "does not answer" in program(*library.command("run"), status=1, **settings).err


def test_a_run_that_nothing_records_does_not_import_prefect(library):
    imported = program(*library.command("run"), PYTHONPROFILEIMPORTTIME="1", PREFECT_HOME=os.getcwd()).err
    assert (" flows.newspapers.daily.sorting\n" in imported, " prefect\n" in imported) == (True, False)


def test_a_prefect_api_that_does_not_answer_is_named(library):
    api = f"http://user:hush@127.0.0.1:{free_port()}/api"
    result = program(*library.command("run"), status=1, PREFECT_API_URL=api)
    assert "does not answer" in result.err
    assert "hush" not in result.err + result.out


def test_flows_wait_for_uploads_to_settle_unless_called_from_the_command_line(library):
    library.deliver(page(1))
    folders = {name: str(getattr(library, name)) for name in ("ftp", "sorted", "review", "spreadsheet")}
    assert newspapers.sort_pages.fn(newspapers.SortRequest(**folders)).counts["transferred"] == 0
    assert stackroom(*library.command("sort")).counts["transferred"] == 1


def test_every_parameter_of_every_flow_is_described_for_prefects_form():
    flows = [getattr(part, name) for part in (newspapers, items) for name in part.__all__ if name.islower()]
    for flow in flows:
        [request] = [model for model in flow.parameters.definitions.values() if "properties" in model]
        assert flow.description
        assert [name for name, field in request["properties"].items() if not field.get("description")] == []

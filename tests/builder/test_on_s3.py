"""A library on S3: what its work costs, and the headers with which its site is served."""

from unittest.mock import patch

import pytest
from botocore.client import BaseClient

from tasks.builder.identifiers import key_of
from tasks.builder.intake.dismissing import awaiting_staff
from tasks.builder.intake.processing import packages_in
from tasks.common.errors import BlockedError
from tasks.common.storage.content_types import content_type
from tasks.common.storage.s3_client import client_for
from tasks.common.text import digest
from tests.support.builder import ONE, TWO, BuilderLibrary, codes, jpeg, noisy_tiff


@pytest.fixture
def builder(s3, monkeypatch):
    library = BuilderLibrary(s3 / "library", monkeypatch)
    library.configure(ocr=False)
    return library


def upload(file, data, **headers):
    """Store an object as another program would."""
    client_for(file.access).put_object(Bucket=file.bucket, Key=file.key, Body=data, **headers)


def wrongly_served(builder):
    heads = {file.relative: file.location._head() for file in builder.web.walk()}
    return [
        name
        for name, head in heads.items()
        if head["ContentType"] != content_type(name) or "ContentEncoding" in head
    ]


def test_a_package_and_an_idle_poll_cost_few_requests(builder, traffic, monkeypatch):
    monkeypatch.setenv("STACKROOM_LEASE_SECONDS", "600")  # a slow machine would look at its locks more often
    builder.load(ONE)
    traffic.clear()
    builder.load(TWO, {"1.tif": noisy_tiff(1), "2.tif": noisy_tiff(2)})
    assert (len(traffic.requests) <= 225, traffic.bytes <= 8e6) == (True, True), traffic.kinds()
    staged = [path for kind, path in traffic.requests if kind in ("PUT", "COPY") and ".staging" in path]
    assert [path for path in staged if path.endswith((".tif", ".jpg", ".jp2"))] == []
    (builder.inbound / "notes.pdf").write_bytes(b"stray")
    traffic.clear()
    assert codes(builder.poll()) == ["STRAY_FILE"]
    assert (len(traffic.requests), set(traffic.kinds())) == (10, {"GET", "HEAD", "LIST"})


def test_a_poll_with_no_package_still_does_what_else_is_due(builder, monkeypatch):
    builder.load()
    [log] = (builder.web / "logs").walk()
    log.location.write_bytes(b"outdated")
    builder.poll()
    assert b"Loaded." in log.location.read_bytes()
    (builder.archive / ".staging/run/left").write_bytes(b"by a kill")
    builder.poll()
    assert (builder.archive / ".staging").walk() == []
    builder.configure(system_name="Another name")
    builder.poll()
    assert "Another name" in builder.page()
    monkeypatch.setenv("STACKROOM_HOME", "new")
    assert "stackroom rebuild" in builder.poll(status=2).err


def test_the_site_has_the_types_of_its_names_whatever_the_vendor_said(builder):
    def send(number):
        files = {f"{number}.jpg": jpeg(number), f"{number}.html": b"<script>alert(1)</script>"}
        files |= {f"table{number}.csv": b"a,b", f"notes{number}.txt": b"Words"}
        builder.deliver(ONE, files, folder=ONE)
        said = [{}, {"ContentType": "text/html"}, {"ContentType": "text/csv", "ContentEncoding": "gzip"}]
        for (name, data), headers in zip(files.items(), [*said, said[1]], strict=True):
            upload(builder.inbound / f"{ONE}/{name}", data, **headers)

    for number in (1, 2):  # a new folder is written in place, and a changed one is staged
        send(number)
        assert builder.poll().counts["loaded"] == 1
        served = [name for name in builder.served() if str(number) in name.partition("-")[0]]
        assert {name.rpartition(".")[2] for name in served} >= {"jpg", "bin", "csv"}
        assert wrongly_served(builder) == []


def test_a_site_from_before_there_were_types_gets_them(builder, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("tasks.common.storage.s3.content_type", lambda name: "binary/octet-stream")
        earlier.setattr("tasks.builder.web.outputs.digest", lambda *parts: digest(*parts[:2]))
        builder.load(aggregations=["MAPS"])
        builder.run("feeds")
    for added_since in ("assets", "search"):
        (builder.web / added_since).delete_tree()
    assert len(wrongly_served(builder)) == len(builder.web.walk())
    builder.poll()
    builder.run("feeds")
    assert wrongly_served(builder) == []


def test_a_file_that_is_replaced_during_publication_does_not_reach_the_web(builder, monkeypatch):
    def replace_then_read(name, facts, file):
        if name == "1.jpg":
            upload(file, jpeg(note="unjudged"))

    monkeypatch.setattr("flows.runtime.retries.SYSTEM_FAULTS.delays", ())
    monkeypatch.setattr("tasks.builder.web.serving.altered", replace_then_read)
    builder.deliver(ONE, {"1.jpg": jpeg()})
    builder.run("poll", "--settle=0", status=1)
    assert (builder.serving("unjudged"), (builder.web / key_of(ONE).page).exists()) == ([], False)


def test_a_new_item_is_finished_after_a_kill_in_each_of_its_folders(builder):
    """Each poll loses S3 just before it writes a file that would complete a folder."""

    def cut_off_at(name):
        def put(client, operation, arguments):
            if is_cut or (operation == "PutObject" and arguments["Key"].endswith(name)):
                is_cut.append(operation)
                raise BlockedError("S3 is gone.", "Wait.")
            return call(client, operation, arguments)

        is_cut, call = [], BaseClient._make_api_call
        with patch.object(BaseClient, "_make_api_call", put):
            builder.poll(status=1)
        for root in (builder.archive, builder.processing, builder.resources, builder.web):
            (root / ".staging/locks").delete_tree()  # they name this process, which lives on

    builder.deliver(ONE, {"1.jpg": jpeg()})
    for name in ("manifest-md5.txt", "inventory.json", f"{ONE}.mets.xml", "iiif-manifest.json"):
        cut_off_at(name)
    builder.poll()
    assert (builder.show()["online"], builder.served()["1.jpg"]) == (True, jpeg())
    assert len(packages_in(builder.archive)) == 1
    assert builder.processing.walk() == (builder.resources / ".staging").walk() == []


def test_the_key_with_which_a_console_marks_a_folder_is_no_package(builder):
    for root in (builder.inbound, builder.processing, builder.failures):
        client_for(root.access).put_object(Bucket=root.bucket, Key=f"{root.key}/{ONE}/")
    assert builder.poll().counts["refused"] == 0
    assert awaiting_staff(builder.failures) == []

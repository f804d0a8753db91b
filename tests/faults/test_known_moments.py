"""Faults at the few moments that random ones would seldom hit."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tasks.common.storage import staging
from tasks.common.storage.staging import Staging
from tests.faults import scenes
from tests.faults.harness import Play, ended
from tests.support.builder import ONE, TWO, BuilderLibrary, tiff
from tests.support.library import contents, put
from tests.support.watching import Watched


def hold(run, condition):
    return next(moment for moment in run.moments() if condition(moment))


@pytest.mark.parametrize(
    "written",
    ["/.stackroom/issues/", "/root/sorted/.staging/", "/artifacts/"],
    ids=["record", "log", "summary"],
)
def test_a_file_that_a_kill_left_half_written_is_cleared(harness, written):
    play = Play(scenes.FirstDelivery, "disk")
    calm = harness.calm(play)
    with harness.staged(play) as scene:
        with harness.start(scene) as run:
            temporary = hold(run, lambda at: written in at.subject and at.subject.endswith(".tmpcopy"))
            hold(run, lambda at: at == temporary and Path(at.subject).exists())
            run.process.kill()
        harness.run(scene)
        harness.assert_is_as_if_undisturbed(scene, calm)
        assert {path.suffix for path in harness.home.glob("artifacts/*/**/*")} == {".json"}


def test_a_master_that_changes_while_its_page_is_made_does_not_taint_the_mended_package(disk, monkeypatch):
    builder = BuilderLibrary(disk, monkeypatch)
    builder.configure(ocr=False)
    builder.deliver(ONE, {"1.tif": tiff(1)})
    with Watched(builder.arguments("poll", "--settle=0"), disk) as run:
        hold(run, lambda at: at.subject.endswith("done.json"))
        hold(run, lambda at: at.verb == "call")  # the checksum is right, and the helper is about to read it
        Path(builder.processing.path, ONE, "1.tif").write_bytes(tiff(9))
        assert ended(run).expect(0).counts["refused"] == 1
    for item in (ONE, TWO):
        builder.load(item, {"1.tif": tiff(1)})
    assert builder.read("1.jpg", ONE) == builder.read("1.jpg", TWO)


@pytest.mark.parametrize("was_published", [False, True])
def test_what_a_repeated_task_adds_to_a_staged_folder_is_not_published(root, monkeypatch, was_published):
    files, area, finish = {"page": b"only copy", "log-1": b"", "marker": b""}, Staging(root), staging._finish
    staged = area.new_folder()
    for name, data in files.items():
        put(staged, name, data)

    def die(*arguments):
        if was_published:
            finish(*arguments)
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(staging, "_finish", die)
        with pytest.raises(SystemExit):
            area.publish(staged, "sip", names=files, commit_files=["marker"], replace=True)
    put(staged, ["log-2", "marker"], b"")
    area.recover()
    assert contents(root / "sip") == files


def test_an_earlier_versions_intent_is_rolled_forward(root):
    put(root / ".staging/run/staged", ["page", "marker"], b"")
    intent = {"target": "sip", "seals": ["marker"], "removal": False}
    put(root, ".staging/run/staged.intent", json.dumps(intent).encode())
    Staging(root).recover()
    assert contents(root) == {"sip/page": b"", "sip/marker": b""}


def test_a_folder_that_cannot_be_looked_at_is_not_taken_for_missing(harness):
    with harness.staged(Play(scenes.Filing, "disk")) as scene:
        Path(scene.root.path).chmod(0)
        try:
            [failure] = harness.run(scene, status=1).summary["failures"]
        finally:
            Path(scene.root.path).chmod(0o755)
    assert failure["message"] == f"Permission denied: {scene.library.ready}."


@pytest.mark.parametrize("mode", [0o000, 0o444], ids=["not listed", "not entered"])
@pytest.mark.parametrize("closed", [f"first/{ONE}", f"first/{ONE}/scans"], ids=["package", "part of it"])
def test_a_closed_folder_in_inbound_holds_back_only_its_own_item(disk, monkeypatch, closed, mode):
    builder = BuilderLibrary(disk, monkeypatch)
    builder.configure(ocr=False)
    builder.deliver(ONE, {"1.tif": tiff(1), "scans/2.tif": tiff(2)}, folder=f"first/{ONE}")
    builder.deliver(ONE, {"1.tif": tiff(1)}, title="Corrected", folder=f"second/{ONE}")
    builder.deliver(TWO, folder=f"first/{TWO}")
    folder = Path(builder.inbound.path, closed)
    folder.chmod(mode)
    try:
        with Watched(builder.arguments("poll", "--settle=0"), disk) as run:
            summary = ended(run).expect(1).summary
    finally:
        folder.chmod(0o755)
    assert [(row["package"], row["result"]) for row in summary["rows"]] == [(TWO, "loaded")]
    failure = summary["failures"][0]
    assert (failure["subject"], failure["remedy"][:21]) == (str(folder), "Give this user access")
    assert builder.poll().counts["loaded"] == 2


def test_a_killed_process_leaves_its_scratch_folder_only_until_the_next(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    script = "from tasks.common.processes.liveness import *\n"
    script += "with scratch_folder() as it: print(it, flush=True); input()"

    def start():
        process = subprocess.Popen(
            [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        return process, Path(process.stdout.readline().decode().strip())

    (killed, left), (living, in_use) = start(), start()
    killed.kill()
    killed.communicate()
    assert left.is_dir()
    start()[0].communicate(b"\n")
    assert [*tmp_path.iterdir()] == [in_use]
    living.communicate(b"\n")

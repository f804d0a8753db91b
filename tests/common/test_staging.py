import io

import pytest

from tasks.common.errors import StackroomError
from tasks.common.storage import S3Location, Write
from tasks.common.storage.base import md5_of
from tasks.common.storage.staging import Staging
from tests.support.library import contents, put


def publish(staging, files, **options):
    staged = staging.new_folder()
    for name, data in files.items():
        put(staged, name, data)
    staging.publish(staged, "kind/name", **{"names": files, "commit_files": ["marker"]} | options)


def test_replacing_a_folder_never_mixes_old_and_new_files(root):
    staging = Staging(root)
    publish(staging, {"old": b"1", "both": b"1", "marker": b""})
    publish(staging, {"new": b"2", "both": b"2", "marker": b""}, replace=True)
    staging.recover()
    assert contents(root / "kind/name") == {"new": b"2", "both": b"2", "marker": b""}
    assert contents(root / ".staging") == {}


def test_a_folder_that_someone_else_put_there_is_not_overwritten(root):
    put(root, "kind/name/theirs", b"theirs")
    with pytest.raises((StackroomError, FileExistsError)):
        publish(Staging(root), {"ours": b"", "marker": b""})
    assert contents(root) == {"kind/name/theirs": b"theirs"}


def test_a_folder_that_lacks_a_file_is_not_published(root):
    with pytest.raises(StackroomError, match="incomplete"):
        publish(Staging(root), {"marker": b""}, names=["page", "marker"])
    assert contents(root) == {}


def test_a_run_whose_staging_was_cleared_leaves_its_successors_folder_alone(s3, monkeypatch):
    def stage(staging, text):
        (folder := staging.new_folder() / "sip").write_bytes(text, Write.STAGE)
        return {"staged": folder.parent, "target": "out", "names": ["sip"], "commit_files": ["sip"]}

    stalled, successor, carry_out = Staging(s3), Staging(s3), Staging._carry_out

    def overtaken(self, *arguments):
        if self is stalled:
            successor.recover()
            successor.publish(**stage(successor, b"new"))
        carry_out(self, *arguments)

    monkeypatch.setattr(Staging, "_carry_out", overtaken)
    with pytest.raises(StackroomError, match="is gone"):
        stalled.publish(**stage(stalled, b"old"))
    assert contents(s3) == {"out/sip": b"new"}


@pytest.mark.parametrize(
    ("killed_at", "page", "left"),
    [
        ("page", None, {}),
        ("mets", None, {}),
        ("marker", None, {"sip/page": b"1", "sip/mets": b"2", "sip/marker": b"3"}),
        ("marker", b"damaged", {"sip/page": b"damaged", "sip/mets": b"2"}),
    ],
)
def test_a_folder_that_was_being_written_in_place_is_finished_only_if_whole(
    s3, monkeypatch, killed_at, page, left
):
    def dying(method):
        def before_the_write(self, *arguments, **options):
            if f"{s3}/sip/{killed_at}" in map(str, (self, *arguments)):
                raise KeyboardInterrupt
            return method(self, *arguments, **options)

        return before_the_write

    with monkeypatch.context() as patch:
        for name in ("write", "clone_to"):
            patch.setattr(S3Location, name, dying(getattr(S3Location, name)))
        writers, commit_files = {"page": lambda file: file.write_bytes(b"1")}, {"mets": b"2", "marker": b"3"}
        with pytest.raises(KeyboardInterrupt):
            Staging(s3).publish_directly(
                "sip", writers, commit_files, md5s={"page": md5_of(io.BytesIO(b"1"))}
            )
    if page:
        put(s3, "sip/page", page)
    Staging(s3).recover()
    assert (contents(s3), (s3 / ".staging").is_empty()) == (left, True)


@pytest.mark.parametrize(
    "successors", [{}, {"sip/page": b"new", "sip/mets": b"new"}], ids=["none", "its own"]
)
def test_a_run_that_wakes_after_a_takeover_changes_no_folder_and_makes_none_visible(s3, successors):
    def stalled(file):
        Staging(s3).recover()
        for name, data in successors.items():
            put(s3, name, data)
        file.write_bytes(b"old")

    with pytest.raises((FileExistsError, FileNotFoundError, StackroomError)):
        Staging(s3).publish_directly(
            "sip", {"page": stalled}, {"mets": b"old", "old.log": b"", "marker": b""}
        )
    assert contents(s3).get("sip/mets") == successors.get("sip/mets")
    Staging(s3).recover()
    assert contents(s3) == successors

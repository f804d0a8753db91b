"""The one delete: a file goes only on proof."""

import os
import time
from pathlib import Path
from unittest.mock import Mock

import pytest

from tasks.common.errors import BlockedError, StackroomError
from tasks.common.storage import deleting, locate, writers
from tasks.common.storage.deleting import Deletion, delete_files
from tasks.common.storage.markers import MARKERS, rename_into
from tasks.common.storage.writers import Writers, writers_of
from tests.support.library import contents, names, put
from tests.support.mounts import second_mount, unseen_writers


@pytest.fixture(autouse=True)
def _marked(tmp_path):
    (tmp_path / MARKERS).mkdir(parents=True)


def test_a_copy_under_a_dropped_mount_proves_nothing_and_nothing_is_moved_there(disk):
    put(disk, ["source", "mount/copy"], b"right")
    (disk / MARKERS).delete_tree()
    with pytest.raises(BlockedError, match="went away"):
        delete_files([Deletion(disk / "source", [disk / "mount/copy"])])
    with pytest.raises(BlockedError, match="went away"):
        rename_into(disk / "source", disk / "mount/source")
    assert names(disk) == ["mount/copy", "source"]


def test_a_file_goes_once_its_copy_is_proven(root):
    put(root, ["source", "copy"], b"right")
    delete_files([Deletion(root / "source", [root / "copy"])])
    assert contents(root) == {"copy": b"right"}


@pytest.mark.parametrize(
    ("copies", "why"),
    [
        ([], "only copy"),
        (["wrong"], "does not match"),
        (["b"], "no copy"),
        (["copy", "wrong"], "does not match"),
    ],
)
def test_none_goes_unless_all_are_proven(root, copies, why):
    put(root, ["a", "b", "copy"], b"right")
    put(root, "wrong", b"wrong")
    with pytest.raises(StackroomError, match=why):
        delete_files(
            [Deletion(root / "a", [root / "copy"]), Deletion(root / "b", [root / one for one in copies])]
        )
    assert names(root) == ["a", "b", "copy", "wrong"]


def test_a_copy_that_is_gone_proves_nothing(root):
    put(root, "source")
    with pytest.raises(FileNotFoundError):
        delete_files([Deletion(root / "source", [root / "copy"])])
    assert names(root) == ["source"]


@pytest.mark.parametrize("has_another_link", [False, True])
@pytest.mark.parametrize("how", ["link to the folder", "link to the file", "second mount"])
def test_a_file_under_another_path_is_no_copy_of_itself(tmp_path, how, has_another_link, request):
    real, alias = tmp_path / "real", tmp_path / "alias"
    put(locate(real), "page")
    if has_another_link:
        os.link(real / "page", tmp_path / "elsewhere")
    if how == "link to the folder":
        alias.symlink_to(real)
    elif how == "link to the file":
        alias.mkdir()
        (alias / "page").symlink_to(real / "page")
    else:
        second_mount(request, real, alias)
    with pytest.raises(BlockedError, match="under another path"):
        delete_files([Deletion(locate(real / "page"), [locate(alias / "page")])])
    assert (real / "page").exists()


def test_a_hard_link_in_another_folder_is_a_copy(disk):
    put(disk, "one/page")
    assert (disk / "one/page").clone_to(disk / "two/page")
    delete_files([Deletion(disk / "one/page", [disk / "two/page"])])
    assert names(disk) == ["two/page"]


@pytest.mark.parametrize("has_leases", [True, False])
def test_a_file_that_is_open_for_writing_stays_even_if_it_is_unwanted(disk, monkeypatch, has_leases):
    put(disk, "upload", modified=0)
    if not has_leases:
        monkeypatch.setattr(writers, "_ask_for_a_lease", lambda descriptor: None)
    writers._open_for_writing.cache.clear()
    with open(str(disk / "upload"), "ab"), pytest.raises(StackroomError, match="open for writing"):
        delete_files([Deletion(disk / "upload", is_unwanted=True)])
    writers._open_for_writing.cache.clear()
    with open(str(disk / "upload"), "rb"):
        delete_files([Deletion(disk / "upload", is_unwanted=True)])
    assert names(disk) == []


def test_where_writers_cannot_be_seen_a_fresh_file_is_watched_first(disk, monkeypatch):
    unseen_writers(monkeypatch)
    put(disk, ["source", "copy"], b"start")
    assert writers_of(disk / "source") is Writers.UNKNOWN
    monkeypatch.setattr(deleting, "QUIET_SECONDS", 3600)  # fresh however slow the machine is
    clock = Mock(
        wraps=time, sleep=lambda seconds: seconds and Path(str(disk / "source")).write_bytes(b"more")
    )
    monkeypatch.setattr(deleting, "time", clock)
    with pytest.raises(StackroomError, match="changed while"):
        delete_files([Deletion(disk / "source", [disk / "copy"])])
    assert (disk / "source").read_bytes() == b"more"


def test_a_source_that_changes_after_it_was_read_stays(root, monkeypatch):
    put(root, ["source", "copy"], b"first")
    prove = deleting._prove
    monkeypatch.setattr(deleting, "_prove", lambda *given: (prove(*given), put(root, "source", b"later"))[0])
    with pytest.raises(StackroomError, match="changed while"):
        delete_files([Deletion(root / "source", [root / "copy"])])
    assert (root / "source").read_bytes() == b"later"


def test_an_object_with_other_bytes_under_our_checksum_is_no_copy(s3):
    put(s3, ["source", "copy"], b"right")
    with s3._client() as client:
        key = {"Bucket": s3.bucket, "Key": f"{s3.key}/copy"}
        client.put_object(**key, Body=b"wrong", Metadata=client.head_object(**key)["Metadata"])
    with pytest.raises(StackroomError, match="does not match"):
        delete_files([Deletion(s3 / "source", [s3 / "copy"])])

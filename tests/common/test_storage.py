"""The contract of a Location. Every test that takes `root` runs on disk and on S3."""

import hashlib
import io
import os
import pickle
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasks.common.errors import BlockedError, StackroomError, UsageError
from tasks.common.storage import S3Access, Write, locate, transfer
from tasks.common.storage.deleting import Deletion, delete_files
from tasks.common.storage.prefixes import list_prefixes
from tasks.common.storage.s3_client import client_for
from tests.support.library import contents, names, put

MOMENT = 1_600_000_000 * 10**9


@pytest.mark.parametrize("mode", Write)
@pytest.mark.parametrize("name", ["a.pdf", "deep/er/a b+c&d%20#?.pdf", "Māori/ā'\".pdf"])
def test_what_is_written_is_read_back_with_its_time_and_md5(root, mode, name):
    (root / name).write(io.BytesIO(b"bytes"), mode, modified=MOMENT)
    entry = (root / name).stat()
    assert (entry.size, entry.modified) == (5, MOMENT)
    assert contents(root) == {name: b"bytes"}
    assert (root / name).md5() == hashlib.md5(b"bytes").hexdigest()


def test_an_empty_file_is_a_file(root):
    (root / "empty").write_bytes(b"")
    assert contents(root) == {"empty": b""}


def test_creating_never_overwrites_and_replacing_does(root):
    file = root / "a"
    file.write_bytes(b"first", Write.CREATE)
    with pytest.raises(FileExistsError):
        file.write_bytes(b"second", Write.CREATE)
    assert contents(root) == {"a": b"first"}
    file.write_bytes(b"third")
    assert contents(root) == {"a": b"third"}


def test_a_write_that_fails_halfway_leaves_the_old_file(root):
    class Failing(io.BytesIO):
        def read(self, size=-1):
            if self.tell():
                raise OSError("the source went away")
            return super().read(2)

    (root / "a").write_bytes(b"old")
    with pytest.raises(OSError, match="went away"):
        (root / "a").write(Failing(b"new bytes"))
    assert contents(root) == {"a": b"old"}


def test_what_is_absent_is_empty_or_not_found(root):
    absent = root / "absent"
    assert (absent.stat(), absent.is_folder(), absent.walk(), absent.folders()) == (None, False, [], [])
    absent.delete()
    absent.delete_tree()
    with pytest.raises(FileNotFoundError):
        absent.read_bytes()


def test_listings_are_in_byte_order_and_leave_out_our_folders(root):
    put(root, ["a/b", "a.x", "B", "a-1/c", ".staging/x/y", "a/.stackroom/z"], b"")
    assert names(root) == ["B", "a-1/c", "a.x", "a/b"]
    assert root.folders() == [".staging", "a", "a-1"]
    assert not (root / "a").exists()


def test_over_a_thousand_files_are_listed_and_deleted_and_a_like_named_neighbour_stays(root):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: (root / f"day/{n:04}/f").write_bytes(b"", Write.STAGE), range(1010)))
    put(root, "day2/f", b"")
    assert len(names(root / "day")) == len((root / "day").folders()) == 1010
    (root / "day").delete_tree()
    assert names(root) == ["day2/f"]


@pytest.mark.parametrize("name", ["..", "a/../../b", "/etc", "", "a//b", "."])
def test_a_name_cannot_leave_its_folder(root, name):
    with pytest.raises(BlockedError):
        root / name


def test_a_location_travels_to_workers_and_never_shows_its_secret(root):
    assert pickle.loads(pickle.dumps(root)) == root
    secret = locate("s3://bucket/a", S3Access(key_id="AKIA", secret="hush"))
    assert "hush" not in f"{secret} {secret!r} {secret.access!r}"


@pytest.mark.parametrize("text", ["", "  ", "s3://", "s3:/bucket", "ftp://host/a", "s3://a b/c"])
def test_what_is_no_location_is_refused(text):
    with pytest.raises(UsageError):
        locate(text)


@pytest.mark.parametrize("to", ["disk", "s3"])
def test_moving_between_any_two_places_keeps_the_bytes_and_the_time(root, to, request):
    source, target = root / "from/a", request.getfixturevalue(to) / "to/a"
    put(root, "from/a", b"bytes", MOMENT)
    transfer.copy(source, target)
    delete_files([Deletion(source, [target], were_found=True)])
    assert (source.exists(), target.read_bytes(), target.stat().modified) == (False, b"bytes", MOMENT)


def test_a_kept_copy_neither_overwrites_nor_repeats(root):
    for data in (b"one", b"two", b"one", b"two"):
        put(root, "a.pdf", data)
        transfer.keep_copy(root / "a.pdf", root / "kept", "a.pdf")
    assert contents(root / "kept") == {"a.pdf": b"one", "a-DUPLICATE-0.pdf": b"two"}


def test_a_file_that_grows_while_it_is_read_is_a_fault(disk):
    put(disk, "a", b"half")
    with (
        pytest.raises(StackroomError, match="changed while"),
        (disk / "a").open(),
        open(str(disk / "a"), "ab") as upload,
    ):
        upload.write(b"the rest")


def test_a_link_to_a_folder_cannot_make_a_listing_loop(disk):
    put(disk, "a/file", b"")
    os.symlink(str(disk), str(disk / "a/loop"))
    assert names(disk) == ["a/file"]


def test_s3_says_which_of_bucket_and_credentials_is_wrong(s3):
    with pytest.raises(BlockedError, match="no bucket"):
        replace(s3, bucket="absent").walk()
    with pytest.raises(BlockedError, match="refused access"):
        replace(s3, access=replace(s3.access, key_id="test-key", secret="wrong")).walk()


@pytest.mark.parametrize("elsewhere", [False, True], ids=["one file system", "two"])
def test_a_copy_keeps_its_bytes_when_its_source_is_overwritten_in_place(disk, elsewhere):
    data = bytes(range(256)) * 5000
    with tempfile.TemporaryDirectory(dir="/dev/shm" if elsewhere else str(disk.parent)) as folder:
        put(source := locate(folder), "a", data)
        transfer.copy(source / "a", disk / "copy")
        with open(str(source / "a"), "r+b") as file:
            file.write(b"other")
    assert (disk / "copy").read_bytes() == data


def test_the_systems_own_folder_at_the_top_of_a_volume_is_not_listed(disk):
    for name in ("lost+found/#12", "System Volume Information/tracking.log", "day/a.pdf"):
        put(disk, name, b"x")
    assert disk.folders() == ["day"]
    assert [entry.relative for entry in disk.walk()] == ["day/a.pdf"]


def test_many_folders_are_listed_as_each_alone_would_be(root):
    put(root, ["a/1", "a/x/2", "a-2/1", "a.x", "ab/1", "a/.staging/y", "b/c/1", "b/d/1"], b"")
    wanted = ["a", "a-2", "absent", "b/c"]
    assert root.walk_each(wanted) == {name: (root / name).walk() for name in wanted}
    assert root.folders_in_each(["b", "ab", "absent"]) == {"b": ["c", "d"], "ab": [], "absent": []}
    assert set(root.stat_each(["a", "a.x", "a/1", "a/x/2", "absent"])) == {"a.x", "a/1", "a/x/2"}


@given(st.sets(st.text("ab/", max_size=5)), st.sets(st.text("ab/", min_size=1, max_size=3)), st.integers())
def test_prefixes_are_listed_whole_in_whatever_order_the_keys_come(keys, prefixes, seed):
    def pages(prefix):
        found = sorted(key for key in keys if key.startswith(prefix))
        random.Random(seed).shuffle(found)
        for start in range(0, len(found) + 1, 2):
            yield {
                "Contents": [{"Key": key} for key in found[start : start + 2]],
                "IsTruncated": start + 2 <= len(found),
            }

    listed = {
        prefix: sorted(item["Key"] for item in items)
        for prefix, items in list_prefixes(pages, prefixes).items()
    }
    assert listed == {prefix: sorted(key for key in keys if key.startswith(prefix)) for prefix in prefixes}


def test_an_object_that_changed_since_it_was_listed_is_neither_copied_nor_deleted(s3):
    put(s3, ["a", "b"], b"old")
    a, b = s3.walk()
    put(s3, "a", b"new")
    assert (s3 / "copy").copy_from(a, Write.CREATE) is None
    with pytest.raises(FileExistsError):
        transfer.copy_listed(b, s3 / "a")
    with pytest.raises(StackroomError, match="has changed, and was kept"):
        s3.delete_each([a, b])
    assert contents(s3) == {"a": b"new"}


def test_an_object_has_the_type_that_its_name_calls_for(s3):
    types = {"index.html": "text/html", "1.JPG": "image/jpeg", "a.html-1.bin": "application/octet-stream"}
    put(s3, types, b"")
    head = partial(client_for(s3.access).head_object, Bucket=s3.bucket)
    assert {name: head(Key=(s3 / name).key)["ContentType"] for name in types} == types


def test_an_upload_in_parts_is_not_believed_for_the_metadata_that_it_carries(s3):
    put(s3, "first", b"old")
    client, key = client_for(s3.access), {"Bucket": s3.bucket, "Key": (s3 / "again").key}
    metadata = client.head_object(Bucket=s3.bucket, Key=(s3 / "first").key)["Metadata"]
    key["UploadId"] = client.create_multipart_upload(**key, Metadata=metadata)["UploadId"]
    part = {"PartNumber": 1, "ETag": client.upload_part(**key, PartNumber=1, Body=b"new")["ETag"]}
    client.complete_multipart_upload(**key, MultipartUpload={"Parts": [part]})
    with pytest.raises(StackroomError, match="does not match"):
        delete_files([Deletion(s3 / "again", [s3 / "first"])])
    transfer.copy_listed((s3 / "again").stat(), s3 / "copy")
    assert contents(s3) == {"again": b"new", "copy": b"new", "first": b"old"}

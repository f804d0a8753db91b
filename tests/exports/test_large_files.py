"""Multipart uploads and ZIP64, with their thresholds lowered."""

import hashlib
import io
import os
import zipfile

import boto3
import pytest

from tasks.common.errors import StackroomError
from tasks.common.storage import multipart
from tests.support.servers import BUCKET
from tests.support.specimens import specimen


@pytest.fixture
def client(s3_endpoint, monkeypatch):
    monkeypatch.setattr(multipart, "LARGEST_SINGLE_UPLOAD", 1 << 20)
    monkeypatch.setattr(multipart, "SMALLEST_PART", 5 << 20)
    return boto3.client("s3", endpoint_url=s3_endpoint)


def key(location):
    return str(location).removeprefix(f"s3://{BUCKET}/")


def open_uploads(client, location):
    return client.list_multipart_uploads(Bucket=BUCKET, Prefix=key(location)).get("Uploads", [])


def test_a_large_file_goes_in_parts_and_clears_the_upload_of_a_killed_run(s3, client):
    data, target = os.urandom(11 << 20), s3 / "large"
    client.create_multipart_upload(Bucket=BUCKET, Key=key(target))
    target.write_bytes(data)
    assert client.head_object(Bucket=BUCKET, Key=key(target))["ETag"].endswith('-3"')
    assert (target.read_bytes(), target.md5()) == (data, hashlib.md5(data).hexdigest())
    assert open_uploads(client, target) == []


def test_an_upload_that_fails_leaves_no_object_and_no_parts(s3, client):
    class Changing(io.BytesIO):
        def read(self, size=-1):
            if open_uploads(client, s3):
                self.getbuffer()[-1] = 1
            return super().read(size)

    with pytest.raises(StackroomError, match="changed while"):
        (s3 / "large").write(Changing(bytes(11 << 20)))
    assert (s3.walk(), open_uploads(client, s3)) == ([], [])


def test_a_table_past_the_zip_limit_is_written_as_zip64(collection, monkeypatch):
    collection.put(map(specimen, range(300)))
    with monkeypatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 20_000)
        collection.export("dwca")
    assert b"\x01\x00\x10\x00" in collection.file("dwca").read_bytes()  # the ZIP64 field of both sizes
    assert len(collection.tables("dwca")["Occurrence"]) == 300

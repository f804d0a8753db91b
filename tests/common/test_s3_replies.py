"""Replies that AWS documents and SeaweedFS never gives, from a server that gives only those."""

import base64
import hashlib
import pickle
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs

import pytest
from prefect_aws import AwsCredentials

from flows.runtime.locations import Locator
from tasks.common.errors import BlockedError, StackroomError
from tasks.common.settings import S3Settings
from tasks.common.storage import Entry, S3Access, locate
from tasks.items.ledger import open_ledger
from tasks.items.model import ItemUpdate, StoredFolder
from tests.support.commands import stackroom
from tests.support.search import Handler, serving

MD5 = hashlib.md5(b"master").hexdigest()


@pytest.mark.parametrize(
    ("status", "code", "remedy"),
    [
        (400, "ExpiredToken", "Renew"),
        (403, "InvalidObjectState", "Restore"),
        (501, "NotImplemented", "Use"),
    ],
)
def test_an_error_that_will_not_pass_has_its_own_remedy(status, code, remedy):
    class Refusing(Handler):
        def respond(self):
            self.answer(status, f"<Error><Code>{code}</Code></Error>".encode())

    with serving(Refusing) as url, pytest.raises(BlockedError, match=code) as raised:
        locate("s3://bucket/a.pdf", S3Access(url)).read_bytes()
    assert raised.value.remedy.startswith(remedy)


def test_a_bulk_delete_carries_its_md5_and_reports_a_key_that_was_refused():
    digests = []

    class Deleting(Handler):
        def respond(self):
            if self.command == "GET":
                return self.answer(
                    200, b"<ListBucketResult><Contents><Key>a/1</Key></Contents></ListBucketResult>"
                )
            digests.extend([base64.b64decode(self.headers["Content-MD5"]), hashlib.md5(self.body()).digest()])
            refusal = "<Error><Key>a/1</Key><Code>AccessDenied</Code></Error>"
            return self.answer(200, f"<DeleteResult>{refusal}</DeleteResult>".encode())

    with serving(Deleting) as url, pytest.raises(StackroomError, match=r"did not delete a/1 \(AccessDenied"):
        locate("s3://bucket/a", S3Access(url)).delete_tree()
    assert digests[0] == digests[1]


def test_a_service_that_knows_no_conditional_delete_is_asked_without():
    bodies = []

    class Old(Handler):
        def respond(self):
            bodies.append(self.body())
            if b"<ETag>" in bodies[-1]:
                return self.answer(400, b"<Error><Code>MalformedXML</Code></Error>")
            return self.answer(200, b"<DeleteResult/>")

    with serving(Old) as url:
        folder = locate("s3://bucket/a", S3Access(url))
        folder.delete_each([Entry(folder / "1", "1", 0, 0, 0, '"tag"')])
    assert [b"<Key>a/1</Key>" in body for body in bodies] == [True, True]


@pytest.mark.parametrize(
    ("headers", "outcome"),
    [
        ({"ETag": f'"{MD5}"'}, "success"),
        ({"ETag": f'"{"0" * 32}"', "x-amz-meta-stackroom-md5": MD5}, "failure"),
        ({"ETag": f'"{"0" * 32}-2"', "x-amz-meta-stackroom-md5": MD5}, "success"),
        (
            {
                "ETag": f'"{"0" * 32}"',
                "x-amz-meta-stackroom-md5": MD5,
                "x-amz-server-side-encryption": "aws:kms",
            },
            "success",
        ),
    ],
    ids=["sound", "replaced", "multipart", "encrypted"],
)
def test_an_archived_object_is_audited_by_its_stored_checksum(headers, outcome, monkeypatch):
    class Glacier(Handler):
        def respond(self):
            if self.command == "GET":
                return self.answer(403, b"<Error><Code>InvalidObjectState</Code></Error>")
            self.send_response(200)
            for header in {**headers, "Content-Length": "0"}.items():
                self.send_header(*header)
            return self.end_headers()

        do_HEAD = respond  # noqa: N815 - the name that http.server calls

    with serving(Glacier) as url, open_ledger() as ledger:
        monkeypatch.setenv("STACKROOM_S3__ENDPOINT_URL", url)
        ledger.update([ItemUpdate("maps/1", files={"master": StoredFolder("s3://bucket/a", {"1.tif": MD5})})])
        stackroom("components", "run", "fixity")
        event = ledger.history("maps/1")[-1]
    assert (event.outcome, "stored checksum" in str(event.report)) == (outcome, True)


def test_a_role_is_assumed_again_before_its_keys_expire(monkeypatch):
    asked, used = [], []

    class Both(Handler):
        def respond(self):
            if self.command != "POST":
                used.append(self.headers["Authorization"].partition("Credential=")[2].partition("/")[0])
                return self.answer(200, b"<ListBucketResult/>")
            asked.append(parse_qs(self.body().decode()))
            # The first keys are all but spent, as they would be an hour into a run.
            ends = datetime.now(UTC) + timedelta(minutes=5 if len(asked) == 1 else 60)
            keys = f"<AccessKeyId>key-{len(asked)}</AccessKeyId><SecretAccessKey>s</SecretAccessKey>"
            keys += f"<SessionToken>t</SessionToken><Expiration>{ends.isoformat()}</Expiration>"
            result = f"<AssumeRoleResult><Credentials>{keys}</Credentials></AssumeRoleResult>"
            return self.answer(200, f"<AssumeRoleResponse>{result}</AssumeRoleResponse>".encode())

    block = AwsCredentials(
        aws_access_key_id="own",
        aws_secret_access_key="secret",
        assume_role_arn="arn:aws:iam::123456789012:role/archive",
        assume_role_kwargs={"ExternalId": "library"},
    )
    monkeypatch.setattr("flows.runtime.locations._load_block", lambda name: block)
    with serving(Both) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        on_a_worker = pickle.loads(
            pickle.dumps(Locator(S3Settings(credentials_block="archive"))("s3://bucket/a"))
        )
        for _ in range(3):
            on_a_worker.walk()
    assert (used, [one["ExternalId"] for one in asked]) == (["key-1", "key-2", "key-2"], [["library"]] * 2)

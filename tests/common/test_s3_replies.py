"""Replies that AWS documents and SeaweedFS never gives, from a server that gives only those."""

import base64
import hashlib

import pytest

from tasks.common.errors import BlockedError, StackroomError
from tasks.common.storage import S3Access, locate
from tests.support.search import Handler, serving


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

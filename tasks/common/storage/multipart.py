"""Uploads a large file to S3 in parts. boto3's own transfers send no Content-MD5, so they are not used."""

import base64
import hashlib
import math
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any, BinaryIO

from tasks.common.errors import RUN_AGAIN, StackroomError

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

LARGEST_SINGLE_UPLOAD = 32 << 20
SMALLEST_PART = 8 << 20  # S3 asks for 5 MiB
_MOST_PARTS = 10_000
_PARTS_AT_ONCE = 4


def content_md5(hex_digest: str) -> str:
    """Return an MD5 in the form of the Content-MD5 header."""
    return base64.b64encode(bytes.fromhex(hex_digest)).decode()


def upload(
    client: "S3Client",
    bucket: str,
    key: str,
    content: BinaryIO,
    size: int,
    md5: str,
    headers: dict[str, Any],
    condition: dict[str, Any],
) -> None:
    """Upload a file in parts. Leaves no open upload, whose parts would be billed and never seen."""
    from botocore.exceptions import BotoCoreError, ClientError

    target: dict[str, Any] = {"Bucket": bucket, "Key": key}
    opened = client.create_multipart_upload(**target, **headers)
    ours: dict[str, Any] = {**target, "UploadId": opened["UploadId"]}
    try:
        parts, sent = _send_parts(client, ours, content, max(SMALLEST_PART, math.ceil(size / _MOST_PARTS)))
        if sent != md5:
            raise StackroomError(f"The file for s3://{bucket}/{key} changed while it was sent.", RUN_AGAIN)
        client.complete_multipart_upload(**ours, MultipartUpload={"Parts": parts}, **condition)
    except BaseException:
        with suppress(BotoCoreError, ClientError):
            client.abort_multipart_upload(**ours)
        raise
    # Those of a run that was killed. Listing them is a right that not every writer has.
    with suppress(BotoCoreError, ClientError):
        for left in client.list_multipart_uploads(Bucket=bucket, Prefix=key).get("Uploads", []):
            if left["Key"] == key:
                client.abort_multipart_upload(**target, UploadId=left["UploadId"])


def _send_parts(
    client: "S3Client", ours: dict[str, Any], content: BinaryIO, part_size: int
) -> tuple[list[Any], str]:
    def send(number: int, data: bytes) -> dict[str, Any]:
        checksum = content_md5(hashlib.md5(data, usedforsecurity=False).hexdigest())
        reply = client.upload_part(**ours, PartNumber=number, Body=data, ContentMD5=checksum)
        return {"PartNumber": number, "ETag": reply["ETag"]}

    whole, parts = hashlib.md5(usedforsecurity=False), []
    running: deque[Future[dict[str, Any]]] = deque()
    with ThreadPoolExecutor(_PARTS_AT_ONCE) as pool:
        for number, data in enumerate(iter(lambda: content.read(part_size), b""), 1):
            whole.update(data)
            running.append(pool.submit(send, number, data))
            if len(running) == _PARTS_AT_ONCE:
                parts.append(running.popleft().result())
        parts += [future.result() for future in running]
    return parts, whole.hexdigest()

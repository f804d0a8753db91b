"""Storage in S3, through boto3."""

import errno
import functools
import io
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, BinaryIO

from tasks.common.errors import BlockedError, StackroomError
from tasks.common.processes.batches import batched
from tasks.common.storage import multipart
from tasks.common.storage.base import (
    CHUNK_BYTES,
    OUR_FOLDERS,
    RECORDS,
    Entry,
    Location,
    NameFilter,
    OnClosed,
    OnPassedOver,
    OnRecords,
    Write,
    md5_of,
)

if TYPE_CHECKING:
    from botocore.response import StreamingBody
    from mypy_boto3_s3 import S3Client

LARGEST_COPY = 5 << 30  # the most that one CopyObject takes
LARGEST_OBJECT = 5 << 40
_KEYS_PER_DELETE = 1000
_CONNECTIONS = 1000
_MD5, _MODIFIED = "stackroom-md5", "stackroom-mtime-ns"
_CREDENTIALS_REMEDY = "Check the AWS_ variables or the s3.credentials_block setting, and the bucket's policy."
_LASTING = {
    "ExpiredToken": "Renew the credentials.",
    "InvalidObjectState": "Restore it from its archive storage class.",
    "KeyTooLongError": "Shorten the name.",
    "NotImplemented": "Use an S3 service that has conditional writes.",
    "RequestTimeTooSkewed": "Set this machine's clock.",
}
_building_client = threading.Lock()


@dataclass(frozen=True)
class S3Access:
    """How to reach S3. Whatever is left out comes from boto3's own chain, on each worker."""

    endpoint_url: str | None = None
    region: str | None = None
    profile: str | None = None
    verify: bool | str | None = None
    key_id: str | None = field(default=None, repr=False)
    secret: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)


@functools.lru_cache(maxsize=8)
def _build_client(access: S3Access) -> "S3Client":
    import boto3
    from botocore.config import Config

    session = boto3.Session(
        access.key_id, access.secret, access.token, access.region, profile_name=access.profile
    )
    config = Config(
        connect_timeout=10,
        retries={"mode": "standard"},
        max_pool_connections=_CONNECTIONS,
        # Every upload carries Content-MD5, which S3's imitators check and the newer checksums they do not.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    client = session.client("s3", endpoint_url=access.endpoint_url, verify=access.verify, config=config)
    client.meta.events.register("before-sign.s3.DeleteObjects", _add_md5)
    return client


def _add_md5(request: Any, **_: object) -> None:
    """boto3 sends only a CRC with a list of keys to delete, and older services demand an MD5."""
    request.headers["Content-MD5"] = multipart.content_md5(md5_of(io.BytesIO(request.body)))


@dataclass(frozen=True, slots=True)
class S3Location(Location):
    """An object or a prefix in an S3 bucket."""

    bucket: str
    key: str
    access: S3Access = field(repr=False)

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}" if self.key else f"s3://{self.bucket}"

    @property
    def _prefix(self) -> str:
        return f"{self.key}/" if self.key else ""

    def _child(self, relative: str) -> "S3Location":
        return S3Location(self.bucket, self._prefix + relative, self.access)

    @property
    def parent(self) -> "S3Location":
        return S3Location(self.bucket, self.key.rpartition("/")[0], self.access)

    @contextmanager
    def _client(self) -> Iterator["S3Client"]:
        from botocore import exceptions
        from urllib3.exceptions import HTTPError

        try:
            with _building_client:
                client = _build_client(self.access)
            yield client
        except exceptions.ClientError as error:
            raise self._translate(error.response) from None
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
            raise BlockedError(f"There are no credentials for {self}.", _CREDENTIALS_REMEDY) from None
        except UnicodeEncodeError:
            raise BlockedError(f"The name of {self} is not UTF-8, which S3 needs.", "Rename it.") from None
        except (exceptions.BotoCoreError, HTTPError, ValueError) as error:
            raise StackroomError(
                f"Cannot use {self}: {error}.", "Check the network and the S3 endpoint, then run again."
            ) from None

    def _translate(self, response: Mapping[str, Any]) -> Exception:
        code = response.get("Error", {}).get("Code", "")
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        if code == "NoSuchBucket":
            return BlockedError(f"There is no bucket {self.bucket}.", "Create it, or correct its name.")
        if code in _LASTING:
            return BlockedError(f"S3 answered {code} for {self}.", _LASTING[code])
        if status == 404:
            return FileNotFoundError(errno.ENOENT, "No such object", str(self))
        if status == 412:
            return FileExistsError(errno.EEXIST, "The object exists", str(self))
        if status in (401, 403):
            return BlockedError(f"S3 refused access to {self} ({code}).", _CREDENTIALS_REMEDY)
        return StackroomError(f"S3 answered {code} for {self}.", "Run again once the service is well.")

    def _head(self) -> Mapping[str, Any] | None:
        if not self.key:
            return None
        try:
            with self._client() as client:
                return client.head_object(Bucket=self.bucket, Key=self.key)
        except FileNotFoundError:
            return None

    def stat(self) -> Entry | None:
        head = self._head()
        if head is None:
            return None
        changed = _nanoseconds(head["LastModified"])
        return Entry(self, self.name, head["ContentLength"], _modified(head), changed, head["ETag"])

    def is_folder(self) -> bool:
        with self._client() as client:
            return bool(
                client.list_objects_v2(Bucket=self.bucket, Prefix=self._prefix, MaxKeys=1).get("Contents")
            )

    def _listing(self, part: str, **options: Any) -> Iterator[Any]:
        with self._client() as client:
            pages = client.get_paginator("list_objects_v2")
            page: Any
            for page in pages.paginate(Bucket=self.bucket, Prefix=self._prefix, **options):
                yield from page.get(part, [])

    def folders(self) -> list[str]:
        names = (
            item["Prefix"][len(self._prefix) : -1] for item in self._listing("CommonPrefixes", Delimiter="/")
        )
        return sorted(set(names) - {"", ".", ".."})

    def is_empty(self) -> bool:
        return not self.is_folder()

    def _walk(
        self,
        keep: NameFilter | None,
        on_closed: OnClosed | None,
        on_records: OnRecords | None,
        on_passed_over: OnPassedOver | None,
    ) -> Iterator[Entry]:
        for item in self._listing("Contents"):
            relative = item["Key"][len(self._prefix) :]
            *folders, name = relative.split("/")
            if on_records and RECORDS in folders and (depth := folders.index(RECORDS)):
                on_records("/".join(folders[:depth]))
            # A key that ends in a slash is how consoles show an empty folder.
            if name and set(folders).isdisjoint(OUR_FOLDERS) and (keep is None or keep(name)):
                time = _nanoseconds(item["LastModified"])
                yield Entry(self._child(relative), relative, item["Size"], time, time, item["ETag"])

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        # The file has no name, so not even SIGKILL leaves it behind.
        with tempfile.TemporaryFile() as file:
            with self._client() as client:
                reply = client.get_object(Bucket=self.bucket, Key=self.key)
                shutil.copyfileobj(reply["Body"], file, CHUNK_BYTES)
            file.seek(0)
            os.utime(file.fileno(), ns=(_modified(reply),) * 2)
            yield file

    @contextmanager
    def stream(self, start: int = 0) -> Iterator[BinaryIO]:
        part: dict[str, Any] = {"Range": f"bytes={start}-"} if start else {}
        with self._client() as client:
            body = client.get_object(Bucket=self.bucket, Key=self.key, **part)["Body"]
        with closing(body):
            yield io.BufferedReader(_Download(self, body), CHUNK_BYTES)

    def write(self, content: BinaryIO, mode: Write = Write.REPLACE, *, modified: int | None = None) -> None:
        if (size := content.seek(0, os.SEEK_END)) > LARGEST_OBJECT:
            raise BlockedError(f"{self} would be over 5 TiB.", "Keep files of that size on disk.")
        md5 = md5_of(content)
        content.seek(0)
        metadata = {_MD5: md5} | ({} if modified is None else {_MODIFIED: str(modified)})
        condition: dict[str, Any] = {"IfNoneMatch": "*"} if mode is Write.CREATE else {}
        with self._client() as client:
            if size > multipart.LARGEST_SINGLE_UPLOAD:
                multipart.upload(client, self.bucket, self.key, content, size, md5, metadata, condition)
                return
            client.put_object(
                Bucket=self.bucket,
                Key=self.key,
                Body=content,
                ContentMD5=multipart.content_md5(md5),
                Metadata=metadata,
                **condition,
            )

    def md5(self) -> str:
        # The ETag is no MD5 after a multipart upload or under KMS; ours was checked by S3 on upload.
        head = self._head() or {}
        ours, tag = _metadata(head).get(_MD5), head.get("ETag", "").strip('"')
        # Another program can put other bytes under the metadata that it found.
        return ours if ours and (tag == ours or "-" in tag) else Location.md5(self)

    def delete(self) -> None:
        with self._client() as client:
            client.delete_object(Bucket=self.bucket, Key=self.key)

    def delete_tree(self) -> None:
        keys = [item["Key"] for item in self._listing("Contents")]
        for some in batched(keys, _KEYS_PER_DELETE):
            with self._client() as client:
                reply = client.delete_objects(
                    Bucket=self.bucket, Delete={"Objects": [{"Key": key} for key in some]}
                )
            # A bulk delete answers 200 even when some keys were refused.
            for refusal in reply.get("Errors", []):
                raise StackroomError(
                    f"S3 did not delete {refusal.get('Key')} ({refusal.get('Code')}).", _CREDENTIALS_REMEDY
                )

    def clone_to(self, target: Location) -> bool:
        if not isinstance(target, S3Location) or target.access != self.access:
            return False
        try:
            with target._client() as client:
                client.copy_object(
                    Bucket=target.bucket, Key=target.key, CopySource={"Bucket": self.bucket, "Key": self.key}
                )
        except StackroomError:
            # Asked only now, since nearly every file is smaller.
            if (entry := self.stat()) and entry.size > LARGEST_COPY:
                return False
            raise
        return True

    def rename_to(self, target: Location) -> bool:
        return False

    def canonical(self) -> str:
        return str(self)

    def sync(self) -> None:
        """An object is durable once its upload is answered."""

    def make_folder(self) -> None:
        """A prefix needs no making."""

    def prune(self, up_to: Location | None = None) -> None:
        """A prefix goes with its last key."""


class _Download(io.RawIOBase):
    """Translates the faults of reading alone, and not those of whoever reads."""

    def __init__(self, location: S3Location, body: "StreamingBody") -> None:
        self._location, self._body = location, body

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._location._client():
            data = self._body.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _nanoseconds(time: datetime) -> int:
    # Listings give milliseconds and headers do not.
    return int(time.timestamp()) * 10**9


def _metadata(reply: Mapping[str, Any]) -> dict[str, str]:
    return {name.lower(): value for name, value in reply.get("Metadata", {}).items()}


def _modified(reply: Mapping[str, Any]) -> int:
    kept = _metadata(reply).get(_MODIFIED, "")
    return int(kept) if kept.isdecimal() else _nanoseconds(reply["LastModified"])

"""Storage in S3, through boto3."""

import errno
import io
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, BinaryIO

from tasks.common.errors import RUN_AGAIN, BlockedError, StackroomError
from tasks.common.processes.batches import batched
from tasks.common.storage import multipart
from tasks.common.storage.base import (
    CHUNK_BYTES,
    OUR_FOLDERS,
    RECORDS,
    ArchivedError,
    Entry,
    Location,
    NameFilter,
    OnClosed,
    OnPassedOver,
    OnRecords,
    Write,
    in_byte_order,
    md5_of,
)
from tasks.common.storage.content_types import content_type
from tasks.common.storage.prefixes import list_prefixes
from tasks.common.storage.s3_client import S3Access, client_for

if TYPE_CHECKING:
    from botocore.response import StreamingBody
    from mypy_boto3_s3 import S3Client

LARGEST_COPY = 5 << 30  # the most that one CopyObject takes
LARGEST_OBJECT = 5 << 40
_KEYS_PER_DELETE = 1000
_FOLDERS_LISTED_AT_ONCE = 31
_MD5, _MODIFIED = "stackroom-md5", "stackroom-mtime-ns"
_HEADERS_OF_OTHERS = (
    "CacheControl",
    "ContentDisposition",
    "ContentEncoding",
    "ContentLanguage",
    "ExpiresString",
    "WebsiteRedirectLocation",
)
_FURTHER_BYTES = 32 << 10
_MD5_TAG = re.compile("[0-9a-f]{32}")
_CREDENTIALS_REMEDY = "Check the AWS_ variables or the s3.credentials_block setting, and the bucket's policy."
_LASTING = {
    "ExpiredToken": "Renew the credentials.",
    "KeyTooLongError": "Shorten the name.",
    "RequestTimeTooSkewed": "Set this machine's clock.",
}


class _UnsupportedError(BlockedError):
    """The service does not know a condition that a request has."""


@dataclass(frozen=True, slots=True)
class S3Location(Location):
    """An object or a prefix in an S3 bucket. If it `only_creates`, no write at or below it replaces one."""

    bucket: str
    key: str
    access: S3Access = field(repr=False)
    only_creates: bool = field(default=False, repr=False, compare=False)

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}" if self.key else f"s3://{self.bucket}"

    @property
    def _prefix(self) -> str:
        return f"{self.key}/" if self.key else ""

    def _child(self, relative: str) -> "S3Location":
        return S3Location(self.bucket, self._prefix + relative, self.access, self.only_creates)

    @property
    def parent(self) -> "S3Location":
        return S3Location(self.bucket, self.key.rpartition("/")[0], self.access)

    @contextmanager
    def _client(self) -> Iterator["S3Client"]:
        from botocore import exceptions
        from urllib3.exceptions import HTTPError

        try:
            yield client_for(self.access)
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
        if code == "InvalidObjectState":
            return ArchivedError(
                f"S3 answered {code} for {self}.", "Restore it from its archive storage class."
            )
        if code in ("NotImplemented", "MalformedXML"):
            return _UnsupportedError(
                f"S3 answered {code} for {self}.", "Use an S3 service that has conditional writes."
            )
        if code in _LASTING:
            return BlockedError(f"S3 answered {code} for {self}.", _LASTING[code])
        if status == 404:
            return FileNotFoundError(errno.ENOENT, "No such object", str(self))
        if status == 412:
            return FileExistsError(errno.EEXIST, "The object exists", str(self))
        if status in (401, 403):
            return BlockedError(f"S3 refused access to {self} ({code}).", _CREDENTIALS_REMEDY)
        return StackroomError(f"S3 answered {code} for {self}.", "Run again once the service is well.")

    def _condition(self, mode: Write) -> dict[str, Any]:
        return {"IfNoneMatch": "*"} if mode is Write.CREATE or self.only_creates else {}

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

    def _pages(self, prefix: str, **options: Any) -> Iterator[Any]:
        with self._client() as client:
            pages = client.get_paginator("list_objects_v2")
            yield from pages.paginate(Bucket=self.bucket, Prefix=prefix, **options)

    def _listing(self, part: str, **options: Any) -> Iterator[Any]:
        return (item for page in self._pages(self._prefix, **options) for item in page.get(part, []))

    def folders(self) -> list[str]:
        names = (
            item["Prefix"][len(self._prefix) : -1] for item in self._listing("CommonPrefixes", Delimiter="/")
        )
        return sorted(set(names) - {"", ".", ".."})

    def folders_in_use(self) -> list[str]:
        paths = (item["Key"][len(self._prefix) :] for item in self._listing("Contents"))
        names = {path.partition("/")[0] for path in paths if "/" in path and not path.endswith("/")}
        return sorted(names - {"", ".", ".."})

    def is_empty(self) -> bool:
        return not self.is_folder()

    def _walk(
        self,
        keep: NameFilter | None,
        on_closed: OnClosed | None,
        on_records: OnRecords | None,
        on_passed_over: OnPassedOver | None,
    ) -> Iterator[Entry]:
        return self._entries(self._listing("Contents"), keep, on_records)

    def _entries(
        self, items: Iterable[Any], keep: NameFilter | None = None, on_records: OnRecords | None = None
    ) -> Iterator[Entry]:
        for item in items:
            relative = item["Key"][len(self._prefix) :]
            *folders, name = relative.split("/")
            if on_records and RECORDS in folders and (depth := folders.index(RECORDS)):
                on_records("/".join(folders[:depth]))
            # A key that ends in a slash is how consoles show an empty folder.
            if name and set(folders).isdisjoint(OUR_FOLDERS) and (keep is None or keep(name)):
                yield self._child(relative)._entry(relative, item)

    def _entry(self, relative: str, item: Mapping[str, Any]) -> Entry:
        time = _nanoseconds(item["LastModified"])
        return Entry(self, relative, item["Size"], time, time, item["ETag"])

    def walk_each(self, folders: Collection[str]) -> dict[str, list[Entry]]:
        places = {folder: self / folder for folder in folders}
        found = list_prefixes(self._pages, (place._prefix for place in places.values()))
        return {name: in_byte_order(place._entries(found[place._prefix])) for name, place in places.items()}

    def folders_in_each(self, folders: Collection[str]) -> dict[str, list[str]]:
        if len(folders) == 1:
            return Location.folders_in_each(self, folders)
        return {
            folder: sorted({file.relative.partition("/")[0] for file in files if "/" in file.relative})
            for some in batched(sorted(folders), _FOLDERS_LISTED_AT_ONCE)
            for folder, files in self.walk_each(some).items()
        }

    def stat_each(self, files: Collection[str]) -> dict[str, Entry]:
        if len(files) == 1:
            return Location.stat_each(self, files)  # AWS charges a twelfth as much for a HEAD
        places = {file: self / file for file in files}
        found = list_prefixes(self._pages, (place.key for place in places.values()))
        return {
            file: place._entry(place.name, item)
            for file, place in places.items()
            for item in found[place.key]
            if item["Key"] == place.key
        }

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
    def stream(self, start: int = 0, expected: int | None = None) -> Iterator[BinaryIO]:
        with closing(_Download(self, start, expected)) as download:
            yield io.BufferedReader(download, CHUNK_BYTES)

    def write(self, content: BinaryIO, mode: Write = Write.REPLACE, *, modified: int | None = None) -> None:
        if (size := content.seek(0, os.SEEK_END)) > LARGEST_OBJECT:
            raise BlockedError(f"{self} would be over 5 TiB.", "Keep files of that size on disk.")
        md5 = md5_of(content)
        content.seek(0)
        metadata = {_MD5: md5} | ({} if modified is None else {_MODIFIED: str(modified)})
        headers: dict[str, Any] = {"Metadata": metadata, "ContentType": content_type(self.key)}
        condition = self._condition(mode)
        with self._client() as client:
            if size > multipart.LARGEST_SINGLE_UPLOAD:
                multipart.upload(client, self.bucket, self.key, content, size, md5, headers, condition)
                return
            client.put_object(
                Bucket=self.bucket,
                Key=self.key,
                Body=content,
                ContentMD5=multipart.content_md5(md5),
                **headers,
                **condition,
            )

    def md5(self) -> str:
        # Ours alone proves nothing: another program can put other bytes under the metadata that it found.
        head = self._head() or {}
        ours, tag = _metadata(head).get(_MD5), head.get("ETag", "").strip('"')
        return tag if tag == ours else Location.md5(self)

    def stored_md5(self) -> str | None:
        head = self._head() or {}
        tag = head.get("ETag", "").strip('"')
        is_encrypted = "kms" in head.get("ServerSideEncryption", "") or "SSECustomerAlgorithm" in head
        return tag if _MD5_TAG.fullmatch(tag) and not is_encrypted else _metadata(head).get(_MD5)

    def is_served_as(self, name: str) -> bool:
        head = self._head() or {}
        has_others = any(map(head.get, _HEADERS_OF_OTHERS)) or _metadata(head).keys() - {_MD5, _MODIFIED}
        return head.get("ContentType") == content_type(name) and not has_others

    def delete(self) -> None:
        with self._client() as client:
            client.delete_object(Bucket=self.bucket, Key=self.key)

    def delete_tree(self) -> None:
        self._delete_objects([{"Key": item["Key"]} for item in self._listing("Contents")])

    def erase_tree(self) -> None:
        self._erase(self._prefix, lambda key: True)

    def erase(self) -> None:
        self._erase(self.key, self.key.__eq__)

    def _erase(self, prefix: str, is_meant: Callable[[str], bool]) -> None:
        with self._client() as client:
            pages = client.get_paginator("list_object_versions").paginate(Bucket=self.bucket, Prefix=prefix)
            listed: list[Any] = [
                one for page in pages for one in (*page.get("Versions", ()), *page.get("DeleteMarkers", ()))
            ]
        self._delete_objects(
            [{"Key": one["Key"], "VersionId": one["VersionId"]} for one in listed if is_meant(one["Key"])]
        )

    def delete_keys(self, files: Iterable["S3Location"]) -> None:
        """Delete objects of this bucket in one request, whatever they hold."""
        self._delete_objects([{"Key": file.key} for file in files])

    def delete_each(self, files: Sequence[Entry]) -> None:
        tags = {file.location.key: file.tag for file in files if isinstance(file.location, S3Location)}
        try:
            self._delete_objects([{"Key": key, "ETag": tag} for key, tag in tags.items()])
        except _UnsupportedError:
            self._delete_objects([{"Key": key} for key in tags])

    def _delete_objects(self, objects: Sequence[Any]) -> None:
        for some in batched(objects, _KEYS_PER_DELETE):
            with self._client() as client:
                reply = client.delete_objects(Bucket=self.bucket, Delete={"Objects": some, "Quiet": True})
            # A bulk delete answers 200 even when some keys were refused.
            for refusal in (one for one in reply.get("Errors", []) if one.get("Code") != "NoSuchKey"):
                key, code = refusal.get("Key"), refusal.get("Code")
                if code == "PreconditionFailed":
                    raise StackroomError(f"s3://{self.bucket}/{key} has changed, and was kept.", RUN_AGAIN)
                error = _UnsupportedError if code == "NotImplemented" else StackroomError
                raise error(f"S3 did not delete {key} ({code}).", _CREDENTIALS_REMEDY)

    def copy_from(self, source: Entry, mode: Write, modified: int | None = None) -> str | None:
        origin = source.location
        if not isinstance(origin, S3Location) or origin.access != self.access or source.size > LARGEST_COPY:
            return None
        headers = self._condition(mode)
        if modified is not None:
            # `md5` believes this only if the copy gets the same tag, which shows that it is an MD5.
            md5 = {_MD5: tag} if _MD5_TAG.fullmatch(tag := source.tag.strip('"')) else {}
            headers |= {"MetadataDirective": "REPLACE", "ContentType": content_type(self.key)}
            headers["Metadata"] = md5 | {_MODIFIED: str(modified)}
        try:
            with self._client() as client:
                reply = client.copy_object(
                    Bucket=self.bucket,
                    Key=self.key,
                    CopySource={"Bucket": origin.bucket, "Key": origin.key},
                    CopySourceIfMatch=source.tag,
                    **headers,
                )
        except (BlockedError, FileNotFoundError, FileExistsError):
            # Reading and writing either works, or fails with the name of the side that is at fault. A failed
            # condition may be either side's, or the service's mistake, as with an upload in one part.
            return None
        return reply["CopyObjectResult"]["ETag"].strip('"')

    def clone_to(self, target: Location) -> bool:
        if not isinstance(target, S3Location) or target.access != self.access:
            return False
        try:
            with target._client() as client:
                client.copy_object(
                    Bucket=target.bucket,
                    Key=target.key,
                    CopySource={"Bucket": self.bucket, "Key": self.key},
                    **target._condition(Write.REPLACE),
                )
        except _UnsupportedError:
            return False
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
    """An object's bytes, by ranges that double once the expected ones are read.

    It translates the faults of reading alone, and not those of whoever reads.
    """

    _body: "StreamingBody | None" = None

    def __init__(self, location: S3Location, start: int, expected: int | None) -> None:
        self._location, self._position, self._further = location, start, _FURTHER_BYTES
        self._ask(expected)

    def _ask(self, count: int | None) -> None:
        start, location = self._position, self._location
        last = start + count - 1 if count else ""
        part: dict[str, Any] = {"Range": f"bytes={start}-{last}"} if start or count else {}
        with location._client() as client:
            reply = client.get_object(Bucket=location.bucket, Key=location.key, **part)
        self._body, self._size = reply["Body"], int(reply.get("ContentRange", "0").rpartition("/")[2])

    def close(self) -> None:
        if self._body:
            self._body.close()
        super().close()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        assert self._body
        with self._location._client():
            data = self._body.read(len(buffer))
        if not data and self._position < self._size:
            self._ask(self._further)
            self._further *= 2
            return self.readinto(buffer)
        self._position += len(data)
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

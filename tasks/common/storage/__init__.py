"""One storage interface, with a backend for folders and one for S3."""

import os
import re

from tasks.common.errors import UsageError
from tasks.common.storage.base import Entry, Location, Write
from tasks.common.storage.local import LocalLocation
from tasks.common.storage.s3 import S3Location
from tasks.common.storage.s3_client import S3Access

__all__ = ["Entry", "LocalLocation", "Location", "S3Access", "S3Location", "Write", "is_s3", "locate"]


def is_s3(text: str) -> bool:
    """Return whether a location's name is an S3 address."""
    return text.lower().startswith("s3://")


def locate(text: str | os.PathLike[str], access: S3Access | None = None) -> Location:
    """The location that a user means by a path or by `s3://bucket/prefix`."""
    text = os.fspath(text)
    if is_s3(text):
        bucket, _, key = text[len("s3://") :].partition("/")
        if not re.fullmatch(r"[A-Za-z0-9._-]{3,255}", bucket):
            raise UsageError("An S3 location has no valid bucket name.", "Write it as s3://bucket/prefix.")
        return S3Location(bucket, key.strip("/"), access or S3Access())
    if not text.strip() or "\0" in text:
        raise UsageError("A location is empty.", "Give a path or s3://bucket/prefix.")
    if scheme := re.match(r"[A-Za-z][A-Za-z0-9+]+://|s3:/", text):
        raise UsageError(
            f"Locations that start with {scheme[0]} are not supported.", "Give a path or s3://bucket/prefix."
        )
    return LocalLocation(os.path.abspath(os.path.expanduser(text)))

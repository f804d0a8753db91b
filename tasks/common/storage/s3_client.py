"""How S3 is reached: the credentials, and boto3's client."""

import functools
import io
import json
import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from tasks.common.storage import multipart
from tasks.common.storage.base import md5_of

if TYPE_CHECKING:
    from boto3 import Session
    from mypy_boto3_s3 import S3Client

_CONNECTIONS = 1000
_building = threading.Lock()


@dataclass(frozen=True)
class S3Access:
    """How to reach S3. Whatever is left out comes from boto3's own chain, on each worker.

    `role` has the arguments of STS's AssumeRole, as JSON. Each process assumes it, and renews its keys.
    """

    endpoint_url: str | None = None
    region: str | None = None
    profile: str | None = None
    verify: bool | str | None = None
    key_id: str | None = field(default=None, repr=False)
    secret: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    role: str | None = field(default=None, repr=False)


def client_for(access: S3Access) -> "S3Client":
    """Return this process's client, which threads may share."""
    with _building:
        return _build_client(access)


@functools.lru_cache(maxsize=8)
def _build_client(access: S3Access) -> "S3Client":
    import boto3
    from botocore.config import Config

    session = boto3.Session(
        access.key_id, access.secret, access.token, access.region, profile_name=access.profile
    )
    if access.role:
        session = _in_role(session, json.loads(access.role))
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


def _in_role(own: "Session", arguments: dict[str, Any]) -> "Session":
    """Return a session whose keys are a role's, and are renewed before they expire."""
    import boto3
    import botocore.session
    from botocore.credentials import AssumeRoleCredentialFetcher, DeferredRefreshableCredentials
    from botocore.exceptions import NoCredentialsError

    if (credentials := own.get_credentials()) is None:
        raise NoCredentialsError
    make_client: Any = own.client
    fetcher = AssumeRoleCredentialFetcher(make_client, credentials, arguments.pop("RoleArn"), arguments)
    session: Any = botocore.session.Session()
    # botocore has no public way to give a session credentials that refresh.
    session._credentials = DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role")
    return boto3.Session(botocore_session=session, region_name=own.region_name)


def _add_md5(request: Any, **_: object) -> None:
    """Add the MD5 that older services demand with a list of keys to delete. boto3 sends only a CRC."""
    request.headers["Content-MD5"] = multipart.content_md5(md5_of(io.BytesIO(request.body)))

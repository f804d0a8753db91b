"""How to reach S3: boto3's own chain, or a prefect-aws block."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from tasks.common.errors import UsageError
from tasks.common.settings import S3Settings, Settings
from tasks.common.storage import Location, S3Access, is_s3, locate


def s3_access(settings: S3Settings) -> S3Access:
    if not settings.credentials_block:
        return S3Access(settings.endpoint_url, settings.region)
    block = _load_block(settings.credentials_block)
    session, client = block.get_boto3_session(), block.aws_client_parameters.get_params_override()
    endpoint, region = (
        settings.endpoint_url or client.get("endpoint_url"),
        settings.region or block.region_name,
    )
    credentials = session.get_credentials()
    if credentials is None or credentials.method != "explicit":
        # Each worker finds and renews these for itself.
        return S3Access(endpoint, region, getattr(block, "profile_name", None), client.get("verify"))
    keys = credentials.get_frozen_credentials()
    return S3Access(
        endpoint, region, None, client.get("verify"), keys.access_key, keys.secret_key, keys.token
    )


def locator(settings: Settings) -> Callable[[str], Location]:
    """Gives locations outside a run. S3's credentials are looked up only if they are needed."""
    access = cache(partial(s3_access, settings.s3))
    return lambda text: locate(text, access() if is_s3(text) else None)


def _load_block(name: str) -> Any:
    from prefect_aws import AwsCredentials, MinIOCredentials

    from flows.runtime.recording import api_url

    if not api_url():
        raise UsageError(
            "The setting s3.credentials_block needs a Prefect API, where blocks are kept.",
            "Set PREFECT_API_URL, or use the AWS_ variables instead.",
        )
    kind, _, block_name = name.rpartition("/")
    try:
        return (MinIOCredentials if kind == "minio-credentials" else AwsCredentials).load(block_name)
    except ValueError:
        raise UsageError(
            f"Prefect has no credentials block {name}.",
            "Give the name of an AWS Credentials block, or minio-credentials/NAME.",
        ) from None

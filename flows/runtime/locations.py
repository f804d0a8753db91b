"""Turns the names of folders into locations, on disk or on S3, and checks a run's inputs and outputs."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

from flows.runtime.orchestration import engine
from tasks.common.errors import StackroomError, UsageError
from tasks.common.settings import S3Settings
from tasks.common.storage import LocalLocation, Location, S3Access, is_s3, locate
from tasks.common.summary import Summary


class Locator:
    """Called with a path or an s3:// address, it gives the location. `on_s3` is called for each address."""

    def __init__(self, settings: S3Settings, on_s3: Callable[[], None] = lambda: None) -> None:
        self._settings, self._on_s3 = settings, on_s3

    def __call__(self, text: str) -> Location:
        if not is_s3(text):
            return locate(text)
        self._on_s3()
        return locate(text, self.s3_access)

    @cached_property
    def s3_access(self) -> S3Access:
        """How to reach S3: by boto3's own chain of credentials, or by a prefect-aws block."""
        settings = self._settings
        if not settings.credentials_block:
            return S3Access(settings.endpoint_url, settings.region)
        block = _load_block(settings.credentials_block)
        client, role = block.aws_client_parameters.get_params_override(), _role_of(block)
        # With the role, the session would have keys that last an hour. Each process assumes it for itself.
        session = (block.model_copy(update={"assume_role_arn": None}) if role else block).get_boto3_session()
        endpoint = settings.endpoint_url or client.get("endpoint_url")
        access = S3Access(
            endpoint, settings.region or block.region_name, None, client.get("verify"), role=role
        )
        credentials = session.get_credentials()
        if credentials is None or credentials.method != "explicit":
            # Each worker finds and renews these for itself.
            return replace(access, profile=getattr(block, "profile_name", None))
        keys = credentials.get_frozen_credentials()
        return replace(access, key_id=keys.access_key, secret=keys.secret_key, token=keys.token)


def _role_of(block: Any) -> str | None:
    """Return the arguments with which a block assumes a role, as JSON, if it does."""
    if not getattr(block, "assume_role_arn", None):
        return None
    arguments = block.assume_role_kwargs.get_params_override()
    if "SerialNumber" in arguments:
        raise UsageError(
            "The credentials block assumes its role with an MFA code, which works only once.",
            "Use a role that needs no MFA.",
        )
    return json.dumps({"RoleArn": block.assume_role_arn, **arguments})


def _load_block(name: str) -> Any:
    from prefect_aws import AwsCredentials, MinIOCredentials

    if not engine().api_url():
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


def source_folder(summary: Summary, location: Location) -> Location:
    """Return a folder to read, if it is there. On S3 a move leaves an empty prefix, so that is a note."""
    if not _is_folder(location):
        if isinstance(location, LocalLocation):
            raise UsageError(f"There is no folder {location}.", "Check its name, and that it is mounted.")
        summary.notes.append(f"There is nothing under {location}.")
    return location


def prepare_outputs(summary: Summary, *roots: Location, create: bool) -> None:
    """Make the output folders that are missing, or refuse if that is not allowed. A dry run makes none."""
    missing = [root for root in roots if not _is_folder(root) and isinstance(root, LocalLocation)]
    for root in missing:
        if root.exists():
            raise UsageError(f"{root} is a file.", "Give a folder.")
        if not create:
            raise UsageError(f"There is no folder {root}.", "Create it, or allow that (-c or --create).")
    if not summary.dry_run:
        for root in missing:
            root.make_folder()


def _is_folder(location: Location) -> bool:
    try:
        return location.is_folder()
    except StackroomError as error:
        # A missing bucket or refused credentials are a wrong setting; an outage is not.
        raise error if error.worth_retrying else UsageError(error.message, error.remedy) from None

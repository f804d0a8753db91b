"""The `[preservation]` table."""

from typing import Annotated

from pydantic import AfterValidator, ByteSize, Field

from tasks.common.antivirus import checked_address
from tasks.common.settings import PipelineSettings
from tasks.common.settings.section import LONGEST_SECONDS, Names

MOST_REPLICAS = 16


class PreservationSettings(PipelineSettings):
    """The replicas, the audit's schedule and budget, and the virus scanner."""

    table = "preservation"

    replicas: Names = Field(default=[], max_length=MOST_REPLICAS)
    copy_interval_seconds: float = Field(default=300, ge=10, le=LONGEST_SECONDS)
    audit_interval_seconds: float = Field(default=3600, ge=10, le=LONGEST_SECONDS)
    audit_seconds: float = Field(default=1800, gt=0, le=LONGEST_SECONDS)
    audit_bytes: ByteSize | None = Field(default=None, gt=0)
    clamd: Annotated[str, AfterValidator(checked_address)] | None = None

"""The `[desk]` table."""

from ipaddress import ip_network
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from tasks.common.settings.section import Names, Section

_SHORTEST_PASSWORD = 12


def _networks(texts: list[str]) -> list[str]:
    return [str(ip_network(text, strict=False)) for text in texts]


class DeskSettings(Section):
    """Where the desk listens, and who may use it."""

    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8040, ge=0, le=65_535)
    names: Names = []
    passwords: dict[str, Annotated[SecretStr, Field(min_length=_SHORTEST_PASSWORD)]] = {}
    session_hours: float = Field(default=8, gt=0, le=24 * 366)
    readers: Names = []
    user_header: str | None = Field(default=None, pattern=r"^[A-Za-z0-9-]+$")
    proxies: Annotated[Names, AfterValidator(_networks)] = []
    sign_out_url: str | None = Field(default=None, pattern=r"^(https?://|/)[^\s@]+$")
    prefect_url: str | None = Field(default=None, pattern=r"^https?://[^\s@]+$")

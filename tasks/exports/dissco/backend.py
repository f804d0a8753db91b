"""Tells DiSSCo's exporter backend how a job stands."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote_plus

import httpx

from tasks.common.errors import BlockedError, StackroomError
from tasks.exports.dissco.variables import JobVariables

_OAUTH = "spring.security.oauth2.client"
_SECONDS = 30


@dataclass(frozen=True)
class Backend:
    """DiSSCo's exporter backend, as one job reaches it."""

    job_id: str
    url: str
    token_url: str
    grant: str
    client: tuple[str, str] = field(repr=False)

    @classmethod
    def of(cls, given: JobVariables) -> "Backend":
        """Return the backend that the job's variables name."""
        # RFC 6749, 2.3.1: both are form-encoded before they go into the header.
        name, secret = (
            quote_plus(given.required(f"{_OAUTH}.registration.dissco.client-{part}"))
            for part in ("id", "secret")
        )
        return cls(
            given.job_id,
            given.required("endpoint.backend").rstrip("/"),
            given.required(f"{_OAUTH}.provider.dissco.token-uri"),
            given.get(f"{_OAUTH}.registration.dissco.authorization-grant-type") or "client_credentials",
            (name, secret),
        )

    def running(self) -> None:
        """Report that the job has started."""
        self._call(f"{self.job_id}/running")

    def failed(self) -> None:
        """Report that the job has failed."""
        self._call(f"{self.job_id}/failed")

    def completed(self, link: str | None) -> None:
        """Report that the job is done, with the link to its file if any record matched."""
        self._call("completed", {"id": self.job_id, "downloadLink": link})

    def _call(self, path: str, body: object = None) -> None:
        """Post to the backend, with a new token each time, since a job outlasts one."""
        reply = _post("The token endpoint", self.token_url, auth=self.client, data={"grant_type": self.grant})
        try:
            token = reply.json()["access_token"]
        except (ValueError, KeyError, TypeError):
            raise BlockedError("The token endpoint gave no token.", "Check the variable token-uri.") from None
        _post("The backend", f"{self.url}/{path}", headers={"Authorization": f"Bearer {token}"}, json=body)


def _post(who: str, url: str, **request: Any) -> httpx.Response:
    remedy = "Check its address, that it is up, and the client's id and secret."
    try:
        reply = httpx.post(url, timeout=_SECONDS, **request)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise StackroomError(f"{who} cannot be reached ({type(error).__name__}).", remedy) from None
    if not reply.is_success:
        may_pass = reply.is_server_error or reply.status_code in (408, 429)
        raise (StackroomError if may_pass else BlockedError)(
            f"{who} answered {reply.status_code} to {reply.url.path}.", remedy
        )
    return reply

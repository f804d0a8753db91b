"""Stands in for DiSSCo's exporter backend and its token endpoint."""

import base64
import json
import uuid
from contextlib import contextmanager

from tests.support.search import Handler, serving

SPECIMENS = "https://doi.org/21.T11148/894b1e6cad57e921764e"
MEDIA = "https://doi.org/21.T11148/bbad8c4e101e8af01115"
_BASE = "/api/data-export/v1/internal"


class Backend:
    """Each token works once. `refused` names the calls that get a 400."""

    def __init__(self):
        self.job, self.calls, self.refused, self._tokens = str(uuid.uuid4()), [], set(), set()

    @contextmanager
    def started(self):
        backend = self

        class Answer(Handler):
            def respond(self):
                self.answer(*backend._answer(self.path, self.headers["Authorization"], self.body()))

        with serving(Answer) as self.url:
            yield self

    def _answer(self, path, authorization, body):
        if path == "/token":
            client = f"Basic {base64.b64encode(b'exporter:s%26cret').decode()}"
            if (authorization, body) != (client, b"grant_type=client_credentials"):
                return 401, b"{}"
            self._tokens.add(f"Bearer {(token := uuid.uuid4().hex)}")
            return 200, json.dumps({"access_token": token, "expires_in": 1}).encode()
        if authorization not in self._tokens:
            return 401, b""
        self._tokens.remove(authorization)
        name = path.removeprefix(f"{_BASE}/").removeprefix(f"{self.job}/")
        self.calls.append((name, json.loads(body)) if body else name)
        return 400 if name in self.refused else 204, b""

    def variables(self, search_url, s3_endpoint, bucket, scratch):
        host, _, port = search_url.removeprefix("http://").partition(":")
        client = "spring.security.oauth2.client"
        return {
            "spring.profiles.active": "dwc_dp",
            "job.job-id": self.job,
            "job.input-fields": "",
            "job.input-values": "",
            "job.target-type": SPECIMENS,
            "job.is-source-system-job": "false",
            "index.temp-file-location": f"{scratch}/tmp.csv.gz",
            "elasticsearch.hostname": host,
            "elasticsearch.port": port,
            "s3.bucket-name": bucket,
            "s3.access-key": "test-key",
            "s3.access-secret": "test-secret",
            "s3.endpoint": s3_endpoint,
            "endpoint.backend": self.url + _BASE,
            f"{client}.provider.dissco.token-uri": f"{self.url}/token",
            f"{client}.registration.dissco.client-id": "exporter",
            f"{client}.registration.dissco.client-secret": "s&cret",
            f"{client}.registration.dissco.authorization-grant-type": "client_credentials",
        }

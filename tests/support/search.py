"""OpenSearch, behind a proxy that lets Elasticsearch's client accept it and that can spoil its answers."""

import json
import os
import shutil
import tempfile
import threading
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path

import httpx

from flows.runtime.server import free_port
from tests.support import SHARED
from tests.support.servers import QUICK_JAVA, program, running, wait_until

_NOBODY = 65_534


@contextmanager
def opensearch(java_options=f"-Xms512m -Xmx512m {QUICK_JAVA}"):
    """It writes where it is installed, so it runs from a copy; and it refuses to run as root."""
    prefix, port = Path(program("opensearch")).parent.parent, free_port()
    with tempfile.TemporaryDirectory(prefix="stackroom-opensearch-") as name:
        folder, become = Path(name), []
        shutil.copytree(prefix / "libexec/opensearch", folder, dirs_exist_ok=True)
        (folder / "plugins").mkdir(exist_ok=True)
        java = prefix / "lib/jvm"
        if os.geteuid() == 0:
            if not all(parent.stat().st_mode & 1 for parent in java.parents):
                java = shutil.copytree(java, folder / "jvm", ignore_dangling_symlinks=True)
            for path in (folder, *folder.rglob("*")):
                os.chown(path, _NOBODY, _NOBODY, follow_symlinks=False)
            become = [program("setpriv"), f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"]
        settings = ["discovery.type=single-node", "network.host=127.0.0.1", f"http.port={port}"]
        settings += [
            f"transport.port={free_port()}",
            "cluster.routing.allocation.disk.threshold_enabled=false",
        ]
        command = [*become, folder / "bin/opensearch", *(f"-E{setting}" for setting in settings)]
        environment = {"OPENSEARCH_JAVA_HOME": str(java), "OPENSEARCH_JAVA_OPTS": java_options}
        url = f"http://127.0.0.1:{port}"

        def answers():
            assert server.poll() is None, (folder / "output.log").read_text()
            with suppress(httpx.HTTPError):
                return httpx.get(f"{url}/_cluster/health?wait_for_status=yellow").is_success

        with running(command, folder, env=os.environ | environment) as server:
            wait_until(answers, 300)
            yield url


def new_index(url, kind, documents, **mapping):
    """With DiSSCo's own settings and mapping. `documents` yields pairs of an id and its JSON."""
    name = f"{kind}-{uuid.uuid4().hex[:8]}"
    schema = json.loads((SHARED / f"exports/schemas/elasticsearch/{kind}.json").read_text())
    schema["settings"]["index"] |= {"number_of_replicas": 0, "refresh_interval": -1}
    schema["mappings"] |= mapping
    with httpx.Client(base_url=f"{url}/{name}", timeout=600) as client:
        client.put("", json=schema).raise_for_status()
        while some := list(islice(documents, 500)):
            lines = (f"{json.dumps({'index': {'_id': key}})}\n{text}\n" for key, text in some)
            reply = client.post(
                "_bulk", content="".join(lines), headers={"Content-Type": "application/x-ndjson"}
            )
            assert not reply.json()["errors"], reply.text[:2000]
        client.post("_refresh").raise_for_status()
    return name


def open_scrolls(url):
    nodes = httpx.get(f"{url}/_nodes/stats/indices/search").json()["nodes"].values()
    return sum(node["indices"]["search"]["scroll_current"] for node in nodes)


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.respond()

    do_GET = do_DELETE = do_POST  # noqa: N815

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def answer(self, status, content=b"", **headers):
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class Proxy:
    """`spoil` may change a path's decoded answer, or return a status to answer with."""

    def __init__(self, upstream):
        self.upstream, self.requests, self.spoil, self.authorization = upstream, [], None, None

    @contextmanager
    def started(self):
        proxy = self

        class Forward(Handler):
            def respond(self):
                status, content = proxy._forward(client, self.command, self.path, self.body(), self.headers)
                self.answer(status, content, **{"X-Elastic-Product": "Elasticsearch"})

        with httpx.Client(base_url=self.upstream, timeout=600) as client, serving(Forward) as self.url:
            yield self

    def _forward(self, client, method, path, body, headers):
        if self.authorization not in (None, headers["Authorization"]):
            return 401, b'{"error": "missing authentication credentials"}'
        self.requests.append((path, json.loads(body or "null")))
        plain = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        reply = client.request(method, path, content=body, headers=plain)
        if not (self.spoil and method != "DELETE"):
            return reply.status_code, reply.content
        answer = reply.json()
        return self.spoil(path, answer) or reply.status_code, json.dumps(answer).encode()

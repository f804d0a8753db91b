"""A real Kubernetes API server with no nodes, and the chart's manifests."""

import os
import secrets
import subprocess
from contextlib import contextmanager

import yaml

from flows.runtime.server import free_port
from tests.support import PROJECT
from tests.support.servers import program, running, wait_until

CHART = PROJECT / "helm"


def tool(name, *arguments, given=None, status=0, **environment):
    """Any warning, such as one of Pod Security, fails the test."""
    command = [program(name), *map(str, arguments)]
    done = subprocess.run(command, input=given, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert status or "warn" not in done.stderr.lower(), done.stderr
    return done.stderr if status else done.stdout


def objects(text):
    return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(text) if one}


def rendered(*arguments, given=None):
    return objects(
        tool("helm", "template", "stackroom", CHART, *arguments, given=given, KUBECONFIG=os.devnull)
    )


def pod_of(found):
    return found["spec"] if found["kind"] == "Pod" else found["spec"]["template"]["spec"]


@contextmanager
def api_server(folder):
    """Yields the path of its kubeconfig."""
    token, port = secrets.token_hex(), free_port()
    etcd, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    key, config = folder / "accounts.key", folder / "kubeconfig"
    subprocess.run([program("openssl"), "genrsa", "-out", key], check=True, capture_output=True)
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters")
    cluster = {
        "server": f"https://127.0.0.1:{port}",
        "certificate-authority": f"{folder}/certs/apiserver.crt",
    }
    described = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    config.write_text(
        yaml.dump({"apiVersion": "v1", "kind": "Config", "current-context": "test", **described})
    )
    config.chmod(0o600)
    store = [program("etcd"), "--unsafe-no-fsync", f"--listen-peer-urls={peers}"]
    store += [f"--{use}-client-urls={etcd}" for use in ("listen", "advertise")]
    flags = {
        "etcd-servers": etcd,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "cert-dir": folder / "certs",
        "token-auth-file": folder / "tokens.csv",
        "authorization-mode": "RBAC",
        "service-cluster-ip-range": "10.96.0.0/24",
        "service-account-issuer": "https://localhost",
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
    }
    command = [program("kube-apiserver"), *(f"--{name}={value}" for name, value in flags.items())]

    def is_ready():
        assert server.poll() is None, (folder / "api/output.log").read_text()
        asked = [program("kubectl"), f"--kubeconfig={config}", "get", "--raw=/readyz"]
        return subprocess.run(asked, capture_output=True).returncode == 0

    with running(store, folder / "etcd"), running(command, folder / "api") as server:
        wait_until(is_ready)
        yield config

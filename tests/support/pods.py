"""Starts rendered manifests as real containers under podman, and does for them what a kubelet would."""

import base64
import copy
import json
import socket
import subprocess
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import httpx
import yaml

from tests.support import PROJECT
from tests.support.kubernetes import pod_of
from tests.support.servers import wait_until


def podman(*arguments, given=None, check=True):
    command = [PROJECT / ".ci/podman", *map(str, arguments)]
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


class Pods(ExitStack):
    """Podman has no Services, so all pods share this process's network, where their names mean loopback.

    `claims` has the folders that stand for PersistentVolumeClaims which the manifests do not make.
    """

    def __init__(self, manifests, secrets, claims, logs):
        super().__init__()
        self._manifests, self._claims, self._logs = manifests, claims, logs
        self._remove_everything()
        self.callback(self._remove_everything)
        services = [name for kind, name in manifests if kind == "Service"]
        (logs / "hosts").write_text(f"127.0.0.1 localhost {socket.gethostname()} {' '.join(services)}\n")
        for name, values in secrets.items():
            data = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
            # Podman 4.3 cannot make variables of a Secret that it was given as a manifest.
            podman("secret", "create", name, "-", given=json.dumps(data))
        for (kind, _), found in manifests.items():
            if kind == "PersistentVolumeClaim":
                self._play(found)

    def start(self, *names):
        """Start Deployments, and return once each passes its three probes."""
        for name in names:
            self._create("Deployment", name)
        self._wait_for_probes(names)

    def _wait_for_probes(self, names):
        for name in names:
            for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
                wait_until(lambda name=name, probe=probe: self._passes(name, probe), 600)

    def replace(self, *names, at_once=False):
        """Replace pods as an upgrade does, and return the old ones' exit statuses.

        All get SIGTERM together, and SIGKILL after their grace period. Each is started anew once it is gone.
        """

        def replace_one(name):
            grace = self._pod("Deployment", name).get("terminationGracePeriodSeconds", 30)
            podman("stop", f"--time={0 if at_once else grace}", self._container(name))
            with one_at_a_time:
                status = self._finish(name)
                self._create("Deployment", name)
            return status

        one_at_a_time = threading.Lock()
        with ThreadPoolExecutor(len(names)) as threads:
            statuses = dict(zip(names, threads.map(replace_one, names), strict=True))
        self._wait_for_probes(names)
        return statuses

    def run(self, kind, name):
        """Run a Job or a Pod to its end, and return what it printed."""
        self._create(kind, name)
        podman("wait", self._container(name))
        printed = self.log(name)
        assert self._finish(name) == 0, printed
        return printed

    def execute(self, name, *command, check=True):
        return podman("exec", self._container(name), *command, check=check)

    @contextmanager
    def frozen(self, name):
        podman("pause", self._container(name))
        yield
        podman("unpause", self._container(name))

    def log(self, name):
        done = podman("logs", self._container(name))
        return done.stdout + done.stderr

    def _pod(self, kind, name):
        return pod_of(self._manifests[kind, f"stackroom-{name}"])

    def _container(self, name):
        listed = podman("ps", "--all", "--format={{.Names}}", f"--filter=name=^stackroom-{name}-")
        [container] = listed.stdout.split()
        return container

    def _create(self, kind, name):
        pod = copy.deepcopy(self._pod(kind, name))
        pod["hostNetwork"] = True
        # Podman shares an emptyDir among all pods that give it the same name.
        suffix = uuid.uuid4().hex
        mounts = [mount for container in pod["containers"] for mount in container["volumeMounts"]]
        for named in (*pod["volumes"], *mounts):
            named["name"] += f"-{suffix}"
        for volume in pod["volumes"]:
            # Podman would give the root of a volume of its own to the container's user.
            if volume.get("persistentVolumeClaim", {}).get("claimName") in self._claims:
                volume["hostPath"] = {
                    "path": str(self._claims[volume.pop("persistentVolumeClaim")["claimName"]])
                }
        pod["volumes"].append({"name": "hosts", "hostPath": {"path": str(self._logs / "hosts")}})
        for container in pod["containers"]:
            container.pop("ports", None)  # podman would take them as ports to forward
            container["volumeMounts"].append({"name": "hosts", "mountPath": "/etc/hosts", "readOnly": True})
        metadata = {"name": f"stackroom-{name}"}
        if kind == "Deployment":
            found = copy.deepcopy(self._manifests[kind, metadata["name"]])
            found["spec"]["replicas"], found["spec"]["template"]["spec"] = 1, pod
        else:  # podman 4.3 has no Jobs
            found = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod}
            pod["restartPolicy"] = "Never"
        self._play(*(one for (kind, _), one in self._manifests.items() if kind == "ConfigMap"), found)

    def _play(self, *objects):
        podman("kube", "play", "--quiet", "-", given=yaml.dump_all(objects))

    def _passes(self, name, kind):
        """Podman runs probes only under systemd, and only those for liveness."""
        time.sleep(1)
        [container] = self._pod("Deployment", name)["containers"]
        probe, ports = container[kind], {one["name"]: one["containerPort"] for one in container["ports"]}
        if "exec" in probe:
            return self.execute(name, *probe["exec"]["command"], check=False).returncode == 0
        with suppress(httpx.HTTPError):
            url = f"http://127.0.0.1:{ports[probe['httpGet']['port']]}{probe['httpGet']['path']}"
            return httpx.get(url, timeout=probe["timeoutSeconds"], trust_env=False).is_success

    def _finish(self, name):
        with (self._logs / f"{name}.log").open("a") as log:
            log.write(self.log(name))
        shown = podman("inspect", "--format={{.State.ExitCode}} {{.Pod}}", self._container(name))
        status, pod = shown.stdout.split()
        podman("pod", "rm", "--force", "--time=0", pod)
        return int(status)

    def _remove_everything(self):
        """The store is this project's own, so all that it holds but images is from here."""
        for container in podman(
            "ps", "--all", "--format={{.Names}}", "--filter=name=^stackroom-"
        ).stdout.split():
            done = podman("logs", container)
            (self._logs / f"{container}.log").write_text(done.stdout + done.stderr)
        podman("pod", "rm", "--all", "--force", "--time=0")
        podman("volume", "rm", "--all", "--force")
        podman("secret", "rm", "--all")

"""Starts the containers of rendered manifests as local processes, each with folders of its own."""

import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from tests.support import PROJECT
from tests.support.kubernetes import pod_of
from tests.support.prefect_api import api_client
from tests.support.servers import running, wait_until


class Rehearsal(ExitStack):
    """Only what a cluster would supply is changed: mount paths, and addresses, which become loopback."""

    def __init__(self, manifests, secrets, folder):
        super().__init__()
        self.manifests, self.secrets, self.folder = manifests, secrets, folder

    def start(self, name):
        """Returns once its probe passes."""
        container, command, environment, folder = self._prepare("Deployment", name)
        process = self.enter_context(running(command, folder, env=environment))
        probe, ports = (
            container["readinessProbe"],
            {one["name"]: one["containerPort"] for one in container["ports"]},
        )

        def is_ready():
            assert process.poll() is None, self.log(name)
            if "exec" in probe:
                time.sleep(1)
                return not subprocess.run(
                    probe["exec"]["command"], env=environment, capture_output=True
                ).returncode
            asked = probe["httpGet"]
            with suppress(httpx.HTTPError), api_client(f"http://127.0.0.1:{ports[asked['port']]}") as client:
                return client.get(asked["path"]).is_success

        wait_until(is_ready, 300)

    def run(self, kind, name):
        _, command, environment, folder = self._prepare(kind, name)
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def log(self, name):
        return (self.folder / f"stackroom-{name}/scratch/output.log").read_text()[-5000:]

    def _prepare(self, kind, name):
        pod = pod_of(self.manifests[kind, name := f"stackroom-{name}"])
        [container], volumes = pod["containers"], {volume["name"]: volume for volume in pod["volumes"]}
        mounts = {
            one["mountPath"]: self._mount(name, volumes[one["name"]]) for one in container["volumeMounts"]
        }
        hosts = ["0.0.0.0", *(service for kind, service in self.manifests if kind == "Service")]

        def local(text):
            text = re.sub("|".join(map(re.escape, hosts)), "127.0.0.1", text)
            return re.sub(f"^({'|'.join(mounts)})", lambda path: str(mounts[path[0]]), text)

        environment = {key: local(value) for key, value in self._variables(container)}
        environment |= {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
            "PYTHONPATH": str(PROJECT),
            "TMPDIR": local("/tmp"),
        }
        return container, [*map(local, container["command"])], environment, mounts[container["workingDir"]]

    def _mount(self, pod, volume):
        folder = self.folder / pod / volume["name"]
        folder.mkdir(parents=True, exist_ok=True)
        if "configMap" in volume:
            for name, text in self.manifests["ConfigMap", volume["configMap"]["name"]]["data"].items():
                (folder / name).write_text(text)
        return folder

    def _variables(self, container):
        for source in container.get("envFrom", []):
            if "secretRef" in source:
                yield from self.secrets[source["secretRef"]["name"]].items()
            else:
                yield from self.manifests["ConfigMap", source["configMapRef"]["name"]]["data"].items()
        for variable in container["env"]:
            if "value" in variable:
                yield variable["name"], variable["value"]
            elif (named := variable["valueFrom"]["secretKeyRef"])["key"] in self.secrets[named["name"]]:
                yield variable["name"], self.secrets[named["name"]][named["key"]]
            else:
                assert named.get("optional"), named

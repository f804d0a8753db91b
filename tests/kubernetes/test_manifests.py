"""The chart and the overlays, given to a real API server under the restricted Pod Security level."""

import json
import os
import subprocess
import sys
import uuid
from importlib.metadata import distribution
from pathlib import Path

import pytest
import yaml

from flows.pipelines import load_settings
from tests.support import PROJECT
from tests.support.kubernetes import CHART, api_server, objects, pod_of, rendered, tool
from tests.support.servers import program, running, wait_until

OPERATOR = distribution("dask-kubernetes").locate_file("dask_kubernetes/operator/deployment/helm")
VALUES = sorted(CHART.glob("values*.yaml"))
AUTOSCALING = f"--values={CHART / 'values-autoscaling.yaml'}"


def loaded(settings_file):
    Path("stackroom.toml").write_text(settings_file)
    return load_settings()


@pytest.fixture(scope="module")
def kubeconfig(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("kubernetes")) as config:
        definitions = OPERATOR / "dask-kubernetes-operator/crds"
        # The operator's own definitions draw warnings.
        create = [program("kubectl"), f"--kubeconfig={config}", "create", f"--filename={definitions}"]
        subprocess.run(create, check=True, capture_output=True)
        tool("kubectl", "wait", "--for=condition=established", "crd", "--all", KUBECONFIG=str(config))
        yield config


@pytest.fixture
def namespace(kubeconfig, monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    for name in ("KUBECACHEDIR", "HELM_CACHE_HOME", "HELM_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    name = f"test-{uuid.uuid4().hex[:8]}"
    text = (PROJECT / "k8s/overlays/site/namespace.yaml").read_text().replace("stackroom", name)
    tool("kubectl", "create", "--filename=-", given=text)
    return f"--namespace={name}"


def held(namespace, kind):
    return json.loads(tool("kubectl", "get", kind, namespace, "--output=json"))["items"]


@pytest.mark.parametrize("values", VALUES, ids=lambda path: path.stem)
def test_the_chart_installs_and_upgrades_with_no_warning(namespace, values):
    tool("helm", "install", "stackroom", CHART, f"--values={values}", namespace)
    passwords = [one["data"] for one in held(namespace, "secrets") if "trial" in one["metadata"]["name"]]
    changes = "--set=image.tag=next", "--set=settings.lease_seconds=90"
    tool("helm", "upgrade", "stackroom", CHART, f"--values={values}", *changes, namespace)
    assert [
        one["data"] for one in held(namespace, "secrets") if "trial" in one["metadata"]["name"]
    ] == passwords
    assert {job["metadata"]["name"] for job in held(namespace, "jobs")} >= {
        "stackroom-migrate-2",
        "stackroom-deploy-2",
    }
    hooks = tool("helm", "get", "hooks", "stackroom", namespace)
    tool("kubectl", "create", "--filename=-", "--dry-run=server", namespace, given=hooks)
    [settings] = [one["data"] for one in held(namespace, "configmaps") if "stackroom.toml" in one["data"]]
    assert loaded(settings["stackroom.toml"]).lease_seconds == 90


def test_the_server_does_warn_of_a_pod_that_is_not_restricted(namespace):
    with pytest.raises(AssertionError, match="PodSecurity"):
        tool("helm", "install", "stackroom", CHART, "--set=podSecurityContext.runAsUser=0", namespace)


def test_a_misspelt_value_is_refused():
    arguments = "template", CHART, "--set=dask.workers.replica=3"
    assert "replica" in tool("helm", *arguments, status=1, KUBECONFIG=os.devnull)


def test_a_replica_that_would_go_with_its_pod_is_refused():
    arguments = "template", CHART, "--set=settings.preservation.replicas={/tmp/replica}"
    assert "would go with its pod" in tool("helm", *arguments, status=1, KUBECONFIG=os.devnull)


def is_selected(selector, labels):
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        (labels.get(rule["key"]) in rule["values"]) == (rule["operator"] == "In")
        for rule in selector.get("matchExpressions", [])
    )


def test_by_default_only_prefect_is_open_and_it_asks_for_a_password():
    found = rendered()
    [policy] = [one["spec"] for (kind, _), one in found.items() if kind == "NetworkPolicy"]
    pods = {name: one["spec"]["template"] for (kind, name), one in found.items() if kind == "Deployment"}
    closed = [
        name for name, pod in pods.items() if is_selected(policy["podSelector"], pod["metadata"]["labels"])
    ]
    assert pods.keys() - closed == {"stackroom-prefect-server"}
    [[peer]] = [rule["from"] for rule in policy["ingress"]]
    assert all(is_selected(peer["podSelector"], pod["metadata"]["labels"]) for pod in pods.values())
    assert (list(peer), is_selected(peer["podSelector"], {})) == (["podSelector"], False)
    variables = {one["name"]: one for one in pods["stackroom-prefect-server"]["spec"]["containers"][0]["env"]}
    assert "optional" not in variables["PREFECT_SERVER_API_AUTH_STRING"]["valueFrom"]["secretKeyRef"]
    assert "--host=127.0.0.1" in pods["stackroom-desk"]["spec"]["containers"][0]["command"]
    assert not any(pod["spec"]["automountServiceAccountToken"] for pod in pods.values())


@pytest.mark.parametrize("values", [[], [AUTOSCALING]], ids=["plain", "autoscaling"])
def test_the_kubelet_is_given_no_cause_to_alter_a_share(values):
    folders = [
        {"claimName": "ftp", "mountPath": "/mnt/ftp", "readOnly": True},
        {"claimName": "ready", "mountPath": "/mnt/ready"},
    ]
    given = yaml.dump({"folders": folders, "podSecurityContext": {"supplementalGroups": [2000]}})
    found = rendered("--values=-", *values, given=given).values()
    pods = [pod_of(one) for one in found if one["kind"] in ("Deployment", "Job", "Pod")]
    pods += [one["spec"]["worker"]["spec"] for one in found if one["kind"] == "DaskCluster"]
    with_shares = [pod for pod in pods if "folder-0" in [volume["name"] for volume in pod["volumes"]]]
    assert len(with_shares) == 6
    for pod in with_shares:
        assert pod["securityContext"] == {
            "runAsUser": 10001,
            "runAsGroup": 10001,
            "supplementalGroups": [2000, 10001],
        }
        claims = [one["persistentVolumeClaim"] for one in pod["volumes"] if "persistentVolumeClaim" in one]
        assert claims == [{"claimName": "ftp", "readOnly": True}, {"claimName": "ready", "readOnly": False}]
    assert all(pod["securityContext"]["fsGroup"] == 10001 for pod in pods if pod not in with_shares)


def test_the_dask_operator_makes_pods_that_the_policy_covers(namespace, tmp_path):
    tool("helm", "install", "stackroom", CHART, AUTOSCALING, namespace)
    [policy] = [one for one in held(namespace, "networkpolicies") if "inside" in one["metadata"]["name"]]
    # With no pod to ask, the autoscaler would look for the scheduler on the network.
    tool("kubectl", "delete", "daskautoscalers", "--all", namespace)
    module = "--module=dask_kubernetes.operator.controller"
    with running(
        [sys.executable, "-m", "kopf", "run", module, "--standalone", namespace], tmp_path / "operator"
    ):
        wait_until(
            lambda: sum("dask" in one["metadata"]["name"] for one in held(namespace, "deployments")) == 2
        )
    made = [one for one in held(namespace, "deployments") if "dask" in one["metadata"]["name"]]
    labels = [one["spec"]["template"]["metadata"]["labels"] for one in made]
    assert all(is_selected(policy["spec"]["podSelector"], one) for one in labels)
    assert "DASK_WORKER_NAME" in [
        one["name"] for pod in map(pod_of, made) for one in pod["containers"][0]["env"]
    ]
    assert "stackroom-dask-scheduler" in [one["metadata"]["name"] for one in held(namespace, "services")]
    tool(
        "kubectl", "apply", "--dry-run=server", "--filename=-", namespace, given=yaml.dump_all(renamed(made))
    )


def renamed(deployments):
    return [one | {"metadata": {"name": f"copy-{at}"}} for at, one in enumerate(deployments)]


@pytest.mark.parametrize(("overlay", "values"), [("site", []), ("autoscaling", [AUTOSCALING])])
def test_an_overlay_is_accepted_and_says_what_the_chart_says(namespace, overlay, values):
    text = tool("kubectl", "kustomize", PROJECT / "k8s/overlays" / overlay)
    tool("kubectl", "apply", "--filename=-", given=text)
    ours, charts = objects(text), rendered("--skip-tests", *values)
    del ours["Namespace", "stackroom"], charts["ConfigMap", "stackroom-settings"]
    loaded(ours.pop(("ConfigMap", "stackroom-settings"))["data"]["stackroom.toml"])
    for one in [*ours.values(), *charts.values()]:
        one["metadata"].pop("namespace", None)
        one.get("spec", {}).get("template", {}).get("metadata", {}).pop("annotations", None)
    assert ours == charts, "run `make manifests`"


def test_the_export_job_is_accepted(namespace):
    assert "created" in tool("kubectl", "create", f"--filename={PROJECT / 'k8s/export-job.yaml'}", namespace)

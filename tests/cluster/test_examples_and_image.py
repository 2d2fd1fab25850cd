"""Every example before the API server, and the Dockerfile's image on the kubelet."""

import json

from cluster.kube import wait_for
from cluster.manifests import WITH_PODS, example, pod_specs


def test_each_pod_meets_the_restricted_level(namespace):
    namespace.enforce_restricted()
    for name in WITH_PODS:
        for spec in pod_specs(example(name)):
            spec.pop("serviceAccountName", None)
            pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "example"}, "spec": spec}
            created = namespace.kubectl("create", "--dry-run=server", "-f-", stdin=json.dumps(pod))
            assert "created" in created.stdout


def test_the_dockerfiles_image_runs_as_its_own_user(namespace, images):
    container = {"name": "main", "image": images.ebbtide, "args": ["--version"]}
    spec = {
        "restartPolicy": "Never",
        "securityContext": {"runAsNonRoot": True},
        "containers": [container],
    }
    namespace.apply(
        [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "image"}, "spec": spec}]
    )
    wait_for("the pod", lambda: namespace.get("pods/image")["status"]["phase"] == "Succeeded")
    assert namespace.kubectl("logs", "image").stdout.startswith("ebbtide ")

"""A real Prometheus in a pod, which scrapes each pod that has the customary annotations."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cluster.fleet import conda_programs
from cluster.kube import Cluster, Object, wait_for
from cluster.nodes import Node
from cluster.rootfs import new_image

NOTE = "__meta_kubernetes_pod_annotation_prometheus_io_"


@dataclass(frozen=True)
class Prometheus:
    cluster: Cluster
    address: str

    def query(self, expression: str) -> list[Object]:
        """The samples, each with `metric` and `value`. There are none while it is starting."""
        url = f"http://{self.address}/api/v1/query"
        curl = ("curl", "--fail", "--silent", "--data-urlencode", f"query={expression}", url)
        reply = self.cluster.run_on_node(*curl, check=False)
        return [] if reply.returncode else list(json.loads(reply.stdout)["data"]["result"])


@cache
def _image(node: Node) -> str:
    name = "test/prometheus:1"
    with new_image(node, name, Entrypoint=["/prometheus"]) as root:
        # Debian's build cannot discover pods.
        root.add_program(conda_programs("prometheus=2.34.0") / "prometheus", "/prometheus")
    return name


def _config_files(rules: Sequence[Path]) -> dict[str, str]:
    target = {"source_labels": ["__meta_kubernetes_pod_ip", f"{NOTE}port"], "separator": ":"}
    job = {
        "job_name": "pods",
        "honor_labels": True,
        "kubernetes_sd_configs": [{"role": "pod"}],
        "relabel_configs": [
            {"source_labels": [f"{NOTE}scrape"], "regex": "true", "action": "keep"},
            {"source_labels": ["__meta_kubernetes_pod_ip"], "regex": ".+", "action": "keep"},
            target | {"target_label": "__address__"},
            {"source_labels": ["__meta_kubernetes_pod_name"], "target_label": "pod"},
        ],
    }
    config = {
        "global": {"scrape_interval": "5s", "evaluation_interval": "5s"},
        "rule_files": [path.name for path in rules],
        "scrape_configs": [job],
    }
    return {"config.yaml": json.dumps(config)} | {path.name: path.read_text() for path in rules}


@contextmanager
def running_prometheus(cluster: Cluster, rules: Sequence[Path] = ()) -> Iterator[Prometheus]:
    """It scrapes every five seconds, and evaluates the files of `rules` as often."""
    container = {
        "name": "prometheus",
        "image": _image(cluster.node),
        "args": ["--config.file=/config/config.yaml", "--storage.tsdb.path=/data"],
        "volumeMounts": [{"name": "config", "mountPath": "/config"}],
    }
    volume = {"name": "config", "configMap": {"name": "prometheus"}}
    metadata = {"name": "prometheus"}
    with cluster.namespace() as home:
        account = f"--serviceaccount={home.name}:default"
        cluster.kubectl("create", "clusterrole", home.name, "--verb=list,watch", "--resource=pods")
        role = f"--clusterrole={home.name}"
        cluster.kubectl("create", "clusterrolebinding", home.name, role, account)
        files = _config_files(rules)
        cluster.post(f"{home.path}/configmaps", {"metadata": metadata, "data": files})
        spec = {"containers": [container], "volumes": [volume]}
        cluster.post(f"{home.path}/pods", {"metadata": metadata, "spec": spec})
        prometheus = Prometheus(cluster, f"{home.ready_pods(1)[0]['status']['podIP']}:9090")
        wait_for("Prometheus", lambda: prometheus.query("vector(1)"))
        yield prometheus

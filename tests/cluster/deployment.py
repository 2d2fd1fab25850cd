"""Deploying, restarting and deleting the examples' servers."""

import json
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from cluster.history import History, Life
from cluster.kube import PATIENCE, Address, Namespace, Object
from cluster.manifests import pod_specs
from support.binary import binary
from support.process import Process

T = TypeVar("T")
R = TypeVar("R")


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`work` on all the items at once. A rollout is mostly waiting, so this saves much time."""
    with ThreadPoolExecutor(max_workers=16) as threads:
        return list(threads.map(work, items))


class Deployment:
    """A Deployment, with its Service of the same name and what they need, not yet applied."""

    def __init__(self, namespace: Namespace, history: History, objects: list[Object]) -> None:
        self.namespace = namespace
        self.objects = objects
        self.history = history
        (self.manifest,) = (each for each in objects if each["kind"] == "Deployment")
        (self.pod,) = pod_specs(objects)
        self.container: Object = self.pod["containers"][0]
        self.name: str = self.manifest["metadata"]["name"]

    @property
    def address(self) -> Address:
        service = self.namespace.get(f"services/{self.name}")["spec"]
        return Address(service["clusterIP"], service["ports"][0]["port"])

    def start(self) -> list[Life]:
        """Apply it, under the restricted Pod Security level, and wait until the Service works."""
        # On a crowded machine, probes would miss their default of one second. The Service would
        # then have no pod, and refuse requests that no stop has anything to do with.
        for container in self.pod["containers"]:
            container.get("readinessProbe", {}).setdefault("timeoutSeconds", 10)
        self.namespace.enforce_restricted()
        self.namespace.apply(self.objects)
        pods = self.history.follow(self._ready_pods())
        if any(each["kind"] == "Service" for each in self.objects):
            self.namespace.cluster.wait_until_open(self.address)
        return pods

    def start_one(self) -> Life:
        """Like `start`, with one replica."""
        self.manifest["spec"]["replicas"] = 1
        return self.start()[0]

    def restart(self, old: Sequence[Life]) -> None:
        """Replace the pods by a rolling restart, and wait until the old ones are gone."""
        self.namespace.kubectl("rollout", "restart", f"deployment/{self.name}")
        for life in old:
            life.wait_until_gone()
        self._ready_pods()

    def restart_and_verify(self) -> Object:
        """Replace the pods under `ebbtide rollout wait --verify`, which must pass; its result."""
        # minReadySeconds keeps the old pods until the wait has begun, however slow the machine is.
        self._patch(minReadySeconds=300, template={"metadata": {"annotations": {"restarted": "1"}}})
        wait = ["rollout", "wait", f"deployment/{self.name}", "--verify", "--timeout=2m"]
        output = ["--namespace", self.namespace.name, "--json", "--log-format=json"]
        prefix = self.namespace.cluster.node.api_prefix()
        with Process([*prefix, binary(), *wait, *output]) as process:
            process.wait_for_event("progress", PATIENCE)
            self._patch(minReadySeconds=0)
            assert process.wait(150) == 0, process
            result: Object = json.loads(process.stdout)
        return result

    def delete(self, life: Life) -> None:
        """Begin to stop one pod."""
        self.namespace.kubectl("delete", "pod", life.name, "--wait=false")

    def _patch(self, **spec: object) -> None:
        path = f"/apis/apps/v1/namespaces/{self.namespace.name}/deployments/{self.name}"
        self.namespace.cluster.send("PATCH", path, {"spec": spec})

    def _ready_pods(self) -> Sequence[Object]:
        return self.namespace.ready_pods(self.manifest["spec"]["replicas"], f"app={self.name}")

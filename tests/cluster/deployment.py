"""Deploying, restarting and deleting the examples' servers."""

from collections.abc import Sequence

from cluster.history import History, Life
from cluster.kube import Address, Namespace, Object, wait_for
from cluster.manifests import pod_specs


class Deployment:
    """A Deployment and the Service of the same name, with what they need, not yet applied."""

    def __init__(self, namespace: Namespace, history: History, objects: list[Object]) -> None:
        self.namespace = namespace
        self.objects = objects
        self._history = history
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
        self.namespace.enforce_restricted()
        self.namespace.apply(self.objects)
        pods = self._history.follow(self._ready_pods())
        wait_for("the Service", self._accepts)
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

    def delete(self, life: Life) -> None:
        """Begin to stop one pod."""
        self.namespace.kubectl("delete", "pod", life.name, "--wait=false")

    def _ready_pods(self) -> Sequence[Object]:
        return self.namespace.ready_pods(self.manifest["spec"]["replicas"], f"app={self.name}")

    def _accepts(self) -> bool:
        host, port = self.address
        connect = ("busybox", "nc", "-w", "1", host, str(port), "-e", "true")
        return self.namespace.cluster.run_on_node(*connect, check=False).returncode == 0

"""Minimal Machine resources, and a stand-in for the status changes of their controllers."""

import json
from dataclasses import dataclass

from cluster.kube import Cluster, Namespace, Object, wait_for

FINALIZER = "example.com/stand-in"
PAUSED_AT = "2026-01-02T03:04:05Z"


@dataclass(frozen=True)
class Dialect:
    provider: str
    group: str
    version: str
    prefix: str
    pause: Object
    """The condition that means "paused"."""
    options: tuple[str, ...] = ()


def _cluster_api(version: str, stage: str) -> Dialect:
    word = stage.title().replace("-", "")
    if version == "v1beta2":
        pause = {"type": "Deleting", "status": "True", "reason": f"WaitingFor{word}Hook"}
    else:
        pause = {
            "type": f"{word}DeleteHookSucceeded",
            "status": "False",
            "reason": "WaitingExternalHook",
        }
    prefix = f"{stage}.delete.hook.machine.cluster.x-k8s.io"
    return Dialect("cluster-api", "cluster.x-k8s.io", version, prefix, pause, ("--stage", stage))


DIALECTS = {
    "gardener": Dialect(
        "gardener",
        "machine.sapcloud.io",
        "v1alpha1",
        "suspend-instance-deletion.node.machine.sapcloud.io",
        {"type": "InstanceDeletionSuspended", "status": "True"},
    ),
    **{
        f"{version} {stage}": _cluster_api(version, stage)
        for version in ("v1beta2", "v1beta1")
        for stage in ("pre-terminate", "pre-drain")
    },
}


def serve(cluster: Cluster, dialect: Dialect) -> None:
    """Make the API server serve Machines in the dialect's version, and in no other."""
    versions = sorted({each.version for each in DIALECTS.values() if each.group == dialect.group})
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": f"machines.{dialect.group}",
            "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in for tests"},
        },
        "spec": {
            "group": dialect.group,
            "scope": "Namespaced",
            "names": {"plural": "machines", "kind": "Machine"},
            "versions": [
                {
                    "name": name,
                    "served": name == dialect.version,
                    "storage": name == versions[0],
                    "schema": schema,
                }
                for name in versions
            ],
        },
    }
    cluster.kubectl("apply", "--filename", "-", stdin=json.dumps(definition))

    def served() -> list[str]:
        return [name for name in versions if cluster.has(f"/apis/{dialect.group}/{name}/machines")]

    wait_for("the Machine resource", lambda: served() == [dialect.version])


class Machine:
    """Its node is called `node-NAME`. The test plays the controller."""

    def __init__(self, namespace: Namespace, dialect: Dialect, name: str, **annotations: str):
        self.name = name
        self._dialect = dialect
        self._cluster = namespace.cluster
        api = f"{dialect.group}/{dialect.version}"
        collection = f"/apis/{api}/namespaces/{namespace.name}/machines"
        self._path = f"{collection}/{name}"
        metadata = {
            "name": name,
            "finalizers": [FINALIZER],
            "labels": {"node": f"node-{name}"}
            if dialect.provider == "gardener"
            else {"name": name},
            "annotations": {
                f"{dialect.prefix}/{purpose}": owner for purpose, owner in annotations.items()
            },
        }
        status: Object = {"addresses": [{"address": "10.0.0.7"}, {"address": "fd00::7"}]}
        if dialect.provider != "gardener":
            status["nodeRef"] = {"name": f"node-{name}"}
        self._cluster.post(
            collection,
            {"apiVersion": api, "kind": "Machine", "metadata": metadata, "status": status},
        )

    @property
    def holds(self) -> dict[str, str]:
        """The owner of each purpose."""
        annotations = self._cluster.get(self._path)["metadata"].get("annotations", {})
        return {key.partition("/")[2]: owner for key, owner in annotations.items()}

    def patch(self, **fields: object) -> None:
        self._cluster.send("PATCH", self._path, fields)

    def report(self, condition: Object) -> None:
        self.patch(status={"conditions": [condition | {"lastTransitionTime": PAUSED_AT}]})

    def delete(self) -> None:
        """Ask for the deletion. The controller is still busy with earlier steps."""
        self._cluster.send("DELETE", self._path, {})

    def pause(self) -> None:
        self.delete()
        self.report(self._dialect.pause)

    def vanish(self) -> None:
        self.delete()
        self.patch(metadata={"finalizers": None})

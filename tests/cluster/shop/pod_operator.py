"""A stand-in for an operator that owns its pods itself, as TiDB Operator 2.x does."""

from cluster.fleet import admitted, pod
from cluster.kube import Namespace, is_ready, wait_for


def operator_would_stall(namespace: Namespace) -> bool:
    """Runs one pod, and deletes it. Such an operator stalls if a pod is not as it wrote it."""
    container = {"image": "shop/node:1", "command": ["node", "apps.js", "quick"]}
    written = pod(
        container,
        labels={"app": "tidb"},
        owner="core.pingcap.com/v1alpha1/TiDB",
        automountServiceAccountToken=False,
    )
    with namespace.cluster.namespace() as unlabelled:
        expected = admitted(unlabelled, written)
    namespace.cluster.post(f"{namespace.path}/pods", written)
    path = f"{namespace.path}/pods/{written['metadata']['name']}"
    wait_for("the operator's pod", lambda: is_ready(namespace.cluster.get(path)))
    running = namespace.cluster.get(path)["spec"]
    namespace.cluster.send("DELETE", path, {})
    wait_for("the operator's pod to go", lambda: not namespace.cluster.has(path))
    return bool(running != expected | {"nodeName": running["nodeName"]})

"""The policy and the Kustomize component of examples/fleet, and pods to try them on."""

import os
import subprocess
from functools import cache
from pathlib import Path

import yaml

from cluster.kube import Cluster, Namespace, Object, wait_for
from cluster.manifests import EXAMPLES, example
from support.binary import ROOT

COMPONENT = EXAMPLES / "fleet/component"
LABEL = "ebbtide/inject"


def pod(
    *containers: Object, labels: Object | None = None, notes: Object | None = None, **spec: object
) -> Object:
    """A pod with these containers, or one with no command. `notes` are its annotations."""
    filled = [{"name": f"c{i}", "image": "app:1"} | c for i, c in enumerate(containers or [{}])]
    metadata = {"name": "app", "labels": labels or {}, "annotations": notes or {}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        # The token's volume has a random name, which would get in the way of comparisons.
        "spec": {"automountServiceAccountToken": False, "containers": filled, **spec},
    }


def hook(*command: str) -> Object:
    """The fields of a container with this preStop hook."""
    return {"lifecycle": {"preStop": {"exec": {"command": [*command]}}}}


def admitted(namespace: Namespace, manifest: Object) -> Object:
    """The spec that the pod would have if it were created."""
    return dict(namespace.cluster.dry_run(f"{namespace.path}/pods", manifest)["spec"])


def is_injected(spec: Object) -> bool:
    return any(each["name"] == "install-ebbtide" for each in spec.get("initContainers", []))


def policy_objects(cluster: Cluster) -> list[Object]:
    """policy.yaml, changed as its header says if the cluster is 1.36 or later."""
    objects = example("fleet/policy.yaml")
    if cluster.has("/apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicies"):
        return [each | {"apiVersion": "admissionregistration.k8s.io/v1"} for each in objects]
    return objects


def install_policy(cluster: Cluster) -> None:
    """Apply it, and wait until the API server has taken up both bindings."""
    with cluster.namespace() as namespace:
        namespace.apply(policy_objects(cluster))
        labelled = pod(labels={LABEL: "true"})
        wait_for("the policy", lambda: is_injected(admitted(namespace, labelled)))
        opt_in(namespace)


def opt_in(namespace: Namespace) -> None:
    """Label the namespace, and wait until the API server's cache has the label."""
    namespace.label(LABEL, "true")
    wait_for("the label to take effect", lambda: is_injected(admitted(namespace, pod())))


@cache
def conda_programs(package: str) -> Path:
    """The folder with the programs of PACKAGE=VERSION from conda-forge."""
    install = [ROOT / "tests/support/servers/conda-program", package]
    return Path(subprocess.check_output(install, text=True).strip())


def render(*command: str | Path, **variables: str | Path) -> str:
    """What a command prints, with the real kustomize and Debian's Python in PATH."""
    path = f"{conda_programs('kustomize=5.8.1')}:/usr/bin:{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, **variables}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def kustomize(folder: Path, manifests: str) -> str:
    """Build a kustomization in `folder` of these manifests and the component."""
    (folder / "manifests.yaml").write_text(manifests)
    own = {"resources": ["manifests.yaml"], "components": [os.path.relpath(COMPONENT, folder)]}
    (folder / "kustomization.yaml").write_text(yaml.safe_dump(own))
    return render("kustomize", "build", "--enable-alpha-plugins", "--enable-exec", folder)

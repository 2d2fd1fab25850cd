"""The two kinds of throw-away cluster: the lab, and one that kind made."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

KUBE_LAB = Path(__file__).with_name("kube-lab")


class Unavailable(Exception):
    """This machine cannot provide the cluster. The message says why."""


class Node(Protocol):
    """How programs of this machine get at a cluster."""

    @property
    def kubeconfig(self) -> Path: ...

    def api_prefix(self) -> list[str]:
        """Words before a command that must reach the API server through $KUBECONFIG."""

    def network_prefix(self) -> list[str]:
        """Words before a command that must reach pod and Service addresses."""

    def load(self, archive: Path) -> None:
        """Import an image archive."""


@dataclass(frozen=True)
class Lab:
    """A kube-lab whose state is in `folder`."""

    folder: Path

    @property
    def kubeconfig(self) -> Path:
        return self.folder / "cluster/kubeconfig"

    def api_prefix(self) -> list[str]:
        return ["env", f"KUBE_LAB_DIR={self.folder}", str(KUBE_LAB), "exec"]

    def network_prefix(self) -> list[str]:
        return self.api_prefix()

    def load(self, archive: Path) -> None:
        self.control("load", str(archive))

    def control(self, *args: str, **variables: str) -> None:
        """Run kube-lab; raise RuntimeError with its message if it fails."""
        env = os.environ | {"KUBE_LAB_DIR": str(self.folder)} | variables
        done = subprocess.run([KUBE_LAB, *args], env=env, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(done.stderr.strip())


@contextmanager
def running_lab(name: str, gates: str | None = None) -> Iterator[Lab]:
    """Start a lab in $KUBE_LAB_DIR/name, or in a temporary folder, and remove it afterwards.

    `gates` replaces the control plane's default feature gates. A lab that fails to start
    keeps its logs.
    """
    parent = os.environ.get("KUBE_LAB_DIR")
    lab = Lab(Path(parent, name).resolve() if parent else Path(tempfile.mkdtemp("-kube-lab")))
    try:
        lab.control("check")
    except RuntimeError as error:
        if not parent:
            lab.folder.rmdir()
        raise Unavailable(f"{error}; or use --kubeconfig=FILE --kind-cluster=NAME") from None
    lab.control("up", **({} if gates is None else {"KUBE_LAB_GATES": gates}))
    try:
        yield lab
    finally:
        lab.control("down")
        shutil.rmtree(lab.folder)


class Kind:
    """A running kind cluster. Load is sent from the network namespace of its first node."""

    def __init__(self, kubeconfig: Path, name: str) -> None:
        for program in ("kind", "docker", "kubectl", "nsenter"):
            if not shutil.which(program):
                raise Unavailable(f"--kind-cluster needs {program} on PATH")
        if os.geteuid() != 0:
            raise Unavailable("--kind-cluster needs root, to enter the node's network")
        self.kubeconfig = kubeconfig.resolve()
        self._name = name

        context = _output(*self.api_prefix(), "kubectl", "config", "current-context")
        if context != f"kind-{name}":
            raise Unavailable(f"the context of {kubeconfig} is {context}, not kind-{name}")
        nodes = _output("kind", "get", "nodes", "--name", name).split()
        if not nodes:
            raise Unavailable(f"kind has no cluster called {name}")
        self._pid = _output("docker", "inspect", "--format", "{{.State.Pid}}", nodes[0])

    def api_prefix(self) -> list[str]:
        return ["env", f"KUBECONFIG={self.kubeconfig}"]

    def network_prefix(self) -> list[str]:
        return ["nsenter", "--target", self._pid, "--net", "env", "no_proxy=*"]

    def load(self, archive: Path) -> None:
        _output("kind", "load", "image-archive", "--name", self._name, str(archive))


def _output(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise Unavailable(f"{' '.join(command)}: {done.stderr.strip()}")
    return done.stdout.strip()

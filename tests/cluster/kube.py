"""A cluster and a namespace in it, as a test sees them."""

import http.client
import json
import os
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar
from urllib.parse import urlencode

from cluster.nodes import Node
from support.waiting import wait_until

Object = dict[str, Any]
Result = subprocess.CompletedProcess[str]
Word = str | Path
T = TypeVar("T")

PATIENCE = 90.0
"""Seconds before a wait for the cluster fails."""


class Address(NamedTuple):
    host: str
    port: int


def wait_for(what: str, probe: Callable[[], T | None], timeout: float = PATIENCE) -> T:
    """`wait_until` at a cluster's pace: each probe costs the API server a request."""

    def paced() -> T | None:
        if not (result := probe()):
            time.sleep(0.2)
        return result

    return wait_until(paced, what, timeout)


class Cluster:
    """Commands and reads against one cluster. Made by `connect`."""

    def __init__(self, node: Node, proxy: Path) -> None:
        self.node = node
        self._proxy = proxy

    def run(
        self, *command: Word, stdin: str | None = None, check: bool = True, timeout: float = 120
    ) -> Result:
        """Run a program of this machine where $KUBECONFIG reaches the API server."""
        return _run([*self.node.api_prefix(), *command], stdin, check, timeout)

    def run_on_node(self, *command: Word, check: bool = True, timeout: float = 120) -> Result:
        """Run a program of this machine where pod and Service addresses can be reached."""
        return _run([*self.node.network_prefix(), *command], None, check, timeout)

    @contextmanager
    def spawn(
        self, *command: Word, on_node: bool = False, stderr: int | None = subprocess.PIPE
    ) -> Iterator[subprocess.Popen[str]]:
        """Like `run` or `run_on_node`, in the background, with pipes; killed on leaving.

        The process is a launcher that leads a group: signal the command with os.killpg.
        """
        prefix = self.node.network_prefix() if on_node else self.node.api_prefix()
        with _background([*prefix, *command], stderr) as process:
            yield process

    def kubectl(self, *args: Word, stdin: str | None = None, check: bool = True) -> Result:
        return self.run("kubectl", *args, stdin=stdin, check=check)

    @contextmanager
    def stream(
        self, path: str, timeout: float = 120, method: str = "GET", body: Object | None = None
    ) -> Iterator[IO[bytes]]:
        """The body of the reply. Raises LookupError for 404 and RuntimeError for other failures."""
        connection = http.client.HTTPConnection("localhost")
        connection.sock = socket.socket(socket.AF_UNIX)
        try:
            connection.sock.settimeout(timeout)
            connection.sock.connect(str(self._proxy))
            kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
            data = None if body is None else json.dumps(body)
            connection.request(method, path, data, {"Content-Type": kind})
            with connection.getresponse() as reply:
                if reply.status >= 300:
                    error = LookupError if reply.status == 404 else RuntimeError
                    raise error(f"{method} {path}: {reply.status} {reply.read().decode()}")
                yield reply
        finally:
            connection.close()

    def get(self, path: str) -> Object:
        """GET an API path. Far cheaper than starting kubectl, so poll with this."""
        with self.stream(path) as body:
            result: Object = json.load(body)
        return result

    def has(self, path: str) -> bool:
        """False also while the API server is setting the resource up."""
        with suppress(LookupError, RuntimeError):
            return bool(self.get(path))
        return False

    def send(self, method: str, path: str, body: Object) -> None:
        """A PATCH is a merge patch."""
        with self.stream(path, method=method, body=body) as reply:
            reply.read()

    def dry_run(self, path: str, body: Object) -> Object:
        """What the API server would store if `body` were created at `path`."""
        with self.stream(f"{path}?dryRun=All", method="POST", body=body) as reply:
            result: Object = json.load(reply)
        return result

    def post(self, path: str, body: Object) -> None:
        self.send("POST", path, body)

    def wait_until_open(self, address: Address) -> None:
        """A Service refuses connections for a moment after its first pod has become ready."""
        connect = ("busybox", "nc", "-w", "1", address.host, str(address.port), "-e", "true")
        wait_for("the Service", lambda: self.run_on_node(*connect, check=False).returncode == 0)

    def node_address(self) -> str:
        """One that pods can reach."""
        addresses = self.get("/api/v1/nodes")["items"][0]["status"]["addresses"]
        return str(next(each["address"] for each in addresses if each["type"] == "InternalIP"))

    @contextmanager
    def namespace(self) -> Iterator["Namespace"]:
        """A new namespace, whose workloads are killed on leaving."""
        name = f"test-{uuid.uuid4().hex[:8]}"
        self.post("/api/v1/namespaces", {"metadata": {"name": name}})
        namespace = Namespace(self, name)
        try:
            wait_for("the service account", lambda: namespace.list("serviceaccounts"))
            yield namespace
        finally:
            # From here on, no controller can replace a pod.
            self.send("DELETE", namespace.path, {})
            for kind in ("deployments", "replicasets", "statefulsets", "daemonsets"):
                self.send("DELETE", f"/apis/apps/v1/namespaces/{name}/{kind}", {})
            for kind in ("replicationcontrollers", "services", "pods"):
                self.send("DELETE", f"{namespace.path}/{kind}", {"gracePeriodSeconds": 1})


class Namespace:
    """One namespace of a cluster."""

    def __init__(self, cluster: Cluster, name: str) -> None:
        self.cluster = cluster
        self.name = name
        self.path = f"/api/v1/namespaces/{name}"

    def kubectl(self, *args: Word, stdin: str | None = None, check: bool = True) -> Result:
        return self.cluster.kubectl("--namespace", self.name, *args, stdin=stdin, check=check)

    def apply(self, objects: Iterable[Object]) -> None:
        items = {"apiVersion": "v1", "kind": "List", "items": [*objects]}
        self.kubectl("apply", "--filename", "-", stdin=json.dumps(items))

    def enforce_restricted(self) -> None:
        """Refuse pods that do not meet the restricted Pod Security level."""
        self.label("pod-security.kubernetes.io/enforce", "restricted")

    def label(self, key: str, value: str | None) -> None:
        """Set a label of the namespace itself, or remove it."""
        self.cluster.send("PATCH", self.path, {"metadata": {"labels": {key: value}}})

    def get(self, resource: str) -> Object:
        """One core object, as in `get("pods/web")`."""
        return self.cluster.get(f"{self.path}/{resource}")

    def list(self, resource: str, selector: str = "") -> Sequence[Object]:
        """Core objects, as in `list("pods", "app=web")`."""
        items: Sequence[Object] = self.get(f"{resource}?{urlencode({'labelSelector': selector})}")[
            "items"
        ]
        return items

    def ready_pods(self, count: int, selector: str = "") -> Sequence[Object]:
        """Wait until there are just `count` pods, all ready and none terminating."""

        def probe() -> Sequence[Object] | None:
            pods = self.list("pods", selector)
            return pods if len(pods) == count and all(map(is_ready, pods)) else None

        return wait_for(f"{count} ready pods", probe)

    def evict(self, pod: str) -> None:
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        self.cluster.post(f"{self.path}/pods/{pod}/eviction", eviction)

    def events(self, reason: str) -> Sequence[Object]:
        return [event for event in self.list("events") if event["reason"] == reason]

    def describe(self) -> str:
        """Pods, events and logs, for the report of a failure."""
        parts = [self.kubectl("get", "pods,events", check=False).stdout]
        for pod in self.list("pods")[:10]:
            name = pod["metadata"]["name"]
            logs = self.kubectl("logs", name, "--all-containers", "--tail=30", check=False)
            parts.append(f"--- {name}\n{logs.stdout}")
        return "\n".join(parts)


@contextmanager
def connect(node: Node) -> Iterator[Cluster]:
    """Keep a `kubectl proxy` on a private socket for the cluster's reads."""
    with tempfile.TemporaryDirectory() as folder:
        proxy = Path(folder, "api")
        command = [*node.api_prefix(), "kubectl", "proxy", f"--unix-socket={proxy}"]
        with _background(command, subprocess.DEVNULL):
            wait_for("kubectl proxy", proxy.exists)
            yield Cluster(node, proxy)


def is_ready(pod: Object) -> bool:
    conditions = {c["type"]: c["status"] for c in pod["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]


def _run(command: Sequence[Word], stdin: str | None, check: bool, timeout: float) -> Result:
    with _background(command, subprocess.PIPE) as process:
        out, err = process.communicate(stdin, timeout)
    if check and process.returncode != 0:
        words = " ".join(map(str, command))
        raise RuntimeError(f"{words}: exit {process.returncode}\n{out}{err}")
    return Result(command, process.returncode, out, err)


@contextmanager
def _background(command: Sequence[Word], stderr: int | None) -> Iterator[subprocess.Popen[str]]:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=stderr, text=True, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

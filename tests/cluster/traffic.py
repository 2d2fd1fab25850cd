"""HTTP load on an address in the cluster."""

import json
import select
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from cluster.history import Life
from cluster.kube import PATIENCE, Address, Cluster
from support.programs import program

NEW_CONNECTIONS = ("fast", "slow")
ALL_CLIENTS = (*NEW_CONNECTIONS, "keep-alive")
"""The keep-alive clients never leave by themselves, so only a mark-file rule makes them safe."""


@dataclass(frozen=True)
class Request:
    kind: str  # fast, slow or keep-alive
    start: float  # time.monotonic()
    end: float
    error: str | None


@contextmanager
def http_load(
    cluster: Cluster, address: Address, kinds: Sequence[str] = ALL_CLIENTS
) -> Iterator[list[Request]]:
    """Keep the load up for the length of the block. The list is filled on leaving it."""
    requests: list[Request] = []
    command = map(str, program("http_clients", *address, *kinds))
    with cluster.spawn(*command, on_node=True, stderr=None) as clients:
        assert clients.stdout
        answered, _, _ = select.select([clients.stdout], [], [], PATIENCE)
        if not answered or clients.stdout.readline() != "started\n":
            raise RuntimeError(f"the clients got no answers from {address}")
        yield requests
        lines, _ = clients.communicate(timeout=PATIENCE)
        if clients.returncode != 0:
            raise RuntimeError(f"the clients exited with {clients.returncode}")
    requests.extend(Request(**json.loads(line)) for line in lines.splitlines())


def failures(requests: list[Request], kinds: Sequence[str], old: Sequence[Life]) -> list[Request]:
    """The requests that failed. Each kind of client must have been asking while `old` stopped."""
    first = min(life.deleted_at or 0 for life in old)
    last = max(life.gone_at or 0 for life in old)
    assert {each.kind for each in requests if each.end > first and each.start < last} == set(kinds)
    return [request for request in requests if request.error]


@contextmanager
def idle_client(cluster: Cluster, address: Address) -> Iterator[None]:
    """A keep-alive client that makes one request, then neither speaks nor leaves."""
    with cluster.spawn("busybox", "nc", address.host, str(address.port), on_node=True) as client:
        assert client.stdin and client.stdout
        print("GET / HTTP/1.1\r\nHost: web\r\n\r", file=client.stdin, flush=True)
        status = client.stdout.readline()
        if not status.startswith("HTTP/1.1 200"):
            raise RuntimeError(f"{address} answered {status!r}")
        yield

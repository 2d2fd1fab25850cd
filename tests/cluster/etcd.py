"""A real etcd cluster on the node."""

import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cluster.kube import Cluster, wait_for
from support.ports import free_port


class Etcd:
    def __init__(self, cluster: Cluster, endpoint: str) -> None:
        self._cluster = cluster
        self.endpoint = endpoint

    def members(self) -> list[str]:
        listing = ("etcdctl", "--endpoints", self.endpoint, "member", "list")
        lines = self._cluster.run_on_node(*listing, check=False).stdout.splitlines()
        return sorted(line.split(", ")[2] for line in lines)


def etcdctl(cluster: Cluster) -> Path:
    found = cluster.run_on_node("sh", "-c", "command -v etcdctl", check=False).stdout.strip()
    if not shutil.which(found):
        raise FileNotFoundError("etcdctl is missing: install etcd-client and etcd-server")
    return Path(found)


@contextmanager
def running_etcd(cluster: Cluster, names: Sequence[str]) -> Iterator[Etcd]:
    """The endpoint is that of the first member."""
    host = cluster.node_address()
    peers, clients = ({name: f"http://{host}:{free_port()}" for name in names} for _ in range(2))
    with TemporaryDirectory() as folder, ExitStack() as members:
        for name in names:
            command = (
                *("etcd", "--name", name, "--data-dir", Path(folder, name)),
                *("--listen-peer-urls", peers[name], "--initial-advertise-peer-urls", peers[name]),
                *("--listen-client-urls", clients[name], "--advertise-client-urls", clients[name]),
                *("--initial-cluster", ",".join(f"{each}={url}" for each, url in peers.items())),
                # Or it refuses a removal until its members have been connected for some seconds.
                "--strict-reconfig-check=false",
            )
            members.enter_context(cluster.spawn(*command, on_node=True, stderr=subprocess.DEVNULL))
        etcd = Etcd(cluster, clients[names[0]])
        wait_for("etcd", lambda: etcd.members() == sorted(names))
        yield etcd

"""Rolling restarts of nginx on a real kubelet, under clients that never retry. Needs root."""

import argparse
import subprocess
from contextlib import nullcontext
from dataclasses import dataclass, field
from statistics import median

from cluster.balancer import LateBalancer
from cluster.deployment import Deployment, side_by_side
from cluster.history import record
from cluster.images import ENTRYPOINT, add_nginx
from cluster.kube import Cluster, connect
from cluster.manifests import plain_nginx, remove_ebbtide
from cluster.nodes import KUBE_LAB, running_lab
from cluster.rootfs import new_image
from cluster.traffic import NEW_CONNECTIONS, failures, http_load
from figures import machine, print_table
from support.binary import binary

IMAGE = "bench/nginx:1"
SLEEP, WRAPPER, HOOK = "`sleep 10`", "`ebbtide run`", "`ebbtide drain`"


@dataclass(frozen=True)
class Traffic:
    """One row of the table. With no balancer, the clients go through the Service."""

    title: str
    clients: tuple[str, ...]
    balancer: LateBalancer | None = None
    grace_period: int = 30


ROWS = {
    "dense": Traffic("Dense new connections", ("fast",)),
    "pool": Traffic("A pool that lets go 8 s late", ("fast",), LateBalancer(lag=8, pools=True)),
    "late": Traffic(
        "New connections and downloads for 15 s more; `--grace-period 60s`",
        NEW_CONNECTIONS,
        LateBalancer(lag=15, pools=False),
        grace_period=60,
    ),
}


@dataclass
class Cell:
    requests: int = 0
    failed: int = 0
    seconds_until_gone: list[float] = field(default_factory=list)

    def __str__(self) -> str:
        seconds = median(self.seconds_until_gone)
        return f"{self.failed:,} of {self.requests:,} failed, {seconds:.1f} s"


def load_image(cluster: Cluster) -> None:
    """Like the official image, it has an entrypoint script and is stopped with QUIT."""
    with new_image(cluster.node, IMAGE, Entrypoint=[ENTRYPOINT], StopSignal="SIGQUIT") as root:
        root.add_busybox()
        add_nginx(root)
        root.add_program(binary(), "/ebbtide")


def adapt(web: Deployment, way: str, grace_period: int) -> None:
    web.pod["terminationGracePeriodSeconds"] = grace_period
    if way == SLEEP:
        remove_ebbtide(web.pod)
        web.container["lifecycle"] = {"preStop": {"exec": {"command": ["sleep", "10"]}}}
        return
    drain = web.container if way == WRAPPER else web.container["lifecycle"]["preStop"]["exec"]
    words = drain["command"]
    words[words.index("--grace-period=30s")] = f"--grace-period={grace_period}s"


def restart_once(cluster: Cluster, traffic: Traffic, way: str, cell: Cell) -> None:
    objects = plain_nginx("hook" if way == HOOK else "wrapper", lambda _: IMAGE)
    balancer = traffic.balancer
    with cluster.namespace() as namespace, record(namespace) as history:
        web = Deployment(namespace, history, objects)
        adapt(web, way, traffic.grace_period)
        old = web.start()
        with (
            balancer.running(cluster, history) if balancer else nullcontext(web.address) as address,
            http_load(cluster, address, traffic.clients) as requests,
        ):
            web.restart(old)
            if balancer:
                balancer.wait_until_it_knows(history)
    cell.requests += len(requests)
    cell.failed += len(failures(requests, traffic.clients, old))
    cell.seconds_until_gone += [life.seconds_to_go for life in old]


def measure(cluster: Cluster, traffic: Traffic, restarts: int) -> list[Cell]:
    """One row. Its cells are measured at the same time, so that they meet the same noise."""
    cells = {way: Cell() for way in (SLEEP, WRAPPER, HOOK)}
    for _ in range(restarts):
        side_by_side(lambda way: restart_once(cluster, traffic, way, cells[way]), cells)
    return list(cells.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--restarts", type=int, default=3, help="for each cell (%(default)s)")
    parser.add_argument("--rows", nargs="+", choices=list(ROWS), default=list(ROWS))
    arguments = parser.parse_args()
    subprocess.run([KUBE_LAB, "install"], check=True)
    print(machine(), flush=True)
    with running_lab("bench") as lab, connect(lab) as cluster:
        load_image(cluster)
        rows = [
            [ROWS[name].title, *measure(cluster, ROWS[name], arguments.restarts)]
            for name in arguments.rows
        ]
    print_table("Rolling restart", ["Traffic", SLEEP, WRAPPER, HOOK], rows)
    print(f"\nRestarts of two replicas in each cell: {arguments.restarts}.")
    print("ebbtide has `--preset auto`, and nginx has no mark-file rule. A probe comes every 2 s.")
    print("A time is the median from a pod's deletion until the API server says that it is gone.")


if __name__ == "__main__":
    main()

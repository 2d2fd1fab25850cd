"""Rolling restarts of nginx on a real kubelet, under clients that never retry. Needs root."""

import argparse
import contextlib
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from cluster.deployment import Deployment
from cluster.history import record
from cluster.images import add_nginx
from cluster.kube import Cluster, connect
from cluster.manifests import nginx_example
from cluster.nodes import KUBE_LAB, running_lab
from cluster.rootfs import new_image
from cluster.traffic import http_load
from figures import machine, print_table, verdict
from late_balancer import LAG, late_balancer
from support.binary import binary
from support.inits import original
from timeline import Measured, draw

IMAGE = "bench/nginx:1"


@dataclass(frozen=True)
class Setup:
    """examples/nginx/`example`.yaml, with `entrypoint` in place of ebbtide if it is given."""

    example: str = "wrapper"
    entrypoint: tuple[str, ...] | None = None
    sleeps: bool = False
    late: bool = False


SETUPS = {
    "No hook": Setup(entrypoint=()),
    "tini": Setup(entrypoint=("/tini", "--")),
    "dumb-init, TERM to QUIT": Setup(entrypoint=("/dumb-init", "--rewrite=15:3", "--")),
    "sleep 10": Setup(entrypoint=(), sleeps=True),
    "ebbtide run": Setup(),
    "ebbtide drain": Setup("hook"),
    "Late balancer: sleep 10": Setup(entrypoint=(), sleeps=True, late=True),
    "Late balancer: ebbtide run": Setup(late=True),
}


def load_image(cluster: Cluster) -> None:
    with new_image(cluster.node, IMAGE) as root:
        add_nginx(root)
        root.add_busybox()
        root.add_program(binary(), "/ebbtide")
        for init in ("tini", "dumb-init"):
            root.add_program(original(init), f"/{init}")


def adapt(web: Deployment, setup: Setup) -> None:
    if setup.entrypoint is not None:
        web.container["command"] = [*setup.entrypoint, *web.container.pop("args")]
    if setup.sleeps:
        web.container["lifecycle"] = {"preStop": {"exec": {"command": ["sleep", "10"]}}}
    if setup.late:
        web.container["env"] = [{"name": "EBBTIDE_DEADLINE", "value": "40s"}]
        web.pod["terminationGracePeriodSeconds"] = 50


def restart_once(cluster: Cluster, setup: Setup, measured: Measured) -> None:
    with (
        cluster.namespace() as namespace,
        record(namespace) as history,
        contextlib.ExitStack() as stack,
    ):
        web = Deployment(namespace, history, nginx_example(setup.example, lambda _: IMAGE))
        adapt(web, setup)
        old = web.start()
        address = (
            stack.enter_context(late_balancer(cluster, history)) if setup.late else web.address
        )
        with http_load(cluster, address) as requests:
            web.restart(old)
            deletions = sorted(life.deleted_at or 0 for life in old)
            time.sleep(max(deletions[-1] + LAG - time.monotonic(), 1) if setup.late else 1)
    measured.requests += len(requests)
    measured.downloads += [r.end - r.start for r in requests if r.kind == "slow" and not r.error]
    measured.pods_gone += [(life.gone_at or 0) - (life.deleted_at or 0) for life in old]
    for request in requests:
        if request.error:
            # A request that times out failed when it began; one that is cut, when it ended.
            failed = request.start if "Timeout" in request.error else request.end
            measured.failures.append(
                failed - max([deletions[0], *(d for d in deletions if d <= failed)])
            )


def print_results(results: dict[str, Measured]) -> None:
    sleeping = median(results["sleep 10"].pods_gone)
    rows = []
    for name, measured in results.items():
        gone, late = median(measured.pods_gone), SETUPS[name].late
        target = ""
        if "ebbtide" in name:
            met = not measured.failures and (late or gone <= sleeping / 2)
            target = f"0 failed{'' if late else ', at most 0.5'}: {verdict(met)}"
        failed = f"{len(measured.failures):,} of {measured.requests:,}"
        rows.append(
            [name, failed, f"{gone:.1f} s", "" if late else f"{gone / sleeping:.2f}", target]
        )
    header = ["", "Failed requests", "An old pod is gone after", "Against `sleep 10`", "Target"]
    print_table("Rolling restart", header, rows)
    print(f"\nThe median download took {median(results['sleep 10'].downloads):.1f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--restarts", type=int, default=5)
    parser.add_argument("--picture", type=Path, metavar="FILE", help="write the timeline as SVG")
    arguments = parser.parse_args()
    subprocess.run([KUBE_LAB, "install"], check=True)
    print(machine(), flush=True)
    results = {name: Measured() for name in SETUPS}
    with running_lab("bench") as lab, connect(lab) as cluster:
        load_image(cluster)
        for _ in range(arguments.restarts):
            for name, setup in SETUPS.items():
                restart_once(cluster, setup, results[name])
    print_results(results)
    if arguments.picture:
        arguments.picture.write_text(draw(results))


if __name__ == "__main__":
    main()

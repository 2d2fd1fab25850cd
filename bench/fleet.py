"""The shop of tests/cluster, restarted under load as written, observed and injected. Needs root."""

import argparse
import subprocess
from statistics import median

from cluster.deployment import side_by_side
from cluster.fleet import install_policy
from cluster.images import Images
from cluster.kube import Cluster, connect
from cluster.nodes import KUBE_LAB, running_lab
from cluster.prometheus import running_prometheus
from cluster.shop import WORKLOADS, Tally, open_shop
from figures import machine, print_table

MODES = {"As written": None, "Observed": "observe", "Injected": "true"}


def measure(cluster: Cluster, mode: str | None, restarts: int) -> dict[str, Tally]:
    with open_shop(cluster, mode) as shop, shop.under_load() as tallies:
        for _ in range(restarts):
            shop.restart()
    return tallies


def harm(tally: Tally) -> str:
    units = ("requests", "jobs", "log lines", "pods killed")
    return ", ".join(f"{n} {unit}" for n, unit in zip(tally.harm, units, strict=True) if n) or "0"


def seconds(tally: Tally) -> str:
    return f"{median(life.seconds_to_go for life in tally.stops):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--restarts", type=int, default=5, help="of each workload (%(default)s)")
    restarts = parser.parse_args().restarts
    subprocess.run([KUBE_LAB, "install"], check=True)
    print(machine(), flush=True)
    with running_lab("bench") as lab, connect(lab) as cluster, running_prometheus(cluster):
        assert Images(cluster).ebbtide
        install_policy(cluster)
        # The three shops run at the same time, so that they meet the same noise.
        shops = side_by_side(lambda mode: measure(cluster, mode, restarts), MODES.values())
    rows = {name: [shop[name] for shop in shops] for name in WORKLOADS}
    lost = [[name, *map(harm, row), f"{row[-1].clean} of {restarts}"] for name, row in rows.items()]
    print_table("Lost in the shop", ["Workload", *MODES, "Injected stops that are `clean`"], lost)
    times = [[name, *map(seconds, row)] for name, row in rows.items()]
    print_table("Median seconds until a deleted pod is gone", ["Workload", *MODES], times)
    print(f"\nRequests in each shop: {[sum(len(t.errors) for t in s.values()) for s in shops]}.")


if __name__ == "__main__":
    main()

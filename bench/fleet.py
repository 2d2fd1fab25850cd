"""The shop of tests/cluster, restarted under load as written, observed and injected. Needs root."""

import argparse
import subprocess
from statistics import median

from cluster.fleet import install_policy
from cluster.images import Images
from cluster.kube import Cluster, connect
from cluster.nodes import KUBE_LAB, running_lab
from cluster.prometheus import running_prometheus
from cluster.shop import ONLY_REPLICA, WORKLOADS, Tally, compare_modes
from figures import machine, print_table

MODES = {"As written": None, "Observed": "observe", "Injected": "true"}
AT_ONCE = 6
"""Two cores can carry this many workloads in each of the three shops."""
OUTAGES = 7


def harm(tally: Tally) -> str:
    units = ("requests", "jobs", "log lines", "pods killed")
    return ", ".join(f"{n} {unit}" for n, unit in zip(tally.harm, units, strict=True) if n) or "0"


def seconds(tally: Tally) -> str:
    return f"{median(life.seconds_to_go for life in tally.stops):.1f}"


def compare_shops(cluster: Cluster, restarts: int) -> None:
    rows: dict[str, list[Tally]] = {}
    for first in range(0, len(WORKLOADS), AT_ONCE):
        names = [*WORKLOADS][first : first + AT_ONCE]
        shops = compare_modes(cluster, [*MODES.values()], restarts, names)
        rows |= {name: [shop[name] for shop in shops] for name in names}
    lost = [[name, *map(harm, row), f"{row[-1].clean} of {restarts}"] for name, row in rows.items()]
    print_table("Lost in the shop", ["Workload", *MODES, "Injected stops that are `clean`"], lost)
    times = [[name, *map(seconds, row)] for name, row in rows.items()]
    print_table("Median seconds until a deleted pod is gone", ["Workload", *MODES], times)
    requests = [sum(len(t.errors) for t in shop) for shop in zip(*rows.values(), strict=True)]
    print(f"\nRequests in each shop: {requests}.")


def compare_outages(cluster: Cluster) -> None:
    """One mode after the other, so that the kubelet has nothing else to do."""
    rows = []
    for title, mode in MODES.items():
        (shop,) = compare_modes(cluster, [mode], OUTAGES, [ONLY_REPLICA])
        outages = shop[ONLY_REPLICA].outages
        rows.append([title, *(f"{s:.1f}" for s in (min(outages), median(outages), max(outages)))])
    title = f"Seconds from an only replica's deletion until the next is ready, in {OUTAGES} stops"
    print_table(title, ["Mode", "Least", "Median", "Most"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--restarts", type=int, default=3, help="of each workload (%(default)s)")
    restarts = parser.parse_args().restarts
    subprocess.run([KUBE_LAB, "install"], check=True)
    print(machine(), flush=True)
    with running_lab("bench") as lab, connect(lab) as cluster, running_prometheus(cluster):
        assert Images(cluster).ebbtide
        install_policy(cluster)
        compare_outages(cluster)
        if restarts:
            compare_shops(cluster, restarts)


if __name__ == "__main__":
    main()

"""What the advice of `stops report` gains in the shop, on a real kubelet. It needs root."""

import argparse
import subprocess

from cluster.fleet import install_policy
from cluster.images import Images
from cluster.kube import connect
from cluster.nodes import KUBE_LAB, running_lab
from cluster.stops import follow_the_advice, running_watcher
from figures import machine, print_table


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    subprocess.run([KUBE_LAB, "install"], check=True)
    print(machine(), flush=True)
    with running_lab("bench") as lab, connect(lab) as cluster:
        install_policy(cluster)
        with running_watcher(cluster, Images(cluster).ebbtide) as watcher:
            outcomes = follow_the_advice(cluster, watcher, ["api", "catalog"], short=False)
    rows = [
        [
            name,
            f"{each.row['traffic_ended']:.1f} s",
            f"{each.row['suggested_sleep']} s",
            f"{each.seconds_before:.1f} s",
            f"{each.seconds_after:.1f} s",
            f"{each.seconds_after / each.seconds_before:.2f}",
            each.lost_before,
            f"{each.lost_after} of {each.requests_after:,}",
        ]
        for name, each in sorted(outcomes.items())
    ]
    times = ["Traffic ended", "Advised sleep", "Stop before", "Stop after", "Ratio"]
    print_table("Following the advice", ["Workload", *times, "Lost before", "Lost after"], rows)
    print("\nA stop's time is the median from a pod's deletion until it has left the API.")


if __name__ == "__main__":
    main()

"""Follows the manual in the shop of tests/cluster, on a real kubelet. It needs root.

One shop is observed while its watcher is evicted, and then gets all the report's advice. It is
restarted beside a shop as written: first with the same balancers, and then with slower ones.
The exit status is 1 if the advice broke one of the promises that are printed last.
"""

import argparse
import operator
import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import ExitStack, suppress
from dataclasses import replace
from statistics import median

from cluster.balancer import LateBalancer
from cluster.deployment import side_by_side
from cluster.fleet import install_policy, opt_in
from cluster.images import Images
from cluster.kube import PATIENCE, Object, connect, wait_for
from cluster.nodes import KUBE_LAB, running_lab
from cluster.prometheus import Prometheus, running_prometheus
from cluster.shop import WORKLOADS, Shop, Tally, open_shop, restart_together
from cluster.shop.pod_operator import operator_would_stall
from cluster.stops import ALERTS, Watcher, running_watcher
from figures import machine, print_table
from fleet import harm

QUICK = ("storefront", "api", "catalog")
"""The workloads with quick requests and a prompt balancer, whose 10s sleep is mostly wasted."""
OTHERS = [name for name in WORKLOADS if name not in QUICK]
"""They are restarted apart from the quick ones, since two cores cannot carry both at once."""
REPLICAS = 2
REQUESTS_PER_SECOND = 64
"""For each quick workload, so that every pod gets some while its balancer lags."""
OBSERVED_RESTARTS = 6
"""That makes twelve stops, and a shorter sleep is advised after ten."""
TIMED_RESTARTS = 12
"""The kubelet's polling and gunicorn's exit each add up to a second to a stop, by chance."""
SLOW_RESTARTS = 3
SLOW_LAG = 8
WANTED_RATIO = 0.4

Comparison = dict[str, tuple[Tally, Tally]]
"""Each workload as written, and with the advice."""
Promises = dict[str, list[str]]
"""Each promise, and what broke it."""


def scale_quick_ones(shop: Shop) -> None:
    for name in QUICK:
        shop.patch(name, replicas=REPLICAS)
        shop.loads[name] = replace(shop.loads[name], per_second=REQUESTS_PER_SECOND)
    shop.wait_until_steady()


def observe(shop: Shop, watcher: Watcher) -> tuple[dict[str, Object], list[str]]:
    """Prints the report on some restarts. Returns its rows, and what is wrong with the record."""
    with shop.under_load(OTHERS):
        restart_together([shop], OTHERS, midway=watcher.evict)
    with shop.under_load(QUICK):
        for _ in range(OBSERVED_RESTARTS):
            restart_together([shop], QUICK)
    watcher.wait_until_ready()
    stopped = sum(bool(life.gone_at) for life in shop.history.of())
    report = watcher.report_of(shop.namespace, stopped)
    print(f"\n```\n{watcher.report(shop.namespace)}```", flush=True)
    expected = {"stops": stopped, "duplicates": 0, "gaps": 0}
    faults = [f"{report[key]} {key}" for key, value in expected.items() if report[key] != value]
    return {row["workload"].partition("/")[2]: row for row in report["workloads"]}, faults


def apply_advice(shop: Shop, rows: dict[str, Object]) -> None:
    old = [life for name in shop.names for life in shop.pods(name)]
    opt_in(shop.namespace, "true")
    for name in shop.names:
        annotations = rows[name]["annotations"] | {"restarted": str(time.time())}
        shop.patch(name, template={"metadata": {"annotations": annotations}})
        if rows[name]["finding"] == "only_replica":
            shop.patch(name, replicas=2)
    wait_for("the observed pods to go", lambda: all(life.gone_at for life in old), 3 * PATIENCE)
    shop.wait_until_steady()


def compare(shops: list[Shop], names: Collection[str], restarts: int = 1) -> Comparison:
    with ExitStack() as stack:
        loaded = side_by_side(lambda shop: stack.enter_context(shop.under_load(names)), shops)
        # The kubelet looks for exits once a second. A restart waits for it to report the new pods,
        # and so would meet the same part of that second every time.
        for restart in range(restarts):
            restart_together(shops, names, delay=restart / restarts)
    return {name: (loaded[0][name], loaded[1][name]) for name in names}


def slow_the_balancers(shop: Shop) -> None:
    for name, load in shop.loads.items():
        if load.balancer and load.balancer.lag < SLOW_LAG:
            shop.loads[name] = replace(load, balancer=LateBalancer(SLOW_LAG, load.balancer.pools))


def alerting(prometheus: Prometheus, shop: Shop) -> set[str]:
    labels = f'alertname="EbbtideTrafficOutlastsSleep",namespace="{shop.namespace.name}"'
    alerts = prometheus.query(f'ALERTS{{{labels},alertstate="firing"}}')
    return {each["metric"]["workload"].partition("/")[2] for each in alerts}


def seconds_to_stop(tally: Tally) -> float:
    return median(life.seconds_to_go for life in tally.stops)


def ratio(written: Tally, advised: Tally) -> float:
    return seconds_to_stop(advised) / seconds_to_stop(written)


def loses_more(written: Tally, advised: Tally) -> bool:
    return any(map(operator.gt, advised.harm, written.harm))


def print_comparison(title: str, comparison: Comparison) -> None:
    rows = [
        [
            name,
            f"{len(advised.errors):,}",
            f"{harm(written)} / {harm(advised)}",
            f"{written.seconds_away:.1f} / {advised.seconds_away:.1f}",
            f"{seconds_to_stop(written):.1f} / {seconds_to_stop(advised):.1f}",
            f"{ratio(written, advised):.2f}",
        ]
        for name, (written, advised) in comparison.items()
    ]
    header = ["Workload", "Requests", "Lost", "Seconds away", "Seconds to stop", "Ratio"]
    print_table(f"{title}: as written / with the advice", header, rows)


def with_the_same_balancers(shops: list[Shop]) -> Promises:
    both = compare(shops, QUICK, TIMED_RESTARTS) | compare(shops, OTHERS)
    print_comparison("The same balancers", both)
    return {
        "No workload loses more": [name for name in both if loses_more(*both[name])],
        "No workload is away longer": [
            name
            for name, (written, advised) in both.items()
            if advised.seconds_away > written.seconds_away
        ],
        f"The quick ones stop in {WANTED_RATIO} of their time": [
            name for name in QUICK if ratio(*both[name]) > WANTED_RATIO
        ],
    }


def with_slower_balancers(shops: list[Shop], prometheus: Prometheus) -> Promises:
    """Only the quick workloads were given a shorter sleep, so only they have more at stake."""
    too_early = alerting(prometheus, shops[1]) & {*QUICK}
    for shop in shops:
        slow_the_balancers(shop)
    both = compare(shops, QUICK, SLOW_RESTARTS)
    print_comparison(f"Balancers that lag by {SLOW_LAG} s", both)
    with suppress(AssertionError):
        wait_for("the alerts", lambda: alerting(prometheus, shops[1]) >= {*QUICK}, 30)
    return {
        "Slower balancers lose nothing that `sleep 10` serves": [
            name for name in QUICK if loses_more(*both[name])
        ],
        "The alert is silent until the balancers are slower": sorted(too_early),
        "The alert then fires": sorted({*QUICK} - alerting(prometheus, shops[1])),
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    subprocess.run([KUBE_LAB, "install"], check=True)
    print(machine(), flush=True)
    with running_lab("bench") as lab, connect(lab) as cluster, ExitStack() as stack:
        install_policy(cluster)
        watcher = stack.enter_context(running_watcher(cluster, Images(cluster).ebbtide))
        prometheus = stack.enter_context(running_prometheus(cluster, [ALERTS]))
        advised = stack.enter_context(open_shop(cluster, "observe"))
        scale_quick_ones(advised)
        stalled = ["observed"] * operator_would_stall(advised.namespace)
        rows, faults = observe(advised, watcher)
        apply_advice(advised, rows)
        stalled += ["protected"] * operator_would_stall(advised.namespace)
        promises = {
            "The record outlives the watcher's eviction whole": faults,
            "An operator's pod stays as it was written": stalled,
        }
        written = stack.enter_context(open_shop(cluster))
        scale_quick_ones(written)
        promises |= with_the_same_balancers([written, advised])
        promises |= with_slower_balancers([written, advised], prometheus)

    kept = [[text, "No: " + ", ".join(by) if by else "Yes"] for text, by in promises.items()]
    print_table("The promises", ["Promise", "Kept"], kept)
    print("\nA stop's time is the median from a pod's deletion until it has left the API.")
    print("A workload is away from a pod's deletion until it has another that is ready.")
    sys.exit(any(promises.values()))


if __name__ == "__main__":
    main()

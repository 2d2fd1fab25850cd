"""The chart's watcher, and the manual's way from a guessed sleep to a measured one."""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

from cluster.balancer import LateBalancer
from cluster.fleet import CHART, helm, opt_in
from cluster.history import Life
from cluster.kube import PATIENCE, Cluster, Namespace, Object, is_ready, wait_for
from cluster.shop import WORKLOADS, Shop, open_shop
from support.binary import binary

ALERTS = CHART / "alerts.yaml"
LATE = "checkout"
"""The shop's workload whose balancer outlasts its sleep."""
REPLICAS = 7
"""A restart, a scale-down to three and an eviction then make twelve stops; advice takes ten."""
AT_ONCE = {"rollingUpdate": {"maxSurge": "100%", "maxUnavailable": 0}}


@dataclass(frozen=True)
class Watcher:
    home: Namespace

    def log(self) -> str:
        return self.home.kubectl("logs", "deploy/ebbtide-stops", "--prefix", "--timestamps").stdout

    def stops(self, namespace: Namespace, count: int) -> list[Object]:
        """Wait for at least `count` lines about the namespace."""

        def probe() -> list[Object] | None:
            lines = (json.loads(line[line.index("{") :]) for line in self.log().splitlines())
            ours = [each for each in lines if "pod" in each and each["namespace"] == namespace.name]
            return ours if len(ours) >= count else None

        return wait_for(f"{count} stops", probe)

    def report(self, namespace: Namespace, *options: str) -> str:
        command = [str(binary()), "stops", "report", "-n", namespace.name, *options]
        return subprocess.check_output(command, input=self.log(), text=True)


@contextmanager
def running_watcher(cluster: Cluster, image: str) -> Iterator[Watcher]:
    """Installed by Helm, under the restricted Pod Security level."""
    with cluster.namespace() as home, tempfile.TemporaryDirectory() as folder:
        home.enforce_restricted()
        release = ("watcher", "--namespace", home.name)
        values = f"--set=policy.enabled=false,image={image}"
        helm(cluster, Path(folder), "install", *release, CHART, values)
        try:
            home.ready_pods(1)
            yield Watcher(home)
        finally:
            helm(cluster, Path(folder), "uninstall", *release)


@dataclass
class Outcome:
    """One workload, before and after its advice was applied. Times are medians, in seconds."""

    row: Object  # of the report on the observed stops
    seconds_before: float
    lost_before: int
    seconds_after: float = 0
    lost_after: int = 0
    requests_after: int = 0


def _probe_only_at_start(shop: Shop, name: str) -> None:
    (old,) = shop.pods(name)
    container = "/spec/template/spec/containers/0"
    steps = [
        {"op": "move", "from": f"{container}/readinessProbe", "path": f"{container}/startupProbe"},
        {"op": "add", "path": f"{container}/startupProbe/failureThreshold", "value": 60},
    ]
    shop.namespace.kubectl("patch", "deploy", name, "--type=json", "--patch", json.dumps(steps))
    wait_for("the pod to be replaced", lambda: old.deleted_at)


def _restart(shop: Shop, names: Sequence[str]) -> None:
    """A rolling restart in which every new pod is ready first, so that the kubelet is idle."""
    old = [life for name in names for life in shop.pods(name)]
    template = {"metadata": {"annotations": {"restarted": str(time.time())}}}
    for name in names:
        shop.patch(name, minReadySeconds=300, template=template)

    def all_are_ready() -> bool:
        return sum(is_ready(life.pod) for name in names for life in shop.pods(name)) == 2 * len(old)

    wait_for("the new pods", all_are_ready, 2 * PATIENCE)
    for name in names:
        shop.patch(name, minReadySeconds=0)
        time.sleep(1.5)
    wait_for("the old pods to go", lambda: all(life.gone_at for life in old), 2 * PATIENCE)


def _scale_down_and_evict(shop: Shop) -> None:
    victims = []
    for name in shop.names:
        if len(shop.pods(name)) == REPLICAS:
            shop.patch(name, replicas=3)

        def staying(name: str = name) -> list[Life]:
            lives = [life for life in shop.pods(name) if not life.deleted_at]
            return lives if len(lives) <= 3 else []

        victims.append(wait_for("the scale-down", staying)[0])
        victim = victims[-1].name
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": victim}}
        shop.namespace.cluster.post(f"{shop.namespace.path}/pods/{victim}/eviction", eviction)
    wait_for("the evictions", lambda: all(life.gone_at for life in victims))
    shop.wait_until_steady()


def follow_the_advice(
    cluster: Cluster, watcher: Watcher, quick: Sequence[str], short: bool
) -> dict[str, Outcome]:
    """Observe the `quick` workloads and the late one, apply the advice, and restart them again.

    It prints the report. The `short` form does not try the late one's advice, and suits a crowded
    machine, whose kubelet begins stops late and probes unevenly: the quick workloads' balancers lag
    by 3 seconds instead of 1, and their probes end once they have started.
    """
    # A few requests pass for lone callers, so each of the 14 pods of a restart must get
    # more than that while its balancer lags.
    rate = 80 if short else 200
    busy = {name: replace(load, per_second=rate) for name in quick if (load := WORKLOADS[name])}
    if short:
        busy = {name: replace(load, balancer=LateBalancer(3, True)) for name, load in busy.items()}
    with patch.dict(WORKLOADS, busy), open_shop(cluster, "observe", [*quick, LATE]) as shop:
        for name in quick if short else []:
            _probe_only_at_start(shop, name)
        for name in shop.names:
            shop.patch(name, replicas=2 if name == LATE else REPLICAS, strategy=AT_ONCE)
        shop.wait_until_steady()

        def read_report() -> list[Object]:
            watcher.stops(shop.namespace, sum(bool(life.gone_at) for life in shop.history.of()))
            return list(json.loads(watcher.report(shop.namespace, "--json"))["workloads"])

        with shop.under_load() as before:
            _restart(shop, [*quick, LATE])
            _scale_down_and_evict(shop)
            # A stop that a busy kubelet begins after the balancer has let go sees no traffic.
            for _ in range(3):
                if all(row["suggested_sleep"] for row in read_report()):
                    break
                _restart(shop, quick)
        rows = read_report()
        print(watcher.report(shop.namespace), flush=True)
        outcomes = {}
        for row in rows:
            tally = before[name := row["workload"].removeprefix("deployment/")]
            seconds = statistics.median(life.seconds_to_go for life in tally.stops)
            outcomes[name] = Outcome(row, seconds, tally.requests_lost)

        opt_in(shop.namespace, "true")
        shop.names = list(quick) if short else [*quick, LATE]
        for name in shop.names:
            if outcomes[name].row["suggested_sleep"] is None:
                raise RuntimeError(f"no sleep was suggested for {name}:\n{watcher.log()}")
            sleep = {"ebbtide/sleep": f"{outcomes[name].row['suggested_sleep']}s"}
            shop.patch(name, template={"metadata": {"annotations": sleep}})
        wait_for(
            "the annotated pods",
            lambda: all(
                "ebbtide/sleep" in life.pod["metadata"]["annotations"]
                for name in shop.names
                for life in shop.pods(name)
            ),
        )
        shop.wait_until_steady()
        # A balancer that started now would still call the pods that have just gone.
        for name in shop.names:
            if (load := WORKLOADS[name]) and load.balancer:
                load.balancer.wait_until_it_knows(shop.history, name)
        with shop.under_load() as after:
            _restart(shop, shop.names)
        for name, tally in after.items():
            outcome = outcomes[name]
            outcome.seconds_after = statistics.median(life.seconds_to_go for life in tally.stops)
            outcome.lost_after, outcome.requests_after = tally.requests_lost, len(tally.errors)
    return outcomes

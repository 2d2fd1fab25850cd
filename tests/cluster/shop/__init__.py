"""A shop of ordinary workloads, with a proxy in front and clients that never retry.

with running_prometheus(cluster), open_shop(cluster, "observe") as shop:
    with shop.under_load() as tallies:
        shop.restart()
    print(tallies["api"].requests_lost)
"""

import json
import math
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import starmap
from pathlib import Path

import yaml

from cluster.balancer import LateBalancer
from cluster.deployment import side_by_side
from cluster.fleet import opt_in
from cluster.history import History, Life, record
from cluster.jobs import Broker, running_broker
from cluster.kube import PATIENCE, Address, Cluster, Namespace, Object, is_ready, wait_for
from cluster.manifests import pod_specs
from cluster.postgres import pgbouncer_files, running_postgres
from cluster.shop.images import load_image

HERE = Path(__file__).parent
PROMPT = LateBalancer(lag=1, pools=False)
ALL_AT_ONCE = {"rollingUpdate": {"maxSurge": "100%", "maxUnavailable": 0}}


@dataclass(frozen=True)
class Load:
    """A workload's clients. With no balancer, they go through its Service."""

    per_second: float
    balancer: LateBalancer | None = PROMPT
    kind: str = "http"  # see clients.py


WORKLOADS = {
    "poll": Load(0.5),
    "worker": None,
    "audit": Load(5),
    "orders": Load(2),
    "reports": Load(2),
    "checkout": Load(10, LateBalancer(lag=13, pools=False)),
    "functions": Load(5),
    "chat": Load(10, None, "keep-alive"),
    "storefront": Load(10),
    "api": Load(10),
    "catalog": Load(10, LateBalancer(lag=1, pools=True)),
    "cart": Load(10, None, "keep-alive"),
    "web": Load(10),
    "db": Load(3, None, "postgres"),
    "mailer": None,
    "thumbnails": None,
    "search": Load(10, None),
}
"""shop.yaml says what each one is. Those that take longest to stop come first."""
ONLY_REPLICA = "search"
"""The one StatefulSet."""


@dataclass
class Tally:
    """What became of one workload's work, and of its pods that stopped."""

    errors: list[str | None] = field(default_factory=list)  # None for a request that succeeded
    jobs_lost: int = 0
    lines_lost: int = 0
    failed_hooks: int = 0
    stops: list[Life] = field(default_factory=list)
    outages: list[float] = field(default_factory=list)  # for each stop, the seconds with no pod

    @property
    def seconds_away(self) -> float:
        return max(self.outages, default=0)

    @property
    def requests_lost(self) -> int:
        return sum(error is not None for error in self.errors)

    @property
    def killed(self) -> int:
        return sum(any(end["exitCode"] == 137 for end in life.endings) for life in self.stops)

    @property
    def harm(self) -> tuple[int, int, int, int]:
        return self.requests_lost, self.jobs_lost, self.lines_lost, self.killed

    @property
    def clean(self) -> int:
        """The stops in which every container's verdict is clean."""
        verdicts = [{each.get("verdict") for each in life.summaries} for life in self.stops]
        return verdicts.count({"clean"})


class Shop:
    """Made by `open_shop`."""

    def __init__(
        self, namespace: Namespace, history: History, ledger: Broker, names: Collection[str]
    ) -> None:
        self.namespace = namespace
        self.history = history
        self.names = names
        self.loads = {name: load for name in names if (load := WORKLOADS[name])}
        self._ledger = ledger

    def pods(self, name: str) -> list[Life]:
        """The workload's pods that have not gone."""
        return [life for life in self.history.of(name) if not life.gone_at]

    def restart(self) -> None:
        restart_together([self], self.names)

    def patch(self, name: str, **spec: object) -> None:
        """Change a workload's spec, as in `patch("api", replicas=1)`."""
        self.namespace.cluster.send("PATCH", self._path(name), {"spec": spec})

    def wait_until_steady(self) -> None:
        """Wait until each workload has just its replicas, all ready and none terminating."""
        for name in self.names:
            replicas = self.namespace.cluster.get(self._path(name))["spec"]["replicas"]

            def is_steady(name: str = name, replicas: int = replicas) -> bool:
                return [is_ready(life.pod) for life in self.pods(name)] == [True] * replicas

            wait_for(f"the pods of {name}", is_steady, 2 * PATIENCE)

    @contextmanager
    def under_load(self, names: Collection[str] = ()) -> Iterator[dict[str, Tally]]:
        """Load these workloads, or all, during the block. The tallies are filled on leaving it."""
        cluster, began = self.namespace.cluster, time.monotonic()
        tallies = {name: Tally() for name in names or self.names}
        loads = {name: load for name, load in self.loads.items() if name in tallies}
        with ExitStack() as stack:
            words = []
            for name, load in loads.items():
                if load.balancer:
                    # Otherwise it would begin by calling the pods that have just gone.
                    load.balancer.wait_until_it_knows(self.history, name)
                    at = stack.enter_context(load.balancer.running(cluster, self.history, name))
                else:
                    at = self._service(name)
                    cluster.wait_until_open(at)
                words.append(f"{name},{load.kind},{at.host},{at.port},{load.per_second}")
            command = (sys.executable, HERE / "clients.py", *words)
            clients = stack.enter_context(cluster.spawn(*command, on_node=True, stderr=None))
            time.sleep(2)  # for the pools to fill
            yield tallies
            for name, load in loads.items():
                if load.balancer:
                    load.balancer.wait_until_it_knows(self.history, name)
            for name, errors in json.loads(clients.communicate(timeout=PATIENCE)[0]).items():
                tallies[name].errors = errors
        failed = [each["involvedObject"] for each in self.namespace.events("FailedPreStopHook")]
        for name, tally in tallies.items():
            tally.failed_hooks = sum(pod["name"].startswith(f"{name}-") for pod in failed)
            tally.stops = [life for life in self.history.of(name) if (life.gone_at or 0) > began]
            tally.outages = [self._seconds_away(life) for life in tally.stops]
            work = sum((self._ledger.counters(life.name) for life in tally.stops), Counter[str]())
            tally.jobs_lost = work["jobs-begun"] - work["jobs-done"]
            tally.lines_lost = max(work["lines-written"] - work["lines-shipped"], 0)

    def _seconds_away(self, stopped: Life) -> float:
        """From this pod's deletion until its workload had another that was ready."""
        deleted = stopped.deleted_at or 0
        lives = self.history.of(stopped.pod["metadata"]["labels"]["app"])
        later = [life for life in lives if (life.deleted_at or math.inf) > deleted]
        return max(min(life.ready_at or math.inf for life in later) - deleted, 0)

    def _path(self, name: str) -> str:
        kind = "statefulsets" if name == ONLY_REPLICA else "deployments"
        return f"/apis/apps/v1/namespaces/{self.namespace.name}/{kind}/{name}"

    def _service(self, name: str) -> Address:
        service = self.namespace.get(f"services/{name}")["spec"]
        return Address(service["clusterIP"], service["ports"][0]["port"])


def restart_together(
    shops: Sequence[Shop],
    names: Collection[str] = WORKLOADS,
    midway: Callable[[], None] = lambda: None,
    delay: float = 0,
) -> None:
    """A rolling restart of these workloads, each at the same moment in all the shops.

    The lab's one kubelet falls many seconds behind while it starts dozens of pods. So the old pods
    stay until all the new ones are ready, and then the workloads go on one after another. `midway`
    is called when half of them have, and the first begins `delay` seconds later than it would.
    """
    template = {"metadata": {"annotations": {"restarted": str(time.time())}}}
    old = [life for name in names for shop in shops for life in shop.pods(name)]
    rolling = {
        (s, name): len(s.pods(name)) for name in names for s in shops if name != ONLY_REPLICA
    }
    for shop, name in rolling:
        shop.patch(name, minReadySeconds=300, strategy=ALL_AT_ONCE, template=template)

    def has_its_new_pods(shop: Shop, name: str) -> bool:
        return sum(bool(life.ready_at) for life in shop.pods(name)) == 2 * rolling[shop, name]

    wait_for("new pods", lambda: all(starmap(has_its_new_pods, rolling)), 2 * PATIENCE)
    time.sleep(delay)
    for position, name in enumerate(names):
        time.sleep(2)
        if position == len(names) // 2:
            midway()
        for shop in shops:
            shop.patch(name, minReadySeconds=0, template=template)
    wait_for("the old pods to go", lambda: all(life.gone_at for life in old), 3 * PATIENCE)
    for shop in shops:
        shop.wait_until_steady()


_loading = threading.Lock()


def _config_map(name: str, data: dict[str, str]) -> Object:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


@contextmanager
def open_shop(
    cluster: Cluster,
    mode: str | None = None,
    names: Collection[str] = WORKLOADS,
    annotations: Object | None = None,
) -> Iterator[Shop]:
    """These workloads, ready, in a new namespace whose label `ebbtide/inject` is `mode`.

    A mode needs the policy and ebbtide's image in the cluster. `annotations` go on every pod.
    """
    everything = yaml.safe_load_all((HERE / "shop.yaml").read_text())
    objects = [each for each in everything if each and each["metadata"]["name"] in names]
    for each in objects:
        if each["kind"] != "Service":
            metadata = each["spec"]["template"]["metadata"]
            metadata["annotations"] = metadata.get("annotations", {}) | (annotations or {})
    with _loading:
        for spec in pod_specs(objects):
            for container in spec["containers"]:
                load_image(cluster.node, container["image"])
    with ExitStack() as stack:
        ledger = stack.enter_context(running_broker(cluster))
        host, port = ledger.address
        needs = [_config_map("ledger", {"LEDGER_HOST": host, "LEDGER_PORT": str(port)})]
        if "orders" in names:
            database = stack.enter_context(running_postgres(cluster))
            needs.append(_config_map("pgbouncer", pgbouncer_files(database)))
        namespace = stack.enter_context(cluster.namespace())
        if mode:
            opt_in(namespace, mode)
        shop = Shop(namespace, stack.enter_context(record(namespace)), ledger, names)
        namespace.apply(needs + objects)
        try:
            shop.wait_until_steady()
            yield shop
        except AssertionError:
            print(namespace.kubectl("get", "pods,events", check=False).stdout)
            raise


def compare_modes(
    cluster: Cluster, modes: Sequence[str | None], restarts: int, names: Collection[str] = WORKLOADS
) -> list[dict[str, Tally]]:
    """The tallies of a shop for each of `open_shop`'s modes, all restarted together."""
    with ExitStack() as stack:
        opening = [open_shop(cluster, mode, names) for mode in modes]
        shops = side_by_side(stack.enter_context, opening)
        tallies = side_by_side(stack.enter_context, [shop.under_load() for shop in shops])
        for _ in range(restarts):
            restart_together(shops, names)
    return tallies

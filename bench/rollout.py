"""The cost of `rollout wait --verify` for a large Deployment, on a stand-in for an API server."""

import argparse
import contextlib
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import psutil

from figures import machine, print_table
from support.api_server import ApiServer, Object, encode
from support.binary import binary
from support.deployment_stand_in import Deployment
from support.process import Process
from support.waiting import wait_until
from usage import cpu_so_far

MESSAGE = "drained after 3.1s: verdict clean; 0 connections left on port 8080"
PATIENCE = 600


def realistic(pod: Object) -> None:
    """Fill in what a pod with a service mesh's sidecar has, which makes about 26 kB."""
    names = ["main", "proxy"]
    variables = [f"SETTING_NUMBER_{n}" for n in range(70)]
    mounts = [{"name": f"volume-{n}", "mountPath": f"/var/run/app/{n}"} for n in range(8)]
    image = "registry.example.com/shop/web@sha256:" + "0123456789abcdef" * 4
    probe = {"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 10}
    container = {
        "image": image,
        "env": [{"name": name, "value": "https://service.shop.svc:8443/v1"} for name in variables],
        "resources": {kind: {"cpu": "500m", "memory": "512Mi"} for kind in ("limits", "requests")},
        "volumeMounts": mounts,
        "readinessProbe": probe,
        "livenessProbe": probe,
    }
    owned: Object = {
        f'k:{{"name":"{name}"}}': {".": {}, "f:name": {}, "f:value": {}} for name in variables
    }
    fields = {f'k:{{"name":"{name}"}}': {"f:env": owned} for name in names}
    pod["metadata"] |= {
        "annotations": {f"example.com/note-{n}": "a value of some length " * 3 for n in range(12)},
        "managedFields": [{"manager": "kube-controller-manager", "fieldsV1": {"f:spec": fields}}],
    }
    pod["metadata"]["labels"] |= {f"app.kubernetes.io/label-{n}": "shop-web" for n in range(8)}
    pod["spec"] |= {
        "containers": [{"name": name} | container for name in names],
        "volumes": [{"name": mount["name"], "configMap": {"name": "web"}} for mount in mounts],
    }
    since = {"status": "True", "lastTransitionTime": "2026-01-01T11:00:00Z"}
    kinds = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"]
    pod["status"]["conditions"] = [{"type": kind} | since for kind in kinds]
    state = {"state": {"running": {}}, "image": image, "imageID": image, "volumeMounts": mounts}
    pod["status"]["containerStatuses"] = [{"name": name} | state for name in names]


@dataclass
class Phase:
    bytes_sent: int = 0
    bytes_changed: int = 0
    share_of_a_core: float = 0


class Rollout:
    """Replaces pods one by one, with the nine events that each replacement takes."""

    def __init__(self, api: ApiServer, pods: int) -> None:
        self.api, self.pods, self.replaced, self.bytes_changed = api, pods, 0, 0
        self.web = Deployment(api, realistic)
        self.web.report(pods, 0)
        for number in range(pods):
            self.web.add(f"old-{number}")

    def replace_one(self) -> None:
        first, number = len(self.api.events), self.replaced
        for _ in range(5):  # Created, scheduled, started, running, ready.
            self.web.add(f"new-{number}", "new")
        self.web.begin_stop(f"old-{number}")
        self.web.end(f"old-{number}", message=MESSAGE)
        self.replaced += 1
        self.web.report(self.pods, self.replaced)
        self.bytes_changed += sum(len(event) for _, event in self.api.events[first:])

    def replace_at(self, rate: float, seconds: float) -> None:
        start = time.monotonic()
        for step in range(min(int(rate * seconds), self.pods - 1)):
            self.replace_one()
            time.sleep(max(start + (step + 1) / rate - time.monotonic(), 0))

    def finish(self, process: Process) -> None:
        """Go as fast as ebbtide follows, and free the events that it has had."""
        while self.replaced < self.pods:
            for _ in range(min(200, self.pods - self.replaced)):
                self.replace_one()
            process.wait_for_line(f"pod old-{self.replaced - 1}:", timeout=PATIENCE)
            with self.api.changed:
                self.api.events[:-10] = [("", b"")] * (len(self.api.events) - 10)


def measure(rollout: Rollout, pid: int, activity: Callable[[], None]) -> Phase:
    sent, changed = rollout.api.bytes_sent, rollout.bytes_changed
    cpu, start = cpu_so_far(pid), time.monotonic()
    activity()
    share = (cpu_so_far(pid) - cpu) / (time.monotonic() - start)
    return Phase(rollout.api.bytes_sent - sent, rollout.bytes_changed - changed, share)


@contextlib.contextmanager
def waiting(pods: int, forbidden: set[str]) -> Iterator[tuple[Rollout, Process, int]]:
    """Yields once ebbtide has read its first list, with ebbtide's PID."""
    with contextlib.closing(ApiServer()) as api:
        api.forbidden = forbidden
        rollout = Rollout(api, pods)
        words = ["rollout", "wait", "deploy/web", "--verify", "--json", "--server", api.url]
        with Process(["/usr/bin/time", "--format=peak %M", binary(), *words]) as process:
            process.wait_for_line("pods updated", timeout=PATIENCE)
            time.sleep(2)
            (child,) = wait_until(psutil.Process(process.pid).children, "ebbtide")
            yield rollout, process, child.pid


def both_phases(rollout: Rollout, pid: int, rate: float, seconds: float) -> tuple[Phase, Phase]:
    quiet = measure(rollout, pid, lambda: time.sleep(seconds))
    return quiet, measure(rollout, pid, lambda: rollout.replace_at(rate, seconds))


def megabytes(count: int) -> str:
    return f"{count / 1e6:,.2f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pods", type=int, default=3000)
    parser.add_argument("--seconds", type=float, default=20, help="of each measured phase")
    parser.add_argument("--rate", type=float, default=10, help="pods replaced per second")
    arguments = parser.parse_args()
    pods, rate, seconds = arguments.pods, arguments.rate, arguments.seconds
    print(machine(), flush=True)

    with waiting(pods, set()) as (rollout, process, pid):
        size, first_list = len(encode(rollout.api.get("pods", "old-0"))), rollout.api.bytes_sent
        quiet, busy = both_phases(rollout, pid, rate, seconds)
        rollout.finish(process)
        if process.wait(PATIENCE) != 0 or json.loads(process.stdout)["results"]["clean"] != pods:
            raise RuntimeError(f"not every pod was verified: {process}")
        peak = int(process.stderr.split()[-1]) / 1024
        pages = [call for call in rollout.api.calls if (call.verb, call.plural) == ("list", "pods")]
        lists = sum("continue" not in page.query for page in pages)
    with waiting(pods, {"watch"}) as (rollout, _, pid):
        quiet_lists, busy_lists = both_phases(rollout, pid, rate, seconds)

    print(f"\n{pods:,} pods of {size / 1000:.0f} kB. The first list was {megabytes(first_list)}.")
    rows = []
    for name, watched, listed in [
        ("Nothing changes", quiet, quiet_lists),
        (f"{rate:g} pods replaced per second", busy, busy_lists),
    ]:
        rows += [
            [
                f"{name}: traffic in {seconds:g} s",
                megabytes(watched.bytes_sent),
                megabytes(listed.bytes_sent),
                f"{watched.bytes_sent / listed.bytes_sent:.3f}",
            ],
            [
                f"{name}: share of a core",
                f"{watched.share_of_a_core:.1%}",
                f"{listed.share_of_a_core:.1%}",
                f"{watched.share_of_a_core / listed.share_of_a_core:.3f}",
            ],
        ]
    rows += [
        ["The changes themselves", megabytes(busy.bytes_changed), "", ""],
        ["Whole rollout: lists", str(lists), "", ""],
        ["Whole rollout: peak RSS", f"{peak:.1f} MiB", "", ""],
    ]
    print_table("Waiting for a rollout", ["", "Watching", "Listing", "Ratio"], rows)


if __name__ == "__main__":
    main()

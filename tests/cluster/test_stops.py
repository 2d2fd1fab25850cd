"""The chart's watcher against a real kubelet and Prometheus. bench/advice.py is the long form."""

import pytest

from cluster.kube import wait_for
from cluster.prometheus import running_prometheus
from cluster.stops import ALERTS, LATE, follow_the_advice, running_watcher
from cluster.workloads import workload


@pytest.fixture
def watcher(cluster, images):
    with running_watcher(cluster, images.ebbtide) as running:
        yield running


def test_bad_stops_give_a_line_an_event_and_an_alert(cluster, watcher, namespace, images):
    stubborn = workload("Deployment", images.busybox)
    probed = workload("Deployment", images.busybox, "probed")
    for each in (stubborn, probed):
        each["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 2
    probed["spec"]["template"]["spec"]["containers"][0]["livenessProbe"] = {
        "exec": {"command": ["test", "!", "-e", "/sick"]},
        "periodSeconds": 1,
        "timeoutSeconds": 10,
        "failureThreshold": 1,
    }
    namespace.apply([stubborn, probed])
    sick, victim = sorted(pod["metadata"]["name"] for pod in namespace.ready_pods(2))
    with running_prometheus(cluster, [ALERTS]) as prometheus:
        namespace.kubectl("exec", sick, "--", "touch", "/sick")
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": victim}}
        cluster.post(f"{namespace.path}/pods/{victim}/eviction", eviction)

        stops = watcher.stops(namespace, 2)
        assert sorted((each["workload"], each["cause"], each["result"]) for each in stops) == [
            ("deployment/probed", "restarted", "killed"),
            ("deployment/web", "evicted", "killed"),
        ]
        wait_for("the Events", lambda: len(namespace.events("PodKilled")) == 2)
        assert f"pod {victim}:" in namespace.kubectl("describe", "deployment/web").stdout
        labels = f'namespace="{namespace.name}",workload="deployment/web",alertstate="firing"'
        (alert,) = wait_for("the alert", lambda: prometheus.query(f"ALERTS{{{labels}}}"))
        assert alert["metric"]["alertname"] == "EbbtidePodKilled"


def test_the_advice_makes_a_quick_workload_quick_and_loses_nothing(cluster, policy, watcher):
    outcomes = follow_the_advice(cluster, watcher, ["catalog"], retry_late=False)
    late, quick = outcomes[LATE], outcomes["catalog"]
    assert (late.row["finding"], late.row["suggested_sleep"] >= 14) == ("late_balancer", True)
    assert (quick.row["finding"], quick.row["stops"]) == ("shorter_sleep", 10)
    assert quick.row["suggested_sleep"] <= 4
    assert (quick.lost_after, quick.requests_after > 0) == (0, True)

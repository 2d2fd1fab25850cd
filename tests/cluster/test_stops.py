"""The chart's watcher against a real kubelet and Prometheus."""

import json

import pytest

from cluster.kube import PATIENCE, wait_for
from cluster.nodes import Lab
from cluster.prometheus import running_prometheus
from cluster.stops import ALERTS, DEPLOYMENT, running_watcher
from cluster.workloads import prompt_workload, workload
from support.binary import binary
from support.ports import free_port


@pytest.fixture
def watcher(cluster, images):
    with running_watcher(cluster, images.ebbtide) as running:
        yield running


def test_bad_stops_give_a_line_an_event_and_an_alert(cluster, policy, watcher, namespace, images):
    objects = [workload("Deployment", images.busybox, n) for n in ("observed", "probed", "web")]
    observed, probed, stubborn = (each["spec"]["template"] for each in objects)
    observed["metadata"]["labels"]["ebbtide/inject"] = "observe"
    for each in (observed, probed, stubborn):
        each["spec"]["terminationGracePeriodSeconds"] = 2
    for each in (observed, probed):
        each["spec"]["containers"][0]["livenessProbe"] = {
            "exec": {"command": ["test", "!", "-e", "/sick"]},
            "periodSeconds": 1,
            "timeoutSeconds": 10,
            "failureThreshold": 1,
        }
    namespace.apply(objects)
    *sick, victim = sorted(pod["metadata"]["name"] for pod in namespace.ready_pods(3))
    with running_prometheus(cluster, [ALERTS]) as prometheus:
        for name in sick:
            namespace.kubectl("exec", name, "--", "touch", "/sick")
        namespace.evict(victim)

        stops = watcher.stops(namespace, 3)
        assert sorted((each["workload"], each["cause"], each["result"]) for each in stops) == [
            ("deployment/observed", "restarted", "killed"),
            # Without ebbtide in it, nothing in its status tells that KILL from a crash.
            ("deployment/probed", "restarted", "error"),
            ("deployment/web", "evicted", "killed"),
        ]
        wait_for("the Events", lambda: len(namespace.events("PodKilled")) == 2)
        assert f"pod {victim}:" in namespace.kubectl("describe", "deployment/web").stdout
        labels = f'namespace="{namespace.name}",workload="deployment/web",alertstate="firing"'
        (alert,) = wait_for("the alert", lambda: prometheus.query(f"ALERTS{{{labels}}}"))
        assert alert["metric"]["alertname"] == "EbbtidePodKilled"


@pytest.mark.full
def test_the_record_outlives_the_watchers_pod_with_no_stop_lost_or_doubled(
    watcher, namespace, images
):
    namespace.apply([prompt_workload(images.busybox, replicas=3)])
    before, during, after = (pod["metadata"]["name"] for pod in namespace.ready_pods(3))

    def scale_watcher(replicas):
        watcher.home.kubectl("scale", DEPLOYMENT, f"--replicas={replicas}")
        wait_for("the watcher", lambda: len(watcher.home.list("pods")) == replicas)

    namespace.kubectl("delete", "pod", before)
    watcher.report_of(namespace, 1)
    scale_watcher(0)
    namespace.kubectl("delete", "pod", during)
    scale_watcher(1)
    watcher.evict()
    watcher.wait_until_ready()
    namespace.kubectl("delete", "pod", after)

    report = watcher.report_of(namespace, 3)
    assert (report["stops"], report["duplicates"], report["unreadable"]) == (3, 0, 0)


@pytest.mark.full
def test_the_least_role_lasts_through_a_restart_of_the_api_server(
    cluster, namespace, images, start, folder
):
    if not isinstance(cluster.node, Lab):
        pytest.skip("it starts a second API server on the lab's etcd")
    state, port = cluster.node.kubeconfig.parent, free_port()
    on_node, url = cluster.node.api_prefix(), f"https://{cluster.node_address()}:{port}"

    def start_api_server():
        options = {
            "etcd-servers": "http://127.0.0.1:2379",
            "secure-port": port,
            "advertise-address": cluster.node_address(),
            "service-cluster-ip-range": "10.96.0.0/24",
            "endpoint-reconciler-type": "none",
            "tls-cert-file": state / "tls.crt",
            "tls-private-key-file": state / "tls.key",
            "authorization-mode": "RBAC",
            "service-account-issuer": "https://10.96.0.1",
            "service-account-key-file": state / "tls.crt",
            "service-account-signing-key-file": state / "tls.key",
            "feature-gates": "SizeBasedListCostEstimate=false",
        }
        words = (f"--{name}={value}" for name, value in options.items())
        server = start([*on_node, "kube-apiserver", *words])
        ready = ("kubectl", f"--server={url}", f"--token={token}", "get", "--raw=/readyz")
        wait_for("the API server", lambda: cluster.run(*ready, check=False).returncode == 0)
        return server

    namespace.kubectl("create", "role", "watch", "--verb=list,watch", "--resource=pods")
    account = f"--serviceaccount={namespace.name}:default"
    namespace.kubectl("create", "rolebinding", "watch", "--role=watch", account)
    token = namespace.kubectl("create", "token", "default").stdout.strip()
    (folder / "token").write_text(token)
    namespace.apply([prompt_workload(images.busybox, replicas=3)])
    before, during, after = (pod["metadata"]["name"] for pod in namespace.ready_pods(3))

    def stop(pod):
        namespace.kubectl("delete", "pod", pod)

    server = start_api_server()
    access = ["--server", url, "--cacert", state / "tls.crt", "--token-file", folder / "token"]
    watcher = start([*on_node, binary(), "stops", "watch", "-n", namespace.name, *access])
    watcher.wait_for_line("watching 3 pods")
    stop(before)
    watcher.wait_for_line(before)
    server.close()
    stop(during)
    start_api_server()
    watcher.wait_for_line(during, timeout=PATIENCE)
    stop(after)
    watcher.wait_for_line(after)
    lines = [json.loads(line) for line in watcher.stdout.splitlines()]
    stops_and_gaps = [line for line in lines if line["kind"] in ("ebbtide.stop", "ebbtide.gap")]
    assert [(line.get("pod"), line.get("result")) for line in stops_and_gaps] == [
        (before, "clean"),
        (None, None),  # The gap: a new API server has no events from before its start.
        (during, "unseen"),
        (after, "clean"),
    ]

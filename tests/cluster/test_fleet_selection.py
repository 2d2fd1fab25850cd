"""Which pods the policy and the Kustomize component take, and what they say of the others."""

import pytest
import yaml

from cluster.fleet import (
    LABEL,
    admitted,
    admitted_pod,
    hook,
    is_injected,
    kustomize,
    opt_in,
    pod,
    status_of,
)
from cluster.kube import wait_for
from cluster.workloads import workload

SERVER = {"command": ["server"]}
HTTP_HOOK = {"lifecycle": {"preStop": {"httpGet": {"port": 8022}}}}
SIDECAR = {"name": "proxy", "image": "proxy:1", "restartPolicy": "Always"}


def term(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": [*values]}]}


def requiring(*rule):
    terms = {"nodeSelectorTerms": [term(*rule)]}
    return pod(affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}})


def preferring(*rule):
    terms = [{"weight": 1, "preference": term(*rule)}]
    return pod(
        affinity={"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": terms}}
    )


NEVER_TAKEN = {
    "it has ebbtide already": [
        pod({"command": ["/ebbtide", "run", "--", "server"]}, {}),
        pod({"args": ["sh", "-c", "exec ebbtide run -- server"]}),
        pod(hook("/opt/ebbtide/ebbtide", "drain"), {}),
        pod(volumes=[{"name": "ebbtide", "emptyDir": {}}]),
    ],
    "it runs to completion": [pod(restartPolicy="Never"), pod(restartPolicy="OnFailure")],
    "it has hostNetwork or hostPID": [pod(hostNetwork=True), pod(hostPID=True)],
    "it is a static pod": [pod(notes={"kubernetes.io/config.mirror": "1"}, nodeName="node")],
    "it is for Windows": [
        pod(os={"name": "windows"}),
        pod(nodeSelector={"kubernetes.io/os": "windows"}),
        requiring("kubernetes.io/os", "In", "linux", "windows"),
    ],
    "its grace period is below 2s": [pod(terminationGracePeriodSeconds=n) for n in (0, 1)],
    "ebbtide/containers names none of its containers": [pod(notes={"ebbtide/containers": "other"})],
    "its preStop hooks do more than sleep": [
        pod(SERVER | hook("nginx", "-s", "quit")),
        pod(hook("sh", "-c", "sleep 5; kill -QUIT 1")),
        pod(hook("sh", "-c", "touch /tmp/stop\nsleep 5")),
        pod(hook("sh", "-c", "sleep $DELAY")),
        pod(HTTP_HOOK),
    ],
}

NEED_THEIR_OWN_LABEL = {
    "no built-in workload owns it": [
        pod(owner=None),
        pod(owner="core.pingcap.com/v1alpha1/TiDB"),
        pod(owner="apps.kruise.io/v1beta1/StatefulSet"),
    ],
    "a preStop hook does more than sleep": [
        pod(HTTP_HOOK, {"name": "queue-proxy"}),  # as Knative makes it
        pod(HTTP_HOOK, {}, notes={"ebbtide/containers": "c1"}),
        pod(initContainers=[SIDECAR | HTTP_HOOK]),
    ],
    "it asks for spot nodes": [
        pod(nodeSelector={"cloud.google.com/gke-spot": "true"}),
        pod(nodeSelector={"cloud.google.com/gke-preemptible": "true"}),
        pod(nodeSelector={"cloud.google.com/compute-class": "autopilot-spot"}),
        pod(nodeSelector={"eks.amazonaws.com/capacityType": "SPOT"}),
        requiring("karpenter.sh/capacity-type", "In", "on-demand", "spot"),
        preferring("cloud.google.com/gke-spot", "Exists"),
        pod(tolerations=[{"key": "kubernetes.azure.com/scalesetpriority", "value": "spot"}]),
    ],
}

TAKEN = [
    *(pod(owner=f"apps/v1/{kind}") for kind in ("ReplicaSet", "StatefulSet", "DaemonSet")),
    pod(owner="v1/ReplicationController"),
    pod(hook("sleep", "5"), {}, initContainers=[SIDECAR | hook("sleep", "9")]),
    pod(nodeSelector={"cloud.google.com/gke-spot": "false", "team": "hotspot"}),
    pod(nodeSelector={"spotinst.io/node-lifecycle": "od"}),
    pod(tolerations=[{"operator": "Exists"}]),
    requiring("karpenter.sh/capacity-type", "NotIn", "spot"),
    requiring("cloud.google.com/gke-spot", "DoesNotExist"),
    requiring("kubernetes.io/os", "NotIn", "windows"),
]


def with_label(manifest, value="true"):
    return manifest | {"metadata": manifest["metadata"] | {"labels": {LABEL: value}}}


def reasons_and_pods(table):
    return zip(*((why, each) for why, pods in table.items() for each in pods), strict=True)


def test_a_namespaces_label_takes_ordinary_pods(admit):
    after = admit(*TAKEN)

    assert [status_of(each) for each in after] == ["protected"] * len(TAKEN)
    assert all(is_injected(each["spec"]) for each in after)


def test_some_pods_are_never_taken_and_say_why(admit, plain):
    reasons, pods = reasons_and_pods(NEVER_TAKEN)

    after = admit(*pods, *map(with_label, pods))

    assert [status_of(each) for each in after] == [f"skipped: {why}" for why in reasons] * 2
    assert [each["spec"] for each in after] == [admitted(plain, each) for each in pods] * 2


def test_a_pod_that_injection_might_harm_needs_its_own_label(admit, plain):
    reasons, pods = reasons_and_pods(NEED_THEIR_OWN_LABEL)

    skipped, taken = admit(*pods), admit(*(with_label(each, "observe") for each in pods))

    expected = [f"skipped: {why}, so it needs its own label ebbtide/inject" for why in reasons]
    assert [status_of(each) for each in skipped] == expected
    assert [each["spec"] for each in skipped] == [admitted(plain, each) for each in pods]
    assert {(status_of(each), is_injected(each["spec"])) for each in taken} == {("observed", True)}


@pytest.mark.parametrize("kind", ["labels", "notes"])
def test_a_pod_chooses_its_mode_by_label_or_annotation(admit, kind):
    after = admit(*(pod(**{kind: {LABEL: each}}) for each in ("observe", "false", "False", "")))

    assert [(status_of(each), is_injected(each["spec"])) for each in after] == [
        ("observed", True),
        ("skipped: ebbtide/inject is false", False),
        ("skipped: ebbtide/inject is not true, observe or false", False),
        ("protected", True),
    ]


@pytest.mark.parametrize("kind", ["labels", "notes"])
def test_a_key_that_has_no_effect_is_named(admit, kind):
    right = {"ebbtide/sleep.c0": "3s", "ebbtide/form": "hook", "ebbtide/containers": "c0"}
    wrong = {"ebbtide/slep": "3s", "ebbtide/sleep.c1": "3s", "ebbtide/form": "Hook"}

    after = admit(pod(**{kind: right}), *(pod(**{kind: right | {k: v}}) for k, v in wrong.items()))

    assert [*map(status_of, after)] == ["protected", *(f"protected, ignoring {k}" for k in wrong)]
    assert all(is_injected(each["spec"]) for each in after)


def test_the_component_takes_an_argo_rollout_as_the_policy_takes_its_pods(tmp_path):
    argo = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}

    built = kustomize(tmp_path, yaml.safe_dump(workload("Deployment", "app:1", "web") | argo))

    assert status_of(yaml.safe_load(built)["spec"]["template"]) == "protected"


def test_a_pod_that_was_injected_keeps_its_status_and_any_other_gets_a_true_one(admit):
    (once,) = admit(pod(labels={LABEL: "observe"}))
    again = pod(notes=once["metadata"]["annotations"]) | {"spec": once["spec"]}

    after = admit(again, pod(notes={"ebbtide/status": "protected"}, hostPID=True))

    assert after[0]["spec"] == once["spec"]
    assert [*map(status_of, after)] == ["observed", "skipped: it has hostNetwork or hostPID"]


def test_the_label_opts_in_a_namespace_or_a_pod(plain, labelled, namespace):
    def statuses(namespace, kind="labels"):
        asks = ({}, {LABEL: "true"}, {LABEL: "observe"}, {LABEL: "false"})
        return [status_of(admitted_pod(namespace, pod(**{kind: each}))) for each in asks]

    opt_in(namespace, "observe")

    out = "skipped: ebbtide/inject is false"
    assert statuses(plain) == statuses(plain, "notes") == [None, "protected", "observed", None]
    assert statuses(labelled) == ["protected", "protected", "observed", out]
    assert statuses(namespace) == ["observed", "protected", "observed", out]


@pytest.mark.parametrize(
    ("metadata", "status"),
    [
        ({"annotations": {LABEL: "observe"}}, "observed"),
        (
            {"labels": {LABEL: "true", "ebbtide/preset": "graceful"}},
            "protected, ignoring the namespace key ebbtide/preset",
        ),
        ({"labels": {LABEL: "enabled"}}, "skipped: ebbtide/inject is not true, observe or false"),
    ],
)
def test_a_namespaces_annotation_is_honoured_and_its_mistake_named(
    policy, namespace, metadata, status
):
    namespace.cluster.send("PATCH", namespace.path, {"metadata": metadata})

    assert wait_for("a status", lambda: status_of(admitted_pod(namespace, pod()))) == status


def test_real_controllers_pods_are_told_apart_as_the_component_tells_their_manifests(
    policy, namespace, tmp_path
):
    kinds = ("Deployment", "ReplicationController", "StatefulSet")
    objects = [workload(kind, "app:1", kind.lower()) for kind in kinds]
    for each in objects:
        each["spec"]["template"]["spec"]["schedulerName"] = "none"
    template = {"spec": pod(restartPolicy="Never", schedulerName="none")["spec"]}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job"}}
    opt_in(namespace)
    namespace.apply([*objects, job | {"spec": {"template": template}}])

    def all_pods():
        pods = {each["metadata"]["name"].split("-")[0]: each for each in namespace.list("pods")}
        return pods if len(pods) == 4 else None

    pods = wait_for("the pods", all_pods)
    assert status_of(pods["job"]) == "skipped: it runs to completion"
    assert "--fact=owner=StatefulSet" in pods["statefulset"]["spec"]["containers"][0]["command"]
    for built in yaml.safe_load_all(kustomize(tmp_path, yaml.safe_dump_all(objects))):
        both = (pods[built["metadata"]["name"]], built["spec"]["template"])
        by_policy, by_component = (each["spec"]["containers"][0]["command"] for each in both)
        assert by_policy == by_component
        assert [*map(status_of, both)] == ["protected"] * 2

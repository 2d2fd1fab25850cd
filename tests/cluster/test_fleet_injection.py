"""What the policy and the Kustomize component make of a pod, seen through dry runs."""

import itertools
import re
import subprocess

import pytest
import yaml

from cluster.fleet import (
    COMPONENT,
    LABEL,
    admitted,
    conda_programs,
    hook,
    is_injected,
    kustomize,
    opt_in,
    pod,
    policy_objects,
    render,
)
from cluster.kube import wait_for
from cluster.manifests import example, pod_specs
from support.binary import KUBERNETES, binary

EBBTIDE = "/.ebbtide/ebbtide"
DEFAULTS = ["--preset=auto", "--grace-period=30s"]
SERVER = {"command": ["server", "$(PORT)"], "args": ["--quiet"]}
WINDOWS_NODES = {"key": "kubernetes.io/os", "operator": "In", "values": ["windows"]}
WINDOWS_TERMS = {"nodeSelectorTerms": [{"matchExpressions": [WINDOWS_NODES]}]}

LEFT_ALONE = {
    "opted-out": pod(labels={LABEL: "false"}),
    "job": pod(SERVER, restartPolicy="Never"),
    "retried-job": pod(SERVER, restartPolicy="OnFailure"),
    "host-network": pod(SERVER, hostNetwork=True),
    "host-pid": pod(SERVER, hostPID=True),
    "static": pod(notes={"kubernetes.io/config.mirror": "1"}, nodeName="node"),
    "windows": pod(os={"name": "windows"}),
    "windows-by-selector": pod(nodeSelector={"kubernetes.io/os": "windows"}),
    "windows-by-affinity": pod(
        affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": WINDOWS_TERMS}}
    ),
    "no-grace": pod(SERVER, terminationGracePeriodSeconds=0),
    "one-second-of-grace": pod(SERVER, terminationGracePeriodSeconds=1),
    "has-the-wrapper": pod({"command": ["/ebbtide", "run", "--", "server"]}, {}),
    "has-the-wrapper-in-a-script": pod({"args": ["sh", "-c", "exec ebbtide run -- server"]}),
    "has-the-hook": pod(hook("/opt/ebbtide/ebbtide", "drain"), {}),
    "has-the-volume": pod(volumes=[{"name": "ebbtide", "emptyDir": {}}]),
    "another-hook": pod(SERVER | hook("nginx", "-s", "quit")),
    "sleeps-and-more": pod(hook("sh", "-c", "sleep 5; kill -QUIT 1")),
    "more-and-sleeps": pod(hook("sh", "-c", "touch /tmp/stop\nsleep 5")),
    "sleeps-for-a-variable": pod(hook("sh", "-c", "sleep $DELAY")),
    "http-hook": pod({"lifecycle": {"preStop": {"httpGet": {"port": 80}}}}),
    "names-no-container-of-its-own": pod(notes={"ebbtide/containers": "other"}),
}

SLEEPS = [
    (hook("sleep", "15"), 15),
    (hook("/bin/sleep", "5s"), 5),
    (hook("sh", "-c", "sleep 15"), 15),
    (hook("/bin/bash", "-ec", "exec /usr/bin/sleep 007;\n"), 7),
    (hook("sleep", "2.5"), 3),
    (hook("sleep", "0.25m"), 15),
    ({"lifecycle": {"preStop": {"sleep": {"seconds": 15}}}}, 15),
    (hook("sleep", "30"), 28),
    (hook("sleep", "2m"), 28),
]


@pytest.fixture(scope="module")
def plain(cluster):
    """A namespace that has not opted in."""
    with cluster.namespace() as namespace:
        yield namespace


@pytest.fixture(scope="module")
def labelled(cluster, policy):
    with cluster.namespace() as namespace:
        opt_in(namespace)
        yield namespace


@pytest.fixture(params=["policy", "component"])
def inject(request, plain, tmp_path):
    """`inject(pod, ...)` gives each pod's spec after injection, with the API server's defaults."""
    if request.param == "policy":
        namespace = request.getfixturevalue("labelled")
        return lambda *pods: [admitted(namespace, each) for each in pods]

    def by_component(*pods):
        named = [p | {"metadata": p["metadata"] | {"name": f"p{i:04}"}} for i, p in enumerate(pods)]
        built = kustomize(tmp_path, yaml.safe_dump_all(named))
        return [admitted(plain, each) for each in yaml.safe_load_all(built)]

    return by_component


def pre_stop(container):
    return container.get("lifecycle", {}).get("preStop", {}).get("exec", {}).get("command")


def drain_of(container):
    """The injected command, without the server's."""
    return pre_stop(container) or container["command"][: container["command"].index("--") + 1]


def assert_accepted(container):
    _, command, *options = drain_of(container)
    words = [binary(), command, "--dry-run", *options]
    done = subprocess.run(words, env=KUBERNETES, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), words


def test_the_label_opts_in_a_namespace_or_a_pod(plain, labelled):
    def injected(namespace):
        labels = ({}, {LABEL: "true"}, {LABEL: "false"})
        return [is_injected(admitted(namespace, pod(labels=each))) for each in labels]

    assert injected(plain) == [False, True, False]
    assert injected(labelled) == [True, True, False]


def test_pods_to_be_left_alone_come_through_unchanged(inject, plain):
    after = dict(zip(LEFT_ALONE, inject(*LEFT_ALONE.values()), strict=True))

    assert after == {name: admitted(plain, each) for name, each in LEFT_ALONE.items()}


def test_a_real_jobs_pod_is_left_alone(policy, namespace):
    opt_in(namespace)
    template = {"spec": pod(SERVER, restartPolicy="Never", schedulerName="none")["spec"]}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job"}}
    namespace.apply([job | {"spec": {"template": template}}])

    (created,) = wait_for("the Job's pod", lambda: namespace.list("pods"))
    assert not is_injected(created["spec"])


def test_each_container_gets_the_wrapper_or_the_hook_and_keeps_the_rest(inject, plain):
    start = {"postStart": {"exec": {"command": ["warm-up"]}}}
    sidecar = {"name": "proxy", "image": "proxy:1", "restartPolicy": "Always"} | hook("sleep", "5")
    original = pod(
        SERVER | {"volumeMounts": [{"name": "data", "mountPath": "/data"}]},
        {"args": ["--quiet"], "lifecycle": start},
        SERVER | hook("nginx", "-s", "quit"),
        initContainers=[{"name": "migrate", "image": "app:1", "command": ["migrate"]}, sidecar],
        volumes=[{"name": "data", "emptyDir": {}}],
        terminationGracePeriodSeconds=45,
    )
    (spec,) = inject(original)

    options = ["--preset=auto", "--grace-period=45s"]
    mount = {"name": "ebbtide", "mountPath": "/.ebbtide", "readOnly": True}
    expected = admitted(plain, original)
    wrapped, hooked, _ = expected["containers"]
    wrapped["command"][:0] = [EBBTIDE, "run", *options, "--"]
    wrapped["volumeMounts"].append(mount)
    hooked["lifecycle"] |= hook(EBBTIDE, "drain", *options)["lifecycle"]
    hooked["volumeMounts"] = [mount]
    assert spec["initContainers"].pop(0)["args"] == ["install", "/.ebbtide"]
    assert spec["volumes"].pop()["name"] == "ebbtide"
    assert spec == expected


def test_injecting_twice_changes_nothing_more(inject):
    (once,) = inject(pod(SERVER | hook("sleep", "5"), {}))

    assert is_injected(once)
    assert inject(pod() | {"spec": once}) == [once]


def test_a_sleep_becomes_the_max_delay(inject):
    specs = inject(*(pod(sleep, SERVER | sleep) for sleep, _ in SLEEPS))

    for spec, (_, seconds) in zip(specs, SLEEPS, strict=True):
        hooked, wrapped = spec["containers"]
        options = [*DEFAULTS, f"--max-delay={seconds}s"]
        assert hooked["lifecycle"] == hook(EBBTIDE, "drain", *options)["lifecycle"]
        assert wrapped["command"] == [EBBTIDE, "run", *options, "--", *SERVER["command"]]
        assert not wrapped.get("lifecycle")


def test_a_container_with_times_of_its_own_gets_no_max_delay(inject):
    (spec,) = inject(pod(hook("sleep", "5") | {"env": [{"name": "EBBTIDE_DELAY", "value": "8s"}]}))

    assert pre_stop(spec["containers"][0]) == [EBBTIDE, "drain", *DEFAULTS]


def test_ebbtide_accepts_what_is_injected_for_any_grace_period_and_sleep(inject):
    pods = []
    for grace in [*range(2, 14), 29, 30, 31, 3600, 10**9]:
        sleeps = {0, 1, 3, 10, 999999, *(min(grace + d, 999999) for d in (-2, -1, 0, 1))}
        hooks = [hook("sleep", str(seconds)) for seconds in sleeps]
        pods.append(pod(*hooks, *(SERVER | h for h in hooks), terminationGracePeriodSeconds=grace))

    for spec in inject(*pods):
        assert is_injected(spec)
        for container in spec["containers"]:
            assert_accepted(container)


def test_the_annotation_chooses_any_preset_and_a_mistyped_one_gives_auto(inject):
    manual = subprocess.check_output([binary(), "manual"], text=True).replace("\\-", "-")
    presets = re.findall(
        r"^\.B (\S+)", manual.partition(".SH PRESETS")[2].partition(".SH")[0], re.M
    )
    assert {"auto", "nginx", "worker"} < set(presets)
    containers = (hook("sleep", "5"), SERVER | hook("sleep", "5"))

    specs = inject(*(pod(*containers, notes={"ebbtide/preset": p}) for p in [*presets, "ngnix"]))

    for spec, preset in zip(specs, [*presets, "auto"], strict=True):
        for container in spec["containers"]:
            assert f"--preset={preset}" in drain_of(container)
            assert_accepted(container)


def test_the_annotation_names_the_containers(inject):
    (spec,) = inject(pod({}, {}, {}, notes={"ebbtide/containers": "c0, c2"}))

    assert [bool(pre_stop(each)) for each in spec["containers"]] == [True, False, True]


def test_the_hook_is_used_on_request_and_for_a_program_that_must_be_pid_1(inject):
    specs = inject(pod(SERVER, notes={"ebbtide/form": "hook"}), pod({"command": ["/init"]}))

    for spec, command in zip(specs, (SERVER["command"], ["/init"]), strict=True):
        (container,) = spec["containers"]
        assert container["command"] == command
        assert pre_stop(container) == [EBBTIDE, "drain", *DEFAULTS]


def test_the_installer_takes_no_device_and_starts_in_a_pod_that_runs_as_root(inject):
    amounts = {"cpu": "2", "memory": "1Gi"}
    resources = {"limits": amounts | {"example.com/gpu": "1"}}
    (spec,) = inject(pod({"resources": resources}, securityContext={"runAsUser": 0}))

    (installer,) = spec["initContainers"]
    assert installer["resources"] == {"limits": amounts, "requests": amounts}
    assert installer["securityContext"]["runAsNonRoot"] is False


def test_the_policy_and_the_component_give_the_same_pod(labelled, plain, tmp_path):
    original = pod(SERVER | hook("sleep", "5") | {"resources": {"requests": {"cpu": "1"}}}, {})
    built = yaml.safe_load(kustomize(tmp_path, yaml.safe_dump(original)))

    assert admitted(plain, built) == admitted(labelled, original)


def test_a_pod_that_just_fits_its_quota_and_the_restricted_level_still_does(policy, namespace):
    amounts = {"cpu": "100m", "memory": "64Mi"}
    hard = {f"{k}.{n}": amounts[n] for k, n in itertools.product(("requests", "limits"), amounts)}
    named = {"apiVersion": "v1", "metadata": {"name": "tight"}}
    least = {"limits": [{"type": "Container", "min": amounts}]}
    opt_in(namespace)
    namespace.enforce_restricted()
    namespace.apply([named | {"kind": "ResourceQuota", "spec": {"hard": hard}}])
    wait_for("the quota", lambda: namespace.get("resourcequotas/tight")["status"].get("used"))
    unprivileged = {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "runAsNonRoot": True,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    fitting = pod(SERVER | {"resources": {"limits": amounts}, "securityContext": unprivileged})

    created = namespace.cluster.dry_run(f"{namespace.path}/pods", fitting)
    assert is_injected(created["spec"])
    assert created["status"]["qosClass"] == "Guaranteed"
    with pytest.raises(RuntimeError, match="quota"):
        admitted(namespace, pod(SERVER | {"securityContext": unprivileged}))
    namespace.apply([named | {"kind": "LimitRange", "spec": least}])
    assert is_injected(admitted(namespace, fitting))


def test_a_fault_in_the_policy_does_not_keep_a_pod_from_being_created(cluster, namespace, plain):
    """A copy of the policy divides by zero for pods with the annotation `fault`."""
    broken, binding, _ = policy_objects(cluster)
    broken["metadata"]["name"] = binding["metadata"]["name"] = namespace.name
    only_here = {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}}
    binding["spec"] = {
        "policyName": namespace.name,
        "matchResources": {"namespaceSelector": only_here},
    }
    (grace,) = (each for each in broken["spec"]["variables"] if each["name"] == "grace")
    grace["expression"] = "30 / ('fault' in variables.annotations ? 0 : 1)"
    namespace.apply([broken, binding])
    wait_for("the copy", lambda: is_injected(admitted(namespace, pod())))

    faulty = pod(SERVER, notes={"fault": "yes"})
    assert admitted(namespace, faulty) == admitted(plain, faulty)


def test_the_component_keeps_other_objects_and_odd_values(tmp_path):
    manifests = """
apiVersion: v1
kind: ConfigMap
metadata: {name: odd}
data: {a: "1e3", b: "on", c: "0o17", d: "", e: "2001-02-03", f: "grüß", g: "two\\n  lines\\n"}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: job, image: "job:1"}]}
"""
    built = kustomize(tmp_path, manifests)

    assert [*yaml.safe_load_all(built)] == [*yaml.safe_load_all(manifests)]
    assert 'a: "1e3"' in built  # Kubernetes would read it as a number without the quotes


@pytest.mark.parametrize("version", ["3.15.1", "4.2.0"])
def test_the_component_is_a_helm_post_renderer(version, tmp_path):
    objects = example("gunicorn/deployment.yaml")
    (spec,) = pod_specs(objects)
    # A chart leaves such fields null when its values have nothing for them.
    spec.update(initContainers=None, volumes=None, nodeSelector=None)
    spec["containers"][0].update(hook("sleep", "15"), volumeMounts=None, resources=None)
    chart = tmp_path / "chart"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")
    (chart / "templates/api.yaml").write_text(yaml.safe_dump_all(objects))
    helm = conda_programs(f"kubernetes-helm={version}") / "helm"
    home = {f"HELM_{kind}_HOME": tmp_path / kind for kind in ("CACHE", "CONFIG", "DATA")}
    renderer = COMPONENT / "post-render.sh"
    if version.startswith("4"):
        render(helm, "plugin", "install", COMPONENT, **home)
        renderer = "ebbtide"

    printed = render(helm, "template", chart, "--post-renderer", renderer, **home)

    rendered = [each for each in yaml.safe_load_all(printed) if each]
    assert sorted(each["kind"] for each in rendered) == ["Deployment", "Service"]
    (spec,) = pod_specs(rendered)
    assert is_injected(spec)
    assert pre_stop(spec["containers"][0]) == [EBBTIDE, "drain", *DEFAULTS, "--max-delay=15s"]

#!/usr/bin/env python3
"""A Kustomize function that adds ebbtide to each workload's pods. It needs PyYAML.

It is a program because a Kustomize patch cannot depend on what a container already has. It follows
the rules of ../policy.yaml, which gives the reasons; the tests hold both to the same results.
"""

import math
import re
import sys
from typing import Any

import yaml

Object = dict[str, Any]

FOLDER = "/.ebbtide"
WORKLOADS = {"DaemonSet", "Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"}
PRESETS = {
    *("caddy", "celery", "envoy", "graceful", "gunicorn", "haproxy", "http", "httpd", "mysql"),
    *("nginx", "pgbouncer", "php-fpm", "postgres", "puma", "redis", "sidekiq", "tidb", "tomcat"),
    *("traefik", "uvicorn", "uwsgi", "worker"),
}
ONLY_SLEEPS = re.compile(
    r"(((/usr)?/bin/)?(ba|da|a)?sh -e?c\s+(exec )?)?((/usr)?/bin/)?sleep +"
    r"(?P<number>[0-9]{1,6}(\.[0-9]+)?)(?P<unit>[sm]?) *;?\s*"
)
OWN_TIMES = {"EBBTIDE_DELAY", "EBBTIDE_MAX_DELAY", "EBBTIDE_DEADLINE", "EBBTIDE_EXIT_TIMEOUT"}
LONGEST_GRACE = 365 * 24 * 3600


class Scalar(str):
    """A value as it was written. PyYAML and Kubernetes disagree on the types of some, like 1e3."""

    node: yaml.ScalarNode


def load(node: yaml.Node | None) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {load(key): load(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [load(item) for item in node.value]
    assert isinstance(node, yaml.ScalarNode)
    if node.tag.endswith(":null"):
        return None
    scalar = Scalar(node.value)
    scalar.node = node
    return scalar


class Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_as_written(self, scalar: Scalar) -> yaml.ScalarNode:
        return self.represent_scalar(scalar.node.tag, str(scalar), scalar.node.style)


Dumper.add_representer(Scalar, Dumper.represent_as_written)


def get(value: Any, *keys: str, default: Any = ()) -> Any:
    """The value below `keys`. Charts often leave a field null, which is the same as missing."""
    for key in keys:
        if (value := value.get(key)) is None:
            return default
    return value


def is_for_windows(spec: Object) -> bool:
    required = ("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    systems = [get(spec, "os", "name"), get(spec, "nodeSelector", "kubernetes.io/os")]
    for term in get(spec, *required, "nodeSelectorTerms"):
        for rule in get(term, "matchExpressions"):
            if (rule["key"], rule["operator"]) == ("kubernetes.io/os", "In"):
                systems += rule["values"]
    return "windows" in systems


def has_ebbtide(container: Object) -> bool:
    hook = get(container, "lifecycle", "preStop", "exec", "command")
    line = " ".join([*get(container, "command"), *get(container, "args"), *hook])
    return (
        container["name"] == "install-ebbtide"
        or any(mount["mountPath"] == FOLDER for mount in get(container, "volumeMounts"))
        or re.search(r"\bebbtide\s+(run|drain)\b", line) is not None
    )


def grace_period(spec: Object) -> int:
    return min(int(get(spec, "terminationGracePeriodSeconds", default=30)), LONGEST_GRACE)


def is_left_alone(pod: Object) -> bool:
    spec = pod["spec"]
    return (
        get(pod, "metadata", "labels", "ebbtide/inject") == "false"
        or get(spec, "restartPolicy", default="Always") != "Always"
        or "true" in (get(spec, "hostNetwork"), get(spec, "hostPID"))
        or "kubernetes.io/config.mirror" in get(pod, "metadata", "annotations")
        or is_for_windows(spec)
        or grace_period(spec) < 2
        or any(volume["name"] == "ebbtide" for volume in get(spec, "volumes"))
        or any(map(has_ebbtide, [*spec["containers"], *get(spec, "initContainers")]))
    )


def seconds_slept(container: Object) -> int | None:
    """How long the preStop hook sleeps: 0 with no hook, and None if it does anything else."""
    hook = get(container, "lifecycle", "preStop")
    if not hook:
        return 0
    if sleep := get(hook, "sleep"):
        return int(sleep["seconds"])
    found = ONLY_SLEEPS.fullmatch(" ".join(get(hook, "exec", "command")))
    if not found:
        return None
    return math.ceil(float(found["number"]) * (60 if found["unit"] == "m" else 1))


def can_be_wrapped(container: Object) -> bool:
    command = get(container, "command")
    return (
        bool(command)
        and not re.search("(^|/)(init|systemd|s6-svscan)$", command[0])
        and get(container, "lifecycle", "stopSignal", default="SIGTERM") in ("SIGTERM", "SIGINT")
    )


def add_to_container(container: Object, annotations: Object, grace: int) -> None:
    preset = get(annotations, "ebbtide/preset", default="").strip()
    options = [f"--preset={preset if preset in PRESETS else 'auto'}", f"--grace-period={grace}s"]
    max_delay = min(seconds_slept(container) or 0, grace - 2)
    if max_delay > 0 and not any(each["name"] in OWN_TIMES for each in get(container, "env")):
        options.append(f"--max-delay={max_delay}s")

    mount = {"name": "ebbtide", "mountPath": FOLDER, "readOnly": True}
    container["volumeMounts"] = [*get(container, "volumeMounts"), mount]
    lifecycle = get(container, "lifecycle", default={})
    if can_be_wrapped(container) and annotations.get("ebbtide/form") != "hook":
        container["command"] = [f"{FOLDER}/ebbtide", "run", *options, "--", *container["command"]]
        lifecycle.pop("preStop", None)
    else:
        hook = {"exec": {"command": [f"{FOLDER}/ebbtide", "drain", *options]}}
        container["lifecycle"] = lifecycle | {"preStop": hook}


def installer(image: str, spec: Object, like: Object) -> Object:
    """The init container, with the same resources as the container `like`."""
    ordinary = ("cpu", "memory", "ephemeral-storage")
    return {
        "name": "install-ebbtide",
        "image": image,
        "args": ["install", FOLDER],
        "volumeMounts": [{"name": "ebbtide", "mountPath": FOLDER}],
        "resources": {
            kind: {name: amount for name, amount in amounts.items() if name in ordinary}
            for kind in ("requests", "limits")
            if (amounts := get(like, "resources", kind))
        },
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
            "runAsNonRoot": get(spec, "securityContext", "runAsUser") != "0",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }


def add_to_pod(pod: Object, image: str) -> None:
    spec, annotations = pod["spec"], get(pod, "metadata", "annotations", default={})
    named = re.findall("[a-z0-9-]+", get(annotations, "ebbtide/containers", default=""))
    chosen = [
        container
        for container in spec["containers"]
        if seconds_slept(container) is not None and (not named or container["name"] in named)
    ]
    if not chosen or is_left_alone(pod):
        return
    for container in chosen:
        add_to_container(container, annotations, grace_period(spec))
    volume = {"name": "ebbtide", "emptyDir": {"medium": "Memory", "sizeLimit": "16Mi"}}
    spec["volumes"] = [*get(spec, "volumes"), volume]
    spec["initContainers"] = [installer(image, spec, chosen[0]), *get(spec, "initContainers")]


def main() -> None:
    resources = load(yaml.SafeLoader(sys.stdin.buffer).get_single_node())
    image = resources["functionConfig"]["data"]["image"]
    for item in resources["items"]:
        if item["kind"] == "Pod":
            add_to_pod(item, image)
        elif item["kind"] in WORKLOADS and get(item, "spec", "template", "spec", "containers"):
            add_to_pod(item["spec"]["template"], image)
    yaml.dump(resources, sys.stdout, Dumper, sort_keys=False)


if __name__ == "__main__":
    main()

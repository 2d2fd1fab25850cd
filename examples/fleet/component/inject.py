#!/usr/bin/env python3
"""A Kustomize function that adds ebbtide to each workload's pods. It needs PyYAML.

It is a program because a Kustomize patch cannot depend on what a container already has. It follows
the rules of ../policy.yaml, which gives the reasons; the tests hold both to the same results.
"""

from __future__ import annotations

import re
import sys
from decimal import Decimal
from typing import Any

import yaml

Object = dict[str, Any]

FOLDER = "/.ebbtide"
MODES = ("true", "observe")
WORKLOADS = {"DaemonSet", "Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"}
ONLY_SLEEPS = re.compile(
    r"(((/usr)?/bin/)?(ba|da|a)?sh -e?c\s+(exec )?)?((/usr)?/bin/)?sleep +"
    r"(?P<time>[0-9]{1,6}(\.[0-9]+)?[sm]?) *;?\s*"
)
TIME_PART = r"([0-9]{1,5}(?:\.[0-9]+)?)(ms|s|m|h)"
MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}
MARK_VARIABLE = "EBBTIDE_DEFAULT_MARK_FILE"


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
    return int(get(spec, "terminationGracePeriodSeconds", default=30))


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


def old_sleep(container: Object) -> str | None:
    """The time that the preStop hook sleeps: 0 with no hook, and None if it does anything else."""
    hook = get(container, "lifecycle", "preStop")
    if not hook:
        return "0"
    if sleep := get(hook, "sleep"):
        return str(sleep["seconds"])
    found = ONLY_SLEEPS.fullmatch(" ".join(get(hook, "exec", "command")))
    return found["time"] if found else None


def added_grace(grace: int, asked_sleeps: list[str]) -> int:
    """The most that ebbtide may wait beyond a container's old sleep, and 2s to spare."""
    waits = [20, grace * 2 // 3]
    for text in map(str.strip, asked_sleeps):
        text += "s" if re.fullmatch("[0-9.]+", text) else ""
        if re.fullmatch(f"({TIME_PART}){{1,3}}", text):
            total = sum(Decimal(n) * MILLISECONDS[unit] for n, unit in re.findall(TIME_PART, text))
            if (seconds := int(total) // 1000) <= 365 * 24 * 3600:
                waits.append(seconds + 10)
    return max(waits) + 2


def can_be_wrapped(container: Object) -> bool:
    command = get(container, "command")
    return (
        bool(command)
        and not re.search("(^|/)(init|systemd|s6-svscan)$", command[0])
        and get(container, "lifecycle", "stopSignal", default="SIGTERM") in ("SIGTERM", "SIGINT")
    )


def append(owner: Object, key: str, item: Object) -> None:
    owner[key] = [*get(owner, key), item]


def add_to_container(container: Object, facts: Object, wraps: bool) -> None:
    words = [f"--fact={key}={str(value)[:64]}" for key, value in facts.items() if value != ""]
    words = [word.replace("\0", "?") for word in words]
    append(container, "volumeMounts", {"name": "ebbtide", "mountPath": FOLDER, "readOnly": True})
    lifecycle = get(container, "lifecycle", default={})
    if wraps:
        words = [word.replace("$", "$$") for word in words]
        container["command"] = [f"{FOLDER}/ebbtide", "run", *words, "--", *container["command"]]
        lifecycle.pop("preStop", None)
    else:
        hook = {"exec": {"command": [f"{FOLDER}/ebbtide", "drain", *words]}}
        container["lifecycle"] = lifecycle | {"preStop": hook}


def add_mark_file(container: Object) -> None:
    if not any(each["name"] == MARK_VARIABLE for each in get(container, "env")):
        path = f"/dev/shm/ebbtide-draining-{container['name']}"
        append(container, "env", {"name": MARK_VARIABLE, "value": path})


def lengthen_grace(spec: Object, chosen: list[Object], seconds: int) -> None:
    key = "terminationGracePeriodSeconds"
    spec[key] = grace_period(spec) + seconds
    for container in chosen:
        for probe in ("livenessProbe", "startupProbe"):
            if own := get(container, probe, key):
                container[probe][key] = int(own) + seconds


def quantity(text: str) -> Decimal:
    """The value of a Kubernetes quantity, such as 100m, 64Mi or 1e3."""
    for power, letter in enumerate("KMGTPE", 1):
        if text.endswith(f"{letter}i"):
            return Decimal(text[:-2]) * (1 << 10 * power)
    exponents = {"n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
    return Decimal(text[:-1]).scaleb(exponents[text[-1]]) if text[-1].isalpha() else Decimal(text)


def installer_resources(like: Object, settings: Object) -> Object:
    """The resources that the container `like` states, but little of each."""
    stated = {kind: get(like, "resources", kind, default={}) for kind in ("requests", "limits")}
    enough = {"cpu": "100m" if "cpu" in stated["limits"] else "10m", "memory": "64Mi"}

    def reduced(name: str, amount: str) -> str:
        if name not in enough:
            return amount
        least = settings.get(f"minimum-{name}") or "0"
        return min(amount, max(enough[name], least, key=quantity), key=quantity)

    ordinary = ("cpu", "memory", "ephemeral-storage")
    return {
        kind: {name: reduced(name, amounts[name]) for name in ordinary if amounts.get(name)}
        for kind, amounts in stated.items()
    }


def installer(spec: Object, like: Object, settings: Object) -> Object:
    security = {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "readOnlyRootFilesystem": True,
        "runAsNonRoot": get(spec, "securityContext", "runAsUser") != "0",
    }
    profile = ("securityContext", "seccompProfile")
    if not get(spec, *profile) and all(get(each, *profile) for each in spec["containers"]):
        security["seccompProfile"] = {"type": "RuntimeDefault"}
    return {
        "name": "install-ebbtide",
        "image": settings["image"],
        "args": ["install", FOLDER],
        "volumeMounts": [{"name": "ebbtide", "mountPath": FOLDER}],
        "resources": installer_resources(like, settings),
        "securityContext": security,
    }


def add_to_pod(pod: Object, settings: Object) -> None:
    spec, annotations = pod["spec"], get(pod, "metadata", "annotations", default={})
    names = re.findall("[a-z0-9-]+", get(annotations, "ebbtide/containers", default=""))
    named = [each for each in spec["containers"] if not names or each["name"] in names]
    chosen = [each for each in named if old_sleep(each) is not None]
    if not chosen or is_left_alone(pod):
        return
    label = get(pod, "metadata", "labels", "ebbtide/inject")
    mode = label if label in MODES else settings["inject"]
    protects = mode != "observe"
    default_sleep = get(settings, "sleep", default="")
    keys = ["ebbtide/sleep", *(f"ebbtide/sleep.{each['name']}" for each in chosen)]
    asked = [get(annotations, key, default=default_sleep) for key in keys]
    added = added_grace(grace_period(spec), asked) if protects else 0

    for container in chosen:
        facts = {
            "mode": mode,
            "grace": grace_period(spec),
            "added-grace": added,
            "old-sleep": old_sleep(container),
            "containers": len(named),
            "namespace:ebbtide/sleep": default_sleep,
        }
        for shared in ("ebbtide/sleep", "ebbtide/preset"):
            for key in (shared, f"{shared}.{container['name']}"):
                facts[key] = get(annotations, key, default="")
        wraps = protects and can_be_wrapped(container) and annotations.get("ebbtide/form") != "hook"
        add_to_container(container, facts, wraps)
        if protects and get(spec, "hostIPC") != "true":
            add_mark_file(container)
    if protects:
        lengthen_grace(spec, chosen, added)
    in_memory = {"medium": "Memory", "sizeLimit": "16Mi"}
    append(spec, "volumes", {"name": "ebbtide", "emptyDir": in_memory})
    spec["initContainers"] = [installer(spec, chosen[0], settings), *get(spec, "initContainers")]


def main() -> None:
    resources = load(yaml.SafeLoader(sys.stdin.buffer).get_single_node())
    settings = {"inject": "true"} | resources["functionConfig"]["data"]
    if settings["inject"] not in MODES:
        sys.exit(f'settings.yaml: inject is {settings["inject"]!r}; write observe or "true"')
    for item in resources["items"]:
        if item["kind"] == "Pod":
            add_to_pod(item, settings)
        elif item["kind"] in WORKLOADS and get(item, "spec", "template", "spec", "containers"):
            add_to_pod(item["spec"]["template"], settings)
    yaml.dump(resources, sys.stdout, Dumper, sort_keys=False)


if __name__ == "__main__":
    main()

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
BUILT_IN_OWNERS = {
    ("apps/v1", "DaemonSet"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("argoproj.io/v1alpha1", "Rollout"),  # Its pods belong to ReplicaSets.
    ("v1", "ReplicationController"),
}
WORKLOADS = {kind for _, kind in BUILT_IN_OWNERS}
STATUS = "ebbtide/status"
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


def wanted_labels(terms: list[Object]) -> list[str]:
    """The node labels that these terms of an affinity ask for, as KEY=VALUE,VALUE."""
    return [
        f"{rule['key']}={','.join(get(rule, 'values'))}"
        for term in terms
        for rule in get(term, "matchExpressions")
        if rule["operator"] in ("In", "Exists")
    ]


def required_nodes(spec: Object) -> list[str]:
    required = ("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    selected = [f"{key}={value}" for key, value in get(spec, "nodeSelector", default={}).items()]
    return selected + wanted_labels(get(spec, *required, "nodeSelectorTerms"))


def is_for_windows(spec: Object) -> bool:
    return get(spec, "os", "name") == "windows" or any(
        re.match(r"kubernetes\.io/os=(\S*,)?windows\b", label) for label in required_nodes(spec)
    )


def asks_for_spot_nodes(spec: Object) -> bool:
    preferred = ("affinity", "nodeAffinity", "preferredDuringSchedulingIgnoredDuringExecution")
    labels = required_nodes(spec)
    labels += wanted_labels([term["preference"] for term in get(spec, *preferred)])
    for each in get(spec, "tolerations"):
        labels.append(f"{get(each, 'key', default='')}={get(each, 'value', default='')}")
    return any(
        re.search(r"(?i)\b(spot|preemptible)\b", label) and not label.endswith("=false")
        for label in labels
    )


def every_container(spec: Object) -> list[Object]:
    return [*spec["containers"], *get(spec, "initContainers")]


def runs_ebbtide(container: Object) -> bool:
    hook = get(container, "lifecycle", "preStop", "exec", "command")
    line = " ".join([*get(container, "command"), *get(container, "args"), *hook])
    return (
        container["name"] == "install-ebbtide"
        or any(mount["mountPath"] == FOLDER for mount in get(container, "volumeMounts"))
        or re.search(r"\bebbtide\s+(run|drain)\b", line) is not None
    )


def has_ebbtide(spec: Object) -> bool:
    volumes = [volume["name"] for volume in get(spec, "volumes")]
    return "ebbtide" in volumes or any(map(runs_ebbtide, every_container(spec)))


def grace_period(spec: Object) -> int:
    return int(get(spec, "terminationGracePeriodSeconds", default=30))


def obstacle(pod: Object, mode: str, named: list[Object]) -> str | None:
    """Why the pod is left alone, whoever asks."""
    spec = pod["spec"]
    on_host = "true" in (get(spec, "hostNetwork"), get(spec, "hostPID"))
    reasons = {
        "ebbtide/inject is false": mode == "false",
        "ebbtide/inject is not true, observe or false": mode not in MODES,
        "it has ebbtide already": has_ebbtide(spec),
        "it runs to completion": get(spec, "restartPolicy", default="Always") != "Always",
        "it has hostNetwork or hostPID": on_host,
        "it is a static pod": "kubernetes.io/config.mirror" in get(pod, "metadata", "annotations"),
        "it is for Windows": is_for_windows(spec),
        "its grace period is below 2s": grace_period(spec) < 2,
        "ebbtide/containers names none of its containers": not named,
        "its preStop hooks do more than sleep": not any(map(old_sleep, named)),
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def risk(spec: Object, owner: Object) -> str | None:
    """Why the pod is left alone unless it asks for ebbtide itself."""
    if (owner.get("apiVersion"), owner.get("kind")) not in BUILT_IN_OWNERS:
        return "no built-in workload owns it"
    if not all(map(old_sleep, every_container(spec))):
        return "a preStop hook does more than sleep"
    return "it asks for spot nodes" if asks_for_spot_nodes(spec) else None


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


def add_to_pod(
    spec: Object, mode: str, named: list[Object], keys: Object, owner: Object, settings: Object
) -> None:
    """`keys` are the pod's labels and annotations, and `settings` those of settings.yaml."""
    chosen = [each for each in named if old_sleep(each)]
    protects = mode != "observe"
    default_sleep = get(settings, "sleep", default="")
    sleeps = ["ebbtide/sleep", *(f"ebbtide/sleep.{each['name']}" for each in chosen)]
    asked = [get(keys, key, default=default_sleep) for key in sleeps]
    added = added_grace(grace_period(spec), asked) if protects else 0

    for container in chosen:
        facts = {
            "mode": mode,
            "grace": grace_period(spec),
            "added-grace": added,
            "old-sleep": old_sleep(container),
            "containers": len(named),
            "owner": owner["kind"] if owner.get("kind") in ("StatefulSet", "DaemonSet") else "",
            "namespace:ebbtide/sleep": default_sleep,
        }
        for shared in ("ebbtide/sleep", "ebbtide/preset"):
            for key in (shared, f"{shared}.{container['name']}"):
                facts[key] = get(keys, key, default="")
        wraps = protects and can_be_wrapped(container) and keys.get("ebbtide/form") != "hook"
        add_to_container(container, facts, wraps)
        if protects and get(spec, "hostIPC") != "true":
            add_mark_file(container)
    if protects:
        lengthen_grace(spec, chosen, added)
    in_memory = {"medium": "Memory", "sizeLimit": "16Mi"}
    append(spec, "volumes", {"name": "ebbtide", "emptyDir": in_memory})
    spec["initContainers"] = [installer(spec, chosen[0], settings), *get(spec, "initContainers")]


def ignored_keys(spec: Object, keys: Object) -> list[str]:
    """The labels and annotations that look like ours, and have no effect."""
    known = ["inject", "status", "sleep", "preset", "containers"]
    known += [f"{key}.{each['name']}" for key in ("sleep", "preset") for each in spec["containers"]]
    known += ["form"] if keys.get("ebbtide/form") == "hook" else []
    ours = (key for key in keys if key.startswith("ebbtide/"))
    return [key for key in ours if key.removeprefix("ebbtide/") not in known]


def visit(pod: Object, owner: Object, settings: Object) -> None:
    """Adds ebbtide to a pod or a template if the rules allow that, and records the decision."""
    spec = pod["spec"]
    labels = get(pod, "metadata", "labels", default={})
    annotations = get(pod, "metadata", "annotations", default={})
    if has_ebbtide(spec) and STATUS in annotations:
        return
    keys = labels | annotations
    own_mode = get(annotations | labels, "ebbtide/inject", default="")
    mode = own_mode or settings["inject"]
    names = re.findall("[a-z0-9-]+", get(keys, "ebbtide/containers", default=""))
    named = [each for each in spec["containers"] if not names or each["name"] in names]

    if reason := obstacle(pod, mode, named):
        status = f"skipped: {reason}"
    elif not own_mode and (reason := risk(spec, owner)):
        status = f"skipped: {reason}, so it needs its own label ebbtide/inject"
    else:
        status = "observed" if mode == "observe" else "protected"
        if ignored := ignored_keys(spec, keys):
            status += f", ignoring {min(ignored)}"
        add_to_pod(spec, mode, named, keys, owner, settings)
    noted = {"annotations": annotations | {STATUS: status}}
    pod["metadata"] = get(pod, "metadata", default={}) | noted


def main() -> None:
    resources = load(yaml.SafeLoader(sys.stdin.buffer).get_single_node())
    settings = {"inject": "true"} | resources["functionConfig"]["data"]
    if settings["inject"] not in MODES:
        sys.exit(f'settings.yaml: inject is {settings["inject"]!r}; write observe or "true"')
    for item in resources["items"]:
        if item["kind"] == "Pod":
            owners = get(item, "metadata", "ownerReferences")
            visit(item, next((o for o in owners if get(o, "controller") == "true"), {}), settings)
        elif item["kind"] in WORKLOADS and get(item, "spec", "template", "spec", "containers"):
            visit(item["spec"]["template"], item, settings)
    yaml.dump(resources, sys.stdout, Dumper, sort_keys=False)


if __name__ == "__main__":
    main()

"""The examples' times add up. tests/cluster runs those that it can."""

import re
import shlex

from cluster.manifests import EXAMPLES, WITH_PODS, example, pod_specs, tidb_pod
from support.binary import KUBERNETES, binary
from support.process import Process


def least_grace_period(command):
    with Process([binary(), command[1], "--dry-run", *command[2:]], KUBERNETES) as plan:
        assert plan.wait() == 0, plan
        return int(re.search(r"grace period that fits is (\d+)s", plan.stdout)[1])


def drains_of(container):
    hook = container.get("lifecycle", {}).get("preStop", {}).get("exec", {})
    commands = [container.get("command", []), hook.get("command", [])]
    return [words for words in commands if words[1:2] in (["run"], ["drain"])]


def test_each_grace_period_fits_its_drain():
    pods = [spec for name in WITH_PODS for spec in pod_specs(example(name))]
    pods += [tidb_pod(path.stem) for path in EXAMPLES.glob("tidb/*.yaml")]
    drains = [(c, pod) for pod in pods for each in pod["containers"] for c in drains_of(each)]
    assert len(drains) >= 11
    for command, pod in drains:
        assert least_grace_period(command) <= pod["terminationGracePeriodSeconds"], shlex.join(
            command
        )

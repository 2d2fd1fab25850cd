"""The files of examples/, with nothing changed but the names of their images."""

import re
from collections.abc import Callable, Iterator

import yaml

from cluster.kube import Object
from support.binary import ROOT

EXAMPLES = ROOT / "examples"


def example(name: str, rename: Callable[[str], str] = lambda image: image) -> list[Object]:
    """The objects of examples/`name`, with each image name passed through `rename`."""
    objects = [each for each in yaml.safe_load_all((EXAMPLES / name).read_text()) if each]
    for spec in pod_specs(objects):
        for container in spec.get("initContainers", []) + spec["containers"]:
            container["image"] = rename(container["image"])
    return objects


def nginx_example(name: str, rename: Callable[[str], str]) -> list[Object]:
    """examples/nginx/`name`.yaml, and the site that it serves."""
    return example("nginx/site.yaml") + example(f"nginx/{name}.yaml", rename)


def plain_nginx(name: str, rename: Callable[[str], str]) -> list[Object]:
    """Like `nginx_example`, with no mark file: neither ebbtide's option nor nginx's rule."""
    objects = nginx_example(name, rename)
    (config,) = (each["data"] for each in objects if each["kind"] == "ConfigMap")
    rule = r"# When nginx stops.*?(?=location /downloads/)"
    config["nginx.conf"] = re.sub(rule, "", config["nginx.conf"], flags=re.S)
    (container,) = next(pod_specs(objects))["containers"]
    container["readinessProbe"] = {"httpGet": {"port": "http"}, "periodSeconds": 2}
    drain = container if "command" in container else container["lifecycle"]["preStop"]["exec"]
    drain["command"].remove("--mark-file=/tmp/draining")
    assert "draining" not in str(objects)
    return objects


def pod_specs(objects: list[Object]) -> Iterator[Object]:
    """The spec of each Pod and of each workload's template."""
    for each in objects:
        if each["kind"] == "Pod":
            yield each["spec"]
        elif "containers" in each.get("spec", {}).get("template", {}).get("spec", {}):
            yield each["spec"]["template"]["spec"]


def tidb_pod(name: str) -> Object:
    """What the operator copies from examples/tidb/`name`.yaml into TiDB's pod spec."""
    (resource,) = example(f"tidb/{name}.yaml")
    if resource["kind"] == "TiDBGroup":
        return dict(resource["spec"]["template"]["spec"]["overlay"]["pod"]["spec"])
    tidb = resource["spec"]["tidb"]
    server = {"lifecycle": tidb["lifecycle"], "volumeMounts": tidb["additionalVolumeMounts"]}
    return {
        "terminationGracePeriodSeconds": tidb["terminationGracePeriodSeconds"],
        "initContainers": tidb["initContainers"],
        "containers": [{"name": "tidb"} | server],
        "volumes": tidb["additionalVolumes"],
    }


def remove_ebbtide(spec: Object) -> None:
    """Turn an example's pod spec into what its owner had before adding ebbtide."""
    (container,) = spec["containers"]
    if "command" in container:
        container["command"] = container.pop("args")
    container.pop("lifecycle", None)
    spec.pop("initContainers", None)
    for owner, key in ((spec, "volumes"), (container, "volumeMounts")):
        owner[key] = [each for each in owner[key] if each["name"] != "ebbtide"]


_FILES = sorted(str(path.relative_to(EXAMPLES)) for path in EXAMPLES.glob("*/*.yaml"))
WITH_PODS = [
    name
    for name in _FILES
    if "\nkind:" in (EXAMPLES / name).read_text() and any(pod_specs(example(name)))
]

"""The files of examples/, with nothing changed but the names of their images."""

from collections.abc import Callable, Iterator

import yaml

from cluster.kube import Object
from support.binary import ROOT

EXAMPLES = ROOT / "examples"
WITH_PODS = sorted(
    str(path.relative_to(EXAMPLES))
    for path in EXAMPLES.glob("*/*.yaml")
    if "containers:" in path.read_text()
)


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


def pod_specs(objects: list[Object]) -> Iterator[Object]:
    """The spec of each Pod and of each workload's template."""
    for each in objects:
        if each["kind"] == "Pod":
            yield each["spec"]
        elif "template" in each.get("spec", {}):
            yield each["spec"]["template"]["spec"]

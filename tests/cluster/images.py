"""The images that stand in for those that the examples name."""

import os
from functools import cached_property
from pathlib import Path

from cluster.nodes import Node
from cluster.rootfs import new_image

ROOT = Path(__file__).resolve().parents[2]


def ebbtide_binary() -> Path:
    """The static binary under test."""
    path = Path(os.environ.get("TEST_EBBTIDE") or ROOT / "dist/linux-amd64/ebbtide")
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing: run scripts/release, or set TEST_EBBTIDE")
    return path.resolve()


class Images:
    """Each property imports an image on first use and gives its name."""

    def __init__(self, node: Node) -> None:
        self._node = node

    @cached_property
    def ebbtide(self) -> str:
        """ebbtide alone, at /ebbtide, as the entrypoint."""
        name = "ebbtide:0.1.0"
        with new_image(self._node, name, Entrypoint=["/ebbtide"], User="65532:65532") as root:
            root.add_program(ebbtide_binary(), "/ebbtide")
        return name

    @cached_property
    def busybox(self) -> str:
        name = "test/busybox:1"
        with new_image(self._node, name) as root:
            root.add_busybox()
        return name

"""The images that stand in for those that the examples name."""

from functools import cached_property

from cluster.nodes import Node
from cluster.rootfs import new_image
from support.binary import binary


class Images:
    """Each property imports an image on first use and gives its name."""

    def __init__(self, node: Node) -> None:
        self._node = node

    @cached_property
    def ebbtide(self) -> str:
        """ebbtide alone, at /ebbtide, as the entrypoint."""
        name = "ebbtide:0.1.0"
        with new_image(self._node, name, Entrypoint=["/ebbtide"], User="65532:65532") as root:
            root.add_program(binary(), "/ebbtide")
        return name

    @cached_property
    def busybox(self) -> str:
        name = "test/busybox:1"
        with new_image(self._node, name) as root:
            root.add_busybox()
        return name

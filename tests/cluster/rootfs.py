"""Images made of this machine's programs, so that nothing is pulled."""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cluster.nodes import KUBE_LAB, Node


class Rootfs:
    """A folder that becomes an image's only layer."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def place(self, name: str | Path) -> Path:
        """Where the image's `name` is on this machine. Its folder exists."""
        target = self.path / str(name).lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    def add_program(self, source: str | Path, name: str | None = None) -> None:
        """Copy a program, to the same path unless `name` is given, and its shared libraries."""
        shutil.copy(source, self.place(name or source))
        self._add_libraries_of(source)

    def add_folders(self, *folders: Path) -> None:
        """Copy an interpreter's modules, with the shared libraries that the compiled ones need."""
        unneeded = shutil.ignore_patterns("test", "config-3*", "lib2to3", "rdoc", "assets")
        for folder in folders:
            copy = self.place(folder)
            shutil.copytree(folder, copy, symlinks=True, ignore=unneeded)
            if compiled := [*copy.rglob("*.so")]:
                self._add_libraries_of(*compiled)

    def add_busybox(self) -> None:
        """A shell and the usual commands, in /bin."""
        self.add_program("/bin/busybox")
        applets = subprocess.check_output(["/bin/busybox", "--list"], text=True).split()
        for applet in set(applets) - {"busybox"}:
            self.place(f"/bin/{applet}").symlink_to("busybox")

    def add_script(self, name: str, *lines: str) -> None:
        """An executable script, and dash as the /bin/sh that runs it."""
        self.add_program("/bin/dash", "/bin/dash")
        if not (shell := self.place("/bin/sh")).is_symlink():
            shell.symlink_to("dash")
        self.place(name).write_text("\n".join(["#!/bin/sh", *lines, ""]))
        self.place(name).chmod(0o755)

    def _add_libraries_of(self, *programs: str | Path) -> None:
        needs = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
        for library in set(re.findall(r"(/\S+) \(0x", needs)):
            shutil.copy(library, self.place(library))


@contextmanager
def new_image(node: Node, name: str, **config: object) -> Iterator[Rootfs]:
    """Fill the root file system inside the block; the image is imported on leaving it.

    `config` has OCI's keys, such as Entrypoint, User and StopSignal. Give `name` a tag other
    than latest, or the kubelet tries to pull it.
    """
    with tempfile.TemporaryDirectory() as work:
        root, archive = Path(work, "root"), Path(work, "image.tar")
        root.mkdir(mode=0o755)
        yield Rootfs(root)
        config = {"Env": ["PATH=/usr/sbin:/usr/bin:/sbin:/bin"]} | config
        subprocess.run([KUBE_LAB, "pack", name, root, archive, json.dumps(config)], check=True)
        node.load(archive)

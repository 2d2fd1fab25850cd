"""A throwaway machine on which a service manager or a container engine can run."""

import subprocess
from pathlib import Path

import psutil
import pytest

from support.namespaces import IS_ROOT
from support.process import Process
from support.waiting import wait_until


def own_cgroup() -> Path:
    """Skips the test where no cgroup can be made."""
    find = ["findmnt", "--noheadings", "--types=cgroup2", "--options=rw", "--output=TARGET"]
    mounts = subprocess.run(find, stdout=subprocess.PIPE, text=True)
    if not IS_ROOT or not mounts.stdout:
        pytest.skip("systemd and Podman need root, and a writable cgroup2 file system")
    path = Path("/proc/self/cgroup").read_text().partition("0::/")[2].strip()
    return Path(mounts.stdout.split()[0], path)


class Machine(Process):
    """Runs `command` as PID 1 through the script `machine`. `enter` is as a Container's."""

    def __init__(self, folder: Path, command: list[object], env: dict[str, object]):
        self._cgroup = own_cgroup() / folder.name
        self._cgroup.mkdir()
        super().__init__([Path(__file__).with_name("machine"), folder, self._cgroup, *command], env)
        self.wait_for_line("isolated")
        (init,) = psutil.Process(self.pid).children()
        namespaces = ["--pid", "--mount", "--cgroup", "--net", "--uts", "--ipc"]
        self.enter = ("nsenter", f"--target={init.pid}", *namespaces)

    def close(self) -> None:
        super().close()
        events = self._cgroup / "cgroup.events"
        wait_until(lambda: "populated 0" in events.read_text(), "the machine to end")
        subprocess.run(["find", self._cgroup, "-depth", "-type", "d", "-delete"], check=True)

"""Other inits, ebbtide under their names, and ways to see what an init does to its child."""

import json
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import psutil

from support.binary import binary
from support.process import Process
from support.programs import program
from support.recorder import received, recorder, wait_ready
from support.waiting import wait_until

EVERY_INIT = ["run", "ebbtide:tini", "ebbtide:dumb-init", "debian:tini", "debian:dumb-init"]
"""For the `init` fixture, where the originals behave as ebbtide does."""

STOPPABLE = recorder("--exit-on", "TERM", "--status", 7)
"""A child that exits with 7 at TERM."""

SELF_REPORT = program("self_report")


def original(name: str) -> Path:
    path = shutil.which(name)
    if not path:
        raise FileNotFoundError(f"{name} is missing: install tests/process/init/packages.txt")
    return Path(path)


def stand_in(name: str, folder: Path) -> Path:
    (folder / name).symlink_to(binary())
    return folder / name


def report_of(process: Process) -> SimpleNamespace:
    """What `SELF_REPORT` printed."""
    return SimpleNamespace(**json.loads(process.wait_for_line('{"pid"').text))


def family(*options: object) -> list[object]:
    """A recorder named child with one named worker below it, in the same process group."""
    return recorder(*options, "--spawn", *recorder("--name", "worker"))


def descendant(process: Process, name: str) -> psutil.Process:
    """The process of that name below `process`, waited for and seen from outside any container."""

    def find() -> psutil.Process | None:
        below = psutil.Process(process.popen.pid).children(recursive=True)
        try:
            return next((found for found in below if found.name() == name), None)
        except psutil.NoSuchProcess:
            return None

    return wait_until(find, f"a process named {name}")


def ready(process: Process, name: str = "child") -> psutil.Process:
    """The recorder of that name, once it records."""
    wait_ready(process, name)
    return descendant(process, name)


def all_received(process: Process, child: psutil.Process) -> list[str]:
    """Every signal sent to a recorder so far, none missed because it was still pending."""
    name = child.name()
    marks = received(process, name).count("RTMAX")
    child.send_signal(signal.SIGRTMAX)  # pending signals are taken lowest first
    process.wait_for_line(f"{name} got RTMAX", times=marks + 1)
    return [got for got in received(process, name) if got != "RTMAX"]


def forwarded(process: Process, *numbers: int) -> list[str]:
    """Send signals to an init; return what its recorder has got when all are dealt with."""
    marks = received(process).count("RTMAX")
    for number in (*numbers, signal.SIGRTMAX):
        process.signal(number)
    process.wait_for_line("child got RTMAX", times=marks + 1)
    return [got for got in received(process) if got != "RTMAX"]


def is_stopped(pid: int) -> bool:
    return bool(psutil.Process(pid).status() == psutil.STATUS_STOPPED)


def without_netlink() -> list[object]:
    """The words to put before a command so that it can open no netlink socket."""
    return program("without_netlink")


def without(*calls: str, error: str = "ENOSYS") -> list[object]:
    """The words to put before a command so that these system calls fail in it."""
    return program("without_calls", error, ",".join(calls))

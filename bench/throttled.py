"""A stop under a CPU limit, in a container with many processes. It needs root.

Only ebbtide is in the limited cgroup, so the figures are its own.
"""

import argparse
import contextlib
import os
import signal
import statistics
import sys
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from figures import machine, milliseconds, print_table
from support.binary import KUBERNETES, ebbtide
from support.namespaces import Container, Network
from support.process import Process
from usage import cpu_so_far

SLEEP = 5
OPTIONS = ["--preset=auto", f"--sleep={SLEEP}s"]


@contextlib.contextmanager
def limited(millicores: int) -> Iterator[Path]:
    """A new cgroup with this limit. Writing a PID to the file moves that process into it."""
    version_1 = Path("/sys/fs/cgroup/cpu")
    is_version_1 = (version_1 / "cpu.cfs_quota_us").exists()
    group = (version_1 if is_version_1 else version_1.parent) / f"ebbtide-bench-{os.getpid()}"
    group.mkdir()
    try:
        (group / ("cpu.cfs_quota_us" if is_version_1 else "cpu.max")).write_text(f"{millicores}00")
        yield group / "cgroup.procs"
    finally:
        group.rmdir()


def stop_once(guard: str, workers: int, millicores: int) -> tuple[float, float]:
    """Returns how late the server's TERM was, and ebbtide's share of a core in mid-sleep."""
    server = [sys.executable, Path(__file__).with_name("crowded_server.py"), "--workers", workers]
    wrapper = ebbtide("run", *OPTIONS, "--") if guard == "wrapper" else []
    with contextlib.ExitStack() as stack:
        members = stack.enter_context(limited(millicores))
        network = stack.enter_context(contextlib.closing(Network()))
        pod = stack.enter_context(Container([*wrapper, *server], KUBERNETES, network))
        drain = pod.pid
        pod.wait_for_line("server ready", timeout=300)
        if guard == "wrapper":
            members.write_text(str(drain))
            asked = time.monotonic()
            pod.signal(signal.SIGTERM)
        else:
            # The hook suspends itself, so that it begins inside the cgroup.
            suspended = ["sh", "-c", 'kill -STOP $$; exec "$@"', "-"]
            command = [*pod.enter, *suspended, *ebbtide("drain", *OPTIONS, "--pid=1")]
            hook = stack.enter_context(Process(command, KUBERNETES))
            # nsenter suspends itself when its child does, and then passes CONT on.
            os.waitpid(hook.pid, os.WUNTRACED)
            drain = int(Path(f"/proc/{hook.pid}/task/{hook.pid}/children").read_text())
            members.write_text(str(drain))
            asked = time.monotonic()
            hook.signal(signal.SIGCONT)
        time.sleep(2)
        before = cpu_so_far(drain)
        time.sleep(2)
        share = (cpu_so_far(drain) - before) / 2
        signalled = float(pod.wait_for_line("server got TERM at").text.split()[-1])
    return signalled - asked - SLEEP, share


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millicores", type=int, default=50)
    parser.add_argument("--stops", type=int, default=3)
    options = parser.parse_args()
    print(machine())
    rows = []
    for guard, workers in product(("wrapper", "hook"), (0, 300)):
        stops = [stop_once(guard, workers, options.millicores) for _ in range(options.stops)]
        late, share = (statistics.median(column) for column in zip(*stops, strict=True))
        rows.append([guard, workers, milliseconds(late), f"{share * 1000:.1f}m"])
    header = ["Guard", "Workers", "The signal is late by", "CPU during the sleep"]
    print_table(f"At a limit of {options.millicores}m", header, rows)


if __name__ == "__main__":
    main()

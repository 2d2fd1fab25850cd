"""What a process has cost, by the kernel's own accounts."""

import os
import re
import subprocess
from pathlib import Path

from support.process import Command, environment


def cpu_so_far(pid: int) -> float:
    """Seconds on a processor, of a process with one thread."""
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def proc_numbers(pid: int, file: str, *keys: str) -> int:
    """The sum of these entries of a file such as status or smaps_rollup."""
    text = Path(f"/proc/{pid}/{file}").read_text()
    return sum(
        int(number) for key in keys for number in re.findall(rf"^{key}:\s*(\d+)", text, re.M)
    )


def cpu_of_one_run(command: Command) -> float:
    """Seconds on a processor, from the start of the process to its exit."""
    words = [str(word) for word in command]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(words, env=environment(), stdout=quiet, stderr=quiet) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds = cpu_so_far(process.pid)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, words)
    return seconds

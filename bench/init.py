"""ebbtide as an init, beside tini, dumb-init and catatonit."""

import argparse
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from figures import machine, milliseconds, print_table
from support.binary import binary
from support.inits import original
from support.namespaces import LOOPBACK
from support.native import compiled
from support.process import Command, Process, environment
from support.servers.web import Nginx
from usage import cpu_of_one_run, cpu_so_far, proc_numbers

MIB = 1 << 20
OURS = ["ebbtide run", "ebbtide run --preset nginx", "ebbtide as tini"]


def inits(folder: Path) -> dict[str, str]:
    """Each is a fresh copy on one file system, so that the page cache holds them all alike."""
    flags = {"tini": "-s --", "tini-static": "-s --", "dumb-init": "--", "catatonit": "--"}
    peers = {name: f"{shutil.copy(original(name), folder)} {flags[name]}" for name in flags}
    (folder / "ours").mkdir()
    ours = shutil.copy(binary(), folder / "ours")
    (folder / "ours/tini").symlink_to(ours)
    commands = [f"{ours} run --", f"{ours} run --preset nginx --", f"{folder}/ours/tini -s --"]
    return dict(zip(OURS, commands, strict=True)) | peers


def medians(stopwatch: Path, mode: str, rounds: int, commands: dict[str, str]) -> dict[str, float]:
    words = [str(stopwatch), mode, str(rounds), *commands.values()]
    quiet = subprocess.DEVNULL
    lines = subprocess.check_output(
        words, env=environment(), stdin=quiet, stderr=quiet
    ).splitlines()
    columns = zip(*(map(int, line.split()) for line in lines), strict=True)
    return {name: median(column) / 1e9 for name, column in zip(commands, columns, strict=True)}


def idle(command: str) -> tuple[int, int, int]:
    """Wake-ups in three seconds, and the resident and the private kB."""
    with Process([*command.split(), "sleep", 60]) as init:
        switches = ("status", "voluntary_ctxt_switches", "nonvoluntary_ctxt_switches")
        time.sleep(0.5)
        before = proc_numbers(init.pid, *switches)
        time.sleep(3)
        return (
            proc_numbers(init.pid, *switches) - before,
            proc_numbers(init.pid, "smaps_rollup", "Rss"),
            proc_numbers(init.pid, "smaps_rollup", "Anonymous"),
        )


def stop_of_pipelines(count: int) -> float:
    """Seconds from TERM to the exit, for a script with so many background pipelines."""
    script = f"for n in $(seq {count}); do sleep 600 | cat & done; echo up; wait"
    with Process([binary(), "run", "--", "sh", "-c", script]) as run:
        run.wait_for_line("up")
        time.sleep(0.5)
        begun = time.monotonic()
        run.signal(signal.SIGTERM)
        run.popen.wait()
        return time.monotonic() - begun


def print_poll_costs(folder: Path) -> None:
    nginx = Nginx(folder)
    url = f"http://127.0.0.1:{nginx.port}/status"
    bare_poll = compiled(Path(__file__).with_name("bare_poll.c"), folder)

    def requests_served() -> int:
        with LOOPBACK.connect(nginx.port) as client:
            client.sendall(b"GET /stub HTTP/1.0\r\n\r\n")
            return int(client.makefile().readlines()[-2].split()[-1])

    def cost(command: Command, seconds: float) -> float:
        with Process(command) as poller:
            time.sleep(0.3)
            cpu, served = cpu_so_far(poller.pid), requests_served()
            time.sleep(seconds)
            return (cpu_so_far(poller.pid) - cpu) / (requests_served() - served - 1)

    rows = []
    with Process(nginx.command):
        nginx.wait_ready()
        curl = median(cpu_of_one_run(["curl", "--noproxy", "*", url]) for _ in range(20))
        for interval, seconds in [(100, 4), (5, 1)]:
            drain = [binary(), "drain", "--url", url, "--interval", f"{interval}ms"]
            turns = [
                (cost(drain, seconds), cost([bare_poll, nginx.port, interval], seconds))
                for _ in range(5)
            ]
            ours, least = (median(turn[side] for turn in turns) for side in range(2))
            compared = [f"{milliseconds(peer)}, {peer / ours:.2f} x" for peer in (least, curl)]
            rows.append(
                [
                    f"{interval} ms",
                    milliseconds(ours),
                    *compared,
                ]
            )
    header = ["Interval", "ebbtide", "A bare write and read", "One run of curl"]
    print_table("CPU for one status poll on a reused connection", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2000)
    rounds = parser.parse_args().rounds
    print(machine())
    with tempfile.TemporaryDirectory() as name:
        commands = inits(Path(name))
        stopwatch = compiled(Path(__file__).with_name("stopwatch.c"), Path(name))
        wrap = medians(stopwatch, "wrap", rounds, commands)
        forward = medians(stopwatch, "forward", rounds * 3, commands)
        idling = {init: idle(command) for init, command in commands.items()}
    print_table(
        "Inits",
        ["", "Wrap /bin/true", "Forward a signal", "Wake-ups in 3 s", "RSS", "Private"],
        (
            [
                init,
                f"{wrap[init] * 1e6:.0f} µs",
                f"{forward[init] * 1e6:.1f} µs",
                wakes,
                f"{rss} kB",
                f"{private} kB",
            ]
            for init, (wakes, rss, private) in idling.items()
        ),
    )

    size = binary().stat().st_size
    wrapping = max(wrap[init] for init in OURS) / wrap["tini-static"]
    forwarding = max(forward[init] for init in OURS) / min(
        forward[init] for init in forward if init not in OURS
    )
    rss = max(idling[init][1] for init in OURS)
    few, many = (median(stop_of_pipelines(count) for _ in range(5)) for count in (40, 400))
    rows = [
        ("Binary", f"{size:,} bytes, {size / MIB:.2f} MiB"),
        ("Wrapping", f"{wrapping:.2f} x tini-static"),
        ("Forwarding", f"{forwarding:.2f} x the fastest peer"),
        ("Idle RSS", f"{rss / idling['tini'][1]:.2f} x tini"),
        ("Stopping 400 pipelines", f"{milliseconds(many)}, {many / few:.1f} x the time for 40"),
    ]
    print_table("The worst of ebbtide's rows", ["", "Measured"], rows)
    with tempfile.TemporaryDirectory() as name:
        print_poll_costs(Path(name))


if __name__ == "__main__":
    main()

"""What a drain costs on a crowded server, and for how long it ever keeps its loop waiting."""

import argparse
import contextlib
import re
import signal
import socket
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from figures import machine, milliseconds, print_table
from support.binary import KUBERNETES, ebbtide
from support.namespaces import Container, Network
from usage import cpu_so_far, proc_numbers

READY_PORT = 8081


@contextlib.contextmanager
def crowded(crowd: dict[str, int], *options: object) -> Iterator[tuple[Container, Network]]:
    """The server under `run`, beside a sidecar's listener."""
    words = [word for name, number in crowd.items() for word in (f"--{name}", number)]
    server = [sys.executable, Path(__file__).with_name("crowded_server.py"), *words]
    command = ebbtide("run", "--ready-port", READY_PORT, *options, "--", *server)
    with (
        contextlib.closing(Network()) as network,
        network.listen(15000),
        Container(command, KUBERNETES, network) as run,
    ):
        assert run.pid  # Finding it takes a while once the crowd is there, and it is remembered.
        run.wait_for_line("server ready", timeout=300)
        yield run, network


def probe(network: Network) -> float:
    """How long ebbtide's loop takes to answer a readiness probe."""
    with network.new_socket() as client:
        begun = time.monotonic()
        client.connect(("127.0.0.1", READY_PORT))
        client.sendall(b"GET / HTTP/1.1\r\n\r\n")
        client.recv(1, socket.MSG_WAITALL)
        return time.monotonic() - begun


def measure(crowd: dict[str, int], options: list[str]) -> list[str]:
    """Two stops: one is left alone to measure its CPU, and the other is probed without a pause."""
    with crowded(crowd, *options) as (run, _):
        before = cpu_so_far(run.pid)
        run.signal(signal.SIGTERM)
        time.sleep(9)
        share = (cpu_so_far(run.pid) - before) / 9
        peak = proc_numbers(run.pid, "status", "VmHWM") / 1024
    with crowded(crowd, "--deadline", "4s", *options) as (run, network):
        asked = time.monotonic()
        run.signal(signal.SIGTERM)
        waits = []
        while time.monotonic() < asked + 3.8:
            waits.append(probe(network))
            time.sleep(0.002)
        signalled = re.findall(r"[\d.]+", run.wait_for_line("server got TERM at").text)[0]
    late = float(signalled) - asked - 4
    return [f"{share:.1%}", f"{peak:.1f} MiB", milliseconds(max(waits)), milliseconds(late)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="auto")
    # Otherwise a preset would not hold the idle connections to the deadline.
    options = ["--preset", parser.parse_args().preset, "--wait-for", "connections"]
    print(machine())
    crowds = [
        *({"connections": number} for number in (1000, 20_000, 50_000, 100_000)),
        *({"listeners": number} for number in (500, 2000)),
        *({"workers": number} for number in (500, 2000)),
        {"workers": 32, "descriptors": 15_000},
    ]
    rows = [
        [
            ", ".join(f"{number:,} {name}" for name, number in crowd.items()),
            *measure(crowd, options),
        ]
        for crowd in crowds
    ]
    header = ["Of one core", "Peak RSS", "Longest wait for a probe", "Signal past the deadline"]
    print_table("Settling on a crowded server", ["The server has", *header], rows)


if __name__ == "__main__":
    main()

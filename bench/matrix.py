"""Real servers under six kinds of traffic: `ebbtide run --preset auto` beside `sleep 10`."""

import argparse
import contextlib
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from figures import machine, print_table
from matrix_picture import Cell, Stops, draw
from one_stop import SERVERS, TRAFFIC
from support.folders import open_folder
from support.namespaces import Network
from support.process import Process
from support.servers.postgres import Postgres


class Runner:
    """Runs stops side by side. Only two servers start at a time, as each start takes a core."""

    def __init__(self, shared: Path, database_port: int, options: argparse.Namespace):
        self._options = ["--shared", shared, "--database-port", database_port]
        self._options += ["--preset", options.preset]
        self._starting = threading.Semaphore(2)
        self._log: Path | None = options.log

    def stop(self, server: str, traffic: str, guard: str, seed: int) -> dict[str, float]:
        script = [sys.executable, Path(__file__).with_name("one_stop.py")]
        with contextlib.ExitStack() as stack:
            with self._starting:
                network = stack.enter_context(contextlib.closing(Network()))
                words = [server, traffic, guard, "--seed", seed, *self._options]
                process = stack.enter_context(Process([*network.enter, *script, *words]))
                process.wait_for_line("ready", timeout=120)
            if process.wait(120) != 0:
                raise RuntimeError(process)
        if self._log:
            with self._log.open("a") as log:
                log.write(f"{process}\n\n")
        result: dict[str, float] = json.loads(process.stdout.splitlines()[-1])
        return result


def measure(runner: Runner, options: argparse.Namespace) -> dict[tuple[str, str], Cell]:
    # Both sides of a cell get the same seeds, and run at the same time.
    guards = ("sleep", options.guard)
    jobs = list(product(range(options.stops), options.traffic, options.servers, guards))
    with ThreadPoolExecutor(options.side_by_side) as pool:
        results = list(pool.map(lambda job: runner.stop(job[2], job[1], job[3], job[0]), jobs))

    def stops_of(*wanted: str) -> Stops:
        ours = [result for job, result in zip(jobs, results, strict=True) if job[1:] == wanted]
        sent, failed = (int(sum(result[key] for result in ours)) for key in ("sent", "failed"))
        return Stops(sent, failed, [result["seconds"] for result in ours])

    return {
        (server, TRAFFIC[traffic].title): Cell(*(stops_of(traffic, server, g) for g in guards))
        for server, traffic in product(options.servers, options.traffic)
    }


def print_cells(cells: dict[tuple[str, str], Cell]) -> None:
    rows = [
        [
            *key,
            *(f"{side.failed} of {side.sent:,}" for side in cell),
            *(f"{side.mean:.1f} s" for side in cell),
            f"{cell.ratio:.2f}",
            f"{max(cell.ebbtide.seconds):.1f} s",
        ]
        for key, cell in cells.items()
    ]
    failed = ["Failed: sleep 10", "Failed: ebbtide"]
    times = ["Mean: sleep 10", "Mean: ebbtide", "Ratio", "Longest: ebbtide"]
    print_table("The matrix", ["Server", "Traffic", *failed, *times], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stops", type=int, default=10, help="for each side of a cell")
    parser.add_argument("--servers", nargs="+", choices=SERVERS, default=list(SERVERS))
    parser.add_argument("--traffic", nargs="+", choices=TRAFFIC, default=list(TRAFFIC))
    parser.add_argument("--guard", choices=["wrapper", "hook"], default="wrapper")
    parser.add_argument("--preset", default="auto")
    parser.add_argument("--side-by-side", type=int, default=20)
    parser.add_argument("--picture", type=Path, help="draw the matrix in this SVG file")
    parser.add_argument("--log", type=Path, help="append each stop's log to this file")
    options = parser.parse_args()
    print(machine())
    with open_folder() as shared, contextlib.closing(Network()) as network:
        database = Postgres(shared)
        # Its unix socket reaches into every network namespace.
        reachable = [*database.command, "-k", shared, "--max-connections=300"]
        with Process([*network.enter, *reachable]) as process:
            process.wait_for_line("ready to accept connections")
            cells = measure(Runner(shared, database.port, options), options)
    print_cells(cells)
    if options.picture:
        options.picture.write_text(draw(cells))


if __name__ == "__main__":
    main()

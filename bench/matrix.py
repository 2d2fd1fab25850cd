"""Real servers under many kinds of traffic: `ebbtide run --preset auto` beside a plain sleep.

It needs root. The defaults are compared with `sleep 10`, and `--sleep 3s` with `sleep 3`.
"""

import argparse
import contextlib
import json
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import NamedTuple

from figures import machine, print_table
from matrix_picture import Cell, Stops, draw
from one_stop import SERVERS, TRAFFIC, Result
from support.folders import open_folder
from support.namespaces import Network
from support.process import Process
from support.servers.postgres import Postgres

DEFAULT_SLEEP = 10
RACE = "pinned"
"""Whether this traffic loses a request is a matter of chance, so it gets more stops."""


class Job(NamedTuple):
    seed: int
    traffic: str
    sleep: int
    server: str
    guard: str


Results = dict[Job, Result]


class Runner:
    """Runs stops side by side. Only two servers start at a time, as each start takes a core."""

    def __init__(self, shared: Path, database_port: int, options: argparse.Namespace):
        self._options = ["--shared", shared, "--database-port", database_port]
        self._options += ["--preset", options.preset]
        self._starting = threading.Semaphore(2)
        self._log: Path | None = options.log

    def stop(self, job: Job) -> Result | None:
        """A stop that cannot be run is reported, and does not take the others' results with it."""
        try:
            process = self._run(job)
        except AssertionError as error:
            print(f"{job} could not be run: {error}", file=sys.stderr)
            return None
        if self._log:
            with self._log.open("a") as log:
                log.write(f"{job}\n{process.stderr}{process.stdout}\n")
        return Result(**json.loads(process.stdout.splitlines()[-1]))

    def _run(self, job: Job) -> Process:
        words = [sys.executable, Path(__file__).with_name("one_stop.py"), *self._options]
        words += [job.server, job.traffic, job.guard, "--seed", job.seed]
        words += [] if job.sleep == DEFAULT_SLEEP else ["--sleep", job.sleep]
        with contextlib.ExitStack() as stack:
            with self._starting:
                network = stack.enter_context(contextlib.closing(Network()))
                process = stack.enter_context(Process([*network.enter, *words]))
                process.wait_for_line("ready", timeout=120)
            assert process.wait(120) == 0, process
        return process


def list_jobs(options: argparse.Namespace) -> list[Job]:
    """Both sides of a cell get the same seeds, and run at the same time."""
    return [
        Job(seed, traffic, *rest)
        for seed in range(max(options.stops, options.race_stops))
        for traffic in options.traffic
        if seed < (options.race_stops if traffic == RACE else options.stops)
        for rest in product(options.sleeps, options.servers, ("sleep", options.guard))
    ]


def cell_of(results: Results, **wanted: object) -> Cell:
    """All the stops whose job has these fields."""
    cell = Cell(Stops(), Stops())
    for job, result in results.items():
        if wanted.items() <= job._asdict().items():
            (cell.sleep if job.guard == "sleep" else cell.ebbtide).append(result)
    return cell


def print_cells(title: str, heading: str, cells: Iterable[tuple[str, Cell]]) -> None:
    columns: dict[str, Callable[[Cell], object]] = {
        "Stops": lambda cell: len(cell.ebbtide),
        "Requests": lambda cell: f"{cell.ebbtide.sent:,}",
        "Lost: sleep": lambda cell: f"{cell.sleep.lost:,}",
        "Lost: ebbtide": lambda cell: f"{cell.ebbtide.lost:,}",
        "Time: sleep": lambda cell: f"{cell.sleep.mean:.1f} s",
        "Time: ebbtide": lambda cell: f"{cell.ebbtide.mean:.1f} s",
        "Longest": lambda cell: f"{max(stop.seconds for stop in cell.ebbtide):.1f} s",
        "Lossless stops": lambda cell: cell.ebbtide.count_of(lossy=False),
        "Of those, `clean`": lambda cell: cell.ebbtide.count_of(lossy=False, verdict="clean"),
        "`clean` despite a loss": lambda cell: cell.ebbtide.count_of(lossy=True, verdict="clean"),
    }
    rows = [[name, *(column(cell) for column in columns.values())] for name, cell in cells]
    print_table(title, [heading, *columns], rows)


def print_comparison(results: Results, sleep: int, options: argparse.Namespace) -> None:
    kinds = [
        (TRAFFIC[kind].title, cell_of(results, sleep=sleep, traffic=kind))
        for kind in options.traffic
    ]
    whole = ("All", cell_of(results, sleep=sleep))
    print_cells(f"Beside `sleep {sleep}`", "Traffic", [*kinds, whole])
    if RACE in options.traffic:
        races = [
            (server, cell_of(results, sleep=sleep, traffic=RACE, server=server))
            for server in options.servers
        ]
        print_cells(f"{TRAFFIC[RACE].title}, beside `sleep {sleep}`", "Server", races)


def print_faults(results: Results, options: argparse.Namespace) -> None:
    cells = [
        (f"{server}, {kind}, {sleep} s", cell_of(results, sleep=sleep, traffic=kind, server=server))
        for sleep, kind, server in product(options.sleeps, options.traffic, options.servers)
    ]
    worse = [(name, cell) for name, cell in cells if cell.ebbtide.lost > cell.sleep.lost]
    print_cells("Cells that lost more than their sleep", "Cell", worse)
    verdicts = Counter(
        (name, "yes" if stop.lost else "no", stop.verdict, ", ".join(stop.doubts))
        for name, cell in cells
        for stop in cell.ebbtide
        if (stop.verdict == "clean") == (stop.lost > 0)
    )
    header = ["Cell", "Lost any", "Verdict", "Doubts", "Stops"]
    rows = [[*key, number] for key, number in verdicts.items()]
    print_table("Verdicts that differ from what the clients saw", header, rows)


def picture(results: Results, options: argparse.Namespace) -> str:
    panels = {}
    for sleep in options.sleeps:
        given = "" if sleep == DEFAULT_SLEEP else f" --sleep {sleep}s"
        panels[f"sleep {sleep}", f"ebbtide --preset {options.preset}{given}"] = {
            (server, TRAFFIC[kind].title): cell_of(
                results, sleep=sleep, traffic=kind, server=server
            )
            for server, kind in product(options.servers, options.traffic)
        }
    return draw(panels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stops", type=int, default=3, help="for each side of a cell")
    parser.add_argument("--race-stops", type=int, default=9, help=f"the same, for {RACE}")
    parser.add_argument("--servers", nargs="+", choices=SERVERS, default=list(SERVERS))
    parser.add_argument("--traffic", nargs="+", choices=TRAFFIC, default=list(TRAFFIC))
    parser.add_argument("--sleeps", nargs="+", type=int, default=[DEFAULT_SLEEP, 3])
    parser.add_argument("--guard", choices=["wrapper", "hook"], default="wrapper")
    parser.add_argument("--preset", default="auto")
    parser.add_argument("--side-by-side", type=int, default=20)
    parser.add_argument("--picture", type=Path, help="draw the matrix in this SVG file")
    parser.add_argument("--log", type=Path, help="append each stop's log to this file")
    options = parser.parse_args()
    print(machine())
    jobs, begun = list_jobs(options), time.monotonic()
    with open_folder() as shared, contextlib.closing(Network()) as network:
        database = Postgres(shared)
        # Its unix socket reaches into every network namespace.
        reachable = [*database.command, "-k", shared, "--max-connections=300"]
        with Process([*network.enter, *reachable]) as process:
            process.wait_for_line("ready to accept connections")
            with ThreadPoolExecutor(options.side_by_side) as pool:
                stops = pool.map(Runner(shared, database.port, options).stop, jobs)
                results = {job: stop for job, stop in zip(jobs, stops, strict=True) if stop}
    print(f"{len(results)} stops in {time.monotonic() - begun:.0f} s")
    for sleep in options.sleeps:
        print_comparison(results, sleep, options)
    print_faults(results, options)
    if options.picture:
        options.picture.write_text(picture(results, options))
    if len(results) < len(jobs):
        sys.exit(f"{len(jobs) - len(results)} stops could not be run, and are left out above")


if __name__ == "__main__":
    main()

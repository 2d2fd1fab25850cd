"""One stop of one real server under one kind of traffic. It prints the result as a line of JSON.

matrix.py runs this many times side by side, each in a network namespace of its own.
"""

import argparse
import contextlib
import copy
import itertools
import json
import random
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path

from support.folders import open_folder
from support.pod import Pod
from support.servers import Client, Server, applications, php, postgres, web

WARM_UP = 2.0
SLACK = 0.2
"""For a client that is behind its timetable."""
PROBE_PERIODS = (2, 5, 10)
SCRAPE_PERIOD = 5
STREAM_PIECES = 160
"""At ten a second, the stream ends 14 s after the stop request."""


@dataclass(frozen=True)
class Balancer:
    """Each client pauses for a random time between its requests, `pause` seconds on average."""

    clients: int
    pause: float
    lag: float | None
    """When it lets go. With None, each client stays until its connection is closed."""
    seconds: float = 0.02
    pooled: bool = False
    closes_pool: bool = False

    def timetable(self, chance: random.Random) -> Iterator[float]:
        """When one client calls, in seconds from the stop request."""
        when = chance.uniform(0, self.pause) - WARM_UP
        while self.lag is None or when < self.lag:
            yield when
            when += self.seconds + chance.expovariate(1 / self.pause)


@dataclass(frozen=True)
class Traffic:
    title: str
    balancers: list[Balancer]
    health_checks: bool = False
    stream: bool = False


DENSE, STEADY = Balancer(4, 0.08, lag=2), Balancer(4, 0.18, lag=2)
TRAFFIC = {
    "dense": Traffic("Dense new connections", [DENSE]),
    "silent": Traffic("A pool that falls silent", [Balancer(4, 0.08, lag=2, pooled=True)]),
    "checks": Traffic("Endless health checks", [STEADY], health_checks=True),
    "stream": Traffic("A long stream", [STEADY], stream=True),
    "late": Traffic("A late pool", [Balancer(4, 0.18, lag=8, pooled=True, closes_pool=True)]),
    "two": Traffic("Two balancers", [DENSE, Balancer(1, 1.5, lag=8, pooled=True)]),
    "sparse": Traffic("Sparse", [Balancer(1, 1 / 0.7, lag=8)]),
    "pinned": Traffic(
        "Clients that never leave", [Balancer(4, 0.3, lag=None, seconds=0.2, pooled=True)]
    ),
}


@dataclass(frozen=True)
class Result:
    sent: int
    lost: int
    seconds: float
    verdict: str | None = None
    doubts: list[str] = field(default_factory=list)


def nginx(folder: Path) -> Server:
    """It answers at once. Its stream is a file that it sends at a limited rate."""
    (folder / "stream").mkdir()
    (folder / f"stream/{STREAM_PIECES}").write_text("finished".rjust(STREAM_PIECES * 1000))
    return web.Nginx(
        folder, "if (!-f $request_filename) { return 200 finished; } limit_rate 10000;"
    )


SERVERS: dict[str, Callable[[Path, argparse.Namespace], Server]] = {
    "nginx": lambda folder, _: nginx(folder),
    "Node": lambda folder, _: applications.Node(folder),
    "uvicorn": lambda folder, _: applications.Uvicorn(folder),
    "Tomcat": lambda folder, options: applications.Tomcat(folder, options.shared / "tomcat"),
    "gRPC": lambda folder, _: applications.Grpc(folder),
    "php-fpm": lambda folder, _: php.NginxAndPhp(folder, workers=6),
    "PgBouncer": lambda folder, options: postgres.PgBouncer(
        folder, "1.18", postgres.Upstream(str(options.shared), options.database_port)
    ),
}


def callers(server: Server, number: int) -> list[Callable[[], Client]]:
    """Makers of clients, which the server sees at the addresses 10.0.0.1, 10.0.0.2 and so on.

    The libraries for gRPC and PostgreSQL cannot choose their own address. So each caller dials a
    port of its own, and the kernel rewrites the connection, as it does for a Service.
    """
    ports = {1000 + host: f"10.0.0.{host}" for host in range(1, number + 1)}
    sources = ", ".join(f"{port} : {address}" for port, address in ports.items())
    rules = f"""table ip callers {{
        chain destination {{
            type nat hook output priority -100
            tcp dport {min(ports)}-{max(ports)} redirect to :{server.port}
        }}
        chain source {{
            type nat hook postrouting priority 100
            meta l4proto tcp snat to ct original proto-dst map {{ {sources} }}
        }}
    }}"""
    subprocess.run(["ip", "route", "add", "local", "10.0.0.0/24", "dev", "lo"], check=True)
    subprocess.run(["/usr/sbin/nft", "-f", "-"], input=rules, text=True, check=True)
    doors = [copy.copy(server) for _ in ports]
    for door, port in zip(doors, ports, strict=True):
        door.port = port
    return [door.client for door in doors]


class Clients:
    """Clients that call by a timetable, so that both sides of a cell get the very same requests.

    Times are in seconds from the stop request, which is due WARM_UP from now.
    """

    def __init__(self, stack: contextlib.ExitStack, seed: str):
        self._stack, self._chance = stack, random.Random(seed)
        self._origin = time.monotonic() + WARM_UP
        self._ended = threading.Event()
        self._threads = ThreadPoolExecutor(16)
        self._started: list[Future[None]] = []
        self.results: list[bool] = []

    def wait_until(self, when: float) -> bool:
        """Returns False if the stop is over."""
        return not self._ended.wait(self._origin + when - time.monotonic())

    def add_periodic(self, client: Client, period: float, kept: bool) -> None:
        """It calls to the very end, as a kubelet or Prometheus does. Its failures do not count."""

        def call(times: Iterable[float]) -> None:
            if kept:
                client.request()
            for _ in itertools.takewhile(self.wait_until, times):
                client.request()
                if not kept:
                    client.close()

        times = itertools.count(self._chance.uniform(0, period) - WARM_UP, period)
        self._start(client, lambda: call(times))

    def add_balanced(self, client: Client, balancer: Balancer) -> None:
        def call(times: Iterable[float]) -> None:
            for number, _ in enumerate(itertools.takewhile(self.wait_until, times)):
                if balancer.lag is None and number > 0 and not client.is_connected():
                    return
                self.results.append(client.request(balancer.seconds))
                if not balancer.pooled:
                    client.close()
            if balancer.closes_pool:
                client.close()

        times = balancer.timetable(random.Random(self._chance.random()))
        self._start(client, lambda: call(times))

    def add_stream(self, client: Client) -> None:
        self._start(client, lambda: self.results.append(read_stream(client)))

    def _start(self, client: Client, work: Callable[[], None]) -> None:
        self._stack.callback(client.close)
        self._started.append(self._threads.submit(work))

    def close(self) -> None:
        self._ended.set()
        self._threads.shutdown()
        for work in self._started:
            work.result()


def read_stream(client: Client) -> bool:
    with contextlib.closing(client):
        if isinstance(client, applications.RouteClient):
            return client.get(f"/stream/{STREAM_PIECES}")
        assert isinstance(client, postgres.SqlClient)
        # PostgreSQL sends a notice at once, where it would gather rows.
        loop = f"for i in 1..{STREAM_PIECES} loop raise notice ' '; perform pg_sleep(0.1); end loop"
        return client.execute(f"do $$ begin {loop}; end $$")


def start_pod(server: Server, options: argparse.Namespace) -> Pod:
    # Of these servers' official images, only nginx's sets STOPSIGNAL.
    stop_signal = signal.SIGQUIT if options.server == "nginx" else signal.SIGTERM
    if options.guard == "sleep":
        return Pod(server.command, options.sleep or 10, stop_signal=stop_signal)
    sleep = ["--sleep", f"{options.sleep}s"] if options.sleep else []
    return Pod(server.command, options.guard, ["--preset", options.preset, *sleep], stop_signal)


def stop_once(options: argparse.Namespace, stack: contextlib.ExitStack) -> Result:
    traffic = TRAFFIC[options.traffic]
    server = SERVERS[options.server](stack.enter_context(open_folder()), options)
    kubelet, prometheus, *balancers = callers(server, 2 + len(traffic.balancers))
    pod = stack.enter_context(contextlib.closing(start_pod(server, options)))
    server.wait_ready()
    print("ready", flush=True)

    seed = f"{options.server} {options.traffic} {options.seed}"
    with contextlib.closing(Clients(stack, seed)) as clients:
        probe_period = PROBE_PERIODS[options.seed % len(PROBE_PERIODS)]
        clients.add_periodic(kubelet(), probe_period, kept=False)
        clients.add_periodic(prometheus(), SCRAPE_PERIOD, kept=True)
        if traffic.health_checks:
            clients.add_periodic(balancers[0](), 1, kept=False)
        if traffic.stream:
            clients.add_stream(balancers[0]())
        for balancer, make_client in zip(traffic.balancers, balancers, strict=True):
            for _ in range(balancer.clients):
                clients.add_balanced(make_client(), balancer)
        clients.wait_until(0)
        pod.stop()
        seconds = pod.wait()
        clients.wait_until(max(balancer.lag or 0 for balancer in traffic.balancers) + SLACK)
    results = clients.results
    summary = {} if options.guard == "sleep" else pod.summary
    verdict, doubts = summary.get("verdict"), summary.get("doubts", [])
    return Result(len(results), results.count(False), seconds, verdict, doubts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", choices=SERVERS)
    parser.add_argument("traffic", choices=TRAFFIC)
    parser.add_argument("guard", choices=["sleep", "wrapper", "hook"])
    parser.add_argument("--sleep", type=int, help="seconds; otherwise ebbtide's default, or 10")
    parser.add_argument("--preset", default="auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shared", type=Path, required=True, help="has PostgreSQL's socket")
    parser.add_argument("--database-port", type=int, required=True)
    options = parser.parse_args()
    # The rules that `callers` adds must never reach a real host's firewall.
    if subprocess.check_output(["ip", "route", "show"]):
        parser.error("this needs a network namespace of its own; run it through matrix.py")
    stack = contextlib.ExitStack()
    try:
        result = stop_once(options, stack)
    finally:
        with contextlib.redirect_stdout(sys.stderr):  # Closing a pod prints its log.
            stack.close()
    print(json.dumps(asdict(result)))


if __name__ == "__main__":
    main()

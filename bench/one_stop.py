"""One stop of one real server under one kind of traffic. It prints the result as a line of JSON.

matrix.py runs this many times side by side, each in a network namespace of its own.
"""

import argparse
import contextlib
import copy
import json
import random
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path

from support.folders import open_folder
from support.load import Load
from support.pod import Pod
from support.servers import Client, Server, applications, php, postgres, web

WARM_UP = 2.0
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


@dataclass(frozen=True)
class Traffic:
    title: str
    balancers: list[Balancer]
    """In the order in which they let go."""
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


@contextlib.contextmanager
def calling(client: Client, period: float, chance: random.Random, kept: bool) -> Iterator[None]:
    """Calls by the clock, to the very end, as a kubelet or Prometheus does. It may fail."""
    ended = threading.Event()

    def keep_calling(due: float) -> None:
        if kept:
            client.request()
        while not ended.wait(due - time.monotonic()):
            client.request()
            if not kept:
                client.close()
            due += period

    first = time.monotonic() + chance.uniform(0, period)
    with contextlib.closing(client), ThreadPoolExecutor(1) as thread:
        calls = thread.submit(keep_calling, first)
        try:
            yield
        finally:
            ended.set()
            calls.result()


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

    chance = random.Random(f"{options.server} {options.traffic} {options.seed}")
    probe_period = PROBE_PERIODS[options.seed % len(PROBE_PERIODS)]
    stack.enter_context(calling(kubelet(), probe_period, chance, kept=False))
    stack.enter_context(calling(prometheus(), SCRAPE_PERIOD, chance, kept=True))
    if traffic.health_checks:
        stack.enter_context(calling(balancers[0](), 1, chance, kept=False))
    thread = stack.enter_context(ThreadPoolExecutor(1))
    streams = [thread.submit(read_stream, balancers[0]())] if traffic.stream else []
    loads = []
    for balancer, make_client in zip(traffic.balancers, balancers, strict=True):
        load = Load(
            make_client,
            balancer.pause,
            clients=balancer.clients,
            pooled=balancer.pooled,
            seconds=balancer.seconds,
            at_random=random.Random(chance.random()),
            pinned=balancer.lag is None,
        )
        loads.append(stack.enter_context(contextlib.closing(load)))
    time.sleep(WARM_UP)

    begun = pod.stop()
    for balancer, load in zip(traffic.balancers, loads, strict=True):
        if balancer.lag is not None:
            load.stop(at=begun + balancer.lag)
        if balancer.closes_pool:
            load.close()
    seconds = pod.wait()
    results = [stream.result() for stream in streams]
    for load in loads:
        load.stop()
        results += load.results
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
